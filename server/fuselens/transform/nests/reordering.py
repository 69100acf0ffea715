"""The one path from a tree of bands to an edit: legality, a run-time test for what it assumes, and the writer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fuselens import ir
from fuselens.analysis import motion, rounding
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.loops.prover import InRange, before
from fuselens.analysis.memory.access import Access, Assumption, Guard
from fuselens.analysis.nests.bands import Role, Tree, bands_in
from fuselens.analysis.nests.cells import checked_holds
from fuselens.analysis.nests.nest import LoopNest
from fuselens.analysis.nests.order import legality_of
from fuselens.analysis.nests.privates import expansions
from fuselens.analysis.nests.ranges import Ranges
from fuselens.analysis.polyhedral.wording import blocked_by
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.storage.frame import scratch_budget
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import named
from fuselens.edit import tree as t
from fuselens.edit.conditions import Spelled
from fuselens.edit.draft import Draft
from fuselens.transform.contraction.tidy import leftovers
from fuselens.transform.loops.bodies import labels_in
from fuselens.transform.loops.bounded import Headers
from fuselens.transform.markers import AS_WRITTEN, TUNED
from fuselens.transform.nests.promises import keep_chains_rolled, with_promises
from fuselens.transform.nests.tiling import cell_bytes, strips_for
from fuselens.transform.nests.writer import written
from fuselens.transform.offer import Rewrite
from fuselens.transform.overlap import OverlapTest

LEAST_TRIPS = 8
"""With fewer iterations than this, a new innermost loop may be slower than the old."""


@dataclass(frozen=True, eq=False)
class Reordering:
    """A tree that keeps the nest's dependences, if the assumptions hold."""

    nest: LoopNest
    tree: Tree
    assumptions: frozenset[Assumption]
    unheld: Sequence[Refused] = ()
    """Why cells that the tree was meant to hold stay in memory."""

    @property
    def hazard(self) -> rounding.Hazard | None:
        nest = self.nest
        jams = any(band.role is Role.JAMMED for band in bands_in(self.tree))
        return rounding.of_reordering(nest.subject, nest.root.node, tuple(loop.node for loop in nest.loops), jams)


@fact
def ranges_of(subject: Subject, nest: LoopNest) -> Ranges:
    return Ranges(nest)


def checked(nest: LoopNest, tree: Tree, given: Sequence[Guard] = ()) -> Reordering:
    """Raises `Refused` if a dependence would run backwards."""
    subject = nest.subject
    cells = [(one, strips_for(one)) for one in expansions(nest, tree) if one.missing]
    scratch = sum(cell_bytes(nest, one) * strips.size for one, strips in cells if strips)
    if unplaced := next((one for one, strips in cells if not strips), None):
        raise Refused(f"`{unplaced.private.symbol.name}` would need a cell for every iteration")
    if scratch > scratch_budget(subject):
        raise Refused(f"its scalars would take {scratch} bytes of stack for each strip")
    found = legality_of(nest, tree, given)
    if broken := found.broken:
        why = f", and the new order would run the two the other way round{f' ({broken.doubt})' * bool(broken.doubt)}"
        raise blocked_by(subject, broken.source, broken.sink, why, ("an earlier iteration", "a later iteration"))
    tree, assumptions, unheld = checked_holds(nest, tree, given)
    return Reordering(nest, tree, found.assumptions | assumptions, unheld)


def _rectangular(nest: LoopNest) -> list[CountedLoop]:
    """The loops that start alike in every iteration of those around them."""
    ranges = ranges_of(nest.subject, nest)

    def is_steady(loop: CountedLoop) -> bool:
        return not nest.guards[loop] and ranges.is_regular(loop) and named(*loop.ends).isdisjoint(nest.changing)

    return [loop for loop, chain in nest.chains.items() if all(map(is_steady, chain))]


def _reached(nest: LoopNest, entered: Sequence[CountedLoop]) -> list[Access]:
    """The accesses that are made whenever these loops all have an iteration."""
    own = (
        one
        for loop in entered
        for one in loop.body_accesses
        if one.nest is loop.nest and (one.guards, one.doubts) == loop.entry
    )
    return [*own, *(one for loop in entered for one in loop.header_accesses)]


def edit_of(reordering: Reordering, tested: bool, long: Sequence[CountedLoop] = (), remark: str = "") -> Edit | Refused:
    """With the plainest test that will do."""
    plain = outcome(partial(Edit, reordering, tested, long, remark))
    if isinstance(plain, Refused) and tested and reordering.nest.subject.function.language is ir.Language.C:
        waiting = outcome(partial(Edit, reordering, tested, long, remark, waits=True))
        return plain if isinstance(waiting, Refused) else waiting
    return plain


