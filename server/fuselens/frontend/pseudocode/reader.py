"""Cuts a pseudocode file into units: each named block, and each run of statements outside them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.outline import BuildFlags, Note, Outline
from fuselens.frontend.pseudocode.linking import Footprint, Links, footprint, link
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
    links: Links = field(default_factory=Links)

    @property
    def key(self) -> bytes:
        return blake2b(ascii((self.name, self.text, self.mended, self.links)).encode(), digest_size=16).digest()

    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    def lower(self, text: str | None = None) -> ir.Function:
        parsed, _ = parse_with_recovery(self.mended if text is None else text)
        return lower_program(self.name, self.text if text is None else text, parsed, self.links)[0]


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    span: ir.Span
    nodes: list[Node]


@dataclass(frozen=True, slots=True)
class _Survey:
    notes: list[Note]
    footprint: Footprint


class PseudocodeReader:
    def __init__(self, path: Path) -> None:
        self._surveys: dict[PseudocodeUnit, _Survey] = {}

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        parsed, notes = parse_file(text)
        parts = list(sections(parsed))
        alone = [PseudocodeUnit(part.name, text[slice(*part.span)], parsed.text[slice(*part.span)]) for part in parts]
        self._surveys = {unit: self._surveys.get(unit) or _survey(unit) for unit in alone}
        links = link([survey.footprint for survey in self._surveys.values()])
        units = []
        for part, unit, own_links in zip(parts, alone, links, strict=True):
            units.append((part.span.start, replace(unit, links=own_links)))
            notes += [replace(note, span=note.span.shifted(part.span.start)) for note in self._surveys[unit].notes]
        names = frozenset(unit.name for unit in alone)
        return Outline(units, notes=sorted(notes, key=lambda note: note.span), exposed=names)


def parse_file(text: str) -> tuple[Parsed, list[Note]]:
    if len(text) > MAX_FILE_CHARACTERS:
        raise LimitExceeded(f"the file has more than {MAX_FILE_CHARACTERS:,} characters")
    return parse_with_recovery(text)


def sections(parsed: Parsed) -> Iterator[Section]:
    """Each takes in the indentation of its first line and the rest of its last. A repeated name gets a number."""
    repeats: Counter[str] = Counter()
    taken = set()
    items = (node for node in parsed.root.named_children if node.type != "comment")
    for block, group in groupby(items, key=lambda node: node if node.type in NAMED_BLOCKS else None):
        nodes = list(group)
        written = block and block.child_by_field_name("name")
        name = stem = parsed.text_of(written) if written else block.children[0].type if block else "program"
        while name in taken:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        taken.add(name)
        start = _with_indentation(parsed.text, parsed.span(nodes[0]).start)
        rest = _REST_OF_LINE.match(parsed.text, parsed.span(nodes[-1]).end)
        assert rest
        yield Section(name, ir.Span(start, rest.end()), nodes)


def _with_indentation(text: str, start: int) -> int:
    at = start
    while at and text[at - 1] in " \t\u00a0":
        at -= 1
    return at if not at or text[at - 1] in "\r\n\ufeff" else start


def _survey(unit: PseudocodeUnit) -> _Survey:
    parsed = Parsed(unit.mended)
    try:
        function, notes = lower_program(unit.name, unit.text, parsed, Links())
    except LimitExceeded:
        return _Survey([], Footprint(unit.name, acts=True))  # Lowering it for analysis reports the limit.
    is_code = all(node.type not in ("graph_block", "postfix_block") for node in parsed.root.named_children)
    return _Survey(notes, footprint(function) if is_code else Footprint())
