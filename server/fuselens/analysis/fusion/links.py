"""How far one loop must lag behind an earlier one for the two to run as one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from fuselens import ir
from fuselens.analysis.liveness import liveness
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Access, Assumption, Region
from fuselens.analysis.memory.meetings import Groups, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.motion.commute import clashes, unseen_conflict
from fuselens.analysis.polyhedral.dependences import kind_of
from fuselens.analysis.polyhedral.privacy import last_iterations, raise_one_flag, shared_scratch
from fuselens.analysis.polyhedral.problem import Answer, Problem, problems, twins
from fuselens.analysis.polyhedral.wording import blocked_by
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, shared_fact
from fuselens.analysis.usage import named

LONGEST_SHIFT = 64
_NEARBY = 8
"""Two reads of an element count as reuse within this many iterations."""


@dataclass(frozen=True, slots=True)
class Arrow:
    """Two accesses to one element. The source's iteration exceeds the sink's by `low` to `high`."""

    source: Access
    sink: Access
    low: int | None
    high: int

    @property
    def kind(self) -> str:
        return kind_of(self.source, self.sink)

    @property
    def reuses(self) -> bool:
        """Whether the sink reads an element that the fused loop would have touched shortly before."""
        return not self.sink.writes and self.low is not None and bool(self.sink.location.path)


@dataclass
class Link:
    """What the dependences between two loops demand of fusing them."""

    least: int | None = None
    """The later loop must lag by at least this many iterations."""
    arrows: list[Arrow] = field(default_factory=list)
    shared_reads: list[Arrow] = field(default_factory=list)
    assumptions: set[Assumption] = field(default_factory=set)

    @cached_property
    def reusing(self) -> set[Access]:
        """The later loop's reads that find their element already touched."""
        return {arrow.sink for arrow in (*self.arrows, *self.shared_reads) if arrow.reuses}

    def require(self, lag: int) -> None:
        self.least = lag if self.least is None else max(self.least, lag)


def is_temporary(subject: Subject, region: Region) -> bool:
    """Whether nothing outside the function can need the array, so that fusion may let it contract."""
    variable = region.variable
    if variable is None:
        return region.renewed
    return variable.storage in (ir.Storage.LOCAL, ir.Storage.STATIC_LOCAL) or variable.name in subject.context.private


def axis(loop: CountedLoop, by_index: bool) -> Poly:
    """Where an iteration stands: by its number, or by its index where the loops' starts cannot be compared."""
    counter = Poly.of(loop.nest.counter)
    return counter + loop.range.start * loop.sign if by_index else counter


