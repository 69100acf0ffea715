"""What a function's undeclared names and unknown types may stand for, when a header is missing."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from fuselens import ir
from fuselens.frontend.c.lowering import Lowering

_ORDERS = ("<", "<=", ">", ">=", "!=")
_MACRO_USE = re.compile(r"\b(_*+[A-Z][A-Z\d_]*+)\s*+\(|[;{}]\s*+(_*+[A-Z][A-Z\d_]*+)\s*+(?=;)")


def may_be_macro(callee: ir.Expr) -> bool:
    return isinstance(callee, ir.Name) and "maybe_macro" in callee.symbol.attributes


def assignable(expressions: Iterable[ir.Expr]) -> list[ir.Expr]:
    return [each for each in expressions if _is_lvalue(each) and not each.type.const]


def arrays_of(places: Iterable[ir.Expr]) -> Iterator[str]:
    """From one element a macro can reach the others, so the function's own arrays keep their shape."""
    for place in places:
        base = place
        while isinstance(base, ir.Index | ir.Member):
            base = base.base
        if base is not place and isinstance(base, ir.Name) and base.symbol.storage is not ir.Storage.PARAMETER:
            yield base.symbol.name


def _is_lvalue(node: ir.Expr) -> bool:
    if isinstance(node.type, ir.ArrayType):
        return False
    if isinstance(node, ir.Name):
        return node.symbol.storage not in (ir.Storage.CONSTANT, ir.Storage.FUNCTION, ir.Storage.UNDECLARED)
    return isinstance(node, ir.Index | ir.Member) or (isinstance(node, ir.Unary) and node.operator == "*")


def as_statement(expression: ir.Expr, state: Lowering) -> ir.Expr:
    """`NEXT;` and `NEXT(2);` are macros if nothing declares them, and may use any variable in scope."""
    match expression:
        case ir.Name(symbol=ir.Symbol(storage=ir.Storage.UNDECLARED, name=name)):
            macro = state.undeclared(name, called=True)
            state.symbols[macro] = None
            callee = replace(expression, symbol=macro, type=macro.type)
            call = ir.Call(callee, [], type=expression.type, span=expression.span, origin=expression.origin)
        case ir.Call(callee=ir.Name(symbol=symbol) as callee) if may_be_macro(callee) and symbol.name.isupper():
            call = expression
        case _:
            return expression
    variables = (bound for scope in state.scopes for bound in scope.values() if isinstance(bound, ir.Symbol))
    names = (ir.Name(symbol, type=symbol.type, span=call.span, origin=ir.Origin.HIDDEN) for symbol in variables)
    call.may_set = [*call.may_set, *assignable(names)]
    return call


def forget_defaults(body: ir.Block, defaults: Collection[ir.Symbol], state: Lowering) -> None:
    """`#ifndef ADC_DR` may stand in for a register on the host, so an integer that is no size counts as undeclared."""
    nodes = list(ir.walk(body))
    sizes = _names(_sizes(nodes, [*state.symbols]))
    integers = {each for each in defaults if each.storage is ir.Storage.CONSTANT and isinstance(each.type, ir.IntType)}
    for node in nodes:
        if isinstance(node, ir.Name) and node.symbol in integers and node.symbol.name not in sizes:
            node.symbol = state.undeclared(node.symbol.name, called=False)
            node.type, state.symbols[node.symbol], state.meets_unknown_types = node.symbol.type, None, True


def macro_uses(code: str) -> set[str]:
    """The names in capitals that are called, or that stand as a statement."""
    return {called or alone for called, alone in _MACRO_USE.findall(code)}


