"""Each loop's verdict, as a hint after its header and as a hover on it."""

import re
from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.callers import callers_conditions
from fuselens.analysis.flow import statements
from fuselens.analysis.graph.wording import distance
from fuselens.analysis.memory.access import Access
from fuselens.analysis.polyhedral.telling import tell
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Verdict, verdict
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hint, Hover
from fuselens.render.lines import line
from fuselens.render.verdicts import hint_label, sentences

_OPENING = re.compile(r"[ \t]*(?:[{;:]|do\b)")
"""A hint stands after this, so that it does not part the header from its body."""


def _written_loops(subject: Subject) -> Iterator[ir.Loop]:
    """Yields the loops that the user wrote. A loop in a macro, such as `do ... while (0)`, is left out."""
    return (s for s in statements(subject) if isinstance(s, ir.Loop) and s.origin is ir.Origin.WRITTEN)


def _hints(subject: Subject) -> Iterator[Hint]:
    for loop in _written_loops(subject):
        found, end = verdict(subject, loop), loop.header.end
        opening = _OPENING.match(subject.function.text, end)
        tooltip = markdown.prose(" ".join(sentences(subject, found)))
        yield Hint(opening.end() if opening else end, hint_label(subject, found), tooltip)


def _hover(subject: Subject, offset: int) -> Hover | None:
    loop = next((loop for loop in _written_loops(subject) if loop.header.holds(offset)), None)
    if loop is None:
        return None
    found = verdict(subject, loop)
    text, details = markdown.prose(sentences(subject, found)[-1]), tuple(_details(subject, found))
    return Hover(loop.header, text, details, found.blamed, bool(callers_conditions(subject, loop)))


def _details(subject: Subject, found: Verdict) -> Iterator[str]:
    if found.witness:
        yield markdown.prose(f"For example, {tell(subject.function, found.witness)}.")
    if dependence := found.dependence:
        source, sink = (_access(subject, access) for access in (dependence.source, dependence.sink))
        is_exact = all(isinstance(part, int) for part in dependence.distance)
        apart = f", at distance {distance(dependence.distance)}" * is_exact
        way = f"lies in {source}" if source == sink else f"leads from {source} to {sink}"
        yield f"The {'' if found.witness else 'possible '}dependence {way}{apart}."
    if found.private:
        names = ", ".join(sorted(markdown.code(symbol.name) for symbol in found.private))
        yield f"Each iteration sets {names} before use, so each thread would need its own."


def _access(subject: Subject, access: Access) -> str:
    deed = "call" if isinstance(access.node, ir.Call) else "write" if access.writes else "read"
    return f"the {deed} on line {line(subject, access.node.span.start)}"


ANNOTATOR = Annotator(order=5, hints=_hints, hover=_hover)
