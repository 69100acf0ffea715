"""`show tree`: the syntax tree that the postfix form assembles to.

It has positions only for an editor, which gives a cursor, so that the trees of two files can be compared.
"""

from fuselens import ir
from fuselens.analysis.postfix import postfix_owners, postfix_words
from fuselens.analysis.subject import Subject
from fuselens.ir.postfix import assemble, label_of
from fuselens.render.listing import cursor_line, nearest, place_of
from fuselens.render.view import Json, View, ViewRequest

_DEEPEST_INDENT = 30


def _data(subject: Subject, request: ViewRequest) -> Json:
    """Parents come first, and a node's id is its place in the list."""
    words = postfix_words(subject)
    tree = assemble(words)
    nodes: list[Json] = [{"id": 0, "label": "@program", "parent": None}]
    pending = [(root, 0) for root in reversed(tree.roots)]
    owners, spans = postfix_owners(subject), dict[int, ir.Span]()
    while pending:
        node, parent = pending.pop()
        pending += [(child, len(nodes)) for child in reversed(tree.children[node])]
        if owner := owners[node]:
            spans[len(nodes)] = owner.span
        nodes.append({"id": len(nodes), "label": label_of(words[node]), "parent": parent})
    if request.offset is None:
        return {"nodes": nodes}
    for number, span in spans.items():
        nodes[number] |= place_of(subject, request, span)
    held = [(span.end - span.start, number) for number, span in spans.items() if span.holds(request.offset)]
    near = nearest(subject, request, [nodes[number] for number in spans])
    # A block holds the lines between its statements too, and starts far from them.
    current = min(held)[1] if held and nodes[min(held)[1]]["line"] == cursor_line(subject, request) else None
    return {"nodes": nodes, "current": current, "near": near if current is None else current}


def _text(data: Json) -> str:
    """Past a certain depth a number replaces further indentation, which keeps the text linear in size."""
    depths: list[int] = []
    lines = []
    for node in data["nodes"]:
        depth = 0 if node["parent"] is None else depths[node["parent"]] + 1
        depths.append(depth)
        lines.append("  " * min(depth, _DEEPEST_INDENT) + f"({depth}) " * (depth > _DEEPEST_INDENT) + node["label"])
    return "\n".join(lines) + "\n"


VIEW = View("tree", "the syntax tree, without positions", _data, {"text": _text})
