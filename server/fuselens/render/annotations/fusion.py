"""A lens on each group of loops that fuse, and on a loop's hover what keeps it from its neighbours."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hover, Lens
from fuselens.render.lines import line, lines
from fuselens.transform.actions.fuse import offer_for_blocked, offers_for
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.fusion.wording import becomes_serial, headline, saving

_MOST_LINES = 6


def _lenses(subject: Subject) -> Iterator[Lens]:
    """A click never applies an assumption, and a run-time test is advertised only where there is a gain."""
    for proposal in outlook(subject).proposals:
        plan = proposal.plan
        if proposal.prominent and (plan.reuse or not plan.assumptions):
            safe = offers_for(subject, proposal)[0]
            if safe.build:
                title = f"Fuse {len(plan.loops)} loops{' behind an overlap test' * bool(plan.assumptions)}"
                title += ", no longer parallel" * becomes_serial(subject, plan)
                tooltip = f"{safe.title}. {one_loop(subject, plan.nodes)}"
                tooltip += " The old loops stay, for pointers that overlap." * bool(plan.assumptions)
                place, gain = headline(plan), saving(subject, plan)
                yield Lens(place, title, safe.key, tooltip=tooltip, gain=gain, findings=((safe.code, place),))
    for blocked in outlook(subject).blocked:
        if blocked.share_data and (split := offer_for_blocked(subject, blocked)).build:
            loops = [blocked.first.loop, blocked.second.loop]
            tooltip = f"{split.title}. A variable that both use gets a second name. {one_loop(subject, loops)}"
            title, findings = split.title.partition(" (")[0], ((split.code, loops[1].header),)
            yield Lens(loops[0].header, title, split.key, tooltip=tooltip, findings=findings)


def one_loop(subject: Subject, loops: list[ir.Loop]) -> str:
    places = lines(subject, ((loop.header.start, loop.header.start) for loop in loops), _MOST_LINES, linked=False)
    return f"A click makes one loop of those on {places}, with the same results."


def _hover(subject: Subject, offset: int) -> Hover | None:
    """In pseudocode, `fusion-blocked` says this already."""
    if subject.function.language is not ir.Language.C:
        return None
    header, causes = None, []
    for blocked in outlook(subject).blocked:
        for own, other in ((blocked.second, blocked.first), (blocked.first, blocked.second)):
            if blocked.share_data and own.loop.header.holds(offset):
                header, where = own.loop.header, line(subject, other.loop.header.start)
                causes.append(f"Does not fuse with the loop on line {where}: {markdown.prose(str(blocked.refusal))}.")
    return header and Hover(header, "  \n".join(causes))


ANNOTATOR = Annotator(order=10, lenses=_lenses, hover=_hover)
