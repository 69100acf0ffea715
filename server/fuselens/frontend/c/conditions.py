"""Decides which branches of `#if` are active."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c import constants
from fuselens.frontend.c.basic_types import BasicTypes
from fuselens.frontend.c.expansion import Expander, spelled
from fuselens.frontend.c.lexing import Directive, Token, is_number, is_word, tokens_of_line
from fuselens.frontend.c.macros import Lookup

OPENERS = frozenset(["if", "ifdef", "ifndef"])
ALTERNATIVES = frozenset(["elif", "elifdef", "elifndef", "else"])
_WIDEST = BasicTypes(ir.Target(models=(ir.LP64,)))
"""Its `long` is the `intmax_t` of every target."""


def active_directives(
    directives: Sequence[Directive], holds: Callable[[Directive], bool], end: int
) -> Iterator[tuple[Directive, int]]:
    """Each directive that takes effect, with the offset at which active text resumes after it.

    A function's text may start inside a conditional, so an unmatched `#else` ends an active branch.
    """
    at = 0
    while at < len(directives):
        first = last = directives[at]
        if first.name in ALTERNATIVES or (first.name in OPENERS and not holds(first)):
            at = _resumption(directives, at + 1, holds if first.name in OPENERS else lambda _: False)
            if at == len(directives):
                yield first, end
                return
            last = directives[at]
        yield first, last.end
        at += 1


def group_ends(directives: Sequence[Directive], end: int) -> dict[int, int]:
    """For the start of each `#if`, `#elif` and `#else`, the start of its `#endif`."""
    ends: dict[int, int] = {}
    opened: list[list[int]] = [[]]
    for line in directives:
        if line.name in OPENERS:
            opened.append([line.start])
        elif line.name in ALTERNATIVES:
            opened[-1].append(line.start)
        elif line.name == "endif" and len(opened) > 1:
            ends |= dict.fromkeys(opened.pop(), line.start)
    return ends | {start: end for starts in opened for start in starts}


def _resumption(directives: Sequence[Directive], start: int, holds: Callable[[Directive], bool]) -> int:
    depth = 0
    for at in range(start, len(directives)):
        name = directives[at].name
        if not depth and (name == "endif" or (name in ALTERNATIVES and holds(directives[at]))):
            return at
        depth += (name in OPENERS) - (name == "endif")
    return len(directives)


class Conditions:
    """One limit covers all the expansion that it does."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self.expand = Expander(lookup, keep_numbers=False).expand

    def holds(self, directive: Directive, has_header: Callable[[str], bool]) -> bool:
        """A malformed condition is false."""
        if directive.name == "else":
            return True
        if directive.name.endswith("def"):
            tokens = tokens_of_line(directive.rest)
            return bool(tokens) and (self._lookup(tokens[0].text) is None) == directive.name.endswith("ndef")
        return self.is_true(directive.rest, has_header)

    def is_true(self, condition: str, has_header: Callable[[str], bool]) -> bool:
        tokens = tokens_of_line(condition)
        return _is_true(tuple(_numbers(self.expand(_shield_operands(tokens)), self._lookup, has_header)))


def _shield_operands(tokens: list[Token]) -> list[Token]:
    for at, token in enumerate(tokens):
        if token.text == "defined":
            for operand in tokens[at + 1 : at + 3]:
                operand.final = True
                if operand.text != "(":
                    break
    return tokens


def _numbers(tokens: list[Token], lookup: Lookup, has_header: Callable[[str], bool]) -> Iterator[str]:
    """Replaces every name by its value, and widens numbers to `intmax_t`."""
    texts = [token.text for token in tokens]
    at, last_closer = 0, max((at for at, text in enumerate(texts) if text == ")"), default=-1)
    while at < len(texts):
        text = texts[at]
        at += 1
        if not is_word(text):
            yield text.replace("l", "").replace("L", "") + "L" if is_number(text) else text
            continue
        operand = ""
        if texts[at : at + 1] == ["("] and at < last_closer:
            end = texts.index(")", at)
            operand, at = spelled(tokens[at + 1 : end]), end + 1
        elif text == "defined" and at < len(texts):
            operand, at = texts[at], at + 1
        if text == "defined":
            yield "0L" if lookup(operand) is None else "1L"
        else:
            yield "1L" if text == "true" or (text == "__has_include" and has_header(operand)) else "0L"


@lru_cache(maxsize=4096)
def _is_true(texts: tuple[str, ...]) -> bool:
    return bool(constants.evaluate(texts, _WIDEST)[1])
