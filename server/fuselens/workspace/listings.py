"""Builds a fix for a printed listing: on a draft with every `end` and no line numbers, then in its own style."""

from collections.abc import Callable
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.frontend.outline import Unit
from fuselens.frontend.pseudocode.listing.restyling import Restyler
from fuselens.frontend.pseudocode.reader import PseudocodeUnit
from fuselens.transform.offer import Offer, Rewrite, Safety, joint_key, offer_for, place_of

Lister = Callable[[Subject, ir.Span | None], list[Offer]]
"""Gives the deferred offers at a place, or with no place all the others."""


def built(unit: Unit, subject: Subject, key: str, offers_of: Lister) -> tuple[Rewrite, ir.Function] | None:
    """The rewrite that `key` names and the function after it, or None if the unit is no listing. Raises `Refused`."""
    if not isinstance(unit, PseudocodeUnit) or not (listing := unit.listing):
        return None
    restyler = Restyler(listing)
    draft = replace(subject, function=unit.lower(restyler.draft), facts={})
    is_deferred = offer_for(key, offers_of(subject, None)) is None
    twins = []
    for own_key in key.split("\n"):
        line = next(line.span for line in listing.lines if place_of(own_key).start <= line.span.end)
        ours, theirs = (
            [
                each
                for each in offers_of(one, span if is_deferred else None)
                if each.build and span.holds(each.span.start)
            ]
            for one, span in ((subject, line), (draft, restyler.place_of(line)))
        )
        twins.append(_twin(own_key, ours, theirs))
    offer = offer_for(joint_key(twin.key for twin in twins), twins)
    assert offer and offer.build
    text = restyler.restyled(ir.apply_edits(restyler.draft, offer.build().edits))
    if text is None:
        raise Refused("its result cannot be written in this listing's layout")
    rewrite = Rewrite(ir.line_edits(unit.text, text), renumbers=bool(listing.numbering))
    return rewrite, replace(unit, text=text).lower()


def _twin(key: str, ours: list[Offer], theirs: list[Offer]) -> Offer:
    """The draft's offer that does the same, among those of one line. A title may quote code, and so differ."""
    for offer in (each for each in ours if each.key == key):
        kin, others = ([each for each in side if each.kind == offer.kind] for side in (ours, theirs))
        same = [each for each in others if (each.variant, each.title) == (offer.variant, offer.title)]
        if len(same) == 1:
            return same[0]
        if len(kin) == len(others) and offer.safety is not Safety.ASSUMING:
            return others[kin.index(offer)]
    raise Refused("it cannot be written in this listing's layout")
