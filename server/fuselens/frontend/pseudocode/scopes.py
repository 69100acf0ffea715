"""Binds names to symbols, and checks that every jump has somewhere to go."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from fuselens import ir
from fuselens.frontend.pseudocode.draft import REAL, Draft


@dataclass(frozen=True, slots=True)
class _Scope:
    declared: dict[str, ir.Symbol]
    in_loop: bool = False
    in_switch: bool = False


def bind(draft: Draft, body: ir.Block) -> None:
    """A loop gets an index of its own, unless the program could tell that from one variable of that name."""
    statements = list(ir.walk_statements(body))
    _check_labels(draft, statements)
    shared = _shared_indices(draft, body, statements)
    pending: list[tuple[ir.Node, _Scope]] = [(body, _Scope({}))]
    while pending:
        node, scope = pending.pop()
        match node:
            case ir.Name(symbol=symbol) if symbol.storage is not ir.Storage.FUNCTION:
                node.symbol = scope.declared.get(symbol.name, symbol)
            case ir.Declarator(symbol=symbol):
                scope.declared[symbol.name] = symbol
            case ir.Block():
                scope = replace(scope, declared=dict(scope.declared))
                node.statements = [_checked(draft, statement, scope) for statement in node.statements]
            case ir.Loop():
                scope = replace(scope, declared=dict(scope.declared), in_loop=True)
                if isinstance(node, ir.For) and (index := _index_of(node)) and index.symbol.name in shared:
                    node.init = _assignment(draft, index)
            case ir.Switch():
                scope = replace(scope, in_switch=True)
        pending += [(child, scope) for child in reversed(ir.children(node))]


def _index_of(loop: ir.Node) -> ir.Declarator | None:
    if isinstance(loop, ir.For) and isinstance(loop.init, ir.Declare) and loop.init.origin is ir.Origin.HIDDEN:
        return loop.init.declarators[0]
    return None


def _assignment(draft: Draft, index: ir.Declarator) -> ir.Evaluate:
    assert index.symbol.declared and index.value
    target, hidden = draft.name(index.symbol.name, index.symbol.declared), ir.Origin.HIDDEN
    assign = ir.Assign("", target, index.value, span=index.span, origin=hidden, type=REAL)
    return ir.Evaluate(assign, span=index.span, origin=hidden)


def _shared_indices(draft: Draft, body: ir.Block, statements: list[ir.Stmt]) -> set[str]:
    """Names used outside the loops that they index, or indexing nested loops or a loop that a jump enters."""
    shared = {parameter.name for parameter in draft.parameters}
    if any(isinstance(statement, ir.Break | ir.Goto) for statement in statements):
        shared |= draft.stated.results  # Where a search stopped.
    jumps: dict[str | None, list[ir.Span]] = {}
    for statement in statements:
        if isinstance(statement, ir.Goto):
            jumps.setdefault(statement.label, []).append(statement.span)
    pending: list[tuple[ir.Node, dict[str, ir.Span]]] = [(body, {})]
    while pending:
        node, loops = pending.pop()
        parts = ir.children(node)
        if isinstance(node, ir.Name) and node.symbol.name not in loops:
            shared.add(node.symbol.name)
        elif isinstance(node, ir.Label) and (sources := jumps.get(node.name)):
            shared.update(name for name, loop in loops.items() if not all(map(loop.covers, (sources[0], sources[-1]))))
        elif index := _index_of(node):
            shared.update({index.symbol.name} & loops.keys())
            pending.append((parts.pop(0), loops))
            loops = loops | {index.symbol.name: node.span}
        pending += [(part, loops) for part in parts]
    return shared


def _check_labels(draft: Draft, statements: list[ir.Stmt]) -> None:
    labels = [statement for statement in statements if isinstance(statement, ir.Label)]
    gotos = [statement for statement in statements if isinstance(statement, ir.Goto) and statement.label]
    defined, named = Counter(label.name for label in labels), {goto.label for goto in gotos}
    broken = " ".join(draft.text[slice(*each.span)] for each in statements if isinstance(each, ir.Opaque))
    unread = set(re.findall(r"\w+", broken))
    for label in labels:
        if defined[label.name] > 1 and label.name in named:
            draft.reject(label.span, f"expected one label `{label.name}`, found {defined[label.name]}")
    for goto in gotos:
        if defined[goto.label or ""] != 1:
            if goto.label not in defined and goto.label not in unread:
                draft.reject(goto.span, f"expected a label `{goto.label}:` for this jump")
            goto.label = None


def _checked(draft: Draft, statement: ir.Stmt, scope: _Scope) -> ir.Stmt:
    match statement:
        case ir.Break() if not (scope.in_loop or scope.in_switch):
            message = "expected a loop around `break`"
        case ir.Continue() if not scope.in_loop:
            message = "expected a loop around `continue`"
        case ir.Case() if not scope.in_switch:
            message = "expected a `@switch` around this case"
        case _:
            return statement
    draft.reject(statement.span, message)
    return ir.Opaque("a syntax error", span=statement.span)
