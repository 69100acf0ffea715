"""The deepest chain as a cascade: each frame's bar starts where its caller's ends."""

from fuselens.render.pictures.canvas import Canvas, Pen, Target
from fuselens.render.pictures.labels import shorten, text_width
from fuselens.render.pictures.picture import Picture
from fuselens.render.stack import amount, build, size_of, where
from fuselens.render.view import Json

_ROW = 20
_MOST_FRAMES, _MOST_ARRAYS, _MOST_GAPS = 40, 8, 12


def draw(data: Json, picture: Picture) -> None:
    canvas = picture.body
    picture.title("Stack", f"{data['chain'][0]} needs {amount(data)} of stack")
    picture.caveat(f"The deepest chain of calls, estimated for {build(data)}.")
    if data["gaps"]:
        picture.caveat("It may need more: see what is not counted, below.")
    frames = data["frames"][:_MOST_FRAMES]
    labels = [_label(frame, item) for frame in frames for item in (frame, *frame["arrays"][:_MOST_ARRAYS])]
    left, used = max(map(text_width, labels)) + 24, 0
    room = max(60, canvas.width - left - text_width(f"{data['bytes']:,}+? bytes") - 8)
    scale = room / (data["bytes"] or 1)

    def row(item: Json, label: str, start: int, size: str, role: str) -> None:
        y, is_frame = canvas.bottom, "arrays" in item
        x, width = left + start * scale, max(item["bytes"] * scale, 2)
        tip = f"{item.get('type') or item['function']}, {where(item)}"
        with canvas.item(Target(item["line"], tip=tip, file=item["file"])):
            canvas.row(0, y, canvas.width, _ROW, False)
            canvas.text(0 if is_frame else 12, y + _ROW / 2, label, bold=is_frame)
            canvas.box(x, y + 2, width, _ROW - 4, Pen(role, "" if item.get("exact", True) else "3 2"), tint=0.25)
            canvas.text(x + width + 6, y + _ROW / 2, size, "" if is_frame else "muted")
        canvas.bottom = y + _ROW

    for frame in frames:
        canvas.rule((0, canvas.bottom), (canvas.width, canvas.bottom))
        row(frame, _label(frame, frame), used, f"{frame['bytes']:,} bytes", "blue")
        if frame["inlined"]:
            canvas.caption(f"with {', '.join(frame['inlined'])} inlined", "muted", indent=12)
        for array in frame["arrays"][:_MOST_ARRAYS]:
            role = "green" if array["exact"] else "orange"
            row(array, _label(frame, array), used + array["offset"], size_of(array), role)
        _left_out(canvas, len(frame["arrays"]) - _MOST_ARRAYS, "smaller arrays")
        used += frame["bytes"]
    _left_out(canvas, len(data["frames"]) - _MOST_FRAMES, "deeper frames")
    canvas.bottom += 8
    picture.explain("a function's frame, which starts where its caller's ends", box=Pen("blue"))
    arrays = [array for frame in frames for array in frame["arrays"]]
    if arrays:
        picture.explain("an array or a struct in it; those that start at one place overlap", box=Pen("green"))
    if not all(array["exact"] for array in arrays):
        picture.explain("one whose size is not known (?), or only in part", box=Pen("orange", "3 2"))
    if data["gaps"]:
        canvas.caption("Not counted", "orange", bold=True)
    for gap in data["gaps"][:_MOST_GAPS]:
        with canvas.item(Target(gap["line"], file=gap["file"])):
            canvas.caption(f"{gap['function']}, {where(gap)}: {gap['text']}")
    _left_out(canvas, len(data["gaps"]) - _MOST_GAPS, "more")


def _label(frame: Json, item: Json) -> str:
    if item is frame:
        return shorten(frame["function"], 32)
    return shorten(item["name"] + f" of {item['function']}" * (item["function"] != frame["function"]), 32)


def _left_out(canvas: Canvas, count: int, what: str) -> None:
    if count > 0:
        canvas.caption(f"and {count} {what}", "muted")
