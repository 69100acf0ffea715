"""C's integer operators on symbolic values."""

import re

from fuselens import ir
from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.polynomial import Atom, Poly

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

_NARROW = re.compile(r"8|16|byte|char|short|bool", re.IGNORECASE)
"""In the name of a type from a missing header. Any other is taken to hold the values that it is given."""
_WORD = 1 << 32
_SMALL_STRIDE = 1 << 16


def limits_of(type_: ir.Type) -> tuple[int, int] | None:
    return type_.limits if isinstance(type_, ir.IntType) else None


def is_whole(type_: ir.Type) -> bool:
    """A value of an unknown type counts as one: it matters only where C requires an integer."""
    return isinstance(type_, (ir.IntType, ir.UnknownType))


def can_wrap(type_: ir.Type) -> bool:
    """Arithmetic that leaves the type is defined, so it cannot be taken not to happen."""
    return isinstance(type_, ir.IntType) and type_.bits is not None and (not type_.signed or type_.bits < 32)


def compared_as(left: ir.Type, right: ir.Type) -> ir.Type:
    """The usual arithmetic conversions, for integers."""
    if not (isinstance(left, ir.IntType) and isinstance(right, ir.IntType) and left.bits and right.bits):
        return ir.WHOLE_NUMBER
    return max((ir.INT, left, right), key=lambda type_: (type_.bits, not type_.signed))


def at_least_zero(value: Poly) -> Guard:
    return Guard(">=", (value,))


def comparison(operator: str, difference: Poly) -> Guard:
    """`difference` compared with zero."""
    if operator == "==":
        return Guard("=", (difference,))
    if operator == "!=":
        return Guard("or", (comparison(">", difference), comparison("<", difference)))
    return at_least_zero((difference if operator[0] == ">" else -difference) - (len(operator) == 1))


def unwrapped(value: Poly) -> Poly:
    """A subscript or a bound, with its wrap-around at 32 or 64 bits left out.

    It stays right modulo 2^32. Reaching the same element again in small strides would take an array that large.
    """

    def inside(atom: Atom) -> Poly | None:
        if atom.operator != "wrap" or atom.operands[2].offset < _WORD:
            return None
        modulus = atom.operands[2].offset
        terms = unwrapped(atom.operands[0]).terms
        signed = Poly(
            {monomial: (factor + modulus // 2) % modulus - modulus // 2 for monomial, factor in terms.items()}
        )
        small = all(abs(factor) < _SMALL_STRIDE for monomial, factor in signed.terms.items() if monomial)
        return signed if small else None

    return value.replaced(inside) if "wrap" in [atom.operator for atom in value.atoms()] else value


class Arithmetic:
    """Equal operations on equal operands give the same atom."""

    def __init__(self) -> None:
        self._atoms: dict[tuple[str, tuple[Poly, ...]], Poly] = {}

    def applied(self, operator: str, *operands: Poly, limits: tuple[int, int] | None = None) -> Poly:
        if (operator, operands) not in self._atoms:
            texts = [repr(operand)[:40] for operand in operands]
            if operator in ("min", "max"):
                name = f"{operator}({', '.join(texts)})"
            else:
                name = (
                    texts[0] if operator == "wrap" else f" {operator} ".join(f"({t})" if " " in t else t for t in texts)
                )
            depth = max(operand.depth for operand in operands)
            atom = Atom(name, depth, operator=operator, operands=operands, limits=limits)
            self._atoms[operator, operands] = Poly.of(atom)
        return self._atoms[operator, operands]

    def wrapped(self, value: Poly, type_: ir.Type) -> Poly:
        """A mathematical value, as the type holds it."""
        limits = limits_of(type_)
        low, high = value.interval()
        if limits is None or (limits[0] <= low and high <= limits[1]):
            return value
        modulus = limits[1] - limits[0] + 1
        if modulus == 2:
            return self.applied("!=", value, Poly.of(0), limits=limits) if value.number is None else Poly.of(1)
        if value.number is not None:
            return Poly.of((value.number - limits[0]) % modulus + limits[0])
        return self.applied("wrap", value, Poly.of(limits[0]), Poly.of(modulus), limits=limits)

    def converted(self, value: Poly, source: ir.Type, target: ir.Type) -> Poly:
        if isinstance(target, ir.UnknownType) and source != target and _NARROW.search(target.name):
            return value if value.number in range(128) else self.applied(f"({target.name})", value)
        if source is target:
            return value
        have, want = limits_of(source), limits_of(target)
        if have and want and not (want[0] <= have[0] and have[1] <= want[1]):
            return self.wrapped(value, target)
        return value

    def binary(self, operator: str, left: Poly, right: Poly, type_: ir.Type) -> Poly:
        """The operands have the result's type already."""
        shift = right.number if right.number is not None and 0 <= right.number < 64 else None
        if operator in ("+", "-", "*") or (operator == "<<" and shift is not None):
            if operator == "<<":
                exact = left * (1 << (shift or 0))
            else:
                exact = left + right if operator == "+" else left - right if operator == "-" else left * right
            if exact.is_small:
                return self.wrapped(exact, type_) if can_wrap(type_) or operator == "<<" else exact
        if left.number is not None and right.number is not None:
            folded = _folded(operator, left.number, right.number)
            if folded is not None and isinstance(type_, ir.IntType):
                return self.wrapped(Poly.of(folded), type_)
        if operator == "/" and right.number and not any(factor % right.number for factor in left.terms.values()):
            return left.divided(right)[0]
        if not isinstance(type_, ir.IntType):
            operator += " "  # It may not be an integer operation, so nothing may be concluded from it.
        elif type_.bits is None:
            operator = {"/": "div", "%": "mod"}.get(operator, operator)  # Pseudocode rounds down.
        return self.applied(operator, left, right, limits=_result_limits(operator, left, right) or limits_of(type_))


def _folded(operator: str, left: int, right: int) -> int | None:
    if operator in ("/", "%") and left >= 0 and right > 0:
        return left // right if operator == "/" else left % right
    if operator == ">>" and 0 <= right < 64:
        return left >> right
    return {"&": left & right, "|": left | right, "^": left ^ right}.get(operator)


def _result_limits(operator: str, left: Poly, right: Poly) -> tuple[int, int] | None:
    constant = right.number
    if constant is None or constant <= 0:
        return None
    low, high = left.interval()
    if operator == "%":
        return 0 if low >= 0 else 1 - constant, constant - 1
    if operator in ("/", ">>") and low >= 0 and high < 1 << 64 and (operator == "/" or constant < 64):
        return 0, int(high) // (constant if operator == "/" else 1 << constant)
    return (0, constant) if operator == "&" else None
