"""The state of a symbolic run: what each variable holds, what is known to be true, and what has been accessed."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from fuselens import ir
from fuselens.analysis.conditionals import choices
from fuselens.analysis.memory.access import (
    ANYTHING,
    UNKNOWN,
    Access,
    Guard,
    Guards,
    Location,
    Model,
    Nest,
    Region,
    Root,
    RootKind,
    Row,
    Touch,
)
from fuselens.analysis.memory.arithmetic import Arithmetic, is_doubted, is_whole, limits_of, unwrapped
from fuselens.analysis.memory.calls import calls_that_store_otherwise
from fuselens.analysis.memory.history import Update, Value, written_in
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.memory.presumption import Presumption
from fuselens.analysis.memory.roots import Roots, pointers, touch_of
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import assigned, holds_volatile, plain_scalars

_FUNCTION = re.compile(r"^.*\.c\.(?=\w+$)|^[^@]*\.|^\w+@extern\.")
"""What stands before the name of a static local variable, as in `filter.state` or `filter@dsp.c.state`."""
_BORROWED = frozenset({"borrowed"})
"""Marks the symbol for a constant that only a callee names."""


@dataclass(slots=True)
class State:
    scalars: dict[ir.Symbol, Value]
    """Plain scalars that have been set; the others hold their value on entry."""
    history: Update
    guards: tuple[Guard, ...] = ()
    doubts: frozenset[Hashable] = frozenset()
    reached: bool = True

    def copy(self) -> State:
        return State(dict(self.scalars), self.history, self.guards, self.doubts, self.reached)


@dataclass
class Names:
    """The tables that make equal values the same object. Every run over one function shares them."""

    arithmetic: Arithmetic = field(default_factory=Arithmetic)
    values: dict[Hashable, Value] = field(default_factory=dict)
    regions: dict[Hashable, Region] = field(default_factory=dict)
    constants: dict[Hashable, ir.Symbol] = field(default_factory=dict)
    loads: dict[Atom | Region, tuple[Location, Update, ir.Type]] = field(default_factory=dict)
    """For each value that was loaded: from where, the last change that may have set it, and its type."""


class Machine(ABC):
    """Holds the state and records accesses. `Evaluator` adds expressions to it, and `Runner` statements."""

    def __init__(
        self, subject: Subject, names: Names, state: State, nest: Nest | None, hopeful: bool, trusting: bool
    ) -> None:
        """A hopeful run lets a loaded value outlive the writes that reach it only if pointers overlap. A trusting
        one takes no object for volatile merely because its declaration is not in sight."""
        self.subject, self.names, self.state, self.nest = subject, names, state, nest
        self.function = subject.function
        self.plain = plain_scalars(subject)
        self.pointers = pointers(subject)
        self.model = Model()
        self.statement: ir.Stmt = self.function.body
        self.quiet = False
        self.hopeful, self.trusting = hopeful, trusting
        self.presumption: Presumption | None = None
        self.distrusted = calls_that_store_otherwise(subject, self.function.body)
        """No value in memory outlives one of these calls."""
        self._horizon = state.history.serial
        self.hopes: list[tuple[Access, Value]] = []
        """The loads that outlived a write, or that would have in a hopeful run."""
        self._choices = choices(subject)
        self._plain_reads: dict[ir.Symbol, tuple[Location, Touch]] = {}
        self._subscripts: dict[Poly, Poly] = {}

    @property
    def depth(self) -> int:
        return self.nest.depth if self.nest else 0

    @abstractmethod
    def size_of(self, measured: ir.Type) -> Poly | None:
        """The bytes of a type at this point, where the length of an array may be an expression."""

    @abstractmethod
    def row_lengths(self, pointer: ir.Type) -> tuple[Poly, ...] | None:
        """The dimensions of the arrays that a pointer of this type points to, if they are known."""

    @abstractmethod
    def converted(self, value: Value, source: ir.Type, target: ir.Type) -> Value:
        """A value of one type as one of another."""

    def access(self, writes: bool, place: Location, touch: Touch, node: ir.Node) -> Access:
        order, state = len(self.model.accesses), self.state
        return Access(writes, place, touch, node, self.statement, self.nest, order, state.guards, state.doubts)

    def record(self, writes: bool, place: Location, touch: Touch, node: ir.Node) -> Access:
        access = self.access(writes, place, touch, node)
        if not self.quiet:
            self.model.accesses.append(access)
        return access

    def is_volatile(self, type_: ir.Type) -> bool:
        return holds_volatile(type_) and not (self.trusting and is_doubted(type_))

    def read_plain(self, name: ir.Name) -> Value:
        """Reads a plain scalar. Most accesses are such reads, so all of one variable's share their place and touch."""
        symbol = name.symbol
        if symbol not in self._plain_reads:
            place = self.variable(symbol)
            self._plain_reads[symbol] = place, touch_of(name, place.region.roots)
        self.record(False, *self._plain_reads[symbol], name)
        return self.scalar(symbol)

    def as_subscript(self, value: Poly) -> Poly:
        """One object for equal subscripts, which dictionaries then match without comparing their terms."""
        return self._subscripts.get(value) or self._subscripts.setdefault(value, unwrapped(value))

    def variable(self, symbol: ir.Symbol) -> Location:
        if symbol not in self.names.regions:
            roots = frozenset({Root(RootKind.OBJECT, symbol)})
            self.names.regions[symbol] = Region(symbol.name, roots, variable=symbol)
        return Location(self.names.regions[symbol])

    def derived(self, place: Location, view: Hashable) -> Location:
        """The same memory seen another way, so that paths in the one say nothing of paths in the other."""
        if (place, view) not in self.names.regions:
            region = place.region
            renewed = region.renewed and place.depth == region.depth
            self.names.regions[place, view] = replace(
                region,
                depth=place.depth,
                variable=None,
                loaded_from=None,
                renewed=renewed,
                viewed=region.whole,
                row=None,
                within=None,
                cast_from=None,
            )
        return Location(self.names.regions[place, view], (ZERO,))

    def row_pointer(self, row: Location, length: Poly | None) -> Location:
        """A pointer to the first element of a row."""
        pointer = self.derived(Location(row.region, (*row.path, ZERO)), "row")
        pointer.region.row = pointer.region.row or Row(row, length)
        return pointer

    def moved(self, pointer: Location, offset: Poly) -> Location:
        if offset == ZERO:
            return pointer
        if pointer.path and isinstance(last := pointer.path[-1], Poly):
            return Location(pointer.region, (*pointer.path[:-1], last + offset))
        return self.moved(self.derived(pointer, "array"), offset)

    def as_pointer(self, value: Value, expression: ir.Expr) -> Location:
        if isinstance(value, Location):
            return value
        name, roots = ir.excerpt(self.function, expression.span), self.pointers.roots(expression)
        if value is None:
            return Location(Region(name, roots, self.depth), (ZERO,))
        # An integer, or a value of an unknown type, that is used as an address.
        return Location(self.names.regions.setdefault(value, Region(name, roots | UNKNOWN, value.depth)), (ZERO,))

    def everywhere(self, roots: Roots) -> Location:
        """The whole of the one object that a call's summary names."""
        ((kind, owner),) = roots
        if isinstance(owner, ir.Symbol):
            return self.variable(owner)
        name = _FUNCTION.sub("", str(owner)) if owner else "input and output" if kind is RootKind.WORLD else "memory"
        return Location(self.names.regions.setdefault(roots, Region(name, roots)))

    def unknown(self, type_: ir.Type, name: str, roots: Roots = UNKNOWN, depth: int | None = None) -> Value:
        depth = self.depth if depth is None else depth
        if isinstance(type_, ir.PointerType):
            return Location(Region(name, roots, depth), (ZERO,))
        return Poly.of(Atom(name, depth, limits=limits_of(type_))) if is_whole(type_) else None

    def scalar(self, symbol: ir.Symbol) -> Value:
        if symbol in self.state.scalars:
            return self.state.scalars[symbol]
        if symbol not in self.names.values and symbol.storage is ir.Storage.CONSTANT and symbol.value is not None:
            # A callee's macro is the caller's too, though each function has a symbol of its own.
            first = self.names.constants.setdefault((symbol.name, symbol.value, symbol.type), symbol)
            if first is not symbol and _BORROWED in (first.attributes, symbol.attributes):
                self.names.values[symbol] = self.scalar(first)
        if symbol not in self.names.values:
            is_parameter = symbol.storage is ir.Storage.PARAMETER
            roots = frozenset({Root(RootKind.PARAMETER, symbol)}) if is_parameter else UNKNOWN
            value = self.names.values[symbol] = self.unknown(symbol.type, symbol.name, roots, depth=0)
            if isinstance(value, Poly) and value.atom:
                value.atom.symbol = symbol
                if isinstance(symbol.value, int) and symbol.value >= 0 and value.atom.limits:
                    value.atom.limits = 0, value.atom.limits[1]
        return self.names.values[symbol]

    def constant(self, name: str, value: int, type_: ir.Type) -> Value:
        """A constant that a callee names."""
        named = (one for one in self.function.symbols if one.name == name and one.value == value and one.type == type_)
        own = next((one for one in named if one.storage is ir.Storage.CONSTANT), None)
        return self.scalar(own or ir.Symbol(name, type_, ir.Storage.CONSTANT, value=value, attributes=_BORROWED))

    def load(self, access: Access, type_: ir.Type, name: str = "") -> Value:
        place, touch = access.location, access.touch
        if not (is_whole(type_) or isinstance(type_, ir.PointerType)):
            return None
        if self.is_volatile(type_):
            return self.unknown(type_, ir.excerpt(self.function, access.node.span))
        change = first = self.state.history.last_write(self.subject, place, touch)
        would_hope = place.depth < self.depth and change.is_avoidable(self.subject, place, touch)
        is_presumed = False
        while self.hopeful and change.serial > self._horizon:
            if not change.is_avoidable(self.subject, place, touch):
                if not (self.presumption and self.presumption.outlives(change, place, touch)):
                    break
                is_presumed = place.region.variable not in self.presumption.unreached
            assert change.previous
            change = change.previous.last_write(self.subject, place, touch)
        value = change.value if change.place == place and change.value else self._loaded(access, type_, change, name)
        if change is not first or (would_hope and not self.hopeful):
            self.hopes.append((access, value))
        if is_presumed and value is not None:
            parts = [value.region.whole] if isinstance(value, Location) else value.atoms()
            self.model.presumed.setdefault(name or ir.excerpt(self.function, access.node.span), set()).update(parts)
        return value

    def _loaded(self, access: Access, type_: ir.Type, change: Update, name: str) -> Value:
        key = access.location, change, ir.PointerType if isinstance(type_, ir.PointerType) else type_
        if key not in self.names.values:
            variable = None if access.location.path else access.location.region.variable
            name = variable.name if variable else name or ir.excerpt(self.function, access.node.span)
            value = self.names.values[key] = self.unknown(type_, name, depth=max(access.location.depth, change.depth))
            if isinstance(value, Location):
                value.region.loaded_from = access.location
            if loaded := value.region if isinstance(value, Location) else value and value.atom:
                self.names.loads[loaded] = access.location, change, type_
        return self.names.values[key]

    def note_write(self, touches: list[Touch] | None, place: Location | None = None, value: Value = None) -> None:
        if touches is None or touches:
            self.state.history = Update(self.state.history, self.depth, touches, place, value)

    def forget(self, *parts: ir.Node) -> None:
        """Makes unknown whatever this code may set."""
        self.forget_scalars(symbol for part in parts for symbol in assigned(self.subject, part))
        self.note_write(written_in(self.subject, *parts))
        if parts:
            self.distrust_choices(min(part.span.start for part in parts), max(part.span.end for part in parts))

    def has_choices(self, span: ir.Span) -> bool:
        """Whether an `#if` ends in this text."""
        return any(span.start < choice.end <= span.end for choice in self._choices)

    def distrust_choices(self, start: int, end: int) -> None:
        """Forgets what each `#if` that ends in this text, or that a call in it reaches, may set, so that no proof
        depends on the branch it takes.

        Within a loop it spares the indices, and all memory if it only prints: a line of tracing costs no verdict.
        """
        if self.distrusted and any(start < call.span.end <= end for call in self.distrusted):
            self.note_write([Touch(ANYTHING)])
        for choice in (choice for choice in self._choices if start < choice.end <= end):
            indices = {symbol for nest in self.nest.chain() for symbol in nest.inductions} if self.nest else set()
            symbols = [symbol for symbol in choice.variables if symbol not in indices]
            self.forget_scalars(symbols)
            # A local that is not declared yet must not get its region here, or that would outlast its block.
            known = (one for one in symbols if one.storage is not ir.Storage.LOCAL or one in self.names.regions)
            for place in (self.variable(symbol) for symbol in known if symbol not in self.plain):
                self.note_write([Touch(place.region.roots)], place)
            if choice.sets_more_than_names if self.nest else choice.sets_memory:
                self.state.history = Update(self.state.history, self.depth, None, spared=choice.spared | indices)

    def forget_scalars(self, symbols: Iterable[ir.Symbol]) -> None:
        for symbol in sorted(self.plain.intersection(symbols), key=lambda symbol: symbol.name):
            if not isinstance(symbol.type, ir.FloatType):
                self.state.scalars[symbol] = self.unknown(symbol.type, symbol.name, self.pointers.of_variable(symbol))

    def assume(self, guard: Guard | None, doubt: Hashable | None) -> None:
        if guard:
            parts = guard.parts if guard.operator == "and" else (guard,)
            self.state.guards = Guards([*self.state.guards, *(part for part in parts if isinstance(part, Guard))])
        if doubt:
            self.state.doubts |= {doubt}

    def rejoin(self, before: State, one: State, other: State, node: ir.Node) -> None:
        """Goes on after the two branches of `node`."""
        if not (one.reached and other.reached):
            self.state = one if one.reached else other
            return
        self.state = State(one.scalars, before.history, before.guards, before.doubts)
        ours, theirs = one.scalars, other.scalars
        touched = [symbol for symbol, value in ours.items() if theirs.get(symbol) is not value]
        touched += theirs.keys() - ours.keys()
        self.forget_scalars([symbol for symbol in touched if ours.get(symbol) != theirs.get(symbol)])
        if not (one.history is other.history is before.history):
            self.note_write(written_in(self.subject, node))
