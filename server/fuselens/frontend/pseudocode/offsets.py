"""Leads from places in an edited text back to the text that was edited."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from fuselens import ir


class Offsets:
    def __init__(self, edits: Iterable[ir.Edit]) -> None:
        self._old, self._new = [ir.Span(0, 0)], [ir.Span(-1, 0)]
        for span, text in sorted(edits, key=lambda edit: edit.span):
            if len(text) != span.end - span.start:
                start = span.start + self._new[-1].end - self._old[-1].end
                self._old.append(span)
                self._new.append(ir.Span(start, start + len(text)))

    def start(self, offset: int) -> int:
        """Where what starts at `offset` started: after any text that was deleted there."""
        passed = bisect_right(self._new, offset, key=lambda span: span.end)
        old = self._old[passed - 1].end + offset - self._new[passed - 1].end
        return min(old, self._old[passed].start) if passed < len(self._old) else old

    def end(self, offset: int) -> int:
        """Where what ends at `offset` ended: before any text that was deleted there."""
        last = bisect_left(self._new, offset, key=lambda span: span.start) - 1
        return self._old[last].end + max(0, offset - self._new[last].end)

    def span(self, span: ir.Span) -> ir.Span:
        """It is empty for text that was inserted."""
        start = self.start(span.start)
        return ir.Span(start, max(start, self.end(span.end)))
