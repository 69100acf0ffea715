"""Finds comments, directives and tokens. Nothing here knows about macros."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from fuselens.frontend.c import bounds
from fuselens.ir import Span

if TYPE_CHECKING:
    from fuselens.frontend.c.macros import Macro
    from fuselens.frontend.c.origins import Expansion

_SPLICE = r"\\[ \t]*(?:\r\n?|\n)"
_LINE_COMMENT = rf"//(?>(?:[^\n\\]++|{_SPLICE}|\\)*)"
_STRING = rf'"(?>(?:[^"\\\n]++|{_SPLICE}|\\.)*)'
_CHARACTER = rf"'(?:(?<![0-9]')|(?<=u8'))(?>(?:[^'\\\n]++|{_SPLICE}|\\.)*)"
_LETTER = r"A-Za-z_$\x80-\U0010ffff"
_WORD = rf"[{_LETTER}][0-9{_LETTER}]*+"

WORD = re.compile(rf"(?<![0-9]){_WORD}")
SPLICE = re.compile(_SPLICE)
_LONE_RETURN = re.compile(r"\r(?!\n)")
_NOT_CODE = re.compile(rf"""/\*|\#|{_LINE_COMMENT}|{_STRING}(")?|{_CHARACTER}(')?""")
_DIRECTIVE = re.compile(
    rf"""\#(?>(?:[^\n\\/"']++|{_SPLICE}|/\*(?s:.*?)(?:\*/|\Z)"""
    rf"""|{_LINE_COMMENT}|{_STRING}"?|{_CHARACTER}'?|[\\/'])*)"""
)
_COMMENT_OR_QUOTE = re.compile(rf"""({_STRING}"?|{_CHARACTER}'?)|/\*(?s:.*?)(?:\*/|\Z)|//.*""")
_DIRECTIVE_PARTS = re.compile(r"#\s*(\w*)\s*(.*)", re.DOTALL)
_TOKEN = re.compile(
    rf"""[][(){{}};,?~]|(?:u8|[uUL])?(?:{_STRING}"|'(?>(?:[^'\\\n]|\\.)+)')|{_WORD}"""
    r"|\.?[0-9](?>(?:[eEpP][-+]|'?[\w.])*)|\.\.\.|<<=?|>>=?|->|\+\+|--|&&|\|\||\#\#|[-+*/%&|^<>=!]=|\S"
)
_BLANKING = bytes(byte if re.fullmatch(f"[0-9{_LETTER}]", chr(byte)) else ord(" ") for byte in range(256))
_SWALLOWED_FUNCTION = re.compile(r"\n\}\s*\n\w[^;{}]{0,2000}\)\s*\{")


@dataclass(slots=True)
class Token:
    text: str
    start: int = 0
    end: int = 0
    spaced: bool = False
    typed: bool = False
    """It is still where the user typed it, so `start` and `end` hold."""
    final: bool = False
    """It is never expanded again."""
    constant: Macro | None = None
    """The numeric macro that it stands for."""
    place: tuple[Expansion, int] | None = None
    """Its position in the expansion of the typed macro argument that it came from."""


class Directive(NamedTuple):
    start: int
    end: int
    name: str
    rest: str
    """What follows its name, on one line and without comments."""


@dataclass(slots=True)
class Scan:
    text: str
    code: str
    """The text with comments, directives and the insides of quotes blanked out."""
    directives: list[Directive]
    comments: list[Span]
    open_comment: bool

    def directives_in(self, start: int, end: int) -> list[Directive]:
        lines = self.directives
        return lines[bisect_left(lines, start, key=itemgetter(0)) : bisect_left(lines, end, key=itemgetter(0))]

    def inactive_text(self, start: int, end: int) -> str:
        """All that can name something in a range: its code, definitions and pragmas."""
        lines = [line.rest for line in self.directives_in(start, end) if line.name in ("define", "pragma")]
        return " ".join([self.code[start:end], *lines])


