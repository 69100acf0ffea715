"""Boxes and arrows, written as DOT or laid out by Graphviz and drawn on a canvas."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fuselens.render.pictures.canvas import COLOURS, POSSIBLE, Canvas, Pen, Point, Target
from fuselens.render.pictures.labels import LINE_HEIGHT, one_line, text_width

_POINTS_PER_INCH = 72
_CORNER = 10
_DOT_SHAPES = {"box": "box", "test": "hexagon", "round": "ellipse", "point": "point"}
_Attributes = dict[str, object]


@dataclass(frozen=True)
class Node:
    id: object
    label: str
    note: str = ""
    """The note is drawn as a second, fainter line."""
    shape: str = "box"
    """The other shapes are `test`, `round` and `point`."""
    pen: Pen = field(default_factory=lambda: Pen("muted"))
    target: Target = field(default_factory=Target)


@dataclass(frozen=True)
class Edge:
    tail: object
    head: object
    label: str = ""
    pen: Pen = field(default_factory=lambda: Pen("muted"))
    tip: str = ""
    upward: bool = False
    """The layout puts its head above its tail."""


@dataclass(frozen=True)
class Cluster:
    label: str
    members: Sequence[object]
    pen: Pen


@dataclass(frozen=True)
class Diagram:
    name: str
    nodes: Sequence[Node]
    edges: Sequence[Edge]
    clusters: Sequence[Cluster] = ()
    ordered: bool = False
    """A node's successors keep the order of its edges, from left to right."""

    def dot(self, remarks: Sequence[str] = ()) -> str:
        """The remarks stand under the graph."""
        defaults = 'node [fontname="monospace"]; edge [fontname="monospace"]'
        if label := "\n".join(filter(None, remarks)).replace("`", ""):
            defaults += f"; graph {_list({'label': label, 'fontname': 'monospace'})}"
        return self._source(defaults, _node, _edge, _cluster)

    @property
    def width(self) -> float:
        return _numbers(self._layout["bb"])[2]

    def draw(self, canvas: Canvas) -> None:
        """Draws the diagram under all that is on the canvas so far."""
        if not self.nodes:
            return
        layout = self._layout
        base = canvas.bottom + _numbers(layout["bb"])[3]

        def place(position: str) -> Point:
            x, y = _numbers(position)
            return x, base - y

        objects = {item["name"]: item for item in layout["objects"]}
        for index, cluster in enumerate(self.clusters):
            left, low, right, high = _numbers(objects[f"cluster{index}"]["bb"])
            canvas.box(left, base - high, right - left, high - low, cluster.pen, tint=0.06, radius=8)
            canvas.text(left + 6, base - high + 9, cluster.label, cluster.pen.role)
        for route in layout.get("edges", ()):
            _draw_edge(canvas, self.edges[int(route["id"])], route, place)
        for node in self.nodes:
            draw_node(canvas, node, *place(objects[str(node.id)]["pos"]), size_of(node)[0])

    @cached_property
    def _layout(self) -> dict[str, Any]:
        """Graphviz gets sizes and no text, so that the result does not depend on the fonts installed."""
        import pygraphviz

        spacing = "nodesep=0.25; ranksep=0.3; edge [arrowsize=0.6]"
        source = self._source(spacing, _node_size, _edge_size, lambda _: {"margin": 18})
        layout: dict[str, Any] = json.loads(pygraphviz.AGraph(string=source).draw(format="json0", prog="dot"))
        return layout

    def _source(
        self,
        defaults: str,
        of_node: Callable[[Node], _Attributes],
        of_edge: Callable[[Edge], _Attributes],
        of_cluster: Callable[[Cluster], _Attributes],
    ) -> str:
        lines = [defaults, *(["ordering=out"] if self.ordered else [])]
        lines += [f"{_quote(node.id)} {_list(of_node(node))}" for node in self.nodes]
        for index, cluster in enumerate(self.clusters):
            members = "; ".join(map(_quote, cluster.members))
            lines.append(f"subgraph cluster{index} {{ graph {_list(of_cluster(cluster))}; {members} }}")
        for index, edge in enumerate(self.edges):
            attributes = {"id": index, **of_edge(edge)}
            upper, lower = (edge.head, edge.tail) if attributes.get("dir") == "back" else (edge.tail, edge.head)
            lines.append(f"{_quote(upper)} -> {_quote(lower)} {_list(attributes)}")
        return f"digraph {_quote(self.name)} {{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


