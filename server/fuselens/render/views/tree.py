"""`show tree`: the syntax tree that the postfix form assembles to. It has no positions, so trees can be compared."""

from fuselens.analysis.postfix import postfix_words
from fuselens.analysis.subject import Subject
from fuselens.ir.postfix import assemble, label_of
from fuselens.render.view import Json, View, ViewRequest

_DEEPEST_INDENT = 30


def _data(subject: Subject, request: ViewRequest) -> Json:
    """Parents come first, and a node's id is its place in the list."""
    words = postfix_words(subject)
    tree = assemble(words)
    nodes: list[Json] = [{"id": 0, "label": "@program", "parent": None}]
    pending = [(root, 0) for root in reversed(tree.roots)]
    while pending:
        node, parent = pending.pop()
        pending += [(child, len(nodes)) for child in reversed(tree.children[node])]
        nodes.append({"id": len(nodes), "label": label_of(words[node]), "parent": parent})
    return {"nodes": nodes}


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
