"""Parses a skeleton with tree-sitter, and finds the tokens of the tree's nodes."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

import tree_sitter_c
from tree_sitter import Language, Node, Parser, Tree

from fuselens.frontend.c.skeleton import Skeleton

_LANGUAGE = Language(tree_sitter_c.language())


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
        self._final = skeleton.part.stop - 1

    @property
    def statements(self) -> list[Node]:
        nodes = self.root.named_children
        return nodes[0].named_children + nodes[1:] if nodes and nodes[0].type == "compound_statement" else nodes

    def first(self, node: Node) -> int:
        return min(self.token_at[node.start_byte], self._final)

    def last(self, node: Node) -> int:
        return min(max(self.token_at[node.end_byte + 1] - 1, self.token_at[node.start_byte]), self._final)


def _parse(source: bytes) -> Tree:
    return _parse_small(source) if len(source) < 200 else Parser(_LANGUAGE).parse(source)


@lru_cache(maxsize=512)
def _parse_small(source: bytes) -> Tree:
    """Most declarations have one of a few skeletons."""
    return Parser(_LANGUAGE).parse(source)
