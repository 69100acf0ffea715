"""Finds the settings files above a source file, and works out the configuration in force for it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fuselens import ir
from fuselens.analysis.subject import Options
from fuselens.frontend.outline import BuildFlags
from fuselens.rules.rule import Level
from fuselens.workspace.compilation import Database, FlagsFile, Invocation
from fuselens.workspace.includers import Includers
from fuselens.workspace.settings import Settings, SettingsError, from_toml
from fuselens.workspace.text import SUFFIXES, read_text, stamp
from fuselens.workspace.toolchain import targets
from fuselens.workspace.toolchain.compilers import Compiler, Flags

SETTINGS_FILE = "fuselens.toml"
COMMANDS_FILE = "compile_commands.json"
FLAGS_FILE = "compile_flags.txt"
DEFAULT_TIME_LIMIT = 5.0

_T = TypeVar("_T")
_NO_COMMAND = Invocation(Compiler(), Flags(), BuildFlags())


@dataclass(frozen=True)
class Project:
    """Where a file's callees and callers are looked for."""

    top: Path
    databases: tuple[Database, ...] = ()
    is_listed: bool = False
    """The databases build the file, so the sources that they leave out are no part of its program."""

    @property
    def places(self) -> list[Path | Database]:
        return [self.top, *self.databases]


@dataclass(frozen=True)
class Configuration:
    flags: BuildFlags = field(default_factory=BuildFlags)
    options: Options = field(default_factory=Options)
    levels: tuple[tuple[str, Level], ...] = ()
    hints: bool = True
    lenses: bool = True
    time_limit: float = DEFAULT_TIME_LIMIT
    target_reason: str = targets.NOTHING_NAMED
    """Why `flags.target` was taken. It follows "because"."""
    other_builds: tuple[BuildFlags, ...] = ()
    """The further ways in which the file is built. A rewrite must be right for these too."""
    errors: tuple[SettingsError, ...] = ()
    """The settings files, or the file's own commands, that were left out."""
    findings: bool = True
    """If not, functions are analysed only as far as a question needs."""
    visibilities: frozenset[str] = frozenset()
    """For each build into a shared library, the visibility of a name whose source gives it none."""
    project: Project | None = field(default=None, compare=False)
    lens_kinds: tuple[tuple[str, bool], ...] = ()


def configure(file: Path, folder: Path | None, overrides: Settings, includers: Includers) -> Configuration:
    """`file` is absolute. `folder` is the one that the user opened or named; `overrides` win over the files."""
    toml = _nearest(file, SETTINGS_FILE)
    marker = toml or _nearest(file, ".git")
    root, defaults = marker.parent if marker else folder or file.parent, Options()
    settings, errors = overrides, []
    try:
        settings = overrides.over(_read(toml, from_toml) if toml else Settings())
    except SettingsError as error:
        errors.append(error)
    try:
        sources = [] if SUFFIXES.get(file.suffix) is ir.Language.PSEUDOCODE else _sources(file, root, settings)
        own, related = _invocations(file, sources)
        builds, reason = _builds(own, related, settings)
    except SettingsError as error:
        errors.append(error)
        sources, own, (builds, reason) = [], [], _builds([], [], settings)
    project = _project(file, includers.sources.top_of(file, root, [each.path for each in sources]), sources)
    is_included = includers.include(file, project.top, project.databases)
    flags, *other_builds = (replace(each, root=root, is_included=is_included) for each in builds)
    return Configuration(
        flags,
        Options(
            _either(settings.read_energy, defaults.read_energy), _either(settings.write_energy, defaults.write_energy)
        ),
        tuple(sorted(settings.levels.items())),
        _either(settings.hints, True),
        _either(settings.lenses, True),
        _either(settings.time_limit, DEFAULT_TIME_LIMIT),
        reason,
        tuple(other_builds),
        tuple(errors),
        visibilities=frozenset(each.visibility for each in own if each.visibility and _interposes(flags.target)),
        project=project,
        lens_kinds=tuple(sorted(settings.lens_kinds.items())),
    )


def _project(file: Path, top: Path, sources: Sequence[Database | FlagsFile]) -> Project:
    databases = tuple(each for each in sources if isinstance(each, Database))
    # A header is built along with some source, unless the database was written for another place.
    is_header = file.suffix != ".c" and any(any(map(os.path.exists, each.folders)) for each in databases)
    return Project(top, databases, is_header or any(each.own(file) for each in databases))


def _interposes(target: ir.Target) -> bool:
    """Only ELF's dynamic linker lets one library's definition replace another's."""
    return not re.search("windows|mingw|cygwin|apple|darwin|-none-", target.triple)


