"""The calls that a function makes whenever it runs."""

from collections.abc import Iterator

from fuselens import ir


def sure_calls(block: ir.Block) -> frozenset[str]:
    """Unless an earlier call does not come back. A call in both branches of an `if` counts."""
    found: set[str] = set()
    for statement in block.statements:
        match statement:
            case ir.Evaluate() | ir.Declare() | ir.Return():
                found.update(_called_in(statement))
            case ir.Block():
                found |= sure_calls(statement)
            case ir.If(test=test, then=then, otherwise=otherwise):
                found.update(_called_in(test), sure_calls(then) & sure_calls(otherwise) if otherwise else ())
            case ir.While(test=ir.Expr() as test) | ir.Switch(test=test):
                found.update(_called_in(test))
        if any(isinstance(one, ir.Return | ir.Goto | ir.Opaque) for one in ir.walk_statements(statement)):
            break
    return frozenset(found)


def _called_in(code: ir.Node) -> Iterator[str]:
    match code:
        case ir.Binary(operator="&&" | "||", left=first) | ir.Conditional(test=first):
            yield from _called_in(first)
        case ir.SizeOf() | ir.OpaqueExpr():
            pass
        case _:
            if isinstance(code, ir.Call) and code.function:
                yield code.function.name
            for child in ir.children(code):
                yield from _called_in(child)