class Edit:
    """The new code for a reordering. Raises `Refused` if it cannot be written.

    If it is `tested`, one run-time test checks all that it assumes, and that the `long` loops have enough iterations.
    Where the test fails, the nest runs as it was.
    """

    def __init__(
        self,
        reordering: Reordering,
        tested: bool,
        long: Sequence[CountedLoop] = (),
        remark: str = "",
        waits: bool = False,
    ) -> None:
        """A test that `waits` first checks that every loop has an iteration, and may then read what those read."""
        self._nest = nest = reordering.nest
        subject, root, whole = nest.subject, nest.root.node, nest.pragma or nest.root.node
        ranges = ranges_of(subject, nest)
        entered = _rectangular(nest) if waits else []
        sizes, known = self._size_tests(long, entered) if tested else ([], [])
        self.has_fallback = tested and bool(sizes or reordering.assumptions)
        self._includes = ("stdint.h",) if tested and reordering.assumptions else ()
        if self.has_fallback:
            motion.require_copyable(subject, root, drops_labels=True)
            test, granted, rows = self._test(reordering, sizes, known, _reached(nest, entered))
            tree = with_promises(nest, reordering.tree, granted, rows) if remark else reordering.tree
            fast = written(nest, tree, ranges, [*known, *self._shown(long, entered)])
            plain = Draft(subject)
            plain.remove(labels_in(subject, [root]))
            if long and sizes:
                keep_chains_rolled(nest, plain)
            items: list[t.Item] = [
                test.choice(t.unwrapped(fast), [t.Note(text=AS_WRITTEN), *plain.copy([whole], whole.span)])
            ]
        else:
            tree = with_promises(nest, reordering.tree, reordering.assumptions, ()) if remark else reordering.tree
            items = written(nest, tree, ranges)
        if remark:
            items = [t.Note(text=f"{TUNED} {remark}"), *(items if len(items) == 1 else [t.block(items)])]
        self._draft = Draft(subject)
        self._draft.replace_statements([whole], items)

    def _size_tests(
        self, long: Sequence[CountedLoop], entered: Sequence[CountedLoop]
    ) -> tuple[list[Spelled], list[Guard]]:
        """Outer loops come first, since an inner header may be valid only where they run."""
        nest, ranges = self._nest, ranges_of(self._nest.subject, self._nest)
        tests, known = list[Spelled](), list[Guard]()
        for loop in (loop for loop in nest.loops if (loop in long and ranges.can_be_tested(loop)) or loop in entered):
            bounds, least = ranges.as_written(loop), LEAST_TRIPS if loop in long else 1
            is_evaluated = loop is nest.root or loop in entered
            tests += Headers(ranges).runs(loop, bounds._replace(is_as_written=is_evaluated), known, least)
            known.append(before(bounds.starts[0] + (least - 1) * loop.range.step.offset, loop.sign, bounds.limits[0]))
        return tests, known

    def _shown(self, long: Sequence[CountedLoop], entered: Sequence[CountedLoop]) -> list[InRange]:
        """What follows for the loops that the test has shown to run."""
        ranges, root = ranges_of(self._nest.subject, self._nest), self._nest.root
        return [
            fact
            for loop in (*entered, *[root] * (root in long and ranges.can_be_tested(root)))
            for fact in ranges.in_a_run(loop)
        ]

    def _test(
        self, reordering: Reordering, sizes: list[Spelled], known: list[Guard], reached: list[Access]
    ) -> tuple[OverlapTest, frozenset[Assumption], list[Guard]]:
        """With it come the assumptions that it checks, and what it shows of the strides."""
        nest, assumptions = reordering.nest, reordering.assumptions
        prover = ranges_of(nest.subject, nest).prover
        if any(loop.range.modular and not loop.range.upward for loop in nest.loops) and assumptions:
            raise Refused("a bound may wrap")
        test = OverlapTest(
            nest.subject, [nest.root.node], [nest.root], sizes, lambda claim: prover.holds(claim, known), reached
        )
        rows: list[Guard] = []
        if not all(assumption.regions for assumption in assumptions):
            rows = test.keep_rows_in_their_strides()
            # Whatever conditions are tried, only the check of legality says that they are enough.
            again = checked(nest, reordering.tree, rows)
            assumptions = again.assumptions
            if again.tree != reordering.tree or not all(assumption.regions for assumption in assumptions):
                raise Refused("the condition cannot be tested at run time")
        test.keep_apart(assumptions)
        return test, assumptions, rows

    def build(self) -> Rewrite:
        """A variable that the new code no longer uses goes too, since compilers would warn of it."""
        subject, result = self._nest.subject, self._draft.applied()
        tidied = (
            leftovers(subject, result, only_unused=True)
            if subject.function.language is ir.Language.C
            else Draft(result)
        )
        return Rewrite(tidied.edits_from(subject), self._includes)
