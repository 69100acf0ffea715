"""The ways to run the loops of inlined stages together, and whether each gains enough to be worth a copy of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.hazards import hazard_of
from fuselens.analysis.contraction.prospects import prospects
from fuselens.analysis.contraction.sizes import whole_size
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.cost.passes import Passes
from fuselens.analysis.cost.trips import Trips, trips_of
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import condition_of
from fuselens.analysis.nests.nest import nest_at
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.transform.contraction import is_writable, tidied
from fuselens.transform.contraction import proposals as contraction
from fuselens.transform.fusion.fallback import fallback_of, repeated_by_a_fallback
from fuselens.transform.fusion.nests import fuse
from fuselens.transform.fusion.planner import LEAST_GAIN, Group, by_turns, hazard_of_strips, in_strips, passes_of
from fuselens.transform.fusion.proposals import Proposal, outlook_of, widest_proposals
from fuselens.transform.fusion.rows import fused_behind_a_test
from fuselens.transform.fusion.wording import becomes_serial, details
from fuselens.transform.nests import planner as nests
from fuselens.transform.offer import Rewrite
from fuselens.transform.speedup import WORTH_TELLING

_LEAST_ITERATIONS = 32
"""A compiler unrolls shorter loops, and then keeps their temporaries in registers by itself."""
_LEAST_STRIPS_SAVED = 3


@dataclass(frozen=True, eq=False)
class Way:
    plan: Plan
    build: Callable[[], Rewrite]
    gains: bool
    shrunk: Sequence[Temporary] = ()
    figures: str = ""
    repeated: Sequence[ir.Stmt] = ()
    """What its fallback holds, if it has one."""
    strip: int = 0
    """Unless this is 0, the loops take turns."""
    is_fastest: bool = False
    """The cost model has chosen strips over one loop."""
    overlap: str = ""
    """What it assumes, where no run-time test can check that."""
    hazard: rounding.Hazard | None = None

    @property
    def is_safe(self) -> bool:
        return not (self.overlap or self.hazard)

    @property
    def merit(self) -> tuple[int, ...]:
        return self.gains, len(self.shrunk), self.is_fastest, not self.repeated, len(self.plan.loops), not self.strip


def ways(subject: Subject, block: ir.Block, is_wanted: Callable[[Plan], bool], is_thorough: bool) -> list[Way]:
    """Best first. Only a search that `is_thorough` looks at what rounding stands in the way of."""
    found = [way for one in _proposals(subject, block, is_wanted) for way in _ways_of(subject, subject, one)]
    if is_thorough and (outlook_of(subject, block).met_a_hazard or contraction.met_a_hazard(subject)):
        loose = rounding.regardless(subject)
        found += (way for one in _proposals(loose, block, is_wanted) for way in _ways_of(subject, loose, one))
    found = [replace(way, gains=way.gains and _is_worth_a_copy(subject, way.plan)) for way in found]
    return sorted(found, key=lambda way: way.merit, reverse=True)


def _proposals(subject: Subject, block: ir.Block, is_wanted: Callable[[Plan], bool]) -> list[Proposal]:
    outlook = outlook_of(subject, block)
    found = [one for one in outlook.proposals if one.plan.reuse and is_wanted(one.plan)]
    loops = {one for one in block.statements if isinstance(one, ir.Loop)}
    if len(loops) > 2 and found and not any(loops <= {*one.plan.nodes} for one in found):
        known = [one.plan.nodes for one in found]
        found += (
            one for one in widest_proposals(subject, block) if one.plan.nodes not in known and is_wanted(one.plan)
        )
    return found


def _ways_of(subject: Subject, own: Subject, proposal: Proposal) -> Iterator[Way]:
    """`own` is the function as the proposal sees it, which may be as if rounding did not matter."""
    plan, whole = proposal.plan, _as_one_loop(own, proposal)
    hazard = _hazard(subject, plan) if own is not subject else None
    if own is subject or hazard:
        yield replace(whole, hazard=hazard)
    if hazard or (own is subject and (any(plan.carried_arrows()) or not whole.gains)):
        yield from _in_strips(subject, own, plan)


def _hazard(subject: Subject, plan: Plan) -> rounding.Hazard | None:
    inner = [one for outer in plan.nodes for one in ir.find(ir.Loop, outer)]
    found = rounding.of_fusing(subject, plan.statements, plan.nodes) or rounding.of_peeling(
        subject, plan.overhanging, plan.nodes
    )
    return found or rounding.of_fusing(subject, plan.statements, inner)


def _as_one_loop(subject: Subject, proposal: Proposal) -> Way:
    plan = proposal.plan
    arrays = _shrinking(subject, proposal)
    shrunk = [one.temporary for one in arrays]
    has_a_test = bool(plan.assumptions) and not isinstance(fallback_of(subject, plan), Refused)
    if has_a_test:
        # Behind a test no formula is repeated, so values that are carried would cost the loop its vector lanes.
        is_held_back = (
            any(not one.has_rows for one in arrays) and becomes_serial(subject, plan) and any(plan.carried_arrows())
        )
        gains = proposal.gains and not is_held_back and _is_faster(subject, plan, shrunk)
        build = partial(fused_behind_a_test, subject, plan, to_scalars=True)
        return Way(plan, build, gains, shrunk, details(subject, plan), repeated_by_a_fallback(plan))
    overlap = condition_of(plan.assumptions) if plan.assumptions else ""
    if arrays:
        found = contraction.ContractionProposal(plan.nodes[0], arrays, plan)
        build = partial(contraction.rewrite_of, subject, found)
        return Way(plan, build, proposal.gains, shrunk, contraction.figures(subject, found), overlap=overlap)
    gains = proposal.gains and _is_faster(subject, plan, ())
    return Way(plan, partial(_fused, subject, plan), gains, figures=details(subject, plan), overlap=overlap)


def _shrinking(subject: Subject, proposal: Proposal) -> list[Contraction]:
    if proposal.gains and not proposal.plan.assumptions:
        same = (
            one.arrays for one in contraction.proposals(subject) if one.plan and one.plan.nodes == proposal.plan.nodes
        )
        return next(same, [])
    foreseen = prospects(subject, proposal.plan)
    return [one for one in foreseen if is_writable(subject, one) and not hazard_of(subject, one)]


def _fused(subject: Subject, plan: Plan) -> Rewrite:
    return tidied(subject, fuse(subject, plan, only_gains=True), ())


def _is_faster(subject: Subject, plan: Plan, shrunk: Sequence[Temporary]) -> bool:
    """With no temporary to lose, only loops that plainly become one are worth it."""
    is_aligned = len({(loop.trips, plan.starts[loop]) for loop in plan.loops}) == 1
    if not shrunk and (not is_aligned or becomes_serial(subject, plan)):
        return False
    if not isinstance(passes := passes_of(subject, plan), Passes):
        return bool(shrunk)
    after = passes.in_strips(shrunk) if any(loop.is_nest for loop in plan.loops) else passes.as_one_loop(shrunk)
    arrows = (arrow for link in plan.links.values() for arrow in link.arrows)
    hands_on = any(arrow.kind == "flow" and arrow.source.location.path for arrow in arrows)
    return passes.apart >= (LEAST_GAIN if shrunk or (hands_on and not plan.assumptions) else WORTH_TELLING) * after


def _in_strips(subject: Subject, own: Subject, plan: Plan) -> Iterator[Way]:
    if isinstance(code := in_strips(own, plan), Refused) or not code.strips.windows:
        return
    strips, chosen = code.strips, by_turns(subject, Group(own, plan))
    shrunk = [window.temporary for window in strips.windows]
    sizes = [(whole_size(own, one).number, ir.scalar_bytes(one.element_type) or 1) for one in shrunk]
    saves_memory = any(size is None or size > _LEAST_STRIPS_SAVED * strips.strip * cell for size, cell in sizes)
    passes = passes_of(own, plan)
    is_no_slower = isinstance(passes, Passes) and passes.in_strips(shrunk) <= passes.apart
    gains = bool(chosen) or (saves_memory and (is_no_slower or not code.has_fallback))
    repeated = repeated_by_a_fallback(strips) if code.has_fallback else ()
    figures = chosen.estimate if chosen else ""
    way = Way(plan, code.build, gains, shrunk, figures, repeated, strips.strip, is_fastest=bool(chosen))
    yield replace(way, hazard=hazard_of_strips(subject, plan))


def is_plainly_short(subject: Subject, loop: ir.Loop) -> bool:
    """Whether it is not worth a copy, whatever function it is put in."""
    trips = _trips(subject, loop)
    return _are_few(trips) and all(one.is_constant for one in trips)


def _trips(subject: Subject, loop: ir.Loop) -> list[Trips]:
    nest = nest_at(subject, loop)
    return [] if isinstance(nest, Refused) else [*trips_of(subject, nest).values()]


def _are_few(trips: Sequence[Trips]) -> bool:
    return bool(trips) and prod(one.likely for one in trips) < _LEAST_ITERATIONS


def _is_worth_a_copy(subject: Subject, plan: Plan) -> bool:
    """Not for a few iterations, nor where a nest gains more from another order in its own function."""
    if _are_few(_trips(subject, plan.nodes[0])):
        return False
    others = map(nests.speedup_of, nests.plans(subject)) if any(loop.is_nest for loop in plan.loops) else ()
    return not any(one.is_worth_telling and one.span.overlaps(plan.span) for one in others)