class _Markup(str):
    """An attribute's value that DOT must not take as plain text."""


def _quote(value: object) -> str:
    if isinstance(value, _Markup):
        return f"<{value}>"
    lines = (one_line(line) for line in str(value).split("\n"))
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def _list(attributes: _Attributes) -> str:
    return "[" + ", ".join(f"{name}={_quote(value)}" for name, value in attributes.items()) + "]"


def _stroke(pen: Pen) -> _Attributes:
    return {"color": COLOURS[pen.role][0], **({"style": "dashed"} if pen.dashes else {})}


def _node(node: Node) -> _Attributes:
    label = f"{node.label}\n{node.note}" if node.note else node.label
    return {"label": label, "shape": _DOT_SHAPES[node.shape], **_stroke(node.pen)}


def _edge(edge: Edge) -> _Attributes:
    # Only a possible arc needs its tooltip to be understood.
    notes = {"label": edge.label, "tooltip": edge.tip if edge.pen == POSSIBLE else ""}
    return {**{name: text for name, text in notes.items() if text}, **_stroke(edge.pen)}


def _cluster(cluster: Cluster) -> _Attributes:
    return {"label": cluster.label, **_stroke(cluster.pen)}


def size_of(node: Node) -> Point:
    if node.shape == "point":
        return 8, 8
    padding = 16 if node.shape == "box" else 2 * _CORNER + 8
    return max(text_width(node.label), text_width(node.note)) + padding, LINE_HEIGHT * (2 if node.note else 1) + 10


def _node_size(node: Node) -> _Attributes:
    width, height = (size / _POINTS_PER_INCH for size in size_of(node))
    return {"label": "", "shape": "box", "fixedsize": "true", "width": width, "height": height}


def _edge_size(edge: Edge) -> _Attributes:
    direction: _Attributes = {"dir": "back" if edge.upward else "forward"}
    if not edge.label:
        return direction
    size = f'width="{text_width(edge.label) + 6:.0f}" height="{LINE_HEIGHT}"'
    return direction | {"label": _Markup(f'<table fixedsize="true" {size} border="0"><tr><td></td></tr></table>')}


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _draw_edge(canvas: Canvas, edge: Edge, route: dict[str, str], place: Callable[[str], Point]) -> None:
    if "pos" not in route:
        return
    tip, *spline = route["pos"].split()
    points = [place(point) for point in spline]
    with canvas.item(Target(tip=edge.tip)):
        canvas.curve(points, edge.pen)
        canvas.arrowhead(points[0 if tip.startswith("s,") else -1], place(tip[2:]), edge.pen.role)
        if edge.label:
            canvas.text(*place(route["lp"]), edge.label, edge.pen.role, "middle")


def draw_node(canvas: Canvas, node: Node, x: float, y: float, width: float) -> None:
    height = size_of(node)[1]
    left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    pen = Pen("blue", width=2.5) if node.target.current or node.target.focus else node.pen
    tint = 0.08 if pen.role == "muted" else 0.18
    with canvas.item(node.target):
        if node.shape == "point":
            canvas.dot(x, y, pen.role, width / 2)
            return
        if node.shape == "test":
            upper = [(left, y), (left + _CORNER, top), (right - _CORNER, top)]
            canvas.polygon([*upper, (right, y), (right - _CORNER, bottom), (left + _CORNER, bottom)], pen, tint)
        else:
            canvas.box(left, top, width, height, pen, tint, height / 2 if node.shape == "round" else 3)
        canvas.text(x, top + 5 + LINE_HEIGHT / 2, node.label, anchor="middle")
        if node.note:
            canvas.text(x, bottom - 5 - LINE_HEIGHT / 2, node.note, node.pen.role, "middle")
