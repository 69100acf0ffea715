"""What can be said of each loop: parallel, a reduction, carried by a dependence, or unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import product, takewhile

from fuselens import ir
from fuselens.analysis.dependence.pairs import Dependence, carried, clause, describe, describe_volatile
from fuselens.analysis.flow import ancestors, control_flow, statements
from fuselens.analysis.liveness import liveness, static_liveness
from fuselens.analysis.memory.access import ANYTHING, WORLD, Access, Assumption, Model, Nest, condition_of
from fuselens.analysis.memory.inductions import move_of
from fuselens.analysis.memory.meetings import conflicting, distinct, grouped
from fuselens.analysis.memory.model import function_model, hopeful_model
from fuselens.analysis.reductions import Reduction, reductions
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.termination import endless, quote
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
    assumptions, doubtful, worst = {*model.assumptions, *map(Assumption, subject.function.guesses)}, None, None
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
    if last := _last_write_wins(subject, model, nest):
        name = last.source.place.region.name
        reason = f"`{name}` keeps the value of the last iteration that sets it, and may be read after the loop"
        return Verdict(loop, Kind.CARRIED, reason, last, 1)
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


def private_scalars(subject: Subject, loop: ir.Loop) -> frozenset[ir.Symbol]:
    """The scalars that the loop sets, and that no iteration reads before setting them itself."""
    return _scratch(subject, loop)[0]


def is_always_set(subject: Subject, loop: ir.Loop, symbol: ir.Symbol) -> bool:
    """Every way through the body sets this private scalar."""
    return symbol not in _scratch(subject, loop)[1]


@fact
def _scratch(subject: Subject, loop: ir.Loop) -> tuple[frozenset[ir.Symbol], frozenset[ir.Symbol]]:
    """The private scalars, and those of them that some way through the body does not set."""
    model, flow, plain = function_model(subject), control_flow(subject), plain_scalars(subject)
    accesses = repeated(model, model.nests[loop])
    written = {a.place.region.variable for a in accesses if a.writes and a.place.region.depth < model.nests[loop].depth}
    candidates = frozenset(s for s in written if s and (s in plain or _is_only_named(subject, s, accesses)))
    inside = set(nodes_of(subject, ir.Stmt, within=loop.body))
    start = flow.first[loop.body] if isinstance(loop, ir.DoWhile) else flow.test_of[loop]
    unset = {start: candidates}
    pending, exposed, skipped = [start], set[ir.Symbol](), set[ir.Symbol]()
    while pending:
        step = pending.pop()
        remaining = unset[step]
        if step.node:
            used = uses(subject, step.node)
            exposed |= remaining & used.reads
            remaining -= used.kills
        for following in step.successors:
            within = following.statement in inside or following.statement is loop
            if following is start:
                skipped |= remaining
            elif within and not remaining <= unset.get(following, frozenset()):
                unset[following] = remaining | unset.get(following, frozenset())
                pending.append(following)
    return candidates - exposed, frozenset(skipped - exposed)


def _last_write_wins(subject: Subject, model: Model, nest: Nest) -> Dependence | None:
    """Between two stores to a scalar that outlives the loop, and that only some iterations set."""
    loop = nest.loop
    inside = {declarator.symbol for declarator in nodes_of(subject, ir.Declarator, within=loop)}
    for symbol in sorted(_scratch(subject, loop)[1] - inside, key=lambda symbol: symbol.name):
        live = static_liveness if symbol.storage is ir.Storage.STATIC_LOCAL else liveness
        if live(subject).after(loop, symbol):
            writes = [a for a in repeated(model, nest) if a.writes and a.place.region.variable is symbol]
            if not any(_is_in_every_iteration(subject, model, nest, write) for write in writes):
                pairs = product(distinct(writes), repeat=2)
                if found := next((one for early, late in pairs for one in carried(subject, early, late, nest)), None):
                    return found
    return None


def _is_in_every_iteration(subject: Subject, model: Model, nest: Nest, write: Access) -> bool:
    """Only inner loops stand around it, and they are not empty. An inner index may also be set in none at all."""
    above = takewhile(lambda holder: holder is not nest.loop, ancestors(subject, write.node))
    if not all(isinstance(holder, ir.For | ir.Block | ir.Evaluate | ir.Assign | ir.Pragma) for holder in above):
        return False
    skips = nodes_of(subject, ir.Continue, ir.Goto, within=nest.loop.body)
    if any(skip.span.start <= write.node.span.start for skip in skips):
        return False
    ranges = [inner.range for inner in write.nests[nest.depth :] if inner.range]
    if len(ranges) < write.depth - nest.depth or write.doubts != model.doubts[nest.loop.body]:
        return False
    lengths = [(one.limit - one.start) * (1 if one.upward else -1) for one in ranges]
    holder = ancestors(subject, write.statement)[0]
    if isinstance(holder, ir.For) and holder.init is write.statement:
        # Nothing is known of who reads a global `k`, and in a nest of C89 nobody does.
        is_followed = write.place.region.variable in plain_scalars(subject)
        return not is_followed or all(length.depth < nest.depth for length in lengths)
    return all(length.interval()[0] > 0 for length in lengths)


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
        return f"{describe_volatile(function, volatile)}, so its accesses keep their order"
    if isinstance(nest.exit, ir.Stmt):
        return f"`{ir.excerpt(function, nest.exit.span)}` may end it early"
    if loop.test is None:
        return "it has no test"
    if cycle := endless(subject, loop):
        return f"{'it' if cycle is loop else quote(function, cycle)} may repeat for ever"
    if nest.range:
        return ""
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
