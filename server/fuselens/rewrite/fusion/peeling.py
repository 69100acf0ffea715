"""The iterations that fall before and after the main loop, written out one by one."""

from collections.abc import Iterator
from itertools import groupby

from fuselens.analysis.fusion.bystanders import Placement
from fuselens.analysis.fusion.links import LONGEST_SHIFT
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.memory.access import Guard
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import Assembly
from fuselens.rewrite.fusion.bodies import body_of, declares
from fuselens.rewrite.fusion.ends import End, before
from fuselens.rewrite.fusion.index import require_no_capture, type_name
from fuselens.rewrite.fusion.timeline import Timeline
from fuselens.rewrite.layout import Code
from fuselens.rewrite.substitute import Binding, Offset

_Instance = tuple[End, Member, End, End]
"""The fused index, the member, and the two values that must be in order for it to run."""
_MOST_INSTANCES = 2 * LONGEST_SHIFT


def _few(instances: int) -> int:
    if instances > _MOST_INSTANCES:
        raise Refused("the boundary code would be long")
    return instances


class Peeler:
    def __init__(self, subject: Subject, time: Timeline) -> None:
        self.subject, self.time, self.plan, self.prover = subject, time, time.plan, time.prover
        self.writer, self.assembly = dialect(subject), Assembly(subject, time.plan)
        self.copied_lines = 0

    def head(self) -> Code:
        self._require_tail_after_head()
        return self._peeled(self._head_instances(), Placement.HEAD)

    def tail(self) -> Code:
        return self._peeled(self._tail_instances(), Placement.TAIL)

    def _require_tail_after_head(self) -> None:
        """In a short loop the last iteration is also a first one, and must still wait for its statement."""
        time = self.time
        for one in self.plan.bystanders:
            for member, reach in one.precedes.items() if one.placement is Placement.TAIL else ():
                earliest = time.starts[member] + (reach.first or 0) * time.step
                if (time.main_starts[0].value - earliest.value).offset * time.sign > 0:
                    raise Refused("a statement between them is needed both early and late", one.statement.span)

    def _head_instances(self) -> Iterator[_Instance]:
        time = self.time
        for member, start in time.starts.items() if len(time.main_starts) == 1 else ():
            for count in range(_few((time.main_starts[0].value - start.value).offset // time.step)):
                at = start + count * time.step
                yield at, member, at, time.limits[member]

    def _tail_instances(self) -> Iterator[_Instance]:
        time = self.time
        for member, limit in time.limits.items() if len(time.main_limits) == 1 and not time.remainders else ():
            floor = (
                time.only([time.starts[member], *time.main_starts], time.sign) if len(time.main_starts) == 1 else None
            )
            for count in range(_few(((limit.value - time.main_limits[0].value).number or 0) * time.sign), 0, -1):
                assert floor
                at = limit + -count * time.sign
                yield at, member, floor + -time.sign, at

    def _peeled(self, instances: Iterator[_Instance], placement: Placement) -> Code:
        """In order of time, and at one time in source order."""
        time = self.time
        anchor = time.main_starts[0] if placement is Placement.HEAD else time.main_limits[0]
        pieces: list[tuple[int, int, str, Code]] = []
        for at, member, low, high in sorted(instances, key=lambda instance: self.plan.members.index(instance[1])):
            test = self.prover.precedes(low, time.sign, high, [])
            if test is not False:
                code = self._instance(member, at + time.offsets[member], [before(low, time.sign, high)])
                tests = self.assembly.tests(member, [] if test is True else [test])
                moment = (at.value - anchor.value).offset * time.sign
                pieces.append((moment, member.site.span.start, tests, code))
        for at, statement in time.joined(placement):
            moment = (at.value - anchor.value).offset * time.sign
            pieces.append((moment, statement.span.start, "", self.assembly.statement(statement)))
        code = []
        for test, run in groupby(sorted(pieces, key=lambda piece: piece[:2]), key=lambda piece: piece[2]):
            lines = [line for piece in run for line in piece[3]]
            code += self.writer.if_(test, lines) if test and lines else lines
        return code

    def _instance(self, member: Member, value: End, given: list[Guard]) -> Code:
        require_no_capture(self.subject, self.plan)
        if member.is_nest:
            raise Refused("an inner loop would have to be copied")
        text = self.prover.text(value, member.index.type, given)
        exact = None
        if not self.prover.unbounded and value.type != self.time.cursor.type:
            cast = Offset(f"({type_name(self.subject, member)}){text.text(Binding.PREFIX)}", 0, Binding.PREFIX)
            text, exact = (cast, None) if text.base else (text, cast)
        code = body_of(self.subject, member, text, exact, copy=True)
        self.copied_lines += len(code)
        return self.writer.scope(code) if declares(member) else code
