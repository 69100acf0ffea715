"""A group of loops that may run as one, with the delay of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations

from fuselens import ir
from fuselens.analysis.fusion import pragmas
from fuselens.analysis.fusion.bystanders import Bystander, Placement, place
from fuselens.analysis.fusion.links import Arrow, Link, blocked_by, is_temporary, link
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.naming import names_in
from fuselens.analysis.memory.access import Assumption, Model
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.openmp import pragma_in_other_configuration
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.retiming import Constraint, Value, cheapest_shifts
from fuselens.analysis.subject import Subject

_LONGEST_OPTIONAL_SHIFT = 2
"""Boundary code is not worth a longer shift that only shortens the life of an array that has to stay."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Iteration k of a member runs at time k + its phase + its delay; at one time, members run in order."""

    model: Model
    members: tuple[Member, ...]
    phases: tuple[Poly, ...]
    """These alone give iterations with equal indices the same time."""
    delays: tuple[int, ...]
    statements: tuple[ir.Stmt, ...]
    """All that the fused code replaces, in source order."""
    bystanders: tuple[Bystander, ...] = ()
    links: dict[tuple[int, int], Link] = field(default_factory=dict)
    assumptions: frozenset[Assumption] = frozenset()
    by_index: bool = False

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.statements[0].span.start, self.statements[-1].span.end)

    @property
    def loops(self) -> list[ir.Loop]:
        return [member.loop for member in self.members]

    @cached_property
    def reuse(self) -> int:
        """How many of the reads find their element already touched by another member."""
        return len({a.sink for one in self.links.values() for a in (*one.arrows, *one.shared_reads) if a.reuses})

    @cached_property
    def common_condition(self) -> ir.Expr | None:
        """The test of the `if` around each loop, where it is the same for all."""
        first, *others = (member.site.condition for member in self.members)
        return first if first and all(other and ir.same_expression(first, other) for other in others) else None

    @cached_property
    def starts(self) -> dict[Member, Poly]:
        """The time of each member's first iteration."""
        return {member: self.phases[at] + self.delays[at] for at, member in enumerate(self.members)}

    @cached_property
    def origins(self) -> dict[Member, Poly]:
        """The value that each member's index would have at time 0."""
        return {member: member.range.start - member.range.step * start for member, start in self.starts.items()}

    @property
    def overhanging(self) -> list[ir.Loop]:
        """The loops with iterations that may run without those of another, and so be written out or guarded."""
        if any(member.site.condition for member in self.members) and not self.common_condition:
            return self.loops

        def overhangs(one: Member, other: Member) -> bool:
            lead = self.starts[other] - self.starts[one]
            gaps = lead.number, (one.trips - other.trips - lead).number
            return any(gap is None or gap > 0 for gap in gaps)

        return [one.loop for one in self.members if any(overhangs(one, other) for other in self.members)]

    def lag(self, earlier: int, later: int) -> int:
        """In the terms of the two members' link."""
        return self.delays[later] - self.delays[earlier] + _phase_gap(self.phases, earlier, later, self.by_index)

    def carried_arrows(self) -> Iterator[Arrow]:
        """The dependences between members that the fused loop carries from one iteration to another."""
        for (earlier, later), between in self.links.items():
            yield from (arrow for arrow in between.arrows if not arrow.low == arrow.high == self.lag(earlier, later))


