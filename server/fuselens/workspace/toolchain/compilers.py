"""Recognises a compiler by its name, and spells its flags as gcc does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum


class Family(Enum):
    GCC = "gcc"
    CLANG = "clang"
    GNU = "cc"
    """One of those two."""
    ARMCLANG = "armclang"
    CL = "cl"
    CLANG_CL = "clang-cl"
    UNKNOWN = "unknown"

    @property
    def is_clang(self) -> bool:
        return self in (Family.CLANG, Family.ARMCLANG, Family.CLANG_CL)

    @property
    def is_microsoft(self) -> bool:
        return self in (Family.CL, Family.CLANG_CL)


@dataclass(frozen=True)
class Compiler:
    name: str = ""
    """Empty where only flags are given."""
    family: Family = Family.UNKNOWN
    prefix: str = ""
    """The triple in a cross compiler's name."""
    version: int | None = None


_LAUNCHERS = re.compile(r"(s?ccache|distcc|icecc|buildcache|gomacc|pump|env|nice|time|xcrun)(\.exe)?|\w+=.*")
_NAME = re.compile(
    r"(?:(.+?)-)??(clang-cl|armclang|clang(?:\+\+)?|gcc|g\+\+|cc|c\+\+)(?:-?(?:mp-)?(\d+)[\d.]*)?(?:-posix|-win32)?"
)
_FAMILIES = {family.value: family for family in Family} | {"g++": Family.GCC, "c++": Family.GNU}
_CL_MACHINES = {"x64": "x86_64", "amd64": "x86_64", "x86": "i686", "arm64": "aarch64", "arm": "arm"}

_WITH_OPERAND = re.compile(r"-(o|x|M[FTQJ]|Xlinker|Xassembler|mllvm|isysroot|-sysroot|include-pch)")
_PATHS_AND_MACROS = "-iquote|-isystem(?!-)|-idirafter|-imacros|-include(?!-pch)|-I|-D|-U"
_SYNONYMS = {
    "--include-directory-after": "-idirafter",
    "--include-directory": "-I",
    "--include": "-include",
    "--imacros": "-imacros",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--std": "-std",
    "-target": "--target",
    "--target": "--target",
    "-arch": "-arch",
}
_GCC_FLAG = re.compile(rf"(?:({_PATHS_AND_MACROS})|({'|'.join(_SYNONYMS)})(?![\w-])=?)\s*(.*)", re.DOTALL)

# A Unix path may start like one of cl's flags, so their operands are checked.
_CL_FLAG = re.compile(
    r"[-/](?:(D)\s*(\w+(?:[=#(].*)?|)|(U)\s*(\w*)|(FI|imsvc|external:I|I(?!.*\.(?:c|cc|cpp|cxx|obj)$))\s*(.*))",
    re.DOTALL,
)
_CL_NAMES = {"D": "-D", "U": "-U", "I": "-I", "FI": "-include", "imsvc": "-isystem", "external:I": "-isystem"}
_CL_SWITCHES = {
    "J": "-funsigned-char",
    "TP": "-TP",
    "u": "-undef",
    "fp:fast": "-ffp-model=fast",
    "fp:precise": "-ffp-model=precise",
    "fp:strict": "-ffp-model=strict",
    "std:c11": "-std=gnu11",
    "std:c17": "-std=gnu17",
    "std:clatest": "-std=gnu2x",
    "openmp": "-fopenmp",
    "openmp:llvm": "-fopenmp",
    "openmp:experimental": "-fopenmp",
    "openmp-": "-fno-openmp",
}

Flag = tuple[str, str]
"""A name and its value, which may be empty: `("-march", "native")`, `("-I", "include")`, `("-O2", "")`."""


def recognise(arguments: Sequence[str]) -> tuple[Compiler, Sequence[str]]:
    """The compiler behind any launchers, and its own arguments."""
    names = (re.split(r"[/\\]", word)[-1] if not re.match(r"\w+=", word) else word for word in arguments)
    at, name = next(((at, name) for at, name in enumerate(names) if not _LAUNCHERS.fullmatch(name.lower())), (0, ""))
    is_named = name and not arguments[at].startswith(("-", "@"))
    compiler, rest = (_named(name, arguments[at]), arguments[at + 1 :]) if is_named else (Compiler(), arguments[at:])
    return replace(compiler, family=Family.CLANG_CL) if "--driver-mode=cl" in rest else compiler, rest


def _named(name: str, path: str) -> Compiler:
    stem = re.sub(r"\.(exe|cmd|bat)$", "", name.lower())
    if stem == "cl":
        # Each machine has its own cl, in a folder such as Hostx64/arm64.
        folder = re.split(r"[/\\_]", f"/{path.lower()}")[-2]
        return Compiler(name, Family.CL, f"{_CL_MACHINES[folder]}-pc-windows-msvc" if folder in _CL_MACHINES else "")
    if not (found := _NAME.fullmatch(stem)):
        return Compiler(name)
    family = _FAMILIES.get(found[2], Family.CLANG)
    return Compiler(name, family, found[1] or "", int(found[3]) if found[3] and len(found[3]) < 3 else None)


def flags_of(compiler: Compiler, arguments: Iterable[str]) -> Iterator[Flag]:
    words, is_microsoft = _unwrapped(arguments), compiler.family.is_microsoft
    for word in words:
        if word == "--" or (is_microsoft and word[1:] == "link"):
            return
        if _WITH_OPERAND.fullmatch(word) and not (is_microsoft and word == "-MT"):  # There it names a runtime.
            next(words, "")
        elif is_microsoft and (found := _CL_FLAG.fullmatch(word)):
            name, value = (group for group in found.groups() if group is not None)
            value = value or next(words, "")
            yield _CL_NAMES[name], re.sub(r"^(\w+)#", r"\1=", value) if name == "D" else value
        elif is_microsoft and word[1:].startswith("arch:"):
            yield "/arch", word[6:].upper()
        elif found := _GCC_FLAG.fullmatch(word):
            yield found[1] or _SYNONYMS[found[2]], found[3] or next(words, "")
        elif (word := _CL_SWITCHES.get(word[1:], word) if is_microsoft else word).startswith("-"):
            name, _, value = word.partition("=")
            yield name, value


def _unwrapped(arguments: Iterable[str]) -> Iterator[str]:
    for argument in arguments:
        if argument.startswith("-Wp,"):
            yield from argument.split(",")[1:]
        elif argument.startswith(("/clang:", "-clang:")):
            yield argument.partition(":")[2]
        elif argument not in ("-Xclang", "-Xpreprocessor"):
            yield argument


class Flags(tuple[Flag, ...]):
    """Of flags that contradict each other, the last one wins."""

    def last(self, *names: str) -> str | None:
        return next((name for name, _ in reversed(self) if name in names), None)

    def values(self, name: str) -> list[str]:
        return [value for each, value in self if each == name]

    def value(self, name: str) -> str:
        return next(reversed(self.values(name)), "")

    def switch(self, feature: str) -> bool | None:
        """`-fFEATURE` against `-fno-FEATURE`."""
        last = self.last(f"-f{feature}", f"-fno-{feature}")
        return None if last is None else last == f"-f{feature}"

    @property
    def optimisation(self) -> str:
        """What follows `-O`."""
        return next((name[2:] or "1" for name, _ in reversed(self) if re.fullmatch(r"-O(\d*|[sgz]|fast)", name)), "0")
