"""What can be said of each loop: parallel, a reduction, carried by a dependence, or unknown."""

from dataclasses import dataclass, field, replace
from enum import Enum

from fuselens import ir
from fuselens.analysis.carriers import carriers
from fuselens.analysis.context import Failure
from fuselens.analysis.flow import statements
from fuselens.analysis.memory.access import ANYTHING, WORLD, Access, Assumption, Model, condition_of
from fuselens.analysis.memory.calls import failures_of
from fuselens.analysis.memory.inductions import move_of
from fuselens.analysis.memory.model import hopeful_model, presuming_model
from fuselens.analysis.memory.presumption import presumed_for
from fuselens.analysis.polyhedral.dependences import Dependence
from fuselens.analysis.polyhedral.reaching import can_repeat
from fuselens.analysis.polyhedral.witness import Witness
from fuselens.analysis.polyhedral.wording import clause, describe
from fuselens.analysis.reductions import Reduction
from fuselens.analysis.scratch import private_scalars, repeated
from fuselens.analysis.serial import serial_control
from fuselens.analysis.sharing.set_aside import set_aside
from fuselens.analysis.sharing.work_areas import WorkArea
from fuselens.analysis.subject import Subject, fact, shared_fact
from fuselens.analysis.usage import plain_scalars

_NO_FAILURE = {Failure.ASSERTION: Assumption("no assertion fails"), Failure.EXIT: Assumption("no call ends it early")}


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
    dependence: Dependence | None = None
    """The one that the reason speaks of. A loop that is carried by its control has none."""
    distance: int | None = None
    assumptions: tuple[Assumption, ...] = ()
    """A parallel loop or a reduction is one only if these hold."""
    reductions: tuple[Reduction, ...] = ()
    private: frozenset[ir.Symbol] = field(default_factory=frozenset)
    """Scalars from outside the loop that every iteration sets before it reads them."""
    witness: Witness | None = None
    """Two iterations in which that dependence really occurs, if the loop is carried by it."""
    work_areas: tuple[WorkArea, ...] = ()
    """What else its iterations reuse without passing a value on, such as an array that each fills first."""

    @property
    def condition(self) -> str:
        return condition_of(self.assumptions)

    @property
    def blamed(self) -> tuple[str, ...]:
        """The called functions that keep it from being parallel."""
        return self.dependence.callees if self.dependence else ()


@fact
def verdicts(subject: Subject) -> list[Verdict]:
    return [verdict(subject, loop) for loop in statements(subject) if isinstance(loop, ir.Loop)]


@shared_fact
def verdict(subject: Subject, loop: ir.Loop) -> Verdict:
    model = hopeful_model(subject, (loop,))
    found = _judged(subject, model, loop)
    has_calls = any(one.writes and isinstance(one.node, ir.Call) for one in repeated(model, model.nests[loop]))
    return (found.kind is Kind.UNKNOWN and has_calls and _whatever_calls_do(subject, loop)) or found


def _whatever_calls_do(subject: Subject, loop: ir.Loop, holds_values: bool = True) -> Verdict | None:
    model = presuming_model(subject, loop, holds_values)
    found = _judged(subject, model, loop) if model else None
    if not (model and found and found.witness and found.dependence):
        return None
    traced, others = presumed_for(model, found.dependence.source, found.dependence.sink)
    if not (names := [*traced, *others]):
        return found
    if not traced and (outright := _whatever_calls_do(subject, loop, holds_values=False)):
        return outright
    listed = " or ".join(f"`{name}`" for name in names) if len(names) < 3 else f"a value such as `{names[0]}`"
    return replace(found, reason=f"{found.reason}, or else an iteration changes {listed}, which others read")


