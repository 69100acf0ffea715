"""A `postfix` block to a draft of its ir. Each command is checked against its signature, and then built."""

import json
import re
from difflib import get_close_matches
from typing import Any

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.draft import REAL, STRING, Draft, block, call, until
from fuselens.frontend.pseudocode.parsing import Parsed
from fuselens.ir.postfix import ASSIGNMENTS, BINARY, INCREMENTS, KINDS, SIGNATURES, UNARY, assemble, label_of
from fuselens.limits import LimitExceeded
from fuselens.plurals import counted

MAX_WRONG_COMMANDS = 100

_PAPER_SIGNS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "←": "="})
_WORDS = ("operand", "number", "string", "command")
_TESTS_FIRST = ("@for", "@for-down", "@while", "@loop")
"""The header of these loops is the operands before the body; that of any other command is its word."""
_EFFECTS = (ir.Assign, ir.Increment, ir.Call)
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "v": (ir.Expr,),
    "p": (ir.Name, ir.Index, ir.Member, ir.OpaqueExpr),
    "n": (ir.Name,),
    "w": (ir.Name, ir.Literal),
    "s": (ir.Stmt, *_EFFECTS),
    "e": (ir.Evaluate, *_EFFECTS),
    "o": (ir.Expr, type(None)),
    "i": (ir.Declare, ir.Evaluate, *_EFFECTS, type(None)),
    "d": (ir.Declarator,),
}
_BROKEN = object()
"""What a wrong command leaves on the stack. Nothing that takes it is reported again."""


class _Wrong(Exception):
    pass


def lower_postfix(parsed: Parsed, draft: Draft, owner: Node) -> ir.Block:
    name = owner.child_by_field_name("name")
    tokens = [node for node in owner.named_children if node.type in _WORDS and node != name]
    kinds, spans = [token.type for token in tokens], [parsed.span(token) for token in tokens]
    words = [parsed.text[start:end] for start, end in spans]
    words = [w.translate(_PAPER_SIGNS).lower() if k == "command" else w for w, k in zip(words, kinds, strict=True)]
    tree = assemble(words)
    built: list[Any] = []
    reaches: list[ir.Span] = []
    for node, (word, kind, span) in enumerate(zip(words, kinds, spans, strict=True)):
        children = tree.children[node]
        reaches.append(ir.Span(reaches[children[0]].start, span.end) if children else span)
        try:
            if kind != "command":
                built.append(_operand(draft, word, kind, span))
            elif node in tree.starved:
                raise _Wrong(f"expected {counted(tree.starved[node], 'operand')} for `{word}`, found {len(children)}")
            else:
                header = ir.Span(reaches[node].start, spans[children[-2]].end) if word in _TESTS_FIRST else span
                built.append(_command(draft, word, [built[child] for child in children], header, reaches[node]))
        except _Wrong as wrong:
            _reject(draft, span, str(wrong))
            built.append(_BROKEN)
    statements: list[ir.Stmt] = []
    for root in tree.roots:
        if root == tree.roots[0] and isinstance(built[root], list):
            for parameter in built[root]:
                draft.add_parameter(parameter.symbol.name, parameter.span)
        elif _fits(built[root], "s"):
            statements.append(_as_statement(built[root]))
        else:
            if built[root] is not _BROKEN and not draft.notes:
                _reject(draft, spans[root], f"expected a command to take `{words[root][:30]}`, which is left over")
            statements.append(ir.Opaque("a syntax error", jumps=True, span=reaches[root]))
    return block(statements, parsed.span(owner).start)


def _reject(draft: Draft, span: ir.Span, message: str) -> None:
    if len(draft.notes) >= MAX_WRONG_COMMANDS:
        raise LimitExceeded(f"more than {MAX_WRONG_COMMANDS} commands are wrong")
    draft.reject(span, message)


