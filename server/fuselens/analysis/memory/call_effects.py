"""Turns a call's summary into accesses at the call."""

from collections.abc import Iterator
from operator import attrgetter

from fuselens import ir
from fuselens.analysis.context import ANY_COUNT, TYPED, WRITES_ANYTHING, Effect, Store, Summary, Surely
from fuselens.analysis.memory.access import ANYTHING, WORLD, Guards, Location, Region, RootKind, Touch
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.arithmetic import is_whole, limits_of, unwrapped
from fuselens.analysis.memory.calls import defined_callees, summary_of, touched
from fuselens.analysis.memory.extents import Extent, counted_bytes, whole_array, whole_record
from fuselens.analysis.memory.history import Value, written_by
from fuselens.analysis.memory.library import STORE_A_RESULT, TOUCH_EVERY_BYTE, intrinsic_of, is_standard, library_name
from fuselens.analysis.memory.machine import Machine
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.memory.replay import Touched, replay
from fuselens.analysis.memory.roots import may_be_address, pointee


def evaluate_call(machine: Machine, call: ir.Call, values: list[Value]) -> Value:
    """`values` has the place of each struct among the arguments."""
    callee = call.function
    summary = summary_of(machine.subject, call)
    name = callee.name if callee else ir.excerpt(machine.function, call.callee.span)
    replayed = None
    if summary.sketch:
        found = _touched(machine, call, summary.unsketched, values)
        replayed = replay(machine, call, summary.sketch, values, found)
    found = [*replayed.touched, *found] if replayed else _touched(machine, call, summary.effects, values)
    sure = [*_sure_stores(machine, call, summary, values, found)]
    for one in [*sorted(found, key=attrgetter("rank")), *sure]:
        access = machine.record(one.writes, one.extent.place, one.touch, call)
        access.guards = Guards([*access.guards, *one.extent.guards]) if one.extent.guards else access.guards
        access.through, access.volatile = f"the call to `{name}`", summary.volatile
        access.partial, access.certain = one.extent.partial, one.extent.certain and (summary.returns or one in sure)
        if summary.surely is Surely.ACTS and one.writes and one.touch.roots == WORLD:
            access.partial, access.certain = False, True
    machine.note_write(written_by(machine.subject, call))
    for place, (value, its_class) in replayed.left.items() if replayed else ():
        machine.note_write([Touch(place.region.roots, its_class)], place, value)
    if call in machine.distrusted:
        machine.note_write([Touch(ANYTHING)])
    if replayed and replayed.result:
        return replayed.result
    if isinstance(call.type, ir.PointerType) or (summary.allocates and may_be_address(call.type)):
        roots = machine.pointers.roots(call)
        renewed = all(root.kind is RootKind.FRESH and root.owner is call for root in roots)
        return Location(Region("", roots, machine.depth, renewed=renewed), (ZERO,))
    numbers = [value for value in values if isinstance(value, Poly)]
    if not summary.effects and is_whole(call.type) and values and len(numbers) == len(values):
        builtin = machine.function.language is ir.Language.PSEUDOCODE and len(values) == 2
        operator = name.lower() if builtin and name.lower() in ("min", "max") else f"{name}()"
        return machine.names.arithmetic.applied(operator, *numbers, limits=limits_of(call.type))
    if not is_whole(call.type) or any(effect.writes for effect in summary.effects):
        return None
    reads = _touched(machine, call, summary.effects, values) if replayed else found
    return _looked_up(machine, call, values, reads) if reads else None


def _sure_stores(
    machine: Machine, call: ir.Call, summary: Summary, values: list[Value], found: list[Touched]
) -> Iterator[Touched]:
    """Stores that each only may happen can still cover all paths between them.

    Outside the search for a loop's witness, only those to a named scalar count, and only if all else is known.
    """
    if machine.presumption and Surely.ENDS not in summary.surely:
        stores = sorted(summary.sure_stores)
    else:
        stores = sorted(one for one in summary.sure_stores if one.name and summary.returns and not summary.configured)
    for place in filter(None, (_stored_at(machine, call, store, values) for store in stores)):
        alike = [one for one in found if one.writes and one.extent.place == place]
        if machine.presumption or (alike and not any(one.extent.certain for one in alike)):
            yield Touched(True, alike[0].alias_class if alike else "", Extent(place, certain=True))


def _stored_at(machine: Machine, call: ir.Call, store: Store, values: list[Value]) -> Location | None:
    if store.name:
        return machine.everywhere(aliasing(machine.subject).effect_roots(Effect(True, "global", name=store.name)))
    at, declared = store.parameter, _parameters(call)
    if at >= min(len(declared), len(values)):
        return None
    pointer = machine.converted(values[at], call.arguments[at].type, declared[at])
    return Location(pointer.region, (*pointer.path, *store.members)) if isinstance(pointer, Location) else None


