"""Finds the `.c` files that other files include, whose `static` names are then used out of sight.

It reads directives without running them, so it errs towards "included".
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import gettempdir

from fuselens.workspace.compilation import Database, FlagsFile
from fuselens.workspace.text import decode, read_bytes, stamp

MAX_ENTRIES = 200_000
MAX_SOURCES = 20_000
MAX_BYTES = 500 * 2**20

_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|c\+\+|cu|m|mm|ino|h|hh|hpp|hxx|inc|inl|ipp|def|in|y|l)", re.IGNORECASE)
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")
_SOURCE_FOLDERS = ("src", "source", "sources", "lib")

_GAP = r"(?:[ \t]|\\\r?\n|/\*.*?\*/)*"
_REST = r"((?:[^\\\r\n]+|\\\r?\n|\\)*+)"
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
    """Looks at the disk once, and again after `rescan`. An edit costs a search of the edited text alone."""

    def __init__(self) -> None:
        self._folders: list[Path] = []
        self._read: dict[str, tuple[object, frozenset[str]]] = {}
        self._indices: dict[Hashable, _Index | None] = {}
        self._unsaved: dict[str, frozenset[str]] = {}
        self._unsaved_index = _Index(())

    def work_in(self, folders: Iterable[Path]) -> None:
        """The folders that the user opened or named. The projects inside them may include each other's files."""
        own = {folder for folder in folders if not _is_shared(folder)}
        self._folders = [folder for folder in own if own.isdisjoint(folder.parents)]

    def rescan(self) -> None:
        self._indices.clear()

    def follow(self, path: Path, text: str) -> bool:
        """Notes what an editor holds, and returns whether it includes other files than before."""
        names = named_sources(text)
        if names == self._unsaved.get(str(path), frozenset()):
            return False
        self._unsaved[str(path)] = names
        self._unsaved_index = _Index(self._unsaved.items())
        return True

    def include(self, file: Path, root: Path, descriptions: Sequence[Database | FlagsFile]) -> bool:
        """Past a limit, any file of the project may be included."""
        if file.suffix != ".c":
            return False
        above = [folder for folder in file.parents if not _is_shared(folder)]
        checkouts = [folder for folder in above if os.path.exists(os.path.join(folder, ".git"))]
        built = [next((top for top in each.path.parents if top in above), root) for each in descriptions]
        tops = {root, *built, *(checkouts or self._folders)}
        top = next((folder for folder in reversed(above) if folder in tops), file.parent)
        if top.name in _SOURCE_FOLDERS and top.parent in above:  # Tests lie beside such a folder.
            top = top.parent
        others = (folder for folder in self._folders if not folder.is_relative_to(top))
        databases = (each for each in descriptions if isinstance(each, Database))
        own = [self._of_folder(top), *(index for database in databases for index in self._of_database(database))]
        indices = [*own, self._unsaved_index, *filter(None, map(self._of_folder, others))]
        return any(index is None or index.has(file) for index in indices)

    def _of_folder(self, top: Path) -> _Index | None:
        if top not in self._indices:
            sources = _sources_in(top)
            self._indices[top] = None if sources is None else self._of_files(sources)
        return self._indices[top]

    def _of_database(self, database: Database) -> list[_Index | None]:
        """A unity build writes its files into the build folder, which may be anywhere."""
        if database not in self._indices:
            self._indices[database] = self._of_files(database.files)
            self._indices[database, "flags"] = _Index([("", [f"<{name}" for name in database.included_sources])])
        return [self._indices[database], self._indices[database, "flags"]]

    def _of_files(self, files: Collection[str]) -> _Index | None:
        if len(files) > MAX_SOURCES:
            return None
        stamps = {file: seen for file in files if (seen := stamp(file))}
        if sum(size for *_, size in stamps.values()) > MAX_BYTES:
            return None
        for file, seen in stamps.items():
            if file not in self._read or self._read[file][0] != seen:
                self._read[file] = seen, _named_in(file)
        return _Index((file, self._read[file][1]) for file in stamps)


def _named_in(file: str) -> frozenset[str]:
    try:
        # Without its NUL bytes, the ASCII in a UTF-16 file is readable too.
        return named_sources(decode(read_bytes(Path(file)).removeprefix(b"\xff\xfe").replace(b"\0", b"")))
    except OSError:
        return frozenset()


@lru_cache(maxsize=1024)
def _is_shared(folder: Path) -> bool:
    """The home and temporary folders, and those above them, hold many projects and are none."""
    return any(Path(place).is_relative_to(folder) for place in (os.path.expanduser("~"), gettempdir()))


def _sources_in(top: Path) -> list[str] | None:
    pending, goes_down = [str(top)], not _is_shared(top)
    sources, entries = [], 0
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as listed:
            for entry in listed:
                entries += 1
                if not entry.is_dir(follow_symlinks=False):
                    sources += [entry.path] if _SOURCE.fullmatch(entry.name) else []
                elif goes_down and not entry.name.startswith(".") and entry.name not in _SKIPPED_FOLDERS:
                    pending.append(entry.path)
                if entries > MAX_ENTRIES or len(sources) > MAX_SOURCES:
                    return None
    return sources
