"""A file's diagnostics as JSON text. An edit at most moves the other functions' findings, so their text is kept."""

import json
import re
from typing import NamedTuple

from fuselens.lsp.convert import Places
from fuselens.lsp.protocol import Encoded
from fuselens.rules.rule import Finding
from fuselens.workspace.revision import Placed

_LINE = re.compile(r'\{"line":(\d+)')
"""It cannot match inside a string, where quotes are escaped."""
_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Entry(NamedTuple):
    finding: Finding
    """Kept alive, so that the `id` in the entry's key is not used again."""
    template: str
    lines: tuple[int, ...]
    """For the template's gaps, counted from the start of the function."""

    @classmethod
    def of(cls, finding: Finding, text: str, first_line: int) -> "_Entry":
        parts = _LINE.split(text.replace("%", "%%"))
        return cls(finding, '{"line":%d'.join(parts[::2]), tuple([int(line) - first_line for line in parts[1::2]]))

    def text(self, first_line: int) -> str:
        return self.template % tuple([first_line + line for line in self.lines])


class DiagnosticEncoder:
    def __init__(self) -> None:
        self._entries: dict[object, _Entry] = {}

    def encode(self, places: Places, findings: list[Placed]) -> Encoded:
        before, self._entries, texts = self._entries, {}, []
        for placed in findings:
            line, column = places.text.position(placed.base, places.encoding)
            key = id(placed.finding), placed.level, column
            if (entry := before.get(key)) is None:
                entry = _Entry.of(placed.finding, _compact(places.diagnostic(placed)), line)
            self._entries[key] = entry
            texts.append(entry.text(line))
        return Encoded(texts)
