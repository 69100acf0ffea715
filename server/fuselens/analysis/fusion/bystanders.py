"""Where the statements between the loops go."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from fuselens import ir
from fuselens.analysis.dependence.commute import clashes
from fuselens.analysis.dependence.pairs import Dependence
from fuselens.analysis.dependence.problem import Problem, twins
from fuselens.analysis.fusion.links import blocked_by, is_temporary
from fuselens.analysis.fusion.members import Member, require_movable
from fuselens.analysis.fusion.naming import declares_more, names_in, unseen_conflict, unseen_uses
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.access import Access, Assumption, Model
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.meetings import conflicting, distinct, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.verdicts import private_scalars

_LONGEST_BOUNDARY = 8


class Placement(IntEnum):
    BEFORE = 0
    HEAD = 1
    """Among the first iterations, which are peeled."""
    TAIL = 2
    AFTER = 3


@dataclass(frozen=True)
class Reach:
    """The iterations of a loop that a statement is tied to."""

    cause: Refused = field(compare=False)
    head: int | None = None
    """Of an earlier loop, the last one; of a later loop, the first."""
    tail: int | None = None
    """The same, less the number of iterations."""
    first: int | None = 0
    """Of a later loop, the first, even where it cannot be peeled."""

    def merged(self, other: "Reach", latest: bool) -> "Reach":
        pick = max if latest else min
        head, tail, first = (
            None if one is None or two is None else pick(one, two)
            for one, two in ((self.head, other.head), (self.tail, other.tail), (self.first, other.first))
        )
        return Reach(self.cause if self.head is None else other.cause, head, tail, first)


@dataclass
class Bystander:
    statement: ir.Stmt
    follows: dict[Member, Reach] = field(default_factory=dict)
    precedes: dict[Member, Reach] = field(default_factory=dict)
    placement: Placement = Placement.BEFORE
    assumptions: set[Assumption] = field(default_factory=set)
    """What its move relies on."""


@dataclass(frozen=True)
class _Tie:
    reach: Reach | None
    assumptions: frozenset[Assumption]


def _declared(statement: ir.Stmt) -> set[str]:
    return {one.symbol.name for one in statement.declarators} if isinstance(statement, ir.Declare) else set()


@fact
def _refusal_to_move(subject: Subject, model: Model, statement: ir.Stmt) -> Refused | None:
    text = ir.excerpt(subject.function, statement.span)
    if leaving := jumps(subject).leaving(statement):
        return Refused(
            f"`{ir.excerpt(subject.function, leaving[0].span)}` between them may skip a loop", leaving[0].span
        )
    if isinstance(statement, ir.Pragma) and not statement.body:
        return Refused(f"no code moves across `{text}`", statement.span)
    if statement.origin is ir.Origin.HIDDEN:
        return Refused(f"`{text}` is a macro for several statements", statement.span)
    if _is_switched_off(subject, statement):
        return Refused(f"`{text}` between them may do more in another configuration", statement.span)
    if isinstance(statement, ir.Declare) and declares_more(subject, statement):
        return Refused(f"`{text}` between them declares a type or an outside name", statement.span)
    return outcome(lambda: require_movable(subject, model, statement))


def _is_switched_off(subject: Subject, statement: ir.Stmt) -> bool:
    """A macro that is empty here or that drops a variable, as those for tracing and timing do."""
    if isinstance(statement, ir.Empty):
        return subject.function.text_of(statement.span) != ";"
    return bool(unseen_uses(subject, statement))


@fact
def _accesses(subject: Subject, model: Model, statement: ir.Stmt) -> tuple[list[Access], frozenset[ir.Symbol]]:
    """A statement's accesses, and the scalars that it uses only as its own scratch."""
    scratch: set[ir.Symbol] = set()
    if isinstance(statement, ir.Loop):
        live = liveness(subject)
        own = private_scalars(subject, statement) | model.nests[statement].inductions.keys()
        scratch = {symbol for symbol in own if not live.before(statement, symbol) and not live.after(statement, symbol)}
    return distinct(model.within(statement)), frozenset(scratch)


