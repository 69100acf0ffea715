"""Whether each word of a callee means the same at its caller."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from fuselens import ir
from fuselens.frontend.c import keywords, lexing, library, macros
from fuselens.frontend.c.definitions import Definition, digest
from fuselens.frontend.c.file_names import FileNames, Place
from fuselens.frontend.c.specifiers import Meaning
from fuselens.frontend.c.unit import CUnit
from fuselens.frontend.outline import Helpers, Unit

_PROOF_OF_HEADER = {"math.h": "HUGE_VAL", "stdint.h": "INT32_MAX", "stdlib.h": "RAND_MAX", "stddef.h": "offsetof"}
_MORE_NAMES = frozenset({"_GNU_SOURCE", "_DEFAULT_SOURCE", "_BSD_SOURCE", "_USE_MATH_DEFINES"})
FEATURES = _MORE_NAMES | {"_XOPEN_SOURCE", "_POSIX_SOURCE", "_POSIX_C_SOURCE", "_ISOC99_SOURCE", "_ISOC11_SOURCE"}
"""These choose what the standard headers declare."""
_RECORD = re.compile(r"\b(struct|union)\b[^;]*\{")


def words_of_head(unit: CUnit) -> set[str]:
    """The words before its body, with those of their macros."""
    words = lexing.words_in(lexing.scan(unit.text).code.partition("{")[0])
    return macros.reach(words, {macro.name: macro for macro in unit.macros}.get)[0]


class Comparison:
    """The words of a callee, as they read at its own `home` and `here`. One from another file has no home."""

    def __init__(self, names: FileNames, here: Place, callee: CUnit, home: Place | None, helpers: Helpers) -> None:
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
        ours, theirs = FEATURES & maker.history.changes.keys(), FEATURES & {*self._callee.file.macro_names.split()}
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
        if self._home or not (packs and self._types(word)) or word in words_of_head(self._callee):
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

    def _is_a_twin(self, twin: Place, helper: Unit | None) -> bool:
        if not isinstance(helper, CUnit) or twin.text != digest(helper.text):
            return False
        name = helper.name
        others = {other: unit for other, unit in self._helpers.items() if other != name}
        inner = Comparison(self._names, twin, helper, None, others)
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
