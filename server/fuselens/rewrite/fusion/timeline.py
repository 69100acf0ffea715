"""Where loops that move at one pace start and stop, in terms of one index.

The main loop covers a stretch of time. What falls before or after it is peeled; a member that is idle for part of
it gets a guard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from fuselens import ir
from fuselens.analysis.fusion.bystanders import Placement
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.arithmetic import promoted
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.fusion.ends import End, Prover, limit_of, start_of
from fuselens.rewrite.fusion.index import shared_index
from fuselens.rewrite.substitute import Offset

MOST_PEELED_LINES = 12


@dataclass(frozen=True)
class Shape:
    reference: Member
    """The fused index is this member's."""
    peels_head: bool
    peels_tail: bool


def shapes(plan: Plan) -> Iterator[Shape]:
    """Best first: a clean main loop, then guards."""
    guarded = any(member.is_nest or member.site.condition for member in plan.members)
    orders = [(True, True), (False, True), (True, False), (False, False)]
    for (head, tail), reference in product(reversed(orders) if guarded else orders, plan.members):
        yield Shape(reference, head, tail)


def _extremes(ends: Sequence[End], sign: int) -> list[End]:
    """The furthest of each set of ends that can be compared, preferably as the user wrote it."""
    found: list[End] = []
    for end in ends:
        place = next((at for at, other in enumerate(found) if (end.value - other.value).number is not None), None)
        if place is None:
            found.append(end)
        elif (end.value - found[place].value).offset * sign > 0:
            found[place] = end
    return found


class Timeline:
    def __init__(self, subject: Subject, plan: Plan, prover: Prover, shape: Shape) -> None:
        self.plan, self.prover, self.shape = plan, prover, shape
        self.reference = reference = shape.reference
        self.sign, self.step = reference.sign, reference.range.step.offset
        self.index = shared_index(subject, plan)
        self.offsets = {
            member: origin.offset - plan.origins[reference].offset for member, origin in plan.origins.items()
        }
        """A member's index is the fused index plus this."""
        order = [reference, *(member for member in plan.members if member is not reference)]
        self.starts = {member: start_of(subject, member) + -self.offsets[member] for member in order}
        self.limits = {member: limit_of(subject, member) + -self.offsets[member] for member in order}
        type_ = reference.index.type
        name = Poly.of(Atom(self.index.name, 0))
        self.cursor = End(name, Offset(self.index.name), promoted(type_))
        self.main_starts = self._main_starts()
        self.main_limits, self.remainders = self._main_limits()

    def joined(self, placement: Placement) -> list[tuple[End, ir.Stmt]]:
        """The statements among the peeled iterations, each with the value of the index that it belongs to."""
        found = []
        for one in self.plan.bystanders:
            if one.placement is placement is Placement.HEAD:
                ends = [self.starts[member] + (reach.head or 0) * self.step for member, reach in one.follows.items()]
                found.append((self.only(ends, self.sign), one.statement))
            elif one.placement is placement:
                ends = [self.limits[member] + (reach.tail or 0) * self.step for member, reach in one.precedes.items()]
                found.append((self.only(ends, -self.sign), one.statement))
        return found

    def only(self, ends: Sequence[End], sign: int) -> End:
        extremes = _extremes(ends, sign)
        if len(extremes) != 1:
            raise Refused("a statement between them is tied to loops whose bounds cannot be compared")
        return extremes[0]

    def _main_starts(self) -> list[End]:
        starts, joined = list(self.starts.values()), [end + self.step for end, _ in self.joined(Placement.HEAD)]
        earliest = _extremes(starts, -self.sign)
        if len(earliest) > 2 or (len(earliest) > 1 and (joined or self.shape.peels_head)):
            raise Refused("the loops' starts cannot be compared")
        if len(earliest) > 1:
            return earliest
        return [self.only([*(starts if self.shape.peels_head else earliest), *joined], self.sign)]

    def _main_limits(self) -> tuple[list[End], list[End]]:
        """The main loop runs to the last of its limits, or with remainders to the first."""
        limits, joined = list(self.limits.values()), [end for end, _ in self.joined(Placement.TAIL)]
        latest, distinct = _extremes(limits, self.sign), list({end.value: end for end in reversed(limits)}.values())
        if joined and (abs(self.step) > 1 or len(self.main_starts) > 1):
            raise Refused("a statement between them is tied to last iterations that cannot be told in advance")
        if not self.shape.peels_tail or len(distinct) == 1:
            return ([self.only([*latest, *joined], -self.sign)] if joined else latest), []
        earliest = _extremes(limits, -self.sign)
        short = len(latest) == 1 and abs((latest[0].value - earliest[0].value).offset) <= MOST_PEELED_LINES
        if (short and abs(self.step) == 1 and len(self.main_starts) == 1) or joined:
            return [self.only([*limits, *joined], -self.sign)], []
        if len(distinct) > 2 or self.prover.unbounded or len(self.main_starts) > 1:
            raise Refused("too many remainder loops")
        return earliest, latest

    def extreme(self, ends: Sequence[End], sign: int) -> str:
        texts = [self.prover.text(end, self.reference.index.type, []).text() for end in ends]
        if self.prover.unbounded:
            total = texts[0]
            for text in texts[1:]:
                total = f"{'max' if sign > 0 else 'min'}({total}, {text})"
            return total
        return f"{self.prover.comparison(ends[0], '>' if sign > 0 else '<', ends[1], [])} ? {texts[0]} : {texts[1]}"
