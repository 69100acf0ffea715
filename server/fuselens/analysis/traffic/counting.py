"""Counts the iterations at which guards hold, by summing polynomials from the innermost loop outwards."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import comb

from fuselens import ir
from fuselens.analysis.memory.access import Guard, Nest
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic.formula import Formula, holds_for_large_sizes

Polytope = frozenset[Poly]
"""The iterations at which all of these are at least zero."""

_MOST_PIECES = 16
_ONE = Poly.of(1)


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATORS: dict[str, Callable[..., int]] = {
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    ">>": operator.rshift,
    "<<": lambda left, right: left << min(right, 64),
    "&": operator.and_,
    "min": min,
    "max": max,
    "wrap": lambda value, lowest, modulus: (value - lowest) % modulus + lowest,
}


class Census:
    def __init__(self, subject: Subject) -> None:
        self._sizes = dict(subject.options.sizes)
        self._sized: dict[Poly, Poly] = {}
        self._unknowns: dict[object, Poly] = {}
        self._counts: dict[tuple[Nest | None, Polytope], Formula] = {}

    def trips(self) -> dict[Atom, ir.Loop]:
        """The unknowns that the counts so far hold for loops that cannot be counted."""
        return {next(iter(poly.atoms())): key.loop for key, poly in self._unknowns.items() if isinstance(key, Nest)}

    def sized(self, poly: Poly) -> Poly:
        """The polynomial with the values of the size macros put in, and those of the sizes that the user has set."""
        if poly not in self._sized:
            known = {atom: value for atom in poly.atoms() if (value := self._value(atom)) is not None}
            self._sized[poly] = poly.replaced(known.get) if known else poly
        return self._sized[poly]

    def _value(self, atom: Atom) -> Poly | None:
        value = self._sizes.get(atom.name, atom.symbol.value if atom.symbol else None)
        if isinstance(value, int) and not atom.depth:
            return Poly.of(value)
        if atom.operator not in _OPERATORS:
            return None
        operands = [self.sized(operand) for operand in atom.operands]
        if all(operand.number is not None for operand in operands):
            try:
                return Poly.of(_OPERATORS[atom.operator](*(operand.number for operand in operands)))
            except (ZeroDivisionError, ValueError):
                return None
        return operands[0] if atom.operator == "wrap" else None  # Large sizes do not wrap.

    def count(
        self, nest: Nest | None, guards: Iterable[Guard], doubtful: bool, unless: Iterable[Guard] = ()
    ) -> Formula:
        """The iterations of `nest` and the loops around it where all `guards` hold and none of `unless`.

        `doubtful` says that some further condition must hold too.
        """
        pieces, total = [Polytope()], Formula(exact=not doubtful)
        for guard, holds in [*((guard, True) for guard in guards), *((guard, False) for guard in unless)]:
            countable = all(_is_linear(self.sized(poly)) for poly in guard.polynomials())
            parts = self._pieces(guard, holds) if countable else None
            narrowed = _intersection(pieces, parts or [])
            if not holds:
                narrowed = [piece for piece in narrowed if self._count(nest, piece).numerator.terms]
            if parts is not None and len(narrowed) <= _MOST_PIECES:
                pieces = narrowed
            else:
                total = Formula(exact=False)
        total = sum((self._count(nest, piece) for piece in pieces), total)
        return total if total.numerator.terms else Formula()

    def _pieces(self, guard: Guard, holds: bool) -> list[Polytope] | None:
        """Disjoint pieces that make up the guard or its negation; None if they are too many."""
        polys = [self.sized(part) for part in guard.parts if isinstance(part, Poly)]
        if guard.operator == ">=":
            return [Polytope([polys[0] if holds else -polys[0] - 1])]
        if guard.operator == "=":
            return [Polytope([polys[0], -polys[0]])] if holds else [Polytope([polys[0] - 1]), Polytope([-polys[0] - 1])]
        usual = guard.operator == "and"
        undecided, decided = [Polytope()], []
        for part in guard.parts:
            assert isinstance(part, Guard)
            deciding = self._pieces(part, not usual) if holds != usual else []
            passing = self._pieces(part, usual)
            if deciding is None or passing is None or len(undecided) > _MOST_PIECES:
                return None
            decided += _intersection(undecided, deciding)
            undecided = _intersection(undecided, passing)
        return undecided if holds == usual else decided

    def _count(self, nest: Nest | None, piece: Polytope) -> Formula:
        if (nest, piece) not in self._counts:
            self._counts[nest, piece] = self._sum(Formula(_ONE), nest, piece)
        return self._counts[nest, piece]

    def _sum(self, term: Formula, nest: Nest | None, conditions: Iterable[Poly]) -> Formula:
        varying = []
        for condition in conditions:
            if condition.depth:
                varying.append(condition)
            elif not holds_for_large_sizes(condition):
                return Formula()
        if nest is None:
            return term
        lows, highs, outer = [ZERO], list[Poly](), []
        for condition in varying:
            factor = condition.terms.get((nest.counter,), 0)
            if not factor:
                outer.append(condition)
            elif bound := self._floor(condition - Poly.of(nest.counter) * factor, abs(factor)):
                (lows if factor > 0 else highs).append(-bound if factor > 0 else bound)
            else:
                term += Formula(exact=False)
        total = Formula()
        for low, where_low in _greatest(lows):
            for high, where_high in _greatest([-high for high in highs or [self._unknown(nest, "trips") - 1]]):
                case = [*outer, *where_low, *where_high, -high - low]
                total += self._sum(_summed(term, nest.counter, low, -high), nest.parent, case)
        return total

    def _floor(self, poly: Poly, divisor: int) -> Poly | None:
        if all(factor % divisor == 0 for monomial, factor in poly.terms.items() if monomial):
            return Poly({monomial: factor // divisor for monomial, factor in poly.terms.items()})
        if poly.depth:
            return None
        rounded_up = poly + divisor
        name = f"({rounded_up})" if len(rounded_up.terms) > 1 else str(rounded_up)
        return self._unknown((poly, divisor), f"{name} / {divisor}") - 1

    def _unknown(self, key: object, name: str) -> Poly:
        if key not in self._unknowns:
            earlier = sum(isinstance(known, Nest) for known in self._unknowns) if isinstance(key, Nest) else 0
            self._unknowns[key] = Poly.of(Atom(f"{name}{earlier + 1}" if earlier else name, 0))
        return self._unknowns[key]


def _is_linear(poly: Poly) -> bool:
    return all(
        not any(atom.depth for atom in monomial) or (len(monomial) == 1 and monomial[0].counter)
        for monomial in poly.terms
    )


def _intersection(left: Sequence[Polytope], right: Sequence[Polytope]) -> list[Polytope]:
    return [one | other for one in left for other in right]


def _greatest(bounds: Sequence[Poly]) -> Iterable[tuple[Poly, list[Poly]]]:
    """Each bound that can be the greatest, with the conditions for that. A tie goes to the first."""
    for place, bound in enumerate(bounds):
        conditions = [bound - other - (rival < place) for rival, other in enumerate(bounds) if rival != place]
        if all(condition.depth or holds_for_large_sizes(condition) for condition in conditions):
            yield bound, conditions


def _summed(term: Formula, counter: Atom, low: Poly, high: Poly) -> Formula:
    if term.numerator.depth < counter.depth:
        return term * (high - low + 1)
    total = Formula(exact=term.exact)
    for monomial, factor in term.numerator.terms.items():
        power, rest = monomial.count(counter), tuple(atom for atom in monomial if atom is not counter)
        total += (_powers_below(high + 1, power) + _powers_below(low, power) * -1) * Poly({rest: factor})
    return total.over(term.denominator)


_END = Atom("end", 0)


def _powers_below(end: Poly, power: int) -> Formula:
    formula = _faulhaber(power)
    return Formula(formula.numerator.replaced(lambda _: end), formula.denominator)


@cache
def _faulhaber(power: int) -> Formula:
    """The sum of the powers of 0 up to `_END`, exclusive."""
    lower = (_faulhaber(exponent) * -comb(power + 1, exponent) for exponent in range(power))
    return sum(lower, Formula(Poly({(_END,) * (power + 1): 1}))).over(power + 1)


@fact
def census(subject: Subject) -> Census:
    return Census(subject)
