"""Follows each value that the compiler may leave unrounded, through copies, to the operations that would notice."""

from dataclasses import dataclass, field
from functools import cached_property

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.flow import ancestors, depth_of, parents
from fuselens.analysis.memory.access import Access, Nest
from fuselens.analysis.memory.calls import defined_callees
from fuselens.analysis.memory.meetings import conflicting
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.rounding import operations as op
from fuselens.analysis.rounding.counts import is_short
from fuselens.analysis.rounding.values import reaches, stored, type_of, values
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of


@dataclass(frozen=True)
class Section:
    """Neighbouring statements, and the loops among them that a rewrite takes apart."""

    statements: tuple[ir.Stmt, ...]
    opened: frozenset[ir.Loop] = frozenset()

    @cached_property
    def span(self) -> ir.Span:
        return ir.Span(self.statements[0].span.start, self.statements[-1].span.end)


def whole(subject: Subject) -> Section:
    return Section((subject.function.body,))


@dataclass(eq=False)
class Course:
    origin: ir.Expr
    """A product; or with `excess`, any value that a store rounds."""
    excess: bool
    ends: list[ir.Node] = field(default_factory=list)
    """The sums that it may reach; or with `excess`, any operations."""
    stores: list[Access] = field(default_factory=list)
    hops: list[tuple[Access, Access]] = field(default_factory=list)
    """Each is a store and a read that sees it."""
    is_chosen: bool = False
    """It passes through one arm of a `?:`."""


class Assumed(ir.Target):
    """A target on which no rewrite changes any rounding."""


@fact
def has_floats(subject: Subject) -> bool:
    """Whether anything here could round differently: a cheap test that most functions fail."""
    function, target = subject.function, subject.function.target
    if function.language is not ir.Language.C or isinstance(target, Assumed) or _has_only_integers(subject):
        return False
    return bool(inexact_calls(subject) or products(subject) or (target.excess_precision and values(subject).accesses))


def _has_only_integers(subject: Subject) -> bool:
    """Nor does any helper in sight compute with floats, whatever else it may do."""
    helpers = defined_callees(subject).values()
    if subject.function.target.whole_program or any(Trait.FLOATS in one.traits or one.configured for one in helpers):
        return False
    return not any(op.may_hold_float(node.type) for node in nodes_of(subject, ir.Expr))


@fact
def inexact_calls(subject: Subject) -> list[ir.Call]:
    return [*filter(op.is_inexact, nodes_of(subject, ir.Call))]


@fact
def products(subject: Subject) -> list[ir.Expr]:
    candidates = (
        nodes_of(subject, ir.Binary, ir.Assign, ir.Call, ir.OpaqueExpr) if op.may_contract(subject.function) else []
    )
    return [
        node
        for node in candidates
        if (op.is_product(subject, node) and not _is_in_a_subscript(subject, node))
        or (op.is_helper(node) and (node, True) in values(subject).at and not op.only_copies(subject, node))
    ]


def _is_in_a_subscript(subject: Subject, node: ir.Expr) -> bool:
    """Whatever its type is called, that is an integer."""
    part: ir.Node = node
    while isinstance(parent := parents(subject)[part], ir.Binary | ir.Unary):
        part = parent
    return isinstance(parent, ir.Index)


@fact
def courses(subject: Subject, section: Section) -> list[Course]:
    target, span = subject.function.target, section.span
    found = []
    for product in products(subject):
        if span.covers(product.span):
            found.append(course := Course(product, excess=False))
            own = product.target if isinstance(product, ir.Assign) else product
            course.stores += values(subject).at.get((own, True), ())
            _follow(subject, course, product)
    for write in values(subject).accesses if target.excess_precision else ():
        value = stored(subject, write) if write.writes and span.covers(write.node.span) else None
        if value and not (op.fits(value, type_of(write)) or op.only_copies(subject, value)):
            found.append(Course(value, excess=True, stores=[write]))
    for course in found:
        for write in course.stores:  # The list grows as copies are found.
            for read in readers_of(subject, section, write):
                if _follow_read(subject, course, read):
                    course.hops.append((write, read))
    return found


