"""A file followed through its edits."""

import asyncio
from collections.abc import Awaitable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from fuselens import ir
from fuselens.workspace.memo import Memo
from fuselens.workspace.project import Configuration
from fuselens.workspace.reading import Read
from fuselens.workspace.revision import Revision
from fuselens.workspace.text import Text

_T = TypeVar("_T")


class Superseded(Exception):
    """The revision that a question was about is no longer the current one."""


class Document:
    """Each `revise` makes a new revision, whose analysis starts with the first question."""

    def __init__(
        self,
        path: Path,
        language: ir.Language,
        text: Text,
        configuration: Configuration,
        open_files: Mapping[Path, str],
        read: Read,
        memo: Memo,
    ) -> None:
        self.path, self.language, self.memo = path, language, memo
        self._read = read
        self.revision = Revision(text, configuration, open_files, read, memo)
        self.closed = False

    def revise(self, text: Text, configuration: Configuration, open_files: Mapping[Path, str]) -> None:
        self.revision.supersede()
        self.revision = Revision(text, configuration, open_files, self._read, self.memo)

    def close(self) -> None:
        self.closed = True
        self.revision.supersede()
        self.memo.withdraw(lambda _: True)

    async def ask(self, question: Awaitable[_T]) -> _T:
        """The one boundary at which an edit cancels older work: raises `Superseded` if one comes before the answer."""
        revision = self.revision
        answer = asyncio.ensure_future(question)
        either: list[asyncio.Future[Any]] = [answer, revision.superseded]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            answer.cancel()
        if revision.superseded.done():
            raise Superseded
        return answer.result()
