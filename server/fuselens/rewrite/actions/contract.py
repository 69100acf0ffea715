"""Shrinks temporary arrays to the values that are alive together, after fusing their loops if need be.

double t[N];                            for (int i = 0; i < n; i++) {
for (int i = 0; i < n; i++) {             double t = 2 * x[i];
  t[i] = 2 * x[i];               ->       y[i] = t * t;
  y[i] = t[i] * t[i];                   }
}
"""

from collections.abc import Iterator
from functools import partial

from fuselens.analysis.subject import Subject
from fuselens.rewrite.contraction import contract
from fuselens.rewrite.contraction.proposals import Proposal, met_a_hazard, place_of, proposals, title
from fuselens.rewrite.contraction.sinking import fused_for
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.rounding import with_full_edits


def offers(subject: Subject) -> Iterator[Offer]:
    return with_full_edits(subject, _offers, met_a_hazard(subject))


def _offers(subject: Subject) -> Iterator[Offer]:
    for proposal in proposals(subject):
        code, rank = ("fusable-loops", 110) if proposal.plan else ("contractible-array", 80)
        build = partial(_build, subject, proposal)
        text = title(subject, proposal)
        arrays = tuple(("contractible-array", place_of(found.temporary)) for found in proposal.arrays)
        yield Offer("contract", Safety.QUICK_FIX, text, proposal.span, build, "", code, proposal.variant, rank, arrays)


def _build(subject: Subject, proposal: Proposal) -> Rewrite:
    fused = fused_for(subject, proposal.plan, proposal.arrays) if proposal.plan else None
    return contract(subject, proposal.names, fused)
