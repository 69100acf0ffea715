"""A group of loops that may run as one, with the delay of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

from fuselens import ir
from fuselens.analysis.fusion import pragmas
from fuselens.analysis.fusion.bystanders import is_pinned, place
from fuselens.analysis.fusion.links import Arrow, Link, is_temporary, link
from fuselens.analysis.loops.alignment import Alignment, Bystander, Placement
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Assumption, Model
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.motion.names import names_in
from fuselens.analysis.openmp import pragma_in_other_configuration
from fuselens.analysis.polyhedral.wording import blocked_by
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.retiming import Constraint, Value, cheapest_shifts
from fuselens.analysis.subject import Subject

_LONGEST_OPTIONAL_SHIFT = 2
"""Boundary code is not worth a longer shift that only shortens the life of an array that has to stay."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Alignment):
    """The alignment that fusion chose, and what it rests on. A loop's start is its phase plus its delay."""

    phases: tuple[Poly, ...]
    """The starts that would give iterations with equal indices the same time."""
    delays: tuple[int, ...]
    links: dict[tuple[int, int], Link]
    by_index: bool

    @cached_property
    def reuse(self) -> int:
        """How many reads find their element already touched by another of the loops."""
        return len({read for between in self.links.values() for read in between.reusing})

    def lag(self, earlier: int, later: int) -> int:
        """By how many iterations the later loop lags, measured as in the link between the two."""
        return self.delays[later] - self.delays[earlier] + _phase_gap(self.phases, earlier, later, self.by_index)

    def carried_arrows(self) -> Iterator[Arrow]:
        """The dependences between the loops that the fused loop carries from one iteration to another."""
        for (earlier, later), between in self.links.items():
            yield from (arrow for arrow in between.arrows if not arrow.low == arrow.high == self.lag(earlier, later))


