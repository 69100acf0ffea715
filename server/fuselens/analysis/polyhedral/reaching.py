"""The tests on the way to an access that indices and sizes do not decide, and whether a run can pass them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.flow import Step, ancestors, control_flow
from fuselens.analysis.memory.access import Access, Location, Model, Nest, Region
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.polyhedral.points import is_computed
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of


class Test(NamedTuple):
    """A condition with its outcome, a `case` or a label that is reached, or a jump that is not taken."""

    node: ir.Node
    holds: bool
    statement: ir.Stmt
    """The statement that makes the test."""

    def text(self, function: ir.Function) -> str:
        """A clause that can follow "if"."""
        code = f"`{ir.excerpt(function, self.node.span)}`"
        if isinstance(self.node, ir.Expr):
            return f"{code} {'holds' if self.holds else 'fails'}"
        return f"{code} is {'reached' if self.holds else 'not taken'}"


def is_opaque(atom: Atom, shared: int) -> bool:
    """Whether a witness cannot choose its value: data or state that varies, or the result of an unknown operation."""
    if atom.operator:
        return not is_computed(atom)
    return atom.name.startswith("sizeof(") or (atom.depth > shared and not (atom.counter or atom.sweep))


def is_open(model: Model, test: Test, shared: int) -> bool:
    """Whether more than indices and sizes decide it."""
    leaves = [node for node in _operands(test.node) if isinstance(node, ir.Name | ir.Index | ir.Member | ir.Call)]
    values = [model.values.get(node) for node in leaves]
    return not values or any(value is None or any(is_opaque(a, shared) for a in value.atoms()) for value in values)


@fact
def open_tests(subject: Subject, model: Model, access: Access, shared: int, within: ir.Loop | None) -> list[Test]:
    """The tests between the access and the body of the `shared`-th loop around it, outermost first.

    Those before the loop `within` are left out.
    """

    def is_undecided(test: ir.Expr, doubt: Hashable) -> bool:
        values = (model.values.get(node) for node in ir.walk(test) if isinstance(node, ir.Expr))
        return doubt in access.doubts or any(is_opaque(a, shared) for value in values if value for a in value.atoms())

    nests = {nest.loop: nest for nest in access.nests}
    top = access.nests[shared - 1].loop if shared else None
    found: list[Test] = []
    for inner, holder in pairwise([access.node, *ancestors(subject, access.node)]):
        match holder:
            case _ if holder is top or inner is within:
                break
            case ir.If(test=test) if inner is not test and is_undecided(test, (holder, inner is holder.then)):
                found.append(Test(test, inner is holder.then, holder))
            case ir.Conditional(test=test) if inner is not test and is_undecided(test, inner):
                found.append(Test(test, inner is holder.then, access.statement))
            case ir.Binary(operator="&&" | "||", left=test) if inner is not test and is_undecided(test, holder):
                found.append(Test(test, holder.operator == "&&", access.statement))
            case ir.For(test=ir.Expr() as test) | ir.While(test=ir.Expr() as test) if holder in nests:
                if inner is not test and not (_is_counted(nests[holder], shared) or isinstance(test, ir.Literal)):
                    found.append(Test(test, True, holder))
            case ir.Block() if isinstance(inner, ir.Stmt):
                hurdles, counts = _hurdles(subject, holder)
                earlier = hurdles[: counts[inner]]
                # A label ends the guards of the tests before it.
                has_label = any(isinstance(one, ir.Label) and one in jumps(subject).stretches for one in earlier)
                for passed in _passed(subject, earlier):
                    doubt = passed.statement, passed.holds
                    if has_label or not isinstance(passed.node, ir.Expr) or is_undecided(passed.node, doubt):
                        found.append(passed)
    return found[::-1]


@fact
def _hurdles(subject: Subject, block: ir.Block) -> tuple[list[ir.Stmt], dict[ir.Stmt, int]]:
    """The statements that jump or are jumped to, and how many of them stand before each statement."""
    found: list[ir.Stmt] = []
    counts = {}
    for statement in block.statements:
        counts[statement] = len(found)
        if isinstance(statement, ir.Label | ir.Case) or jumps(subject).leaving(statement):
            found.append(statement)
    return found, counts


def _is_counted(nest: Nest, shared: int) -> bool:
    counted = nest.range
    ends = (counted.start, counted.step, counted.limit) if counted else ()
    return bool(counted) and not any(is_opaque(atom, shared) for end in ends for atom in end.atoms())


def _passed(subject: Subject, earlier: Sequence[ir.Stmt]) -> Iterator[Test]:
    """What it takes to get past some statements, from the last back to the first or to a `case`."""
    routes, labels = jumps(subject), dict[str | None, ir.Label]()
    for statement in reversed(earlier):
        if isinstance(statement, ir.Case):
            yield Test(statement, True, statement)
            return
        if isinstance(statement, ir.Label):
            labels[statement.name] = statement
        # A jump to a label on the way leads to the same place.
        leaving = [j for j in routes.leaving(statement) if not (isinstance(j, ir.Goto) and j.label in labels)]
        if not leaving:
            continue
        if labels and leaving == [statement]:
            label = list(labels.values())[-1]
            yield Test(label, True, label)
            return
        if isinstance(statement, ir.If) and len(leaving) == 1:
            sides = ((statement.then, False), (statement.otherwise, True))
            if found := [holds for body, holds in sides if body and leaving[0] in body.statements]:
                yield Test(statement.test, found[0], statement)
                continue
        yield from (Test(jump, False, statement) for jump in leaving)


def exits(subject: Subject, loop: ir.Loop) -> list[ir.Stmt]:
    """The jumps that end the loop."""
    routes = jumps(subject)
    leaving = routes.leaving(loop)
    return [jump for jump in routes.leaving(loop.body) if isinstance(jump, ir.Break) or jump in leaving]


def later_exits(subject: Subject, access: Access, loop: ir.Loop) -> list[Test]:
    """What it takes to get from the access to the loop's next iteration."""
    found: list[Test] = []
    ending, routes = set(exits(subject, loop)), jumps(subject)
    for inner, holder in pairwise([access.node, *ancestors(subject, access.node)]) if ending else ():
        if holder is loop:
            break
        if isinstance(holder, ir.Block) and isinstance(inner, ir.Stmt):
            for later in holder.statements[holder.statements.index(inner) + 1 :]:
                if not ending.isdisjoint(routes.leaving(later)):
                    found += _passed(subject, [later])
    return found


