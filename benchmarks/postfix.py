"""Postfix to tree, from a thousand commands to a million: `python benchmarks/postfix.py`.

Each shape is assembled under a recursion limit far below its depth. The peer is the least that any stack machine
must do with the same words: push each one, and pop its operands. Linear growth keeps both columns level.
"""

import sys
import time
from collections.abc import Callable

from fuselens.ir.postfix import assemble, operand_count

SIZES = (1_000, 10_000, 100_000, 1_000_000)
LOOP = "i 1 n 1 a i [] b i 1 - [] 2 * = @block/1 @for"

SHAPES: dict[str, Callable[[int], list[str]]] = {
    "loops in a row": lambda size: LOOP.split() * (size // len(LOOP.split())),
    "a sum leaning left": lambda size: ["x", *["x", "+"] * (size // 2)],
    "a sum leaning right": lambda size: ["x"] * (size // 2 + 1) + ["+"] * (size // 2),
    "nested branches": lambda size: ["c"] * (size // 3) + ["@return"] + ["@block/1", "@if"] * (size // 3),
    "one wide call": lambda size: ["x"] * size + [f"@call/{size}"],
}


def push_and_pop(words: list[str]) -> None:
    stack: list[str] = []
    for word in words:
        del stack[len(stack) - operand_count(word) :]
        stack.append(word)


def nanoseconds_per_word(run: Callable[[list[str]], object], words: list[str]) -> float:
    """The best of three, in processor time, each over about a million words."""
    repeats, times = max(1, SIZES[-1] // len(words)), []
    for _ in range(3):
        start = time.process_time_ns()
        for _ in range(repeats):
            run(words)
        times.append(time.process_time_ns() - start)
    return min(times) / repeats / len(words)


def main() -> None:
    sys.setrecursionlimit(50)
    print(f"{'shape':<22}{'commands':>10}{'ns each':>10}{'× peer':>9}")
    for name, make in SHAPES.items():
        for size in SIZES:
            words = make(size)
            assert not assemble(words).starved
            cost = nanoseconds_per_word(assemble, words)
            print(f"{name:<22}{len(words):>10,}{cost:>10.0f}{cost / nanoseconds_per_word(push_and_pop, words):>9.1f}")


if __name__ == "__main__":
    main()
