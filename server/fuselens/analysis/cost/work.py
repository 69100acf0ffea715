"""What one instance of a statement does: its references to memory, its scalars and its arithmetic."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import frexp

from fuselens import ir
from fuselens.analysis.cost.machine import machine_of
from fuselens.analysis.flow import parents
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Access, Location
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.nests.bands import Leaf
from fuselens.analysis.nests.nest import LoopNest
from fuselens.analysis.sizes import bytes_of
from fuselens.analysis.subject import Subject, fact

USUAL_SIZE = 1000
"""What a size that is known only at run time is taken to be."""
IRREGULAR = 1e6
"""The stride of a reference that jumps about."""
_CALL, _UNKNOWN_LOOP = 30, 200
_INLINE = frozenset({"fabs", "fabsf", "abs", "labs", "copysign", "copysignf"})
_ROOTS = frozenset({"sqrt", "sqrtf"})


@dataclass(eq=False)
class Reference:
    """The accesses of a leaf to one cell."""

    first: Access
    subscripts: tuple[Poly, ...]
    """In terms of the nest's indices."""
    strides: dict[CountedLoop, float]
    """In bytes, for one iteration of each loop that moves it."""
    bytes: int
    is_float: bool
    reads: bool = False
    writes: bool = False
    latency: float = 0
    """From its value to the end of the statement."""

    @property
    def location(self) -> Location:
        return self.first.location


@dataclass
class Work:
    references: dict[Location, Reference] = field(default_factory=dict)
    scalars: dict[ir.Symbol, float] = field(default_factory=dict)
    """Those that it reads and the nest sets, each with the latency from there to the end of the statement."""
    sets: set[ir.Symbol] = field(default_factory=set)
    operations: float = 0
    divisions: int = 0
    serial: float = 0
    """Cycles that no vector or jam shortens, as those of a call."""
    obstacle: ir.Node | None = None
    """A call, a branch or a loop that keeps compilers from using vectors."""
    widest: int = 1
    """The bytes of its widest value. A pointer counts where it is copied or compared, not where it leads to a value."""


def guessed(subject: Subject, value: Poly, known: dict[Atom, float] | None = None) -> float:
    """A likely number for a value, from the size macros as they are now."""
    sizes, total = dict(subject.options.sizes), 0.0
    for monomial, factor in value.terms.items():
        term = float(factor)
        for atom in monomial:
            if known and atom in known:
                term *= known[atom]
            elif atom.symbol and atom.symbol.value is not None:
                term *= sizes.get(atom.name, atom.symbol.value)
            elif atom.operator in ("/", "div", ">>", "min", "max", "cast", "wrap"):
                term *= _computed(atom.operator, [guessed(subject, one, known) for one in atom.operands])
            else:
                term *= (
                    USUAL_SIZE / 2
                    if atom.counter
                    else min(sizes.get(atom.name, USUAL_SIZE), (atom.limits or (0, 1e9))[1])
                )
        total += term
    return total


def _computed(operator: str, operands: list[float]) -> float:
    match operator:
        case "/" | "div":
            return operands[0] / (operands[1] or 1)
        case ">>":
            return operands[0] / 2 ** min(abs(operands[1]), 8)
        case "min" | "max":
            return min(operands) if operator == "min" else max(operands)
    return operands[0]


@fact
def work_of(subject: Subject, nest: LoopNest, leaf: Leaf) -> Work:
    work = Work()
    for access in nest.accesses(leaf):
        symbol, node = access.location.region.variable, access.node
        if not isinstance(node, ir.Expr | ir.Declarator) or isinstance(node, ir.Call):
            continue
        if access.location.path and isinstance(node, ir.Expr):
            reference = work.references.get(access.location) or _reference(subject, nest, leaf, access, node)
            work.references[access.location] = reference
            reference.writes |= access.writes
            if reference.strides and not isinstance(parents(subject)[node], ir.Index | ir.Member):
                work.widest = max(work.widest, reference.bytes)
            if not (access.writes or reference.writes):
                reference.reads, reference.latency = True, max(reference.latency, _latency(subject, node))
        elif symbol and access.writes:
            work.sets.add(symbol)
        elif symbol in nest.changing and symbol and symbol not in work.sets:
            work.scalars[symbol] = max(work.scalars.get(symbol, 0), _latency(subject, node))
    for statement in leaf.statements:
        _count(work, statement)
    for guard in leaf.guards:
        if leaf.loops[-1] in guard.loops and not guard.room:
            work.obstacle = guard.branch
    return work


