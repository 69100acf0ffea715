"""The dependence graph, with its contours and incompatible operators marked."""

from collections import defaultdict

from fuselens.render.pictures.canvas import Canvas, Pen
from fuselens.render.pictures.diagram import Cluster, Diagram, Edge, Node
from fuselens.render.pictures.labels import counted, shorten, window
from fuselens.render.view import Json

# Past these, a picture is a thicket and its layout takes seconds.
MAX_OPERATORS = 60
MAX_EDGES = 120

# Where arcs of several kinds join two operators, the first kind here gives the pen.
_PENS = {
    "control": Pen("green"),
    "flow": Pen("blue"),
    "anti": Pen("muted", "5 3"),
    "output": Pen("muted", "1.5 3"),
}
_CONTOUR = Pen("orange", "4 3")
_INCOMPATIBLE = Pen("purple", width=2)


def dot(data: Json) -> str:
    return _diagram(data, data["operators"]).dot()


def svg(data: Json) -> str:
    operators = data["operators"]
    shown = _drawable(data)
    diagram = _diagram(data, shown)
    canvas = Canvas("Dependence graph")
    counts = [(len(operators), "operator"), (len(data["arcs"]), "arc"), (len(data["contours"]), "contour")]
    canvas.caption(", ".join(counted(*count) for count in counts), bold=True)
    if len(shown) < len(operators):
        canvas.caption(
            f"Operators {shown[0]['id']} to {shown[-1]['id']} are drawn; the DOT form has them all.", "muted"
        )
    used = {edge.pen for edge in diagram.edges} | {node.pen for node in diagram.nodes}
    canvas.legend(
        [(kind, pen) for kind, pen in _PENS.items() if pen in used],
        [(f"incompatible with {data.get('current')}", _INCOMPATIBLE)] if _INCOMPATIBLE in used else [],
    )
    diagram.draw(canvas)
    return canvas.svg()


def _drawable(data: Json) -> list[Json]:
    """As many operators around the cursor as the limits allow."""
    ids = [operator["id"] for operator in data["operators"]]
    pairs = {(arc["from"], arc["to"]) for arc in data["arcs"]}
    size = MAX_OPERATORS
    while True:
        positions = window(ids, data.get("current"), size)
        inside = {ids[position] for position in positions}
        if sum(tail in inside and head in inside for tail, head in pairs) <= MAX_EDGES:
            return [data["operators"][position] for position in positions]
        size = size * 4 // 5


def _diagram(data: Json, operators: list[Json]) -> Diagram:
    ids = {operator["id"] for operator in operators}
    excluded = defaultdict(list)
    for first, second in data["exclusive"]:
        excluded[first].append(second)
        excluded[second].append(first)
    joining = defaultdict(list)
    for arc in data["arcs"]:
        if arc["from"] in ids and arc["to"] in ids:
            joining[arc["from"], arc["to"]].append(arc)
    contours = [[member for member in contour if member in ids] for contour in data["contours"]]
    return Diagram(
        "dependences",
        [_node(operator, sorted(excluded[operator["id"]]), data.get("current")) for operator in operators],
        [_edge(arcs) for arcs in joining.values()],
        [Cluster("contour", members, _CONTOUR) for members in contours if members],
    )


def _node(operator: Json, excluded: list[int], current: int | None) -> Node:
    number, text = operator["id"], operator["text"]
    note = f"excludes {', '.join(map(str, excluded))}" if excluded else ""
    return Node(
        number,
        str(number) if text in ("", str(number)) else f"{number}: {shorten(text, 32)}",
        shorten(note, 24),
        "test" if operator.get("logical") else "box",
        _INCOMPATIBLE if current in excluded else Pen("muted"),
        operator["line"],
        f"line {operator['line']}: {text} (weight {operator['weight']}) {note}",
        number == current,
    )


def _edge(arcs: list[Json]) -> Edge:
    """One arrow for all the arcs from one operator to another."""
    kinds = {arc["kind"] for arc in arcs}
    kind = next((kind for kind in _PENS if kind in kinds), "flow")
    labels = dict.fromkeys(_label(arc) for arc in arcs if arc["kind"] == kind)
    tip = "; ".join(dict.fromkeys(f"{arc['kind']} {_label(arc)}" for arc in arcs))
    return Edge(arcs[0]["from"], arcs[0]["to"], shorten(", ".join(filter(None, labels)), 18), _PENS[kind], tip)


def _label(arc: Json) -> str:
    distance = arc.get("distance")
    parts = distance if isinstance(distance, list) else [distance]
    carried = f" ({', '.join(map(str, parts))})" if any(part not in (None, 0, "0", "=") for part in parts) else ""
    return f"{arc.get('label') or arc.get('variable') or ''}{carried}".strip()
