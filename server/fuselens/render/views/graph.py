"""The dependence graph, with its contours and incompatible operators."""

from collections import defaultdict

from fuselens.analysis.graph import wording
from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.certainty import weighed
from fuselens.analysis.graph.dependences import dependence_graph
from fuselens.analysis.graph.exclusion import incompatible_pairs, why_undefined
from fuselens.analysis.operators import operators
from fuselens.analysis.subject import Subject
from fuselens.render import listing
from fuselens.render.verdicts import witness_json
from fuselens.render.view import Json, View, ViewRequest


def data(subject: Subject, request: ViewRequest) -> Json:
    numbers = [operator.number for operator in operators(subject)]
    pairs = dict.fromkeys((arc.source, arc.sink) for arc in dependence_graph(subject).arcs())
    return {
        **listing.operators_json(subject, request),
        "arcs": [_arc_json(subject, arc, numbers) for pair in pairs for arc in weighed(subject, *pair)],
        **listing.contours_json(subject),
        "exclusive": [[numbers[first], numbers[second]] for first, second in incompatible_pairs(subject)],
        "branches": listing.branches_json(subject),
        "note": why_undefined(subject) or None,
    }


def _arc_json(subject: Subject, arc: Arc, numbers: list[int]) -> Json:
    return {
        "from": numbers[arc.source],
        "to": numbers[arc.sink],
        "kind": arc.kind,
        "distance": list(arc.distance) or None,
        "variable": arc.variable or None,
        "label": None if arc.branch is None else f"{numbers[arc.source]}.{arc.branch}",
        "assumption": arc.assumption and arc.assumption.text,
        "exact": arc.exact,
        "condition": arc.condition or None,
        "witness": witness_json(subject.function, arc.witness) if arc.witness and any(arc.distance) else None,
    }


def text(graph: Json) -> str:
    rivals = defaultdict(list)
    for first, second in graph["exclusive"]:
        rivals[first].append(second)
    exclusive = [f"{first} with {wording.ranges(others)}" for first, others in rivals.items()]
    return listing.sections(
        listing.operators_text(graph),
        ("Arcs", listing.table([_arc_row(arc) for arc in graph["arcs"]], right=1) or ["none"]),
        listing.contours_text(graph),
        ("Incompatible pairs", exclusive or [graph["note"] or "none"]),
        listing.branches_text(graph),
    )


def _arc_row(arc: Json) -> tuple[object, ...]:
    return (
        arc["from"],
        f"→ {arc['to']}",
        arc["kind"],
        arc["label"] or arc["variable"] or "",
        f"distance {wording.distance(arc['distance'])}" if arc["distance"] else "",
        "" if arc["exact"] else f"possible{',' if arc['assumption'] else ':'} {arc['condition']}",
    )


VIEW = View("graph", "the dependence graph, with contours and incompatible operators", data, {"text": text})
