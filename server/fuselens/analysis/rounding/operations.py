"""What a compiler may make of one floating-point operation."""

import math
import operator
import re
import struct

from fuselens import ir
from fuselens.analysis.context import WRITES_ANYTHING, Trait
from fuselens.analysis.memory.calls import defined_callees
from fuselens.analysis.memory.library import intrinsic_of, library_name
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars

_SINGLE, _DOUBLE = 32, 64
_MOST_EXACT_SCALE = 64
"""No integer overflows or underflows when scaled by two to this power."""
_POWER = re.compile(r"c?pow[fli]?")
_PASSES_ON = re.compile(r"(fabs|creal|cimag|conj)[fl]?|expect")
"""`fabs` of a square is the square."""
_INEXACT = re.compile(
    r"c?(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p)?|pow|cbrt|hypot|erfc?|[lt]gamma|[jy][01n])[fl]?"
)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COPIES = ("memcpy", "memmove")


def may_be_float(type_: ir.Type) -> bool:
    return type_.floats if isinstance(type_, ir.VectorType) else isinstance(type_, ir.FloatType | ir.UnknownType)


def may_hold_float(type_: ir.Type) -> bool:
    element = ir.element_type(type_)
    if isinstance(element, ir.RecordType):
        return not element.record.members or any(map(may_hold_float, element.record.members.values()))
    return may_be_float(element)


def is_complex(type_: ir.Type) -> bool:
    return isinstance(type_, ir.FloatType) and type_.complex


def bits_of(type_: ir.Type) -> int | None:
    element = ir.element_type(type_)
    return element.bits if isinstance(element, ir.FloatType) else None


def _specifiers(function: ir.Function) -> set[str]:
    """The words before its name. If one is a macro, then all that its macros may expand to."""
    words = set(re.findall(r"\w+", function.text[: function.name_span.start]))
    return {word.strip("_") for word in (words if words.isdisjoint(function.macros) else words | function.names)}


def may_contract(function: ir.Function) -> bool:
    """An attribute can give one function what its build lacks."""
    return function.target.contracts or not _specifiers(function).isdisjoint(("target", "target_clones", "optimize"))


def may_be_inlined(function: ir.Function) -> bool:
    """The arrays that its parameters point to may then be a caller's scratch space."""
    return not re.search(r"noinline|noipa", function.text[: function.name_span.start])


def _library_name(call: ir.Call) -> str:
    callee = call.function
    is_standard = callee and ("library" in callee.attributes or callee.name.startswith("__builtin_"))
    return library_name(callee.name) if callee and is_standard and "namesake" not in callee.attributes else ""


def is_helper(node: ir.Node) -> bool:
    """Code out of sight that the compiler may inline: it may end in a product, and begin with a sum."""
    return isinstance(node, ir.OpaqueExpr) or (isinstance(node, ir.Call) and not _library_name(node))


def is_distant(subject: Subject, node: ir.Node) -> bool:
    """A call into another file that is handed no single float's address, as `fill(buffer, n)` is not."""
    if not isinstance(node, ir.Call):
        return False
    name = node.function.name if node.function else ""
    if name in defined_callees(subject) and name not in subject.context.elsewhere:
        return False
    if subject.function.target.whole_program or intrinsic_of(node):
        return False
    is_declared = node.function is None or node.function.storage is ir.Storage.FUNCTION
    addresses = (part.operand for part in node.arguments if isinstance(part, ir.Unary) and part.operator == "&")
    return is_declared and not any(may_hold_float(part.type) for part in addresses)


def is_inexact(call: ir.Call) -> bool:
    """The library may miss the last bit, which the compiler gets right wherever it knows the arguments."""
    return bool(_INEXACT.fullmatch(_library_name(call)))


def only_copies(subject: Subject, node: ir.Node) -> bool:
    """A call that can move floats from memory to memory, and does nothing else with any."""
    if not (isinstance(node, ir.Call) and node.function):
        return False
    summary = defined_callees(subject).get(node.function.name)
    if summary is None:
        return _library_name(node) in _COPIES
    if Trait.FLOATS in summary.traits or summary.configured or WRITES_ANYTHING in summary.effects:
        return False
    passed = (part.type for part in (node, *node.arguments) if not isinstance(part.type, ir.ArrayType))
    return not any(map(may_hold_float, passed))


def operands(node: ir.Node) -> list[ir.Expr]:
    return node.arguments if isinstance(node, ir.Call) else [*filter(None, map(_expression, ir.children(node)))]


def _expression(node: ir.Node) -> ir.Expr | None:
    return node if isinstance(node, ir.Expr) else None


