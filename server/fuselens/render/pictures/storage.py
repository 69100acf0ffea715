"""Lifetimes as bars along the source lines, grouped by the storage that they can share."""

from collections import defaultdict
from itertools import cycle

from fuselens.render.pictures.bars import Band, Row, draw_bars
from fuselens.render.pictures.canvas import Pen, Target
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

_SHARED = Pen("blue"), Pen("green"), Pen("purple")
_ALONE, _PINNED = Pen("muted"), Pen("orange", "3 2")


def draw(data: Json, picture: Picture) -> None:
    scopes = _by_name_and_cell(data["scopes"])
    if not scopes:
        picture.title("Lifetimes", "This function has no local storage to share.")
        return
    before, after, bound = data["cells_before"], data["cells_after"], data["lower_bound"]
    shared = f"{after:,} when shared" if after < before else "and sharing saves none"
    picture.title("Lifetimes", f"{before:,} cell{'s' * (before != 1)} as written, {shared} (lower bound {bound:,})")
    if data["estimated"]:
        picture.caveat("Sizes that are known only at run time are guessed.")

    line = picture.setting.line
    followed = [scope for scope in scopes if not scope["kept_apart"]]
    focus = None if line is None else min(followed, key=lambda scope: _remoteness(scope, line), default=None)
    by_cell, pinned = defaultdict(list), defaultdict(list)
    for scope in scopes:
        if scope["kept_apart"]:
            pinned[scope["kept_apart"].replace(f"`{scope['name']}`", "it")].append(scope)
        else:
            by_cell[scope["cell"]].append(scope)
    sharing = [members for members in by_cell.values() if len(members) > 1]
    alone = [members[0] for members in by_cell.values() if len(members) == 1]
    groups = [(_heading(members), members, pen) for members, pen in zip(sharing, cycle(_SHARED))]
    groups += [("Nothing to share with", alone, _ALONE)] if alone else []
    groups += [(f"Not shared, because {_plainly(cause)}", members, _PINNED) for cause, members in pinned.items()]
    bands = [Band(heading, [_row(one, pen, one is focus) for one in members]) for heading, members, pen in groups]
    draw_bars(picture.body, "line", bands, line)

    picture.explain("A bar spans the lines on which a value is needed. Values that are never needed at once can share.")
    if pinned:
        picture.explain("keeps its own storage, whether or not its value is needed", box=_PINNED)
    picture.explain("A cell holds one scalar or one element. Parameters and loop counters are not counted.")
    if len({scope["name"] for scope in scopes}) < len(scopes):
        picture.explain("A name has several rows where its uses are separate, and need not have the same storage.")
    ends = [end for scope in scopes for stretch in scope["live"] for end in stretch]
    if line is not None and min(ends) <= line <= max(ends):
        picture.explain("The dotted line is the cursor's.")


def _by_name_and_cell(scopes: list[Json]) -> list[Json]:
    """The scopes of a name that stay in one cell make one row."""
    rows: dict[object, Json] = {}
    for scope in scopes:
        row = rows.setdefault((scope["name"], scope["cell"], scope["offset"], scope["size"]), scope | {"live": []})
        row["live"] = sorted([*row["live"], *scope["live"]])
    return [row for row in rows.values() if row["live"]]


def _remoteness(scope: Json, line: int) -> tuple[int, int]:
    """Of the values that are live at the cursor, the shortest-lived says most about that place."""
    return min((max(first - line, line - last, 0), last - first) for first, last in scope["live"])


def _plainly(cause: str) -> str:
    return cause.replace("the address of it", "its address").replace("the type of it", "its type")


def _heading(members: list[Json]) -> str:
    largest = max(members, key=lambda scope: scope["size"])
    return f"These can share one {_declared(largest, largest['type'] or 'cell')}"


def _declared(scope: Json, name: str) -> str:
    return f"{name}[{scope['size_text']}]" if scope["size"] > 1 else name


def _row(scope: Json, pen: Pen, is_focus: bool) -> Row:
    label = _declared(scope, scope["name"]) + f" at {scope['offset']}" * bool(scope["offset"])
    first, last = scope["live"][0][0], max(end for _, end in scope["live"])
    tip = f"{scope['type']} {label}: lines {', '.join(f'{start} to {end}' for start, end in scope['live'])}"
    bars = [(start - 0.4, end + 0.4) for start, end in scope["live"]]
    figure = f"{first}–{last}" if first < last else str(first)
    return Row(label, bars, pen, figure, Target(scope["line"], tip=tip, focus=is_focus))