@fact
def _tie(subject: Subject, model: Model, member: Member, statement: ir.Stmt) -> _Tie:
    later = statement.span.start < member.site.span.start
    accesses, scratch = _accesses(subject, model, statement)
    if captured := _declared(statement) & (member.names | {member.index.name}):
        cause = Refused(f"`{min(captured)}` is declared between the loops", statement.span)
        reaches = [Reach(cause, 0 if later else None)]
    else:
        unseen = unseen_conflict(subject, member.site.statements[-1], statement)
        reaches = [Reach(Refused(unseen, statement.span))] if unseen else []
    # Scratch that both set afresh matters only if it lands in the middle of the fused loop.
    both = {s for s in scratch & member.renewed if not liveness(subject).after(member.site.statements[-1], s)}
    accesses = [access for access in accesses if access.place.region.variable not in both]
    assumptions, theirs, shared = set(), member.footprint.whole, member.nest.depth - 1
    counter = twins(subject, shared).of(Poly.of(member.nest.counter)) if later else Poly.of(member.nest.counter)
    objectives = counter, counter - member.trips
    for source, sink in conflicting(subject, accesses, theirs) if later else conflicting(subject, theirs, accesses):
        if sink.silent and not later and not source.writes:
            continue
        for meeting in meetings(subject, source, sink, shared):
            problem = None if meeting.assumption else Problem.of(subject, source, sink, shared, meeting)
            answer = problem.solve(objectives=objectives) if problem else None
            if assumption := answer.assumption if answer else meeting.assumption:
                assumptions.add(assumption)
            elif answer:
                roles = ("it", "the loop below") if later else ("the loop above", "it")
                cause = blocked_by(subject, source, sink, "", roles)
                rigid = (sink if later else source) in member.header_accesses
                (first, last), (nearest, _) = answer.bounds
                reaches.append(
                    Reach(cause) if rigid else _reach(cause, member, later, first if later else last, nearest)
                )
    reach = None
    for found in reaches:
        reach = reach.merged(found, latest=not later) if reach else found
    return _Tie(reach, frozenset(assumptions))


def _reach(cause: Refused, member: Member, later: bool, head: int | None, tail: int | None) -> Reach:
    if not later:
        near = head is not None and head < _LONGEST_BOUNDARY and head < (member.trips.number or head + 2) - 1
        return Reach(cause, head if near else None, -1)
    near = member.has_unit_step and tail is not None and tail >= -_LONGEST_BOUNDARY
    return Reach(cause, head, tail if near and tail != -(member.trips.number or 0) else None, head)


@fact
def _order_between(
    subject: Subject, model: Model, first: ir.Stmt, second: ir.Stmt, shared: int
) -> list[Dependence] | None:
    """None if only their declarations tie them."""
    if _declared(first) & names_in(subject, second) or _declared(second) & names_in(subject, first):
        return None
    (earlier, one), (later, other) = _accesses(subject, model, first), _accesses(subject, model, second)
    return [c for c in clashes(subject, earlier, later, shared) if c.source.place.region.variable not in one & other]


def place(
    subject: Subject, model: Model, members: Sequence[Member], statements: Sequence[ir.Stmt], late: bool
) -> list[Bystander]:
    """`late` keeps a store to the end of a local array next to its use, so that the array can still contract."""
    bystanders = [Bystander(statement) for statement in statements]
    for bystander in bystanders:
        if refusal := _refusal_to_move(subject, model, bystander.statement):
            raise refusal
        for member in members:
            if reach := _tie(subject, model, member, bystander.statement).reach:
                later = bystander.statement.span.start < member.site.span.start
                (bystander.precedes if later else bystander.follows)[member] = reach
    pairs = [
        (first, second, _order_between(subject, model, first.statement, second.statement, members[0].nest.depth - 1))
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
        _note_assumptions(subject, model, members, bystander)
    for first, second, ties in pairs:
        if not first.placement == second.placement in (Placement.BEFORE, Placement.AFTER):
            for moved in (first, second):
                moved.assumptions.update(tie.assumption for tie in ties or () if tie.assumption)
    return bystanders


def _inherit(own: dict[Member, Reach], others: dict[Member, Reach], latest: bool) -> None:
    for member, reach in others.items():
        own[member] = own[member].merged(reach, latest) if member in own else reach


def _note_assumptions(subject: Subject, model: Model, members: Sequence[Member], bystander: Bystander) -> None:
    for member in members:
        later = bystander.statement.span.start < member.site.span.start
        if bystander.placement is not (Placement.BEFORE if later else Placement.AFTER):
            bystander.assumptions |= _tie(subject, model, member, bystander.statement).assumptions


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
    if late and precedes and possible[Placement.TAIL] and any(is_temporary(subject, w.place.region) for w in writes):
        possible[Placement.BEFORE] = possible[Placement.HEAD] = False
    for placement, allowed in possible.items():
        if allowed and placement >= earliest:
            return placement
    before, after = next(iter(follows.values()), None), next(iter(precedes.values()), None)
    causes = [reach.cause for reach in (before, after) if reach]
    text = ir.excerpt(subject.function, statement.span)
    why = ", and ".join(map(str, causes))
    raise Refused(f"`{text}` must stay between them: {why}", statement.span, [end for c in causes for end in c.related])
