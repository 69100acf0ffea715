"""The part of a hover that says whether a function's known callers keep the condition of a verdict."""

import asyncio
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.passing import Passing
from fuselens.analysis.program import Elsewhere, digest, link
from fuselens.analysis.subject import Subject
from fuselens.frontend.outline import BuildFlags, Outline
from fuselens.plurals import counted
from fuselens.render import markdown
from fuselens.workspace.failure import Failure
from fuselens.workspace.index.library import MAX_RECORDED_BYTES
from fuselens.workspace.index.neighbours import PATIENCE_SECONDS, Neighbours
from fuselens.workspace.jobs import FunctionJob, Job
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.subjects import subject_of

MAX_FILES = 20
MAX_CALLS = 40
_MOST_LINKED = 3
_SECONDS = 3.0
"""What the hover waits for the calls in other files."""
_LINKED_CHARACTERS = 30_000
"""In a larger file, a caller is read without what its own callers and callees would tell."""


class _Call(NamedTuple):
    caller: str
    offset: int
    """From the start of the caller."""
    passing: Passing


class _Known(NamedTuple):
    link: str
    passing: Passing


def _loop_at(subject: Subject, offset: int) -> ir.Loop | None:
    from fuselens.analysis.flow import statements

    loops = (one for one in statements(subject) if isinstance(one, ir.Loop) and one.origin is ir.Origin.WRITTEN)
    return next((loop for loop in loops if loop.header.holds(offset)), None)


def _calls(subject: Subject, callee: str, *, is_foreign: bool) -> list[_Call]:
    from fuselens.analysis.callers import passings

    found = passings(subject, callee, is_foreign=is_foreign)
    return [_Call(subject.function.name, call.span.start, passing) for call, passing in found]


@dataclass(frozen=True)
class _ListCalls(FunctionJob[list[_Call]]):
    callee: str

    def run(self) -> list[_Call]:
        return _calls(subject_of(self.inputs), self.callee, is_foreign=False)


@dataclass(frozen=True)
class _ListCallsInFile(Job[list[tuple[int, _Call]]]):
    """Each with its line."""

    path: Path
    text: str
    flags: BuildFlags
    callee: str
    open_files: Mapping[Path, str] = field(compare=False)

    @property
    def topic(self) -> Hashable:
        return self.path

    def run(self) -> list[tuple[int, _Call]]:
        from fuselens.frontend.c import CReader

        outline, lines = CReader(self.path).read(self.text, self.flags, self.open_files), ir.Lines(self.text)
        if self.callee in outline.linkage.internal | outline.linkage.defined:
            return []
        contexts = _contexts(outline) if len(self.text) < _LINKED_CHARACTERS else {}
        units = ((start, unit) for start, unit in outline.units if self.callee in unit.text)
        subjects = ((start, Subject(u.lower(), u.lower, contexts.get(u.name, Context()))) for start, u in units)
        return [
            (lines.number(start + call.offset) + 1, call)
            for start, subject in subjects
            for call in _calls(subject, self.callee, is_foreign=True)
        ]


def _contexts(outline: Outline) -> Mapping[str, Context]:
    digests = {unit.name: digest(unit.lower(), is_called=False) for unit in outline.all_units}
    return link(digests, outline.exposed, outline.removable, outline.mentioned, Elsewhere())


@dataclass(frozen=True)
class _Judge(FunctionJob[list[tuple[bool | None, str]]]):
    """For each call, whether it keeps the condition, or None if that cannot be told."""

    offset: int
    passings: tuple[Passing, ...]

    def run(self) -> list[tuple[bool | None, str]]:
        from fuselens.analysis.callers import keeps

        subject = subject_of(self.inputs)
        loop = _loop_at(subject, self.offset)
        assert loop
        found = {passing: keeps(subject, loop, passing) for passing in set(self.passings)}
        return [found[passing] for passing in self.passings]


