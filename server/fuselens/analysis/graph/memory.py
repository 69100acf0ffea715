"""Arcs through arrays, pointers and calls."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product, takewhile
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.flow import control_flow, parents
from fuselens.analysis.graph.arc import Arc, fitted
from fuselens.analysis.graph.paths import paths
from fuselens.analysis.graph.scalars import is_tracked
from fuselens.analysis.graph.sets import members, union
from fuselens.analysis.memory.access import WORLD, Access, Region, Touch
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.polyhedral.dependences import Dependence, carried, common_loops, dependences, kind_of
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import plain_scalars


class _Kind(NamedTuple):
    """Accesses of one kind may meet the same others, subscripts apart."""

    region: Region
    touch: Touch
    writes: bool
    named: bool
    """It names a scalar. Reaching definitions tell more of two such accesses than the model does."""

    @staticmethod
    def of(access: Access) -> "_Kind":
        region = access.location.region
        named = isinstance(access.node, ir.Name | ir.Declarator) and is_tracked(region.variable) and not access.through
        return _Kind(region, access.touch, access.writes, named)


class _Users:
    """The operators with one kind of access, indexed by their constant subscripts."""

    def __init__(self, kind: _Kind) -> None:
        self.kind = kind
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
    subscripts = takewhile(lambda part: isinstance(part, Poly), access.location.path)
    return tuple(part.number for part in subscripts if isinstance(part, Poly))


def _agree(one: tuple[int | None, ...], other: tuple[int | None, ...]) -> bool:
    return all(a == b or a is None or b is None for a, b in zip(one, other, strict=False))


class MemoryArcs:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._routes = subject, paths(subject)
        self._accesses: dict[int, list[tuple[Access, _Users]]] = defaultdict(list)
        self._users: dict[_Kind, _Users] = {}
        self._rivals: dict[_Users, set[_Users]] = {}
        plain = set(filter(is_tracked, plain_scalars(subject)))
        for access in function_model(subject).accesses:
            if access.location.region.variable not in plain and (operators := self._operators_of(access)):
                kind = _Kind.of(access)
                users = self._users.get(kind) or self._users.setdefault(kind, _Users(kind))
                users.add(access, operators)
                for position in members(operators):
                    self._accesses[position].append((access, users))

    def candidates(self, sink: int) -> int:
        found = 0
        for access, own in self._accesses[sink]:
            for users in self._rivals_of(own):
                found |= users.near(access) if self._is_one_array(own, users) else users.everyone
        passes = self._routes.passes[self._routes.step_of[sink]]
        repeated = passes[1].operators if len(passes) > 1 else 0
        return found and found & ((1 << sink) - 1 | repeated | self._jumping_to(sink))

    def between(self, source: int, sink: int) -> Iterator[Arc]:
        depth = self._routes.depth(source, sink)
        for first, second in self._pairs(source, sink):
            every = dependences(first, second, self._subject)
            found = [each for each in every if self._is_on_a_path(each, source, sink)]
            name = _name(first, second)
            for each in found:
                arc = Arc(source, sink, each.kind, name, fitted(each.distance, depth), None, each.assumption)
                yield arc._replace(exact=each.exact, doubt=each.doubt, dependence=each)
            if not found and self._jumping_to(sink) >> source & 1:
                # Subscripts are compared only along loops, so a backward jump may bring any two together.
                doubt = "a jump backwards may bring any two elements together"
                yield Arc(source, sink, kind_of(first, second), name, fitted((), depth), exact=False, doubt=doubt)

    def behind_scalar(self, arc: Arc) -> Iterator[Dependence]:
        """The dependences that an arc through a scalar, from one iteration to another, may stand for."""
        level = next(at for at, part in enumerate(arc.distance) if part)
        sources, sinks = (
            [one for one in self._named[arc.variable] if one.writes == writes and self._operators_of(one) >> end & 1]
            for end, writes in ((arc.source, arc.kind != "anti"), (arc.sink, arc.kind != "flow"))
        )
        for first, second in product(sources, sinks):
            for nest in common_loops(first, second)[level : level + 1]:
                yield from carried(self._subject, first, second, nest)

    @cached_property
    def _named(self) -> dict[str, list[Access]]:
        found = defaultdict(list)
        for access in function_model(self._subject).accesses:
            if access.nest and is_tracked(access.location.region.variable):
                found[access.location.region.name].append(access)
        return found

    def _pairs(self, source: int, sink: int) -> Iterator[tuple[Access, Access]]:
        for second, own in self._accesses[sink]:
            rivals = self._rivals_of(own)
            for first, users in self._accesses[source]:
                if users not in rivals or _use_separate_channels(first, second):
                    continue
                if not self._is_one_array(own, users) or _agree(_constants(first), _constants(second)):
                    yield first, second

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
            return self._routes.headers[step].operators if access.through or not access.writes else 0
        return self._routes.bits[step]

    @cached_property
    def _loop_steps(self) -> dict[ir.Node, int]:
        return {s.node: s.number for s in self._routes.steps if s.node and isinstance(s.statement, ir.Loop)}

    def _rivals_of(self, own: _Users) -> set[_Users]:
        if own not in self._rivals:
            self._rivals[own] = {users for kind, users in self._users.items() if self._may_meet(own.kind, kind)}
        return self._rivals[own]

    def _may_meet(self, one: _Kind, other: _Kind) -> bool:
        if not (one.writes or other.writes):
            return False
        if one.region is other.region:
            return not (one.named and other.named)
        return aliasing(self._subject).may_overlap(one.touch, other.touch)

    def _is_one_array(self, one: _Users, other: _Users) -> bool:
        """Whether both reach the same memory whenever they run, so that their subscripts can be compared."""
        region = one.kind.region
        stays = region.variable is not None or not (region.depth or self._routes.backward_jumps)
        return stays and region is other.kind.region

    def _jumping_to(self, sink: int) -> int:
        return union(before for before, after in self._routes.backward_jumps if after >> sink & 1)

    def _is_on_a_path(self, dependence: Dependence, source: int, sink: int) -> bool:
        """Whether one run can make both accesses.

        The model does not know that a `return`, or the other side of an `if`, keeps two apart.
        """
        routes = self._routes
        if dependence.carrier:
            return bool(routes.iterations[dependence.carrier.loop].continuing >> source & 1)
        around = routes.common(routes.step_of[source], routes.step_of[sink])[-1]
        return source != sink and bool(around.onward[routes.step_of[source]] >> sink & 1)


@fact
def memory_arcs(subject: Subject) -> MemoryArcs:
    return MemoryArcs(subject)


def _use_separate_channels(first: Access, second: Access) -> bool:
    """Whether they may come in either order, as `input v` and `input w` may."""
    channels = {each.statement.channel for each in (first, second) if isinstance(each.statement, ir.Input | ir.Output)}
    return len(channels) == 2 and first.location.region.roots == WORLD


def _name(first: Access, second: Access) -> str:
    """The name of the memory that the two share. A call may touch anything, so the other end says more."""
    return min(first, second, key=lambda access: bool(access.through)).location.region.name
