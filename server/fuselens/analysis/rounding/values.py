"""Which store a floating-point read may see, and which two expressions a compiler may find equal."""

from collections import defaultdict

from fuselens import ir
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.memory.access import WORLD, Access
from fuselens.analysis.memory.meetings import conflicting, grouped
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.polyhedral.dependences import common_loops, dependences
from fuselens.analysis.rounding.operations import (
    bare,
    is_distant,
    is_helper,
    is_product,
    may_hold_float,
    only_copies,
    operands,
)
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

DEEPEST_COMPARISON = 6
TOLERANCE = 1e-6
"""Numbers that are this close, for their size, may be the same `float`."""


def type_of(access: Access) -> ir.Type:
    node = access.node
    if isinstance(node, ir.Declarator):
        return node.symbol.type
    return node.type if isinstance(node, ir.Expr) and not access.through else ir.UnknownType()


def _may_move_floats(subject: Subject, access: Access) -> bool:
    if (
        access.location.region.roots == WORLD
        or access.volatile
        or access.touch.alias_class.startswith(("int", "pointer"))
    ):
        return False
    if access.through:
        return only_copies(subject, access.node) or (is_helper(access.node) and not is_distant(subject, access.node))
    return may_hold_float(type_of(access))


class Values:
    """The accesses that may move floating-point values."""

    def __init__(self, subject: Subject) -> None:
        self.accesses = [one for one in function_model(subject).accesses if _may_move_floats(subject, one)]
        self.reads = grouped(access for access in self.accesses if not access.writes)
        self.writes = grouped(access for access in self.accesses if access.writes)
        self.at: dict[tuple[ir.Node, bool], list[Access]] = defaultdict(list)
        """By their node, and by whether they write."""
        for access in self.accesses:
            self.at[access.node, access.writes].append(access)


@fact
def values(subject: Subject) -> Values:
    return Values(subject)


def stored(subject: Subject, write: Access) -> ir.Expr | None:
    """For `x += y` that is the whole assignment, and for a call the call."""
    node = write.node
    if isinstance(node, ir.Declarator):
        return node.value
    store = node if write.through else parents(subject)[node]
    if isinstance(store, ir.Assign) and not store.operator:
        return store.value
    return store if isinstance(store, ir.Expr) else None


@fact
def _writes_like(subject: Subject, access: Access) -> list[Access]:
    return [write for write, _ in conflicting(subject, values(subject).writes, [access])]


@fact
def last_store(subject: Subject, read: Access) -> Access | None:
    """The latest store to the very same place that always runs before the read."""
    around = set(ancestors(subject, read.node))
    earlier = (
        write
        for write in _writes_like(subject, read)
        if write.order < read.order and write.location == read.location and not (write.through or write.partial)
        if parents(subject).get(write.statement) in around and isinstance(write.statement, ir.Evaluate | ir.Declare)
        if _always_with(write, read)
    )
    return None if nodes_of(subject, ir.Goto) else max(earlier, key=lambda write: write.order, default=None)


@fact
def _next_store(subject: Subject, write: Access) -> Access | None:
    """A later store of its block that always overwrites it."""
    block = parents(subject).get(write.statement)
    later = (
        other
        for other in _writes_like(subject, write)
        if other.order > write.order and other.location == write.location and not (other.through or other.partial)
        if parents(subject).get(other.statement) is block and isinstance(other.statement, ir.Evaluate)
        if other.nest is write.nest and _always_with(other, write)
    )
    return None if nodes_of(subject, ir.Goto) else min(later, key=lambda other: other.order, default=None)


def _always_with(store: Access, other: Access) -> bool:
    return store.doubts <= other.doubts and set(store.guards) <= set(other.guards)


@fact
def reaches(subject: Subject, write: Access, read: Access, depth: int) -> bool:
    """Within one iteration of the `depth` outermost loops. A compiler forwards no store that only may overlap."""
    if last := last_store(subject, read):
        comes_round = len(common_loops(write, read)) > len(common_loops(last, read))
        if not (last.order <= write.order < read.order or comes_round):
            return False
    if (later := _next_store(subject, write)) and not write.order < read.order < later.order:
        return False
    if write is last or (write.location.region.whole is read.location.region.whole and nodes_of(subject, ir.Goto)):
        return True
    found = dependences(write, read, subject)
    return any(not one.assumption and (one.carrier is None or one.carrier.depth > depth) for one in found)


@fact
def sources(subject: Subject, read: Access, depth: int) -> list[Access]:
    return [write for write in _writes_like(subject, read) if reaches(subject, write, read, depth)]


def read_at(subject: Subject, value: ir.Node) -> Access | None:
    return next((read for read in values(subject).at.get((value, False), ()) if not read.through), None)


