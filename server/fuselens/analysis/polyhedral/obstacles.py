"""Why no real run may reach two instances, although their numbers satisfy every guard."""

from collections.abc import Iterable
from itertools import product

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.access import Guard, Location, Model, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.calls import fatal_calls
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.instances import Instance, chosen_value, is_size
from fuselens.analysis.polyhedral.points import (
    Point,
    atoms_of,
    holds_at,
    is_computed,
    value_at,
    with_numbers,
)
from fuselens.analysis.polyhedral.problem import Problem, Twins
from fuselens.analysis.polyhedral.reaching import (
    Grounds,
    can_repeat,
    exits,
    grounds,
    later_exits,
)
from fuselens.analysis.polyhedral.system import is_possible
from fuselens.analysis.polyhedral.wording import both, describe
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.termination import quote
from fuselens.analysis.usage import named

_MOST_ITERATIONS = 512
"""Those of a loop that is not counted which are tried one by one."""


def obstacle(subject: Subject, model: Model, problem: Problem, point: Point, source: Instance, sink: Instance) -> str:
    """A clause, or nothing if the two make a witness."""
    carrier = carrier_of(source, sink, problem.second.shared)
    return (
        _hinge(subject, model, problem, point)
        or _unreachable(subject, model, problem, point, source, sink)
        or _cut_short(subject, model, point, source, None)
        or _cut_short(subject, model, point, sink, problem.second)
        or (_left_after(subject, model, source, carrier) if carrier else "")
    )


@fact
def _loaded(_: Subject, model: Model) -> set[Atom | None]:
    """The values that come from memory which the caller has filled."""
    found: set[Atom | None] = set()
    for access in model.accesses:
        variable = access.location.region.variable
        if not access.writes and isinstance(access.node, ir.Expr) and (value := model.values.get(access.node)):
            is_given = variable and access.location.path and variable.storage is ir.Storage.PARAMETER
            if not variable or is_given or not (variable.automatic or ir.element_type(variable.type).const):
                found.add(value.atom)
    return found


def _hinge(subject: Subject, model: Model, problem: Problem, point: Point) -> str:
    """Names a value that the meeting depends on, though the function computes it in a way that was not followed."""
    atoms = {atom for difference in problem.differences for atom in difference.atoms()}
    lost = {atom for atom in atoms if is_size(atom, problem.second.shared) and not atom.symbol}
    if lost := lost and lost - _loaded(subject, model):

        def number(atom: Atom) -> Poly | None:
            return Poly.of(value_at(point, Poly.of(atom))) if lost.isdisjoint(Poly.of(atom).atoms()) else None

        for difference in problem.differences:
            if left := lost.intersection(difference.replaced(number).atoms()):
                name, pair = min(atom.name for atom in left), both(subject.function, problem.source, problem.sink)
                return f"whether {pair} meet depends on `{name}`, whose value is not known"
    return ""


def carrier_of(source: Instance, sink: Instance, shared: int) -> Nest | None:
    """The loop that the two are in different iterations of."""
    nests = zip(source.access.nests[shared:], sink.access.nests[shared:], strict=False)
    for at, (ours, theirs) in enumerate(nests, shared):
        if ours is theirs and source.iterations[at] != sink.iterations[at]:
            return ours
    return None


def _left_after(subject: Subject, model: Model, source: Instance, carrier: Nest) -> str:
    """Why no iteration may follow the one that the source is in."""
    function, access = subject.function, source.access
    is_doomed = any(_leads_to(subject, access.node, call) for call in fatal_calls(subject, carrier.loop))
    if is_doomed or not can_repeat(subject, model, carrier.loop, access.statement):
        return f"the loop ends after {describe(function, access)}"
    for onward, test in product(later_exits(subject, access, carrier.loop), source.tests):
        is_alike = isinstance(test.node, ir.Expr) and isinstance(onward.node, ir.Expr)
        if is_alike and onward.holds != test.holds and not named(onward.node).isdisjoint(named(test.node)):
            return f"it is not known whether {test.text(function)} and then {onward.text(function)}"
    return ""


def _leads_to(subject: Subject, code: ir.Node, call: ir.Call) -> bool:
    """Whether the call is a statement of a block around the code, which no jump after the code may skip."""
    statement = parents(subject)[call]
    block, start, end = parents(subject)[statement], code.span.start, statement.span.end
    if not (isinstance(statement, ir.Evaluate) and start < end and block.span.covers(code.span)):
        return False
    between = (one for one in ir.children(block) if isinstance(one, ir.Stmt) and start < one.span.end <= end)
    return not any(jump.span.start > start for one in between for jump in jumps(subject).leaving(one))


