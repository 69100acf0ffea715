"""Arcs through arrays, pointers and whatever else is no plain scalar."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from fuselens import ir
from fuselens.analysis.dependence.pairs import Dependence, conflicting, dependences, kind_of
from fuselens.analysis.flow import control_flow, parents
from fuselens.analysis.graph.arc import Arc, fitted
from fuselens.analysis.graph.paths import paths
from fuselens.analysis.graph.sets import members, union
from fuselens.analysis.memory.access import WORLD, Access, Region, Touch
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import plain_scalars

_Key = tuple[Region, Touch, bool]


class _Users:
    """The operators that read, or that write, one region, indexed by their constant subscripts."""

    def __init__(self) -> None:
        self.everyone = 0
        self._by_subscripts: dict[tuple[int | None, ...], int] = defaultdict(int)
        self._answers: dict[tuple[int | None, ...], int] = {}

    def add(self, access: Access, operators: int) -> None:
        self.everyone |= operators
        self._by_subscripts[_constants(access)] |= operators

    def near(self, access: Access) -> int:
        wanted = _constants(access)
        if wanted not in self._answers:
            self._answers[wanted] = union(m for its, m in self._by_subscripts.items() if _agree(its, wanted))
        return self._answers[wanted]


def _constants(access: Access) -> tuple[int | None, ...]:
    subscripts = takewhile(lambda part: isinstance(part, Poly), access.place.path)
    return tuple(part.number for part in subscripts if isinstance(part, Poly))


def _agree(one: tuple[int | None, ...], other: tuple[int | None, ...]) -> bool:
    return all(a == b or a is None or b is None for a, b in zip(one, other, strict=False))


class MemoryArcs:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._routes = subject, paths(subject)
        self._accesses: dict[int, list[Access]] = defaultdict(list)
        self._users: dict[_Key, _Users] = defaultdict(_Users)
        self._rivals: dict[_Key, list[tuple[Region, _Users]]] = {}
        plain = plain_scalars(subject)
        for access in function_model(subject).accesses:
            if access.place.region.variable not in plain and (operators := self._operators_of(access)):
                self._users[access.place.region, access.touch, access.writes].add(access, operators)
                for position in members(operators):
                    self._accesses[position].append(access)

    def candidates(self, sink: int) -> int:
        """A cheap bound on the operators that have such an arc to this one."""
        found = 0
        for access in self._accesses[sink]:
            for region, users in self._rivals_of((access.place.region, access.touch, access.writes)):
                found |= users.near(access) if region is access.place.region and self._stays(region) else users.everyone
        if not found:
            return 0
        passes = self._routes.passes[self._routes.step_of[sink]]
        repeated = passes[1].operators if len(passes) > 1 else 0
        return found & ((1 << sink) - 1 | repeated | self._jumping_to(sink))

    def between(self, source: int, sink: int) -> Iterator[Arc]:
        routes = self._routes
        depth = len(routes.common(routes.step_of[source], routes.step_of[sink])) - 1
        jumps = self._jumping_to(sink) >> source & 1
        for first, second in conflicting(self._subject, self._accesses[source], self._accesses[sink]):
            if _use_separate_channels(first, second):
                continue
            name = _name(first, second)
            found = [
                each for each in dependences(first, second, self._subject) if self._is_on_a_path(each, source, sink)
            ]
            for each in found:
                assumption = each.assumption.text if each.assumption else ""
                yield Arc(source, sink, each.kind, name, fitted(each.distance, depth), None, assumption, each.exact)
            region = first.place.region
            apart = (
                region is second.place.region
                and self._stays(region)
                and not _agree(_constants(first), _constants(second))
            )
            if jumps and not found and not apart:
                # Subscripts are compared only along loops, so a backward jump may bring any two together.
                yield Arc(source, sink, kind_of(first, second), name, fitted((), depth), exact=False)

    def _operators_of(self, access: Access) -> int:
        """What a counted loop's header reads counts as read by the operators inside."""
        statement, node = access.statement, access.node
        if isinstance(statement, ir.Loop):
            while node not in self._loop_steps and node in parents(self._subject):
                node = parents(self._subject)[node]
        step = self._loop_steps.get(node, control_flow(self._subject).first[statement].number)
        if not self._routes.is_reached(step):
            return 0
        if step in self._routes.headers:
            return self._routes.headers[step].operators if access.vague or not access.writes else 0
        return self._routes.bits[step]

    @cached_property
    def _loop_steps(self) -> dict[ir.Node, int]:
        return {s.node: s.number for s in self._routes.steps if s.node and isinstance(s.statement, ir.Loop)}

    def _rivals_of(self, key: _Key) -> list[tuple[Region, _Users]]:
        if key not in self._rivals:
            region, touch, writes = key
            may_overlap = aliasing(self._subject).may_overlap
            self._rivals[key] = [
                (other, users)
                for (other, its_touch, it_writes), users in self._users.items()
                if (writes or it_writes) and (other is region or may_overlap(touch, its_touch))
            ]
        return self._rivals[key]

    def _stays(self, region: Region) -> bool:
        """It is the same memory whenever it is reached."""
        return region.variable is not None or not (region.depth or self._routes.backward_jumps)

    def _jumping_to(self, sink: int) -> int:
        return union(before for before, after in self._routes.backward_jumps if after >> sink & 1)

    def _is_on_a_path(self, dependence: Dependence, source: int, sink: int) -> bool:
        """The model does not know that a `return` or the other side of an `if` keeps two accesses apart."""
        routes = self._routes
        if dependence.carrier:
            return bool(routes.iterations[dependence.carrier.loop].continuing >> source & 1)
        around = routes.common(routes.step_of[source], routes.step_of[sink])[-1]
        return source != sink and bool(around.onward[routes.step_of[source]] >> sink & 1)


def _use_separate_channels(first: Access, second: Access) -> bool:
    """`input v` and `input w` may come in either order."""
    channels = {each.statement.channel for each in (first, second) if isinstance(each.statement, ir.Input | ir.Output)}
    return len(channels) == 2 and first.place.region.roots == WORLD


def _name(first: Access, second: Access) -> str:
    """A call may touch anything, so the other end says more."""
    return min(first, second, key=lambda access: bool(access.vague)).place.region.name
