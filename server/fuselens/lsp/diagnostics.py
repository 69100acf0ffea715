"""Diagnostics, pulled or pushed, and all else that the client is told as an analysis goes on."""

import asyncio
from weakref import WeakKeyDictionary, WeakSet

from lsprotocol import types

from fuselens import ir
from fuselens.lsp.capabilities import REFRESHES
from fuselens.lsp.encoding import DiagnosticEncoder
from fuselens.lsp.progress import show_progress
from fuselens.lsp.protocol import Encoded, Json
from fuselens.lsp.session import Asked, Session
from fuselens.workspace import queries
from fuselens.workspace.revision import Revision
from fuselens.workspace.workspace import OpenFile

STATUS = "fuselens/status"

_PROGRESS_AFTER_SECONDS = 0.5
_PARTS_EVERY_SECONDS = 1.0
_PAUSE_SECONDS = 0.05
"""Gathers refreshes into one, and spares work that the next keystroke would make useless."""
_encoders: WeakKeyDictionary[OpenFile, DiagnosticEncoder] = WeakKeyDictionary()
_told_in_part: WeakSet[Revision] = WeakSet()


def pulls(session: Session) -> bool:
    return session.client.pulls or session.options.get("pullDiagnostics") is True


def can_refresh(session: Session, method: str) -> bool:
    """If so, an answer need not wait for a slow function, because the client can be told to ask again."""
    return session.client.refreshes(method)


async def pull(session: Session, params: types.DocumentDiagnosticParams) -> Json:
    async def items(asked: Asked) -> Encoded:
        if can_refresh(session, types.WORKSPACE_DIAGNOSTIC_REFRESH):
            await asked.revision.promptly(asked.revision.analysed(patient=False))
            if not asked.revision.is_complete(asked.revision.functions):
                _told_in_part.add(asked.revision)
        else:
            await asked.revision.analysed()
        return _diagnostics(asked)

    # Not every client watches files.
    if file := session.files.files.get(params.text_document.uri):
        session.files.refresh(file)
    return {"kind": "full", "items": await session.answer(params.text_document.uri, items, follow=True) or []}


def _diagnostics(asked: Asked) -> Encoded:
    return _encoders.setdefault(asked.file, DiagnosticEncoder()).encode(asked.places, asked.revision.findings())


def follow(session: Session, file: OpenFile, edited: bool) -> None:
    """Reports on the file's new revision. Unless it was `edited`, the client does not know that there is one."""
    errors = (error for each in session.files.files.values() for error in each.document.revision.configuration.errors)
    problems = [f"{error}. The files that this governs get no fixes until it is mended." for error in errors]
    session.report("files", problems, types.MessageType.Error)
    file.document.revision.start()
    if not edited:
        refresh(session, *REFRESHES)
    session.in_background(file, _follow(session, session.about(file)))


def forget(session: Session, file: OpenFile) -> None:
    session.stop(file)
    if not pulls(session):
        session.protocol.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, {"uri": file.name, "diagnostics": []})


async def _follow(session: Session, asked: Asked) -> None:
    _status(session, asked, "busy")
    progress = asyncio.create_task(_show_progress(session, asked))
    try:
        await session.configured()
        await _report_in_parts(session, asked)
        if not asked.revision.is_complete(asked.revision.functions):
            _push(session, asked)
            await asked.revision.analysed()
            refresh(session, *REFRESHES)
        elif asked.revision in _told_in_part:
            refresh(session, types.WORKSPACE_DIAGNOSTIC_REFRESH)
        _push(session, asked)
        # Neovim draws a slower server's hints only once it is told to, and the plug-in asks for them only then.
        refresh(session, types.WORKSPACE_INLAY_HINT_REFRESH)
        _status(session, asked, "idle")
    finally:
        progress.cancel()
    await asyncio.sleep(_PAUSE_SECONDS)
    queries.start_annotating(asked.revision, asked.revision.on_screen())
    queries.start_annotating(asked.revision, asked.revision.functions)


async def _report_in_parts(session: Session, asked: Asked) -> None:
    """Until all functions are analysed or overdue. Meanwhile a large file's findings are shown as they come."""
    revision, shown = asked.revision, None
    analysis = asyncio.ensure_future(revision.analysed(patient=False))
    try:
        while await revision.promptly(asyncio.shield(analysis)) is None:
            if (count := len(revision.findings())) != shown:
                shown = count
                _push(session, asked)
                refresh(session, types.WORKSPACE_DIAGNOSTIC_REFRESH)
            await asyncio.wait([analysis], timeout=_PARTS_EVERY_SECONDS)
    finally:
        analysis.cancel()


def _push(session: Session, asked: Asked) -> None:
    if not pulls(session):
        params = {"uri": asked.places.uri, "version": asked.places.version, "diagnostics": _diagnostics(asked)}
        session.protocol.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


def refresh(session: Session, *methods: str) -> None:
    async def soon(method: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        await session.request(method)

    for method in methods:
        if can_refresh(session, method):
            session.in_background(method, soon(method))


def _status(session: Session, asked: Asked, state: str) -> None:
    if session.options.get("statusNotifications"):
        functions = asked.revision.functions
        counts = {
            "functions": len(functions),
            "analysed": sum(function.report.whole for function in functions),
            "findings": len(asked.revision.findings()),
        }
        status: Json = {"state": state, "uri": asked.places.uri, "version": asked.places.version, **counts}
        if asked.file.document.language is ir.Language.C:
            configuration = asked.revision.configuration
            status["target"] = {"triple": configuration.flags.target.triple, "reason": configuration.target_reason}
        if failure := asked.revision.failure:
            status["skipped"] = failure.cause
        session.protocol.notify(STATUS, status)


async def _show_progress(session: Session, asked: Asked) -> None:
    message = f"analysing {asked.file.document.path.name}"
    await show_progress(session, _PROGRESS_AFTER_SECONDS, lambda: (message, asked.revision.progress))
