"""Rules out many pairs of accesses at once, so that a loop of n branches need not ask n² questions.

The hull of some accesses is one access that does all that they do, and more. If two hulls have no dependence, then no
pair of their members has. If they have, each is cut in two and the halves are tried.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import inf

from fuselens.analysis.memory.access import Access, Guard, Location, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.polynomial import Atom, Poly

_FEW_PAIRS = 48
"""So many are quicker to try one by one."""

_Range = tuple[float, float]
_Ranges = dict[Poly, _Range]
"""The least and the greatest value of some sums, each without a constant term."""


class Hulls:
    """For the accesses of one loop."""

    def __init__(self, nest: Nest) -> None:
        self._nest = nest
        self._told: dict[int, tuple[tuple[Guard, ...], _Ranges]] = {}
        self._sweeps: dict[int, Poly] = {}

    def pairs(
        self, sources: Sequence[Access], sinks: Sequence[Access], matters: Callable[[Access, Access], bool]
    ) -> Iterator[tuple[Access, Access]]:
        """Each source in turn, with each sink that was not ruled out. `matters` is asked about hulls only.

        The sources must share their region and their touch, and so must the sinks.
        """
        in_rows = sources[0].location.region.row or sinks[0].location.region.row
        if in_rows or len(sources) * len(sinks) <= _FEW_PAIRS:
            return product(sources, sinks)
        return self._descend(_Run(self, sources), [_Run(self, sinks)], matters)

    def _descend(
        self, sources: _Run, sinks: list[_Run], matters: Callable[[Access, Access], bool]
    ) -> Iterator[tuple[Access, Access]]:
        sinks = [run for run in sinks if matters(sources.hull, run.hull)]
        if sinks and len(sources.members) == 1 and all(len(run.members) == 1 for run in sinks):
            yield from ((sources.members[0], run.members[0]) for run in sinks)
        elif sinks:
            halves = [half for run in sinks for half in run.halves]
            for half in sources.halves:
                yield from self._descend(half, halves, matters)

    def ranges(self, guards: tuple[Guard, ...]) -> _Ranges:
        """A branch of an `else if` chain has the guards of the one before it, so only the new ones are read."""
        done, found = len(guards), _Ranges()
        while done:
            known = self._told.get(id(guards[done - 1]))  # Guards are slow to hash.
            if known and known[0] == guards[:done]:
                found = known[1]
                break
            done -= 1
        for count, guard in enumerate(guards[done:], done + 1):
            for value, (low, high) in self._ranges_in(guard):
                before = found.get(value, (-inf, inf))
                found = found | {value: (max(low, before[0]), min(high, before[1]))}
            self._told[id(guard)] = guards[:count], found
        return found

    def hull(self, members: Sequence[Access], ranges: _Ranges) -> Access:
        first, nest = members[0], self._nest
        path: list[Poly | str] = []
        ranges = dict(ranges)
        for at, parts in enumerate(zip(*(one.location.path for one in members), strict=False)):
            values = [part for part in parts if isinstance(part, Poly)]
            if len(set(parts)) == 1:
                path.append(parts[0])
            elif len(values) < len(parts):
                break
            elif len(forms := {value - value.offset for value in values}) == 1:
                offsets = [value.offset for value in values]
                path.append(forms.pop() + self._sweep(at))
                ranges[self._sweep(at)] = min(offsets), max(offsets)
            else:
                path.append(self._sweep(at))
        guards = [at_least_zero(value - int(low)) for value, (low, _) in ranges.items() if low > -inf]
        guards += [at_least_zero(-value + int(high)) for value, (_, high) in ranges.items() if high < inf]
        # With the loop for its node, it is in no block that could promise it apart from another.
        location = Location(first.location.region, tuple(path))
        return replace(first, location=location, node=nest.loop, nest=nest, guards=tuple(guards))

    def _sweep(self, dimension: int) -> Poly:
        if dimension not in self._sweeps:
            self._sweeps[dimension] = Poly.of(Atom("any", self._nest.depth + 1, sweep=True))
        return self._sweeps[dimension]

    def _ranges_in(self, guard: Guard) -> Iterator[tuple[Poly, _Range]]:
        """A choice is left out, and so is a test of data, which differs from one iteration to the next anyway."""
        value = guard.parts[0] if guard.parts else None
        if guard.operator == "and":
            yield from (each for part in guard.parts if isinstance(part, Guard) for each in self._ranges_in(part))
        elif isinstance(value, Poly) and value.number is None and all(map(self._is_followed, value.atoms())):
            form, low = value - value.offset, -value.offset
            high = low if guard.operator == "=" else inf
            leading = min(form.terms, key=lambda monomial: [atom.serial for atom in monomial])
            yield (form, (low, high)) if form.terms[leading] > 0 else (-form, (-high, -low))

    def _is_followed(self, atom: Atom) -> bool:
        return atom.depth < self._nest.depth or atom.counts or bool(atom.operands)


class _Run:
    """Neighbours in a list of accesses."""

    def __init__(self, hulls: Hulls, members: Sequence[Access]) -> None:
        self._hulls, self.members = hulls, members

    @cached_property
    def halves(self) -> list[_Run]:
        middle = len(self.members) // 2
        parts = [self.members[:middle], self.members[middle:]] if middle else [self.members]
        return [_Run(self._hulls, part) for part in parts]

    @cached_property
    def _ranges(self) -> _Ranges:
        if len(self.members) == 1:
            return self._hulls.ranges(self.members[0].guards)
        one, other = (half._ranges for half in self.halves)
        return {
            value: (min(low, other[value][0]), max(high, other[value][1]))
            for value, (low, high) in one.items()
            if value in other
        }

    @cached_property
    def hull(self) -> Access:
        return self._hulls.hull(self.members, self._ranges)
