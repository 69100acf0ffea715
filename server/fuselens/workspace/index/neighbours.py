"""Keeps one document's imports in step with the files around it."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from fuselens.workspace.index.imports import Imports, Needs, imports
from fuselens.workspace.index.library import Library

PATIENCE_SECONDS = 1.0
"""In an editor, calls to other files count as unknown once these have taken so long to read."""


class Neighbours:
    def __init__(self, library: Library, path: Path, on_news: Callable[[], None] | None = None) -> None:
        """With `on_news`, nobody waits long for other files. It is called when imports come that were gone without."""
        self.library, self.path, self._on_news = library, path, on_news
        self._question: tuple[Needs, int] | None = None
        self._answer: asyncio.Task[Imports] | None = None
        self._deadline = 0.0
        self._used: tuple[Needs, Imports] | None = None
        self._files = frozenset[str]()

    def patient(self) -> Self:
        """For a copy of the document."""
        return type(self)(self.library, self.path)

    def close(self) -> None:
        self._used = None
        if self._answer:
            self._answer.cancel()

    def forget(self) -> None:
        """A new revision will ask again."""
        self._used = None

    async def imports(self, needs: Needs) -> Imports:
        return self._use(needs, await self._latest(needs, patient=not self._on_news) or Imports())

    def _use(self, needs: Needs, found: Imports) -> Imports:
        self._used = needs, found
        self._files = found.files if self._on_news else found.files | self._files
        return found

    def differ_on_disk(self) -> bool:
        """Whether a file that was relied on has been changed, and nobody has said so."""
        return self.library.sources.differ_on_disk(self._files)

    @property
    def given(self) -> Imports | None:
        return self._used and self._used[1]

    async def are_stale(self, *, patient: bool) -> bool:
        """Whether the imports that were last given out no longer hold. If they do, `given` has them as they lie now."""
        while used := self._used:
            found = await self._latest(used[0], patient=patient) or Imports()
            if self._used is used:
                if found != used[1]:
                    return True
                if found is not used[1]:
                    self._use(used[0], found)
                break
        return False

    async def _latest(self, needs: Needs, *, patient: bool) -> Imports | None:
        """None if they are overdue."""
        while True:
            answer = self._ask(needs)
            if not answer.done():
                await asyncio.wait([answer], timeout=None if patient else max(0, self._deadline - time.monotonic()))
            if not answer.done():
                answer.remove_done_callback(self._tell)
                answer.add_done_callback(self._tell)
                return None
            if not answer.cancelled() and self._question == (needs, self._changes()):
                return answer.result()
            if self._answer is answer and answer.cancelled():
                return None
            if self._question and self._question[0] != needs:
                return None

    def _ask(self, needs: Needs) -> asyncio.Task[Imports]:
        question = needs, self._changes()
        if not self._answer or question != self._question:
            if not self._answer or self._answer.done():
                self._deadline = time.monotonic() + PATIENCE_SECONDS
            else:
                self._answer.cancel()
            self._question, self._answer = question, asyncio.create_task(imports(self.library, self.path, needs))
        return self._answer

    def _changes(self) -> int:
        """Its own edits do not count, unless another file includes it."""
        sources = self.library.sources
        is_included = self.path.suffix != ".c" or self.library.configuration(str(self.path)).flags.is_included
        return sources.changes - (0 if is_included else sources.edits[self.path])

    def _tell(self, answer: asyncio.Task[Imports]) -> None:
        if self._on_news and not answer.cancelled():
            self._on_news()
