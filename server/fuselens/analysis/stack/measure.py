"""Gathers one function's objects, calls and scalars into a `Frame`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.memory.library import UNKNOWN_CALL, WRITES_WORLD, declared_summary, is_standard, library_name
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.stack.compilers import compiler_of, processor_of
from fuselens.analysis.stack.frames import Call, Cause, Frame, Gap, Slot
from fuselens.analysis.stack.kept import is_copied, kept, life_of, runs
from fuselens.analysis.stack.layout import layout, rounded_up
from fuselens.analysis.stack.objects import Object, is_alloca
from fuselens.analysis.storage.mentions import step_of
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, returns_twice

_HARMLESS = (
    "va_arg",
    "a static assertion",
    "a range of cases",
    "the address of a label",
    "a computed goto",
    "offsetof",
)
_TOUCHES_THE_STACK = re.compile(r"\b(?:call[lq]?|blx?|jalr?|v?push[lq]?|[er]?sp)\b", re.IGNORECASE)
_OPERATIONS = (ir.Binary, ir.Assign, ir.Increment, ir.Index, ir.Member, ir.Call, ir.If, ir.Loop, ir.Conditional)
_FOR_A_LENGTH = 8
"""The operations that make room for a variable-length array, and give it back."""
_VARIADIC = frozenset({"va_start", "__builtin_va_start", "__builtin_c23_va_start"})


@fact
def frame(subject: Subject) -> Frame:
    function, target = subject.function, subject.function.target
    calls = [call for call in nodes_of(subject, ir.Call) if not is_alloca(call) and runs(subject, call)]
    is_variadic, processor = not function.names.isdisjoint(_VARIADIC), processor_of(target)
    in_memory = (one for one in function.symbols if one.automatic and (one in addressed(subject) or one.type.volatile))
    pinned = sum(layout(subject, one.type).bytes for one in in_memory if ir.is_scalar(one.type))
    by_value = (one for one in function.parameters if isinstance(one.type, ir.RecordType))
    grows = sum(one.layout.lacks_length for one in kept(subject))
    allocates = any(is_alloca(one.node) for one in kept(subject))
    return Frame(
        function.name,
        _line(subject, function.name_span),
        target.triple,
        compiler_of(target),
        processor,
        tuple(slot_of(subject, one) for one in kept(subject)),
        tuple(_direct_calls(subject, calls)),
        tuple(sorted(dict.fromkeys(_gaps(subject, calls)), key=lambda gap: gap.line)),
        _scalars(subject),
        pinned + processor.variadic * is_variadic,
        max((_argument_bytes(subject, call) for call in calls if not call.function), default=0),
        sum(layout(subject, one.type).bytes for one in by_value if is_copied(subject, one)),
        len(nodes_of(subject, *_OPERATIONS)) + sum(len(call.arguments) for call in calls) + _FOR_A_LENGTH * grows,
        "inline" in function.text[: function.name_span.start].lower(),
        not (is_variadic or allocates or returns_twice(subject)),
    )


def _line(subject: Subject, span: ir.Span) -> int:
    return subject.function.lines.number(span.start)


def slot_of(subject: Subject, one: Object) -> Slot:
    node, found = one.node, one.layout
    type_ = node.symbol.type if isinstance(node, ir.Declarator) else node.type
    name = one.symbol.name if one.symbol else ir.excerpt(subject.function, node.span, 24)
    kind = "alloca" if is_alloca(node) else _spelled(subject, type_, one)
    return Slot(
        name, kind, _line(subject, node.span), found.bytes, found.alignment, life_of(subject, one), found.is_exact
    )


def _spelled(subject: Subject, type_: ir.Type, one: Object) -> str:
    if type_.spelling:
        return type_.spelling
    if isinstance(type_, ir.PointerType):
        return f"{_spelled(subject, type_.target, one)} *"
    lengths = ""
    while isinstance(type_, ir.ArrayType) and not type_.spelling:
        length = type_.length
        is_written = length and length.origin is not ir.Origin.HIDDEN and one.node.span.covers(length.span)
        lengths += f"[{ir.excerpt(subject.function, length.span, 24) if length and is_written else ''}]"
        type_ = type_.element
    return _spelled(subject, type_, one) + lengths if lengths else "struct" if isinstance(type_, ir.RecordType) else "…"


def _direct_calls(subject: Subject, calls: list[ir.Call]) -> Iterator[Call]:
    by_callee: dict[str, list[ir.Call]] = defaultdict(list)
    for call in calls:
        if call.function:
            by_callee[call.function.name].append(call)
    for name, sites in by_callee.items():
        callee = sites[0].function
        assert callee
        steps = sum({1 << step_of(subject, call).number for call in sites})
        arguments = max(map(partial(_argument_bytes, subject), sites))
        line = _line(subject, sites[0].span)
        yield Call(name, line, steps, len(sites), callee.attributes, arguments, _is_light(callee))


def _is_light(callee: ir.Symbol) -> bool:
    """Input, output and the heap may need kilobytes. What ends the program at once does not count."""
    if not is_standard(callee) and callee.attributes.isdisjoint(("undeclared",)):
        return callee.name in ("memcpy", "memmove", "memset", "memcmp")  # A freestanding program declares these.
    summary = declared_summary(callee.name, callee.attributes)
    if summary is UNKNOWN_CALL:
        return library_name(callee.name).startswith("va_") or callee.name.startswith(
            ("__builtin_", "__atomic_", "__sync_")
        )
    ends = not summary.returns and callee.name != "exit"
    return ends or not (WRITES_WORLD in summary.effects or Trait.MAY_FAIL in summary.traits)


def _argument_bytes(subject: Subject, call: ir.Call) -> int:
    processor = processor_of(subject.function.target)
    sizes = (
        layout(subject, one.type).bytes if isinstance(one.type, ir.RecordType | ir.FloatType | ir.IntType) else 0
        for one in call.arguments
    )
    return max(0, sum(rounded_up(size or 1, processor.word) for size in sizes) - processor.in_registers)


def _scalars(subject: Subject) -> int:
    """The most bytes that are in scope at once."""
    word = processor_of(subject.function.target).word

    def size(symbol: ir.Symbol) -> int:
        is_scalar = symbol.automatic and not isinstance(symbol.type, ir.ArrayType | ir.RecordType)
        return rounded_up(layout(subject, symbol.type).bytes or 1, word) if is_scalar else 0

    own: dict[ir.Node, int] = defaultdict(int)
    for declarator in nodes_of(subject, ir.Declarator):
        own[parents(subject)[parents(subject)[declarator]]] += size(declarator.symbol)
    deepest = (sum(own.get(holder, 0) for holder in (block, *ancestors(subject, block))) for block in own)
    return sum(map(size, subject.function.parameters)) + max(deepest, default=0)


def _gaps(subject: Subject, calls: list[ir.Call]) -> Iterator[Gap]:
    function, line = subject.function, cache(partial(_line, subject))
    quoted = partial(ir.excerpt, function, limit=32)
    if not function.editable:
        yield Gap(Cause.CODE, line(function.name_span), "some of its text could not be read")
    for one in kept(subject):
        name = one.symbol.name if one.symbol else quoted(one.node.span)
        if one.layout.lacks_length:
            what = f"what `{name}` takes" if is_alloca(one.node) else f"the length of `{name}`"
            yield Gap(Cause.LENGTH, line(one.node.span), f"{what} is known only at run time")
        elif not one.layout.is_exact:
            yield Gap(Cause.SIZE, line(one.node.span), f"the size of `{name}` rests on something that is not in sight")
    for declarator in nodes_of(subject, ir.Declarator):
        symbol = declarator.symbol
        if symbol.automatic and type(symbol.type) is ir.UnknownType and symbol in addressed(subject):
            yield Gap(Cause.SIZE, line(declarator.span), f"the type of `{symbol.name}` is not in sight")
        if "cleanup" in symbol.attributes:
            yield Gap(Cause.CALLEE, line(declarator.span), f"the cleanup function of `{symbol.name}` is not followed")
    for call in calls:
        if not call.function:
            yield Gap(Cause.POINTER, line(call.span), f"`{quoted(call.callee.span)}` is called through a pointer")
    opaque: list[ir.Opaque | ir.OpaqueExpr] = nodes_of(subject, ir.Opaque, ir.OpaqueExpr)
    for node in opaque:
        is_plain = node.cause == "inline assembly" and not _TOUCHES_THE_STACK.search(function.text_of(node.span))
        if not (is_plain or node.cause in _HARMLESS or node.cause.startswith("the number")):
            yield Gap(Cause.CODE, line(node.span), f"`{quoted(node.span)}` is not understood")
    for pragma in nodes_of(subject, ir.Pragma) if "_OPENMP" not in function.target.undefined else ():
        if (directive := directive_of(pragma)) and directive.construct != ("simd",):
            yield Gap(Cause.CALLEE, line(pragma.span), "OpenMP's run-time library is not in sight")
            break