def _judged(subject: Subject, model: Model, loop: ir.Loop) -> Verdict:
    nest = model.nests[loop]
    if nest.entered:
        return Verdict(loop, Kind.UNKNOWN, "a jump from outside lands in its body")
    if not can_repeat(subject, model, loop):
        return Verdict(loop, Kind.PARALLEL, "it never repeats")
    private = private_scalars(subject, loop)
    accesses = repeated(model, nest)
    own = private | nest.inductions.keys() | _lost_indices(loop, accesses)
    accesses = [access for access in accesses if access.location.region.variable not in own]
    checks = {access for access in accesses if _is_failure(subject, access)}
    accesses = [access for access in accesses if access not in checks]
    aside = set_aside(subject, model, nest, accesses, private)
    found = carriers(subject, model, nest, accesses, aside)
    if found.shown:
        dependence, witness = found.shown
        reason = _explain(subject.function, dependence, found.is_overwritten)
        return Verdict(loop, Kind.CARRIED, reason, dependence, _distance(dependence), witness=witness)
    control = serial_control(subject, model, nest)
    if control and control.is_shown:
        return Verdict(loop, Kind.CARRIED, control.reason)
    if last := aside.last_write:
        name = last.source.location.region.name
        reason = f"`{name}` keeps the value of the last iteration that sets it, and may be read after the loop"
        variable = last.source.location.region.variable
        if variable and variable.automatic and variable not in plain_scalars(subject):
            reason = f"only some iterations set `{name}`, and it is not known whether it is read after the loop"
        elif shown := found.weigh(last, subject, model):
            return Verdict(loop, Kind.CARRIED, reason, last, 1, witness=shown)
        found.doubtful = found.doubtful or (last, reason)
    if found.doubtful:
        return Verdict(loop, Kind.UNKNOWN, found.doubtful[1], found.doubtful[0])
    if control or aside.doubt:
        return Verdict(loop, Kind.UNKNOWN, control.reason if control else aside.doubt)
    assumptions = {
        *model.assumptions,
        *map(Assumption, subject.function.guesses),
        *found.assumptions,
        *aside.assumptions,
        *(_NO_FAILURE[failure] for access in checks for failure in failures_of(subject, access.node)),
    }
    kind = Kind.REDUCTION if aside.reductions else Kind.PARALLEL
    conditions = tuple(sorted(assumptions, key=lambda assumption: assumption.text))
    return Verdict(
        loop,
        kind,
        assumptions=conditions,
        reductions=aside.reductions,
        private=aside.private,
        work_areas=aside.work_areas,
    )


def _is_failure(subject: Subject, access: Access) -> bool:
    """A call that fails prints, and `exit` runs handlers that may read anything."""
    roots = WORLD if access.writes else ANYTHING
    return access.location.region.roots == roots and bool(failures_of(subject, access.node))


def _lost_indices(loop: ir.Loop, accesses: list[Access]) -> set[ir.Symbol]:
    """The index, if unknown code might change it.

    It is then no induction variable, but the verdict should blame that code.
    """
    move = move_of(loop.step) if isinstance(loop, ir.For) and loop.step else None
    unknown = move and any(access.writes and access.location.region.roots == ANYTHING for access in accesses)
    return {move.name.symbol} if move and unknown else set()


def _distance(dependence: Dependence) -> int | None:
    """The dependence's distance in iterations of the loop that carries it, where that is constant."""
    carrier = dependence.carrier
    assert carrier
    if max(dependence.source.location.depth, dependence.sink.location.depth) < carrier.depth:
        return 1  # The same cell in every iteration.
    steps = dependence.distance[carrier.depth - 1]
    return steps if isinstance(steps, int) else None


def _explain(function: ir.Function, dependence: Dependence, is_overwritten: bool) -> str:
    source, sink = describe(function, dependence.source), describe(function, dependence.sink)
    if dependence.source.location.region.roots == WORLD:
        return f"{sink} has effects that must keep their order"
    steps = _distance(dependence)
    if is_overwritten:
        return f"{sink} reads a cell that {source} wrote in an earlier iteration"
    if source == sink and not (dependence.sink.location.path or dependence.sink.through) and dependence.kind == "flow":
        return f"an iteration may read the value that the one before it left in {sink}"
    when = {None: "in an earlier iteration", 1: "1 iteration before"}.get(steps, f"{steps} iterations before")
    return f"{sink} {clause(dependence.kind, source)} {when}"
