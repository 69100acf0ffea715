"""What the standard headers declare, since they are never read. What the target leaves open is as on Linux."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.resources import files

from fuselens import ir
from fuselens.frontend.c import vectors
from fuselens.frontend.c.definitions import Definition, definition
from fuselens.frontend.c.lexing import tokens_of_line
from fuselens.frontend.c.macros import Macro, define

_NEVER_RETURN = frozenset(["abort", "exit", "_Exit", "_exit", "quick_exit", "longjmp", "siglongjmp"])
_DECLARED = re.compile(r"(\w+)(?:\(.*\)|\[.*\])?$")
_UNLISTED = {
    "errno.h": r"E[A-Z\d]+",
    "signal.h": r"SIG\w+|SA_\w+",
    "fenv.h": r"FE_\w+",
    "math.h": r"FP_\w+|M_\w+|MATH_\w+|MAXFLOAT|is(nan|inf|finite|normal)",
    "float.h": r"(FLT|DBL|LDBL|DECIMAL)_\w+",
    "limits.h": r"\w+_(MAX|MIN|BIT|WIDTH)",
    "stdint.h": r"(U?INT|SIZE|PTRDIFF|WCHAR|SIG_ATOMIC)\w*_(MAX|MIN|WIDTH)",
    "inttypes.h": r"(U?INT|SIZE|PTRDIFF)\w*_(MAX|MIN|WIDTH)|(PRI|SCN)\w+",
    "stdatomic.h": r"ATOMIC_\w+",
    "stdlib.h": r"((BIG|LITTLE)_ENDIAN|BYTE_ORDER)|alloca",
    "time.h": r"(CLOCK|TIME)_\w+",
    "fcntl.h": r"([OF]|AT|POSIX)_\w+",
    "stdio.h": r"L_\w+|P_tmpdir|\w+_MAX|SEEK_\w+|std(in|out|err)",
    "unistd.h": r"STD\w+_FILENO|[RWXF]_OK|SEEK_\w+",
    "pthread.h": r"(PTHREAD|SCHED|CPU|CLOCK)_\w+",
    "sched.h": r"(SCHED|CPU)_\w+",
    "dlfcn.h": r"RTLD_\w+",
    "complex.h": r"CMPLX[FL]?|imaginary",
    "stdalign.h": r"align(as|of)",
    "stdarg.h": r"va_\w+",
    "assert.h": r"static_assert",
    "alloca.h": r"alloca",
    "windows.h": r"min|max|WIN\w+",
    "sys": r"(MAP|PROT|MADV|SO|MSG|RLIMIT|RUSAGE|S|SYS)_\w+|(BIG|LITTLE)_ENDIAN|BYTE_ORDER|MIN|MAX|BSD",
}
"""Macros that a header may define on some systems, beyond those in library.txt."""
_SAME_EVERYWHERE = re.compile(r"(?!PATH_)\w*(CHAR|SHRT|INT|LONG|SIZE|PTRDIFF)\w*|FLT_\w+|true|false|EXIT_SUCCESS|__\w+")
"""Given the data model."""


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
    return (
        header in _sections() or vectors.is_header(header) or header.startswith(("sys/", "linux/", "netinet/", "arpa/"))
    )


@cache
def macros(section: str, model: ir.DataModel) -> tuple[Macro, ...]:
    section = "intrin.h" if section.endswith("intrin.h") else section
    lines = [line[1:].format_map(_sizes(model)) for line in _sections().get(section, []) if line[0] == "#"]
    if section == "tgmath.h":  # Its functions take their type from their arguments.
        generic = [
            name for name, line in declarations().items() if line.startswith("double") and f"{name}l" in declarations()
        ]
        lines += [f"{name}(...) ((generic_real_t){name}(__VA_ARGS__))" for name in generic]
    return tuple(macro for line in lines for part in line.split(" ; ") if (macro := define(part)))


@cache
def _sizes(model: ir.DataModel) -> dict[str, object]:
    def largest(bits: int, signed: bool, suffix: str = "") -> str:
        return f"{ir.Format(bits, signed).limits[1]:#x}{'' if signed else 'U'}{suffix}"

    short, address = model.int_bits < 32, "L" * (model.int_bits < model.pointer_bits == model.long_bits)
    return {
        "char_min": "(-128)" if model.char_signed else 0,
        "char_max": 127 if model.char_signed else 255,
        "int_bytes": model.int_bits // 8,
        "int_max": largest(model.int_bits, True),
        "unsigned_max": largest(model.int_bits, False),
        "long_max": largest(model.long_bits, True, "L"),
        "unsigned_long_max": largest(model.long_bits, False, "L"),
        "difference_max": largest(model.pointer_bits, True, address),
        "size_max": largest(model.pointer_bits, False, address),
        "uint16": "n##U" if short else "n",
        "int32": "n##L" if short else "n",
        "uint32": "n##UL" if short else "n##U",
    }


@cache
def varying_macros(section: str, models: tuple[ir.DataModel, ...]) -> frozenset[str]:
    """Those of a header's numbers that may have other values in the real build."""
    common = set.intersection(*({*macros(section, model)} for model in models))
    numbers = (macro for macro in macros(section, models[0]) if macro.numeric)
    return frozenset(each.name for each in numbers if each not in common or not _SAME_EVERYWHERE.fullmatch(each.name))


