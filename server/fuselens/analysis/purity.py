"""Whether code may be dropped, or run again, with nothing to show for it."""

from collections.abc import Container

from fuselens import ir
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.subject import Subject


def is_pure(subject: Subject, root: ir.Node, settable: Container[ir.Symbol] = ()) -> bool:
    """Evaluating it has no effect, but on the `settable` variables."""
    for node in ir.walk(root):
        match node:
            case ir.Call():
                if has_effect(subject, node):
                    return False
            case ir.Assign(target=target) | ir.Increment(target=target):
                if not (isinstance(target, ir.Name) and target.symbol in settable):
                    return False
            case ir.OpaqueExpr():
                return False
            case ir.SizeOf() | ir.Cast() if "{" in subject.function.text_of(node.span):
                return False  # It may define a tag or an enumerator.
            case ir.Expr(type=type_) if type_.volatile or isinstance(type_, ir.UnknownType):
                return False
    return True


def has_effect(subject: Subject, call: ir.Call) -> bool:
    summary = summary_of(subject, call)
    return summary.configured or not summary.returns or any(effect.writes for effect in summary.effects)
