"""Whether a rewrite could change a floating-point result although it keeps every operation.

gcc makes one instruction of a product and a sum if every use of the product is a sum in its own basic block, whatever
statements they are in. The x87 rounds a value only when it goes through memory. So it matters what meets what.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations

from fuselens import ir
from fuselens.analysis.flow import ancestors, depth_of, parents
from fuselens.analysis.memory.access import Access, RootKind
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.refusal import Refused
from fuselens.analysis.rounding import operations as op
from fuselens.analysis.rounding.courses import Course, Scope, barrier_around, courses, has_floats, moves_with
from fuselens.analysis.rounding.values import last_store, may_be_equal, read_at, sources, stored, values
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars

__all__ = ["Hazard", "assumptions", "has_floats", "regardless"]

_LIFTS_CONTRACTION = "`-ffp-contract=off` in the build, or a target without fused multiply-add, lifts this"
_LIFTS_EXCESS = "`-msse2 -mfpmath=sse` in the build, or a target without the x87, lifts this"


class Hazard(Refused):
    """The rewrite is right but for the last bits of a result."""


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
        others = (one for one in _same_array(subject, store) if scope.span.covers(one.node.span))
        return any(owner(one.node) is not owner(store.node) for one in others)

    def parted(one: ir.Node, other: ir.Node) -> bool:
        return owner(one) is not owner(other)

    inside = [loop.span for loop in scope.opened]
    return _first(_changed(subject, scope, is_shared, parted), _unsettled(subject, scope, inside))


def of_retiming(subject: Subject, loop: ir.Loop) -> Hazard | None:
    if not has_floats(subject):
        return None
    scope = Scope((loop,), frozenset([loop]))
    found = _first(_changed(subject, scope, lambda _: True), _unsettled(subject, scope, [loop.span]))
    return found or of_peeling(subject, [loop])


def of_contracting(
    subject: Subject, accesses: Collection[Access], home: ir.Block, loops: Iterable[ir.Loop]
) -> Hazard | None:
    """Of keeping these accesses, which the loops move, out of memory."""
    if not has_floats(subject):
        return None
    scope = Scope((home,), frozenset(loops))
    inside = [loop.span for loop in scope.opened]
    return _first(_changed(subject, scope, accesses.__contains__), _unsettled(subject, scope, inside))


def of_peeling(subject: Subject, loops: Sequence[ir.Loop], fused: Sequence[ir.Loop] = ()) -> Hazard | None:
    """Of copying iterations of neighbouring loops out, where the compiler knows more about them."""
    if not (loops and has_floats(subject)):
        return None
    block = next(one for one in ancestors(subject, loops[0]) if isinstance(one, ir.Block))
    scope, depth = Scope((block,), frozenset([*loops, *fused])), depth_of(subject, block)

    def is_copied(node: ir.Node) -> bool:
        return any(loop.span.covers(node.span) for loop in loops)

    for course in _open_courses(subject, scope):
        is_near = any(map(is_copied, (course.origin, *course.ends)))
        if is_near and not all(_is_straight(subject, *hop) for hop in course.hops):
            return _hazard(subject, course)
    for course in courses(subject, scope):
        if (course.ends or course.excess) and is_copied(course.origin) and not _varies(subject, course.origin, depth):
            return _hazard(subject, course, " in an iteration that is written out")
    return None


def of_repeating(subject: Subject, value: ir.Expr, loop: ir.Loop) -> Hazard | None:
    """Of working a value out again for other iterations: the copies could share their products."""
    found = courses(subject, Scope((loop,), frozenset([loop]))) if has_floats(subject) else []
    inside = (course for course in found if value.span.covers(course.origin.span) and (course.ends or course.excess))
    return next((_hazard(subject, course) for course in inside), None)


def of_moving(subject: Subject, spans: Collection[ir.Span]) -> Hazard | None:
    """Of moving, copying or removing code, which may part a product from its sum or change what else uses it."""
    if not has_floats(subject):
        return None
    scope = Scope((subject.function.body,))

    def is_moved(node: ir.Node) -> bool:
        return any(span.covers(node.span) for span in spans)

    for course in _open_courses(subject, scope):
        if any(is_moved(access.node) for hop in course.hops for access in hop):
            return _hazard(subject, course)
    for one, other in _twins(subject, scope):
        if is_moved(one.origin) or is_moved(other.origin):
            return _shared(subject, one, other)
    loops = {loop for loop in nodes_of(subject, ir.Loop) if any(loop.span.overlaps(span) for span in spans)}
    return _first(_unsettled(subject, scope, [loop.span for loop in loops if not _holds_a_loop(subject, loop)]))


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
        return any(not _is_register(subject, store) and is_dropped(store) for store in stores)

    for course in _open_courses(subject, scope):
        if loses_a_store(course, course.stores) or any(parted(write.node, read.node) for write, read in course.hops):
            yield _hazard(subject, course)
    for one, other in _twins(subject, scope):
        if parted(one.origin, other.origin) or loses_a_store(other, other.stores):
            yield _shared(subject, one, other)


def _unsettled(subject: Subject, scope: Scope, loops: Sequence[ir.Span]) -> Iterator[Hazard]:
    """Where rounding depends on whether the compiler vectorises or unrolls a loop, as any change to it may decide."""

    def is_inside(node: ir.Node) -> bool:
        return any(loop.covers(node.span) for loop in loops)

    for course in courses(subject, scope):
        if is_inside(course.origin) and not course.excess and op.has_inner_sums(course.origin):
            yield _hazard(subject, course)
    opened = [course for course in _open_courses(subject, scope) if is_inside(course.origin)]
    for course in opened:
        in_scalars = (
            (write, read) for write, read in course.hops if not (write.nest and moves_with(write, write.nest))
        )
        wanders = any(is_inside(read.node) and not _is_straight(subject, write, read) for write, read in in_scalars)
        if wanders or (not course.excess and (course.is_chosen or any(_accumulates(subject, e) for e in course.ends))):
            yield _hazard(subject, course)
    yield from (_hazard(subject, course) for course in _interleaved(subject, opened))
    for one, other in _twins(subject, scope):
        if is_inside(one.origin) and is_inside(other.origin) and not _are_alongside(subject, one.origin, other.origin):
            yield _shared(subject, one, other)


@fact
def _open_courses(subject: Subject, scope: Scope) -> list[Course]:
    """Those that may arrive unrounded."""
    return [course for course in courses(subject, scope) if course.ends and not _is_held(subject, scope, course)]


def _is_held(subject: Subject, scope: Scope, course: Course) -> bool:
    """The product goes to a store that the compiler cannot drop, so it is never part of a fused multiply-add."""
    if course.excess or course.is_chosen or op.is_helper(course.origin) or op.is_complex(course.origin.type):
        return False
    for store in course.stores:
        if stored(subject, store) is course.origin and store.nest and moves_with(store, store.nest):
            rivals = (one for one in _same_array(subject, store) if one.writes and one.order > store.order)
            if _is_public(subject, store) and not any(scope.span.covers(one.node.span) for one in rivals):
                return True
    return False


def _is_public(subject: Subject, store: Access) -> bool:
    return all(
        (kind is RootKind.OBJECT and isinstance(owner, ir.Symbol) and owner.storage is ir.Storage.GLOBAL)
        or (kind is RootKind.PARAMETER and not op.may_be_inlined(subject.function))
        for kind, owner in store.place.region.roots
    )


def _same_array(subject: Subject, access: Access) -> Iterator[Access]:
    region = access.place.region
    for other in values(subject).accesses:
        if other.place.region.whole is region.whole or not other.place.region.roots.isdisjoint(region.roots):
            yield other


def _is_register(subject: Subject, store: Access) -> bool:
    return store.place.region.variable in plain_scalars(subject)


@fact
def _twins(subject: Subject, scope: Scope) -> list[tuple[Course, Course]]:
    """Products that the compiler may work out once for both. The first of each pair may arrive unrounded."""
    opened, found = set(_open_courses(subject, scope)), []
    groups: dict[ir.Loop | None, list[Course]] = {}
    for course in courses(subject, scope) if opened else ():
        if not course.excess:
            groups.setdefault(barrier_around(subject, scope, course.origin), []).append(course)
    for pair in (pair for group in groups.values() for pair in combinations(group, 2)):
        if not opened.isdisjoint(pair) and may_be_equal(subject, pair[0].origin, pair[1].origin, scope.span):
            found += [(one, other) for one, other in (pair, pair[::-1]) if one in opened]
    return [(one, other) for one, other in found if not one.origin.span.overlaps(other.origin.span)]


def _statement_of(subject: Subject, node: ir.Node) -> ir.Stmt | None:
    """None if it runs only in one arm of an expression."""
    for holder in ancestors(subject, node):
        if isinstance(holder, ir.Conditional) or getattr(holder, "operator", "") in ("&&", "||"):
            return None
        if isinstance(holder, ir.Stmt):
            return holder
    return None


def _share_a_block(subject: Subject, one: ir.Node, other: ir.Node) -> bool:
    """A basic block, that is."""
    first, second = _statement_of(subject, one), _statement_of(subject, other)
    if not (first and second) or parents(subject)[first] is not parents(subject)[second]:
        return False
    siblings = ir.children(parents(subject)[first])
    start, end = sorted(map(siblings.index, (first, second)))
    between = siblings[start:end]
    is_plain = all(isinstance(statement, ir.Evaluate | ir.Declare | ir.Empty) for statement in between)
    return is_plain and not any(ir.find(ir.Conditional, *between))


def _is_straight(subject: Subject, write: Access, read: Access) -> bool:
    return last_store(subject, read) is write and _share_a_block(subject, write.node, read.node)


def _are_alongside(subject: Subject, one: ir.Expr, other: ir.Expr) -> bool:
    return ir.same_expression(one, other) and _share_a_block(subject, one, other)


def _accumulates(subject: Subject, total: ir.Node) -> bool:
    """gcc vectorises `s += a[i] * b[i]` by multiplying first, and otherwise makes one instruction of it."""
    while isinstance(total, ir.Binary) and op.is_sum(parents(subject)[total]):
        total = parents(subject)[total]
    pending = [total]
    while pending:
        part = pending.pop()
        if op.is_sum(part):
            pending += map(op.bare, op.operands(part))
        elif (read := read_at(subject, part)) and (nest := read.nest) and not moves_with(read, nest):
            if any(write.order > read.order for write in sources(subject, read, nest.depth - 1)):
                return True
            if (last := last_store(subject, read)) and last.nest is nest and (value := stored(subject, last)):
                pending.append(op.bare(value))
    return False


def _interleaved(subject: Subject, opened: Sequence[Course]) -> Iterator[Course]:
    """A sum and a difference that go to one array, as the parts of a complex number do, may become one instruction."""
    signs: dict[object, set[str]] = {}
    for course in opened:
        for end in () if course.excess else course.ends:
            store = end if isinstance(end, ir.Assign) else parents(subject)[end]
            for write in values(subject).at.get((store.target, True), ()) if isinstance(store, ir.Assign) else ():
                if write.place.path and op.is_sum(end):
                    seen = signs.setdefault((write.place.region, parents(subject)[write.statement]), set())
                    seen.add(getattr(end, "operator", "+"))
                    if len(seen) > 1:
                        yield course


def _varies(subject: Subject, value: ir.Expr, depth: int, seen: frozenset[Access] = frozenset()) -> bool:
    """It depends on an element that the compiler cannot know, even in one given iteration."""
    model = function_model(subject)
    statement = next(one for one in ancestors(subject, value) if isinstance(one, ir.Stmt))
    for read in model.within(statement):
        if read.writes or read in seen or not value.span.covers(read.node.span):
            continue
        variable = read.place.region.variable
        is_input = read.place.depth > depth and bool(read.place.path)
        if variable and not variable.automatic and ir.element_type(variable.type).const:
            continue
        writes = sources(subject, read, depth) if read_at(subject, read.node) else []
        near = [write for write in writes if write.depth <= depth or write.nest is read.nest or not is_input]
        origins = (stored(subject, write) for write in near)
        if (is_input or near) and all(one and _varies(subject, one, depth, seen | {read}) for one in origins):
            return True
    return False


def _quoted(subject: Subject, node: ir.Node) -> str:
    return f"`{ir.excerpt(subject.function, node.span)}`"


def _hazard(subject: Subject, course: Course, where: str = "") -> Hazard:
    origin, end = course.origin, next(iter(course.ends), None)
    related = [(origin.span, "the value" if course.excess else "the product")]
    related += [(end.span, "its use" if course.excess else "the sum")] if end else []
    way = f" on its way into {_quoted(subject, end)}" if end else ""
    means, lifts = (
        ("excess precision", _LIFTS_EXCESS) if course.excess else ("a fused multiply-add", _LIFTS_CONTRACTION)
    )
    return Hazard(
        f"{means} could change how {_quoted(subject, origin)} is rounded{way}{where}; {lifts}", origin.span, related
    )


def _shared(subject: Subject, one: Course, other: Course) -> Hazard:
    hazard = _hazard(subject, one, f", since the compiler may share it with {_quoted(subject, other.origin)}")
    hazard.related = [*hazard.related, (other.origin.span, "the like product")]
    return hazard
