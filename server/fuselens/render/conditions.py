"""A claim that holds only under assumptions, in the room that a hint has."""

from collections.abc import Collection, Iterator

from fuselens.analysis.memory.access import Assumption, condition_of
from fuselens.render.annotation import LONGEST_HINT
from fuselens.render.fitting import cut


def conditional(claim: str, assumptions: Collection[Assumption]) -> Iterator[str]:
    """Ways to put it, the most telling first. All that is assumed of overlap counts as one condition."""
    yield f"{claim} if {condition_of(assumptions)}"
    texts = {assumption.text for assumption in assumptions}
    others = sorted({assumption.text for assumption in assumptions if not assumption.is_of_overlap})
    if not others:
        yield f"{claim} unless pointers overlap"
    elif len(texts) == 1:
        yield cut(f"{claim} if {others[0]}".replace("`", ""), LONGEST_HINT)
    else:
        yield f"{claim} under {len(others) + (len(others) < len(texts))} conditions"
