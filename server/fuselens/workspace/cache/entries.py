"""The user's cache: questions are looked up at once, and answers are written in the background."""

import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fuselens.workspace.cache import plain
from fuselens.workspace.cache.edition import edition
from fuselens.workspace.cache.store import Store
from fuselens.workspace.failure import Failure, raise_if_strict

MAX_BYTES = 256 * 2**20

_GATHER_SECONDS = 0.2
_log = logging.getLogger("fuselens")


def folder() -> Path | None:
    """A relative path would lead into whichever project is the working folder, so it counts as none."""
    own = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    places = filter(os.path.isabs, [os.environ.get("XDG_CACHE_HOME", ""), own])
    return next((Path(place, "fuselens") for place in places), None)


class _Cache:
    def __init__(self, store: Store) -> None:
        self.store, self.edition = store, edition()
        self.is_mixed = False
        self._unwritten: dict[bytes, object] = {}
        self._timer: threading.Timer | None = None
        self._adding, self._writing = threading.Lock(), threading.Lock()

    def add(self, key: bytes, value: object) -> None:
        with self._adding:
            self._unwritten[key] = value
        self.write_soon()

    def write_soon(self) -> None:
        with self._adding, suppress(RuntimeError):  # There may be no room for a thread.
            if not self._timer:
                timer = threading.Timer(_GATHER_SECONDS, self.write)
                timer.daemon = True
                timer.start()
                self._timer = timer

    def write(self) -> None:
        with self._writing:
            with self._adding:
                values, self._unwritten, self._timer = self._unwritten, {}, None
            self.store.write({key: data for key, value in values.items() if (data := _encoded(value))})


@cache
def _shared() -> _Cache | None:
    place = None if os.environ.get("FUSELENS_NO_CACHE", "") not in ("", "0") else folder()
    return _Cache(Store(place / "results.db", MAX_BYTES)) if place else None


@dataclass(frozen=True, slots=True)
class Entry:
    key: bytes | None = None
    value: Any = None
    """None if no answer is known."""

    def keep(self, value: object) -> None:
        """The value must not change afterwards. One that holds a `Failure` is not kept."""
        if self.key and (shared := _shared()) and not shared.is_mixed:
            shared.add(self.key, value)


def is_on() -> bool:
    return _shared() is not None


def own_edition() -> bytes | None:
    shared = _shared()
    return shared.edition if shared else None


def require_edition(other: bytes | None) -> None:
    """A worker that starts after an upgrade runs other code than its server, so nothing more is kept."""
    if (shared := _shared()) and shared.edition != other:
        shared.is_mixed = True


def look_up(question: object) -> Entry:
    return look_up_all([question])[0]


def look_up_all(questions: Sequence[object]) -> list[Entry]:
    if not questions or not (shared := _shared()):
        return [Entry()] * len(questions)
    fingerprints = plain.Fingerprints()
    keys = [_key(fingerprints, (shared.edition, question)) for question in questions]
    if found := shared.store.read([key for key in keys if key]):
        shared.write_soon()  # That they were used.
    return [Entry(key, _decoded(found[key]) if key in found else None) for key in keys]


def close() -> None:
    """Returns once all that was kept is written."""
    if shared := _shared():
        shared.write()


def _key(fingerprints: plain.Fingerprints, question: object) -> bytes | None:
    try:
        return fingerprints.of(question)
    except plain.NotPlain as error:
        raise_if_strict(Failure(f"a question cannot be cached: {error}", internal=True))
    except (plain.Incomplete, RecursionError, ValueError):
        pass
    return None


def _encoded(value: object) -> bytes | None:
    try:
        return plain.encode(value)
    except plain.NotPlain as error:
        _log.log(logging.ERROR if os.environ.get("FUSELENS_STRICT") else logging.DEBUG, "not cached: %s", error)
    except (plain.Incomplete, RecursionError, ValueError, MemoryError):
        pass
    return None


def _decoded(data: bytes) -> Any:
    try:
        return plain.decode(data)
    except Exception:
        return None
