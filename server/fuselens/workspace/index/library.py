"""The surveys and records of the projects in use, read when they are first needed and kept while they hold."""

import asyncio
import os
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fuselens.analysis.context import Trait
from fuselens.workspace import cache
from fuselens.workspace.failure import Failure
from fuselens.workspace.index.records import ReadRecord, Record
from fuselens.workspace.index.scanning import Scan, ScanTexts
from fuselens.workspace.index.survey import Survey
from fuselens.workspace.pool import Pool
from fuselens.workspace.project import Configuration, Project
from fuselens.workspace.sources import HEADER, NOT_C_LIKE, Sources, legible
from fuselens.workspace.text import read_text
from fuselens.workspace.tickets import Priority, Ticket

MAX_FILES = 5_000
MAX_BYTES = 64 * 2**20
MAX_RECORDED_BYTES = 2**20
MAX_BUILDS = 4

_SCANNED_AT_ONCE = 40
_MOST_TRIES = 2


@dataclass
class Surveyed:
    """A survey, with what follows from the present text of its files."""

    survey: Survey
    is_whole: bool = True
    """If not, some file could not be read, and that may define anything."""
    by_real_path: dict[str, str] = field(default_factory=dict)

    @cached_property
    def irregular(self) -> list[str]:
        return self.survey.irregular()

    @cached_property
    def traits(self) -> dict[str, Trait]:
        return self.survey.traits()


class _Kept(NamedTuple):
    job: ReadRecord
    """Without its texts."""
    record: Record | None
    """None if the file could not be read."""
    namesakes: tuple[tuple[str, ...], ...]
    """The project's files that are called as its headers are."""


_Slot = tuple[str, frozenset[str], bool]


