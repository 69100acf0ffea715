"""Copies expressions and replaces variables in the user's text, with just the parentheses that are needed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.arithmetic import is_plain_integer
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject

Binding = IntEnum(
    "Binding", "COMMA ASSIGNMENT CHOICE OR AND BIT_OR BIT_XOR BIT_AND EQUALITY ORDER SHIFT SUM PRODUCT PREFIX POSTFIX"
)

_BINARY = {
    operator: binding
    for binding, operators in [
        (Binding.COMMA, [","]),
        (Binding.OR, ["||"]),
        (Binding.AND, ["&&"]),
        (Binding.BIT_OR, ["|"]),
        (Binding.BIT_XOR, ["^"]),
        (Binding.BIT_AND, ["&"]),
        (Binding.EQUALITY, ["==", "!="]),
        (Binding.ORDER, ["<", "<=", ">", ">="]),
        (Binding.SHIFT, ["<<", ">>"]),
        (Binding.SUM, ["+", "-"]),
        (Binding.PRODUCT, ["*", "/", "%"]),
    ]
    for operator in operators
}
_OTHER_TOKENS = ("--", "++", "&&", "/*", "<-")
"""What an operator and the first character of its operand must not spell."""


def binding_of(expression: ir.Expr) -> Binding:
    """How tightly the expression's outermost operator binds."""
    match expression:
        case ir.Binary(operator=operator):
            return _BINARY.get(operator, Binding.PRODUCT)
        case ir.Assign():
            return Binding.ASSIGNMENT
        case ir.Conditional():
            return Binding.CHOICE
        case ir.Unary() | ir.Cast() | ir.SizeOf() | ir.Increment(prefix=True):
            return Binding.PREFIX
        case ir.OpaqueExpr():
            return Binding.COMMA
        case ir.Name(symbol=symbol):
            return binding_of_name(symbol)
    return Binding.POSTFIX


def binding_of_name(symbol: ir.Symbol) -> Binding:
    """A macro from a missing header may lack its parentheses, as in `#define N 1 << 10`."""
    is_unseen = symbol.storage in (ir.Storage.CONSTANT, ir.Storage.UNDECLARED) and symbol.name.isupper()
    return Binding.SHIFT if is_unseen and isinstance(symbol.type, ir.UnknownType) else Binding.POSTFIX


def require_visible(function: ir.Function, node: ir.Node) -> None:
    if node.origin is ir.Origin.HIDDEN:
        raise Refused(f"a macro hides part of `{ir.excerpt(function, node.span)}`", node.span)


def copy_of(function: ir.Function, expression: ir.Expr, at_least: Binding = Binding.ASSIGNMENT) -> str:
    """The expression as written, to stand where an operator of this binding may."""
    require_visible(function, expression)
    text = function.text_of(expression.span)
    return text if binding_of(expression) >= at_least else f"({text})"


@dataclass(frozen=True)
class Offset:
    """An integer expression `base + constant`. An empty base is zero."""

    base: str = ""
    constant: int = 0
    binding: Binding = Binding.POSTFIX

    @staticmethod
    def of(function: ir.Function, expression: ir.Expr) -> Offset:
        if (number := _plain_integer(function, expression)) is not None:
            return Offset("", number)
        if (split := _split_constant(function, expression)) and split[0].origin is not ir.Origin.HIDDEN:
            return Offset.of(function, split[0]) + split[1]
        return Offset(copy_of(function, expression, Binding.COMMA), 0, binding_of(expression))

    def __add__(self, constant: int) -> Offset:
        return Offset(self.base, self.constant + constant, self.binding)

    def text(self, at_least: Binding = Binding.ASSIGNMENT) -> str:
        if not self.base:
            text, binding = str(self.constant), Binding.POSTFIX if self.constant >= 0 else Binding.SUM
        elif self.constant:
            base = self.base if self.binding >= Binding.SUM else f"({self.base})"
            text, binding = f"{base} {'+' if self.constant > 0 else '-'} {abs(self.constant)}", Binding.SUM
        else:
            text, binding = self.base, self.binding
        return text if binding >= at_least else f"({text})"


def is_character(function: ir.Function, literal: ir.Expr) -> bool:
    """`'a'` would not be recognised as 97."""
    return function.text[literal.span.end - 1] == "'"


def _plain_integer(function: ir.Function, expression: ir.Expr) -> int | None:
    match expression:
        case ir.Literal(value=int(value), origin=ir.Origin.WRITTEN) if is_plain_integer(expression):
            return None if is_character(function, expression) else value
    return None


