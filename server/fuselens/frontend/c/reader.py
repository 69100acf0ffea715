"""Follows one C file through its edits."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import ClassVar

from fuselens import ir
from fuselens.frontend.c import bounds, cplusplus, items, lexing, library, macros, pasting, preamble, unseen
from fuselens.frontend.c.contents import Contents
from fuselens.frontend.c.definitions import digest
from fuselens.frontend.c.dependencies import UnitMaker
from fuselens.frontend.c.doubts import SURE, without_options
from fuselens.frontend.c.headers import Headers
from fuselens.frontend.c.linkage import linkage
from fuselens.frontend.c.options import with_own_options
from fuselens.frontend.c.preprocessor import Inclusion, Preprocessor
from fuselens.frontend.c.scope import option_pragmas, scope_of
from fuselens.frontend.c.survey import Found, Survey
from fuselens.frontend.c.unit import CUnit, FileFacts
from fuselens.frontend.outline import BuildFlags, Note, Outline, Unit
from fuselens.ir.difference import difference


class CReader:
    _latest: ClassVar[dict[Hashable, Contents]] = {}
    """What the last file to be read declares. The next one probably includes the same headers."""

    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.abspath(path))
        self._reading: _Reading | None = None

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        last, self._reading = self._reading, None
        with bounds.timed_reading():
            if last and last.flags == flags and last.headers.are_unchanged(open_files) and last.follow(text):
                reading = last
            else:
                reading = _Reading(self._path, text, flags, open_files, last.contents if last else CReader._latest)
                CReader._latest = reading.contents
        self._reading = reading
        return reading.outline


class _Reading:
    """A whole reading, which then follows edits for as long as each stays inside one function's body."""

    def __init__(
        self,
        path: Path,
        text: str,
        flags: BuildFlags,
        open_files: Mapping[Path, str],
        earlier: dict[Hashable, Contents],
    ) -> None:
        self.flags, self.headers, self._text = flags, Headers(path, flags, open_files), text
        preprocessor = Preprocessor(path, text, flags, self.headers)
        self._is_source = path.suffix == ".c"
        cplusplus.require_c(preprocessor, text, self._is_source)
        doubtful_macros = preprocessor.doubts.telling_macros()
        survey = self._survey = Survey(preprocessor.macros, earlier, doubtful_macros)
        main = preprocessor.inclusions[-1]
        for inclusion in preprocessor.inclusions:
            survey.add(inclusion, inclusion is main)
        survey.mark_variants()
        self.contents: dict[Hashable, Contents] = survey.contents
        survey.earlier = {}
        # Whoever includes a header reaches even its static names.
        self._is_open = flags.is_included or path.suffix != ".c" or _includes_unread_code(main, preprocessor.followed)
        self._lacks_header = preprocessor.doubts.unread_code
        self._is_open |= self._uses_unseen_macro(main.code)
        lines = (line for each in preprocessor.inclusions for line in each.scan.directives)
        pragmas = [line.rest for line in lines if line.name == "pragma"]
        facts = _facts(preprocessor, survey, _target(pragmas, survey, flags.target))
        doubts = {
            name: doubt | survey.doubts.get(name, SURE) for name, doubt in (survey.doubts | doubtful_macros).items()
        }
        self._maker = UnitMaker(
            survey.history, survey.definitions, survey.alternatives, survey.other_definitions, facts, doubts
        )
        self._units = [(each.start, self._unit(each, text[each.start : each.end])) for each in survey.functions]
        system_headers, include_offset = preamble.includes(main, survey.first_item)
        header_units = self._header_units()
        self.outline = Outline(
            units=self._units,
            header_units=header_units,
            notes=[*preprocessor.notes.values(), *survey.notes],
            unread=[*preprocessor.unread.values()],
            headers=frozenset(self.headers.tried),
            seen=self.headers.seen(),
            exposed=self._exposed(header_units),
            mentioned=frozenset(survey.named - survey.definitions.keys()),
            called=self._called(header_units),
            removable={} if self._is_open else survey.removable(),
            system_headers=system_headers,
            own_library_names=library.clashes(survey.definitions),
            include_offset=include_offset,
            scope=scope_of(preprocessor, survey, self._maker, include_offset),
            linkage=linkage(survey, pragmas),
        )

    def follow(self, text: str) -> bool:
        """Brings the outline up to date, if that takes no more than making one unit again."""
        start, old_end, new_end = difference(self._text, text)
        if old_end == start == new_end:
            return True
        at = bisect_right(self._units, start, key=itemgetter(0)) - 1
        if at < 0:
            return False
        (offset, old), found, outline = self._units[at], self._survey.functions[at], self.outline
        body, end, growth = offset + found.body - found.start, offset + len(old.text), new_end - old_end
        following = next(iter(self._survey.functions[at + 1 : at + 2]), None)
        if not (body < start and old_end < end):
            return False
        new = lexing.scan(text[body : end + growth])
        if not _is_same_outside(found, following, new) or cplusplus.has_sign(new.code, self._is_source):
            return False
        if any(offset <= note.span.start < end for note in (*outline.notes, *outline.unread)):
            return False
        versions = (old.text, text[offset : end + growth]) if self._lacks_header else ()
        if len({self._uses_unseen_macro(lexing.scan(each).code) for each in versions}) > 1:
            return False
        self._maker.work = 0
        unit = self._unit(found, text[offset : end + growth])
        later = [(place + growth, each) for place, each in self._units[at + 1 :]]
        self._text, self._units = text, [*self._units[:at], (offset, unit), *later]
        self.outline = replace(
            outline,
            units=self._units,
            notes=_shifted(outline.notes, end, growth),
            unread=_shifted(outline.unread, end, growth),
            removable={
                name: removal.shifted(growth) if removal.declaration.start >= end else removal
                for name, removal in outline.removable.items()
            },
        )
        if self._survey.header_functions and unit.definitions != old.definitions:
            self.outline.header_units = header_units = self._header_units()
            self.outline.exposed = self._exposed(header_units)
        if unit.definitions != old.definitions:
            self.outline.called = self._called(self.outline.header_units)
        return True

    def _uses_unseen_macro(self, code: str) -> bool:
        """Such a macro may name any static, or paste its name together."""
        names = unseen.macro_uses(code) if self._lacks_header else ()
        return any(name not in self._survey.history.changes and name not in self._survey.definitions for name in names)

    def _unit(self, found: Found, text: str) -> CUnit:
        inclusion = found.inclusion
        inside = inclusion.doubtful_in(found.body, found.end)
        lines = {inclusion.scan.directives_in(*span)[0].rest: without_options(doubt) for span, doubt in inside}
        return self._maker.make(found.name, text, found.clock, inclusion.doubt_at(found.start), lines)

    def _header_units(self) -> list[CUnit]:
        functions = self._survey.header_functions
        reached: dict[str, CUnit] = {}
        pending = [unit for _, unit in self._units] if functions else []
        while pending:
            for name in [name for each in pending.pop().definitions if each.has_body for name in each.names]:
                if name not in reached and (found := functions.get(name)):
                    reached[name] = self._unit(found, found.inclusion.scan.text[found.start : found.end])
                    pending.append(reached[name])
        return [reached[name] for name in sorted(reached)]

    def _called(self, header_units: Iterable[Unit]) -> frozenset[str]:
        units = (unit for unit in (*(unit for _, unit in self._units), *header_units) if isinstance(unit, CUnit))
        heads = ((unit.name, each) for unit in units for each in unit.definitions if each.has_body)
        return frozenset(name for caller, head in heads for name in head.names if name != caller)

    def _exposed(self, header_units: Iterable[CUnit]) -> frozenset[str]:
        survey = self._survey
        if self._is_open:
            return frozenset(survey.definitions)
        names = (survey.named & survey.definitions.keys()).union(pasting.made_of(survey.definitions, survey.pieces))
        if words := survey.pasted_otherwise:
            names.update(
                name
                for name in survey.definitions
                if any(map(name.startswith, words)) or any(map(name.endswith, words))
            )
        for found in [*survey.functions, *survey.header_functions.values()]:
            declared = survey.definitions[found.name]
            if not any(each.static for each in declared) or any(_is_marked(each.code) for each in declared):
                names.add(found.name)
        unread = survey.header_functions.keys() - {unit.name for unit in header_units}
        for found in map(survey.header_functions.__getitem__, unread if unread & names else ()):
            bounds.check_time()
            words = _words(found.inclusion.scan.code[found.body : found.end])
            reached, used = macros.reach(words, survey.history.at(found.clock))
            names |= reached & survey.definitions.keys()
            if any(macro.pastes for macro in used.values()):
                names.update(pasting.made_of(survey.definitions, pasting.pieces(" ".join(words), used.values())))
        return frozenset(names)


