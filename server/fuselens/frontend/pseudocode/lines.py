"""What a single line does to the nesting of blocks or, if it is broken, what was expected in it.

Both answers come from the parser: it is given the line, or a start of it, among text that could surround it.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.pseudocode.advice import advice_for
from fuselens.frontend.pseudocode.parsing import parse

PROCEDURES = ("algorithm", "function", "procedure")
MAX_EXPLAINED_LINE = 2_000
NAME = r"[^\W\d][\w\u0300-\u036f'′″]*+"
BLANKS = r" \t\f\v\u00a0\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
"""These two are the grammar's, for use in regular expressions."""


@dataclass(frozen=True, slots=True)
class Role:
    """An `else` closes an `if` and opens one. A bare `end` closes the kind "end"."""

    closes: str = ""
    opens: tuple[str, ...] = ()


_HEADERS = {"for": "for x = x, x\n", "while": "while x\n", "if": "if x\n", "repeat": "repeat\n", "graph": "graph\n"}
_HEADERS |= {"end": "if x\n", "procedure": "procedure x\n", "postfix": "postfix\n"}
_OPENERS = ("for", "while", "if", "repeat", "procedure", "graph", "postfix")
_ROLES = (
    Role(),
    *(Role(opens=(kind,)) for kind in _OPENERS),
    *(Role(closes=kind) for kind in _OPENERS),
    Role("if", ("if",)),
    *(Role(opens=(outer, inner)) for outer in _OPENERS[:3] for inner in _OPENERS[:3]),
)
_LABELS = r"\W*(?:\w+\s*:(?!=)\s*)*?"
_FIRST_WORDS = re.compile(
    rf"{_LABELS}(?:(?P<else>else\s*(?:if)?|els?if)|(?P<until>until)|end\s*(?P<closes>\w*)(?!\s*[=:←\[])"
    rf"|(?P<opens>for|while|if|repeat|(?:graph|postfix|{'|'.join(PROCEDURES)})(?!\s*[=:←\[])))\b",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*"|“[^”]*”|#.*|(?:\d+\.\d+|\.\d+|\d+)(?:[eE][-+−]?\d+)?|@[\w-]+(?:/\d+)?|[\w\u0300-\u036f\'′″]+'
    r"|[-−–—]>|[-+*/:<>=!]=|<[->]|&&|\|\||\*\*|\. \. \.|\.\.\.?|[^\s\\\ufeff]"
)
_BRACKETS = {"(": ")", "[": "]", "⌊": "⌋", "⌈": "⌉"}
_ENDINGS = ("", "= 1", ", 1", "= 1, 1", "x = 1, 1", "x", "to 1", "to x", "-> x", "-> 1", "1", "1 -> 1", "1 = 1")


def closer_of(kind: str) -> str:
    return "until" if kind == "repeat" else f"end {kind}"


def fits(line: str, role: Role, inside: str) -> bool:
    """`inside` is "graph" or "postfix" within such a block, else empty."""
    closed = role.closes or inside
    opened = role.opens or (() if role.closes or not inside else (inside,))
    closers = "".join(f"\n{closer_of(kind)} x" if kind == "repeat" else f"\nend {kind}" for kind in reversed(opened))
    return parse(f"{_HEADERS.get(closed, '')}{line}{closers}") is not None


def likely_role(line: str) -> Role:
    """Judged by the first words alone."""
    found = _FIRST_WORDS.match(line.partition("#")[0])
    if not found:
        return Role()
    if found["else"]:
        return Role("if", ("if",))
    if found["until"]:
        return Role("repeat")
    kind = (found["opens"] or found["closes"]).lower()
    kind = "procedure" if kind in PROCEDURES else kind
    return Role(opens=(kind,)) if found["opens"] else Role(kind if kind in _OPENERS else "end")


@lru_cache(maxsize=4096)
def role_of(line: str, inside: str) -> Role | None:
    """None if the line is broken."""
    likely = likely_role(line)
    roles = (Role(), Role(inside)) if inside else (likely, *_ROLES)
    return next((role for role in roles if fits(line, role, inside)), None)


@lru_cache(maxsize=256)
def explain(line: str, inside: str) -> tuple[ir.Span, str]:
    """The first token of a broken line that nothing can mend, and what could have stood there."""
    tokens = [token for token in _TOKEN.finditer(line) if not token[0].startswith("#")]
    if not tokens or len(line) > MAX_EXPLAINED_LINE:
        return ir.Span(0, len(line)), "expected a statement"
    if not inside and (advice := advice_for(line)):
        return advice
    role = Role() if inside else likely_role(line)

    def is_whole(text: str) -> bool:
        return any(fits(text, each, inside) for each in dict.fromkeys((role, Role())))

    def viable(start: str) -> bool:
        owed = _owed_brackets(start)
        return any(is_whole(f"{start} {value}{owed} {ending}") for value in ("", "x") for ending in _ENDINGS)

    bad = bisect_left(tokens, True, key=lambda token: not viable(line[: token.end()]))
    start = line[: tokens[bad - 1].end()] if bad else ""
    if bad == len(tokens):
        span, found = ir.Span(*tokens[-1].span()), "the end of the line"
    else:
        span, found = ir.Span(*tokens[bad].span()), _quoted(tokens[bad][0])

    if inside == "postfix":
        expected = ["an operand", "a command", "`end postfix`"]
    elif not bad:
        expected = ["an arc such as `1 -> 2`", "`weight`", "`end graph`"] if inside else ["a statement"]
    elif is_whole(start):
        expected = ["an operator"] * is_whole(f"{start} + x") + ["the end of the line"]
    elif not inside and viable(f"{start} (x)") and viable(f"{start} 1"):
        expected = ["an expression"]
    else:
        probes = {"1": "a number", "x": "a name"} | {sign: f"`{sign}`" for sign in (*_BRACKETS.values(), ",", "->")}
        expected = ["`=`"] * viable(f"{start} :=")
        expected += [name for probe, name in probes.items() if viable(f"{start} {probe}")]
        expected += ["`to`"] * viable(f"{start} downto 1")
    return span, f"expected {_either(expected)}, found {found}"


def _owed_brackets(start: str) -> str:
    owed: list[str] = []
    for token in _TOKEN.findall(start):
        if token in _BRACKETS:
            owed.append(_BRACKETS[token])
        elif owed and token == owed[-1]:
            owed.pop()
    return "".join(reversed(owed))


def _quoted(token: str) -> str:
    return f"`{token[:30]}`" if token.isprintable() and token != "`" else f"the character U+{ord(token[0]):04X}"


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "the rest of the statement"
