"""Whether code may be dropped, or run again, with nothing to show for it."""

from collections.abc import Container

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.memory.calls import summary_of, traits_around
from fuselens.analysis.subject import Subject
from fuselens.analysis.traits import computes_floats
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import is_volatile_value


def is_pure(subject: Subject, root: ir.Node, settable: Container[ir.Symbol] = ()) -> bool:
    """Evaluating it has no effect, but on the `settable` variables."""
    return seems_pure(subject, root, settable) and not may_report_outside(subject, root)


def seems_pure(subject: Subject, root: ir.Node, settable: Container[ir.Symbol] = ()) -> bool:
    """As `is_pure`, if no code out of sight reads `errno`."""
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
            case ir.Expr(type=type_) if is_volatile_value(subject, node) or isinstance(type_, ir.UnknownType):
                return False
    return not may_raise_a_tested_flag(subject, root)


def has_effect(subject: Subject, call: ir.Call) -> bool:
    summary = summary_of(subject, call)
    is_seen = Trait.HANGS in summary.traits or any(effect.writes for effect in summary.effects)
    return summary.configured or not summary.returns or is_seen


def may_report_outside(subject: Subject, root: ir.Node) -> bool:
    """It may leave an error in `errno` for code out of sight."""
    is_open = subject.context.is_open and subject.function.language is ir.Language.C
    return is_open and any(Trait.SETS_ERRNO in summary_of(subject, call).traits for call in ir.find(ir.Call, root))


def lets_others_read_errno(subject: Subject, after: ir.Node) -> bool:
    """The file hands it to callers out of sight, or the function goes on to a macro that is not in sight."""
    if Trait.READS_ERRNO in subject.context.in_file and subject.context.is_open:
        return True
    callees = (call.function for call in nodes_of(subject, ir.Call) if call.span.start >= after.span.end)
    return any(callee and callee.name.isupper() and "undeclared" in callee.attributes for callee in callees)


def uses_floats(subject: Subject, root: ir.Node) -> bool:
    """It does floating-point arithmetic, or a callee may."""
    return any(
        computes_floats(node) or (isinstance(node, ir.Call) and Trait.FLOATS in summary_of(subject, node).traits)
        for node in ir.walk(root)
    )


def may_raise_a_tested_flag(subject: Subject, root: ir.Node) -> bool:
    return Trait.READS_FLAGS in traits_around(subject) and uses_floats(subject, root)


def is_tied_to_environment(subject: Subject, root: ir.Node) -> bool:
    """Worked out at another time, it may round another way, or raise its flags too late."""
    return bool(traits_around(subject) & (Trait.READS_FLAGS | Trait.SETS_MODES)) and uses_floats(subject, root)
