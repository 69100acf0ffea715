"""Work that is too long for the event loop, and needs the server's own memory."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")
_MOST_THREADS = 6
"""Each reserves a stack of 64 MB. They are started as they are needed."""

threads = ThreadPoolExecutor(_MOST_THREADS, "front-end")


class Lane:
    """Runs one piece of work at a time, and beside other lanes. Work that is cancelled before it starts is dropped."""

    def __init__(self) -> None:
        self._running: asyncio.Future[Any] | None = None

    async def run(self, work: Callable[[], _T]) -> _T:
        while self._running and not self._running.done():
            await asyncio.wait([self._running])
        self._running = running = asyncio.get_running_loop().run_in_executor(threads, work)
        return await asyncio.shield(running)
