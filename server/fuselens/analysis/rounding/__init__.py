"""Whether a rewrite could change a floating-point result although it keeps every operation.

gcc makes one instruction of a product and a sum if every use of the product is a sum in its own basic block, whatever
statements they are in. The x87 rounds a value only when it goes through memory. So it matters what meets what.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import chain

from fuselens import ir
from fuselens.analysis.flow import ancestors, depth_of
from fuselens.analysis.memory.access import Access, RootKind
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.rounding import inlining, motion
from fuselens.analysis.rounding.courses import (
    Assumed,
    Course,
    Section,
    courses,
    has_floats,
    inexact_calls,
    products,
    readers_of,
    whole,
)
from fuselens.analysis.rounding.loops import accumulators, rivals, unsettled, varies
from fuselens.analysis.rounding.pairs import (
    is_register,
    is_straight,
    local_courses,
    narrowing_hops,
    open_courses,
    same_array,
    stays,
    steadying_hops,
    twins,
    twins_among,
)
from fuselens.analysis.rounding.sinking import is_needed, may_be_sunk
from fuselens.analysis.rounding.unrolling import folded, of_unrolling
from fuselens.analysis.rounding.values import values
from fuselens.analysis.rounding.wording import EARLY, Folding, Hazard, hazard_in, hazard_of_folding, hazard_of_sharing
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

__all__ = ["Hazard", "assumptions", "has_floats", "regardless"]


@fact
def assumptions(subject: Subject, others: tuple[Hazard, ...] = ()) -> list[str]:
    """Under which it has no hazard, and the `others` are none. Each follows "assuming that"."""
    contracts = bool(products(subject)) or not all(isinstance(one, Folding) for one in others)
    kinds = ["fused multiply-add"] * contracts + ["excess precision"] * subject.function.target.excess_precision
    section = replace(whole(subject), opened=frozenset(nodes_of(subject, ir.Loop)))
    calls = inexact_calls(subject)
    folds = any(not varies(subject, call, 0) or steadying_hops(subject, section, call) is not None for call in calls)
    folds = folds or any(isinstance(one, Folding) for one in others)
    found = [f"the compiler uses no {' and no '.join(kinds)}"] * bool(kinds)
    return found + ["the library's mathematical functions round correctly"] * (folds or not found)


@fact
def regardless(subject: Subject) -> Subject:
    """The function as if those assumptions held."""

    def plain(function: ir.Function) -> ir.Function:
        return replace(
            function, target=Assumed(**{one.name: getattr(function.target, one.name) for one in fields(ir.Target)})
        )

    return subject.rounding_otherwise(plain)


def of_fusing(subject: Subject, statements: tuple[ir.Stmt, ...], loops: Iterable[ir.Loop]) -> Hazard | None:
    """Of running as one the loops among neighbouring statements."""
    if not has_floats(subject):
        return None
    section = Section(statements, frozenset(loops))

    @cache
    def owner(node: ir.Node) -> ir.Stmt:
        return next(statement for statement in statements if statement.span.covers(node.span))

    @cache
    def is_shared(store: Access) -> bool:
        others = (one for one in same_array(subject, store) if section.span.covers(one.node.span))
        return any(owner(one.node) is not owner(store.node) for one in others)

    def parted(one: ir.Node, other: ir.Node) -> bool:
        return owner(one) is not owner(other)

    return _first(_changed(subject, section, is_shared, parted), _rebuilt(subject, section))


def of_inlining(subject: Subject, statements: Sequence[ir.Stmt], fused: Sequence[ir.Loop]) -> Hazard | None:
    """Of having put these statements of callees in the place of their calls."""
    return _first(inlining.hazards(subject, statements, fused)) if has_floats(subject) else None


def of_passing(caller: Subject, callee: Subject, given: Mapping[ir.Symbol, ir.Expr]) -> list[Hazard]:
    """Of showing a callee's code the arguments of one call."""
    return [*inlining.of_arguments(caller, callee, given)] if has_floats(callee) else []


def of_retiming(subject: Subject, loop: ir.Loop) -> Hazard | None:
    if not has_floats(subject):
        return None
    section = Section((loop,), frozenset([loop]))
    found = _first(_changed(subject, section, lambda _: True), _rebuilt(subject, section))
    return found or of_peeling(subject, [loop])


