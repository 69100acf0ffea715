"""Moves the user's text about while keeping its indentation, comments and line ends.

Code in transit is a list of lines, indented with spaces relative to its first line and without line ends.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.subject import Subject, fact

Code = list[str]

_TAB = 8
_MARGIN = re.compile(r"[ \t]*")
_MARGINAL = re.compile(r"#|\w+:\s*$")
_LONE_LABEL = re.compile(r"\w+:[ \t]*[\r\n]\s*(?:#.*[\r\n]\s*)*")
_UNSPLICED_LINE_END = re.compile(r"(?<!\\)\r\n|(?<!\\)\r(?!\n)|(?<![\\\r])\n")


class _Pinned(str):
    """A directive or a label in the first column, which stays there."""


class Layout:
    def __init__(self, subject: Subject) -> None:
        self.function = subject.function
        self.text = subject.function.text
        self.newline = ir.newline_of(self.text)
        self._lines = ir.Lines(self.text)
        self._comments = sorted(subject.function.comments)
        self._tabs = bool(re.search(r"[\r\n]\t+[^\s*/]", self.text))
        self.step = self._commonest_step(statements(subject))
        """The columns of one level of indentation."""

    def _commonest_step(self, all_statements: list[ir.Stmt]) -> int:
        blocks = (block for owner in all_statements for block in ir.children(owner) if isinstance(block, ir.Block))
        owners = {block: owner for owner in all_statements for block in ir.children(owner)}
        starts = {block: self._first_unlabelled(block) for block in blocks}
        steps = Counter(
            self.column(start) - self.column((block if block.braced else owners[block]).span.start)
            for block, start in starts.items()
            if start is not None
        )
        first = self._first_unlabelled(self.function.body)
        outermost = 0 if first is None else self.column(first)
        return next((step for step, _ in steps.most_common() if step > 0), outermost or 2)

    def _first_unlabelled(self, block: ir.Block) -> int | None:
        """Labels often stand in the margin, so a line that starts with one says nothing of the indentation."""
        starts = (statement.span.start for statement in block.statements if not isinstance(statement, ir.Label))
        return next((start for start in starts if self.starts_line(start)), None)

    def line_start(self, offset: int) -> int:
        return self._lines.starts[self._lines.number(offset)]

    def same_line(self, one: int, other: int) -> bool:
        return self._lines.number(one) == self._lines.number(other)

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    def column(self, offset: int) -> int:
        """The indentation of the line that holds `offset`."""
        return _indentation(self.text, self.line_start(offset))[0]

    def comments_in(self, span: ir.Span) -> list[ir.Span]:
        first, last = (bisect_left(self._comments, (offset, 0)) for offset in span)
        return self._comments[first:last]

    def with_trailing_comments(self, span: ir.Span) -> ir.Span:
        end = span.end
        for place in range(bisect_left(self._comments, (end, 0)), len(self._comments)):
            comment = self._comments[place]
            if self.text[end : comment.start].strip(" \t"):
                break
            end = comment.end
        return ir.Span(span.start, end)

    def with_comments(self, span: ir.Span) -> ir.Span:
        """A statement's span with the comments on the lines above it and after it on its last line."""
        start = span.start
        for place in reversed(range(bisect_left(self._comments, (start, 0)))):
            comment = self._comments[place]
            if self.text[comment.end : start].strip() or not self.starts_line(comment.start):
                break
            start = comment.start
        return ir.Span(start, self.with_trailing_comments(span).end)

    def cut(self, span: ir.Span, edits: Iterable[ir.Edit] = (), column: int | None = None) -> Code:
        """The text in `span`, with those of the edits that lie in it, relative to `column` or its first line."""
        inside = [ir.Edit(edit.span.shifted(-span.start), edit.text) for edit in edits if span.covers(edit.span)]
        first, *rest = _UNSPLICED_LINE_END.split(ir.apply_edits(self.function.text_of(span), inside))
        base = self.column(span.start) if column is None else column
        code = [self._keep(first, 0, span.start == self.line_start(span.start))]
        for line in rest:
            columns, length = _indentation(line, 0)
            code.append(self._keep(line[length:], columns - base, length == 0))
        return code

    def _keep(self, content: str, columns: int, at_margin: bool) -> str:
        if at_margin and _MARGINAL.match(content) and self.function.language is ir.Language.C:
            return _Pinned(content)
        return " " * columns + content if content else ""

    def pinned(self, line: str) -> str:
        return _Pinned(line)

    def indented(self, code: Sequence[str], columns: int | None = None) -> Code:
        margin = " " * (self.step if columns is None else columns)
        return [line if not line or isinstance(line, _Pinned) else margin + line for line in code]

    def join(self, code: Sequence[str], column: int) -> str:
        """The lines as text, each with its indentation, and no line end after the last."""
        return self.newline.join(self._tabbed(line) for line in self.indented(code, column))

    def _tabbed(self, line: str) -> str:
        content = line.lstrip(" ")
        columns = len(line) - len(content)
        return "\t" * (columns // _TAB) + " " * (columns % _TAB) + content if self._tabs else line

    def replace(self, span: ir.Span, code: Sequence[str], column: int | None = None) -> ir.Edit:
        """Puts statements in the place of others. It adds no braces: an unbraced body needs them from the caller."""
        if not code:
            return self.delete(span)
        if column is None:
            label = _LONE_LABEL.match(self.text, span.start, span.end)
            column = self.column(label.end() if label and self.starts_line(span.start) else span.start)
        text = self.join(code, column)
        line_end = ir.LINE_END.search(self.text, span.end)
        rest_of_line = self.text[span.end : line_end.start() if line_end else None]
        if rest_of_line.strip() and ("//" in code[-1] or "#" in code[-1]):
            text += self.newline + self._tabbed(" " * column)
        if self.starts_line(span.start):
            return ir.Edit(ir.Span(self.line_start(span.start), span.end), text)
        return ir.Edit(span, self.newline + text if code[0].lstrip().startswith("#") else text.lstrip(" \t"))

    def insert_before(self, offset: int, code: Sequence[str]) -> ir.Edit:
        """New statements above the one that starts at `offset`."""
        column = self.column(offset)
        text = self.join(code, column) + self.newline
        if self.starts_line(offset):
            return ir.Edit(ir.Span(self.line_start(offset), self.line_start(offset)), text)
        return ir.Edit(ir.Span(offset, offset), self.newline + text + self._tabbed(" " * column))

    def delete(self, span: ir.Span) -> ir.Edit:
        """Removes text, and its lines if nothing else is on them."""
        rest = re.compile(r"[ \t]*(\r\n|\r|\n|\Z)").match(self.text, span.end)
        if rest and self.starts_line(span.start):
            return ir.Edit(ir.Span(self.line_start(span.start), rest.end()), "")
        return ir.Edit(ir.Span(span.start, _indentation(self.text, span.end)[1]), "")


def _indentation(text: str, start: int) -> tuple[int, int]:
    """The columns of the blanks at `start`, and where they end."""
    margin = _MARGIN.match(text, start)
    assert margin
    return len(margin[0].expandtabs(_TAB)), margin.end()


@fact
def layout(subject: Subject) -> Layout:
    return Layout(subject)
