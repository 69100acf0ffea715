"""Document symbols, semantic tokens and folds, so that pseudocode has an outline and colour in any editor."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.listing.headings import SPECIFICATION
from fuselens.frontend.pseudocode.listing.respelling import Listing
from fuselens.frontend.pseudocode.listing.scanning import Kind
from fuselens.frontend.pseudocode.parsing import Parsed, descendants
from fuselens.frontend.pseudocode.reader import parse_file, recognise, sections
from fuselens.limits import LimitExceeded

TOKEN_TYPES = ("keyword", "comment", "number", "string", "operator", "variable", "function", "parameter", "label")
MAX_LENIENT_CHARACTERS = 100_000
MAX_OUTLINE_DEPTH = 16

_BY_KIND = {"comment": "comment", "string": "string", "identifier": "variable", "operand": "variable"}
_BY_KIND |= dict.fromkeys(("number", "vertex", "infinity"), "number")
_BY_PLACE = {
    "call": ("function", "function"),
    "procedure": ("name", "function"),
    "graph_block": ("name", "function"),
    "postfix_block": ("name", "function"),
    "label": ("name", "label"),
    "goto_statement": ("label", "label"),
    "input_statement": ("channel", "parameter"),
    "output_statement": ("channel", "parameter"),
}
_PUNCTUATION = frozenset("()[],;:.")
_VISIBLE = re.compile(r"\S(?:[^\r\n]*\S)?")
_LEAD = re.compile(r"(?i)algorithm[\s\d.:]*|(?:let|declare|dim|var|begin|end)\b")
_KEYWORDS = re.compile(r"(?i)\s*(?:set|let|var|call|and|with|in|of|to|is \w+)\s*")
_SYMBOL_KINDS = {"graph_block": "Struct", "postfix_block": "Module"}
_LOOPS = ("for_statement", "while_statement", "repeat_statement")
_FOLDED = (*_LOOPS, "if_statement", "else_if_clause", "else_clause", "procedure", "graph_block", "postfix_block")


@dataclass(frozen=True, slots=True)
class DocumentSymbol:
    name: str
    kind: str
    """The name of a `SymbolKind` of the protocol."""
    span: ir.Span
    name_span: ir.Span
    children: list["DocumentSymbol"] = field(default_factory=list)


def semantic_tokens(text: str) -> list[tuple[ir.Span, str]]:
    """In order, each within one line. Except in a large file, broken lines keep their colours."""
    try:
        parsed, listing = recognise(text)
        if len(text) > MAX_LENIENT_CHARACTERS and (listing or not parsed):
            parsed = parse_file(text)[0]
        elif listing:
            parsed = Parsed(listing.plain, lenient=True).of(text, listing.offsets)
        parsed = parsed or Parsed(text, lenient=True)
    except LimitExceeded:
        return []
    if not listing:
        return _tokens(parsed)
    tokens: list[tuple[ir.Span, str]] = []
    for span, kind in sorted([*_margins_and_prose(listing), *_tokens(parsed)], key=lambda token: token[0].start):
        for part in _VISIBLE.finditer(text, max(span.start, tokens[-1][0].end if tokens else 0), span.end):
            tokens.append((ir.Span(*part.span()), "string" if part[0][0] in "\"“'" and kind == "variable" else kind))
    return tokens


def _margins_and_prose(listing: Listing) -> Iterator[tuple[ir.Span, str]]:
    """The tokens that the parser does not see."""
    for line in listing.lines:
        yield from [(line.mark, "label")] * line.is_numbered
        yield from [(line.hanging, "keyword")] if line.hanging else ()
        if line.kind is Kind.PROSE:
            lead = SPECIFICATION.match(line.words) or _LEAD.match(line.words)
            middle = line.code.start + (lead.end() if lead else 0)
            yield from [(ir.Span(line.code.start, middle), "keyword"), (ir.Span(middle, line.code.end), "comment")]
        else:
            words = (span for span, _ in line.edits if _KEYWORDS.fullmatch(listing.text, *span))
            yield from ((span, "keyword") for span in words)


def _tokens(parsed: Parsed) -> list[tuple[ir.Span, str]]:
    placed: dict[int, str] = {}
    tokens = []
    for node in descendants(parsed.root):
        if node.is_named and node.type in _BY_PLACE:
            name, kind = _BY_PLACE[node.type]
            placed |= {child.id: kind for child in node.children_by_field_name(name)}
        elif node.type == "parameters":
            placed |= {child.id: "parameter" for child in node.named_children}
        elif not node.child_count and node.end_byte > node.start_byte and (kind := _token_type(parsed, node)):
            tokens.append((parsed.span(node), placed.get(node.id, kind)))
    return tokens


def _token_type(parsed: Parsed, node: Node) -> str:
    if node.type in _BY_KIND:
        return _BY_KIND[node.type]
    if node.type in _PUNCTUATION or (node.is_named and node.type != "command"):
        return ""
    first = parsed.text_of(node)[0]
    return "keyword" if first.isalpha() or first == "@" else "operator"


def document_symbols(text: str) -> list[DocumentSymbol]:
    """Programs and blocks, with their loops and labels."""
    try:
        parsed = parse_file(text)[0]
    except LimitExceeded:
        return []
    symbols = []
    for section in sections(parsed):
        first = section.nodes[0]
        span = ir.Span(parsed.span(first).start, parsed.span(section.nodes[-1]).end)
        written = first.child_by_field_name("name") if first.type != "label" else None
        name_span = parsed.span(written) if written else ir.Span(span.start, span.start)
        kind = _SYMBOL_KINDS.get(first.type, "Function")
        symbols.append(
            DocumentSymbol(section.name, kind, span, name_span, list(_inner(text, parsed, section.nodes, 0)))
        )
    return symbols


def _inner(text: str, parsed: Parsed, nodes: list[Node], depth: int) -> Iterator[DocumentSymbol]:
    for node in nodes if depth < MAX_OUTLINE_DEPTH else ():
        span = parsed.span(node)
        if node.type == "label":
            yield DocumentSymbol(parsed.text_of(node.children[0]), "Key", span, parsed.span(node.children[0]))
        elif node.type in _LOOPS:
            ends = [node.child_by_field_name(name) for name in ("step", "last", "condition")]
            last = node.children[0] if node.type == "repeat_statement" else next(filter(None, ends))
            header = ir.Span(span.start, parsed.span(last).end)
            children = list(_inner(text, parsed, node.named_children, depth + 1))
            yield DocumentSymbol(" ".join(text[slice(*header)].split()), "Namespace", span, header, children)
        elif node.type in ("procedure", "if_statement", "else_if_clause", "else_clause"):
            yield from _inner(text, parsed, node.named_children, depth + 1)


def folds(text: str) -> list[ir.Span]:
    """Each block from its header to its last statement, so that an `else` or an `end` stays in sight."""
    try:
        parsed = parse_file(text)[0]
    except LimitExceeded:
        return []
    spans = []
    for node in descendants(parsed.root):
        if node.type in _FOLDED:
            hidden = (node.child_by_field_name("alternative"), node.type == "repeat_statement" and node.children[-1])
            inside = [child for child in node.named_children if child not in hidden and child.type != "comment"]
            spans += [ir.Span(parsed.span(node).start, parsed.span(last).end) for last in inside[-1:]]
    return [span for span in spans if ir.LINE_END.search(text, *span)]
