"""Pseudocode declares nothing, so a variable's type follows from how it is used."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fuselens import ir
from fuselens.frontend.pseudocode.draft import REAL
from fuselens.frontend.pseudocode.notation import Notation
from fuselens.frontend.pseudocode.uses import Uses, reached, root_of

_TRUTHS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||", "!"})
_BITWISE = frozenset({"&", "|", "^", "<<", ">>", "~"})
_ROUNDINGS = frozenset({"floor", "ceil", "round"})
_SELECTIONS = frozenset({"min", "max", "abs"})


def infer_types(uses: Uses, notation: Notation) -> None:
    whole = _whole_variables(uses, notation)
    for symbol in uses.variables:
        type_: ir.Type = ir.WHOLE_NUMBER if symbol in whole else REAL
        type_ = ir.UnknownType() if symbol in uses.untyped else type_
        for _ in range(uses.ranks.get(symbol, 0)):
            type_ = ir.PointerType(type_) if symbol in uses.pointers else ir.ArrayType(type_, None)
        symbol.type = replace(type_, spelling=symbol.type.spelling) if symbol.type.spelling else type_
    for node in reversed(uses.nodes):
        if isinstance(node, ir.Expr):
            node.type = _type_of(node)


def _type_of(node: ir.Expr) -> ir.Type:
    match node:
        case ir.Name(symbol=symbol):
            return symbol.type
        case ir.Index(base=ir.Expr(type=ir.ArrayType(element=element) | ir.PointerType(target=element))):
            return element
        case ir.Index() | ir.Member() | ir.Unary(operator="*" | "&"):
            return ir.UnknownType()
        case ir.Assign(target=target) | ir.Increment(target=target):
            return target.type
        case ir.Literal() | ir.Cast() | ir.SizeOf() | ir.Initialiser() | ir.OpaqueExpr():
            return node.type
    operands = _deciding_operands(node)
    if operands is None:
        return REAL
    if not all(isinstance(operand.type, ir.IntType | ir.FloatType) for operand in operands):
        return ir.UnknownType()
    return ir.WHOLE_NUMBER if all(isinstance(operand.type, ir.IntType) for operand in operands) else REAL


def _deciding_operands(node: ir.Expr) -> list[ir.Expr] | None:
    """The node is a whole number if all of these are. None where it need not be one even then."""
    match node:
        case ir.Literal(value=value):
            return [] if isinstance(value, int) else None
        case ir.Unary(operator=operator) | ir.Binary(operator=operator) if operator in _TRUTHS | _BITWISE:
            return []
        case ir.Binary(operator="/"):
            return [] if node.type == ir.WHOLE_NUMBER else None
        case ir.Binary(left=left, right=right) | ir.Conditional(then=left, otherwise=right):
            return [left, right]
        case ir.Unary(operator="-" | "+", operand=operand) | ir.Increment(target=operand) | ir.Assign(target=operand):
            return [operand]
        case ir.Call(function=ir.Symbol(name=name)) if name in _ROUNDINGS | _SELECTIONS:
            return [] if name in _ROUNDINGS else node.arguments
    return None


def _deciding_variables(*expressions: ir.Expr) -> list[ir.Symbol] | None:
    variables, pending = [], list(expressions)
    while pending:
        node = pending.pop()
        if root := root_of(node):
            variables.append(root.symbol)
        elif (operands := _deciding_operands(node)) is None:
            return None
        else:
            pending += operands
    return variables


def _whole_variables(uses: Uses, notation: Notation) -> set[ir.Symbol]:
    """Those that are only given whole numbers. A value from outside is one if the program counts with it."""
    sources: dict[ir.Symbol, list[ir.Symbol]] = defaultdict(list)
    sinks: dict[ir.Symbol, list[ir.Symbol]] = defaultdict(list)
    real = set()
    for store in uses.stores:
        if store.value:
            variables = _deciding_variables(store.value)
            if variables is None or store.divides:
                real.add(store.symbol)
            for source in variables or ():
                sources[store.symbol].append(source)
                sinks[source].append(store.symbol)
    counts = _counts(uses, notation)
    counted = reached((each for group in counts for each in _deciding_variables(*group) or ()), sources)
    outside = {symbol for symbol in uses.variables if uses.comes_from_outside(symbol)}
    whole = uses.variables.keys() - reached(real | outside - counted, sinks)
    sizes = {size for group in _loop_limits(uses) if whole & set(group) for size in group if size not in uses.stored}
    return uses.variables.keys() - reached(real | outside - counted - sizes, sinks)


def _counts(uses: Uses, notation: Notation) -> Iterator[list[ir.Expr]]:
    """Groups of expressions that the program takes for whole numbers, if they all can be."""
    for node in uses.nodes:
        match node:
            case ir.Index(index=index) if (
                node.span not in notation.elements
            ):  # `f(x)` may tabulate a function of reals.
                yield [index]
            case ir.Binary(operator=sign, type=type_) if sign == "%" or (sign == "/" and type_ == ir.WHOLE_NUMBER):
                yield [node.left, node.right]
            case ir.For(test=ir.Binary(left=index, right=last), step=ir.Assign(value=step)):
                if _deciding_variables(step) is not None:
                    yield [index]
                    yield [index, last]


def _loop_limits(uses: Uses) -> Iterator[list[ir.Symbol]]:
    """The variables of each comparison that controls a loop or a jump, such as `i` and `n` in `while i <= n`."""
    tests = [node.test for node in uses.nodes if isinstance(node, ir.Loop) and node.test]
    tests += [node.test for node in uses.nodes if isinstance(node, ir.If) and _only_jumps(node.then)]
    for node in ir.find(ir.Binary, *tests):
        if node.operator in _TRUTHS - {"&&", "||"}:
            variables = _deciding_variables(node.left, node.right) or []
            if not any(variable in uses.ranks for variable in variables):
                yield variables


def _only_jumps(body: ir.Block) -> bool:
    return len(body.statements) == 1 and isinstance(body.statements[0], ir.Goto | ir.Break)