def _reference(subject: Subject, nest: LoopNest, leaf: Leaf, access: Access, element: ir.Expr) -> Reference:
    subscripts = tuple(nest.in_indices(part) for part in access.location.path if isinstance(part, Poly))
    size = ir.scalar_bytes(element.type, subject.function.target) or 8
    units, node = list[float](), element
    while isinstance(node, ir.Index | ir.Member) and len(units) < len(subscripts):
        if isinstance(node, ir.Index) or node.arrow:
            type_ = node.type if isinstance(node, ir.Index) else ir.UnknownType()
            is_record = isinstance(ir.element_type(type_), ir.RecordType | ir.UnknownType) and node is not element
            units.append(
                2.0 * size if is_record else guessed(subject, bytes_of(subject, type_, USUAL_SIZE)) if units else size
            )
        node = node.base
    while len(units) < len(subscripts):
        units.append(units[-1] * USUAL_SIZE if units else size)
    strides: dict[CountedLoop, float] = {}
    regular = {nest.indices[loop].atom: loop for loop in leaf.loops}
    for subscript, unit in zip(reversed(subscripts), units, strict=True):
        for atom, loop in regular.items():
            if atom and (rate := subscript.coefficient(atom)).terms:
                strides[loop] = strides.get(loop, 0) + guessed(subject, rate) * unit
    depth = nest.root.nest.depth
    others = [atom for part in subscripts for atom in part.atoms() if atom.depth >= depth and atom not in regular]
    for behind in {atom.depth for atom in others} | {access.location.region.depth}:
        if depth <= behind < depth + len(leaf.loops):
            jumping = nest.loops_behind(element, within=leaf.loops) - strides.keys() if others else set()
            strides |= dict.fromkeys({leaf.loops[behind - depth], *jumping}, IRREGULAR)
    strides = {loop: abs(stride) for loop, stride in strides.items() if stride}
    return Reference(access, subscripts, strides, size, not isinstance(element.type, ir.IntType | ir.PointerType))


def _latency(subject: Subject, node: ir.Node) -> float:
    machine, total = machine_of(subject.function.target), 0.0
    while isinstance(parent := parents(subject)[node], ir.Expr):
        operator = getattr(parent, "operator", "?" if isinstance(parent, ir.Conditional | ir.Call) else "")
        if operator in ("/", "%") or isinstance(parent, ir.Call):
            total += machine.division_latency
        elif operator and not isinstance(parent, ir.Unary):
            total += 1 if isinstance(parent.type, ir.IntType | ir.PointerType) else machine.latency
        node = parent
    return total


def _in_place_of_dividing(quotient: ir.Expr, divisor: ir.Expr) -> int | None:
    """The operations with which compilers replace a division by a constant, where they can."""
    value = divisor.symbol.value if isinstance(divisor, ir.Name) else getattr(divisor, "value", None)
    if not isinstance(value, int | float):
        return None
    return 1 if frexp(abs(value))[0] == 0.5 else 3 if isinstance(quotient.type, ir.IntType) else None


def arithmetic_of(subject: Subject, code: ir.Node) -> float:
    """Its cost, counted in additions."""
    work, machine = Work(), machine_of(subject.function.target)
    _count(work, code)
    return work.operations + work.divisions * machine.division * machine.arithmetic


def _count(work: Work, node: ir.Node) -> None:
    """Subscripts cost nothing, since compilers step pointers."""
    match node:
        case ir.Index() | ir.Member() | ir.Name():
            work.widest = max(
                work.widest, (ir.scalar_bytes(node.type) or 1) * (not isinstance(node.type, ir.PointerType))
            )
            return
        case ir.Binary(operator="/" | "%", right=divisor) | ir.Assign(operator="/" | "%", value=divisor):
            if (instead := _in_place_of_dividing(node, divisor)) is None:
                work.divisions += 1
            work.operations += instead or 0
        case ir.Binary() | ir.Conditional() | ir.Increment() | ir.Cast():
            work.operations += 1
        case ir.Assign(operator=operator):
            work.operations += bool(operator)
        case ir.Call(function=function):
            name = function.name if function else ""
            if name in _INLINE:
                work.operations += 1
            else:
                work.serial, work.obstacle = work.serial + (_CALL / 4 if name in _ROOTS else _CALL), node
        case ir.Loop():
            work.serial, work.obstacle = work.serial + _UNKNOWN_LOOP, node
        case ir.If() | ir.Switch() | ir.Continue():
            work.operations, work.obstacle = work.operations + 2, node
    for child in ir.children(node):
        _count(work, child)
