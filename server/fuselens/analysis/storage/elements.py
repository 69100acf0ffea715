"""Compares the elements that a read needs with those that earlier writes have set."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from math import prod
from typing import NamedTuple

import islpy as isl

from fuselens import ir
from fuselens.analysis.dependence.pairs import common_loops
from fuselens.analysis.dependence.relations import elements, is_affine
from fuselens.analysis.dependence.system import is_defined, is_possible
from fuselens.analysis.memory.access import Access, Guard, Nest, Place
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.storage.shapes import lengths
from fuselens.analysis.subject import Subject, fact

_MOST_CASES = 16
"""Isl's work grows exponentially with the alternatives in a relation, so larger ones are not formed."""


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


@fact
def _conjuncts(subject: Subject, guards: tuple[Guard, ...]) -> frozenset[Guard]:
    def anonymous(guard: Guard) -> Guard:
        if isinstance(value := guard.parts[0], Poly):
            return Guard(guard.operator, (_anonymous(subject, value),))
        return Guard(guard.operator, tuple(anonymous(part) for part in guard.parts if isinstance(part, Guard)))

    parts = (part for guard in guards for part in (guard.parts if guard.operator == "and" else (guard,)))
    return frozenset(anonymous(part) for part in parts if isinstance(part, Guard))


@fact
def pattern(subject: Subject, access: Access) -> Pattern:
    path = tuple(_anonymous(subject, part) if isinstance(part, Poly) else part for part in access.place.path)
    return Pattern(path, _conjuncts(subject, access.guards))


def own_guards(subject: Subject, access: Access, outer: tuple[Guard, ...]) -> frozenset[Guard]:
    return pattern(subject, access).guards - _conjuncts(subject, outer)


def plainly_precedes(subject: Subject, write: Access, read: Access) -> bool:
    """The write sets the read's own element, in like loops. This needs no isl, and holds for `i * n + j` too."""
    if write.order > read.order or write.place.region is not read.place.region:
        return False
    written, needed = pattern(subject, write), pattern(subject, read)
    return needed.path[: len(written.path)] == written.path and written.guards <= needed.guards


def _cases(parts: Iterable[Poly | str | Guard], seen: set[Atom]) -> int:
    """Roughly how many cases isl must tell apart. An atom such as `i / 2` counts once, and is then added to `seen`."""
    total = 1
    for part in parts:
        if isinstance(part, Guard):
            each = [_cases([inner], seen) for inner in part.parts]
            total *= sum(each) if part.operator == "or" else prod(each)
        elif isinstance(part, Poly):
            fresh = {atom for atom in part.atoms() if atom.operands and is_defined(atom)} - seen
            seen |= fresh
            total <<= len(fresh)
    return total


@fact
def left_out(_: Subject, access: Access) -> frozenset[Guard | None]:
    """The guards that `touched` does without, the outermost first; None stands for subscripts that it cannot take."""
    seen: set[Atom] = set()
    total = _cases(access.place.path, seen)
    dropped: set[Guard | None] = set() if total <= _MOST_CASES else {None}
    for guard in reversed(access.guards):
        with_it = set(seen)
        if (more := total * _cases([guard], with_it)) <= max(total, _MOST_CASES):
            total, seen = more, with_it
        else:
            dropped.add(guard)
    return frozenset(dropped)


@fact
def by_element(subject: Subject, access: Access, array: Variable) -> Access:
    """The access within bounds, with a subscript for each dimension. Those that it lacks run over the whole length."""
    own = lengths(subject, array)
    known = access.place.path[: len(own)] if access.place.region.variable is array.symbol else ()
    path = [part for part in known if isinstance(part, Poly)] if _cases(known, set()) <= _MOST_CASES else []
    # An exact access may run off the end of a row into the next, as some programs do.
    bounded = 1 if len(path) == len(own) and is_affine(access) else len(own)
    path += [Poly.of(Atom("any", access.depth + 1, sweep=True)) for _ in own[len(path) :]]
    limits = [side for at, length in zip(path[:bounded], own, strict=False) for side in (at, length.value - 1 - at)]
    limits += [length.value - 1 for length in own[bounded:]]
    guards = tuple(map(at_least_zero, limits)) if subject.function.language is ir.Language.C else ()
    kept = (guard for guard in access.guards if guard not in left_out(subject, access))
    return replace(access, place=Place(access.place.region, tuple(path)), guards=(*kept, *guards))


