"""What can be said of each loop: parallel, a reduction, carried by a dependence, or unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from fuselens import ir
from fuselens.analysis.dependence.pairs import Dependence, carried, clause, describe
from fuselens.analysis.flow import control_flow, statements
from fuselens.analysis.memory.access import ANYTHING, WORLD, Access, Assumption, Model, Nest, condition_of
from fuselens.analysis.memory.inductions import move_of
from fuselens.analysis.memory.meetings import conflicting, distinct, grouped
from fuselens.analysis.memory.model import function_model, hopeful_model
from fuselens.analysis.reductions import Reduction, reductions
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars, uses


class Kind(Enum):
    PARALLEL = "parallel"
    REDUCTION = "reduction"
    CARRIED = "carried"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Verdict:
    loop: ir.Loop
    kind: Kind
    reason: str = ""
    """What carries it, or why it is unknown. Plain text, with code in backticks."""
    witness: Dependence | None = None
    distance: int | None = None
    assumptions: tuple[Assumption, ...] = ()
    """A parallel loop or a reduction is one only if these hold."""
    reductions: tuple[Reduction, ...] = ()
    private: frozenset[ir.Symbol] = field(default_factory=frozenset)
    """Scalars from outside the loop that every iteration sets before it reads them."""

    @property
    def condition(self) -> str:
        return condition_of(self.assumptions)


@fact
def verdicts(subject: Subject) -> list[Verdict]:
    return [verdict(subject, loop) for loop in statements(subject) if isinstance(loop, ir.Loop)]


@fact
def verdict(subject: Subject, loop: ir.Loop) -> Verdict:
    model = hopeful_model(subject, (loop,))
    nest = model.nests[loop]
    if nest.entered:
        return Verdict(loop, Kind.UNKNOWN, "a jump from outside lands in its body")
    private = private_scalars(subject, loop)
    accesses = repeated(model, nest)
    own = private | nest.inductions.keys() | _lost_indices(loop, accesses)
    accesses = [access for access in accesses if access.place.region.variable not in own]
    accumulated = reductions(subject, nest, accesses)
    set_aside = {access: reduction.operator for reduction in accumulated for access in reduction.accesses}
    assumptions, doubtful, worst = set(model.assumptions), None, None
    for dependence in _carried_by(subject, nest, accesses):
        operator = set_aside.get(dependence.source)
        if operator and operator == set_aside.get(dependence.sink) and not dependence.assumption:
            continue
        if dependence.assumption:
            assumptions.add(dependence.assumption)
        elif dependence.doubt:
            doubtful = doubtful or dependence
        else:
            worst = dependence
            break
    if worst:
        return Verdict(loop, Kind.CARRIED, _explain(subject.function, worst), worst, _distance(worst))
    if serial := _serial_control(subject, model, nest):
        return Verdict(loop, Kind.CARRIED, serial)
    if doubtful:
        return Verdict(loop, Kind.UNKNOWN, doubtful.doubt, doubtful)
    if nest.exit:
        return Verdict(loop, Kind.CARRIED, f"`{ir.excerpt(subject.function, nest.exit.span)}` may end it early")
    kind = Kind.REDUCTION if accumulated else Kind.PARALLEL
    conditions = tuple(sorted(assumptions, key=lambda assumption: assumption.text))
    return Verdict(loop, kind, assumptions=conditions, reductions=tuple(accumulated), private=private)


def _lost_indices(loop: ir.Loop, accesses: list[Access]) -> set[ir.Symbol]:
    """An index that unknown code might change is no induction variable, but that code is the one to blame."""
    move = move_of(loop.step) if isinstance(loop, ir.For) and loop.step else None
    unknown = move and any(access.writes and access.place.region.roots == ANYTHING for access in accesses)
    return {move.name.symbol} if move and unknown else set()


def repeated(model: Model, nest: Nest) -> list[Access]:
    """The accesses of a loop, less those of its initialiser."""
    start, end = model.extents[nest.loop]
    initialiser = nest.loop.init if isinstance(nest.loop, ir.For) else None
    return model.accesses[model.extents[initialiser][1] if initialiser else start : end]


@fact
def private_scalars(subject: Subject, loop: ir.Loop) -> frozenset[ir.Symbol]:
    """The scalars that the loop sets, and that no iteration reads before setting them itself."""
    model, flow, plain = function_model(subject), control_flow(subject), plain_scalars(subject)
    accesses = repeated(model, model.nests[loop])
    written = {a.place.region.variable for a in accesses if a.writes and a.place.region.depth < model.nests[loop].depth}
    candidates = frozenset(s for s in written if s and (s in plain or _is_only_named(subject, s, accesses)))
    inside = set(nodes_of(subject, ir.Stmt, within=loop.body))
    start = flow.first[loop.body] if isinstance(loop, ir.DoWhile) else flow.test_of[loop]
    unset = {start: candidates}
    pending, exposed = [start], set[ir.Symbol]()
    while pending:
        step = pending.pop()
        remaining = unset[step]
        if step.node:
            used = uses(subject, step.node)
            exposed |= remaining & used.reads
            remaining -= used.kills
        for following in step.successors:
            within = following.statement in inside or following.statement is loop
            if within and following is not start and not remaining <= unset.get(following, frozenset()):
                unset[following] = remaining | unset.get(following, frozenset())
                pending.append(following)
    return candidates - exposed


def _is_only_named(subject: Subject, symbol: ir.Symbol, accesses: list[Access]) -> bool:
    """A scalar that pointers or callees could reach, but that in this loop none does."""
    if not ir.is_scalar(symbol.type) or symbol.type.volatile:
        return False
    own = [access for access in accesses if access.place.region.variable is symbol]
    if not all(isinstance(access.node, ir.Name) for access in own):
        return False
    return not any(conflicting(subject, own, (a for a in accesses if a.place.region.variable is not symbol)))


def _carried_by(subject: Subject, nest: Nest, accesses: list[Access]) -> Iterator[Dependence]:
    """Flow dependences come first, since they explain a loop best."""
    lasting = distinct(a for a in accesses if not (a.place.region.renewed and a.place.region.depth >= nest.depth))
    writes, reads = grouped(a for a in lasting if a.writes), grouped(a for a in lasting if not a.writes)
    for sources, sinks in ((writes, reads), (reads, writes), (writes, writes)):
        for source, sink in conflicting(subject, sources, sinks):
            yield from carried(subject, source, sink, nest)


def _serial_control(subject: Subject, model: Model, nest: Nest) -> str:
    """Why an iteration must wait to learn whether it runs at all."""
    function, loop = subject.function, nest.loop
    accesses = repeated(model, nest)
    if volatile := next((access for access in accesses if access.volatile), None):
        return f"{describe(function, volatile)} is volatile, so its accesses keep their order"
    if isinstance(nest.exit, ir.Stmt):
        return f"`{ir.excerpt(function, nest.exit.span)}` may end it early"
    if nest.range:
        return ""
    if loop.test is None:
        return "it has no test"
    tested = set(ir.walk(loop.test))
    moving = (a for a in accesses if a.node in tested and a.place.depth >= nest.depth and not a.partial)
    if data := next(moving, None):
        return f"it runs until {describe(function, data)} ends it"
    private = private_scalars(subject, loop)
    if setting := next((a for a in accesses if a.node in tested and a.place.region.variable in private), None):
        return f"it runs until {describe(function, setting)} ends it"
    return ""


def _distance(dependence: Dependence) -> int | None:
    """In iterations of the loop that carries it, where that is constant."""
    carrier = dependence.carrier
    assert carrier
    if max(dependence.source.place.depth, dependence.sink.place.depth) < carrier.depth:
        return 1  # The same cell in every iteration.
    steps = dependence.distance[carrier.depth - 1]
    return steps if isinstance(steps, int) else None


def _explain(function: ir.Function, dependence: Dependence) -> str:
    source, sink = describe(function, dependence.source), describe(function, dependence.sink)
    if dependence.source.place.region.roots == WORLD:
        return f"{sink} has effects that must keep their order"
    steps = _distance(dependence)
    if source == sink and not (dependence.sink.place.path or dependence.sink.vague) and dependence.kind == "flow":
        return f"an iteration may read the value that the one before it left in {sink}"
    when = {None: "in an earlier iteration", 1: "1 iteration before"}.get(steps, f"{steps} iterations before")
    return f"{sink} {clause(dependence.kind, source)} {when}"
