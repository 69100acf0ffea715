"""What names mean where a function stands, so that a callee's text can be put there."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from fuselens import ir
from fuselens.frontend.c import doubts, keywords, lexing, library, macros
from fuselens.frontend.c.comparison import FEATURES, Comparison, words_of_head
from fuselens.frontend.c.definitions import digest
from fuselens.frontend.c.dependencies import UnitMaker
from fuselens.frontend.c.file_names import FileNames, Place
from fuselens.frontend.c.preprocessor import Preprocessor
from fuselens.frontend.c.specifiers import Tokens
from fuselens.frontend.c.survey import Found, Survey
from fuselens.frontend.c.unit import CUnit
from fuselens.frontend.outline import Helpers, Unit

_OPTION = re.compile(
    r"GCC\s+(target|optimize|\w+_options)\b|clang\s+(fp|attribute|optimize|section)\b"
    r"|(STDC|float_control|fenv_access|fp_contract|optimize|code_seg)\b"
)
_OWN_OPTIONS = frozenset({"optimize", "optnone", "target", "target_clones", "naked"})
_UNQUOTED = macros.define('assert(...) assert((__VA_ARGS__), "")')
_UNDECODED = re.compile("[\udc80-\udcff]")


def option_pragmas(preprocessor: Preprocessor) -> list[int]:
    """Where a pragma changes how the code after it is compiled."""
    lines = ((each, line) for each in preprocessor.inclusions for line in each.scan.directives)
    return [each.in_main_file(line.start) for each, line in lines if line.name == "pragma" and _OPTION.match(line.rest)]


def scope_of(preprocessor: Preprocessor, survey: Survey, maker: UnitMaker, include_offset: int) -> CScope:
    main, redefined = preprocessor.inclusions[-1], dict[str, list[int]]()
    for line in (line for span in main.inactive for line in main.scan.directives_in(*span)):
        if line.name in ("define", "undef") and (word := lexing.WORD.match(line.rest)):
            redefined.setdefault(word[0], []).append(line.start)
    functions = [(found.name, Place(found.start, found.end, found.clock)) for found in survey.functions]
    in_headers = {name: _place_in_a_header(found) for name, found in survey.header_functions.items()}
    removable = (name for name, _ in functions if survey.is_declared_only_by_prototypes(name))
    prototypes = {name: survey.prototypes.get(name, []) for name in removable}
    options = option_pragmas(preprocessor)
    known = FEATURES | {"_FILE_OFFSET_BITS"} | {one.name for one in library.every_macro(maker.file.target.models[0])}
    rest = main.clock_at(0), _words_below(preprocessor, include_offset) & known, _debug_only(preprocessor, survey)
    return CScope(FileNames(maker, survey.definitions, functions, in_headers, prototypes, options, redefined, *rest))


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


def _place_in_a_header(found: Found) -> Place:
    start = found.inclusion.in_main_file(0)
    return Place(start, start, found.clock, digest(found.inclusion.scan.text[found.start : found.end]))


class CScope:
    """Few files need theirs, so one that a worker has read stays packed until it is asked."""

    def __init__(self, names: FileNames | bytes) -> None:
        self._given = names

    def __reduce__(self) -> tuple[Callable[..., CScope], tuple[Any, ...]]:
        return CScope, (self._given if isinstance(self._given, bytes) else pickle.dumps(self._given),)

    @cached_property
    def _names(self) -> FileNames:
        names: FileNames = pickle.loads(self._given) if isinstance(self._given, bytes) else self._given
        return names

    def fit(self, caller: Unit, callee: Unit, helpers: Helpers | None) -> ir.Fit:
        assert isinstance(caller, CUnit) and isinstance(callee, CUnit)
        names = self._names
        here, home = names.places[caller.name], None if helpers is not None else names.places[callee.name]
        is_elsewhere = home is None or callee.name in names.header_functions
        fit = Comparison(names, here, callee, home, helpers or {}).fit()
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


def _attributes(unit: CUnit) -> frozenset[str]:
    """With those that a macro in its head gives it in another configuration."""
    found = {attribute for name, attribute in unit.file.attributes if name == unit.name}
    texts = [each.code.split("\n") for each in unit.definitions if unit.name in each.names]
    rivals = (one for word in (words_of_head(unit) if unit.rivals else ()) for one in unit.rivals.get(word, ()))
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
