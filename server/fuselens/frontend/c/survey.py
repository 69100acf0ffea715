"""One whole reading of a file: its definitions, its functions, and what else can reach them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c import bounds, contents, items, lexing, macros
from fuselens.frontend.c.contents import Contents
from fuselens.frontend.c.definitions import Definition
from fuselens.frontend.c.items import Item
from fuselens.frontend.c.preprocessor import Inclusion, MacroHistory
from fuselens.frontend.c.specifiers import Meaning
from fuselens.frontend.outline import Note
from fuselens.limits import LimitExceeded

_cut_header = lru_cache(maxsize=512)(items.cut)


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
    earlier: dict[str, Contents]
    """From the last reading, by the items' text."""
    contents: dict[str, Contents] = field(default_factory=dict)
    definitions: dict[str, dict[Definition, None]] = field(default_factory=dict)
    functions: list[Found] = field(default_factory=list)
    header_functions: dict[str, Found] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    """Words outside functions that may refer to objects and functions."""
    removable: dict[str, ir.Span] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    first_item: int | None = None
    _work: int = 0

    def add(self, inclusion: Inclusion, is_main: bool) -> None:
        code = inclusion.active_code()
        for item in items.cut(code) if is_main else _cut_header(code):
            if is_main and self.first_item is None:
                self.first_item = item.start
            try:
                self._add_item(inclusion, code, item, is_main)
            except LimitExceeded as failure:
                self._name(lexing.words_in(code[item.start : item.end]), inclusion.clock_at(item.start))
                if is_main and str(failure) not in {note.message for note in self.notes}:
                    self.notes.append(Note("not-analysed", ir.Span(item.start, item.start + 1), str(failure)))
        for start, end in inclusion.inactive:
            lines = (line.rest for line in inclusion.directives_in(start, end) if line.name in ("define", "pragma"))
            self._name(_words(" ".join([inclusion.scan.code[start:end], *lines])), inclusion.clock_at(start))
        for line in inclusion.active:
            if line.name == "pragma" and line.rest.startswith(
                ("omp threadprivate", "omp declare", "acc declare", "weak")
            ):
                self._name(lexing.words_in(line.rest), inclusion.clock_at(line.start))

    def finish(self) -> None:
        counts = Counter(name for name, declared in self.definitions.items() for _ in declared)
        self.removable = {name: span for name, span in self.removable.items() if counts[name] == 1 and span.end}

    def _name(self, words: Iterable[str], clock: int) -> None:
        self.named |= macros.reach(words, self.history.at(clock))[0]

    def _add_item(self, inclusion: Inclusion, code: str, item: Item, is_main: bool) -> None:
        clock = inclusion.clock_at(item.start)
        if item.body is None and not item.whole:
            self._name(lexing.words_in(code[item.start : item.end]), clock)
            return
        found = self._contents(inclusion, code, item)
        self.named |= found.named
        for start, end in item.lists:
            self._name(_words(code[start:end]), clock)
        for definition in found.definitions:
            for name in definition.names:
                self.definitions.setdefault(name, {})[definition] = None
        if item.body is None:
            if is_main and found.removable and not inclusion.directives_in(item.start, item.end):
                for name, span in found.removable.items():
                    span = span.shifted(item.start) if span.end else _whole_line(inclusion.scan.text, item)
                    is_bare = inclusion.scan.text[span.start : span.end] == code[span.start : span.end]
                    self.removable[name] = span if is_bare and name not in self.removable else ir.Span(0, 0)
            return
        declared = found.definitions[-1].names if found.definitions else {}
        names = [name for name, meaning in declared.items() if meaning is Meaning.VALUE]
        if not names:
            self._name(lexing.words_in(code[item.start : item.end]), clock)
            return
        start = _line_start(inclusion.scan.text, item.start + found.function_start)
        function = Found(names[-1], start, item.body, item.end, item.whole, inclusion.clock_at(start), inclusion)
        if is_main:
            self.functions.append(function)
        else:
            self.header_functions[function.name] = function

    def _contents(self, inclusion: Inclusion, code: str, item: Item) -> Contents:
        """Tables are left out, so that a long one costs no tokens."""
        text, end = inclusion.scan.text, item.end if item.body is None else item.head_end
        edges = [item.start, *(edge for start, stop in item.lists for edge in (start + 1, stop - 1)), end]
        pieces = list(zip(edges[::2], edges[1::2], strict=True))
        key = repr(
            (item.body is None, [(start - item.start, text[start:stop], code[start:stop]) for start, stop in pieces])
        )
        clock = inclusion.clock_at(end - 1)
        found = self.contents.get(key) or self.earlier.get(key)
        if found is None or not found.holds_in(self.history, clock):
            bounds.FILE_MACRO_WORK.check(self._work)
            tokens = [token for start, stop in pieces for token in lexing.tokens_of(text, code, start, stop)]
            for token in tokens:
                token.start, token.end = token.start - item.start, token.end - item.start
            self._work += bounds.MACRO_WORK.most  # What a failure costs.
            found = contents.read(text[item.start : end], tokens, self.history, clock, item.body is not None)
            self._work -= bounds.MACRO_WORK.most
        self._work += found.work
        self.contents[key] = found
        bounds.FILE_MACRO_WORK.check(self._work)
        return found


@lru_cache(maxsize=256)
def _words(text: str) -> frozenset[str]:
    return frozenset(lexing.words_in(text))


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
