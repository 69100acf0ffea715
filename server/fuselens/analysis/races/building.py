"""New nodes for the unfolded function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any, TypeVar

from fuselens import ir

_N = TypeVar("_N", bound=ir.Node)
_HIDDEN = ir.Origin.HIDDEN


@cache
def _parts(kind: Any) -> list[str]:
    return [one.name for one in fields(kind) if any(word in str(one.type) for word in ("Expr", "Block", "Declar"))]


def rebuilt(node: _N, change: Callable[[Any], ir.Node]) -> _N:
    """The node with each child changed. It is the same node if none of them is new."""
    changes: dict[str, Any] = {}
    kind: Any = type(node)
    for part in _parts(kind):
        if old := getattr(node, part):
            new = change(old) if isinstance(old, ir.Node) else type(old)(map(change, old))
            if new != old:
                changes[part] = new
    return replace(node, **changes) if changes else node


def substituted(replacements: Mapping[ir.Node, ir.Node], node: ir.Node) -> ir.Node:
    return replacements.get(node) or rebuilt(node, partial(substituted, replacements))


def name(symbol: ir.Symbol, span: ir.Span) -> ir.Name:
    return ir.Name(symbol, type=symbol.type, span=span, origin=_HIDDEN)


def number(value: int, type_: ir.Type, span: ir.Span) -> ir.Literal:
    return ir.Literal(value, type=type_, span=span, origin=_HIDDEN)


def binary(operator: str, left: ir.Expr, right: ir.Expr) -> ir.Binary:
    return ir.Binary(operator, left, right, type=left.type, span=left.span, origin=_HIDDEN)


def element(base: ir.Expr, index: ir.Expr, type_: ir.Type) -> ir.Index:
    return ir.Index(base, index, type=type_, span=base.span, origin=_HIDDEN)


def assignment(target: ir.Expr, operator: str, value: ir.Expr) -> ir.Assign:
    return ir.Assign(operator, target, value, type=target.type, span=target.span, origin=_HIDDEN)


def update(pointer: ir.Expr, type_: ir.Type) -> ir.Assign:
    """Gives what the pointer leads to a value that is not known."""
    is_address = isinstance(pointer, ir.Unary) and pointer.operator == "&"
    target = ir.children(pointer)[0] if is_address else ir.Unary("*", pointer, type=type_, span=pointer.span)
    assert isinstance(target, ir.Expr)
    return assignment(target, "", call("a random number", "const", type_, pointer.span))


def call(function: str, attribute: str, type_: ir.Type, span: ir.Span) -> ir.Call:
    callee = ir.Symbol(function, ir.UnknownType(), ir.Storage.FUNCTION, attributes=frozenset({attribute}))
    return ir.Call(name(callee, span), [], type=type_, span=span, origin=_HIDDEN)


def evaluation(expression: ir.Expr) -> ir.Evaluate:
    return ir.Evaluate(expression, span=expression.span, origin=_HIDDEN)


def declaration(symbol: ir.Symbol, value: ir.Expr | None, span: ir.Span) -> ir.Declare:
    return ir.Declare(span, [ir.Declarator(symbol, value, span=span, origin=_HIDDEN)], span=span, origin=_HIDDEN)


def nothing(span: ir.Span) -> ir.Empty:
    return ir.Empty(span=span, origin=_HIDDEN)


def block(statements: Sequence[ir.Stmt], span: ir.Span) -> ir.Block:
    return ir.Block(list(statements), False, span=span, origin=_HIDDEN)


def when(test: ir.Expr, statements: Sequence[ir.Stmt], span: ir.Span) -> ir.If:
    return ir.If(test, block(statements, span), None, span=span, origin=_HIDDEN)


def counting(index: ir.Symbol, limit: ir.Symbol, body: ir.Stmt, header: ir.Span, span: ir.Span) -> ir.For:
    return ir.For(
        declaration(index, number(0, index.type, header), header),
        ir.Increment(name(index, header), 1, False, type=index.type, span=header, origin=_HIDDEN),
        test=binary("<", name(index, header), name(limit, header)),
        body=block([body], span),
        header=header,
        span=span,
        origin=_HIDDEN,
    )
