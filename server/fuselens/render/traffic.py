"""Traffic before and after the quick fixes that save it: fusion, contraction and retiming."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Traffic, accesses_of, as_one_loop, as_written
from fuselens.rewrite.contraction.proposals import accesses_in, proposals
from fuselens.rewrite.fusion.proposals import outlook
from fuselens.rewrite.retiming import writable_retimings


@dataclass(frozen=True)
class Stretch:
    """Statements that would run as one loop."""

    statements: tuple[ir.Stmt, ...]
    loops: list[ir.Loop]

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.statements[0].span.start, self.statements[-1].span.end)


@fact
def improvable(subject: Subject) -> list[Stretch]:
    """Those within others too, after the ones that hold them."""
    plans = [
        proposal.plan for proposal in outlook(subject).proposals if proposal.gains and not proposal.plan.assumptions
    ]
    loops = [
        *(found.loop for found, _ in writable_retimings(subject)),
        *(p.loop for p in proposals(subject) if not p.plan),
    ]
    found = [Stretch(plan.statements, plan.loops) for plan in plans] + [Stretch((loop,), [loop]) for loop in loops]
    return sorted(found, key=lambda stretch: (stretch.span.start, -stretch.span.end))


@fact
def contractible(subject: Subject) -> list[Contraction]:
    """Each array once, with its shape after fusion where there is one."""
    shapes = {found.temporary: found for proposal in reversed(proposals(subject)) for found in proposal.arrays}
    return list(shapes.values())


def in_the_model(subject: Subject, statements: tuple[ir.Stmt, ...], stretches: Sequence[Stretch]) -> Traffic:
    """Of `statements`, once each of the stretches in them has been taken up."""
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
