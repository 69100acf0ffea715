"""One whole reading of a file: its definitions, its functions, and what else can reach them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from fuselens import ir
from fuselens.frontend.c import bounds, contents, keywords, lexing, library, macros, pasting, pragmas
from fuselens.frontend.c.contents import Contents
from fuselens.frontend.c.definitions import Definition
from fuselens.frontend.c.doubts import SURE, Doubt, without_options
from fuselens.frontend.c.items import Item
from fuselens.frontend.c.preprocessor import Inclusion, MacroHistory
from fuselens.frontend.outline import Note, Removal
from fuselens.limits import LimitExceeded

_NEXT_FUNCTION = re.compile(r"(?:\s*#(?:\\\r?\n|.)*)*[^(#;{]*?(\w+)\s*\(")
_NAMING_PRAGMA = re.compile(r"(omp\s+threadprivate)|(weak)|(?:omp|acc)\s+declare")
_DEFINED = re.compile(r"\b(\w++)\s*+\([^;{}]{0,400}\)\s*+\{")
_WEAK = re.compile(r"(?i)(?<![a-z])weak(?![a-z])")
_ENDS_A_HEAD = re.compile(r"[;{}]")
_PROMISES = frozenset(["pure", "__pure__", "__const__", "malloc", "__malloc__"])
"""Without these, a prototype says nothing that a proof could rest on."""


@dataclass(frozen=True, slots=True)
class Found:
    """A function definition, with offsets in its file."""

    name: str
    start: int
    body: int
    end: int
    whole: bool
    clock: int
    inclusion: Inclusion


@dataclass
class Survey:
    history: MacroHistory
    earlier: dict[Hashable, Contents]
    """From an earlier reading, perhaps of another file, by the items' text."""
    doubtful_macros: Mapping[str, Doubt]
    doubts: dict[str, Doubt] = field(default_factory=dict)
    """The names that may be declared otherwise in the real build."""
    pieces: set[str] = field(default_factory=set)
    """What `##` may join into more of `named`."""
    contents: dict[Hashable, Contents] = field(default_factory=dict)
    definitions: dict[str, dict[Definition, int]] = field(default_factory=dict)
    """Each with the place in the main file from which it holds."""
    prototypes: dict[str, list[ir.Span]] = field(default_factory=dict)
    """The main file's `static` declarations of one function and nothing else."""
    functions: list[Found] = field(default_factory=list)
    header_functions: dict[str, Found] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    """Words outside the functions' active text that may refer to objects and functions."""
    alternatives: dict[str, set[str]] = field(default_factory=dict)
    """For each macro, the words of its definitions in inactive branches, and `##` if one pastes."""
    other_definitions: dict[str, set[str]] = field(default_factory=dict)
    """The texts of those definitions."""
    pasted_otherwise: set[str] = field(default_factory=set)
    """The words of those that paste. Their arguments may be any word of the file."""
    attributes: set[tuple[str, str]] = field(default_factory=set)
    """Names, each with an attribute that a pragma gives it."""
    notes: list[Note] = field(default_factory=list)
    first_item: int = 0
    _removals: dict[str, Removal] = field(default_factory=dict)
    _declared: Counter[str] = field(default_factory=Counter)
    rivalled: dict[str, Doubt] = field(default_factory=dict)
    """The functions that an option could replace, if an inactive branch defines them too."""
    _variants: set[str] = field(default_factory=set)
    """The functions that the branch of an undecided `#if` which is not taken defines."""
    _maybe_weak: set[str] = field(default_factory=set)
    """The names that such a branch may make weak."""
    _work: int = 0

    def add(self, inclusion: Inclusion, is_main: bool) -> None:
        code, found = inclusion.code, inclusion.items()
        self.first_item = found[0].start if found else 0
        for item in found:
            bounds.check_time()
            try:
                self._add_item(inclusion, item, is_main)
            except LimitExceeded as failure:
                self.name(code[item.start : item.end], inclusion.clock_at(item.start))
                message = f"This declaration was not analysed: {failure}"
                if is_main and message not in {note.message for note in self.notes}:
                    self.notes.append(Note("not-analysed", ir.Span(item.start, item.start + 1), message))
        for start, end in inclusion.inactive:
            self._add_inactive(inclusion, start, end)
        for line in inclusion.scan.directives:
            if line.name == "pragma" and (pragma := _NAMING_PRAGMA.match(line.rest)):
                self.name(line.rest, inclusion.clock_at(line.start))
                if pragma[1]:
                    self.attributes.update((name, "thread_local") for name in pragmas.clause_words(line.rest))
                elif pragma[2]:
                    self.attributes.update((name, "weak") for name in lexing.WORD.findall(line.rest)[1:2])
                elif "variant" in line.rest and (base := _NEXT_FUNCTION.match(code, line.end)):
                    self.attributes.add((base[1], "weak"))  # A call of it may run another definition.

    def mark_variants(self) -> None:
        """Marks the functions for which the real build may run another definition than the one that is in sight."""
        for name in (self._variants & self.definitions.keys()) - library.declarations().keys():
            if not any(each.has_body for each in self.definitions[name]):
                self.attributes.add((name, "variant"))
        for name in self._maybe_weak.intersection(found.name for found in self.functions):
            if not any(each.static for each in self.definitions[name]):
                self.attributes.add((name, "weak"))

    def removable(self) -> dict[str, Removal]:
        return {name: removal for name, removal in self._removals.items() if self._declared[name] == 1}

    def name(self, text: str, clock: int) -> None:
        """Some text that no unit holds may use whatever it names."""
        bounds.check_time()
        names, used = macros.reach(lexing.words_in(text), self.history.at(clock))
        self.named |= names
        self.pieces |= pasting.pieces(text, used.values())

    def _add_inactive(self, inclusion: Inclusion, start: int, end: int) -> None:
        text = inclusion.scan.inactive_text(start, end)
        self.name(text, inclusion.clock_at(start))
        is_undecided = bool(inclusion.doubtful and inclusion.doubt_at(start))
        defined = set(_DEFINED.findall(text)) if self.rivalled or is_undecided else set()
        for name in self.rivalled.keys() & defined:
            self._doubt([name], self.rivalled[name])
        if is_undecided:
            self._variants |= defined
            self._maybe_weak.update(_weakened(inclusion, start, end) if _WEAK.search(text) else ())
        for line in inclusion.scan.directives_in(start, end):
            if line.name == "define" and len(line.rest) < 100_000 and (macro := macros.define(line.rest)):
                self.alternatives.setdefault(macro.name, set()).update(macro.words)
                self.other_definitions.setdefault(macro.name, set()).add(macro.definition)
                if macro.pastes:
                    self.alternatives[macro.name].add("##")
                    self.pasted_otherwise |= macro.words

    def _add_item(self, inclusion: Inclusion, item: Item, is_main: bool) -> None:
        code, clock = inclusion.code, inclusion.clock_at(item.start)
        if item.body is None and not item.whole:
            self.name(code[item.start : item.end], clock)
            return
        found = self._contents(inclusion, item)
        self.named |= found.named
        for start, end in item.lists:
            self.name(code[start:end], clock)
        if inclusion.doubtful or self.doubtful_macros:
            self._add_doubts(inclusion, item, found)
        for definition in found.definitions:
            for name in definition.names:
                self.definitions.setdefault(name, {}).setdefault(definition, inclusion.in_main_file(item.start))
                self._declared[name] += 1
        if item.body is None:
            if is_main and found.declarators:
                self._add_removals(inclusion.scan.text, code, item, found.declarators)
                self._add_prototype(inclusion, item, found)
        elif not found.function:
            self.name(code[item.start : item.end], clock)
        else:
            start = _line_start(inclusion.scan.text, item.start + found.function_start)
            function = Found(
                found.function, start, item.body, item.end, item.whole, inclusion.clock_at(start), inclusion
            )
            if is_main:
                self.functions.append(function)
            else:
                self.header_functions[function.name] = function

    def _add_doubts(self, inclusion: Inclusion, item: Item, found: Contents) -> None:
        around = inclusion.doubt_at(item.start)
        if found.function and around:
            self.rivalled[found.function] = around
        whole = without_options(around).union(*(self.doubtful_macros.get(name, SURE) for name in found.macros))
        for span, doubt in inclusion.doubtful_in(item.start + 1, item.end if item.body is None else item.body):
            head, doubt = inclusion.code[item.start : span.start], without_options(doubt)
            if head.count("{") == head.count("}"):
                whole |= doubt
            elif not any(start <= span.start < end for start, end in item.lists):  # Some members of a struct.
                self._doubt(lexing.words_in(inclusion.scan.inactive_text(*span)) - self.definitions.keys(), doubt)
        for definition in found.definitions if whole else ():
            texts = definition.code.split("\n")
            is_prototype = not definition.has_body and "typedef" not in texts and _PROMISES.isdisjoint(texts)
            called = {name for name, after in pairwise(texts) if after == "(" and is_prototype}
            self._doubt(definition.names.keys() - called, whole)

    def _doubt(self, names: Iterable[str], doubt: Doubt) -> None:
        """A standard name means the same however a file comes by it."""
        for name in names:
            if doubt and name not in keywords.ALL and name not in library.declarations():
                self.doubts[name] = self.doubts.get(name, SURE) | doubt

    def _add_removals(self, text: str, code: str, item: Item, declarators: list[tuple[str, ir.Span]]) -> None:
        if text[item.start : item.end] != code[item.start : item.end]:
            return  # A comment or a directive inside would be lost.
        declaration, spans = _whole_line(text, item), tuple(span.shifted(item.start) for _, span in declarators)
        for position, (name, _) in enumerate(declarators):
            if name:
                self._removals[name] = Removal(declaration, spans, position)

    def _add_prototype(self, inclusion: Inclusion, item: Item, found: Contents) -> None:
        text, names = inclusion.scan.text, found.definitions[-1].names
        if len(names) == 1 and text[item.start : item.end] == inclusion.code[item.start : item.end]:
            self.prototypes.setdefault(next(iter(names)), []).append(_whole_line(text, item))

    def defined_otherwise(self, inclusions: Iterable[Inclusion]) -> frozenset[str]:
        named = self.named & {*self.header_functions, *(found.name for found in self.functions)}
        texts = (each.scan.code[start:end] for each in inclusions if named for start, end in each.inactive)
        return frozenset(name for text in texts for name in _DEFINED.findall(text) if name in named)

    def is_declared_only_by_prototypes(self, function: str) -> bool:
        return self._declared[function] == 1 + len(self.prototypes.get(function, ()))

    def _contents(self, inclusion: Inclusion, item: Item) -> Contents:
        """Tables are left out, so that a long one costs no tokens."""
        text, code, end = inclusion.scan.text, inclusion.code, item.end if item.body is None else item.head_end
        edges = [item.start, *(edge for start, stop in item.lists for edge in (start + 1, stop - 1)), end]
        pieces = list(zip(edges[::2], edges[1::2], strict=True))
        key = (item.body is None, *((start - item.start, text[start:stop], code[start:stop]) for start, stop in pieces))
        clock = inclusion.clock_at(end - 1)
        bounds.FILE_MACRO_WORK.check(self._work)
        found = self.contents.get(key) or self.earlier.get(key)
        if found is None or not found.holds_in(self.history, clock):
            tokens = [token for start, stop in pieces for token in lexing.tokens_of(text, code, start, stop)]
            for token in tokens:
                token.start, token.end = token.start - item.start, token.end - item.start
            self._work += bounds.MACRO_WORK.most  # What a failure costs.
            found = contents.read(text[item.start : end], tokens, self.history, clock, item.body is not None)
            self._work -= bounds.MACRO_WORK.most
        self._work += found.work
        self.contents[key] = found
        return found


