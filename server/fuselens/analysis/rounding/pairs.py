"""The products that may reach a sum unrounded, and those that the compiler may share."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.flow import ancestors, depth_of, parents
from fuselens.analysis.memory.access import Access, RootKind
from fuselens.analysis.rounding import operations as op
from fuselens.analysis.rounding.courses import Course, Section, are_near, barrier_around, courses, moves_with, whole
from fuselens.analysis.rounding.likeness import lookalikes
from fuselens.analysis.rounding.values import last_store, may_be_equal, read_at, sources, stored, type_of, values
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import assigned, plain_scalars


@fact
def open_courses(subject: Subject, section: Section) -> list[Course]:
    """Those that may arrive unrounded."""
    return [course for course in courses(subject, section) if course.ends and not _is_held(subject, section, course)]


@fact
def local_courses(subject: Subject) -> list[Course]:
    """The open ones of the whole function, but for those through calls into other files or a caller's memory."""

    def is_seen(access: Access) -> bool:
        variable = access.location.region.variable
        return not access.through or bool(variable and variable.automatic)

    found = []
    for course in open_courses(subject, whole(subject)):
        hops = [hop for hop in course.hops if all(map(is_seen, hop))]
        lost = {read.node for _, read in course.hops} - {read.node for _, read in hops}
        ends = [end for end in course.ends if course.excess or not (end in lost or op.is_distant(subject, end))]
        is_made_here = op.may_hold_float(course.origin.type) or any(write.node is course.origin for write, _ in hops)
        if ends and is_made_here and not op.is_distant(subject, course.origin):
            found.append(replace(course, ends=ends, hops=hops))
    return found


def _is_held(subject: Subject, section: Section, course: Course) -> bool:
    """The product goes to a store that the compiler cannot drop, so it is never part of a fused multiply-add."""
    if course.excess or course.is_chosen or op.is_helper(course.origin) or op.is_complex(course.origin.type):
        return False
    return any(stored(subject, store) is course.origin and stays(subject, section, store) for store in course.stores)


def stays(subject: Subject, section: Section, store: Access) -> bool:
    return is_last(subject, section, store) and _is_public(subject, store)


def is_last(subject: Subject, section: Section, store: Access) -> bool:
    """Each iteration sets an element of its own, and nothing in the scope overwrites it."""
    later = (one for one in same_array(subject, store) if one.writes and one.order > store.order)
    return bool(store.nest and moves_with(store, store.nest)) and not any(
        section.span.covers(one.node.span) for one in later
    )


def _is_public(subject: Subject, store: Access) -> bool:
    return not subject.function.target.whole_program and all(
        (kind is RootKind.OBJECT and isinstance(owner, ir.Symbol) and owner.storage is ir.Storage.GLOBAL)
        or (kind is RootKind.PARAMETER and not op.may_be_inlined(subject.function))
        for kind, owner in store.location.region.roots
    )


def same_array(subject: Subject, access: Access) -> Iterator[Access]:
    region = access.location.region
    for other in values(subject).accesses:
        if other.location.region.whole is region.whole or not other.location.region.roots.isdisjoint(region.roots):
            yield other


def is_register(subject: Subject, store: Access) -> bool:
    return store.location.region.variable in plain_scalars(subject)


@fact
def twins(subject: Subject, section: Section) -> list[tuple[Course, Course]]:
    """Products that the compiler may work out once for both. The first of each pair may arrive unrounded."""
    return [*twins_among(subject, section, lambda *_: True)]


def twins_among(
    subject: Subject, section: Section, is_wanted: Callable[[Course, Course], bool]
) -> Iterator[tuple[Course, Course]]:
    """One at a time, since comparing all the products of a long function is slow."""
    opened = set(open_courses(subject, section))
    groups: dict[ir.Loop | None, list[Course]] = {}
    for course in courses(subject, section) if opened else ():
        if not course.excess:
            groups.setdefault(barrier_around(subject, section, course.origin), []).append(course)
    for pair in (pair for group in groups.values() for pair in _likely_pairs(subject, section, group, opened)):
        wanted = [(one, other) for one, other in (pair, pair[::-1]) if one in opened and is_wanted(one, other)]
        first, second = pair[0].origin, pair[1].origin
        if wanted and not first.span.overlaps(second.span) and may_be_equal(subject, first, second, section.span):
            yield from wanted


