"""Cuts a file into declarations and functions, by its braces and semicolons alone."""

from __future__ import annotations

import re
from typing import NamedTuple

from fuselens.frontend.c import bounds

_STRUCTURE = re.compile(r"[{};]")
_IN_BODY = re.compile(r"[{}]|\n(?=[A-Za-z_])")
_VISIBLE = re.compile(r"[^\s\\]")
_NOT_A_HEAD = r"(?!(?:if|else|for|while|do|switch|case|return)\b)"
_HEAD = re.compile(rf"{_NOT_A_HEAD}\w++[\s*]++{_NOT_A_HEAD}\w[\w\s*]{{0,200}}+\([^;{{}}]{{0,4000}}?\)\s*+\{{")
_STATEMENT = re.compile(r"\b(?:if|else|for|while|do|switch|case|return)\b")
_LAST_BRACE = re.compile(r"\n\}(?=[ \t\r]*\n)")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?>(?:[^()]|\([^()]*\))*)\)\)")
_TAGGED = re.compile(r"\b(?:struct|union|enum)\b\s*+(?:\w++\s*+\([^()]*+\))?[\w\s:]{0,200}+\Z")
_INITIALISED = re.compile(r"=\s*+(?:\([^=]{0,200}\)\s*+)?\Z")
_UNFINISHED = re.compile(
    r"(?:\b(?:int|float|double|char|long|unsigned)[ *]++(?!(?:int|long|double|char|short|const)\b)[a-z]\w*+|[]=\[])"
    r"[^\n(]{0,200}+\s*\n(?=(?:static|void|int|float|double)\b[\w\s*]{1,200}+\([^()]{0,4000}+\)\s*+\Z)"
)
# Before Python 3.11.5, `(?:...)*+` keeps what its last, failed try has passed. `(?>(?:...)*)` does not.
_OLD_STYLE = re.compile(r"\w[\s)]*+\((?>(?:\s*+\w++\s*+,)*)\s*+\w++\s*+\)(?=\s*+[A-Za-z_])")


class Item(NamedTuple):
    start: int
    end: int
    body: int | None = None
    """Where a function's opening brace is."""
    head_end: int = 0
    """Where a function's prototype ends."""
    whole: bool = True
    """Its braces balance."""
    lists: tuple[tuple[int, int], ...] = ()
    """A declaration's braced initialisers."""


def cut(code: str) -> list[Item]:
    """`code` has its comments, strings, directives and inactive branches blanked out."""
    items: list[Item] = []
    start = at = 0
    last_function = None
    lists: list[tuple[int, int]] = []
    while found := _STRUCTURE.search(code, at):
        bounds.ITEMS.check(len(items))
        bounds.check_time()
        head, at = code[max(at, found.start() - 8000) : found.start()], found.end()
        if found[0] == ";":
            items.append(Item(_skip_blanks(code, start), at, lists=tuple(lists)))
        elif found[0] == "}":
            _adopt_stray_brace(items, last_function, Item(_skip_blanks(code, start), at, whole=False))
        else:
            at, whole = block_end(code, found.start())
            initialises = bool(lists or _INITIALISED.search(head))
            if whole and (initialises or _TAGGED.search(_ATTRIBUTE.sub("", head))):
                lists += [(found.start(), at)] * initialises
                continue
            items.append(_function(code, items, Item(_skip_blanks(code, start), at, found.start(), whole=whole)))
            last_function = last_function if items[-1].body is None else len(items) - 1
        start, lists = at, []
    if code[start:].strip():
        items.append(Item(_skip_blanks(code, start), len(code.rstrip()), lists=tuple(lists)))
    return items


def _skip_blanks(code: str, at: int) -> int:
    found = _VISIBLE.search(code, at)
    return found.start() if found else at


def block_end(code: str, opening: int) -> tuple[int, bool]:
    """Where a block ends, and whether it is closed. One that is not ends before the next function's head."""
    depth, limit = 0, len(code)
    for found in _IN_BODY.finditer(code, opening):
        if found[0] != "\n":
            depth += 1 if found[0] == "{" else -1
            if not depth:
                return found.end(), True
        elif _HEAD.match(code, found.end()):
            limit = found.end()
            break
        else:
            bounds.check_time()
    braces = [brace.end() for brace in _LAST_BRACE.finditer(code, opening, limit)]
    return braces[-1] if braces else opening + len(code[opening:limit].rstrip()), False


def starts_function(code: str, at: int) -> bool:
    """No block goes on past this place."""
    return code[at - 1] == "\n" and bool(_HEAD.match(code, at))


def _function(code: str, items: list[Item], item: Item) -> Item:
    """An old-style definition takes back the parameter declarations that were cut off before its body."""
    body = item.body or 0
    if item.start == body:
        for back in range(1, min(len(items), 200) + 1):
            earlier = items[-back]
            if earlier.body is not None:
                break
            if names := _OLD_STYLE.search(code, earlier.start, earlier.end):
                del items[-back:]
                return item._replace(start=earlier.start, head_end=names.end())
    if unfinished := _UNFINISHED.search(code, item.start, body):
        items.append(Item(item.start, unfinished.end(), whole=False))
        item = item._replace(start=unfinished.end())
    head = code[item.start : body]
    if not head or head.count("(") != head.count(")") or _STATEMENT.search(head) or head.rstrip().endswith("="):
        return Item(item.start, item.end, whole=False)
    return item._replace(head_end=body)


def _adopt_stray_brace(items: list[Item], last_function: int | None, stray: Item) -> None:
    """One `}` too many closed the last function early, so what was cut since is the rest of it."""
    if last_function is None:
        items.append(stray)
    else:
        items[last_function:] = [items[last_function]._replace(end=stray.end, whole=False)]