def can_repeat(subject: Subject, model: Model, loop: ir.Loop, after: ir.Stmt | None = None) -> bool:
    """Whether a way leads from a statement of the body, by default its first, to another iteration."""
    if loop.test and model.values.get(loop.test) == Poly.of(0):
        return False
    if after is loop or not exits(subject, loop):
        return True
    flow = control_flow(subject)
    if after is None:
        return flow.first[loop.body] in _going_on(subject, loop)
    return any(step.statement is after for step in _going_on(subject, loop))


@fact
def _going_on(subject: Subject, loop: ir.Loop) -> set[Step]:
    """The steps of the loop from which control can come round to its test."""
    inside = {loop, *nodes_of(subject, ir.Stmt, within=loop.body)}
    pending = [control_flow(subject).test_of[loop]]
    found = set(pending)
    while pending:
        fresh = [step for step in pending.pop().predecessors if step.statement in inside and step not in found]
        found.update(fresh)
        pending += fresh
    return found


@dataclass
class Grounds:
    """What the outcome of a test rests on, within one run of a loop."""

    data: list[Location] = field(default_factory=list)
    """Cells that vary with an index, and that no other iteration sets. An input can give them any value."""
    fixed: set[Location] = field(default_factory=set)
    """What the loop does not change."""
    on_state: bool = False
    """It reads what an earlier iteration may have set."""
    on_index: bool = False