def _likely_pairs(
    subject: Subject, section: Section, group: list[Course], opened: set[Course]
) -> Iterator[tuple[Course, Course]]:
    """Those with an open course in them whose factors do not plainly differ, in the order of the text."""
    open_places = {at for at, course in enumerate(group) if course in opened}
    alike = lookalikes(subject, [course.origin for course in group], section.span) if open_places else []
    for at, others in enumerate(alike):
        partners = others if at in open_places else others & open_places
        yield from ((group[at], group[other]) for other in sorted(partners) if other > at)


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


def is_straight(subject: Subject, write: Access, read: Access) -> bool:
    return last_store(subject, read) is write and _share_a_block(subject, write.node, read.node)


def are_alongside(subject: Subject, one: ir.Expr, other: ir.Expr) -> bool:
    return ir.same_expression(one, other) and _share_a_block(subject, one, other)


def steadying_hops(
    subject: Subject, section: Section, value: ir.Node, seen: frozenset[Access] = frozenset()
) -> list[tuple[Access, Access]] | None:
    """The stores and reads by which the value is, on some path, the same in every iteration; None if it never is.

    The compiler works such a product out early, away from its sum. A zero from before the loop changes nothing.
    """
    if (read := read_at(subject, value)) and read not in seen:
        near = [
            one
            for one in sources(subject, read, depth_of(subject, section.statements[0]))
            if are_near(subject, section, one, read)
        ]
        for write in near:
            origin = stored(subject, write)
            if _may_be_skipped(subject, write, read):
                return [(write, read)]
            if origin and not (write.depth < read.depth and getattr(origin, "value", None) == 0):
                further = steadying_hops(subject, section, origin, seen | {read})
                if further is not None:
                    return [(write, read), *further]
        is_fixed = not (read.nest and moves_with(read, read.nest)) and not any(one.nest for one in near)
        return [] if is_fixed and (read.nest or not read.location.path) else None
    if isinstance(value, ir.Conditional):
        arms = (steadying_hops(subject, section, arm, seen) for arm in (value.then, value.otherwise))
        return next((hops for hops in arms if hops is not None), None)
    if read or isinstance(value, ir.Index | ir.Member):
        return None
    if isinstance(value, ir.Name):
        loop = next((one for one in ancestors(subject, value) if isinstance(one, ir.Loop)), None)
        return None if loop and value.symbol in assigned(subject, loop) else []
    found = []
    for part in op.operands(value):
        if (hops := steadying_hops(subject, section, part, seen)) is None:
            return None
        found += hops
    return found


def _may_be_skipped(subject: Subject, write: Access, read: Access) -> bool:
    """A scalar in the element's place would start at zero, for the path that the compiler sees around the store."""
    branches = (one for one in ancestors(subject, write.node) if isinstance(one, ir.If) and not one.otherwise)
    is_guarded = any(not branch.span.covers(read.node.span) for branch in branches)
    return is_guarded and write.nest is read.nest and not last_store(subject, read)


def narrowing_hops(subject: Subject, section: Section, course: Course) -> Iterator[tuple[Access, Access]]:
    """A product and a sum of different widths fuse once the wider one turns out to have only narrow operands."""
    depth = depth_of(subject, section.statements[0])
    for end in () if course.excess else course.ends:
        widths = [op.bits_of(getattr(node, "type", ir.VoidType())) for node in (course.origin, end)]
        if not (widths[0] and widths[1]) or widths[0] == widths[1]:
            continue
        wider = course.origin if widths[0] > widths[1] else end
        for read in filter(None, (read_at(subject, op.bare(part)) for part in op.operands(wider))):
            for write in sources(subject, read, depth):
                value = stored(subject, write)
                is_wide = isinstance(value, ir.Binary | ir.Call) and op.bits_of(value.type) == op.bits_of(type_of(read))
                if not is_wide and are_near(subject, section, write, read):
                    yield write, read
