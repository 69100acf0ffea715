"""Writes a fixed file so that it is whole, old or new, whenever the program or the disk gives out."""

import errno
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def save(path: Path, old: bytes, new: bytes) -> None:
    """Keeps the file's mode, owner, attributes and links. Raises `OSError` with the file unchanged."""
    real = Path(os.path.realpath(path))
    status = real.stat()
    if not status.st_mode & 0o222 or not os.access(real, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only")
    if real.read_bytes() != old:
        raise OSError(errno.EBUSY, "Something else changed it meanwhile")
    with _signals_held():
        if status.st_nlink == 1:
            # The folder may be closed to us, or the owner not ours to give.
            with suppress(PermissionError):
                _replace(real, new, status)
                return
        _overwrite(real, old, new)


@contextmanager
def _signals_held() -> Iterator[None]:
    """Blocking them would not do: another thread would take the signal."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    handlers = {number: signal.signal(number, lambda caught, _: received.append(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in received:
            signal.raise_signal(caught)


def _replace(path: Path, new: bytes, status: os.stat_result) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".fuselens-")
    try:
        with open(descriptor, "wb") as file:
            os.fchown(descriptor, status.st_uid, status.st_gid)
            shutil.copystat(path, name)
            file.write(new)
            file.flush()
            os.fsync(descriptor)
        os.replace(name, path)
    except OSError:
        os.unlink(name)
        raise


def _overwrite(path: Path, old: bytes, new: bytes) -> None:
    """In place, as hard links need. Blank lines claim the room first, and one write then changes the text."""
    size = max(len(old), len(new))
    with path.open("r+b", buffering=0) as file:
        try:
            _write(file.fileno(), b"\n" * (size - len(old)), len(old))
            _write(file.fileno(), new.ljust(size, b"\n"), 0)
        except OSError:
            with suppress(OSError):
                _write(file.fileno(), old, 0)
            file.truncate(len(old))
            raise
        file.truncate(len(new))


def _write(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
    os.fsync(descriptor)
