"""What a pragma's text says about the code after it."""

import re

from fuselens.frontend.c.lexing import WORD

_CONSTRUCT = re.compile(
    r"""omp\ (?!barrier|flush|taskwait|taskyield|threadprivate|cancel|declare|begin|end|requires|depobj|scan|error
              |nothing|allocate|interop|target\ (?:update|enter|exit)|ordered\ (?:depend|doacross))
      | acc\ (?!update|wait|enter|exit|declare|cache|routine|init|shutdown|set)
      | GCC\ (?:ivdep|unroll|novector) | clang\ loop | _CRI | MUST_ITERATE | PROB_ITERATE
      | (?i:(?:no)?(?:ivdep|unroll|unroll_and_jam|simd|vector|fusion|parallel|swp|loop|loop_count|simd_for)\b)""",
    re.VERBOSE,
)


def owns_statement(text: str) -> bool:
    return _CONSTRUCT.match(text) is not None


def clause_words(text: str) -> list[str]:
    """The names inside parentheses, among which are the variables that it names."""
    words, depth = [], 0
    for piece in re.split(r"([()])", text):
        depth += (piece == "(") - (piece == ")")
        words += WORD.findall(piece) if depth > 0 else []
    return words
