"""Loops that move at one pace, written with one index."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import compared_as
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import REMAINDER, Assembly
from fuselens.rewrite.fusion.ends import End, Given, Typed, before, limit_of, start_of
from fuselens.rewrite.fusion.headers import c_header, pseudocode_header, renamed
from fuselens.rewrite.fusion.index import Index, indices_read_later, require_no_capture
from fuselens.rewrite.fusion.peeling import Peeler
from fuselens.rewrite.fusion.timeline import MOST_PEELED_LINES, Timeline
from fuselens.rewrite.layout import Code
from fuselens.rewrite.substitute import Offset


class Aligned:
    def __init__(self, subject: Subject, time: Timeline) -> None:
        self.subject, self.time, self.plan, self.prover = subject, time, time.plan, time.prover
        self.writer, self.assembly = dialect(subject), Assembly(subject, time.plan)
        self.copied_lines = 0

    def write(self) -> Code:
        peeler, shape = Peeler(self.subject, self.time), self.time.shape
        code = [*peeler.head(), *self._loops(), *peeler.tail()]
        if self.copied_lines + peeler.copied_lines > MOST_PEELED_LINES and (shape.peels_head or shape.peels_tail):
            raise Refused("the boundary code would be long")
        return code + self._final_values()

    def awkwardness(self, code: Code) -> tuple[bool, bool, int]:
        """Among shapes that differ only in their reference, the least is the one that a person would write."""
        starts_below_zero = any(not start.text.base and start.text.constant < 0 for start in self.time.main_starts)
        shifted = sum(map(bool, self.time.offsets.values()))
        return any("LL" in line for line in code), starts_below_zero, shifted

    def _loops(self) -> Code:
        """The main loop, and the remainder loops that go on with its index."""
        time = self.time
        sign, cursor = time.sign, time.cursor
        started = Guard("or", tuple(before(start + -sign, sign, cursor) for start in time.main_starts))
        running = [before(cursor, sign, limit) for limit in time.main_limits]
        inside = [started, Guard("and" if time.remainders else "or", tuple(running))]
        self._require_safe_step(time.main_limits, inside)
        body = self._body(self.plan.members, inside, copy=False)
        start = self._start_text()
        if not time.remainders:
            return self.writer.compound(
                self._header(time.index, start, time.main_limits, started), body, self.assembly.braces
            )
        outside = Index(time.index.name, "")
        main = self._header(outside, start, time.main_limits, started)
        code = self.writer.compound(main, body)
        for limit in time.remainders:
            members = [member for member in self.plan.members if time.limits[member].value == limit.value]
            self._require_safe_step([limit], [started, before(cursor, sign, limit)])
            rest = self._body(members, [started, before(cursor, sign, limit)], copy=True)
            self.copied_lines += len(rest)
            marker = self.writer.comment(REMAINDER) if any(member.is_nest for member in members) else []
            code += [
                *marker,
                *self.writer.compound(self._header(outside, "", [limit], started), rest, self.assembly.braces),
            ]
        if time.index.declaration:
            return self.writer.scope([*self.writer.declare(time.index.declaration, time.index.name), *code])
        return code

    def _owner(self, limit: End) -> Member | None:
        """The member whose own test, as written, stops the fused index at this limit."""
        time = self.time
        unshifted = (
            member for member, own in time.limits.items() if own.value == limit.value and not time.offsets[member]
        )
        return next(unshifted, None)

    def _require_safe_step(self, limits: Sequence[End], inside: list[Guard]) -> None:
        """Stepping towards a member's own limit overflows only where that member would."""
        time = self.time
        if not all(map(self._owner, limits)) and not all(
            self.prover.fits(time.cursor.value + by, time.reference.index.type, inside) for by in (0, time.step)
        ):
            raise Refused(f"the fused `{time.index.name}` could overflow")

    def _start_text(self) -> str | None:
        time = self.time
        if len(time.main_starts) == 1 and time.main_starts[0].value == time.starts[time.reference].value:
            return None
        if len(time.main_starts) == 1:
            return self.prover.text(time.main_starts[0], time.reference.index.type, []).text()
        return time.extreme(time.main_starts, -time.sign)

    def _header(self, index: Index, start: str | None, limits: Sequence[End], started: Guard) -> str:
        time = self.time
        reference, sign = time.reference, time.sign
        if self.prover.unbounded:
            unchanged = [limit.value for limit in limits] == [time.limits[reference].value]
            last = (
                None
                if unchanged and isinstance(reference.loop, ir.For)
                else time.extreme([limit + -sign for limit in limits], sign)
            )
            return pseudocode_header(self.subject, reference, index, start, last)
        if len(limits) == 1 and self._owner(limits[0]) is reference and self._keeps_test(reference):
            return c_header(self.subject, reference, index, start, None)
        stepped = [before(time.cursor + -time.step, sign, limit) for limit in (*limits, *time.main_limits)]
        at_start = [Guard("=", (time.cursor.value - start.value,)) for start in time.main_starts]
        given: Given = [started, Guard("or", (*stepped, *at_start)), Typed(time.cursor.value, reference.index.type)]
        tests = (self._test(limit, given) for limit in limits)
        return c_header(self.subject, reference, index, start, (" && " if time.remainders else " || ").join(tests))

    def _test(self, limit: End, given: Given) -> str:
        time = self.time
        if (owner := self._owner(limit)) and self._keeps_test(owner):
            return renamed(self.subject, owner, owner.loop.test, time.index.name)
        return self.prover.comparison(time.cursor, "<" if time.sign > 0 else ">", limit, given)

    def _keeps_test(self, member: Member) -> bool:
        """Its test as written is right for every value that the fused index takes."""
        time = self.time
        same_start = [start.value for start in time.main_starts] == [time.starts[member].value]
        if member.range.relation == "!=" or member.range.margin:  # These go wrong once the index is past the limit.
            return same_start and len(time.main_limits) == 1 and not time.remainders
        # A negative start would become a huge value in an unsigned comparison.
        common = compared_as(member.index.type, member.range.bound.type)
        return same_start or all(self.prover.fits(start.value, common, []) for start in time.main_starts)

    def _body(self, members: Sequence[Member], given: list[Guard], copy: bool) -> Code:
        time = self.time
        parts = []
        for member in members:
            just_before = time.starts[member] + -time.sign
            started = before(just_before, time.sign, time.cursor)
            tests = [self._guard(just_before, time.cursor, given)]
            tests.append(self._guard(time.cursor, time.limits[member], [*given, started]))
            if False not in tests:
                value = Offset(time.index.name, time.offsets[member])
                parts.append((member, value, [test for test in tests if isinstance(test, str)]))
        if len(parts) < len(members) and not copy:
            raise Refused("the loops have no iterations in common")
        if any(tests for _, _, tests in parts):
            require_no_capture(self.subject, self.plan)
        return self.assembly.bodies(parts, copy)

    def _guard(self, low: End, high: End, given: list[Guard]) -> str | bool:
        time = self.time
        outcome = self.prover.precedes(low, time.sign, high, given)
        if isinstance(outcome, str) and high is time.cursor:
            return self.prover.comparison(high, ">" if time.sign > 0 else "<", low, given)
        return outcome

    def _final_values(self) -> Code:
        time = self.time
        code = []
        for member in indices_read_later(self.subject, self.plan):
            ends = [end.value for end in (*time.main_starts, *(time.remainders or time.main_limits))]
            same_range = ends == [time.starts[member].value, time.limits[member].value]
            if member.index is time.index.symbol and same_range and not time.offsets[member]:
                continue
            if not member.has_unit_step:
                raise Refused(f"`{member.index.name}` is read after its loop", member.loop.header)
            start, limit = start_of(self.subject, member), limit_of(self.subject, member)
            runs = self.prover.precedes(start, time.sign, limit, [])
            last = self.prover.text(limit, member.index.type, [before(start, time.sign, limit)]).text()
            if isinstance(runs, bool):
                value = last if runs else start.text.text()
            elif self.prover.unbounded:
                value = time.extreme([start, limit], time.sign)
            else:
                value = f"{runs} ? {last} : {start.text.text()}"
            code += self.writer.assign(member.index.name, value)
        return code