def _looked_up(machine: Machine, call: ir.Call, values: list[Value], reads: list[Touched]) -> Value:
    """A call such as `length(v)` gives the same result until something that it reads is written."""
    arguments = [value for value in values if value is not None]
    if len(arguments) < len(values) or any(isinstance(one.type, ir.RecordType) for one in call.arguments):
        return None
    changes = [machine.state.history.last_write(machine.subject, read.extent.place, read.touch) for read in reads]
    key = (call.function, *arguments, *changes)
    if key not in machine.names.values:
        depth = max((part.depth for part in (*arguments, *changes)), default=0)
        name = ir.excerpt(machine.function, call.span)
        machine.names.values[key] = machine.unknown(call.type, name, depth=depth)
    return machine.names.values[key]


def _touched(machine: Machine, call: ir.Call, effects: frozenset[Effect], values: list[Value]) -> list[Touched]:
    return [
        Touched(effect.writes, effect.alias_class, extent)
        for effect in sorted(effects, key=attrgetter("rank"))
        for extent in _reached(machine, call, effect, values)
    ]


def _reached(machine: Machine, call: ir.Call, effect: Effect, values: list[Value]) -> Iterator[Extent]:
    summary = summary_of(machine.subject, call)
    if effect.root != "parameter":
        place = machine.everywhere(aliasing(machine.subject).effect_roots(effect))
        variable = place.region.variable
        is_whole_object = ir.is_scalar(variable.type) if variable else effect.single
        yield Extent(
            place, partial=WRITES_ANYTHING in summary.effects if effect.root == "world" else not is_whole_object
        )
        return
    for at in touched(summary, effect, len(values)):
        argument = call.arguments[at]
        if not (may_be_address(argument.type) and machine.pointers.roots(argument)):
            continue
        pointer = machine.as_pointer(values[at], argument)
        variable = None if pointer.path else pointer.region.variable
        if variable and ir.is_scalar(variable.type):
            fills = _touches_all(call) and _total(machine, call, effect, values) == machine.size_of(variable.type)
            yield Extent(pointer, certain=fills or (_stores_result(call) and _same_element(call, at, effect)))
        elif effect.single and _same_element(call, at, effect):
            yield Extent(pointer, certain=_stores_result(call))
        elif effect.extent != TYPED or _takes_bytes(call, at):
            total = _total(machine, call, effect, values)
            extent = counted_bytes(machine, pointer, argument, total, walks=bool(intrinsic_of(call)))
            yield extent._replace(certain=extent.certain and _touches_all(call))
        else:
            yield Extent(
                whole_record(pointer) if _walks_bytes(machine, call, argument) else whole_array(pointer), partial=True
            )


def _touches_all(call: ir.Call) -> bool:
    """Whether it touches every byte of its count. A summary says only what a function may touch."""
    callee, known = call.function, intrinsic_of(call)
    if known and known.transfer:
        return not known.transfer.masked
    return bool(callee and is_standard(callee) and library_name(callee.name) in TOUCH_EVERY_BYTE)


def _stores_result(call: ir.Call) -> bool:
    callee = call.function
    return bool(callee and is_standard(callee) and library_name(callee.name) in STORE_A_RESULT)


def _total(machine: Machine, call: ir.Call, effect: Effect, values: list[Value]) -> Poly | None:
    """The number of bytes that the effect touches at this call, if that is known."""
    at, factor = effect.extent
    if effect.extent in (TYPED, ANY_COUNT):
        return None
    if at < 0:
        return Poly.of(factor)
    value, declared = values[at] if at < len(values) else None, _parameters(call)[at : at + 1]
    if not isinstance(value, Poly):
        return None
    if declared and call.function and "library" not in call.function.attributes:
        value = machine.names.arithmetic.converted(value, call.arguments[at].type, declared[0])
    return unwrapped(value) * factor


def _parameters(call: ir.Call) -> tuple[ir.Type, ...]:
    return (call.callee.type.parameters or ()) if isinstance(call.callee.type, ir.FunctionType) else ()


def _takes_bytes(call: ir.Call, position: int) -> bool:
    """Whether the callee takes a `void *` here, and so knows nothing of members."""
    return any(isinstance(pointee(one), ir.VoidType) for one in _parameters(call)[position : position + 1])


def _walks_bytes(machine: Machine, call: ir.Call, argument: ir.Expr) -> bool:
    """Whether one of the program's own functions is given a pointer to bytes.

    The library's string functions stay within a member.
    """
    is_own = call.function and call.function.name in defined_callees(machine.subject)
    element = pointee(argument.type)
    return bool(is_own) and isinstance(element, ir.IntType) and ir.fixed_bytes(element) == 1


def _same_element(call: ir.Call, position: int, effect: Effect) -> bool:
    """Whether the caller and the callee agree on the size of one element."""
    callee = call.callee.type
    declared = callee.parameters if isinstance(callee, ir.FunctionType) else None
    passed = pointee(call.arguments[position].type)
    if isinstance(passed, ir.VoidType):
        return False
    if declared and position < len(declared):
        return pointee(declared[position]) == passed
    return bool(effect.alias_class) and ir.is_scalar(passed)