class Library:
    def __init__(self, pool: Pool, sources: Sources, configure: Callable[[Path], Configuration]) -> None:
        self.pool, self.sources, self._configure = pool, sources, configure
        self._epoch, self._changes = -1, -1
        self._configurations: dict[str, Configuration] = {}
        self._scans: dict[str, tuple[bytes, Scan]] = {}
        self._surveying: dict[Project, asyncio.Task[Surveyed | None]] = {}
        self._surveys: dict[Project, Survey] = {}
        self._kept: dict[_Slot, _Kept] = {}
        self._checked: set[_Slot] = set()
        self._reading: dict[_Slot, tuple[ReadRecord, Ticket[Record]]] = {}

    def _catch_up(self) -> None:
        if self._changes != self.sources.changes:
            self._changes, self._checked = self.sources.changes, set()
            while self._surveying:
                self._surveying.popitem()[1].cancel()
        if self._epoch != self.sources.epoch:
            self._epoch, self._configurations = self.sources.epoch, {}
            self._kept = {slot: kept for slot, kept in self._kept.items() if kept.record and self._is_there(slot[0])}
            self._scans = {file: scan for file, scan in self._scans.items() if self._is_there(file)}

    def _is_there(self, file: str) -> bool:
        return bool(self.sources.stamp(file)) or self.sources.held(file) is not None

    def close(self) -> None:
        for task in self._surveying.values():
            task.cancel()
        for _, ticket in self._reading.values():
            ticket.outcome.cancel()

    def configuration(self, file: str) -> Configuration:
        self._catch_up()
        if file not in self._configurations:
            self._configurations[file] = self._configure(Path(file))
        return self._configurations[file]

    def is_alone(self, file: Path, project: Project) -> bool:
        places = (self.sources.listed(place) for place in project.places)
        others = (other for listed in (*places, map(str, self.sources.unsaved)) for other in listed or ())
        return all(other == str(file) or HEADER.fullmatch(other) for other in others)

    async def surveyed(self, project: Project) -> Surveyed | None:
        """None past a limit."""
        while True:
            self._catch_up()
            if project not in self._surveying:
                self._surveying[project] = asyncio.create_task(self._survey(project))
            task = self._surveying[project]
            if not task.done():
                await asyncio.wait([task])
            if not task.cancelled():
                return task.result()

    async def _survey(self, project: Project) -> Surveyed | None:
        sources = self.sources
        in_folder, *built = (sources.listed(place) for place in project.places)
        if in_folder is None or None in built:
            return None
        unsaved = (str(path) for path in sources.unsaved if path.is_relative_to(project.top) and path.suffix == ".c")
        others = sorted({*in_folder, *unsaved})
        files = [file for listed in built for file in sorted(listed or ())]
        files += filter(HEADER.fullmatch, others) if project.is_listed else others
        by_real_path: dict[str, str] = {}
        scans: dict[str, Scan | None] = {}
        while new := [file for file in files if by_real_path.setdefault(sources.real_path(file), file) is file]:
            sizes = (seen.size for file in by_real_path.values() if (seen := sources.stamp(file)))
            if len(by_real_path) > MAX_FILES or sum(sizes) > MAX_BYTES:
                return None
            for start in range(0, len(new), _SCANNED_AT_ONCE):
                scans |= await self._scanned(new[start : start + _SCANNED_AT_ONCE])
            included = {name for file in new if (scan := scans[file]) for name in scan.includes}
            files = [file for file in others if file not in scans and os.path.basename(file).lower() in included]
        readable = {file: scan for file, scan in scans.items() if scan}
        survey = self._surveys.get(project)
        if survey and survey.scans == readable:
            survey.scans = readable  # Their words may differ.
        else:
            redirected = (name for database in project.databases for name in database.redirected)
            survey = Survey(str(project.top), readable, redirected)
            self._surveys = {each: kept for each, kept in self._surveys.items() if each.top != project.top}
            self._surveys[project] = survey
        return Surveyed(survey, len(readable) == len(scans), by_real_path)

    async def _scanned(self, files: Collection[str]) -> dict[str, Scan | None]:
        """None for a file that cannot be read. A folder or a pipe that is named like a source holds nothing."""
        hashes = {file: hashed for file in files if (hashed := self.sources.hash(file))}
        stale = [file for file in hashes if self._scans.get(file, (None,))[0] != hashes[file]]
        questions = [("scan", hashes[file], not NOT_C_LIKE.fullmatch(file)) for file in stale]
        entries = dict(zip(stale, cache.look_up_all(questions), strict=True))
        self._scans |= {file: (hashes[file], entry.value) for file, entry in entries.items() if entry.value}
        if missing := [file for file, entry in entries.items() if not entry.value]:
            job = ScanTexts([(self._to_skim(file), not NOT_C_LIKE.fullmatch(file)) for file in missing])
            self.pool.add(ticket := Ticket(job, Priority.ORDINARY))
            await ticket.outcome
            result = ticket.result()
            for file, scan in () if isinstance(result, Failure) else zip(missing, result, strict=True):
                self._scans[file] = hashes[file], scan
                if self.sources.held(file) is None and not self.sources.differ_on_disk([file]):
                    entries[file].keep(scan)
        elif stale:
            await asyncio.sleep(0)
        return {file: self._scan_of(file, hashes.get(file)) for file in files}

    def _to_skim(self, file: str) -> str:
        held = self.sources.held(file)
        return (legible(file) or "") if held is None else held

    def _scan_of(self, file: str, hashed: bytes | None) -> Scan | None:
        if hashed is None:
            return None if os.path.isfile(file) else Scan()
        return self._scans[file][1] if file in self._scans and self._scans[file][0] == hashed else None

    async def record(
        self,
        file: str,
        survey: Survey,
        shadowed: frozenset[str] = frozenset(),
        *,
        in_full: bool = True,
        priority: Priority = Priority.ORDINARY,
    ) -> Record | None:
        """None if the file cannot be read, or its build is not known."""
        slot, tries = (file, shadowed, in_full), 0
        while True:
            self._catch_up()
            if slot in self._checked:
                return self._kept[slot].record
            if not (job := self._job(file, survey, shadowed, in_full)):
                return None
            changes, kept = self.sources.changes, self._kept.get(slot)
            if kept and self._holds(kept, job, survey):
                self._checked.add(slot)
            elif tries == _MOST_TRIES:
                return None  # A header has changed since the last look at the disk.
            else:
                if kept := await self._fetched(slot, job, survey, priority):
                    self._kept[slot] = _compact(kept)
                tries = tries + 1 if changes == self.sources.changes else 0

    async def _fetched(self, slot: _Slot, job: ReadRecord, survey: Survey, priority: Priority) -> _Kept | None:
        entry = cache.look_up(job)
        if entry.value and self._holds(kept := _Kept(job, *entry.value), job, survey):
            return kept
        read = await self._read(slot, job, survey, priority)
        if read and read.record and self.sources.held(slot[0]) is None:
            entry.keep((read.record, read.namesakes))
        return read

    def _job(self, file: str, survey: Survey, shadowed: frozenset[str], in_full: bool) -> ReadRecord | None:
        configuration, seen, held = self.configuration(file), self.sources.stamp(file), self.sources.held(file)
        builds = configuration.flags, *configuration.other_builds
        size = len(held) if held is not None else seen.size if seen else 0
        if configuration.errors or len(builds) > MAX_BUILDS or (in_full and size > MAX_RECORDED_BYTES):
            return None
        return ReadRecord(Path(file), survey.label(file), self.sources.hash(file), builds, shadowed, in_full)

    def _holds(self, kept: _Kept, job: ReadRecord, survey: Survey) -> bool:
        if kept.record is None:
            return kept.job == job
        is_same = kept.job == job and all(self.sources.hash(path) == seen for path, seen in kept.record.headers)
        return is_same and kept.namesakes == _namesakes(kept.record, survey)

    async def _read(self, slot: _Slot, job: ReadRecord, survey: Survey, priority: Priority) -> _Kept | None:
        """None if a newer text has made the reading useless."""
        if slot in self._reading and self._reading[slot][0] != job:
            self._reading.pop(slot)[1].outcome.cancel()
        if slot not in self._reading:
            text = self.text_of(slot[0])
            if text is None:
                return _Kept(job, None, ())
            self._reading[slot] = job, Ticket(replace(job, text=text, open_files=self.open_headers(survey)), priority)
            self.pool.add(self._reading[slot][1])
        ticket = self._reading[slot][1]
        self.pool.promote(ticket, priority)
        await asyncio.wait([ticket.outcome])
        if self._reading.get(slot) == (job, ticket):
            del self._reading[slot]
        if ticket.outcome.cancelled():
            return None
        record = ticket.result()
        return _Kept(job, None, ()) if isinstance(record, Failure) else _Kept(job, record, _namesakes(record, survey))

    def text_of(self, file: str) -> str | None:
        """None unless it is the text that was surveyed."""
        if (held := self.sources.held(file)) is not None:
            return held
        try:
            text = read_text(Path(file))
        except OSError:
            return None
        return None if self.sources.differ_on_disk([file]) else text

    def open_headers(self, survey: Survey) -> dict[Path, str]:
        unsaved = self.sources.unsaved.items()
        return {path: text for path, text in unsaved if path.suffix != ".c" or survey.is_included(path.name)}


def _namesakes(record: Record, survey: Survey) -> tuple[tuple[str, ...], ...]:
    names = sorted({os.path.basename(path) for path, _ in record.headers})
    return tuple(survey.by_name.get(name, ()) for name in names)


def _compact(kept: _Kept) -> _Kept:
    """Most files have the same headers."""
    if not kept.record:
        return kept
    headers = tuple((sys.intern(path), seen) for path, seen in kept.record.headers)
    return kept._replace(record=replace(kept.record, headers=headers))
