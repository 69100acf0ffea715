"""The dependence graph. Informational arcs are many and some are costly to find, so each is looked for on demand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from fuselens import ir
from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.control import control_arcs
from fuselens.analysis.graph.memory import memory_arcs
from fuselens.analysis.graph.paths import paths
from fuselens.analysis.graph.scalars import ScalarArcs
from fuselens.analysis.graph.sets import EVERYTHING, mask_of, members, require_small, union
from fuselens.analysis.operators import by_number, operators
from fuselens.analysis.subject import Subject, fact

_KINDS = ("control", "flow", "anti", "output")


class Finder(Protocol):
    def candidates(self, sink: int) -> int:
        """A cheap bound on the operators from which it has an arc to this one."""

    def between(self, source: int, sink: int) -> Iterator[Arc]: ...


class DependenceGraph:
    """The arcs between operators, which are identified by their positions."""

    def __init__(self, size: int, arcs: Iterable[Arc], finders: Sequence[Finder] = ()) -> None:
        self.size = size
        self.controllers = [0] * size
        """For each operator, the sources of its control arcs."""
        self._finders = finders
        self._sources = [0] * size
        self._arcs: dict[tuple[int, int], set[Arc]] = defaultdict(set)
        self._complete: dict[tuple[int, int], list[Arc]] = {}
        for arc in arcs:
            self._arcs[arc.source, arc.sink].add(arc)
            self._sources[arc.sink] |= 1 << arc.source
            self.controllers[arc.sink] |= (arc.branch is not None) << arc.source
        self._unexamined = [
            union(finder.candidates(sink) for finder in finders) & ~self._sources[sink] for sink in range(size)
        ]

    @property
    def unexamined_pairs(self) -> int:
        """A measure of what it would cost to complete the graph."""
        return sum(mask.bit_count() for mask in self._unexamined)

    def sources(self, sink: int, among: int = EVERYTHING) -> int:
        """The operators with an arc to this one."""
        if doubtful := self._unexamined[sink] & among:
            self._sources[sink] |= mask_of(source for source in members(doubtful) if self._are_joined(source, sink))
            self._unexamined[sink] &= ~among
        return self._sources[sink] & among

    def _are_joined(self, source: int, sink: int) -> bool:
        return any(self._complete[source, sink] if (source, sink) in self._complete else self._found(source, sink))

    def _found(self, source: int, sink: int) -> Iterator[Arc]:
        for finder in self._finders:
            yield from finder.between(source, sink)

    def last_source(self, sink: int, among: int) -> int | None:
        """The highest of `sources`, found without examining the lower ones."""
        while possible := (self._sources[sink] | self._unexamined[sink]) & among:
            source = possible.bit_length() - 1
            if self.sources(sink, 1 << source):
                return source
        return None

    def sinks(self, source: int) -> int:
        return mask_of(sink for sink in range(self.size) if self.sources(sink, 1 << source))

    def branches(self, source: int, sink: int) -> list[int]:
        return sorted(arc.branch for arc in self._arcs.get((source, sink), ()) if arc.branch is not None)

    def between(self, source: int, sink: int) -> list[Arc]:
        """The arcs from one operator to another, the surest and nearest first.

        One that only repeats a surer one is left out.
        """
        if (source, sink) not in self._complete:
            distinct: dict[object, Arc] = {}
            for arc in sorted({*self._arcs.get((source, sink), ()), *self._found(source, sink)}, key=_rank):
                distinct.setdefault((arc.kind, arc.variable, arc.distance, arc.branch), arc)
            self._complete[source, sink] = list(distinct.values())
        return self._complete[source, sink]

    def arcs(self) -> Iterator[Arc]:
        possible = [known | doubtful for known, doubtful in zip(self._sources, self._unexamined, strict=True)]
        pairs = sorted((source, sink) for sink, sources in enumerate(possible) for source in members(sources))
        return (arc for pair in pairs for arc in self.between(*pair))


def _rank(arc: Arc) -> tuple[object, ...]:
    carried = [bool(part) for part in arc.distance]
    return (
        bool(arc.assumption),
        not arc.exact,
        _KINDS.index(arc.kind),
        carried,
        arc.variable,
        arc.branch,
        str(arc.distance),
        arc.assumption.text if arc.assumption else "",
        arc.doubt,
        (arc.dependence.source.order, arc.dependence.sink.order) if arc.dependence else (),
    )


@fact
def dependence_graph(subject: Subject) -> DependenceGraph:
    require_small(subject)
    size = len(operators(subject))
    if graph := subject.function.graph:
        return DependenceGraph(size, (_drawn(subject, arc) for arc in graph.arcs))
    return DependenceGraph(size, control_arcs(subject), (ScalarArcs(subject), memory_arcs(subject)))


def _drawn(subject: Subject, arc: ir.GraphArc) -> Arc:
    source, sink = (by_number(subject)[number].position for number in (arc.source, arc.target))
    return Arc(source, sink, "flow" if arc.branch is None else "control", branch=arc.branch)


@fact
def branch_numbers(subject: Subject) -> dict[int, list[int]]:
    """All the branches of each operator that has several, those that lead to no operator included."""
    graph = subject.function.graph
    if graph is None:
        routes = paths(subject)
        counts = {position: len(routes.successors.get(step, ())) for position, step in routes.step_of.items()}
        return {position: list(range(1, count + 1)) for position, count in counts.items() if count > 1}
    drawn: dict[int, set[int]] = defaultdict(set)
    for arc in graph.arcs:
        if arc.branch is not None:
            drawn[by_number(subject)[arc.source].position].add(arc.branch)
    for used in drawn.values():
        # A choice has two ways at least, and a gap in the numbers is a way that was not drawn.
        if len(used) == 1 or max(used) > len(used):
            used.add(min(set(range(1, len(used) + 2)) - used))
    return {position: sorted(used) for position, used in drawn.items()}
