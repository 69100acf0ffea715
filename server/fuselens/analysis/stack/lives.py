"""The steps during which an object's bytes are taken."""

from collections.abc import Collection, Iterable

from fuselens import ir
from fuselens.analysis.flow import Step, ancestors, control_flow, parents
from fuselens.analysis.stack.compilers import compiler_of
from fuselens.analysis.stack.frames import Kind, Life
from fuselens.analysis.stack.kept import kind_of
from fuselens.analysis.stack.objects import Object, is_alloca
from fuselens.analysis.stack.reach import mentions_of
from fuselens.analysis.storage.mentions import step_of, variables
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

THROUGHOUT = Life(-1, -1, True)


def life_of(subject: Subject, one: Object, guests: Iterable[ir.Symbol] = ()) -> Life:
    """With `guests`, as it would be if they used its storage."""
    flow, start = control_flow(subject), step_of(subject, one.node)
    if is_alloca(one.node):
        return THROUGHOUT
    is_temporary = isinstance(one.node, ir.Call | ir.Conditional)
    is_brief = compiler_of(subject.function.target).drops_copies and not isinstance(parents(subject)[one.node], ir.Call)
    if is_temporary and (is_brief or kind_of(subject, one) is Kind.SCRATCH):
        return Life(1 << start.number, 1 << start.number)
    starts = [start] if not isinstance(one.node, ir.Declarator) or one.node.value else []
    for symbol in [one.symbol, *guests] if one.symbol else ():
        variable = variables(subject)[symbol]
        starts += [mention.step for mention in mentions_of(subject, symbol)]
        starts += [variable.declared_at] if variable.declared_at and variable.initialised else []
    block = next(holder for holder in ancestors(subject, one.node) if isinstance(holder, ir.Block | ir.For))
    # gcc marks no end to the life of a temporary, nor does clang to that of an argument.
    inside = _statements_in(subject, subject.function.body if is_temporary else block)
    live = set(starts := starts or [start])
    for step in (pending := list(live)):
        fresh = [way for way in step.successors if way not in live and way.statement in inside and way is not flow.exit]
        pending += fresh
        live.update(fresh)
    working = [step for step in live if step.node and not _only_returns(step)]
    return Life(_mask(starts), _mask([*starts, *working]), block is subject.function.body and not is_temporary)


@fact
def _statements_in(subject: Subject, block: ir.Stmt) -> frozenset[ir.Stmt]:
    return frozenset(nodes_of(subject, ir.Stmt, within=block))


def _only_returns(step: Step) -> bool:
    return isinstance(step.node, ir.Return) and isinstance(step.node.value, ir.Name | ir.Literal | None)


def _mask(steps: Collection[Step]) -> int:
    return sum(1 << number for number in {step.number for step in steps})
