"""How the user lays code out: indentation, line ends, braces and comments."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.subject import Subject, fact

_TAB = 8
_MARGIN = re.compile(r"[ \t]*")
_LINE_BREAK = re.compile(r"[ \t]*(?<!\\)(?<!\\\r)[\r\n]\s*")
_REST_OF_LINE = re.compile(r"[ \t]*(\r\n|\r|\n|\Z)")


class Layout:
    def __init__(self, subject: Subject) -> None:
        self.function = subject.function
        self.text = subject.function.text
        self.newline = ir.newline_of(self.text)
        self._lines = subject.function.lines
        self._comments = sorted(subject.function.comments)
        self._tabs = bool(re.search(r"[\r\n]\t+[^\s*/]", self.text))
        self.step = self._commonest_step(statements(subject))
        """This is the width of one level of indentation."""
        written = (statement for statement in statements(subject) if statement.origin is ir.Origin.WRITTEN)
        bodies = [s.then if isinstance(s, ir.If) else s.body for s in written if isinstance(s, ir.If | ir.Loop)]
        braced = [body for body in bodies if body.braced]
        self.puts_brace_below = 2 * sum(self.starts_line(body.span.start) for body in braced) > len(braced)
        self.always_braces = bool(bodies) and len(braced) == len(bodies)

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

    def with_comments(self, span: ir.Span) -> ir.Span:
        """A statement's span with the comments on the lines above it and after it on its last line."""
        start = span.start
        for place in reversed(range(bisect_left(self._comments, (start, 0)))):
            comment = self._comments[place]
            if self.text[comment.end : start].strip() or not self.starts_line(comment.start):
                break
            start = comment.start
        return ir.Span(start, self.function.with_trailing_comments(span).end)

    def with_margin(self, span: ir.Span) -> ir.Span:
        """Extends the span of some statements to the blanks before them and the comments on their last line."""
        return ir.Span(len(self.text[: span.start].rstrip(" \t")), self.function.with_trailing_comments(span).end)

    def with_blanks(self, span: ir.Span) -> ir.Span:
        """Extends a deletion to the blanks after it, or to its whole lines if nothing else is on them."""
        rest = _REST_OF_LINE.match(self.text, span.end)
        if rest and self.starts_line(span.start):
            return ir.Span(self.line_start(span.start), rest.end())
        return ir.Span(span.start, _indentation(self.text, span.end)[1])

    def home_of(self, block: ir.Block, default: int) -> int:
        """The indentation of a block's statements. Labels and pragmas often stand in the margin, and do not count."""
        starts = (s.span.start for s in block.statements if not isinstance(s, ir.Label | ir.Case | ir.Pragma))
        return next((self.column(start) for start in starts if self.starts_line(start)), default)

    def column_of(self, statements: Sequence[ir.Stmt]) -> int:
        """The indentation of the line on which these start, past any labels and pragmas."""
        marks = ir.Label | ir.Case | ir.Pragma
        code = (one for one in ir.walk_statements(*statements) if not isinstance(one, marks) and not _is_bare(one))
        return self.column(next(code, statements[0]).span.start)

    @staticmethod
    def on_one_line(text: str) -> str:
        return _LINE_BREAK.sub(" ", text)

    def margin(self, column: int) -> str:
        """The blanks that indent a line to this column."""
        column = max(column, 0)
        return "\t" * (column // _TAB) + " " * (column % _TAB) if self._tabs else " " * column


def _is_bare(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Block) and not statement.braced


def _indentation(text: str, start: int) -> tuple[int, int]:
    """The columns of the blanks at `start`, and where they end."""
    margin = _MARGIN.match(text, start)
    assert margin
    return len(margin[0].expandtabs(_TAB)), margin.end()


@fact
def layout(subject: Subject) -> Layout:
    return Layout(subject)