@fact
def may_be_equal(subject: Subject, one: ir.Expr, other: ir.Expr, span: ir.Span, depth: int = 0) -> bool:
    """But for their signs, in some two iterations of the loops in `span`, once copies are seen through."""
    one, other = bare(one), bare(other)
    if one is other or depth > DEEPEST_COMPARISON:
        return True

    def equal(ours: ir.Expr, theirs: ir.Expr, further: int = 0) -> bool:
        return may_be_equal(subject, ours, theirs, span, depth + further)

    reads = read_at(subject, one), read_at(subject, other)
    for read, rest in zip(reads, (other, one), strict=True):
        if read and (origin := _only_value(subject, read, span)):
            return equal(origin, rest, 1)
    if reads[0] and reads[1] and _may_be_one_place(reads[0], reads[1]):
        return True
    if any(reads):
        copied = (
            (w, rest) for r, rest in zip(reads, (other, one), strict=True) if r for w in _copied(subject, r, span)
        )
        return any(equal(value, rest, 1) for value, rest in copied) or _may_be_one_number(one, other)
    if all(is_product(subject, side) for side in (one, other)):
        ours, theirs = _factors(one), _factors(other)
        if any(map(is_helper, (one, other))):
            return any(equal(a, b) for a in ours for b in theirs if may_hold_float(a.type) or may_hold_float(b.type))
        if any(getattr(side, "operator", "") in ("/", "+") for side in (one, other)):
            return any(equal(a, b) for a in ours for b in theirs) and _has_constant(one) and _has_constant(other)
        return any(
            equal(ours[0], a) and equal(ours[-1], b) for a, b in ((theirs[0], theirs[-1]), (theirs[-1], theirs[0]))
        )
    if isinstance(one, ir.Literal | ir.Name) or isinstance(other, ir.Literal | ir.Name):
        return _may_be_one_number(one, other)
    if isinstance(one, ir.Index) and isinstance(other, ir.Index):
        return equal(one.base, other.base)
    ours, theirs = operands(one), operands(other)
    if len({_label(one), _label(other)}) > 1 or len(ours) != len(theirs):
        return False
    return all(map(equal, ours, theirs)) or all(map(equal, ours, reversed(theirs)))


def _label(value: ir.Expr) -> object:
    return getattr(value, "operator", None) or getattr(value, "function", None) or getattr(value, "name", type(value))


def _factors(product: ir.Expr) -> list[ir.Expr]:
    """`pow(x, 2)` has one, twice."""
    return operands(product)[:1] if isinstance(product, ir.Call) and not is_helper(product) else operands(product)


def _has_constant(product: ir.Expr) -> bool:
    """`x / 2` is `x * 0.5`, and `x + x` is `2 * x`."""
    is_scaled = any(isinstance(bare(part), ir.Literal | ir.Name) for part in operands(product))
    return is_scaled or getattr(product, "operator", "") != "*"


@fact
def _only_value(subject: Subject, read: Access, span: ir.Span) -> ir.Expr | None:
    """What a scalar was just set to."""
    last = None if read.location.path else last_store(subject, read)
    is_only = last and span.covers(last.node.span) and sources(subject, read, 0) == [last]
    return stored(subject, last) if last and is_only else None


@fact
def _copied(subject: Subject, read: Access, span: ir.Span) -> list[ir.Expr]:
    """The values that earlier stores in the span, or constants anywhere, may have left in the place."""
    earlier = (
        w for w in _writes_like(subject, read) if w.order < read.order and w.location.region is read.location.region
    )
    found = filter(None, (stored(subject, write) for write in earlier if not write.through))
    return [value for value in found if span.covers(value.span) or isinstance(bare(value), ir.Literal | ir.Name)]


def copies(subject: Subject, read: Access, span: ir.Span) -> list[ir.Expr]:
    """The values that `may_be_equal` sees through a read."""
    origin = _only_value(subject, read, span)
    return [origin] if origin else _copied(subject, read, span)


def _may_be_one_place(one: Access, other: Access) -> bool:
    if one.location.region.name != other.location.region.name:
        return False
    inner = one.nest.counter if one.nest and one.nest is other.nest else None
    for ours, theirs in zip(one.location.path, other.location.path, strict=False):
        if not (isinstance(ours, Poly) and isinstance(theirs, Poly)):
            if ours != theirs:
                return False
        elif (
            (ours - theirs).number and not ours.coefficient(inner).terms if inner else _are_other_numbers(ours, theirs)
        ):
            return False
    return True


def _are_other_numbers(one: Poly, other: Poly) -> bool:
    return None not in (one.number, other.number) and one.number != other.number


def _may_be_one_number(one: ir.Expr, other: ir.Expr) -> bool:
    """Integer variables may be the indices of two loops, and a named constant may have any value."""
    if isinstance(one, ir.Literal) and isinstance(other, ir.Literal):
        numbers = [side.value for side in (one, other) if not isinstance(side.value, str)]
        return len(numbers) == 2 and abs(numbers[0] - numbers[1]) <= TOLERANCE * abs(numbers[0])
    if is_constant(one) and is_constant(other):
        return True
    if not (isinstance(one, ir.Name) and isinstance(other, ir.Name)):
        return False
    return one.symbol is other.symbol or all(isinstance(side.type, ir.IntType) for side in (one, other))


def is_constant(value: ir.Expr) -> bool:
    if isinstance(value, ir.Name):
        is_fixed = value.type.const and value.symbol.storage is not ir.Storage.PARAMETER
        return is_fixed or value.symbol.storage in (ir.Storage.CONSTANT, ir.Storage.UNDECLARED)
    return isinstance(value, ir.Literal)
