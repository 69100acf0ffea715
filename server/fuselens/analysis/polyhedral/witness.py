"""A witness of a dependence: sizes, and two iterations, at which two accesses really touch one cell."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from fuselens import ir
from fuselens.analysis.context import Summary
from fuselens.analysis.memory import rows
from fuselens.analysis.memory.access import WORLD, Access, Assumption, Guard, Location, Model, Nest, Region
from fuselens.analysis.memory.arithmetic import at_least_zero, comparison
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.memory.inductions import range_guards
from fuselens.analysis.memory.library import WRITES_WORLD
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.dependences import common_loops
from fuselens.analysis.polyhedral.instances import Instance, Values, chosen_value, instance_at, is_size, macro_value
from fuselens.analysis.polyhedral.obstacles import carrier_of, obstacle
from fuselens.analysis.polyhedral.points import (
    Point,
    atoms_of,
    is_computed,
    point_where,
    unrelated,
)
from fuselens.analysis.polyhedral.problem import Problem
from fuselens.analysis.polyhedral.reaching import (
    is_opaque,
    is_open,
    later_exits,
    open_tests,
)
from fuselens.analysis.polyhedral.signs import degree
from fuselens.analysis.polyhedral.wording import both, describe
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.termination import quote

__all__ = ["Instance", "Unproved", "Witness", "is_made", "later_in", "witness"]


@dataclass(frozen=True)
class Witness:
    source: Instance
    sink: Instance
    shared: int
    """The two are in the same iteration of this many outer loops."""
    sizes: Values
    """Parameters, globals and other integers that stay fixed. Macros have their own values, and are left out."""
    cell: str
    """What both touch, such as `a[1]`. Empty if it has no simple name."""
    natural: bool
    """No size is negative."""
    point: Point = field(compare=False, repr=False)
    """The value of every atom of the problem, for `points.value_at`."""


@dataclass(frozen=True)
class Unproved:
    """The two accesses may meet, but no run was found in which they do."""

    cause: str
    """A clause, with code in backticks."""
    assumption: Assumption | None = None
    """If this holds, they do not meet."""


def witness(
    subject: Subject, problem: Problem, order: Sequence[Guard] = (), model: Model | None = None
) -> Witness | Unproved | None:
    """Two instances that meet where the guards in `order` hold, or why none can be shown. None if none meet.

    `model` is the one that the accesses come from, by default the function's.
    """
    answer = problem.solve(order)
    if answer is None:
        return None
    if answer.assumption:
        return Unproved(f"they meet unless {answer.assumption.text}", answer.assumption)
    if cause := answer.doubt or _uncertain(subject, problem):
        return Unproved(cause)
    model, shared = model or function_model(subject), problem.second.shared
    if assumption := _unless_rows_fit(subject, model, problem, order):
        return Unproved(f"they meet unless {assumption.text}", assumption)
    guards = [*order, *_reached(problem)]
    differing = (atom for difference in problem.differences for atom in difference.atoms())
    atoms = list(dict.fromkeys([*differing, *atoms_of(guards), *_named_atoms(problem)]))
    sizes = [atom for atom in atoms if is_size(atom, shared)]
    point = _search(problem, [*guards, *_within_limits(atoms)], sizes)
    if point is None:
        return _without_a_point(subject.function, problem, order, atoms)
    within = next((nest.loop for nest in common_loops(problem.source, problem.sink)[shared:]), None)
    source, sink = (
        instance_at(point, access, rename, open_tests(subject, model, access, shared, within))
        for access, rename in ((problem.source, None), (problem.sink, problem.second))
    )
    if cause := obstacle(subject, model, problem, point, source, sink):
        return Unproved(cause)
    if carrier := carrier_of(source, sink, shared):
        onward = (test for test in later_exits(subject, problem.source, carrier.loop) if is_open(model, test, shared))
        source = replace(source, tests=(*source.tests, *onward))
    natural = all(point[atom] >= 0 for atom in sizes)
    shown = _shown(subject, model, problem, point, sizes)
    return Witness(source, sink, shared, shown, _cell(model, point, problem), natural, point)


def _shown(subject: Subject, model: Model, problem: Problem, point: Point, sizes: list[Atom]) -> Values:
    """Without what only tests before the loops look at, unless a caller gives it. A name has its latest value."""
    before = {guard for nest in problem.source.nests[:1] for guard in function_model(subject).guards[nest.loop]}
    inside = (guard for guard in problem.guards if guard not in before)
    placing = (atom for difference in problem.differences for atom in difference.atoms())
    bearing = {*atoms_of(inside), *placing, *_named_atoms(problem)}
    indices = {nest.range.index.name for nest in problem.source.nests if nest.range}
    kept = (atom for atom in sizes if atom.symbol or (atom in bearing and atom.name not in indices))
    values = {atom.name: point[atom] for atom in sorted(kept, key=lambda atom: atom.serial)}
    # A variable whose value was lost may have been changed again before a loop's test reads it.
    lost = values.keys() - {atom.name for atom in sizes if atom.symbol}
    tests = [nest.loop.test for nest in problem.source.nests if nest.loop.test] if lost else []
    for name in (one for one in ir.find(ir.Name, *tests) if one.symbol.name in lost and one in model.values):
        if (value := chosen_value(point, model.values[name], problem.second.shared)) is not None:
            values[name.symbol.name] = value
    return tuple(values.items())


def later_in(problem: Problem, loop: Nest) -> Guard:
    """The sink is in a later iteration of this loop, which is the outermost that the two do not share."""
    counter = Poly.of(loop.counter)
    return at_least_zero(problem.second.of(counter) - counter - 1)


def _uncertain(subject: Subject, problem: Problem) -> str:
    """Why equal subscripts would not show that the two meet."""
    function = subject.function
    for access in (problem.source, problem.sink):
        if isinstance(access.node, ir.Loop | ir.Goto):
            return f"it is not known whether {quote(function, access.node)} ends"
        if isinstance(access.node, ir.Pragma):
            return f"`{ir.excerpt(function, access.node.span)}` makes threads wait for each other"
        if not is_made(access) and access.location.region.roots == WORLD and isinstance(access.node, ir.Call):
            return f"{access.vague} may {_side_effect(summary_of(subject, access.node))}"
        if not is_made(access):
            return f"{access.vague} may {'write' if access.writes else 'read'} `{access.location.region.name}`"
    one, other = problem.source.location, problem.sink.location
    for at, (left, right) in enumerate(zip(one.path, other.path, strict=False)):
        if isinstance(left, str) and left != right and (one.path[at + 1 :] or other.path[at + 1 :]):
            return f"{describe(function, problem.source)} and {describe(function, problem.sink)} may share storage"
    for atom in (atom for difference in problem.differences for atom in difference.atoms()):
        if is_opaque(atom, problem.second.shared):
            return f"a subscript of `{one.region.name}` holds a value that is not known"
    return ""


def _side_effect(summary: Summary) -> str:
    if summary.streams:
        return "do input or output"
    if summary.volatile:
        return "access a volatile or atomic object"
    return "have side effects" if summary.returns and WRITES_WORLD in summary.effects else "not return"


def is_made(access: Access) -> bool:
    """A summary says only what a function may touch, but one of the library does use its streams or its state."""
    if not access.vague:
        return True
    callee = access.node.function if isinstance(access.node, ir.Call) else None
    is_library = callee and "library" in callee.attributes and callee.name != "assert"
    return bool(is_library) and access.location.region.roots == WORLD


def _reached(problem: Problem) -> Iterator[Guard]:
    """The guards of both. An access in a loop's header has none from that loop, and is taken where the body runs."""
    yield from problem.guards
    for access, rename in ((problem.source, None), (problem.sink, problem.second)):
        if access.nest and access.nest.range and access.statement is access.nest.loop:
            inside = range_guards(access.nest, access.nest.range)
            yield rename.guard(inside) if rename else inside


