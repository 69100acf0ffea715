"""A dependence between two statements as a sentence."""

from fuselens import ir
from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.wording import distance
from fuselens.analysis.memory.access import WORLD
from fuselens.analysis.polyhedral.telling import tell
from fuselens.plurals import counted
from fuselens.render import markdown


def arc_sentence(function: ir.Function, arc: Arc, source: str, sink: str) -> str:
    """`source` and `sink` name the ends, in Markdown. An arc of a `graph` block has nothing more to say."""
    if function.graph or not (arc.variable or arc.branch is not None):
        return ""
    if arc.branch is not None:
        text = f"{source} decides whether {'it runs again' if source == sink else f'{sink} runs'}"
    elif arc.dependence and arc.dependence.source.location.region.roots == WORLD:
        ends = source if source == sink else f"{source} and {sink}"
        verb = "may have" if not arc.exact else "has" if source == sink else "have"
        text = f"{ends} {verb} side effects that must keep their order{_doubt(arc)}"
    else:
        verb = "read" if arc.kind == "flow" else "overwrite"
        deed, where = ("read", "from") if arc.kind == "anti" else ("wrote", "to")
        text = f"{sink} {f'{verb}s' if arc.exact else f'may {verb}'} what {'it' if source == sink else source} {deed}"
        if not (arc.assumption and arc.assumption.is_of_overlap):  # Else the condition gives the two names.
            text += f" {where} {markdown.code(arc.variable)}"
        text += _when(arc) + _doubt(arc) + _example(function, arc)
    return f"{text[0].upper()}{text[1:]}."


def _when(arc: Arc) -> str:
    if not any(arc.distance):
        return ""
    if all(isinstance(part, int) for part in arc.distance):
        if len(arc.distance) == 1:
            return f" {counted(arc.distance[0], 'iteration')} before"
        return f" in an earlier iteration, at distance {distance(arc.distance)}"
    first = next(filter(None, arc.distance))
    return f" in {'this or ' * (first in ('*', '<=', '>='))}an earlier iteration"


def _doubt(arc: Arc) -> str:
    if arc.exact or not arc.condition:
        return ""
    return markdown.prose(f", {arc.condition}" if arc.assumption else f", because {arc.condition}")


def _example(function: ir.Function, arc: Arc) -> str:
    """Only where subscripts decide which iterations meet."""
    if arc.witness and any(arc.distance) and arc.witness.source.access.location.path:
        return markdown.prose(f": {tell(function, arc.witness)}")
    return ""
