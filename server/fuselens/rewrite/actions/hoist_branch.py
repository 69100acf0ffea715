"""Lifts a test out of a branch, or the work of an exit out of its loop, at the price of a flag.

if (a) {                    int taken = 0;
  s();                      if (a) {
  if (b) break;               s();
}                             taken = b != 0;
                            }
                            if (taken) break;
"""

from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.branches.change import Change, Draft, offer, prepend
from fuselens.rewrite.branches.survey import Holds, Survey, is_guard, last, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Raised
from fuselens.rewrite.draft.written import always_leaves
from fuselens.rewrite.offer import Offer

_NAME = "hoist-branch"


def offers(subject: Subject) -> Iterator[Offer]:
    facts = survey(subject)
    for test in facts.tests():
        holder, span = facts.holder_of(test), facts.header(test)
        if isinstance(holder, ir.If):
            title = "Lift the test out of its branch"
            yield offer(subject, _NAME, title, span, partial(_out_of_branch, facts, test, holder))
        elif isinstance(holder, ir.Loop) and is_guard(test) and _work_of_exit(test):
            title = "Lift the exit's work out of the loop"
            yield offer(subject, _NAME, title, span, partial(_out_of_loop, facts, test, holder))


def _out_of_branch(facts: Survey, test: ir.If, outer: ir.If) -> Change:
    branch, rest = facts.block_of(test), facts.after(test)
    assert branch
    if rest and not always_leaves(test.then):
        raise Refused(f"{facts.quote(rest[0])} has to run after this test's branch")
    facts.require_no_entry(outer)
    facts.require_same_names([test.then], [branch])
    facts.require_no_lifetime_ends([branch])

    def make(draft: Draft) -> None:
        item, flag = draft.item(test, t.If), draft.flag("taken")
        lifted = t.If(Raised(flag), t.Body([*item.then.items, *draft.take_comments_beside(item)]))
        if rest:
            draft.put_after(item, [t.If(Raised(flag, negated=True), t.Body(draft.take(rest[0], rest[-1])))])
        if test.otherwise:
            item.then.items = [t.Store(flag, True)]
        else:
            draft.replace(item, [t.Store(flag, item.test)])
        draft.put_before(outer, [t.Store(flag, False, declares=True)])
        draft.put_after(outer, [lifted])

    statements = 2 + bool(rest) + bool(test.otherwise)
    return Change(make, [outer, test], rest[:1] + rest[-1:], statements, variables=1)


def _work_of_exit(test: ir.If) -> list[ir.Stmt]:
    """What an exit does besides leaving the loop."""
    jump = last(test.then)
    if isinstance(jump, ir.Break):
        return test.then.statements[:-1]
    return test.then.statements if isinstance(jump, ir.Return | ir.Goto) else []


def _out_of_loop(facts: Survey, test: ir.If, loop: ir.Loop) -> Change:
    work = _work_of_exit(test)
    facts.require_no_entry(loop)
    facts.require_free_of_pragmas(loop)
    if facts.holds(Holds.EXIT, *work):
        raise Refused("the exit holds another `break` or `continue` of the loop")
    facts.require_same_names(work, [loop, loop.body])
    facts.require_no_lifetime_ends([loop, loop.body])
    breaks = len(work) < len(test.then.statements)

    def make(draft: Draft) -> None:
        item, flag = draft.item(test, t.If), draft.flag("done")
        lifted = t.If(Raised(flag), t.Body(draft.take(work[0], work[-1])))
        new: list[t.Item] = [t.Store(flag, True), *([] if breaks else [t.Leave("break")])]
        prepend(item.then, new)
        draft.put_before(loop, [t.Store(flag, False, declares=True)])
        draft.put_after(loop, [lifted])

    return Change(make, [loop, test], [work[0], work[-1]], 3 + (not breaks), variables=1)
