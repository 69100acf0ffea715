"""Which write each read sees, and so which elements are alive together."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import islpy as isl

from fuselens import ir
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.timeline import Timeline, extremes, union, within_effort
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.subject import Subject

_WIDEST_WINDOW = 4096


class Lifetimes:
    """Of one array's elements, within one run of a block that holds some reads and writes of it."""

    def __init__(self, subject: Subject, block: ir.Block, depth: int, uses: Sequence[Use]) -> None:
        self._rank = len(uses[0].position)
        self.timeline = timeline = Timeline(subject, block, depth, [use.original for use in uses])
        self._last_reads = {_repetition(use): use for use in uses if not use.original.writes}
        self._read_events = {key: timeline.events(use.access) for key, use in self._last_reads.items()}
        self._reads = union(self._read_events.values())
        writes = {use: use.access for use in uses if use.original.writes}
        self._overwrites = []
        for branch, first in _written_either_way(subject, block, uses):
            marker = timeline.marker(branch, first.access)
            if first in writes and timeline.is_certain(marker):
                self._overwrites.append(timeline.events(marker, early=True))
                inside = [use for use in uses if branch in ancestors(subject, use.element)]
                if all(use.position == first.position for use in inside):
                    writes = {use: access for use, access in writes.items() if use not in inside}
        partial: list[isl.Map] = []
        for use, access in writes.items():
            is_overwrite = use.is_whole and timeline.is_certain(access)
            (self._overwrites if is_overwrite else partial).append(timeline.events(access))
        self._writes = union([*self._overwrites, *partial])
        self._answer = within_effort(self._follow)
        self.is_affordable = self._answer is not None

    @property
    def _flow(self) -> isl.UnionFlow:
        assert self._answer is not None
        return self._answer

    def _follow(self) -> isl.UnionFlow:
        moments = isl.Map.identity(self._writes.get_space().domain().map_from_set())
        question = isl.UnionAccessInfo.from_sink(self._reads).set_may_source(self._writes).set_schedule_map(moments)
        return (question.set_must_source(union(self._overwrites)) if self._overwrites else question).compute_flow()

    @cached_property
    def _unwritten(self) -> isl.Map:
        return _as_map(self._flow.get_may_no_source(), self._reads)

    @property
    def is_covered(self) -> bool:
        """Every read sees a write of the same run."""
        return bool(self._unwritten.is_empty())

    def covers(self, read: Use) -> bool:
        return bool(self._unwritten.is_disjoint(self._read_events[_repetition(read)]))

    def representative(self, read: Use) -> Use:
        """The read that stands for this one in the flow."""
        return self._last_reads[_repetition(read)]

    def moments_fed(self, write: Use, read: Use) -> isl.Set:
        """Those at which the read may see the write."""
        moments = self._read_events[_repetition(read)].domain()
        reached = self._flow.get_may_dependence().intersect_domain(self.timeline.events(write.access).domain()).range()
        return reached.extract_set(moments.get_space()).intersect(moments)

    def windows(self, keeps_start: bool) -> tuple[int | None, ...] | None:
        """For each dimension, how many cells it needs as a ring; None where that saves too little.

        Two elements that are alive together differ first in some dimension, and there by less than its window.
        `keeps_start` says that the elements' first contents matter. There is no answer past isl's limit.
        """
        unwritten = self._unwritten if keeps_start else None
        return within_effort(lambda: self._windows(unwritten))

    def _windows(self, unwritten: isl.Map | None) -> tuple[int | None, ...]:
        gaps, written = self._gaps(unwritten), self._writes.range()
        windows: list[int | None] = []
        for dimension in range(self._rank):
            reach = (0, 0) if gaps.is_empty() else extremes(gaps, dimension)
            window = reach and max(-reach[0], reach[1]) + 1
            span = extremes(written, dimension)
            too_wide = not window or window > _WIDEST_WINDOW or (span and span[1] - span[0] + 1 < 2 * window)
            windows.append(None if too_wide else window)
            gaps = gaps.fix_val(isl.dim_type.set, dimension, 0)
        return tuple(windows)

    def _gaps(self, unwritten: isl.Map | None) -> isl.Set:
        """From each element to those that are written while it is alive."""
        moments = self._writes.domain()
        clashes = [isl.Map.empty(self._writes.get_space().range().map_from_set())]
        flows = self._flow.get_full_may_dependence()
        if not flows.is_empty():
            carried = isl.Map.from_union_map(flows).uncurry()
            anywhen = isl.Map.universe(carried.domain().unwrap().get_space())
            later = anywhen.domain_map().apply_range(isl.Map.lex_lt(moments.get_space()))
            sooner = anywhen.range_map().apply_range(isl.Map.lex_gt(moments.get_space()))
            # One route at a time: composing whole unions would pair every route with every other.
            for route in map(isl.Map.from_basic_map, carried.get_basic_maps()):
                meanwhile = isl.Map.from_domain_and_range(route.domain(), moments).intersect(later).intersect(sooner)
                clashes.append(route.reverse().apply_range(meanwhile.apply_range(self._writes)))
        if unwritten is not None:
            sooner = unwritten.domain().lex_gt_set(moments)
            clashes.append(unwritten.reverse().apply_range(sooner.apply_range(self._writes)))
        return union(clashes).deltas()


def _repetition(read: Use) -> Hashable:
    """Equal for the reads of one element in one statement, which see the same write."""
    return read.original.statement, read.original.nest, read.position, read.original.guards


def _as_map(maps: isl.UnionMap, like: isl.Map) -> isl.Map:
    return isl.Map.empty(like.get_space()) if maps.is_empty() else isl.Map.from_union_map(maps)


def store_of(subject: Subject, use: Use) -> ir.Evaluate | None:
    """The statement, if it is a plain assignment to the element."""
    store = parents(subject)[use.element]
    statement = parents(subject).get(store)
    if isinstance(store, ir.Assign) and store.target is use.element and not store.operator:
        return statement if isinstance(statement, ir.Evaluate) and use.original.writes else None
    return None


def _written_either_way(subject: Subject, block: ir.Block, uses: Sequence[Use]) -> Iterator[tuple[ir.If, Use]]:
    """Outermost first, the branches that, whichever way they go, write one element before any other use."""
    first_uses: dict[ir.Node, Use] = {}
    for use in uses:
        for holder in ancestors(subject, use.element):
            first_uses.setdefault(holder, use)

    def overwrites(body: ir.Block | None, like: Use) -> bool:
        use = first_uses.get(body) if body else None
        if body is None or use is None or use.position != like.position:
            return False
        statement = next(statement for statement in body.statements if statement in first_uses)
        earlier = ir.walk_statements(*body.statements[: body.statements.index(statement)])
        if any(isinstance(jump, ir.Break | ir.Continue | ir.Goto | ir.Opaque) for jump in earlier):
            return False
        return both_overwrite(statement, like) or store_of(subject, use) is statement

    def both_overwrite(branch: ir.Node, like: Use) -> bool:
        if not isinstance(branch, ir.If) or branch.test in first_uses:
            return False
        return overwrites(branch.then, like) and overwrites(branch.otherwise, like)

    for holder, use in sorted(first_uses.items(), key=lambda item: len(ancestors(subject, item[0]))):
        if isinstance(holder, ir.If) and block in ancestors(subject, holder) and both_overwrite(holder, use):
            yield holder, use
