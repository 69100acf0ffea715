"""A whole picture: where it is from, its answer with the caveats, the drawing, and the key that explains it.

Each part is an SVG of its own inside the file, so that the panel can keep the words in sight while the drawing scrolls.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from fuselens.render.pictures.canvas import COLOURS, MARGIN, Canvas, Pen, element
from fuselens.render.pictures.labels import FONT_SIZE, LINE_HEIGHT
from fuselens.render.view import DEFAULT_WIDTH

_NARROWEST, _WIDEST_PROSE = 300, 760
_SAMPLE = 30
_PADDING = 4
_MOST_REASONS, _MOST_PLACES = 5, 4


@dataclass(frozen=True)
class Setting:
    source: str = ""
    """Such as "kernel in blur.c"."""
    caveats: Sequence[str] = ()
    width: int = DEFAULT_WIDTH
    line: int | None = None
    """The cursor's."""


class Picture:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        room = max(setting.width, _NARROWEST) - 2 * MARGIN
        self.body = Canvas(room)
        self._source, self._head, self._key = (Canvas(min(room, _WIDEST_PROSE)) for _ in range(3))
        self._name = ""

    def title(self, name: str, answer: str) -> None:
        self._name = name
        self._source.caption(f"{name} of {self.setting.source}" if self.setting.source else name, "muted")
        self._head.caption(answer, bold=True)

    def caveat(self, text: str) -> None:
        self._head.caption(text)

    def explain(self, text: str, *, arrow: Pen | None = None, box: Pen | None = None) -> None:
        """Adds an entry to the key, after a sample of the arrow or the box that it is about."""
        key = self._key
        y = key.bottom + LINE_HEIGHT / 2
        key.caption(text, "muted", indent=_SAMPLE if arrow or box else 0)
        if arrow:
            key.arrow((0, y), (_SAMPLE - 8, y), arrow)
        if box:
            key.box(2, y - 6, _SAMPLE - 12, 12, box, tint=0.2)

    def reasons(self, places: Mapping[str, Sequence[str]]) -> None:
        """Says why some dependences are only possible, since a PNG has no tooltips. Each cause has its places."""
        for cause, own in [*places.items()][:_MOST_REASONS]:
            more = f" and {len(own) - _MOST_PLACES} more" * (len(own) > _MOST_PLACES)
            self._key.caption(f"{', '.join(own[:_MOST_PLACES])}{more}: {cause}", "muted", indent=_SAMPLE)
        if len(places) > _MOST_REASONS:
            more = f"and {len(places) - _MOST_REASONS} more causes, which the tooltips and the JSON form give"
            self._key.caption(more, "muted", indent=_SAMPLE)

    def svg(self) -> str:
        for caveat in self.setting.caveats:
            self.caveat(caveat)
        canvases = {"source": self._source, "head": self._head, "body": self.body, "key": self._key}
        parts, width, height = [], 0, _PADDING
        for name, canvas in canvases.items():
            if len(canvas.root):
                across, down = math.ceil(canvas.right + 2 * MARGIN), math.ceil(canvas.bottom + 2 * _PADDING)
                part = element("svg", data_part=name, y=height, width=across, height=down, overflow="visible")
                part.set("viewBox", f"{-MARGIN} {-_PADDING} {across} {down}")
                part.append(canvas.root)
                parts.append(part)
                width, height = max(width, across), height + down
        root = element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
        root.attrib |= {"viewBox": f"0 0 {width} {height}", "aria-label": self._name}
        root.attrib |= {"font-family": "'DejaVu Sans Mono', Menlo, Consolas, monospace", "font-size": str(FONT_SIZE)}
        dark = " ".join(f".{role}{{color:{colours[1]}}}" for role, colours in COLOURS.items())
        ElementTree.SubElement(root, "style").text = f"@media (prefers-color-scheme: dark) {{{dark}}}"
        root.extend([element("rect", "paper", x=0, y=0, width=width, height=height), *parts])
        return ElementTree.tostring(root, encoding="unicode") + "\n"
