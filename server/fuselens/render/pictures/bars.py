"""A chart with a named row for each thing, and bars along one axis. It grows downwards, and keeps to its width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fuselens.render.pictures.canvas import Canvas, Pen, Target
from fuselens.render.pictures.labels import CHARACTER_WIDTH, shorten, text_width

_ROW = 20
_AXIS = 20
_GAP = 10


@dataclass(frozen=True)
class Row:
    label: str
    bars: Sequence[tuple[float, float]]
    pen: Pen
    figure: str
    """Stands at the row's right end."""
    target: Target


@dataclass(frozen=True)
class Band:
    heading: str
    rows: Sequence[Row]


def draw_bars(canvas: Canvas, axis: str, bands: Sequence[Band], cursor: float | None = None) -> None:
    rows = [row for band in bands for row in band.rows]
    low, high = min(bar[0] for row in rows for bar in row.bars), max(bar[1] for row in rows for bar in row.bars)
    left = min(max(map(text_width, [axis, *(row.label for row in rows)])) + 2 * _GAP, canvas.width * 0.48)
    right = max(left + 60, canvas.width - max(text_width(row.figure) for row in rows) - 2 * _GAP)
    scale = (right - left) / ((high - low) or 1)
    tick = _tick((text_width(str(int(high))) + 20) / scale)
    ticks = {value: left + (value - low) * scale for value in range(math.ceil(low / tick) * tick, int(high) + 1, tick)}

    canvas.bottom = _AXIS
    for band in bands:
        canvas.rule((0, canvas.bottom), (canvas.width, canvas.bottom))
        canvas.bottom += 3
        canvas.caption(band.heading, "muted", bold=True)
        top = canvas.bottom
        for x in ticks.values():
            canvas.rule((x, top), (x, top + _ROW * len(band.rows)))
        if cursor is not None and low <= cursor <= high:
            x = left + (cursor - low) * scale
            canvas.path([(x, top), (x, top + _ROW * len(band.rows))], Pen("ink", "2 2"))
        for place, row in enumerate(band.rows):
            y = top + place * _ROW
            with canvas.item(row.target):
                # Where the axis has the cursor, its line marks the place.
                canvas.row(0, y, canvas.width, _ROW, row.target.focus and cursor is None)
                canvas.text(4, y + _ROW / 2, shorten(row.label, (left - _GAP) / CHARACTER_WIDTH))
                for start, end in row.bars:
                    canvas.box(
                        left + (start - low) * scale, y + 4, max((end - start) * scale, 3), _ROW - 8, row.pen, 0.3
                    )
                canvas.text(canvas.width - 4, y + _ROW / 2, row.figure, "muted", "end")
        canvas.bottom += 6
    with canvas.pinned("y", canvas.width, _AXIS):
        canvas.text(0, _AXIS / 2, axis, "muted")
        for value, x in ticks.items():
            canvas.text(x, _AXIS / 2, str(value), "muted", "middle")


def _tick(least: float) -> int:
    power: int = 10 ** max(0, math.floor(math.log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
