"""A claim that holds only under assumptions, in the room that a hint has."""

from collections.abc import Collection, Iterator

from fuselens.analysis.memory.access import Assumption, condition_of
from fuselens.plurals import counted


def conditional(claim: str, assumptions: Collection[Assumption]) -> Iterator[str]:
    """Ways to put it, each shorter than the one before. All that is assumed of overlap counts as one condition."""
    yield f"{claim} if {condition_of(assumptions)}"
    texts = {assumption.text for assumption in assumptions}
    others = [text for text in texts if not text.endswith("not overlap")]
    if not others:
        yield f"{claim} unless pointers overlap"
    yield f"{claim} under {counted(len(others) + (len(others) < len(texts)), 'condition')}"
