"""Shapes and text, which keep track of how far they reach.

Shapes take their colour from a role, which is a CSS class, so that a style sheet can give them a theme's colours. Each
also has its light colour as an attribute, for viewers that read no CSS. Whatever stands for a place in the source has a
`data-line`.
"""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from fuselens.render.pictures.labels import CHARACTER_WIDTH, FONT_SIZE, LINE_HEIGHT, one_line, text_width

Point = tuple[float, float]

# The colour of each role on light and on dark paper.
COLOURS = {
    "ink": ("#1f2328", "#d4d4d4"),
    "muted": ("#656d76", "#9d9d9d"),
    "paper": ("#ffffff", "#1f1f1f"),
    "blue": ("#0b62c4", "#59a4f9"),
    "green": ("#1a7f37", "#89d185"),
    "orange": ("#b35900", "#e5a045"),
    "purple": ("#8250df", "#c49bf0"),
    "red": ("#d1242f", "#f76d6d"),
}
MARGIN = 12
_HEAD_LENGTH = 7


@dataclass(frozen=True)
class Pen:
    role: str = "ink"
    dashes: str = ""
    width: float = 1.2


DEPENDENCE_PENS = {"flow": Pen("blue"), "anti": Pen("muted", "5 3"), "output": Pen("muted", "1.5 3")}
DEPENDENCE_MEANINGS = {
    "flow": "flow: reads what the other wrote",
    "anti": "anti: overwrites what the other read",
    "output": "output: overwrites what the other wrote",
}
POSSIBLE = Pen("orange", "1 4")
"""For a dependence of any kind that could only not be ruled out."""


@dataclass(frozen=True)
class Target:
    """Where a click on some shapes goes to, and what they have to do with the cursor."""

    line: int | None = None
    column: int | None = None
    tip: str = ""
    current: bool = False
    """The cursor is there."""
    focus: bool = False
    """A large picture opens here."""
    file: str | None = None
    """The path of the file that holds the line, if that is another."""


