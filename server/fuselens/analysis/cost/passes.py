"""The time of neighbouring loops that pass over the same arrays: apart, in strips, and as one loop."""

from collections import defaultdict
from collections.abc import Collection
from math import inf

from fuselens import ir
from fuselens.analysis.contraction.temporaries import Temporary, temporaries
from fuselens.analysis.cost.estimate import kernels, overlapped
from fuselens.analysis.cost.machine import LINE_BYTES, PAGE_BYTES, machine_of
from fuselens.analysis.cost.memory import STORE_WEIGHT
from fuselens.analysis.cost.trips import trips_of
from fuselens.analysis.cost.work import IRREGULAR, arithmetic_of, work_of
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Region
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.nests.nest import nest_at
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, verdict

_LONG, _USUAL = 1 << 22, 1 << 14
"""The likely length of a signal whose temporaries come from `malloc`, and of any other."""
_LEAST_MAPPED = 128 << 10
"""A `malloc` of so many bytes gets fresh pages."""
_TURNS = 1.1
"""What starting each loop again for every strip adds."""
_AS_ONE = 0.7
"""What is left of a loop's own work once it shares its counting and its loads."""
_FREE_ARITHMETIC = 12
"""So many additions for each element hide behind the wait for memory."""
_ERROR = 1.2


class Passes:
    """Raises `Refused` for loops that the model of nests cannot read. All times are for the whole of the loops."""

    def __init__(self, subject: Subject, plan: Plan, is_long: bool = False) -> None:
        """With `is_long`, the arrays are taken to fit no cache."""
        self._plan, self._machine = plan, machine_of(subject.function.target)
        self._allocated = {element for one in temporaries(subject) if one.allocation for element in one.elements}
        nests = [nest_at(subject, loop) for loop in plan.nodes]
        self._arrays: list[dict[Region, float]] = []
        """For each loop, the bytes of each array that it walks through."""
        self._written: list[set[Region]] = []
        self._regions: dict[ir.Node, Region] = {}
        self._kernels, self._computing = [], list[float]()
        is_allocated = any(access.node in self._allocated for loop in plan.loops for access in loop.body_accesses)
        for nest in nests:
            if isinstance(nest, Refused):
                raise nest
            trips = trips_of(subject, nest)
            length = trips[nest.root].likely
            if all(trips[loop].is_constant for loop in nest.loops if loop is not nest.root):
                length = (
                    _LONG if is_long else length if trips[nest.root].is_bounded else _LONG if is_allocated else _USUAL
                )
            own = kernels(nest, nest.tree)
            self._kernels += own
            self._computing.append(sum(one.computing for one in own) * length / trips[nest.root].likely)
            references = [one for leaf in nest.leaves for one in work_of(subject, nest, leaf).references.values()]
            moving = [one for one in references if 0 < one.strides.get(nest.root, 0) < IRREGULAR]
            self._arrays.append({one.location.region: one.strides[nest.root] * length for one in moving})
            self._written.append({one.location.region for one in moving if one.writes})
            self._regions |= {one.first.node: one.location.region for one in moving}
        self._all = {region: size for arrays in self._arrays for region, size in arrays.items()}

    @property
    def apart(self) -> float:
        waits = (self._waiting(*own, self._all) for own in zip(self._arrays, self._written, strict=True))
        return sum(map(overlapped, self._computing, waits)) + self._page_faults(())

    def in_strips(self, shrunk: Collection[Temporary]) -> float:
        """Also the time of nests whose outer loops are fused, and whose temporaries keep a few rows."""
        return self._together(sum(self._computing) * _TURNS, shrunk)

    def as_one_loop(self, shrunk: Collection[Temporary]) -> float:
        """Each loop loses its own counting, and the loads of what another has at hand. Its calls stay."""
        plan, lanes = self._plan, min(one.lanes for one in self._kernels)
        hidden = {element for one in shrunk for element in one.elements}
        carried = [arrow for arrow in plan.carried_arrows() if arrow.kind == "flow"]
        own = list(zip(self._computing, self._kernels, strict=False))
        chains = [cycles for cycles, kernel in own if kernel.chain]
        others = (cycles * one.lanes * (_AS_ONE + (1 - _AS_ONE) * one.serial) for cycles, one in own if not one.chain)
        serial = max([sum(others), *chains])
        in_lanes = sum(cycles * copies for cycles, copies in zip(self._computing, _copies(plan), strict=True))
        if lanes == 1 or not all(arrow.source.node in hidden for arrow in carried):
            in_lanes = inf
        return self._together(min(serial, in_lanes * (1 if carried else _AS_ONE)), shrunk)

    def _together(self, computing: float, shrunk: Collection[Temporary]) -> float:
        gone = {self._regions.get(element) for one in shrunk for element in one.elements}
        left = {region: size for region, size in self._all.items() if region not in gone}
        written = {region for own in self._written for region in own}
        return overlapped(computing, self._waiting(left, written, left)) + self._page_faults(gone)

    def _waiting(self, arrays: dict[Region, float], written: set[Region], every: dict[Region, float]) -> float:
        total = sum(every.values())  # A cache that is a little too small still keeps part of the data.
        line = sum(one.streamed * (1 - one.capacity / total) for one in self._machine.caches if total > one.capacity)
        return sum(size * (STORE_WEIGHT if one in written else 1) for one, size in arrays.items()) * line / LINE_BYTES

    def _page_faults(self, gone: Collection[Region | None]) -> float:
        fresh = {region for node, region in self._regions.items() if node in self._allocated and region not in gone}
        sizes = (self._all[region] for region in fresh)
        return sum(size for size in sizes if size >= _LEAST_MAPPED) / PAGE_BYTES * self._machine.fresh_page


