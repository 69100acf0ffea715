"""Which `#if`s may go the other way in the real build, because they ask about something that is not in sight."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from fuselens import ir
from fuselens.frontend.c import keywords, library, macros
from fuselens.frontend.c.conditions import Conditions
from fuselens.frontend.c.lexing import Directive, is_word, tokens_of_line
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.c.specifiers import Tokens


class Guess(NamedTuple):
    name: str
    value: str = ""
    """Empty if the macro is taken to be undefined."""
    is_option: bool = False
    """Only a `-D` could define it, so this is the default build. Options count only where they change effects."""


Doubt = frozenset[Guess]
SURE: Doubt = frozenset()

_COMPILERS_OWN = re.compile(r"_[_A-Z]\w*|unix|linux|i386|WIN32|WIN64")
_PREFIX = re.compile(r"__[a-z][a-z\d]{3,}_(?=[a-z])")
_COMPILERS_PREFIX = re.compile(
    r"__(aarch|amd|builtin|clang|code|core|gnu|hexagon|loong|mips|native|power|riscv|skylake|sparc|tune|wasm|xtensa).*"
)
_OTHER_LANGUAGES = frozenset(
    [
        "__cplusplus",
        "__cplusplus__",
        "__ASSEMBLER__",
        "__ASSEMBLY__",
        "__OBJC__",
        "__CUDACC__",
        "__CUDA_ARCH__",
        "__OPENCL_VERSION__",
    ]
)
_VERSION = re.compile(r"(?!__STDC_VERSION__)_\w*(GNUC|VER|major|minor|patchlevel)\w*")
_OLDEST_AND_NEWEST = {"__GNUC__": (4, 99), "__STDC_VERSION__": (199901, 299999), "__GNUC_MINOR__": (2, 99)}
_GUARD_NAME = re.compile(r".*(_H|_H_+|_h|_h_+|INCLUDED?_*)|_*INCLUDED?_\w+")
_HIGH_CHARACTER = re.compile(r"'\\(x[89a-fA-F][\da-fA-F]|[23][0-7]{2})'")
_TRUTHS = ("TRUE", "FALSE")
_MOST_PARTS = 200
_MOST_NAMED = 3

_DECORATIONS = keywords.RESTRICT | {
    "inline",
    "__inline",
    "__inline__",
    "__forceinline",
    "extern",
    "__cdecl",
    "__stdcall",
}
_STORE = re.compile(r"([-+*/%&|^]|<<|>>)?=|\+\+|--|volatile|_Atomic|_Thread_local|__thread|thread_local|return")
_TELLING = re.compile(r"static|(__)?(packed|cleanup|vector_size|mode|may_alias|weak|alias|const|pure|interrupt)(__)?")


class Doubts:
    """Follows the preprocessor through a file."""

    def __init__(self, lookup: Lookup, target: ir.Target) -> None:
        self._lookup, self._target = lookup, target
        self._current: dict[str, Doubt] = {}
        self._values: set[str] = set()
        """Macros that are surely defined, with a value that may be another."""
        self._system_headers: set[str] = set()
        self._rivals: dict[str, set[Macro]] = {}
        self.macros: dict[str, Doubt] = {}
        """Every macro that a doubtful branch defines or undefines, whether that branch is active or not."""
        self.own_prefixes: frozenset[str] = frozenset()
        self.unread_code = False
        """A header that is not in sight may have defined any macro by now."""

    def assume(self, defined: Iterable[Macro], surely_defined: bool) -> None:
        for macro in defined:
            if surely_defined:
                self._values.add(macro.name)
            else:
                self._current[macro.name] = frozenset([Guess(macro.name, _value(macro))])

    def predefine(self, macro: Macro) -> None:
        self.settle(macro.name)
        if _VERSION.fullmatch(macro.name):
            self._values.add(macro.name)

    def settle(self, name: str) -> None:
        """Code that surely runs has defined or undefined it."""
        self._current[name] = SURE
        self._values.discard(name)

    def note_system_header(self, name: str) -> None:
        self._system_headers.add(name)
        self._values |= library.varying_macros(name, self._target.models)

    def spread(self, doubt: Doubt, lines: Iterable[Directive]) -> None:
        """These lines take effect, or do not, by a guess."""
        for line in lines:
            if line.name in ("define", "undef") and len(line.rest) < 100_000 and (macro := macros.define(line.rest)):
                self._current[macro.name] = self._current.get(macro.name, SURE) | doubt
                self.macros[macro.name] = self.macros.get(macro.name, SURE) | doubt
                rivals = self._rivals.setdefault(macro.name, set())
                rivals.update(filter(None, [self._lookup(macro.name), macro if line.name == "define" else None]))

    def telling_macros(self) -> dict[str, Doubt]:
        """Those of `macros` whose other definitions could change what code does."""
        telling = (name for name in self.macros if not _are_interchangeable(self._rivals[name]))
        found = {name: self.macros[name] for name in telling}
        found |= {
            name: without_options(found[name]) for name in found if _store_alike(self._rivals[name], self._lookup(name))
        }
        return {name: doubt for name, doubt in found.items() if doubt}

    def defaults(self) -> frozenset[str]:
        """The macros that are defined only because no header in sight has done so, as under `#ifndef GAIN`."""
        unseen = (name for name, doubt in self.macros.items() if Guess(name) in doubt)
        return frozenset(name for name in unseen if name not in _TRUTHS and not library.number(name, ir.LP64))

    def of(self, line: Directive, following: Directive | None, has_header: Callable[[str], bool]) -> Doubt:
        """What the outcome of an `#if` or `#elif` rests on."""
        texts = [token.text for token in tokens_of_line(line.rest)]
        if line.name == "else" or _is_guard(line, texts, following):
            return SURE
        if line.name.endswith("def"):
            texts = ["defined", *texts[:1]]
        if not self._of_words(texts, has_header):
            return SURE
        return self._outcome(Tokens(texts), range(len(texts)), has_header)[1]

    def _outcome(self, tokens: Tokens, part: range, has_header: Callable[[str], bool]) -> tuple[bool, Doubt]:
        """`0 && X` is false whatever X is."""
        texts, (start, stop) = tokens.texts, (part.start, part.stop)
        if len(part) < _MOST_PARTS and tokens.find(("?",), start, stop) == stop:
            for operator, decisive in (("||", True), ("&&", False)):
                if (at := tokens.find((operator,), start, stop)) < stop:
                    sides = [
                        self._outcome(tokens, side, has_header) for side in (range(start, at), range(at + 1, stop))
                    ]
                    deciding = [doubt for holds, doubt in sides if holds is decisive]
                    return (decisive, min(deciding, key=len)) if deciding else (not decisive, sides[0][1] | sides[1][1])
            negated = texts[start] == "!"
            if texts[start + negated] == "(" and tokens.after(start + negated) == stop:
                holds, doubt = self._outcome(tokens, range(start + negated + 1, stop - 1), has_header)
                return holds is not negated, doubt
        line, doubt = " ".join(texts[start:stop]), self._of_words(texts[start:stop], has_header)
        holds = Conditions(self._lookup).is_true(line, has_header)
        is_ordering = {"==", "!="}.isdisjoint(texts) and all(guess.name in _OLDEST_AND_NEWEST for guess in doubt)
        extremes = (Conditions(self._at_extreme(end)).is_true(line, has_header) for end in (0, 1))
        is_moot = doubt and is_ordering and self._values >= {guess.name for guess in doubt} and {*extremes} == {holds}
        return holds, SURE if is_moot else doubt

    def _at_extreme(self, end: int) -> Lookup:
        """A test that the oldest and the newest compilers both pass, all pass."""
        defined = {name: macros.define(f"{name} {ends[end]}") for name, ends in _OLDEST_AND_NEWEST.items()}
        return lambda name: defined[name] if name in defined and name in self._values else self._lookup(name)

    def _of_words(self, texts: Sequence[str], has_header: Callable[[str], bool]) -> Doubt:
        found: set[Guess] = set()
        if not all(model.char_signed for model in self._target.models):  # Conditions are worked out with a signed one.
            found.update(Guess(text, "negative") for text in texts if _HIGH_CHARACTER.fullmatch(text))
        pending, seen = [texts], set[str]()
        while pending:
            for name, asks_value in _questions(pending.pop()):
                macro = self._lookup(name)
                if name[0] in '<"':
                    is_there = has_header(name)
                    if name[0] == "<" and (not is_there or library.is_standard(name[1:-1])):  # Up to the compiler.
                        found.add(Guess(f"__has_include({name})", str(int(is_there))))
                    continue
                found |= self._of_name(name, macro, asks_value)
                if macro and asks_value and name not in seen:
                    seen.add(name)
                    parameters = macro.parameters or ()
                    pending.append([token.text for token in macro.body if token.text not in parameters])
        return frozenset(found)

    def _of_name(self, name: str, macro: Macro | None, asks_value: bool) -> Doubt:
        if macro and asks_value and name in self._values:
            return frozenset([Guess(name, _value(macro))])
        if name in self._current or macro:
            return self._current.get(name, SURE)
        if name in self._target.undefined or name in _OTHER_LANGUAGES or name in ("true", "false"):
            return SURE
        if self.unread_code or self._is_outsiders(name):
            return frozenset([Guess(name)])
        return SURE if self._target.triple else frozenset([Guess(name, is_option=True)])

    def _is_outsiders(self, name: str) -> bool:
        """The compiler or a system header may define it."""
        is_reserved = _COMPILERS_OWN.fullmatch(name) and not name.startswith(tuple(self.own_prefixes))
        return bool(is_reserved) or library.may_define(self._system_headers, name)


def reserved_prefixes(definitions: Iterable[str]) -> frozenset[str]:
    """A project that defines `__mylib_real__` has taken `__mylib_` for itself, although the name is reserved."""
    prefixes = (found[0] for found in map(_PREFIX.match, definitions) if found)
    return frozenset(prefix for prefix in prefixes if not _COMPILERS_PREFIX.fullmatch(prefix))


def _questions(texts: Sequence[str]) -> Iterable[tuple[str, bool]]:
    """Each name or header in a condition, and whether more is asked than that it is there."""
    at = 0
    while at < len(texts):
        text, at = texts[at], at + 1
        if text == "__has_include" and ")" in texts[at:]:
            end = texts.index(")", at)
            yield from [(operand, False)] if (operand := "".join(texts[at + 1 : end]))[:1] in ('"', "<") else ()
            at = end
        elif text == "defined":
            at += texts[at : at + 1] == ["("]
            yield from ((name, False) for name in texts[at : at + 1] if is_word(name))
            at += 1
        elif is_word(text):
            yield text, True


def _value(macro: Macro) -> str:
    return "".join(token.text for token in macro.body) or "defined"


def _is_guard(line: Directive, texts: list[str], following: Directive | None) -> bool:
    """`#ifndef BOARD_H` with its `#define`: no other header is meant to define that name."""
    names = [text for text in texts if is_word(text) and text != "defined"]
    negated = line.name == "ifndef" or texts[:2] == ["!", "defined"]
    defines = following and following.name == "define" and following.rest.split() in (names, [*names, "1"])
    return bool(negated and defines and len(names) == 1 and _GUARD_NAME.fullmatch(names[0]))


def _are_interchangeable(rivals: set[Macro]) -> bool:
    """Proofs hold for any value of a number, and `inline` or an alignment changes no result."""
    kinds = {_kind(macro) for macro in rivals}
    return len(kinds) == 1 and None not in kinds


def _store_alike(rivals: set[Macro], active: Macro | None) -> bool:
    """A call that expands to nothing now is distrusted wherever it stands."""
    is_idle = active and active.parameters is not None and not active.body
    return len({_stores(macro) for macro in rivals if macro.body or not is_idle}) < 2


def _stores(macro: Macro) -> tuple[object, ...]:
    """If it stores, takes an address or returns: its operators, tests and parameters. Else nothing."""
    texts, parameters = [token.text for token in macro.body], macro.parameters or ()
    takes_address = any(pair in (("(", "&"), (",", "&")) for pair in pairwise(["(", *texts]))
    if not (takes_address or any(map(_STORE.fullmatch, texts))):
        return ()
    kept = (text for text in texts if text in parameters or _STORE.fullmatch(text) or text in ("if", "?", "&", "["))
    return tuple(parameters.index(text) if text in parameters else text for text in kept)


def without_options(doubt: Doubt) -> Doubt:
    return frozenset(guess for guess in doubt if not guess.is_option)


def _kind(macro: Macro) -> object:
    texts = [token.text for token in macro.body]
    if macro.numeric:
        return "-" in texts or "~" in texts, re.sub(r"0x[\da-f]+|\d+|[^\w.]", "", " ".join(texts).lower())
    tokens, at = Tokens(texts), 0
    while at < tokens.count:
        if (after := tokens.attribute_end(at, set())) == at and texts[at] not in _DECORATIONS | {"static"}:
            return None
        at = max(after, at + 1)
    return frozenset(filter(_TELLING.fullmatch, texts)) if texts or macro.parameters is None else None


def clauses(doubt: Doubt) -> tuple[str, ...]:
    """Each follows "assuming that"."""
    found = sorted({f"`{guess.name}` is {guess.value[:20]}" for guess in doubt if guess.value})
    names = sorted({f"`{guess.name}`" for guess in doubt if not guess.value})
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more macros"]
    if len(names) > 1:
        found.append(f"{', '.join(names[:-1])} and {names[-1]} are not defined")
    elif names:
        found.append(f"{names[0]} is not defined")
    return tuple(found)
