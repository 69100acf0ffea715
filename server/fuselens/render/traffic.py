"""Traffic before and after the quick fixes that save it: fusion, contraction and retiming."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Traffic, accesses_of, as_one_loop, as_written
from fuselens.render.view import Json
from fuselens.transform.contraction.proposals import accesses_in, proposals
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.retiming import writable_retimings

STAGES = {"before": "as written", "after": "fixed, in the model", "emitted": "fixed, as emitted"}


@dataclass(frozen=True)
class LoopGroup:
    """Statements that would run as one loop."""

    statements: tuple[ir.Stmt, ...]
    loops: list[ir.Loop]

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.statements[0].span.start, self.statements[-1].span.end)


@fact
def improvable(subject: Subject) -> list[LoopGroup]:
    """Returns the groups of loops that can be improved. A nested group comes after the group that holds it."""
    plans = [
        proposal.plan for proposal in outlook(subject).proposals if proposal.gains and not proposal.plan.assumptions
    ]
    loops = [
        *(found.loop for found, _ in writable_retimings(subject)),
        *(p.loop for p in proposals(subject) if not p.plan),
    ]
    found = [LoopGroup(plan.statements, plan.nodes) for plan in plans] + [LoopGroup((loop,), [loop]) for loop in loops]
    return sorted(found, key=lambda stretch: (stretch.span.start, -stretch.span.end))


@fact
def contractible(subject: Subject) -> list[Contraction]:
    """Lists each array that can shrink once, with its shape after fusion if there is a fusion."""
    shapes = {found.temporary: found for proposal in reversed(proposals(subject)) for found in proposal.arrays}
    return list(shapes.values())


def in_the_model(subject: Subject, statements: tuple[ir.Stmt, ...], stretches: Sequence[LoopGroup]) -> Traffic:
    """Returns the traffic of `statements` as it would be once each group of loops in them ran as one."""
    contracted = accesses_in(contractible(subject))
    rest = dict.fromkeys(access for access in accesses_of(subject, statements) if access not in contracted)
    total, done = Traffic(), -1
    for stretch in stretches:
        if stretch.span.start >= done:
            done = stretch.span.end
            total += as_one_loop(subject, stretch.statements, contracted)
            for access in accesses_of(subject, stretch.statements):
                rest.pop(access, None)
    return total + as_written(subject, rest)


def caveats(data: Json, about_sizes: str = "") -> list[str]:
    """For the view's text and its picture. `about_sizes` says how to give a size a value."""
    found = ["Each subscript and *p is counted as written; calls are not counted."]
    if not all(data[stage]["exact"] for stage in STAGES):
        found.append("Some accesses depend on the data, so the counts are upper bounds.")
    if any(isinstance(data[stage][name], str) for stage in STAGES for name in ("reads", "writes")):
        found.append(f"The formulas hold for large sizes{about_sizes}.")
    return found


def meaning_of(unknown: Json) -> str:
    where = f"on line {unknown['line']}" if unknown["line"] else "in the fixed code"
    return f"{unknown['name']}: the most iterations of the loop {where}: {unknown['text']}"
