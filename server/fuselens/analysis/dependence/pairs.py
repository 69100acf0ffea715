"""The dependences between two accesses, loop by loop."""

from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.dependence.problem import Answer, Problem
from fuselens.analysis.dependence.system import Bounds
from fuselens.analysis.memory.access import Access, Assumption, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.meetings import Meeting, meetings
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.termination import quote


@dataclass(frozen=True, slots=True)
class Dependence:
    source: Access
    sink: Access
    carrier: Nest | None
    """The outermost loop in which the sink comes in a later iteration; None if it comes later in the same one."""
    distance: tuple[int | str, ...]
    """For each loop around both, outermost first: iterations, or `<` (later), `<=`, `>`, `>=` or `*` (any)."""
    assumption: Assumption | None = None
    doubt: str = ""
    """Why it could neither be proved nor ruled out."""

    @property
    def kind(self) -> str:
        return kind_of(self.source, self.sink)

    @property
    def exact(self) -> bool:
        return not self.doubt and not self.assumption


def kind_of(source: Access, sink: Access) -> str:
    return "anti" if not source.writes else "output" if sink.writes else "flow"


def describe(function: ir.Function, access: Access) -> str:
    """The access as a message names it."""
    if isinstance(access.node, ir.Declarator):
        return f"`{access.node.symbol.name}`"
    if isinstance(access.node, ir.Loop):
        return f"{quote(function, access.node)}, which may not end,"
    hidden = access.node.origin is ir.Origin.HIDDEN and isinstance(access.node, ir.Name)
    return access.vague or f"`{access.place.region.name if hidden else ir.excerpt(function, access.node.span)}`"


def describe_volatile(function: ir.Function, access: Access) -> str:
    if access.unseen:
        return f"{describe(function, access)} may be volatile, since its declaration is not in sight"
    if isinstance(access.node, ir.Call):
        return f"{access.vague} may access a volatile or atomic object"
    return f"{describe(function, access)} is volatile or atomic"


def clause(kind: str, source: str) -> str:
    """What the sink of a dependence does, given its source's description."""
    return f"{'reads' if kind == 'flow' else 'overwrites'} what {source} {'read' if kind == 'anti' else 'wrote'}"


def common_loops(one: Access, other: Access) -> list[Nest]:
    chains = (access.nests for access in (one, other))
    return [left for left, right in zip(*chains, strict=False) if left is right]


def dependences(source: Access, sink: Access, subject: Subject) -> list[Dependence]:
    """By memory, not by value: a write between the two does not remove one."""
    loops = common_loops(source, sink)
    found = [dependence for nest in loops for dependence in carried(subject, source, sink, nest)]
    if source.order < sink.order:
        for meeting in meetings(subject, source, sink, len(loops)):
            if answer := _alongside(subject, source, sink, meeting, len(loops)):
                found.append(Dependence(source, sink, None, (0,) * len(loops), answer.assumption, answer.doubt))
    return found


def carried(subject: Subject, source: Access, sink: Access, nest: Nest) -> list[Dependence]:
    """Those from one iteration of this loop to a later one."""
    found = []
    for meeting in meetings(subject, source, sink, nest.depth - 1):
        if not _stays_in_its_iteration(meeting, nest):
            loops = common_loops(source, sink)[nest.depth - 1 :]
            if answer := _later(subject, source, sink, meeting, loops):
                distance = (0,) * (nest.depth - 1) + tuple(map(_direction, answer.bounds))
                found.append(Dependence(source, sink, nest, distance, answer.assumption, answer.doubt))
    return found


def _alongside(subject: Subject, source: Access, sink: Access, meeting: Meeting, shared: int) -> Answer | None:
    if meeting.equations:
        return Problem.of(subject, source, sink, shared, meeting).solve()
    # Only the guards decide, and whole blocks of accesses have the same.
    known, key = _compatible_guards(subject), (source.guards, sink.guards, shared)
    if key not in known:
        known[key] = Problem.of(subject, source, sink, shared, meeting).solve() is not None
    return Answer((), meeting.assumption, meeting.doubt) if known[key] else None


@fact
def _compatible_guards(subject: Subject) -> dict[object, bool]:
    return {}


def _later(subject: Subject, source: Access, sink: Access, meeting: Meeting, loops: list[Nest]) -> Answer | None:
    if not meeting.equations and (meeting.assumption or meeting.doubt):
        return Answer(((1, None), *[(None, None)] * (len(loops) - 1)), meeting.assumption, meeting.doubt)
    problem = Problem.of(subject, source, sink, loops[0].depth - 1, meeting)
    steps = [problem.second.of(counter) - counter for counter in (Poly.of(loop.counter) for loop in loops)]
    return problem.solve([at_least_zero(steps[0] - 1)], steps)


def _stays_in_its_iteration(meeting: Meeting, nest: Nest) -> bool:
    """The commonest case by far, `a[i]` against `a[i]`, needs no solver."""
    for left, right in meeting.equations:
        if left.depth == nest.depth and (left is right or left == right):
            varying = [monomial for monomial in left.terms for atom in monomial if atom.depth == nest.depth]
            if varying == [(nest.counter,)]:
                return True
    return False


def _direction(bounds: Bounds) -> int | str:
    low, high = bounds
    if low is not None and low == high:
        return low
    if low is not None and low >= 0:
        return "<" if low else "<="
    if high is not None and high <= 0:
        return ">" if high else ">="
    return "*"
