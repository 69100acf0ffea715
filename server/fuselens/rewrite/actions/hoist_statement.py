"""Lifts a data operator that runs on both exits of a test above the test, or below the merge.

if (x > 0) { x = 0; a(); }        int taken = x > 0;
else { x = 0; b(); }              x = 0;
                                  if (taken) a(); else b();
"""

from collections.abc import Callable, Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.dependence.commute import conflict
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.branches.change import Change, Draft, offer, without_empty_branch
from fuselens.rewrite.branches.survey import (
    Survey,
    first,
    has_test,
    is_break_guard,
    is_guard,
    is_operator,
    last,
    survey,
)
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.written import truth
from fuselens.rewrite.offer import Offer

_NAME = "hoist-statement"


def offers(subject: Subject) -> Iterator[Offer]:
    facts = survey(subject)
    for test in facts.tests():
        yield from _at_test(facts, test)
    for loop in facts.loops():
        operator, twin = first(loop.body), facts.neighbour(loop, 1)
        if has_test(loop) and not isinstance(loop, ir.DoWhile) and _are_twins(facts, operator, twin):
            assert operator and twin
            yield _above(facts, loop, operator, partial(_above_loop_test, facts, loop, operator, twin))


def _at_test(facts: Survey, test: ir.If) -> Iterator[Offer]:
    below, loop = facts.neighbour(test, 1), facts.holder_of(test)
    operator, twin = first(test.then), below if is_guard(test) else first(test.otherwise)
    if is_break_guard(test) and isinstance(loop, ir.Loop):
        operator, twin = below, facts.neighbour(loop, 1)
        if operator and is_operator(operator):
            yield _above(facts, test, operator, partial(_above_exit, facts, test, loop, operator, twin))
    elif operator and is_operator(operator):
        yield _above(facts, test, operator, partial(_above_test, facts, test, operator, twin))
    one, other = last(test.then), last(test.otherwise)
    if one and other and _are_twins(facts, one, other) and (one is not operator or other is not twin):
        title = f"Lift {facts.quote(one)} out of both branches, to below them"
        yield offer(facts.subject, _NAME, title, one.span, partial(_below, facts, test, one, other), "below")


def _are_twins(facts: Survey, one: ir.Stmt | None, other: ir.Stmt | None) -> bool:
    return bool(one and other and is_operator(one) and is_operator(other) and facts.is_same(one, other))


def _above(facts: Survey, test: ir.If | ir.Loop, operator: ir.Stmt, plan: Callable[[], Change]) -> Offer:
    span = ir.Span(facts.header(test).start, operator.span.end)
    return offer(facts.subject, _NAME, f"Lift {facts.quote(operator)} above the test", span, plan)


def _lifting(
    facts: Survey,
    owner: ir.If | ir.Loop,
    operator: ir.Stmt,
    twin: ir.Stmt | None,
    test_item: Callable[[Draft], t.If],
    statements: int = -1,
) -> Change:
    """Saving the test keeps the order in which the two ran, so it mends every conflict between them."""
    if twin is None or not _are_twins(facts, operator, twin):
        raise Refused(f"{facts.quote(operator)} runs on only one exit of the test")
    assert owner.test
    facts.require_copyable(operator)
    saves = conflict(facts.subject, operator, owner.test) is not None

    def make(draft: Draft) -> None:
        item = test_item(draft)
        moved = draft.take(operator)
        draft.remove(twin)
        if saves:
            draft.save_test(item)
        draft.put_before(item, moved)
        without_empty_branch(item)

    return Change(make, [owner], [operator, twin], statements + saves, saves, ", saving the test first" * saves)


def _above_test(facts: Survey, test: ir.If, operator: ir.Stmt, twin: ir.Stmt | None) -> Change:
    return _lifting(facts, test, operator, twin, lambda draft: draft.item(test, t.If))


def _above_exit(facts: Survey, test: ir.If, loop: ir.Loop, operator: ir.Stmt, twin: ir.Stmt | None) -> Change:
    if _are_twins(facts, operator, twin):
        _require_only_exit(facts, loop, operator, others=len(facts.exits_of(loop)) > 1 or not truth(loop.test))
    return _above_test(facts, test, operator, twin)


def _above_loop_test(facts: Survey, loop: ir.Loop, operator: ir.Stmt, twin: ir.Stmt) -> Change:
    facts.require_movable_test(loop)
    _require_only_exit(facts, loop, operator, others=bool(facts.exits_of(loop)))
    return _lifting(facts, loop, operator, twin, lambda draft: draft.expose_test(loop), statements=1)


def _require_only_exit(facts: Survey, loop: ir.Loop, operator: ir.Stmt, others: bool) -> None:
    """The operator's twin after the loop can go inside it."""
    if others:
        raise Refused(f"the loop's other exits also lead to {facts.quote(operator)}")
    facts.require_same_names([operator], [loop, loop.body])
    facts.require_no_restrict(operator, [loop, loop.body])


def _below(facts: Survey, test: ir.If, one: ir.Stmt, other: ir.Stmt) -> Change:
    assert test.otherwise
    facts.require_copyable(one)
    facts.require_same_names([one], [test.then, test.otherwise])
    facts.require_no_lifetime_ends([test.then, test.otherwise])

    def make(draft: Draft) -> None:
        item = draft.item(test, t.If)
        draft.put_after(item, draft.take(one))
        draft.remove(other)
        without_empty_branch(item)

    return Change(make, [test], [one, other], statements=-1)
