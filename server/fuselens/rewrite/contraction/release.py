"""Takes out an allocation that is no longer needed, with its `free` and the tests for its failure."""

from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.contraction.allocations import Allocation, branch_of
from fuselens.analysis.purity import is_pure
from fuselens.analysis.subject import Subject
from fuselens.rewrite.declarations import erase, remove
from fuselens.rewrite.substitute import Binding, binding_of, copy_of


class _Condition(NamedTuple):
    text: str
    binding: Binding

    def at(self, binding: Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def release(subject: Subject, own: list[ir.Stmt | ir.Declarator], allocation: Allocation) -> list[ir.Edit]:
    doomed = [*own, *allocation.upkeep]
    edits = []
    for branch in {branch_of(subject, test) for test in allocation.tests}:
        assert branch
        outcome = _simplified(subject, branch.test, allocation.tests)
        taken = branch.then if outcome else branch.otherwise
        if isinstance(outcome, _Condition):
            edits.append(ir.Edit(branch.test.span, outcome.text))
        elif taken:
            ends = ir.Span(branch.span.start, taken.span.start), ir.Span(taken.span.end, branch.span.end)
            edits += [erase(subject, end) for end in ends if end.start < end.end]
        else:
            doomed.append(branch)
    gone = [*(edit.span for edit in edits), *(node.span for node in doomed)]

    def survives(span: ir.Span) -> bool:
        return not any(other != span and other.covers(span) for other in gone)

    outermost = [node for node in doomed if survives(node.span)]
    return [edit for edit in edits if survives(edit.span)] + remove(subject, outermost)


def _simplified(subject: Subject, test: ir.Expr, known: dict[ir.Expr, bool]) -> _Condition | bool:
    if test in known:
        return known[test]
    if known.keys().isdisjoint(ir.walk(test)):
        return _Condition(copy_of(subject.function, test, Binding.COMMA), binding_of(test))
    if isinstance(test, ir.Unary):
        operand = _simplified(subject, test.operand, known)
        return (
            not operand if isinstance(operand, bool) else _Condition("!" + operand.at(Binding.PREFIX), Binding.PREFIX)
        )
    assert isinstance(test, ir.Binary)
    decisive = test.operator == "||"
    left, right = _simplified(subject, test.left, known), _simplified(subject, test.right, known)
    if isinstance(left, bool):
        return left if left == decisive else right
    if isinstance(right, bool):
        if right != decisive or is_pure(subject, test.left):
            return right if right == decisive else left
        right = _Condition(str(int(right)), Binding.POSTFIX)
    left_text, right_text = (
        side.text if side.binding is binding_of(test) else side.at(Binding.BIT_OR) for side in (left, right)
    )
    return _Condition(f"{left_text} {test.operator} {right_text}", binding_of(test))
