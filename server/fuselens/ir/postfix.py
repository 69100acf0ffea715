"""The postfix form of a program, and the one pass that turns it into a tree.

A word is an operand or a command. A command takes its operands from the stack; one that ends in `/N` takes N.
"""

from collections.abc import Sequence
from dataclasses import dataclass

NO_PARENT = -1
BINARY = ("+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "&", "|", "^", "<<", ">>", ",")
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
UNARY = {"@neg": "-", "@plus": "+", "!": "!", "~": "~", "@deref": "*", "@address": "&"}
INCREMENTS = {"@pre-inc": (1, True), "@pre-dec": (-1, True), "@post-inc": (1, False), "@post-dec": (-1, False)}

SIGNATURES = {
    **dict.fromkeys((*BINARY, "@div", "[]"), "vv"),
    **dict.fromkeys(ASSIGNMENTS, "pv"),
    **dict.fromkeys((*UNARY, "@sizeof", "@evaluate", "@case", "@return-value"), "v"),
    **dict.fromkeys(INCREMENTS, "p"),
    **dict.fromkeys(("@break", "@continue", "@return", "@default", "@goto-any", "@skip", "@none"), ""),
    **dict.fromkeys(("@label", "@goto"), "w"),
    **dict.fromkeys(("@sizeof-type", "@unknown", "@unknown-value", "@pragma"), "t"),
    **dict.fromkeys((".", "->"), "vw"),
    **dict.fromkeys(("@if", "@while", "@switch"), "vs"),
    **dict.fromkeys(("@repeat", "@do-while"), "sv"),
    **dict.fromkeys(("@for", "@for-down"), "nvvvs"),
    "?:": "vvv",
    "@store": "vp",
    "@cast": "tv",
    "@call": "vv*",
    "@list": "v*",
    "@input": "p*",
    "@input-from": "wp*",
    "@output": "v*",
    "@output-to": "wv*",
    "@caption": "we",
    "@block": "s*",
    "@if-else": "vss",
    "@loop": "ioos",
    "@pragma-on": "ts",
    "@parameters": "n*",
    "@variable": "tnv*",
    "@initial": "dv",
    "@declare": "d*",
}
"""What each command takes: one letter of `KINDS` for each operand. The letter before a `*` may repeat or be absent."""

KINDS = {
    "v": "a value",
    "p": "a variable or an element",
    "n": "a name",
    "w": "a name, a number or a string",
    "t": "a string",
    "s": "a statement",
    "e": "an assignment or a call",
    "o": "a value or `@none`",
    "i": "an assignment, a declaration or `@none`",
    "d": "a `@variable`",
}

_FIXED_COUNTS = {word: len(kinds) for word, kinds in SIGNATURES.items() if "*" not in kinds}


@dataclass(frozen=True, slots=True)
class Tree:
    """Node i is word i, so children come before their parent. Flat lists keep even its disposal free of recursion."""

    parents: list[int]
    children: list[Sequence[int]]
    roots: list[int]
    """What is left on the stack."""
    starved: dict[int, int]
    """The commands that found too few operands, with the number that each wanted."""


def label_of(word: str) -> str:
    """The word without its `/N`."""
    return word.partition("/")[0] if word[0] == "@" else word


def operand_count(word: str) -> int:
    if word[0] == "@" and "/" in word:
        return int(word.partition("/")[2][:12])
    return _FIXED_COUNTS.get(word, 0)


def assemble(words: Sequence[str]) -> Tree:
    """Every node is pushed once and popped at most once, so this takes linear time."""
    tree = Tree([NO_PARENT] * len(words), [()] * len(words), [], {})
    stack, parents = tree.roots, tree.parents
    for node, word in enumerate(words):
        if count := operand_count(word):
            if count > len(stack):
                tree.starved[node] = count
            tree.children[node] = taken = tuple(stack[-count:])
            del stack[-count:]
            for child in taken:
                parents[child] = node
        stack.append(node)
    return tree
