"""Writes a fixed file so that it is whole, old or new, whenever the program or the disk gives out.

This file also runs as a script, in a session of its own, where a signal to the command or to its process group does
not reach it. It therefore imports nothing of Fuselens.
"""

import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

# The folder is closed to us, the owner is not ours to give, or the file is a mount point.
_IRREPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL, errno.ENOTSUP, errno.EBUSY)


def save(path: Path, old: bytes, new: bytes) -> None:
    """Keeps the file's mode, owner, attributes and links. An `OSError` says what became of the file."""
    writer = subprocess.run(
        [sys.executable, "-I", "-S", __file__],
        input=pickle.dumps((path, old, new)),
        capture_output=True,
        start_new_session=True,
    )
    if writer.stdout:
        raise pickle.loads(writer.stdout)
    if writer.returncode:
        raise _failure("The process that wrote it died", path, old)


def write(path: Path, old: bytes, new: bytes) -> None:
    """What `save` does, in this process."""
    real = Path(os.path.realpath(path))
    status = real.stat()
    if not status.st_mode & 0o222 or not os.access(real, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only, so it was left alone")
    if real.read_bytes() != old:
        raise OSError(errno.EBUSY, "Something else changed it meanwhile, so it was left alone")
    try:
        if status.st_nlink > 1 or not _replace(real, new, status):
            _overwrite(real, old, new)
    except OSError as error:
        raise _failure(str(error.strerror), real, old) from None


def _failure(cause: str, path: Path, old: bytes) -> OSError:
    """On a full copy-on-write disk, even putting the old bytes back can fail."""
    if path.read_bytes() == old:
        return OSError(errno.EIO, f"{cause}; the file is unchanged")
    with tempfile.NamedTemporaryFile(prefix="fuselens-", suffix=path.suffix, delete=False) as copy:
        copy.write(old)
    return OSError(errno.EIO, f"{cause}; the file may be damaged, and its old text is in {copy.name}")


def _replace(path: Path, new: bytes, status: os.stat_result) -> bool:
    """False if the file can only be changed in place."""
    name = None
    try:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".fuselens-")
        with open(descriptor, "wb") as file:
            os.fchown(descriptor, status.st_uid, status.st_gid)
            shutil.copystat(path, name)
            file.write(new)
            file.flush()
            os.fsync(descriptor)
        os.replace(name, path)
    except OSError as error:
        if name:
            os.unlink(name)
        if error.errno in _IRREPLACEABLE:
            return False
        raise
    return True


def _overwrite(path: Path, old: bytes, new: bytes) -> None:
    """In place, as hard links need. Blank lines claim the room first, and one write then changes the text."""
    size = max(len(old), len(new))
    with path.open("r+b", buffering=0) as file:
        try:
            _write_at(file.fileno(), b"\n" * (size - len(old)), len(old))
            _write_at(file.fileno(), new.ljust(size, b"\n"), 0)
        except OSError:
            with suppress(OSError):
                _write_at(file.fileno(), old, 0)
            file.truncate(len(old))
            raise
        file.truncate(len(new))


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
    os.fsync(descriptor)


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        # If the command was killed while it sent these, they do not load, and nothing is written.
        write(*pickle.load(sys.stdin.buffer))
    except OSError as failure:
        pickle.dump(failure, sys.stdout.buffer)
