"""When two accesses meet, as constraints on the iterations of both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fuselens.analysis.dependence.products import implied_by_zero, zero_by_rows
from fuselens.analysis.dependence.system import Bounds, bounds, is_defined
from fuselens.analysis.memory.access import Access, Assumption, Guard
from fuselens.analysis.memory.meetings import Meeting
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.subject import Subject, fact


class Twins:
    """A second copy of whatever varies below the `shared` outermost loops, for the second access of a pair."""

    def __init__(self, shared: int) -> None:
        self.shared = shared
        self._atoms: dict[Atom, Poly] = {}
        self._polynomials: dict[Poly, Poly] = {}
        self._guards: dict[Guard, Guard] = {}

    def of(self, value: Poly) -> Poly:
        if value not in self._polynomials:
            self._polynomials[value] = value.replaced(self._atom) if self.varies(value) else value
        return self._polynomials[value]

    def varies(self, value: Poly) -> bool:
        return value.depth > self.shared

    def _atom(self, atom: Atom) -> Poly | None:
        if atom.depth <= self.shared:
            return None
        if atom not in self._atoms:
            operands = tuple(map(self.of, atom.operands))
            twin = Atom(atom.name, atom.depth, atom.counter, atom.sweep, None, atom.operator, operands, atom.limits)
            self._atoms[atom] = Poly.of(twin)
        return self._atoms[atom]

    def guard(self, guard: Guard) -> Guard:
        if guard not in self._guards:
            if isinstance(first := guard.parts[0], Poly):
                self._guards[guard] = Guard(guard.operator, (self.of(first),))
            else:
                parts = tuple(self.guard(part) for part in guard.parts if isinstance(part, Guard))
                self._guards[guard] = Guard(guard.operator, parts)
        return self._guards[guard]


@fact
def twins(subject: Subject, shared: int) -> Twins:
    return Twins(shared)


@fact
def _atoms_of(subject: Subject, guard: Guard) -> frozenset[Atom]:
    return frozenset(atom for polynomial in guard.polynomials() for atom in polynomial.atoms())


@dataclass(frozen=True)
class Answer:
    bounds: tuple[Bounds, ...]
    assumption: Assumption | None = None
    doubt: str = ""


@dataclass(frozen=True)
class Problem:
    """The first access keeps its atoms; `second` gives those of the other."""

    subject: Subject
    second: Twins
    differences: tuple[Poly, ...]
    guards: tuple[Guard, ...]
    common: frozenset[Guard]
    meeting: Meeting

    @staticmethod
    def of(subject: Subject, one: Access, other: Access, shared: int, meeting: Meeting) -> Problem:
        second = twins(subject, shared)
        differences = tuple(left - second.of(right) for left, right in meeting.equations)
        theirs = [second.guard(guard) for guard in other.guards]
        guards, common = tuple(dict.fromkeys([*one.guards, *theirs])), frozenset(one.guards).intersection(theirs)
        return Problem(subject, second, tuple(d for d in differences if d != ZERO), guards, common, meeting)

    def without(self, guards: Iterable[Guard]) -> Problem:
        dropped = set(guards)
        return replace(self, guards=tuple(guard for guard in self.guards if guard not in dropped))

    def solve(self, order: Sequence[Guard] = (), objectives: Sequence[Poly] = ()) -> Answer | None:
        """None if the two never meet in this order."""
        if any(difference.number for difference in self.differences):
            return None
        shared, known = self.second.shared, [*order, *self._relevant(order, objectives)]
        found = bounds([*(implied_by_zero(difference, shared) for difference in self.differences), *known], objectives)
        if found is None:
            return None
        by_rows = [zero_by_rows(difference, shared) for difference in self.differences]
        strides = [stride for _, its_strides in by_rows for stride in its_strides]
        doubt = self.meeting.doubt or self._doubt()
        if (
            strides
            and not doubt
            and not any(self._overruns(*stride) for stride in strides)
            and bounds([*(guard for guard, _ in by_rows), *known]) is None
        ):
            return Answer(found, self.meeting.assumption or _stride_assumption(strides))
        return Answer(found, self.meeting.assumption, doubt)

    def _overruns(self, stride: Poly, row: Poly) -> bool:
        """The row's own bounds are given in terms of the stride, so whether it fits is not open."""
        inside = {atom for atom in row.atoms() if atom.counter}
        bounding = (atoms for guard in self.guards if not inside.isdisjoint(atoms := _atoms_of(self.subject, guard)))
        return set(stride.atoms()) <= frozenset().union(*bounding)

    def solve_by_rows(self, objectives: Sequence[Poly]) -> Answer | None:
        """The bounds if rows fit in their strides; None if there are no symbolic strides, or no meeting then."""
        by_rows = [zero_by_rows(difference, self.second.shared) for difference in self.differences]
        strides = [stride for _, its_strides in by_rows for stride in its_strides]
        found = strides and bounds([*(guard for guard, _ in by_rows), *self._relevant((), objectives)], objectives)
        return Answer(found, _stride_assumption(strides)) if found else None

    def _relevant(self, order: Sequence[Guard], objectives: Sequence[Poly]) -> list[Guard]:
        """Leaving out a guard is always safe. It keeps problems small, and alike from one loop to the next."""
        atoms = {atom for polynomial in (*self.differences, *objectives) for atom in polynomial.atoms()}
        atoms.update(*(_atoms_of(self.subject, guard) for guard in order))
        # Plain tests that only one of the two is under may exclude each other.
        one_sided = (guard for guard in self.guards if guard not in self.common and guard.operator != "or")
        kept = {guard for guard in one_sided if not any(map(self.second.varies, guard.polynomials()))}
        while True:
            found = [g for g in self.guards if g not in kept and not atoms.isdisjoint(_atoms_of(self.subject, g))]
            if not found:
                return _manageable([guard for guard in self.guards if guard in kept])
            kept.update(found)
            atoms.update(*(_atoms_of(self.subject, guard) for guard in found))

    def _doubt(self) -> str:
        shared = self.second.shared
        for difference in self.differences:
            for atom in difference.atoms():
                if atom.depth > shared and not (atom.counter or atom.sweep or is_defined(atom)):
                    what = "is not linear" if atom.operator else "changes in a way that is not known"
                    return f"the subscript holds `{atom.name}`, which {what}"
            if any(sum(atom.depth > shared for atom in monomial) > 1 for monomial in difference.terms):
                return "the subscript multiplies two values that vary"
        return ""


_MOST_CHOICES = 4


def _manageable(guards: list[Guard]) -> list[Guard]:
    """Each `or` can double isl's work."""
    choices = [guard for guard in guards if guard.operator == "or"]
    return [guard for guard in guards if guard not in choices[:-_MOST_CHOICES]]


def _stride_assumption(strides: list[tuple[Poly, Poly]]) -> Assumption:
    if all(rest == ZERO for _, rest in strides):
        return Assumption(" and ".join(f"`{stride}` is not 0" for stride, _ in strides))
    names = " and ".join(f"`{stride}`" for stride, _ in strides)
    return Assumption(f"rows fit in the stride{'s' if len(strides) > 1 else ''} {names}")
