"""Cuts a block's loops into the groups that save most traffic."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.fusion.plan import Group, Plan, groups_of
from fuselens.analysis.loops.counted import CountedLoop, Site, counted_at
from fuselens.analysis.memory.access import Model
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject

MOST_LOOPS = 12
"""The most loops in one group. A longer run takes several fixes."""
_MOST_SKIPPED = 2
_MOST_BETWEEN = 32

Writable = Callable[[Plan], object]
"""Raises `Refused` for a plan that no safe code expresses."""


@dataclass(frozen=True)
class _Choice:
    score: tuple[int, int]
    groups: tuple[tuple[int, ...], ...]


class Partition:
    """The search for groups among the loops of one block, in one model. A group is a tuple of positions in `sites`."""

    def __init__(
        self, subject: Subject, model: Model, block: ir.Block, sites: Sequence[Site], writable: Writable, assuming: bool
    ) -> None:
        self._subject, self.model, self._block, self._sites = subject, model, block, sites
        self._writable, self._assuming = writable, assuming
        self._position = {statement: at for at, statement in enumerate(block.statements)}
        self._groups: dict[tuple[int, ...], Group | Refused] = {}
        self._plans: dict[tuple[int, ...], Plan | Refused] = {}

    def _group(self, chosen: tuple[int, ...]) -> Group | Refused:
        """The group in its first alignment. Another is worked out only if that one cannot be written."""
        if chosen not in self._groups:
            found = outcome(lambda: next(self._alignments(chosen), None))
            self._groups[chosen] = found or Overlap("pointers may overlap")
        return self._groups[chosen]

    def _alignments(self, chosen: tuple[int, ...]) -> Iterator[Group]:
        loops = tuple(self._counted(at) for at in chosen)
        first, last = self._sites[chosen[0]].statements[0], self._sites[chosen[-1]].statements[-1]
        statements = tuple(self._block.statements[self._position[first] : self._position[last] + 1])
        if len(statements) - len(loops) > _MOST_BETWEEN:
            raise Refused(f"more than {_MOST_BETWEEN} statements stand between them")
        skipped = [self._sites[at].statements[-1] for at in range(chosen[0], chosen[-1]) if at not in chosen]
        found = groups_of(self._subject, self.model, loops, statements, skipped)
        for group in (one for one in found if self._assuming or not one.assumptions(one.bystanders)):
            if hazard := rounding.of_fusing(self._subject, statements, (loop.node for loop in loops)):
                raise hazard
            yield group

    @property
    def met_a_hazard(self) -> bool:
        """Whether some loops were left apart to keep their rounding."""
        return any(isinstance(one, rounding.Hazard) for one in chain(self._groups.values(), self._plans.values()))

    def _counted(self, at: int) -> CountedLoop:
        loop = counted_at(self._subject, self.model, self._sites[at])
        if isinstance(loop, Refused):
            raise loop
        return loop

    def plan(self, chosen: tuple[int, ...]) -> Plan | Refused:
        if chosen not in self._plans:
            first, others = self._group(chosen), islice(self._alignments(chosen), 1, None)
            self._plans[chosen] = first if isinstance(first, Refused) else self._first_writable(chain([first], others))
        return self._plans[chosen]

    def _first_writable(self, groups: Iterable[Group]) -> Plan | Refused:
        refusal = Refused("a statement between them is tied to loops whose bounds cannot be compared")
        for plan in (plan for group in groups for plan in group.plans()):
            if self._assuming or not plan.assumptions:
                found = outcome(partial(self._writable, plan))
                if not isinstance(found, Refused) and rounding.has_floats(self._subject):
                    found = rounding.of_peeling(self._subject, plan.overhanging, plan.nodes)
                if not isinstance(found, Refused):
                    return plan
                refusal = found
        return refusal

    def best(self, gainful: bool) -> list[Plan]:
        """The best plans for the block.

        With `gainful`, only groups that use some element again count. Without it, as many loops as possible are fused.
        """
        while True:
            chosen = self._best_choice(gainful).groups
            plans = [self.plan(group) for group in chosen]
            if all(isinstance(plan, Plan) for plan in plans):
                return [plan for plan in plans if isinstance(plan, Plan)]

    def _best_choice(self, gainful: bool) -> _Choice:
        count = len(self._sites)
        candidates: list[list[tuple[int, ...]]] = [[] for _ in range(count)]
        start = 0
        while start < count:
            grown = {group: None for wanted in self._filters(gainful) for group in self._grow(start, wanted)}
            candidates[start] = [group for group in grown if not gainful or self._reuse(group)]
            whole = tuple(range(start, min(count, start + MOST_LOOPS)))
            start = whole[-1] + 1 if whole in candidates[start] else start + 1
        best = [_Choice((0, 0), ())] * (count + 1)
        for start in reversed(range(count)):
            options = [best[start + 1]]
            for group in candidates[start]:
                rest, gain = best[group[-1] + 1], (self._reuse(group), len(group) - 1)
                gain = gain if gainful else (gain[1], gain[0])
                options.append(_Choice((rest.score[0] + gain[0], rest.score[1] + gain[1]), (group, *rest.groups)))
            best[start] = max(reversed(options), key=lambda option: option.score)
        return best[0]

    def _filters(self, gainful: bool) -> list[Callable[[tuple[int, ...], int], bool]]:
        if not gainful:
            return [lambda group, at: not any(self._sites[one].condition for one in (*group, at))]
        return [self._reuses, lambda group, at: self._reuses(group, at) or self._keeps_pace(group, at)]

    def _reuses(self, group: tuple[int, ...], at: int) -> bool:
        return self._reuse((*group, at)) > self._reuse(group)

    def _keeps_pace(self, group: tuple[int, ...], at: int) -> bool:
        """Whether the loop has about the same range as the group's first, so that adding it costs no remainder loop."""
        one, other = (counted_at(self._subject, self.model, self._sites[place]) for place in (group[0], at))
        if isinstance(one, Refused) or isinstance(other, Refused) or one.site.condition or other.site.condition:
            return False
        gaps = [(one.range.start - other.range.start).number, (one.range.limit - other.range.limit).number]
        return one.range.step == other.range.step and all(gap is not None and abs(gap) <= 8 for gap in gaps)

    def _reuse(self, group: tuple[int, ...]) -> int:
        found = self._group(group) if len(group) > 1 else None
        return found.reuse if isinstance(found, Group) else 0

    def _grow(self, start: int, wanted: Callable[[tuple[int, ...], int], bool]) -> Iterator[tuple[int, ...]]:
        """Takes each later loop that fits; one that does not is moved out of the way, like any statement."""
        group: tuple[int, ...] = (start,)
        for at in range(start + 1, min(len(self._sites), start + MOST_LOOPS)):
            if at - group[-1] > _MOST_SKIPPED + 1:
                return
            larger = (*group, at)
            if not isinstance(self._group(larger), Refused) and wanted(group, at):
                group = larger
                if not isinstance(self._plans.get(group), Refused):
                    yield group


class Overlap(Refused):
    """The loops would fuse, but only under an assumption."""