@fact
def of_reordering(subject: Subject, nest: ir.Loop, loops: tuple[ir.Loop, ...], copies: bool) -> Hazard | None:
    """Of running the loops of a nest in another order, which may part its statements or, if it `copies`, join them."""
    if not has_floats(subject):
        return None
    section = Section((nest,), frozenset(loops))
    for course in courses(subject, section):
        is_summed = any(accumulators(subject, end) for end in course.ends)
        if course.excess or is_summed or (course.ends and (course.hops or copies)):
            return hazard_in(subject, course)
    return _first(_changed(subject, section, lambda _: True), _rebuilt(subject, section))


def of_strips(subject: Subject, statements: tuple[ir.Stmt, ...], loops: Iterable[ir.Loop]) -> Hazard | None:
    """Of letting neighbouring loops take turns. Each keeps its body, and its values still go through memory."""
    return _first(_rebuilt(subject, Section(statements, frozenset(loops)))) if has_floats(subject) else None


def of_contracting(
    subject: Subject, accesses: Collection[Access], home: ir.Block, loops: Iterable[ir.Loop]
) -> Hazard | None:
    """Of keeping these accesses, which the loops move, out of memory."""
    if not has_floats(subject):
        return None
    section = Section((home,), frozenset(loops))
    return _first(_changed(subject, section, accesses.__contains__), _rebuilt(subject, section))


def of_peeling(subject: Subject, loops: Sequence[ir.Loop], fused: Sequence[ir.Loop] = ()) -> Hazard | None:
    """Of copying iterations of neighbouring loops out, where the compiler knows more about them, or guarding them."""
    if not (loops and has_floats(subject)):
        return None
    block = next(one for one in ancestors(subject, loops[0]) if isinstance(one, ir.Block))
    section, depth = Section((block,), frozenset([*loops, *fused])), depth_of(subject, block)

    def is_copied(node: ir.Node) -> bool:
        return any(loop.span.covers(node.span) for loop in loops)

    for course in open_courses(subject, section):
        is_near = any(map(is_copied, (course.origin, *course.ends)))
        if is_near and not all(is_straight(subject, *hop) for hop in course.hops):
            return hazard_in(subject, course)
        is_fused = any(loop.span.covers(course.origin.span) for loop in section.opened)
        if is_fused and any(accumulators(subject, end) for end in course.ends):
            return hazard_in(subject, course, " once an iteration is written out or guarded")
    for course in rivals(subject, section):
        own = [loop for loop in loops if loop.span.covers(course.origin.span)]
        if own and not is_needed(subject, section, course.origin, nodes_of(subject, ir.Loop, within=own[0]), set()):
            return hazard_in(subject, course, " once a test guards its reader")
    return _first(folded(subject, section, depth, is_copied, " in an iteration that is written out"))


def of_repeating(subject: Subject, value: ir.Expr, loop: ir.Loop) -> Hazard | None:
    """Of working a value out again for other iterations: the copies could share their products."""
    found = courses(subject, Section((loop,), frozenset([loop]))) if has_floats(subject) else []
    inside = (course for course in found if value.span.covers(course.origin.span) and (course.ends or course.excess))
    return next((hazard_in(subject, course) for course in inside), None)


def of_branching(subject: Subject, statements: Sequence[ir.Stmt], copied: Sequence[ir.Span] = ()) -> Hazard | None:
    """Of changing the branches among these statements. `copied` is the code that gains or loses a copy."""
    if not has_floats(subject):
        return None
    return _first(motion.in_copies(subject, copied), motion.around(subject, statements))


def of_removing(subject: Subject, stores: Iterable[ir.Node]) -> Hazard | None:
    """Of taking dead stores away. The compiler has dropped those to scalars long before it looks for products."""
    if not has_floats(subject):
        return None
    section = whole(subject)
    in_memory = _storing_to_memory(subject)
    spans = [node.span for node in stores if node in in_memory or nodes_of(subject, ir.Call, within=node)]

    def goes(node: ir.Node) -> bool:
        return any(span.covers(node.span) for span in spans)

    def has_other_uses(course: Course) -> bool:
        for store in course.stores:
            others = readers_of(subject, section, store) if is_register(subject, store) else same_array(subject, store)
            if goes(store.node) or any(goes(one.node) for one in others):
                return True
        return False

    for course in open_courses(subject, section) if spans else ():
        if course.stores and not all(map(goes, course.ends)) and has_other_uses(course):
            return hazard_in(subject, course)
    for one, other in twins(subject, section) if spans else ():
        if not goes(one.origin) and (goes(other.origin) or has_other_uses(other)):
            return hazard_of_sharing(subject, one, other)
    return next((hazard for hazard in motion.in_loops(subject, spans) if not hazard.is_within(spans)), None)


