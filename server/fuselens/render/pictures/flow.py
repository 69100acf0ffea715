"""The control-flow graph, with the bit width of each step's result."""

from collections import defaultdict

from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Target
from fuselens.render.pictures.column import draw_column
from fuselens.render.pictures.diagram import Diagram, Edge, Node
from fuselens.render.pictures.labels import focus, shorten, window
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

MAX_STEPS = 500
_MOST_LAID_OUT = 30

_SHAPES = {"start": "round", "stop": "round", "branch": "test", "merge": "point"}


def whole(data: Json) -> Diagram:
    edges = [Edge(edge["from"], edge["to"], shorten(edge["label"] or "", 16)) for edge in data["edges"]]
    return Diagram("flow", [_node(data, node, 40) for node in data["nodes"]], edges)


def draw(data: Json, picture: Picture) -> None:
    steps = [node for node in data["nodes"] if node["kind"] != "merge"]
    picture.title("Control-flow graph", "Which statement can run after which")
    picture.explain("A pointed box is a test. Under a statement are its line and the bits that its result needs.")
    picture.explain("A loop's header has the bits of its index. Where a range is not known, they are the type's.")
    if len(steps) <= _MOST_LAID_OUT and (diagram := whole(data)).width <= picture.body.width:
        diagram.draw(picture.body)
        return
    shown = [steps[place] for place in window([node["id"] for node in steps], focus(data), MAX_STEPS)]
    if len(shown) < len(steps):
        picture.caveat(
            f"Only {len(shown)} of {len(steps)} steps, and the arrows between them, are drawn; the DOT form has all."
        )
    draw_column(picture.body, [_node(data, node, 60) for node in shown], _direct(data, {node["id"] for node in shown}))
    picture.explain("Arrows on the right jump ahead, and those on the left jump back.")


def _direct(data: Json, ids: set[int]) -> list[Edge]:
    """One edge for each two steps, without the merge points between them."""
    merges = {node["id"] for node in data["nodes"] if node["kind"] == "merge"}
    onward = {edge["from"]: edge["to"] for edge in data["edges"] if edge["from"] in merges}
    labels = defaultdict(list)
    for edge in data["edges"]:
        if edge["from"] in ids and (head := onward.get(edge["to"], edge["to"])) in ids:
            labels[edge["from"], head].append(edge["label"] or "")
    return [Edge(*ends, shorten(", ".join(own), 16), tip=", ".join(own)) for ends, own in labels.items()]


def _node(data: Json, node: Json, columns: int) -> Node:
    text, number = node["text"] or node["kind"], node["id"]
    notes = [f"line {node['line']}" * bool(node["line"]), counted(node["bits"], "bit") * bool(node["bits"])]
    target = Target(node["line"], node.get("column"), text, number == data["current"], number == focus(data))
    shape = _SHAPES.get(node["kind"], "box")
    return Node(number, shorten(text, columns), ", ".join(filter(None, notes)), shape, target=target)
