"""A lens on each slow nest that applies its plan."""

from collections.abc import Iterator

from fuselens.analysis.subject import Subject
from fuselens.render.annotation import Annotator, Lens
from fuselens.transform.actions.optimise import offer_for
from fuselens.transform.nests.wording import listed
from fuselens.transform.offer import Safety
from fuselens.transform.planning import speedups


def _lenses(subject: Subject) -> Iterator[Lens]:
    """A click never applies an assumption."""
    for speedup in speedups(subject):
        if speedup.is_worth_telling and (offer := offer_for(subject, speedup)).safety is not Safety.ASSUMING:
            place, (cause, _) = speedup.loops[0].header, speedup.diagnosis()
            tooltip = (
                f"{cause[0].upper()}{cause[1:]}. A click rewrites the code to run {listed([*speedup.steps])}, "
                "with the same results. The gain is an estimate."
            ).replace("`", "")
            findings = ((offer.code, place),)
            yield Lens(place, speedup.deed, offer.key, tooltip=tooltip, gain=speedup.estimate, findings=findings)


ANNOTATOR = Annotator(order=5, lenses=_lenses)
