"""What one file gives to the files that call it. Its digests stay packed until a call reaches them."""

import os
import time
import zlib
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from fuselens import ir
from fuselens.analysis.program import Digest, digest
from fuselens.frontend.disk import hash_of
from fuselens.frontend.outline import BuildFlags, Outline, Unit
from fuselens.limits import LimitExceeded
from fuselens.workspace.cache import plain
from fuselens.workspace.jobs import Job
from fuselens.workspace.sources import hash_on_disk
from fuselens.workspace.text import changed_since, encode, stamp

EXTERN = "extern"
"""Stands for the file in the name of something with external linkage, where the caller has a static of that name."""
INACTIVE = "is inactive, or has a syntax error"

_SECONDS = 60.0
_RECENT_DIGESTS = 2_000
_recent: OrderedDict[bytes, tuple[bytes, frozenset[str]] | None] = OrderedDict()


def is_external(name: str) -> bool:
    """Whether every file that has this name means the same thing by it."""
    return name.partition("@")[2] in ("", EXTERN)


@dataclass(frozen=True)
class ForeignUnit:
    """A function as another file sees it, so that no two things there have one name."""

    unit: Unit
    label: str
    """Of its file."""
    is_static: bool
    shadowed: frozenset[str]
    """The names with external linkage that the other file has for statics of its own."""

    @property
    def name(self) -> str:
        return self._renamed(self.unit.name, self.is_static)

    @property
    def text(self) -> str:
        return self.unit.text

    @property
    def key(self) -> bytes:
        return hash_of(self.unit.key + ascii((self.label, self.is_static, sorted(self.shadowed))).encode())

    def words(self) -> frozenset[str]:
        return self.unit.words()

    def _renamed(self, name: str, is_static: bool) -> str:
        return f"{name}@{self.label}" if is_static else f"{name}@{EXTERN}" if name in self.shadowed else name

    def lower(self, text: str | None = None) -> ir.Function:
        function = self.unit.lower(text)
        function.name = self.name
        for symbol in function.symbols:
            if symbol.storage in (ir.Storage.FILE, ir.Storage.GLOBAL, ir.Storage.FUNCTION, ir.Storage.UNDECLARED):
                is_static = symbol.storage is ir.Storage.FILE or "static" in symbol.attributes
                symbol.name = self._renamed(symbol.name, is_static)
        return function


@dataclass(frozen=True)
class StoredUnit:
    """One of a record's units. Most that a call can reach are never asked for more than their keys."""

    name: str
    key: bytes
    units: bytes = field(compare=False, repr=False)

    @property
    def text(self) -> str:
        return self.unpacked().text

    def lower(self, text: str | None = None) -> ir.Function:
        return self.unpacked().lower(text)

    def words(self) -> frozenset[str]:
        return self.unpacked().words()

    def unpacked(self) -> ForeignUnit:
        return _units_in(self.units)[self.name]


def as_written(unit: Unit) -> Unit:
    return unit.unpacked().unit if isinstance(unit, StoredUnit) else unit


class Entry(NamedTuple):
    key: bytes
    """That of its unit, unless the record holds no units."""
    digest: bytes
    visibility: str
    offset: int
    line: int
    """0 for a function in a header."""


@dataclass(frozen=True)
class Record:
    defined: frozenset[str] = frozenset()
    """All the functions that it defines with external linkage."""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    """The functions whose digests hold for any call of them."""
    externals: frozenset[str] = frozenset()
    """The names in those digests that another file could have too."""
    units: bytes = b""
    headers: tuple[tuple[str, bytes | None], ...] = ()
    """Each file that was read or looked for, with the hash of its content."""
    causes: Mapping[str, str] = field(default_factory=dict)
    """Why each of the others in `defined` has no entry. It follows "its definition"."""


