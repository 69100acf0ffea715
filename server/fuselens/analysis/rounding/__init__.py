"""Whether a rewrite could change a floating-point result although it keeps every operation.

gcc makes one instruction of a product and a sum if every use of the product is a sum in its own basic block, whatever
statements they are in. The x87 rounds a value only when it goes through memory. So it matters what meets what.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from fuselens import ir
from fuselens.analysis.flow import ancestors, depth_of
from fuselens.analysis.memory.access import Access
from fuselens.analysis.rounding.courses import Course, Scope, courses, has_floats
from fuselens.analysis.rounding.loops import unsettled, varies
from fuselens.analysis.rounding.pairs import is_register, is_straight, open_courses, same_array, steadying_hops, twins
from fuselens.analysis.rounding.wording import Hazard, hazard_in, hazard_of_sharing
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

__all__ = ["Hazard", "assumptions", "has_floats", "regardless"]


def assumptions(target: ir.Target) -> list[str]:
    """Under which there is no hazard. Each follows "assuming that"."""
    kinds = ["fused multiply-add"] * target.contracts + ["excess precision"] * target.excess_precision
    return [f"the compiler uses no {' and no '.join(kinds)}"] if kinds else []


@fact
def regardless(subject: Subject) -> Subject:
    """The function as if those assumptions held."""
    lower = subject.lower

    def plain(function: ir.Function) -> ir.Function:
        return replace(function, target=replace(function.target, contracts=False, excess_precision=False))

    return replace(subject, function=plain(subject.function), lower=lambda text: plain(lower(text)), facts={})


def of_fusing(subject: Subject, statements: tuple[ir.Stmt, ...], loops: Iterable[ir.Loop]) -> Hazard | None:
    """Of running as one the loops among neighbouring statements."""
    if not has_floats(subject):
        return None
    scope = Scope(statements, frozenset(loops))

    def owner(node: ir.Node) -> ir.Stmt:
        return next(statement for statement in statements if statement.span.covers(node.span))

    def is_shared(store: Access) -> bool:
        others = (one for one in same_array(subject, store) if scope.span.covers(one.node.span))
        return any(owner(one.node) is not owner(store.node) for one in others)

    def parted(one: ir.Node, other: ir.Node) -> bool:
        return owner(one) is not owner(other)

    inside = [loop.span for loop in scope.opened]
    return _first(_changed(subject, scope, is_shared, parted), unsettled(subject, scope, inside))


def of_retiming(subject: Subject, loop: ir.Loop) -> Hazard | None:
    if not has_floats(subject):
        return None
    scope = Scope((loop,), frozenset([loop]))
    found = _first(_changed(subject, scope, lambda _: True), unsettled(subject, scope, [loop.span]))
    return found or of_peeling(subject, [loop])


def of_contracting(
    subject: Subject, accesses: Collection[Access], home: ir.Block, loops: Iterable[ir.Loop]
) -> Hazard | None:
    """Of keeping these accesses, which the loops move, out of memory."""
    if not has_floats(subject):
        return None
    scope = Scope((home,), frozenset(loops))
    inside = [loop.span for loop in scope.opened]
    return _first(_changed(subject, scope, accesses.__contains__), unsettled(subject, scope, inside))


def of_peeling(subject: Subject, loops: Sequence[ir.Loop], fused: Sequence[ir.Loop] = ()) -> Hazard | None:
    """Of copying iterations of neighbouring loops out, where the compiler knows more about them."""
    if not (loops and has_floats(subject)):
        return None
    block = next(one for one in ancestors(subject, loops[0]) if isinstance(one, ir.Block))
    scope, depth = Scope((block,), frozenset([*loops, *fused])), depth_of(subject, block)

    def is_copied(node: ir.Node) -> bool:
        return any(loop.span.covers(node.span) for loop in loops)

    for course in open_courses(subject, scope):
        is_near = any(map(is_copied, (course.origin, *course.ends)))
        if is_near and not all(is_straight(subject, *hop) for hop in course.hops):
            return hazard_in(subject, course)
    for course in courses(subject, scope):
        if (course.ends or course.excess) and is_copied(course.origin) and not varies(subject, course.origin, depth):
            return hazard_in(subject, course, " in an iteration that is written out")
    return None


def of_repeating(subject: Subject, value: ir.Expr, loop: ir.Loop) -> Hazard | None:
    """Of working a value out again for other iterations: the copies could share their products."""
    found = courses(subject, Scope((loop,), frozenset([loop]))) if has_floats(subject) else []
    inside = (course for course in found if value.span.covers(course.origin.span) and (course.ends or course.excess))
    return next((hazard_in(subject, course) for course in inside), None)


def of_moving(subject: Subject, spans: Collection[ir.Span]) -> Hazard | None:
    """Of moving, copying or removing code, which may part a product from its sum or change what else uses it."""
    if not has_floats(subject):
        return None
    scope = Scope((subject.function.body,))

    def is_moved(node: ir.Node) -> bool:
        return any(span.covers(node.span) for span in spans)

    for course in open_courses(subject, scope):
        if any(is_moved(access.node) for hop in course.hops for access in hop):
            return hazard_in(subject, course)
    for one, other in twins(subject, scope):
        if is_moved(one.origin) or is_moved(other.origin):
            return hazard_of_sharing(subject, one, other)
    loops = {loop for loop in nodes_of(subject, ir.Loop) if any(loop.span.overlaps(span) for span in spans)}
    return _first(unsettled(subject, scope, [loop.span for loop in loops if not _holds_a_loop(subject, loop)]))


def of_sharing(subject: Subject, symbols: Collection[ir.Symbol]) -> Hazard | None:
    """Of giving arrays one storage, which changes the stores that the compiler can drop."""
    if not has_floats(subject):
        return None
    return _first(_changed(subject, Scope((subject.function.body,)), lambda one: one.place.region.variable in symbols))


def _holds_a_loop(subject: Subject, loop: ir.Loop) -> bool:
    return bool(nodes_of(subject, ir.Loop, within=loop.body))


def _first(*hazards: Iterator[Hazard]) -> Hazard | None:
    return next(chain(*hazards), None)


def _changed(
    subject: Subject,
    scope: Scope,
    is_dropped: Callable[[Access], bool],
    parted: Callable[[ir.Node, ir.Node], bool] = lambda *_: False,
) -> Iterator[Hazard]:
    """Where what was `parted` would meet, or a value would lose the store that has it rounded."""

    def loses_a_store(course: Course, stores: Iterable[Access]) -> bool:
        return any(not is_register(subject, store) and is_dropped(store) for store in stores)

    for course in open_courses(subject, scope):
        if loses_a_store(course, course.stores) or any(parted(write.node, read.node) for write, read in course.hops):
            yield hazard_in(subject, course)
        for write, read in steadying_hops(subject, scope, course.origin) or ():
            if parted(write.node, read.node) or (is_dropped(write) and not is_register(subject, write)):
                yield hazard_in(subject, course, ", since the compiler may work it out early")
    for one, other in twins(subject, scope):
        if parted(one.origin, other.origin) or loses_a_store(other, other.stores):
            yield hazard_of_sharing(subject, one, other)
