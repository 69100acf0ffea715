"""Lifetimes as bars along the source lines, packed into the cells that they share."""

from collections import defaultdict
from collections.abc import Mapping

from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Canvas, Pen
from fuselens.render.pictures.labels import CHARACTER_WIDTH, shorten, text_width
from fuselens.render.view import Json

_WIDTH = 420
_LANE = 26
_ROLES = ("blue", "green", "purple", "orange")


def svg(data: Json) -> str:
    canvas = Canvas("Lifetimes")
    scopes = [scope for scope in data["scopes"] if scope["live"]]
    if not scopes:
        canvas.caption("This function has no local storage to share.", "muted")
        return canvas.svg()
    cells = f"{counted(data['cells_before'], 'cell')} as written, {data['cells_after']} when shared"
    canvas.caption(f"{cells} (lower bound {data['lower_bound']})", bold=True)
    canvas.caption("A bar is a value's life. Bars in one row can share storage.", "muted")

    by_cell = defaultdict(list)
    for scope in scopes:
        by_cell[scope["cell"]].append(scope)
    bands = [(_band_name(members), members) for _, members in sorted(by_cell.items())]
    # Only the lines where a life starts or ends get a column, which keeps a long function narrow.
    lines = sorted({line for scope in scopes for stretch in scope["live"] for line in stretch})
    step = max(text_width(str(lines[-1])) + 8, min(90, _WIDTH / len(lines)))
    left = max(text_width(name) for name, _ in bands) + 16
    columns = {line: left + step * (place + 0.5) for place, line in enumerate(lines)}
    right = left + step * len(lines)

    y = canvas.bottom + 8
    canvas.text(0, y, "line", "muted")
    for line, x in columns.items():
        with canvas.item(line):
            canvas.text(x, y, str(line), "muted", "middle")
    y += 12
    for name, members in bands:
        canvas.rule((0, y), (right, y))
        y = _draw_band(canvas, name, members, columns, step, y)
    canvas.rule((0, y), (right, y))
    return canvas.svg()


def _band_name(members: list[Json]) -> str:
    largest = max(members, key=lambda scope: scope["size"])
    extent = f"[{largest.get('size_text') or largest['size']}]" if largest["size"] > 1 else ""
    return shorten(f"{largest.get('type') or 'cell'}{extent}", 20)


def _draw_band(
    canvas: Canvas, name: str, members: list[Json], columns: Mapping[int, float], step: float, top: float
) -> float:
    """Arrays that are packed side by side get a lane each. Returns the band's lower edge."""
    cuts = sorted({scope["offset"] + end for scope in members for end in (0, max(1, scope["size"]))})
    height = _LANE * (len(cuts) - 1) + 4
    canvas.text(0, top + height / 2, name)
    for place, scope in enumerate(members):
        upper, lower = (top + 4 + _LANE * cuts.index(scope["offset"] + end) for end in (0, max(1, scope["size"])))
        for first, last in scope["live"]:
            x = columns[first] + 1
            width = max(columns[last] - x - 1, step / 2)
            with canvas.item(scope["line"], f"{scope['name']}: lines {first} to {last}"):
                canvas.box(x, upper, width, lower - upper - 4, Pen(_ROLES[place % len(_ROLES)]), tint=0.22)
                label = shorten(scope["name"], (width - 2) / CHARACTER_WIDTH)
                canvas.text(x + width / 2, (upper + lower - 4) / 2, label, anchor="middle")
    return top + height
