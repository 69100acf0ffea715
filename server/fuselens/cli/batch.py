"""Finds the files that the arguments name, and works through them on all cores."""

import asyncio
import errno
import os
from argparse import Namespace
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from fuselens import ir
from fuselens.cli.terminal import complain, progress_bar
from fuselens.workspace.document import Document
from fuselens.workspace.includers import Includers
from fuselens.workspace.index.library import Library
from fuselens.workspace.index.neighbours import Neighbours
from fuselens.workspace.linking import Linker
from fuselens.workspace.memo import Memo
from fuselens.workspace.pool import Pool, processors
from fuselens.workspace.project import Configuration, configure, is_excluded
from fuselens.workspace.reading import in_workers
from fuselens.workspace.settings import Settings, SettingsError
from fuselens.workspace.sources import Sources
from fuselens.workspace.text import BYTES_PAST_THE_LIMIT, CPLUSPLUS_SUFFIXES, SUFFIXES, Text, read_text

_T = TypeVar("_T")

_OTHER_C_SUFFIXES = (".i", ".inc", ".def")
_MAX_FILES_NAMED = 3


class Batch:
    def __init__(self, options: Namespace, *, findings: bool = False) -> None:
        self.cplusplus: dict[Path, str] = {}
        """The files that were left out as C++, each with what shows it."""
        self.errors: list[tuple[Path, str]] = []
        self._excludes_named = getattr(options, "force_exclude", False)
        self._size = getattr(options, "jobs", None) or processors()
        self._findings, self._sources = findings, Sources()
        self._includers, self._named = Includers(self._sources), list[Path]()
        self._settings = Settings(
            include_paths=tuple(Path(os.path.abspath(path)) for path in options.include_paths),
            defines=tuple(options.defines),
            target=options.target,
            target_reason=options.target and "`--target` names it",
            levels={code: level for each in options.levels for code, level in each.items()},
        )

    def fail(self, path: Path, message: str) -> None:
        if (path, message) not in self.errors:
            self.errors.append((path, message))
            complain(message)

    async def each(
        self, paths: Sequence[Path], label: str, work: Callable[[Path, Document], Awaitable[_T]]
    ) -> list[_T]:
        """The results for the files that could be read, in the order of the arguments."""
        files = list(self._files(paths))
        # Enough files to keep every worker busy, and few enough to keep memory flat.
        slots = asyncio.Semaphore(2 * self._size)

        async def one(path: Path) -> list[_T]:
            async with slots:
                if not (document := self._open(path, library)):
                    return []
                try:
                    if not self._findings:  # Those may be in the cache, and then the file is never read.
                        await document.revision.linked(patient=False)
                    results = [] if self._is_cplusplus(path, document) else [await work(path, document)]
                    return [] if self._is_cplusplus(path, document) else results
                finally:
                    document.close()
                    advance()

        async with self._library(paths) as library:
            with progress_bar(label, len(files)) as advance:
                results = await asyncio.gather(*map(one, files))
        return [result for each in results for result in each]

    def _is_cplusplus(self, path: Path, document: Document) -> bool:
        if (failure := document.revision.failure) and failure.is_cplusplus:
            self.cplusplus[path] = failure.cause
        return path in self.cplusplus

    def name_cplusplus(self) -> None:
        """Once for all such files."""
        paths = sorted(self.cplusplus)
        if len(paths) == 1:
            complain(f"{paths[0]} was not analysed: {self.cplusplus[paths[0]]}")
        elif paths:
            named = ", ".join(map(str, paths[:_MAX_FILES_NAMED])) + ", ..." * (len(paths) > _MAX_FILES_NAMED)
            complain(f"C++ is not analysed, so {len(paths)} files were left out: {named}")

    async def one_by_one(self, paths: Sequence[Path]) -> AsyncGenerator[tuple[Path, Document], None]:
        """The files that could be read. None is analysed before the last is done with."""
        async with self._library(paths) as library:
            for path in list(self._files(paths)):
                if document := self._open(path, library):
                    self._sources.pin(document.path, document.revision.text.content)
                    with closing(document):
                        yield path, document

    @asynccontextmanager
    async def together(self, paths: Sequence[Path]) -> AsyncIterator[list[Document]]:
        """The files that could be read, all open at once."""
        async with self._library(paths) as library:
            documents = [document for path in paths if (document := self._open(path, library))]
            try:
                yield documents
            finally:
                for document in documents:
                    document.close()

    def before_saving(self, document: Document, original: str) -> None:
        """The files still to come see the original, so that their order decides nothing. Raises `OSError`."""
        neighbours = document.memo.linker.neighbours
        if neighbours and neighbours.differ_on_disk():
            raise OSError(errno.EBUSY, "Something else changed a file that it calls meanwhile, so it was left alone")
        self._sources.pin(document.path, original)

    @asynccontextmanager
    async def _library(self, paths: Sequence[Path]) -> AsyncIterator[Library]:
        self._sources.work_in(_folders(paths))
        self._named = [Path(os.path.abspath(path)) for path in paths if os.path.isdir(path)]
        async with Pool(self._size) as pool:
            with closing(Library(pool, self._sources, self._configuration)) as library:
                yield library

    def _configuration(self, file: Path) -> Configuration:
        folder = next((folder for folder in self._named if file.is_relative_to(folder)), None)
        return configure(file, folder, self._settings, self._includers)

    def _open(self, path: Path, library: Library) -> Document | None:
        try:
            text = read_text(path, BYTES_PAST_THE_LIMIT)
        except OSError as error:
            self.fail(path, f"{path}: {error.strerror}")
            return None
        suffix = path.suffix.lower()
        language = ir.Language.C if suffix in _OTHER_C_SUFFIXES else SUFFIXES.get(suffix)
        if language is None:
            cause = "C++ is not analysed" if suffix in CPLUSPLUS_SUFFIXES else "Not C or pseudocode"
            self.fail(path, f"{path}: {cause}; the name must end in {', '.join(SUFFIXES)}")
            return None
        file = Path(os.path.abspath(path))
        configuration = library.configuration(str(file))
        for problem in configuration.errors:
            self._fail_settings(problem)
        if configuration.errors:
            return None
        configuration = replace(configuration, findings=self._findings)
        read = in_workers(file, language, library.pool)
        neighbours = Neighbours(library, file) if language is ir.Language.C else None
        return Document(file, language, Text(text), configuration, {}, read, Memo(library.pool, Linker(neighbours)))

    def _fail_settings(self, error: SettingsError) -> None:
        self.fail(error.path, str(error))

    def _files(self, paths: Sequence[Path]) -> Iterator[Path]:
        """Each file once, however many names it has."""
        seen: set[object] = set()
        for path in (path for path in paths if not (self._excludes_named and self._lies_excluded(path))):
            for file in self._walk(path) if os.path.isdir(path) else [path]:
                if (identity := _identity(file)) not in seen:
                    seen.add(identity)
                    yield file

    def _walk(self, folder: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.fail(Path(error.filename), f"{error.filename}: {error.strerror}")

        for parent, folders, files in os.walk(folder, onerror=unreadable):
            folders[:] = sorted(name for name in folders if self._is_wanted(Path(parent, name)))
            sources = (Path(parent, name) for name in sorted(files) if Path(name).suffix in SUFFIXES)
            yield from filter(self._is_wanted, sources)
            others = (Path(parent, name) for name in files if Path(name).suffix in CPLUSPLUS_SUFFIXES)
            self.cplusplus |= dict.fromkeys(filter(self._is_wanted, others), "it is C++")

    def _is_wanted(self, path: Path) -> bool:
        return not path.name.startswith(".") and not self._is_excluded(path)

    def _lies_excluded(self, path: Path) -> bool:
        file = Path(os.path.abspath(path))
        return any(map(self._is_excluded, [file, *file.parents]))

    def _is_excluded(self, path: Path) -> bool:
        try:
            return is_excluded(Path(os.path.abspath(path)))
        except SettingsError as error:
            self._fail_settings(error)
            return True


def _folders(paths: Sequence[Path]) -> set[Path]:
    """Those that the arguments name or lie in, and the working folder if one of them is below it."""
    folders = {Path(os.path.abspath(path if os.path.isdir(path) else path.parent)) for path in paths}
    with suppress(OSError):
        here = Path.cwd()
        folders |= {here for folder in folders if folder.is_relative_to(here)}
    return folders


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino
