"""Puts new statements before an existing one, with braces where C then needs them."""

from collections.abc import Mapping

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.labels import labels_of
from fuselens.analysis.subject import Subject
from fuselens.rewrite.layout import Code, layout


def inserted(subject: Subject, additions: Mapping[ir.Stmt, Code], edits: list[ir.Edit]) -> list[ir.Edit]:
    """`edits`, together with those that put each piece of code before its statement."""
    for statement in sorted(additions, key=lambda statement: statement.span.end - statement.span.start):
        block = parents(subject)[statement]
        assert isinstance(block, ir.Block)
        if block.braced or subject.function.language is not ir.Language.C:
            first = (*labels_of(subject, statement), statement)[0]
            edits = [_above(subject, first, additions[statement], layout(subject).column(statement.span.start)), *edits]
        else:
            edits = _braced(subject, statement, parents(subject)[block], additions[statement], edits)
    return edits


def _above(subject: Subject, statement: ir.Stmt, code: Code, column: int) -> ir.Edit:
    text, start = layout(subject), statement.span.start
    if text.starts_line(start) or subject.function.language is not ir.Language.C:
        place = text.with_comments(statement.span).start
        return text.insert_before(
            place, text.indented(code, column - text.column(place)) if isinstance(statement, ir.Label) else code
        )
    return ir.Edit(ir.Span(start, start), " ".join(line.strip() for line in code) + " ")


def _braced(subject: Subject, statement: ir.Stmt, owner: ir.Node, code: Code, edits: list[ir.Edit]) -> list[ir.Edit]:
    text, source = layout(subject), subject.function.text
    body = text.with_comments(statement.span)
    header_end = len(source[: body.start].rstrip())
    column = text.column(owner.span.start)
    lines = text.join([*text.indented([*code, *text.cut(body, edits)]), "}"], column)
    after_comment = any(comment.end == header_end for comment in subject.function.comments)
    opening = text.newline + text.join(["{"], column) if after_comment else " {"
    whole = ir.Edit(ir.Span(header_end, body.end), opening + text.newline + lines)
    return [whole, *(edit for edit in edits if not body.covers(edit.span))]
