"""Looks at the open files' headers and settings files from time to time.

Some editors watch no files, such as Neovim on Linux, and the others watch only inside their folders.
"""

import asyncio
import time

from fuselens.lsp.session import Session

_NAME = "watching"
_EVERY_SECONDS = 1.0
_REST_FACTOR = 100
"""With very many files open it looks less often, so that it takes a hundredth of a core at most."""


def start(session: Session) -> None:
    session.in_background(_NAME, _watch(session))


def stop(session: Session) -> None:
    session.stop(_NAME)


async def _watch(session: Session) -> None:
    seconds = 0.0
    while True:
        await asyncio.sleep(max(_EVERY_SECONDS, _REST_FACTOR * seconds))
        seconds = 0.0
        for file in list(session.files.files.values()):
            start, revision = time.thread_time(), file.document.revision
            if not file.document.closed:
                session.files.refresh(file)
            if file.document.revision is revision:  # The cost of a change says nothing of the next look.
                seconds += time.thread_time() - start
            await asyncio.sleep(0)
