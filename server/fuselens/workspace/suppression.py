"""`fuselens: ignore[CODE]` comments."""

import re
from collections import defaultdict

from fuselens import ir
from fuselens.workspace.text import Text

_DIRECTIVE = re.compile(r"fuselens:[ \t]*ignore[ \t]*\[([^\]\r\n]*)\]")
_COMMENT_START = re.compile(r"//|/\*|#|^\s*\*\s")
_WITHOUT_CODE = re.compile(r"[\s\ufeff]*(?://|#|\*\s[^;]*$|\*/\s*$|/\*(?:(?!\*/).)*(?:\*/\s*)?$|$)")


class Suppressions:
    """A comment beside code applies to that line; one on a line of its own applies to the next line of code."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._lines: dict[str, set[int]] = defaultdict(set)
        for line in sorted({text.lines.number(found.start()) for found in _DIRECTIVE.finditer(text.content)}):
            written = text.line(line)
            comment = _COMMENT_START.search(written)
            listed = " ".join(_DIRECTIVE.findall(written, comment.end())) if comment else ""
            for code in re.findall(r"[\w-]+", listed):
                if line not in self._lines[code]:
                    self._lines[code].update(range(line, self._next_code(line) + 1))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def _next_code(self, line: int) -> int:
        while line + 1 < len(self._text.lines.starts) and _WITHOUT_CODE.match(self._text.line(line)):
            line += 1
        return line

    def silences(self, code: str, span: ir.Span) -> bool:
        """Whether a comment for `code` applies to a line of `span`."""
        if code not in self._lines:
            return False
        first, last = self._text.lines.number(span.start), self._text.lines.number(max(span.start, span.end - 1))
        return not self._lines[code].isdisjoint(range(first, last + 1))
