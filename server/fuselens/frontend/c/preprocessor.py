"""Runs the directives of a file and its headers, without expanding any code."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

from fuselens import ir
from fuselens.frontend.c import bounds, conditions, lexing, library, macros
from fuselens.frontend.c.doubts import SURE, Doubt, Doubts, reserved_prefixes, without_options
from fuselens.frontend.c.expansion import spelled
from fuselens.frontend.c.headers import Headers
from fuselens.frontend.c.items import Item, cut
from fuselens.frontend.c.lexing import Directive, Scan
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.outline import BuildFlags, Note
from fuselens.limits import LimitExceeded


@dataclass
class File:
    """What follows from a file's text alone."""

    text: str
    cuts: dict[tuple[ir.Span, ...], list[Item]] = field(default_factory=dict)
    """Its items, by the branches that were inactive."""

    def __post_init__(self) -> None:
        self.scan = lexing.scan(self.text)

    @cached_property
    def group_ends(self) -> dict[int, int]:
        return conditions.group_ends(self.scan.directives, len(self.text))

    @cached_property
    def successors(self) -> dict[int, Directive]:
        """By a directive's start, the next directive."""
        return {line.start: following for line, following in pairwise(self.scan.directives)}

    @cached_property
    def own_prefixes(self) -> frozenset[str]:
        return reserved_prefixes(line.rest for line in self.scan.directives if line.name == "define")

    @cached_property
    def guard(self) -> str | None:
        """The macro that, once defined, leaves nothing of it."""
        lines, code = self.scan.directives, self.scan.code
        if not lines or lines[0].name != "ifndef":
            return None
        _, resumes = next(conditions.active_directives(lines, lambda line: line is not lines[0], len(code)))
        covers_all = resumes == lines[-1].end and not (code[: lines[0].start] + code[resumes:]).strip()
        return lines[0].rest if covers_all else None


@lru_cache(maxsize=2048)
def _latest_version(path: Path) -> list[File]:
    """A slot that all readers share. Keyed by text, the cache would fill with the versions of a header being edited."""
    return [File("")]


class MacroHistory:
    """Every definition that each macro has had. The clock ticks at each `#define` and `#undef`."""

    def __init__(self) -> None:
        self.clock = 0
        self.current: dict[str, Macro] = {}
        self.changes: dict[str, list[tuple[int, Macro | None]]] = {}

    def set(self, name: str, macro: Macro | None) -> None:
        if self.current.get(name) != macro:
            self.clock += 1
            self.changes.setdefault(name, []).append((self.clock, macro))
            self.current.pop(name, None)
            self.current |= {name: macro} if macro else {}

    def at(self, clock: int) -> Lookup:
        def lookup(name: str) -> Macro | None:
            changes = self.changes.get(name)
            if not changes or changes[0][0] > clock:
                return None
            return changes[bisect_right(changes, clock, key=itemgetter(0)) - 1][1]

        return self.current.get if clock == self.clock else lookup

    def is_stable(self, name: str) -> bool:
        return len(self.changes.get(name, ())) == 1


@dataclass
class Inclusion:
    """One pass over one file."""

    file: File
    ticks: list[tuple[int, int]]
    """Offsets, each with the macro clock from there on."""
    inactive: list[ir.Span] = field(default_factory=list)
    doubtful: list[tuple[ir.Span, Doubt]] = field(default_factory=list)
    """From each `#if` or `#elif` that may go the other way up to its `#endif`, in order."""
    entered: int | None = None
    """For a header, where the `#include` that led to it stands in the main file."""

    def in_main_file(self, offset: int) -> int:
        return offset if self.entered is None else self.entered

    @property
    def scan(self) -> Scan:
        return self.file.scan

    def items(self) -> list[Item]:
        key = tuple(self.inactive)
        if key not in self.file.cuts:
            self.file.cuts[key] = cut(self.code)
        return self.file.cuts[key]

    def doubt_at(self, offset: int) -> Doubt:
        """What it rests on that the text here is active."""
        return self._doubt_steps[bisect_right(self._doubt_steps, offset, key=itemgetter(0)) - 1][1]

    @cached_property
    def _doubt_steps(self) -> list[tuple[int, Doubt]]:
        steps, around = [(0, SURE)], [(len(self.scan.text) + 1, SURE)]
        for (start, end), doubt in [*self.doubtful, (ir.Span(len(self.scan.text), len(self.scan.text)), SURE)]:
            while around[-1][0] <= start:
                steps.append((around.pop()[0], around[-1][1]))
            around.append((end, around[-1][1] | doubt))
            steps.append((start, around[-1][1]))
        return steps

    def doubtful_in(self, start: int, end: int) -> list[tuple[ir.Span, Doubt]]:
        first, last = (bisect_left(self.doubtful, edge, key=lambda each: each[0].start) for edge in (start, end))
        return self.doubtful[first:last]

    def clock_at(self, offset: int) -> int:
        return self.ticks[bisect_right(self.ticks, offset, key=itemgetter(0)) - 1][1]

    @cached_property
    def code(self) -> str:
        """`Scan.code` with the inactive branches blanked out too."""
        return lexing.blanked(self.scan.code, self.inactive)