@fact
def grounds(subject: Subject, model: Model, test: Test, nest: Nest | None) -> Grounds:
    """Scalars that an iteration sets before the test are followed to what they are set from."""
    found, writes = Grounds(), _writes_by_object(subject, model, nest) if nest else {}
    pending, seen = list(_deciding(subject, test)), set[ir.Symbol]()
    found.on_state = not pending
    while pending:
        expression, statement = pending.pop()
        if statement not in model.extents:  # The model is of one loop, and the test stands before that.
            continue
        nodes = set(_operands(expression))
        made = [one for one in _own_accesses(model, statement, expression) if one.node in nodes]
        for read in (one for one in made if not one.writes):
            place, variable = read.location, read.location.region.variable
            own = writes.get(place.region.whole, [])
            if variable and not place.path and own:
                if any(variable in around.inductions for around in read.nests):
                    found.on_index = True
                elif variable not in seen:
                    seen.add(variable)
                    found.on_state |= not _is_set_before(subject, own, read)
                    pending += [(value, one.statement) for one in own if (value := _stored(subject, one))]
            elif nest and place.depth >= nest.depth:
                found.data.append(place)
                found.on_state |= any(write.location != place for write in own)
            else:
                found.fixed.add(place)
                found.on_state |= bool(own)
        found.on_state |= any(one.writes for one in made)
    return found


@fact
def _writes_by_object(_: Subject, model: Model, nest: Nest) -> dict[Region, list[Access]]:
    found: dict[Region, list[Access]] = {}
    for access in model.within(nest.loop):
        if access.writes and access.depth >= nest.depth:
            found.setdefault(access.location.region.whole, []).append(access)
    return found


def _own_accesses(model: Model, statement: ir.Stmt, expression: ir.Node) -> list[Access]:
    """Those among which the expression's are. The test of an `if` comes before all that its branches do."""
    if isinstance(statement, ir.If) and expression is statement.test and statement.then in model.extents:
        return model.accesses[model.extents[statement][0] : model.extents[statement.then][0]]
    return model.within(statement)


def _deciding(subject: Subject, test: Test) -> Iterator[tuple[ir.Node, ir.Stmt]]:
    """The expressions that decide a test, each with its statement. None are known for a label."""
    if isinstance(test.node, ir.Expr):
        yield test.node, test.statement
    elif isinstance(test.node, ir.Case):
        switch = next(holder for holder in ancestors(subject, test.node) if isinstance(holder, ir.Switch))
        yield switch.test, switch
    elif not test.holds:
        for branch in nodes_of(subject, ir.If, ir.Switch, within=test.statement):
            if isinstance(branch, ir.If | ir.Switch) and branch.span.covers(test.node.span):
                yield branch.test, branch


def _operands(node: ir.Node) -> Iterator[ir.Node]:
    """The parts of an expression, without those that only say which cell it reads."""
    yield node
    if not (isinstance(node, ir.Index | ir.Member) or (isinstance(node, ir.Unary) and node.operator == "*")):
        for child in ir.children(node):
            yield from _operands(child)


def _stored(subject: Subject, write: Access) -> ir.Expr | None:
    holder = write.node if isinstance(write.node, ir.Declarator) else next(iter(ancestors(subject, write.node)), None)
    return holder.value if isinstance(holder, ir.Declarator | ir.Assign) else None


def _is_set_before(subject: Subject, writes: list[Access], read: Access) -> bool:
    """Whether the first write sets the variable afresh, on every way to the read."""
    first = writes[0]
    if isinstance(first.node, ir.Declarator):
        return True
    value, holder = _stored(subject, first), ancestors(subject, first.node)[0]
    if value is None or first.order > read.order or (isinstance(holder, ir.Assign) and holder.operator):
        return False
    variable = first.location.region.variable
    is_fresh = not any(name.symbol is variable for name in nodes_of(subject, ir.Name, within=value))
    return is_fresh and first.doubts <= read.doubts and set(first.guards) <= set(read.guards)
