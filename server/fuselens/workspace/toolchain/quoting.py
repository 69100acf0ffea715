"""Splits a command, or a response file, into arguments."""

import re

# As the specification of compilation databases has it, only `"` and `\` are special. Meson and Bear put whole
# arguments between apostrophes all the same, and read by the specification those would mean nothing to a compiler.
_POSIX_WORD = re.compile(
    r"""'(?P<whole>(?!\s)(?:[^']|'"'"'|'\\'')*)'(?!\S)"""
    r"""|(?>(?:[^\s"\\]+|\\.?|"(?>(?:[^"\\]|\\.)*)")+)|(?P<open>")""",
    re.DOTALL,
)
_POSIX_PART = re.compile(r'\\(.)|"((?:[^"\\]|\\.)*)"', re.DOTALL)
_WINDOWS_WORD = re.compile(r'(?>(?:[^\s"\\]+|\\[\\"]?|"(?>(?:[^"\\]|\\.)*)")+)|(?P<open>")', re.DOTALL)
_GCC_WORD = re.compile(
    r"""(?>(?:[^\s"'\\]+|\\.?|"(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^'\\]|\\.)*)')+)|(?P<open>["'])""", re.DOTALL
)
_GCC_PART = re.compile(r"""\\(.)|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""", re.DOTALL)


def split_posix(command: str) -> list[str]:
    """Raises `ValueError`, as do the others."""

    def unquoted(part: re.Match[str]) -> str:
        return part[1] or re.sub(r'\\(["\\$`])', r"\1", part[2])

    return [
        _POSIX_PART.sub(unquoted, word[0]) if word["whole"] is None else re.sub(r"""'"'"'|'\\''""", "'", word["whole"])
        for word in _words(_POSIX_WORD, command)
    ]


def split_windows(command: str) -> list[str]:
    """A backslash is special only before a quotation mark."""

    def unquoted(run: re.Match[str]) -> str:
        pairs, is_escaped = divmod(len(run[1]), 2)
        return "\\" * pairs + '"' * is_escaped

    return [re.sub(r'(\\*)"', unquoted, word[0]) for word in _words(_WINDOWS_WORD, command)]


def split_response_file(text: str) -> list[str]:
    """As gcc and clang read one: apostrophes quote too."""

    def unquoted(part: re.Match[str]) -> str:
        return part[1] or re.sub(r"(?s)\\(.)", r"\1", part[2] or part[3] or "")

    return [_GCC_PART.sub(unquoted, word[0]) for word in _words(_GCC_WORD, text)]


def _words(form: re.Pattern[str], text: str) -> list[re.Match[str]]:
    words = list(form.finditer(text))
    if any(word["open"] for word in words):
        raise ValueError("no closing quotation")
    return words