_words = lru_cache(maxsize=4096)(lexing.words_in)


def _shifted(notes: Iterable[Note], start: int, growth: int) -> list[Note]:
    return [replace(note, span=note.span.shifted(growth * (note.span.start >= start))) for note in notes]


def _includes_unread_code(main: Inclusion, followed: set[int]) -> bool:
    """Past the first declaration, a header is missing, inactive, or included in the middle of a function or table."""
    found = main.items()
    lines = main.scan.directives_in(found[0].start, len(main.code)) if found else []
    return any(
        line.start not in followed or line.start < found[bisect_right(found, line.start, key=itemgetter(0)) - 1].end
        for line in lines
        if line.name == "include"
        and not (line.rest.startswith("<") and library.is_standard(line.rest[1:].partition(">")[0]))
    )


def _is_marked(code: str) -> bool:
    """An attribute lets something other than the file's own code call it."""
    return "__attribute" in code and any(
        word in code for word in ("used", "structor", "section", "interrupt", "signal")
    )


def _target(pragmas: list[str], survey: Survey, built: ir.Target) -> ir.Target:
    heads = (each.code for found in survey.functions for each in survey.definitions[found.name] if not each.has_body)
    return with_own_options(built, pragmas, heads)


def _facts(preprocessor: Preprocessor, survey: Survey, target: ir.Target) -> FileFacts:
    names, found = " ".join(sorted(survey.history.changes)), frozenset(preprocessor.found_headers)
    built = repr(replace(target, macros=(), undefined=frozenset()))  # A unit holds the macros that it uses.
    lacks_header, defaults = preprocessor.doubts.unread_code, preprocessor.doubts.defaults()
    key = digest(names, *sorted(found), "", repr((sorted(survey.attributes), lacks_header, sorted(defaults))), built)
    keys = (definition.key for declared in survey.definitions.values() for definition in declared)
    attributes = frozenset(survey.attributes)
    has_options, twice = bool(option_pragmas(preprocessor)), survey.defined_otherwise(preprocessor.inclusions)
    key = digest(key, repr((has_options, sorted(twice))))
    return FileFacts(
        names, found, attributes, target, lacks_header, defaults, key, digest(built, *keys), has_options, twice
    )


