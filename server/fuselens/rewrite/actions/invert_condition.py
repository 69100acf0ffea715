"""Negates a test and swaps its exits.

if (a < b) x = 1; else x = 2;        if (a >= b) x = 2; else x = 1;
"""

from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.branches.change import Change, Draft, append, offer
from fuselens.rewrite.branches.survey import Holds, Survey, declares, has_test, is_guard, only, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import negation
from fuselens.rewrite.draft.written import always_leaves, kept_literal
from fuselens.rewrite.offer import Offer

_NAME = "invert-condition"


def offers(subject: Subject) -> Iterator[Offer]:
    facts = survey(subject)
    for test in facts.tests():
        yield offer(subject, _NAME, "Invert the condition", facts.header(test), partial(_invert_if, facts, test))
    for loop in facts.loops():
        if has_test(loop) and not isinstance(loop, ir.For):
            title = "Invert the loop's condition into an exit"
            yield offer(subject, _NAME, title, loop.header, partial(_invert_loop, facts, loop))


def _idle_jump(facts: Survey, test: ir.If) -> str:
    """The jump that does what coming to the end of the test's block does."""
    if isinstance(facts.holder_of(test), ir.Loop):
        return "continue"
    is_outermost = facts.block_of(test) is facts.function.body
    return "return" if is_outermost and isinstance(facts.function.result, ir.VoidType) else ""


def _invert_if(facts: Survey, test: ir.If) -> Change:
    def swap(draft: Draft) -> None:
        draft.item(test, t.If).swap_branches()

    def make_guard(draft: Draft) -> None:
        item = draft.item(test, t.If)
        work, item.test, item.then.items = item.then.items, negation(item.test), [t.Leave(_idle_jump(facts, test))]
        draft.put_after(item, t.on_own_lines(work))

    if is_guard(test) and (change := _invert_guard(facts, test)):
        return change
    is_last = facts.neighbour(test, 1) is None
    if test.otherwise is None and is_last and _idle_jump(facts, test) and not declares(test.then.statements):
        return Change(make_guard, [test], statements=1)
    return Change(swap, [test])


@fact
def _stretches(subject: Subject, block: ir.Block | None) -> dict[ir.Stmt | None, tuple[ir.Stmt, bool]]:
    """From each statement: the last one before a label, and whether new braces around them would end some life."""
    found: dict[ir.Stmt | None, tuple[ir.Stmt, bool]] = {}
    following = None
    for statement in reversed(block.statements if block else []):
        if not survey(subject).holds(Holds.ENTRY, statement):
            end, has_own_objects = found.get(following, (statement, False))
            found[statement] = end, has_own_objects or declares([statement]) or bool(kept_literal(subject, statement))
        following = statement
    return found


def _invert_guard(facts: Survey, test: ir.If) -> Change | None:
    """The other exit of `if (c) break;` is what follows it, up to the next label."""
    start = facts.neighbour(test, 1)
    end, has_own_objects = _stretches(facts.subject, facts.block_of(test)).get(start, (None, False))
    reaches_end = end is not None and facts.neighbour(end, 1) is None
    # A jump back to a label of the block keeps its objects alive.
    can_enclose = reaches_end and not facts.holds(Holds.LABEL, facts.block_of(test))
    if not start or not end or (has_own_objects and not can_enclose):
        return None
    jump = only(test.then)
    word = "continue" if isinstance(jump, ir.Continue) else "return" if isinstance(jump, ir.Return) else None
    is_idle = reaches_end and jump is not None and not ir.children(jump) and word == _idle_jump(facts, test)
    is_idle = is_idle and jump is not None and jump.origin is ir.Origin.WRITTEN

    def make(draft: Draft) -> None:
        item = draft.item(test, t.If)
        if jump and is_idle:
            draft.remove(jump)
        jumping, item.test, item.then.items = item.then.items, negation(item.test), []
        jumping += draft.take_comments_beside(item)
        append(item.then, draft.take(start, end))
        if is_idle:
            draft.put_before(item, t.on_own_lines(jumping))
        elif always_leaves(end) and not declares(test.then.statements):
            draft.put_after(item, jumping)
        else:
            item.otherwise.items = jumping

    return Change(make, [test], [start, end], statements=-is_idle)


def _invert_loop(facts: Survey, loop: ir.Loop) -> Change:
    def make(draft: Draft) -> None:
        draft.expose_test(loop)

    facts.require_movable_test(loop)
    return Change(make, [loop], statements=2)
