"""The dependence graph, with its contours and incompatible operators marked."""

from collections import defaultdict
from dataclasses import replace

from fuselens.analysis.graph.wording import ranges
from fuselens.plurals import counted
from fuselens.render.pictures.canvas import DEPENDENCE_MEANINGS, DEPENDENCE_PENS, POSSIBLE, Pen, Target
from fuselens.render.pictures.diagram import Cluster, Diagram, Edge, Node
from fuselens.render.pictures.labels import BRANCH_MEANING, focus, shorten
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

# Operators and arrows. Past these, a picture is a thicket; beside an editor there is room for less.
MOST_IN_ALL = 60, 120
MOST_AROUND_CURSOR = 16, 28
# Past this many arrows only the cursor's have labels; the others still have tooltips.
MOST_LABELLED = 20
# A part of a large graph shrinks to this many operators at the least, to be at most so much wider than its room.
_FEWEST, _OVERHANG = 5, 1.25
_LONGEST_LABEL = 18

# Where arcs of several kinds join two operators, the first kind here gives the pen.
_PENS = {"control": Pen("green"), **DEPENDENCE_PENS}
_MEANINGS = {
    "control": f"control: runs only on this branch; {BRANCH_MEANING}",
    **DEPENDENCE_MEANINGS,
}
_CONTOUR = Pen("orange", "4 3")
_INCOMPATIBLE = Pen("purple", width=2)

_Pairs = dict[tuple[int, int], list[Json]]


def whole(data: Json) -> Diagram:
    return _diagram(data, {operator["id"] for operator in data["operators"]}, _pairs(data))


def draw(data: Json, picture: Picture) -> None:
    counts = [
        (len(data["operators"]), "statement"),
        (len(data["arcs"]), "dependence"),
        (len(data["contours"]), "cycle"),
    ]
    picture.title("Dependence graph", ", ".join(counted(*count) for count in counts if count[0]) or "No statements")
    if data["note"]:
        picture.caveat(f"{data['note'][0].upper()}{data['note'][1:]}.")
    pairs, middle = _pairs(data), focus(data)
    ranked = _drawable(data, pairs)
    if len(ranked) < len(data["operators"]) and middle:
        # With pointers that may overlap, every statement may depend on every other, which says nothing.
        fewer = {pair: arcs for pair, arcs in pairs.items() if middle in pair or any(arc["exact"] for arc in arcs)}
        if len(fewer) < len(pairs):
            picture.caveat(f"Dependences that are only possible are drawn for statement {middle} alone.")
            pairs, ranked = fewer, _drawable(data, fewer)
    diagram = _labelled(data, ranked, pairs)
    is_part = middle and len(ranked) < len(data["operators"])
    while is_part and len(ranked) > _FEWEST and diagram.width > picture.body.width * _OVERHANG:
        ranked = ranked[: max(_FEWEST, len(ranked) - 2)]
        diagram = _labelled(data, ranked, pairs)
    if len(ranked) < len(data["operators"]):
        which = f"{len(ranked)} nearest to statement {middle}" if middle else f"first {len(ranked)}"
        picture.caveat(f"Only the {which} are drawn; the text and DOT forms have all.")
    diagram.draw(picture.body)
    _explain(data, diagram, pairs, picture)


def _explain(data: Json, diagram: Diagram, pairs: _Pairs, picture: Picture) -> None:
    used = {edge.pen for edge in diagram.edges} | {node.pen for node in diagram.nodes}
    if diagram.edges:
        picture.explain("An arrow points to a statement that must wait for the other, and names what they both use.")
    for kind, pen in _PENS.items():
        if pen in used:
            picture.explain(_MEANINGS[kind], arrow=pen)
    if any("(" in edge.label for edge in diagram.edges):
        picture.explain("In brackets: how many iterations later, outermost loop first; < is some later one, * any.")
    if diagram.clusters:
        picture.explain("cycle (contour): these depend on each other, from one iteration to the next", box=_CONTOUR)
    if _INCOMPATIBLE in used:
        picture.explain(f"never runs in the same pass as statement {data['current']}", box=_INCOMPATIBLE)
    if any("excludes" in node.note for node in diagram.nodes):
        picture.explain("excludes: it is on another branch than those, so that one pass never runs both.")
    if POSSIBLE in used:
        picture.explain("possible (?): it could not be ruled out", arrow=POSSIBLE)
        drawn, causes = {(edge.tail, edge.head) for edge in diagram.edges if edge.pen == POSSIBLE}, defaultdict(list)
        for pair in filter(drawn.__contains__, pairs):
            causes[pairs[pair][0]["condition"]].append(f"{pair[0]} → {pair[1]}")
        picture.reasons(causes)


