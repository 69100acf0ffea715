"""Line numbers in hints, lenses and hovers.

What a worker writes outlives edits above its function. So it marks each line by its place within the function, and the
server numbers the marks as it sends the text.
"""

import re
from collections.abc import Iterable

from fuselens.analysis.subject import Subject
from fuselens.render import markdown

_MARK = re.compile("\0([0-9]{1,9})\0")


def line_of(subject: Subject, offset: int) -> int:
    """Within the function, from 0."""
    return subject.function.lines.number(offset)


def line(subject: Subject, offset: int, linked: bool = True) -> str:
    mark = f"\0{line_of(subject, offset)}\0"
    return markdown.link(mark, offset) if linked else mark


def lines(subject: Subject, stretches: Iterable[tuple[int, int]], most: int, linked: bool = True) -> str:
    """Such as `lines 3–5, 9`. A stretch is two offsets, on its first and last line. Past `most` comes an ellipsis."""
    runs: list[tuple[int, int]] = []
    for first, last in sorted(stretches):
        if runs and line_of(subject, first) <= line_of(subject, runs[-1][1]) + 1:
            runs[-1] = runs[-1][0], max(last, runs[-1][1])
        else:
            runs.append((first, last))
    ends = [run[: 1 + (line_of(subject, run[0]) < line_of(subject, run[1]))] for run in runs]
    shown = ["–".join(line(subject, end, linked) for end in run) for run in ends[:most]]
    return f"line{'s' * (sum(map(len, ends)) > 1)} {', '.join(shown)}{', …' * (len(ends) > most)}"


def numbered(text: str, first_line: int) -> str:
    """`first_line` is the function's, from 1."""
    return _MARK.sub(lambda mark: str(first_line + int(mark[1])), text)


def without_numbers(text: str) -> str:
    return _MARK.sub("", text)


def width(text: str) -> int:
    """In characters, with room for the line numbers of a long file."""
    return len(_MARK.sub("0000", text))