class Canvas:
    def __init__(self, width: float) -> None:
        self.width = width
        """Prose wraps here, and a drawing keeps to it if it can."""
        self.right = 0.0
        self.bottom = 0.0
        self.root = element("g", "ink")
        self._open = [self.root]

    @contextmanager
    def item(self, target: Target) -> Iterator[None]:
        """Groups what is drawn inside."""
        group = self._add(
            "g", data_line=target.line, data_column=target.column, data_file=target.file and one_line(target.file)
        )
        marks = {"data-current": target.current, "data-focus": target.focus}
        group.attrib |= {name: "true" for name, is_set in marks.items() if is_set}
        self._open.append(group)
        if target.tip:
            self._add("title").text = one_line(target.tip)
        yield
        self._open.pop()

    @contextmanager
    def pinned(self, axes: str, right: float, bottom: float) -> Iterator[None]:
        """Groups headings at the top or the left, which the panel holds still while the rest scrolls along `axes`."""
        self._open.append(self._add("g", data_pin=axes))
        self._add("rect", "paper", x=-MARGIN, y=-4, width=right + MARGIN + 1, height=bottom + 4)
        yield
        self._open.pop()

    def text(self, x: float, y: float, text: str, role: str = "", anchor: str = "start", bold: bool = False) -> None:
        """`y` is the middle of the line."""
        weight = "bold" if bold else None
        self._add("text", role, x=x, y=y + FONT_SIZE / 3, text_anchor=anchor, font_weight=weight).text = one_line(text)
        self._reach(x + text_width(text) * {"start": 1, "middle": 0.5, "end": 0}[anchor], y + LINE_HEIGHT / 2)

    def box(
        self, x: float, y: float, width: float, height: float, pen: Pen, tint: float = 0.1, radius: float = 3
    ) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, rx=radius, fill_opacity=tint, **_stroke(pen))
        self._reach(x + width, y + height)

    def row(self, x: float, y: float, width: float, height: float, current: bool) -> None:
        """An area that takes clicks, and shows only if the cursor is there."""
        self.box(x, y, width, height, Pen("blue", width=1.5 * current), tint=0.1 * current)

    def polygon(self, points: Sequence[Point], pen: Pen, tint: float = 0.1) -> None:
        self._add("polygon", points=_coordinates(points), fill_opacity=tint, **_stroke(pen))
        self._reach_all(points)

    def dot(self, x: float, y: float, role: str = "", radius: float = 3.5) -> None:
        self._add("circle", role, cx=x, cy=y, r=radius)
        self._reach(x + radius, y + radius)

    def rule(self, start: Point, end: Point) -> None:
        """A faint grid line."""
        self._add("path", d=f"M{_coordinates([start, end])}", opacity=0.3, **_stroke(Pen("muted", width=1)))
        self._reach_all([start, end])

    def path(self, points: Sequence[Point], pen: Pen) -> None:
        self._add("path", d=f"M{_coordinates(points)}", fill="none", **_stroke(pen))
        self._reach_all(points)

    def curve(self, points: Sequence[Point], pen: Pen) -> None:
        """Draws a curve. The points are its start, and then two control points and an end for each cubic piece."""
        self._add("path", d=f"M{_coordinates(points[:1])} C{_coordinates(points[1:])}", fill="none", **_stroke(pen))
        self._reach_all(points)

    def arrowhead(self, behind: Point, tip: Point, role: str) -> None:
        angle = math.atan2(behind[1] - tip[1], behind[0] - tip[0])
        wings = [_step(tip, angle + turn, _HEAD_LENGTH) for turn in (-0.4, 0.4)]
        self.polygon([tip, *wings], Pen(role, width=0.5), tint=1)

    def arrow(self, start: Point, end: Point, pen: Pen, bend: float = 0, gap: float = 0) -> None:
        """Draws an arrow that bows `bend` to the left of its direction, and stops `gap` short of both ends."""
        angle = math.atan2(end[1] - start[1], end[0] - start[0])
        middle = _step(((start[0] + end[0]) / 2, (start[1] + end[1]) / 2), angle - math.pi / 2, bend)
        start, end = (_step(at, math.atan2(middle[1] - at[1], middle[0] - at[0]), gap) for at in (start, end))
        self.curve([start, middle, middle, end], pen)
        self.arrowhead(middle, end, pen.role)

    def caption(self, text: str, role: str = "", bold: bool = False, indent: float = 0) -> None:
        """Adds a paragraph under all that is drawn so far."""
        columns = max(16, int((self.width - indent) / CHARACTER_WIDTH))
        for line in textwrap.wrap(text.replace("`", ""), columns, break_on_hyphens=False):
            self.text(indent, self.bottom + LINE_HEIGHT / 2, line, role, bold=bold)
        self.bottom += 3

    def _add(self, tag: str, role: str = "", **attributes: str | float | None) -> ElementTree.Element:
        added = element(tag, role, **attributes)
        self._open[-1].append(added)
        return added

    def _reach(self, x: float, y: float) -> None:
        self.right, self.bottom = max(self.right, x), max(self.bottom, y)

    def _reach_all(self, points: Iterable[Point]) -> None:
        for point in points:
            self._reach(*point)


def element(tag: str, role: str = "", **attributes: str | float | None) -> ElementTree.Element:
    given = {name.replace("_", "-"): value for name, value in attributes.items() if value is not None}
    written = {name: value if isinstance(value, str) else _number(value) for name, value in given.items()}
    # Some viewers resolve an inherited fill too early.
    coloured = {"class": role, "color": COLOURS[role][0], "fill": "currentColor"} if role else {}
    return ElementTree.Element(tag, coloured | written)


def _stroke(pen: Pen) -> dict[str, Any]:
    return {
        "role": pen.role,
        "stroke": "currentColor",
        "stroke_width": pen.width,
        "stroke_dasharray": pen.dashes or None,
    }


def _step(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.cos(angle), start[1] + length * math.sin(angle)


def _coordinates(points: Iterable[Point]) -> str:
    return " ".join(f"{_number(x)},{_number(y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")