@dataclass(frozen=True)
class Group:
    """Loops whose dependences allow one loop; `plans` gives the ways to align them."""

    subject: Subject
    model: Model
    members: tuple[Member, ...]
    statements: tuple[ir.Stmt, ...]
    by_index: bool
    links: dict[tuple[int, int], Link]
    bystanders: list[Bystander]

    @property
    def reuse(self) -> int:
        return sum(between.reuse for between in self.links.values())

    def assumptions(self, bystanders: Sequence[Bystander]) -> frozenset[Assumption]:
        parts = [*(one.assumptions for one in self.links.values()), *(one.assumptions for one in bystanders)]
        return self.model.assumptions.union(*parts, *(member.assumptions for member in self.members))

    def plans(self) -> Iterator[Plan]:
        """Best first; the later ones shift less, for when the best cannot be written."""
        phases, seen = self._phases(), set()
        try:
            late = place(self.subject, self.model, self.members, [one.statement for one in self.bystanders], late=True)
        except Refused:  # What follows a late statement may have to come early.
            late = self.bystanders
        kept = self._values(phases)
        for bystanders, values in ((late, kept), (self.bystanders, kept), (self.bystanders, [])):
            constraints = self._constraints(phases, bystanders)
            delays = None if constraints is None else cheapest_shifts(len(self.members), constraints, values)
            if delays is None:
                continue
            key = tuple(delay - delays[0] for delay in delays), tuple(one.placement for one in bystanders)
            if key not in seen:
                seen.add(key)
                yield Plan(
                    self.model,
                    self.members,
                    phases,
                    key[0],
                    self.statements,
                    tuple(bystanders),
                    self.links,
                    self.assumptions(bystanders),
                    self.by_index,
                )

    def _phases(self) -> tuple[Poly, ...]:
        first = self.members[0].range

        def phase(member: Member) -> Poly:
            gap, step = member.range.start - first.start, member.range.step
            if self.by_index:
                return gap * member.sign
            return Poly.of(gap.number // step.number) if gap.number and step.number and step == first.step else ZERO

        return tuple(map(phase, self.members))

    def _constraints(self, phases: Sequence[Poly], bystanders: Sequence[Bystander]) -> list[Constraint] | None:
        found = [
            (earlier, later, between.least - _phase_gap(phases, earlier, later, self.by_index))
            for (earlier, later), between in self.links.items()
            if between.least is not None
        ]
        position = {member: at for at, member in enumerate(self.members)}
        for bystander in bystanders:
            if bystander.placement not in (Placement.HEAD, Placement.TAIL):
                continue
            for earlier, last in bystander.follows.items():
                for later, first in bystander.precedes.items():
                    gap = phases[position[earlier]] - phases[position[later]]
                    if bystander.placement is Placement.HEAD:
                        gap += (last.head or 0) - (first.head or 0)
                    else:
                        gap += earlier.trips - later.trips + (last.tail or 0) - (first.tail or 0)
                    if gap.number is None:
                        return None
                    found.append((position[earlier], position[later], gap.number))
        return found

    def _values(self, phases: Sequence[Poly]) -> list[Value]:
        if self.members[0].site.pragma:
            return []
        consumers: dict[tuple[int, object], list[tuple[int, int]]] = {}
        for (earlier, later), between in self.links.items():
            for arrow in between.arrows:
                if arrow.kind == "flow" and arrow.low is not None and arrow.source.place.path:
                    distance = _phase_gap(phases, earlier, later, self.by_index) - arrow.low
                    if distance <= _LONGEST_OPTIONAL_SHIFT or is_temporary(self.subject, arrow.source.place.region):
                        consumers.setdefault((earlier, arrow.source.place), []).append((later, distance))
        return [(producer, uses, 1) for (producer, _), uses in consumers.items()]


def _phase_gap(phases: Sequence[Poly], earlier: int, later: int, by_index: bool) -> int:
    return 0 if by_index else phases[later].offset - phases[earlier].offset


def _alignments(members: Sequence[Member]) -> list[bool]:
    """Whether to line iterations up by index, by number, or to try both."""
    first = members[0]
    unrelated = any((member.range.start - first.range.start).number is None for member in members)
    alike = all(member.has_unit_step and member.sign == first.sign for member in members)
    return [True, False] if unrelated and alike else [False]


def groups_of(
    subject: Subject, model: Model, members: tuple[Member, ...], statements: tuple[ir.Stmt, ...]
) -> Iterator[Group]:
    """One for each way of lining the loops up that works. Raises `Refused` at the first step if none does."""
    _require_no_directives(subject, statements)
    for first, second in combinations(members, 2):
        pragmas.require_matching(subject, first, second)
    _require_no_captured_index(subject, members, statements)
    own = {statement for member in members for statement in member.site.statements}
    between = [statement for statement in statements if statement not in own]
    alignments, refusals = _alignments(members), []
    for by_index in alignments:
        if isinstance(links := outcome(partial(_links, subject, members, by_index)), Refused):
            refusals.append(links)
            continue
        pragmas.require_no_lost_barrier(subject, members, between)
        bystanders = place(subject, model, members, between, late=False)
        yield Group(subject, model, members, statements, by_index, links, bystanders)
    if len(refusals) == len(alignments):
        raise refusals[0]


def _links(subject: Subject, members: Sequence[Member], by_index: bool) -> dict[tuple[int, int], Link]:
    pairs = combinations(range(len(members)), 2)
    return {(one, other): _checked_link(subject, members[one], members[other], by_index) for one, other in pairs}


def _checked_link(subject: Subject, first: Member, second: Member, by_index: bool) -> Link:
    found = link(subject, first, second, by_index)
    if isinstance(found, Refused):
        raise found
    if first.site.pragma and (arrow := next((a for a in found.arrows if not a.low == a.high == 0), None)):
        raise blocked_by(subject, arrow.source, arrow.sink, " in another iteration, which would break the pragma")
    return found


def _require_no_captured_index(subject: Subject, members: Sequence[Member], statements: Sequence[ir.Stmt]) -> None:
    """The `int j = 0;` that starts a later loop moves above all of them."""
    for member in members[1:]:
        if declaration := member.declaration_above:
            own = {one: other.names for other in members for one in other.site.statements}
            earlier = statements[: statements.index(declaration)]
            if any(member.index.name in (own[one] if one in own else names_in(subject, one)) for one in earlier):
                raise Refused(f"`{member.index.name}` is declared between the loops", declaration.span)


def _require_no_directives(subject: Subject, statements: Sequence[ir.Stmt]) -> None:
    function, span = subject.function, ir.Span(statements[0].span.start, statements[-1].span.end)
    for directive in function.directives:
        if directive.overlaps(span):
            raise Refused(f"the fused loop would have to cross `{ir.excerpt(function, directive, 30)}`", directive)
    if above := pragma_in_other_configuration(function, statements[0]):
        raise Refused("another configuration puts a pragma on the first loop", above)