def scan(text: str) -> Scan:
    text = _LONE_RETURN.sub("\n", text)
    if text.startswith("\ufeff"):
        text = "\n" + text[1:]
    result = Scan(text, "", [], [], False)
    pieces: list[str] = []
    done, last_closer = 0, text.rfind("*/")
    while found := _NOT_CODE.search(text, done):
        if len(pieces) % 256 == 254:
            bounds.check_time()
        start, end = found.span()
        first, mask = text[start], ""
        if first == "#":
            end, mask = _directive(result, start)
        elif first != "/":
            mask = first + " " * (end - start - 2) + first if found.lastindex else "@"
        else:
            if found[0] == "/*":
                end = _comment_end(result, start, last_closer)
            result.comments.append(Span(start, end - (text[end - 1] == "\r")))
        pieces += (text[done:start], mask.ljust(end - start))
        done = end
    result.code = "".join(pieces) + text[done:]
    return result


def _directive(result: Scan, start: int) -> tuple[int, str]:
    text = result.text
    before = start
    while before and text[before - 1] in " \t\f\v":
        before -= 1
    starts_line = not before or text.endswith(("\n", "*/"), 0, before)
    if not (starts_line and (found := _DIRECTIVE.match(text, start))):
        return start + 1, "#"
    line = _COMMENT_OR_QUOTE.sub(lambda part: part[1] or " ", SPLICE.sub("", found[0]))
    parts = _DIRECTIVE_PARTS.match(line)
    assert parts
    result.directives.append(Directive(start, start + len(found[0].rstrip("\r")), parts[1], parts[2].strip()))
    return found.end(), ""


def _comment_end(result: Scan, start: int, last_closer: int) -> int:
    """Where a comment ends.

    One that is still being typed ends with its line, so that it does not hide the functions below.
    """
    text = result.text
    if last_closer >= start + 2:
        end = text.find("*/", start + 2)
        borrows_closer = start and text[start - 1] != "\n" and text.find("/*", start + 2, end) >= 0
        if not (borrows_closer and _SWALLOWED_FUNCTION.search(text, start, end)):
            return end + 2
    result.open_comment = True
    end = text.find("\n", start)
    return end if end >= 0 else len(text)


def blanked(code: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        pieces += (code[done:start], " " * (end - start))
        done = end
    return "".join(pieces) + code[done:]


def without_comments(text: str) -> str:
    """Blanks stand in their place. Those within directives stay."""
    return blanked(text, scan(text).comments)


def tokens_of(text: str, code: str, start: int, end: int) -> list[Token]:
    """The tokens in a range of `Scan.text` and `Scan.code`."""
    bounds.TEXT_SIZE.check(end - start)
    if SPLICE.search(text, start, end):
        return _spliced_tokens(text, code, start, end)
    spans = [found.span() for found in islice(_TOKEN.finditer(code, start, end), bounds.TOKENS.most + 1)]
    bounds.TOKENS.check(len(spans))
    return [Token(text[left:right], left, right, code[left - 1] <= " ", True) for left, right in spans]


def _spliced_tokens(text: str, code: str, start: int, end: int) -> list[Token]:
    kept: list[int] = []
    for splice in SPLICE.finditer(text, start, end):
        kept += range(start, splice.start())
        start = splice.end()
    kept += range(start, end)
    joined = "".join([text[at] for at in kept]).replace("\n", " ")
    tokens = tokens_of(joined, "".join([code[at] for at in kept]), 0, len(kept))
    for token in tokens:
        token.start, token.end = kept[token.start], kept[token.end - 1] + 1
    return tokens


def tokens_of_line(line: str) -> list[Token]:
    """The tokens of a directive, which have no place in a function's text."""
    bounds.TEXT_SIZE.check(len(line))
    return [Token(found[0], spaced=line[found.start() - 1].isspace()) for found in _TOKEN.finditer(line)]


def words_in(text: str) -> set[str]:
    """Splitting bytes is several times as quick as `WORD`."""
    data = (SPLICE.sub("", text) if "\\" in text else text).encode(errors="surrogatepass")
    parts = set(data.translate(_BLANKING).split())
    return {part.decode(errors="surrogatepass") for part in parts if part[0] not in b"0123456789"}


def is_word(text: str) -> bool:
    return text.isidentifier() or WORD.fullmatch(text) is not None


def is_number(text: str) -> bool:
    return "0" <= text[0] <= "9" or (text[0] == "." and text[1:2].isdigit())