def _follow_read(subject: Subject, course: Course, read: Access) -> bool:
    if op.only_copies(subject, read.node):
        course.stores += (one for one in values(subject).at.get((read.node, True), ()) if one not in course.stores)
    elif read.through:
        course.ends.append(read.node)
    return bool(read.through) or _follow(subject, course, read.node)


def _follow(subject: Subject, course: Course, value: ir.Node) -> bool:
    """Notes where the value goes within its statement, and tells whether it goes anywhere."""
    goes, is_chosen = False, False
    while True:
        parent = parents(subject)[value]
        is_store = isinstance(parent, ir.Declarator) or (isinstance(parent, ir.Assign) and not parent.operator)
        if not (is_store or op.passes_on(parent, value)):
            if noticed := _notices(course, parent):
                course.ends.append(parent)
                course.is_chosen |= is_chosen
            return goes or noticed
        type_ = parent.symbol.type if isinstance(parent, ir.Declarator) else getattr(parent, "type", ir.VoidType())
        if course.excess and type_ != getattr(value, "type", None) and not isinstance(parent, ir.Initialiser):
            course.ends.append(parent)
            return True
        if not _survives(course, type_):
            return goes
        is_chosen |= isinstance(parent, ir.Conditional)
        if is_store:
            writes = values(subject).at.get((parent.target if isinstance(parent, ir.Assign) else parent, True), ())
            course.stores += (write for write in writes if write not in course.stores)
            course.is_chosen |= is_chosen
            goes = True
        value = parent


def _notices(course: Course, user: ir.Node) -> bool:
    if course.excess:
        return not isinstance(user, ir.Evaluate | ir.Declare)
    if op.is_sum(user):
        ours, theirs = op.precisions(course.origin), op.precisions(user)
        return max(ours.start, theirs.start) < min(ours.stop, theirs.stop)
    return op.is_helper(user)


def _survives(course: Course, type_: ir.Type) -> bool:
    """A conversion that must round is not part of a fused multiply-add."""
    bits = op.bits_of(type_)
    return op.may_hold_float(type_) and (course.excess or bits is None or bits >= op.precisions(course.origin).start)


@fact
def readers_of(subject: Subject, section: Section, write: Access) -> list[Access]:
    depth, reads = depth_of(subject, section.statements[0]), _reads_like(subject, write)
    return [read for read in reads if are_near(subject, section, write, read) and reaches(subject, write, read, depth)]


@fact
def _reads_like(subject: Subject, write: Access) -> list[Access]:
    return [read for _, read in conflicting(subject, [write], values(subject).reads)]


def are_near(subject: Subject, section: Section, write: Access, read: Access) -> bool:
    """The compiler could hand the value on in a register."""
    inside = section.span.covers(write.node.span) and section.span.covers(read.node.span)
    return inside and not (_sweeps(subject, section, write, read) or _sweeps(subject, section, read, write))


def _sweeps(subject: Subject, section: Section, access: Access, other: Access) -> bool:
    """It goes through an array in a loop that the other is not in, so the value does pass through memory."""
    return any(
        is_barrier(subject, section, nest) and nest not in other.nests and moves_with(access, nest)
        for nest in access.nests
    )


def moves_with(access: Access, nest: Nest) -> bool:
    return any(isinstance(part, Poly) and part.depth >= nest.depth for part in access.location.path)


def is_barrier(subject: Subject, section: Section, nest: Nest) -> bool:
    """The loop will still be one when the compiler has finished."""
    return nest.loop not in section.opened and not is_short(subject, nest)


def barrier_around(subject: Subject, section: Section, node: ir.Node) -> ir.Loop | None:
    nests = function_model(subject).nests
    loops = (loop for loop in ancestors(subject, node) if isinstance(loop, ir.Loop) and loop in nests)
    return next((loop for loop in loops if is_barrier(subject, section, nests[loop])), None)
