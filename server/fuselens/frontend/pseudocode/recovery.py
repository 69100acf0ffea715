"""Turns broken text into text of the same length that parses, with `…` in place of what is broken.

Tree-sitter's own recovery may swallow many sound lines and cannot say what it expected. Here a broken line costs
that line, and a broken header or a missing `end` costs that block.
"""

import re
from dataclasses import dataclass
from itertools import islice

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.frontend.pseudocode.lines import Role, closer_of, explain, likely_role, role_of
from fuselens.frontend.pseudocode.parsing import Parsed, parse, syntax_error
from fuselens.limits import LimitExceeded

MAX_ERRORS = 100
OMITTED = "\u200b"
"""A blank to the parser. A run of them after `…` shows how far the omission reaches."""
_TOP_LEVEL = ("procedure", "graph", "postfix")
_LINE = re.compile(r"(?>(?:[^\r\n\\#]+|\\[ \t]*(?:\r\n|\r|\n)|\\|#[^\r\n]*)+)")
_ELSE_IF = re.compile(r"el\w*?\s*if\b", re.IGNORECASE)


@dataclass(slots=True)
class _Line:
    span: ir.Span
    """Without the blanks around it."""
    text: str
    indent: int
    role: Role | None

    @property
    def shape(self) -> Role:
        return self.role or likely_role(self.text)


@dataclass(slots=True)
class _Open:
    kind: str
    first: int
    broken: bool
    has_else: bool = False


def parse_with_recovery(text: str) -> tuple[Parsed, list[Note]]:
    """The tree has no errors. Its text differs from `text` only where a note says why."""
    notes: list[Note] = []
    # Dropping a block by its indentation can unbalance what is left, so mending may take a further round.
    for _ in range(4):
        if parsed := parse(text):
            return parsed, notes
        mender = _Mender(text)
        text = mender.mended()
        notes = notes or sorted(mender.notes, key=lambda note: note.span)
    notes = notes or [syntax_error(ir.Span(0, 1), "expected each block's first and last line to stand alone")]
    return Parsed("…".ljust(len(text), OMITTED)), notes


class _Mender:
    def __init__(self, text: str) -> None:
        self.characters = list(text)
        self.notes: list[Note] = []
        self.lines: list[_Line] = []
        self.open: list[_Open] = []
        self._read_lines(text)
        self.missing_ends = sum(len(line.shape.opens) - bool(line.shape.closes) for line in self.lines)

    def mended(self) -> str:
        for number, line in enumerate(self.lines):
            role = line.shape
            if role.closes:
                self._close(number, role)
            elif role.opens:
                while role.opens[0] in _TOP_LEVEL and self.open:
                    self._abandon(number)
                self.open += [_Open(kind, number, broken=line.role is None) for kind in role.opens]
            elif line.role is None:
                self._omit(number, number)
        while self.open:
            self._abandon(len(self.lines))
        return "".join(self.characters)

    def _read_lines(self, text: str) -> None:
        inside = ""
        for found in _LINE.finditer(text):
            code = found[0].strip().lstrip("\ufeff")
            if not code:
                continue
            indent = found[0].index(code)
            line = _Line(ir.Span(0, len(code)).shifted(found.start() + indent), code, indent, role_of(code, inside))
            if line.role is None and inside and (outside := role_of(code, "")) and outside.opens:
                inside, line.role = "", outside
            if line.role is None:
                self._report(line, inside)
            if line.role is None and inside and not line.shape.closes:
                self.characters[slice(*line.span)] = " " * len(code)
                continue
            self.lines.append(line)
            if line.shape != Role():
                inside = next((kind for kind in line.shape.opens if kind in ("graph", "postfix")), "")

    def _report(self, line: _Line, inside: str) -> None:
        span, message = explain(line.text, inside)
        self._note(span.shifted(line.span.start), message)

    def _note(self, span: ir.Span, message: str) -> None:
        if len(self.notes) == MAX_ERRORS:
            raise LimitExceeded(f"the file has more than {MAX_ERRORS} syntax errors")
        self.notes.append(syntax_error(span, message))

    def _close(self, number: int, role: Role) -> None:
        line = self.lines[number]
        closed = self._closed_by(line, role)
        if closed is None:
            self._stray(number, role)
            return
        while self.open[-1] is not closed:
            self._abandon(number)
        if role.opens and closed.has_else:
            self._unexpected(line, "`end if`")
            closed.broken = True
        closed.broken |= line.role is None
        if role.opens:
            closed.has_else = not _ELSE_IF.search(line.text)
        elif self.open.pop().broken:
            self._omit(closed.first, number)

    def _closed_by(self, line: _Line, role: Role) -> _Open | None:
        """While some `end` is missing, indentation says which block this one belongs to."""
        kinds = ("for", "while", "if", "procedure", "graph") if role.closes == "end" else (role.closes,)
        candidates = (block for block in reversed(self.open) if block.kind in kinds)
        innermost = next(candidates, None)
        if innermost is None or self.missing_ends <= 0:
            return innermost
        near = (innermost, *islice(candidates, min(self.missing_ends, MAX_ERRORS)))
        return next((block for block in near if self.lines[block.first].indent == line.indent), innermost)

    def _stray(self, number: int, role: Role) -> None:
        """A closing line that matches nothing: misnamed if it is in line with the open block, else left over."""
        line, first = self.lines[number], number
        if self.open and not role.opens and self.lines[self.open[-1].first].indent == line.indent:
            block = self.open.pop()
            self._unexpected(line, f"`{closer_of(block.kind)}`")
            first = block.first
        else:
            self._unexpected(line, "a statement", " with no such block open")
        self._omit(first, number)

    def _unexpected(self, line: _Line, expected: str, remark: str = "") -> None:
        if line.role is not None:
            found = " ".join(line.text.partition("#")[0].split()[:2])
            self._note(line.span, f"expected {expected}, found `{found}`{remark}")

    def _abandon(self, before: int) -> None:
        """The innermost block has no end: it goes, as far as its indentation reaches."""
        block = self.open.pop()
        header, last = self.lines[block.first], block.first
        if header.role is not None:
            self._note(header.span, f"expected `{closer_of(block.kind)}` to close this block")
        self.missing_ends -= 1
        for number in range(block.first + 1, before):
            line = self.lines[number]
            own_else = line.indent == header.indent and line.shape == Role(block.kind, ("if",))
            if line.indent <= header.indent and not own_else and block.kind not in ("graph", "postfix"):
                break
            last = number
        self._omit(block.first, last)

    def _omit(self, first: int, last: int) -> None:
        start, end = self.lines[first].span.start, self.lines[last].span.end
        self.characters[start:end] = "…".ljust(end - start, OMITTED)
