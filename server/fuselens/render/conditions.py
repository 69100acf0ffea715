"""A claim that holds only under assumptions, in the room that a hint has."""

from collections.abc import Collection, Iterator

from fuselens.analysis.memory.access import Assumption, condition_of
from fuselens.plurals import counted


def conditional(claim: str, assumptions: Collection[Assumption]) -> Iterator[str]:
    """Ways to put it, the most telling first. A condition is never cut, since a part of it would claim too much.

    All that is assumed of overlap counts as one.
    """
    yield f"{claim} if {condition_of(assumptions)}"
    if count := len({one.text for one in assumptions if not one.is_of_overlap}):
        yield f"{claim} under {counted(count + any(one.is_of_overlap for one in assumptions), 'condition')}"
    else:
        yield f"{claim} unless pointers overlap"