def _operand(draft: Draft, word: str, kind: str, span: ir.Span) -> ir.Expr:
    if kind == "operand":
        return draft.name(word, span)
    if kind == "number":
        return draft.number(word, span)
    try:
        return ir.Literal(json.loads(f'"{word[1:-1]}"', strict=False), span=span, type=STRING)
    except ValueError:
        raise _Wrong("expected a string whose escapes are those of JSON") from None


def _command(draft: Draft, word: str, operands: list[Any], header: ir.Span, reach: ir.Span) -> Any:
    label = label_of(word)
    if label not in SIGNATURES:
        near = get_close_matches(label, SIGNATURES, 1)
        raise _Wrong(f"expected a command, found `{word[:30]}`" + (f" (is `{near[0]}` meant?)" if near else ""))
    kinds = _kinds(word, SIGNATURES[label], len(operands))
    if _BROKEN in operands:
        return _BROKEN
    for place, (operand, kind) in enumerate(zip(operands, kinds, strict=True), 1):
        if not _fits(operand, kind):
            remark = "is a value left over" if kind == "s" else "are there too few operands"
            raise _Wrong(f"expected {KINDS[kind]} as operand {place} of `{word}`: {remark} before it?")
    operands = [_converted(draft, operand, kind) for operand, kind in zip(operands, kinds, strict=True)]
    return _expression(label, operands, reach) or _statement(draft, label, operands, header, reach)


def _kinds(word: str, signature: str, count: int) -> str:
    if not signature.endswith("*"):
        if word != label_of(word):
            raise _Wrong(f"expected `{label_of(word)}` without a count: it takes {counted(len(signature), 'operand')}")
        return signature
    fixed = signature[:-2]
    if word == label_of(word) or count < len(fixed):
        raise _Wrong(f"expected a count of at least {len(fixed)}, as in `{label_of(word)}/{len(fixed) + 1}`")
    return fixed.ljust(count, signature[-2])


def _fits(operand: object, kind: str) -> bool:
    if kind == "t":
        return isinstance(operand, ir.Literal) and isinstance(operand.value, str)
    pointed_at = kind == "p" and isinstance(operand, ir.Unary) and operand.operator == "*"
    return pointed_at or isinstance(operand, _ACCEPTED[kind])


def _converted(draft: Draft, operand: Any, kind: str) -> Any:
    if kind in "wt":
        return operand.value if operand.type is STRING else draft.text[slice(*operand.span)]
    return _as_statement(operand) if kind in "sei" and operand else operand


def _as_statement(node: ir.Stmt | ir.Expr) -> ir.Stmt:
    return ir.Evaluate(node, span=node.span) if isinstance(node, ir.Expr) else node


def _body(statement: ir.Stmt) -> ir.Block:
    return statement if isinstance(statement, ir.Block) else block([statement], 0)


def _expression(label: str, operands: list[Any], span: ir.Span) -> ir.Expr | None:
    command: list[Any] = [label, *operands]
    match command:
        case _, left, right if label in BINARY:
            return ir.Binary(label, left, right, span=span, type=REAL)
        case _, target, value if label in ASSIGNMENTS:
            return ir.Assign(label[:-1], target, value, span=span, type=REAL)
        case "[]", base, index:
            return ir.Index(base, index, span=span, type=REAL)
        case "@store", value, target:
            return ir.Assign("", target, value, span=span, type=REAL)
        case "@div", left, right:
            return ir.Binary("/", left, right, span=span, type=ir.WHOLE_NUMBER)
        case _, operand if label in UNARY:
            return ir.Unary(UNARY[label], operand, span=span, type=REAL)
        case _, target if label in INCREMENTS:
            return ir.Increment(target, *INCREMENTS[label], span=span, type=REAL)
        case "@call", ir.Name() as callee, *arguments:
            return call(callee.symbol.name, arguments, callee.span, span, ir.Origin.WRITTEN)
        case "@call", callee, *arguments:
            return ir.Call(callee, arguments, span=span, type=REAL)
        case "." | "->", base, member:
            return ir.Member(base, member, label == "->", span=span, type=REAL)
        case "?:", test, then, otherwise:
            return ir.Conditional(test, then, otherwise, span=span, type=REAL)
        case "@cast", type_name, operand:
            return ir.Cast(operand, span=span, type=ir.UnknownType(spelling=type_name))
        case "@sizeof", operand:
            return ir.SizeOf(ir.UnknownType(), operand, span=span, type=ir.WHOLE_NUMBER)
        case "@sizeof-type", type_name:
            return ir.SizeOf(ir.UnknownType(spelling=type_name), None, span=span, type=ir.WHOLE_NUMBER)
        case "@list", *items:
            return ir.Initialiser(items, span=span, type=ir.UnknownType())
        case "@unknown-value", cause:
            return ir.OpaqueExpr(cause, span=span, type=ir.UnknownType())
    return None


