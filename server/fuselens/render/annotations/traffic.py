"""A lens on each contraction and retiming, and a hover with the exact traffic and its energy."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.analysis.traffic import accesses_of, as_written
from fuselens.analysis.traffic.trips import Trips
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hover, Lens
from fuselens.render.annotations.fusion import one_loop
from fuselens.render.traffic import contractible, improvable, in_the_model
from fuselens.transform.contraction.proposals import (
    ContractionProposal,
    bytes_before_and_after,
    listed,
    place_of,
    proposals,
    shape,
    title,
)
from fuselens.transform.offer import offer_key
from fuselens.transform.retiming import writable_retimings


def _lenses(subject: Subject) -> Iterator[Lens]:
    for proposal in proposals(subject):
        yield _contraction(subject, proposal)
    for found, _ in writable_retimings(subject):
        place = found.loop.header
        yield Lens(
            place,
            "Retime the loop",
            offer_key("retime", found.loop.span),
            tooltip="A click runs some statements a few iterations sooner or later, with the same results. "
            f"The values that are kept across iterations go from {found.cost_before} to {found.cost_after}.",
            gain=f"{found.cost_before} → {found.cost_after} values kept across iterations",
            findings=(("retimable-loop", place),),
        )


def _contraction(subject: Subject, proposal: ContractionProposal) -> Lens:
    place, plan, names = proposal.loop.header, proposal.plan, listed(proposal.names)
    findings = tuple(("contractible-array", place_of(found.temporary)) for found in proposal.arrays)
    tooltip = f"{title(subject, proposal)}. Each array then holds only the values that are still needed."
    if plan:
        deed = f"Fuse {len(plan.nodes)} loops and shrink {names}"
        findings += (("fusable-loops", place),)
        tooltip += f" {one_loop(subject, plan.nodes)}"
    else:
        deed = f"Shrink {names}" + f" to {shape(proposal.arrays[0])}" * (len(proposal.arrays) == 1)
        tooltip += " A click applies this, with the same results."
    before, after = bytes_before_and_after(subject, proposal.arrays)
    gain = f"{'about ' * bool(plan)}{before} → {after} bytes" * (subject.function.language is ir.Language.C)
    key = offer_key("contract", proposal.span, proposal.variant)
    return Lens(place, deed, key, tooltip=tooltip, gain=gain, findings=findings)


def _hover(subject: Subject, offset: int) -> Hover | None:
    places = ((stretch, loop) for stretch in improvable(subject) for loop in stretch.loops)
    stretch, loop = next((place for place in places if place[1].header.holds(offset)), (None, None))
    if not stretch or not loop:
        return None
    trips = Trips(subject)
    before = trips.named(subject, as_written(subject, accesses_of(subject, stretch.statements)))
    after = trips.named(subject, in_the_model(subject, stretch.statements, [stretch]))
    options = subject.options
    rows = [
        ("Array reads", before.reads, after.reads),
        ("Array writes", before.writes, after.writes),
        ("Energy (relative estimate)", before.energy(options), after.energy(options)),
    ]
    for found in contractible(subject):
        if found.loop in stretch.loops:
            sizes = bytes_before_and_after(subject, [found]) if subject.function.language is ir.Language.C else None
            old, new = (
                (f"{sizes[0]} bytes", f"{shape(found)}, {sizes[1]} bytes") if sizes else ("an array", shape(found))
            )
            rows.append((markdown.code(found.temporary.symbol.name), old, new))
    lines = [f"| {name} | {markdown.escape(str(old))} | {markdown.escape(str(new))} |" for name, old, new in rows]
    table = "\n".join(["| | As written | After the fixes, at best |", "|---|---|---|", *lines])
    notes = (
        *(f"{one.name} is the most iterations of {markdown.code(one.header)}." for one in trips.used),
        f"Energy is reads × {options.read_energy:g} + writes × {options.write_energy:g}, in relative units.",
        "At best, no value that the loop could keep is read again. The traffic view also counts the real code.",
    )
    return Hover(loop.header, table, notes)


ANNOTATOR = Annotator(order=12, lenses=_lenses, hover=_hover)
