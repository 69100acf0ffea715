"""Gathers one function's objects, calls and scalars into a `Frame`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.memory.library import UNKNOWN_CALL, WRITES_WORLD, declared_summary, is_standard, library_name
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.stack.code_size import call_size, code_size
from fuselens.analysis.stack.compilers import compiler_of, processor_of
from fuselens.analysis.stack.demands import Holder, Port
from fuselens.analysis.stack.frames import Call, Cause, Frame, Gap, Kind, Slot
from fuselens.analysis.stack.kept import candidates, is_copied, kind_of
from fuselens.analysis.stack.layout import layout
from fuselens.analysis.stack.lives import THROUGHOUT, life_of
from fuselens.analysis.stack.objects import Object, is_alloca
from fuselens.analysis.stack.reach import runs
from fuselens.analysis.stack.registers import across, argument_bytes, peak
from fuselens.analysis.stack.uses import kept, uses_of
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
_HINT = re.compile(r"(?<!no)(?<!no_)inline", re.IGNORECASE)
_VARIADIC = frozenset({"va_start", "__builtin_va_start", "__builtin_c23_va_start"})


@fact
def frame(subject: Subject) -> Frame:
    function, target = subject.function, subject.function.target
    calls = [call for call in nodes_of(subject, ir.Call) if not is_alloca(call) and runs(subject, call)]
    is_variadic, processor = not function.names.isdisjoint(_VARIADIC), processor_of(target)
    in_memory = (one for one in function.symbols if one.automatic and (one in addressed(subject) or one.type.volatile))
    pinned = sum(layout(subject, one.type).bytes for one in in_memory if ir.is_scalar(one.type))
    allocates = any(is_alloca(one.node) for one in kept(subject))
    indirect = [call for call in calls if not call.function]
    return Frame(
        function.name,
        _line(subject, function.name_span),
        target.triple,
        compiler_of(target),
        processor,
        dict(_slots(subject)),
        uses_of(subject),
        tuple(_direct_calls(subject, calls)),
        tuple(sorted(dict.fromkeys(_gaps(subject, calls)), key=lambda gap: gap.line)),
        peak(subject),
        across(subject, indirect),
        pinned + processor.variadic * is_variadic,
        max((argument_bytes(subject, call) for call in indirect), default=0),
        code_size(subject),
        _is_hinted(function),
        not (is_variadic or allocates or returns_twice(subject)),
    )


def _is_hinted(function: ir.Function) -> bool:
    """The ir has no specifiers. A macro for `inline` has the word in its name, and may expand to nothing."""
    starts = (found.start() for found in _HINT.finditer(function.text, 0, function.name_span.start))
    return any(not any(span.holds(start) for span in function.empty_macros) for start in starts)


def _line(subject: Subject, span: ir.Span) -> int:
    return subject.function.lines.number(span.start)


def _slots(subject: Subject) -> Iterator[tuple[Holder, Slot]]:
    yield from enumerate(slot_of(subject, one) for one in candidates(subject))
    for position, symbol in enumerate(subject.function.parameters):
        if isinstance(symbol.type, ir.RecordType) and is_copied(subject, symbol):
            found, line = layout(subject, symbol.type), _line(subject, symbol.declared or subject.function.name_span)
            facts = found.bytes, found.alignment, THROUGHOUT, found.is_exact
            yield Port("", position), Slot(symbol.name, symbol.type.spelling or "struct", line, *facts, Kind.PARAMETER)


def slot_of(subject: Subject, one: Object) -> Slot:
    node, found = one.node, one.layout
    type_ = node.symbol.type if isinstance(node, ir.Declarator) else node.type
    name = one.symbol.name if one.symbol else ir.excerpt(subject.function, node.span, 24)
    spelling = "alloca" if is_alloca(node) else _spelled(subject, type_, one)
    line, life = _line(subject, node.span), life_of(subject, one)
    return Slot(name, spelling, line, found.bytes, found.alignment, life, found.is_exact, kind_of(subject, one))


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
    left_out = re.findall(r"\w+", " ".join(map(subject.function.text_of, subject.function.directives)))
    by_callee: dict[str, list[ir.Call]] = defaultdict(list)
    for call in calls:
        if call.function:
            by_callee[call.function.name].append(call)
    for name, sites in by_callee.items():
        callee = sites[0].function
        assert callee
        steps = sum({1 << step_of(subject, call).number for call in sites})
        arguments = max(argument_bytes(subject, call) for call in sites)
        line, size, live = _line(subject, sites[0].span), call_size(subject, sites[0]), across(subject, sites)
        inactive = left_out.count(ir.own_name(name))
        yield Call(name, line, steps, len(sites), inactive, callee.attributes, arguments, size, live, _is_light(callee))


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