def _subscripts(place: Location) -> list[Poly]:
    return [part for part in rows.in_array(place).path if isinstance(part, Poly)]


def _named_atoms(problem: Problem) -> Iterator[Atom]:
    """Those that the indices and the cell are written in."""
    values = _subscripts(problem.source.location)
    values += [value for nest in problem.source.nests for value in (Poly.of(nest.counter), nest.index_value)]
    for nest in problem.sink.nests:
        values += map(problem.second.of, (Poly.of(nest.counter), nest.index_value))
    return (atom for value in values for atom in value.atoms())


def _within_limits(atoms: Iterable[Atom]) -> Iterator[Guard]:
    """Macros have their values, no divisor is zero, and all else fits its type. So each atom is in some guard."""
    for atom in atoms:
        value = Poly.of(atom)
        if (constant := macro_value(atom)) is not None:
            yield Guard("=", (value - constant,))
        elif atom.operator in ("/", "%", "div", "mod") and atom.operands[1].number is None:
            yield comparison("!=", atom.operands[1])
        elif not is_computed(atom):
            low, high = atom.limits or (-(1 << 31), 1 << 31)
            yield at_least_zero(value - low)
            if high < 1 << 16:
                yield at_least_zero(-value + high)


@fact
def _strides(_: Subject, model: Model, region: Region) -> set[Atom]:
    """The variables that are multiplied by something in a subscript of the region."""
    places = {access.location for access in model.accesses if access.location.region is region}
    terms = (term for place in places for part in _subscripts(place) for term in part.terms.items())
    scaled = (atom for monomial, factor in terms if len(monomial) > 1 or abs(factor) > 1 for atom in monomial)
    return {atom for atom in scaled if not (atom.counts or atom.operands) and macro_value(atom) is None}


