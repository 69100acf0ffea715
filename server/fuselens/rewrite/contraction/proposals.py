"""The contractions on offer, one for the arrays of each loop, and their wording."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.hazards import hazard_of
from fuselens.analysis.contraction.prospects import prospects
from fuselens.analysis.contraction.sizes import shrunk_size, whole_size
from fuselens.analysis.contraction.temporaries import Temporary, temporaries
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Gain, as_written, gain
from fuselens.analysis.traffic.formula import Formula
from fuselens.plurals import counted
from fuselens.rewrite.contraction import contractible_names, is_writable, writable_contractions
from fuselens.rewrite.contraction.sinking import fused_for
from fuselens.rewrite.fusion.proposals import outlook


@dataclass(frozen=True)
class Proposal:
    loop: ir.Loop
    arrays: list[Contraction]
    gain: Gain
    plan: Plan | None = None
    """The fusion that must come first."""

    @property
    def span(self) -> ir.Span:
        """The loops to fuse, or else from the first declaration to the loop's header."""
        if self.plan:
            return self.plan.span
        places = [self.loop.header, *(place_of(found.temporary) for found in self.arrays)]
        return ir.Span(min(place.start for place in places), max(place.end for place in places))

    @property
    def variant(self) -> str:
        return "fused" if self.plan else self.names[0]

    @property
    def names(self) -> list[str]:
        return [found.temporary.symbol.name for found in self.arrays]


def safe_contractions(subject: Subject) -> list[Contraction]:
    return [found for found in writable_contractions(subject) if not hazard_of(subject, found)]


def hazardous_contractions(subject: Subject) -> list[tuple[Contraction, rounding.Hazard]]:
    return [(found, hazard) for found in writable_contractions(subject) if (hazard := hazard_of(subject, found))]


@fact
def proposals(subject: Subject) -> list[Proposal]:
    by_loop: dict[ir.Loop, list[Contraction]] = defaultdict(list)
    for found in safe_contractions(subject):
        by_loop[found.loop].append(found)
    plain = [Proposal(loop, arrays, _gain(subject, loop, arrays)) for loop, arrays in by_loop.items()]
    return [*_with_fusion(subject), *plain]


def met_a_hazard(subject: Subject) -> bool:
    """More might shrink if rounding did not matter."""
    if not (temporaries(subject) and rounding.has_floats(subject)):
        return False
    plans = (fusion.plan for fusion in outlook(subject).proposals if fusion.gains and not fusion.plan.assumptions)
    foreseen = (found for plan in plans for found in prospects(subject, plan))
    if outlook(subject).met_a_hazard or hazardous_contractions(subject):
        return True
    return any(hazard_of(subject, found) for found in foreseen)


def _with_fusion(subject: Subject) -> Iterator[Proposal]:
    for fusion in outlook(subject).proposals if temporaries(subject) else ():
        plan = fusion.plan
        if fusion.gains and not plan.assumptions:
            arrays = [found for found in prospects(subject, plan) if is_writable(subject, found)]
            arrays = [found for found in arrays if not hazard_of(subject, found)]
            if any(not plan.span.covers(one.span) for found in arrays for one in found.temporary.elements):
                # What fusion does with the elements that are set outside the loops is not foreseen reliably.
                freed = contractible_names(fused_for(subject, plan, arrays))
                arrays = [found for found in arrays if found.temporary.symbol.name in freed]
            if arrays:
                yield Proposal(plan.loops[0], arrays, gain(subject, plan.statements, accesses_in(arrays)), plan)


def _gain(subject: Subject, loop: ir.Loop, arrays: list[Contraction]) -> Gain:
    contracted = accesses_in(arrays)
    others = [access for access in function_model(subject).within(loop) if access not in contracted]
    after = as_written(subject, others)
    return Gain(after + as_written(subject, sorted(contracted, key=lambda access: access.order)), after)


def accesses_in(arrays: list[Contraction]) -> frozenset[Access]:
    return frozenset(use.original for found in arrays for use in found.uses)


def place_of(temporary: Temporary) -> ir.Span:
    return (temporary.declarator and temporary.symbol.declared) or temporary.elements[0].span


def shape(found: Contraction) -> str:
    cells = prod(window for window in found.windows if window)
    if found.has_rows:
        return "one row" if cells == 1 else f"a ring of {cells} rows"
    return "a scalar" if cells == 1 and not found.stays_allocated else counted(cells, "cell")


def bytes_before_and_after(subject: Subject, arrays: list[Contraction]) -> tuple[Formula, Formula]:
    before = sum((whole_size(subject, found.temporary) for found in arrays), ZERO)
    after = sum((shrunk_size(subject, found.temporary, found.windows, found.width) for found in arrays), ZERO)
    return Formula(before), Formula(after)


def figures(subject: Subject, proposal: Proposal) -> str:
    """Such as `reads 7*n - 3 → 0, writes 5*n → 2*n, bytes 768 → 16`."""
    before, after = bytes_before_and_after(subject, proposal.arrays)
    is_c = subject.function.language is ir.Language.C
    return ", ".join(
        filter(None, [proposal.gain.text, f"bytes {'≈ ' * bool(proposal.plan)}{before} → {after}" if is_c else ""])
    )


def listed(names: list[str]) -> str:
    return f"{len(names)} arrays" if len(names) > 4 else ", ".join(names)


def title(subject: Subject, proposal: Proposal) -> str:
    return f"{_deed(proposal)} ({figures(subject, proposal)})"


def _deed(proposal: Proposal) -> str:
    if proposal.plan:
        return f"Fuse {len(proposal.plan.loops)} loops and contract {listed(proposal.names)}"
    target = f" to {shape(proposal.arrays[0])}" if len(proposal.arrays) == 1 else ""
    return f"Contract {listed(proposal.names)}{target}"
