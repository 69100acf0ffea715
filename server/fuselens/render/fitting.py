"""Fits hints and lenses to the editor's width, and a hover to the height that it gets without scrolling."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

from fuselens.analysis.subject import Subject
from fuselens.render import lines
from fuselens.render.annotation import LONGEST_HINT, Hover, Lens

_LENS_COLUMNS = 84
"""For all the lenses of one line."""
_BESIDE_A_FIX = len(" | Preview | ")
_HOVER_COLUMNS, _HOVER_ROWS = 100, 12
_UNSEEN = re.compile(r"\]\(offset:\d+\)|\[(?=\0)|[*`\\]")


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def naming(lead: str, names: Sequence[str]) -> str:
    """A hint with as many whole names as fit, and a count of the rest. Only a first name that is too long is cut."""
    for shown in range(len(names), 0, -1):
        rest = f" and {len(names) - shown} more" * (shown < len(names))
        if len(label := f"{lead} {', '.join(names[:shown])}{rest}") <= LONGEST_HINT:
            return label
    return cut(f"{lead} {names[0]}", LONGEST_HINT - len(rest)) + rest


def fitted(subject: Subject, lenses: Iterable[Lens]) -> list[Lens]:
    """Each gain joins its title if the line has room. The tooltips have all that is left out."""
    by_line: dict[int, list[Lens]] = defaultdict(list)
    for lens in lenses:
        by_line[lines.line_of(subject, lens.span.start)].append(lens)
    return [lens for alike in by_line.values() for lens in _fitted(alike)]


def _fitted(lenses: list[Lens]) -> list[Lens]:
    room = _LENS_COLUMNS - sum(lines.width(lens.title) + _BESIDE_A_FIX * bool(lens.offer) for lens in lenses)
    found = []
    for lens in reversed(lenses):  # Of two fixes, the later does more.
        title = lens.title
        if room < 0 and lens.offer:  # Only the user's names make a title long, and only fixes hold them.
            title = cut(title, max(len(title) + room, 24))
        elif lens.gain and len(lens.gain) + 3 <= room:
            title += f" ({lens.gain})"
        room -= len(title) - len(lens.title)
        found.append(replace(lens, title=title, gain=""))
    return found[::-1]


def joined(hovers: Sequence[Hover]) -> str:
    """The sections as one text. Details give way, so that the start of each section stays in sight."""
    room, sections = _HOVER_ROWS - sum(_rows(hover.markdown) for hover in hovers), []
    for hover in hovers:
        items = []
        for detail in hover.details:
            if _rows(detail) <= room:
                room -= _rows(detail)
                items.append(f"- {detail}")
        sections.append("\n\n".join(filter(None, [hover.markdown, "\n".join(items)])))
    return "\n\n---\n\n".join(sections)


def _rows(markdown: str) -> int:
    return sum(ceil(lines.width(_UNSEEN.sub("", line)) / _HOVER_COLUMNS) for line in markdown.split("\n"))
