"""A row of dots for each loop and an arrow for each dependence, as written and after the shift."""

from collections import defaultdict

from fuselens.render.listing import axis
from fuselens.render.pictures.canvas import DEPENDENCE_MEANINGS, DEPENDENCE_PENS, POSSIBLE, Canvas, Pen, Point, Target
from fuselens.render.pictures.labels import CHARACTER_WIDTH, shorten, text_width
from fuselens.render.pictures.orders import draw_order, explain_orders
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

_STEP, _LEAST_STEP = 32, 18
_ROW = 44
_BACKWARD = Pen("red", width=1.8)


def draw(data: Json, picture: Picture) -> None:
    groups, nests, canvas = data["groups"], data["nests"], picture.body
    if not (groups or nests):
        picture.title("Iterations", "This function has no neighbouring loops to fuse, and no nest to reorder.")
        return
    questions = ["which loops can run as one" * bool(groups), "a faster order for a nest" * bool(nests)]
    picture.title("Iterations", ", and ".join(filter(None, questions)).capitalize())
    picture.caveat("A dot is an iteration. Only a few are drawn, as if the sizes were small.")
    line = picture.setting.line
    nearest = None if line is None else min([*nests, *groups], key=lambda one: abs(one["line"] - line))
    for order in nests:
        with canvas.item(Target(focus=order is nearest)):
            draw_order(canvas, order)
    for group in groups:
        shifts = _shifts(group)
        with canvas.item(Target(focus=group is nearest)):
            with canvas.item(Target(group["line"])):
                lines = ", ".join(str(loop["line"]) for loop in group["loops"])
                canvas.caption(f"Loops on lines {lines}. {group['message']}", bold=True)
            _draw_rows(canvas, group, "As written", [0] * len(shifts))
            if group["fusable"] and any(shifts):
                _draw_rows(canvas, group, "After the shift", shifts)
    if nests:
        explain_orders(nests, picture)
    _explain([arrow for group in groups for arrow in group["arrows"]], picture)


def _explain(arrows: list[Json], picture: Picture) -> None:
    if not arrows:
        return
    picture.explain("An arrow points to an iteration that must wait. Fused loops run one column after another.")
    for kind, pen in DEPENDENCE_PENS.items():
        if any(arrow["kind"] == kind and not arrow["condition"] for arrow in arrows):
            picture.explain(DEPENDENCE_MEANINGS[kind], arrow=pen)
    if any(arrow["to"][1] < arrow["from"][1] and not arrow["condition"] for arrow in arrows):
        picture.explain("backward: it waits for a later column, so fusion needs a shift, if one helps", arrow=_BACKWARD)
    causes: dict[str, dict[str, None]] = defaultdict(dict)
    for arrow in (arrow for arrow in arrows if arrow["condition"]):
        causes[arrow["condition"]][arrow["variable"]] = None
    if causes:
        picture.explain("possible: it could not be ruled out", arrow=POSSIBLE)
        picture.reasons({cause: [*names] for cause, names in causes.items()})


def _draw_rows(canvas: Canvas, group: Json, heading: str, shifts: list[int]) -> None:
    loops = group["loops"]
    # Both pictures of a group have one axis, so that the shift shows.
    values = axis((loop, shift) for loop, moved in zip(loops, _shifts(group), strict=True) for shift in (0, moved))
    least = max(_LEAST_STEP, *(text_width(str(value)) + 8 for value in values))
    names = [
        shorten(loop["text"], max(16, min(36, (canvas.width - least * len(values)) / CHARACTER_WIDTH - 3)))
        for loop in loops
    ]
    notes = [f"line {loop['line']}{_moved(shift)}" for loop, shift in zip(loops, _shifts(group), strict=True)]
    left, top = max(map(text_width, ["After the shift", *names, *notes])) + 24, canvas.bottom + 10
    step = max(least, min(_STEP, (canvas.width - left) / len(values)))
    columns = {value: left + place * step for place, value in enumerate(values)}

    def place(row: int, value: int) -> Point:
        return columns[value + shifts[row]], top + 26 + row * _ROW

    canvas.text(0, top, heading, "muted", bold=True)
    for value, x in columns.items():
        canvas.text(x, top, str(value), "muted", "middle")
        canvas.rule((x, top + 10), (x, top + 36 + (len(loops) - 1) * _ROW))

    arrows = {(*arrow["from"], *arrow["to"]): arrow for arrow in sorted(group["arrows"], key=_prominence)}
    drawn = [(place(*arrow["from"]), place(*arrow["to"]), arrow) for arrow in arrows.values()]
    for start, end, arrow in sorted(drawn, key=lambda entry: entry[1][0] < entry[0][0]):
        # An arrow along a row, or past one, bows so as to miss the dots on its way.
        rows_apart = arrow["to"][0] - arrow["from"][0]
        tip = f"{arrow['kind']} dependence on {arrow['variable']}"
        pen = _BACKWARD if end[0] < start[0] else DEPENDENCE_PENS[arrow["kind"]]
        if condition := arrow["condition"]:
            tip, pen = f"possible {tip}: {condition.replace('`', '')}", POSSIBLE
        with canvas.item(Target(tip=tip)):
            canvas.arrow(start, end, pen, bend=0 if rows_apart == 1 else 10 + 2 * rows_apart, gap=5)

    for row, loop in enumerate(loops):
        y = place(row, loop["first"])[1]
        with canvas.item(Target(loop["line"], tip=loop["text"])):
            canvas.text(0, y, names[row])
            canvas.text(0, y + 15, f"line {loop['line']}{_moved(shifts[row])}", "muted")
            for value in range(loop["first"], loop["last"] + 1):
                with canvas.item(Target(tip=f"{loop['index']} = {value}")):
                    canvas.dot(*place(row, value))
    canvas.bottom += 12


def _shifts(group: Json) -> list[int]:
    """Returns each loop's shift against the first loop, as the group's message gives it."""
    delays = [loop["shift"] or 0 for loop in group["loops"]]
    return [delay - delays[0] for delay in delays]


def _moved(shift: int) -> str:
    return f", {'delayed' if shift > 0 else 'advanced'} by {abs(shift)}" if shift else ""


def _prominence(arrow: Json) -> tuple[bool, bool]:
    """Of the arrows between two dots, only one is drawn: a certain flow, if there is one."""
    return not arrow["condition"], arrow["kind"] == "flow"