def _statement(draft: Draft, label: str, operands: list[Any], header: ir.Span, span: ir.Span) -> Any:
    """`@parameters` gives a list, and `@none` gives None."""
    command: list[Any] = [label, *operands]
    match command:
        case "@block", *statements:
            return ir.Block(statements, braced=False, span=span)
        case "@evaluate", expression:
            return ir.Evaluate(expression, span=span)
        case "@caption", caption, statement:
            return ir.Evaluate(statement.expression, caption, span=span)
        case "@input" | "@input-from", *targets:
            channel = targets.pop(0) if label == "@input-from" else ""
            return ir.Input(targets, channel, span=span)
        case "@output" | "@output-to", *values:
            channel = values.pop(0) if label == "@output-to" else ""
            return ir.Output(values, channel, span=span)
        case "@if" | "@if-else", test, then, *otherwise:
            return ir.If(test, _body(then), _body(otherwise[0]) if otherwise else None, span=span)
        case "@for" | "@for-down", index, first, last, step, body:
            return draft.counted_loop(index, (first, last, step), label == "@for-down", _body(body), header, span)
        case "@loop", init, test, step, body:
            return ir.For(init, step, test=test, body=_body(body), header=header, span=span)
        case "@while", test, body:
            return ir.While(test=test, body=_body(body), header=header, span=span)
        case "@repeat" | "@do-while", body, test:
            test = until(test, header) if label == "@repeat" else test
            return ir.DoWhile(test=test, body=_body(body), header=header, span=span)
        case "@switch", test, body:
            return ir.Switch(test, _body(body), span=span)
        case "@pragma" | "@pragma-on", text, *body:
            if not text.strip():
                raise _Wrong("expected the text of a pragma")
            return ir.Pragma(text, header, _body(body[0]) if body else None, span=span)
        case "@variable", type_name, name, *lengths:
            spelling = re.sub("^static ", "", type_name)
            storage = ir.Storage.LOCAL if spelling == type_name else ir.Storage.STATIC_LOCAL
            symbol = ir.Symbol(name.symbol.name, ir.UnknownType(spelling=spelling), storage, name.span)
            return ir.Declarator(symbol, None, lengths, span=span)
        case "@initial", variable, value:
            return ir.Declarator(variable.symbol, value, variable.lengths, span=span)
        case "@declare", *declarators:
            return ir.Declare(header, declarators, span=span)
        case "@parameters", *names:
            return names
        case "@label", name:
            return ir.Label(name, span=span)
        case "@unknown", cause:
            return ir.Opaque(cause, span=span)
        case "@goto" | "@goto-any" | "@case" | "@default" | "@return" | "@return-value", *operand:
            kind = ir.Goto if "goto" in label else ir.Return if "return" in label else ir.Case
            return kind(operand[0] if operand else None, span=span)
    simple = {"@break": ir.Break, "@continue": ir.Continue, "@skip": ir.Empty}
    return simple[label](span=span) if label in simple else None
