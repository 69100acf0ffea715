"""Symbolic integers: polynomials over values that the analysis cannot break down."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from fuselens import ir

_serials = count()
_MOST_TERMS = 64


@dataclass(eq=False, slots=True)
class Atom:
    """One integer. It keeps its value throughout an iteration of the loop at `depth`; at 0, throughout the call."""

    name: str
    depth: int
    counter: bool = False
    """Whether it is the number of a loop's iteration, counted from 0."""
    sweep: bool = False
    """It takes every value that the guards allow within one access, as the offset in a `memset` does."""
    symbol: ir.Symbol | None = None
    """The constant, or the variable whose value on entry it is."""
    operator: str = ""
    """With `operands`, how it is computed: an operator, `min`, `max`, `cast` or `wrap` (value, lowest, modulus)."""
    operands: tuple[Poly, ...] = ()
    limits: tuple[int, int] | None = None
    serial: int = field(default_factory=_serials.__next__)

    def __repr__(self) -> str:
        return self.name

    @property
    def counts(self) -> bool:
        """Whether it numbers iterations: those of a loop in sight, or those that one call makes."""
        return self.counter or self.sweep


Monomial = tuple[Atom, ...]
_Term = tuple[Monomial, int]


def _product(left: Monomial, right: Monomial) -> Monomial:
    return tuple(sorted(left + right, key=lambda atom: atom.serial)) if left and right else left or right


def _rank_of_term(term: _Term) -> tuple[int, list[int]]:
    return _rank(term[0])


