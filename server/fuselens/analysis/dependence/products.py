"""Equations with products, such as those between linearised subscripts `i * n + j`."""

from collections.abc import Iterable

from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.polynomial import ZERO, Poly


def _zero(value: Poly) -> Guard:
    return Guard("=", (value,))


def _all(*parts: Guard) -> Guard:
    return Guard("and", parts)


def _stride_of(difference: Poly, shared: int) -> Poly | None:
    """The simplest symbolic factor of a varying atom; atoms at depth `shared` or above do not vary."""
    if max(map(len, difference.terms), default=0) < 2:
        return None
    factors: dict[object, Poly] = {}
    for monomial, factor in difference.terms.items():
        varying = [atom for atom in monomial if atom.depth > shared]
        if len(varying) == 1:
            rest = Poly({tuple(atom for atom in monomial if atom.depth <= shared): factor})
            factors[varying[0]] = factors.get(varying[0], ZERO) + rest
    symbolic = [factor for factor in factors.values() if factor.number is None]
    if not symbolic:
        return None
    stride = min(symbolic, key=lambda factor: (max(map(len, factor.terms)), sum(map(abs, factor.terms.values()))))
    return -stride if stride.terms[max(stride.terms, key=len)] < 0 else stride


def _split(difference: Poly, shared: int) -> tuple[Poly, Poly, Poly] | None:
    """A stride, the quotient by it, and a remainder that is linear."""
    stride = _stride_of(difference, shared)
    if stride is None:
        return None
    quotient, rest = difference.divided(stride)
    return None if quotient == ZERO or _stride_of(rest, shared) else (stride, quotient, rest)


def implied_by_zero(difference: Poly, shared: int) -> Guard:
    """Linear constraints that hold whenever `difference` is zero.

    With difference = q * s + r, either q and r are both zero, or r is at least s in size. Loop bounds such as
    0 <= j < n then rule out all but the first case.
    """
    split = _split(difference, shared)
    if split is None:
        return _zero(difference)
    stride, quotient, rest = split
    linear = _stride_of(quotient, shared) is None
    cases = [_all(implied_by_zero(quotient, shared), _zero(rest)), _all(_zero(stride), _zero(rest))]
    for size, sign in ((stride, 1), (-stride, -1)):
        for side in (1, -1):
            beyond = -rest * (side * sign)
            positive = at_least_zero(size - 1)
            if linear:
                cases.append(_all(positive, _zero(quotient * side - 1), _zero(beyond - size)))
                cases.append(_all(positive, at_least_zero(quotient * side - 2), at_least_zero(beyond - size * 2)))
            else:
                cases.append(_all(positive, at_least_zero(beyond - size)))
    return Guard("or", tuple(cases))


def zero_in_rows(differences: Iterable[Poly], shared: int) -> tuple[list[Guard], list[tuple[Poly, Poly]]]:
    """What makes the differences zero if every row is shorter than its stride, with each stride and what it spans."""
    guards, strides = [], []
    for difference in differences:
        while split := _split(difference, shared):
            stride, difference, rest = split
            guards.append(_zero(rest))
            strides.append((stride, rest))
        guards.append(_zero(difference))
    return guards, strides
