"""Skims a source for the functions that it may define, in any configuration and even with syntax errors.

It runs no directive and reads no header, so it errs towards "may". Only `records` shows what is defined.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from fuselens.analysis.context import Trait
from fuselens.analysis.observers import OF_THE_THREAD
from fuselens.analysis.traits import CONTROL_REGISTER, TELLING_NAMES, named_traits
from fuselens.workspace.jobs import Job

if TYPE_CHECKING:
    from fuselens.frontend.c import lexing

_SECONDS = 60.0

_PARENTHESES = reduce(lambda inner, _: rf"\((?>(?:[^(){{}};]++|{inner})*)\)", range(3), r"\([^(){};]*+\)")
_STATEMENT = r"(?:if|else|for|while|do|switch|case|return|sizeof)\b"
_DECORATIONS = rf"(?>(?:\s++|(?!{_STATEMENT})\w++|{_PARENTHESES}|\[[^;{{}}]{{0,200}}\]|\)(?=\s*+[(\[])){{0,40}})"
_OLD_STYLE = r"\([\s\w,]++\)(?>(?:\s*+[A-Za-z_][^;{}=]{1,400}+;){1,40})\s*+"
_NAME = rf"(?<![\w:.$])(?!{_STATEMENT})([\w$]++)\s*+"
_TRAILING_RESULT = r"(?:->[\w\s:<>*&]{1,200}+)?"
_HEAD = re.compile(rf"{_NAME}(?:{_PARENTHESES}{_DECORATIONS}{_TRAILING_RESULT}|{_OLD_STYLE})\{{")
_BARE_HEAD = re.compile(r"^([A-Za-z_]\w*+)\s*+\{", re.MULTILINE)
_BROKEN_HEAD = re.compile(r"^[A-Za-z_][\w \t*]{0,200}+\([^;\n]*+$", re.MULTILINE)
_INDENTED = re.compile(r"[;{}]\s*\n[ \t]+")
_LOOP_MACRO = re.compile(rf"\w++\s*+{_PARENTHESES}\s*+\{{")
"""Where it is indented and has no type before it, as `FOR_EACH(x) {` is."""
_CALLED = re.compile(r"(?<![\w$])([\w$]++)\s*+(?=\()|\(\s*+([\w$]++)\s*+\)(?=\s*+\()")
_WORD = re.compile(r"[\w$]+")
_STATIC = re.compile(r"\bstatic\b")
_MACRO = re.compile(r"([\w$]+)(\([^()]*\))?\s*(.*)", re.DOTALL)
_IS_STATEMENT = re.compile(_STATEMENT)
_RENAMING = re.compile(r"(?i)\w*(alias|ifunc|weakref|symver)\w*|_*asm_*")
_RENAMING_PRAGMA = re.compile(r"weak|redefine_extname|comment|omp\s+declare\s+variant")
_ORDINARY_WORDS = frozenset(["fork", "daemon"])
_USE = re.compile(r"(?<![\w.>])(fork|daemon)\s*\(|=\s*&?\s*(fork)\b")


@dataclass(frozen=True)
class Scan:
    heads: tuple[str, ...] = ()
    """What seems to be defined with external linkage, once for each definition. Some may be macros."""
    statics: frozenset[str] = frozenset()
    """What seems to be defined as a static function."""
    redirected: frozenset[str] = frozenset()
    """Names that the linker may take for something else, or that code in another language may define."""
    macros: frozenset[str] = frozenset()
    """Its macros, other than those that can only stand for a statement."""
    definers: frozenset[str] = frozenset()
    """Those of them that define a function."""
    relays: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Those that may use another macro, with their words."""
    includes: frozenset[str] = frozenset()
    """The last parts of the names of the files that it includes."""
    traits: Trait = Trait.NONE
    wrappers: Mapping[str, Trait] = field(default_factory=dict)
    """Its macros and functions that have such traits. In a header they count only where they are used."""
    words: str = field(default="", compare=False)
    """Each once, with a space on both sides."""

    def mentions(self, word: str) -> bool:
        return f" {word} " in self.words


@dataclass(frozen=True)
class ScanTexts(Job[list[Scan]]):
    texts: Sequence[tuple[str, bool]]
    """Each with whether its language looks like C."""

    @property
    def seconds(self) -> float:
        return _SECONDS

    def run(self) -> list[Scan]:
        return [scan(text) if is_like_c else _scan_other(text) for text, is_like_c in self.texts]


def _scan_other(text: str) -> Scan:
    """Assembly and Fortran may define any word that they hold, with an underscore before or after it."""
    words = {form for word in set(_WORD.findall(text)) for form in (word, word.lower(), f"{word.lower()}_")}
    traits = Trait.READS_FLAGS | Trait.SETS_MODES if _writes_modes(text) else Trait.NONE
    return Scan(redirected=frozenset(words | {word.removeprefix("_") for word in words}), traits=traits)


def _writes_modes(assembly: str) -> bool:
    return bool(re.search(r"(?i)\b(v?ldmxcsr|fldcw|v?msr\s+fps?cr)\b", assembly))


