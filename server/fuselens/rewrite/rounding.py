"""Keeps on offer the edits that only rounding stands in the way of."""

from collections.abc import Iterator
from dataclasses import replace

from fuselens.analysis import rounding
from fuselens.analysis.subject import Subject
from fuselens.rewrite.offer import Lister, Offer


def assuming_plain_rounding(subject: Subject, offer: Offer) -> Offer:
    return offer.assuming(rounding.assumptions(subject.function.target))


def with_full_edits(subject: Subject, lister: Lister, met_a_hazard: bool) -> Iterator[Offer]:
    """The lister's offers; then, as assuming actions, those that it makes only when rounding does not matter."""
    safe = list(lister(subject))
    yield from safe
    known = {(offer.span, offer.title) for offer in safe if offer.build}
    for offer in lister(rounding.regardless(subject)) if met_a_hazard else ():
        if offer.build and (offer.span, offer.title) not in known:
            code = "fusion-blocked" if offer.code.startswith("fusable") else offer.code
            yield assuming_plain_rounding(subject, replace(offer, code=code, variant=f"{offer.variant}-unrounded"))