class _Linker:
    """Asks of each dependence problem between two loops how far the source's iteration may lead the sink's."""

    def __init__(self, subject: Subject, first: CountedLoop, second: CountedLoop, by_index: bool) -> None:
        self.subject, self.first, self.second, self.by_index = subject, first, second, by_index
        self.shared = first.nest.depth - 1
        self.link = Link()
        self.lead = (axis(first, by_index) - twins(subject, self.shared).of(axis(second, by_index)),)
        gap, step = (second.range.start - first.range.start).number, first.range.step.number
        self.natural_lead = gap // step if gap and step and step == second.range.step.number and not by_index else 0
        """By how many iterations the first loop leads the second when their indices are equal."""

    def run(self) -> Link:
        first, second = self.first, self.second
        if unseen := unseen_conflict(self.subject, first.site.statements[-1], second.site.statements[-1]):
            raise Refused(unseen, second.node.header)
        renewed = (first.renewed & second.renewed) - named(*second.setup)
        apart = {symbol for symbol in renewed if self._keeps_last_value(symbol)}
        apart |= {loop.index for loop in (first, second) if loop.declaration and len(loop.site.statements) == 1}
        apart |= shared_scratch(self.subject, first.node, second.node)

        def kept(groups: Groups) -> Groups:
            return Groups({key: group for key, group in groups.items() if key[0].variable not in apart})

        earlier, later = kept(first.footprint.body), kept(second.footprint.body)
        self._rigid(kept(first.footprint.header), kept(second.footprint.whole))
        self._rigid(earlier, kept(second.footprint.header))
        for problem in problems(self.subject, earlier, later, self.shared):
            self._constrain(problem)
        if not self.by_index or _likely_to_meet(first, second):
            self.link.shared_reads = list(self._shared_reads())
        return self.link

    def _keeps_last_value(self, symbol: ir.Symbol) -> bool:
        """Whether some lag leaves the right value in a scalar that is private to both loops. If so, it is required."""
        first, second, live = self.first, self.second, liveness(self.subject)
        if symbol is second.index or not live.after(second.node, symbol):
            return not (second.site.condition and live.after(second.site.statements[-1], symbol))
        if symbol is first.index or second.site.condition or first.range.modular:
            return False
        last = last_iterations(self.subject, second.model, symbol, [second.nest])
        if not (last and first.has_unit_step and second.has_unit_step):
            return False
        sources, sinks = (
            [access for access in loop.body_accesses if access.location.region.variable is symbol and access.writes]
            for loop in (first, second)
        )
        in_last = [twins(self.subject, self.shared).guard(guard) for guard in last]
        answers = (problem.solve(in_last, self.lead) for problem in problems(self.subject, sources, sinks, self.shared))
        leads = [answer.bounds[0][1] for answer in answers if answer]
        if None in leads:
            return False
        for lead in leads:
            self.link.require(lead or 0)
        return True

    def _rigid(self, earlier: Groups, later: Groups) -> None:
        """No lag helps where one of the accesses is in a header."""
        for clash in clashes(self.subject, earlier, later, self.shared):
            if not clash.assumption:
                raise blocked_by(self.subject, clash.source, clash.sink, "; one of the two is in a header")
            self.link.assumptions.add(clash.assumption)

    def _constrain(self, problem: Problem) -> None:
        source, sink = problem.source, problem.sink
        if raise_one_flag(self.subject, source, sink):
            return
        if problem.meeting.assumption:
            self.link.assumptions.add(problem.meeting.assumption)
            return
        answer = problem.solve(objectives=self.lead)
        if answer is None:
            return
        if not self._is_constant(problem, answer):
            steps = [loop.range.step for loop in (self.first, self.second)]
            if steps[0] != steps[1] and any(step.number is None for step in steps):  # A step is no stride of rows.
                raise blocked_by(self.subject, source, sink, _why_unbounded(source, sink, answer))
            in_rows = None if answer.doubt else problem.solve_by_rows(self.lead)
            if answer.assumption and not in_rows:
                self.link.assumptions.add(answer.assumption)
                return
            if not in_rows or not self._is_constant(problem, in_rows):
                raise blocked_by(self.subject, source, sink, _why_unbounded(source, sink, answer))
            answer = in_rows
            self.link.assumptions.update(filter(None, [answer.assumption]))
        ((low, high),) = answer.bounds
        assert high is not None
        self.link.require(high)
        self.link.arrows.append(Arrow(source, sink, low if self._is_steady(low, high) else None, high))

    def _is_constant(self, problem: Problem, answer: Answer) -> bool:
        """Whether the lead has a small bound that does not come from the trip counts, even where these are numbers."""
        ((low, high),) = answer.bounds
        if high is None or high - self.natural_lead > LONGEST_SHIFT:
            return False
        trips = [count for loop in (self.first, self.second) if (count := loop.trips.number) is not None]
        lag = high - self.natural_lead
        if not trips or lag <= 0:
            return True
        if low == high:
            return lag < min(trips) - 1 or lag == 1
        counters = {self.first.nest.counter, *problem.second.of(Poly.of(self.second.nest.counter)).atoms()}
        limits = (g for g in problem.guards if any(counters.issuperset(p.atoms()) for p in g.polynomials()))
        endless = problem.without(limits).solve(objectives=self.lead)
        return 2 * lag < min(trips) and bool(endless and endless.bounds[0][1] is not None)

    def _is_steady(self, low: int | None, high: int) -> bool:
        """Whether the lead varies so little that the elements in between could be kept."""
        trips = self.first.trips.number
        window = None if low is None else high - low
        return window is not None and (not window or (window <= LONGEST_SHIFT and 2 * window < (trips or inf)))

    def _shared_reads(self) -> Iterator[Arrow]:
        served, sources = {arrow.sink for arrow in self.link.arrows if arrow.reuses}, self.first.footprint.walks
        for sink, course in self.second.footprint.courses.items():
            if sink not in served and course in sources:
                yield from next(filter(None, (self._read_again(one, sink) for one in sources[course])), ())

    def _read_again(self, source: Access, sink: Access) -> list[Arrow]:
        for meeting in meetings(self.subject, source, sink, self.shared):
            if meeting.equations and not meeting.assumption and not meeting.doubt:
                problem = Problem.of(self.subject, source, sink, self.shared, meeting)
                if (answer := problem.solve(objectives=self.lead)) and not answer.doubt:
                    ((low, high),) = answer.bounds
                    if high is not None and self._is_steady(low, high) and abs(high - self.natural_lead) <= _NEARBY:
                        return [Arrow(source, sink, low, high)]
        return []


def _likely_to_meet(first: CountedLoop, second: CountedLoop) -> bool:
    """Whether two ranges with unlike starts have a size in common at one end, as `0..n` and `k..n - k` have.

    Those of `0..start` and `end..n` meet only for odd values, so reading the same array gains them nothing.
    """
    ends = (first.range.start, second.range.start), (first.range.limit, second.range.limit)
    return any(
        (one - other).number is not None or any(term in other.terms for term in one.terms if term)
        for one, other in ends
    )


def _why_unbounded(source: Access, sink: Access, answer: Answer) -> str:
    if answer.doubt:
        return f", perhaps at any distance: {answer.doubt}"
    if not source.location.path:
        return " until its end"
    return ", at a distance that no constant shift covers"


@shared_fact
def link(subject: Subject, first: CountedLoop, second: CountedLoop, by_index: bool) -> Link | Refused:
    return outcome(_Linker(subject, first, second, by_index).run)
