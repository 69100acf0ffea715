"""Settings, as `fuselens.toml`, the editor and the command line give them."""

import difflib
import math
import os
import pkgutil
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from fuselens import rules
from fuselens.render.annotation import LENS_KINDS
from fuselens.rules.rule import Level
from fuselens.workspace.toolchain import machines

MATRIX_KINDS = ("S", "SR", "ST", "L")
MAX_COUNT = 1024
"""Of worker processes, and of the workers that share subtasks."""

_TOML_NAMES = {
    "include-paths": "include_paths",
    "defines": "defines",
    "target": "target",
    "compile-commands": "compile_commands",
    "exclude": "exclude",
    "hints": "hints",
    "lenses": "lenses",
    "lens-kinds": "lens_kinds",
    "time-limit": "time_limit",
    "levels": "levels",
    "energy.read": "read_energy",
    "energy.write": "write_energy",
}
_EDITOR_NAMES = {re.sub(r"-(.)", lambda dash: dash[1].upper(), key): name for key, name in _TOML_NAMES.items()}
_DEFINE = re.compile(r"[^\W\d]\w*(\([^()\r\n]*\))?(=[^\r\n]*)?")


@dataclass(unsafe_hash=True)
class SettingsError(Exception):
    """Compares by value, so that meeting a mistake again does not count as a change of configuration."""

    cause: str
    path: Path
    line: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.cause}"


@dataclass(frozen=True)
class Settings:
    """One source's settings. None means that it leaves the choice to the sources below it."""

    include_paths: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    target: str | None = None
    target_reason: str | None = None
    """Which source names the target. It follows "because"."""
    compile_commands: Path | None = None
    exclude: tuple[str, ...] = ()
    levels: Mapping[str, Level] = field(default_factory=dict)
    hints: bool | None = None
    lenses: bool | None = None
    lens_kinds: Mapping[str, bool] = field(default_factory=dict)
    time_limit: float | None = None
    read_energy: float | None = None
    write_energy: float | None = None

    def over(self, below: Self) -> Self:
        """Its include paths are searched first, and its definitions come last, so that they win."""
        chosen = {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}
        chosen["include_paths"] = self.include_paths + below.include_paths
        chosen["defines"] = below.defines + self.defines
        chosen["exclude"] = below.exclude + self.exclude
        chosen["levels"] = {**below.levels, **self.levels}
        chosen["lens_kinds"] = {**below.lens_kinds, **self.lens_kinds}
        return replace(below, **chosen)


@cache
def known_codes() -> list[str]:
    """From the names of the rules' modules, since importing them would load every analysis."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(rules.__path__) if module.name != "rule"]


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """A message for a misspelt name."""
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, 1)
    return f"unknown {what} `{word}`; " + (f"did you mean `{close[0]}`?" if close else f"expected {', '.join(known)}")


def checked_define(text: str) -> str:
    if not _DEFINE.fullmatch(text):
        raise ValueError(f"`{text}` is no definition; write NAME or NAME=VALUE")
    return text


def checked_target(triple: str) -> str:
    if machines.machine_of(triple):
        return triple
    alike = [each for each in machines.EXAMPLES if each.startswith(f"{triple.lower()}-")]
    if re.match(r"cortex-?m", triple.lower()):
        alike = ["arm-none-eabi"]
    close = " or ".join(f"`{each}`" for each in alike or difflib.get_close_matches(triple.lower(), machines.EXAMPLES))
    advice = f"did you mean {close}?" if close else f"expected a triple such as {', '.join(machines.EXAMPLES)}"
    raise ValueError(f"unknown target `{triple}`; {advice}")


def from_toml(text: str, path: Path) -> Settings:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        line = int(place[1]) if place and place[1] else len(text.splitlines())
        raise SettingsError(f"not valid TOML: {str(error)[: place.start() if place else None]}", path, line) from None
    settings = Settings()
    for key, value in _entries(table):
        try:
            settings = _entry(key, value, _TOML_NAMES, path.parent).over(settings)
        except ValueError as error:
            raise SettingsError(str(error), path, _line_of(key, text)) from None
    return replace(settings, target_reason=settings.target and f"{path.name} names it")


def from_editor(section: Any, folder: Path) -> tuple[Settings, list[str]]:
    """The usable settings, and what is wrong with the others. The editor keeps keys of its own in the section."""
    settings, problems = Settings(), []
    for key, value in _entries(section if isinstance(section, dict) else {}):
        # Lua has one kind of table, so Neovim may send an empty list for an empty mapping.
        if value not in (None, "", [], {}) and (key in _EDITOR_NAMES or key.startswith("levels.")):
            try:
                settings = _entry(key, value, _EDITOR_NAMES, folder).over(settings)
            except ValueError as error:
                problems.append(str(error))
    return replace(settings, target_reason=settings.target and "the editor's settings name it"), problems


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key in ("levels", "energy") and isinstance(value, dict):
            yield from ((f"{key}.{inner}", each) for inner, each in value.items())
        else:
            yield key, value


def _entry(key: str, value: Any, names: Mapping[str, str], folder: Path) -> Settings:
    if key.startswith("levels."):
        return Settings(levels=checked_level(key.removeprefix("levels."), value))
    if key not in names:
        raise ValueError(unknown("setting", key, names))
    match name := names[key]:
        case "levels":
            raise ValueError(f"`{key}` must be a table of codes and levels")
        case "lens_kinds":
            value = _lens_kinds(key, value)
        case "include_paths":
            value = tuple(folder / each for each in _strings(key, value))
        case "defines":
            value = tuple(map(checked_define, _strings(key, value)))
        case "target":
            value = checked_target(_string(key, value))
        case "compile_commands":
            value = Path(os.path.normpath(folder / _string(key, value)))
        case "exclude":
            value = tuple(_strings(key, value))
        case "hints" | "lenses":
            if not isinstance(value, bool):
                raise ValueError(f"`{key}` must be true or false")
        case "time_limit":
            if type(value) not in (int, float) or not 0.1 <= value <= 3600:
                raise ValueError(f"`{key}` must be a number of seconds from 0.1 to 3600")
        case _:
            if type(value) not in (int, float) or not 0 <= value < math.inf:
                raise ValueError(f"`{key}` must be a number, 0 or more")
    return Settings(**{name: value})


def checked_level(code: str, value: Any) -> dict[str, Level]:
    levels = [level.value for level in Level]
    if code not in known_codes():
        raise ValueError(unknown("code", code, known_codes()))
    if value not in levels:
        raise ValueError(unknown("level", str(value), levels))
    return {code: Level(value)}


def _lens_kinds(key: str, value: Any) -> dict[str, bool]:
    if not isinstance(value, dict) or not all(isinstance(each, bool) for each in value.values()):
        raise ValueError(f"`{key}` must be a table that gives kinds of lens true or false")
    if wrong := [kind for kind in value if kind not in LENS_KINDS]:
        raise ValueError(unknown("kind of lens", wrong[0], LENS_KINDS))
    return value


def _string(key: str, value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"`{key}` must be a string")
    return value


def _strings(key: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(each, str) and "\0" not in each for each in value):
        raise ValueError(f"`{key}` must be a list of strings")
    return value


def _line_of(key: str, text: str) -> int:
    """`tomllib` keeps no positions, so this looks for each part of the dotted key in turn."""
    offset = 0
    for part in key.split("."):
        written = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(part)})[\"']?\s*[=.\]]", re.MULTILINE)
        if found := written.search(text, text.rfind("\n", 0, offset) + 1):
            offset = found.start(1)
    return text.count("\n", 0, offset) + 1
