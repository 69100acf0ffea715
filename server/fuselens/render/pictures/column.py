"""A diagram as one column in its nodes' order, with jumps forward on the right and jumps back on the left.

Graphviz lets a long flow chart drift sideways without limit. This one keeps to its width and reads like the source.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate, count

from fuselens.render.pictures.canvas import Canvas, Target
from fuselens.render.pictures.diagram import Edge, Node, draw_node, size_of
from fuselens.render.pictures.labels import CHARACTER_WIDTH, shorten, text_width

_GAP = 20
_LANE = 9
_PORT = 6
_NARROWEST = 180
_PADDING = 28


def draw_column(canvas: Canvas, nodes: Sequence[Node], edges: Sequence[Edge]) -> None:
    rows = {node.id: row for row, node in enumerate(nodes)}
    back = [edge for edge in edges if rows[edge.head] <= rows[edge.tail]]
    ahead = [edge for edge in edges if rows[edge.head] > rows[edge.tail] + 1]
    fans = Counter(edge.tail for edge in ahead), Counter(edge.tail for edge in back)
    lanes = _lanes(ahead, rows, fans[0]), _lanes(back, rows, fans[1])
    stubs = [max((text_width(edge.label) for edge in side), default=0) + 14 for side in (ahead, back)]
    right_gutter, left = (stub + _LANE * max(own, default=0) for stub, own in zip(stubs, lanes, strict=True))
    width = min(max(size_of(node)[0] for node in nodes) + 12, max(_NARROWEST, canvas.width - left - right_gutter))
    heights = [size_of(node)[1] for node in nodes]
    tops = [*accumulate((height + _GAP for height in heights), initial=canvas.bottom)]
    middles = {node.id: top + height / 2 for node, top, height in zip(nodes, tops, heights, strict=False)}

    for side, own, fan, stub, x, sign in zip(
        (ahead, back), lanes, fans, stubs, (left + width, left), (1, -1), strict=True
    ):
        for edge, lane in zip(side, own, strict=True):
            out, start, end = x + sign * (stub + _LANE * lane), middles[edge.tail] + _PORT, middles[edge.head] - _PORT
            with canvas.item(Target(tip=edge.tip)):
                canvas.path([(x, start), (out, start), (out, end), (x, end)], edge.pen)
            canvas.arrowhead((out, end), (x, end), edge.pen.role)
            if edge.label:  # The labels of a `switch` would cover each other where they leave it.
                y = end - 9 if fan[edge.tail] > 1 else start + 9
                canvas.text(x + sign * 6, y, edge.label, edge.pen.role, "start" if sign > 0 else "end")
    centre = left + width / 2
    for edge in edges:
        if (row := rows[edge.head]) == rows[edge.tail] + 1:
            canvas.arrow((centre, tops[row] - _GAP), (centre, tops[row]), edge.pen)
            if edge.label:
                canvas.text(centre + 8, tops[row] - _GAP / 2, edge.label, edge.pen.role)
    for node in nodes:
        fitted = replace(node, label=shorten(node.label, (width - _PADDING) / CHARACTER_WIDTH))
        draw_node(canvas, fitted, centre, middles[node.id], width)


def _lanes(edges: Sequence[Edge], rows: dict[object, int], fans: Counter[object]) -> list[int]:
    """Each edge's lane. Short jumps lie nearest, and those to one node, or from one `switch`, share a lane."""
    keys = [("from", edge.tail) if fans[edge.tail] > 1 else ("to", edge.head) for edge in edges]
    ends: dict[Hashable, list[int]] = defaultdict(list)
    for key, edge in zip(keys, edges, strict=True):
        # Each row has two ports: edges arrive at the upper one, and leave from the lower.
        ends[key] += [2 * rows[edge.tail] + 1, 2 * rows[edge.head]]
    taken: dict[int, list[tuple[int, int]]] = defaultdict(list)
    lanes = {}
    for bundle, ports in sorted(ends.items(), key=lambda item: max(item[1]) - min(item[1])):
        first, last = min(ports), max(ports)
        lanes[bundle] = next(lane for lane in count() if all(last < low or high < first for low, high in taken[lane]))
        taken[lanes[bundle]].append((first, last))
    return [lanes[key] for key in keys]
