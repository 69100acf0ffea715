"""Cuts a pseudocode file into units: each named block, and each run of statements outside them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.outline import BuildFlags, Note, Outline
from fuselens.frontend.pseudocode.parsing import Parsed
from fuselens.frontend.pseudocode.program import NAMED_BLOCKS, lower_program
from fuselens.frontend.pseudocode.recovery import OMITTED, parse_with_recovery
from fuselens.limits import LimitExceeded

MAX_FILE_CHARACTERS = 8_000_000
_REST_OF_LINE = re.compile(rf"{OMITTED}*(?:[ \t;]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z))?")


@dataclass(frozen=True, slots=True)
class PseudocodeUnit:
    name: str
    text: str
    mended: str
    """The text with its syntax errors left out."""

    @property
    def key(self) -> bytes:
        return blake2b(ascii((self.name, self.text, self.mended)).encode(), digest_size=16).digest()

    def lower(self, text: str | None = None) -> ir.Function:
        parsed, _ = parse_with_recovery(self.mended if text is None else text)
        return lower_program(self.name, self.text if text is None else text, parsed)[0]


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    span: ir.Span
    nodes: list[Node]


class PseudocodeReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._notes: dict[PseudocodeUnit, list[Note]] = {}

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        parsed, notes = parse_file(text)
        units = [
            (part.span.start, PseudocodeUnit(part.name, text[slice(*part.span)], parsed.text[slice(*part.span)]))
            for part in sections(parsed)
        ]
        self._notes = {unit: self._notes[unit] if unit in self._notes else _notes_of(unit) for _, unit in units}
        notes += [replace(note, span=note.span.shifted(at)) for at, unit in units for note in self._notes[unit]]
        names = frozenset(unit.name for _, unit in units)
        return Outline(units, notes=sorted(notes, key=lambda note: note.span), exposed=names)


def parse_file(text: str) -> tuple[Parsed, list[Note]]:
    if len(text) > MAX_FILE_CHARACTERS:
        raise LimitExceeded(f"the file has more than {MAX_FILE_CHARACTERS:,} characters")
    return parse_with_recovery(text)


def sections(parsed: Parsed) -> Iterator[Section]:
    """Each takes in the indentation of its first line and the rest of its last. A repeated name gets a number."""
    seen: Counter[str] = Counter()
    items = (node for node in parsed.root.named_children if node.type != "comment")
    for block, group in groupby(items, key=lambda node: node if node.type in NAMED_BLOCKS else None):
        nodes = list(group)
        written = block and block.child_by_field_name("name")
        name = parsed.text_of(written) if written else block.children[0].type if block else "program"
        seen[name] += 1
        start = _with_indentation(parsed.text, parsed.span(nodes[0]).start)
        rest = _REST_OF_LINE.match(parsed.text, parsed.span(nodes[-1]).end)
        assert rest
        yield Section(f"{name}_{seen[name]}" if seen[name] > 1 else name, ir.Span(start, rest.end()), nodes)


def _with_indentation(text: str, start: int) -> int:
    at = start
    while at and text[at - 1] in " \t\u00a0":
        at -= 1
    return at if not at or text[at - 1] in "\r\n\ufeff" else start


def _notes_of(unit: PseudocodeUnit) -> list[Note]:
    try:
        return lower_program(unit.name, unit.text, Parsed(unit.mended))[1]
    except LimitExceeded:
        return []  # Lowering it for analysis reports the limit.
