"""Runs a function for its callers, and writes down what it touches in terms of its arguments."""

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property

from fuselens import ir
from fuselens.analysis import sketch as s
from fuselens.analysis.context import Context
from fuselens.analysis.gotos import gotos_of
from fuselens.analysis.memory.access import ANYTHING, WORLD, Access, Guard, Location, Region, Root, RootKind, Touch
from fuselens.analysis.memory.aliasing import linked_name
from fuselens.analysis.memory.extents import in_row
from fuselens.analysis.memory.history import Update, Value
from fuselens.analysis.memory.inductions import range_guards
from fuselens.analysis.memory.library import UNKNOWN_CALL, is_standard
from fuselens.analysis.memory.machine import Names, State
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.memory.roots import alias_class, may_be_address, pointee
from fuselens.analysis.memory.statements import Runner
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, nodes, plain_scalars

_MOST_NODES = 1_200
"""A larger function would add more than some 30 ms to each edit of it."""
_OPERATORS = frozenset({"/", "%", "div", "mod", "min", "max", "&", "|", "^", "<<", ">>", "!=", "wrap"})
_ANY_CALL = replace(UNKNOWN_CALL, returns=True)


class _Unwritable(Exception):
    """A place that the arguments do not give."""


def sketched(function: ir.Function) -> tuple[s.Sketch, list[ir.Call], set[tuple[Root, bool]]] | None:
    """The sketch, the nodes of its calls, and the roots of the reads and writes that it leaves out.

    What its callees do is not known yet, so each counts as changing all that it can reach.
    """
    subject = Subject(function, lambda _: function)
    if len(nodes(subject)) > _MOST_NODES:
        return None
    calls = [call for call in nodes_of(subject, ir.Call) if call.function and not is_standard(call.function)]
    subject.context = Context(tuple({call.function.name: _ANY_CALL for call in calls if call.function}.items()))
    # A hopeful run does not note that it takes a variable in memory for an index.
    in_memory = (one for one in assigned(subject, function.body) - plain_scalars(subject) if ir.is_scalar(one.type))
    sketcher = _Sketcher(subject, calls, hopeful=not any(in_memory))
    if (sketch := sketcher.sketch()) is None:
        sketcher = _Sketcher(subject, calls, hopeful=False)
        sketch = sketcher.sketch()
    subject.facts.clear()  # They refer to it, and the cycle would keep the function alive.
    return (sketch, sketcher.calls, sketcher.left_out) if sketch and sketch.size <= s.LARGEST_SKETCH else None


