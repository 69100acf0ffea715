"""Random C functions with every kind of branch and jump, and the passes that can be made through them.

Each operator's line holds a number of its own, its tag, and each program comes with its own control-flow graph, so
that a test needs nothing of the analysis to know the answer.
"""

import random
import re
from itertools import count
from typing import NamedTuple


class Point(NamedTuple):
    loops: tuple
    ways: list
    text: str | None = None
    """Of a store or a test; empty for a jump; None where it is no operator."""


class Branching:
    def __init__(self, seed, size=12):
        self._random, self._tags, self._left = random.Random(seed), count(100), size
        self._labels = [f"l{n}" for n in range(self._random.choice((0, 0, 1, 2)))]
        self._unplaced = list(self._labels)
        body = self._block(0, False, False)
        self.body = body + [("label", name) for name in self._unplaced]
        lines = [line for statement in self.body for line in _written(statement)]
        self.text = "\n".join(["int kernel(int x, int y, int z, int n, int *restrict a) {", *lines, "}", ""])
        self.points = {"stop": Point((), [])}
        """By tag or label. `("again", tag)` lies between two iterations of a loop."""
        self.start = self._lay_out(self.body, "stop")

    def _block(self, depth, can_break, can_continue):
        length = self._random.randint(1, 3) + 2 * (depth == 0)
        return [self._statement(depth, can_break, can_continue) for _ in range(length)]

    def _statement(self, depth, can_break, can_continue):
        choose, tag = self._random.choice, next(self._tags)
        self._left -= 1
        kinds = ["store"] * 5 + ["label"] * bool(self._unplaced)
        if depth:
            kinds += ["return", *["goto"] * bool(self._labels), *["break"] * can_break, *["continue"] * can_continue]
        if depth < 3 and self._left > 0:
            kinds += ["if", "if", "if", "switch", "while", "do", "for"]
        kind, test = choose(kinds), f"{self._operand()} > {tag}.5"  # Real, so that no path is seen to be infeasible.
        match kind:
            case "store":
                return kind, tag, f"{self._operand()} = {self._operand()} + {tag};"
            case "label":
                return kind, self._unplaced.pop()
            case "if":
                sides = [self._block(depth + 1, can_break, can_continue) for _ in range(choose((1, 2)))]
                return kind, tag, test, sides[0], sides[1] if sides[1:] else []
            case "switch":
                names = ["case 0", "case 1", choose(("case 2", "default"))]
                return kind, tag, test, [(name, self._block(depth + 1, True, can_continue)) for name in names]
            case "while" | "do" | "for":
                return kind, tag, test, self._block(depth + 1, True, True)
        return kind, tag, choose(self._labels) if kind == "goto" else ""

    def _operand(self):
        return self._random.choice(("x", "y", "z", "x", "y", "z", "a[0]", "a[1]"))

    def _lay_out(self, block, after, loops=(), leave=None, repeat=None):
        """Returns where the block starts."""
        for statement in reversed(block):
            kind, tag, *parts = statement
            start, inside = tag, (*loops, tag)
            match kind:
                case "store" | "label":
                    ways = [after]
                case "if":
                    ways = [self._lay_out(side, after, loops, leave, repeat) for side in parts[1:]]
                case "switch":
                    ways = [after]
                    for _, body in reversed(parts[1]):
                        ways.insert(0, self._lay_out(body, ways[0], loops, after, repeat))
                    ways = ways[:-1] if parts[1][-1][0] == "default" else ways
                case "while" | "for":
                    self.points["again", tag] = Point(inside, [tag])
                    ways = [self._lay_out(parts[1], ("again", tag), inside, after, ("again", tag)), after]
                case "do":
                    start, ways = self._lay_out(parts[1], tag, inside, after, tag), [("again", tag), after]
                    self.points["again", tag] = Point(inside, [start])
                case _:
                    ways = [{"break": leave, "continue": repeat, "goto": parts[0], "return": "stop"}[kind]]
            text = None if kind in ("label", "for") else parts[0] if kind != "goto" else ""
            self.points[tag] = Point(inside if kind in ("while", "do", "for") else loops, ways, text)
            after = start
        return after

    def reached(self):
        found, pending = set(), [self.start]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.points[name].ways
        return found

    def tag_of_line(self, line):
        return int(re.findall(r"\d{3}", self.text.splitlines()[line - 1])[-1])


def _written(statement):
    def braced(block):
        return ["{", *(line for inner in block for line in _written(inner)), "}"]

    match statement:
        case "store", _, text:
            return [text]
        case "label", name:
            return [f"{name}:;"]
        case "if", tag, test, then, otherwise:
            return [f"if ({test}) //{tag}", *braced(then), *(["else", *braced(otherwise)] if otherwise else [])]
        case "switch", tag, test, cases:
            bodies = (line for name, block in cases for line in (f"{name}:", *braced(block)))
            return [f"switch ({test}) //{tag}", "{", *bodies, "}"]
        case "while", tag, test, body:
            return [f"while ({test}) //{tag}", *braced(body)]
        case "do", tag, test, body:
            return ["do", *braced(body), f"while ({test}); //{tag}"]
        case "for", tag, _, body:
            return [f"for (int i{tag} = 0; i{tag} < n; i{tag}++)", *braced(body)]
        case kind, tag, label:
            return [f"{kind} {label or '0' * (kind == 'return')}; //{tag}"]
