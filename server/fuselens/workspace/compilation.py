"""Include paths and definitions from `compile_commands.json` and `compile_flags.txt`. No compiler is ever run."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fuselens.workspace.settings import Settings, SettingsError

_FLAG = re.compile(r"(-I|-iquote|-isystem|-idirafter|--include-directory=?|-D|-U)\s*(.*)", re.DOTALL)


def from_arguments(arguments: Iterable[str], folder: Path) -> Settings:
    paths, defines = [], {}
    remaining = iter(arguments)
    for argument in remaining:
        if not (found := _FLAG.fullmatch(argument)):
            continue
        flag, value = found[1], found[2] or next(remaining, "")
        name = re.split(r"[=(]", value)[0]
        if flag == "-D":
            defines[name] = value
        elif flag == "-U":
            defines.pop(name, None)
        else:
            paths.append(Path(os.path.normpath(folder / value)))
    return Settings(include_paths=tuple(paths), defines=tuple(defines.values()))


def from_flags_file(text: str, path: Path) -> Settings:
    return from_arguments(filter(None, map(str.strip, text.splitlines())), path.parent)


class Database:
    """A `compile_commands.json`. A command is split only when its file is opened, since a database may be huge."""

    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._entries: dict[str, dict[str, Any]] = {}
        self._settings: dict[Path, Settings] = {}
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

    def settings(self, file: Path) -> Settings:
        if file not in self._settings:
            self._settings[file] = self._parse(self._entry(file)) if self._entries else Settings()
        return self._settings[file]

    def _entry(self, file: Path) -> dict[str, Any]:
        """A header, or a file that is not built yet, borrows the command of its nearest neighbour."""

        def nearness(other: str) -> tuple[int, bool]:
            return len(os.path.commonpath([other, file])), Path(other).stem == file.stem

        entry = self._entries.get(str(file)) or self._entries.get(os.path.realpath(file))
        return entry or self._entries[max(self._entries, key=nearness)]

    def _parse(self, entry: dict[str, Any]) -> Settings:
        try:
            arguments = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
        except ValueError as error:
            raise SettingsError(f"the command for {entry['file']}: {str(error).lower()}", self._path) from None
        return from_arguments(map(str, arguments), self._path.parent / entry["directory"])


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"directory": str(), "file": str(), "arguments": arguments}:
            return isinstance(arguments, list)
        case {"directory": str(), "file": str(), "command": str()}:
            return True
    return False
