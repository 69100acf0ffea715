"""A cycle of dependences."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.graph import wording
from fuselens.analysis.graph.certainty import weighed
from fuselens.analysis.graph.contours import Contour, contours
from fuselens.analysis.graph.sets import numbers_in
from fuselens.analysis.operators import Operator, operators
from fuselens.analysis.subject import Subject, fact
from fuselens.rules.rule import Finding, Level, Related, Rule

CODE = "contour"
_MAX_RELATED = 12


def check(subject: Subject) -> Iterator[Finding]:
    return (_finding(subject, contour) for contour in contours(subject))


def _finding(subject: Subject, contour: Contour) -> Finding:
    cycle = [operators(subject)[position] for position in contour.cycle]
    steps = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))
    arcs = [weighed(subject, source.position, sink.position)[0] for source, sink in steps]
    name = "Dependence cycle" if all(arc.exact or arc.assumption for arc in arcs) else "Possible dependence cycle"
    message = f"{name} {wording.cycle([operator.number for operator in cycle])}"
    if variables := list(dict.fromkeys(f"`{arc.variable}`" for arc in arcs if arc.variable)):
        message += f" through {', '.join(variables[:4])}{', …' if variables[4:] else ''}"
    if assumption := next((arc.assumption for arc in arcs if arc.assumption), ""):
        message += f", unless {assumption}"
    if contour.operators.bit_count() > len(cycle):
        message += f"; the contour holds operators {wording.ranges(numbers_in(subject, contour.operators), 8)}"
    related = [
        Related(_place(subject, source, sink), f"{source.number} → {sink.number}: {wording.arc(arc, source.number)}")
        for (source, sink), arc in zip(steps[:_MAX_RELATED], arcs, strict=False)
    ]
    # In a graph, the arc that leads back is the likely slip.
    span = _place(subject, *steps[-1]) if subject.function.graph else cycle[0].span
    return Finding(CODE, span, message, tuple(related))


def _place(subject: Subject, source: Operator, sink: Operator) -> ir.Span:
    return _drawn_arcs(subject).get((source.number, sink.number), source.span)


@fact
def _drawn_arcs(subject: Subject) -> dict[tuple[int, int], ir.Span]:
    """Maps each arc of a `graph` block to the place where it is first written."""
    graph = subject.function.graph
    return {(arc.source, arc.target): arc.span for arc in reversed(graph.arcs)} if graph else {}


def _default_level(function: ir.Function) -> Level:
    return Level.WARNING if function.graph else Level.OFF if function.language is ir.Language.C else Level.HINT


RULE = Rule(
    code=CODE,
    default_level=_default_level,
    check=check,
    documentation="""\
These operators depend on each other in a cycle.

An [operator](graphs.md#operators) is a statement or a test, and a contour is a cycle of dependences between operators.
In a loop, that is a recurrence: its operators cannot run in separate loops, and they make one
[subtask](graphs.md#subtasks). The message gives a shortest cycle.

In pseudocode this is a hint. In a `graph` block it is a warning, because the matrix L is not defined for a graph with a
contour. In C it is off, and a statement's hover tells of the cycle instead.

```
for i = 1, n
  a[i] = 2 * b[i-1]   # Dependence cycle 1 → 2 → 1 through `a`, `b`
  b[i] = a[i] + 1
end for
```
""",
)
