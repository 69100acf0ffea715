"""The arrays and structs that a function may put on its stack, before any optimisation."""

from collections.abc import Iterator
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.context import LARGE_STACK
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.memory.library import library_name
from fuselens.analysis.stack.layout import Layout, layout, present_value
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of

_AGGREGATES = (ir.ArrayType, ir.RecordType)
_WIDEST_SCALAR = 16


@dataclass(frozen=True, eq=False)
class Object:
    node: ir.Declarator | ir.Call | ir.Conditional | ir.Initialiser
    """A variable, the result of a call or of `?:`, the memory from an `alloca`, or a compound literal."""
    layout: Layout

    @property
    def symbol(self) -> ir.Symbol | None:
        return self.node.symbol if isinstance(self.node, ir.Declarator) else None


def objects(subject: Subject, within: ir.Node | None = None) -> Iterator[Object]:
    for declarator in nodes_of(subject, ir.Declarator, within=within):
        symbol = declarator.symbol
        if symbol.automatic and isinstance(symbol.type, _AGGREGATES):
            found = layout(subject, symbol.type, declarator.value)
            yield Object(declarator, found._replace(alignment=max(found.alignment, symbol.alignment)))
    for call in nodes_of(subject, ir.Call, within=within):
        if is_alloca(call):
            size = present_value(subject, call.arguments[0]) if call.arguments else None
            repeats = nodes_of(subject, ir.Goto) or any(isinstance(one, ir.Loop) for one in ancestors(subject, call))
            yield Object(call, Layout(max(size or 0, 0), _WIDEST_SCALAR, lacks_length=size is None or bool(repeats)))
        elif isinstance(call.type, ir.RecordType):
            yield Object(call, layout(subject, call.type))
    for choice in nodes_of(subject, ir.Conditional, within=within):
        if isinstance(choice.type, ir.RecordType) and isinstance(parents(subject)[choice], ir.Call | ir.Member):
            yield Object(choice, layout(subject, choice.type))
    for literal in nodes_of(subject, ir.Initialiser, within=within):
        holder = parents(subject)[literal]
        # A compound literal that sets a whole variable needs no room of its own.
        is_value = isinstance(holder, ir.Declarator) and holder.symbol.type == literal.type
        if isinstance(literal.type, _AGGREGATES) and not (is_value or isinstance(holder, ir.Initialiser)):
            yield Object(literal, layout(subject, literal.type, literal))


def is_alloca(node: ir.Node) -> bool:
    callee = node.function if isinstance(node, ir.Call) else None
    return bool(callee and library_name(callee.name).lstrip("_") in ("alloca", "alloca_with_align"))


def stack_bytes(subject: Subject, within: ir.Node | None = None) -> int:
    """What the objects of some code take in any build, counted up to just over `LARGE_STACK`."""
    layouts = [one.layout for one in objects(subject, within)]
    given = (one.type for one in subject.function.parameters if within is None)
    layouts += (layout(subject, type_) for type_ in given if isinstance(type_, ir.RecordType))
    return min(sum(map(_bound, layouts)), LARGE_STACK + 1)


def size_of_type(subject: Subject, type_: ir.Type) -> int:
    """Its bytes, or more than `LARGE_STACK` if no bound is known."""
    return _bound(layout(subject, type_))


def _bound(found: Layout) -> int:
    if found.lacks_length or found.is_unseen:
        return LARGE_STACK + 1
    return found.bytes + found.opaque_cells * _WIDEST_SCALAR
