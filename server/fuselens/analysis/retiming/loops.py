"""What one loop keeps alive across iterations, and the shifts of its statements that keep the least."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from fuselens import ir
from fuselens.analysis.dependence.commute import obstacle
from fuselens.analysis.dependence.pairs import Dependence, dependences
from fuselens.analysis.lengths import reads_a_length
from fuselens.analysis.memory.access import Access, Nest
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.meetings import conflicting
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.retiming import Constraint, Value, cheapest_shifts, cost_of
from fuselens.analysis.storage.local_types import defines_type
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import is_element
from fuselens.analysis.traffic.streams import streams
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, named

MOST_ACCESSES = 400
_LONGEST_SHIFT = 64

Member = tuple[ir.Stmt, ...]
"""Neighbouring statements of a body that move together: one alone, or a declaration and its uses."""


@dataclass(frozen=True)
class Retiming:
    loop: ir.For
    members: list[tuple[Member, int]]
    """In their new order, each with its delay in iterations."""
    cost_before: int
    cost_after: int


class Body:
    """A loop's members, and the dependences between them at that loop."""

    def __init__(self, subject: Subject, nest: Nest, values_only: bool = False) -> None:
        self._subject, self._nest, self._model = subject, nest, function_model(subject)
        self.members = _members(subject, nest.loop.body)
        index = nest.range.index if nest.range else None
        self._places = {
            access: place
            for place, member in enumerate(self.members)
            for statement in member
            for access in self._model.within(statement)
            if not index or access.place.region.variable is not index
        }
        self._arcs = [(found, self._least(found)) for found in self._dependences(values_only)]

    def _dependences(self, values_only: bool) -> Iterator[Dependence]:
        for source, sink in conflicting(self._subject, self._places, self._places):
            passes_value = source.writes and not sink.writes and source.place.region is sink.place.region
            if passes_value or not (values_only or self._places[source] == self._places[sink]):
                found = dependences(source, sink, self._subject)
                yield from (one for one in found if one.carrier in (None, self._nest))

    def _least(self, dependence: Dependence) -> int:
        distance = dependence.distance[self._nest.depth - 1]
        return distance if isinstance(distance, int) else 1

    def arcs(self) -> set[tuple[int, int, int]]:
        """Between different members, with the least distance."""
        ends = ((self._places[found.source], self._places[found.sink], least) for found, least in self._arcs)
        return {arc for arc in ends if arc[0] != arc[1]}

    def ties(self) -> Iterator[Constraint]:
        """Statements that pass a scalar between them stay in one iteration."""
        for found, _ in self._arcs:
            if found.source.place.region.variable and not found.source.place.path:
                one, other = self._places[found.source], self._places[found.sink]
                yield from [(one, other, 0), (other, one, 0)]

    def values(self) -> list[Value]:
        """For each statement that writes, the members that read what it wrote."""
        flows: dict[Access, list[tuple[int, Access]]] = defaultdict(list)
        for found, least in self._arcs:
            is_fixed = (
                isinstance(found.distance[self._nest.depth - 1], int) or found.source.place.depth < self._nest.depth
            )
            if found.kind == "flow" and found.exact and is_fixed and not found.source.vague:
                flows[found.sink].append((least, found.source))
        readers: dict[tuple[int, ir.Stmt], set[tuple[int, int]]] = defaultdict(set)
        for read, sources in flows.items():
            for distance, write in sorted(sources, key=lambda source: (source[0], -source[1].order)):
                readers[self._places[write], write.statement].add((self._places[read], distance))
                if write.doubts <= read.doubts and (
                    write.nest is not read.nest or set(write.guards) <= set(read.guards)
                ):
                    break  # It hides the older writes.
        return [(place, sorted(uses), 1) for (place, _), uses in readers.items()]


def _members(subject: Subject, body: ir.Block) -> list[Member]:
    members: list[Member] = []
    last_use = {symbol: place for place, statement in enumerate(body.statements) for symbol in named(statement)}
    reach = -1
    for place, statement in enumerate(body.statements):
        members.append((*members.pop(), statement) if place <= reach else (statement,))
        if isinstance(statement, ir.Declare):
            own = [declarator.symbol for declarator in statement.declarators]
            # A type, or a variable that a pointer or hidden text uses, may be needed to the end of the body.
            lasts = defines_type(subject, statement) or any(one.obscured or one in addressed(subject) for one in own)
            reach = len(body.statements) if lasts else max(reach, *(last_use[symbol] for symbol in own))
    return members


