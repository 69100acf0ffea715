"""Where the statements between the loops go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.fusion.links import is_temporary
from fuselens.analysis.liveness import liveness
from fuselens.analysis.loops.alignment import Bystander, Placement, Reach
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Access, Assumption, Model
from fuselens.analysis.memory.meetings import distinct
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.motion.commute import clashes, require_passable, unseen_conflict
from fuselens.analysis.motion.movable import refusal_to_move
from fuselens.analysis.polyhedral.dependences import Dependence
from fuselens.analysis.polyhedral.problem import problems, twins
from fuselens.analysis.polyhedral.wording import blocked_by
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.scratch import private_scalars
from fuselens.analysis.subject import Subject, shared_fact
from fuselens.analysis.tree import nodes_of

_LONGEST_BOUNDARY = 8


@dataclass(frozen=True)
class _Tie:
    reach: Reach | None
    assumptions: frozenset[Assumption]


def _declared(statement: ir.Stmt) -> set[str]:
    return {one.symbol.name for one in statement.declarators} if isinstance(statement, ir.Declare) else set()


@shared_fact
def _accesses(subject: Subject, model: Model, statement: ir.Stmt) -> tuple[list[Access], frozenset[ir.Symbol]]:
    """A statement's accesses, and the scalars that it uses only as its own scratch."""
    scratch: set[ir.Symbol] = set()
    if isinstance(statement, ir.Loop):
        live = liveness(subject)
        own = private_scalars(subject, statement) | model.nests[statement].inductions.keys()
        scratch = {symbol for symbol in own if not live.before(statement, symbol) and not live.after(statement, symbol)}
    return distinct(model.within(statement)), frozenset(scratch)


@shared_fact
def _tie(subject: Subject, model: Model, loop: CountedLoop, statement: ir.Stmt) -> _Tie:
    reach, assumptions = None, set()
    for found in _ties(subject, model, loop, statement):
        if isinstance(found, Assumption):
            assumptions.add(found)
        else:
            reach = reach.merged(found, latest=statement.span.start >= loop.site.span.start) if reach else found
    return _Tie(reach, frozenset(assumptions))


@shared_fact
def _is_tied(subject: Subject, model: Model, loop: CountedLoop, statement: ir.Stmt) -> bool:
    return any(isinstance(found, Reach) for found in _ties(subject, model, loop, statement))


def is_pinned(subject: Subject, model: Model, loops: Sequence[CountedLoop], between: ir.Stmt) -> bool:
    """Whether `place` is sure to refuse this loop, which cannot run within another. One dependence on each side
    shows that."""
    above = [loop for loop in loops if loop.site.span.start < between.span.start]
    return bool(refusal_to_move(subject, model, between)) or all(
        any(_is_tied(subject, model, loop, between) for loop in side) for side in (above, loops[len(above) :])
    )


def _ties(subject: Subject, model: Model, loop: CountedLoop, statement: ir.Stmt) -> Iterator[Reach | Assumption]:
    later = statement.span.start < loop.site.span.start
    accesses, scratch = _accesses(subject, model, statement)
    if captured := _declared(statement) & (loop.names | {loop.index.name}):
        cause = Refused(f"`{min(captured)}` is declared between the loops", statement.span)
        yield Reach(cause, 0 if later else None)
    elif unseen := unseen_conflict(subject, loop.site.statements[-1], statement):
        yield Reach(Refused(unseen, statement.span))
    # Scratch that both set afresh matters only if it lands in the middle of the fused loop.
    both = {s for s in scratch & loop.renewed if not liveness(subject).after(loop.site.statements[-1], s)}
    accesses = [access for access in accesses if access.location.region.variable not in both]
    theirs, shared = loop.footprint.whole, loop.nest.depth - 1
    counter = twins(subject, shared).of(Poly.of(loop.nest.counter)) if later else Poly.of(loop.nest.counter)
    objectives = counter, counter - loop.trips
    for problem in (
        problems(subject, accesses, theirs, shared) if later else problems(subject, theirs, accesses, shared)
    ):
        source, sink, meeting = problem.source, problem.sink, problem.meeting
        if sink.silent and not later and not source.writes:
            continue
        answer = None if meeting.assumption else problem.solve(objectives=objectives)
        if assumption := answer.assumption if answer else meeting.assumption:
            yield assumption
        elif answer:
            roles = ("it", "the loop below") if later else ("the loop above", "it")
            cause = blocked_by(subject, source, sink, "", roles)
            rigid = (sink if later else source) in loop.header_accesses
            (first, last), (nearest, _) = answer.bounds
            yield Reach(cause) if rigid else _reach(cause, loop, later, first if later else last, nearest)


