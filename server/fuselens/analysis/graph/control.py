"""Control arcs: from a test to the operators that one of its branches makes certain and another may skip."""

from collections import defaultdict
from collections.abc import Iterator

import networkx as nx

from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.paths import Paths, paths
from fuselens.analysis.subject import Subject


def control_arcs(subject: Subject) -> Iterator[Arc]:
    routes = paths(subject)
    deciding = {step: position for position, step in routes.step_of.items() if len(routes.successors.get(step, ())) > 1}
    if not deciding:
        return
    controllers = _controllers(routes)
    for position, step in routes.step_of.items():
        # A counted loop's test is no operator, so what controls it controls its body.
        pending, seen = list(controllers[step]), set(controllers[step])
        while pending:
            test, branch = pending.pop()
            if test in deciding:
                yield Arc(deciding[test], position, "control", branch=branch)
            else:
                pending += controllers[test] - seen
                seen |= controllers[test]


def _controllers(routes: Paths) -> dict[int, set[tuple[int, int]]]:
    """For each step, the steps that it is control dependent on, each with the number of the branch."""
    leave = len(routes.steps) - 1
    reverse = nx.DiGraph((successor, step) for step, found in routes.successors.items() for successor in found)
    reverse.add_nodes_from((leave, *routes.successors))
    ending = {leave, *nx.descendants(reverse, leave)}
    for step in sorted(routes.successors, reverse=True):
        # An endless loop is taken to stop between two iterations.
        heads = [successor for successor in routes.successors[step] if successor <= step]
        if step not in ending and heads:
            reverse.add_edge(leave, heads[0])
            ending |= {heads[0], *nx.descendants(reverse, heads[0])}
    postdominator = nx.immediate_dominators(reverse, leave)
    found: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for step in routes.successors:
        for branch, controlled in enumerate(routes.successors[step], 1):
            while controlled != postdominator[step]:
                found[controlled].add((step, branch))
                controlled = postdominator[controlled]
    return found
