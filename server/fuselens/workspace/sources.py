"""The one look through a project: which source files it has, and what the disk or the editor holds for each."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from fuselens.frontend.disk import CLOCK_GRAIN, SKIPPED_FOLDERS, hash_of
from fuselens.workspace.compilation import Database
from fuselens.workspace.text import BYTES_PAST_THE_LIMIT, decode, encode, read_bytes, stamp

MAX_ENTRIES = 200_000
MAX_SOURCES = 20_000
MAX_BYTES = 500 * 2**20

HEADER = re.compile(r".*\.(h|hh|hpp|hxx|inc|inl|ipp|def|in)", re.IGNORECASE)
NOT_C_LIKE = re.compile(r".*\.(s|sx|asm|f|for|f90|f95|f03|f08)", re.IGNORECASE)
SOURCE = re.compile(rf".*\.(c|cc|cpp|cxx|c\+\+|cu|m|mm|ino|y|l)|{HEADER.pattern}|{NOT_C_LIKE.pattern}", re.IGNORECASE)
_SOURCE_FOLDERS = ("src", "source", "sources", "lib")


class Stamp(NamedTuple):
    status: tuple[int, int, int]
    seen_early: int
    """When it was taken, if that was so soon after a change that a second one could leave the same times."""

    @property
    def size(self) -> int:
        return self.status[2]


class Sources:
    """Looks at each part of the disk once, and again after `rescan`."""

    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.epoch = 0
        """Counts the rescans."""
        self.changes = 0
        """Counts those, and the changes to unsaved text."""
        self.edits: Counter[Path] = Counter()
        self.unsaved: dict[Path, str] = {}
        self._unsaved_by_real_path: dict[str, Path] = {}
        self._listings: dict[Hashable, Mapping[str, Stamp] | None] = {}
        self._stamps: dict[str, Stamp | None] = {}
        self._real_paths: dict[str, str] = {}
        self._hashes: dict[str, tuple[object, bytes | None]] = {}

    def work_in(self, folders: Iterable[Path]) -> None:
        """The folders that the user opened or named."""
        own = {folder for folder in folders if not _is_shared(folder)}
        self.folders = [folder for folder in own if own.isdisjoint(folder.parents)]

    def rescan(self) -> None:
        self.epoch, self.changes = self.epoch + 1, self.changes + 1
        self._listings, self._stamps, self._real_paths = {}, {}, {}
        self._unsaved_by_real_path = {self.real_path(str(path)): path for path in self.unsaved}

    def follow(self, path: Path, text: str | None) -> None:
        """Notes what an editor holds. None if it has closed the file."""
        self.changes += 1
        self.edits[path] += 1
        if text is None:
            self.unsaved.pop(path, None)
            self.rescan()
        else:
            self.pin(path, text)

    def pin(self, path: Path, text: str) -> None:
        """The file is taken to hold this text, whatever is written to it."""
        self.unsaved[path] = text
        self._unsaved_by_real_path[self.real_path(str(path))] = path

    def top_of(self, file: Path, root: Path, descriptions: Iterable[Path]) -> Path:
        """The outermost folder that belongs to the file's project. `descriptions` are those of its build."""
        above = [folder for folder in file.parents if not _is_shared(folder)]
        checkouts = [folder for folder in above if os.path.exists(os.path.join(folder, ".git"))]
        built = [next((top for top in each.parents if top in above), root) for each in descriptions]
        tops = {root, *built, *(checkouts or self.folders)}
        top = next((folder for folder in reversed(above) if folder in tops), file.parent)
        return top.parent if top.name in _SOURCE_FOLDERS and top.parent in above else top  # Tests lie beside it.

    def listed(self, place: Path | Database) -> Mapping[str, Stamp] | None:
        """The sources in a folder, or those that a database builds. None past a limit."""
        if place not in self._listings:
            files = _sources_in(place) if isinstance(place, Path) else place.files
            self._listings[place] = None if files is None else self._stamped(files)
        return self._listings[place]

    def _stamped(self, files: Collection[str]) -> Mapping[str, Stamp] | None:
        if len(files) > MAX_SOURCES:
            return None
        stamps = {file: seen for file in files if (seen := self.stamp(file))}
        return None if sum(seen.size for seen in stamps.values()) > MAX_BYTES else stamps

    def stamp(self, file: str) -> Stamp | None:
        if file not in self._stamps:
            status, now = stamp(file), time.time_ns()
            self._stamps[file] = status and Stamp(status, now if 0 <= now - status[1] < CLOCK_GRAIN else 0)
        return self._stamps[file]

    def real_path(self, file: str) -> str:
        if file not in self._real_paths:
            folder, name = os.path.split(file)
            is_plain = name and folder != file and not os.path.islink(file)
            self._real_paths[file] = os.path.join(self.real_path(folder), name) if is_plain else os.path.realpath(file)
        return self._real_paths[file]

    def held(self, file: str) -> str | None:
        """Its unsaved text, under whichever name it was opened."""
        path = self._unsaved_by_real_path.get(self.real_path(file)) if self.unsaved else None
        return self.unsaved[path] if path else None

    def hash(self, file: str) -> bytes | None:
        """Of its content. None if it has none that can be read."""
        held = self.held(file)
        version = self.stamp(file) if held is None else held
        if version is None:
            return None
        if file not in self._hashes or self._hashes[file][0] != version:
            self._hashes[file] = version, hash_on_disk(file) if held is None else hash_of(encode(held))
        return self._hashes[file][1]

    def differ_on_disk(self, files: Iterable[str]) -> bool:
        """Whether one of these has changed since it was looked at."""
        seen = ((file, self._stamps[file]) for file in files if file in self._stamps and self.held(file) is None)
        return any(stamp(file) != (was and was.status) for file, was in seen)


def hash_on_disk(file: str) -> bytes | None:
    try:
        return hash_of(read_bytes(Path(file), BYTES_PAST_THE_LIMIT))
    except (OSError, ValueError):
        return None


def legible(file: str) -> str | None:
    """Without its NUL bytes, the ASCII in a UTF-16 file is readable too."""
    try:
        return decode(read_bytes(Path(file)).removeprefix(b"\xff\xfe").replace(b"\0", b""))
    except OSError:
        return None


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
                    sources += [entry.path] if SOURCE.fullmatch(entry.name) else []
                elif goes_down and not entry.name.startswith(".") and entry.name not in SKIPPED_FOLDERS:
                    pending.append(entry.path)
                if entries > MAX_ENTRIES or len(sources) > MAX_SOURCES:
                    return None
    return sources
