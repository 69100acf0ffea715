"""How far one loop must lag behind an earlier one for the two to run as one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from fuselens import ir
from fuselens.analysis.dependence.commute import clashes
from fuselens.analysis.dependence.pairs import clause, describe, kind_of
from fuselens.analysis.dependence.problem import Answer, Problem, twins
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.naming import unseen_conflict
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.access import WORLD, Access, Assumption, Region
from fuselens.analysis.memory.meetings import Groups, Meeting, conflicting, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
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
        """In one loop, the sink would find the element close at hand."""
        return not self.sink.writes and self.low is not None and bool(self.sink.place.path)


@dataclass
class Link:
    least: int | None = None
    """The later loop must lag by at least this many iterations."""
    arrows: list[Arrow] = field(default_factory=list)
    shared_reads: list[Arrow] = field(default_factory=list)
    assumptions: set[Assumption] = field(default_factory=set)

    @cached_property
    def reuse(self) -> int:
        return len({arrow.sink for arrow in (*self.arrows, *self.shared_reads) if arrow.reuses})

    def require(self, lag: int) -> None:
        self.least = lag if self.least is None else max(self.least, lag)


def blocked_by(
    subject: Subject,
    source: Access,
    sink: Access,
    why: str,
    roles: tuple[str, str] = ("the first loop", "the second loop"),
) -> Refused:
    """A refusal that names both ends of a dependence, and the code that holds each."""
    first, second = describe(subject.function, source), describe(subject.function, sink)
    ends = [
        (a.node.span, f"{name} {'writes' if a.writes else 'reads'}") for a, name in ((source, first), (sink, second))
    ]
    if source.place.region.roots == WORLD:
        return Refused(f"the side effects of {first} and {second} would change their order", sink.node.span, ends)
    verb = "overwrites" if sink.writes else "reads"
    if first == second and not source.place.path:
        cause = f"{roles[1]} {verb} {second}, which {roles[0]} {'sets' if source.writes else 'reads'}"
    else:
        where = f" in {roles[1]}" if first == second and roles[1] != "it" else ""
        cause = f"{second}{where} {clause(kind_of(source, sink), first)}"
    return Refused(cause + why, sink.node.span, ends)


def is_temporary(subject: Subject, region: Region) -> bool:
    """Nothing outside the function may need it, so fusion can let it contract."""
    variable = region.variable
    if variable is None:
        return region.renewed
    return variable.storage in (ir.Storage.LOCAL, ir.Storage.STATIC_LOCAL) or variable.name in subject.context.private


def axis(member: Member, by_index: bool) -> Poly:
    """Where an iteration stands: by its number, or by its index where the loops' starts cannot be compared."""
    counter = Poly.of(member.nest.counter)
    return counter + member.range.start * member.sign if by_index else counter


class _Linker:
    def __init__(self, subject: Subject, first: Member, second: Member, by_index: bool) -> None:
        self.subject, self.first, self.second, self.by_index = subject, first, second, by_index
        self.shared = first.nest.depth - 1
        self.link = Link()
        self.lead = (axis(first, by_index) - twins(subject, self.shared).of(axis(second, by_index)),)
        gap, step = (second.range.start - first.range.start).number, first.range.step.number
        self.natural_lead = gap // step if gap and step and step == second.range.step.number and not by_index else 0
        """The lead of iterations whose indices are equal."""

    def run(self) -> Link:
        first, second = self.first, self.second
        if unseen := unseen_conflict(self.subject, first.site.statements[-1], second.site.statements[-1]):
            raise Refused(unseen, second.loop.header)
        renewed = (first.renewed & second.renewed) - named(*second.setup)
        apart = {symbol for symbol in renewed if self._keeps_last_value(symbol)}
        apart |= {member.index for member in (first, second) if member.declaration and len(member.site.statements) == 1}

        def kept(groups: Groups) -> Groups:
            return Groups({key: group for key, group in groups.items() if key[0].variable not in apart})

        earlier, later = kept(first.footprint.body), kept(second.footprint.body)
        self._rigid(kept(first.footprint.header), kept(second.footprint.whole))
        self._rigid(earlier, kept(second.footprint.header))
        for source, sink in conflicting(self.subject, earlier, later):
            for meeting in meetings(self.subject, source, sink, self.shared):
                self._constrain(source, sink, meeting)
        self.link.shared_reads = list(self._shared_reads())
        return self.link

    def _keeps_last_value(self, symbol: ir.Symbol) -> bool:
        """Both loops set this scalar afresh, and whoever reads it afterwards still finds the right value."""
        first, second = self.first, self.second
        if symbol is second.index or not liveness(self.subject).after(second.loop, symbol):
            return not (second.site.condition and liveness(self.subject).after(second.site.statements[-1], symbol))
        always = second.always_sets(symbol)
        ends = [axis(member, self.by_index) - Poly.of(member.nest.counter) + member.trips for member in (first, second)]
        overhang = (ends[0] - ends[1]).number
        plain = first.has_unit_step and second.has_unit_step and not (first.range.modular or second.range.modular)
        if symbol is first.index or not always or overhang is None or not plain or second.site.condition:
            return False
        self.link.require(overhang)
        return True

    def _rigid(self, earlier: Groups, later: Groups) -> None:
        for clash in clashes(self.subject, earlier, later, self.shared):
            if not clash.assumption:
                raise blocked_by(self.subject, clash.source, clash.sink, "; one of the two is in a header")
            self.link.assumptions.add(clash.assumption)

    def _constrain(self, source: Access, sink: Access, meeting: Meeting) -> None:
        if meeting.assumption:
            self.link.assumptions.add(meeting.assumption)
            return
        problem = Problem.of(self.subject, source, sink, self.shared, meeting)
        answer = problem.solve(objectives=self.lead)
        if answer is None:
            return
        if not self._is_constant(problem, answer):
            steps = [member.range.step for member in (self.first, self.second)]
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
        """A shift that grows with the trip count is none, even where the trip count is a number."""
        ((low, high),) = answer.bounds
        if high is None or high - self.natural_lead > LONGEST_SHIFT:
            return False
        trips = [count for member in (self.first, self.second) if (count := member.trips.number) is not None]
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


def _why_unbounded(source: Access, sink: Access, answer: Answer) -> str:
    if answer.doubt:
        return f", perhaps at any distance: {answer.doubt}"
    if not source.place.path:
        return " until its end"
    return ", at a distance that no constant shift covers"


@fact
def link(subject: Subject, first: Member, second: Member, by_index: bool) -> Link | Refused:
    return outcome(_Linker(subject, first, second, by_index).run)
