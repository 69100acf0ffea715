"""Finds and reads headers."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from stat import S_ISREG

from fuselens.frontend.c import bounds, library
from fuselens.frontend.outline import BuildFlags

_PROJECT_MARKS = (".git", "fuselens.toml", "compile_commands.json", "compile_flags.txt")
_SKIPPED_FOLDERS = frozenset(["node_modules", "__pycache__", "site-packages"])

Stamp = tuple[int, int, int] | str | None
"""Changes when a file does: its times and size on disk, its unsaved text, or None if it is no regular file."""


def stamp(path: Path, open_files: Mapping[Path, str]) -> Stamp:
    if path in open_files:
        return open_files[path]
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_ctime_ns, status.st_size) if S_ISREG(status.st_mode) else None


class Headers:
    """The headers of one file, during one reading."""

    def __init__(self, path: Path, flags: BuildFlags, open_files: Mapping[Path, str]) -> None:
        self._path, self._flags, self._open_files = path, flags, open_files
        self.stamps: dict[Path, Stamp] = {}
        """Every place that was tried."""
        self._searched: dict[tuple[str, Path], Path | None] = {}

    def find(self, name: str, quoted: bool, includer: Path, after: bool = False) -> Path | None:
        """`after` asks for another file than the includer, as `#include_next` does."""
        folders = [includer.parent] * quoted + [*self._flags.include_paths]
        for folder in folders:
            if self._exists(path := Path(os.path.normpath(folder / name))) and not (after and path == includer):
                return path
        if after or library.is_standard(name):
            return None
        if (name, includer.parent) not in self._searched:
            self._searched[name, includer.parent] = self._search(name, includer.parent)
        return self._searched[name, includer.parent]

    def read(self, path: Path) -> str:
        """Raises OSError, or LimitExceeded."""
        found = self.stamps[path]
        if isinstance(found, str):
            return found
        assert found
        bounds.FILE_SIZE.check(found[2])
        return path.read_bytes().decode(errors="surrogateescape") if found[2] else ""

    def _exists(self, path: Path) -> bool:
        if path not in self.stamps:
            self.stamps[path] = stamp(path, self._open_files)
        return self.stamps[path] is not None

    def _search(self, name: str, near: Path) -> Path | None:
        """The header of this name that is the fewest folders away; a folder named `include` wins a tie."""
        wanted = Path(name).parts
        if not wanted or ".." in wanted:
            return None
        candidates = [folder / wanted[-1] for folder, names in self._project.items() if wanted[-1] in names]
        candidates = [path for path in candidates if path.parts[-len(wanted) :] == wanted and self._exists(path)]

        def distance(path: Path) -> tuple[int, bool, int]:
            shared = len(Path(os.path.commonpath([path, near])).parts)
            return -shared, "include" not in path.parts[shared:], len(path.parts)

        return min(sorted(candidates), key=distance, default=None)

    @cached_property
    def _project(self) -> dict[Path, frozenset[str]]:
        """The names of the files in each of the project's folders, nearest first, as far as the limit allows."""
        top = self._top()
        starts = [folder for folder in self._path.parents if folder.is_relative_to(top)] or [top]
        files: dict[Path, frozenset[str]] = {}
        entries = 0
        for start in starts:
            pending = deque([start])
            while pending and entries < bounds.SEARCH.most:
                if (folder := pending.popleft()) not in files:
                    files[folder], folders = _listing(folder)
                    entries += len(files[folder]) + 20 * len(folders)
                    pending += folders
        return files

    def _top(self) -> Path:
        root = self._flags.root
        marked = (folder for folder in self._path.parents if any(os.path.exists(folder / m) for m in _PROJECT_MARKS))
        if root and self._path.is_relative_to(root):
            return root
        return next(marked, None) or self._path.parent


def _listing(folder: Path) -> tuple[frozenset[str], tuple[Path, ...]]:
    try:
        return _list(folder, folder.stat().st_mtime_ns)
    except OSError:
        return frozenset(), ()


@lru_cache(maxsize=4096)
def _list(folder: Path, modified: int) -> tuple[frozenset[str], tuple[Path, ...]]:
    with os.scandir(folder) as listed:
        entries = [entry for entry in islice(listed, bounds.SEARCH.most) if not entry.name.startswith(".")]
    folders = {entry.name for entry in entries if entry.is_dir(follow_symlinks=False)}
    names = frozenset(entry.name for entry in entries) - folders
    return names, tuple(folder / name for name in sorted(folders - _SKIPPED_FOLDERS))
