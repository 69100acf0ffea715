"""Reads the projects of the folders and the open files in idle time, so that their callees are at hand."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fuselens.lsp.progress import show_progress
from fuselens.lsp.session import Session
from fuselens.workspace.index.library import Library
from fuselens.workspace.index.survey import Survey
from fuselens.workspace.tickets import Priority

_NAME = "indexing"
_LULL_SECONDS = 0.1
_PROGRESS_AFTER_SECONDS = 0.1
"""Looking at a project that has not changed takes less."""


def start(session: Session) -> None:
    """Again after anything that may have changed the project. What is known already costs a look at its stamps."""
    session.indexing.set()
    if not session.is_running(_NAME):
        session.in_background(_NAME, _index(session))


def stop(session: Session) -> None:
    session.stop(_NAME)


async def _index(session: Session) -> None:
    await session.configured()
    library = session.files.library
    async with _progress(session) as report:
        while session.indexing.is_set():
            session.indexing.clear()
            await _lull(library)
            surveys = [
                surveyed.survey for each in session.files.projects() if (surveyed := await library.surveyed(each))
            ]
            files = [(file, survey) for survey in surveys for file in survey.libraries()]
            for done, (file, survey) in enumerate(files):
                if session.indexing.is_set():
                    break
                report(done, len(files))
                await _read(library, file, survey)
            await session.files.catch_up_all()


async def _read(library: Library, file: str, survey: Survey) -> None:
    """An open file is read only for a caller, since its next edit would undo the work."""
    if library.sources.held(file) is None:
        changes = library.sources.changes
        await library.record(file, survey, priority=Priority.SPECULATIVE)
        await (asyncio.sleep(0) if changes == library.sources.changes else _lull(library))


async def _lull(library: Library) -> None:
    """Until the typing pauses."""
    changes = None
    while changes != library.sources.changes:
        changes = library.sources.changes
        await asyncio.sleep(_LULL_SECONDS)


@asynccontextmanager
async def _progress(session: Session) -> AsyncIterator[Callable[[int, int], None]]:
    counts = [0, 0]

    def state() -> tuple[str, float]:
        done, total = counts
        return "indexing the project" + f": {done} of {total} files" * bool(total), done / (total or 1)

    def report(done: int, total: int) -> None:
        counts[:] = done, total

    showing = asyncio.create_task(show_progress(session, _LULL_SECONDS + _PROGRESS_AFTER_SECONDS, state))
    try:
        yield report
    finally:
        showing.cancel()
