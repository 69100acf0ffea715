"""Two grids of a nest's iterations, with a line through each in the order of their visits."""

from itertools import pairwise

from fuselens.analysis.nests.sample import SIDE
from fuselens.render.pictures.canvas import Canvas, Pen, Target
from fuselens.render.pictures.labels import text_width
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

_STEP = 24
_NEXT, _JUMP = Pen("blue"), Pen("muted", "1.5 3", 0.8)


def draw_order(canvas: Canvas, order: Json) -> None:
    with canvas.item(Target(order["line"])):
        canvas.caption(f"Nest on line {order['line']}. {order['message']}", bold=True)
    canvas.caption(f"{order['rows']} runs down and {order['columns']} across.", "muted")
    top, left = canvas.bottom + 8, 0.0
    for heading, side in (("As written", order["before"]), ("After the plan", order["after"])):
        loops = f"loops: {', '.join(side['loops'])}"
        if left and left + max(text_width(loops), SIDE * _STEP) > canvas.width:
            top, left = canvas.bottom + 20, 0
        canvas.text(left, top, heading, "muted", bold=True)
        canvas.text(left, top + 16, loops)
        points = [(left + 6 + column * _STEP, top + 40 + row * _STEP) for row, column in side["visits"]]
        for start, end in pairwise(points):
            if abs(end[0] - start[0]) + abs(end[1] - start[1]) == _STEP:
                canvas.arrow(start, end, _NEXT, gap=4)
            else:
                canvas.curve([start, start, end, end], _JUMP)
        for number, (x, y) in enumerate(points, 1):
            with canvas.item(Target(tip=f"visit {number}")):
                canvas.dot(x, y, radius=2.5)
        left = max([left + text_width(loops), *(x for x, _ in points)]) + 2 * _STEP
    canvas.bottom += 16


def explain_orders(orders: list[Json], picture: Picture) -> None:
    picture.explain("in a nest: on to the iteration that runs next. Its loops are listed outermost first", arrow=_NEXT)
    picture.explain("the same, where that is further away", arrow=_JUMP)
    loops = [loop for order in orders for loop in order["after"]["loops"]]
    if any(loop.startswith("strips of ") for loop in loops):
        picture.explain("strips of i: a loop over blocks of i's values, small enough for the cache.")
    if any(" by " in loop for loop in loops):
        picture.explain("i by 4: each pass of the body does the work of four values of i.")
