"""Builds the server: which handler serves which method."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter

from fuselens import ir
from fuselens.lsp import (
    actions,
    annotations,
    capabilities,
    configuration,
    convert,
    diagnostics,
    findings,
    indexing,
    syntax,
    views,
    watching,
)
from fuselens.lsp.inbox import Inbox
from fuselens.lsp.session import Session, path_of
from fuselens.workspace import collector
from fuselens.workspace.failure import STACK_BYTES
from fuselens.workspace.pool import Pool
from fuselens.workspace.reading import load_c_front_end
from fuselens.workspace.text import CPLUSPLUS_SUFFIXES, SUFFIXES, Text

_LANGUAGE_IDS = {"c": ir.Language.C, "pseudocode": ir.Language.PSEUDOCODE}
_SWITCH_SECONDS = 0.001
"""While a thread reads a large file, each step of another file's answer waits so long for the interpreter."""


def _initialize(session: Session, params: types.InitializeParams) -> None:
    session.client = capabilities.unwrapped(params.capabilities)
    if not session.client.action_literals:
        session.protocol.fm.feature_options.pop(types.TEXT_DOCUMENT_CODE_ACTION, None)
    if isinstance(params.initialization_options, dict):
        session.options = params.initialization_options
    if diagnostics.pulls(session):
        options = types.DiagnosticOptions(
            identifier="fuselens", inter_file_dependencies=True, workspace_diagnostics=False
        )
        _register(session, types.TEXT_DOCUMENT_DIAGNOSTIC, diagnostics.pull, options)


def _initialized(session: Session, params: object) -> None:
    # A pull is answered even if it was not invited.
    _register(session, types.TEXT_DOCUMENT_DIAGNOSTIC, diagnostics.pull)
    configuration.initialized(session, params)
    watching.start(session)


def _opened(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    path = path_of(item.uri)
    # Editors often take a header for C++, and do not all know pseudocode.
    language = _LANGUAGE_IDS.get(item.language_id) or SUFFIXES.get(path.suffix if path else "")
    if path and path.suffix in CPLUSPLUS_SUFFIXES and not language:
        session.report("languages", ["C++ is not analysed, only C, its headers and pseudocode"], types.MessageType.Info)
    if language:
        session.files.open(item.uri, path, language, item.version, Text(item.text))
        indexing.start(session)


def _changed(session: Session, params: types.DidChangeTextDocumentParams) -> None:
    if file := session.files.files.get(params.text_document.uri):
        text = convert.changed(file.document.revision.text, params.content_changes, session.encoding)
        session.files.edit(file, params.text_document.version, text)


def _closed(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    if file := session.files.files.get(params.text_document.uri):
        session.files.close(file.name)
        diagnostics.forget(session, file)


def _shutdown(session: Session, _: object) -> None:
    watching.stop(session)
    session.ended_cleanly = True
    for file in list(session.files.files.values()):
        session.stop(file)
    indexing.stop(session)
    session.files.stop()


def _register(session: Session, method: str, handler: Callable[..., Any], options: object = None) -> None:
    session.protocol.fm.features[method] = partial(handler, session)
    if options:
        session.protocol.fm.feature_options[method] = options


def build(pool: Pool) -> Session:
    session = Session(pool, diagnostics.follow)
    register = partial(_register, session)
    register(types.INITIALIZE, _initialize)
    register(types.INITIALIZED, _initialized)
    register(types.SHUTDOWN, _shutdown)
    register(types.WORKSPACE_DID_CHANGE_CONFIGURATION, configuration.settings_changed)
    register(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, configuration.reconfigure)
    register(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, configuration.files_changed)
    register(types.TEXT_DOCUMENT_DID_OPEN, _opened)
    register(types.TEXT_DOCUMENT_DID_CHANGE, _changed)
    register(types.TEXT_DOCUMENT_DID_SAVE, configuration.saved)
    register(types.TEXT_DOCUMENT_DID_CLOSE, _closed)
    register(types.TEXT_DOCUMENT_INLAY_HINT, annotations.inlay_hints)
    register(types.TEXT_DOCUMENT_CODE_LENS, annotations.code_lenses)
    register(types.TEXT_DOCUMENT_HOVER, annotations.hover)
    register(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, annotations.document_highlights)
    register(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, syntax.document_symbols)
    register(types.TEXT_DOCUMENT_FOLDING_RANGE, syntax.folding_ranges)
    register(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, syntax.semantic_tokens, syntax.LEGEND)
    kinds = types.CodeActionOptions(code_action_kinds=actions.KINDS, resolve_provider=True)
    register(types.TEXT_DOCUMENT_CODE_ACTION, actions.code_actions, kinds)
    register(types.CODE_ACTION_RESOLVE, actions.resolve)
    register(configuration.PROJECT_SETTINGS, configuration.of_project)
    register(findings.FINDINGS, findings.findings)
    register(views.VIEW, views.view)
    register(views.VIEWS, views.list_views)
    for name, command in {
        actions.APPLY_FIX: actions.apply,
        actions.FIX_ALL: actions.apply,
        annotations.HIGHLIGHT: annotations.highlight,
        views.SHOW_VIEW: views.show_view,
    }.items():
        session.protocol.fm.commands[name] = partial(command, session)
    return session


async def serve(pool: Pool) -> int:
    """Until the client says `exit` or hangs up. Returns the exit status."""
    # An error that goes to the client as an answer, such as a stale action, is no news for the log.
    logging.getLogger("pygls").setLevel(logging.ERROR)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
    )
    threading.stack_size(STACK_BYTES)
    sys.setswitchinterval(_SWITCH_SECONDS)
    session = build(pool)
    collector.settle()
    load_c_front_end()
    # Not `sys.stdout.buffer`: if `main` reopened it, it closes once `sys.stdout` is replaced.
    session.protocol.set_writer(StdoutWriter(os.fdopen(sys.stdout.fileno(), "wb", closefd=False)))
    sys.stdout = sys.stderr
    with session.scratch, suppress(SystemExit, BrokenPipeError):
        await Inbox(session.protocol, session.report_server_error).serve(sys.stdin.fileno())
    logging.disable()  # Work that is winding down may still try to reach the client.
    return 0 if session.ended_cleanly else 1
