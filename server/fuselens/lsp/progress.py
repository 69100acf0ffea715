"""Shows in the editor that work is going on."""

import asyncio
import uuid
from collections.abc import Callable

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from fuselens.lsp.session import Session

_EVERY_SECONDS = 0.2

State = Callable[[], tuple[str, float]]
"""Gives a message, and how much is done from 0 to 1."""


async def show_progress(session: Session, after_seconds: float, state: State) -> None:
    """Until it is cancelled. Nothing is sent under a token that the client has refused."""
    if not session.can("window.work_done_progress"):
        return
    await asyncio.sleep(after_seconds)
    token = str(uuid.uuid4())
    try:
        params = types.WorkDoneProgressCreateParams(token=token)
        await session.protocol.send_request_async(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
    except JsonRpcException:
        return

    def send(value: object) -> None:
        session.progress(types.ProgressParams(token=token, value=value))

    send(types.WorkDoneProgressBegin(title="Fuselens", message=state()[0], percentage=0))
    try:
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            message, done = state()
            send(types.WorkDoneProgressReport(message=message, percentage=int(100 * done)))
    finally:
        send(types.WorkDoneProgressEnd())
