"""A variable's hover, with its scopes, its row of the incompatibility matrix and its cell; and the storage lens."""

from collections.abc import Iterable, Iterator

from fuselens import ir
from fuselens.analysis.flow import Role, Step
from fuselens.analysis.storage.allocation import allocation, labels
from fuselens.analysis.storage.def_use import why_not_followed
from fuselens.analysis.storage.hosting import why_kept_apart
from fuselens.analysis.storage.mentions import Variable, counters, variables
from fuselens.analysis.storage.savings import listed, savings
from fuselens.analysis.storage.webs import Web, incompatible, webs
from fuselens.analysis.subject import Subject
from fuselens.render.annotation import Annotator, Hover, Lens
from fuselens.render.lines import lines
from fuselens.render.markdown import code, link, prose
from fuselens.transform.actions.share import saving_offer
from fuselens.transform.offer import Safety

_MOST_LISTED = 6
_MOST_SCOPES = 4


def _lenses(subject: Subject) -> Iterator[Lens]:
    for saving in savings(subject):
        if saving.worthwhile:
            fix = saving_offer(subject, saving)
            offer = fix.key if subject.function.editable and fix.safety is not Safety.ASSUMING else ""
            place, names = saving.members[0].span, listed(saving.members).replace("`", "")
            click = "rewrites the code, with the same results" if offer else "shows when each is in use"
            tooltip = f"{names} can use less storage, since they are not all in use at once. A click {click}."
            title, findings = f"Share storage: {saving.figures}", (("shareable-storage", place),)
            yield Lens(place, title, offer, view="storage", tooltip=tooltip, findings=findings)


def _hover(subject: Subject, offset: int) -> Hover | None:
    for variable in variables(subject).values():
        names = (mention.name for mention in variable.mentions)
        spans = [name.span for name in names if name.origin in (ir.Origin.WRITTEN, ir.Origin.ARGUMENT)]
        if variable.symbol.declared and subject.function.text_of(variable.span) == variable.name:
            spans.append(variable.span)
        if span := next((span for span in spans if span.holds(offset)), None):
            return _describe(subject, variable, span)
    return None


def _describe(subject: Subject, variable: Variable, span: ir.Span) -> Hover | None:
    """Where each value of the variable is set and read. Compilers place C's scalars, so those get no more."""
    if not (variable.is_array or ir.is_scalar(variable.symbol.type)):
        return None
    is_placed = variable.is_array or subject.function.language is not ir.Language.C
    if cause := why_not_followed(subject, variable):
        text = f"{code(variable.name)} cannot share its storage, because {prose(cause)}."
        # A cause that lies in the whole function would be repeated on every scalar.
        return Hover(span, text) if is_placed or f"`{variable.name}`" in cause else None
    own = webs(subject).of[variable]
    if not own:
        return None
    current = next((web for web in own if any(mention.name.span == span for mention in web.mentions)), own[0])
    others = [_scope_line(subject, web) for web in own if web is not current and len(own) <= _MOST_SCOPES]
    lead = f"{code(variable.name)} is used for {len(own)} unrelated values. " * (len(own) > 1)
    rows = [lead + _scope_line(subject, current)]
    if not is_placed:
        return Hover(span, rows[0], tuple(filter(None, [*others, _row(subject, current)])))
    rows += filter(None, [_row(subject, current), _cell(subject, current)])
    return Hover(span, "  \n".join(rows), tuple(others))


def _scope_line(subject: Subject, web: Web) -> str:
    stores, fetches = (_places(subject, (end.step for end in ends)) for ends in (web.stores, web.reads))
    return f"{code(labels(subject)[web])} is {f'set {stores}' if stores else 'never set'} and " + (
        f"read {fetches}." if fetches else "never read."
    )


def _places(subject: Subject, steps: Iterable[Step]) -> str:
    every = list(steps)
    starts = [(step.node.span.start, step.node.span.start) for step in every if step.node]
    roles = {step.role for step in every}
    parts = [
        "on entry" * (Role.ENTRY in roles),
        f"on {lines(subject, starts, _MOST_LISTED)}" * bool(starts),
        "as a result" * (Role.EXIT in roles),
    ]
    return ", ".join(filter(None, parts))


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" * (len(items) > _MOST_LISTED)
    return ", ".join(items[:_MOST_LISTED]) + more


def _row(subject: Subject, web: Web) -> str:
    """One row of the table. Counters would crowd out the rest, so only a counter's own row shows them."""
    hidden = counters(subject) if web.variable.symbol not in counters(subject) else frozenset()
    others = [other for other in webs(subject).all if other is not web and other.variable.symbol not in hidden]
    rivals, label = incompatible(subject)[web], labels(subject)
    if not others:
        return ""
    names = [link(code(label[other]), other.span.start) for other in others if other in rivals]
    said = "No other variable is in use at the same time"
    if names:
        said = f"It cannot share storage with what is in use at the same time: {_some(names)}"
    return f"{said} *(its row of the incompatibility matrix)*."


def _cell(subject: Subject, web: Web) -> str:
    found = allocation(subject)
    seat = next((seat for seat in found.seats if seat.web is web), None)
    if seat is None:
        return ""
    if cause := why_kept_apart(subject, web.variable):
        return f"It keeps its own storage, because {prose(cause)}."
    mates = [other.web for other in found.seats if other.cell == seat.cell and other is not seat]
    names = _some([link(code(labels(subject)[mate]), mate.span.start) for mate in mates if mate])
    within = f", from element {seat.offset}" * bool(seat.offset)
    if subject.function.language is ir.Language.C:
        return f"It could share storage with {names}{within}." if names else ""
    totals = f"{found.before} as written, {found.after} shared, lower bound {found.lower_bound}"
    return f"Cell {seat.cell}{within}{f', with {names}' * bool(names)}. Cells in all: {totals}."


ANNOTATOR = Annotator(order=58, lenses=_lenses, hover=_hover)
