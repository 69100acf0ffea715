"""The values of sizes and the bytes of types: estimates for counts, and upper bounds for promises."""

import operator
from collections.abc import Callable
from typing import TypeVar

from fuselens import ir
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.subject import Subject, fact

_Leaf = TypeVar("_Leaf", Poly, Poly | None)
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "/": lambda left, right: left // (right or 1),
    "%": lambda left, right: left % (right or 1),
    ">>": lambda left, right: left >> abs(right),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "&&": lambda left, right: left and right,
    "||": lambda left, right: left or right,
}


@fact
def _unknown(subject: Subject, name: str, guess: int | None) -> Poly:
    return Poly.of(dict(subject.options.sizes).get(name, guess or Atom(name, 0)))


def estimate(subject: Subject, size: ir.Expr | None, guess: int | None = None) -> Poly:
    """With the present values of the size macros, unless the options give others. `guess` stands in for the rest."""

    def leaf(part: ir.Expr | str) -> Poly:
        match part:
            case ir.SizeOf(measured=measured):
                return bytes_of(subject, measured, guess)
            case ir.Name(symbol=ir.Symbol(name=name)) | str(name):
                return _unknown(subject, name, guess)
        return _unknown(subject, ir.excerpt(subject.function, part.span, 24), guess)

    return folded(subject, size, leaf) if size else leaf("length")


def folded(subject: Subject, value: ir.Expr, leaf: Callable[[ir.Expr | str], _Leaf]) -> Poly | _Leaf:
    """Folds constants and integer arithmetic. `leaf` answers for any other part, or for the text of a result that is
    no polynomial."""
    match value:
        case ir.Name(symbol=symbol) if symbol.name in (given := dict(subject.options.sizes)):
            return Poly.of(given[symbol.name])
        case ir.Literal(value=int(number)) | ir.Name(symbol=ir.Symbol(value=int(number))):
            return Poly.of(number)
        case ir.Cast(operand=operand) if not isinstance(value.type, ir.FloatType):
            return folded(subject, operand, leaf)
        case ir.Unary(operator="-" | "+" | "~" | "!" as sign):
            if (inner := number_of(folded(subject, value.operand, leaf))) is not None:
                return Poly.of({"-": -inner, "+": inner, "~": ~inner, "!": int(not inner)}[sign])
        case ir.Conditional() if (test := number_of(folded(subject, value.test, leaf))) is not None:
            return folded(subject, value.then if test else value.otherwise, leaf)
        case ir.Binary(operator=sign) if (left := folded(subject, value.left, leaf)) is not None:
            if left.number is not None and sign == ("||" if left.number else "&&"):
                return Poly.of(int(bool(left.number)))
            if (right := folded(subject, value.right, leaf)) is not None:
                return _combined(sign, left, right) or leaf(f"({left}) {sign} ({right})")
    return leaf(value)


def number_of(value: Poly | None) -> int | None:
    return None if value is None else value.number


def _combined(sign: str, left: Poly, right: Poly) -> Poly | None:
    if sign in ("+", "-", "*"):
        return left + right if sign == "+" else left - right if sign == "-" else left * right
    if sign == "<<" and right.number in range(64):
        return left * (1 << right.offset)
    if sign in _OPERATIONS and left.number is not None and right.number is not None:
        return Poly.of(int(_OPERATIONS[sign](left.number, right.number)))
    return None


def bytes_of(subject: Subject, type_: ir.Type, guess: int | None = None) -> Poly:
    if isinstance(type_, ir.ArrayType):
        return estimate(subject, type_.length, guess) * bytes_of(subject, type_.element, guess)
    size = ir.scalar_bytes(type_)
    return Poly.of(size) if size else _unknown(subject, f"sizeof({type_.spelling or 'element'})", guess)


def most_bytes(type_: ir.Type) -> int | None:
    """In any configuration, so there is no answer where a length is a macro or a variable."""
    return measured[0] if (measured := _size_and_alignment(type_)) else None


def _size_and_alignment(type_: ir.Type) -> tuple[int, int] | None:
    match type_:
        case ir.ArrayType(length=ir.Literal(value=int(length), origin=ir.Origin.WRITTEN)):
            element = _size_and_alignment(type_.element)
            return element and (length * element[0], element[1])
        case ir.RecordType(record=record) if record.members and not (record.overlapping or record.padded):
            end, alignment = 0, 1
            for member in map(_size_and_alignment, record.members.values()):
                if member is None:
                    return None
                end, alignment = _rounded_up(end, member[1]) + member[0], max(alignment, member[1])
            return _rounded_up(end, alignment), alignment
    size = ir.scalar_bytes(type_)
    if isinstance(type_, ir.IntType) and type_.formats:
        size = max(each.bits + 7 for each in type_.formats) // 8
    return (size, size) if size else None


def _rounded_up(size: int, alignment: int) -> int:
    return size + -size % alignment