def bare(value: ir.Expr) -> ir.Expr:
    """Without signs, and without the casts that lose nothing."""
    while True:
        match value:
            case ir.Unary(operator="+" | "-", operand=inner):
                value = inner
            case ir.Cast(operand=inner) if (bits_of(value.type) or 0) >= (bits_of(inner.type) or 1):
                value = inner
            case _:
                return value


def _number(value: ir.Expr) -> float | None:
    value = bare(value)
    return abs(value.value) if isinstance(value, ir.Literal) and not isinstance(value.value, str) else None


def _constant(value: ir.Expr) -> float | None:
    """Of arithmetic on literals and the likes of `M_PI`. The user's own macros may be given other values."""
    match value:
        case ir.Literal(value=int(number) | float(number)):
            return number
        case ir.Name(symbol=ir.Symbol(name=name, value=float(number))) if name.startswith("M_"):
            return number
        case ir.Unary(operator="-", operand=inner):
            return (known := _constant(inner)) and -known
        case ir.Cast(operand=inner, type=ir.FloatType()):
            return _constant(inner)
        case ir.Binary(operator=sign, left=left, right=right):
            one, other = _constant(left), _constant(right)
            if one is None or not other:
                return None
            if sign == "<<" and other in range(_SINGLE - 1):
                return int(one) << int(other)
            if sign in _ARITHMETIC and isinstance(value.type, ir.FloatType):
                return float(_ARITHMETIC[sign](one, other))
    return None


def _exponent(value: ir.Expr) -> int | None:
    """Of a constant power of two."""
    fraction, exponent = math.frexp(abs(_constant(value) or 0))
    return exponent if fraction == 1 / 2 else None


def _working_type(node: ir.Expr) -> ir.Type:
    """`x *= y` multiplies in the wider of two types."""
    if isinstance(node, ir.Assign) and may_be_float(node.value.type):
        return max(node.type, node.value.type, key=lambda type_: bits_of(type_) or 1000 * may_be_float(type_))
    return node.type


@fact
def is_product(subject: Subject, node: ir.Expr) -> bool:
    """The compiler may see a multiplication here whose result needs rounding."""
    if not may_be_float(_working_type(node)):
        return is_helper(node) and may_hold_float(node.type)
    if _constant(node) is not None:
        return False
    match node:
        case ir.Binary(operator="*") | ir.Assign(operator="*"):
            return not is_exact_product(node)
        case ir.Binary(operator="/", right=other) | ir.Assign(operator="/", value=other):
            return is_complex(other.type) or (not is_exact_product(node) and _may_be_power_of_two(subject, other))
        case ir.Binary(operator="+", left=one, right=other) | ir.Assign(operator="+", target=one, value=other):
            return ir.same_expression(one, other)
        case ir.Call(arguments=[_, exponent]) if _POWER.fullmatch(_library_name(node)):
            return _number(exponent) in (None, 1, 2)
    return is_helper(node)


def _scales_exactly(value: ir.Expr, factor: ir.Expr) -> bool:
    exponent, value = _exponent(factor), bare(value)
    return exponent is not None and abs(exponent) <= _MOST_EXACT_SCALE and isinstance(value.type, ir.IntType)


def is_exact_product(node: ir.Expr) -> bool:
    """Of a `*` or a `/`: it scales an integer by what is, or may be, a power of two."""
    one, other = operands(node)
    if getattr(node, "operator", "") == "/":
        return _scales_exactly(one, other) or all(isinstance(bare(side).type, ir.IntType) for side in (one, other))
    return not is_complex(node.type) and (_scales_exactly(one, other) or _scales_exactly(other, one))


@fact
def definitions(subject: Subject) -> dict[ir.Symbol, list[ir.Expr]]:
    """All that each local scalar is set to. For `x += y` that is the whole assignment."""
    local = (symbol for symbol in plain_scalars(subject) if symbol.storage is ir.Storage.LOCAL)
    found: dict[ir.Symbol, list[ir.Expr]] = {symbol: [] for symbol in local}
    for store in nodes_of(subject, ir.Declarator, ir.Assign, ir.Increment):
        match store:
            case (
                ir.Declarator(symbol=symbol, value=value)
                | ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value)
            ):
                found.get(symbol, []).extend([value] if value else [])
            case ir.Assign(target=ir.Name(symbol=symbol)) | ir.Increment(target=ir.Name(symbol=symbol)):
                found.get(symbol, []).append(store)
    return found


