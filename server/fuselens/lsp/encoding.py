"""A file's diagnostics as JSON text. An edit at most moves the other functions' findings, so their text is kept."""

import json
import re
from typing import NamedTuple

from fuselens.lsp.convert import Places
from fuselens.lsp.protocol import Encoded
from fuselens.rules.rule import Finding
from fuselens.workspace.revision import Placed

_LINE = re.compile(r'(?<=\{"line":)\d+')
"""It cannot match inside a string, where quotes are escaped."""


class _Entry(NamedTuple):
    finding: Finding
    """Kept alive, so that the `id` in the entry's key is not used again."""
    line: int
    """Where its function started."""
    text: str

    def moved_to(self, line: int) -> "_Entry":
        return _Entry(self.finding, line, _LINE.sub(lambda found: str(int(found[0]) + line - self.line), self.text))


class DiagnosticEncoder:
    def __init__(self) -> None:
        self._entries: dict[object, _Entry] = {}

    def encode(self, places: Places, findings: list[Placed]) -> Encoded:
        before, self._entries, texts = self._entries, {}, []
        for placed in findings:
            line, column = places.text.position(placed.base, places.encoding)
            key = id(placed.finding), placed.level, column
            if (entry := before.get(key)) is None:
                entry = _Entry(placed.finding, line, json.dumps(places.diagnostic(placed), separators=(",", ":")))
            elif entry.line != line:
                entry = entry.moved_to(line)
            self._entries[key] = entry
            texts.append(entry.text)
        return Encoded(texts)
