"""The compiler options that a file sets for itself, as with `#pragma GCC target("fma")`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from fuselens import ir

_PRAGMA = re.compile(r"GCC\s+(target|optimize)\b|clang\s+(fp|attribute)\b")
_ATTRIBUTE = re.compile(r"\b_*(target|target_clones|optimize)_*\s*\(\s*\"")
_PACK = re.compile(r"pack\b")
_NO_CONTRACTION = re.compile(r"contract\W+(off|on)\b")


def with_own_options(target: ir.Target, pragmas: Collection[str], prototypes: Iterable[str]) -> ir.Target:
    """They count for the whole file, and only where they let the compiler do more."""
    asked = [*filter(_PRAGMA.match, pragmas), *filter(_ATTRIBUTE.search, prototypes)]
    return replace(
        target,
        contracts=target.contracts or any(not _NO_CONTRACTION.search(text) for text in asked),
        strict_aliasing=target.strict_aliasing and not any("no-strict-aliasing" in text for text in asked),
        wraps=target.wraps or any("wrapv" in text for text in asked),
        packs=target.packs or any(map(_PACK.match, pragmas)),
    )