@fact
def _storing_to_memory(subject: Subject) -> set[ir.Node]:
    """The nodes that are or hold a store to anything but a plain scalar."""
    stores = (one.node for one in function_model(subject).accesses if one.writes and not is_register(subject, one))
    return {holder for node in stores for holder in (node, *ancestors(subject, node))}


def of_sharing(subject: Subject, symbols: Collection[ir.Symbol]) -> Hazard | None:
    """Of joining or parting the storage of arrays and records, which changes the stores that the compiler can drop."""
    if not has_floats(subject):
        return None

    def is_affected(access: Access) -> bool:
        return not is_register(subject, access) and any(root.owner in symbols for root in access.location.region.roots)

    if not any(map(is_affected, values(subject).accesses)):
        return None
    loops = {one.nest.loop for one in values(subject).accesses if one.nest and one.writes and is_affected(one)}
    scopes = [Section((loop,), frozenset([loop])) for loop in sorted(loops, key=lambda loop: loop.span)]
    sunk = (one for section in scopes for one in rivals(subject, section) if may_be_sunk(subject, section, one.origin))
    return _first(_kept_or_dropped(subject, is_affected), (hazard_in(subject, course) for course in sunk))


def of_parallelising(subject: Subject, loop: ir.Loop) -> Hazard | None:
    """OpenMP moves the loop into a function of its own."""
    if not has_floats(subject):
        return None
    escaping = {name.symbol for name in nodes_of(subject, ir.Name, within=loop) if name.symbol.automatic}

    def is_affected(store: Access) -> bool:
        region = store.location.region
        is_passed = region.variable in escaping or any(root.kind is RootKind.FRESH for root in region.roots)
        return is_passed or loop.span.covers(store.node.span)

    return _first(motion.in_a_function_of_its_own(subject, loop), _kept_or_dropped(subject, is_affected))


def _kept_or_dropped(subject: Subject, is_affected: Callable[[Access], bool]) -> Iterator[Hazard]:
    """With a store that it drops, the compiler drops what only that needed: perhaps a product's other use."""
    section = whole(subject)
    yield from _changed(subject, section, is_affected)
    stores = (one for one in function_model(subject).accesses if one.writes and not is_register(subject, one))
    droppable = [one for one in stores if is_affected(one) and not stays(subject, section, one)]
    for course in local_courses(subject) if droppable else ():
        followed = {read for _, read in course.hops}
        others = (
            read for store in course.stores for read in readers_of(subject, section, store) if read not in followed
        )
        if any(one.nest is read.nest and one.order > read.order for read in others for one in droppable):
            yield hazard_in(subject, course)


def _rebuilt(subject: Subject, section: Section) -> Iterator[Hazard]:
    """Of any change to the bodies of the opened loops."""
    loops = sorted(section.opened, key=lambda loop: loop.span)
    yield from unsettled(subject, section, [loop.span for loop in loops])
    yield from filter(None, (of_unrolling(subject, loop) or motion.in_later_delays(subject, loop) for loop in loops))


def _first(*hazards: Iterator[Hazard]) -> Hazard | None:
    return next(chain(*hazards), None)


def _changed(
    subject: Subject,
    section: Section,
    is_dropped: Callable[[Access], bool],
    parted: Callable[[ir.Node, ir.Node], bool] = lambda *_: False,
) -> Iterator[Hazard]:
    """Where what was `parted` would meet, or a value would lose the store that has it rounded."""

    def is_lost(store: Access) -> bool:
        return not is_register(subject, store) and is_dropped(store)

    def is_forwarded(hop: tuple[Access, Access]) -> bool:
        return parted(hop[0].node, hop[1].node) or is_lost(hop[0])

    for course in open_courses(subject, section):
        if any(map(is_lost, course.stores)) or any(parted(write.node, read.node) for write, read in course.hops):
            yield hazard_in(subject, course)
        if any(map(is_forwarded, narrowing_hops(subject, section, course))):
            yield hazard_in(subject, course)
        if any(map(is_forwarded, steadying_hops(subject, section, course.origin) or ())):
            yield hazard_in(subject, course, EARLY)
    for call in inexact_calls(subject):
        if section.span.covers(call.span) and any(map(is_forwarded, steadying_hops(subject, section, call) or ())):
            yield hazard_of_folding(subject, call)

    def newly_meet(one: Course, other: Course) -> bool:
        return parted(one.origin, other.origin) or any(map(is_lost, other.stores))

    for one, other in twins_among(subject, section, newly_meet):
        yield hazard_of_sharing(subject, one, other)
