"""Builds a fix for a printed listing: on a draft with every `end` and no line numbers, then in its own style."""

from collections.abc import Callable
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.frontend.outline import Unit
from fuselens.frontend.pseudocode.listing.restyling import Restyler
from fuselens.frontend.pseudocode.reader import PseudocodeUnit
from fuselens.transform.offer import Offer, Rewrite

Lister = Callable[[Subject, ir.Span | None], list[Offer]]
"""Gives the deferred offers at a place, or with no place all the others."""


def built(unit: Unit, subject: Subject, offer: Offer, offers_of: Lister) -> tuple[Rewrite, ir.Function] | None:
    """The rewrite and the function after it, or None if the unit is no listing. Raises `Refused`."""
    if not isinstance(unit, PseudocodeUnit) or not (listing := unit.listing):
        return None
    restyler = Restyler(listing)
    draft = replace(subject, function=unit.lower(restyler.draft), facts={})
    line = next(line.span for line in listing.lines if offer.span.start <= line.span.end)
    place = restyler.place_of(line)
    ours, theirs = (
        [each for request in (None, span) for each in offers_of(one, request) if _is_like(each, offer, span)]
        for one, span in ((subject, line), (draft, place))
    )
    same = [each for each in theirs if (each.variant, each.title) == (offer.variant, offer.title)]
    if len(same) != 1:
        same = [
            other for one, other in zip(ours, theirs, strict=False) if one.key == offer.key and len(ours) == len(theirs)
        ]
    if not same or not same[0].build:
        raise Refused("it cannot be written in this listing's layout")
    text = restyler.restyled(ir.apply_edits(restyler.draft, same[0].build().edits))
    if text is None:
        raise Refused("its result cannot be written in this listing's layout")
    return Rewrite(ir.line_edits(unit.text, text), renumbers=bool(listing.numbering)), replace(unit, text=text).lower()


def _is_like(other: Offer, offer: Offer, line: ir.Span) -> bool:
    return (
        (other.name, other.safety) == (offer.name, offer.safety) and line.holds(other.span.start) and bool(other.build)
    )
