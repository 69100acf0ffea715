"""In a chain: each operator's number and each fetch's preimage as hints, the cells on a lens, the rest on a hover."""

from collections.abc import Iterator

from fuselens.analysis.chains import Chain, cells, chain
from fuselens.analysis.operators import operator_at
from fuselens.analysis.subject import Subject
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hint, Hover, Lens
from fuselens.render.chains import cells_in_brief, cells_summary, conjugate

_LONGEST_LIST = 12


def _hints(subject: Subject) -> Iterator[Hint]:
    if not (found := chain(subject)):
        return
    for number, link in found.links.items():
        yield Hint(link.operator.span.start, str(number), f"Operator {number} of the chain")
        for fetch in link.fetches:
            if fetch.preimage:
                source = markdown.code(found.links[fetch.preimage].operator.text)
                tooltip = f"The value comes from operator {fetch.preimage}, {source}: its preimage"
                yield Hint(fetch.name.span.end, f"from {fetch.preimage}", tooltip)
            else:
                yield Hint(fetch.name.span.end, "not set", "No preimage: nothing has stored to this cell yet")


def _lenses(subject: Subject) -> Iterator[Lens]:
    if found := chain(subject):
        count = cells(found)
        tooltip = (
            f"A cell holds one value. One operator alone needs {count.lower_bound}, and a cell for each value would "
            f"make {count.upper_bound}. Click to see where each value comes from and goes."
        )
        yield Lens(found.links[1].operator.span, f"Chain: {cells_in_brief(count)}", view="chain", tooltip=tooltip)


def _hover(subject: Subject, offset: int) -> Hover | None:
    if not (found := chain(subject)) or not (operator := operator_at(subject, offset)):
        return None
    number, link = operator.number, found.links[operator.number]
    relatives = {"preimages": link.preimages, "images": link.images, "ancestors": found.ancestors(number)}
    facts = [f"{name} {_links(found, numbers)}" for name, numbers in relatives.items() if numbers]
    facts += ["empty, since no output depends on it"] * link.empty
    facts += ["a fetch has no preimage"] * any(fetch.preimage is None for fetch in link.fetches)
    first = max(1, min(number - _LONGEST_LIST // 2, len(found.links) - _LONGEST_LIST + 1))
    near = [conjugate(found, found.links[each]) for each in range(first, first + _LONGEST_LIST) if each in found.links]
    near = ["…"] * (first > 1) + near + ["…"] * (first + _LONGEST_LIST in found.links)
    rows = [
        f"**Chain**: {'; '.join(facts) or 'this operator fetches no cell'}",
        f"Conjugate chain: {markdown.code('; '.join(near))}",
        cells_summary(cells(found)),
    ]
    return Hover(operator.span, "  \n".join(rows))


def _links(found: Chain, numbers: list[int]) -> str:
    shown = [markdown.link(str(each), found.links[each].operator.span.start) for each in numbers[:_LONGEST_LIST]]
    return ", ".join(shown) + (f" and {len(numbers) - len(shown)} more" if len(numbers) > len(shown) else "")


ANNOTATOR = Annotator(order=40, hints=_hints, lenses=_lenses, hover=_hover, lens_kind="chain")
