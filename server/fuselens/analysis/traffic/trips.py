"""Names the iterations of loops that cannot be counted, so that a name means one loop before and after the fixes."""

from itertools import count
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.subject import Subject
from fuselens.analysis.traffic import Traffic
from fuselens.analysis.traffic.counting import census
from fuselens.analysis.tree import nodes_of


class Unknown(NamedTuple):
    name: str
    loop: ir.Loop | None
    """In the function as written. None for a loop that cannot be traced back to it."""
    header: str


class Trips:
    def __init__(self, original: Subject) -> None:
        self.used: list[Unknown] = []
        self._original = original
        self._values: dict[ir.Loop, Poly] = {}
        candidates = (f"trips{number}" if number > 1 else "trips" for number in count(1))
        self._names = (name for name in candidates if name not in original.function.names)

    def named(self, version: Subject, traffic: Traffic) -> Traffic:
        """`traffic` was counted in `version`, which is the function as written or after some fixes."""
        present = {*traffic.reads.numerator.atoms(), *traffic.writes.numerator.atoms()}
        loops = sorted(census(version).trips().items(), key=lambda pair: pair[1].span)
        names = {atom: self._value(version, loop) for atom, loop in loops if atom in present}
        return Traffic(traffic.reads.renamed(names), traffic.writes.renamed(names))

    def _value(self, version: Subject, loop: ir.Loop) -> Poly:
        header = _header(version, loop)
        ours, theirs = (_loops_with(subject, header) for subject in (version, self._original))
        # Fixes copy such a loop's header as it is written.
        source = theirs[ours.index(loop)] if len(ours) == len(theirs) else theirs[0] if len(theirs) == 1 else None
        key = source or loop
        if key not in self._values:
            self.used.append(Unknown(next(self._names), source, header))
            self._values[key] = Poly.of(Atom(self.used[-1].name, 0))
        return self._values[key]


def _header(subject: Subject, loop: ir.Loop) -> str:
    return ir.excerpt(subject.function, loop.header, 80)


def _loops_with(subject: Subject, header: str) -> list[ir.Loop]:
    return [loop for loop in nodes_of(subject, ir.Loop) if _header(subject, loop) == header]
