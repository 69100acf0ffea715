"""What `compile_commands.json` and `compile_flags.txt` tell the preprocessor. No compiler is ever run."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fuselens.workspace.settings import Settings, SettingsError
from fuselens.workspace.text import read_text, stamp

_MAX_RESPONSE_FILES = 100

# Both in the order in which a compiler uses them, wherever they stand in the command.
_PATH_FLAGS = ("-iquote", "-I", "-isystem", "-idirafter")
_HEADER_FLAGS = ("-imacros", "-include")
_LONG_FLAGS = {
    "--include-directory-after": "-idirafter",
    "--include-directory": "-I",
    "--include": "-include",
    "--imacros": "-imacros",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
}
_FLAG = re.compile(
    rf"(?!-include-pch)(?:({'|'.join(_PATH_FLAGS + _HEADER_FLAGS)}|-D|-U)|({'|'.join(_LONG_FLAGS)})(?![\w-])=?)\s*(.*)",
    re.DOTALL,
)
_OPENMP = "_OPENMP=201511"


class Command:
    """A compiler's arguments, which `source` holds. Their settings are kept until a response file changes."""

    def __init__(self, arguments: Sequence[str], folder: Path, source: Path) -> None:
        self._arguments, self._folder, self._source = arguments, folder, source
        self._settings: Settings | None = None
        self._response_files: list[tuple[Path, object]] = []

    def settings(self) -> Settings:
        if self._settings is None or any(stamp(path) != seen for path, seen in self._response_files):
            self._settings, self._response_files = None, []
            self._settings = _from_arguments(self._unwrapped(self._arguments), self._folder)
        return self._settings

    def _unwrapped(self, arguments: Iterable[str]) -> Iterator[str]:
        for argument in arguments:
            if argument.startswith("@"):
                yield from self._unwrapped(self._read_response_file(self._folder / argument[1:]))
            elif argument.startswith("-Wp,"):
                yield from argument.split(",")[1:]
            elif argument not in ("-Xclang", "-Xpreprocessor"):
                yield argument

    def _read_response_file(self, path: Path) -> list[str]:
        self._response_files.append((path, stamp(path)))
        if len(self._response_files) > _MAX_RESPONSE_FILES:
            raise SettingsError(f"past the limit of {_MAX_RESPONSE_FILES} response files, at {path}", self._source)
        try:
            return shlex.split(read_text(path).removeprefix("\ufeff"))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise SettingsError(f"the response file {path} was not read: {cause}", self._source) from None


def _from_arguments(arguments: Iterator[str], folder: Path) -> Settings:
    defines: dict[str, str] = {}
    values: dict[str, list[str]] = defaultdict(list)
    for argument in arguments:
        if argument.partition("=")[0] == "-fopenmp":
            defines["_OPENMP"] = _OPENMP
        if not (found := _FLAG.fullmatch(argument)):
            continue
        flag, value = found[1] or _LONG_FLAGS[found[2]], found[3] or next(arguments, "")
        name = re.split(r"[=(]", value)[0]
        if flag == "-D":
            defines[name] = value
        elif flag == "-U":
            defines.pop(name, None)
        else:
            values[flag].append(value)
    return Settings(
        include_paths=tuple(Path(os.path.normpath(folder / path)) for flag in _PATH_FLAGS for path in values[flag]),
        defines=tuple(defines.values()),
        forced_headers=tuple((folder, name) for flag in _HEADER_FLAGS for name in values[flag]),
    )


def from_flags_file(text: str, path: Path) -> Command:
    return Command([*filter(None, map(str.strip, text.splitlines()))], path.parent, path)


class Database:
    """A `compile_commands.json`. A command is split only when its file is opened, since a database may be huge."""

    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._entries: dict[str, dict[str, Any]] = {}
        self._commands: dict[Path, Command] = {}
        try:
            entries = json.loads(text)
        except (json.JSONDecodeError, RecursionError) as error:
            cause, line = getattr(error, "msg", "nested too deeply"), getattr(error, "lineno", 1)
            raise SettingsError(f"not valid JSON: {cause}", path, line) from None
        if not isinstance(entries, list):
            raise SettingsError("expected a list of commands", path)
        for number, entry in enumerate(entries, 1):
            if not _is_entry(entry):
                raise SettingsError(f"entry {number} needs `directory`, `file`, and `arguments` or `command`", path)
            file = os.path.normpath(os.path.join(path.parent, entry["directory"], entry["file"]))
            self._entries.setdefault(file, entry)

    def command(self, file: Path) -> Command:
        if file not in self._commands:
            self._commands[file] = self._parse(self._entry(file)) if self._entries else Command([], file, self._path)
        return self._commands[file]

    def _entry(self, file: Path) -> dict[str, Any]:
        """A header, or a file that is not built yet, borrows the command of its nearest neighbour."""

        def nearness(other: str) -> tuple[int, bool]:
            return len(os.path.commonpath([other, file])), Path(other).stem == file.stem

        entry = self._entries.get(str(file)) or self._entries.get(os.path.realpath(file))
        return entry or self._entries[max(self._entries, key=nearness)]

    def _parse(self, entry: dict[str, Any]) -> Command:
        try:
            arguments = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
        except ValueError as error:
            raise SettingsError(f"the command for {entry['file']}: {str(error).lower()}", self._path) from None
        return Command([*map(str, arguments)], self._path.parent / entry["directory"], self._path)


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"directory": str(), "file": str(), "arguments": arguments}:
            return isinstance(arguments, list)
        case {"directory": str(), "file": str(), "command": str()}:
            return True
    return False
