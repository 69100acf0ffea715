"""The deepest chain as a cascade: each frame's bar starts where its caller's ends."""

from fuselens.render.pictures.canvas import Canvas, Pen
from fuselens.render.pictures.labels import shorten, text_width
from fuselens.render.stack import amount, build, size_of, where
from fuselens.render.view import Json

_WIDTH = 300
_ROW = 20
_MOST_FRAMES, _MOST_ARRAYS, _MOST_GAPS = 40, 8, 12


def svg(data: Json) -> str:
    canvas = Canvas("Stack")
    canvas.caption(f"{data['chain'][0]} needs {amount(data)} of stack", bold=True)
    canvas.caption(f"The deepest chain of calls, estimated for {build(data)}.", "muted")
    frames = data["frames"][:_MOST_FRAMES]
    labels = [_label(frame, item) for frame in frames for item in (frame, *frame["arrays"][:_MOST_ARRAYS])]
    left, scale, used = max(map(text_width, labels)) + 24, _WIDTH / (data["bytes"] or 1), 0

    def row(item: Json, label: str, start: int, size: str, role: str) -> None:
        y, is_frame = canvas.bottom, "arrays" in item
        x, width = left + start * scale, max(item["bytes"] * scale, 2)
        with canvas.item(item["line"], f"{item.get('type') or item['function']}, {where(item)}", file=item["file"]):
            canvas.text(0 if is_frame else 12, y + _ROW / 2, label, bold=is_frame)
            canvas.box(x, y + 2, width, _ROW - 4, Pen(role, "" if item.get("exact", True) else "3 2"), tint=0.25)
            canvas.text(x + width + 6, y + _ROW / 2, size, "" if is_frame else "muted")
        canvas.bottom = y + _ROW

    for frame in frames:
        canvas.rule((0, canvas.bottom), (left + _WIDTH, canvas.bottom))
        row(frame, _label(frame, frame), used, f"{frame['bytes']:,}", "blue")
        for array in frame["arrays"][:_MOST_ARRAYS]:
            role = "green" if array["exact"] else "orange"
            row(array, _label(frame, array), used + array["offset"], size_of(array), role)
        _left_out(canvas, len(frame["arrays"]) - _MOST_ARRAYS, "smaller arrays")
        used += frame["bytes"]
    _left_out(canvas, len(data["frames"]) - _MOST_FRAMES, "deeper frames")
    canvas.bottom += 8
    canvas.legend(boxes=[("frame", Pen("blue")), ("array or struct", Pen("green"))])
    if data["gaps"]:
        canvas.caption("Not counted", "orange", bold=True)
    for gap in data["gaps"][:_MOST_GAPS]:
        with canvas.item(gap["line"], file=gap["file"]):
            canvas.caption(f"{gap['function']}, {where(gap)}: {gap['text'].replace('`', '')}")
    _left_out(canvas, len(data["gaps"]) - _MOST_GAPS, "more")
    return canvas.svg()


def _label(frame: Json, item: Json) -> str:
    if item is frame:
        return shorten(frame["function"], 32)
    return shorten(item["name"] + f" of {item['function']}" * (item["function"] != frame["function"]), 32)


def _left_out(canvas: Canvas, count: int, what: str) -> None:
    if count > 0:
        canvas.caption(f"and {count} {what}", "muted")