def is_excluded(path: Path) -> bool:
    """Whether a pattern of `exclude` matches the path from the settings file's folder, or its last name."""
    toml = _nearest(path, SETTINGS_FILE)
    if toml is None:
        return False
    names = path.relative_to(toml.parent).as_posix(), path.name
    patterns = (pattern.removeprefix("./").rstrip("/") for pattern in _read(toml, from_toml).exclude)
    return any(fnmatch(name, pattern) for pattern in patterns for name in names)


def project_settings(file: Path) -> Settings:
    """Those of its `fuselens.toml` alone. One with a mistake counts as empty."""
    with suppress(SettingsError):
        if toml := _nearest(file, SETTINGS_FILE):
            return _read(toml, from_toml)
    return Settings()


def _either(chosen: _T | None, default: _T) -> _T:
    return default if chosen is None else chosen


def _nearest(file: Path, name: str) -> Path | None:
    below = str(file)
    while (folder := os.path.dirname(below)) != below:
        if os.path.exists(candidate := os.path.join(folder, name)):
            return Path(candidate)
        below = folder
    return None


def _builds(
    own: Sequence[Invocation], related: Sequence[Invocation], settings: Settings
) -> tuple[list[BuildFlags], str]:
    """Each distinct way to read the file, with one target that covers all the commands, and the reason for that."""
    own = own or [_NO_COMMAND]
    named = settings.target, settings.target_reason or ""
    choices = [targets.choose(each.compiler, each.flags, *named) for each in (*own, *related)]
    target, reason = targets.common(choices)
    # Neither value of `wraps` is safe for the other, so each command keeps its own.
    builds = (
        replace(_with_settings(each.preprocessing, settings), target=replace(target, wraps=choice.target.wraps))
        for each, choice in zip(own, choices, strict=False)
    )
    return list(dict.fromkeys(builds)), reason


def _with_settings(flags: BuildFlags, settings: Settings) -> BuildFlags:
    """The settings' include paths are searched first, and their definitions come last, so that they win."""
    return replace(
        flags,
        include_paths=settings.include_paths + flags.include_paths,
        quote_paths=flags.quote_paths and settings.include_paths + flags.quote_paths,
        defines=flags.defines + settings.defines,
    )


def _sources(file: Path, root: Path, settings: Settings) -> Sequence[Database | FlagsFile]:
    """The nearest description of the build. Several folders below `build` describe several builds."""
    if named := settings.compile_commands:
        path = named / COMMANDS_FILE if os.path.isdir(named) else named
        return [_read(path, FlagsFile) if path.name == FLAGS_FILE else _read(path, Database)]
    for folder in file.parents:
        for name in (COMMANDS_FILE, f"build/{COMMANDS_FILE}"):
            if os.path.exists(os.path.join(folder, name)):
                return [_read(folder / name, Database)]
        if os.path.exists(os.path.join(folder, FLAGS_FILE)):
            return [_read(folder / FLAGS_FILE, FlagsFile)]
        if databases := list(_in_build_folders(folder, file, root)):
            return databases
    return []


def _in_build_folders(folder: Path, file: Path, root: Path) -> Iterator[Database]:
    names = ["builddir"]
    with suppress(OSError):
        names += sorted(f"build/{name}" for name in os.listdir(os.path.join(folder, "build")))
    for name in names:
        if not os.path.exists(path := os.path.join(folder, name, COMMANDS_FILE)):
            continue
        if folder.is_relative_to(root):
            yield _read(Path(path), Database)
        else:
            # Above the project, such a folder may as well hold the build of another.
            with suppress(SettingsError):
                if str(file.parent) in (database := _read(Path(path), Database)).folders:
                    yield database


def _invocations(file: Path, sources: Sequence[Database | FlagsFile]) -> tuple[list[Invocation], list[Invocation]]:
    """The commands that build the file, else those that it borrows, and any others whose target may be its own."""
    if own := [each for source in sources for each in source.own(file)]:
        return own, []
    databases = [source for source in sources if isinstance(source, Database)]
    borrowed = [each for database in databases for each in database.borrowed(file)]
    return borrowed, [each for database in databases for each in database.toolchains()]


def _read(path: Path, parse: Callable[[str, Path], _T]) -> _T:
    parsed: _T | SettingsError = _parsed(path, stamp(path), parse)
    if isinstance(parsed, SettingsError):
        raise parsed.with_traceback(None)
    return parsed


@lru_cache(maxsize=64)
def _parsed(path: Path, _stamp: Any, parse: Callable[[str, Path], Any]) -> Any:
    try:
        return parse(read_text(path).removeprefix("\ufeff"), path)
    except OSError as error:
        return SettingsError(str(error.strerror), path)
    except SettingsError as error:
        return error
