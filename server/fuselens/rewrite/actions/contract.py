"""Shrinks temporary arrays to the values that are alive together.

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
from fuselens.rewrite.contraction.proposals import proposals, title
from fuselens.rewrite.offer import Offer, Safety


def offers(subject: Subject) -> Iterator[Offer]:
    for proposal in proposals(subject):
        build = partial(contract, subject, proposal.names)
        yield Offer(
            "contract",
            Safety.QUICK_FIX,
            title(subject, proposal),
            proposal.span,
            build,
            code="contractible-array",
            rank=80,
        )
