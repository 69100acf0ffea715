"""A file's text, and the lines and columns by which editors and people name places in it."""

import errno
import os
import stat
import time
from copy import copy
from functools import cached_property
from pathlib import Path

from fuselens import ir

MAX_CHARACTERS = 16_000_000
BYTES_PAST_THE_LIMIT = 4 * (MAX_CHARACTERS + 1)
"""So many bytes hold too many characters in any script, so the rest of the file need not be read."""
SUFFIXES = {".c": ir.Language.C, ".h": ir.Language.C, ".pseudo": ir.Language.PSEUDOCODE}
CPLUSPLUS_SUFFIXES = frozenset([".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx"])

# For each way to count columns: the codec, and its bytes in one column.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Text:
    """Lines and columns count from 0. `encoding` says what a column is; "utf-32" counts characters."""

    def __init__(self, content: str) -> None:
        self.content = content
        self._ascii = content.isascii()

    @cached_property
    def lines(self) -> ir.Lines:
        return ir.Lines(self.content)

    def replaced(self, span: ir.Span, new: str) -> "Text":
        """Scans only the edited lines, and the one above, whose CR a new LF may join."""
        result = Text(self.content[: span.start] + new + self.content[span.end :])
        starts, shift = self.lines.starts, len(new) - (span.end - span.start)
        first, after = max(0, self.lines.number(span.start) - 1), self.lines.number(span.end) + 1
        end = starts[after] + shift if after < len(starts) else len(result.content)
        scanned = [found.end() for found in ir.LINE_END.finditer(result.content, starts[first], end)]
        result.lines = copy(self.lines)
        result.lines.starts = starts[: first + 1] + scanned + [start + shift for start in starts[after + 1 :]]
        return result

    def line(self, number: int) -> str:
        starts = self.lines.starts
        end = starts[number + 1] if number + 1 < len(starts) else None
        return self.content[starts[number] : end].rstrip("\r\n")

    def position(self, offset: int, encoding: str = "utf-32") -> tuple[int, int]:
        lines = self.lines
        number = lines.number(offset)
        start = lines.starts[number]
        return number, offset - start if self._ascii else _columns(self.content[start:offset], encoding)

    def place(self, offset: int) -> tuple[int, int]:
        """As people count: from 1, in characters, and without a byte-order mark."""
        line, column = self.position(offset)
        marked = line == 0 and column > 0 and self.content.startswith("\ufeff")
        return line + 1, column + 1 - marked

    def offset(self, line: int, column: int, encoding: str = "utf-32") -> int:
        """A column past the end of its line means that end, and a line past the last means the end of the text."""
        if line >= len(self.lines.starts):
            return len(self.content)
        before = self.line(line)[:column]
        excess, length = _columns(before, encoding) - column, len(before)
        while excess > 0:
            length -= 1
            excess -= _columns(before[length], encoding)
        return self.lines.starts[line] + length


def _columns(text: str, encoding: str) -> int:
    codec, width = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // width


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 survive, so that `encode` gives the file back."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_bytes(path: Path, at_most: int = -1) -> bytes:
    """Raises `OSError`, whose `strerror` names the cause."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    with path.open("rb") as file:
        return file.read(at_most)


def read_text(path: Path, at_most: int = -1) -> str:
    data = read_bytes(path, at_most)
    if b"\0" in data:
        raise OSError(errno.EILSEQ, "Holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
    return decode(data)


def stamp(path: Path | str) -> tuple[int, int, int] | None:
    """Changes when the file changes, appears or goes."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def changed_since(seen: tuple[int, int, int] | None, nanoseconds: int) -> bool:
    """For a `stamp`. A time in the future comes from another machine's clock, and tells nothing."""
    return seen is not None and nanoseconds <= seen[1] <= time.time_ns()
