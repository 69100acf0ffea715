"""Keeps the latest values of an array that stays in scalars as well, and reads them from there."""

from fuselens import ir
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.lifetimes import store_of
from fuselens.analysis.contraction.places import stretch_of
from fuselens.analysis.contraction.rotation import Rotation
from fuselens.analysis.subject import Subject
from fuselens.rewrite.contraction.insertion import inserted
from fuselens.rewrite.contraction.shrink import declaration_of, moving_on, scalar_names
from fuselens.rewrite.layout import Code


def forward(subject: Subject, block: ir.Block, array: ir.Symbol, uses: list[Use], turning: Rotation) -> list[ir.Edit]:
    """`a[i] = x` becomes `a[i] = a_0 = x`."""
    names = scalar_names(subject, array.name, turning.size)
    edits = {}
    for use in uses:
        name, store = names[turning.ages[use.element]], store_of(subject, use)
        if store:
            edits[ir.Span(use.element.span.end, use.element.span.end)] = f" = {name}"
        else:
            edits[use.element.span] = name
    additions: dict[ir.Stmt, Code] = {turn: moving_on(subject, names) for turn in turning.turns}
    first = stretch_of(subject, block, [*turning.turns, uses[0].element])[0]
    additions[first] = declaration_of(subject, uses[0].element.type, names) + additions.get(first, [])
    return inserted(subject, additions, [ir.Edit(span, text) for span, text in edits.items()])