def _copies(plan: Plan) -> list[int]:
    """How often one iteration of the fused loop would work out each loop's value, if it carried none."""
    lags: dict[int, set[int]] = defaultdict(set)
    for (earlier, later), link in sorted(plan.links.items(), key=lambda item: -item[0][1]):
        for arrow in (one for one in link.arrows if one.kind == "flow" and one.low is not None):
            ages = (plan.lag(earlier, later) - lead for lead in range(arrow.low or 0, arrow.high + 1))
            lags[earlier] |= {age + own for age in ages for own in lags[later] or {0}}
    return [len(lags[at]) or 1 for at in range(len(plan.loops))]


def is_slower_as_one(subject: Subject, plan: Plan) -> bool:
    """Whether loops that use every vector lane would lose more as one than the longest arrays could win back."""
    carried = [arrow for arrow in plan.carried_arrows() if arrow.kind == "flow"]
    if not carried or any(loop.is_nest for loop in plan.loops) or not machine_of(subject.function.target).vector_bytes:
        return False
    if not all(verdict(subject, loop).kind is Kind.PARALLEL for loop in plan.nodes):
        return False
    hidden = {element for temporary in temporaries(subject) for element in temporary.elements}
    if any(arrow.source.node in hidden for arrow in carried) and _moves_by_rows(plan):
        return True  # A row that is handed on stays in the cache, so there is nothing to win.
    repeated = (arithmetic_of(subject, loop.body) * (n - 1) for loop, n in zip(plan.nodes, _copies(plan), strict=True))
    if subject.function.language is not ir.Language.C or sum(repeated) <= _FREE_ARITHMETIC:
        return False
    passes = outcome(lambda: Passes(subject, plan, is_long=True))
    return not isinstance(passes, Refused) and passes.as_one_loop(temporaries(subject)) > _ERROR * passes.apart


def _moves_by_rows(plan: Plan) -> bool:
    outer = plan.loops[0].nest.parent
    subscripts = (part for loop in plan.loops for access in loop.body_accesses for part in access.location.path)
    return bool(outer and any(isinstance(part, Poly) and outer.counter in part.atoms() for part in subscripts))


def pays_to_repeat(subject: Subject, element: ir.Type, own: float, repeated: float) -> bool:
    """Whether a loop with its `own` arithmetic should repeat some more, to run in vector lanes."""
    width = machine_of(subject.function.target).vector_bytes
    lanes = width // (ir.scalar_bytes(element) or width or 1)
    return bool(width) and repeated <= max((lanes - 1) * own, _FREE_ARITHMETIC)
