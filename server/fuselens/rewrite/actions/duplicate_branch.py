"""Splits a merge that a test follows, by copying the test. The top of a `while` loop is such a merge.

while (c) s();        if (c) do s(); while (c);
"""

from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.rewrite.branches.change import Change, Draft, offer
from fuselens.rewrite.branches.merges import splits
from fuselens.rewrite.branches.survey import Survey, has_test, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.offer import Offer

_NAME = "duplicate-branch"


def offers(subject: Subject) -> Iterator[Offer]:
    yield from splits(subject, _NAME, lambda found: isinstance(found, ir.If | ir.Switch))
    facts = survey(subject)
    for loop in facts.loops():
        if isinstance(loop, ir.While) and has_test(loop):
            title = "Copy the loop's test to its entry and its end"
            yield offer(subject, _NAME, title, loop.header, partial(_test_at_both_ends, facts, loop))


def _test_at_both_ends(facts: Survey, loop: ir.While) -> Change:
    assert loop.test
    facts.require_own_header(loop)
    facts.require_copyable(loop.test)

    def make(draft: Draft) -> None:
        item = draft.item(loop, t.Loop)
        assert item.test
        rotated = t.Loop(t.Shape.DO, t.Body(item.body.items), item.test)
        draft.replace(item, [t.If(item.test, t.Body([rotated]))])

    return Change(make, [loop], statements=1)
