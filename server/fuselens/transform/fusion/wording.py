"""What titles, lenses and findings say of a plan."""

from statistics import mode

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.loops.alignment import Placement
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Gain, gain
from fuselens.analysis.verdicts import Kind, verdict


def shifts(plan: Plan) -> str:
    """Describes the shifts, as in "loop 2 delayed by 1". The text is empty if all the loops run in step."""
    by_delay: dict[int, list[str]] = {}
    usual = mode(plan.delays) if min(plan.delays) < 0 else 0
    for position, delay in enumerate(delay - usual for delay in plan.delays):
        if delay:
            by_delay.setdefault(delay, []).append(str(position + 1))
    return ", ".join(
        f"loop{'s' * (len(loops) > 1)} {', '.join(loops)} {'delayed' if delay > 0 else 'advanced'} by {abs(delay)}"
        for delay, loops in by_delay.items()
    )


def saving(subject: Subject, plan: Plan) -> str:
    return (traffic_gain(subject, plan).text or "reuses cached data") if plan.reuse else ""


@fact
def traffic_gain(subject: Subject, plan: Plan) -> Gain:
    joined = (one.statement for one in plan.bystanders if one.placement in (Placement.HEAD, Placement.TAIL))
    together = {*joined, *(loop.site.statements[-1] for loop in plan.loops)}
    return gain(subject, (statement for statement in plan.statements if statement in together), plan)


def becomes_serial(subject: Subject, plan: Plan) -> bool:
    """Whether one of the loops is parallel and the fused one would not be."""
    kinds = (verdict(subject, loop).kind for loop in plan.nodes)
    if any(plan.carried_arrows()):
        return Kind.PARALLEL in kinds
    found = set(kinds)
    return Kind.PARALLEL in found and not found.isdisjoint({Kind.CARRIED, Kind.UNKNOWN})


def details(subject: Subject, plan: Plan) -> str:
    parts = [shifts(plan), saving(subject, plan), "no longer parallel" * becomes_serial(subject, plan)]
    return "; ".join(filter(None, parts))


def headline(plan: Plan) -> ir.Span:
    return plan.loops[0].node.header