async def about_callers(revision: Revision, function: Function, offset: int) -> str | None:
    """Markdown for the hover of a loop whose verdict is up to the callers, at this offset in the function."""
    pool, neighbours = revision.memo.pool, revision.memo.linker.neighbours
    if not neighbours:
        return None
    is_external = function.name in revision.outline.linkage.defined
    (own, own_unread), (foreign, unread) = await asyncio.gather(
        _in_this_file(revision, function), _in_other_files(neighbours, function.name, is_external)
    )
    known = [*own, *foreign]
    judged = await pool.run(_Judge(function.inputs, offset, tuple(call.passing for call in known[:MAX_CALLS])))
    answers = [] if isinstance(judged, Failure) else judged
    answers += [(None, "")] * (len(known) - len(answers))
    is_open = function.name in revision.outline.exposed
    return _told(list(zip(known, answers, strict=True)), unread or own_unread, is_open)


async def _in_this_file(revision: Revision, function: Function) -> tuple[list[_Known], bool]:
    """Also whether some were not looked at."""
    callers = [one for one in revision.functions if function.name in dict(one.inputs.context.callees)]
    tickets = revision.memo.start([_ListCalls(one.inputs, function.name) for one in callers[:MAX_CALLS]])
    await revision.memo.wait(tickets, patient=False)
    results = {
        one: found for one, each in zip(callers, tickets, strict=False) if isinstance(found := each.peek(), list)
    }
    known = [
        _Known(
            markdown.link(markdown.code(call.caller), one.span.start + call.offset - function.span.start), call.passing
        )
        for one, calls in results.items()
        for call in calls
    ]
    return known, len(results) < len(callers)


async def _in_other_files(neighbours: Neighbours, name: str, is_external: bool) -> tuple[list[_Known], bool]:
    library = neighbours.library
    project = library.configuration(str(neighbours.path)).project
    if not (is_external and project):
        return [], False
    try:
        surveyed = await asyncio.wait_for(library.surveyed(project), PATIENCE_SECONDS)
    except TimeoutError:
        surveyed = None
    if not surveyed:
        return [], True
    survey, own = surveyed.survey, surveyed.by_real_path.get(library.sources.real_path(str(neighbours.path)), "")
    files = [file for file in survey.mentioning(name) if file != own and name not in survey.scans[file].heads]
    if survey.definers(name, but=own):  # They may mean the other definition.
        return [], bool(files)

    async def in_file(file: str) -> list[_Known] | None:
        if (text := library.text_of(file)) is None or len(text) > MAX_RECORDED_BYTES:
            return None
        job = _ListCallsInFile(Path(file), text, library.configuration(file).flags, name, library.open_headers(survey))
        if isinstance(calls := await library.pool.run(job), Failure):
            return None
        place = markdown.escape(survey.label(file))
        labelled = ((f"{markdown.code(call.caller)} in {place}", line, call) for line, call in calls)
        return [_Known(f"[{label}]({Path(file).as_uri()}#L{line})", call.passing) for label, line, call in labelled]

    tasks = [asyncio.create_task(in_file(file)) for file in files[:MAX_FILES]]
    try:
        done = (await asyncio.wait(tasks, timeout=_SECONDS))[0] if tasks else set()
    finally:
        for task in tasks:
            task.cancel()
    results = [found for task in tasks if task in done and (found := task.result()) is not None]
    return [call for found in results for call in found], len(results) < len(files)


def _told(judged: list[tuple[_Known, tuple[bool | None, str]]], is_partial: bool, is_open: bool) -> str:
    broken = [(call.link, markdown.prose(why)) for call, (keeps, why) in judged if keeps is False]
    untold = [call.link for call, (keeps, _) in judged if keeps is None]
    kept = len(judged) - len(broken) - len(untold)
    lines = [f"The call from {link} does not keep this condition{why}." for link, why in broken[:_MOST_LINKED]]
    rest = [] if judged else ["No caller is known, so the condition is not checked."]
    if kept and kept == len(judged):
        rest.append(f"{'The one known call keeps' if kept == 1 else f'All {kept} known calls keep'} this condition.")
    elif kept:
        rest.append(f"Of {len(judged)} known calls, {kept} {'are' if kept > 1 else 'is'} shown to keep the condition.")
    if untold:
        others = f" or {counted(len(untold) - 1, 'other call')}" if untold[1:] else ""
        rest.append(f"The condition could not be checked for the call from {untold[0]}{others}.")
    if is_partial:
        rest.append("Some callers were not looked at.")
    if is_open and kept and kept == len(judged):
        rest.append("There may be callers out of sight, so no safe fix rests on the known ones.")
    return "\n\n".join(filter(None, [*lines, " ".join(rest)]))
