"""Moves a data operator below the test that follows it, onto both exits.

s();                    if (c) { s(); break; }
if (c) break;           s();
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fuselens import ir
from fuselens.analysis.dependence.commute import conflict
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import plain_scalars
from fuselens.rewrite.branches.change import Change, Draft, offer, prepend
from fuselens.rewrite.branches.speculation import has_effects
from fuselens.rewrite.branches.survey import Survey, has_test, is_guard, is_operator, last, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Raised, Written, is_negation, negation
from fuselens.rewrite.offer import Offer
from fuselens.rewrite.substitute import Binding, Offset, binding_of, copy_of, substitute


def offers(subject: Subject) -> Iterator[Offer]:
    facts = survey(subject)
    pairs: list[tuple[ir.Stmt | None, ir.If | ir.Loop]] = [(facts.neighbour(test, -1), test) for test in facts.tests()]
    pairs += [(last(loop.body), loop) for loop in facts.loops() if isinstance(loop, ir.DoWhile) and has_test(loop)]
    for operator, owner in pairs:
        if operator and is_operator(operator):
            title, span = (
                f"Move {facts.quote(operator)} below the test",
                ir.Span(operator.span.start, facts.header(owner).end),
            )
            yield offer(subject, "sink-statement", title, span, partial(_sink, facts, operator, owner))


def _sink(facts: Survey, operator: ir.Stmt, owner: ir.If | ir.Loop) -> Change:
    assert owner.test
    facts.require_copyable(operator)
    if isinstance(owner, ir.Loop):
        facts.require_movable_test(owner)
    else:
        facts.require_no_restrict(operator, [owner.then, owner.otherwise])
    reason = conflict(facts.subject, operator, owner.test)
    ahead = _test_of_new_value(facts, operator, owner.test, reason) if reason else ()

    def make(draft: Draft) -> None:
        item = draft.item(owner, t.If) if isinstance(owner, ir.If) else draft.expose_test(owner)
        moved = draft.take(operator)
        if ahead:
            test = item.test
            assert isinstance(test, Written)
            draft.save_test(item, replace(test, negated=False, edits=ahead))
            assert isinstance(item.test, Raised)
            item.test = negation(item.test) if test.negated else item.test
        prepend(item.then, moved)
        copy = t.cloned(t.code(moved))
        if isinstance(owner, ir.Loop) or is_guard(owner):
            draft.put_after(item, copy)
        else:
            prepend(item.otherwise, copy)

    saves = bool(ahead)
    statements = 1 + saves + 2 * isinstance(owner, ir.Loop)
    return Change(make, [owner], [operator], statements, saves, ", saving the test of its result first" * saves)


def _test_of_new_value(facts: Survey, operator: ir.Stmt, test: ir.Expr, reason: str) -> tuple[ir.Edit, ...]:
    """Edits that make the test read `i + 1` for `i`, so that it can run before `i++`."""
    subject = facts.subject
    store = operator.expression if isinstance(operator, ir.Evaluate) else None
    if not isinstance(store, ir.Assign | ir.Increment) or not isinstance(target := store.target, ir.Name):
        raise Refused(reason)
    is_exact = isinstance(target.type, ir.IntType) and not target.type.promotion
    is_plain = is_exact and target.symbol in plain_scalars(subject) and store.origin is ir.Origin.WRITTEN
    is_open = isinstance(test, ir.Binary | ir.Unary) and test.origin is ir.Origin.WRITTEN
    if not (is_plain and is_open) or has_effects(subject, test) or any(ir.find(ir.SizeOf, test)):
        raise Refused(reason)
    if isinstance(store, ir.Increment):
        value = Offset(target.symbol.name, store.by)
    elif store.operator or store.value.type != target.type or has_effects(subject, store.value):
        raise Refused(reason)
    else:
        # Pseudocode's `not` binds loosely, and its comparisons do not chain.
        is_loose = is_negation(store.value) or binding_of(store.value) <= Binding.ORDER
        binding = Binding.COMMA if is_loose else binding_of(store.value)
        value = Offset(copy_of(facts.function, store.value, Binding.COMMA), 0, binding)
    edits = tuple(substitute(subject, test, target.symbol, value))
    if not edits:
        raise Refused(reason)
    return edits
