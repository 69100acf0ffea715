"""What a compiler may round otherwise once a callee's code stands in its caller."""

from collections.abc import Iterator, Sequence

from fuselens import ir
from fuselens.analysis.flow import ancestors
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.rounding import motion
from fuselens.analysis.rounding import operations as op
from fuselens.analysis.rounding.courses import Course, inexact_calls, whole
from fuselens.analysis.rounding.loops import rivals
from fuselens.analysis.rounding.pairs import local_courses, steadying_hops
from fuselens.analysis.rounding.wording import EARLY, Hazard, hazard_in, hazard_of_folding
from fuselens.analysis.subject import Subject

_SIMPLIFIED = (0, 1, 2)
"""A product with one of these is no product to the compiler."""


def hazards(subject: Subject, statements: Sequence[ir.Stmt], fused: Sequence[ir.Loop]) -> Iterator[Hazard]:
    """The `statements` come from callees. The check of the fusion covers the loops that it takes apart."""

    def is_inlined(node: ir.Node) -> bool:
        return any(one.span.covers(node.span) for one in statements)

    def is_in_a_stage_loop(node: ir.Node) -> bool:
        return any(isinstance(one, ir.Loop) and is_inlined(one) for one in ancestors(subject, node))

    section = whole(subject)
    contested = {end for course in rivals(subject, section) for end in course.ends}
    for course in (one for one in local_courses(subject) if any(map(is_inlined, (one.origin, *one.ends)))):
        # Outside the loops, only the call kept a product from a sum, or from the values of its arguments.
        ends = course.ends if course.excess else [end for end in course.ends if not is_in_a_stage_loop(end)]
        if ends and not is_in_a_stage_loop(course.origin):
            yield hazard_in(subject, course)
        if is_inlined(course.origin) and _may_be_simplified(subject, course, not contested.isdisjoint(course.ends)):
            yield hazard_in(subject, course, EARLY)
    for call in filter(is_inlined, inexact_calls(subject)):
        if steadying_hops(subject, section, call) is not None and all(
            _is_known(subject, one) for one in call.arguments
        ):
            yield hazard_of_folding(subject, call)
    others = [one.span for one in statements if not any(one.span.covers(loop.span) for loop in fused)]
    yield from (one for one in motion.in_loops(subject, others) if one.is_within(others))


def _may_be_simplified(subject: Subject, course: Course, has_a_rival: bool) -> bool:
    """A known divisor may make a product, and a known factor may leave a sum to the other of two products."""
    if course.excess or not isinstance(course.origin, ir.Binary | ir.Assign):
        return False
    parts = op.operands(course.origin)
    if course.origin.operator == "/":
        return _is_known(subject, parts[1])
    known = [op.values_of(subject, one) for one in parts if _is_known(subject, one)]
    return has_a_rival and any(value is None or abs(value) in _SIMPLIFIED for values in known for value in values)


def _is_known(subject: Subject, value: ir.Expr, seen: frozenset[ir.Symbol] = frozenset()) -> bool:
    """To the compiler, on some path."""
    match value:
        case ir.Conditional():
            return any(_is_known(subject, arm, seen) for arm in (value.then, value.otherwise))
        case ir.Name(symbol=symbol) if symbol.storage is ir.Storage.PARAMETER or symbol in seen:
            return False
        case ir.Name(symbol=symbol) if symbol in op.definitions(subject):
            return any(_is_known(subject, one, seen | {symbol}) for one in op.definitions(subject)[symbol])
        case ir.Name(symbol=symbol):
            return symbol.automatic or symbol.storage is ir.Storage.CONSTANT or symbol.type.const
        case ir.Index() | ir.Member() | ir.Unary(operator="*"):
            owners = [root.owner for root in pointers(subject).place_roots(value)]
            is_fixed = not isinstance(value, ir.Index) or isinstance(value.index, ir.Literal)
            return is_fixed and any(isinstance(one, ir.Symbol) and _holds_constants(one) for one in owners)
    return all(_is_known(subject, one, seen) for one in op.operands(value))


def _holds_constants(variable: ir.Symbol) -> bool:
    is_an_object = not isinstance(variable.type, ir.PointerType) and variable.storage is not ir.Storage.PARAMETER
    return is_an_object and (variable.automatic or ir.element_type(variable.type).const)