def values_of(subject: Subject, value: ir.Expr) -> list[float | None]:
    """The numbers that it may be in the active configuration. None stands for one that is not plain to see."""
    if isinstance(value := bare(value), ir.Name):
        return [*map(_constant, definitions(subject).get(value.symbol, ()))] or [value.symbol.value]
    return [_constant(value)]


def _may_be_power_of_two(subject: Subject, divisor: ir.Expr) -> bool:
    """A division by one becomes a multiplication, once the compiler knows the value."""
    divisor = bare(divisor)
    defined = definitions(subject).get(divisor.symbol) if isinstance(divisor, ir.Name) else None

    def may_be(value: ir.Expr) -> bool:
        number = _constant(value)
        if number is None:
            return _may_be_known(subject, value, set())
        fraction = math.frexp(abs(number))[0]
        return min(abs(fraction - 1 / 2), abs(fraction - 1)) < 1e-6 or (
            isinstance(divisor.type, ir.IntType) and number % 1 != 0
        )

    return any(map(may_be, defined or [divisor]))


def _may_be_known(subject: Subject, value: ir.Expr, seen: set[ir.Symbol]) -> bool:
    """At compile time, on some path."""
    if isinstance(value, ir.Conditional):
        return any(_may_be_known(subject, arm, seen) for arm in (value.then, value.otherwise))
    if not isinstance(value, ir.Name):
        return isinstance(value, ir.SizeOf) or all(_may_be_known(subject, part, seen) for part in operands(value))
    symbol = value.symbol
    if isinstance(symbol.type, ir.ArrayType | ir.PointerType):
        return isinstance(symbol.type, ir.ArrayType) and ir.element_type(symbol.type).const
    if symbol in seen or not (defined := definitions(subject).get(symbol)):
        return True
    seen.add(symbol)
    return any(_may_be_known(subject, one, seen) for one in defined)


def has_inner_sums(product: ir.Expr) -> bool:
    """The product of two complex numbers is itself made of products and sums."""
    divides = getattr(product, "operator", "") == "/" and is_complex(operands(product)[1].type)
    return divides or sum(is_complex(part.type) for part in operands(product)) > 1


def is_sum(node: ir.Node) -> bool:
    if isinstance(node, ir.Binary | ir.Assign):
        return node.operator in ("+", "-") and may_be_float(_working_type(node))
    return isinstance(node, ir.Increment) and may_be_float(node.type)


def passes_on(parent: ir.Node, value: ir.Node) -> bool:
    """The parent's value is that of its child, but for its sign or its type."""
    match parent:
        case ir.Unary(operator="+" | "-") | ir.Cast() | ir.Initialiser() | ir.Member(arrow=False):
            return True
        case ir.Binary(operator=",", right=right):
            return right is value
        case ir.Conditional(test=test):
            return test is not value
        case ir.Call():
            return bool(_PASSES_ON.fullmatch(_library_name(parent)))
    return False


def precisions(operation: ir.Node) -> range:
    """The widths at which it may be done. gcc narrows `(float)(x * 0.5)`, since `float` holds both operands."""
    widest = bits_of(_working_type(operation)) if isinstance(operation, ir.Binary | ir.Assign) else None
    if widest is None:
        return range(1000)
    accumulates = isinstance(operation, ir.Assign) and is_sum(operation) and bits_of(operation.type) == widest
    is_fixed = accumulates or any(map(_needs_double, operands(operation)))
    return range(min(widest, _DOUBLE) if is_fixed else 0, widest + 1)


def _needs_double(value: ir.Expr) -> bool:
    number = _number(value)
    if number is None or bits_of(bare(value).type) != _DOUBLE:
        return False
    return number > 2**127 or struct.unpack("f", struct.pack("f", number))[0] != number


def fits(value: ir.Expr, type_: ir.Type) -> bool:
    """Storing it rounds nothing, even where registers are wider than the type."""
    bits = bits_of(type_) or _SINGLE
    if bits > _DOUBLE or _number(value) is not None:
        return True
    if isinstance(value.type, ir.IntType):
        return 2 * (value.type.bits or _DOUBLE) <= bits
    if isinstance(value, ir.Cast) and not fits(value.operand, value.type):
        return False
    if passed := [part for part in operands(value) if passes_on(value, part)]:
        return all(fits(part, type_) for part in passed)
    is_place = isinstance(value, ir.Name | ir.Index | ir.Member) or getattr(value, "operator", "") == "*"
    is_read = is_place and not isinstance(value, ir.Binary | ir.Assign)
    return is_read and (value.type == type_ or (bits_of(value.type) or _DOUBLE) <= bits)