def _reach(cause: Refused, loop: CountedLoop, later: bool, head: int | None, tail: int | None) -> Reach:
    if not later:
        near = head is not None and head < _LONGEST_BOUNDARY and head < (loop.trips.number or head + 2) - 1
        return Reach(cause, head if near else None, -1)
    near = loop.has_unit_step and tail is not None and tail >= -_LONGEST_BOUNDARY
    return Reach(cause, head, tail if near and tail != -(loop.trips.number or 0) else None, head)


@shared_fact
def _order_between(
    subject: Subject, model: Model, first: ir.Stmt, second: ir.Stmt, shared: int
) -> list[Dependence] | None:
    """The dependences from one statement to a later one. None if they must keep their order in any case."""
    if outcome(lambda: require_passable(subject, first, second)):
        return None
    (earlier, one), (later, other) = _accesses(subject, model, first), _accesses(subject, model, second)
    return [c for c in clashes(subject, earlier, later, shared) if c.source.location.region.variable not in one & other]


def place(
    subject: Subject, model: Model, loops: Sequence[CountedLoop], statements: Sequence[ir.Stmt], late: bool
) -> list[Bystander]:
    """Finds a place for each statement that stands between the loops, or raises `Refused`.

    With `late`, a store to the end of a local array stays next to its use, so that the array can still contract.
    """
    bystanders = [Bystander(statement) for statement in statements]
    for bystander in bystanders:
        if refusal := refusal_to_move(subject, model, bystander.statement):
            raise refusal
        for loop in loops:
            if reach := _tie(subject, model, loop, bystander.statement).reach:
                later = bystander.statement.span.start < loop.site.span.start
                (bystander.precedes if later else bystander.follows)[loop] = reach
    pairs = [
        (first, second, _order_between(subject, model, first.statement, second.statement, loops[0].nest.depth - 1))
        for position, second in enumerate(bystanders)
        for first in bystanders[:position]
    ]
    ordered = [(one, other) for one, other, ties in pairs if ties is None or any(not tie.assumption for tie in ties)]
    for first, second in ordered:
        _inherit(second.follows, first.follows, latest=True)
    for first, second in reversed(ordered):
        _inherit(first.precedes, second.precedes, latest=False)
    for bystander in bystanders:
        earliest = max((first.placement for first, second in ordered if second is bystander), default=Placement.BEFORE)
        bystander.placement = _placement(subject, model, bystander, earliest, late)
        _note_assumptions(subject, model, loops, bystander)
    for first, second, ties in pairs:
        if not first.placement == second.placement in (Placement.BEFORE, Placement.AFTER):
            for moved in (first, second):
                moved.assumptions.update(tie.assumption for tie in ties or () if tie.assumption)
    return bystanders


def _inherit(own: dict[CountedLoop, Reach], others: dict[CountedLoop, Reach], latest: bool) -> None:
    for loop, reach in others.items():
        own[loop] = own[loop].merged(reach, latest) if loop in own else reach


def _note_assumptions(subject: Subject, model: Model, loops: Sequence[CountedLoop], bystander: Bystander) -> None:
    for loop in loops:
        later = bystander.statement.span.start < loop.site.span.start
        if bystander.placement is not (Placement.BEFORE if later else Placement.AFTER):
            bystander.assumptions |= _tie(subject, model, loop, bystander.statement).assumptions


def _placement(subject: Subject, model: Model, bystander: Bystander, earliest: Placement, late: bool) -> Placement:
    statement, follows, precedes = bystander.statement, bystander.follows, bystander.precedes
    reaches = [*follows.values(), *precedes.values()]
    simple = not nodes_of(subject, ir.Loop, within=statement)
    possible = {
        Placement.BEFORE: not follows,
        Placement.AFTER: not precedes,
        Placement.HEAD: simple and all(reach.head is not None for reach in reaches),
        Placement.TAIL: simple and not isinstance(statement, ir.Declare) and all(r.tail is not None for r in reaches),
    }
    writes = (access for access in model.within(statement) if access.writes)
    if late and precedes and possible[Placement.TAIL] and any(is_temporary(subject, w.location.region) for w in writes):
        possible[Placement.BEFORE] = possible[Placement.HEAD] = False
    for placement, allowed in possible.items():
        if allowed and placement >= earliest:
            return placement
    before, after = next(iter(follows.values()), None), next(iter(precedes.values()), None)
    causes = [reach.cause for reach in (before, after) if reach]
    text = ir.excerpt(subject.function, statement.span)
    why = ", and ".join(map(str, causes))
    raise Refused(f"`{text}` must stay between them: {why}", statement.span, [end for c in causes for end in c.related])
