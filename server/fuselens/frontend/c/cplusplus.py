"""Tells C++ from C by what the active text holds. `__cplusplus` is not defined, so what it guards is never seen.

A sure sign is neither C nor a slip away from it. A likely sign could be a typo, so it counts only outside `.c` files.
"""

import re
from collections.abc import Container, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from fuselens import ir
from fuselens.frontend.c.preprocessor import Inclusion, Preprocessor
from fuselens.frontend.outline import IsCPlusPlus


class _Sign(NamedTuple):
    word: str
    """The pattern runs only on code that has this, and only if it is no macro."""
    pattern: re.Pattern[str]


def _signs(*pairs: tuple[str, str]) -> list[_Sign]:
    return [_Sign(word, re.compile(pattern)) for word, pattern in pairs]


_START = r"(?:\A|[;{}])\s*+"
_NAME = r"[A-Za-z_]\w*+"
_BASIC = r"(?:void|bool|char|short|int|long|float|double|unsigned|auto|\w+_t)\b"
_SURE = _signs(
    ("template", rf"\b(template\s*+<\s*+(?:(?:typename|class|{_BASIC})\s*+(?:\.\.\.)?\s*+\w|>))"),
    (
        "namespace",
        rf"\b(using\s++namespace\s++\w++)|{_START}(?:inline\s++)?(namespace\b(?!\s*+[(:])[\w\s:]{{0,200}}+(?:(?<=\w)\(\w*\)\s*+)?\{{)",
    ),
    ("class", rf"(?<![\w.>])(class(?>(?:\s++{_NAME}){{1,3}})\s*+(?:\{{|:\s*+{_NAME}(?=[^;{{}}]{{0,400}}+\{{)))"),
    ("extern", r'\b(extern\s*+" (?:  )?")'),
    ("_cast", r"\b((?:static|dynamic|reinterpret|const)_cast\s*+<)[\w\s:*&<>]{1,200}>\s*+\("),
    ("std", rf"\b(std::{_NAME})"),
    ("operator", r"\b(operator\s*+(?:\(\s*+\)|\[\s*+\]))\s*+\("),
)
_LIKELY = _signs(
    ("::", rf"(?m)^(?:(?!\bcase\b|\[\[)[^?\n]){{0,400}}?\b(?!(?:default|gnu|clang|msvc)::)({_NAME}::~?{_NAME})"),
    ("using", rf"{_START}(using\s++{_NAME}\s*+=)"),
    ("virtual", rf"{_START}(virtual\s++(?:~|{_BASIC}))"),
    ("struct", rf"\b(struct\s++{_NAME}\s*+:\s*+{_NAME})[\w\s,]{{0,200}}+\{{"),
    ("new", rf"(?:=|\breturn\b)\s*+(new\s++(?:{_BASIC}|{_NAME}(?=\s*+[(\[])))"),
    ("delete", rf"{_START}(delete\s*+\[\s*+\])\s*+\w"),
    ("const", r"(\)\s*+const\s*+[{;])"),
    (
        "struct",
        rf"\bstruct\s++{_NAME}\s*+\{{[^{{}}]{{0,2000}}?(?<=[ \t])(?<!struct )(?<!union )"
        r"(?!(?:if|for|while|switch|alignas)\b)([a-z]\w*+\([^(){};]{0,200}+\)[ \t]*+\{)(?![^{}]*\n\})",
    ),
)
"""The last is a member function, unless its brace closes at the margin: then the struct only lacks its own."""
_HEADS = re.compile(
    rf"\s*+(?:\w++[\s*&]++){{1,8}}(?:(operator\s*+[-+*/%^&|~!=<>]{{1,3}}+)\s*+\(|\w*?[a-z]\w*+\s*+\([^()]{{0,400}}?"
    rf"\b((?:(?<=const )|(?={_BASIC})|(?!\w++(?:&&?\w| &&? \w)))\w++\s*+&&?\s*+(?:{_NAME}\s*+)?(?=[,)=])"
    rf"|\w++[\s*]++{_NAME}\s*+=))"
)
"""A function at file scope that is an operator, or takes a reference or a default argument.

An evenly spaced `a & b` may be a macro's argument, unless `a` is plainly a type.
"""
_FORWARD = re.compile(r"\s*+(class\s++[A-Z]\w*+)\s*+;")
"""With a small letter it may be a variable, whose type comes from a header that is missing."""
_CLASS_AS_A_NAME = re.compile(r"\bclass\s*+;")
_TAG = re.compile(r"\b(?:struct|union)\s++\Z")
_COLONS_OF_C = re.compile(r"\b(?:__)?asm(?:__)?\b[^;{}]*+\Z|\[\[[^\]]*+\Z")
"""In an `asm` statement and in an attribute, C has `::` too."""
_ONLY_CPLUSPLUS = re.compile(r"ifndef __cplusplus|if !\s*defined[\s(]+__cplusplus[\s)]*")
_HEADERS = re.compile(
    r"<(?:algorithm|array|atomic|bitset|chrono|deque|exception|functional|iomanip|iosfwd|iterator|list|map|mutex"
    r"|numeric|optional|queue|random|set|span|stack|stdexcept|string_view|tuple|type_traits|unordered_(?:map|set)"
    r"|utility|valarray|variant|vector|(?:io|i|o|f|s)stream|bits/stdc\+\+\.h"
    r"|c(?:assert|ctype|errno|float|inttypes|limits|math|stdarg|stddef|stdint|stdio|stdlib|string|time))>"
)
_LIKELY_HEADERS = re.compile(r'<(?:complex|limits|locale|memory|string|thread)>|["<].*\.(?:hpp|hh|hxx)[">]')


