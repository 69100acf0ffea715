"""What titles, lenses and findings say of a plan."""

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, verdict


def shifts(plan: Plan) -> str:
    """Such as "loop 2 delayed by 1"; empty if all run in step."""
    by_delay: dict[int, list[str]] = {}
    for position, delay in enumerate(plan.delays):
        if delay:
            by_delay.setdefault(delay, []).append(str(position + 1))
    return ", ".join(
        f"loop{'s' * (len(loops) > 1)} {', '.join(loops)} {'delayed' if delay > 0 else 'advanced'} by {abs(delay)}"
        for delay, loops in by_delay.items()
    )


def saving(subject: Subject, plan: Plan) -> str:
    return f"{plan.reuse} reused" if plan.reuse else ""


def becomes_serial(subject: Subject, plan: Plan) -> bool:
    """One of the loops is parallel, and the fused one would not be."""
    kinds = {verdict(subject, loop).kind for loop in plan.loops}
    return Kind.PARALLEL in kinds and (any(plan.carried_arrows()) or not kinds.isdisjoint({Kind.CARRIED, Kind.UNKNOWN}))


def details(subject: Subject, plan: Plan, with_shifts: bool = True) -> str:
    parts = [shifts(plan) * with_shifts, saving(subject, plan), "no longer parallel" * becomes_serial(subject, plan)]
    return "; ".join(filter(None, parts))


def headline(plan: Plan) -> ir.Span:
    return plan.members[0].loop.header
