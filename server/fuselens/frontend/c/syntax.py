"""Parses a skeleton with tree-sitter, and finds the tokens of the tree's nodes."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

import tree_sitter_c
from tree_sitter import Language, Node, Parser, Tree

from fuselens.frontend.c.skeleton import Skeleton
from fuselens.ir.difference import difference

_LANGUAGE = Language(tree_sitter_c.language())
_latest: list[tuple[bytes, Tree]] = []


class _Positions(dict[int, int]):
    """From byte offsets to tokens. A folded token has no bytes, so it falls to the node that ends before it."""

    def __init__(self, offsets: list[int], first: int) -> None:
        super().__init__(zip(offsets, range(first, first + len(offsets)), strict=True))
        self._offsets, self._first = offsets, first

    def __missing__(self, offset: int) -> int:
        return self._first + max(0, bisect_right(self._offsets, offset) - 1)


class Syntax:
    def __init__(self, skeleton: Skeleton, before: str = "", after: str = "") -> None:
        """Parses the tokens between two pieces of text, as the inside of a block."""
        words = skeleton.words.values()
        before = "{ " + before
        self.skeleton = skeleton
        self.token_at = _Positions(list(accumulate(map(len, words), initial=len(before))), skeleton.part.start)
        self.root = _parse(f"{before}{''.join(words)}{after}}}".encode()).root_node
        self.final = skeleton.part.stop - 1

    @property
    def statements(self) -> list[Node]:
        nodes = self.root.named_children
        return nodes[0].named_children + nodes[1:] if nodes and nodes[0].type == "compound_statement" else nodes

    def first(self, node: Node) -> int:
        return min(self.token_at[node.start_byte], self.final)

    def last(self, node: Node) -> int:
        return min(max(self.token_at[node.end_byte + 1] - 1, self.token_at[node.start_byte]), self.final)


def _parse(source: bytes) -> Tree:
    """A long skeleton is most often the previous one after an edit, so it reuses that one's tree."""
    if len(source) < 200:
        return _parse_small(source)
    tree = next((_reparse(source, *latest) for latest in _latest[:]), None) or Parser(_LANGUAGE).parse(source)
    _latest[:] = [] if tree.root_node.has_error else [(source, tree)]
    return tree


def _reparse(source: bytes, earlier: bytes, tree: Tree) -> Tree | None:
    start, old_end, new_end = difference(earlier, source)
    if new_end - start > len(source) // 2:
        return None
    tree = tree.copy()
    tree.edit(start, old_end, new_end, (0, start), (0, old_end), (0, new_end))
    tree = Parser(_LANGUAGE).parse(source, tree)
    return None if tree.root_node.has_error else tree  # Recovery from an error must not depend on the old tree.


@lru_cache(maxsize=512)
def _parse_small(source: bytes) -> Tree:
    """Most declarations have one of a few skeletons."""
    return Parser(_LANGUAGE).parse(source)
