"""The dependence problem: constraints on the iterations in which two accesses touch one cell."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from fuselens.analysis.memory.access import Access, Assumption, Guard
from fuselens.analysis.memory.meetings import Equations, Groups, Meeting, conflicting, meetings
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.budget import MOST_CHOICES
from fuselens.analysis.polyhedral.digits import Digits
from fuselens.analysis.polyhedral.matrices import Bounds
from fuselens.analysis.polyhedral.products import implied_by_zero
from fuselens.analysis.polyhedral.signs import degree
from fuselens.analysis.polyhedral.system import Premises, is_defined
from fuselens.analysis.subject import Subject, fact


class _Reading(NamedTuple):
    """What follows if a difference of subscripts is zero, and why that may not be exact."""

    implied: Guard
    doubt: str


class Twins:
    """Renames values for the sink of a pair, which shares only the iterations of the `shared` outermost loops."""

    def __init__(self, shared: int) -> None:
        self.shared = shared
        self._atoms: dict[Atom, Poly] = {}
        self._polynomials: dict[Poly, Poly] = {}
        self._guards: dict[Guard, Guard] = {}
        self._differences: dict[tuple[Poly, Poly], Poly] = {}
        self._readings: dict[Poly, _Reading] = {}

    def of(self, value: Poly) -> Poly:
        if not self.varies(value):
            return value
        return self._polynomials.get(value) or self._polynomials.setdefault(value, value.replaced(self._atom))

    def differences(self, equations: Equations) -> tuple[Poly, ...]:
        """Each subscript of the source less that of the sink, where this is not plainly zero."""
        known, found = self._differences, []
        for equation in equations:
            left, right = equation
            if left is not right or left.depth > self.shared:
                difference = known.get(equation) or known.setdefault(equation, left - self.of(right))
                if difference.terms:
                    found.append(difference)
        return tuple(found)

    def reading(self, difference: Poly) -> _Reading:
        known, shared = self._readings, self.shared
        return known.get(difference) or known.setdefault(
            difference, _Reading(implied_by_zero(difference, shared), _doubt(difference, shared))
        )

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


class Answer(NamedTuple):
    """The two accesses may meet."""

    bounds: tuple[Bounds, ...]
    """The range of each objective over the pairs of instances that meet."""
    assumption: Assumption | None = None
    """If this holds, they do not meet after all."""
    doubt: str = ""
    """Why it could be neither proved nor ruled out that they meet."""


_Question = tuple[tuple[Poly, ...], tuple[Guard, ...], tuple[Poly, ...]]
"""The differences that must be zero, the order asked for, and the objectives."""
_UNASKED = Answer(())


class _Setting:
    """The guards of two accesses. Most pairs in two loops share them, and ask the same questions under them."""

    def __init__(self, second: Twins, guards: Iterable[Guard], one_sided: Iterable[Guard] = ()) -> None:
        self.second = second
        self.atoms = {guard: frozenset(a for p in guard.polynomials() for a in p.atoms()) for guard in guards}
        self.digits = Digits(self.atoms, second.shared)
        # Plain tests that only one of the two is under may exclude each other.
        self._exclusive = {g for g in one_sided if g.operator != "or" and not any(map(second.varies, g.polynomials()))}
        self._answers: dict[_Question, Answer | None] = {}
        self._relevant: dict[frozenset[Atom], Premises] = {}

    def answer(self, question: _Question) -> Answer | None:
        answer = self._answers.get(question, _UNASKED)
        if answer is _UNASKED:
            answer = self._answers[question] = self._solved(*question)
        return answer

    def _solved(
        self, differences: tuple[Poly, ...], order: tuple[Guard, ...], objectives: tuple[Poly, ...]
    ) -> Answer | None:
        parts = self.digits.proved(differences)
        found = self.bounds(parts, order, objectives)
        if found is None:
            return None
        if any(degree(part) > 1 for part in parts) and (assumption := self.unless_rows_fit(parts, order)):
            return Answer(found, assumption)
        return Answer(found, doubt=next(filter(None, (self.second.reading(part).doubt for part in parts)), ""))

    def bounds(
        self, differences: Sequence[Poly], order: Sequence[Guard], objectives: Sequence[Poly] = ()
    ) -> tuple[Bounds, ...] | None:
        if any(difference.number for difference in differences):
            return None
        ordered = [polynomial for guard in order for polynomial in guard.polynomials()]
        implied = [self.second.reading(difference).implied for difference in differences]
        return self.relevant([*differences, *objectives, *ordered]).bounds([*implied, *order], objectives)

    def unless_rows_fit(
        self, differences: Sequence[Poly], order: Sequence[Guard], strides: Collection[Atom] = ()
    ) -> Assumption | None:
        """The assumption that rows fit in their strides, if the two then never meet."""
        in_rows = self.digits.assumed(differences, strides)
        return in_rows.assumption if in_rows.rows and self.bounds(in_rows.differences, order) is None else None

    def relevant(self, polynomials: Iterable[Poly]) -> Premises:
        """The guards that bear on these values. Leaving out the others is safe, and keeps problems small and alike."""
        mentioned = frozenset(chain.from_iterable(map(Poly.atoms, polynomials)))
        if mentioned not in self._relevant:
            atoms, kept = set(mentioned), set(self._exclusive)
            while found := [g for g, its in self.atoms.items() if g not in kept and not atoms.isdisjoint(its)]:
                kept.update(found)
                atoms.update(*(self.atoms[guard] for guard in found))
            choices = [guard for guard in self.atoms if guard in kept and guard.operator == "or"]
            kept.difference_update(choices[:-MOST_CHOICES])
            self._relevant[mentioned] = Premises(guard for guard in self.atoms if guard in kept)
        return self._relevant[mentioned]


@fact
def _setting(subject: Subject, shared: int, ours: tuple[Guard, ...], others: tuple[Guard, ...]) -> _Setting:
    second = twins(subject, shared)
    theirs = [second.guard(guard) for guard in others]
    return _Setting(second, [*ours, *theirs], set(ours).symmetric_difference(theirs))


class Problem(NamedTuple):
    """The pairs of instances of two accesses that touch one cell. There may be none.

    Every question about dependences is put to one of these. A value at the source is written as the model has it,
    and a value at the sink as `second.of` renames it.
    """

    source: Access
    sink: Access
    setting: _Setting
    differences: tuple[Poly, ...]
    meeting: Meeting

    @staticmethod
    def of(subject: Subject, source: Access, sink: Access, shared: int, meeting: Meeting) -> Problem:
        setting = _setting(subject, shared, source.guards, sink.guards)
        return Problem(source, sink, setting, setting.second.differences(meeting.equations), meeting)

    @property
    def second(self) -> Twins:
        return self.setting.second

    @property
    def guards(self) -> Iterable[Guard]:
        return self.setting.atoms

    def without(self, guards: Iterable[Guard]) -> Problem:
        dropped = set(guards)
        return self._replace(setting=_Setting(self.second, (guard for guard in self.guards if guard not in dropped)))

    def solve(self, order: Sequence[Guard] = (), objectives: Sequence[Poly] = ()) -> Answer | None:
        """None if the two never meet where the guards in `order` hold."""
        for difference in self.differences:
            if difference.number:
                return None
        answer, meeting = self.setting.answer((self.differences, tuple(order), tuple(objectives))), self.meeting
        if answer and (meeting.doubt or meeting.assumption):
            return Answer(answer.bounds, meeting.assumption, meeting.doubt or answer.doubt)
        return answer

    def solve_by_rows(self, objectives: Sequence[Poly]) -> Answer | None:
        """The bounds if rows fit in their strides; None if that is not open to assume, or if they then never meet."""
        in_rows = self.setting.digits.assumed(self.differences)
        found = self.setting.bounds(in_rows.differences, (), objectives) if in_rows.rows else None
        return Answer(found, in_rows.assumption) if found else None


def problems(
    subject: Subject, sources: Iterable[Access] | Groups, sinks: Iterable[Access] | Groups, shared: int
) -> Iterator[Problem]:
    """One for each way in which a source and a sink may conflict, within an iteration of the `shared` outer loops."""
    for source, sink in conflicting(subject, sources, sinks):
        for meeting in meetings(subject, source, sink, shared):
            yield Problem.of(subject, source, sink, shared, meeting)


def _doubt(difference: Poly, shared: int) -> str:
    for atom in difference.atoms():
        if atom.depth > shared and not (atom.counter or atom.sweep or is_defined(atom)):
            what = "is not linear" if atom.operator else "changes in a way that is not known"
            if any(part.counts for part in Poly.of(atom).atoms()):  # Its name would be none that the user wrote.
                return "the subscript wraps around" if atom.operator in ("wrap", "cast") else f"the subscript {what}"
            return f"the subscript holds `{atom.name}`, which {what}"
    if any(sum(atom.depth > shared for atom in monomial) > 1 for monomial in difference.terms if len(monomial) > 1):
        return "the subscript multiplies two values that vary"
    return ""