class _Sketcher:
    def __init__(self, subject: Subject, calls: list[ir.Call], hopeful: bool) -> None:
        self._subject, self._function = subject, subject.function
        run = self._run = Runner(subject, Names(), State({}, Update(None, 0, None)), None, hopeful, trusting=False)
        run.run(subject.function.body)
        self._accesses, self._values = run.model.accesses, run.model.values
        wanted = set(calls)
        self._at_calls = {one.node: one for one in self._accesses if one.node in wanted}
        self.calls = [node for node in self._at_calls if isinstance(node, ir.Call)]
        """In the order in which they run."""
        self.left_out: set[tuple[Root, bool]] = set()
        self._positions = {symbol: at for at, symbol in enumerate(subject.function.parameters)}
        self._results = {
            value.atom: at for at, call in enumerate(self.calls) if (value := self._values.get(call)) and value.atom
        }
        self._loads = run.names.loads
        self._factors: dict[Atom, s.Factor] = {}
        self._inexact: set[Atom] = set()
        self._regions: set[Region] = set()
        pragmas = filter(None, map(directive_of, nodes_of(subject, ir.Pragma)))
        # Under an `#if` or shared among threads, a call may do less than the text says.
        self._is_plain = not self._function.directives and all(one.construct == ("simd",) for one in pragmas)

    def sketch(self) -> s.Sketch | None:
        """None if the run has hoped for what a caller cannot check, or for nothing that matters."""
        reaches = self._reaches()
        calls = tuple(self._onward(call)._replace(stage=self._stage(self._at_calls[call])) for call in self.calls)
        returns = nodes_of(self._subject, ir.Return)
        has_one_end = self._is_plain and returns in ([], self._function.body.statements[-1:])
        leaves = self._leaves() if has_one_end else ()
        result = self._result(returns[0]) if has_one_end and returns else None
        hopes = self._run.hopes if self._run.hopeful else []
        if hopes and not any(self._is_relied_on(value) for _, value in hopes):
            return None
        try:
            steady = dict.fromkeys((self._place(load.location), load.touch.alias_class) for load, _ in hopes)
        except _Unwritable:
            return None
        return s.Sketch(reaches, calls, leaves, result, tuple(steady))

    def _is_relied_on(self, value: Value) -> bool:
        if isinstance(value, Location):
            return value.region in self._regions
        return bool(value) and not self._factors.keys().isdisjoint(value.atoms() if value else ())

    def _reaches(self) -> tuple[s.Reach, ...]:
        found: dict[s.Reach, int] = {}
        for access in self._accesses:
            region = access.location.region
            # The effects keep what falls on the world or on anything.
            if _is_own(region) or region.roots in (WORLD, ANYTHING) or access.node in self._at_calls:
                continue
            try:
                reach = self._reach(access)
            except _Unwritable:
                self.left_out.update((root, access.writes) for root in region.roots)
            else:
                if access.writes or not any(_fills(earlier, reach) for earlier in found):
                    found.setdefault(reach, self._stage(access))
        return tuple(reach._replace(stage=stage) for reach, stage in found.items())

    def _stage(self, access: Access) -> int:
        """How many of the body's own statements that may write the caller's memory are over."""
        return bisect_right(self._ends, access.order)

    @cached_property
    def _ends(self) -> list[int]:
        model, body = self._run.model, () if nodes_of(self._subject, ir.Goto) else self._function.body.statements
        writing = (one for one in body if any(a.writes and not _is_own(a.location.region) for a in model.within(one)))
        return [model.extents[statement][1] for statement in writing]

    def _reach(self, access: Access) -> s.Reach:
        if access.partial:
            raise _Unwritable
        element = access.node.type if isinstance(access.node, ir.Expr) else None
        in_bytes = bool(access.through) or (isinstance(element, ir.IntType) and ir.fixed_bytes(element) == 1)
        place, (conditions, certain) = self._place(access.location), self._conditions(access)
        # A caller that does not name the variable cannot tell that each thread has its own.
        is_per_thread = any("thread_local" in getattr(root.owner, "attributes", ()) for root in access.touch.roots)
        certain = certain and not (access.vague or is_per_thread) and self._is_exact(access.location)
        return s.Reach(access.writes, place, access.touch.alias_class, conditions, certain, in_bytes)

    def _conditions(self, access: Access) -> tuple[tuple[s.Condition, ...], bool]:
        """Also whether the access happens wherever they hold."""
        ranges = [(nest, nest.range) for nest in access.nests]
        bounds = {range_guards(nest, counted) for nest, counted in ranges if counted and not nest.exit}
        bounds.update([part for bound in bounds for part in bound.parts if isinstance(part, Guard)])
        conditions = tuple(self._condition(guard, guard in bounds) for guard in access.guards)
        is_counted = all(counted and not counted.modular for _, counted in ranges)
        in_header = access.nest is not None and access.statement is access.nest.loop
        is_exact = all(self._is_exact(value) for guard in access.guards for value in guard.polynomials())
        return conditions, self._is_plain and is_counted and is_exact and not (access.doubts or in_header)

    def _condition(self, guard: Guard, is_bound: bool = False) -> s.Condition:
        if guard.parts and isinstance(value := guard.parts[0], Poly):
            return s.Condition(guard.operator, self._formula(value), is_bound=is_bound)
        parts = tuple(self._condition(part) for part in guard.parts if isinstance(part, Guard))
        return s.Condition(guard.operator, parts=parts)

    def _onward(self, call: ir.Call) -> s.Onward:
        access = self._at_calls[call]
        conditions, certain = self._conditions(access)
        repeats = access.nest is not None or self._may_come_back(call)
        declared = call.callee.type.parameters if isinstance(call.callee.type, ir.FunctionType) else None
        try:
            if declared is None or len(declared) != len(call.arguments):
                raise _Unwritable
            arguments = tuple(map(self._argument, call.arguments, declared))
            lengths = tuple(self._lengths(argument.type) for argument in call.arguments)
        except _Unwritable:
            return s.Onward(None, (), (), False, repeats)
        return s.Onward(arguments, lengths, conditions, certain, repeats)

    def _may_come_back(self, call: ir.Call) -> bool:
        """Whether a `goto` may make a loop around it."""
        back = (jump.label for jump in gotos_of(self._subject) if jump.backward or not jump.label)
        return any(label is None or label.span.start <= call.span.start for label in back)

    def _argument(self, argument: ir.Expr, declared: ir.Type) -> s.Formula | s.Place | None:
        if isinstance(declared, ir.RecordType):
            read = next((one for one in self._accesses if one.node is argument and not one.writes), None)
            return self._struct(read.location) if read else s.Place(s.Own())
        if not may_be_address(declared):
            value = self._run.converted(self._values.get(argument), argument.type, declared)
            return self._formula(value) if isinstance(value, Poly) else None
        if not self._run.pointers.roots(argument):
            return s.Place(s.Own())  # A null pointer or a string literal.
        pointer = self._run.converted(self._run.model.addresses.get(argument), argument.type, declared)
        if not isinstance(pointer, Location) or not isinstance(declared, ir.PointerType):
            raise _Unwritable
        return s.Place(s.Own()) if _is_own(pointer.region) else self._place(in_row(self._run, pointer))

    def _struct(self, place: Location) -> s.Place:
        symbol = place.region.variable
        if symbol and symbol.automatic:
            is_changed = symbol in assigned(self._subject, self._function.body) | addressed(self._subject)
            if is_changed or symbol.obscured or symbol not in self._positions:
                return s.Place(s.Own())
        return self._place(place)

    def _leaves(self) -> tuple[tuple[int, s.Formula | s.Place, str], ...]:
        found, run = [], self._run
        last = {one.location: one for one in self._accesses if one.writes and not one.through}
        for symbol, position in self._positions.items():
            pointer, hopes = run.names.values.get(symbol), len(run.hopes)
            if isinstance(pointer, Location) and (write := last.get(pointer)):
                if (value := self._fixed(run.load(write, pointee(symbol.type)))) is None:
                    del run.hopes[hopes:]
                else:
                    found.append((position, value, write.touch.alias_class))
        return tuple(found)

    def _result(self, statement: ir.Return) -> s.Formula | s.Place | None:
        value, result, model = statement.value, self._function.result, self._run.model
        if value is None or not isinstance(result, ir.IntType | ir.PointerType):
            return None
        if isinstance(pointee(result), ir.ArrayType):
            return None
        return self._fixed(
            self._run.converted(model.values.get(value) or model.addresses.get(value), value.type, result)
        )

    def _fixed(self, value: Value) -> s.Formula | s.Place | None:
        """A value that the arguments and the memory on entry decide."""
        if value is None or value.depth:
            return None
        try:
            written = self._formula(value) if isinstance(value, Poly) else self._place(value)
        except _Unwritable:
            return None
        return written if self._is_exact(value) else None

    def _is_exact(self, value: Poly | Location) -> bool:
        """Ask once the value has been written down."""
        parts = [value] if isinstance(value, Poly) else [part for part in value.path if isinstance(part, Poly)]
        return all(self._inexact.isdisjoint(part.atoms()) for part in parts)

    def _place(self, location: Location) -> s.Place:
        while (within := location.region.within) and location.path and isinstance(first := location.path[0], Poly):
            start = self._run.moved(within, first)
            location = Location(start.region, (*start.path, *location.path[1:]))
        path = tuple(part if isinstance(part, str) else self._formula(part) for part in location.path)
        return s.Place(self._base(location.region), path)

    def _base(self, region: Region) -> s.Base:
        self._regions.add(region)
        if symbol := region.variable:
            if not symbol.automatic:
                return s.Named(linked_name(self._function, symbol))
            if symbol in self._positions and isinstance(symbol.type, ir.RecordType):
                return s.Passed(self._positions[symbol])
        elif row := region.row:
            return s.RowOf(self._place(row.location), self._formula(row.length) if row.length else None)
        elif region in self._loads:
            place, type_ = self._on_entry(region)
            if not isinstance(pointee(type_), ir.ArrayType):
                return s.Behind(place)
        for symbol, position in self._positions.items():
            if isinstance(value := self._run.names.values.get(symbol), Location) and value.region is region:
                return s.Passed(position, self._lengths(symbol.type))
        raise _Unwritable

    def _lengths(self, pointer: ir.Type) -> tuple[s.Formula, ...]:
        lengths = self._run.row_lengths(pointer)
        if lengths is None:
            raise _Unwritable
        return tuple(map(self._formula, lengths))

    def _on_entry(self, loaded: Region | Atom) -> tuple[s.Place, ir.Type]:
        """Where a value was loaded from, if no store or call has come near that place yet."""
        place, change, type_ = self._loads[loaded]
        touch = Touch(place.region.roots, alias_class(type_))
        while change.previous:
            if change.may_set(self._subject, place, touch):
                raise _Unwritable
            change = change.previous
        if any(isinstance(part, str) and part.startswith("|") for part in place.path):
            raise _Unwritable
        return self._place(place), type_

    def _formula(self, value: Poly) -> s.Formula:
        return tuple((number, tuple(map(self._factor, monomial))) for monomial, number in value.terms.items())

    def _factor(self, atom: Atom) -> s.Factor:
        if atom not in self._factors:
            try:
                self._factors[atom] = self._known(atom)
            except _Unwritable:
                self._factors[atom] = s.Unknown(len(self._factors), atom.name, atom.limits)
                self._inexact.add(atom)
        return self._factors[atom]

    def _known(self, atom: Atom) -> s.Factor:
        symbol = atom.symbol
        if atom.counter or atom.sweep:
            return s.Sweep(atom.depth)
        if atom.operator in _OPERATORS:
            into = self._run.names.arithmetic.targets.get(atom)
            if into is None or isinstance(into, ir.IntType):
                return s.Computed(atom.operator, tuple(map(self._formula, atom.operands)), atom.limits, into)
        elif symbol and isinstance(symbol.type, ir.IntType):
            if symbol in self._positions:
                return s.Given(self._positions[symbol], symbol.type)
            if symbol.storage is ir.Storage.CONSTANT and isinstance(symbol.value, int):
                return s.Constant(symbol.name, symbol.value, symbol.type)
        elif atom in self._results:
            return s.Returned(self._results[atom], atom.name, atom.limits)
        elif atom in self._loads:
            place, type_ = self._on_entry(atom)
            if isinstance(type_, ir.IntType):
                return s.Loaded(place, type_)
        raise _Unwritable


def _is_own(region: Region) -> bool:
    """Whether it is a local variable or a string literal."""
    roots = (root for root in region.roots if root.kind is not RootKind.RESTRICTED)
    return all(isinstance(owner, ir.Symbol) and owner.automatic and kind is RootKind.OBJECT for kind, owner in roots)


def _fills(write: s.Reach, read: s.Reach) -> bool:
    """Whether an earlier write has set all that the read touches, so that it sees nothing of the caller's."""
    is_alike = write.place == read.place and write.alias_class in ("", read.alias_class)
    return write.writes and write.certain and is_alike and set(write.conditions) <= set(read.conditions)
