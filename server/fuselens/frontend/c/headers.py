"""Finds and reads headers."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from fuselens.frontend.c import bounds, library, vectors
from fuselens.frontend.disk import UNREAD, UNREADABLE, Folders, OnDisk, Search, Seen, hash_of, on_disk
from fuselens.frontend.outline import BuildFlags
from fuselens.limits import LimitExceeded

_HOME = Path(os.path.expanduser("~"))
_CUSTOMARY_FOLDERS = ("include", "inc", "common", "utilities")


class Headers:
    """The headers of one file, during one reading."""

    def __init__(self, path: Path, flags: BuildFlags, open_files: Mapping[Path, str]) -> None:
        self._path, self._flags, self._open_files = path, flags, open_files
        self.tried: dict[Path, str | OnDisk | None] = {}
        """With the unsaved text, or what was on disk."""
        self._hashes: dict[Path, bytes] = {}
        self._search_area = Search(path, flags.root, bounds.SEARCH.most)
        self._folders: Folders | None = None
        self._searched: dict[tuple[str, Path], Path | None] = {}
        self._holders: dict[str, tuple[str, ...]] = {}

    @property
    def gave_up(self) -> bool:
        """The search of the project stopped at its limit."""
        return bool(self._folders and self._folders.gave_up)

    def seen(self) -> Seen:
        files = ((str(path), self._hashes.get(path, UNREAD) if self._exists(path) else None) for path in self.tried)
        search = self._search_area if self._folders else None
        return Seen(tuple(files), search, tuple(self._holders.items()), self.gave_up)

    def find(self, name: str, quoted: bool, includer: Path, after: bool = False) -> Path | None:
        """`after` goes on from the include path that has the includer, as `#include_next` does."""
        quote_paths, include_paths = self._flags.quote_paths, self._flags.include_paths
        folders = [includer.parent, *quote_paths] * quoted + [*include_paths]
        if after:
            paths = [*dict.fromkeys([*quote_paths, *include_paths])]
            own = [at for at, folder in enumerate(paths) if includer in _places([folder], name, includer.name)]
            folders = paths[own[0] + 1 :] if own else folders
        for path in _places(folders, name):
            if self._exists(path) and not (after and path == includer):
                # A compiler's own header would only wrap its built-in functions, which say less than the names do.
                return None if vectors.is_header(name) and self._exists(path.with_name("stdarg.h")) else path
        if after or library.is_standard(name):
            return None
        if (name, includer.parent) not in self._searched:
            self._searched[name, includer.parent] = self._search(name, includer.parent)
        found = self._searched[name, includer.parent]
        # The build itself says that `<...>` does not mean that one.
        return None if found and found in _places(quote_paths, name) else found

    def read(self, path: Path) -> str:
        """Raises OSError, or LimitExceeded."""
        found, earlier = self.tried[path], self._hashes.get(path)
        self._hashes[path] = UNREADABLE
        if isinstance(found, str):
            return found
        assert found
        if not S_ISREG(found.mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        bounds.HEADER_SIZE.check(found.size)
        # The files of /proc have no size, and some never end.
        data = path.read_bytes() if found.size else b""
        if earlier in (None, hashed := hash_of(data)):
            self._hashes[path] = hashed
        if b"\0" in data:
            raise OSError(errno.EILSEQ, "it holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
        return data.decode(errors="surrogateescape")

    def are_unchanged(self, open_files: Mapping[Path, str]) -> bool:
        return all(
            (open_files[path] if path in open_files else on_disk(path)) == found for path, found in self.tried.items()
        ) and (not self._folders or self._folders.are_unchanged())

    def _exists(self, path: Path) -> bool:
        if path not in self.tried:
            self.tried[path] = self._open_files[path] if path in self._open_files else on_disk(path)
        found = self.tried[path]
        return isinstance(found, str) or bool(found and not S_ISDIR(found.mode))

    def _search(self, name: str, near: Path) -> Path | None:
        """The nearest header of this name; one under `include` wins a tie, and unlike rivals rule each other out."""
        wanted = Path(name).parts
        if not wanted or ".." in wanted:
            return None
        self._folders = self._folders or Folders(self._search_area)
        self._holders[wanted[-1]] = holders = self._folders.holding(wanted[-1])
        candidates = [Path(folder, wanted[-1]) for folder in holders]
        candidates = [path for path in candidates if path.parts[-len(wanted) :] == wanted and self._exists(path)]

        def distance(path: Path) -> tuple[int, bool, int]:
            shared = len(Path(os.path.commonpath([path, near])).parts)
            return -shared, "include" not in path.parts[shared:], len(path.parts)

        best = min(map(distance, candidates), default=None)
        rivals = sorted(path for path in candidates if distance(path) == best)
        if len(rivals) > 1 and not self._are_alike(rivals):
            return None
        return next(iter(rivals), None) or next(filter(self._exists, self._customary_places(name)), None)

    def _are_alike(self, paths: list[Path]) -> bool:
        try:
            return len(set(map(self.read, paths))) == 1
        except (OSError, LimitExceeded):
            return False

    def _customary_places(self, name: str) -> list[Path]:
        """For a project that reaches above the folder that was opened."""
        above = [folder for folder in self._path.parents[1:6] if len(folder.parts) > 2 and folder != _HOME]
        return [folder / below / name for folder in above for below in _CUSTOMARY_FOLDERS]


def _places(folders: Iterable[Path], *names: str) -> Iterator[Path]:
    return (Path(os.path.normpath(folder / name)) for folder in folders for name in names)
