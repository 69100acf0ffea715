"""What titles, lenses and findings say of a fusion across calls."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.transform.inlining.proposals import Staged
from fuselens.transform.nests.wording import listed


def stage_names(staged: Staged) -> list[str]:
    return [*dict.fromkeys(stage.name for stage in staged.expansion.stages.values())]


def _quoted(names: list[str], what: str) -> str:
    return f"{len(names)} {what}" if len(names) > 4 else listed([f"`{name}`" for name in names])


def _arrays(staged: Staged) -> str:
    return _quoted([one.symbol.name for one in staged.way.shrunk], "arrays")


def _manner(staged: Staged) -> str:
    way = staged.way
    test = " behind a run-time overlap test" if way.plan.assumptions else " behind a run-time test"
    return f" in strips of {way.strip}" * bool(way.strip) + test * bool(way.repeated)


def title(staged: Staged) -> str:
    way = staged.way
    steps = [
        f"Inline {_quoted(stage_names(staged), 'functions')}",
        f"fuse {len(way.plan.loops)} loops{_manner(staged)}",
    ]
    steps += [f"contract {_arrays(staged)}"] * bool(way.shrunk)
    return (", ".join(steps) + f" ({way.figures})" * bool(way.figures)).replace("`", "")


def assumptions(staged: Staged) -> list[str]:
    way = staged.way
    return [
        *filter(None, [way.overlap]),
        *(rounding.assumptions(staged.expansion.subject, tuple(staged.expansion.hazards)) if way.hazard else ()),
        *staged.guesses,
    ]


def code_of(staged: Staged) -> str:
    if staged.way.hazard:
        return "fusion-blocked"
    return "fusable-if-disjoint" if staged.way.plan.assumptions or staged.guesses else "fusable-loops"


def message(staged: Staged) -> str:
    way, calls = staged.way, _quoted(stage_names(staged), "functions")
    opening = f"With {calls} inlined, {len(way.plan.loops)} loops"
    if way.hazard:
        return f"{opening} would fuse, but {way.hazard}."
    conditions = ", and ".join(assumptions(staged))
    text = f"{opening} fuse{_manner(staged)}" + f" if {conditions}" * bool(conditions)
    text += f", and {_arrays(staged)} shrink{'s' * (len(way.shrunk) == 1)}" * bool(way.shrunk)
    return text + f": {way.figures}" * bool(way.figures) + "."


def places(staged: Staged) -> Iterator[ir.Span]:
    """Of the calls and the caller's loops."""
    found = staged.expansion
    members = (one for one in found.replaced if one in found.run.members)
    return (getattr(one, "header", one.span) for one in members)
