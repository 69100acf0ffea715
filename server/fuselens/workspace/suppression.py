"""`fuselens: ignore[CODE]` comments."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.rules import invalid_ignore
from fuselens.workspace.settings import known_codes, unknown
from fuselens.workspace.text import Text

_DIRECTIVE = re.compile(r"fuselens:[ \t]*ignore[ \t]*\[([^\]\r\n]*)\]")
_ATTEMPT = re.compile(r"fuselens:[ \t]*ignore\b(?:[ \t]*\[([^\]\r\n]*)\])?")
_COMMENT_START = re.compile(r"//|/\*|[#▷]|%(?=\s*fuselens:)|^\s*\*\s")
_WITHOUT_CODE = re.compile(
    r"(?i)[\s\ufeff]*(?:(?:(?:step |line )?\(?\d+[:.)]?\s+)?(?://|[#▷])|%\s*fuselens:|\*\s[^;]*$|\*/\s*$"
    r"|/\*(?:(?!\*/).)*(?:\*/\s*)?$|$)"
)
_OF_PSEUDOCODE = re.compile(r"[#▷%]\s*fuselens:")
_MAX_CONTINUED_LINES = 20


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
                    last = self._next_code(line)
                    last = _statement_lines(text, last)[-1] if _OF_PSEUDOCODE.search(written) else last
                    self._lines[code].update(range(line, last + 1))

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


def _statement_lines(text: Text, number: int) -> range:
    """The lines of the pseudocode statement that starts or goes on in this one."""
    from fuselens.frontend.pseudocode.listing.scanning import scan

    starts, after = text.lines.starts, number + _MAX_CONTINUED_LINES
    base = starts[max(number - _MAX_CONTINUED_LINES, 0)]
    for line in scan(text.content[base : starts[after] if after < len(starts) else None], percent=False):
        if base + line.span.end >= starts[number]:
            return range(text.lines.number(base + line.span.start), text.lines.number(base + line.span.end) + 1)
    return range(number, number + 1)


def silencing_edit(text: Text, language: ir.Language, code: str, offset: int) -> ir.Edit:
    """Writes the comment for a finding that starts at `offset`, on a line of its own where that is safe."""
    number = text.lines.number(offset)
    if language is not ir.Language.C:
        number = _statement_lines(text, number)[0]
    start = text.lines.starts[number] + text.content.startswith("\ufeff", text.lines.starts[number])
    before, directive = text.content[start:offset], f"fuselens: ignore[{code}]"
    # C89 has no `//`.
    comment = f"/* {directive} */" if language is ir.Language.C else f"# {directive}"
    is_joined = number > 0 and text.line(number - 1).rstrip().endswith("\\")
    if language is ir.Language.C and (is_joined or "*/" in before):
        gap = " " * before.endswith("/")  # Or the two would start a `//` comment.
        return ir.Edit(ir.Span(offset, offset), f"{gap}{comment} ")
    indentation = before[: len(before) - len(before.lstrip(" \t"))]
    return ir.Edit(ir.Span(start, start), f"{indentation}{comment}{ir.newline_of(text.content)}")


def invalid_ignores(text: Text) -> Iterator[Note]:
    for found in _ATTEMPT.finditer(text.content):
        before = text.content[text.lines.starts[text.lines.number(found.start())] : found.start()]
        # An odd number of quotes puts the comment's mark in a string.
        if all(before.count('"', 0, mark.start()) % 2 for mark in _COMMENT_START.finditer(before)):
            continue
        codes = list(re.finditer(r"[\w-]+", found[1] or ""))
        if not codes:
            message = "This silences nothing; write `fuselens: ignore[CODE]` with the finding's code"
            yield Note(invalid_ignore.RULE.code, ir.Span(*found.span()), message)
        for code in (code for code in codes if code[0] not in known_codes()):
            message = f"This silences nothing: {unknown('code', code[0], known_codes())}"
            yield Note(invalid_ignore.RULE.code, ir.Span(*code.span()).shifted(found.start(1)), message)
