"""Finds the `.c` files that other files include, whose `static` names are then used out of sight.

It reads directives without running them, so it errs towards "included".
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from fuselens.workspace.compilation import Database
from fuselens.workspace.sources import Sources, legible

_GAP = r"(?:[ \t]|\\\r?\n|/\*.*?\*/)*"
_REST = r"((?>(?:[^\\\r\n]+|\\\r?\n|\\)*))"
_INCLUDE = re.compile(rf"#{_GAP}(?:include_next|include|import)\b{_GAP}{_REST}")
_DEFINE = re.compile(rf"#{_GAP}define\b{_REST}")
_MENTION = re.compile(r"\.c\b")
_LITERAL = re.compile(r'"([^"]*)"|<([^>]*)>')
_IN_MACRO = re.compile(r'"([^"]*\.c)"|(?<![\w./-])([\w./-]+\.c)\b')
_ANY = "*.c"


def named_sources(text: str) -> frozenset[str]:
    """The `.c` files in its includes, and in macros that an include may use. One in angle brackets starts with `<`."""
    names = set()
    for operand in _operands(_INCLUDE, text):
        if literal := _LITERAL.match(operand):
            names.add(literal[1] or f"<{literal[2]}")
        elif _MENTION.search(operand):
            names.add(_ANY)
        else:
            names |= {f"<{word}.c" for word in re.findall(r"\w+", operand)}
    if _MENTION.search(text):
        bodies = filter(_MENTION.search, _operands(_DEFINE, text))
        names |= {f"<{quoted or bare}" for body in bodies for quoted, bare in _IN_MACRO.findall(body)}
    return frozenset(name.replace("\\", "/") for name in names if name.lower().endswith(".c"))


def _operands(directive: re.Pattern[str], text: str) -> Iterator[str]:
    for found in directive.finditer(text):
        before = text[max(0, found.start() - 80) : found.start()].rstrip(" \t\f\ufeff")
        if not before or before.endswith(("\n", "\r", "*/")):
            yield re.sub(r"\\\r?\n|/\*.*?(\*/|$)|(?<=\s)//.*", "", found[1])


class _Index:
    """What some files include."""

    def __init__(self, mentions: Iterable[tuple[str, Collection[str]]]) -> None:
        self._files: set[str] = set()
        self._endings: dict[str, set[str]] = defaultdict(set)
        for includer, names in mentions:
            for name in names:
                path = os.path.join(os.path.dirname(includer), name.removeprefix("<"))
                is_there = os.path.isfile(path)
                if is_there:
                    self._files.add(os.path.realpath(path).lower())
                if not is_there or name.startswith("<"):
                    # Some include path has it, so it is any file whose path ends like this.
                    ending = re.sub(
                        r"^(\.\./|/|\w:/)+", "", os.path.normpath(name.removeprefix("<")).replace("\\", "/")
                    )
                    self._endings[os.path.basename(ending).lower()].add(f"/{ending.lower()}")

    def has(self, file: Path) -> bool:
        real = os.path.realpath(file)
        paths = (path.as_posix().lower() for path in (file, Path(real)))
        return (
            real.lower() in self._files
            or _ANY in self._endings
            or any(path.endswith(tuple(self._endings.get(os.path.basename(path), ()))) for path in paths)
        )


class Includers:
    """Looks again after a `rescan` of the sources. An edit costs a search of the edited text alone."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self._epoch = sources, sources.epoch
        self._read: dict[str, tuple[object, frozenset[str]]] = {}
        self._indices: dict[Hashable, _Index | None] = {}
        self._unsaved: dict[str, frozenset[str]] = {}
        self._unsaved_index = _Index(())

    def follow(self, path: Path, text: str) -> bool:
        """Notes what an editor holds, and returns whether it includes other files than before."""
        names = named_sources(text)
        if names == self._unsaved.get(str(path), frozenset()):
            return False
        self._unsaved[str(path)] = names
        self._unsaved_index = _Index(self._unsaved.items())
        return True

    def include(self, file: Path, top: Path, databases: Sequence[Database]) -> bool:
        """Past a limit, any file of the project may be included."""
        if file.suffix != ".c":
            return False
        if self._epoch != self.sources.epoch:
            self._epoch, self._indices = self.sources.epoch, {}
        # The projects inside the user's folders may include each other's files.
        others = (folder for folder in self.sources.folders if not folder.is_relative_to(top))
        own = [self._of(top), *(index for each in databases for index in (self._of(each), self._of_flags(each)))]
        indices = [*own, self._unsaved_index, *filter(None, map(self._of, others))]
        return any(index is None or index.has(file) for index in indices)

    def _of(self, place: Path | Database) -> _Index | None:
        """A unity build writes its files into the build folder, which may be anywhere."""
        if place not in self._indices:
            stamps = self.sources.listed(place)
            for file, seen in (stamps or {}).items():
                if file not in self._read or self._read[file][0] != seen.status:
                    self._read[file] = seen.status, named_sources(legible(file) or "")
            self._indices[place] = None if stamps is None else _Index((file, self._read[file][1]) for file in stamps)
        return self._indices[place]

    def _of_flags(self, database: Database) -> _Index | None:
        if (database, "flags") not in self._indices:
            self._indices[database, "flags"] = _Index([("", [f"<{name}" for name in database.included_sources])])
        return self._indices[database, "flags"]