def _cut_short(subject: Subject, model: Model, point: Point, end: Instance, rename: Twins | None) -> str:
    """Names what indices and sizes decide, and what ends a loop before the iteration that is needed."""

    def at(guards: Iterable[Guard]) -> list[Guard]:
        return [rename.guard(guard) if rename else guard for guard in guards]

    for nest, iteration in zip(end.access.nests, end.iterations, strict=True):
        if not iteration or nest.loop.body not in model.guards or (nest.range and not nest.exit):
            continue
        (counter,) = (rename.of(Poly.of(nest.counter)) if rename else Poly.of(nest.counter)).atoms()
        own = [guard for guard in at(model.guards[nest.loop.body]) if counter in atoms_of([guard])]
        own = [guard for guard in own if all(is_computed(atom) or atom in point for atom in atoms_of([guard]))]
        for earlier in range(0 if nest.range else min(iteration, _MOST_ITERATIONS)):
            if not all(holds_at({**point, counter: earlier}, guard) for guard in own):
                return f"{quote(subject.function, nest.loop)} may end before they meet"
        for jump in exits(subject, nest.loop):
            if jump in model.doubts and model.doubts[jump] <= model.doubts[nest.loop.body]:
                guards = at(model.guards[jump])
                fixed = {atom: point[atom] for atom in atoms_of(guards) if atom in point and atom is not counter}
                taken = with_numbers([*guards, at_least_zero(-Poly.of(counter) + iteration - 1)], fixed)
                if all(atom.counter or atom.operands for atom in atoms_of(taken)) and is_possible(taken):
                    return f"`{ir.excerpt(subject.function, jump.span)}` may end the loop before they meet"
    return ""


def _unreachable(
    subject: Subject, model: Model, problem: Problem, point: Point, source: Instance, sink: Instance
) -> str:
    """Why one run may not reach both instances. Each access is taken to be reached by some input."""
    function, shared = subject.function, problem.second.shared
    sides = []
    for end in (source, sink):
        nests = end.access.nests[shared:]
        for nest, iteration in zip(nests, end.iterations[shared:], strict=True):
            if iteration and not can_repeat(subject, model, nest.loop):
                return "the loop never repeats"
        outermost = nests[0] if nests else None
        # That a loop goes on is no test that could exclude another.
        tests = (test for test in end.tests if not (outermost and test.statement is outermost.loop))
        sides.append({test: grounds(subject, model, test, outermost) for test in tests})
        for test, its in sides[-1].items():
            if its.on_index and not (its.data or its.on_state or isinstance(test.statement, ir.Loop)):
                return f"it is not known in which iterations {test.text(function)}"
    for (one, ours), (other, theirs) in product(sides[0].items(), sides[1].items()):
        if one == other and not (source.access.depth > shared and sink.access.depth > shared):
            continue
        if not _are_independent(problem, point, ours, theirs, one == other):
            if one == other:
                return f"it is not known whether {one.text(function)} more than once"
            return f"it is not known whether {one.text(function)} and then {other.text(function)}"
    return ""


def _are_independent(problem: Problem, point: Point, ours: Grounds, theirs: Grounds, same: bool) -> bool:
    """Whether an input can make a test of the source and one of the sink both come out as needed."""
    if theirs.on_state:
        return False
    if same:
        return True
    if not (ours.data or theirs.data):
        return ours.fixed.isdisjoint(theirs.fixed)

    def cell(place: Location, rename: Twins | None) -> list[int | str | None]:
        values = (rename.of(part) if rename and isinstance(part, Poly) else part for part in place.path)
        return [chosen_value(point, v, problem.second.shared) if isinstance(v, Poly) else v for v in values]

    for one, other in product([*ours.data, *ours.fixed], [*theirs.data, *theirs.fixed]):
        if one.region.whole is other.region.whole and (one in ours.data or other in theirs.data):
            parts = zip(cell(one, None), cell(other, problem.second), strict=False)
            if one != other and all(left is None or right is None or left == right for left, right in parts):
                return False
            if one == other and None not in cell(one, None) and cell(one, None) == cell(other, problem.second):
                return False
    return True
