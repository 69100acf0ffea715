"""Rewrites the subscripts of an array that becomes a ring of cells or of rows."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.temporaries import subscripts
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.arithmetic import unwrapped
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import assigned
from fuselens.rewrite.contraction.extents import width_from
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


def flattened_rows(subject: Subject, uses: Sequence[Use], window: int, width: ir.Expr) -> list[ir.Edit]:
    rows = {use.row: use for use in uses if use.row}
    for row, use in rows.items():
        require_visible(subject.function, row)
        twins = (node for node in ir.walk(use.original.statement) if node.span == row.span and node not in rows)
        if row.origin is ir.Origin.ARGUMENT and any(isinstance(twin, type(row)) for twin in twins):
            raise Refused(f"a macro uses `{ir.excerpt(subject.function, row.span)}` for more than the row", row.span)
    implied = (use for use in uses if not use.row and use.position[0] != ZERO)
    return [_row(subject, row, window) for row in rows] + [_spelled_out(subject, use, window, width) for use in implied]


def _spelled_out(subject: Subject, use: Use, window: int, width: ir.Expr) -> ir.Edit:
    """A new subscript in place of one like `at - w`, which does not show its row."""
    if use.element.origin is not ir.Origin.WRITTEN:
        raise Refused("a macro hides the subscript", use.element.span)
    row, column = (_by_index(subject, use, part) for part in use.position)
    text = column.text(Binding.SUM)
    if window > 1:
        slot = f"({row.text(Binding.PREFIX)} % {window})" if row.base else str(row.constant % window)
        text = f"{slot} * {width_from(subject, width, use.element)} + {text}"
    return ir.Edit(use.element.span, f"{subject.function.text_of(use.element.base.span)}[{text}]")


def _by_index(subject: Subject, use: Use, value: Poly) -> Offset:
    """The value as the index of a loop around the use, plus a constant."""
    if value.number is not None:
        return Offset("", value.number)
    for nest in use.original.nests:
        if not (counted := nest.range) or not nest.loop.body.span.covers(use.element.span):
            continue
        gap = (value - unwrapped(counted.start + counted.step * Poly.of(nest.counter))).number
        is_hidden = any(other.symbol.name == counted.index.name for other in ir.find(ir.Declarator, nest.loop.body))
        if gap is not None and not is_hidden and counted.index not in assigned(subject, nest.loop.body):
            return Offset(counted.index.name, gap)
    raise Refused("the row and the column cannot be written in terms of the loops' indices", use.element.span)


def _row(subject: Subject, row: ir.Expr, window: int) -> ir.Edit:
    product = parents(subject)[row]
    match total := parents(subject)[product]:
        case ir.Binary(operator="+", origin=ir.Origin.WRITTEN) if window == 1:
            column = total.right if total.left is product else total.left
            return ir.Edit(total.span, copy_of(subject.function, column, binding_needed(subject, total)))
    text = _wrapped(subject, row, window)
    is_bare = text.isdigit() or binding_needed(subject, row) <= Binding.ASSIGNMENT
    return ir.Edit(row.span, text if is_bare else f"({text})")
