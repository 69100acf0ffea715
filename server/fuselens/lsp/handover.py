"""Hands the editor at most one edit for each text of a file.

Editors do not reliably reject a stale edit, and they report a change some time after they make it. So a text is spent
from the moment that an edit of it is sent, unless the editor turns that edit down.
"""

import asyncio
from weakref import WeakKeyDictionary

from lsprotocol import types

from fuselens.lsp.protocol import Json
from fuselens.lsp.session import Session
from fuselens.workspace.text import Text
from fuselens.workspace.workspace import OpenFile

_sent: WeakKeyDictionary[OpenFile, tuple[Text, Json]] = WeakKeyDictionary()


def spent_by(file: OpenFile, text: Text) -> Json:
    """The reference of the fix that was sent for this text, or None."""
    sent_for, fix = _sent.get(file, (None, None))
    return fix if sent_for is text else None


async def send(session: Session, file: OpenFile, fix: Json, edit: Json) -> None:
    """`edit` is of the file's present text, which is not spent."""
    _sent[file] = entry = file.document.revision.text, fix

    async def ask() -> None:
        answer = await session.request(types.WORKSPACE_APPLY_EDIT, {"label": "Fuselens", "edit": edit}) or {}
        if not answer.get("applied"):
            if _sent.get(file) is entry:
                del _sent[file]
            reason = answer.get("failureReason") or "no reason given"
            session.tell(f"the editor did not apply the fix ({reason})", types.MessageType.Warning)

    # The answer counts even if the command is cancelled.
    await asyncio.shield(session.in_background(object(), ask()))
