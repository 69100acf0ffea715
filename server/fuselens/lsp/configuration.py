"""The editor's folders and settings, and the files that it watches for the server."""

import asyncio
from pathlib import Path

from lsprotocol import types

from fuselens.lsp import indexing
from fuselens.lsp.protocol import Json
from fuselens.lsp.session import Session, path_of
from fuselens.workspace.project import FLAGS_FILE, SETTINGS_FILE, project_settings
from fuselens.workspace.settings import Settings, from_editor

SECTION = "fuselens"
PROJECT_SETTINGS = "fuselens/projectSettings"

_WATCHES = "workspace.did_change_watched_files.dynamic_registration"
_PATIENCE_SECONDS = 2.0
_WATCHED = ("**/*.{h,c,cc,cpp,cxx,cu,s,S,inc,def,rsp,json}", f"**/{SETTINGS_FILE}", f"**/{FLAGS_FILE}")
"""A setting may give the compilation database any name."""


def initialized(session: Session, _: object) -> None:
    reconfigure(session)
    wanted = []
    if session.can(_WATCHES):
        watchers = [{"globPattern": pattern} for pattern in _WATCHED]
        wanted.append((types.WORKSPACE_DID_CHANGE_WATCHED_FILES, {"watchers": watchers}))
    if session.can("workspace.did_change_configuration.dynamic_registration"):
        wanted.append((types.WORKSPACE_DID_CHANGE_CONFIGURATION, {}))
    if wanted:
        registrations = [types.Registration(id=name, method=name, register_options=options) for name, options in wanted]
        params = types.RegistrationParams(registrations=registrations)
        session.in_background("registration", session.request(types.CLIENT_REGISTER_CAPABILITY, params))


def settings_changed(session: Session, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and SECTION in params.settings:
        session.options["settings"] = params.settings[SECTION]
    reconfigure(session)


def files_changed(session: Session, params: types.DidChangeWatchedFilesParams) -> None:
    created = (path_of(change.uri) for change in params.changes if change.type == types.FileChangeType.Created)
    session.files.notice_new(list(filter(None, created)))
    _look_again(session)


def saved(session: Session, params: types.DidSaveTextDocumentParams) -> None:
    """Stands in for watchers, where the client has none."""
    if (path := path_of(params.text_document.uri)) and not session.can(_WATCHES):
        session.files.notice_new([path])
    _look_again(session)


def _look_again(session: Session) -> None:
    session.files.refresh_all()
    indexing.start(session)


def reconfigure(session: Session, _: object = None) -> None:
    uris = list(session.workspace.folders) or list(filter(None, [session.workspace.root_uri]))
    folders = {path: uri for uri in uris if (path := path_of(uri))}
    if not session.can("workspace.configuration"):
        _apply(session, folders, [])
        return
    session.files.folders = {folder: session.files.folders.get(folder, Settings()) for folder in folders}
    asking = session.in_background("settings", _ask(session, folders))
    session.configuring = session.in_background("configuring", _wait_briefly(asking))


def of_project(session: Session, params: Json) -> Json:
    """What a document's `fuselens.toml` says, for an editor's switches to start from."""
    file = session.files.files.get(session.protocol.structure(params, "textDocument", types.TextDocumentIdentifier).uri)
    settings = project_settings(file.document.path) if file else Settings()
    return {"hints": settings.hints is not False, "lenses": settings.lenses is not False}


async def _wait_briefly(asking: asyncio.Task[None]) -> None:
    """A client that is slow to give its settings must not hold up every answer."""
    await asyncio.wait([asking], timeout=_PATIENCE_SECONDS)


async def _ask(session: Session, folders: dict[Path, str]) -> None:
    items = [types.ConfigurationItem(scope_uri=uri, section=SECTION) for uri in (None, *folders.values())]
    sections = await session.request(types.WORKSPACE_CONFIGURATION, types.ConfigurationParams(items=items))
    _apply(session, folders, sections if isinstance(sections, list) else [])


def _apply(session: Session, folders: dict[Path, str], sections: list[Json]) -> None:
    """`sections` holds the settings outside any folder, then those of each folder."""
    remaining, all_problems = iter(sections), list[str]()

    def settings_for(folder: Path) -> Settings:
        settings, problems = from_editor(next(remaining, None) or session.options.get("settings"), folder)
        all_problems.extend(f"in the editor's settings, {problem}" for problem in problems)
        return settings

    session.files.settings = settings_for(next(iter(folders), Path.cwd()))
    session.files.folders = {folder: settings_for(folder) for folder in folders}
    session.report("editor", all_problems, types.MessageType.Warning)
    _look_again(session)