def may_define(headers: Iterable[str], name: str) -> bool:
    patterns = (_UNLISTED.get(header.partition("/")[0]) for header in headers)
    return any(pattern and re.fullmatch(pattern, name) for pattern in patterns)


@cache
def _numbers(model: ir.DataModel) -> dict[str, Macro]:
    return {
        macro.name: macro
        for name in _sections()
        if name.endswith(".h") and name != "tgmath.h"
        for macro in macros(name, model)
        if macro.numeric
    }


def number(name: str, model: ir.DataModel) -> Macro | None:
    """A header that is missing may well include a standard one."""
    return _numbers(model).get(name)


@cache
def declarations() -> dict[str, str]:
    parts = (part.strip() for line in _sections()["declarations"] for part in line.split(";"))
    lines = [variant for part in parts if part for variant in _precisions(part)]
    named = {found[1]: line for line in lines if (found := _DECLARED.search(line))}
    integers = filter(re.compile(r"(u?int(_least|_fast)\d+|u?int(ptr|max)|size|ptrdiff|wchar)_t").fullmatch, named)
    return named | {f"atomic_{name}": f"typedef _Atomic {name} atomic_{name}" for name in integers}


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
    line = declarations().get(name) or ((name.endswith("_t") or name.startswith("__m")) and vectors.declaration(name))
    return _definitions(line) if line else ()


@cache
def _definitions(line: str) -> tuple[Definition, ...]:
    return (definition(tokens_of_line(line), {}, False),)


def attributes(name: str) -> set[str]:
    return {"library", "noreturn"} if name in _NEVER_RETURN else {"library"}


_DECLARED_IN = {
    "stdint.h": re.compile(r"u?int(\d+|ptr|max|_(least|fast)\d+)_t"),
    "string.h": re.compile(
        r"r?index|ffs|b(zero|copy|cmp)|mem(c?cpy|move|set|cmp|chr)|strn?(len|cpy|cmp|cat|dup|casecmp)"
    ),
}

_ALSO_DECLARED_IN = {
    "math.h": re.compile(
        r"([jy][01n]|[lt]?gamma|drem|finite|significand|scalb|sincos|exp10|pow10|nan|nexttoward|isinf|isnan)[fl]?"
        r"|signgam|signbit|fpclassify|(float|double)_t"
    ),
    "stdlib.h": re.compile(
        r"s?rand(om|_r)?|[dejlmns]rand48|seed48|(init|set)state|l{0,2}div(_t)?|ato(f|i|ll?)|strto(f|d|ld|u?ll?)"
        r"|qsort|bsearch|system|(get|put|set|unset|clear)env|(at|on_|quick_)exit|(aligned_|v)alloc|posix_memalign"
        r"|[efg]cvt|mk[sd]?temp|realpath|p?select|u_?(int|long|short)|u_char|int(8|16|32|64)_t|(s?size|off|time|id|key)_t"
    ),
    "string.h": re.compile(r"str(r?chr|str|tok|sep|c?spn|pbrk|error|coll|xfrm|signal|lcpy|lcat)|stpn?cpy"),
    "stddef.h": re.compile(r"(wchar|max_align)_t"),
}
"""What C, POSIX or the usual libraries put there, beyond the names of `header_of`."""


def may_declare(header: str, name: str) -> bool:
    """Whether including the header may give the name a meaning."""
    return (
        header_of(name) == header
        or bool(header in _ALSO_DECLARED_IN and _ALSO_DECLARED_IN[header].fullmatch(name))
        or may_define([header], name)
        or any(macro.name == name for macro in macros(header, ir.LP64))
    )


def header_of(name: str) -> str | None:
    """The header that declares one of the names that numeric code commonly uses."""
    if name in ("size_t", "ptrdiff_t"):
        return "stddef.h"
    if re.fullmatch(r"l{0,2}abs|[mc]alloc|realloc|free|abort|exit", name):
        return "stdlib.h"
    known = declarations()
    stems = (stem for stem in (name, name[:-1]) if name in known and {stem, f"{stem}f", f"{stem}l"} <= known.keys())
    if any("_Complex" not in known[stem] for stem in stems):
        return "math.h"
    return next((header for header, pattern in _DECLARED_IN.items() if pattern.fullmatch(name)), None)


@cache
def _homes(model: ir.DataModel) -> dict[Macro, str]:
    headers = ("stddef.h", "stdbool.h", "assert.h", "limits.h", "stdint.h", "float.h", "math.h")
    return {macro: header for header in headers for macro in macros(header, model)}


def header_of_macro(macro: Macro, model: ir.DataModel) -> str | None:
    """As `header_of`. A macro of the user's with the same name has none."""
    return _homes(model).get(macro)


@cache
def every_macro(model: ir.DataModel) -> frozenset[Macro]:
    return frozenset(macro for name in _sections() if name != "tgmath.h" for macro in macros(name, model))


def clashes(declared: Collection[str]) -> dict[str, str]:
    """The headers that would declare one of these names again, each with such a name."""
    return {header: name for header, pattern in _DECLARED_IN.items() for name in filter(pattern.fullmatch, declared)}
