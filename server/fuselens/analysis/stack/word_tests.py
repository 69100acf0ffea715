"""gcc tests some members by a load of the word that holds them, and then cannot split their struct into scalars."""

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.stack.compilers import GCC, compiler_of, processor_of
from fuselens.analysis.stack.layout import layout, present_value
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of


def is_tested_by_word(subject: Subject, place: ir.Expr) -> bool:
    if not isinstance(place, ir.Member) or compiler_of(subject.function.target) is not GCC:
        return False
    return place in _tested_together(subject) or (_is_bit_field(place) and _is_tested(subject, place))


def _is_bit_field(member: ir.Member) -> bool:
    whole = member.base.type.target if isinstance(member.base.type, ir.PointerType) else member.base.type
    return isinstance(whole, ir.RecordType) and any(one.bits for one in whole.record.fields if one.name == member.name)


def _is_tested(subject: Subject, place: ir.Expr) -> bool:
    match parents(subject)[place]:
        case ir.If() | ir.Loop() | ir.Unary(operator="!") | ir.Binary(operator="==" | "!=" | "&&" | "||"):
            return True
        case ir.Conditional(test=test):
            return test is place
    return False


@fact
def _tested_together(subject: Subject) -> set[ir.Expr]:
    """The neighbours in such tests as `a.w == b.w && a.h == b.h`, and `a.w || a.h`."""
    found: set[ir.Expr] = set()
    for both in nodes_of(subject, ir.Binary):
        if sign := {"&&": "==", "||": "!="}.get(both.operator):
            first = both.left
            first = first.right if isinstance(first, ir.Binary) and first.operator == both.operator else first
            ours, theirs = _compared(subject, first, sign), _compared(subject, both.right, sign)
            if len(ours) == len(theirs) and all(map(_are_neighbours, [subject] * len(ours), ours, theirs)):
                found.update(ours, theirs)
    return found


def _compared(subject: Subject, test: ir.Expr, sign: str) -> list[ir.Expr]:
    """What is not constant in a test of that kind."""
    match test:
        case ir.Binary(operator=operator) if operator == sign:
            return [side for side in (test.left, test.right) if present_value(subject, side) is None]
        case ir.Unary(operator="!") if sign == "==":
            return [test.operand]
    return [test] if sign == "!=" else []


def _are_neighbours(subject: Subject, one: ir.Expr, other: ir.Expr) -> bool:
    """Whether they are integers in one aligned word of a struct."""
    match one, other:
        case ir.Member(type=ir.IntType()) as one, ir.Member(type=ir.IntType()) as other:
            base = one.base.type
            whole = layout(subject, base.target if isinstance(base, ir.PointerType) else base)
            word, offsets = min(processor_of(subject.function.target).word, whole.alignment), dict(whole.offsets)
            words = {offsets.get(member.name, -1) // word for member in (one, other)}
            return ir.same_expression(one.base, other.base) and len(words) == 1
    return False
