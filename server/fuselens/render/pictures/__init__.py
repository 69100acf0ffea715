"""A view's JSON to DOT and SVG. The editors' panel and `fuselens show` both get their pictures here."""

from collections.abc import Callable

from fuselens.analysis.refusal import Refused
from fuselens.render.pictures import chain, flow, graph, iterations, matrix, stack, storage, tasks, traffic, tree
from fuselens.render.pictures.diagram import Diagram
from fuselens.render.pictures.picture import Picture, Setting
from fuselens.render.view import Json

_PICTURES: dict[str, Callable[[Json, Picture], None]] = {
    "chain": chain.draw,
    "flow": flow.draw,
    "graph": graph.draw,
    "iterations": iterations.draw,
    "matrix": matrix.draw,
    "stack": stack.draw,
    "storage": storage.draw,
    "tasks": tasks.draw,
    "traffic": traffic.draw,
    "tree": tree.draw,
}
_DIAGRAMS: dict[str, Callable[[Json], Diagram]] = {"flow": flow.whole, "graph": graph.whole, "tree": tree.whole}


def formats(view_name: str) -> tuple[str, ...]:
    return tuple(format for format, views in (("dot", _DIAGRAMS), ("svg", _PICTURES)) if view_name in views)


def draw(view_name: str, data: Json, format: str, setting: Setting | None = None) -> str:
    if format not in formats(view_name):
        raise Refused(f"the view `{view_name}` has no {format} form")
    setting = setting or Setting()
    if format == "dot":
        return _DIAGRAMS[view_name](data).dot([setting.source, *setting.caveats])
    picture = Picture(setting)
    _PICTURES[view_name](data, picture)
    return picture.svg()
