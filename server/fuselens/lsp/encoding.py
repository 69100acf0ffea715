"""A file's diagnostics as JSON text. An edit at most moves the other functions' findings, so their text is kept."""

import json
import re

from fuselens.lsp.convert import Places
from fuselens.lsp.protocol import Encoded
from fuselens.rules.rule import Finding
from fuselens.workspace.results import Placed

_LINE = re.compile(r'\{"line":(\d+)')
"""It cannot match inside a string, where quotes are escaped."""
_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Entry:
    """One finding's text, wherever its function stands."""

    __slots__ = ("_finding", "_first_line", "_lines", "_template", "_text")

    def __init__(self, finding: Finding, text: str, first_line: int) -> None:
        self._finding = finding  # Kept alive, so that the `id` in the entry's key is not used again.
        self._text, self._first_line = text, first_line
        parts = _LINE.split(text.replace("%", "%%"))
        self._template = '{"line":%d'.join(parts[::2])
        self._lines = [int(line) - first_line for line in parts[1::2]]

    def text(self, first_line: int) -> str:
        if first_line != self._first_line:
            self._first_line = first_line
            self._text = self._template % tuple([first_line + line for line in self._lines])
        return self._text


class DiagnosticEncoder:
    def __init__(self) -> None:
        self._entries: dict[object, _Entry] = {}

    def encode(self, places: Places, findings: list[Placed]) -> Encoded:
        before, self._entries, texts = self._entries, {}, []
        for placed in findings:
            line, column = places.text.position(placed.base, places.encoding)
            key = id(placed.finding), id(placed.level), column
            entry = before.get(key) or _Entry(placed.finding, _compact(places.diagnostic(placed)), line)
            self._entries[key] = entry
            texts.append(entry.text(line))
        return Encoded(texts)
