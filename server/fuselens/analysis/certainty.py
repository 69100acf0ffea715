"""The calls and the stores that a function makes on every path, unless an earlier call does not come back."""

from collections.abc import Iterator

from fuselens import ir

_LASTING = (ir.Storage.STATIC_LOCAL, ir.Storage.FILE, ir.Storage.GLOBAL)

_Symbols = frozenset[ir.Symbol]


def sure_symbols(function: ir.Function) -> _Symbols:
    """The functions that it surely calls, and the lasting scalars that it surely sets."""
    exits: list[_Symbols] = []
    if (end := _after(function.body, frozenset(), exits)) is not None:
        exits.append(end)
    return frozenset.intersection(*exits)


def _after(statement: ir.Stmt, done: _Symbols, exits: list[_Symbols]) -> _Symbols | None:
    """None if no path goes on from the statement. `exits` gets what is done where a path leaves it otherwise."""
    match statement:
        case ir.Block():
            for inner in statement.statements:
                if (after := _after(inner, done, exits)) is None:
                    return None
                done = after
            return done
        case ir.If(test=test, then=then, otherwise=otherwise):
            done = done.union(_made_by(test))
            ends = [_after(branch, done, exits) if branch else done for branch in (then, otherwise)]
            going_on = [end for end in ends if end is not None]
            return frozenset.intersection(*going_on) if going_on else None
        case ir.Return():
            exits.append(done.union(_made_by(statement)))
            return None
        case ir.Evaluate() | ir.Declare():
            done = done.union(_made_by(statement))
        case ir.While(test=ir.Expr() as test) | ir.Switch(test=test):
            done = done.union(_made_by(test))
    if any(isinstance(one, ir.Return | ir.Goto | ir.Opaque) for one in ir.walk_statements(statement)):
        exits.append(done)
    return done


def _made_by(code: ir.Node) -> Iterator[ir.Symbol]:
    match code:
        case ir.Binary(operator="&&" | "||", left=first) | ir.Conditional(test=first):
            yield from _made_by(first)
            return
        case ir.SizeOf() | ir.OpaqueExpr():
            return
        case ir.Call(function=ir.Symbol() as callee):
            yield callee
        case ir.Assign(target=ir.Name(symbol=symbol)) | ir.Increment(target=ir.Name(symbol=symbol)):
            if symbol.storage in _LASTING and ir.is_scalar(symbol.type) and not symbol.attributes:
                yield symbol
    for child in ir.children(code):
        yield from _made_by(child)
