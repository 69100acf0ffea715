"""Loops that move at one pace, written with one index.

The main loop covers a stretch of time. What falls before or after it is peeled; a member that is idle for part of
it gets a guard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from fuselens import ir
from fuselens.analysis.fusion.bystanders import Placement
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import at_least_zero, compared_as, limits_of
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import REMAINDER, Assembly
from fuselens.rewrite.fusion.bodies import body_of, declares
from fuselens.rewrite.fusion.ends import End, Prover, before, limit_of, start_of
from fuselens.rewrite.fusion.headers import c_header, pseudocode_header, renamed
from fuselens.rewrite.fusion.index import Index, indices_read_later, require_no_capture, shared_index, type_name
from fuselens.rewrite.layout import Code
from fuselens.rewrite.substitute import Binding, Offset

_MOST_PEELED_LINES = 12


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


class Aligned:
    def __init__(self, subject: Subject, plan: Plan, prover: Prover, shape: Shape) -> None:
        self.subject, self.plan, self.prover, self.shape = subject, plan, prover, shape
        self.writer, self.assembly = dialect(subject), Assembly(subject, plan)
        self.reference = reference = shape.reference
        self.sign, self.step = reference.sign, reference.range.step.offset
        self.index = shared_index(subject, plan)
        self.offsets = {member: (origin(plan, member) - origin(plan, reference)).offset for member in plan.members}
        """A member's index is the fused index plus this."""
        order = [reference, *(member for member in plan.members if member is not reference)]
        self.starts = {member: start_of(subject, member) + -self.offsets[member] for member in order}
        self.limits = {member: limit_of(subject, member) + -self.offsets[member] for member in order}
        type_ = reference.index.type
        name = Poly.of(Atom(self.index.name, 0))
        self.cursor = End(name, Offset(self.index.name), compared_as(type_, ir.INT) if limits_of(type_) else type_)
        self.peeled_lines = 0
        self.main_starts = self._main_starts()
        self.main_limits, self.remainders = self._main_limits()

    def _joined(self, placement: Placement) -> list[tuple[End, ir.Stmt]]:
        """The statements among the peeled iterations, each with the value of the index that it belongs to."""
        found = []
        for one in self.plan.bystanders:
            if one.placement is placement is Placement.HEAD:
                ends = [self.starts[member] + (reach.head or 0) * self.step for member, reach in one.follows.items()]
                found.append((self._only(ends, self.sign), one.statement))
            elif one.placement is placement:
                ends = [self.limits[member] + (reach.tail or 0) * self.step for member, reach in one.precedes.items()]
                found.append((self._only(ends, -self.sign), one.statement))
        return found

    def _only(self, ends: Sequence[End], sign: int) -> End:
        extremes = _extremes(ends, sign)
        if len(extremes) != 1:
            raise Refused("a statement between them is tied to loops whose bounds cannot be compared")
        return extremes[0]

    def _main_starts(self) -> list[End]:
        starts, joined = list(self.starts.values()), [end + self.step for end, _ in self._joined(Placement.HEAD)]
        earliest = _extremes(starts, -self.sign)
        if len(earliest) > 2 or (len(earliest) > 1 and (joined or self.shape.peels_head)):
            raise Refused("the loops' starts cannot be compared")
        if len(earliest) > 1:
            return earliest
        return [self._only([*(starts if self.shape.peels_head else earliest), *joined], self.sign)]

    def _main_limits(self) -> tuple[list[End], list[End]]:
        """The main loop runs to the last of its limits, or with remainders to the first."""
        limits, joined = list(self.limits.values()), [end for end, _ in self._joined(Placement.TAIL)]
        latest, distinct = _extremes(limits, self.sign), list({end.value: end for end in reversed(limits)}.values())
        if joined and (abs(self.step) > 1 or len(self.main_starts) > 1):
            raise Refused("a statement between them is tied to last iterations that cannot be told in advance")
        if not self.shape.peels_tail or len(distinct) == 1:
            return ([self._only([*latest, *joined], -self.sign)] if joined else latest), []
        earliest = _extremes(limits, -self.sign)
        short = len(latest) == 1 and abs((latest[0].value - earliest[0].value).offset) <= _MOST_PEELED_LINES
        if (short and abs(self.step) == 1 and len(self.main_starts) == 1) or joined:
            return [self._only([*limits, *joined], -self.sign)], []
        if len(distinct) > 2 or self.prover.unbounded or len(self.main_starts) > 1:
            raise Refused("too many remainder loops")
        return earliest, latest

    def write(self) -> Code:
        self._require_tail_after_head()
        head = self._peeled(self._head_instances(), Placement.HEAD)
        loops = self._loops()
        tail = self._peeled(self._tail_instances(), Placement.TAIL)
        if self.peeled_lines > _MOST_PEELED_LINES and (self.shape.peels_head or self.shape.peels_tail):
            raise Refused("the boundary code would be long")
        return [*head, *loops, *tail, *self._final_values()]

    def awkwardness(self, code: Code) -> tuple[bool, bool, int]:
        """Among shapes that differ only in their reference, the least is the one that a person would write."""
        starts_below_zero = any(not start.text.base and start.text.constant < 0 for start in self.main_starts)
        shifted = sum(map(bool, self.offsets.values()))
        return any("LL" in line for line in code), starts_below_zero, shifted

    def _require_tail_after_head(self) -> None:
        """In a short loop the last iteration is also a first one, and must still wait for its statement."""
        for one in self.plan.bystanders:
            for member, reach in one.precedes.items() if one.placement is Placement.TAIL else ():
                earliest = self.starts[member] + (reach.first or 0) * self.step
                if (self.main_starts[0].value - earliest.value).offset * self.sign > 0:
                    raise Refused("a statement between them is needed both early and late", one.statement.span)

    def _head_instances(self) -> Iterator[tuple[End, Member, End, End]]:
        """Each with the fused index, the member, and the two values that must be in order for it to run."""
        for member, start in self.starts.items() if len(self.main_starts) == 1 else ():
            for count in range((self.main_starts[0].value - start.value).offset // self.step):
                at = start + count * self.step
                yield at, member, at, self.limits[member]

    def _tail_instances(self) -> Iterator[tuple[End, Member, End, End]]:
        for member, limit in self.limits.items() if len(self.main_limits) == 1 and not self.remainders else ():
            floor = (
                self._only([self.starts[member], *self.main_starts], self.sign) if len(self.main_starts) == 1 else None
            )
            for count in range(((limit.value - self.main_limits[0].value).number or 0) * self.sign, 0, -1):
                assert floor
                at = limit + -count * self.sign
                yield at, member, floor + -self.sign, at

    def _peeled(self, instances: Iterator[tuple[End, Member, End, End]], placement: Placement) -> Code:
        """In order of time, and at one time in source order."""
        anchor = self.main_starts[0] if placement is Placement.HEAD else self.main_limits[0]
        pieces: list[tuple[int, int, str, Code]] = []
        for at, member, low, high in sorted(instances, key=lambda instance: self.plan.members.index(instance[1])):
            test = self.prover.precedes(low, self.sign, high, [])
            if test is not False:
                code = self._instance(member, at + self.offsets[member], [before(low, self.sign, high)])
                tests = self.assembly.tests(member, [] if test is True else [test])
                time = (at.value - anchor.value).offset * self.sign
                pieces.append((time, member.site.span.start, tests, code))
        for at, statement in self._joined(placement):
            time = (at.value - anchor.value).offset * self.sign
            pieces.append((time, statement.span.start, "", self.assembly.statement(statement)))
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
        if not self.prover.unbounded and value.type != self.cursor.type:
            cast = Offset(f"({type_name(self.subject, member)}){text.text(Binding.PREFIX)}", 0, Binding.PREFIX)
            text, exact = (cast, None) if text.base else (text, cast)
        code = body_of(self.subject, member, text, exact, copy=True)
        self.peeled_lines += len(code)
        return self.writer.scope(code) if declares(member) else code

    def _loops(self) -> Code:
        """The main loop, and the remainder loops that go on with its index."""
        sign, cursor = self.sign, self.cursor
        started = Guard("or", tuple(before(start + -sign, sign, cursor) for start in self.main_starts))
        running = [before(cursor, sign, limit) for limit in self.main_limits]
        inside = [started, Guard("and" if self.remainders else "or", tuple(running))]
        self._require_safe_step(self.main_limits, inside)
        body = self._body(self.plan.members, inside, copy=False)
        start = self._start_text()
        if not self.remainders:
            return self.writer.compound(
                self._header(self.index, start, self.main_limits, started), body, self.assembly.braces
            )
        outside = Index(self.index.name, "")
        main = self._header(outside, start, self.main_limits, started)
        code = self.writer.compound(main, body)
        for limit in self.remainders:
            members = [member for member in self.plan.members if self.limits[member].value == limit.value]
            self._require_safe_step([limit], [started, before(cursor, sign, limit)])
            rest = self._body(members, [started, before(cursor, sign, limit)], copy=True)
            self.peeled_lines += len(rest)
            marker = self.writer.comment(REMAINDER) if any(member.is_nest for member in members) else []
            code += [
                *marker,
                *self.writer.compound(self._header(outside, "", [limit], started), rest, self.assembly.braces),
            ]
        if self.index.declaration:
            return self.writer.scope([*self.writer.declare(self.index.declaration, self.index.name), *code])
        return code

    def _owner(self, limit: End) -> Member | None:
        """The member whose own test, as written, stops the fused index at this limit."""
        unshifted = (
            member for member, own in self.limits.items() if own.value == limit.value and not self.offsets[member]
        )
        plain = all(member.range.relation != "!=" or self._start_text() is None for member in self.limits)
        return next(unshifted, None) if plain else None

    def _require_safe_step(self, limits: Sequence[End], inside: list[Guard]) -> None:
        """Stepping towards a member's own limit overflows only where that member would."""
        if not all(map(self._owner, limits)) and not all(
            self.prover.fits(self.cursor.value + by, self.reference.index.type, inside) for by in (0, self.step)
        ):
            raise Refused(f"the fused `{self.index.name}` could overflow")

    def _start_text(self) -> str | None:
        if len(self.main_starts) == 1 and self.main_starts[0].value == self.starts[self.reference].value:
            return None
        if len(self.main_starts) == 1:
            return self.prover.text(self.main_starts[0], self.reference.index.type, []).text()
        return self._extreme(self.main_starts, -self.sign)

    def _extreme(self, ends: Sequence[End], sign: int) -> str:
        texts = [self.prover.text(end, self.reference.index.type, []).text() for end in ends]
        if self.prover.unbounded:
            total = texts[0]
            for text in texts[1:]:
                total = f"{'max' if sign > 0 else 'min'}({total}, {text})"
            return total
        return f"{self.prover.comparison(ends[0], '>' if sign > 0 else '<', ends[1], [])} ? {texts[0]} : {texts[1]}"

    def _header(self, index: Index, start: str | None, limits: Sequence[End], started: Guard) -> str:
        reference, sign = self.reference, self.sign
        if self.prover.unbounded:
            unchanged = [limit.value for limit in limits] == [self.limits[reference].value]
            last = (
                None
                if unchanged and isinstance(reference.loop, ir.For)
                else self._extreme([limit + -sign for limit in limits], sign)
            )
            return pseudocode_header(self.subject, reference, index, start, last)
        if len(limits) == 1 and self._owner(limits[0]) is reference and self._compares_plainly(reference):
            return c_header(self.subject, reference, index, start, None)
        stepped = [before(self.cursor + -self.step, sign, limit) for limit in (*limits, *self.main_limits)]
        at_start = [Guard("=", (self.cursor.value - start.value,)) for start in self.main_starts]
        given = [started, Guard("or", (*stepped, *at_start)), *self._cursor_fits()]
        tests = (self._test(limit, given) for limit in limits)
        return c_header(self.subject, reference, index, start, (" && " if self.remainders else " || ").join(tests))

    def _test(self, limit: End, given: list[Guard]) -> str:
        if (owner := self._owner(limit)) and not owner.range.margin and self._compares_plainly(owner):
            return renamed(self.subject, owner, owner.loop.test, self.index.name)
        return self.prover.comparison(self.cursor, "<" if self.sign > 0 else ">", limit, given)

    def _cursor_fits(self) -> list[Guard]:
        low, high = limits_of(self.reference.index.type) or (0, 0)
        return [at_least_zero(self.cursor.value - low), at_least_zero(-self.cursor.value + high)]

    def _compares_plainly(self, member: Member) -> bool:
        """A negative start would become a huge value in an unsigned comparison."""
        common = compared_as(member.index.type, member.range.bound.type)
        if self._start_text() is None:
            return True
        return not member.range.margin and all(self.prover.fits(start.value, common, []) for start in self.main_starts)

    def _body(self, members: Sequence[Member], given: list[Guard], copy: bool) -> Code:
        parts = []
        for member in members:
            tests = [
                self._guard(self.starts[member] + -self.sign, self.cursor, given),
                self._guard(
                    self.cursor,
                    self.limits[member],
                    [*given, before(self.starts[member] + -self.sign, self.sign, self.cursor)],
                ),
            ]
            if False not in tests:
                parts.append(
                    (member, Offset(self.index.name, self.offsets[member]), [t for t in tests if isinstance(t, str)])
                )
        if len(parts) < len(members) and not copy:
            raise Refused("the loops have no iterations in common")
        if any(tests for _, _, tests in parts):
            require_no_capture(self.subject, self.plan)
        return self.assembly.bodies(parts, copy)

    def _guard(self, low: End, high: End, given: list[Guard]) -> str | bool:
        outcome = self.prover.precedes(low, self.sign, high, given)
        if isinstance(outcome, str) and high is self.cursor:
            return self.prover.comparison(high, ">" if self.sign > 0 else "<", low, given)
        return outcome

    def _final_values(self) -> Code:
        code = []
        for member in indices_read_later(self.subject, self.plan):
            same_range = [end.value for end in (*self.main_starts, *(self.remainders or self.main_limits))] == [
                self.starts[member].value,
                self.limits[member].value,
            ]
            if member.index is self.index.symbol and same_range and not self.offsets[member]:
                continue
            if not member.has_unit_step:
                raise Refused(f"`{member.index.name}` is read after its loop", member.loop.header)
            start, limit = start_of(self.subject, member), limit_of(self.subject, member)
            runs = self.prover.precedes(start, self.sign, limit, [])
            last = self.prover.text(limit, member.index.type, [before(start, self.sign, limit)]).text()
            if isinstance(runs, bool):
                value = last if runs else start.text.text()
            else:
                value = (
                    self._extreme([start, limit], self.sign)
                    if self.prover.unbounded
                    else f"{runs} ? {last} : {start.text.text()}"
                )
            code += self.writer.assign(member.index.name, value)
        return code


def origin(plan: Plan, member: Member) -> Poly:
    """The value that the member's index would have at time 0."""
    return member.range.start - member.range.step * plan.starts[member]
