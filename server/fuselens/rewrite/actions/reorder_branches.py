"""Exchanges two consecutive tests, and composes their predicates where both can be true.

if (a) x();             if (b && !a) y();
else if (b) y();        else if (a) x();
"""

from collections.abc import Callable, Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.dependence.commute import conflict
from fuselens.analysis.purity import may_report_outside
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.branches.change import Change, Draft, offer
from fuselens.rewrite.branches.speculation import are_exclusive, guarded_variable, has_effects, hazards
from fuselens.rewrite.branches.survey import Survey, first, has_test, is_break_guard, is_guard, is_written, only, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Condition, both, negation
from fuselens.rewrite.draft.written import always_leaves
from fuselens.rewrite.offer import Offer

_LONGEST_EXCHANGED = 24
_Plan = Callable[[Survey, ir.If, ir.If], Change]


def offers(subject: Subject) -> Iterator[Offer]:
    facts = survey(subject)
    for test in facts.tests():
        pairs: list[tuple[str, ir.Stmt | None, _Plan]] = [
            ("else", only(test.otherwise), _with_else_if),
            ("inner", only(test.then), _with_inner),
            ("next", facts.neighbour(test, 1), _with_next_guard if is_guard(test) else _with_next),
        ]
        for variant, other, plan in pairs:
            if isinstance(other, ir.If) and is_written(other) and not facts.is_same(test.test, other.test):
                yield _offer(facts, test, other, partial(plan, facts, test, other), variant)
    for loop in facts.loops():
        guard = first(loop.body)
        if has_test(loop) and not isinstance(loop, ir.DoWhile) and is_break_guard(guard):
            assert isinstance(guard, ir.If)
            yield _offer(facts, loop, guard, partial(_with_loop_test, facts, loop, guard), "loop")


def _offer(facts: Survey, one: ir.If | ir.Loop, other: ir.If, plan: Callable[[], Change], variant: str) -> Offer:
    is_near = isinstance(one, ir.Loop) or variant == "inner" or facts.size(one.then) <= 2
    span = ir.Span(facts.header(one).start, facts.header(other if is_near else one).end)
    title = f"Exchange the tests {facts.quote(one.test or one)} and {facts.quote(other.test)}"
    return offer(facts.subject, "reorder-branches", title, span, plan, variant)


def _require_no_effects(facts: Survey, *tests: ir.Expr) -> None:
    for test in tests:
        if has_effects(facts.subject, test):
            raise Refused(f"{facts.quote(test)} has, or may have, side effects", test.span)


def _is_speculable(facts: Survey, one: ir.Expr, other: ir.Expr, must_be: bool = False) -> bool:
    """Whether the second test can be evaluated whatever the first gives. Refuses what may not change places."""
    _require_no_effects(facts, one, other)
    risks = hazards(facts.subject, other, after=one)
    if symbol := guarded_variable(one, risks):
        raise Refused(f"{facts.quote(one)} guards the use of `{symbol.name}` in {facts.quote(other)}", other.span)
    if risks and must_be:
        raise Refused(f"{facts.quote(one)} may be what keeps {facts.quote(risks[0])} defined", risks[0].span)
    reports = may_report_outside(facts.subject, one)
    if reports and must_be:
        raise Refused(f"{facts.quote(one)} may set `errno`, and would be skipped at times", one.span)
    return not (risks or reports)


def _composer(facts: Survey, one: ir.If, other: ir.If) -> Callable[[Condition, Condition], Condition]:
    """Gives the test for the second branch once it comes first."""
    is_speculable = _is_speculable(facts, one.test, other.test)
    facts.require_no_entry(one, other)
    alike = always_leaves(one.then) and facts.is_same(one.then, other.then) and other.otherwise is None
    if is_speculable and (alike or are_exclusive(facts.subject, one.test, other.test)):
        return lambda _, second: second
    return lambda a, b: both(b, negation(a)) if is_speculable else both(negation(a), b)


def _exchange(one: t.If, other: t.If, test: Condition) -> None:
    one.test, other.test = test, one.test
    one.then.items, other.then.items = other.then.items, one.then.items


def _with_else_if(facts: Survey, one: ir.If, other: ir.If) -> Change:
    compose = _composer(facts, one, other)

    def make(draft: Draft) -> None:
        outer, inner = draft.item(one, t.If), draft.item(other, t.If)
        _exchange(outer, inner, compose(outer.test, inner.test))

    return Change(make, [one, other])


def _with_next_guard(facts: Survey, one: ir.If, other: ir.If) -> Change:
    compose = _composer(facts, one, other)

    def make(draft: Draft) -> None:
        upper, lower = draft.item(one, t.If), draft.item(other, t.If)
        test = compose(upper.test, lower.test)
        moved = draft.take(one)
        lower.test = test
        if is_guard(other):
            draft.put_after(lower, moved)
        else:
            upper.otherwise.items, lower.otherwise.items = lower.otherwise.items, moved

    return Change(make, [one, other])


def _with_inner(facts: Survey, one: ir.If, other: ir.If) -> Change:
    _is_speculable(facts, one.test, other.test, must_be=True)
    facts.require_no_entry(one)

    def make(draft: Draft) -> None:
        outer, inner = draft.item(one, t.If), draft.item(other, t.If)
        a, b = outer.test, inner.test
        if not one.otherwise and not other.otherwise:
            outer.test, inner.test = b, a
            return
        draft.replace(inner, inner.then.items)
        if_not_b, if_not_a = t.Body(inner.otherwise.items), t.Body(outer.otherwise.items)
        rest = t.If(a, if_not_b, if_not_a) if other.otherwise else t.If(negation(a), if_not_a)
        outer.test, outer.otherwise.items = both(b, a), [rest]

    return Change(make, [one, other])


def _with_next(facts: Survey, one: ir.If, other: ir.If) -> Change:
    """Two `if`s in a row, of which both may run."""
    if facts.size(one, other) > _LONGEST_EXCHANGED:
        raise Refused(f"the branches hold more than {_LONGEST_EXCHANGED} statements")
    for part in ir.walk_statements(one, other):
        if isinstance(part, ir.Goto | ir.Return | ir.Break | ir.Continue | ir.Opaque | ir.Pragma | ir.Loop):
            raise Refused(f"control may not come past {facts.quote(part)}", part.span)
    _require_no_effects(facts, one.test, other.test)
    facts.require_no_entry(one, other)
    if reason := conflict(facts.subject, one, other):
        raise Refused(reason)
    return Change(lambda draft: draft.put_after(other, draft.take(one)), [], [one, other])


def _with_loop_test(facts: Survey, loop: ir.Loop, guard: ir.If) -> Change:
    assert loop.test
    facts.require_movable_test(loop)
    _is_speculable(facts, loop.test, guard.test, must_be=True)

    def make(draft: Draft) -> None:
        outer, inner = draft.item(loop, t.Loop), draft.item(guard, t.If)
        assert outer.test
        outer.test, inner.test, outer.header = negation(inner.test), negation(outer.test), None

    return Change(make, [loop, guard])
