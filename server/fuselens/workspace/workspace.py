"""The documents that are open in an editor, with its folders and settings."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fuselens import ir
from fuselens.workspace.document import Document, Superseded
from fuselens.workspace.fixing import Fixed, fix_all
from fuselens.workspace.includers import Includers
from fuselens.workspace.index.library import Library
from fuselens.workspace.index.neighbours import Neighbours
from fuselens.workspace.linking import Linker
from fuselens.workspace.memo import Memo
from fuselens.workspace.pool import Pool
from fuselens.workspace.project import Configuration, Project, configure
from fuselens.workspace.reading import incrementally
from fuselens.workspace.revision import Revision
from fuselens.workspace.settings import Settings
from fuselens.workspace.sources import Sources
from fuselens.workspace.text import Text

_PAUSE_SECONDS = 0.15
"""A file's callers wait for a pause in the typing."""


@dataclass(eq=False)
class OpenFile:
    name: str
    """The editor's name for it."""
    version: int
    document: Document

    @property
    def neighbours(self) -> Neighbours | None:
        return self.document.memo.linker.neighbours

    def close(self) -> None:
        self.document.close()
        if self.neighbours:
            self.neighbours.close()


def _is_same_build(one: Configuration, other: Configuration) -> bool:
    return one == other and one.project == other.project


class Workspace:
    def __init__(self, pool: Pool, on_revision: Callable[[OpenFile, bool], None]) -> None:
        """`on_revision` is also told whether the file's own text is what changed."""
        self.pool = pool
        self.files: dict[str, OpenFile] = {}
        self.folders: dict[Path, Settings] = {}
        self.settings = Settings()
        """For files outside every folder."""
        self._sources = Sources()
        self._includers = Includers(self._sources)
        self.library = Library(pool, self._sources, self._configuration)
        self._catching_up: asyncio.Task[None] | None = None
        self._on_revision = on_revision

    def open(self, name: str, path: Path | None, language: ir.Language, version: int, text: Text) -> None:
        """A document with no `path` is taken to lie in the first folder."""
        self.close(name)
        path = path or next(iter(self.folders), Path.cwd()) / f"untitled-{abs(hash(name)):x}.c"
        neighbours = Neighbours(self.library, path, self._catch_up_soon) if language is ir.Language.C else None
        read, memo = incrementally(path, language), Memo(self.pool, Linker(neighbours))
        self._sources.rescan()
        document = Document(path, language, text, self._configuration(path), self._unsaved(but=path), read, memo)
        self.files[name] = OpenFile(name, version, document)
        self._on_revision(self.files[name], True)
        self._refresh_users(path, text.content)

    def edit(self, file: OpenFile, version: int, text: Text) -> None:
        file.version = version
        self._revise(file, text)
        self._refresh_users(file.document.path, text.content)

    def close(self, name: str) -> None:
        if file := self.files.pop(name, None):
            file.close()
            self._refresh_users(file.document.path, None)

    def stop(self) -> None:
        for file in self.files.values():
            file.close()
        self.library.close()

    def refresh(self, file: OpenFile) -> None:
        """Analyses it again if its settings or headers have changed, in the editor or on disk."""
        path, revision = file.document.path, file.document.revision
        self._notice_callees(file)
        configuration = self._configuration(path)
        # A new database may build its callees otherwise, even if its own command is as it was.
        if file.neighbours and not _is_same_build(configuration, self.library.configuration(str(path))):
            self._look_again()
        if configuration != revision.configuration or revision.headers_changed(self._unsaved(but=path)):
            self._revise(file, revision.text)

    def refresh_all(self) -> None:
        self._look_again()
        for file in self.files.values():
            self.refresh(file)

    def projects(self) -> list[Project]:
        """Those of the open C files, or before there is one, of the folders."""
        paths = [file.document.path for file in self.files.values() if file.neighbours]
        paths = paths or [folder / "any.h" for folder in self.folders]
        return list(dict.fromkeys(filter(None, (self.library.configuration(str(path)).project for path in paths))))

    async def catch_up(self, file: OpenFile, *, patient: bool = False) -> None:
        """Analyses it again if what it takes from other files has changed."""
        self._notice_callees(file)
        if await file.document.memo.linker.is_stale(patient=patient) and not file.document.closed:
            self._revise(file, file.document.revision.text)

    async def catch_up_all(self) -> None:
        await asyncio.gather(*(self.catch_up(file, patient=True) for file in self.files.values()))

    async def confirm(self, file: OpenFile) -> None:
        """Before a rewrite is handed out. Not every editor watches files, and any file may have gained a definition."""
        self._look_again()
        self.refresh(file)
        with suppress(Superseded):
            await file.document.ask(file.document.revision.linked(patient=False))
        await self.catch_up(file, patient=True)

    def _notice_callees(self, file: OpenFile) -> None:
        if file.neighbours and file.neighbours.differ_on_disk():
            self._look_again()

    def _look_again(self) -> None:
        self._sources.rescan()
        self._catch_up_soon()

    def _catch_up_soon(self) -> None:
        async def soon() -> None:
            await asyncio.sleep(_PAUSE_SECONDS)
            await self.catch_up_all()

        if self._catching_up:
            self._catching_up.cancel()
        self._catching_up = asyncio.create_task(soon())

    def notice_new(self, paths: Collection[Path]) -> None:
        """A header is also searched for by name throughout the project, so a new file anywhere may be the one."""
        names = {path.name for path in paths}
        for file in self.files.values():
            if any(header.name in names for header in file.document.revision.outline.headers):
                self._revise(file, file.document.revision.text)

    async def fix_all(self, document: Document, revision: Revision) -> Fixed:
        """Works on a copy, since only the editor changes an open document."""
        path, language = document.path, document.language
        read, memo = incrementally(path, language), document.memo.copy()
        configuration = replace(revision.configuration, findings=False)
        copy = Document(path, language, revision.text, configuration, revision.open_files, read, memo)
        try:
            return await fix_all(copy)
        finally:
            copy.close()

    def _refresh_users(self, changed: Path, text: str | None) -> None:
        """`text` is None once the file is closed."""
        self._sources.follow(changed, text)
        if includes_others := self._includers.follow(changed, text or ""):
            self._sources.rescan()
        self._catch_up_soon()
        for file in self.files.values():
            if file.document.path != changed and (includes_others or file.document.revision.may_include(changed)):
                self.refresh(file)

    def _revise(self, file: OpenFile, text: Text) -> None:
        path, edited = file.document.path, text is not file.document.revision.text
        if file.neighbours:
            file.neighbours.forget()
        file.document.revise(text, self._configuration(path), self._unsaved(but=path))
        self._on_revision(file, edited)

    def _configuration(self, path: Path) -> Configuration:
        folder = next((parent for parent in path.parents if parent in self.folders), None)
        self._sources.work_in(self.folders)
        return configure(path, folder, self.folders[folder] if folder else self.settings, self._includers)

    def _unsaved(self, but: Path) -> Mapping[Path, str]:
        documents = (file.document for file in self.files.values())
        return {each.path: each.revision.text.content for each in documents if each.path != but}
