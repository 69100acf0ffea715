"""What the standard headers declare, since they are never read. Values are those of Linux on LP64."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from fuselens.frontend.c.definitions import Definition, definition
from fuselens.frontend.c.lexing import tokens_of_line
from fuselens.frontend.c.macros import Macro, define

_NEVER_RETURN = frozenset(["abort", "exit", "_Exit", "_exit", "quick_exit", "longjmp", "siglongjmp"])
_DECLARED = re.compile(r"(\w+)(?:\(.*\)|\[.*\])?$")


@cache
def _sections() -> dict[str, list[str]]:
    """The lines of library.txt, under each of the names in their section's heading."""
    sections: dict[str, list[str]] = {}
    names: list[str] = []
    for line in files(__package__).joinpath("library.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            names = line.strip("[]").split()
        for name in names:
            sections.setdefault(name, []).extend([line] if line and line[0] not in "[/" else [])
    return sections


def is_standard(header: str) -> bool:
    return header in _sections() or header.startswith(("sys/", "linux/", "netinet/", "arpa/"))


@cache
def macros(section: str) -> tuple[Macro, ...]:
    lines = [line[1:] for line in _sections().get(section, []) if line[0] == "#"]
    if section == "tgmath.h":  # Its functions take their type from their arguments.
        generic = [
            name for name, line in declarations().items() if line.startswith("double") and f"{name}l" in declarations()
        ]
        lines += [f"{name}(...) ((generic_real_t){name}(__VA_ARGS__))" for name in generic]
    return tuple(macro for line in lines for part in line.split(" ; ") if (macro := define(part)))


@cache
def _numbers() -> dict[str, Macro]:
    return {
        macro.name: macro
        for name in _sections()
        if name.endswith(".h") and name != "tgmath.h"
        for macro in macros(name)
        if macro.numeric
    }


def number(name: str) -> Macro | None:
    """A header that is missing may well include a standard one."""
    return _numbers().get(name)


@cache
def declarations() -> dict[str, str]:
    parts = (part.strip() for line in _sections()["declarations"] for part in line.split(";"))
    lines = [variant for part in parts if part for variant in _precisions(part)]
    return {found[1]: line for line in lines if (found := _DECLARED.search(line))}


def _precisions(line: str) -> Iterator[str]:
    """`a|b(...)` declares two functions, and one that mentions REAL comes in three precisions."""
    found = re.fullmatch(r"(.*?)([\w|]+)(\(.*\))?", line)
    if not found:
        yield line
        return
    variants = {"": "double", "f": "float", "l": "long double"} if "REAL" in line else {"": ""}
    for name in found[2].split("|"):
        for suffix, real in variants.items():
            yield f"{found[1]}{name}{suffix}{found[3] or ''}".replace("REAL", real)


def definitions(name: str) -> tuple[Definition, ...]:
    line = declarations().get(name)
    return _definitions(line) if line else ()


@cache
def _definitions(line: str) -> tuple[Definition, ...]:
    return (definition(tokens_of_line(line), {}, False),)


def attributes(name: str) -> set[str]:
    return {"library", "noreturn"} if name in _NEVER_RETURN else {"library"}
