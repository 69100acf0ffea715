"""Turns items of the edit tree into text, and puts that text in its place."""

from collections.abc import Collection, Sequence

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.edit.c_printer import CPrinter
from fuselens.edit.hidden import directive_in_the_way
from fuselens.edit.layout import layout
from fuselens.edit.page import Page
from fuselens.edit.pseudocode_printer import PseudocodePrinter
from fuselens.edit.tree import Directive, Item, Note, Place, Scope, block, sole


def _page(
    subject: Subject,
    items: Sequence[Item],
    place: Place,
    edits: Sequence[ir.Edit] = (),
    spares: Collection[ir.Span] = (),
    joined: bool = False,
) -> Page:
    page = Page(subject, place, edits, spares)
    if joined:
        page.join_next()
    printer = CPrinter if subject.function.language is ir.Language.C else PseudocodePrinter
    printer(subject, page).items(items, place.home)
    return page


def printed(subject: Subject, items: Sequence[Item], column: int = 0) -> str:
    """Prints the items as whole lines, with no line end after the last."""
    return _page(subject, items, Place(ir.Span(0, 0), column)).text()


def line_count(subject: Subject, items: Sequence[Item]) -> int:
    return len(ir.Lines(printed(subject, items)).starts) if items else 0


def in_place_of(
    subject: Subject, place: Place, items: Sequence[Item], edits: Sequence[ir.Edit], joined: bool = False
) -> ir.Edit:
    """Prints the items in a place.

    A comment that no item holds goes above them, and such a preprocessor line is refused.
    """
    comments = layout(subject).comments_in(place.span)
    page = _page(subject, items, place, edits, joined=joined)
    if spares := set(page.unprinted(comments)):
        page = _page(subject, items, place, edits, spares, joined)
        if lost := [Note(Place(comment, place.home)) for comment in page.unprinted(comments)]:
            only = sole(items)
            whole = (
                [block([*lost, *only.body.items])] if items == [only] and isinstance(only, Scope) else [*lost, *items]
            )
            page = _page(subject, whole, place, edits, spares, joined)
    if directives := page.unprinted(filter(place.span.overlaps, subject.function.directives)):
        raise directive_in_the_way(directives[0])
    return page.edit()


def above(subject: Subject, offset: int, items: Sequence[Item], column: int) -> ir.Edit:
    """Puts items before the code that starts at `offset`: on its line, if that holds other code and they fit there."""
    lines, text = layout(subject), printed(subject, items, column)
    if lines.starts_line(offset):
        start = lines.line_start(offset)
        is_continued = subject.function.text.endswith(("\\\n", "\\\r\n"), 0, start)
        gap = lines.newline if is_continued and any(isinstance(item, Directive) for item in items) else ""
        return ir.Edit(ir.Span(start, start), gap + text + lines.newline)
    if subject.function.language is ir.Language.C and not any(isinstance(item, Directive | Note) for item in items):
        return ir.Edit(ir.Span(offset, offset), " ".join(map(str.strip, text.split(lines.newline))) + " ")
    return ir.Edit(ir.Span(offset, offset), lines.newline + text + lines.newline + lines.margin(column))


def below(subject: Subject, span: ir.Span, items: Sequence[Item], column: int) -> ir.Edit:
    """Puts items on the lines after some code and the comments beside it."""
    lines = layout(subject)
    end = subject.function.with_trailing_comments(span).end
    return ir.Edit(ir.Span(end, end), lines.newline + printed(subject, items, column))
