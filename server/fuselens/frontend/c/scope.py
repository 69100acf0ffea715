"""What names mean where a function stands, so that a callee's text can be put there."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from fuselens import ir
from fuselens.frontend.c import doubts, keywords, lexing, library, macros
from fuselens.frontend.c.definitions import Definition, digest
from fuselens.frontend.c.dependencies import UnitMaker
from fuselens.frontend.c.macros import Macro
from fuselens.frontend.c.preprocessor import Preprocessor
from fuselens.frontend.c.specifiers import Meaning, Tokens
from fuselens.frontend.c.survey import Found, Survey
from fuselens.frontend.c.unit import CUnit
from fuselens.frontend.outline import Helpers, Unit

_OPTION = re.compile(
    r"GCC\s+(target|optimize|\w+_options)\b|clang\s+(fp|attribute|optimize|section)\b"
    r"|(STDC|float_control|fenv_access|fp_contract|optimize|code_seg)\b"
)
_OWN_OPTIONS = frozenset({"optimize", "optnone", "target", "target_clones", "naked"})
_PROOF_OF_HEADER = {"math.h": "HUGE_VAL", "stdint.h": "INT32_MAX", "stdlib.h": "RAND_MAX", "stddef.h": "offsetof"}
_MORE_NAMES = frozenset({"_GNU_SOURCE", "_DEFAULT_SOURCE", "_BSD_SOURCE", "_USE_MATH_DEFINES"})
_FEATURES = _MORE_NAMES | {"_XOPEN_SOURCE", "_POSIX_SOURCE", "_POSIX_C_SOURCE", "_ISOC99_SOURCE", "_ISOC11_SOURCE"}
"""These choose what the standard headers declare."""
_RECORD = re.compile(r"\b(struct|union)\b[^;]*\{")
_UNQUOTED = macros.define('assert(...) assert((__VA_ARGS__), "")')
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Place(NamedTuple):
    """Offsets are those of the last whole reading. Only their order matters, which edits in bodies keep."""

    start: int
    end: int
    clock: int
    text: bytes = b""
    """The digest of a function in a header."""


@dataclass
class _Names:
    maker: UnitMaker
    definitions: Mapping[str, Mapping[Definition, int]]
    functions: list[tuple[str, _Place]]
    header_functions: dict[str, _Place]
    prototypes: dict[str, list[ir.Span]]
    """Of the functions that can be removed."""
    options: list[int]
    redefined: dict[str, list[int]]
    """Where another configuration defines or undefines each macro."""
    clock: int
    """At the start of the file."""
    later_words: set[str]
    """Those of the directives and the headers below the place of a new `#include`, if the library has them too."""
    debug_only: set[str] | None
    """The names that a build without assertions may lack. None if it may lack any."""
    places: dict[str, _Place] = field(init=False)

    def __post_init__(self) -> None:
        self.places = self.header_functions | dict(self.functions)

    def header_to_add(self, macro: Macro) -> str | None:
        """For a standard macro that the file lacks."""
        changes, model = self.maker.history.changes, self.maker.file.target.models[0]
        if any(macro.name in each for each in (changes, self.definitions, self.maker.other_definitions)):
            return None
        if macro.name != "assert":
            return library.header_of_macro(macro, model)
        # The place of the new `#include` matters if the file itself sets `NDEBUG`.
        if "NDEBUG" in self.maker.other_definitions or any(at > self.clock for at, _ in changes.get("NDEBUG", ())):
            return None
        section = "assert.h-NDEBUG" if self.maker.history.at(self.clock)("NDEBUG") else "assert.h"
        return "assert.h" if macro in library.macros(section, model) else None


def option_pragmas(preprocessor: Preprocessor) -> list[int]:
    """Where a pragma changes how the code after it is compiled."""
    lines = ((each, line) for each in preprocessor.inclusions for line in each.scan.directives)
    return [each.in_main_file(line.start) for each, line in lines if line.name == "pragma" and _OPTION.match(line.rest)]


def scope_of(preprocessor: Preprocessor, survey: Survey, maker: UnitMaker, include_offset: int) -> CScope:
    main, redefined = preprocessor.inclusions[-1], dict[str, list[int]]()
    for line in (line for span in main.inactive for line in main.scan.directives_in(*span)):
        if line.name in ("define", "undef") and (word := lexing.WORD.match(line.rest)):
            redefined.setdefault(word[0], []).append(line.start)
    functions = [(found.name, _Place(found.start, found.end, found.clock)) for found in survey.functions]
    in_headers = {name: _place_in_a_header(found) for name, found in survey.header_functions.items()}
    removable = (name for name, _ in functions if survey.is_declared_only_by_prototypes(name))
    prototypes = {name: survey.prototypes.get(name, []) for name in removable}
    options = option_pragmas(preprocessor)
    known = _FEATURES | {"_FILE_OFFSET_BITS"} | {one.name for one in library.every_macro(maker.file.target.models[0])}
    rest = main.clock_at(0), _words_below(preprocessor, include_offset) & known, _debug_only(preprocessor, survey)
    return CScope(_Names(maker, survey.definitions, functions, in_headers, prototypes, options, redefined, *rest))


def _words_below(preprocessor: Preprocessor, offset: int) -> set[str]:
    *headers, main = preprocessor.inclusions
    later = [one.scan for one in headers if one.in_main_file(0) >= offset]
    lines = [*main.scan.directives_in(offset, len(main.scan.text)), *(line for one in later for line in one.directives)]
    return lexing.words_in(" ".join([*(one.code for one in later), *(line.rest for line in lines)]))


def _debug_only(preprocessor: Preprocessor, survey: Survey) -> set[str] | None:
    """What is defined or declared under `#ifndef NDEBUG`, `#ifdef DEBUG` and their like."""
    found = set[str]()
    for each in preprocessor.inclusions:
        for line in (one for one in each.scan.directives if "DEBUG" in one.rest and one.start in each.file.group_ends):
            if line.rest == each.file.guard:
                continue
            start, end = line.start, each.file.group_ends[line.start]
            for inner in each.scan.directives_in(start, end):
                if inner.name == "include" and inner.rest not in ("<assert.h>", "<stdio.h>"):
                    return None
                found.update(lexing.WORD.findall(inner.rest)[:1] if inner.name == "define" else ())
            if not any(one.inclusion is each and one.body < start < one.end for one in survey.functions):
                found |= lexing.words_in(each.code[start:end]) & survey.definitions.keys()
    return found


def _place_in_a_header(found: Found) -> _Place:
    start = found.inclusion.in_main_file(0)
    return _Place(start, start, found.clock, digest(found.inclusion.scan.text[found.start : found.end]))


class CScope:
    """Few files need theirs, so one that a worker has read stays packed until it is asked."""

    def __init__(self, names: _Names | bytes) -> None:
        self._given = names

    def __reduce__(self) -> tuple[Callable[..., CScope], tuple[Any, ...]]:
        return CScope, (self._given if isinstance(self._given, bytes) else pickle.dumps(self._given),)

    @cached_property
    def _names(self) -> _Names:
        names: _Names = pickle.loads(self._given) if isinstance(self._given, bytes) else self._given
        return names

    def fit(self, caller: Unit, callee: Unit, helpers: Helpers | None) -> ir.Fit:
        assert isinstance(caller, CUnit) and isinstance(callee, CUnit)
        names = self._names
        here, home = names.places[caller.name], None if helpers is not None else names.places[callee.name]
        is_elsewhere = home is None or callee.name in names.header_functions
        fit = _Comparison(names, here, callee, home, helpers or {}).fit()
        if home is None and replace(caller.file.target, packs=callee.file.target.packs) != callee.file.target:
            fit = replace(fit, obstacle="its file is compiled with other flags")
        elif (
            any(min(here.start, home.start) <= at <= max(here.end, home.end) for at in names.options)
            if home
            else caller.file.has_options or callee.file.has_options
        ):
            fit = replace(fit, obstacle="a pragma may give it other options than its caller has")
        elif callee.name in callee.file.defined_otherwise and caller.name not in caller.file.defined_otherwise:
            fit = replace(fit, obstacle="another configuration defines it otherwise")
        elif _UNDECODED.search(callee.text) and not _UNDECODED.search(caller.text) and is_elsewhere:
            fit = replace(fit, obstacle="its text is not in UTF-8")
        elif own := _attributes(caller) & _OWN_OPTIONS:
            fit = replace(fit, obstacle=f"the caller has the attribute `{min(own)}`")
        fit = replace(fit, debug_only=self._debug_only(callee))
        return replace(fit, attributes=_attributes(callee), guesses=doubts.clauses(callee.granted - caller.granted))

    def _debug_only(self, callee: CUnit) -> frozenset[str]:
        names, lookup = self._names.debug_only, {macro.name: macro for macro in callee.macros}.get
        words = _named_by(callee) - keywords.ALL - {"assert", "NULL"} if lookup("assert") else ()
        return frozenset(word for word in words if names is None or names & macros.reach([word], lookup)[0])

    def widened(self, caller: Unit, callees: Sequence[Unit]) -> Unit:
        assert isinstance(caller, CUnit)
        text = "\n".join([caller.text, *(callee.text for callee in callees)])
        conditions = {word[1:]: doubt for word, doubt in caller.doubts.items() if word.startswith("#")}
        maker, clock = replace(self._names.maker, work=0), self._names.places[caller.name].clock
        wide = replace(maker.make(caller.name, text, clock, caller.granted, conditions), text=caller.text)
        # The edit adds the headers of these.
        theirs = (macro for one in callees if isinstance(one, CUnit) for macro in one.macros)
        words = _named_by(caller)
        more = [one for one in dict.fromkeys(theirs) if self._names.header_to_add(one) and one.name not in words]
        in_force = " ".join([wide.file.macro_names, *(one.name for one in more)])
        return replace(wide, macros=(*wide.macros, *more), file=replace(wide.file, macro_names=in_force))

    def unquoted(self, callee: Unit) -> Unit:
        assert isinstance(callee, CUnit) and _UNQUOTED
        model = callee.file.target.models[0]
        standard = (*library.macros("assert.h", model), *library.macros("assert.h-NDEBUG", model))
        own = tuple(_UNQUOTED if one in standard else one for one in callee.macros)
        return callee if own == callee.macros else replace(callee, macros=own, key=digest(callee.key, "unquoted"))

    def upset_by(self, header: str, text: str) -> str | None:
        names, changes = self._names, self._names.maker.history.changes
        new = {one.name for one in library.macros(header, names.maker.file.target.models[0])} - changes.keys()
        taken = new and new & (names.later_words | _words_of_file(text))
        settings = {word for word in names.later_words if word.endswith(("_SOURCE", "_BITS", "_DEFINES"))}
        return min(taken or settings or keywords.BASIC & changes.keys(), default=None)  # As `#define double float`.

    def must_be_used(self, name: str, even_if_inline: bool) -> bool:
        declared = self._names.definitions.get(name, {})
        words = {word.strip("_") for each in declared for word in each.code.split("\n")}
        excuses = {"unused", "maybe_unused", "used"} | (set() if even_if_inline else {"inline", "forceinline"})
        return any(each.static for each in declared) and words.isdisjoint(excuses)

    def named_by(self, unit: Unit) -> frozenset[str]:
        assert isinstance(unit, CUnit)
        return _named_by(unit)

    def prototypes(self, name: str, units: Sequence[tuple[int, Unit]]) -> list[ir.Span] | None:
        names = self._names
        if name not in names.prototypes or any(len(each.names) > 1 for each in names.definitions[name]):
            return None
        if any(one.start > min(names.definitions[name].values()) for one in names.header_functions.values()):
            return None  # A function in a later header may call it.
        ends = [(old.end, at + len(new.text)) for (_, old), (at, new) in zip(names.functions, units, strict=True)]

        def moved(span: ir.Span) -> ir.Span:
            old, new = max((pair for pair in ends if pair[0] <= span.start), default=(0, 0))
            return span.shifted(new - old)

        return [*map(moved, names.prototypes[name])]


def _head(unit: CUnit) -> set[str]:
    """The words before its body, with those of their macros."""
    words = lexing.words_in(lexing.scan(unit.text).code.partition("{")[0])
    return macros.reach(words, {macro.name: macro for macro in unit.macros}.get)[0]


def _attributes(unit: CUnit) -> frozenset[str]:
    """With those that a macro in its head gives it in another configuration."""
    found = {attribute for name, attribute in unit.file.attributes if name == unit.name}
    texts = [each.code.split("\n") for each in unit.definitions if unit.name in each.names]
    rivals = (one for word in (_head(unit) if unit.rivals else ()) for one in unit.rivals.get(word, ()))
    texts += ([token.text for token in lexing.tokens_of_line(one)] for one in rivals)
    for tokens in map(Tokens, texts):
        for at in range(tokens.count):
            tokens.attribute_end(at, found)
    return frozenset(found)


@lru_cache(maxsize=1)
def _words_of_file(text: str) -> set[str]:
    return lexing.words_in(lexing.scan(text).code)


@lru_cache(maxsize=1024)
def _named_by(unit: CUnit) -> frozenset[str]:
    words = lexing.words_in(lexing.scan(unit.text).code)
    names, used = macros.reach(words, {macro.name: macro for macro in unit.macros}.get)
    pasted = (name for each in unit.definitions for name in each.names)
    return frozenset(names.union(pasted) if any(macro.pastes for macro in used.values()) else names)


class _Comparison:
    """The words of a callee, as they read at its own `home` and `here`. One from another file has no home."""

    def __init__(self, names: _Names, here: _Place, callee: CUnit, home: _Place | None, helpers: Helpers) -> None:
        self._names, self._here, self._callee, self._home, self._helpers = names, here, callee, home, helpers
        self._lookup = names.maker.history.at(here.clock)
        self._macros = {macro.name: macro for macro in callee.macros}
        self._declared: dict[str, list[Definition]] = {}
        self._steps: dict[tuple[str, bool], tuple[str, set[str]]] = {}
        for definition in callee.definitions:
            for name in definition.names:
                self._declared.setdefault(name, []).append(definition)
        self._words = lexing.words_in(lexing.scan(callee.text).code).union(
            self._macros, *(macro.words for macro in callee.macros)
        )

    def fit(self) -> ir.Fit:
        changed = {word: cause for word in sorted(self._words) if (cause := self._of_macro(word))}
        if self._home and self._home.start <= self._here.start:  # All that it sees is declared above the caller too.
            return ir.Fit(macros=tuple(changed.items()))
        words = sorted((self._words | self._declared.keys()) - keywords.ALL - self._macros.keys())
        missing = {word: cause for word in words if (cause := self._of_declaration(word))}
        needed = ((word, self._missing_header(word)) for word in (*words, *self._macros) if word not in missing)
        headers = tuple((word, header) for word, header in needed if header)
        return ir.Fit(macros=tuple(changed.items()), declarations=tuple(missing.items()), headers=headers)

    def _of_macro(self, word: str) -> str:
        theirs, ours = self._macros.get(word), self._lookup(word)
        is_standard = theirs != ours or (theirs and library.header_of_macro(theirs, self._callee.file.target.models[0]))
        if theirs != ours and not (theirs and self._names.header_to_add(theirs)):
            return (
                f"the macro `{word}` {'has another definition' if ours else 'is not defined'} at the caller"
                if theirs
                else f"`{word}` is a macro at the caller"
            )
        is_assert = word == "assert" and theirs and not self._home
        if is_assert and self._callee.rivals.get("NDEBUG", ()) != self._names.maker.rivals("NDEBUG", self._lookup):
            return "another configuration turns `assert` off in only one of the two files"
        if is_standard and not self._home:
            return self._of_extension(word) or self._of_header(word)
        if not self._home and self._callee.rivals.get(word, ()) != self._names.maker.rivals(word, self._lookup):
            return f"another configuration defines the macro `{word}` otherwise in one of the two files"
        first, last = sorted((self._here.start, self._home.start if self._home else self._here.start))
        if any(first < at < last for at in self._names.redefined.get(word, ())):
            return f"another configuration changes the macro `{word}` between the two functions"
        return ""

    def _of_extension(self, word: str) -> str:
        """`M_PI` and its like are no part of standard C."""
        if not word.startswith("M_"):
            return ""
        maker, target = self._names.maker, self._callee.file.target
        ours, theirs = _FEATURES & maker.history.changes.keys(), _FEATURES & {*self._callee.file.macro_names.split()}
        is_usual = "__STRICT_ANSI__" in target.undefined and "windows" not in target.triple and ours <= _MORE_NAMES
        is_alike = ours == theirs and (word in maker.other_definitions or word not in self._callee.rivals)
        return f"`<math.h>` may not define `{word}` in the caller's file" * (not (is_usual or is_alike))

    def _of_declaration(self, word: str) -> str:
        """A name is as good as the types that it is declared with."""
        seen = [word]
        for name in seen:
            if (key := (name, name != word)) not in self._steps:
                inner = {one for each in self._declared.get(name, ()) for one in each.words() & self._type_names}
                self._steps[key] = self._of_name(*key), inner
            cause, types = self._steps[key]
            if cause:
                return cause
            seen += sorted(types.difference(seen))
        return self._of_layout(word, seen)

    def _of_layout(self, word: str, types: Sequence[str]) -> str:
        """On the types of parameters and of objects, the two files must agree anyway."""
        packs = self._callee.file.target.packs or self._names.maker.file.target.packs
        if self._home or not (packs and self._types(word)) or word in _head(self._callee):
            return ""
        is_a_record = any(_RECORD.search(each.code) for name in types for each in self._types(name))
        return f"`#pragma pack` may lay out `{word}` otherwise in the caller's file" * is_a_record

    @cached_property
    def _type_names(self) -> set[str]:
        return set(filter(self._types, self._declared))

    def _types(self, name: str) -> list[Definition]:
        """The definitions that make it a type, a tag or an enumerator."""
        return [each for each in self._declared.get(name, ()) if _is_of_a_type(each, name)]

    def _of_name(self, name: str, only_types: bool) -> str:
        ours, types = self._names.definitions.get(name, {}), self._types(name)
        values = [] if only_types else [each for each in self._declared.get(name, ()) if each not in types]
        if not (types or values):
            return ("" if self._home else self._of_undeclared(name, bool(ours))) or self._of_header(name)
        visible = [each for each, at in ours.items() if at <= self._here.start]
        if self._home:
            needed = [each for each in (*types, *values) if ours.get(each, 0) <= self._home.start]
            is_late = not visible or any(each not in visible and not each.has_body for each in needed)
            return f"`{name}` is declared below the caller" * is_late
        if any(each not in visible for each in types):
            return f"the caller's file does not define `{name}` as the callee's does"
        if any(each.static for each in values):
            return "" if self._has_a_twin(name) else f"`{name}` is private to the callee's file"
        if values and any(each.static or each.names[name] is Meaning.TYPE for each in ours):
            return f"`{name}` means something else in the caller's file"
        is_declared = any(not _is_of_a_type(each, name) for each in visible)
        return f"`{name}` is not declared at the caller" * (bool(values) and not is_declared)

    def _of_undeclared(self, name: str, is_ours: bool) -> str:
        if is_ours:
            return f"`{name}` means something else in the caller's file"
        if name not in library.declarations():
            return ""
        header = library.header_of(name)
        if header is None:
            return f"the caller's file may not include the header of `{name}`"
        return ""

    def _of_header(self, name: str) -> str:
        """A new `#include` must leave the file's own names alone, such as `gamma`, or `M_PI` under `#ifndef`."""
        if header := self._missing_header(name):
            standard = {None, *library.every_macro(self._callee.file.target.models[0])}
            changes = self._names.maker.history.changes
            defined = (word for word, each in changes.items() if any(macro not in standard for _, macro in each))
            for own in (one for one in (*self._names.definitions, *defined) if library.may_declare(header, one)):
                return f"`{name}` needs `<{header}>`, and the caller's file declares its own `{own}`"
        return ""

    def _missing_header(self, name: str) -> str | None:
        if name in self._macros:
            return self._names.header_to_add(self._macros[name])
        header = None if name in self._declared else library.header_of(name)
        proof = "NULL" if name == "size_t" else _PROOF_OF_HEADER.get(header or "", "")  # Many headers give both.
        return None if self._lookup(proof) else header

    def _has_a_twin(self, name: str) -> bool:
        """Whether a header gives the caller's file the same `static` function, and that keeps no state."""
        twin, helpers = self._names.header_functions.get(name), self._helpers.get(name)
        if not (twin and helpers) or twin.start > self._here.start:
            return False
        return all(self._is_a_twin(twin, one) for one in helpers)

    def _is_a_twin(self, twin: _Place, helper: Unit | None) -> bool:
        if not isinstance(helper, CUnit) or twin.text != digest(helper.text):
            return False
        name = helper.name
        others = {other: unit for other, unit in self._helpers.items() if other != name}
        inner = _Comparison(self._names, twin, helper, None, others)
        used = (inner._words - keywords.ALL - inner._macros.keys() - {name}) & inner._declared.keys()
        bodies = (helper.text.partition("{")[2], *(macro.definition for macro in helper.macros))
        return not (
            any("static" in lexing.words_in(text) for text in bodies)
            or any(map(inner._of_macro, inner._words))
            or any(map(inner._of_declaration, used))
        )


def _is_of_a_type(definition: Definition, name: str) -> bool:
    if definition.names[name] is not Meaning.VALUE:
        return True
    return "enum" in definition.code and bool(re.search(rf"\{{[^}}]*\n{re.escape(name)}\n", definition.code))
