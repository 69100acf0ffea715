"""Rewrites the subscripts of an array that becomes a ring of cells or of rows."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.temporaries import subscripts
from fuselens.analysis.flow import parents
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.substitute import Binding, Offset, binding_needed, copy_of, require_visible


def ring_element(subject: Subject, name: str, use: Use, windows: Sequence[int | None], keeps_rank: bool) -> ir.Edit:
    """A valid subscript is never negative, so neither is its remainder."""
    written = subscripts(use.element)
    parts = [
        _wrapped(subject, part, window) if window else copy_of(subject.function, part)
        for part, window in zip(written, windows[-len(written) :], strict=True)
        if window != 1 or keeps_rank
    ]
    return ir.Edit(use.element.span, dialect(subject).element(name, parts) if parts else name)


def _wrapped(subject: Subject, subscript: ir.Expr, window: int) -> str:
    if window == 1:
        return "0"
    offset = Offset.of(subject.function, subscript)
    if not offset.base:
        return str(offset.constant % window)
    remainder = "%" if subject.function.language is ir.Language.C else "mod"
    return f"{copy_of(subject.function, subscript, Binding.PREFIX)} {remainder} {window}"


def flattened_rows(subject: Subject, uses: Sequence[Use], window: int) -> list[ir.Edit]:
    rows = {use.row: use for use in uses if use.row}
    for row, use in rows.items():
        require_visible(subject.function, row)
        twins = (node for node in ir.walk(use.original.statement) if node.span == row.span and node not in rows)
        if row.origin is ir.Origin.ARGUMENT and any(isinstance(twin, type(row)) for twin in twins):
            raise Refused(f"a macro uses `{ir.excerpt(subject.function, row.span)}` for more than the row", row.span)
    return [_row(subject, row, window) for row in rows]


def _row(subject: Subject, row: ir.Expr, window: int) -> ir.Edit:
    product = parents(subject)[row]
    match total := parents(subject)[product]:
        case ir.Binary(operator="+", origin=ir.Origin.WRITTEN) if window == 1:
            column = total.right if total.left is product else total.left
            return ir.Edit(total.span, copy_of(subject.function, column, binding_needed(subject, total)))
    text = _wrapped(subject, row, window)
    is_bare = text.isdigit() or binding_needed(subject, row) <= Binding.ASSIGNMENT
    return ir.Edit(row.span, text if is_bare else f"({text})")