def loop_cost(subject: Subject, loop: ir.Loop) -> int:
    """The values that the loop, as written, keeps across its iterations."""
    body = Body(subject, function_model(subject).nests[loop], values_only=True)
    return cost_of(body.values(), [0] * len(body.members))


@fact
def retimings(subject: Subject) -> list[Retiming]:
    loops = (loop for loop in _candidates(subject) if not _is_too_long(subject, loop))
    return [found for loop in loops if (found := _retiming(subject, loop))]


def too_long_to_retime(subject: Subject) -> list[ir.For]:
    return [loop for loop in _candidates(subject) if _is_too_long(subject, loop)]


def _is_too_long(subject: Subject, loop: ir.For) -> bool:
    return len(function_model(subject).within(loop.body)) > MOST_ACCESSES


@fact
def _candidates(subject: Subject) -> list[ir.For]:
    under_pragmas = {
        loop for pragma in nodes_of(subject, ir.Pragma) for loop in nodes_of(subject, ir.For, within=pragma)
    }
    loops = (loop for loop in nodes_of(subject, ir.For) if len(loop.body.statements) > 1 and loop not in under_pragmas)
    return [loop for loop in loops if _hands_values_on(subject, loop) and _can_shift(subject, loop)]


def _hands_values_on(subject: Subject, loop: ir.For) -> bool:
    """One statement reads an element that another wrote in an earlier iteration: a cheap test that most loops fail."""
    model = function_model(subject)
    nest, accesses = model.nests[loop], model.within(loop.body)
    written = {access.place.region for access in accesses if access.writes and _paces(access, nest)}
    paces = {a: pace for a in accesses if a.place.region in written and is_element(a) and (pace := _paces(a, nest))}
    if len({(access.place.region, pace) for access, pace in paces.items()}) <= len({a.place.region for a in paces}):
        return False
    owner = {access: statement for statement in loop.body.statements for access in model.within(statement)}
    return any(
        not read.writes and owner[write] is not owner[read] and paces[write] != paces[read]
        for stream in streams(paces, nest.depth - 1)
        for place, write in enumerate(stream)
        if write.writes
        for read in stream[place + 1 :]
    )


def _paces(access: Access, nest: Nest) -> tuple[Poly, ...]:
    """The subscripts that this loop moves."""
    parts = (part for part in access.place.path if isinstance(part, Poly) and part.depth >= nest.depth)
    return tuple(part for part in parts if any(nest.counter in monomial for monomial in part.terms))


def _can_shift(subject: Subject, loop: ir.For) -> bool:
    model = function_model(subject)
    nest = model.nests[loop]
    in_header = set(model.within(loop)) - set(model.within(loop.body))
    return bool(
        nest.range
        and all(a.place.region.variable is nest.range.index for a in in_header if a.writes and a.nest is nest)
        and not (nest.exit or nest.entered or jumps(subject).leaving(loop.body) or jumps(subject).has_landing(loop))
        and not any(access.volatile for access in model.within(loop))
        and not nodes_of(subject, ir.Pragma, within=loop)
        and not obstacle(subject, loop)
        and not _reads_in_a_type(subject, loop)
    )


def _reads_in_a_type(subject: Subject, loop: ir.For) -> bool:
    """The model does not see the `k` of `sizeof(int[k])` or of `typedef int row[k]`."""
    if any(map(reads_a_length, nodes_of(subject, ir.SizeOf, ir.Cast, within=loop))):
        return True
    has_typedef = any(not statement.declarators for statement in nodes_of(subject, ir.Declare, within=loop))
    return has_typedef and any(symbol.obscured for symbol in assigned(subject, loop))


def _retiming(subject: Subject, loop: ir.For) -> Retiming | None:
    body = Body(subject, function_model(subject).nests[loop])
    arcs, values, count = body.arcs(), body.values(), len(body.members)
    delays = cheapest_shifts(count, [*((u, v, -distance) for u, v, distance in arcs), *body.ties()], values)
    if delays is None or max(delays) - min(delays) > _LONGEST_SHIFT:
        return None
    before, after = cost_of(values, [0] * count), cost_of(values, delays)
    if after == before:
        return None
    precedence = nx.DiGraph((u, v) for u, v, distance in arcs if distance + delays[v] - delays[u] == 0)
    precedence.add_nodes_from(range(count))
    order = nx.lexicographical_topological_sort(precedence)
    return Retiming(loop, [(body.members[place], delays[place]) for place in order], before, after)