def distrust(body: ir.Block, symbols: Sequence[ir.Symbol]) -> None:
    """Makes each access of an unknown type volatile: it may be a device's register, or a macro that reads one.

    The one exception is a name in capitals that sizes an array or a counted loop. It becomes a constant.
    """
    undeclared = [symbol for symbol in symbols if symbol.storage is ir.Storage.UNDECLARED and symbol.name.isupper()]
    nodes = list(ir.walk(body))
    if undeclared:
        sizes = _names(_sizes(nodes, symbols)) - _names(_objects(nodes))
        for symbol in undeclared:
            if symbol.name in sizes:
                symbol.storage = ir.Storage.CONSTANT
    unread = {node.operand for node in nodes if isinstance(node, ir.SizeOf)}
    unread |= {node.operand for node in nodes if isinstance(node, ir.Unary) and node.operator == "&"}
    for node in nodes:
        if isinstance(node, ir.Expr) and _lacks_qualifiers(node.type) and node not in unread and _is_outside(node):
            node.type = replace(cast("ir.UnknownType", node.type), volatile=True, doubted=True)


def _lacks_qualifiers(type_: ir.Type) -> bool:
    return isinstance(type_, ir.UnknownType) and not (type_.declared or type_.volatile)


def _is_outside(node: ir.Expr) -> bool:
    """It is an object that something other than the function could see."""
    match node:
        case ir.Name(symbol=symbol):
            return not symbol.automatic and symbol.storage is not ir.Storage.CONSTANT
        case ir.Member(arrow=False, base=base):
            return _is_outside(base)
        case ir.Index(base=base) if isinstance(base.type, ir.ArrayType):
            return _is_outside(base)
    return isinstance(node, ir.Index | ir.Member) or (isinstance(node, ir.Unary) and node.operator == "*")


def _names(parts: Iterable[ir.Expr]) -> set[str]:
    """Those that are operands of plain arithmetic."""
    found, pending = set(), list(parts)
    while pending:
        node = pending.pop()
        if isinstance(node, ir.Name):
            found.add(node.symbol.name)
        elif isinstance(node, ir.Cast) or getattr(node, "operator", None) in ("+", "-", "*", "/", "<<", ">>"):
            pending += (child for child in ir.children(node) if isinstance(child, ir.Expr))
    return found


def _sizes(nodes: Sequence[ir.Node], symbols: Sequence[ir.Symbol]) -> Iterator[ir.Expr]:
    for symbol in symbols:
        type_ = symbol.type
        while isinstance(type_, ir.ArrayType | ir.PointerType):
            yield from [type_.length] if isinstance(type_, ir.ArrayType) and type_.length else ()
            type_ = type_.element if isinstance(type_, ir.ArrayType) else type_.target
    for node in nodes:
        if isinstance(node, ir.Case) and node.value:
            yield node.value
        elif isinstance(node, ir.For | ir.While) and isinstance(node.test, ir.Binary) and node.test.operator in _ORDERS:
            yield from _range(node, node.test)


def _range(loop: ir.For | ir.While, test: ir.Binary) -> Iterator[ir.Expr]:
    """The start and the bound, if the test compares a variable that the loop steps."""
    last = loop.step if isinstance(loop, ir.For) else loop.body
    stepped = _names(
        store.target for store in ir.walk(*filter(None, [last])) if isinstance(store, ir.Increment | ir.Assign)
    )
    if stepped.isdisjoint(_names([test.left, test.right])):
        return
    yield from (test.left, test.right)
    for setter in ir.walk(loop.init) if isinstance(loop, ir.For) and loop.init else ():
        if isinstance(setter, ir.Assign | ir.Declarator) and setter.value:
            yield setter.value


def _objects(nodes: Sequence[ir.Node]) -> Iterator[ir.Expr]:
    """What is stored to, or used as an address."""
    for node in nodes:
        match node:
            case (
                ir.Assign(target=ir.Name() as name)
                | ir.Increment(target=ir.Name() as name)
                | ir.Index(base=ir.Name() as name)
                | ir.Member(base=ir.Name() as name)
                | ir.Unary(operator="*" | "&", operand=ir.Name() as name)
            ):
                yield name
