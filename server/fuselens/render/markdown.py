"""Markdown in which the user's text stays text."""

import re
from collections.abc import Callable

_Replacement = Callable[[re.Match[str]], str]
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|~&#!$]")
_ESCAPE_CODE_OR_LINK = re.compile(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)|\]\(offset:(-?\d+)\)")
_FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)\n?^\1$", re.MULTILINE | re.DOTALL)
_INLINE = re.compile(
    r"\\(?P<escaped>[^\w\s]|_)|(?P<fence>`+)(?!`)(?P<code>.*?)(?<!`)(?P=fence)(?!`)"
    r"|\[(?P<label>(?>(?:\\.|`[^`]*`|[^\\`\[\]])*))\]\([^()\s]*\)|\*",
    re.DOTALL,
)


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


def without_links(markdown: str) -> str:
    """Each link gives way to its label."""
    return _outside_fences(markdown, lambda found: found["label"] or found[0], lambda fenced: fenced[0])


def plain(markdown: str) -> str:
    """For a reader that shows text as it is. Code keeps its backticks, as in a finding's message."""

    def shown(found: re.Match[str]) -> str:
        return found[0] if found["fence"] else found["escaped"] or plain(found["label"] or "")

    return _outside_fences(markdown, shown, lambda fenced: fenced[2])


def _outside_fences(markdown: str, inline: _Replacement, block: _Replacement) -> str:
    pieces, done = [], 0
    for fenced in _FENCED.finditer(markdown):
        pieces += [_INLINE.sub(inline, markdown[done : fenced.start()]), block(fenced)]
        done = fenced.end()
    return "".join(pieces) + _INLINE.sub(inline, markdown[done:])
