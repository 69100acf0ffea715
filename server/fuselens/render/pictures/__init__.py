"""A view's JSON to DOT and SVG. The editors' panel and `fuselens show` both get their pictures here."""

from collections.abc import Callable

from fuselens.analysis.refusal import Refused
from fuselens.render.pictures import flow, graph, iterations, matrix, stack, storage, tasks, traffic, tree
from fuselens.render.view import Json

_PICTURES: dict[str, dict[str, Callable[[Json], str]]] = {
    "flow": {"dot": flow.dot, "svg": flow.svg},
    "graph": {"dot": graph.dot, "svg": graph.svg},
    "iterations": {"svg": iterations.svg},
    "matrix": {"svg": matrix.svg},
    "stack": {"svg": stack.svg},
    "storage": {"svg": storage.svg},
    "tasks": {"svg": tasks.svg},
    "traffic": {"svg": traffic.svg},
    "tree": {"dot": tree.dot, "svg": tree.svg},
}


def formats(view_name: str) -> tuple[str, ...]:
    return tuple(_PICTURES.get(view_name, ()))


def draw(view_name: str, data: Json, format: str) -> str:
    if format not in formats(view_name):
        raise Refused(f"the view `{view_name}` has no {format} form")
    return _PICTURES[view_name][format](data)
