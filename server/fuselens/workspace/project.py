"""Finds the settings files above a source file, and works out the configuration in force for it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fuselens.analysis.subject import Options
from fuselens.frontend.outline import BuildFlags
from fuselens.rules.rule import Level
from fuselens.workspace.compilation import Command, Database, from_flags_file
from fuselens.workspace.settings import Settings, SettingsError, from_toml
from fuselens.workspace.text import read_text, stamp

SETTINGS_FILE = "fuselens.toml"
COMMANDS_FILE = "compile_commands.json"
FLAGS_FILE = "compile_flags.txt"
DEFAULT_TIME_LIMIT = 5.0

_T = TypeVar("_T")


@dataclass(frozen=True)
class Configuration:
    flags: BuildFlags = field(default_factory=BuildFlags)
    options: Options = field(default_factory=Options)
    levels: tuple[tuple[str, Level], ...] = ()
    hints: bool = True
    lenses: bool = True
    time_limit: float = DEFAULT_TIME_LIMIT
    target_reason: str = "nothing names a compiler or a target"
    """Why `flags.target` was taken. It follows "because"."""
    errors: tuple[SettingsError, ...] = ()
    """The settings files that were left out."""
    findings: bool = True
    """If not, functions are analysed only as far as a question needs."""
    verdicts: bool = False


def configure(file: Path, folder: Path | None, overrides: Settings) -> Configuration:
    """`file` is absolute. `folder` is the one that the user opened or named; `overrides` win over the files."""
    toml = _nearest(file, SETTINGS_FILE)
    build = _nearest(file, COMMANDS_FILE, f"build/{COMMANDS_FILE}", FLAGS_FILE)
    settings, errors = Settings(), []
    for path in filter(None, (build, toml)):
        try:
            settings = _settings_in(path, file).over(settings)
        except SettingsError as error:
            errors.append(error)
    settings = overrides.over(settings)
    marker = toml or _nearest(file, ".git")
    root, defaults = marker.parent if marker else folder or file.parent, Options()
    return Configuration(
        BuildFlags(settings.include_paths, settings.defines, root, settings.forced_headers),
        Options(
            _either(settings.read_energy, defaults.read_energy), _either(settings.write_energy, defaults.write_energy)
        ),
        tuple(sorted(settings.levels.items())),
        _either(settings.hints, True),
        _either(settings.lenses, True),
        _either(settings.time_limit, DEFAULT_TIME_LIMIT),
        errors=tuple(errors),
    )


def is_excluded(path: Path) -> bool:
    """Whether a pattern of `exclude` matches the path from the settings file's folder, or its last name."""
    toml = _nearest(path, SETTINGS_FILE)
    if toml is None:
        return False
    names = path.relative_to(toml.parent).as_posix(), path.name
    patterns = (pattern.removeprefix("./").rstrip("/") for pattern in _settings_in(toml, path).exclude)
    return any(fnmatch(name, pattern) for pattern in patterns for name in names)


def _either(chosen: _T | None, default: _T) -> _T:
    return default if chosen is None else chosen


def _nearest(file: Path, *names: str) -> Path | None:
    candidates = (os.path.join(folder, name) for folder in file.parents for name in names)
    return next((Path(candidate) for candidate in candidates if os.path.exists(candidate)), None)


def _settings_in(path: Path, file: Path) -> Settings:
    parsed = _parsed(path, stamp(path))
    if isinstance(parsed, SettingsError):
        raise parsed.with_traceback(None)
    if isinstance(parsed, Database):
        parsed = parsed.command(file)
    return parsed.settings() if isinstance(parsed, Command) else parsed


@lru_cache(maxsize=16)
def _parsed(path: Path, _stamp: Any) -> Settings | Database | Command | SettingsError:
    parsers: dict[str, Callable[[str, Path], Settings | Database | Command]] = {
        SETTINGS_FILE: from_toml,
        COMMANDS_FILE: Database,
        FLAGS_FILE: from_flags_file,
    }
    try:
        return parsers[path.name](read_text(path).removeprefix("\ufeff"), path)
    except OSError as error:
        return SettingsError(str(error.strerror), path)
    except SettingsError as error:
        return error
