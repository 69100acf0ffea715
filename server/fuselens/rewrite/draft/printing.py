"""Turns a draft back into text."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.rewrite.draft.c_printer import CPrinter
from fuselens.rewrite.draft.page import Page
from fuselens.rewrite.draft.pseudocode_printer import PseudocodePrinter
from fuselens.rewrite.draft.tree import Item, Place


def edit_for(subject: Subject, items: Sequence[Item], place: Place, renames: Sequence[ir.Edit] = ()) -> ir.Edit:
    """The edit that puts a draft where its statements were."""
    printer = CPrinter if subject.function.language is ir.Language.C else PseudocodePrinter
    page = Page(subject, place, renames)
    printer(subject, page).items(items, place.home)
    if stranded := page.stranded_comments():
        page = Page(subject, place, renames, stranded)
        printer(subject, page).items(items, place.home)
    return page.edit()
