"""The documents that are open in an editor, with its folders and settings."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fuselens import ir
from fuselens.workspace.document import Document
from fuselens.workspace.fixing import Fixed, fix_all
from fuselens.workspace.includers import Includers
from fuselens.workspace.memo import Memo
from fuselens.workspace.pool import Pool
from fuselens.workspace.project import Configuration, configure
from fuselens.workspace.reading import incrementally
from fuselens.workspace.revision import Revision
from fuselens.workspace.settings import Settings
from fuselens.workspace.text import Text


@dataclass(eq=False)
class OpenFile:
    name: str
    """The editor's name for it."""
    version: int
    document: Document


class Workspace:
    def __init__(self, pool: Pool, on_revision: Callable[[OpenFile, bool], None]) -> None:
        """`on_revision` is also told whether the file's own text is what changed."""
        self.pool = pool
        self.files: dict[str, OpenFile] = {}
        self.folders: dict[Path, Settings] = {}
        self.settings = Settings()
        """For files outside every folder."""
        self._includers = Includers()
        self._on_revision = on_revision

    def open(self, name: str, path: Path | None, language: ir.Language, version: int, text: Text) -> None:
        """A document with no `path` is taken to lie in the first folder."""
        self.close(name)
        path = path or next(iter(self.folders), Path.cwd()) / f"untitled-{abs(hash(name)):x}.c"
        read, memo = incrementally(path, language), Memo(self.pool)
        self._includers.rescan()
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
            file.document.close()
            self._refresh_users(file.document.path, "")

    def refresh(self, file: OpenFile) -> None:
        """Analyses it again if its settings or headers have changed, in the editor or on disk."""
        path, revision = file.document.path, file.document.revision
        if self._configuration(path) != revision.configuration or revision.headers_changed(self._unsaved(but=path)):
            self._revise(file, revision.text)

    def refresh_all(self) -> None:
        self._includers.rescan()
        for file in self.files.values():
            self.refresh(file)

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

    def _refresh_users(self, changed: Path, text: str) -> None:
        includes_others = self._includers.follow(changed, text)
        for file in self.files.values():
            if file.document.path != changed and (includes_others or file.document.revision.may_include(changed)):
                self.refresh(file)

    def _revise(self, file: OpenFile, text: Text) -> None:
        path, edited = file.document.path, text is not file.document.revision.text
        file.document.revise(text, self._configuration(path), self._unsaved(but=path))
        self._on_revision(file, edited)

    def _configuration(self, path: Path) -> Configuration:
        folder = next((parent for parent in path.parents if parent in self.folders), None)
        self._includers.work_in(self.folders)
        return configure(path, folder, self.folders[folder] if folder else self.settings, self._includers)

    def _unsaved(self, but: Path) -> Mapping[Path, str]:
        documents = (file.document for file in self.files.values())
        return {each.path: each.revision.text.content for each in documents if each.path != but}