@fact
def _maps(_: Subject) -> dict[Hashable, isl.Map]:
    return {}


@fact
def touched(subject: Subject, access: Access, array: Variable, depth: int) -> isl.Map:
    """Like accesses get the very same map: isl takes a millisecond to read one."""
    access, maps = by_element(subject, access, array), _maps(subject)
    if (key := (pattern(subject, access), access.depth, depth)) not in maps:
        maps[key] = elements(access, depth)
    return maps[key]


def still_unset(
    subject: Subject, array: Variable, read: Access, writes: Iterable[Access], depth: int
) -> Iterator[isl.Map]:
    """After each of the writes in turn: what each iteration of the read finds unset, in one iteration at `depth`.

    It stops early if that grows too intricate.
    """
    missing, maps = touched(subject, read, array, depth), _maps(subject)
    for write in writes:
        if missing.n_basic_map() > _MOST_CASES:
            return
        order = (
            read.depth - depth,
            write.depth - depth,
            len(common_loops(read, write)) - depth,
            write.order < read.order,
        )
        written = touched(subject, write, array, depth)
        if (key := (id(missing), id(written), order)) not in maps:
            maps[key] = missing.subtract(_earlier(*order).apply_range(written))
        missing = maps[key]
        yield missing


@lru_cache(maxsize=256)
def _earlier(reader_loops: int, writer_loops: int, common: int, writer_first: bool) -> isl.Map:
    """From an iteration of the reader to the iterations of the writer that come before it."""
    same = [f"w{level} = r{level}" for level in range(common)]
    cases = [[*same[:level], f"w{level} < r{level}"] for level in range(common)] + [[*same, "true"]] * writer_first
    reader, writer = (
        ", ".join(f"{side}{at}" for at in range(n)) for side, n in (("r", reader_loops), ("w", writer_loops))
    )
    order = " or ".join(f"({' and '.join(case)})" for case in cases) or "false"
    return isl.Map(f"{{ [{reader}] -> [{writer}] : {order} }}")


def fills_its_guards(subject: Subject, access: Access, depth: int) -> bool:
    """The loops deeper than `depth` repeat it as far as its guards say. Its `doubts` leave out two exceptions: a
    loop's header has no guard from that loop, and an unsigned index that would start below zero ends it at once."""
    nests = access.nest.chain()[depth:] if access.nest else []
    return not isinstance(access.statement, ir.Loop) and not any(_may_wrap_at_once(subject, nest) for nest in nests)


@fact
def _may_wrap_at_once(subject: Subject, nest: Nest) -> bool:
    counted = nest.range
    if not (counted and counted.modular) or counted.moves_in_test or counted.relation == "!=":
        return False
    lowest = counted.start if counted.upward else counted.limit + int(counted.relation == ">=")
    known = function_model(subject).guards[nest.loop]
    return lowest.interval()[0] < 0 and is_possible([*known, at_least_zero(-lowest - 1)])


def may_precede(write: Access, read: Access, depth: int = 0) -> bool:
    """In a function without jumps backwards."""
    return write.order < read.order or len(common_loops(read, write)) > depth


def never_meet(one: Access, other: Access) -> bool:
    """Two constant subscripts differ: a cheap test that spares isl the tables that are filled cell by cell."""
    numbers = ([part.number if isinstance(part, Poly) else None for part in each.place.path] for each in (one, other))
    return one.place.region is other.place.region and any(
        mine is not None and theirs is not None and mine != theirs for mine, theirs in zip(*numbers, strict=False)
    )
