"""How threads combine what a loop accumulates: by a clause, through a local variable, or by atomic updates."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.effects import changes_state
from fuselens.analysis.flow import parents
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Access, Assumption, Location
from fuselens.analysis.memory.meetings import conflicting, meetings
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.reductions import BOOL, Reduction, is_truth_value
from fuselens.analysis.refusal import Refused
from fuselens.analysis.sharing.arrival import Arrival, arrival
from fuselens.analysis.sharing.cells import (
    Presence,
    assumed_apart,
    can_declare,
    has_a_value,
    is_replaceable,
    may_be_misaligned,
    presence,
    shares_storage,
    text_outside,
)
from fuselens.analysis.sharing.copies import has_known_size
from fuselens.analysis.sharing.decisions import assumed_unchanged
from fuselens.analysis.sharing.sections import Section, behind_pointer, whole_array
from fuselens.analysis.sharing.selections import Finding, Flag, Search, number_of
from fuselens.analysis.sharing.teams import may_be_shared
from fuselens.analysis.stack.objects import size_of_type
from fuselens.analysis.subject import Subject
from fuselens.analysis.thread_arithmetic import first_value
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars


class Role(Enum):
    VALUE = auto()
    """It is loaded from the cell before the loop, and stored there after it."""
    CHANGE = auto()
    """It starts at zero, and is joined to the cell afterwards unless it is still zero."""
    RAISED = auto()
    """It says whether the loop would have set the flag."""
    WINNER = auto()
    """It takes what a search stores beside its extreme, for a cell that may have no value yet."""
    POINTER = auto()
    """It points to a row, or to what a member holds."""


@dataclass(frozen=True, eq=False)
class StandIn:
    """A local variable in the place of something that no clause can name."""

    role: Role
    reduction: Reduction
    text: str
    """What it stands for."""
    nodes: tuple[ir.Node, ...]
    """What it replaces in the loop."""


class Item(NamedTuple):
    """One item in the list of a `reduction` clause."""

    operator: str
    variable: ir.Symbol | StandIn
    section: str = ""


@dataclass
class Accumulators:
    items: list[Item] = field(default_factory=list)
    stand_ins: list[StandIn] = field(default_factory=list)
    atomics: list[ir.Stmt] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    unset: set[ir.Expr] = field(default_factory=set)
    """What the searches set that may have no value before the loop, and so must not be copied."""
    assumptions: list[str] = field(default_factory=list)
    apart: set[Assumption] = field(default_factory=set)
    tests: list[str] = field(default_factory=list)
    """Unless these hold, the loop does nothing and a section would be empty."""
    needs_iteration: bool = False
    """Some cell is known to exist only if the loop is not empty."""
    size: int = 0
    """The bytes of the arrays that each thread gets a copy of."""


def accumulators(
    subject: Subject, loop: CountedLoop, reductions: Sequence[Reduction], in_lanes: bool, atomically: bool
) -> Accumulators:
    """`atomically`: arrays are updated in place where they can be, instead of being copied. Raises `Refused`."""
    planner, groups = _Planner(subject, loop, reductions, in_lanes, atomically), dict[Hashable, list[Reduction]]()
    for reduction in reductions:
        if isinstance(reduction, Flag):
            planner.flag(reduction)
        elif isinstance(reduction, Finding):
            planner.finding(reduction)
        else:
            groups.setdefault(reduction.holder, []).append(reduction)
    for group in groups.values():
        planner.accumulate(group)
    return planner.found


class _Planner:
    def __init__(
        self, subject: Subject, loop: CountedLoop, reductions: Sequence[Reduction], in_lanes: bool, atomically: bool
    ) -> None:
        self._subject, self._loop, self._in_lanes, self._atomically = subject, loop, in_lanes, atomically
        self._reduced = {access for reduction in reductions for access in reduction.accesses}
        self._inside = {one.symbol for one in nodes_of(subject, ir.Declarator, within=loop.node)}
        self.found = Accumulators()

    def flag(self, flag: Flag) -> None:
        variable = self._variable(flag)
        is_tested = not all(access.writes for access in flag.accesses)
        is_set = is_tested or has_a_value(self._subject, self._loop, _first(flag).location)
        is_direct = is_set and (is_tested or not self._is_shared(flag))
        if variable and is_direct and (operator := _flag_operator(self._subject, self._loop, flag, variable)):
            self._keep_from_team(flag)
            self.found.items.append(Item(operator, variable))
            return
        if is_tested:
            raise Refused(f"the loop tests `{self._quote(flag.target)}`, which is not known to start as 0 or 1")
        stores = tuple(parents(self._subject)[access.node] for access in _in_order(flag.accesses))
        is_written = all(store.origin is ir.Origin.WRITTEN for store in stores)
        text = text_outside(self._subject, self._loop, flag.target, is_place=True)
        if not (text and is_written and text_outside(self._subject, self._loop, flag.value)):
            raise self._unnamed(flag)
        self._require_alone(flag)
        self._reduce_into(StandIn(Role.RAISED, flag, text, stores), "|")

    def finding(self, finding: Finding) -> None:
        search, subject = finding.search, self._subject
        if self._in_lanes:
            raise Refused(f"no clause of `omp simd` keeps `{self._quote(search.stores[-1].target)}` with its extreme")
        parts = [search.branch, *search.branch.then.statements]
        is_visible = search.held in search.mentions or is_replaceable(
            subject, self._loop, [search.held, *search.mentions]
        )
        if not is_visible or any(part.origin is not ir.Origin.WRITTEN for part in parts):
            raise Refused("a macro hides the comparison that the threads must repeat", search.branch.span)
        if not (can_declare(subject, finding.target.type) and can_declare(subject, self._loop.index.type)):
            raise Refused(f"the type of `{self._quote(finding.target)}` or of the index cannot be written out")
        is_set = has_a_value(subject, self._loop, _first(finding).location)
        is_compared = not all(access.writes for access in finding.accesses)
        self.found.needs_iteration |= is_compared and not is_set
        if not (is_set or is_compared):
            self.found.unset.add(finding.target)
        if not self._variable(finding):
            if not (text := self._cell_text(finding)):
                raise self._unnamed(finding)
            self._require_alone(finding)
            if is_set or is_compared:
                self._rely_on(finding.target, _first(finding).location, text)
            role = Role.VALUE if is_set or is_compared else Role.WINNER
            self.found.stand_ins.append(StandIn(role, finding, text, _nodes(finding)))
        if search not in self.found.searches:
            self.found.searches.append(search)

    def accumulate(self, group: list[Reduction]) -> None:
        """For the reductions into one variable, array or member."""
        for reduction in group:
            _require_combinable(self._subject, reduction, self._quote(reduction.target))
            self._keep_from_team(reduction)
        if len(group) == 1 and (variable := self._variable(group[0])):
            self.found.items.append(Item(group[0].operator, variable))
            self.found.needs_iteration |= arrival(self._subject, self._loop.node, variable) is Arrival.EITHER
        elif not (
            self._as_element(group)
            or self._as_scalars(group)
            or (self._atomically and self._as_atomic(group))
            or self._as_array(group)
            or self._as_atomic(group)
        ):
            raise Refused(self._why_not(group))

    def _as_element(self, group: list[Reduction]) -> bool:
        """`reduction(+:sum[k:1])`. Under `omp simd`, gcc 12 adds to the wrong cell."""
        reduction, target = group[0], group[0].target
        base, index = _parts(target)
        if len(group) > 1 or not isinstance(base, ir.Name) or self._in_lanes or not self._owns(base, group):
            return False
        start = text_outside(self._subject, self._loop, index) if index else "0"
        is_negative = index and (value := self._loop.model.values.get(index)) and value.offset < 0
        if not start or is_negative or not self._is_fixed(reduction) or not self._is_alone(reduction.accesses):
            return False
        if (known := presence(self._subject, self._loop, target, _first(reduction).location)) is Presence.UNKNOWN:
            return False
        self.found.needs_iteration |= known is Presence.UNLESS_EMPTY
        start = "" if start == "0" else f"({start})" if re.search("[?,]", start) else start
        self.found.items.append(Item(reduction.operator, base.symbol, f"[{start}:1]"))
        return True

    def _as_scalars(self, group: list[Reduction]) -> bool:
        texts = [text for one in group if self._is_fixed(one) and (text := self._cell_text(one))]
        if len(texts) < len(group) or not all(self._is_alone(one.accesses) for one in group):
            return False
        for reduction, text in zip(group, texts, strict=True):
            target, first = reduction.target, _first(reduction)
            is_unknown = presence(self._subject, self._loop, target, first.location) is Presence.UNKNOWN
            from_zero = is_unknown and reduction.operator in ("+", "|", "^") and isinstance(target.type, ir.IntType)
            if not from_zero:
                self._rely_on(target, first.location, text)
            role = Role.CHANGE if from_zero else Role.VALUE
            self._reduce_into(StandIn(role, reduction, text, _nodes(reduction)), reduction.operator)
        return True

    def _as_array(self, group: list[Reduction]) -> bool:
        accesses = _in_order(access for one in group for access in one.accesses)
        if self._in_lanes or group[0].target.type == BOOL or any(one.operator != group[0].operator for one in group):
            return False
        if not (found := self._through_pointer(group[0], accesses) or self._by_name(group, accesses)):
            return False
        variable, section = found
        self.found.items.append(Item(group[0].operator, variable, section.subscripts))
        self.found.size += section.size
        self.found.assumptions += section.assumptions
        self.found.tests += filter(None, [section.test])
        self.found.needs_iteration |= section.needs_iteration
        return True

    def _by_name(self, group: list[Reduction], accesses: list[Access]) -> tuple[ir.Symbol, Section] | None:
        subject, array = self._subject, _array_of(group[0].target)
        if not (isinstance(array, ir.Name) and self._owns(array, group) and self._has_all_of(accesses, 0)):
            return None
        if not isinstance(array.type, ir.PointerType):
            return (array.symbol, whole_array(subject, array.type)) if has_known_size(subject, array.symbol) else None
        section = behind_pointer(subject, self._loop, accesses) if ir.is_scalar(array.type.target) else None
        return (array.symbol, section) if section else None

    def _through_pointer(self, reduction: Reduction, accesses: list[Access]) -> tuple[StandIn, Section] | None:
        """For one row, or for a member that is an array or a pointer."""
        subject, loop, array = self._subject, self._loop, _parts(reduction.target)[0]
        nodes, place = dict.fromkeys(one.node for one in accesses), accesses[0].location
        bases = [node.base for node in nodes if isinstance(node, ir.Index)]
        if not isinstance(array, ir.Index | ir.Member) or len(bases) < len(nodes) or shares_storage(place):
            return None
        is_array = isinstance(array.type, ir.ArrayType)
        text = text_outside(subject, loop, array, is_place=is_array)
        is_one = all(ir.same_expression(base, array) for base in bases) and is_replaceable(subject, loop, bases)
        if not (text and is_one and can_declare(subject, reduction.target.type)):
            return None
        if _lacks_alignment(subject, reduction.target):
            return None
        if not self._has_all_of(accesses, len(place.path) - 1 if is_array else 0):
            return None
        if is_array and not _may_be_longer(subject, array):
            section: Section | None = Section(f"[:sizeof {text} / sizeof {text}[0]]", size_of_type(subject, array.type))
            self._rely_on(array, Location(place.region, place.path[:-1]), text)
        else:
            section = None if is_array else behind_pointer(subject, loop, accesses)
        if section is None:
            return None
        self.found.stand_ins.append(StandIn(Role.POINTER, reduction, text, tuple(bases)))
        return self.found.stand_ins[-1], section

    def _as_atomic(self, group: list[Reduction]) -> bool:
        own = {access for one in group for access in one.accesses}
        statements = [atomic_statement(self._subject, one, own) for one in _in_order(own) if one.writes]
        if self._in_lanes or not all(statements) or not self._is_apart(own, self._reduced - own):
            return False
        self.found.atomics += filter(None, statements)
        return True

    def _why_not(self, group: list[Reduction]) -> str:
        target, first = group[0].target, _first(group[0])
        array = _array_of(target)
        if shares_storage(first.location):
            cause = "it may be a bit-field or lie in a union, which no clause can name"
        elif _lacks_alignment(self._subject, target):
            cause = "it may lie in a packed struct, where no pointer can lead"
        elif target.type == BOOL and not all(map(self._is_fixed, group)):
            cause = "clang cannot compile a reduction into an array of `_Bool`"
        elif self._in_lanes and not all(map(self._is_fixed, group)):
            cause = "clang gives all lanes one copy of an array, and so loses updates"
        elif array and isinstance(array.type, ir.PointerType) and self._has_all_of(group[0].accesses, 0):
            cause = f"nothing here says how many elements of `{self._quote(array)}` an array section must hold"
        else:
            cause = "a clause can name only a variable or one section of it, which the loop must use for nothing else"
        other = "" if self._in_lanes else ", and `omp atomic` does not take this update"
        return (
            f"`{self._quote(target)}` needs a copy in each {'lane' if self._in_lanes else 'thread'}, but {cause}{other}"
        )

    def _variable(self, reduction: Reduction) -> ir.Symbol | None:
        """The accumulator, if the loop always names it."""
        target = reduction.target
        if not isinstance(target, ir.Name) or not all(isinstance(node, ir.Name) for node in _nodes(reduction)):
            return None
        if target.symbol in self._inside:
            raise Refused(f"no clause can name `{target.symbol.name}`, which is a static inside the loop")
        if target.symbol not in plain_scalars(self._subject):
            self._require_alone(reduction)
        return target.symbol

    def _cell_text(self, reduction: Reduction) -> str | None:
        """The text of a cell that a scalar can stand in for."""
        subject, target = self._subject, reduction.target
        if shares_storage(_first(reduction).location) or not can_declare(subject, target.type):
            return None
        is_visible = is_replaceable(subject, self._loop, _nodes(reduction))
        has_effects = any(changes_state(subject, node) for node in _nodes(reduction))
        return text_outside(subject, self._loop, target, is_place=True) if is_visible and not has_effects else None

    def _reduce_into(self, stand_in: StandIn, operator: str) -> None:
        self.found.stand_ins.append(stand_in)
        self.found.items.append(Item(operator, stand_in))

    def _rely_on(self, place: ir.Expr, at: Location, text: str) -> None:
        """The new code loads and stores the place, even if the loop would not."""
        known = presence(self._subject, self._loop, place, at)
        self.found.needs_iteration |= known is not Presence.ALWAYS
        if known is Presence.UNKNOWN:
            self.found.assumptions.append(f"{text} exists even if no iteration updates it")

    def _is_shared(self, reduction: Reduction) -> bool:
        store = next(one for one in _in_order(reduction.accesses) if one.writes)
        return self._in_lanes and self._is_fixed(reduction) and may_be_shared(self._subject, self._loop, store)

    def _keep_from_team(self, reduction: Reduction) -> None:
        """The new code must store the cell only where the loop does, if other threads may use it."""
        if not self._is_shared(reduction):
            return
        if any(one.writes and (one.guards, one.doubts) == self._loop.entry for one in reduction.accesses):
            self.found.needs_iteration = True
        else:
            self.found.assumptions.append(f"no other thread uses {self._quote(reduction.target)} while the loop runs")

    def _owns(self, base: ir.Name, group: list[Reduction]) -> bool:
        """Whether the name stays the same, and stands in the loop for these reductions alone."""
        nodes = {node for one in group for node in _nodes(one)}
        bases = {_array_of(node) if isinstance(node, ir.Index) else _parts(node)[0] for node in nodes}
        names = {
            name for name in nodes_of(self._subject, ir.Name, within=self._loop.node) if name.symbol is base.symbol
        }
        if base.symbol in self._inside or base.symbol.obscured or base.type.volatile or names != bases:
            return False
        return (
            assumed_unchanged(self._subject, self._loop.model, base, self._loop.accesses, self._loop.nest) is not None
        )

    def _has_all_of(self, own: Iterable[Access], steps: int) -> bool:
        """Whether no other access may touch the array that this many steps of their paths lead to.

        Joining the copies writes cells that the loop does not.
        """
        own = set(own)
        stores = [access for access in own if access.writes]
        for store, other in conflicting(self._subject, stores, (a for a in self._loop.accesses if a not in own)):
            array = replace(store, location=Location(store.location.region, store.location.path[:steps]))
            for meeting in meetings(self._subject, array, other, self._loop.nest.depth - 1):
                if meeting.assumption is None:
                    return False
        return True

    def _is_fixed(self, reduction: Reduction) -> bool:
        return _first(reduction).location.depth < self._loop.nest.depth

    def _is_alone(self, own: frozenset[Access]) -> bool:
        return self._is_apart(own, [access for access in self._loop.accesses if access not in own])

    def _is_apart(self, own: Iterable[Access], others: Iterable[Access]) -> bool:
        assumed = assumed_apart(self._subject, self._loop, own, others)
        self.found.apart |= assumed or set()
        return assumed is not None

    def _require_alone(self, reduction: Reduction) -> None:
        if not self._is_alone(reduction.accesses):
            raise Refused(f"the loop may also reach `{self._quote(reduction.target)}` in another way")

    def _unnamed(self, reduction: Reduction) -> Refused:
        text = self._quote(reduction.target)
        return Refused(f"no clause can name `{text}`, and no local variable can be written in its place")

    def _quote(self, node: ir.Node) -> str:
        return ir.excerpt(self._subject.function, node.span)


def _in_order(accesses: Iterable[Access]) -> list[Access]:
    return sorted(accesses, key=lambda access: access.order)


def _first(reduction: Reduction) -> Access:
    return _in_order(reduction.accesses)[0]


def _nodes(reduction: Reduction) -> tuple[ir.Node, ...]:
    return tuple(dict.fromkeys(access.node for access in _in_order(reduction.accesses)))


def _may_be_longer(subject: Subject, array: ir.Expr) -> bool:
    """A member of no length, or of one element, may run on past the end of its struct."""
    type_ = array.type
    assert isinstance(type_, ir.ArrayType)
    return type_.length is None or size_of_type(subject, type_) <= size_of_type(subject, type_.element)


def _lacks_alignment(subject: Subject, cell: ir.Expr) -> bool:
    return size_of_type(subject, cell.type) > 1 and may_be_misaligned(subject, cell)


def _parts(element: ir.Node) -> tuple[ir.Expr | None, ir.Expr | None]:
    """The base and the subscript of `p[k]` or of `*p`."""
    match element:
        case ir.Index(base=base, index=index):
            return base, index
        case ir.Unary(operator="*", operand=base):
            return base, None
    return None, None


def _array_of(element: ir.Node) -> ir.Expr | None:
    """The `h` of `h[a][b]`, or the `s->h` of `s->h[a]`."""
    if not isinstance(element, ir.Index):
        return None
    return (_array_of(element.base) if isinstance(element.base.type, ir.ArrayType) else None) or element.base


def atomic_statement(subject: Subject, write: Access, own: set[Access]) -> ir.Stmt | None:
    """The statement of an update, if it has a form that `omp atomic` takes and that needs no library."""
    store, target, statement = parents(subject)[write.node], write.node, write.statement
    assert isinstance(target, ir.Expr)
    is_native = isinstance(target.type, ir.IntType | ir.FloatType) and 1 < (target.type.bits or 0) <= 64
    if not is_native or getattr(target.type, "complex", False) or getattr(target.type, "enumeration", False):
        return None
    if shares_storage(write.location) or _lacks_alignment(subject, target) or changes_state(subject, target):
        return None
    # gcc takes no parentheses around the update, and a macro may hold some.
    is_bare = not subject.function.text[store.span.end : statement.span.end].lstrip().startswith(")")
    if not is_bare or any(part.origin is not ir.Origin.WRITTEN for part in (statement, store)):
        return None
    if isinstance(store, ir.Assign) and not store.operator:
        value, nodes = store.value, {access.node for access in own}
        is_binary = isinstance(value, ir.Binary) and value.operator not in ("&&", "||")
        sides = (
            [side for side in ir.children(value) if isinstance(side, ir.Expr) and side in nodes] if is_binary else []
        )
        if len(sides) != 1 or not ir.same_expression(sides[0], target):
            return None
    return statement if isinstance(statement, ir.Evaluate) and statement.expression is store else None


def _require_combinable(subject: Subject, reduction: Reduction, text: str) -> None:
    """Joining the threads' results saturates nothing, and leaves the value as it was if no iteration runs."""
    target, is_logical = reduction.target, reduction.operator in ("&&", "||")
    if target.type == BOOL:
        if not is_logical and reduction.operator not in ("&", "|"):
            raise Refused(f"`{text}` is a `_Bool`, so the order of its updates by `{reduction.operator}` may matter")
    elif is_logical and not (
        isinstance(target, ir.Name) and all(map(_is_truth_value, _values(subject, target.symbol)))
    ):
        raise Refused(f"a reduction by `{reduction.operator}` would turn any other value of `{text}` into 0 or 1")


