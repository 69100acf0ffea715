"""Compiles the statements of a C function, and calls it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fuselens import ir
from fuselens.validate import scalars
from fuselens.validate.c.expressions import Expressions, Frame
from fuselens.validate.c.machine import CMachine
from fuselens.validate.machine import Code, Routine
from fuselens.validate.memory import ZEROS, Block, Pointer
from fuselens.validate.scalars import RECORD, VOID, Kind
from fuselens.validate.stops import Undefined, Unsupported

_Item = tuple[str, ir.Expr]
"""An initialiser's designator and value."""
_DESIGNATOR = re.compile(r"\.(\w+)|\[(0|[1-9]\d*)\]")


class CRoutine(Expressions, Routine):
    machine: CMachine

    def __init__(self, machine: CMachine, function: ir.Function) -> None:
        Routine.__init__(self, machine, function)
        Expressions.__init__(self, machine, function)
        self._codes: dict[tuple[ir.Expr, Kind], Code] = {}
        self._varying: set[ir.Expr] = set()
        """The lengths that depend on its variables. A recursive call must leave them as they were."""
        self._parameter_lengths = [*filter(None, (self.lengths_setter(each.type) for each in function.parameters))]
        self._blocks = [slot for symbol, slot in self.slots.items() if symbol in self.in_memory]
        if any("cleanup" in symbol.attributes for symbol in self.slots):
            raise Unsupported("has a variable with a cleanup function")

    def call(self, arguments: Sequence[Any]) -> Any:
        machine, layout = self.machine, self.layout
        frame: Frame = [None] * (len(self.slots) + 1)
        outer_lengths = {key: layout.lengths[key] for key in self._varying if key in layout.lengths}
        machine.running.append((self, frame))
        machine.spend(10 + len(frame) // 4)
        for parameter, value in zip(self.function.parameters, arguments, strict=False):
            if parameter in self.in_memory and not isinstance(parameter.type, ir.RecordType):
                self.local_object(parameter, frame)[0].store(0, layout.kind(parameter.type), value)
            else:
                frame[self.slots[parameter]] = value
        for set_lengths in self._parameter_lengths:
            set_lengths(frame)
        self.execute(frame)
        for slot in self._blocks:
            if frame[slot]:
                frame[slot][0].end()
        machine.running.pop()
        for key, length in outer_lengths.items() if machine.running else ():
            layout.set_length(key, length)
        return frame[0]

    def caller(self, count: int, kind: Kind) -> Callable[..., Any]:
        """For a call with this many arguments that expects this kind of result."""
        if count < len(self.function.parameters) or kind not in (VOID, self.layout.kind(self.function.result)):
            raise Unsupported(f"calls `{self.function.name}` with another type than it has")

        def call(*arguments: Any) -> Any:
            result = self.call(arguments)
            if result is None and kind is not VOID:
                raise Unsupported(f"calls `{self.function.name}`, which ends without a result")
            return result

        return call

    def evaluate(self, node: ir.Expr, frame: Frame, kind: Kind | None = None) -> Any:
        """For the expressions in types and initialisers."""
        kind = kind or scalars.integer(128, True)
        if (node, kind) not in self._codes:
            self._codes[node, kind] = self.converted(node, kind)
        if not frame and any(name.symbol.automatic for name in ir.find(ir.Name, node)):
            raise Unsupported("needs the length of an array outside its function")
        return self._codes[node, kind](frame)

    def lengths_setter(self, type_: ir.Type) -> Code | None:
        """Evaluates the lengths in a type that depend on variables."""
        lengths = []
        while isinstance(type_, ir.ArrayType | ir.PointerType):
            if isinstance(type_, ir.ArrayType) and type_.length and _varies(type_.length):
                lengths.append(type_.length)
            type_ = type_.element if isinstance(type_, ir.ArrayType) else type_.target
        return self._setter(lengths)

    def _setter(self, lengths: Sequence[ir.Expr], must_be_positive: bool = False) -> Code | None:
        self._varying.update(lengths)

        def set_lengths(frame: Frame) -> None:
            for length in lengths:
                value = self.evaluate(length, frame)
                if value <= 0 and must_be_positive:
                    raise Undefined(f"declares an array of length {value}")
                self.layout.set_length(length, value)

        return set_lengths if lengths else None

    def statement(self, node: ir.Node) -> Code:
        match node:
            case ir.Evaluate(expression=ir.Cast(type=ir.VoidType(), operand=ir.Name(type=ir.Type(volatile=False)))):
                return lambda frame: None
            case ir.Evaluate(expression=ir.Call() as call):
                return self._call(call, is_used=False).code
            case ir.Evaluate(expression=expression):
                return self.value(expression).code
            case ir.Expr():
                return self.value(node).code
            case ir.Declare(declarators=[]) if any(name.length for name in node.names_in_types):
                return lambda frame: self.machine.guess("does not follow the length in a `typedef`")
            case ir.Declare(declarators=declarators):
                codes = [self._declarator(each) for each in declarators if each.symbol.automatic]
                return codes[0] if len(codes) == 1 else lambda frame: [code(frame) for code in codes]
            case ir.Opaque(cause=cause):
                raise Unsupported(f"has {cause}")
        raise Unsupported("has a jump that cannot be followed")

    def choice(self, node: ir.Expr, cases: list[ir.Expr]) -> Code:
        test, kind = self.value(node)
        values = [self.converted(case, self._promoted(kind)) for case in cases]

        def choose(frame: Frame) -> int:
            chosen = test(frame)
            return next((at for at, value in enumerate(values) if value(frame) == chosen), len(values))

        return choose

    def result(self, node: ir.Expr | None) -> Code:
        type_ = self.function.result
        kind = self.layout.kind(type_)
        value = self._passed(self.converted(node, kind), kind, type_) if node else None

        def keep(frame: Frame) -> None:
            frame[0] = value(frame) if value else None

        return keep

    def leaving(self, block: ir.Block) -> Code:
        declared = (
            each.symbol for node in block.statements if isinstance(node, ir.Declare) for each in node.declarators
        )
        slots = [(self.slots[symbol], symbol in self.in_memory) for symbol in declared if symbol.automatic]

        def leave(frame: Frame) -> None:
            for slot, in_memory in slots:
                if in_memory and frame[slot]:
                    frame[slot][0].end()
                frame[slot] = None

        return leave

    def _declarator(self, declarator: ir.Declarator) -> Code:
        symbol, given = declarator.symbol, declarator.value
        slot, is_array = self.slots[symbol], isinstance(symbol.type, ir.ArrayType)
        set_lengths = self._setter([*filter(_varies, declarator.lengths)], must_be_positive=is_array)
        if symbol not in self.in_memory:
            while isinstance(given, ir.Initialiser) and given.items and not isinstance(given.type, ir.ArrayType):
                given = given.items[0]
            value = self.converted(given, self.layout.kind(symbol.type)) if given else None

            def declare_scalar(frame: Frame) -> None:
                if set_lengths:
                    set_lengths(frame)
                frame[slot] = value(frame) if value else None

            return declare_scalar

        def declare(frame: Frame) -> None:
            if set_lengths:
                set_lengths(frame)
            # A jump backwards finds the object still alive, and pointers to it still good.
            if not frame[slot] or set_lengths:
                frame[slot] = Block(symbol.name, symbol.type), 0
            self._initialise(frame[slot][0], given, frame)

        return declare

    def static_object(self, symbol: ir.Symbol, frame: Frame) -> Pointer:
        machine = self.machine
        is_new = symbol not in machine.statics
        block = machine.statics.setdefault(symbol, Block(symbol.name, symbol.type))
        machine.globals[symbol] = block, 0
        if is_new:
            given = next(
                (each.value for each in ir.find(ir.Declarator, self.function.body) if each.symbol is symbol), None
            )
            self._initialise(block, given, frame)
            block.behind = block.behind or ZEROS
        return block, 0

    def compound_literal(self, node: ir.Initialiser) -> Code:
        def make(frame: Frame) -> Pointer:
            block = Block("a compound literal", node.type)
            self._initialise(block, node, frame)
            return block, 0

        return make

    def _initialise(self, block: Block, given: ir.Expr | None, frame: Frame) -> None:
        type_ = block.type
        is_open = isinstance(type_, ir.ArrayType) and not type_.length
        block.refill(ZEROS if given and isinstance(type_, ir.ArrayType | ir.RecordType) else None)
        if not is_open:
            block.high = self.layout.size(type_)
        if given:
            count = self._fill((block, 0), type_, deque([("", given)]), frame)
            if is_open:
                self.layout.set_length(id(type_), count)
                block.high = self.layout.size(type_)

    def _fill(self, place: Pointer, type_: ir.Type, items: deque[_Item], frame: Frame) -> int:
        """Initialises one object from the first items, and gives the number of its elements that this reached."""
        (block, offset), (_, given), layout = place, items[0], self.layout
        is_aggregate = isinstance(type_, ir.ArrayType | ir.RecordType)
        decays = not is_aggregate and isinstance(given.type, ir.ArrayType)
        if isinstance(given, ir.Initialiser) and (is_aggregate or given.items) and not decays:
            items.popleft()
            inner = deque(zip(given.designators or [""] * len(given.items), given.items, strict=True))
            if not is_aggregate or (len(inner) == 1 and _is_text_for(type_, given.items[0])):
                return self._fill(place, type_, inner, frame)
            return self._fill_parts(place, type_, inner, frame, is_braced=True)
        if isinstance(type_, ir.ArrayType) and _is_text_for(type_, given):
            text, step = self.evaluate(items.popleft()[1], frame, layout.pointer), layout.size(type_.element)
            size = min(text[0].high, layout.size(type_)) if type_.length else text[0].high
            self.machine.copy(place, text, size, type_.element)
            return int(size // step)
        if is_aggregate and given.type != type_:
            return self._fill_parts(place, type_, items, frame, is_braced=False)
        kind = layout.kind(type_)
        value = self.evaluate(items.popleft()[1], frame, kind)
        if kind is RECORD:
            self.machine.copy(place, value, layout.size(type_), type_)
        else:
            block.store(offset, kind, value)
        return 1

    def _fill_parts(self, place: Pointer, type_: ir.Type, items: deque[_Item], frame: Frame, is_braced: bool) -> int:
        position = count = 0
        while items:
            designator, given = items[0]
            if designator and not is_braced:
                break
            if designator:
                position, items[0] = _designated(type_, designator), ("", given)
            elif position and isinstance(type_, ir.RecordType) and type_.record.union:
                break
            if not (part := next(self._parts(type_, position), None)):
                if not (position or is_braced):
                    raise Unsupported("initialises a type that is not in sight")
                break
            self._fill((place[0], place[1] + part[0]), part[1], items, frame)
            position += 1
            count = max(count, position)
        return count

    def _parts(self, type_: ir.Type, position: int) -> Iterator[tuple[int, ir.Type]]:
        """The offset and type of the element or member at a position, if there is one."""
        if isinstance(type_, ir.RecordType):
            for name, member in [*type_.record.members.items()][position : position + 1]:
                yield self.layout.offset(type_.record, name), member
        elif isinstance(type_, ir.ArrayType) and (not type_.length or position < (self.layout.length(type_) or 0)):
            yield position * self.layout.size(type_.element), type_.element


def _varies(length: ir.Expr) -> bool:
    return any(name.symbol.storage is not ir.Storage.CONSTANT for name in ir.find(ir.Name, length))


def _is_text_for(type_: ir.Type, given: ir.Expr) -> bool:
    is_text = isinstance(given, ir.Literal) and isinstance(given.value, str)
    return is_text and isinstance(type_, ir.ArrayType) and isinstance(type_.element, ir.IntType)


def _designated(type_: ir.Type, designator: str) -> int:
    found = _DESIGNATOR.fullmatch(designator)
    if found and found[2] and isinstance(type_, ir.ArrayType):
        return int(found[2])
    if found and isinstance(type_, ir.RecordType) and found[1] in type_.record.members:
        return [*type_.record.members].index(found[1])
    raise Unsupported(f"has the designator `{designator}`")
