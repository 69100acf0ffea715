"""Chooses how loops that pass over the same arrays should run together, where no quick fix does as well."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.contraction.places import block_of
from fuselens.analysis.contraction.temporaries import Temporary, temporaries
from fuselens.analysis.cost.machine import machine_of
from fuselens.analysis.cost.passes import Passes
from fuselens.analysis.flow import depth_of
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.fusion.strips import strips_of
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.sizes import estimate
from fuselens.analysis.subject import Subject, fact
from fuselens.transform.contraction.proposals import proposals
from fuselens.transform.fusion.fallback import fallback_of
from fuselens.transform.fusion.proposals import Proposal, outlook, widest_proposals
from fuselens.transform.fusion.rows import fused_behind_a_test, passed_on
from fuselens.transform.fusion.strips import InStrips
from fuselens.transform.nests.wording import listed
from fuselens.transform.speedup import GAIN_OF_A_STEP, WORTH_TELLING, Speedup

LEAST_GAIN = 1.2
"""Lower than for a nest, since a temporary that stays in the cache is hardly ever slower."""
_LEAST_LENGTH = 2048
"""Shorter temporaries lie in the first cache as they are."""


class Group(NamedTuple):
    subject: Subject
    """The function, perhaps as if rounding did not matter, since strips keep what one loop would lose."""
    plan: Plan


def groups(subject: Subject, is_thorough: bool) -> Iterator[Group]:
    """Those that use some element again. Unless the search `is_thorough`, only temporaries are worth a second one."""
    found = outlook(subject)
    if found.met_a_hazard and (is_thorough or any(map(partial(_may_be_long, subject), temporaries(subject)))):
        found = outlook(subject := rounding.regardless(subject))
    return (Group(subject, one.plan) for one in _candidates(subject) if one.plan.reuse)


@fact
def _candidates(subject: Subject) -> list[Proposal]:
    """Where a temporary leads out of a group, a run-time test may let a larger group hold all its uses."""
    found = [one for one in outlook(subject).proposals if one.prominent]
    leaking = (
        one.plan
        for one in found
        for temporary in _used(subject, one.plan)
        if _may_be_long(subject, temporary)
        and any(_is_in_another_loop(subject, one.plan, e) for e in temporary.elements)
    )
    blocks = dict.fromkeys(block_of(subject, plan.statements[0]) for plan in leaking)
    known = [one.plan.nodes for one in found]
    return found + [one for block in blocks for one in widest_proposals(subject, block) if one.plan.nodes not in known]


def _is_in_another_loop(subject: Subject, plan: Plan, element: ir.Node) -> bool:
    depth = depth_of(subject, block_of(subject, element))
    return not plan.span.covers(element.span) and depth >= plan.loops[0].nest.depth


def _may_be_long(subject: Subject, temporary: Temporary) -> bool:
    length = estimate(subject, temporary.lengths[0]).number if temporary.lengths[0] else None
    return len(temporary.lengths) > 1 or length is None or length >= _LEAST_LENGTH


@fact
def in_strips(subject: Subject, plan: Plan) -> InStrips | Refused:
    return outcome(lambda: InStrips(subject, strips_of(subject, plan)))


def hazard_of_strips(subject: Subject, plan: Plan) -> rounding.Hazard | None:
    return rounding.of_strips(subject, plan.statements, plan.nodes)


def speedups(subject: Subject) -> Iterator[Speedup]:
    """They may overlap."""
    if subject.function.language is ir.Language.C and machine_of(subject.function.target).caches:
        found = [_behind_a_test(subject, proposal) for proposal in _candidates(subject)]
        found += (by_turns(subject, group) for group in groups(subject, is_thorough=False))
        yield from (one for one in found if one)


@fact
def passes_of(subject: Subject, plan: Plan) -> Passes | Refused:
    return outcome(lambda: Passes(subject, plan))


def _used(subject: Subject, plan: Plan) -> list[Temporary]:
    return [one for one in temporaries(subject) if any(plan.span.covers(element.span) for element in one.elements)]


def _behind_a_test(subject: Subject, proposal: Proposal) -> Speedup | None:
    plan = proposal.plan
    if not (plan.assumptions and proposal.gains) or isinstance(passes := passes_of(subject, plan), Refused):
        return None
    has_rows = all(loop.is_nest for loop in plan.loops)
    shrunk = passed_on(subject, plan) if has_rows else []
    after = passes.in_strips(shrunk) if any(loop.is_nest for loop in plan.loops) else passes.as_one_loop(())
    if passes.apart < (LEAST_GAIN if shrunk else WORTH_TELLING) * after or isinstance(
        fallback_of(subject, plan), Refused
    ):
        return None
    steps, build = ["the loops as one"], partial(fused_behind_a_test, subject, plan)
    return Speedup(plan.nodes, passes.apart, after, steps, partial(_diagnosis, shrunk), build, has_fallback=True)


def by_turns(subject: Subject, group: Group) -> Speedup | None:
    own, plan = group
    used = _used(own, plan)
    if not any(len(one.lengths) == 1 and _may_be_long(own, one) for one in used):
        return None
    if isinstance(passes := passes_of(own, plan), Refused) or passes.apart < LEAST_GAIN * passes.in_strips(used):
        return None
    fixes = (one for one in proposals(subject) if one.plan and one.plan.nodes == plan.nodes)
    fix = next((passes.as_one_loop([found.temporary for found in one.arrays]) for one in fixes), None)
    if (fix and fix < GAIN_OF_A_STEP * passes.in_strips(used)) or isinstance(code := in_strips(own, plan), Refused):
        return None
    shrunk = [window.temporary for window in code.strips.windows]
    after, diagnosis = passes.in_strips(shrunk), partial(_diagnosis, shrunk)
    if passes.apart < LEAST_GAIN * after or (fix and fix < GAIN_OF_A_STEP * after):
        return None
    found = Speedup(plan.nodes, passes.apart, after, [code.steps], diagnosis, code.build, code.has_fallback)
    return replace(found, hazard=hazard_of_strips(subject, plan), has_a_quick_fix=bool(fix))


def saving_of_a_quick_fix(subject: Subject, span: ir.Span) -> float:
    """The cycles that fusing and contracting would save on the loops that share this span, if that is on offer."""
    fixes = (one for one in proposals(subject) if one.plan and one.plan.span.covers(span))
    found = ((passes_of(subject, one.plan), [array.temporary for array in one.arrays]) for one in fixes if one.plan)
    return max((one.apart - one.in_strips(arrays) for one, arrays in found if isinstance(one, Passes)), default=0)


def _diagnosis(shrunk: Sequence[Temporary]) -> tuple[str, str]:
    if not shrunk:
        return "each of these loops goes through the same data again", "uses it while it is at hand"
    names, (verb, them) = (
        listed([f"`{one.symbol.name}`" for one in shrunk]),
        ("goes", "it") if len(shrunk) == 1 else ("go", "them"),
    )
    return f"{names} {verb} out to memory between these loops", f"keeps {them} in the cache"
