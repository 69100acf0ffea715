"""The numbers of a listing's lines: how they are written, and how they are written again after a fix."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise, takewhile

from fuselens import ir
from fuselens.frontend.pseudocode.listing.phrases import jump_targets
from fuselens.frontend.pseudocode.listing.scanning import TAB, Kind, Line, column, scan


class Alignment(Enum):
    RIGHT = auto()
    """The numbers end in one column."""
    LEFT = auto()
    """They start in one column, and the shorter ones are padded."""
    NONE = auto()
    """They start in one column, and a longer one pushes its line to the right."""


@dataclass(frozen=True, slots=True)
class Numbering:
    first: int
    step: int
    form: str
    """Such as `Step {}.`."""
    alignment: Alignment
    start: int
    end: int
    """The columns that the numbers take. Indentation counts from `end`."""
    has_tabs: bool

    def margin(self, number: int | None, last: int, indent: int) -> str:
        """What precedes the code of a line. `last` is the greatest number."""
        if number is None and indent < self.end:
            return " " * indent
        mark, gap = "" if number is None else self.form.format(number), " " * max(indent - self.end, 1)
        if self.has_tabs:
            return " " * self.start * bool(mark) + mark + "\t" * max(indent // TAB, 1) + " " * (indent % TAB)
        width = self.end - self.start
        if self.alignment is not Alignment.NONE:
            width = max(width, len(self.form.format(last)))
        return " " * self.start + (mark.rjust(width) if self.alignment is Alignment.RIGHT else mark.ljust(width)) + gap


def numbering_of(text: str, lines: list[Line], is_plain: bool, is_expected: bool) -> Numbering | None:
    """Marks the lines as numbered, unless their numbers are labels, and measures their indentation past the numbers.

    In a text that `is_plain`, numbers out of order are labels. One number alone is a slip, unless it `is_expected`.
    """
    marked = [line for line in lines if line.number is not None]
    numbers = [line.number or 0 for line in marked]
    marks = [text[slice(*line.mark)] for line in marked]
    if all(re.fullmatch(r"[0-9]+\s*:", mark) for mark in marks):
        code = [line for line in lines if line.kind is Kind.CODE and not re.match(r"(?i)end|else", line.words)]
        is_dense = 2 * sum(line.number is not None for line in code) > len(code)
        if not (is_dense and len(marked) > 1) or (is_plain and numbers != sorted(numbers)):
            return None
    elif len(marked) == 1 and not (is_expected or numbers == [1] or marks[0][0].isalpha()):
        return None
    starts, ends = ([column(text, line, line.mark[side]) for line in marked] for side in (0, 1))
    has_tabs = all(text[line.mark.end : line.mark.end + 1] == "\t" for line in marked if line.words)
    alignment = Alignment.RIGHT if len(set(ends)) == 1 else Alignment.LEFT if has_tabs else _alignment(marked, ends)
    for line, end in zip(marked, ends, strict=True):
        line.is_numbered = True
        is_pushed = alignment is Alignment.NONE and "\t" not in text[line.mark.end : line.code.start]
        line.indent -= end - ends[0] if is_pushed else 0
    steps = Counter(later - earlier for earlier, later in pairwise(numbers) if later > earlier)
    form = re.sub("[0-9]+", "{}", marks[0])
    end = ends[0] if alignment is Alignment.NONE else max(ends)
    return Numbering(
        numbers[0], max(steps, key=steps.__getitem__, default=1), form, alignment, min(starts), end, has_tabs
    )


def _alignment(marked: list[Line], ends: list[int]) -> Alignment:
    """The one under which the code has the fewer depths of indentation."""
    code = [(line.indent, end) for line, end in zip(marked, ends, strict=True) if line.words]
    if any(indent <= max(ends) for indent, _ in code):
        return Alignment.NONE
    is_pushed = len({indent - end for indent, end in code}) < len({indent for indent, _ in code})
    return Alignment.NONE if is_pushed else Alignment.LEFT


def continued(text: str, unit: ir.Span, new: str) -> list[ir.Edit]:
    """Renumbers the lines that go on counting below a part of a listing, for when that part becomes `new`."""
    before, after = (
        [line.number for line in scan(part, percent=False) if line.number is not None]
        for part in (text[slice(*unit)], new)
    )
    if not (before and after and (shift := after[-1] - before[-1])):
        return []
    rest, step = text[unit.end :], before[-1] - before[-2] if len(before) > 1 else 1
    lines = scan(rest, percent=False)
    moved: dict[int, Line] = {}
    for line in (line for line in lines if line.number is not None):
        if line.number != before[-1] + step * (len(moved) + 1):
            break
        moved[line.number] = line
    if not moved:
        return []
    numbering, edits = numbering_of(rest, list(moved.values()), False, True), []
    for number, line in moved.items():
        margin = ir.Span(line.span.start, line.code.start)
        changed = re.sub("[0-9]+", str(number + shift), rest[slice(*margin)])
        changed = numbering.margin(number + shift, max(moved) + shift, line.indent) if numbering else changed
        edits.append(ir.Edit(margin, changed))
    last = lines.index(moved[max(moved)])
    for line in (*lines[: last + 1], *takewhile(lambda line: line.words and line.number is None, lines[last + 1 :])):
        jumps = ((span.shifted(line.code.start), number) for span, number in jump_targets(line))
        edits += [ir.Edit(span, str(number + shift)) for span, number in jumps if number in moved]
    return [ir.Edit(span.shifted(unit.end), changed) for span, changed in edits]
