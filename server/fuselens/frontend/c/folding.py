"""The values of constant expressions, in the active configuration and the first data model."""

import math
import operator
from collections.abc import Callable
from typing import Any

from fuselens import ir
from fuselens.frontend.c import arithmetic

Number = int | float

_OPERATORS: dict[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_BITWISE: dict[str, Callable[[int, int], int]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def fold(node: ir.Expr | None, target: ir.Target) -> Number | None:
    return None if node is None else _converted(_value(node, target), node.type)


def _converted(value: Number | None, type_: ir.Type) -> Number | None:
    if value is None:
        return None
    if isinstance(type_, ir.FloatType):
        return float(value)
    if not isinstance(type_, ir.IntType) or type_.bits is None or not math.isfinite(value):
        return None
    low, high = type_.format_in(0).limits
    return int(bool(value)) if type_.bits == 1 else (int(value) - low) % (high - low + 1) + low


def _value(node: ir.Expr, target: ir.Target) -> Number | None:
    match node:
        case ir.Literal(value=int() | float() as literal):
            return literal
        case ir.Name(symbol=symbol):
            return symbol.value
        case ir.Cast(operand=operand):
            return fold(operand, target)
        case ir.SizeOf(measured=measured):
            return _size(measured, target)
        case ir.Conditional() if (test := fold(node.test, target)) is not None:
            return fold(node.then if test else node.otherwise, target)
        case ir.Unary() if (value := fold(node.operand, target)) is not None:
            return {"-": -value, "+": value, "!": not value, "~": -value - 1}.get(node.operator)
        case ir.Binary():
            return _binary(node, target)
    return None


def _size(type_: ir.Type, target: ir.Target) -> Number | None:
    if not isinstance(type_, ir.ArrayType):
        return ir.scalar_bytes(type_, target)
    length, each = fold(type_.length, target), _size(type_.element, target)
    return None if length is None or each is None else length * each


def _binary(node: ir.Binary, target: ir.Target) -> Number | None:
    sign, left = node.operator, fold(node.left, target)
    if left is not None and sign == ("||" if left else "&&"):
        return bool(left)
    right = fold(node.right, target)
    if left is None or right is None:
        return None
    if sign in ("&&", "||"):
        return bool(right)
    if sign in ("<<", ">>") and isinstance(left, int) and isinstance(right, int):
        return None if not 0 <= right < 128 else left << right if sign == "<<" else left >> right
    common = arithmetic.common_type(node.left.type, node.right.type)
    left, right = _converted(left, common), _converted(right, common)
    if left is None or right is None or (sign in ("/", "%") and not right):
        return None
    if sign in _OPERATORS:
        return _OPERATORS[sign](left, right)
    if isinstance(left, float) or isinstance(right, float):
        return left / right if sign == "/" else None
    if sign in ("/", "%"):
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return quotient if sign == "/" else left - quotient * right
    return _BITWISE[sign](left, right) if sign in _BITWISE else None
