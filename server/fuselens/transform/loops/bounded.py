"""The headers of loops that get new bounds, with tests that provably overflow nothing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import product

from fuselens import ir
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.loops.cursors import Bounds, Cursors
from fuselens.analysis.loops.index import Comparison, IndexExpr, Sum
from fuselens.analysis.loops.prover import Given, InRange, before
from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import compared_as, limits_of
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.refusal import Refused, outcome
from fuselens.edit import tree as t
from fuselens.edit.conditions import Spelled
from fuselens.edit.expressions import Binding, copy_of, spelled, spelled_comparison
from fuselens.transform.loops.headers import c_header, pseudocode_header, renamed
from fuselens.transform.loops.index import IndexVariable, type_name

_ROOM = 64
"""The user may make a strip so many times longer."""


def strip_names(loop: CountedLoop) -> tuple[str, str]:
    """For the first value of a strip, and for the one after its last."""
    index = loop.index.name
    return index * 2 if len(index) == 1 else f"{index}_first", f"{index}_end"


def size_constants(sizes: Mapping[str, int], in_c: bool) -> list[t.Item]:
    if not (in_c and sizes):
        return [t.assign(name, str(size)) for name, size in sizes.items()]
    return [t.Simple(f"enum {{ {', '.join(f'{name} = {size}' for name, size in sizes.items())} }}", declares=True)]


class Headers:
    def __init__(self, cursors: Cursors) -> None:
        self._subject, self._cursors, self._prover = cursors.subject, cursors, cursors.prover
        self._function = cursors.subject.function
        self.in_c = self._function.language is ir.Language.C

    def runs(self, loop: CountedLoop, bounds: Bounds, known: Given, least: int = 1) -> list[Spelled]:
        """The tests that the loop has at least so many iterations, less those that are known to hold."""
        self._cursors.require_regular(loop)
        own = self._cursors.as_written(loop)
        if loop.range.ahead and bounds[:2] == own[:2] and not self._prover.holds(self._cursors.is_entered(loop), known):
            # Only once the loop is known to start can its limit be worked out.
            entered = [*known, self._cursors.is_entered(loop), *self._cursors.in_a_run(loop)]
            return [self._first_test(loop), *self.runs(loop, bounds, entered, least)]
        known = [*known, *self._cursors.evaluated(loop)] if bounds.is_as_written else known
        ahead = (least - 1) * loop.range.step.offset
        tests = (self._prover.precedes(start + ahead, loop.sign, limit, known) for start, limit in product(*bounds[:2]))
        return [
            Spelled(self._spelled(test), Binding.ORDER) if test else Spelled("0" if self.in_c else "false")
            for test in tests
            if test is not True
        ]

    def _first_test(self, loop: CountedLoop) -> Spelled:
        assert loop.range.ahead
        start, width = self._cursors.as_written(loop).starts[0], IndexExpr.of(self._function, loop.range.ahead)
        reach = IndexExpr(Sum(start, 1, width), 0, start.value, start.type) if start.base else width + start.constant
        bound = copy_of(self._function, loop.range.bound, Binding.SHIFT)
        return Spelled(f"{spelled(self._function, reach)} {loop.range.relation} {bound}", Binding.ORDER)

    def _spelled(self, test: Comparison) -> str:
        if test.is_wide:
            self._require_long_long()
        return spelled_comparison(self._function, test)

    def _require_long_long(self) -> None:
        if self.in_c and self.declares_first:
            raise Refused("a new bound could overflow, and C89 has no wider type")

    def plain(
        self, loop: CountedLoop, index: IndexVariable, bounds: Bounds, known: Given, resumes: bool = False
    ) -> str:
        """A loop that `resumes` goes on from the value that its index has."""
        start = "" if resumes else self._start(loop, bounds, known)
        if not self.in_c:
            return pseudocode_header(
                self._subject, loop, index, start, None if bounds.is_as_written else self._last(loop, bounds)
            )
        test = None if bounds.is_as_written else self._tests(loop, bounds, known, 1)
        return c_header(self._subject, loop, index, start, test)

    def ends(self, loop: CountedLoop, bounds: Bounds, known: Given) -> tuple[str, str]:
        """The first value and the limit, to be stored in variables of the index's type."""
        start = self._start(loop, bounds, known) or renamed(self._subject, loop, loop.start, loop.index.name)
        return start, self._furthest(loop, bounds.limits, -loop.sign, known)

    def jammed(self, loop: CountedLoop, bounds: Bounds, known: Given, copies: int) -> tuple[str, str]:
        """The header of the loop that takes so many iterations at a time, and that of its remainder."""
        self._cursors.require_regular(loop)
        name, step = loop.index.name, loop.range.step.offset
        start = self._start(loop, bounds, known) or renamed(self._subject, loop, loop.start, name)
        if self.in_c:
            move = f"{name} {'+' if step > 0 else '-'}= {abs(step) * copies}"
            main = f"for ({name} = {start}; {self._tests(loop, bounds, known, copies)}; {move})"
            return main, self.plain(loop, IndexVariable(name, ""), bounds, known, resumes=True)
        if step != 1 or len(bounds.starts) > 1 or len(bounds.limits) > 1:
            raise Refused("in pseudocode, only a loop that counts up by one between two bounds can be unrolled")
        (first,), (limit,) = bounds[:2]
        count = (
            limit - first.constant
            if first.base is None
            else IndexExpr(Sum(limit, -1, first), 0, limit.value - first.value, limit.type)
        )
        left_over = f"{spelled(self._function, count, Binding.PREFIX)} mod {copies}"
        rest = f"max({start}, {spelled(self._function, limit, Binding.SUM)} - {left_over})"
        main = f"for {name} = {start}, {spelled(self._function, limit - copies)}, {copies}"
        return main, pseudocode_header(self._subject, loop, IndexVariable(name, ""), rest, self._last(loop, bounds))

    def strips(
        self, loop: CountedLoop, bounds: Bounds, known: Given, first: IndexExpr, end: str, size: str
    ) -> tuple[str, str]:
        """The header of the loop over the strips, and the value after the last one of a strip."""
        self._cursors.require_regular(loop)
        if not loop.has_unit_step or len(bounds.limits) > 1:
            raise Refused(
                f"`{loop.index.name}` does not count by one to one bound, so it has no plain strips",
                loop.node.header,
            )
        (limit,), name = bounds.limits, str(first.base)
        start = self._start(loop, bounds, known) or renamed(self._subject, loop, loop.start, loop.index.name)
        last = spelled(self._function, limit, Binding.SUM)
        sign, onward = loop.sign, f"{name} {'+' if loop.sign > 0 else '-'} {size}"
        if not self.in_c:
            header = f"for {name} = {start}, {self._last(loop, bounds)}, {'-' * (sign < 0)}{size}"
            return header, _extreme([onward, last], -sign)
        # A strip is cut short by the distance to the limit, since adding its length first could overflow.
        inside = [*known, *self._cursors.inside(loop, bounds, first)]
        common = compared_as(limit.type, first.type)
        is_exact = all(
            self._prover.fits(one, common, inside) for one in (first.value, (limit.value - first.value) * sign)
        )
        if not is_exact and not all((limits := limits_of(one.type)) and limits[1] < 1 << 32 for one in (first, limit)):
            raise Refused(f"the distance from `{loop.index.name}` to its bound could overflow", loop.node.header)
        if not is_exact:
            self._require_long_long()
        self._prover.storable(limit, limit.type, inside)
        test = (
            renamed(self._subject, loop, loop.node.test, name)
            if bounds.is_as_written
            else self._tests(loop, bounds, known, 1, first)
        )
        declared = "" if self.declares_first else f"{type_name(self._subject, loop)} "
        header = f"for ({declared}{name} = {start}{f', {end}' * bool(declared)}; {test}; {name} = {end})"
        wide = f"{'(long long)' * (not is_exact)}{name}"
        back = spelled(self._function, IndexExpr(Sum(replace(first, base=wide), -1, limit), 0, ZERO, common))
        if sign < 0 and not limit.base:
            back = spelled(self._function, replace(first, base=wide) - limit.constant)
        return header, f"{f'{last} - {wide}' if sign > 0 else back} > {size} ? {onward} : {last}"

    def shared_strips(
        self, loop: CountedLoop, bounds: Bounds, known: Given, first: IndexExpr, size: int, step: str
    ) -> str:
        """The same header as OpenMP takes it. Its last step passes the limit, and so may need a wider type."""
        name, inside = str(first.base), [*known, *self._cursors.inside(loop, bounds, first)]
        has_room = self._prover.fits(first.value + _ROOM * size, loop.index.type, inside)
        if not (bounds.is_as_written and loop.sign > 0 and (has_room or (ir.scalar_bytes(loop.index.type) or 8) <= 4)):
            raise Refused(f"`{loop.index.name}` cannot be counted in steps of {size} as OpenMP needs", loop.node.header)
        start, test = (renamed(self._subject, loop, part, name) for part in (loop.start, loop.node.test))
        declared = type_name(self._subject, loop) if has_room else "long long"
        return f"for ({declared} {name} = {start}; {test}; {name} += {step})"

    def strip_variables(self, loop: CountedLoop, first: str, end: str) -> list[t.Item]:
        """Their declaration, where the header cannot hold it."""
        return (
            [t.declare(type_name(self._subject, loop), f"{first}, {end}")] if self.in_c and self.declares_first else []
        )

    @property
    def declares_first(self) -> bool:
        """The build is C89, in which a `for` declares nothing."""
        return (self._function.target.standard or ir.C99) < ir.C99

    def _start(self, loop: CountedLoop, bounds: Bounds, known: Given) -> str | None:
        if bounds.is_as_written:
            return None
        if not self.in_c:
            return _extreme([spelled(self._function, start) for start in bounds.starts], loop.sign)
        return self._furthest(loop, bounds.starts, loop.sign, known)

    def _furthest(self, loop: CountedLoop, values: Sequence[IndexExpr], sign: int, known: Given) -> str:
        """The greatest of one or two values, or with a `sign` of -1 the least. Only that one is evaluated."""
        if len(values) > 2:
            raise Refused(f"a bound of `{loop.index.name}` would be the furthest of three values", loop.node.header)
        texts = []
        for value in values:
            is_chosen = (before(other - sign, sign, value) for other in values)
            texts.append(spelled(self._function, self._prover.storable(value, loop.index.type, [*known, *is_chosen])))
        if len(texts) == 1:
            return texts[0]
        further = self._prover.comparison(values[0], ">" if sign > 0 else "<", values[1], known)
        return f"{self._spelled(further)} ? {texts[0]} : {texts[1]}"

    def _last(self, loop: CountedLoop, bounds: Bounds) -> str:
        return _extreme([spelled(self._function, limit - loop.sign) for limit in bounds.limits], -loop.sign)

    def _tests(
        self, loop: CountedLoop, bounds: Bounds, known: Given, copies: int, cursor: IndexExpr | None = None
    ) -> str:
        """That so many more iterations are left."""
        cursor, sign, step = cursor or self._cursors.cursor(loop), loop.sign, loop.range.step.offset
        at_start = [Guard("=", (cursor.value - start.value,)) for start in bounds.starts]
        stepped = Guard("and", tuple(before(cursor - step, sign, limit) for limit in bounds.limits))
        given = [*known, InRange(cursor.value, loop.index.type), Guard("or", (*at_start, stepped))]
        given += (before(start - sign, sign, cursor) for start in bounds.starts)
        if bounds.is_as_written:
            given += self._cursors.evaluated(loop)
            is_inclusive = len(loop.range.relation) == 2 and loop.has_unit_step and not loop.range.ahead
            given += [InRange(bounds.limits[0].value, loop.index.type)] * is_inclusive
        elif not self._prover.fits(
            cursor.value + step, loop.index.type, [*known, *self._cursors.inside(loop, bounds, cursor)]
        ):
            raise Refused(f"`{loop.index.name}` could overflow within its new bounds", loop.node.header)
        if copies == 1 and len(bounds.limits) == 2 and all(one.type == cursor.type for one in bounds.limits):
            with suppress(Refused):  # gcc vectorises no loop that has two exits.
                return f"{cursor.base} {'<' if sign > 0 else '>'} ({self._furthest(loop, bounds.limits, -sign, known)})"
        tests = (self._test(cursor, (copies - 1) * step, sign, limit, given) for limit in bounds.limits)
        return " && ".join(map(self._spelled, tests))

    def _test(self, cursor: IndexExpr, ahead: int, sign: int, limit: IndexExpr, given: Given) -> Comparison:
        """`i + 3 < n`, or `n - i > 3` where that sum could overflow."""
        prover = self._prover
        plain = outcome(lambda: prover.comparison(cursor + ahead, "<" if sign > 0 else ">", limit, given))
        if isinstance(plain, Refused) or plain.is_wide:
            high, low = (limit.without_constant, cursor) if sign > 0 else (cursor, limit.without_constant)
            distance = IndexExpr(Sum(high, -1, low), 0, high.value - low.value, compared_as(high.type, low.type))
            least = (ahead - limit.constant) * sign
            if (
                limit.base
                and least >= 0
                and all(prover.fits(one.value, distance.type, given) for one in (high, low, distance))
            ):
                return Comparison(distance, ">", IndexExpr.number(least, distance.type))
        if isinstance(plain, Refused):
            raise plain
        return plain


def _extreme(texts: Sequence[str], sign: int) -> str:
    return reduce(f"{'max' if sign > 0 else 'min'}({{}}, {{}})".format, texts)
