"""The state of one connection, and how a request finds the revision that it is about."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from fuselens.lsp.capabilities import Capabilities
from fuselens.lsp.convert import Places
from fuselens.lsp.protocol import Json, Protocol, content_modified, converter
from fuselens.release import RELEASE
from fuselens.workspace.document import Superseded
from fuselens.workspace.pool import Pool
from fuselens.workspace.revision import Revision
from fuselens.workspace.workspace import OpenFile, Workspace

_T = TypeVar("_T")
_log = logging.getLogger("fuselens")


@dataclass(frozen=True)
class Asked:
    """What a request is about."""

    file: OpenFile
    revision: Revision
    places: Places


class Session(LanguageServer):
    protocol: Protocol

    def __init__(self, pool: Pool, on_revision: Callable[["Session", OpenFile, bool], None]) -> None:
        super().__init__("fuselens", RELEASE, protocol_cls=Protocol, converter_factory=converter)
        self.pool = pool
        self.client = Capabilities()
        self.files = Workspace(self.pool, partial(on_revision, self))
        self.options: dict[str, Any] = {}
        """The client's `initializationOptions`."""
        self.configuring: asyncio.Task[None] | None = None
        self.indexing = asyncio.Event()
        """Set while the project is due for another look."""
        self._reported: dict[str, list[str]] = {}
        self.resolving: dict[str, types.CodeAction] = {}
        """The latest request for each action whose edit is being built."""
        self.ended_cleanly = False
        self.scratch = ExitStack()
        """Temporary folders, removed on exit."""
        self._background: dict[object, asyncio.Task[None]] = {}

    def can(self, capability: str) -> Any:
        """The client's capability at a dotted path, or None."""
        return self.client.get(capability)

    @cached_property
    def encoding(self) -> str:
        return str(types.PositionEncodingKind(self.workspace.position_encoding).value)

    async def configured(self) -> None:
        """Waits for the editor's settings, if they are on their way."""
        while self.configuring and not self.configuring.done():
            await asyncio.wait([self.configuring])

    def about(self, file: OpenFile) -> Asked:
        revision = file.document.revision
        return Asked(file, revision, Places(file.name, file.version, revision.text, self.encoding, self.client))

    async def answer(self, uri: str, question: Callable[[Asked], Awaitable[_T]], *, follow: bool = False) -> _T | None:
        """None if the document is not open. An edit meanwhile makes it fail, or with `follow` start again."""
        file = self.files.files.get(uri)
        asked_of = file.document.revision.text if file else None
        await self.configured()
        if file:
            await self.files.catch_up(file)
        while file and not file.document.closed:
            if not follow and file.document.revision.text is not asked_of:
                raise content_modified()
            try:
                return await file.document.ask(question(self.about(file)))
            except Superseded:
                continue
        return None

    def in_background(self, name: object, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Cancels earlier work of that name."""
        self.stop(name)
        task = self._background[name] = asyncio.create_task(work)

        def finished(_: object) -> None:
            if self._background.get(name) is task:
                del self._background[name]
            if not task.cancelled() and task.exception():
                _log.error("internal error", exc_info=task.exception())

        task.add_done_callback(finished)
        return task

    def is_running(self, name: object) -> bool:
        return name in self._background and not self._background[name].done()

    def stop(self, name: object) -> None:
        if name in self._background:
            self._background.pop(name).cancel()

    async def request(self, method: str, params: Any = None) -> Json:
        """The client's answer, or None if it reports an error."""
        try:
            return await self.protocol.send_request_async(method, params)
        except JsonRpcException as error:
            _log.warning("the editor refused %s: %s", method, error)
            return None

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would tell the client, and recurse without end if it was sending that failed."""
        if not isinstance(error, JsonRpcException) or error.code == types.ErrorCodes.InternalError:
            _log.error("%s %s", error, getattr(error, "data", None) or "")

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.window_show_message(types.ShowMessageParams(type=kind, message=f"Fuselens: {message}"))

    def report(self, source: str, problems: list[str], kind: types.MessageType) -> None:
        """Tells which of a source's present problems are new, so a mistake that returns is told again."""
        for problem in dict.fromkeys(problems):
            if problem not in self._reported.get(source, ()):
                self.tell(problem, kind)
        self._reported[source] = problems

    def log(self, message: str) -> None:
        self.window_log_message(types.LogMessageParams(type=types.MessageType.Warning, message=message))


def path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    local = parts.scheme == "file" and "%00" not in uri
    return Path(os.path.abspath(unquote(parts.path, errors="surrogateescape"))) if local else None
