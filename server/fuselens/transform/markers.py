"""The comments with which a fix marks code that no later fix should take up again."""

import re
from collections.abc import Iterator

from fuselens import ir

FUSED_REMAINDER = "remainder of the fused loop"
UNFUSED = "fallback: the unfused loops, for memory that overlaps"
REMAINDER = "remainder of the unrolled loop"
AS_WRITTEN = "fallback: the loops in their plain order"
SEPARATE = "fallback: the separate calls"
TUNED = "tuned for speed:"

_MARKER = re.compile("|".join(map(re.escape, (FUSED_REMAINDER, UNFUSED, REMAINDER, AS_WRITTEN, SEPARATE, TUNED))))


def unmarked_statements(function: ir.Function) -> Iterator[ir.Stmt]:
    """Parents first. It leaves out each statement below a marker, and each block that opens with a fallback's."""
    marks = [comment for comment in function.comments if _MARKER.search(function.text_of(comment))]
    pending: list[ir.Stmt] = [function.body]
    while pending:
        statement = pending.pop()
        if not (marks and any(_marks(function, mark, statement) for mark in marks)):
            yield statement
            pending += (child for child in reversed(ir.children(statement)) if isinstance(child, ir.Stmt))


def _marks(function: ir.Function, comment: ir.Span, statement: ir.Stmt) -> bool:
    start = statement.span.start
    is_above = comment.end <= start and not function.text[comment.end : start].strip()
    return is_above or _opens(function, comment, statement)


def _opens(function: ir.Function, comment: ir.Span, block: ir.Stmt) -> bool:
    return function.text[block.span.start : comment.start].strip() == "{" and "fallback:" in function.text_of(comment)


def is_a_fallback(function: ir.Function, block: ir.Block) -> bool:
    return any(_opens(function, comment, block) for comment in function.comments if block.span.covers(comment))
