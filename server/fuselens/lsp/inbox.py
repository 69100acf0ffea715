"""Messages that have come and are not yet handled. A burst of edits costs one revision, and holds up no other file."""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lsprotocol import types

from fuselens.lsp import incoming
from fuselens.lsp.protocol import Protocol, content_modified

_CHUNK_BYTES = 2**20
_LONGEST_HEADER = 2**30
_SLOW_EDIT_SECONDS = 0.01
_REST_FACTOR = 3
"""After a slow edit, its file's next edit waits so many times as long."""
_ABOUT_THE_LATEST = frozenset(
    [
        types.TEXT_DOCUMENT_DIAGNOSTIC,
        types.TEXT_DOCUMENT_INLAY_HINT,
        types.TEXT_DOCUMENT_CODE_LENS,
        types.TEXT_DOCUMENT_DOCUMENT_SYMBOL,
        types.TEXT_DOCUMENT_FOLDING_RANGE,
        types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    ]
)
"""An edit makes these start again."""
_ABOUT_A_PLACE = frozenset(
    [types.TEXT_DOCUMENT_HOVER, types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, types.TEXT_DOCUMENT_CODE_ACTION]
)
"""An edit makes these fail."""


class Inbox:
    def __init__(self, protocol: Protocol, on_error: Callable[[Exception, Any], None]) -> None:
        self._protocol, self._on_error = protocol, on_error
        self._waiting: list[Any] = []
        self._arrival = asyncio.Event()
        self._resting: dict[str | None, float] = {}

    async def serve(self, descriptor: int) -> None:
        """Until the input ends."""
        reading = asyncio.create_task(self._read(descriptor))
        reading.add_done_callback(lambda _: self._arrival.set())
        while self._waiting or not reading.done():
            self._arrival.clear()
            if message := self._next():
                self._handle(message)
                await asyncio.sleep(0)  # A request's handler must see the text that it was asked about.
            else:
                await self._arrival.wait()

    async def _read(self, descriptor: int) -> None:
        loop, stream = asyncio.get_running_loop(), asyncio.StreamReader(_LONGEST_HEADER)

        def feed() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                with suppress(OSError):
                    while data := os.read(descriptor, _CHUNK_BYTES):
                        loop.call_soon_threadsafe(stream.feed_data, data)
                loop.call_soon_threadsafe(stream.feed_eof)

        threading.Thread(target=feed, name="input", daemon=True).start()
        async for body in incoming.bodies(stream):
            self._receive(incoming.parsed(body, self._protocol.structure_message))

    def _receive(self, message: Any) -> None:
        if not (_is_edit(message) and self._joins_an_earlier(message)):
            self._waiting.append(message)
        self._arrival.set()

    def _joins_an_earlier(self, edit: types.DidChangeTextDocumentNotification) -> bool:
        uri, outdated = _uri(edit), list[int]()
        for at in reversed(range(len(self._waiting))):
            earlier = self._waiting[at]
            if _is_barrier(earlier):
                break
            if _uri(earlier) != uri or earlier.method in _ABOUT_THE_LATEST:
                continue
            if _is_edit(earlier):
                edit.params.content_changes = [*earlier.params.content_changes, *edit.params.content_changes]
                self._waiting[at] = edit
                for place in outdated:
                    self._protocol.refuse(self._waiting.pop(place).id, content_modified())
                return True
            if earlier.method not in _ABOUT_A_PLACE or not hasattr(earlier, "id"):
                break
            outdated.append(at)
        return False

    def _next(self) -> Any:
        """The first that need not wait. What is about no one file keeps its place among the rest."""
        held: set[str | None] = set()
        for at, message in enumerate(self._waiting):
            if _is_barrier(message):
                return self._waiting.pop(0)
            if _uri(message) in held or (_is_edit(message) and _uri(message) in self._resting):
                held.add(_uri(message))
            elif not (held and _method(message) == types.CANCEL_REQUEST):
                return self._waiting.pop(at)
        return None

    def _handle(self, message: Any) -> None:
        start = time.thread_time()
        try:
            self._protocol.handle_message(message)
        except BrokenPipeError:
            raise
        except Exception as error:
            self._on_error(error, None)
        seconds = time.thread_time() - start
        if _is_edit(message) and seconds > _SLOW_EDIT_SECONDS:
            until = self._resting[_uri(message)] = time.monotonic() + _REST_FACTOR * seconds
            asyncio.get_running_loop().call_later(_REST_FACTOR * seconds, self._resume, _uri(message), until)

    def _resume(self, uri: str | None, until: float) -> None:
        if self._resting.get(uri) == until:
            del self._resting[uri]
            self._arrival.set()


def _method(message: Any) -> object:
    return getattr(message, "method", None)


def _is_edit(message: Any) -> bool:
    return isinstance(message, types.DidChangeTextDocumentNotification)


def _uri(message: Any) -> str | None:
    return getattr(getattr(getattr(message, "params", None), "text_document", None), "uri", None)


def _is_barrier(message: Any) -> bool:
    """It may be about any file."""
    return _method(message) not in (None, types.CANCEL_REQUEST) and _uri(message) is None
