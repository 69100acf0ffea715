"""Which write a read sees.

All accesses given here are to one array, and have equally many subscripts. A *certain* write happens wherever its
guards allow, so it hides the writes before it. Any other write may be seen, but hides nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

import islpy as isl

from fuselens.analysis.memory.access import Access
from fuselens.analysis.polyhedral.budget import MOST_CASES, within_budget
from fuselens.analysis.polyhedral.dependences import common_loops
from fuselens.analysis.polyhedral.matrices import Bounds, as_number
from fuselens.analysis.polyhedral.patterns import may_precede, never_meet
from fuselens.analysis.polyhedral.relations import elements, parsed_map
from fuselens.analysis.polyhedral.timeline import Timeline
from fuselens.analysis.subject import Subject, fact


def still_unwritten(subject: Subject, read: Access, writes: Iterable[Access], depth: int) -> Iterator[isl.Map]:
    """After each of these certain writes in turn: the elements that the read's instances find unwritten.

    Only what happens in one iteration of the `depth` outermost loops counts. It stops early at isl's limits.
    """
    missing, known = _elements(subject, read, depth), _differences(subject)
    most = max(MOST_CASES, 4 * missing.n_basic_map())
    for write in writes:
        written, earlier = _elements(subject, write, depth), _earlier(read, write, depth)
        if (key := (id(missing), id(written), id(earlier))) not in known:
            rest = within_budget(partial(_less, missing, earlier, written)) if missing.n_basic_map() <= most else None
            known[key] = rest, (missing, written, earlier)
        if (rest := known[key][0]) is None:
            return
        yield (missing := rest)


def _less(needed: isl.Map, earlier: isl.Map, written: isl.Map) -> isl.Map:
    return needed.subtract(earlier.apply_range(written))


@fact
def _elements(_: Subject, access: Access, depth: int) -> isl.Map:
    return elements(access, depth)


@fact
def _differences(_: Subject) -> dict[tuple[int, int, int], tuple[isl.Map | None, object]]:
    """The results of `_less` by the identities of its operands, which each entry keeps alive."""
    return {}


def _earlier(read: Access, write: Access, depth: int) -> isl.Map:
    """From each instance of the read to the instances of the write that come before it."""
    common = len(common_loops(read, write)) - depth
    same = [f"w{level} = r{level}" for level in range(common)]
    cases = [[*same[:level], f"w{level} < r{level}"] for level in range(common)]
    cases += [[*same, "true"]] * (write.order < read.order)
    reader, writer = (
        ", ".join(f"{side}{at}" for at in range(access.depth - depth)) for side, access in (("r", read), ("w", write))
    )
    order = " or ".join(f"({' and '.join(case)})" for case in cases) or "false"
    return parsed_map(f"{{ [{reader}] -> [{writer}] : {order} }}")


def distances(flow: isl.Map) -> Bounds:
    """For one of the `sources`: by how many iterations of the run's outermost loop the read follows the write."""
    gaps = flow.range_factor_domain().deltas()
    return as_number(gaps.dim_min_val(1)), as_number(gaps.dim_max_val(1))


class ValueFlow:
    """Of one array, within one run of a block. An answer is None where it would take isl past its limits."""

    def __init__(
        self,
        subject: Subject,
        timeline: Timeline,
        reads: Sequence[Access],
        certain: Sequence[Access],
        possible: Sequence[Access] = (),
        markers: Sequence[Access] = (),
    ) -> None:
        """`markers` are certain writes that `Timeline.marker` made, and that happen just before their statements."""
        self._subject, self._timeline = subject, timeline
        self._reads, self._certain, self._possible = reads, [*markers, *certain], possible
        self._past_exits = {write: timeline.past_exits(write) for write in self._certain}
        self._unwritten: dict[Access, isl.Map | None] = {}
        self.events = {access: timeline.events(access, access in markers) for access in (*reads, *self.writes)}
        """For each access, from the moments at which it happens to its elements."""

    @property
    def writes(self) -> list[Access]:
        return [*self._certain, *self._possible]

    def unwritten(self, read: Access) -> isl.Map | None:
        """The read's events at which it may see a value from before the run. Far quicker than `sources`."""
        if read not in self._unwritten:
            missing = self._left_unwritten(self._timeline.past_exits(read))
            self._unwritten[read] = None if missing is None else missing.apply_domain(self._timeline.moments(read))
        return self._unwritten[read]

    def _left_unwritten(self, read: Access) -> isl.Map | None:
        depth = self._timeline.depth
        certain = self._past_exits.values()
        writes = [write for write in certain if may_precede(write, read, depth) and not never_meet(write, read)]
        missing, untried = _elements(self._subject, read, depth), len(writes)
        for missing in still_unwritten(self._subject, read, writes, depth):
            untried -= 1
            if missing.is_empty():
                return missing
        return None if untried else missing

    @cached_property
    def sources(self) -> dict[tuple[Access, Access], isl.Map] | None:
        """For each write and each read that may see it: from the write's moments to the read's moments and elements."""
        return within_budget(self._follow)

    def _follow(self) -> dict[tuple[Access, Access], isl.Map]:
        names = {access: f"access{at}" for at, access in enumerate(self.events)}
        named = {
            access: events.set_tuple_name(isl.dim_type.in_, names[access]) for access, events in self.events.items()
        }
        moments = (isl.Map.identity(one.get_space().domain().map_from_set()) for one in named.values())
        question = isl.UnionAccessInfo.from_sink(_union(named[read] for read in self._reads))
        question = question.set_schedule_map(_union(one.reset_tuple_id(isl.dim_type.out) for one in moments))
        question = question.set_must_source(_union(named[write] for write in self._certain))
        question = question.set_may_source(_union(named[write] for write in self._possible))
        flows: list[isl.Map] = []
        question.compute_flow().get_full_may_dependence().foreach_map(flows.append)
        accesses, found = {name: access for access, name in names.items()}, {}
        for flow in flows:
            write = accesses[flow.get_tuple_name(isl.dim_type.in_)]
            # Each `reset` drops the name of the domain: first the write's, then the read's.
            turned = flow.reset_tuple_id(isl.dim_type.in_).reverse().curry()
            read = accesses[turned.get_tuple_name(isl.dim_type.in_)]
            found[write, read] = turned.reset_tuple_id(isl.dim_type.in_).uncurry().reverse()
        return found


def _union(maps: Iterable[isl.Map]) -> isl.UnionMap:
    total = isl.UnionMap("{ }")
    for one in maps:
        total = total.union(one)
    return total