class Preprocessor:
    def __init__(self, path: Path, text: str, flags: BuildFlags, headers: Headers) -> None:
        self.macros = MacroHistory()
        self.inclusions: list[Inclusion] = []
        """The main file comes last."""
        self.notes: dict[str, Note] = {}
        self.followed: set[int] = set()
        """The starts of the main file's includes that were read."""
        self.found_headers: set[str] = set()
        self._headers = headers
        self._conditions = conditions.Conditions(self.macros.current.get)
        self._files: dict[Path, File] = {}
        self._once: set[Path] = set()
        self._pushed: dict[str, list[Macro | None]] = {}
        self._includes = self._size = 0
        self._line = ir.Span(0, 0)
        self._model = flags.target.models[0]
        self.doubts = Doubts(self.macros.current.get, flags.target)
        self.unread: dict[str, Note] = {}
        """About the missing `<...>` headers, which are worth a hint only if the file needs them."""
        self._predefine(flags)
        self.doubts.unread_code = flags.is_included
        # A forced header may include the very header that is being read, whose guard would then hide all of it.
        self._once.add(path)
        for folder, name in flags.forced_headers:
            self._include_named(name, True, folder / "command line", 0, SURE)
        self._once.remove(path)
        self._run(path, File(text), 0, SURE)

    def _predefine(self, flags: BuildFlags) -> None:
        target = flags.target
        decided = target.undefined.union(definition.split()[0] for definition in target.macros)
        for section in ("compiler", "machine")[: 1 if target.triple else 2]:
            assumed = [macro for macro in library.macros(section, self._model) if macro.name not in decided]
            self._define(assumed)
            self.doubts.assume(assumed, surely_defined=section == "compiler")
        for macro in filter(None, [*library.macros("predefined", self._model), *map(macros.define, target.macros)]):
            self._define([macro])
            self.doubts.predefine(macro)
        for name in flags.undefines:
            self.macros.set(name, None)
            self.doubts.settle(name)
        for flag in flags.defines:
            name, equals, value = flag.partition("=")
            self._define([macros.define(f"{name} {value if equals else 1}")])
            self.doubts.settle(name.partition("(")[0])

    def _define(self, defined: Iterable[Macro | None]) -> None:
        for macro in filter(None, defined):
            self.macros.set(macro.name, macro)

    def _run(self, path: Path, file: File, depth: int, inherited: Doubt) -> None:
        """`inherited` is what it rests on that the file is included at all."""
        inclusion, scan = Inclusion(file, [(0, self.macros.clock)]), file.scan
        inclusion.entered = self._line.start if depth else None
        around: list[tuple[int, Doubt]] = [(len(scan.text) + 1, inherited)]

        def has_header(name: str) -> bool:
            return self._has_header(name, path)

        def distrust(span: ir.Span, doubt: Doubt) -> None:
            inclusion.doubtful.append((span, doubt))
            self.doubts.spread(doubt, scan.directives_in(*span))

        def doubt_at(offset: int) -> Doubt:
            while around[-1][0] <= offset:
                around.pop()
            return around[-1][1]

        def holds(line: Directive) -> bool:
            bounds.check_time()
            is_guard = line is scan.directives[0] and file.guard
            if doubt := SURE if is_guard else self.doubts.of(line, file.successors.get(line.start), has_header):
                around.append((file.group_ends[line.start], doubt_at(line.start) | doubt))
                distrust(ir.Span(line.start, around[-1][0]), doubt)
            return self._conditions.holds(line, has_header)

        self.doubts.own_prefixes |= file.own_prefixes
        if inherited:
            distrust(ir.Span(0, len(scan.text)), inherited)
        for directive, resumes in conditions.active_directives(scan.directives, holds, len(scan.text)):
            if resumes > directive.end:
                inclusion.inactive.append(ir.Span(directive.end, resumes))
                skipped = scan.directives_in(directive.end, resumes)
                if without_options(doubt_at(directive.start)) and _includes_own_header(skipped):
                    self.doubts.unread_code = True  # The branch may be taken after all.
                continue
            if not depth:
                self._line = ir.Span(directive.start, directive.end)
            self._obey(directive, path, depth, doubt_at(directive.start))
            inclusion.ticks.append((directive.end, self.macros.clock))
        self.inclusions.append(inclusion)

    def _obey(self, directive: Directive, path: Path, depth: int, doubt: Doubt) -> None:
        name, rest = directive.name, directive.rest
        bounds.check_time()
        if name in ("define", "undef") and not doubt and (named := lexing.WORD.match(rest)):
            self.doubts.settle(named[0])
        if name == "define":
            self._define([macros.define(rest)])
        elif name == "undef" and rest:
            self.macros.set(rest.split()[0], None)
        elif name in ("include", "include_next", "import"):
            self._include(directive, path, depth, doubt)
        elif name == "pragma" and rest == "once":
            self._once.add(path)
        elif name == "pragma" and rest.startswith(("push_macro", "pop_macro")) and rest.count('"') == 2:
            macro = rest.split('"')[1]
            if rest.startswith("push"):
                self._pushed.setdefault(macro, []).append(self.macros.current.get(macro))
            elif self._pushed.get(macro):
                self.macros.set(macro, self._pushed[macro].pop())

    def _has_header(self, operand: str, includer: Path) -> bool:
        name = operand[1:-1]
        if found := library.is_standard(name) or bool(self._headers.find(name, operand[:1] == '"', includer)):
            self.found_headers.add(operand)
        return found

    def _include(self, directive: Directive, includer: Path, depth: int, doubt: Doubt) -> None:
        operand = directive.rest
        if not operand.startswith(('"', "<")):
            operand = spelled(self._conditions.expand(lexing.tokens_of_line(operand)))
        name, closed, _ = operand[1:].partition('"' if operand.startswith('"') else ">")
        if name and closed:
            self._include_named(name, operand[0] == '"', includer, depth, doubt, directive.name == "include_next")

    def _include_named(
        self, name: str, quoted: bool, includer: Path, depth: int, doubt: Doubt, after: bool = False
    ) -> None:
        path = self._headers.find(name, quoted, includer, after)
        if path is None:
            self._include_unread(name, quoted)
        elif path not in self._once:
            try:
                file = self._open(path, depth)
            except (OSError, LimitExceeded) as failure:
                self.doubts.unread_code = True
                self._note(f'"{name}" was not read: {getattr(failure, "strerror", failure)}.')
            else:
                self.followed.add(self._line.start)
                if file.guard not in self.macros.current:
                    self._run(path, file, depth + 1, doubt)

    def _open(self, path: Path, depth: int) -> File:
        self._includes += 1
        bounds.INCLUDES.check(self._includes)
        bounds.INCLUDE_DEPTH.check(depth + 1)
        if path not in self._files:
            slot, text = _latest_version(path), self._headers.read(path)
            latest = slot[0]
            self._files[path] = slot[0] = latest if latest.text == text else File(text)
        file = self._files[path]
        if file.guard not in self.macros.current:
            self._size += len(file.text) + 100 * len(file.scan.directives)  # A directive costs far more than its text.
            bounds.INCLUDED_SIZE.check(self._size)
        return file

    def _include_unread(self, name: str, quoted: bool) -> None:
        if name == "assert.h" and "NDEBUG" in self.macros.current:
            self._define(library.macros("assert.h-NDEBUG", self._model))
        elif library.is_standard(name):
            self._define(library.macros(name, self._model))
            self.doubts.note_system_header(name)
        else:
            usual = library.macros("missing", self._model)
            self._define(macro for macro in usual if macro.name not in self.macros.current)
            self.doubts.unread_code = True
            missing = "was not found" + f" (the search went {bounds.SEARCH.message})" * self._headers.gave_up
            message = f"{missing}, so what it declares is unknown. Add its folder as an include path."
            if quoted:
                self._note(f'"{name}" {message}', lacks_header=True)
            else:
                self.unread.setdefault(name, Note("not-analysed", self._line, f"<{name}> {message}", lacks_header=True))

    def _note(self, message: str, lacks_header: bool = False) -> None:
        self.notes.setdefault(message, Note("not-analysed", self._line, message, lacks_header))


def _includes_own_header(lines: Iterable[Directive]) -> bool:
    return any(line.name == "include" and not line.rest.startswith("<") for line in lines)
