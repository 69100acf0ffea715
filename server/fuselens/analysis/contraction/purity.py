"""Which expressions can be dropped or repeated."""

from fuselens import ir
from fuselens.analysis.subject import Subject


def is_inert(subject: Subject, expression: ir.Node) -> bool:
    """Evaluating it changes nothing."""
    for node in ir.walk(expression):
        match node:
            case ir.Call(function=ir.Symbol(attributes=attributes)) if attributes & {"const", "pure"}:
                pass
            case ir.Assign() | ir.Increment() | ir.Call() | ir.OpaqueExpr():
                return False
            case ir.Expr(type=type_) if type_.volatile:
                return False
    return True
