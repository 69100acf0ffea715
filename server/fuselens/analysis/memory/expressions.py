"""Evaluates expressions symbolically, recording what they read and write."""

from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory.access import (
    ANYTHING,
    UNKNOWN,
    WORLD,
    Access,
    Assumption,
    Guard,
    Location,
    Region,
    Touch,
)
from fuselens.analysis.memory.arithmetic import (
    NEGATED,
    compared_as,
    comparison,
    is_doubted,
    is_whole,
    limits_of,
    unwrapped,
)
from fuselens.analysis.memory.call_effects import evaluate_call
from fuselens.analysis.memory.history import Value
from fuselens.analysis.memory.machine import Machine
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.memory.roots import path_name, pointee, touch_of
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import assigned

_TESTS = frozenset({"&&", "||", *NEGATED})

_MOST_CHOICES = 4


class Test(NamedTuple):
    """What is known when a condition is true, and when it is false. `exact`: nothing more decides it."""

    true: Guard | None = None
    false: Guard | None = None
    exact: bool = False


def _joined(operator: str, one: Guard | None, other: Guard | None) -> Guard | None:
    if one is None or other is None:
        return one or other if operator == "and" else None
    parts = (part for side in (one, other) for part in (side.parts if side.operator == operator else (side,)))
    return Guard(operator, tuple(part for part in parts if isinstance(part, Guard)))


def _with_few_choices(test: Test) -> Test:
    """Each `or` in a conjunction doubles isl's cases, and an overlap test may have twenty. The rest are a doubt."""

    def trimmed(guard: Guard | None) -> Guard | None:
        parts = [part for part in guard.parts if isinstance(part, Guard)] if guard and guard.operator == "and" else []
        surplus = [part for part in parts if part.operator == "or"][_MOST_CHOICES:]
        return Guard("and", tuple(part for part in parts if part not in surplus)) if surplus else guard

    true, false = trimmed(test.true), trimmed(test.false)
    return Test(true, false, test.exact and true is test.true and false is test.false)


def distance_between(one: Value, other: Value) -> Poly | None:
    """The difference of two integers, or of two pointers into one array."""
    if isinstance(one, Location) and isinstance(other, Location) and one.path and other.path:
        same_array = one.region is other.region and one.path[:-1] == other.path[:-1]
        left, right = one.path[-1], other.path[-1]
        return left - right if same_array and isinstance(left, Poly) and isinstance(right, Poly) else None
    return one - other if isinstance(one, Poly) and isinstance(other, Poly) else None


