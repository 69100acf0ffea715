"""The commands in `compile_commands.json` and `compile_flags.txt`."""

import codecs
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.settings import SettingsError
from fuselens.workspace.text import decode, read_bytes, stamp
from fuselens.workspace.toolchain import quoting
from fuselens.workspace.toolchain.compilers import Compiler, Flags, flags_of, recognise
from fuselens.workspace.toolchain.targets import bearing_on_target

_MAX_RESPONSE_FILES = 100
_WINDOWS_FOLDER = re.compile(r"[A-Za-z]:|\\\\")
_WINDOWS_COMMAND = re.compile(r'\s*"?([A-Za-z]:|(\S*[/\\])?(cl|clang-cl|\S*\.exe)"?\s)', re.IGNORECASE)
# Entries that agree in these words, which are the compiler and whatever may choose a target, have one target.
_MACHINE_WORD = re.compile(
    r"^\s*\S+(?: [^\s-]\S*)?|(?<= )(?:-arch|-target) \S+"
    r"|(?<= )(?:-[mOU]|-f(?![\w-]*(?:map|seed)=)|--target|--config|-std|-ansi|@|[-/](?:J|arch:|fp:))\S*"
)


@dataclass(frozen=True)
class Invocation:
    compiler: Compiler
    flags: Flags
    """Those that bear on the target."""
    preprocessing: BuildFlags
    """All but the target and the project."""
    visibility: str | None = None
    """If it builds for a shared library, in which another definition can win: the visibility that it gives to names."""


class Command:
    """A compiler's arguments, which `source` holds. What they mean is kept until a response file changes."""

    def __init__(self, arguments: Sequence[str], folder: Path, source: Path, *, is_windows: bool = False) -> None:
        self._arguments, self._folder, self._source, self._is_windows = arguments, folder, source, is_windows
        self._invocation: Invocation | None = None
        self._response_files: list[tuple[Path, object]] = []

    def invocation(self) -> Invocation:
        """Raises `SettingsError`."""
        if self._invocation is None or any(stamp(path) != seen for path, seen in self._response_files):
            self._invocation, self._response_files = None, []
            compiler, rest = recognise(self._arguments)
            flags = Flags(flags_of(compiler, self._expanded(rest, compiler)))
            self._invocation = Invocation(
                compiler, bearing_on_target(flags), self._preprocessing(flags), _visibility(flags)
            )
        return self._invocation

    def _expanded(self, arguments: Iterable[str], compiler: Compiler) -> Iterator[str]:
        for argument in arguments:
            if argument.startswith("@"):
                yield from self._expanded(self._read_response_file(self._path(argument[1:]), compiler), compiler)
            else:
                yield argument

    def _read_response_file(self, path: Path, compiler: Compiler) -> list[str]:
        self._response_files.append((path, stamp(path)))
        if len(self._response_files) > _MAX_RESPONSE_FILES:
            raise SettingsError(f"past the limit of {_MAX_RESPONSE_FILES} response files, at {path}", self._source)
        try:
            data = read_bytes(path)
            # MSBuild writes them in UTF-16.
            text = data.decode("utf-16") if data.startswith(codecs.BOM_UTF16_LE) else decode(data)
            split = quoting.split_windows if compiler.family.is_microsoft else quoting.split_response_file
            return split(text.removeprefix("\ufeff"))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise SettingsError(f"the response file {path} was not read: {cause}", self._source) from None

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / _native(name, self._is_windows)))

    def _preprocessing(self, flags: Flags) -> BuildFlags:
        defines: dict[str, str] = {}
        for flag, value in flags:
            if flag == "-D":
                defines[re.split(r"[=(]", value)[0]] = value
            elif flag == "-U":
                defines.pop(value, None)

        def paths(*names: str) -> tuple[Path, ...]:
            return tuple(dict.fromkeys(self._path(value) for name in names for value in flags.values(name)))

        # A compiler ignores `-I` for a folder that is also a system one.
        system = paths("-isystem", "-idirafter")
        forced = (*flags.values("-imacros"), *flags.values("-include"))
        return BuildFlags(
            include_paths=(*(path for path in paths("-I") if path not in system), *system),
            defines=tuple(defines.values()),
            forced_headers=tuple((self._folder, _native(name, self._is_windows)) for name in forced),
            quote_paths=paths("-iquote"),
            undefines=tuple(name for name in dict.fromkeys(flags.values("-U")) if name not in defines),
        )


