"""Follows one C file through its edits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from fuselens.frontend.c import bounds, conditions, headers, lexing
from fuselens.frontend.c.contents import Contents
from fuselens.frontend.c.definitions import digest
from fuselens.frontend.c.dependencies import UnitMaker
from fuselens.frontend.c.preprocessor import Inclusion, Preprocessor
from fuselens.frontend.c.survey import Survey
from fuselens.frontend.c.unit import CUnit, FileFacts
from fuselens.frontend.outline import BuildFlags, Outline


class CReader:
    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.abspath(path))
        self._contents: dict[str, Contents] = {}
        self._words: dict[str, frozenset[str]] = {}

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        bounds.FILE_SIZE.check(len(text))
        bounds.allow_recursion()
        found = headers.Headers(self._path, flags, open_files)
        preprocessor = Preprocessor(self._path, lexing.scan(text), flags, found)
        survey = Survey(preprocessor.macros, self._contents)
        main = preprocessor.inclusions[-1]
        for inclusion in preprocessor.inclusions:
            survey.add(inclusion, inclusion is main)
        survey.finish()
        maker = UnitMaker(preprocessor.macros, survey.definitions, _file_facts(preprocessor, survey), self._words)
        self._contents, self._words = survey.contents, maker.words
        units = [
            (each.start, maker.make(each.name, text[each.start : each.end], each.clock)) for each in survey.functions
        ]
        header_units = _reached([unit for _, unit in units], survey, maker)
        system_headers, include_offset = _includes(main, survey.first_item or 0)
        is_header = self._path.suffix != ".c"  # Other files then reach even its static names.
        return Outline(
            units=units,
            header_units=header_units,
            notes=[*preprocessor.notes.values(), *survey.notes],
            headers=frozenset(found.stamps),
            exposed=frozenset(survey.definitions) if is_header else _exposed(survey),
            removable={} if is_header else survey.removable,
            system_headers=system_headers,
            include_offset=include_offset,
        )


def _file_facts(preprocessor: Preprocessor, survey: Survey) -> FileFacts:
    names, found = " ".join(sorted(preprocessor.macros.changes)), frozenset(preprocessor.found_headers)
    keys = (definition.key for declared in survey.definitions.values() for definition in declared)
    return FileFacts(names, found, digest(names, *sorted(found)), digest(*keys))


def _reached(units: Iterable[CUnit], survey: Survey, maker: UnitMaker) -> list[CUnit]:
    reached: dict[str, CUnit] = {}
    pending = list(units) if survey.header_functions else []
    while pending:
        for name in [name for each in pending.pop().definitions if each.has_body for name in each.names]:
            if name not in reached and (found := survey.header_functions.get(name)):
                reached[name] = maker.make(name, found.inclusion.scan.text[found.start : found.end], found.clock)
                pending.append(reached[name])
    return [reached[name] for name in sorted(reached)]


def _exposed(survey: Survey) -> frozenset[str]:
    names = survey.named & survey.definitions.keys()
    for found in [*survey.functions, *survey.header_functions.values()]:
        declared = survey.definitions[found.name]
        if not any(each.static for each in declared) or any("__attribute__" in each.code for each in declared):
            names.add(found.name)
    return frozenset(names)


def _includes(main: Inclusion, before: int) -> tuple[frozenset[str], int]:
    """The system headers that are included outside all conditions, and the line after the last include there."""
    text, names, offset, depth = main.scan.text, set(), None, 0
    for line in main.directives_in(0, before):
        depth += (line.name in conditions.OPENERS) - (line.name == "endif")
        if not depth and line.name == "include":
            offset = text.index("\n", line.end) + 1
            if line.rest.startswith("<"):
                names.add(line.rest[1:].partition(">")[0])
    if offset is None:
        offset = _after_preamble(main, before)
    return frozenset(names), offset


def _after_preamble(main: Inclusion, before: int) -> int:
    """Feature macros must come before any include, and an opening comment should."""
    text, depth, end = main.scan.text, 0, None
    for line in main.directives_in(0, before):
        depth += (line.name in conditions.OPENERS) - (line.name == "endif")
        if not depth and (line.name == "endif" or (line.name == "define" and line.rest.startswith("_"))):
            end = line.end
    if end is not None:
        return text.index("\n", end) + 1
    first = min([before, *(line.start for line in main.scan.directives[:1])])
    blank = max(text.rfind("\n\n", 0, first) + 2, text.rfind("\n\r\n", 0, first) + 3)
    start = text.rfind("\n", 0, first) + 1 if first < before else blank if blank > 2 else 0
    inside_comment = any(comment.start < start < comment.end for comment in main.scan.comments)
    return start if start and not inside_comment else int(text.startswith("\n"))
