"""Turns a call's summary into accesses at the call."""

from fuselens import ir
from fuselens.analysis.context import WRITES_ANYTHING, Effect
from fuselens.analysis.memory.access import Access, Guard, Place, Region, RootKind, Touch
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.arithmetic import at_least_zero, is_whole, limits_of, unwrapped
from fuselens.analysis.memory.calls import defined_callees, positions, summary_of
from fuselens.analysis.memory.history import Value, written_by
from fuselens.analysis.memory.library import BYTE_COUNTED, library_name
from fuselens.analysis.memory.machine import Machine
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.memory.roots import may_be_address, pointee

_Reach = tuple[Place, tuple[Guard, ...], bool]
"""A place that an effect touches, its own guards, and whether it touches an unknown part of the place."""


def evaluate_call(machine: Machine, call: ir.Call, values: list[Value]) -> Value:
    callee = call.function
    summary = summary_of(machine.subject, call)
    name = callee.name if callee else ir.excerpt(machine.function, call.callee.span)
    unknown = WRITES_ANYTHING in summary.effects
    accesses = []
    for effect in sorted(summary.effects):
        for place, guards, partial in _reached(machine, call, effect, values):
            access = machine.record(effect.writes, place, Touch(place.region.roots, effect.alias_class), call)
            access.guards += guards
            access.vague, access.volatile = f"the call to `{name}`", summary.volatile
            access.partial = unknown if effect.root == "world" else partial
            accesses.append(access)
    machine.note_write(written_by(machine.subject, call))
    if isinstance(call.type, ir.PointerType) or (summary.allocates and may_be_address(call.type)):
        roots = machine.pointers.roots(call)
        renewed = all(root.kind is RootKind.FRESH and root.owner is call for root in roots)
        return Place(Region("", roots, machine.depth, renewed=renewed), (ZERO,))
    numbers = [value for value in values if isinstance(value, Poly)]
    if not summary.effects and is_whole(call.type) and values and len(numbers) == len(values):
        builtin = machine.function.language is ir.Language.PSEUDOCODE and len(values) == 2
        operator = name.lower() if builtin and name.lower() in ("min", "max") else f"{name}()"
        return machine.names.arithmetic.applied(operator, *numbers, limits=limits_of(call.type))
    only_reads = accesses and not any(effect.writes for effect in summary.effects)
    return _looked_up(machine, call, values, accesses) if only_reads and is_whole(call.type) else None


def _looked_up(machine: Machine, call: ir.Call, values: list[Value], reads: list[Access]) -> Value:
    """A call such as `length(v)` gives the same result until something that it reads is written."""
    arguments = [value for value in values if value is not None]
    if len(arguments) < len(values):
        return None
    changes = [machine.state.history.last_write(machine.subject, read.place, read.touch) for read in reads]
    key = (call.function, *arguments, *changes)
    if key not in machine.names.values:
        depth = max((part.depth for part in (*arguments, *changes)), default=0)
        name = ir.excerpt(machine.function, call.span)
        machine.names.values[key] = machine.unknown(call.type, name, depth=depth)
    return machine.names.values[key]


def _reached(machine: Machine, call: ir.Call, effect: Effect, values: list[Value]) -> list[_Reach]:
    subscripts = _subscripts(machine, call, effect, values) if effect.subscripts else ()
    if effect.root != "parameter":
        place = machine.everywhere(aliasing(machine.subject).effect_roots(effect))
        if subscripts:
            return [(Place(place.region, subscripts), (), False)]
        variable = place.region.variable
        return [(place, (), not (ir.is_scalar(variable.type) if variable else effect.single))]
    reached: list[_Reach] = []
    for at in positions(effect.parameter, len(values)):
        argument = call.arguments[at]
        if may_be_address(argument.type) and machine.pointers.roots(argument):
            pointer = machine.as_pointer(values[at], argument)
            whole_variable = pointer.region.variable and not pointer.path and ir.is_scalar(pointer.region.variable.type)
            if whole_variable or (effect.single and _same_element(call, at, effect)):
                reached.append((pointer, (), False))
            elif subscripts and _same_element(call, at, effect):
                reached.append((machine.moved(pointer, subscripts[0]), (), False))
            else:
                reached.append(
                    _counted_bytes(machine, call, pointer, argument, values[-1]) or (_whole_array(pointer), (), True)
                )
    return reached


def _subscripts(machine: Machine, call: ir.Call, effect: Effect, values: list[Value]) -> tuple[Poly, ...]:
    """Their values at this call; none if one is not known."""
    declared = call.callee.type.parameters if isinstance(call.callee.type, ir.FunctionType) else None
    if not declared or len(declared) != len(values):
        return ()
    found = []
    for at, constant in effect.subscripts:
        value = ZERO if at < 0 else values[at]
        if not isinstance(value, Poly) or (at >= 0 and not isinstance(declared[at], ir.IntType)):
            return ()
        if at >= 0:
            value = machine.names.arithmetic.converted(value, call.arguments[at].type, declared[at])
        found.append(unwrapped(value) + constant)
    return tuple(found)


def _counted_bytes(machine: Machine, call: ir.Call, pointer: Place, argument: ir.Expr, count: Value) -> _Reach | None:
    name, size = call.function.name if call.function else "", ir.scalar_bytes(pointee(argument.type))
    if library_name(name) not in BYTE_COUNTED or name in defined_callees(machine.subject):
        return None
    if not (size and isinstance(count, Poly) and pointer.path and isinstance(pointer.path[-1], Poly)):
        return None
    offset, total = Poly.of(Atom("offset", machine.depth + 1, sweep=True)), unwrapped(count)
    if len(pointer.path) > 1 and isinstance(pointer.path[-2], Poly) and _spans_rows(argument, total, size):
        return None
    elements, rest = total.divided(Poly.of(size))
    last = elements - 1 - offset if rest == ZERO else total - 1 - offset * size
    return machine.moved(pointer, offset), (at_least_zero(offset), at_least_zero(last)), False


def _spans_rows(pointer: ir.Expr, total: Poly, size: int) -> bool:
    """A count of bytes that is a multiple of some length, as in `memmove(A[i], A[i + 1], k * sizeof A[0])`."""
    if total.number is None:
        return any(len(monomial) > 1 or abs(factor) > size for monomial, factor in total.terms.items() if monomial)
    rows = (part.type for part in ir.find(ir.Index, pointer) if isinstance(part.type, ir.ArrayType))
    length = next((row.length for row in rows), None)
    known = length.symbol.value if isinstance(length, ir.Name) else getattr(length, "value", None)
    return isinstance(known, int) and total.number > known * size


def _same_element(call: ir.Call, position: int, effect: Effect) -> bool:
    """Caller and callee agree on how much one element is."""
    callee = call.callee.type
    declared = callee.parameters if isinstance(callee, ir.FunctionType) else None
    passed = pointee(call.arguments[position].type)
    if isinstance(passed, ir.VoidType):
        return False
    if declared and position < len(declared):
        return pointee(declared[position]) == passed
    return bool(effect.alias_class) and ir.is_scalar(passed)


def _whole_array(pointer: Place) -> Place:
    """All that a callee may reach from a pointer: the member array that it points into, or else the region."""
    members = [at for at, part in enumerate(pointer.path[:-1]) if isinstance(part, str)]
    confined = members and isinstance(pointer.path[-1], Poly)
    return Place(pointer.region, pointer.path[: members[-1] + 1] if confined else ())
