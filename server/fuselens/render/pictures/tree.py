"""The syntax tree."""

from fuselens.analysis.refusal import Refused
from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Canvas
from fuselens.render.pictures.diagram import Diagram, Edge, Node
from fuselens.render.pictures.labels import shorten
from fuselens.render.view import Json

MAX_NODES = 1000


def dot(data: Json) -> str:
    return _diagram(data["nodes"]).dot()


def svg(data: Json) -> str:
    nodes = data["nodes"]
    if len(nodes) > MAX_NODES:
        raise Refused(f"the tree has {len(nodes)} nodes, and at most {MAX_NODES} are drawn; use the text or DOT form")
    canvas = Canvas("Syntax tree")
    canvas.caption(f"Syntax tree, {counted(len(nodes), 'node')}", bold=True)
    _diagram(nodes).draw(canvas)
    return canvas.svg()


def _diagram(nodes: list[Json]) -> Diagram:
    parents = {node["parent"] for node in nodes}
    shapes = {True: "round", False: "box"}
    return Diagram(
        "tree",
        [Node(node["id"], shorten(node["label"], 24), shape=shapes[node["id"] in parents]) for node in nodes],
        [Edge(node["parent"], node["id"]) for node in nodes if node["parent"] is not None],
        ordered=True,
    )