def _flag_operator(subject: Subject, loop: CountedLoop, flag: Flag, variable: ir.Symbol) -> str:
    """`&` clears a flag whatever it held. `|` sets one only if it held zero or the same value."""
    if not isinstance(variable.type, ir.IntType) or variable.type.enumeration:
        return ""
    if number_of(flag.value) == 0:
        return "&&" if variable.type == BOOL else "&"
    if variable.type == BOOL:
        return "|" if number_of(flag.value) else ""

    def is_covered(value: ir.Expr | None) -> bool:
        is_same = value is not None and ir.same_expression(value, flag.value)
        return is_same or number_of(value) == 0 or (number_of(flag.value) == 1 and _is_truth_value(value))

    is_clear = first_value(subject, loop.node, flag.target) == (0, 0)
    return "|" if is_clear or all(map(is_covered, _values(subject, variable))) else ""


def _values(subject: Subject, symbol: ir.Symbol) -> list[ir.Expr | None]:
    """All that the variable is ever set to. None stands for a value that is not known."""
    if symbol not in plain_scalars(subject) or symbol.storage is not ir.Storage.LOCAL:
        return [None]
    accesses = function_model(subject).accesses
    targets = (access.node for access in accesses if access.writes and access.location.region.variable is symbol)
    stores = (node if isinstance(node, ir.Declarator) else parents(subject)[node] for node in targets)
    return [None if getattr(store, "operator", "") else getattr(store, "value", None) for store in stores]


def _is_truth_value(value: ir.Expr | None) -> bool:
    return value is not None and (is_truth_value(value) or number_of(value) in (0, 1))