def _pairs(data: Json) -> _Pairs:
    joining = defaultdict(list)
    for arc in data["arcs"]:
        joining[arc["from"], arc["to"]].append(arc)
    return dict(joining)


def _drawable(data: Json, pairs: _Pairs) -> list[int]:
    """Picks as many operators as the limits allow, best first: the cursor's certain neighbours in the graph, its
    possible ones, and then those in the text."""
    neighbours, certain = defaultdict(set), set()
    current = focus(data)
    for (tail, head), arcs in pairs.items():
        neighbours[tail].add(head)
        neighbours[head].add(tail)
        if current in (tail, head) and any(arc["exact"] for arc in arcs):
            certain |= {tail, head}
    most_operators, most_edges = MOST_AROUND_CURSOR if current else MOST_IN_ALL
    ids = [operator["id"] for operator in data["operators"]]
    if current:
        ids.sort(
            key=lambda one: (one != current, one not in certain, one not in neighbours[current], abs(one - current))
        )
    chosen: list[int] = []
    edges = 0
    for each in ids[:most_operators]:
        edges += sum(((each, other) in pairs) + ((other, each) in pairs) for other in chosen)
        if edges > most_edges:
            break
        chosen.append(each)
    return chosen


def _labelled(data: Json, ids: list[int], pairs: _Pairs) -> Diagram:
    diagram, middle = _diagram(data, set(ids), pairs), focus(data)
    if len(diagram.edges) <= MOST_LABELLED:
        return diagram
    edges = [edge if middle in (edge.tail, edge.head) else replace(edge, label="") for edge in diagram.edges]
    return replace(diagram, edges=edges)


def _diagram(data: Json, ids: set[int], pairs: _Pairs) -> Diagram:
    excluded = defaultdict(list)
    for first, second in data["exclusive"]:
        excluded[first].append(second)
        excluded[second].append(first)
    contours = [[member for member in contour if member in ids] for contour in data["contours"]]
    contour_of = {member: place for place, members in enumerate(contours) for member in members}
    return Diagram(
        "dependences",
        [_node(data, one, sorted(excluded[one["id"]])) for one in data["operators"] if one["id"] in ids],
        [
            _edge(arcs, tail > head and tail in contour_of and contour_of[tail] == contour_of.get(head))
            for (tail, head), arcs in pairs.items()
            if tail in ids and head in ids
        ],
        [Cluster("cycle", members, _CONTOUR) for members in contours if members],
    )


def _node(data: Json, operator: Json, excluded: list[int]) -> Node:
    number, text = operator["id"], operator["text"]
    is_bare = text in ("", str(number))
    notes = [f"line {operator['line']}" * (not is_bare), f"excludes {ranges(excluded, 2)}" * bool(excluded)]
    tip = f"line {operator['line']}: {text} (weight {operator['weight']})" + f", excludes {ranges(excluded)}" * bool(
        excluded
    )
    return Node(
        number,
        str(number) if is_bare else f"{number}: {shorten(text, 32)}",
        ", ".join(filter(None, notes)),
        "test" if operator["logical"] else "box",
        _INCOMPATIBLE if data["current"] in excluded else Pen("muted"),
        Target(operator["line"], operator["column"], tip, number == data["current"], number == focus(data)),
    )


def _edge(arcs: list[Json], upward: bool) -> Edge:
    """One arrow for all the arcs from one operator to another."""
    certain = [arc for arc in arcs if arc["exact"]]
    kinds = {arc["kind"] for arc in certain or arcs}
    kind = next((kind for kind in _PENS if kind in kinds), "flow")
    own = [arc for arc in certain or arcs if arc["kind"] == kind]
    labels = [*filter(None, dict.fromkeys(_label(arc) if certain else _name(arc) for arc in own))]
    label = ", ".join(labels)
    if len(label) > _LONGEST_LABEL and len(labels) > 1:
        label = f"{labels[0]}, …"
    tip = "; ".join(dict.fromkeys(map(_tip, arcs)))
    return Edge(
        arcs[0]["from"], arcs[0]["to"], label + "?" * (not certain), _PENS[kind] if certain else POSSIBLE, tip, upward
    )


def _tip(arc: Json) -> str:
    text = f"{arc['kind']} {_label(arc)}"
    if not arc["exact"]:
        text = f"possible {text}: {arc['condition']}"
    elif arc["witness"]:
        text += f": {arc['witness']['text']}"
    return text.replace("`", "")


def _name(arc: Json) -> str:
    return shorten(arc["label"] or arc["variable"] or "", _LONGEST_LABEL)


def _label(arc: Json) -> str:
    parts = arc["distance"] or []
    carried = f" ({', '.join(map(str, parts))})" if any(part not in (None, 0, "0", "=") for part in parts) else ""
    return f"{_name(arc)}{carried}".strip()
