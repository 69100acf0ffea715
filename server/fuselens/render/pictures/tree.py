"""The syntax tree: from the top down if that fits, and else as an outline."""

from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Canvas, Pen, Target
from fuselens.render.pictures.diagram import Diagram, Edge, Node
from fuselens.render.pictures.labels import focus, shorten, text_width, window
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

MAX_NODES = 1000
_MOST_LAID_OUT = 60
_ROW, _INDENT = 18, 16


def whole(data: Json) -> Diagram:
    nodes = data["nodes"]
    parents = {node["parent"] for node in nodes}
    shapes = {True: "round", False: "box"}
    return Diagram(
        "tree",
        [
            Node(
                node["id"], shorten(node["label"], 24), shape=shapes[node["id"] in parents], target=_target(data, node)
            )
            for node in nodes
        ],
        [Edge(node["parent"], node["id"]) for node in nodes if node["parent"] is not None],
        ordered=True,
    )


def draw(data: Json, picture: Picture) -> None:
    nodes = data["nodes"]
    picture.title("Syntax tree", f"Syntax tree, {counted(len(nodes), 'node')}")
    picture.explain("Under each node are its parts, in order. A word with @ names a kind of statement or operation.")
    if len(nodes) <= _MOST_LAID_OUT and (diagram := whole(data)).width <= picture.body.width:
        diagram.draw(picture.body)
        return
    shown = window(range(len(nodes)), focus(data), MAX_NODES)
    if len(shown) < len(nodes):
        picture.caveat(f"Only {len(shown):,} of the nodes are drawn; the text and DOT forms have all.")
    _draw_outline(picture.body, data, shown)


def _target(data: Json, node: Json) -> Target:
    number = node["id"]
    return Target(node.get("line"), node.get("column"), "", number == data.get("current"), number == focus(data))


def _draw_outline(canvas: Canvas, data: Json, shown: range) -> None:
    nodes, depths = data["nodes"], list[int]()
    for node in nodes:
        depths.append(0 if node["parent"] is None else depths[node["parent"]] + 1)
    parents, shallowest = {node["parent"] for node in nodes}, min(depths[number] for number in shown)
    # Where each parent's line down to its children has got to.
    reached: dict[int, float] = {}
    line = None
    for row, number in enumerate(shown):
        node, x, y = nodes[number], (depths[number] - shallowest + 1) * _INDENT, (row + 0.5) * _ROW
        if node["parent"] is not None:
            trunk = x - _INDENT + 4
            canvas.path([(trunk, reached.get(node["parent"], 0)), (trunk, y), (x - 4, y)], Pen("muted", width=0.7))
            reached[node["parent"]] = y
        reached[number] = y + _ROW / 2
        label, target = shorten(node["label"], 48), _target(data, node)
        with canvas.item(target):
            canvas.row(x - 3, y - _ROW / 2, text_width(label) + 6, _ROW, target.focus)
            canvas.text(x, y, label, "blue" if number in parents else "")
            if target.line and target.line != line:
                canvas.text(x + text_width(label) + 16, y, f"line {target.line}", "muted")
                line = target.line