@dataclass(frozen=True)
class Group:
    """Loops whose dependences allow one loop; `plans` gives the ways to align them."""

    subject: Subject
    model: Model
    loops: tuple[CountedLoop, ...]
    statements: tuple[ir.Stmt, ...]
    by_index: bool
    links: dict[tuple[int, int], Link]
    bystanders: list[Bystander]

    @property
    def reuse(self) -> int:
        return sum(len(between.reusing) for between in self.links.values())

    def assumptions(self, bystanders: Sequence[Bystander]) -> frozenset[Assumption]:
        parts = [*(one.assumptions for one in self.links.values()), *(one.assumptions for one in bystanders)]
        return self.model.assumptions.union(*parts, *(loop.assumptions for loop in self.loops))

    def plans(self) -> Iterator[Plan]:
        """The ways to align the loops, best first. The later ones shift less, in case the best cannot be written."""
        phases, seen = self._phases(), set()
        try:
            late = place(self.subject, self.model, self.loops, [one.statement for one in self.bystanders], late=True)
        except Refused:  # What follows a late statement may have to come early.
            late = self.bystanders
        kept = self._values(phases)
        for bystanders, values in ((late, kept), (self.bystanders, kept), (self.bystanders, [])):
            constraints = self._constraints(phases, bystanders)
            delays = None if constraints is None else cheapest_shifts(len(self.loops), constraints, values)
            if delays is None:
                continue
            key = tuple(delay - delays[0] for delay in delays), tuple(one.placement for one in bystanders)
            if key not in seen:
                seen.add(key)
                yield Plan(
                    self.model,
                    {loop: phase + delay for loop, phase, delay in zip(self.loops, phases, key[0], strict=True)},
                    self.statements,
                    tuple(bystanders),
                    phases=phases,
                    delays=key[0],
                    links=self.links,
                    assumptions=self.assumptions(bystanders),
                    by_index=self.by_index,
                )

    def _phases(self) -> tuple[Poly, ...]:
        first = self.loops[0].range

        def phase(loop: CountedLoop) -> Poly:
            gap, step = loop.range.start - first.start, loop.range.step
            if self.by_index:
                return gap * loop.sign
            return Poly.of(gap.number // step.number) if gap.number and step.number and step == first.step else ZERO

        return tuple(map(phase, self.loops))

    def _constraints(self, phases: Sequence[Poly], bystanders: Sequence[Bystander]) -> list[Constraint] | None:
        found = [
            (earlier, later, between.least - _phase_gap(phases, earlier, later, self.by_index))
            for (earlier, later), between in self.links.items()
            if between.least is not None
        ]
        position = {loop: at for at, loop in enumerate(self.loops)}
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
        if self.loops[0].site.pragma:
            return []
        consumers: dict[tuple[int, object], list[tuple[int, int]]] = {}
        for (earlier, later), between in self.links.items():
            for arrow in between.arrows:
                if arrow.kind == "flow" and arrow.low is not None and arrow.source.location.path:
                    distance = _phase_gap(phases, earlier, later, self.by_index) - arrow.low
                    if distance <= _LONGEST_OPTIONAL_SHIFT or is_temporary(self.subject, arrow.source.location.region):
                        consumers.setdefault((earlier, arrow.source.location), []).append((later, distance))
        return [(producer, uses, 1) for (producer, _), uses in consumers.items()]


def _phase_gap(phases: Sequence[Poly], earlier: int, later: int, by_index: bool) -> int:
    return 0 if by_index else phases[later].offset - phases[earlier].offset


def _alignments(loops: Sequence[CountedLoop]) -> list[bool]:
    """Whether to line iterations up by index, by number, or to try both."""
    first = loops[0]
    unrelated = any((loop.range.start - first.range.start).number is None for loop in loops)
    alike = all(loop.has_unit_step and loop.sign == first.sign for loop in loops)
    return [True, False] if unrelated and alike else [False]


def groups_of(
    subject: Subject,
    model: Model,
    loops: tuple[CountedLoop, ...],
    statements: tuple[ir.Stmt, ...],
    skipped: Sequence[ir.Stmt] = (),
) -> Iterator[Group]:
    """A group for each way of lining the loops up that works. Raises `Refused` if none does.

    `skipped` are loops among the statements that a search has passed over. Nobody asks why one of them is in the way.
    """
    _require_no_directives(subject, statements)
    for first, second in combinations(loops, 2):
        pragmas.require_matching(subject, first, second)
    _require_no_captured_index(subject, loops, statements)
    own = {statement for loop in loops for statement in loop.site.statements}
    between = [statement for statement in statements if statement not in own]
    alignments, refusals = _alignments(loops), []
    for by_index in alignments:
        if isinstance(links := outcome(partial(_links, subject, loops, by_index)), Refused):
            refusals.append(links)
            continue
        pragmas.require_no_lost_barrier(subject, loops, between)
        if any(is_pinned(subject, model, loops, one) for one in skipped):
            raise Refused("another loop must stay between them")
        bystanders = place(subject, model, loops, between, late=False)
        yield Group(subject, model, loops, statements, by_index, links, bystanders)
    if len(refusals) == len(alignments):
        raise refusals[0]


def _links(subject: Subject, loops: Sequence[CountedLoop], by_index: bool) -> dict[tuple[int, int], Link]:
    pairs = combinations(range(len(loops)), 2)
    return {(one, other): _checked_link(subject, loops[one], loops[other], by_index) for one, other in pairs}


def _checked_link(subject: Subject, first: CountedLoop, second: CountedLoop, by_index: bool) -> Link:
    found = link(subject, first, second, by_index)
    if isinstance(found, Refused):
        raise found
    if first.site.pragma and (arrow := next((a for a in found.arrows if not a.low == a.high == 0), None)):
        raise blocked_by(subject, arrow.source, arrow.sink, " in another iteration, which would break the pragma")
    return found


def _require_no_captured_index(subject: Subject, loops: Sequence[CountedLoop], statements: Sequence[ir.Stmt]) -> None:
    """Refuses if the `int j = 0;` that starts a later loop would capture a name by moving above all the loops."""
    for loop in loops[1:]:
        if declaration := loop.declaration_above:
            own = {one: other.names for other in loops for one in other.site.statements}
            earlier = statements[: statements.index(declaration)]
            if any(loop.index.name in (own[one] if one in own else names_in(subject, one)) for one in earlier):
                raise Refused(f"`{loop.index.name}` is declared between the loops", declaration.span)


def _require_no_directives(subject: Subject, statements: Sequence[ir.Stmt]) -> None:
    function, span = subject.function, ir.Span(statements[0].span.start, statements[-1].span.end)
    for directive in function.directives:
        if directive.overlaps(span):
            raise Refused(f"the fused loop would have to cross `{ir.excerpt(function, directive, 30)}`", directive)
    if above := pragma_in_other_configuration(function, statements[0]):
        raise Refused("another configuration puts a pragma on the first loop", above)
