"""Two places to cut a file into units: a thread that follows it through its edits, or a worker."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from fuselens import ir
from fuselens.frontend.outline import BuildFlags, Outline, Reader
from fuselens.workspace.failure import Failure, failure_from
from fuselens.workspace.jobs import Job
from fuselens.workspace.pool import Pool
from fuselens.workspace.threads import Lane, threads

Read = Callable[[str, BuildFlags, Mapping[Path, str]], Awaitable[Outline | Failure]]

_READ_SECONDS = 60.0
_T = TypeVar("_T")


async def in_front_end_thread(work: Callable[[], _T]) -> _T:
    """For work that keeps no state. One that is cancelled before it starts is dropped."""
    return await asyncio.get_running_loop().run_in_executor(threads, work)


def load_c_front_end() -> None:
    """In the background, so that the first file need not wait for it."""
    threads.submit(import_module, "fuselens.frontend.c")


def _reader(path: Path, language: ir.Language) -> Reader:
    if language is ir.Language.C:
        from fuselens.frontend.c import CReader

        return CReader(path)
    from fuselens.frontend.pseudocode import PseudocodeReader

    return PseudocodeReader(path)


def incrementally(path: Path, language: ir.Language) -> Read:
    reader: Reader | None = None
    lane = Lane()

    def read(text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline | Failure:
        nonlocal reader
        try:
            reader = reader or _reader(path, language)
            return reader.read(text, flags, open_files)
        except Exception as error:
            reader = None
            return failure_from(error, "the front end")

    return lambda text, flags, open_files: lane.run(lambda: read(text, flags, open_files))


def in_workers(path: Path, language: ir.Language, pool: Pool) -> Read:
    """Slower for one file, but many are read at once."""
    return lambda text, flags, _: pool.run(_ReadFile(path, language, text, flags))


@dataclass(frozen=True)
class _ReadFile(Job[Outline]):
    path: Path
    language: ir.Language
    text: str
    flags: BuildFlags

    @property
    def seconds(self) -> float:
        return _READ_SECONDS

    @property
    def topic(self) -> Hashable:
        return self.path

    def run(self) -> Outline:
        return _reader(self.path, self.language).read(self.text, self.flags, {})