def _is_same_outside(found: Found, following: Found | None, new: lexing.Scan) -> bool:
    """A new body leaves the rest of the file as it was: the old directives, inactive text and end."""
    inclusion = found.inclusion
    old_lines = inclusion.scan.directives_in(found.body, found.end)
    if inclusion.scan.open_comment or new.open_comment:
        return False
    if [(line.name, line.rest) for line in old_lines] != [(line.name, line.rest) for line in new.directives]:
        return False
    moved = {old.end: line.end for old, line in zip(old_lines, new.directives, strict=True)}
    inactive = [span for span in inclusion.inactive if span.start in moved] if moved else []
    if any(inclusion.scan.code[start:end] != new.code[moved[start] : moved[end]] for start, end in inactive):
        return False
    code = lexing.blanked(new.code, [(moved[start], moved[end]) for start, end in inactive])
    if found.whole and items.block_end(code, 0) == (len(code), True):
        return True
    if not (code.endswith("}") and (following is None or items.starts_function(inclusion.code, following.start))):
        return False
    after = inclusion.code[found.end : following.body] + "{}" if following else inclusion.code[found.end :]
    head = inclusion.code[found.start : found.body]
    first = items.cut(head + code + after)[0]
    return (first.body, first.end) == (len(head), len(head) + len(code))
