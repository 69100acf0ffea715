"""Operators: the numbered statements that the graph, the matrices and the chains speak of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import assigned, named
from fuselens.limits import LimitExceeded

_LONGEST_TEXT = 160
_CLOSING_PARENTHESES = re.compile(r"(?:\s*\))*")
_COMPARISONS = ("<", "<=", ">", ">=", "!=")
_COSTS = {"": 0, ",": 0, "*": 2, "/": 8, "%": 8}
_CALL_COST = 10
_HEAVIEST = 10**15


@dataclass(frozen=True, eq=False, slots=True)
class Operator:
    position: int
    """Its index in `operators`: its row in a matrix, and its bit in a set of operators."""
    number: int
    """From 1, in source order. In a `graph` block, as written."""
    span: ir.Span
    """A whole simple statement, or the header of a branch or loop."""
    text: str
    """One line."""
    logical: bool = False
    statement: ir.Stmt | None = None
    node: ir.Node | None = None
    """What it evaluates: the statement itself, or one expression of its header. None in a `graph` block."""


@fact
def operators(subject: Subject) -> list[Operator]:
    function = subject.function
    if graph := function.graph:
        logical = {arc.source for arc in graph.arcs if arc.branch is not None}
        numbers = enumerate(sorted(graph.mentions))
        return [Operator(position, n, graph.mentions[n][0], str(n), n in logical) for position, n in numbers]
    found: list[Operator] = []
    for statement, node, span in _parts(subject, function.body):
        logical_test = isinstance(statement, ir.If | ir.Switch | ir.Loop) and node is statement.test
        text = ir.excerpt(function, span, _LONGEST_TEXT).removesuffix(";")
        found.append(Operator(len(found), len(found) + 1, span, text, logical_test, statement, node))
    return found


@fact
def by_node(subject: Subject) -> dict[ir.Node, Operator]:
    """By simple statement, test or `for` step: the `node` of a step in the control-flow graph, or a jump."""
    return {operator.node: operator for operator in operators(subject) if operator.node}


@fact
def by_number(subject: Subject) -> dict[int, Operator]:
    return {operator.number: operator for operator in operators(subject)}


def places(subject: Subject, operator: Operator) -> list[ir.Span]:
    """A `graph` block may name an operator many times."""
    graph = subject.function.graph
    return graph.mentions[operator.number] if graph else [operator.span]


def operator_at(subject: Subject, offset: int) -> Operator | None:
    """Where two touch, the later one; of those that one macro call hides, the first."""
    held = [(span, op) for op in operators(subject) for span in places(subject, op) if span.holds(offset)]
    return max(held, key=lambda pair: pair[0].start)[1] if held else None


@fact
def weight(subject: Subject, operator: Operator) -> float:
    """As a `graph` block gives it, or else an estimate of one execution's work. Subscripts cost nothing."""
    if operator.node is None:
        graph = subject.function.graph
        given = graph.weights.get(operator.number, 1) if graph else 1
        if given > _HEAVIEST:
            raise LimitExceeded(f"an operator's weight is limited to {_HEAVIEST:,}")
        return given
    total, pending = 0, [operator.node]
    while pending:
        node = pending.pop()
        total += _cost(node)
        if not isinstance(node, ir.Index | ir.SizeOf):
            pending += ir.children(node)
    return max(total, 1)


def _cost(node: ir.Node) -> int:
    match node:
        case ir.Binary(operator=operator) | ir.Assign(operator=operator):
            return _COSTS.get(operator, 1)
        case ir.Call() | ir.Opaque() | ir.OpaqueExpr():
            return _CALL_COST
        case ir.Unary(operator="&" | "+") | ir.Unary(operand=ir.Literal()) | ir.Member(arrow=False):
            return 0
    return isinstance(node, ir.Index | ir.Member | ir.Unary | ir.Increment | ir.Conditional)


@fact
def counted_loops(subject: Subject) -> frozenset[ir.For]:
    """The loops whose header only counts, and so is no operator."""
    pseudocode = subject.function.language is ir.Language.PSEUDOCODE
    loops = (statement for statement in statements(subject) if isinstance(statement, ir.For))
    return frozenset(loop for loop in loops if pseudocode or _only_counts(subject, loop))


def _only_counts(subject: Subject, loop: ir.For) -> bool:
    if not (loop.step and isinstance(loop.test, ir.Binary) and loop.test.operator in _COMPARISONS):
        return False
    counters = assigned(subject, loop.step)
    return (
        _is_stride(loop.step)
        and bool(counters & named(loop.test))
        and not assigned(subject, loop.test)
        and (loop.init is None or assigned(subject, loop.init) <= counters)
        and not any(ir.is_scalar(symbol.type) for symbol in assigned(subject, loop.body) & named(loop.test, loop.step))
    )


def _is_stride(step: ir.Expr) -> bool:
    match step:
        case ir.Binary(operator=","):
            return _is_stride(step.left) and _is_stride(step.right)
        case ir.Increment(target=ir.Name()) | ir.Assign(operator="+" | "-", target=ir.Name()):
            return True
        case ir.Assign(operator="", target=ir.Name(symbol=index), value=ir.Binary(operator="+" | "-") as value):
            return any(isinstance(side, ir.Name) and side.symbol is index for side in (value.left, value.right))
    return False


def _parts(subject: Subject, statement: ir.Stmt | None) -> Iterator[tuple[ir.Stmt, ir.Node, ir.Span]]:
    match statement:
        case None | ir.Label() | ir.Case() | ir.Empty():
            pass
        case ir.Block(statements=inner):
            for each in inner:
                yield from _parts(subject, each)
        case ir.Pragma(body=body):
            yield from _parts(subject, body)
        case ir.If() | ir.Switch():
            yield statement, statement.test, _header(subject.function, statement)
            for child in ir.children(statement):
                if isinstance(child, ir.Block):
                    yield from _parts(subject, child)
        case ir.Loop():
            yield from _loop_parts(subject, statement)
        case ir.Declare(declarators=declarators) if not any(d.value and d.symbol.automatic for d in declarators):
            pass
        case _:
            yield statement, statement, statement.span


def _loop_parts(subject: Subject, loop: ir.Loop) -> Iterator[tuple[ir.Stmt, ir.Node, ir.Span]]:
    if isinstance(loop, ir.DoWhile):
        yield from _parts(subject, loop.body)
    if not isinstance(loop, ir.For):
        # A macro's `do ... while (0)` is only a pair of braces.
        if loop.test and (loop.origin is ir.Origin.WRITTEN or not isinstance(loop.test, ir.Literal)):
            yield loop, loop.test, loop.header
    elif loop not in counted_loops(subject):
        yield from _parts(subject, loop.init)
        yield from ((loop, part, part.span) for part in (loop.test, loop.step) if part)
    if not isinstance(loop, ir.DoWhile):
        yield from _parts(subject, loop.body)


def _header(function: ir.Function, branch: ir.If | ir.Switch) -> ir.Span:
    closing = _CLOSING_PARENTHESES.match(function.text, branch.test.span.end, branch.span.end)
    return ir.Span(branch.span.start, closing.end() if closing else branch.span.end)
