"""Document symbols and semantic tokens, so that pseudocode has an outline and colour in any editor."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.parsing import Parsed, descendants
from fuselens.frontend.pseudocode.reader import parse_file, sections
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
_SYMBOL_KINDS = {"graph_block": "Struct", "postfix_block": "Module"}
_LOOPS = ("for_statement", "while_statement", "repeat_statement")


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
        parsed = Parsed(text, lenient=True) if len(text) <= MAX_LENIENT_CHARACTERS else parse_file(text)[0]
    except LimitExceeded:
        return []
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
        parsed, _ = parse_file(text)
    except LimitExceeded:
        return []
    symbols = []
    for section in sections(parsed):
        first = section.nodes[0]
        span = ir.Span(parsed.span(first).start, parsed.span(section.nodes[-1]).end)
        written = first.child_by_field_name("name") if first.type != "label" else None
        name_span = parsed.span(written) if written else ir.Span(span.start, span.start)
        kind = _SYMBOL_KINDS.get(first.type, "Function")
        symbols.append(DocumentSymbol(section.name, kind, span, name_span, list(_inner(parsed, section.nodes, 0))))
    return symbols


def _inner(parsed: Parsed, nodes: list[Node], depth: int) -> Iterator[DocumentSymbol]:
    for node in nodes if depth < MAX_OUTLINE_DEPTH else ():
        span = parsed.span(node)
        if node.type == "label":
            yield DocumentSymbol(parsed.text_of(node.children[0]), "Key", span, parsed.span(node.children[0]))
        elif node.type in _LOOPS:
            ends = [node.child_by_field_name(name) for name in ("step", "last", "condition")]
            last = node.children[0] if node.type == "repeat_statement" else next(filter(None, ends))
            header = ir.Span(span.start, parsed.span(last).end)
            children = list(_inner(parsed, node.named_children, depth + 1))
            yield DocumentSymbol(" ".join(parsed.text[slice(*header)].split()), "Namespace", span, header, children)
        elif node.type in ("procedure", "if_statement", "else_if_clause", "else_clause"):
            yield from _inner(parsed, node.named_children, depth + 1)
