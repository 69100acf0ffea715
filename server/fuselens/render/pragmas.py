"""What is said of a loop's OpenMP directive: in its hint, as a sentence and as JSON."""

from collections.abc import Iterator

from fuselens.analysis.memory.access import condition_of
from fuselens.analysis.races.judgement import Judgement, Status
from fuselens.analysis.races.wording import story
from fuselens.render.conditions import conditional
from fuselens.render.fitting import naming
from fuselens.render.view import Json

UNCHECKED = "pragma not checked"


def pragma_labels(found: Judgement) -> Iterator[str]:
    """For a directive that was checked: ways to put it, the most telling first."""
    if found.status is Status.RACE:
        yield naming("data race on", [*dict.fromkeys(race.name for race in found.races)])
    elif found.assumptions:
        yield from conditional("pragma is right", found.assumptions)
    else:
        yield "pragma is right"


def pragma_sentence(found: Judgement) -> str:
    if found.status is Status.RACE:
        return " ".join(f"Data race on `{race.name}`: {story(race)}." for race in found.races)
    if found.status is Status.UNCHECKED:
        return f"The pragma could not be checked: {found.cause}."
    condition = f" if {condition_of(found.assumptions)}" if found.assumptions else ""
    return f"The pragma is right{condition}: what runs at once does not conflict."


def pragma_json(found: Judgement) -> Json:
    return {
        "status": found.status.value,
        "variables": list(dict.fromkeys(race.name for race in found.races)),
        "conditions": [assumption.text for assumption in found.assumptions],
        "message": pragma_sentence(found),
    }
