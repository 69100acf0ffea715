"""A verdict in a terse notation, for tables of cases."""

from fuselens import ir
from fuselens.analysis.memory.access import WORLD
from fuselens.analysis.verdicts import Kind


def label(function, verdict):
    text = verdict.kind.value
    if verdict.kind is Kind.CARRIED and verdict.dependence:
        region = verdict.dependence.sink.location.region
        steps = "" if (verdict.distance or 1) == 1 else f", distance {verdict.distance}"
        text += ": side effects" if region.roots == WORLD else f": {region.name[:20]}{steps}"
    elif verdict.kind is Kind.CARRIED:
        text += ": control"
    elif verdict.assumptions:
        text += f" if {verdict.condition}".replace("`", "")
        if len(text) > 40:
            overlaps = all(assumption.text.endswith("not overlap") for assumption in verdict.assumptions)
            text = f"{verdict.kind.value} if {'no overlap' if overlaps else '…'}"
    elif verdict.reductions:
        text += ": " + ", ".join(dict.fromkeys(ir.excerpt(function, one.target.span, 20) for one in verdict.reductions))
    return text
