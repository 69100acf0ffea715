"""A listing as text that the grammar accepts."""

import re
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.frontend.pseudocode.lines import Role, closer_of, likely_role, role_of
from fuselens.frontend.pseudocode.listing import phrases
from fuselens.frontend.pseudocode.listing.blocks import Block, Nesting, has_ends, is_closer
from fuselens.frontend.pseudocode.listing.headings import SPECIFICATION, Headings
from fuselens.frontend.pseudocode.listing.numbers import Numbering, numbering_of
from fuselens.frontend.pseudocode.listing.scanning import LABEL, TAB, Kind, Line, column, scan
from fuselens.frontend.pseudocode.offsets import Offsets
from fuselens.frontend.pseudocode.parsing import Parsed, parse, syntax_error
from fuselens.frontend.pseudocode.recovery import MAX_ERRORS, parse_with_recovery

_HANGING = re.compile(r"(?i)(then|do)\b(?!\s*(?:[-+*/:]?=|[←\[(]))\s*")


@dataclass(frozen=True, slots=True)
class Habits:
    """What one must know of the whole file to read a part of it."""

    is_plain: bool = False
    """The grammar accepts the file as it is, so only its line numbers are new."""
    is_numbered: bool = False
    percent: bool = False
    hyphenated: tuple[str, ...] = ()
    is_run: bool | None = None
    """Whether the part is a run of statements or a procedure. None for the whole file."""
    is_draft: bool = False
    """A fix wrote the text: its numbers are labels, and its new blocks have `end`s."""
    is_indented: bool = False
    """Of a draft: its other blocks have none."""
    lead: int = 0
    """Of a draft: the number of lines above the first statement."""


