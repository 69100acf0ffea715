"""The size of code as an inliner counts it: about one for each instruction."""

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.stack.compilers import processor_of
from fuselens.analysis.stack.kept import is_fixed
from fuselens.analysis.stack.layout import layout, present_value
from fuselens.analysis.stack.reach import reached
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import addressed, object_of

_BLOCK_MOVE = 4
"""A large struct is moved by a call of `memcpy`, or the like."""
_FOR_A_LENGTH = 8
"""To make room for a variable-length array, and to give it back."""
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def code_size(subject: Subject) -> int:
    """Of a function once it is inlined."""
    steps = (step for step in reached(subject) if step.node and not isinstance(step.node, ir.Pragma))
    return round(sum(_size(subject, step.node) for step in steps if step.node))


def call_size(subject: Subject, call: ir.Call) -> int:
    is_used = not (isinstance(parents(subject)[call], ir.Evaluate) or isinstance(call.type, ir.VoidType))
    return 1 + sum(_move(subject, value.type) for value in [*call.arguments, *[call] * is_used])


def _move(subject: Subject, type_: ir.Type) -> int:
    if not isinstance(type_, ir.RecordType):
        return 1
    size = layout(subject, type_).bytes
    return min(_BLOCK_MOVE, -(-size // (2 * processor_of(subject.function.target).word)))


def _size(subject: Subject, node: ir.Node) -> float:
    match node:
        case ir.SizeOf() | ir.Literal() | ir.Name(symbol=ir.Symbol(storage=ir.Storage.CONSTANT | ir.Storage.FUNCTION)):
            return 0
        case ir.Binary() | ir.Unary() | ir.Cast() | ir.Conditional() if present_value(subject, node) is not None:
            return 0
    return _own_size(subject, node) + _branch(subject, node) + sum(_size(subject, part) for part in ir.children(node))


def _branch(subject: Subject, node: ir.Node) -> int:
    """A jump on its value, with the comparison if it is not one."""
    match parents(subject)[node], getattr(node, "operator", ""):
        case ir.Switch(body=body), _:
            return 2 * sum(isinstance(statement, ir.Case) for statement in body.statements)
        case _, "&&" | "||" | "!":
            return 0
        case ((ir.If(test=test) | ir.Loop(test=test) | ir.Conditional(test=test)), sign) if test is node:
            return 1 if sign in _COMPARISONS else 2
        case ((ir.Binary(operator="&&" | "||") | ir.Unary(operator="!")), sign):
            return 1 if sign in _COMPARISONS else 2
    return 0


def _own_size(subject: Subject, node: ir.Node) -> float:
    match node:
        case ir.Call():
            return call_size(subject, node)
        case ir.Binary(operator=sign, type=type_, left=left, right=right) if sign not in ("&&", "||", ","):
            is_scaled = isinstance(type_, ir.PointerType) and present_value(subject, right) is None
            return 1 + is_scaled + _conversion(left.type, right.type)
        case ir.Increment() | ir.Unary(operator="-" | "~"):
            return 1 + (_access(subject, node.target) if isinstance(node, ir.Increment) else 0)
        case ir.Assign(operator=sign, target=target, value=value):
            return _conversion(target.type, value.type) + (1 + _access(subject, target) if sign else 0)
        case ir.Cast(operand=operand):
            return _conversion(node.type, operand.type)
        case ir.Declarator(symbol=symbol, value=value) if isinstance(symbol.type, ir.ArrayType | ir.RecordType):
            return _FOR_A_LENGTH * layout(subject, symbol.type, value).lacks_length
        case ir.Initialiser(items=items):
            return _move(subject, node.type) + sum(present_value(subject, item) != 0 for item in items)
        case ir.Index(base=base, index=index) if not isinstance(base.type, ir.ArrayType):
            return _access(subject, node) + 2 * (present_value(subject, index) is None)
        case ir.Name() | ir.Index() | ir.Member() | ir.Unary(operator="*"):
            return _access(subject, node)
    return 0


def _conversion(one: ir.Type, other: ir.Type) -> int:
    return isinstance(one, ir.FloatType) != isinstance(other, ir.FloatType)


def _is_address(node: ir.Node) -> bool:
    return isinstance(node, ir.Unary) and node.operator == "&"


def _access(subject: Subject, place: ir.Expr) -> float:
    """A load or a store. Inlining is expected to save those of parameters, and half of those through one."""
    holder, symbol = parents(subject)[place], object_of(place)
    is_part = (isinstance(holder, ir.Member) and not holder.arrow) or _is_address(holder)
    is_argument = isinstance(holder, ir.Call) and isinstance(place.type, ir.RecordType)
    if is_part or is_argument or isinstance(place.type, ir.ArrayType | ir.FunctionType):
        return 0
    if symbol and symbol.automatic and symbol not in addressed(subject) and is_fixed(subject, place):
        return _move(subject, place.type) * isinstance(place.type, ir.RecordType)
    match place:
        case ir.Member(base=ir.Name(symbol=pointer)) | ir.Unary(operand=ir.Name(symbol=pointer)):
            if pointer.storage is ir.Storage.PARAMETER:
                return _move(subject, place.type) / 2
    return _move(subject, place.type)
