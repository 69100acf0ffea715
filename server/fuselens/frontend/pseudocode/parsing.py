"""The parser, and its byte offsets as `str` offsets."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy

from tree_sitter import Language, Node, Parser

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.frontend.pseudocode import _grammar
from fuselens.frontend.pseudocode.offsets import Offsets

_LANGUAGE = Language(_grammar.language())
_CHUNK_BYTES = 65_536


class Parsed:
    """Raises `ValueError` soon after a syntax error, unless `lenient`: the parser's own recovery is slow."""

    def __init__(self, text: str, lenient: bool = False) -> None:
        self.text = self._written = text
        self._offsets: Offsets | None = None
        data = text.encode(errors="replace")
        self.root = (
            Parser(_LANGUAGE)
            .parse(lambda at, _: data[at : at + _CHUNK_BYTES], progress_callback=lambda _, bad: bad and not lenient)
            .root_node
        )
        self._continuations = [] if text.isascii() else [at for at, byte in enumerate(data) if byte & 0xC0 == 0x80]

    def of(self, written: str, offsets: Offsets) -> "Parsed":
        """The same tree, with the spans and the names of the listing that `text` respells."""
        mapped = copy(self)
        mapped._written, mapped._offsets = written, offsets
        return mapped

    def span(self, node: Node) -> ir.Span:
        return self.mapped(self.own_span(node)) if self._offsets else self.own_span(node)

    def mapped(self, span: ir.Span) -> ir.Span:
        return self._offsets.span(span) if self._offsets else span

    def whole(self, span: ir.Span) -> ir.Span:
        """As `mapped`, with any word before it that the parser does not see, such as `set`."""
        return ir.Span(*map(self._offsets.end, span)) if self._offsets else span

    def whole_span(self, node: Node) -> ir.Span:
        return self.whole(self.own_span(node))

    def own_span(self, node: Node) -> ir.Span:
        """Its place in `text`."""
        start, end = node.byte_range
        if skipped := self._continuations:
            return ir.Span(start - bisect_left(skipped, start), end - bisect_left(skipped, end))
        return ir.Span(start, end)

    def text_of(self, node: Node) -> str:
        """A name is as the user wrote it, and all else as the parser saw it."""
        if self._offsets and node.type == "identifier" and (name := self.written(node)):
            return " ".join(name.split())
        start, end = self.own_span(node)
        return self.text[start:end]

    def written(self, node: Node) -> str:
        start, end = self.span(node)
        return self._written[start:end]


def parse(text: str) -> Parsed | None:
    """None if it has a syntax error."""
    try:
        parsed = Parsed(text)
    except ValueError:
        return None
    return None if parsed.root.has_error else parsed


def descendants(*roots: Node) -> Iterator[Node]:
    """The roots and all below them, parents first, in source order."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        if node.child_count:
            pending += reversed(node.children)


def field(node: Node, name: str) -> Node:
    """A child that the grammar requires."""
    child = node.child_by_field_name(name)
    assert child is not None, f"{node.type} has no {name}"
    return child


def syntax_error(span: ir.Span, message: str) -> Note:
    return Note("syntax-error", span, message)
