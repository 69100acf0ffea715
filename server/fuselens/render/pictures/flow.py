"""The control-flow graph, with the bit width of each step's result."""

from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Canvas
from fuselens.render.pictures.diagram import Diagram, Edge, Node
from fuselens.render.pictures.labels import focus, shorten, window
from fuselens.render.view import Json

MAX_VERTICES = 200

_SHAPES = {"start": "round", "stop": "round", "branch": "test", "merge": "point"}


def dot(data: Json) -> str:
    return _diagram(data, data["nodes"]).dot()


def svg(data: Json) -> str:
    nodes = data["nodes"]
    shown = [nodes[position] for position in window([node["id"] for node in nodes], focus(data), MAX_VERTICES)]
    canvas = Canvas("Control-flow graph")
    canvas.caption("Control flow, with the bits that each result needs", bold=True)
    if len(shown) < len(nodes):
        canvas.caption(f"{len(shown)} of {len(nodes)} vertices are drawn; the DOT form has them all.", "muted")
    _diagram(data, shown).draw(canvas)
    return canvas.svg()


def _diagram(data: Json, nodes: list[Json]) -> Diagram:
    ids = {node["id"] for node in nodes}
    edges = [edge for edge in data["edges"] if edge["from"] in ids and edge["to"] in ids]
    return Diagram(
        "flow",
        [_node(node, data.get("current")) for node in nodes],
        [Edge(edge["from"], edge["to"], shorten(edge.get("label") or "", 16)) for edge in edges],
    )


def _node(node: Json, current: object) -> Node:
    text = node["text"] or node["kind"]
    return Node(
        node["id"],
        shorten(text, 40),
        counted(node["bits"], "bit") if node.get("bits") else "",
        _SHAPES.get(node["kind"], "box"),
        line=node.get("line"),
        tip=text,
        current=node["id"] == current,
    )
