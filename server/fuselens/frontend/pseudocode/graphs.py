"""A `graph` block to `ir.Graph`."""

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.draft import Draft
from fuselens.frontend.pseudocode.parsing import Parsed, field

MAX_NUMBER_DIGITS = 9


def lower_graph(parsed: Parsed, draft: Draft, block: Node) -> ir.Graph:
    graph = ir.Graph({}, [], {})

    def number(node: Node) -> int:
        written = parsed.text_of(node)
        if len(written) > MAX_NUMBER_DIGITS:
            draft.reject(parsed.span(node), f"expected a number of at most {MAX_NUMBER_DIGITS} digits")
        return int(written[:MAX_NUMBER_DIGITS])

    def operator(node: Node) -> int:
        found = number(node)
        graph.mentions.setdefault(found, []).append(parsed.span(node))
        return found

    for line in block.named_children:
        span = parsed.span(line)
        if line.type == "vertex":
            operator(line)
        elif line.type == "arc":
            source, written_branch = operator(field(line, "source")), line.child_by_field_name("branch")
            branch = number(written_branch) if written_branch else None
            targets = [operator(target) for target in line.children_by_field_name("target")]
            graph.arcs.extend(ir.GraphArc(source, target, branch, span) for target in targets)
        elif line.type == "weight":
            vertex = operator(field(line, "vertex"))
            weight = float(parsed.text_of(field(line, "value")).replace("−", "-"))
            if vertex in graph.weights:
                draft.reject(span, f"expected one weight for operator {vertex}")
            elif weight == float("inf"):
                draft.reject(span, "expected a finite weight")
            else:
                graph.weights[vertex] = int(weight) if weight.is_integer() else weight
    return graph
