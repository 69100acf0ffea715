"""The contractions on offer, one for the arrays of each loop, and their wording."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import prod

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.hazards import hazard_of
from fuselens.analysis.contraction.prospects import prospects
from fuselens.analysis.contraction.rotation import MOST_SCALARS
from fuselens.analysis.contraction.sizes import shrunk_size, whole_size
from fuselens.analysis.contraction.temporaries import Temporary, temporaries
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Gain, Traffic, gain, loads_and_stores
from fuselens.analysis.traffic.formula import Formula
from fuselens.plurals import counted
from fuselens.transform.contraction import contract, contractible_names, is_writable, writable_contractions
from fuselens.transform.contraction.sinking import fused_for
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.offer import Rewrite


@dataclass(frozen=True, eq=False)
class ContractionProposal:
    loop: ir.Loop
    arrays: list[Contraction]
    plan: Plan | None = None
    """The fusion that must come first."""

    @property
    def span(self) -> ir.Span:
        """Covers the loops to fuse. Without a fusion, it runs from the first declaration to the loop's header."""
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
def proposals(subject: Subject) -> list[ContractionProposal]:
    by_loop: dict[ir.Loop, list[Contraction]] = defaultdict(list)
    for found in safe_contractions(subject):
        by_loop[found.loop].append(found)
    plain = [ContractionProposal(loop, arrays) for loop, arrays in by_loop.items()]
    return [*_with_fusion(subject), *plain]


def met_a_hazard(subject: Subject) -> bool:
    """Whether more arrays might shrink if rounding did not matter."""
    if not (temporaries(subject) and rounding.has_floats(subject)):
        return False
    plans = (fusion.plan for fusion in outlook(subject).proposals if fusion.gains and not fusion.plan.assumptions)
    foreseen = (found for plan in plans for found in prospects(subject, plan))
    if outlook(subject).met_a_hazard or hazardous_contractions(subject):
        return True
    return any(hazard_of(subject, found) for found in foreseen)


def _with_fusion(subject: Subject) -> Iterator[ContractionProposal]:
    for fusion in outlook(subject).proposals if temporaries(subject) else ():
        plan = fusion.plan
        if fusion.gains and not plan.assumptions:
            arrays = [found for found in prospects(subject, plan) if is_writable(subject, found)]
            arrays = [found for found in arrays if not hazard_of(subject, found)]
            if any(not plan.span.covers(one.span) for found in arrays for one in found.temporary.elements):
                # What fusion does with the elements that are set outside the loops is not foreseen reliably.
                fused = outcome(partial(fused_for, subject, plan, arrays))
                freed = set() if isinstance(fused, Refused) else contractible_names(fused)
                arrays = [found for found in arrays if found.temporary.symbol.name in freed]
            if arrays:
                yield ContractionProposal(plan.nodes[0], arrays, plan)


def rewrite_of(subject: Subject, proposal: ContractionProposal) -> Rewrite:
    fused = fused_for(subject, proposal.plan, proposal.arrays) if proposal.plan else None
    return contract(subject, proposal.names, fused)


@fact
def _gain(subject: Subject, proposal: ContractionProposal) -> Gain:
    """Rings and rows stay in memory. Where scalars carry values, only the fix itself knows which reads remain."""
    plan, arrays = proposal.plan, proposal.arrays
    cells = {found: prod(window or 0 for window in found.windows) for found in arrays}
    gone = accesses_in([found for found in arrays if 0 < cells[found] <= MOST_SCALARS and not found.stays_put])
    found = gain(subject, plan.statements if plan else [proposal.loop], plan, gone)
    if all(count == 1 for count in cells.values()) and not (plan and any(plan.carried_arrows())):
        return found
    is_serial = plan and any(
        arrow.kind == "flow" and arrow.source not in accesses_in(arrays) for arrow in plan.carried_arrows()
    )
    if is_serial and not isinstance(rewrite := outcome(partial(rewrite_of, subject, proposal)), Refused):
        before, after = (
            loads_and_stores(one, function_model(one).accesses) for one in (subject, subject.rewritten(rewrite.edits))
        )
        return Gain(before, after)
    return Gain(Traffic(writes=found.before.writes), Traffic(writes=found.after.writes))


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


def figures(subject: Subject, proposal: ContractionProposal) -> str:
    """Writes the gain in figures, such as `about 7*n → 0 array reads, 768 → 16 bytes`."""
    before, after = bytes_before_and_after(subject, proposal.arrays)
    is_c = subject.function.language is ir.Language.C
    return ", ".join(
        filter(
            None,
            [
                _gain(subject, proposal).text,
                f"{'about ' * bool(proposal.plan)}{before} → {after} bytes" if is_c else "",
            ],
        )
    )


def listed(names: list[str]) -> str:
    return f"{len(names)} arrays" if len(names) > 4 else ", ".join(names)


def title(subject: Subject, proposal: ContractionProposal) -> str:
    return f"{_deed(proposal)} ({figures(subject, proposal)})"


def _deed(proposal: ContractionProposal) -> str:
    if proposal.plan:
        return f"Fuse {len(proposal.plan.nodes)} loops and contract {listed(proposal.names)}"
    target = f" to {shape(proposal.arrays[0])}" if len(proposal.arrays) == 1 else ""
    return f"Contract {listed(proposal.names)}{target}"
