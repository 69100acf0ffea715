"""A lens on calls whose loops fuse with a gain, and on a call's hover what keeps its loops apart."""

from collections.abc import Iterator

from fuselens.analysis.subject import Subject
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hover, Lens
from fuselens.transform.actions.fuse_calls import offer_for
from fuselens.transform.inlining.proposals import apart_at, worth_telling
from fuselens.transform.inlining.wording import places


def _lenses(subject: Subject) -> Iterator[Lens]:
    """A click never applies an assumption."""
    for staged in worth_telling(subject).staged:
        if staged.is_safe:
            offer, place = offer_for(staged), next(places(staged))
            title = f"Fuse {len(staged.way.plan.loops)} loops across calls"
            tooltip = f"{offer.title}. A click puts the code of the calls here, with the same results."
            findings = (offer.code, place), *offer.also_fixes
            yield Lens(place, title, offer.key, tooltip=tooltip, findings=findings)


def _hover(subject: Subject, offset: int) -> Hover | None:
    for apart in apart_at(subject, offset):
        if apart.is_worth_telling:
            return Hover(apart.place, markdown.prose(f"Does not fuse with its neighbour: {apart.cause}."))
    return None


ANNOTATOR = Annotator(order=10, lenses=_lenses, hover=_hover)
