"""The control-flow graph, with the bit width of each step's result."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from fuselens import ir
from fuselens.analysis.flow import Role, Step
from fuselens.analysis.graph.paths import Paths, paths
from fuselens.analysis.operators import by_node
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.widths.results import Result, index_results, results, widest
from fuselens.render import listing
from fuselens.render.view import Json, View, ViewRequest

_KINDS = {Role.ENTRY: "start", Role.EXIT: "stop", Role.TEST: "branch"}


def data(subject: Subject, request: ViewRequest) -> Json:
    if subject.function.graph:
        raise Refused("a `graph` block has dependences but no control flow")
    routes = paths(subject)
    shown = [step for step in routes.steps if _is_vertex(routes, step)]
    edges = list(_edges(subject, shown))
    entries = Counter(head for _, head, _ in edges)
    nodes: list[Json] = []
    links: list[Json] = []
    own: dict[Step, int] = {}
    door: dict[Step, int] = {}
    for step in shown:
        door[step] = len(nodes) + 1
        if entries[step] > 1:
            nodes.append({"id": door[step], "kind": "merge", "text": "", "line": None, "bits": None})
            links.append({"from": door[step], "to": door[step] + 1, "label": None})
        own[step] = len(nodes) + 1
        nodes.append({"id": own[step], **_node_json(subject, request, routes, step)})
    links += [{"from": own[tail], "to": door[head], "label": label} for tail, head, label in edges]
    placed = [step for step in shown if step.statement]
    held = [step for step in placed if request.offset is not None and _span(subject, step).holds(request.offset)]
    return {
        "nodes": nodes,
        "edges": sorted(links, key=lambda link: link["from"]),
        "current": own[held[-1]] if held else None,
        "near": own[held[-1]] if held else listing.nearest(subject, request, nodes),
    }


def _is_vertex(routes: Paths, step: Step) -> bool:
    """Whether the step is drawn.

    A counted loop's header is one vertex, and labels, pragmas and bare declarations get none.
    """
    return step.role in _KINDS or bool(routes.bits[step.number])


def _edges(subject: Subject, shown: list[Step]) -> Iterator[tuple[Step, Step, str | None]]:
    vertices = set(shown)
    for step in shown:
        ways = step.successors
        for branch, head in enumerate(ways):
            label = _label(subject, step, head, branch) if len(ways) > 1 else None
            while head not in vertices:
                head = head.successors[0]
            yield step, head, label


def _label(subject: Subject, step: Step, head: Step, branch: int) -> str | None:
    if isinstance(step.statement, ir.Switch):
        cased = isinstance(head.statement, ir.Case) and step.statement.span.covers(head.statement.span)
        return ir.excerpt(subject.function, head.statement.span).rstrip(": ") if head.statement and cased else "no case"
    # `until c` goes on while its hidden negation holds.
    until = isinstance(step.statement, ir.DoWhile) and subject.function.language is ir.Language.PSEUDOCODE
    return ("yes", "no")[branch ^ until] if step.role is Role.TEST else None


def _span(subject: Subject, step: Step) -> ir.Span:
    evaluated = step.node or step.statement
    if evaluated and (operator := by_node(subject).get(evaluated)):
        return operator.span
    return step.statement.header if isinstance(step.statement, ir.Loop) else ir.Span(-1, -1)


def _node_json(subject: Subject, request: ViewRequest, routes: Paths, step: Step) -> Json:
    kind = _KINDS.get(step.role, "data")
    if step.statement is None:
        return {"kind": kind, "text": kind, "line": None, "bits": None}
    operator, span = by_node(subject).get(step.node or step.statement), _span(subject, step)
    if step.number in routes.headers and isinstance(step.statement, ir.For):
        found = index_results(subject, step.statement)
    else:
        found = results(subject, step.statement, step.node)
    return {
        "kind": kind,
        "text": operator.text if operator else ir.excerpt(subject.function, span, 160),
        **listing.place_of(subject, request, span),
        "bits": widest(found),
        "operator": operator.number if operator else None,
        "results": [_result_json(result) for result in found],
    }


def _result_json(result: Result) -> Json:
    low, high = (None if abs(end) == inf else end for end in result.values)
    return {"name": result.name or None, "bits": result.bits, "low": low, "high": high}


def text(flow: Json) -> str:
    onward: dict[int, list[str]] = {node["id"]: [] for node in flow["nodes"]}
    for edge in flow["edges"]:
        onward[edge["from"]].append(f"{edge['to']} ({edge['label']})" if edge["label"] else str(edge["to"]))
    rows = [
        (node["id"], node["line"] or "", _bits(node), node["kind"], ", ".join(onward[node["id"]]), _told(node))
        for node in flow["nodes"]
    ]
    return "\n".join(listing.table([("id", "line", "bits", "kind", "next", "text"), *rows], right=3)) + "\n"


def _bits(node: Json) -> object:
    return node["bits"] or ("any" if node.get("results") else "")


def _told(node: Json) -> str:
    """Describes the node, with each range that says more than its width does."""
    bounded = [each for each in node.get("results", ()) if each["name"] and None not in (each["low"], each["high"])]
    bounded = [each for each in bounded if each["high"] - each["low"] + 1 < 1 << each["bits"]]
    notes = ", ".join(f"{each['name']}: {each['low']} to {each['high']}" for each in bounded)
    return f"{node['text']}  [{notes}]" if notes else node["text"] if node["line"] else ""


VIEW = View("flow", "the control-flow graph, with the bits that each result needs", data, {"text": text})