@dataclass(frozen=True)
class ReadRecord(Job[Record]):
    path: Path
    label: str
    hash: bytes | None
    builds: tuple[BuildFlags, ...]
    shadowed: frozenset[str]
    in_full: bool
    """If not, only `defined` is wanted."""
    text: str = field(default="", compare=False)
    open_files: Mapping[Path, str] = field(default_factory=dict, compare=False)

    @property
    def seconds(self) -> float:
        return _SECONDS

    @property
    def topic(self) -> Hashable:
        return self.path

    def run(self) -> Record:
        from fuselens.frontend.c import CReader

        started = time.time_ns()
        outlines = [CReader(self.path).read(self.text, flags, self.open_files) for flags in self.builds]
        headers = sorted({header for outline in outlines for header in outline.headers})
        record = Record(
            frozenset().union(*(outline.linkage.defined for outline in outlines)),
            headers=tuple((os.fspath(header), self._hash(header, started)) for header in headers),
        )
        return self._filled(record, outlines) if self.in_full else record

    def _hash(self, header: Path, started: int) -> bytes | None:
        if header in self.open_files:
            return hash_of(encode(self.open_files[header]))
        found, seen = hash_on_disk(os.fspath(header)), stamp(header)
        # No content has an empty hash, so a header that changed while it was read will be read again.
        return b"" if changed_since(seen, started) else found

    def _filled(self, record: Record, outlines: list[Outline]) -> Record:
        """A function counts only if all the file's builds give it one digest."""
        first, *others = [self._units(outline) for outline in outlines]
        starts, lines = {unit.name: start for start, unit in outlines[0].units}, ir.Lines(self.text)
        entries, externals = {}, set[str]()
        pending = [name for name, unit in first.items() if not unit.is_static]
        for name in pending:
            if (found := _digest(unit := first[name])) and all(
                name in each and _is_same(found, each[name]) for each in others
            ):
                start = starts.get(unit.unit.name)
                line = 0 if start is None else lines.number(start) + 1
                visibility = max(outline.linkage.firm.get(unit.unit.name, "") for outline in outlines)
                entries[name] = Entry(unit.key + b"?" * bool(others), found[0], visibility, start or 0, line)
                externals.update(each for each in found[1] if "@" not in each)
                pending += sorted((found[1] & first.keys()).difference(pending))
        # Equal digests do not make equal bodies.
        units = b"" if others else _packed({name: first[name] for name in entries})
        left_out = record.defined - {ir.own_name(name) for name in entries}
        causes = {name: self._cause(name, outlines, first) for name in sorted(left_out)}
        return replace(record, entries=entries, externals=frozenset(externals), units=units, causes=causes)

    def _cause(self, name: str, outlines: list[Outline], units: Mapping[str, ForeignUnit]) -> str:
        if any(name in outline.linkage.defined and name not in outline.linkage.firm for outline in outlines):
            return "is weak, renamed, or under an undecided `#if`"
        unit = units.get(f"{name}@{EXTERN}" if name in self.shadowed else name)
        return "could not be analysed" if len(outlines) == 1 or (unit and not _digest(unit)) else "differs by build"

    def _units(self, outline: Outline) -> dict[str, ForeignUnit]:
        linkage = outline.linkage
        found = (
            ForeignUnit(unit, self.label, unit.name in linkage.internal, self.shadowed)
            for unit in outline.by_name.values()
            if unit and unit.name != "main"
            if unit.name in linkage.firm or (unit.name in linkage.internal and unit.name in outline.called)
        )
        return {unit.name: unit for unit in found}


def _digest(unit: ForeignUnit) -> tuple[bytes, frozenset[str]] | None:
    """The packed digest and its names. An edit of a file leaves most of its digests as they were."""
    if unit.key not in _recent:
        try:
            found = digest(unit.lower(), is_called=True)
        except (LimitExceeded, RecursionError):
            found = None
        if found is None or found.is_unread:
            _recent[unit.key] = None
        else:
            _recent[unit.key] = _packed(found), found.names | {unit.name}
        if len(_recent) > _RECENT_DIGESTS:
            _recent.popitem(last=False)
    return _recent[unit.key]


def _is_same(found: tuple[bytes, frozenset[str]], unit: ForeignUnit) -> bool:
    other = _digest(unit)
    return other is not None and digest_in(other[0]) == digest_in(found[0])


def _packed(value: object) -> bytes:
    return zlib.compress(plain.encode(value), 1)


def _unpacked(data: bytes) -> Any:
    return plain.decode(zlib.decompress(data))


@lru_cache(maxsize=4_000)
def digest_in(data: bytes) -> Digest:
    found: Digest = _unpacked(data)
    return found


@lru_cache(maxsize=64)
def _units_in(data: bytes) -> Mapping[str, ForeignUnit]:
    found: Mapping[str, ForeignUnit] = _unpacked(data)
    return found
