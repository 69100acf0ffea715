"""Gives the code that a fix wrote the signs and the capitals of the listing around it."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.pseudocode.listing.respelling import Listing
from fuselens.frontend.pseudocode.parsing import Parsed, descendants, field

_SIGNS = ("=", "-", "*", "<=", ">=", "!=", "[", "]")
_KEYWORDS = frozenset(
    {"for", "while", "if", "else", "repeat", "until", "then", "do", "end", "goto", "break", "continue", "return"}
    | {"and", "or", "not", "mod", "div", "true", "false"}
)


def in_spelling_of(model: Listing, listing: Listing) -> str:
    """Where `model` has one way to write something, and that is not the plain one, the result has it too."""
    (old, _), (new, notes) = model.parse(), listing.parse()
    if notes:
        return listing.text
    spellings = defaultdict(set)
    for token, span in _tokens(old):
        spellings[token].add(model.text[slice(*span)])
    headers = [word for token in ("for", "while", "if") for word in spellings[token] if word.lower() == token]
    is_upper = bool(headers) and all(word.isupper() for word in headers)
    edits = list(_ranges(old, new))
    for token, span in _tokens(new):
        if listing.text[slice(*span)] == token and not any(edit.span.overlaps(span) for edit in edits):
            if token in _KEYWORDS and is_upper and token not in spellings[token]:
                edits.append(ir.Edit(span, token.upper()))
            elif token in _SIGNS and len(spellings[token]) == 1:
                edits.append(ir.Edit(span, *spellings[token]))
    return ir.apply_edits(listing.text, edits)


def _tokens(parsed: Parsed) -> Iterator[tuple[str, ir.Span]]:
    """An `=` counts only where it assigns."""
    for node in descendants(parsed.root):
        for child in node.children:
            if (child.type in _SIGNS or child.type in _KEYWORDS) and (child.type, node.type) != ("=", "binary"):
                span = parsed.span(child)
                yield from [(child.type, span)] * (span.start < span.end)


def _loops(parsed: Parsed) -> Iterator[tuple[Node, str]]:
    """Each counted loop, with what follows its first value."""
    for node in descendants(parsed.root):
        if node.type == "for_statement" and (joint := parsed.written(field(node, "direction"))):
            yield node, joint


def _ranges(old: Parsed, new: Parsed) -> Iterator[ir.Edit]:
    """`1, n, 2` becomes `1 to n step 2` or `1:2:n`."""
    joints = [joint for _, joint in _loops(old)]
    if not joints or "," in joints:
        return
    for loop, joint in _loops(new):
        first, last, step = field(loop, "first"), field(loop, "last"), loop.child_by_field_name("step")
        span = ir.Span(new.span(first).end, new.span(step or last).end)
        if joint == "," and joints[0] == ":":
            yield ir.Edit(span, "".join(f":{new.written(part)}" for part in (step, last) if part))
        elif joint == "," and joints[0].lower().endswith("to"):
            to, by = ("TO", "STEP") if joints[0].isupper() else ("to", "step")
            yield ir.Edit(span, f" {to} {new.written(last)}" + (f" {by} {new.written(step)}" if step else ""))
