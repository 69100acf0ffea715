"""What a compiler may round otherwise once a callee's code stands in its caller."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from fuselens import ir
from fuselens.analysis.flow import ancestors
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.rounding import motion
from fuselens.analysis.rounding import operations as op
from fuselens.analysis.rounding.courses import Course, Section, courses, inexact_calls, readers_of, whole
from fuselens.analysis.rounding.loops import rivals
from fuselens.analysis.rounding.pairs import local_courses, steadying_hops
from fuselens.analysis.rounding.wording import EARLY, Hazard, hazard_in, hazard_of_folding
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of

_SIMPLIFIED = (0, 1, 2)
"""A product with one of these is no product to the compiler."""
_EXACT_FACTORS = (0, 0.25, 0.5, 1, 2, 4)
_POWERS = ("pow", "powf", "powl")
_OWN_EXPONENTS = (0.5, 1, 2)
"""Compilers make a root, a quotient or a product of these, with either sign."""


def of_arguments(caller: Subject, callee: Subject, given: Mapping[ir.Symbol, ir.Expr]) -> Iterator[Hazard]:
    """Where a constant argument has the compiler work out what the callee left to the machine or the library."""
    known = {parameter for parameter, argument in given.items() if _is_known(caller, argument)}

    def becomes_known(*parts: ir.Expr) -> bool:
        is_known = all(_is_known(callee, one, given=known) for one in parts)
        return is_known and not all(_is_known(callee, one) for one in parts)

    def values(part: ir.Expr) -> list[float | None]:
        if isinstance(name := op.bare(part), ir.Name) and name.symbol in known:
            return op.values_of(caller, given[name.symbol])
        return op.values_of(callee, part)

    for course in local_courses(callee) if known else ():
        parts = op.operands(course.origin)
        is_exact = any(all(one is not None and abs(one) in _EXACT_FACTORS for one in values(part)) for part in parts)
        if not (course.excess or is_exact) and becomes_known(*parts):
            yield hazard_in(callee, course, EARLY)
    for call in inexact_calls(callee) if known else ():
        if call.function and call.function.name.removeprefix("__builtin_") in _POWERS and len(call.arguments) == 2:
            base, exponent = call.arguments
            is_special = any(one is None or abs(one) in _OWN_EXPONENTS for one in values(exponent))
            if becomes_known(base) or (is_special and becomes_known(exponent)):
                yield hazard_of_folding(callee, call)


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
    yield from (hazard_in(subject, course, EARLY) for node, course in _bridges(subject, fused) if is_inlined(node))
    others = [one.span for one in statements if not any(one.span.covers(loop.span) for loop in fused)]
    yield from (one for one in motion.in_loops(subject, others) if one.is_within(others))


def _bridges(subject: Subject, fused: Sequence[ir.Loop]) -> Iterator[tuple[ir.Node, Course]]:
    """The operations that may vanish, as `* 1` and `- 0` do, each with a product that it keeps from the next sum."""
    section = Section((subject.function.body,), frozenset(ir.find(ir.Loop, *fused)))
    every = [one for one in courses(subject, section) if not one.excess]
    carriers: dict[ir.Node, Course] = {one.origin: one for one in every}
    carriers |= {
        read.node: one for one in every for write in one.stores for read in readers_of(subject, section, write)
    }
    summed = {one.origin for one in every if one.ends}
    for node in nodes_of(subject, ir.Binary, ir.Assign):
        assert isinstance(node, ir.Binary | ir.Assign)
        left, right = op.operands(node)
        for value, other in [(left, right), (right, left)][: 2 if node.operator == "*" else 1]:
            if (course := carriers.get(op.bare(value))) and _is_known(subject, other):
                numbers = op.values_of(subject, other)
                may_be_one = any(one is None or abs(one) == 1 for one in numbers)
                if (node.operator == "-" and 0 in numbers) or (node in summed and may_be_one):
                    yield node, course


def _may_be_simplified(subject: Subject, course: Course, has_a_rival: bool) -> bool:
    """A known divisor may make a product, and a known factor may leave a sum to the other of two products."""
    if course.excess or not isinstance(course.origin, ir.Binary | ir.Assign):
        return False
    parts = op.operands(course.origin)
    if course.origin.operator == "/":
        return _is_known(subject, parts[1])
    known = [op.values_of(subject, one) for one in parts if _is_known(subject, one)]
    return has_a_rival and any(value is None or abs(value) in _SIMPLIFIED for values in known for value in values)


def _is_known(
    subject: Subject, value: ir.Expr, seen: frozenset[ir.Symbol] = frozenset(), given: Collection[ir.Symbol] = ()
) -> bool:
    """To the compiler, on some path. So are the `given` parameters."""
    match value:
        case ir.Conditional():
            return any(_is_known(subject, arm, seen, given) for arm in (value.then, value.otherwise))
        case ir.Name(symbol=symbol) if symbol.storage is ir.Storage.PARAMETER or symbol in seen:
            return symbol in given
        case ir.Name(symbol=symbol) if symbol in op.definitions(subject):
            return any(_is_known(subject, one, seen | {symbol}, given) for one in op.definitions(subject)[symbol])
        case ir.Name(symbol=symbol):
            return symbol.automatic or symbol.storage is ir.Storage.CONSTANT or symbol.type.const
        case ir.Index() | ir.Member() | ir.Unary(operator="*"):
            owners = [root.owner for root in pointers(subject).place_roots(value)]
            is_fixed = not isinstance(value, ir.Index) or isinstance(value.index, ir.Literal)
            return is_fixed and any(isinstance(one, ir.Symbol) and _holds_constants(one) for one in owners)
    return all(_is_known(subject, one, seen, given) for one in op.operands(value))


def _holds_constants(variable: ir.Symbol) -> bool:
    is_an_object = not isinstance(variable.type, ir.PointerType) and variable.storage is not ir.Storage.PARAMETER
    return is_an_object and (variable.automatic or ir.element_type(variable.type).const)
