"""Cuts a pseudocode file into units: each named block, and each run of statements outside them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.outline import BuildFlags, Note, Outline
from fuselens.frontend.pseudocode.linking import Footprint, Links, footprint, link
from fuselens.frontend.pseudocode.listing.respelling import Habits, Listing
from fuselens.frontend.pseudocode.listing.scanning import Kind, has_percent_comments
from fuselens.frontend.pseudocode.parsing import Parsed, parse
from fuselens.frontend.pseudocode.program import NAMED_BLOCKS, lower_program
from fuselens.frontend.pseudocode.recovery import OMITTED, parse_with_recovery
from fuselens.limits import LimitExceeded

MAX_FILE_CHARACTERS = 8_000_000
_NUMBERED = re.compile(r"(?:\A|[\r\n])\W{0,8}?[0-9]+[ \t]*:")
_REST_OF_LINE = re.compile(rf"{OMITTED}*(?:[ \t;]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z))?")


@dataclass(frozen=True, slots=True)
class PseudocodeUnit:
    name: str
    text: str
    mended: str
    """The text with its syntax errors left out."""
    links: Links = field(default_factory=Links)
    habits: Habits | None = None
    """How to read it, if it is part of a listing. It is then mended as it is read."""

    @property
    def key(self) -> bytes:
        parts = self.name, self.text, self.mended, self.links, self.habits
        return blake2b(ascii(parts).encode(), digest_size=16).digest()

    @property
    def listing(self) -> Listing | None:
        return _listing(self.text, self.habits) if self.habits else None

    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    def lower(self, text: str | None = None) -> ir.Function:
        return self.lower_with_notes(text)[0]

    def lower_with_notes(self, text: str | None = None, is_linked: bool = True) -> tuple[ir.Function, list[Note]]:
        if listing := self.listing:
            listing = listing if text is None else Listing(text, listing.draft_habits)
            parsed, errors = listing.parse()
            stated = replace(listing.stated, names_sizes=is_linked and not listing.habits.is_plain)
            shown = listing.without_numbers()
            function, notes = lower_program(self.name, shown, parsed, self.links, not errors, stated)
            return function, errors + notes
        parsed, _ = parse_with_recovery(self.mended if text is None else text)
        text = self.text if text is None else text
        return lower_program(self.name, text, parsed, self.links, parsed.text == text)


_listing = lru_cache(maxsize=16)(Listing)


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
        parsed, notes, listing = parse_file(text)
        parts = list(sections(parsed))
        if listing:
            parts = _with_prose(parts, listing)
            alone = [_unit_of(listing, part) for part in parts]
            read_again = [part.span for part, unit in zip(parts, alone, strict=True) if unit.habits]
            notes = [note for note in notes if not any(span.overlaps(note.span) for span in read_again)]
        else:
            alone = [PseudocodeUnit(one.name, text[slice(*one.span)], parsed.text[slice(*one.span)]) for one in parts]
        self._surveys = {
            unit: self._surveys.get(unit) or _survey(unit, part) for part, unit in zip(parts, alone, strict=True)
        }
        links = link([survey.footprint for survey in self._surveys.values()])
        units = []
        for part, unit, own_links in zip(parts, alone, links, strict=True):
            units.append((part.span.start, replace(unit, links=own_links)))
            notes += [replace(note, span=note.span.shifted(part.span.start)) for note in self._surveys[unit].notes]
        names = frozenset(unit.name for unit in alone)
        return Outline(units, notes=sorted(notes, key=lambda note: note.span), exposed=names)


def parse_file(text: str) -> tuple[Parsed, list[Note], Listing | None]:
    parsed, listing = recognise(text)
    if listing:
        return *listing.parse(), listing
    return (parsed, [], None) if parsed else (*parse_with_recovery(text), None)


def recognise(text: str) -> tuple[Parsed | None, Listing | None]:
    """The tree, if the grammar accepts the text, and the listing, if the text uses any form of one."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise LimitExceeded(f"the file has more than {MAX_FILE_CHARACTERS:,} characters")
    parsed = parse(text)
    if parsed and not _NUMBERED.search(text):
        return parsed, None
    listing = Listing(text, Habits(is_plain=True) if parsed else Habits(percent=has_percent_comments(text)))
    return parsed, listing if listing.edits else None


def _with_prose(parts: list[Section], listing: Listing) -> list[Section]:
    """Prose between two programs belongs to the first if it touches that one alone, and otherwise to the second."""
    spans, starts = [part.span for part in parts], [part.span.start for part in parts]
    for line in listing.lines if parts else ():
        at = bisect_right(starts, line.code.start)
        if not (line.kind is Kind.PROSE or line in listing.remarks) or (at and line.code.start < spans[at - 1].end):
            continue
        is_opening = re.match(r"(?i)algorithm|input|require|data", line.words) or at == 0
        if at == len(parts) or (not is_opening and line.span.start == spans[at - 1].end):
            ending = ir.LINE_END.match(listing.text, line.span.end)
            spans[at - 1] = ir.Span(spans[at - 1].start, ending.end() if ending else line.span.end)
        else:
            spans[at] = ir.Span(min(spans[at].start, line.span.start), spans[at].end)
    return [replace(part, span=span) for part, span in zip(parts, spans, strict=True)]


def _unit_of(listing: Listing, part: Section) -> PseudocodeUnit:
    text, kind = listing.text[slice(*part.span)], part.nodes[0].type
    if listing.habits.is_plain and not _NUMBERED.search(text):
        return PseudocodeUnit(part.name, text, text)
    return PseudocodeUnit(part.name, text, "", habits=replace(listing.habits, is_run=kind != "procedure"))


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
        start = _with_indentation(parsed.text, parsed.own_span(nodes[0]).start)
        rest = _REST_OF_LINE.match(parsed.text, parsed.own_span(nodes[-1]).end)
        assert rest
        yield Section(name, parsed.whole(ir.Span(start, rest.end())), nodes)


def _with_indentation(text: str, start: int) -> int:
    at = start
    while at and text[at - 1] in " \t\u00a0":
        at -= 1
    return at if not at or text[at - 1] in "\r\n\ufeff" else start


def _survey(unit: PseudocodeUnit, part: Section) -> _Survey:
    try:
        function, notes = unit.lower_with_notes(is_linked=False)
    except LimitExceeded:
        return _Survey([], Footprint(unit.name, acts=True))  # Lowering it for analysis reports the limit.
    if part.nodes[0].type in ("graph_block", "postfix_block"):
        return _Survey(notes, Footprint())
    found, listing = footprint(function), unit.listing
    # A caller may pass what `Input:` names, and nothing says in which order.
    changes_inputs = listing and not found.parameters and found.stored & listing.stated.inputs
    return _Survey(notes, replace(found, acts=True) if changes_inputs else found)