def _split_constant(function: ir.Function, expression: ir.Node) -> tuple[ir.Expr, int] | None:
    """`x + 1`, `1 + x` or `x - 1` in integers, as x and the constant."""
    match expression:
        case ir.Binary(operator="+" | "-" as operator, origin=ir.Origin.WRITTEN, type=ir.IntType()):
            if (right := _plain_integer(function, expression.right)) is not None:
                return expression.left, right if operator == "+" else -right
            if operator == "+" and (left := _plain_integer(function, expression.left)) is not None:
                return expression.right, left
    return None


def binding_needed(subject: Subject, node: ir.Expr) -> Binding:
    """What an expression that takes the place of `node` must bind like."""
    text = subject.function.text
    if text[node.span.start - 1 : node.span.start] == "(" and text[node.span.end : node.span.end + 1] == ")":
        return Binding.POSTFIX if node.origin is ir.Origin.ARGUMENT else Binding.ASSIGNMENT
    match parent := parents(subject).get(node):
        case ir.Index(base=base, index=index, origin=origin) if index is node and origin is not ir.Origin.HIDDEN:
            return Binding.POSTFIX if origin is ir.Origin.MACRO or node.span < base.span else Binding.ASSIGNMENT
        case _ if node.origin is ir.Origin.ARGUMENT:
            return Binding.POSTFIX
        case ir.Binary():
            if Binding.BIT_OR <= binding_of(parent) <= Binding.BIT_AND or binding_of(parent) is Binding.SHIFT:
                return Binding.PRODUCT  # Compilers warn of a bare sum here.
            return Binding(binding_of(parent) + (parent.right is node))
        case ir.Call(callee=callee) if callee is not node:
            return Binding.ASSIGNMENT
        case ir.Conditional():
            return Binding.OR
        case ir.Assign() | ir.Initialiser() | ir.Declarator() | ir.Stmt():
            return Binding.ASSIGNMENT
    return Binding.POSTFIX


def substitute(
    subject: Subject,
    root: ir.Node | Sequence[ir.Node],
    symbol: ir.Symbol,
    value: Offset,
    exact_type: Offset | None = None,
) -> list[ir.Edit]:
    """Edits that put `value` in the place of each use of `symbol`, and fold a constant next to it.

    Where `value` has another type than the symbol, `exact_type` stands in for it outside plain subscripts.
    """
    parent_of = parents(subject)
    edits: dict[ir.Span, str] = {}
    for name in ir.find(ir.Name, *([root] if isinstance(root, ir.Node) else root)):
        if name.symbol is not symbol:
            continue
        if refusal := refusal_to_replace(subject, name):
            raise refusal
        node: ir.Expr = name
        constant = 0
        parent = parent_of.get(name)
        split = _split_constant(subject.function, parent) if parent and (value.constant or not value.base) else None
        if parent and split and split[0] is name:
            assert isinstance(parent, ir.Expr)
            if not any(parent.span.covers(comment) for comment in subject.function.comments):
                node, constant = parent, split[1]
        holder = parent_of.get(node)
        is_subscript = isinstance(holder, ir.Index) and holder.index is node
        is_converted = node is name and isinstance(holder, ir.Assign) and not holder.operator
        chosen = (value if is_subscript or is_converted or exact_type is None else exact_type) + constant
        text = chosen.text(binding_needed(subject, node))
        span = _with_parentheses(subject, node) if node is not name and text.isidentifier() else node.span
        if subject.function.text[span.start - 1] + text[0] in _OTHER_TOKENS:
            text = f"({text})"
        edits[span] = max(text, edits.get(span, ""), key=len)
    return [ir.Edit(span, text) for span, text in edits.items()]


def refusal_to_replace(subject: Subject, name: ir.Name) -> Refused | None:
    if name.origin in (ir.Origin.HIDDEN, ir.Origin.MACRO):
        return Refused(f"the macro in `{ir.excerpt(subject.function, name.span)}` uses `{name.symbol.name}`", name.span)
    if isinstance(parents(subject).get(name), ir.SizeOf):
        return Refused(f"the size of `{name.symbol.name}` is taken", name.span)
    return None


def _with_parentheses(subject: Subject, operand: ir.Expr) -> ir.Span:
    """Takes in those of `(i + 1) * n`, which a plain name does not need."""
    (start, end), holder = operand.span, parents(subject).get(operand)
    if isinstance(holder, ir.Binary) and holder.origin is ir.Origin.WRITTEN and start > 1:
        text = subject.function.text
        if text[start - 1] + text[end] == "()" and not text[start - 2].isalnum():
            return ir.Span(start - 1, end + 1)
    return operand.span
