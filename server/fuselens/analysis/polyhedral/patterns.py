"""Quick tests on the form of two accesses, which spare isl most questions about value flow."""

from functools import cache
from typing import NamedTuple

from fuselens.analysis.memory.access import Access, Guard
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.dependences import common_loops
from fuselens.analysis.subject import Subject, fact


class Pattern(NamedTuple):
    """An access with its counters named by depth alone, so that like loops give equal patterns."""

    path: tuple[Poly | str, ...]
    guards: frozenset[Guard]


@cache
def _counter(depth: int) -> Poly:
    return Poly.of(Atom("counter", depth, counter=True))


@fact
def _anonymous(_: Subject, value: Poly) -> Poly:
    return value.replaced(lambda atom: _counter(atom.depth) if atom.counter else None) if value.depth else value


def _anonymous_guard(subject: Subject, guard: Guard) -> Guard:
    if isinstance(value := guard.parts[0], Poly):
        return Guard(guard.operator, (_anonymous(subject, value),))
    parts = (part for part in guard.parts if isinstance(part, Guard))
    return Guard(guard.operator, tuple(_anonymous_guard(subject, part) for part in parts))


@fact
def _conjuncts(subject: Subject, guards: tuple[Guard, ...]) -> frozenset[Guard]:
    parts = (part for guard in guards for part in (guard.parts if guard.operator == "and" else (guard,)))
    return frozenset(_anonymous_guard(subject, part) for part in parts if isinstance(part, Guard))


@fact
def pattern(subject: Subject, access: Access) -> Pattern:
    path = tuple(_anonymous(subject, part) if isinstance(part, Poly) else part for part in access.location.path)
    return Pattern(path, _conjuncts(subject, access.guards))


def own_guards(subject: Subject, access: Access, outer: tuple[Guard, ...]) -> frozenset[Guard]:
    return pattern(subject, access).guards - _conjuncts(subject, outer)


def plainly_precedes(subject: Subject, write: Access, read: Access) -> bool:
    """Whether the write sets the read's own element, earlier and in like loops. This works for `i * n + j` too."""
    if write.order > read.order or write.location.region is not read.location.region:
        return False
    written, needed = pattern(subject, write), pattern(subject, read)
    return needed.path[: len(written.path)] == written.path and written.guards <= needed.guards


def may_precede(write: Access, read: Access, depth: int = 0) -> bool:
    """Whether the write may run first, within an iteration at `depth`. It holds only where no jump leads backwards."""
    return write.order < read.order or len(common_loops(read, write)) > depth


def never_meet(one: Access, other: Access) -> bool:
    """Whether two constant subscripts differ, as they do in a table that is filled cell by cell."""
    numbers = (
        [part.number if isinstance(part, Poly) else None for part in each.location.path] for each in (one, other)
    )
    return one.location.region is other.location.region and any(
        mine is not None and theirs is not None and mine != theirs for mine, theirs in zip(*numbers, strict=False)
    )
