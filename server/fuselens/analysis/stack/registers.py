"""How many scalars are live at once, and how much of a call's arguments finds no register."""

from collections import defaultdict
from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.dataflow import solve
from fuselens.analysis.flow import Step, control_flow, parents
from fuselens.analysis.stack.compilers import X86_64, compiler_of, processor_of
from fuselens.analysis.stack.frames import NOTHING_LIVE, Pressure
from fuselens.analysis.stack.kept import is_fixed
from fuselens.analysis.stack.layout import layout, present_value, rounded_up
from fuselens.analysis.stack.reach import mentions_of, reached
from fuselens.analysis.storage.mentions import Mention, step_of, variables
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, named


class _Values:
    """The scalars, and the fixed parts of the arrays and structs that may be split, as the bits of a set."""

    def __init__(self, subject: Subject) -> None:
        self._subject, flow = subject, control_flow(subject)
        self._count = 0
        self._by_size: dict[Pressure, int] = defaultdict(int)
        self._reads, self._sets, self._kills = ([0] * len(flow.steps) for _ in range(3))
        for symbol, variable in variables(subject).items():
            if symbol.automatic and symbol not in addressed(subject) and not symbol.type.volatile:
                parts = self._add_parts(mentions_of(subject, symbol))
                start = flow.entry if symbol.storage is ir.Storage.PARAMETER else variable.declared_at
                if start:
                    self._kills[start.number] |= parts
                    self._sets[start.number] |= parts if _starts_with_values(subject, symbol) else 0
        wanted = solve(flow.backward.items(), self._reads, [~kills for kills in self._kills])
        # Before its first store a value is a constant, or nothing.
        stored = solve(flow.forward.items(), self._sets, [~kills for kills in self._kills])
        self.before = {number: wanted.outgoing[number] & stored.incoming[number] for number in wanted.outgoing}
        self.after = {number: wanted.incoming[number] & stored.outgoing[number] for number in wanted.outgoing}

    def _add_parts(self, mentions: list[Mention]) -> int:
        subject, word = self._subject, processor_of(self._subject.function.target).word
        bits: dict[tuple[str | int | None, ...], int] = {}
        stored = 0
        for use in mentions:
            if isinstance(use.place.type, ir.RecordType) or not is_fixed(subject, use.place):
                continue
            if (path := _path(subject, use.place)) not in bits:
                bits[path], self._count = 1 << self._count, self._count + 1
                size, is_float = layout(subject, use.place.type).bytes or word, isinstance(use.place.type, ir.FloatType)
                self._by_size[Pressure(0, size) if is_float else Pressure(rounded_up(size, word))] |= bits[path]
            self._note(use, bits[path], bits[path])
            stored |= bits[path] * use.writes
        every = sum(bits.values())
        for use in mentions:
            # A copy of the whole waits for the stores to its parts, which until then are values like any other.
            is_copied = use.writes or not isinstance(parents(subject)[use.name], ir.Call)
            if isinstance(use.name.type, ir.RecordType) and use.place is use.name and is_copied:
                self._note(use, stored, every)
        return every

    def _note(self, use: Mention, read: int, written: int) -> None:
        number = use.step.number
        self._reads[number] |= read * use.reads
        self._sets[number] |= written * use.writes
        self._kills[number] |= written * (use.writes and use.certain)

    def pressure(self, step: Step, values: int) -> Pressure:
        counts = [(size, (values & bits).bit_count()) for size, bits in self._by_size.items()]
        word = processor_of(self._subject.function.target).word
        counts.append((Pressure(word), _walking_pointers(self._subject, step.statement)))
        return Pressure(*(sum(size[side] * count for size, count in counts) for side in (0, 1)))

    def across(self, step: Step) -> Pressure:
        """What a step reads may be wanted after its call."""
        is_last = isinstance(step.node, ir.Evaluate) and isinstance(step.node.expression, ir.Call)
        return self.pressure(step, self.before[step.number] & (self.after[step.number] if is_last else -1))


@fact
def _walking_pointers(subject: Subject, statement: ir.Node | None) -> int:
    """Each loop around it steps a pointer of its own through each array that its counter subscripts."""
    if statement is None:
        return 0
    arrays = set()
    if isinstance(statement, ir.For) and statement.step:
        counters = assigned(subject, statement.step)
        for element in nodes_of(subject, ir.Index, within=statement):
            if not counters.isdisjoint(named(element.index)):
                while isinstance(element.base, ir.Index):
                    element = element.base
                arrays.add(subject.function.text_of(element.base.span))
    return len(arrays) + _walking_pointers(subject, parents(subject).get(statement))


def _starts_with_values(subject: Subject, symbol: ir.Symbol) -> bool:
    declarator = variables(subject)[symbol].declarator
    if not declarator or not declarator.value:
        return not declarator
    return not all(isinstance(part, ir.Initialiser | ir.Literal) for part in ir.walk(declarator.value))


def _path(subject: Subject, place: ir.Expr) -> tuple[str | int | None, ...]:
    if not isinstance(place, ir.Member | ir.Index):
        return ()
    return *_path(subject, place.base), place.name if isinstance(place, ir.Member) else present_value(
        subject, place.index
    )


@fact
def _values(subject: Subject) -> _Values:
    return _Values(subject)


def _order(live: Pressure) -> tuple[int, int]:
    return sum(live), live.integers


def peak(subject: Subject) -> Pressure:
    values = _values(subject)
    return max((values.pressure(step, values.before[step.number]) for step in reached(subject)), key=_order)


def across(subject: Subject, calls: Iterable[ir.Call]) -> Pressure:
    return max((_values(subject).across(step_of(subject, call)) for call in calls), key=_order, default=NOTHING_LIVE)


def argument_bytes(subject: Subject, call: ir.Call) -> int:
    """The stack that a call's arguments take."""
    target = subject.function.target
    processor = processor_of(target)
    is_large = isinstance(call.type, ir.RecordType) and layout(subject, call.type).bytes > processor.small_struct
    in_memory, words, floats = 0, processor.word * is_large, 0
    for argument in call.arguments:
        is_value = isinstance(argument.type, ir.RecordType | ir.FloatType | ir.IntType)
        found = layout(subject, argument.type) if is_value else None
        size = rounded_up((found and found.bytes) or 1, processor.word)
        if found and processor is X86_64 and size > processor.small_struct:
            # clang first copies a struct to a place as aligned as the arguments are, unless it can align a variable.
            is_copied = compiler_of(target).drops_copies and found.alignment < processor.word
            is_pointed_to = isinstance(argument, ir.Unary | ir.Index | ir.Member)
            in_memory += size * (2 if is_copied and is_pointed_to else 1)
        elif isinstance(argument.type, ir.FloatType) and floats < processor.float_arguments:
            floats += 1
        else:
            words += size
    return in_memory + max(0, words - processor.in_registers)