def scan(text: str) -> Scan:
    from fuselens.frontend.c import lexing

    scanned = lexing.scan(text)
    code, lines = scanned.code, scanned.directives
    parsed = (_MACRO.match(line.rest) for line in lines if line.name == "define")
    bodies = [(found[1], found[3]) for found in parsed if found]
    macros = [(name, body) for name, body in bodies if not _IS_STATEMENT.match(body)]
    words = frozenset(_WORD.findall(" ".join([code, *(body for _, body in bodies)])))
    heads = list(_heads(scanned))
    relays: dict[str, frozenset[str]] = {}
    for name, body in macros:
        if body[:1].isalpha() or body[:1] == "_":
            relays[name] = relays.get(name, frozenset()).union(_WORD.findall(body))
    traits = _traits(text, " ".join([code, *(body for _, body in bodies)]), words)
    return Scan(
        tuple(sorted([name for name, _, is_static in heads if not is_static] + _BARE_HEAD.findall(code))),
        frozenset(name for name, _, is_static in heads if is_static),
        frozenset(_redirected(scanned, words)),
        frozenset(name for name, _ in macros),
        frozenset(name for name, body in macros if "{" in body and _HEAD.search(body)),
        relays,
        frozenset(_included(line.rest) for line in lines if line.name.startswith(("include", "import"))),
        traits,
        _wrappers(scanned, bodies, [(name, start) for name, start, _ in heads]) if traits else {},
        f" {' '.join(sorted(words))} ",
    )


def _heads(scanned: "lexing.Scan") -> Iterator[tuple[str, int, bool]]:
    """Each word that may name a function that is being defined, with its place, and whether it is surely static."""
    code = scanned.code
    found = list(_HEAD.finditer(code))
    if code.count("(") != code.count(")"):
        whole = {code.rfind("\n", 0, each.start()) for each in found}
        found += (each for each in _BROKEN_HEAD.finditer(code) if each.start() - 1 not in whole)
    for head in found:
        start, earliest = head.start(), max(0, head.start() - 1000)
        before = max(earliest, *(code.rfind(end, earliest, start) for end in ";{}"))
        if _INDENTED.fullmatch(code, before, start) and _LOOP_MACRO.fullmatch(head[0]):
            continue
        static = _STATIC.search(code, before, start)
        is_static = bool(static and not scanned.directives_in(static.start(), head.end()))
        yield from ((bare or enclosed, start, is_static) for bare, enclosed in _CALLED.findall(head[0]))


def _redirected(scanned: "lexing.Scan", words: frozenset[str]) -> Iterator[str]:
    """All the words of a declaration that has an alias or an assembler label, and of assembly itself."""
    yield from (word.removeprefix("__wrap_") for word in words if word.startswith("__wrap_"))
    pragmas = (line.rest for line in scanned.directives if line.name == "pragma")
    texts = list(filter(_RENAMING_PRAGMA.match, pragmas))
    code = scanned.code
    if marks := [re.escape(word) for word in words if _RENAMING.fullmatch(word)]:
        for found in re.finditer(rf"\b(?:{'|'.join(marks)})\s*\(", code):
            start, end = max(code.rfind(mark, 0, found.start()) for mark in ";{}") + 1, code.find(";", found.end())
            texts += [code[start : found.start()], scanned.text[found.start() : end if end >= 0 else found.end()]]
    for word in _WORD.findall(" ".join(texts)):
        yield from (word, word.removeprefix("_"))


def _included(operand: str) -> str:
    return re.split(r"[/\\]", operand.strip().strip('"<>'))[-1].lower()


def _traits(text: str, code: str, words: frozenset[str]) -> Trait:
    names = words & TELLING_NAMES
    if not names.isdisjoint(_ORDINARY_WORDS):
        names = (names - _ORDINARY_WORDS).union(call or value for call, value in _USE.findall(code))
    has_assembly = not words.isdisjoint(("asm", "__asm", "__asm__"))
    by_hand = Trait.READS_FLAGS | Trait.SETS_MODES if has_assembly and CONTROL_REGISTER.search(text) else Trait.NONE
    return (named_traits(names) | by_hand) & OF_THE_THREAD


def _wrappers(scanned: "lexing.Scan", macros: list[tuple[str, str]], heads: list[tuple[str, int]]) -> dict[str, Trait]:
    parts = [(name, body, body) for name, body in macros]
    for (name, start), (_, end) in pairwise([*sorted(heads, key=lambda head: head[1]), ("", len(scanned.code))]):
        parts.append((name, scanned.text[start:end], scanned.code[start:end]))
    uses = [(name, text, code, frozenset(_WORD.findall(code))) for name, text, code in parts]
    found: dict[str, Trait] = {}
    for name, text, code, words in uses * 2:  # The second round finds those that use one further down.
        traits = _traits(text, code, words)
        for used in words & found.keys():
            traits |= found[used]
        if traits:
            found[name] = found.get(name, Trait.NONE) | traits
    return found