def _rank(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [atom.serial for atom in monomial]


class Poly:
    __slots__ = ("_atoms", "_hash", "depth", "number", "offset", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        """The dictionary is not copied, so the caller must not change it afterwards."""
        if 0 in terms.values():
            terms = {monomial: factor for monomial, factor in terms.items() if factor}
        depth = 0
        for monomial in terms:
            for atom in monomial:
                if atom.depth > depth:
                    depth = atom.depth
        self.terms, self.depth, self._hash = terms, depth, 0
        self._atoms: tuple[Atom, ...] | None = None
        self.offset = offset = terms.get((), 0)
        self.number = offset if len(terms) == (offset != 0) else None
        """Its value, if it has no atoms."""

    @staticmethod
    def of(value: Poly | Atom | int) -> Poly:
        if isinstance(value, Poly):
            return value
        return Poly({(value,): 1}) if isinstance(value, Atom) else _SMALL_NUMBERS.get(value) or Poly({(): value})

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __reduce__(self) -> tuple[type[Poly], tuple[dict[Monomial, int]]]:
        """The hash is left behind, since it is another in another process."""
        return Poly, (self.terms,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __add__(self, other: Poly | int) -> Poly:
        return self._plus(other, 1)

    def __sub__(self, other: Poly | int) -> Poly:
        return self._plus(other, -1)

    def _plus(self, other: Poly | int, sign: int) -> Poly:
        if isinstance(other, int):
            return Poly({**self.terms, (): self.offset + sign * other}) if other else self
        if not other.terms:
            return self
        if not self.terms and sign == 1:
            return other
        if other is self and sign == -1:
            return ZERO
        terms = self.terms.copy()
        for monomial, factor in other.terms.items():
            terms[monomial] = terms.get(monomial, 0) + sign * factor
        return Poly(terms)

    def __neg__(self) -> Poly:
        return self * -1

    def __mul__(self, other: Poly | int) -> Poly:
        if isinstance(other, Poly) and (self.number == 1 or other.number == 1):
            return other if self.number == 1 else self
        if isinstance(other, int):
            return self if other == 1 else Poly({monomial: factor * other for monomial, factor in self.terms.items()})
        terms: dict[Monomial, int] = {}
        for left, left_factor in self.terms.items():
            for right, right_factor in other.terms.items():
                monomial = _product(left, right)
                terms[monomial] = terms.get(monomial, 0) + left_factor * right_factor
        return Poly(terms)

    def __repr__(self) -> str:
        """A formula, such as `2*n - 1`."""
        text = ""
        for monomial in sorted(self.terms, key=lambda monomial: (self.terms[monomial] < 0, -len(monomial))):
            factor = self.terms[monomial]
            names = [atom.name if len(monomial) == abs(factor) == 1 else _tight(atom.name) for atom in monomial]
            parts = names if names and abs(factor) == 1 else [str(abs(factor)), *names]
            text += (" - " if factor < 0 else " + ") + "*".join(parts)
        return ("-" if text.startswith(" - ") else "") + text[3:] if text else "0"

    @property
    def atom(self) -> Atom | None:
        """The atom, if the polynomial is just one atom."""
        if len(self.terms) == 1:
            ((monomial, factor),) = self.terms.items()
            if factor == 1 and len(monomial) == 1:
                return monomial[0]
        return None

    @property
    def is_small(self) -> bool:
        """Whether it is small enough to follow. Repeated squaring would otherwise grow a polynomial without bound."""
        for monomial, factor in self.terms.items():
            if len(monomial) > 8 or abs(factor) >> 128:
                return False
        return len(self.terms) <= _MOST_TERMS

    def atoms(self) -> tuple[Atom, ...]:
        """Its atoms, and those that they are computed from."""
        if self._atoms is None:
            pending, seen = [self], dict[Atom, None]()
            while pending:
                for monomial in pending.pop().terms:
                    for atom in monomial:
                        if atom not in seen:
                            seen[atom] = None
                            pending += atom.operands
            self._atoms = tuple(seen)
        return self._atoms

    def replaced(self, replacement: Callable[[Atom], Poly | None]) -> Poly:
        total = ZERO
        for monomial, factor in self.terms.items():
            term = Poly.of(factor)
            for atom in monomial:
                term *= replacement(atom) or Poly.of(atom)
            total += term
        return total

    def coefficient(self, atom: Atom) -> Poly:
        return self.divided(Poly.of(atom))[0]

    def divided(self, divisor: Poly) -> tuple[Poly, Poly]:
        """A quotient and a remainder, by long division."""
        if len(divisor.terms) == 1:
            return self._divided_by_a_term(*next(iter(divisor.terms.items())))
        lead = max(divisor.terms, key=_rank)
        quotient, rest = ZERO, self
        while steps := [step for term in rest.terms.items() if (step := _over(*term, lead, divisor.terms[lead]))]:
            first = Poly(dict([max(steps, key=_rank_of_term)]))
            quotient, rest = quotient + first, rest - first * divisor
        return quotient, rest

    def _divided_by_a_term(self, divisor: Monomial, divisor_factor: int) -> tuple[Poly, Poly]:
        """No step then changes another term, so one pass does."""
        steps, rest = [], {}
        for monomial, factor in self.terms.items():
            if step := _over(monomial, factor, divisor, divisor_factor):
                steps.append(step)
            else:
                rest[monomial] = factor
        return (Poly(dict(sorted(steps, key=_rank_of_term, reverse=True))), Poly(rest)) if steps else (ZERO, self)

    def interval(self) -> tuple[float, float]:
        """Bounds that follow from the atoms' limits alone."""
        low: float = self.offset
        high: float = self.offset
        for monomial, factor in self.terms.items():
            if not monomial:
                continue
            ends: list[float] = [factor]
            for atom in monomial:
                limits = atom.limits or (0 if atom.counter else -float("inf"), float("inf"))
                ends = [end * limit if end and limit else 0 for end in (min(ends), max(ends)) for limit in limits]
            low, high = low + min(ends), high + max(ends)
        return low, high


def _over(monomial: Monomial, factor: int, divisor: Monomial, divisor_factor: int) -> _Term | None:
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return None if factor % divisor_factor else (tuple(rest), factor // divisor_factor)


def _tight(name: str) -> str:
    return f"({name})" if " " in name else name


ZERO = Poly({})
_SMALL_NUMBERS = {number: Poly({(): number}) for number in range(-8, 65)}
