"""How much storage an array takes: bytes in C, and for pseudocode nothing that is known."""

from math import prod

from fuselens import ir
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.subject import Subject, fact

_ONE = Poly.of(1)


@fact
def _unknown(subject: Subject, name: str) -> Poly:
    return Poly.of(dict(subject.options.sizes).get(name, Atom(name, 0)))


def estimate(subject: Subject, size: ir.Expr | None) -> Poly:
    """With the present values of the size macros, unless the options give others."""
    match size:
        case ir.Name(symbol=symbol) if symbol.name in dict(subject.options.sizes):
            return _unknown(subject, symbol.name)
        case ir.Literal(value=int(value)) | ir.Name(symbol=ir.Symbol(value=int(value))):
            return Poly.of(value)
        case ir.Name(symbol=symbol):
            return _unknown(subject, symbol.name)
        case ir.Cast(operand=operand):
            return estimate(subject, operand)
        case ir.SizeOf(measured=measured):
            return bytes_of(subject, measured)
        case ir.Binary(operator=operator):
            return _combined(subject, operator, estimate(subject, size.left), estimate(subject, size.right))
    return _unknown(subject, ir.excerpt(subject.function, size.span, 24) if size else "length")


def _combined(subject: Subject, operator: str, left: Poly, right: Poly) -> Poly:
    if operator in ("+", "-", "*"):
        return left + right if operator == "+" else left - right if operator == "-" else left * right
    if operator == "<<" and right.number in range(64):
        return left * (1 << right.offset)
    if operator == "/" and left.number is not None and right.number:
        return Poly.of(left.number // right.number)
    return _unknown(subject, f"({left}) {operator} ({right})")


def bytes_of(subject: Subject, type_: ir.Type) -> Poly:
    if isinstance(type_, ir.ArrayType):
        return estimate(subject, type_.length) * bytes_of(subject, type_.element)
    size = ir.scalar_bytes(type_)
    return Poly.of(size) if size else _unknown(subject, f"sizeof({type_.spelling or 'element'})")


def lengths(type_: ir.Type) -> list[ir.Expr | None]:
    """Outermost first. A pointer's is not known."""
    if isinstance(type_, ir.PointerType):
        return [None, *(lengths(type_.target) if isinstance(type_.target, ir.ArrayType) else [])]
    assert isinstance(type_, ir.ArrayType)
    return [type_.length, *(lengths(type_.element) if isinstance(type_.element, ir.ArrayType) else [])]


def whole_size(subject: Subject, temporary: Temporary) -> Poly:
    if temporary.allocation:
        return prod((estimate(subject, factor) for factor in temporary.allocation.call.arguments), start=_ONE)
    return bytes_of(subject, temporary.symbol.type)


def shrunk_size(subject: Subject, temporary: Temporary, windows: tuple[int | None, ...], width: ir.Expr | None) -> Poly:
    extents = [None, width] if width else lengths(temporary.symbol.type)
    parts = (
        Poly.of(window) if window else estimate(subject, length)
        for window, length in zip(windows, extents, strict=True)
    )
    return prod(parts, start=bytes_of(subject, temporary.element_type))
