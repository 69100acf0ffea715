"""The types of C's operators."""

from dataclasses import replace

from fuselens import ir
from fuselens.frontend.c.basic_types import VOID, BasicTypes

UNKNOWN = ir.UnknownType()

ADDRESSES = (ir.PointerType, ir.ArrayType)
TRUTH_OPERATORS = frozenset(["<", ">", "<=", ">=", "==", "!=", "&&", "||"])


def qualified(type_: ir.Type, const: bool, volatile: bool) -> ir.Type:
    if not (const or volatile):
        return type_
    if isinstance(type_, ir.ArrayType):
        return replace(type_, element=qualified(type_.element, const, volatile))
    return replace(type_, const=const or type_.const, volatile=volatile or type_.volatile)


def pointer_to(target: ir.Type, restrict: bool = False) -> ir.PointerType:
    element = ir.element_type(target)
    qualifiers = "const " * element.const + "volatile " * element.volatile
    if not target.spelling:
        spelling = ""
    elif target.spelling.endswith("*"):
        spelling = f"{target.spelling}{qualifiers}*"
    else:
        spelling = f"{qualifiers}{target.spelling} *"
    return ir.PointerType(target, restrict, spelling=spelling)


def are_alike(one: ir.Type, other: ir.Type) -> bool:
    """Two prototypes may be of one function: their results and parameters are of the same sorts, whatever the sizes."""
    if isinstance(one, ir.FunctionType) and isinstance(other, ir.FunctionType):
        if one.parameters is None or other.parameters is None:
            return are_alike(one.result, other.result)
        types, others = (one.result, *one.parameters), (other.result, *other.parameters)
        return len(types) == len(others) and all(map(are_alike, types, others))
    return type(one) is type(other) or isinstance(one, ir.UnknownType) or isinstance(other, ir.UnknownType)


def value_type(type_: ir.Type) -> ir.Type:
    """Arrays and functions decay, and qualifiers go."""
    if isinstance(type_, ir.ArrayType):
        return pointer_to(type_.element)
    if isinstance(type_, ir.FunctionType):
        return pointer_to(type_)
    return replace(type_, const=False, volatile=False) if type_.const or type_.volatile else type_


def target_type(type_: ir.Type) -> ir.Type:
    """What `*` or a subscript gives."""
    if isinstance(type_, ir.ArrayType):
        return type_.element
    if isinstance(type_, ir.PointerType):
        return type_.target
    return type_ if isinstance(type_, ir.FunctionType) else UNKNOWN


def promoted(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.IntType):
        return type_.promotion or value_type(type_)
    return value_type(type_) if isinstance(type_, ir.FloatType | ir.VectorType) else UNKNOWN


def common_type(left: ir.Type, right: ir.Type) -> ir.Type:
    """The usual arithmetic conversions."""
    if left is right and type(left) is ir.FloatType:
        return value_type(left)
    left, right = promoted(left), promoted(right)
    if left is right:
        return left
    if isinstance(left, ir.IntType) and isinstance(right, ir.IntType):
        return ir.common_integer(left, right)
    if isinstance(left, ir.FloatType) and isinstance(right, ir.FloatType):
        wider = left if left.bits >= right.bits else right
        return wider if wider.complex == (left.complex or right.complex) else replace(wider, complex=True, spelling="")
    if isinstance(left, ir.VectorType) or isinstance(right, ir.VectorType):
        return left if isinstance(left, ir.VectorType) else right
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    return left if isinstance(left, ir.FloatType) else right


def binary_type(types: BasicTypes, operator: str, left: ir.Type, right: ir.Type) -> ir.Type:
    if operator in TRUTH_OPERATORS:
        return types.int
    if operator == ",":
        return value_type(right)
    if operator in ("<<", ">>"):
        return promoted(left)
    if operator in ("+", "-"):
        if isinstance(left, ADDRESSES):
            if operator == "-" and not isinstance(right, ir.IntType):
                return UNKNOWN if isinstance(right, ir.UnknownType) else types.difference
            return value_type(left)
        if isinstance(right, ADDRESSES):
            return value_type(right) if operator == "+" else types.difference
    return common_type(left, right)


def conditional_type(then: ir.Expr, otherwise: ir.Expr) -> ir.Type:
    left, right = value_type(then.type), value_type(otherwise.type)
    if isinstance(left, ir.PointerType) and isinstance(right, ir.PointerType):
        if _is_null(then) or _is_null(otherwise):
            return right if _is_null(then) else left
        target = right.target if isinstance(right.target, ir.VoidType) else left.target
        const, volatile = left.target.const or right.target.const, left.target.volatile or right.target.volatile
        return pointer_to(qualified(target, const, volatile))
    for side in (left, right):
        if isinstance(side, ir.PointerType | ir.RecordType | ir.VoidType):
            return side
    return common_type(left, right)


def _is_null(node: ir.Expr) -> bool:
    return (
        isinstance(node, ir.Cast)
        and node.type == ir.PointerType(VOID)
        and isinstance(node.operand, ir.Literal)
        and node.operand.value == 0
    )