def require_c(preprocessor: Preprocessor, text: str, is_source: bool) -> None:
    """Raises `IsCPlusPlus`, with the first sign of it. `is_source` says that the file's name ends in `.c`."""
    main = preprocessor.inclusions[-1]
    spans = [*_in_directives(main, is_source), *_in_code(main.code, is_source, preprocessor.macros.changes)]
    if not is_source:
        spans += _in_declarations(preprocessor)
    if spans:
        start, end = min(spans)
        line, shown = ir.Lines(text).number(start) + 1, " ".join(text[start:end].split())
        raise IsCPlusPlus(f"it is C++ (line {line} has `{shown[:60]}`)")


def has_sign(body: str, is_source: bool) -> bool:
    """Whether a function with this body may make its file C++."""
    return any(_in_code(body, is_source, ()))


def _in_code(code: str, is_source: bool, macros: Container[str]) -> Iterator[ir.Span]:
    for word, pattern in _SURE if is_source else _SURE + _LIKELY:
        if word in code and word not in macros:
            spans = (ir.Span(*found.span(found.lastindex or 0)) for found in pattern.finditer(code))
            unless, reach = (_COLONS_OF_C, 2_000) if word in ("::", "std") else (_TAG, 40)
            signs = (each for each in spans if not unless.search(code, max(0, each.start - reach), each.start))
            yield from islice(signs, 1)


def _in_directives(main: Inclusion, is_source: bool) -> Iterator[ir.Span]:
    lines = main.scan.directives
    found = [
        line
        for line in lines
        if line.name == "include"
        and (_HEADERS.match(line.rest) or (not is_source and _LIKELY_HEADERS.match(line.rest)))
    ]
    found += [
        test
        for test, line in pairwise(lines)
        if line.name == "error" and _ONLY_CPLUSPLUS.fullmatch(f"{test.name} {test.rest}")
    ]
    for line in found:
        if not any(start <= line.start < end for start, end in main.inactive):
            yield ir.Span(line.start, line.end)


def _in_declarations(preprocessor: Preprocessor) -> Iterator[ir.Span]:
    main, macros = preprocessor.inclusions[-1], preprocessor.macros.changes
    for item in main.items():
        end = item.end if item.body is None else item.body
        if found := _HEADS.match(main.code, item.start, end):
            if not any(name in macros for name in re.findall(r"(\w+)\s*\(", found[0])):
                yield ir.Span(*found.span(found.lastindex or 0))
        elif (found := _FORWARD.match(main.code, item.start, end)) and not _is_class_a_name(preprocessor):
            yield ir.Span(*found.span(1))
            return


def _is_class_a_name(preprocessor: Preprocessor) -> bool:
    codes = (each.scan.code for each in preprocessor.inclusions)
    return "class" in preprocessor.macros.changes or any(map(_CLASS_AS_A_NAME.search, codes))
