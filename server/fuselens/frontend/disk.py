"""What a reading finds on disk, and whether a later one would find the same."""

from __future__ import annotations

import os
import time
from collections import deque
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

UNREAD, UNREADABLE = b"", b"?"
"""Stand in the place of a file's hash."""
SKIPPED_FOLDERS = frozenset(["node_modules", "__pycache__", "site-packages"])
CLOCK_GRAIN = 20_000_000
"""In nanoseconds: a file system may give one time to all the changes within so long."""

_LARGEST_HASHED = 2**26


class OnDisk(NamedTuple):
    size: int
    mode: int
    version: object
    """Equal only while the file stays the same."""


def on_disk(path: Path | str) -> OnDisk | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # A second change within one tick of the file system's clock would leave the same times.
    is_recent = 0 <= time.time_ns() - status.st_ctime_ns < CLOCK_GRAIN
    version = object() if is_recent else (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return OnDisk(status.st_size, status.st_mode, version)


class Search(NamedTuple):
    """A look through the project around a file, nearest folders first, for as many entries as the limit allows."""

    file: Path
    root: Path | None
    most: int


class Folders:
    def __init__(self, search: Search) -> None:
        self.files: dict[str, frozenset[str]] = {}
        self._versions: dict[str, OnDisk | None] = {}
        file, top = search.file, search.root or search.file.parent
        entries = 0
        for start in [folder for folder in file.parents if folder.is_relative_to(top)] or [file.parent]:
            pending = deque([str(start)])
            while pending and entries < search.most:
                if (folder := pending.popleft()) not in self.files:
                    self._versions[folder] = version = on_disk(folder)
                    self.files[folder], folders = _listing(folder, version, search.most)
                    entries += len(self.files[folder]) + 20 * len(folders)
                    pending += folders
        self.gave_up = entries >= search.most

    def holding(self, name: str) -> tuple[str, ...]:
        return tuple(folder for folder, names in self.files.items() if name in names)

    def are_unchanged(self) -> bool:
        return all(on_disk(folder) == version for folder, version in self._versions.items())


class Seen(NamedTuple):
    """By content, so that it still holds in a fresh checkout."""

    files: tuple[tuple[str, bytes | None], ...] = ()
    """Each that was looked for, with its hash, or None if it was not there."""
    search: Search | None = None
    found: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each name that was searched for, with the folders that have it."""
    gave_up: bool = False

    def holds(self) -> bool:
        if not all(_is_still(path, hashed) for path, hashed in self.files):
            return False
        if not self.search:
            return True
        folders = Folders(self.search)
        return folders.gave_up == self.gave_up and all(folders.holding(name) == was for name, was in self.found)


def hash_of(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def _is_still(path: str, hashed: bytes | None) -> bool:
    found = on_disk(path)
    if not found or S_ISDIR(found.mode):
        return hashed is None
    return hashed == UNREAD or (hashed is not None and hashed == _hash_on_disk(path, found))


@lru_cache(maxsize=4096)
def _hash_on_disk(path: str, found: OnDisk) -> bytes | None:
    if not S_ISREG(found.mode) or found.size > _LARGEST_HASHED:
        return None
    try:
        return hash_of(Path(path).read_bytes() if found.size else b"")
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _listing(folder: str, version: OnDisk | None, most: int) -> tuple[frozenset[str], tuple[str, ...]]:
    """A folder's files and folders."""
    try:
        with os.scandir(folder) as listed:
            entries = [entry for entry in islice(listed, most) if not entry.name.startswith(".")]
    except OSError:
        return frozenset(), ()
    folders = {entry.name for entry in entries if entry.is_dir(follow_symlinks=False)}
    names = frozenset(entry.name for entry in entries) - folders
    return names, tuple(os.path.join(folder, name) for name in sorted(folders - SKIPPED_FOLDERS))
