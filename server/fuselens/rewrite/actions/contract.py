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
from fuselens.rewrite.contraction.proposals import Proposal, proposals, title
from fuselens.rewrite.contraction.sinking import with_stores_sunk
from fuselens.rewrite.fusion.nests import fuse
from fuselens.rewrite.offer import Offer, Rewrite, Safety


def offers(subject: Subject) -> Iterator[Offer]:
    for proposal in proposals(subject):
        code, rank = ("fusable-loops", 110) if proposal.plan else ("contractible-array", 80)
        build = partial(_build, subject, proposal)
        yield Offer(
            "contract",
            Safety.QUICK_FIX,
            title(subject, proposal),
            proposal.span,
            build,
            "",
            code,
            proposal.variant,
            rank,
        )


def _build(subject: Subject, proposal: Proposal) -> Rewrite:
    if not proposal.plan:
        return contract(subject, proposal.names)
    prepared, plan = with_stores_sunk(subject, proposal.plan, [found.temporary for found in proposal.arrays])
    return contract(subject, proposal.names, prepared.rewritten(fuse(prepared, plan, only_gains=True).edits))
