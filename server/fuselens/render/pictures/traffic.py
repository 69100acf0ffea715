"""Memory traffic before and after, as pairs of bars, or as formulas where sizes are symbolic."""

from fuselens.render.pictures.canvas import Canvas, Pen
from fuselens.render.view import Json

_LEFT = 84
_WIDTH = 320
_BAR = 18
_STAGES = {"before": "muted", "after": "green", "emitted": "blue"}
_MEASURES = {
    "reads": "Array reads",
    "writes": "Array writes",
    "energy": "Energy (an estimate, in relative units)",
    "cost": "Values kept across iterations",
    "bytes": "Bytes of temporary arrays",
}


def svg(data: Json) -> str:
    canvas = Canvas("Memory traffic")
    stages = [stage for stage in _STAGES if data.get(stage)]
    canvas.caption("After the fixes: in the model, and in the code that they emit.", "muted")
    for measure, heading in _MEASURES.items():
        values = {stage: data[stage][measure] for stage in stages if data[stage].get(measure) is not None}
        if values:
            with canvas.item(data.get("line")):
                canvas.caption(heading, bold=True)
                _draw_bars(canvas, values)
    return canvas.svg()


def _draw_bars(canvas: Canvas, values: dict[str, float | str]) -> None:
    numbers = [value for value in values.values() if not isinstance(value, str)]
    scale = _WIDTH / (max(numbers) or 1) if len(numbers) == len(values) else 0
    for stage, value in values.items():
        y = canvas.bottom
        canvas.text(0, y + _BAR / 2, "model" if stage == "after" else stage, "muted")
        length = 0 if isinstance(value, str) else value * scale
        if length:
            canvas.box(_LEFT, y + 1, length, _BAR - 2, Pen(_STAGES[stage]), tint=0.35)
        canvas.text(_LEFT + length + 6, y + _BAR / 2, value if isinstance(value, str) else f"{round(value, 2):,}")
        canvas.bottom = y + _BAR + 2
    canvas.bottom += 10
