"""Gathers the frames of a function and of all that it may come to call."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.stack.frames import Frame, Routine
from fuselens.analysis.subject import Options, Subject
from fuselens.render.annotation import Hover
from fuselens.render.stack import as_markdown, stack_json
from fuselens.workspace.failure import Failure
from fuselens.workspace.jobs import FunctionJob
from fuselens.workspace.reading import in_front_end_thread
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.subjects import Inputs, Site, function_of
from fuselens.workspace.text import read_text, stamp

MOST_FUNCTIONS, MOST_FOR_A_HOVER = 5000, 300

_ATTRIBUTE = r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)"
_STATIC = r"(?:\bstatic\b|(?m:^)[A-Z_]+ )"
"""A macro at the start of a line often stands for it."""
_DECLARED = re.compile(rf"{_STATIC}(?:{_ATTRIBUTE}|[^;{{}}()=]){{0,200}}?\b(?!__attribute__)(\w+)\s*\(")


class Measure(FunctionJob[Frame | None]):
    """Pseudocode has no frame."""

    def run(self) -> Frame | None:
        from fuselens.analysis.stack.measure import frame

        subject = Subject(function_of(self.inputs), self.inputs.unit.lower, options=self.inputs.options)
        return frame(subject) if subject.function.language is ir.Language.C else None


async def program(
    revision: Revision, function: Function, options: Options, most: int = MOST_FUNCTIONS
) -> dict[str, Routine | str]:
    """The function comes first. Each of the others has its frame, or the reason why not. Raises `Refused`."""
    start, own = function.span.start, function.inputs
    site = Site(None, start, revision.text.lines.number(start) + 1)
    known = revision.callees_of(function) | {function.name: Inputs(own.unit, own.key, own.seconds, site=site)}
    found: dict[str, Routine | str] = {}
    level: dict[str, Path | None] = {function.name: None}  # A header's function counts as its caller's file's.
    words: dict[Path | None, list[Counter[str]]] = {}
    while level:
        asked = {name: inputs for name in level if (inputs := known[name])}
        asked = dict([*asked.items()][: max(0, most - len(found))])
        for name in (name for name in level if name not in asked):
            found[name] = f"is past the limit of {most:,} functions" if known[name] else "has more than one body"
        tickets = revision.memo.start([Measure(replace(inputs, options=options)) for inputs in asked.values()])
        await revision.memo.wait(tickets)
        following: dict[str, Path | None] = {}
        for (name, inputs), ticket in zip(asked.items(), tickets, strict=True):
            frame, path = ticket.result(), inputs.site.path if inputs.site else level[name]
            if frame is None:
                raise Refused("pseudocode has no stack")
            if isinstance(frame, Failure):
                if name == function.name:
                    raise Refused(frame.cause)
                found[name] = f"was not analysed: {frame.cause}"
                continue
            statics = [call.callee for call in frame.calls if "static" in call.attributes]
            if statics and path not in words:
                words[path] = await in_front_end_thread(partial(_words_around, revision, path))
            counts = mentions(words.get(path, ()), statics)
            found[name] = Routine(frame, str(path) if path else None, inputs.site and inputs.site.line, counts)
            following |= {call.callee: path for call in frame.calls if call.callee in known}
        level = {name: path for name, path in following.items() if name not in found}
    return found


def _words_around(revision: Revision, path: Path | None) -> list[Counter[str]]:
    """Those of one file. For the file that was asked about, also those of its headers."""
    paths, unsaved = [path] if path else revision.outline.headers, revision.open_files
    found = [words_of(unsaved[one]) if one in unsaved else _saved_words(one, stamp(one)) for one in paths]
    return found if path else [*found, words_of(revision.text.content)]


@lru_cache(maxsize=256)
def _saved_words(path: Path, _stamp: object) -> Counter[str]:
    try:
        return words_of(read_text(path))
    except OSError:
        return Counter()


def mentions(files: Sequence[Counter[str]], names: Iterable[str]) -> dict[str, int]:
    """How often the files use each `static` function. One that a macro names has no count."""
    counts = {name: [words[ir.own_name(name)] for words in files] for name in names}
    return {name: sum(each) for name, each in counts.items() if min(each) >= 0}


@lru_cache(maxsize=8)
def words_of(text: str) -> Counter[str]:
    """How often a file has each word, other than to declare a `static` function. -1 for the words of its macros."""
    from fuselens.frontend.c import lexing

    scan = lexing.scan(text)
    counts = Counter(lexing.WORD.findall(scan.code)) - Counter(_DECLARED.findall(scan.code))
    for line in scan.directives:
        for word in lexing.words_in(line.rest) if line.name == "define" else ():
            counts[word] = -1
    return counts


async def hover(revision: Revision, function: Function, offset: int) -> list[Hover]:
    """The section for the function's name, if the offset within the function is there."""
    if not function.name_span.holds(offset):
        return []
    try:
        routines = await program(revision, function, function.inputs.options, MOST_FOR_A_HOVER)
    except Refused:
        return []
    data = await in_front_end_thread(partial(stack_json, routines))
    first, starts = revision.text.lines.number(function.span.start) + 1, ir.Lines(function.inputs.unit.text).starts
    return [Hover(function.name_span, as_markdown(data, dict(enumerate(starts, first))))]