class Evaluator(Machine):
    def value(self, expression: ir.Expr) -> Value:
        value = self._value(expression)
        if value is None and is_whole(expression.type):
            value = self.unknown(expression.type, ir.excerpt(self.function, expression.span))
        if value is None or self.quiet:
            return value
        if isinstance(value, Poly):
            self.model.values[expression] = value
        else:
            self.model.addresses[expression] = value
        return value

    def peek(self, expression: ir.Expr) -> Value:
        """The value of an expression without side effects; nothing is recorded."""
        was_quiet, self.quiet = self.quiet, True
        value = self.value(expression)
        self.quiet = was_quiet
        return value

    def _value(self, expression: ir.Expr) -> Value:
        match expression:
            case ir.Name() if expression.symbol in self.plain:
                return self.read_plain(expression)
            case ir.Literal():
                literal = expression.value
                return Poly.of(literal) if isinstance(literal, int) and is_whole(expression.type) else None
            case ir.Binary() if expression.operator not in _TESTS:
                left, operator, right = expression.left, expression.operator, expression.right
                one, other = self.value(left), self.value(right)
                if operator == ",":
                    return other
                return self.combined(operator, one, left.type, other, right.type, expression.type)
            case ir.Name() if is_constant(expression.symbol):
                return self.scalar(expression.symbol)
            case ir.Name(symbol=symbol) if self.trusting and _may_be_constant(self.subject, symbol):
                self.model.assumptions |= {Assumption(f"`{symbol.name}` is a constant")}
                return self.scalar(symbol)
            case ir.Name() | ir.Index() | ir.Member() | ir.Unary(operator="*"):
                place = self.place(expression)
                if isinstance(expression.type, ir.ArrayType) and self.function.language is ir.Language.C:
                    return self._address(Location(place.region, (*place.path, ZERO)), expression.type)
                return None if isinstance(expression.type, ir.FunctionType) else self.read(place, expression)
            case ir.Unary(operator="&", operand=operand):
                return self._address(self.place(operand), operand.base.type if isinstance(operand, ir.Index) else None)
            case ir.Unary(operator="!") | ir.Binary():
                self.test(expression)
            case ir.Unary(operator="-" | "+" as sign, operand=operand):
                return self.combined(sign, ZERO, expression.type, self.value(operand), operand.type, expression.type)
            case ir.Assign() | ir.Increment():
                return self._update(expression)
            case ir.Conditional():
                return self._choice(expression)
            case ir.Cast(operand=operand):
                value = self.converted(self.value(operand), operand.type, expression.type, cast=expression)
                return self._as_size(expression, value) if expression.origin is ir.Origin.MACRO else value
            case ir.Call():
                return self._call(expression)
            case ir.SizeOf(measured=measured):
                return self.size_of(measured)
            case ir.OpaqueExpr(cause=cause):
                self.opaque(expression, cause)
            case _:
                for child in ir.children(expression):
                    assert isinstance(child, ir.Expr)
                    self.value(child)
        return None

    def place(self, lvalue: ir.Expr) -> Location:
        match lvalue:
            case ir.Index() if isinstance(lvalue.base.type, ir.ArrayType):
                region, path = self.place(lvalue.base)
                return Location(region, (*path, self._subscript(lvalue.index)))
            case ir.Index():
                return self.moved(self._pointer(lvalue.base), self._subscript(lvalue.index))
            case ir.Name():
                return self.variable(lvalue.symbol)
            case ir.Unary(operator="*", operand=operand):
                return self._pointer(operand)
            case ir.Member(base=base, arrow=arrow):
                owner = self._pointer(base) if arrow else self.place(base)
                return Location(owner.region, (*owner.path, path_name(lvalue)))
        self.value(lvalue)
        return Location(Region(ir.excerpt(self.function, lvalue.span), UNKNOWN, self.depth))

    def _subscript(self, index: ir.Expr) -> Poly:
        value = self.value(index)
        if not isinstance(value, Poly):
            return Poly.of(Atom(ir.excerpt(self.function, index.span), self.depth))
        return self.as_subscript(value)

    def _pointer(self, expression: ir.Expr) -> Location:
        return self.as_pointer(self.value(expression), expression)

    def _address(self, place: Location, array: ir.Type | None) -> Location:
        """A pointer to the place.

        It may walk from one row into the next, though one to the start of a varying row seldom does.
        """
        match place.path:
            case (*_, Poly() as row, Poly() as column):
                length = self._length(array) if isinstance(array, ir.ArrayType) else None
                if column == ZERO and row.number is None:
                    return self.row_pointer(Location(place.region, place.path[:-1]), length)
                pointer = self.derived(place, "flat")
                if column != ZERO or row != ZERO:
                    start = self.row_pointer(Location(place.region, place.path[:-1]), length)
                    pointer.region.within = self.moved(start, column)
                return pointer
        return place

    def row_lengths(self, pointer: ir.Type) -> tuple[Poly, ...] | None:
        lengths, row = [], pointee(pointer)
        while isinstance(row, ir.ArrayType):
            if (length := self._length(row)) is None:
                return None
            lengths.append(length)
            row = row.element
        return tuple(lengths)

    def _length(self, array: ir.ArrayType) -> Poly | None:
        """The array's length. None if it holds a variable that may have changed since the array was declared."""
        if array.length is None:
            return None
        steady = self.plain.intersection(self.function.parameters) - assigned(self.subject, self.function.body)
        for node in ir.walk(array.length):
            match node:
                case ir.Name(symbol=symbol) if not is_constant(symbol) and symbol not in steady:
                    return None
                case ir.Call() | ir.Index() | ir.Member() | ir.Unary(operator="*"):
                    return None
        length = self.peek(array.length)
        return unwrapped(length) if isinstance(length, Poly) else None

    def _qualify(self, access: Access, lvalue: ir.Expr) -> None:
        access.volatile = self.is_volatile(lvalue.type)
        if is_doubted(lvalue.type):
            access.unseen = getattr(lvalue.type, "name", "") or ir.excerpt(self.function, lvalue.span, 24)
            if self.trusting and not self.quiet:
                self.model.assumptions |= {Assumption(f"`{access.unseen}` is not volatile")}

    def read(self, place: Location, node: ir.Expr) -> Value:
        if isinstance(node, ir.Name) and node.symbol in self.plain:
            return self.read_plain(node)
        access = self.record(False, place, touch_of(node, place.region.roots), node)
        self._qualify(access, node)
        return self.load(access, node.type)

    def write(self, place: Location, target: ir.Expr, value: Value, node: ir.Node | None = None) -> None:
        access = self.record(True, place, touch_of(target, place.region.roots), node or target)
        self._qualify(access, target)
        if isinstance(value, Location) and not value.region.name:
            value.region.name = (
                target.symbol.name if isinstance(target, ir.Name) else ir.excerpt(self.function, target.span)
            )
        if isinstance(target, ir.Name) and target.symbol in self.plain:
            symbol = target.symbol
            value = value or self.unknown(symbol.type, symbol.name, self.pointers.of_variable(symbol))
            access.silent = value is not None and value == self.state.scalars.get(symbol)
            self.state.scalars[symbol] = value
        else:
            narrowed = any(isinstance(part, str) and part.startswith("|") for part in place.path)  # A bit-field?
            self.note_write([access.touch], place, None if narrowed else value)

    def _update(self, expression: ir.Assign | ir.Increment) -> Value:
        target, type_ = expression.target, expression.target.type
        if isinstance(expression, ir.Assign):
            operator, operand, operand_type = expression.operator, self.value(expression.value), expression.value.type
        else:
            operator, operand, operand_type = "+", Poly.of(expression.by), ir.int_of(self.function.target)
        place, old = self.place(target), None
        if operator:
            old = self.read(place, target)
            common = self._computed_in(type_, type_ if operator in ("<<", ">>") else operand_type)
            operand, operand_type = self.combined(operator, old, type_, operand, operand_type, common), common
        new = self.converted(operand, operand_type, type_)
        self.write(place, target, new)
        if isinstance(expression, ir.Increment) and not expression.prefix:
            return old
        return None if isinstance(target, ir.Member) else new

    def _computed_in(self, left: ir.Type, right: ir.Type) -> ir.Type:
        if not (is_whole(left) and is_whole(right)):
            return left
        is_unknown = ir.UnknownType in (type(left), type(right)) and self.function.language is ir.Language.C
        return ir.UnknownType() if is_unknown else compared_as(left, right)

    def combined(
        self, operator: str, left: Value, left_type: ir.Type, right: Value, right_type: ir.Type, result: ir.Type
    ) -> Value:
        arithmetic = self.names.arithmetic
        if isinstance(left, Poly) and isinstance(right, Poly) and is_whole(result):
            if operator not in ("+", "-", "*"):  # Those three give the same result modulo the type's size.
                left = arithmetic.converted(left, left_type, result)
                right = right if operator in ("<<", ">>") else arithmetic.converted(right, right_type, result)
            return arithmetic.binary(operator, left, right, result)
        if isinstance(left, Poly) and isinstance(right, Location) and operator == "+":
            left, right, left_type = right, left, right_type
        if isinstance(left, Location) and isinstance(right, Poly) and operator in ("+", "-"):
            if isinstance(left_type, ir.PointerType) and isinstance(left_type.target, ir.VoidType):
                left = self.derived(left, "bytes")
            return self.moved(left, unwrapped(right) * (1 if operator == "+" else -1))
        return distance_between(left, right) if operator == "-" and is_whole(result) else None

    def converted(self, value: Value, source: ir.Type, target: ir.Type, cast: ir.Cast | None = None) -> Value:
        if isinstance(value, Poly) and value != ZERO and cast and isinstance(target, ir.PointerType):
            value = self.as_pointer(value, cast)
        if isinstance(value, Poly):
            return self.names.arithmetic.converted(value, source, target) if is_whole(target) else None
        if value is None or not isinstance(target, ir.PointerType):
            return value if type(target) is ir.UnknownType else None
        old, new = pointee(source), target.target
        if isinstance(new, ir.ArrayType) and (cast or old != new):
            view = self.derived(value, cast or object())  # Types do not compare the lengths of rows.
        elif old == new:
            return value
        else:
            view = self.derived(value, new)
        view.region.cast_from = value
        return view

    def test(self, expression: ir.Expr) -> Test:
        match expression:
            case ir.Unary(operator="!", operand=operand):
                inner = self.test(operand)
                return Test(inner.false, inner.true, inner.exact)
            case ir.Binary(operator="&&" | "||"):
                return self._short_circuit(expression)
            case ir.Binary(operator=operator, left=left, right=right) if operator in NEGATED:
                common = compared_as(left.type, right.type)
                one, other = (self._compared(side, common) for side in (left, right))
                difference = distance_between(one, other)
            case _:
                operator, difference = "!=", distance_between(self._compared(expression, expression.type), ZERO)
        if difference is None:
            return Test()
        return Test(comparison(operator, difference), comparison(NEGATED[operator], difference), True)

    def _compared(self, side: ir.Expr, common: ir.Type) -> Value:
        value = self.value(side)
        if not isinstance(value, Poly):
            return value
        return self.names.arithmetic.converted(value, side.type, common) if isinstance(side.type, ir.IntType) else None

    def _short_circuit(self, expression: ir.Binary) -> Test:
        both = expression.operator == "&&"
        left = self.test(expression.left)
        before = self.state.copy()
        self.assume(left.true if both else left.false, None if left.exact else expression)
        right = self.test(expression.right)
        self.rejoin(before, self.state, before, expression)
        true, false = ("and", "or") if both else ("or", "and")
        return _with_few_choices(
            Test(
                _joined(true, left.true, right.true),
                _joined(false, left.false, right.false),
                left.exact and right.exact,
            )
        )

    def _choice(self, expression: ir.Conditional) -> Value:
        test = self.test(expression.test)
        before, ends, values = self.state, [], []
        for guard, side in ((test.true, expression.then), (test.false, expression.otherwise)):
            self.state = before.copy()
            self.assume(guard, None if test.exact else side)
            values.append(self.converted(self.value(side), side.type, expression.type))
            ends.append(self.state)
        self.rejoin(before, ends[0], ends[1], expression)
        one, other = values
        if isinstance(one, Poly) and isinstance(other, Poly) and test.exact:
            for name, difference in (("max", one - other), ("min", other - one)):
                if test.true in (comparison(">", difference), comparison(">=", difference)):
                    return self.names.arithmetic.applied(name, one, other, limits=limits_of(expression.type))
        return one if one == other else None

    def _as_size(self, macro: ir.Cast, value: Value) -> Value:
        """A symbol for a macro such as `#define N ((size_t)64)`, which may change like one that is a plain number."""
        name = self.function.text_of(macro.span)
        if not (isinstance(value, Poly) and value.number is not None and name.isidentifier()):
            return value
        symbol = ir.Symbol(name, macro.type, ir.Storage.CONSTANT, value=value.number)
        key = (name, value)
        return self.names.values.get(key) or self.names.values.setdefault(key, self.scalar(symbol))

    def size_of(self, measured: ir.Type) -> Poly | None:
        """The size of a type in bytes. One that builds differ on, or that is not worked out, is a symbol."""
        if isinstance(measured, ir.ArrayType):
            count, each = self._length(measured), self.size_of(measured.element)
            return count * each if count and each else None
        if (
            size := measured.bytes
            if isinstance(measured, ir.VectorType)
            else ir.fixed_bytes(measured, self.function.target)
        ):
            return Poly.of(size)
        if not (ir.is_scalar(measured) or isinstance(measured, ir.RecordType)):
            return None
        key = ("sizeof", ir.PointerType if isinstance(measured, ir.PointerType) else measured)
        name = measured.spelling or (measured.record.tag if isinstance(measured, ir.RecordType) else "element")
        atom = Atom(f"sizeof({name})", 0, limits=(1, 32 if ir.is_scalar(measured) else 1 << 24))
        size_of = self.names.values.setdefault(key, Poly.of(atom))
        assert isinstance(size_of, Poly)
        return size_of

    def _call(self, call: ir.Call) -> Value:
        if call.function is None:
            self.value(call.callee)
        result = evaluate_call(self, call, [*map(self._argument, call.arguments)])
        targets = (target.symbol for target in call.may_set if isinstance(target, ir.Name))
        self.forget_scalars(targets)
        return result

    def _argument(self, argument: ir.Expr) -> Value:
        """A struct is given as the place that it is copied from."""
        match argument:
            case ir.Name() | ir.Index() | ir.Member() | ir.Unary(operator="*") if type(argument.type) is ir.RecordType:
                place = self.place(argument)
                self.read(place, argument)
                return place
        return self.value(argument)

    def opaque(self, node: ir.Node, cause: str) -> None:
        for writes, roots in ((False, ANYTHING), (True, ANYTHING), (True, WORLD)):
            access = self.record(writes, self.everywhere(roots), Touch(roots), node)
            access.through, access.partial = f"`{ir.excerpt(self.function, node.span)}` ({cause})", True
        self.note_write([Touch(ANYTHING)])


def is_constant(symbol: ir.Symbol) -> bool:
    return symbol.storage is ir.Storage.CONSTANT


def _may_be_constant(subject: Subject, symbol: ir.Symbol) -> bool:
    """A name in capitals that nothing declares or sets is most often a macro from a missing header."""
    undeclared = symbol.storage is ir.Storage.UNDECLARED and symbol.name.isupper()
    return undeclared and symbol not in assigned(subject, subject.function.body)
