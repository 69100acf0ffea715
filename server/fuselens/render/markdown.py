"""Markdown in which the user's text stays text."""

import re
from collections.abc import Callable

_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|~&#!$]")
_ESCAPE_CODE_OR_LINK = re.compile(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)|\]\(offset:(\d+)\)")


def escape(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def prose(message: str) -> str:
    """A message of plain text with code in backticks."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape(message)
    return "".join(code(part) if odd % 2 else _PUNCTUATION.sub(r"\\\g<0>", part) for odd, part in enumerate(parts))


def link(label: str, offset: int) -> str:
    """A link to an offset in the function; `label` is Markdown already."""
    return f"[{label}](offset:{offset})"


def resolve_links(markdown: str, address: Callable[[int], str]) -> str:
    return _ESCAPE_CODE_OR_LINK.sub(lambda found: f"]({address(int(found[2]))})" if found[2] else found[0], markdown)
