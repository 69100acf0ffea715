"""The model of a function, and of a few of its loops."""

from fuselens import ir
from fuselens.analysis.memory.access import Access, Assumption, Location, Model
from fuselens.analysis.memory.calls import calls_that_store_otherwise
from fuselens.analysis.memory.history import Update, Value
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.machine import Names, State
from fuselens.analysis.memory.meetings import meetings
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.memory.presumption import Presumption, presumption
from fuselens.analysis.memory.statements import Runner
from fuselens.analysis.subject import Subject, shared_fact


@shared_fact
def _whole_run(subject: Subject) -> Runner:
    runner = Runner(subject, Names(), State({}, Update(None, 0, None)), None, hopeful=False, trusting=False)
    runner.run(subject.function.body)
    return runner


def function_model(subject: Subject) -> Model:
    return _whole_run(subject).model


@shared_fact
def hopeful_model(subject: Subject, statements: tuple[ir.Stmt, ...]) -> Model:
    """A model of neighbouring statements, the first a loop, in which bounds and pointers held in memory stay fixed
    if some pointers do not overlap, and in which nothing is volatile for lack of a header. Its `assumptions` say
    which. Where none are needed it is the function's model."""
    whole = _whole_run(subject)
    start, end = whole.model.extents[statements[0]][0], whole.model.extents[statements[-1]][1]
    accesses = whole.model.accesses[start:end]
    hopes = [hope for hope in whole.hopes if start <= hope[0].order < end]
    unseen = any(access.unseen for access in accesses) or bool(_trusted_calls(subject, statements))
    hopeful = unseen or bool(hopes and _relied_on(accesses, hopes))
    if statements[0] not in whole.entries or not hopeful or _has_landings(subject, statements):
        return whole.model
    runner = _run_again(subject, statements, hopeful=True)
    if (apart := _what_keeps_loads_steady(runner)) is None:
        return _run_again(subject, statements, hopeful=False).model if unseen else whole.model
    runner.model.assumptions |= apart
    return runner.model


def presuming_model(subject: Subject, loop: ir.Loop, holds_values: bool) -> Model | None:
    """A model of a loop that serves only to find a witness: its calls make the stores that they surely make in the
    configuration that was read, and with `holds_values` leave the pointers and sizes in memory as they are."""
    if _has_landings(subject, (loop,)):
        return None
    depth = function_model(subject).nests[loop].depth - 1
    return _run_again(subject, (loop,), hopeful=True, presumed=presumption(subject, loop, depth, holds_values)).model


def _run_again(
    subject: Subject, statements: tuple[ir.Stmt, ...], hopeful: bool, presumed: Presumption | None = None
) -> Runner:
    whole = _whole_run(subject)
    state, nest = whole.entries[statements[0]]
    runner = Runner(subject, whole.names, state.copy(), nest, hopeful, trusting=True)
    runner.presumption = presumed
    if _trusted_calls(subject, statements):
        runner.distrusted = []
    for statement in statements:
        runner.run(statement)
    return runner


def _trusted_calls(subject: Subject, statements: tuple[ir.Stmt, ...]) -> list[ir.Call]:
    """A loop's verdict speaks of the configuration that was read, and no fix reorders a loop with such a call."""
    return calls_that_store_otherwise(subject, statements[0]) if len(statements) == 1 else []


def _what_keeps_loads_steady(runner: Runner) -> set[Assumption] | None:
    """The assumptions under which no write changes a load that the run relied on. None if no assumption would do."""
    assumptions: set[Assumption] = set()
    writes = [access for access in runner.model.accesses if access.writes]
    for load in _relied_on(runner.model.accesses, runner.hopes):
        for write in writes:
            if write.location == load.location and load.location.region.variable:
                continue  # The run has followed the stores to a named variable.
            for meeting in meetings(runner.subject, load, write, runner.depth):
                if meeting.assumption is None:
                    return None
                assumptions.add(meeting.assumption)
    return assumptions


def _has_landings(subject: Subject, statements: tuple[ir.Stmt, ...]) -> bool:
    """Whether a jump from outside may land in the statements, so that a run cannot start afresh at them."""
    inside = set(ir.walk_statements(*statements))
    return any(landing in inside and stretch[0] not in inside for landing, stretch in jumps(subject).stretches.items())


def _relied_on(accesses: list[Access], hopes: list[tuple[Access, Value]]) -> list[Access]:
    """The loads whose values place or guard an access."""
    polynomials = {part for access in accesses for part in access.location.path if isinstance(part, Poly)}
    for guards in {access.guards for access in accesses}:
        polynomials.update(part for guard in guards for part in guard.polynomials())
    used: set[Atom] = {atom for polynomial in polynomials for atom in polynomial.atoms()}
    return [
        load
        for load, value in hopes
        if isinstance(value, Location) or (value and (value.number is not None or not used.isdisjoint(value.atoms())))
    ]
