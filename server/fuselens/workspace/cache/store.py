"""Bytes by key in an SQLite file of bounded size. No method raises: what cannot be read or written is missing."""

import os
import sqlite3
import stat
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used INTEGER, checksum INTEGER, value BLOB)"
_READ_WAIT_SECONDS = 0.1
_WRITE_WAIT_SECONDS = 1.0
_REST_SECONDS = 5.0
"""After a failure, so that a lock that is never released does not slow every look-up."""
_AGE_GRAIN_SECONDS = 600
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class Store:
    """It keeps SQLite's rollback journal. A write-ahead log is mapped into memory, where damage kills the process."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self._path, self._most_bytes = path, most_bytes
        self._reader = _Connection(path, _READ_WAIT_SECONDS, creates=False)
        self._writer = _Connection(path, _WRITE_WAIT_SECONDS, creates=True)
        self._used: list[bytes] = []

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found, now = {}, _now()
        with suppress(_Unavailable), self._reader.transaction("BEGIN") as database:
            for key in keys:
                row = database.execute("SELECT used, checksum, value FROM entries WHERE key = ?", (key,)).fetchone()
                used, checksum, value = row or (None, None, None)
                if isinstance(value, bytes) and checksum == _checksum(key, value):
                    with suppress(zlib.error):
                        found[key] = zlib.decompress(value)
                    if used != now:
                        self._used.append(key)
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        """Also notes which entries were read, and drops those that have gone unused longest."""
        used, self._used, now = self._used, [], _now()
        packed = ((key, zlib.compress(value, 1)) for key, value in values.items())
        rows = [(key, now, _checksum(key, value), value) for key, value in packed if len(value) < self._most_bytes / 4]
        if rows or used:
            with suppress(_Unavailable), self._writer.transaction("BEGIN IMMEDIATE") as database:
                database.executemany("UPDATE entries SET used = ? WHERE key = ?", [(now, key) for key in used])
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
                self._trim(database)

    def _trim(self, database: sqlite3.Connection) -> None:
        oldest = "SELECT rowid FROM entries ORDER BY used, rowid LIMIT (SELECT count(*) / 4 + 1 FROM entries)"
        while _bytes_in_use(database) > self._most_bytes:
            if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                break


class _Unavailable(Exception):
    pass


class _Connection:
    """Follows the file at its path, which the user or another process may remove at any time."""

    def __init__(self, path: Path, wait_seconds: float, *, creates: bool) -> None:
        self._path, self._wait_seconds, self._creates = path, wait_seconds, creates
        self._database: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._rests_until = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if time.monotonic() < self._rests_until:
                raise _Unavailable
            try:
                with self._open() as database:
                    database.execute(begin)
                    yield database
            except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
                self._recover(error)
                raise _Unavailable from error

    def _open(self) -> sqlite3.Connection:
        inode = self._inode_now()
        if self._database and inode == self._inode:
            return self._database
        self._close()
        if inode is None:
            if not self._creates:
                raise _Unavailable
            # It holds pieces of the user's code.
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)
        self._inode = self._inode_now()
        database = sqlite3.connect(self._path, self._wait_seconds, isolation_level=None, check_same_thread=False)
        self._database = database
        database.executescript("PRAGMA trusted_schema = OFF; PRAGMA synchronous = OFF; PRAGMA cell_size_check = ON")
        schema = {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")}
        if schema - {_SCHEMA.replace(" IF NOT EXISTS", "")}:
            raise sqlite3.DatabaseError("it holds something else, such as a trigger, which must not run")
        if not schema:
            if not self._creates:
                self._close()
                raise _Unavailable
            database.executescript(f"PRAGMA auto_vacuum = FULL; {_SCHEMA}")
        return database

    def _inode_now(self) -> int | None:
        try:
            status = os.lstat(self._path)
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(status.st_mode):
            raise OSError("a link could lead to any file, and a pipe would never answer")
        return status.st_ino

    def _recover(self, error: Exception) -> None:
        """A damaged file is removed. A busy, full or read-only one is left alone for a while."""
        self._close()
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        with suppress(OSError):
            if not isinstance(error, OSError | MemoryError) and code in _DAMAGE:
                if self._inode_now() == self._inode:
                    Path(f"{self._path}-journal").unlink(missing_ok=True)
                    self._path.unlink()
                return
        self._rests_until = time.monotonic() + _REST_SECONDS

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _bytes_in_use(database: sqlite3.Connection) -> int:
    names = "page_count", "freelist_count", "page_size"
    pages, free, size = (int(database.execute(f"PRAGMA {name}").fetchone()[0]) for name in names)
    return (pages - free) * size


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _now() -> int:
    return int(time.time()) // _AGE_GRAIN_SECONDS
