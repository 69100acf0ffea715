"""The bytes of a type on the target, with the present values of the size macros."""

import re
from functools import partial
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.flow import declarators
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.sizes import folded, number_of
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, named, object_of

_DESIGNATOR = re.compile(r"\[(?:[^\]]*\.\.\.)?(\w+)\]")


class Layout(NamedTuple):
    bytes: int
    """Without the parts whose size is not known."""
    alignment: int = 1
    lacks_length: bool = False
    """A length is known only at run time."""
    is_unseen: bool = False
    """A length or a struct's members are not in sight."""
    opaque_cells: int = 0
    """How many parts have a type that is not in sight, such as a typedef from a missing header."""
    offsets: tuple[tuple[str, int], ...] = ()
    """Of a struct's members, by name."""

    @property
    def is_exact(self) -> bool:
        return not (self.lacks_length or self.is_unseen or self.opaque_cells)


def layout(subject: Subject, type_: ir.Type, value: ir.Expr | None = None) -> Layout:
    """`value` is the initialiser, from which an array may have its length."""
    match type_:
        case ir.ArrayType(element=element, length=length):
            each = layout(subject, element)
            count = present_value(subject, length) if length else _listed(subject, element, value)
            if count is not None:
                return each._replace(bytes=each.bytes * max(count, 0), opaque_cells=each.opaque_cells * max(count, 0))
            is_constant = (ir.Storage.CONSTANT, ir.Storage.UNDECLARED)
            varies = length is not None and any(one.storage not in is_constant for one in named(length))
            return Layout(0, each.alignment, lacks_length=varies, is_unseen=not varies)
        case ir.RecordType(record=record):
            return _record(subject, record)
        case ir.VectorType(bytes=size) if size:
            return Layout(size, size)
    target = subject.function.target
    if not (known := ir.scalar_bytes(type_, target)):
        return Layout(0, opaque_cells=1)
    part = known // 2 if isinstance(type_, ir.FloatType) and type_.complex else known
    return Layout(known, min(part, _widest_alignment(target)))


def _widest_alignment(target: ir.Target) -> int:
    model = target.models[0]
    if model.pointer_bits < 32:
        return 1 if target.triple.startswith("avr") else 2
    return 4 if model.long_double_bits == 96 else 16  # 32-bit x86 aligns a `double` to 4 bytes.


@fact
def _record(subject: Subject, record: ir.Record) -> Layout:
    if not record.fields:
        # The library's `va_list` is a few words on any target.
        return Layout(24, 8) if record.tag == "__va_list_tag" else Layout(0, is_unseen=True)
    end, alignment, parts = 0, max(1, record.alignment), []  # In bits.
    offsets = []
    for field in record.fields:
        is_flexible = isinstance(field.type, ir.ArrayType) and not field.type.length
        part = layout(subject, ir.element_type(field.type) if is_flexible else field.type)
        own = max(1 if record.packed else part.alignment, field.alignment)
        start, size = 0 if record.union else end, 0 if is_flexible else 8 * part.bytes
        # A bit-field follows the one before it, unless it would then cross a boundary of its type.
        if not field.bits or (not record.packed and start % (8 * own) + field.bits > size):
            start = rounded_up(start, 8 * own)
        end, alignment = max(end, start + (size if field.bits is None else field.bits)), max(alignment, own)
        parts.append(part)
        offsets.append((field.name, start // 8))
    return Layout(
        rounded_up(end, 8 * alignment) // 8,
        alignment,
        any(part.lacks_length for part in parts),
        any(part.is_unseen for part in parts),
        sum(part.opaque_cells for part in parts),
        tuple(offsets),
    )


def rounded_up(size: int, alignment: int) -> int:
    return size + -size % alignment


def _listed(subject: Subject, element: ir.Type, value: ir.Expr | None) -> int | None:
    """The length that an initialiser gives."""
    match value:
        case ir.Literal(value=str(text)) | ir.Initialiser(items=[ir.Literal(value=str(text))]) if isinstance(
            element, ir.IntType
        ):
            return len(text.encode(errors="replace") if element.bits == 8 else text) + 1
        case ir.Initialiser(items=items, designators=designators):
            constants = {symbol.name: symbol.value for symbol in subject.function.symbols}
            length = following = 0
            for designator in designators or [""] * len(items):
                found = _DESIGNATOR.match(designator)
                at = following if not designator else found and constants.get(found[1])
                at = int(found[1]) if found and found[1].isdecimal() else at
                if not isinstance(at, int):
                    return None
                following, length = at + 1, max(length, at + 1)
            return -(-length // _items_in(subject, element)) if _lacks_braces(items) and not designators else length
    return None


def _lacks_braces(items: list[ir.Expr]) -> bool:
    return all(ir.is_scalar(item.type) and not isinstance(getattr(item, "value", 0), str) for item in items)


def _items_in(subject: Subject, type_: ir.Type) -> int:
    if isinstance(type_, ir.ArrayType):
        return max(1, (type_.length and present_value(subject, type_.length)) or 1) * _items_in(subject, type_.element)
    if isinstance(type_, ir.RecordType) and not type_.record.union:
        return sum(_items_in(subject, member) for member in type_.record.members.values()) or 1
    return 1


def present_value(subject: Subject, value: ir.Expr) -> int | None:
    """The number that an optimising compiler sees in it, or that the options give it."""
    return number_of(folded(subject, value, partial(_known, subject)))


def _known(subject: Subject, part: ir.Expr | str) -> Poly | None:
    match part:
        case ir.Name(symbol=ir.Symbol(storage=ir.Storage.LOCAL, type=ir.IntType()) as symbol):
            return None if (number := _fixed_locals(subject).get(symbol)) is None else Poly.of(number)
        case ir.SizeOf(measured=measured, operand=operand):
            declarator = declarators(subject).get(operand.symbol) if isinstance(operand, ir.Name) else None
            # An initialiser that takes its own array's size has none to give.
            initialiser = declarator.value if declarator and not declarator.span.covers(part.span) else None
            found = layout(subject, measured, initialiser)
            return Poly.of(found.bytes) if found.is_exact else None
    return None


def _fixed_locals(subject: Subject) -> dict[ir.Symbol, int]:
    """The integers that keep a constant first value, as after `const int n = 2 * N`."""
    if _fixed_locals not in subject.facts:
        known = subject.facts[_fixed_locals] = {}  # One may be set from those before it.
        stores: list[ir.Assign | ir.Increment] = nodes_of(subject, ir.Assign, ir.Increment)
        changing = {object_of(store.target) for store in stores} | addressed(subject)
        for symbol, declarator in declarators(subject).items():
            is_steady = isinstance(symbol.type, ir.IntType) and not (symbol.type.volatile or symbol.obscured)
            if is_steady and symbol not in changing and declarator.value:
                known[symbol] = present_value(subject, declarator.value)
    found: dict[ir.Symbol, int] = subject.facts[_fixed_locals]
    return found