def _weakened(inclusion: Inclusion, start: int, end: int) -> Iterator[str]:
    """The words of an inactive range's weak declarations. One that the range leaves open ends in the code after it."""
    *whole, left_open = _ENDS_A_HEAD.split(inclusion.scan.code[start:end])
    if _WEAK.search(left_open):
        whole.append(left_open + _ENDS_A_HEAD.split(inclusion.code[end : end + 2000], maxsplit=1)[0])
    lines = (line.rest for line in inclusion.scan.directives_in(start, end) if line.name == "pragma")
    for text in filter(_WEAK.search, [*whole, *lines]):
        yield from lexing.words_in(text)


def _line_start(text: str, offset: int) -> int:
    """The start of the line, if only blanks precede the offset."""
    start = offset
    while start and text[start - 1] in " \t":
        start -= 1
    return start if not start or text[start - 1] == "\n" else offset


def _whole_line(text: str, item: Item) -> ir.Span:
    start, after = _line_start(text, item.start), text[item.end : item.end + 200]
    blanks = len(after) - len(after.lstrip(" \t\r"))
    if after[blanks : blanks + 1] == "\n" and (not start or text[start - 1] == "\n"):
        return ir.Span(start, item.end + blanks + 1)
    return ir.Span(item.start, item.end + len(after) - len(after.lstrip(" \t")))
