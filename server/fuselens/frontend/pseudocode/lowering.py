"""The syntax tree of statements to a draft of their ir, without recursion."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.draft import REAL, STRING, Draft, block, call, until
from fuselens.frontend.pseudocode.notation import Notation
from fuselens.frontend.pseudocode.parsing import Parsed, descendants, field
from fuselens.frontend.pseudocode.recovery import OMITTED

_OPERATORS = {"or": "||", "and": "&&", "not": "!", "=": "==", "div": "/", "mod": "%"}
_COMPARISONS = frozenset({"=", "==", "!=", "<", "<=", ">", ">="})
_OMISSION = re.compile(f"{OMITTED}*")
_JUMP = re.compile(r"\b(go\s*to|break|continue|return)\b|:(?!=)", re.IGNORECASE)
_ELSE_CLAUSES = ("else_clause", "else_if_clause")


class Lowering:
    """Has one method for each kind of node. Children are lowered before their parent."""

    def __init__(self, parsed: Parsed, draft: Draft, roots: Sequence[Node], notation: Notation) -> None:
        self.parsed, self.draft, self.span, self._notation = parsed, draft, parsed.span, notation
        self._lowered: dict[int, Any] = {}
        nodes = [node for node in descendants(*roots) if node.is_named]
        self.has_calls = any(node.type == "call" for node in nodes)
        self._stored: set[str] = set()
        self._subscripted: set[str] = set()
        self._targets = {parsed.text_of(field(node, "label")) for node in nodes if node.type == "goto_statement"}
        for node in reversed(nodes):
            lower: Callable[[Node], ir.Node] | None = getattr(self, f"_{node.type}", None)
            if lower:
                self._lowered[node.id] = lower(node)

    @property
    def stores_whole_arrays(self) -> bool:
        return not self._stored.isdisjoint(self._subscripted)

    def body(self, nodes: Sequence[Node], empty_at: int) -> ir.Block:
        """The statements among `nodes`. A label that no `goto` names is the caption of an assignment on its line."""
        statements: list[ir.Stmt] = []
        for node in nodes:
            statement = self._lowered.get(node.id)
            if not isinstance(statement, ir.Stmt) or node.type in _ELSE_CLAUSES:
                continue
            if isinstance(statement, ir.Evaluate) and statements and self._is_caption(statements[-1], statement):
                label = statements.pop()
                assert isinstance(label, ir.Label)
                statement.caption, statement.span = label.name, ir.Span(label.span.start, statement.span.end)
            statements.append(statement)
        return block(statements, empty_at)

    def _is_caption(self, label: ir.Stmt, statement: ir.Stmt) -> bool:
        return (
            isinstance(label, ir.Label)
            and label.name not in self._targets
            and not ir.LINE_END.search(self.draft.text, label.span.end, statement.span.start)
        )

    def _one(self, node: Node, name: str) -> Any:
        return self._lowered[field(node, name).id]

    def _optional(self, node: Node, name: str) -> Any:
        child = node.child_by_field_name(name)
        return child and self._lowered[child.id]

    def _all(self, node: Node, name: str) -> list[Any]:
        return [self._lowered[child.id] for child in node.children_by_field_name(name) if child.is_named]

    def _word(self, node: Node, name: str) -> str:
        child = node.child_by_field_name(name)
        return self.parsed.text_of(child) if child else ""

    # Expressions

    def _identifier(self, node: Node) -> ir.Expr:
        name = self.draft.name(self.parsed.text_of(node), self.span(node))
        return self._called(name, [], name.span) if name.span in self._notation.procedures else name

    def _number(self, node: Node) -> ir.Expr:
        return self.draft.number(self.parsed.text_of(node), self.span(node))

    _infinity = _number

    def _boolean(self, node: Node) -> ir.Expr:
        return ir.Literal(int(node.children[0].type == "true"), span=self.span(node), type=ir.WHOLE_NUMBER)

    def _string(self, node: Node) -> ir.Expr:
        return ir.Literal(self.parsed.text_of(node)[1:-1], span=self.span(node), type=STRING)

    def _parenthesized(self, node: Node) -> ir.Expr:
        inner: ir.Expr = self._lowered[node.named_children[0].id]
        return inner

    def _element(self, node: Node) -> ir.Expr:
        if isinstance(array := self._one(node, "array"), ir.Name):
            self._subscripted.add(array.symbol.name)
        return _subscripted(array, self._all(node, "subscript"), self.span(node))

    def _call(self, node: Node) -> ir.Expr:
        name, arguments, span = self._one(node, "function"), self._all(node, "argument"), self.span(node)
        if span in self._notation.sizes:
            return self.draft.name("".join(self.parsed.written(node).split()), span)
        if span in self._notation.elements:
            return _subscripted(name, arguments, span)
        return self._called(name, arguments, span)

    def _called(self, name: ir.Name, arguments: list[ir.Expr], span: ir.Span) -> ir.Call:
        if span in self._notation.lookups:
            # Hidden, so that no fix renames or replaces what may be a function after all.
            arguments = [self.draft.name(name.symbol.name, name.span, ir.Origin.HIDDEN), *arguments]
        return call(name.symbol.name, arguments, name.span, span, ir.Origin.WRITTEN)

    def _rounding(self, node: Node) -> ir.Expr:
        name = "floor" if node.children[0].type == "⌊" else "ceil"
        return call(name, [self._parenthesized(node)], self.span(node), self.span(node), ir.Origin.HIDDEN)

    def _unary(self, node: Node) -> ir.Expr:
        sign = field(node, "operator").type
        return ir.Unary(_OPERATORS.get(sign, sign), self._one(node, "operand"), span=self.span(node), type=REAL)

    def _binary(self, node: Node) -> ir.Expr:
        operator, span = field(node, "operator"), self.span(node)
        sign, left, right = operator.type, self._one(node, "left"), self._one(node, "right")
        if sign == "^":
            # To a rewrite these are a call's arguments, and only this makes it put a replacement in parentheses.
            left.origin = right.origin = ir.Origin.ARGUMENT
            return call("pow", [left, right], span, span, ir.Origin.HIDDEN)
        if sign in _COMPARISONS and _sign_of(field(node, "left")) in _COMPARISONS:
            self.draft.reject(self.span(operator), "expected `and` between two comparisons")
        type_ = ir.WHOLE_NUMBER if sign == "div" else REAL
        return ir.Binary(_OPERATORS.get(sign, sign), left, right, span=span, type=type_)

    # Simple statements

    def _assignment(self, node: Node) -> ir.Stmt:
        value = field(node, "value")
        if _sign_of(value) == "=":
            message = "expected one `=` in an assignment: to compare, write `==` or use parentheses"
            self.draft.reject(self.span(field(value, "operator")), message)
        return self._assign(node, field(node, "operator").type[:-1])

    def _store(self, node: Node) -> ir.Stmt:
        return self._assign(node, "")

    def _assign(self, node: Node, operator: str) -> ir.Stmt:
        target, value, span = self._one(node, "target"), self._one(node, "value"), self.parsed.whole_span(node)
        if isinstance(target, ir.Name):
            self._stored.add(target.symbol.name)
        if target.span in self._notation.fills:
            filling = call("assign", [target, value], ir.Span(span.start, span.start), span, ir.Origin.HIDDEN)
            return ir.Evaluate(filling, span=span)
        return ir.Evaluate(ir.Assign(operator, target, value, span=span, type=REAL), span=span)

    def _call_statement(self, node: Node) -> ir.Stmt:
        return ir.Evaluate(self._parenthesized(node), span=self.parsed.whole_span(node))

    def _input_statement(self, node: Node) -> ir.Stmt:
        return ir.Input(self._all(node, "target"), self._word(node, "channel"), span=self.span(node))

    def _output_statement(self, node: Node) -> ir.Stmt:
        return ir.Output(self._all(node, "value"), self._word(node, "channel"), span=self.span(node))

    def _label(self, node: Node) -> ir.Stmt:
        return ir.Label(self._word(node, "name"), span=self.span(node))

    def _goto_statement(self, node: Node) -> ir.Stmt:
        return ir.Goto(self._word(node, "label"), span=self.span(node))

    def _break_statement(self, node: Node) -> ir.Stmt:
        return ir.Break(span=self.span(node))

    def _continue_statement(self, node: Node) -> ir.Stmt:
        return ir.Continue(span=self.span(node))

    def _return_statement(self, node: Node) -> ir.Stmt:
        return ir.Return(self._optional(node, "value"), span=self.span(node))

    def _omission(self, node: Node) -> ir.Stmt:
        start, end = self.parsed.own_span(node)
        reach = _OMISSION.match(self.parsed.text, end)
        assert reach
        span = self.parsed.mapped(ir.Span(start, reach.end()))
        written = self.draft.text[slice(*span)]
        if written == self.parsed.text[start : reach.end()]:
            return ir.Opaque("steps that are left out", span=span)
        return ir.Opaque("a syntax error", jumps=bool(_JUMP.search(written)), span=span)

    # Compound statements

    def _header(self, node: Node, last: Node) -> ir.Span:
        """From the keyword to `last`, or to the `do`, `then` or `:` after it."""
        parts = node.children
        opener = parts[parts.index(last) + 1]
        end = opener if opener.type in ("do", "then", ":") else last
        return ir.Span(self.span(node).start, self.span(end).end)

    def _for_statement(self, node: Node) -> ir.Stmt:
        header = self._header(node, node.child_by_field_name("step") or field(node, "last"))
        limits = self._one(node, "first"), self._one(node, "last"), self._optional(node, "step")
        direction = field(node, "direction")
        if not self.parsed.written(direction):
            return self._for_each(node, header)
        if direction.type == "," and self.parsed.written(direction) == ":":  # MATLAB's `first:step:last`.
            limits = limits[0], limits[2], limits[1]
        if direction.type == "and_so_on":
            self._check_series(field(node, "first"), direction)
        downto = direction.type.startswith("down")
        body = self.body(node.named_children, header.end)
        return self.draft.counted_loop(self._one(node, "index"), limits, downto, body, header, self.span(node))

    def _for_each(self, node: Node, header: ir.Span) -> ir.Stmt:
        """A loop that counts the positions in a collection. No rewrite can take its header apart."""
        *names, source = field(node, "first").children_by_field_name("argument")
        span, hidden = ir.Span(self.span(names[0]).start, self.span(source).end), ir.Origin.HIDDEN
        position = f"{self.parsed.text_of(names[0])}_position"
        while position in self.draft.text:
            position += "_"

        def of_source(function: str, *arguments: ir.Expr) -> ir.Expr:
            copy = Lowering(self.parsed, self.draft, [source], self._notation)._lowered[source.id]
            made = call(function, [copy, *arguments], span, span, hidden)
            for part in ir.walk(made):
                part.origin = hidden
            return made

        body = self.body(node.named_children, header.end)
        for part, name in enumerate(reversed(names)):
            value = of_source(f"element_{len(names) - part}", self.draft.name(position, span))
            store = ir.Assign("", self._lowered[name.id], value, span=span, origin=hidden, type=REAL)
            body.statements.insert(0, ir.Evaluate(store, span=span, origin=hidden))
        first = ir.Literal(1, span=span, origin=hidden, type=ir.WHOLE_NUMBER)
        last = call("floor", [call("length", [self._lowered[source.id]], span, span, hidden)], span, span, hidden)
        last.origin = last.arguments[0].origin = hidden
        index, body = self.draft.name(position, span, hidden), block(body.statements, header.end)
        loop = self.draft.counted_loop(index, (first, last, None), False, body, header, self.span(node))
        loop.origin = ir.Origin.MACRO
        return loop

    def _check_series(self, first: Node, dots: Node) -> None:
        """Only `1, 2, …, n` and its like say for certain which way a loop counts, and by how much."""
        start, second = self.parsed.text_of(first), re.search(r"\d+", self.parsed.text_of(dots))
        if start not in ("0", "1", "2") or (second and second[0] != str(int(start) + 1)):
            message = "expected `to` or `downto`: dots only count up by one, from 0, 1 or 2"
            self.draft.reject(self.span(dots), message)

    def _while_statement(self, node: Node) -> ir.Stmt:
        header = self._header(node, field(node, "condition"))
        body = self.body(node.named_children, header.end)
        return ir.While(test=self._one(node, "condition"), body=body, header=header, span=self.span(node))

    def _repeat_statement(self, node: Node) -> ir.Stmt:
        span = self.span(node)
        header = ir.Span(self.span(node.children[-2]).start, span.end)
        body = self.body(node.named_children, self._header(node, node.children[0]).end)
        return ir.DoWhile(test=until(self._one(node, "condition"), header), body=body, header=header, span=span)

    def _if_statement(self, node: Node) -> ir.Stmt:
        then = self.body(node.named_children, self._header(node, field(node, "condition")).end)
        return ir.If(self._one(node, "condition"), then, self._optional(node, "alternative"), span=self.span(node))

    _conditional_jump = _if_statement

    def _else_clause(self, node: Node) -> ir.Stmt:
        return self.body(node.named_children, self._header(node, node.children[0]).end)

    def _else_if_clause(self, node: Node) -> ir.Stmt:
        """As in C, the inner statement starts at its `if`, and ends where the whole chain does."""
        statement = self._if_statement(node)
        keyword = node.children[node.children[0].type == "else"]
        statement.span = ir.Span(self.span(keyword).end - len("if"), statement.span.end)
        return block([statement], 0)


def _subscripted(element: ir.Expr, subscripts: list[ir.Expr], span: ir.Span) -> ir.Expr:
    """The row `a[i]` of `a[i, j]` has no text of its own."""
    for subscript in subscripts:
        element = ir.Index(element, subscript, span=span, origin=ir.Origin.HIDDEN, type=REAL)
    element.origin = ir.Origin.WRITTEN
    return element


def _sign_of(node: Node) -> str:
    return field(node, "operator").type if node.type == "binary" else ""