def _visibility(flags: Flags) -> str | None:
    position = flags.last("-fPIC", "-fpic", "-fPIE", "-fpie", "-fno-PIC", "-fno-pic")
    is_shared = position in ("-fPIC", "-fpic") or flags.last("-shared")
    is_bound = flags.switch("semantic-interposition") is False or any("-Bsymbolic" in name for name, _ in flags)
    return (flags.value("-fvisibility") or "default") if is_shared and not is_bound else None


def _native(name: str, is_windows: bool) -> str:
    return name.replace("\\", "/") if is_windows else name


class FlagsFile:
    """A `compile_flags.txt`, which gives every file the same command."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self._command = Command([*filter(None, map(str.strip, text.splitlines()))], path.parent, path)

    def own(self, file: Path) -> list[Invocation]:
        return [self._command.invocation()]


class _Entry:
    """Its command is split only when it is needed, since a database may be huge."""

    def __init__(self, data: dict[str, Any], source: Path) -> None:
        self._data, self._source = data, source
        self.line: str = " ".join(map(str, data["arguments"])) if "arguments" in data else data["command"]
        self._is_windows = bool(_WINDOWS_FOLDER.match(data["directory"]) or _WINDOWS_COMMAND.match(self.line))
        self._folder = os.path.join(source.parent, _native(data["directory"], self._is_windows))
        self.file = os.path.normpath(os.path.join(self._folder, _native(data["file"], self._is_windows)))

    @cached_property
    def command(self) -> Command:
        split = quoting.split_windows if self._is_windows else quoting.split_posix
        try:
            arguments = self._data["arguments"] if "arguments" in self._data else split(self.line)
        except ValueError as error:
            raise SettingsError(f"the command for {self._data['file']}: {error}", self._source) from None
        return Command([*map(str, arguments)], Path(self._folder), self._source, is_windows=self._is_windows)


class Database:
    """A `compile_commands.json`. A bad entry is a mistake only for the file that it builds."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._malformed: list[tuple[Any, SettingsError]] = []
        self._real_paths: dict[str, Mapping[str, list[str]]] = {}
        self._below: dict[str, list[str]] = {}
        self._lenders: dict[Path, list[_Entry]] = {}
        try:
            entries = json.loads(text)
        except (ValueError, RecursionError) as error:
            cause, line = getattr(error, "msg", "nested too deeply"), getattr(error, "lineno", 1)
            raise SettingsError(f"not valid JSON: {cause}", path, line) from None
        if not isinstance(entries, list):
            raise SettingsError("expected a list of commands", path)
        for number, data in enumerate(entries, 1):
            if _is_entry(data):
                entry = _Entry(data, path)
                self._entries[entry.file].append(entry)
            else:
                cause = f"entry {number} needs `directory`, `file`, and `arguments` or `command`"
                self._malformed.append((data, SettingsError(cause, path)))

    def own(self, file: Path) -> list[Invocation]:
        """Each way in which the file is built, by whichever symbolic links. Raises `SettingsError`."""
        for data, error in self._malformed:
            if _may_build(data, file, self.path.parent):
                raise error.with_traceback(None)
        real = os.path.realpath(file)
        stems = dict.fromkeys([_stem(file), _stem(real)])
        names = (name for stem in stems for name in self._by_real_path(stem).get(real, ()))
        return [entry.command.invocation() for name in names for entry in self._entries[name]]

    def _by_real_path(self, stem: str) -> Mapping[str, list[str]]:
        if stem not in self._real_paths:
            self._real_paths[stem] = found = defaultdict(list)
            for name in self._by_stem.get(stem, ()):
                found[os.path.realpath(name)].append(name)
        return self._real_paths[stem]

    def borrowed(self, file: Path) -> list[Invocation]:
        """For a header, or a file that the database lacks: the sound commands of the most closely related file."""
        if file not in self._lenders:
            neighbours = ([name] for name in self._neighbours(file))
            lenders = (self._sound_entries(names) for names in chain([self._moved(file)], neighbours))
            self._lenders[file] = next(filter(None, lenders), [])
        return [invocation for entry in self._lenders[file] if (invocation := _sound(entry))]

    def _sound_entries(self, names: Iterable[str]) -> list[_Entry]:
        return [entry for name in names for entry in self._entries[name] if _sound(entry)]

    def _moved(self, file: Path) -> list[str]:
        """Its paths in a database that was written elsewhere, as in a container or on Windows."""
        namesakes = (name for name in self._by_stem.get(_stem(file), ()) if not os.path.exists(name))
        ending = file.parts[::-1]
        shared = {name: len(os.path.commonprefix([ending, Path(name).parts[::-1]])) for name in namesakes}  # noqa: RUF071
        most = max([1, *shared.values()])
        return [name for name, count in shared.items() if count == most]

    def _neighbours(self, file: Path) -> Iterator[str]:
        """Those in the nearest folder come first, and among them a header's own source file."""
        for folder in file.parents:
            prefix = os.path.join(folder, "")
            yield from (name for name in self._by_stem.get(_stem(file), ()) if name.startswith(prefix))
            if prefix not in self._below:
                self._below[prefix] = [name for name in self._sources_first if name.startswith(prefix)]
            yield from self._below[prefix]

    @cached_property
    def _sources_first(self) -> list[str]:
        return sorted(self._entries, key=lambda name: not name.endswith(".c"))

    @cached_property
    def _by_stem(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for name in self._sources_first:
            found[_stem(name)].append(name)
        return found

    def toolchains(self) -> list[Invocation]:
        """One command for each choice of compiler and machine in its C files, any of which may include a header."""
        return [invocation for entry in self._one_of_each_kind if (invocation := _sound(entry))]

    @cached_property
    def _one_of_each_kind(self) -> Collection[_Entry]:
        sources = (each for name, entries in self._entries.items() if name.endswith(".c") for each in entries)
        kinds = {tuple(_MACHINE_WORD.findall(entry.line)): entry for entry in sources}
        return {(each.compiler, each.flags): entry for entry in kinds.values() if (each := _sound(entry))}.values()

    @property
    def files(self) -> Collection[str]:
        return self._entries.keys()

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(map(os.path.dirname, self._entries))

    @cached_property
    def included_sources(self) -> frozenset[str]:
        """The `.c` files that a command includes by force, or names in a macro."""
        named = re.compile(r"""(?:-include[ =]?|[-/]FI ?|[-/]D ?\w+=)[\\"'<]*([^\s"'<>]+\.c)\b""")
        lines = (entry.line for entries in self._entries.values() for entry in entries)
        return frozenset(_native(name, True) for line in lines for name in named.findall(line))

    @cached_property
    def redirected(self) -> frozenset[str]:
        """The names that a command tells the linker to take from elsewhere."""
        named = re.compile(r"-(?:wrap|defsym)(?:[=, ]|-Wl,|-Xlinker)+(\w+)")
        lines = (entry.line for entries in self._entries.values() for entry in entries)
        return frozenset(name for line in lines for name in named.findall(line))


def _stem(path: str | Path) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _sound(entry: _Entry) -> Invocation | None:
    with suppress(SettingsError):
        return entry.command.invocation()
    return None


def _is_entry(data: Any) -> bool:
    match data:
        case {"directory": str(folder), "file": str(name)} if "\0" in folder + name:
            return False
        case {"directory": str(), "file": str(), "arguments": arguments}:
            return isinstance(arguments, list)
        case {"directory": str(), "file": str(), "command": str()}:
            return True
    return False


def _may_build(data: Any, file: Path, base: Path) -> bool:
    """Whether a malformed entry may be meant for the file."""
    match data:
        case {"directory": str(folder), "file": str(name)}:
            return os.path.normpath(os.path.join(base, folder, name)) in (str(file), os.path.realpath(file))
    return bool(re.search(rf"(?<![\w.-]){re.escape(file.name)}(?![\w.])", repr(data)))