class Listing:
    def __init__(self, text: str, habits: Habits) -> None:
        self.text, self.lines = text, scan(text, habits.percent, habits.is_plain)
        self.blocks: list[Block] = []
        self.owners: dict[Line, Block | None] = {}
        self.is_indented = False
        self.numbering: Numbering | None = None
        self.targets: set[Line] = set()
        """The numbered lines that a jump names."""
        self._ends: list[ir.Edit] = []
        headings = Headings(text, [] if habits.is_plain else self.lines, habits.is_run is True, habits.lead)
        self.stated, self.remarks, self._titles = headings.stated, headings.remarks, headings.titles
        hyphenated = {name for name in headings.names if "-" in name}
        self.habits = replace(habits, hyphenated=tuple(sorted(hyphenated.union(habits.hyphenated))))
        for line in self.lines if habits.is_plain else ():
            if line.kind is Kind.CODE and likely_role(line.words) == role_of(line.words, "") == Role(
                opens=("procedure",)
            ):
                line.kind = Kind.HEADING
        for part in self._parts():
            self._read(part)
        self.habits = replace(self.habits, is_numbered=habits.is_numbered or bool(self.numbering))
        self.edits = [*(edit for line in self.lines for edit in self._edits_of(line)), *self._ends]
        self.plain, self.offsets = ir.apply_edits(text, self.edits), Offsets(self.edits)

    @property
    def draft_habits(self) -> Habits:
        """Those by which this listing is read after a fix has changed it."""
        first = next((at for at, line in enumerate(self.lines) if line.kind is Kind.CODE), len(self.lines))
        lead = max((at + 1 for at, line in enumerate(self.lines[:first]) if line.kind is Kind.PROSE), default=0)
        return replace(self.habits, is_draft=True, is_indented=self.is_indented, lead=lead)

    def parse(self) -> tuple[Parsed, list[Note]]:
        """As `parse_with_recovery`, with the spans of the listing."""
        parsed, found = parse_with_recovery(self.plain)
        faults = [(line.span, syntax_error(*line.fault)) for line in self.lines if line.fault]
        notes = [note for _, note in faults]
        for note in found:
            start, end = self.offsets.span(note.span)
            if not any(span.holds(start) for span, _ in faults):
                notes.append(replace(note, span=ir.Span(min(start, end - 1), end) if end else ir.Span(0, 1)))
        return parsed.of(self.text, self.offsets), sorted(notes, key=lambda note: note.span)

    def _parts(self) -> list[list[Line]]:
        """Each heading starts one, and so does the end of a `graph` or `postfix` block."""
        parts: list[list[Line]] = []
        for is_block, lines in groupby(self.lines, key=lambda line: line.kind is Kind.BLOCK):
            parts.append([])
            for line in () if is_block else lines:
                if line.kind is Kind.HEADING or line in self._titles:
                    parts.append([])
                parts[-1].append(line)
        return [part for part in parts if part]

    def _read(self, part: list[Line]) -> None:
        if not self.habits.is_draft and (
            numbering := numbering_of(self.text, part, self.habits.is_plain, self.habits.is_numbered)
        ):
            self.numbering = numbering
            named = {number for line in part if line.kind is Kind.CODE for _, number in phrases.jump_targets(line)}
            self.targets.update(line for line in part if line.number in named)
        for line in part:
            if line.kind is Kind.EMPTY and line.number is not None and (line in self.targets or not line.is_numbered):
                line.kind = Kind.CODE
        lines = [line for line in part if line.kind is Kind.CODE]
        self._measure_labels(lines)
        for above, line in zip([None, *lines], lines, strict=False):
            if not self.habits.is_plain and above and above.role.opens and not above.is_inline:
                self._unhang(line)
            if not self.habits.is_plain:
                phrases.respell(line, self.habits.hyphenated)
            else:
                phrases.find_role(line)
        lines = [line for line in lines if line.kind is Kind.CODE]
        heading = part[0] if part[0].kind is Kind.HEADING else None
        if heading:
            lines = self._read_procedure(heading, lines)
        self._read_run(lines, may_end=self.habits.is_draft or any(_allows_last_end(line) for line in part))

    def _measure_labels(self, lines: list[Line]) -> None:
        """A label counts as the start of its statement, unless it stands in the margin."""
        labelled = {
            line for line in lines if LABEL.match(line.words) or (line.number is not None and not line.is_numbered)
        }
        labelled -= {line for line in labelled if line.edits and SPECIFICATION.match(line.words)}
        least = min((line.indent for line in lines if line not in labelled), default=0)
        for line in labelled:
            mark, start = line.mark, line.code.start
            label, statement = column(self.text, line, mark.start), line.indent
            if named := LABEL.match(line.words):
                mark, start = ir.Span(0, len(named[0].rstrip())).shifted(start), start + named.end()
                label, statement = line.indent, line.indent + len(named[0].expandtabs(TAB))
            is_apart = not label and self.text[mark.end : start] not in ("", " ")
            line.indent = statement if (label < least or is_apart) and not line.is_label else label

    def _unhang(self, line: Line) -> None:
        if found := _HANGING.match(line.words):
            start = line.code.start
            line.hanging, line.words = ir.Span(*found.span(1)).shifted(start), line.words[found.end() :]
            line.code = ir.Span(start + found.end(), line.code.end)
            line.indent += found.end() if line.words else 0
            line.kind = Kind.CODE if line.words else Kind.EMPTY

    def _read_procedure(self, heading: Line, lines: list[Line]) -> list[Line]:
        """Returns the lines that are left after it."""
        name = heading.words.split("(")[0].split()[-1:]
        for line in () if self.habits.is_plain else lines:
            if [word.lower() for word in line.words.split()[:1]] == ["end"] and line.words.split()[1:] == name:
                line.respell(0, len(line.words), "end procedure")
                line.role = Role("procedure")
        body = lines[: self._extent(heading, lines)]
        is_strict = self._parses([heading, *lines])
        nesting = self._nest(lines if is_strict else body, is_strict or self._parses(body), not is_strict)
        if nesting.left_over is not None:
            return lines[nesting.left_over + 1 :]
        if is_strict:
            return []
        self._imply("procedure", heading, body[-1] if body else heading)
        return lines[len(body) :]

    def _extent(self, heading: Line, lines: list[Line]) -> int:
        """An indented body without an `end` goes as far as its indentation."""
        is_cut = self.habits.is_run is None and heading not in self._titles
        if is_cut and lines and lines[0].indent > heading.indent:
            for at, line in enumerate(lines):
                if line.indent <= heading.indent and not (line.role.closes or line.is_label):
                    rest = lines[at:]
                    opened = sum(len(each.role.opens) for each in rest if not each.role.closes)
                    if sum(map(is_closer, rest)) <= opened and all(each.role.closes != "procedure" for each in rest):
                        return at
                    break
        return len(lines)

    def _read_run(self, lines: list[Line], may_end: bool) -> None:
        for _ in range(MAX_ERRORS):  # Each round but the last stops at a stray `end`.
            at = self._nest(lines, self._parses(lines), may_end).left_over
            if at is None:
                return
            if may_end and at == len(lines) - 1 and lines[at].role == Role("end"):
                lines[at].kind = Kind.PROSE  # It ends the program.
            lines = lines[at + 1 :]

    def _parses(self, lines: list[Line]) -> bool:
        return self.habits.is_plain or parse("\n".join(line.plain for line in lines)) is not None

    def _nest(self, lines: list[Line], is_strict: bool, may_end: bool) -> Nesting:
        """With `may_end`, a bare `end` may be the program's, so one that is missing must not go unseen."""
        may_end &= not (self.habits.is_draft or self.habits.is_plain)
        if may_end and is_strict and not has_ends(lines) and Nesting(lines, False, True).overruns():
            is_strict = False
        by_indentation = not is_strict and (self.habits.is_indented or not has_ends(lines))
        nesting = Nesting(lines, by_indentation, is_strict)
        for block, line in nesting.overruns()[:1] if may_end and nesting.left_over is None else ():
            message = f"expected `{closer_of(block.kind)}` above this line, or the line to be indented like its block"
            line.fault = line.fault or (line.code, message)
        self.blocks += nesting.blocks
        self.owners |= nesting.owners
        for block in nesting.blocks:
            if block.is_implied:
                self._imply(block.kind, block.header, block.last)
        if by_indentation and any(block.is_implied for block in nesting.blocks):
            self.is_indented = True
            self._check_tabs(lines)
        return nesting

    def _imply(self, kind: str, header: Line, last: Line) -> None:
        end = ir.Span(last.code.end, last.code.end)
        self._ends.append(ir.Edit(end, f"\n{' ' * header.indent}end {kind}"))

    def _check_tabs(self, lines: list[Line]) -> None:
        """How a tab compares with spaces depends on the editor."""
        margins = [(line, self.text[line.span.start : line.code.start]) for line in lines]
        indented = [(line, margin[0]) for line, margin in margins if line.number is None and margin[:1] in (" ", "\t")]
        mixed = [line for (_, one), (line, other) in pairwise(indented) if one != other]
        for (above, one), (line, other) in pairwise(margins):
            gain = [len(margin.expandtabs(TAB)) - len(margin.expandtabs(2)) for margin in (one, other)]
            wide = line.indent - above.indent
            narrow = wide - gain[1] + gain[0]
            if ("\t" in one) != ("\t" in other) and wide * narrow <= 0 and wide != narrow:
                mixed.append(line)
        for line in () if self.habits.is_draft else mixed[:1]:
            line.fault = line.code, "expected only tabs or only spaces, since the indentation ends the blocks"

    def label_of(self, line: Line) -> str:
        return re.sub(r"\D", "", self.text[slice(*line.mark)]) + ":"

    def _margin_edits(self, line: Line) -> list[ir.Edit]:
        """These blank a line's number, or make it a label, and keep the length of the line."""
        edits = [ir.Edit(line.hanging, " " * len(self.text[slice(*line.hanging)]))] if line.hanging else []
        if line.is_numbered:
            label = self.label_of(line) if line in self.targets else ""
            end = max(line.mark.end, min(line.mark.start + len(label), line.code.start))
            edits.append(ir.Edit(ir.Span(line.mark.start, end), label.ljust(end - line.mark.start)))
        return edits

    def _edits_of(self, line: Line) -> list[ir.Edit]:
        edits = self._margin_edits(line)
        if line.kind is Kind.PROSE:
            edits.append(ir.Edit(line.code, " " * len(line.words)))
        else:
            edits += line.edits
        if line.fault:  # The parser must find the line broken too.
            edits.append(ir.Edit(ir.Span(line.code.end, line.code.end), " ?"))
        if (comment := self.text[slice(*line.comment)]) and comment[0] != "#":
            edits.append(ir.Edit(line.comment, "#" * len(comment)))
        return edits

    def without_numbers(self) -> str:
        """The text in which the layout of the code can be seen. All code stays at its offset."""
        edits = []
        for above, line in zip([None, *self.lines], self.lines, strict=False):
            edits += [edit for edit in self._margin_edits(line) if len(edit.text) == edit.span.end - edit.span.start]
            start = line.hanging.start if line.hanging and not line.words else line.code.start
            surplus = column(self.text, line, start) - line.indent
            if above and line.is_numbered and surplus > 0 and line not in self.targets and not LABEL.match(line.words):
                # A longer number pushes its line to the right, so the line end moves on by as much.
                ending = self.text[above.span.end : line.span.start]
                blank = edits.pop()
                moved = " " * surplus + ending + " " * (blank.span.end - line.span.start - surplus)
                edits.append(ir.Edit(ir.Span(above.span.end, blank.span.end), moved))
        return ir.apply_edits(self.text, edits)


def _allows_last_end(line: Line) -> bool:
    """After `begin`, and in BASIC, a last `end` closes no block."""
    return line.words.lower() == "begin" or (line.is_numbered and line.words == "END")