def _unless_rows_fit(subject: Subject, model: Model, problem: Problem, order: Sequence[Guard]) -> Assumption | None:
    """`a[i + ld]` and `a[i + 2 * ld]` meet for a small `ld`, but the function takes them for two rows."""
    shared = problem.second.shared
    offsets = {atom for difference in problem.differences for atom in difference.atoms() if is_size(atom, shared)}
    strides = offsets and offsets & _strides(subject, model, problem.source.location.region)
    return problem.setting.unless_rows_fit(problem.differences, order, strides) if strides else None


def _search(problem: Problem, guards: list[Guard], sizes: list[Atom]) -> Point | None:
    """Rows that fit in their strides are what a programmer most likely means, so they come first."""
    in_rows, proved = problem.setting.digits.assumed(problem.differences), problem.setting.digits.proved
    likely = [at_least_zero(row.stride - Poly.of(size)) for row in in_rows.rows for size in sizes if size in row.sizes]
    # What is loaded twice, as `s->n` is after an unknown call, has most likely kept its value.
    likely += [Guard("=", (Poly.of(a) - Poly.of(b),)) for a, b in combinations(sizes, 2) if a.name == b.name]
    for differences in dict.fromkeys([in_rows.differences, proved(problem.differences)]):
        equal = [Guard("=", (difference,)) for difference in differences]
        hints = [problem.second.reading(difference).implied for difference in differences if degree(difference) > 1]
        if (point := _natural_point(problem, [*equal, *guards], hints, likely, sizes)) is not None:
            return point
        likely = []
    return None


def _natural_point(
    problem: Problem, guards: list[Guard], hints: list[Guard], likely: list[Guard], sizes: list[Atom]
) -> Point | None:
    """Positive sizes and subscripts come first."""
    subscripts = [at_least_zero(part) for part in _subscripts(problem.source.location) if part.number is None]
    positive, natural = ([at_least_zero(Poly.of(size) - least) for size in sizes] for least in (1, 0))
    point: dict[Atom, int] = {}
    required = set(guards)
    for group in unrelated([*guards, *subscripts, *likely]):
        atoms = set(atoms_of(group))

        def own(some: list[Guard], atoms: set[Atom] = atoms) -> tuple[Guard, ...]:
            return tuple(guard for guard in some if atoms.issuperset(atoms_of([guard])))

        needed = [guard for guard in group if guard in required]
        tiers = dict.fromkeys(map(own, ([*subscripts, *likely, *positive], [*subscripts, *natural], natural, [])))
        points = (point_where([*needed, *tier], own(hints)) for tier in tiers)
        if (found := next((one for one in points if one is not None), None)) is None:
            return None
        point.update(found)
    return point


def _without_a_point(function: ir.Function, problem: Problem, order: Sequence[Guard], atoms: list[Atom]) -> Unproved:
    constants = {atom: value for atom in atoms if (value := macro_value(atom)) is not None}
    given = [Guard("=", (Poly.of(atom) - value,)) for atom, value in constants.items()]
    if given and problem.solve([*order, *given]) is None:
        text = " and ".join(f"`{atom.name}` is {value}" for atom, value in constants.items())
        return Unproved(f"they meet unless {text}", Assumption(text))
    return Unproved(f"{both(function, problem.source, problem.sink)} could neither be shown to meet nor to stay apart")


def _from_its_pointer(model: Model, problem: Problem) -> Location:
    """The model counts from a pointer's first value. After `--x`, the reader counts from its new one."""
    place, node = rows.in_array(problem.source.location), problem.source.node
    if isinstance(node, ir.Index) and isinstance(node.base, ir.Name) and node.base.symbol.name == place.region.name:
        match place.path, model.addresses.get(node.base):
            case (Poly() as at,), Location(place.region, (Poly() as start,)) if start.depth <= problem.second.shared:
                return Location(place.region, (at - start,))
    return place


def _cell(model: Model, point: Point, problem: Problem) -> str:
    place = _from_its_pointer(model, problem)
    if place.region.viewed or place.region.depth > problem.second.shared or not place.region.name:
        return ""
    text = place.region.name
    for part in place.path:
        if isinstance(part, str):
            pointed = not place.region.variable and text == f"{place.region.name}[0]"
            text = f"{place.region.name}->{part.lstrip('|')}" if pointed else f"{text}.{part.lstrip('|')}"
        elif (value := chosen_value(point, part, problem.second.shared)) is None:
            return ""
        else:
            text += f"[{value}]"
    return text
