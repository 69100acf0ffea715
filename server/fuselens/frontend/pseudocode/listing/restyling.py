"""Lets a fix work on a listing.

The fix is built on a draft that has every `end` and no line numbers, so that no layout can change its meaning. The
result is then written in the listing's own style, and read again to see that its statements nest as they did.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fuselens import ir
from fuselens.frontend.pseudocode.lines import Role
from fuselens.frontend.pseudocode.listing.blocks import ELSE, Block, index_of, is_closer
from fuselens.frontend.pseudocode.listing.headings import SPECIFICATION
from fuselens.frontend.pseudocode.listing.phrases import NEXT, jump_targets
from fuselens.frontend.pseudocode.listing.respelling import Listing
from fuselens.frontend.pseudocode.listing.scanning import TAB, Kind, Line, column
from fuselens.frontend.pseudocode.listing.spelling import in_spelling_of

_SHAPES = {"conditional_jump": "if_statement"}


@dataclass(slots=True)
class _Row:
    """A line to be written."""

    indent: int
    text: str
    is_numbered: bool = False
    labels: tuple[int, ...] = ()
    """The numbers by which the draft's jumps name it."""
    jumps: tuple[tuple[ir.Span, int], ...] = ()
    """Each number that it jumps to, with its place in the text."""


class Restyler:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._text, self._newline = listing, listing.text, ir.newline_of(listing.text)
        self._code = [line for line in listing.lines if line.kind is Kind.CODE]
        self._has_tabs = any(self._text[line.span.start : line.code.start].startswith("\t") for line in self._code)
        closes = any(block.closer and is_closer(block.closer) for block in listing.blocks)
        self._is_indented = listing.is_indented or not (closes or listing.habits.is_plain)
        self._has_then = any(re.search(r"(?i)\bthen\b", line.words) for line in self._code)
        simple = [line.words for line in self._code if line.role == Role() and not line.is_label]
        self._has_semicolons = bool(simple) and all(words.endswith(";") for words in simple)
        self._hanging = {
            self._text[slice(*line.hanging)].lower(): line for line in reversed(listing.lines) if line.hanging
        }
        """The first lines that start with the `then` and with the `do` of the header above them."""
        self._spellings: dict[str, str] = {}
        """The user's code for each line that the draft spells differently."""
        rows = list(self._draft_rows())
        self.draft = self._joined([self._margin(row.indent) + row.text if row.text else "" for _, row in rows])
        self._origins = [line and line.span for line, row in rows for _ in ir.Lines(row.text).starts]

    def place_of(self, line: ir.Span) -> ir.Span:
        """Where a line of the listing is in the draft."""
        starts = [*ir.Lines(self.draft).starts, len(self.draft) + 1]
        rows = [at for at, origin in enumerate(self._origins) if origin == line]
        return ir.Span(starts[rows[0]], starts[rows[-1] + 1] - 1)

    def restyled(self, text: str) -> str | None:
        """A changed draft in the listing's style. None if it would not mean the same."""
        draft = Listing(text, self._listing.draft_habits)
        last = next((line for line in reversed(draft.lines) if line.kind is Kind.CODE), None)
        if last and self._listing.numbering and not last.words:  # A jump to the end needs a line to name.
            draft = Listing(f"{text[: last.code.end]} return{text[last.code.end :]}", draft.habits)
        for is_terse in (True, False):
            if (rows := self._rows(draft, is_terse)) is not None:
                new = in_spelling_of(self._listing, Listing(self._written(rows), self._listing.habits))
                if _shape(Listing(new, self._listing.habits)) == _shape(draft):
                    return new
        return None

    def _margin(self, indent: int) -> str:
        return "\t" * (indent // TAB) + " " * (indent % TAB) if self._has_tabs else " " * indent

    def _joined(self, lines: list[str]) -> str:
        return self._newline.join(lines) + self._newline * self._text.endswith(("\r", "\n"))

    # From the listing to the draft

    def _draft_rows(self) -> Iterator[tuple[Line | None, _Row]]:
        listing, ending = self._listing, list[Block]()
        implied: dict[Line, list[Block]] = {}
        for block in listing.blocks:
            implied.setdefault(block.last, []).extend([block] * block.is_implied)
        for line in [*listing.lines, None]:
            is_remark = line and line.kind is Kind.EMPTY and line.comment.start < line.comment.end
            while ending and not (line and is_remark and line.indent > ending[0].header.indent):
                block = ending.pop(0)
                yield None, _Row(block.header.indent, f"end {block.kind}")
            if line is None:
                return
            if line in listing.targets:
                yield line, _Row(line.indent, listing.label_of(line))
            text = self._draft_text(line)
            if text or not (line.hanging or line in listing.targets):
                yield line, _Row(line.indent, text)
            ending += implied.get(line, [])

    def _draft_text(self, line: Line) -> str:
        code = self._text[slice(*line.code)]
        firm = line.respelled(code, line.firm) if line.kind is Kind.CODE else code
        if firm != code and not is_closer(line):
            self._spellings[firm] = code
        label = self._text[line.mark.start : line.code.start] if not line.is_numbered and not line.hanging else ""
        return label + firm + self._text[line.code.end : line.span.end].rstrip()

    # From a draft to the listing

    def _rows(self, draft: Listing, is_terse: bool) -> list[_Row] | None:
        """Unless `is_terse`, blocks on one line keep their `end`s and the draft's words."""
        rows: list[_Row] = []
        indents, labels = self._indents(draft), list[int]()
        closed = {block.closer: block for block in draft.blocks}
        is_numbered = self._numbered_kinds()
        for at, line in enumerate(draft.lines):
            code, rest = draft.text[slice(*line.code)], draft.text[line.code.end : line.span.end].rstrip()
            label = draft.text[line.mark.start : line.code.start]
            if self._listing.numbering and line.number is not None:
                labels, label = [*labels, line.number], ""
                if not (code or rest):
                    continue
            if line in closed and is_closer(line):
                closer = self._closer(closed[line], code, is_terse)
                if not closer and (labels or label):
                    return None  # No line is left for the jump to name.
                code, rest = closer, rest if closer else rest.lstrip()
                if not (code or rest):
                    continue
            elif line.kind is Kind.CODE and code:
                code = self._statement(line, code, is_terse)
            if at < self._listing.draft_habits.lead or line.kind is Kind.HEADING:
                has_number = self._listing.lines[at].is_numbered
            else:
                has_number = bool(code or rest) and is_numbered.get(_kind(draft, line, code), bool(code))
            row = _Row(indents[line], label + code + rest, has_number)
            if line.kind is Kind.CODE and code and self._listing.numbering:
                row.labels, row.is_numbered, labels = tuple(labels), has_number or bool(labels), []
                row.jumps = tuple(jump_targets(Listing(code, draft.habits).lines[0]))
            rows += self._hung(draft, line, row, indents) if self._hanging else [row]
        return None if labels else rows

    def _numbered_kinds(self) -> dict[str, bool]:
        """Whether comments, `end`s and nested lines have numbers."""
        listing, votes = self._listing, Counter[str]()
        for line in listing.lines:
            if line.kind is not Kind.HEADING and (line.words or line.comment.start < line.comment.end):
                votes[_kind(listing, line, line.words)] += 1 if line.is_numbered else -1
        return {kind: count >= 0 for kind, count in votes.items()}

    def _statement(self, line: Line, code: str, is_terse: bool) -> str:
        code = self._spellings.get(code, code) if is_terse else code
        code = code if self._has_then else code.removesuffix(" then")
        return code.rstrip(";") + ";" if self._has_semicolons and line.role == Role() and not line.is_label else code

    def _closer(self, block: Block, code: str, is_terse: bool) -> str:
        """How the listing closes such a block, if it does."""
        own = self._listing.blocks
        is_empty = bool(block.last.role.opens) and not block.last.is_inline
        if self._is_indented and not is_empty:
            return ""
        if is_terse and block.is_inline and any(each.is_implied for each in own):
            return ""
        if code.rstrip(";") not in ("end", "end for", "end while", "end if"):
            return code
        closers = [(each.kind, each.closer.words) for each in own if each.closer and is_closer(each.closer)]
        alike = [words for kind, words in closers if kind == block.kind]
        if alike and (found := NEXT.fullmatch(alike[0])) and found[1]:
            return alike[0][: found.start(1)] + index_of(block.header)
        if alike and code not in alike:
            return alike[0]
        for kind, words in () if alike else closers:
            if found := re.fullmatch(rf"(?i)(end\s*)({kind})?", words):
                return found[1] + (block.kind.upper() if found[1].isupper() else block.kind) * bool(found[2])
        return code

    def _indents(self, draft: Listing) -> dict[Line, int]:
        """Where indentation ends the blocks, all the lines of a block get the same, deeper than its header's."""
        own = {line.indent for line in self._code if not (line.is_label or is_closer(line) or _is_prose(line))}
        least = min(own, default=0)
        if not self._is_indented:
            is_flat = len(own) == 1 and any(block.last is not block.header for block in self._listing.blocks)
            code = [line for line in draft.lines if line.kind is not Kind.HEADING and not _is_prose(line)]
            code = [line for line in code if line in draft.owners or not is_closer(line)]
            moved = {
                line: least for line in code if is_flat or (line.words and not line.is_label and line.indent < least)
            }
            return {line: line.indent for line in draft.lines} | moved
        steps = Counter(block.margin - block.header.indent for block in self._listing.blocks if block.margin)
        step, indents = max(steps, key=steps.__getitem__, default=2), dict[Line, int]()
        margins: dict[Block | None, int] = {None: least}
        for line in draft.lines:
            owner = draft.owners.get(line)
            if line not in draft.owners or (_is_prose(line) and not owner):
                indents[line] = line.indent
            elif owner and line.role.closes:
                indents[line] = indents[owner.header] + self._hanging_offset("then") * (line.role == ELSE)
                margins.pop(owner, None)
            else:
                if owner and owner not in margins:
                    deeper = line.indent - owner.header.indent
                    margins[owner] = indents[owner.header] + (deeper if deeper > 0 else step)
                indents[line] = margins[owner]
        return indents

    def _hanging_offset(self, word: str) -> int:
        if not (line := self._hanging.get(word)):
            return 0
        assert line.hanging
        header = next(each for each in reversed(self._code) if each.code.end <= line.span.start)
        before_code = column(self._text, line, line.code.start) - column(self._text, line, line.hanging.start)
        return line.indent - before_code * bool(line.words) - header.indent

    def _hung(self, draft: Listing, line: Line, row: _Row, indents: dict[Line, int]) -> list[_Row]:
        """The row, with the `then` or `do` of the header above it where the listing puts that."""
        above = next((each for each in reversed(draft.lines[: draft.lines.index(line)]) if each.words), None)
        if not (above and line.words and above.kind is Kind.CODE and above.role.opens) or above.is_inline:
            return [row]
        word = "then" if above.role.opens[-1] == "if" else "do"
        model = self._hanging.get(word)
        if not model or re.search(r"(?i)(?:\b(?:then|do|else|repeat)|:)\Z", above.words):
            return [row]
        assert model.hanging
        written, indent = self._text[slice(*model.hanging)], indents[above] + self._hanging_offset(word)
        if not model.words:
            return [_Row(indent, written, model.is_numbered), row]
        if row.indent <= indent + len(written):
            return [row]
        lead = written.ljust(row.indent - indent)
        jumps = tuple((span.shifted(len(lead)), number) for span, number in row.jumps)
        return [_Row(indent, lead + row.text, row.is_numbered, row.labels, jumps)]

    def _written(self, rows: list[_Row]) -> str:
        if not (numbering := self._listing.numbering):
            return self._joined([self._margin(row.indent) + row.text if row.text else "" for row in rows])
        numbered = [row for row in rows if row.is_numbered]
        numbers = {id(row): numbering.first + at * numbering.step for at, row in enumerate(numbered)}
        moved = {label: numbers[id(row)] for row in numbered for label in row.labels}
        lines = []
        for row in rows:
            text = ir.apply_edits(row.text, [ir.Edit(span, str(moved.get(old, old))) for span, old in row.jumps])
            margin = numbering.margin(numbers.get(id(row)), max(numbers.values(), default=0), row.indent)
            lines.append(margin + text if text else "")
        return self._joined(lines)


def _is_prose(line: Line) -> bool:
    return line.kind is Kind.PROSE or bool(SPECIFICATION.match(line.words))


def _kind(listing: Listing, line: Line, code: str) -> str:
    if not code:
        return "comment"
    if _is_prose(line):
        return "prose"
    return "end" if is_closer(line) else "nested" if listing.owners.get(line) else "outer"


def _shape(listing: Listing) -> list[tuple[int, str]] | None:
    """The kind and the depth of each statement."""
    parsed, notes = listing.parse()
    shape, pending = [], [(0, parsed.root)]
    while pending:
        depth, node = pending.pop()
        if node.type.endswith(("_statement", "_clause", "_jump")) or node.type in ("assignment", "store", "procedure"):
            shape.append((depth, _SHAPES.get(node.type, node.type)))
        pending += [(depth + 1, child) for child in node.named_children]
    return None if notes else shape
