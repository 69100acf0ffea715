"""A count as a function of the sizes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import gcd, lcm

from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly


@dataclass(frozen=True, slots=True)
class Formula:
    numerator: Poly = ZERO
    denominator: int = 1
    exact: bool = True
    """Whether it is the count itself. If not, it is an upper bound."""

    def __add__(self, other: Formula) -> Formula:
        if self.denominator == other.denominator:
            return Formula(self.numerator + other.numerator, self.denominator, self.exact and other.exact)
        common = lcm(self.denominator, other.denominator)
        total = self.numerator * (common // self.denominator) + other.numerator * (common // other.denominator)
        return Formula(total, common, self.exact and other.exact)

    def __mul__(self, factor: Poly | int) -> Formula:
        return Formula(self.numerator * factor, self.denominator, self.exact)

    def over(self, divisor: int) -> Formula:
        return Formula(self.numerator, self.denominator * divisor, self.exact)

    def renamed(self, names: Mapping[Atom, Poly]) -> Formula:
        return Formula(self.numerator.replaced(names.get), self.denominator, self.exact)

    @property
    def value(self) -> int | str:
        """A number, or a formula such as `(n*n + n) / 2`."""
        divisor = gcd(self.denominator, *self.numerator.terms.values())
        numerator = Poly({monomial: factor // divisor for monomial, factor in self.numerator.terms.items()})
        if divisor == self.denominator:
            return str(numerator) if numerator.number is None else numerator.number
        return f"{f'({numerator})' if len(numerator.terms) > 1 else numerator} / {self.denominator // divisor}"

    def __str__(self) -> str:
        value = self.value
        return ("" if self.exact else "≤ ") + (value if isinstance(value, str) else f"{value:,}")

    def at_size(self, size: int) -> float:
        """The formula's value if every symbol has this one."""
        return self.numerator.replaced(lambda _: Poly.of(size)).offset / self.denominator

    @property
    def roughly(self) -> str:
        """The formula with only its terms of the highest degree."""
        degree = max(map(len, self.numerator.terms), default=0)
        leading = {monomial: factor for monomial, factor in self.numerator.terms.items() if len(monomial) == degree}
        return str(Formula(Poly(leading), self.denominator))


NONE = Formula()


def holds_for_large_sizes(condition: Poly) -> bool:
    """Whether `condition >= 0`, where each size is far above every constant and every size met before it."""
    if not condition.terms:
        return True
    leading = max(condition.terms, key=lambda monomial: (len(monomial), [atom.serial for atom in monomial]))
    return condition.terms[leading] > 0
