"""An SVG that grows to fit what is drawn on it.

Shapes take their colour from a role, which is a CSS class. The style sheet holds nothing but those colours, so an
editor can replace it with its theme's. Whatever stands for a place in the source has a `data-line`.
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
_MARGIN = 12
_PROSE_WIDTH = 480
_HEAD_LENGTH = 7


@dataclass(frozen=True)
class Pen:
    role: str = "ink"
    dashes: str = ""
    width: float = 1.2


DEPENDENCE_PENS = {"flow": Pen("blue"), "anti": Pen("muted", "5 3"), "output": Pen("muted", "1.5 3")}
POSSIBLE = Pen("orange", "1 4")
"""For a dependence of any kind that could only not be ruled out."""


class Canvas:
    def __init__(self, title: str) -> None:
        self.right = 0.0
        self.bottom = 0.0
        self._title = title
        self._open = [ElementTree.Element("g", {"class": "ink", "fill": "currentColor"})]

    @contextmanager
    def item(
        self, line: int | None = None, tip: str = "", current: bool = False, file: str | None = None
    ) -> Iterator[None]:
        """Groups what is drawn inside: a click on it goes to `line`, and `current` says that the cursor is there.

        `file` is the path of the file that holds the line, if that is another.
        """
        self._open.append(
            self._add("g", data_line=line, data_file=file and one_line(file), data_current="true" if current else None)
        )
        if tip:
            self._add("title").text = one_line(tip)
        yield
        self._open.pop()

    def text(self, x: float, y: float, text: str, role: str = "", anchor: str = "start", bold: bool = False) -> None:
        """`y` is the middle of the line."""
        weight = "bold" if bold else None
        element = self._add("text", role, x=x, y=y + FONT_SIZE / 3, text_anchor=anchor, font_weight=weight)
        element.text = one_line(text)
        self._reach(x + text_width(text) * {"start": 1, "middle": 0.5, "end": 0}[anchor], y + LINE_HEIGHT / 2)

    def box(
        self, x: float, y: float, width: float, height: float, pen: Pen, tint: float = 0.1, radius: float = 3
    ) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, rx=radius, fill_opacity=tint, **_stroke(pen))
        self._reach(x + width, y + height)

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

    def caption(self, text: str, role: str = "", bold: bool = False) -> None:
        """Adds a paragraph under all that is drawn so far."""
        for line in textwrap.wrap(text, int(_PROSE_WIDTH / CHARACTER_WIDTH)):
            self.text(0, self.bottom + LINE_HEIGHT / 2, line, role, bold=bold)
        self.bottom += 6

    def legend(self, arrows: Iterable[tuple[str, Pen]] = (), boxes: Iterable[tuple[str, Pen]] = ()) -> None:
        x, y = 0.0, self.bottom + LINE_HEIGHT / 2
        for is_arrow, entries in ((True, arrows), (False, boxes)):
            for name, pen in entries:
                if x and x + 28 + text_width(name) > _PROSE_WIDTH:
                    x, y = 0, y + LINE_HEIGHT + 2
                if is_arrow:
                    self.arrow((x, y), (x + 22, y), pen)
                else:
                    self.box(x + 4, y - 6, 18, 12, pen, tint=0.2)
                self.text(x + 28, y, name, "muted")
                x += 44 + text_width(name)
        self.bottom += 8

    def svg(self) -> str:
        width, height = (math.ceil(size + 2 * _MARGIN) for size in (self.right, self.bottom))
        root = _element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
        root.set("viewBox", f"{-_MARGIN} {-_MARGIN} {width} {height}")
        root.attrib |= {"font-family": "monospace", "font-size": str(FONT_SIZE), "aria-label": self._title}
        ElementTree.SubElement(root, "style").text = f"{_sheet(0)} @media (prefers-color-scheme: dark) {{{_sheet(1)}}}"
        root.append(_element("rect", "paper", x=-_MARGIN, y=-_MARGIN, width=width, height=height, fill="currentColor"))
        root.append(self._open[0])
        return ElementTree.tostring(root, encoding="unicode") + "\n"

    def _add(self, tag: str, role: str = "", **attributes: str | float | None) -> ElementTree.Element:
        element = _element(tag, role, **attributes)
        if role:
            element.attrib.setdefault("fill", "currentColor")  # Some viewers resolve an inherited one too early.
        self._open[-1].append(element)
        return element

    def _reach(self, x: float, y: float) -> None:
        self.right, self.bottom = max(self.right, x), max(self.bottom, y)

    def _reach_all(self, points: Iterable[Point]) -> None:
        for point in points:
            self._reach(*point)


def _element(tag: str, role: str = "", **attributes: str | float | None) -> ElementTree.Element:
    given = {name.replace("_", "-"): value for name, value in attributes.items() if value is not None}
    written = {name: value if isinstance(value, str) else _number(value) for name, value in given.items()}
    return ElementTree.Element(tag, {"class": role, **written} if role else written)


def _stroke(pen: Pen) -> dict[str, Any]:
    return {
        "role": pen.role,
        "stroke": "currentColor",
        "stroke_width": pen.width,
        "stroke_dasharray": pen.dashes or None,
    }


def _sheet(theme: int) -> str:
    return " ".join(f".{role}{{color:{colours[theme]}}}" for role, colours in COLOURS.items())


def _step(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.cos(angle), start[1] + length * math.sin(angle)


def _coordinates(points: Iterable[Point]) -> str:
    return " ".join(f"{_number(x)},{_number(y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")
