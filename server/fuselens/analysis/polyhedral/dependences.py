"""The dependences between two accesses, loop by loop."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.memory.access import Access, Assumption, Guard, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.meetings import Meeting, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.polyhedral.matrices import Bounds
from fuselens.analysis.polyhedral.problem import Answer, Problem
from fuselens.analysis.subject import Subject, fact

_SAME: tuple[int | str, ...] = (0,)


@dataclass(frozen=True, slots=True)
class Dependence:
    source: Access
    sink: Access
    carrier: Nest | None
    """The outermost loop in which the sink comes in a later iteration; None if it comes later in the same one."""
    distance: tuple[int | str, ...]
    """For each loop around both, outermost first: by how many steps the sink's index is further on than the source's.

    Where that is no constant it is `<` (further on), `<=`, `>`, `>=` or `*` (any). A loop without an index counts
    its iterations.
    """
    assumption: Assumption | None = None
    """If this holds, there is no dependence."""
    doubt: str = ""
    """Why it could neither be proved nor ruled out."""

    @property
    def kind(self) -> str:
        return kind_of(self.source, self.sink)

    @property
    def exact(self) -> bool:
        return not self.doubt and not self.assumption

    @property
    def callees(self) -> tuple[str, ...]:
        """The functions whose calls are its ends."""
        calls = (end.node for end in (self.source, self.sink) if isinstance(end.node, ir.Call))
        return tuple(dict.fromkeys(call.function.name for call in calls if call.function))


def kind_of(source: Access, sink: Access) -> str:
    return "anti" if not source.writes else "output" if sink.writes else "flow"


def common_loops(one: Access, other: Access) -> list[Nest]:
    chains = (access.nests for access in (one, other))
    return [left for left, right in zip(*chains, strict=False) if left is right]


def dependences(source: Access, sink: Access, subject: Subject) -> list[Dependence]:
    """All of them: a write between the two does not remove one. `value_flow` tells which write a read sees."""
    loops = common_loops(source, sink)
    found = [dependence for nest in loops for dependence in carried(subject, source, sink, nest)]
    return found + loop_independent(subject, source, sink, len(loops))


def carried(subject: Subject, source: Access, sink: Access, nest: Nest) -> list[Dependence]:
    """The dependences from one iteration of this loop to a later one."""
    found = []
    for meeting in meetings(subject, source, sink, nest.depth - 1):
        if not meeting.equations and (meeting.assumption or meeting.doubt):
            inner = len(common_loops(source, sink)) - nest.depth
            distance = _SAME * (nest.depth - 1) + ("<",) + ("*",) * inner
            found.append(Dependence(source, sink, nest, distance, meeting.assumption, meeting.doubt))
        elif not _stays_in_its_iteration(meeting, nest) and (
            dependence := solved(Problem.of(subject, source, sink, nest.depth - 1, meeting), nest)
        ):
            found.append(dependence)
    return found


def loop_independent(subject: Subject, source: Access, sink: Access, shared: int) -> list[Dependence]:
    """The dependences within one iteration of the `shared` outermost loops, from an access to one further down."""
    found = []
    for meeting in meetings(subject, source, sink, shared) if source.order < sink.order else ():
        if meeting.equations:
            if dependence := solved(Problem.of(subject, source, sink, shared, meeting), None):
                found.append(dependence)
            continue
        # Only the guards decide, and whole blocks of accesses have the same ones.
        known, key = _compatible_guards(subject), (source.guards, sink.guards, shared)
        if key not in known:
            known[key] = Problem.of(subject, source, sink, shared, meeting).solve() is not None
        if known[key]:
            found.append(Dependence(source, sink, None, (0,) * shared, meeting.assumption, meeting.doubt))
    return found


def solved(problem: Problem, carrier: Nest | None, conditions: Sequence[Guard] = ()) -> Dependence | None:
    """The dependence among those instances that meet the conditions, or None if there are none.

    The carrier, if there is one, is the outermost loop whose iteration the problem's two accesses do not share.
    """
    loops = common_loops(problem.source, problem.sink)[carrier.depth - 1 :] if carrier else []
    gaps = [_index_gap(problem, loop) for loop in loops]
    order = [at_least_zero(gaps[0][0] - 1), *conditions] if gaps else conditions
    answer = problem.solve(order, [gap for gap, _ in gaps])
    if answer is None:
        return None
    steps = tuple(_in_steps(bounds, step) for bounds, (_, step) in zip(answer.bounds, gaps, strict=True))
    distance = _SAME * problem.second.shared + steps
    return Dependence(problem.source, problem.sink, carrier, distance, answer.assumption, answer.doubt)


def may_meet(problem: Problem, carrier: Nest | None, conditions: Sequence[Guard]) -> Answer | None:
    """As `solved`, but without the distance, which takes most of the time."""
    return problem.solve([at_least_zero(_index_gap(problem, carrier)[0] - 1), *conditions] if carrier else conditions)


def _index_gap(problem: Problem, loop: Nest) -> tuple[Poly, int | None]:
    """How much further on in the loop the sink is, and how much of that makes one step, if that is a constant."""
    counted, at_sink = loop.range, problem.second
    if counted is None or not (at_sink.varies(counted.start) or at_sink.varies(counted.step)):
        counter = Poly.of(loop.counter)
        return at_sink.of(counter) - counter, 1
    return at_sink.of(loop.progress) - loop.progress, counted.step.number and abs(counted.step.number)


@fact
def _compatible_guards(subject: Subject) -> dict[object, bool]:
    return {}


def _stays_in_its_iteration(meeting: Meeting, nest: Nest) -> bool:
    """The commonest case by far, `a[i]` against `a[i]`, needs no solver."""
    for left, right in meeting.equations:
        if left.depth == nest.depth and (left is right or left == right):
            varying = [monomial for monomial in left.terms for atom in monomial if atom.depth == nest.depth]
            if varying == [(nest.counter,)]:
                return True
    return False


def _in_steps(bounds: Bounds, step: int | None) -> int | str:
    low, high = bounds
    if low == high == 0:
        return 0
    if low is not None and low == high and step and low % step == 0:
        return low // step
    if low is not None and low >= 0:
        return "<" if low else "<="
    if high is not None and high <= 0:
        return ">" if high else ">="
    return "*"
