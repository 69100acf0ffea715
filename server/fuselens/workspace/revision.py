"""One text of a file under one configuration, and its analysis. Offsets here count from the start of the file.

The text is read into units; each unit is summarised; the summaries are linked into each function's context; and each
function is analysed in its context. The `Memo` skips every step whose input an earlier revision has seen.
"""

import asyncio
import itertools
import re
import time
from bisect import bisect_right
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.program import Digest
from fuselens.frontend.outline import Note, Outline, Unit
from fuselens.plurals import counted
from fuselens.rules import invalid_ignore, not_analysed, syntax_error
from fuselens.rules.rule import Finding, Level
from fuselens.workspace.bodies import bodies_for
from fuselens.workspace.failure import Failure, raise_if_strict
from fuselens.workspace.jobs import Check, Report, Summarise
from fuselens.workspace.memo import Memo
from fuselens.workspace.pool import OVERDUE_SECONDS
from fuselens.workspace.preview import LARGE_CHARACTERS, Preview
from fuselens.workspace.project import Configuration
from fuselens.workspace.reading import Read
from fuselens.workspace.results import Function, Placed
from fuselens.workspace.subjects import Inputs, Site
from fuselens.workspace.suppression import Suppressions, invalid_ignores
from fuselens.workspace.text import MAX_CHARACTERS, Text, changed_since, stamp
from fuselens.workspace.tickets import Ticket

_SCREEN_CHARACTERS = 30_000
"""VS Code asks about a screen above and one below as well."""
_TOP = ir.Span(0, 5_000)
_GLANCE_SECONDS = 0.25
_BLIND_PATIENCE_SECONDS = 10.0
"""For a large file, while no request has said what is on screen."""

_T = TypeVar("_T")
_serials = itertools.count(1)
_WORD = re.compile(r"\w+")
_NO_CONTEXT = Context()
_NOTED = {rule.code: rule for rule in (invalid_ignore.RULE, syntax_error.RULE)}
_TOO_LARGE = Failure(f"it is past the limit of {MAX_CHARACTERS:,} characters")


def _stamp_as_read(header: Path, started: int) -> object:
    """One that changed during the reading gets a stamp that no file has, and so is read again."""
    seen = stamp(header)
    return object() if changed_since(seen, started) else seen


class Revision:
    def __init__(
        self, text: Text, configuration: Configuration, open_files: Mapping[Path, str], read: Read, memo: Memo
    ) -> None:
        self.serial = next(_serials)
        self.text, self.configuration, self.open_files, self.memo = text, configuration, open_files, memo
        self.outline = Outline(())
        self.functions: list[Function] = []
        self.is_large = False
        self.failure: Failure | None = None
        """Why the whole file was skipped."""
        self._header_stamps: dict[Path, object] | None = None
        self._tickets: Sequence[Ticket[Any]] = ()
        self._summaries: Sequence[Ticket[Digest]] = ()
        self._preview: Preview | None = None
        self._read = read
        self._born = time.monotonic()
        self._wanted, self._is_read = asyncio.Event(), asyncio.Event()
        self._other_builds: list[Revision] = []
        self._outlined: asyncio.Future[None] = asyncio.Future()
        self._linking = asyncio.create_task(self._link(read))
        self._linking.add_done_callback(lambda _: self._is_read.set())
        self.superseded: asyncio.Future[None] = asyncio.Future()

    def start(self) -> None:
        """Any question starts it too."""
        self._wanted.set()

    def supersede(self) -> None:
        """Its jobs run on until the next revision knows which of them it needs."""
        self._linking.cancel()
        self.superseded.set_result(None)
        for other in self._other_builds:
            other.supersede()
            other.memo.withdraw(lambda _: True)

    def other_builds(self) -> list["Revision"]:
        """The same text under the file's other commands. It is read so only once a rewrite is chosen."""
        if not self._other_builds:
            for flags in self.configuration.other_builds:
                configuration = replace(self.configuration, flags=flags, other_builds=(), findings=False)
                self._other_builds.append(
                    Revision(self.text, configuration, self.open_files, self._read, self.memo.copy())
                )
        return self._other_builds

    async def linked(self, *, patient: bool = True) -> None:
        """Waits for `functions`. Unless `patient`, one whose summary is overdue is assumed to do anything."""
        self.start()
        if not self._linking.done():
            stages = [self._linking] if patient else [self._linking, self._outlined]
            await asyncio.wait(stages, return_when=asyncio.FIRST_COMPLETED)
        if self._linking.done():
            self._linking.result()

    async def analysed(self, within: ir.Span | None = None, *, patient: bool = True) -> list[Function]:
        await self.linked(patient=patient)
        functions = self.functions_in(within) if within else self.functions
        await self.memo.wait((function.ticket for function in functions), patient=patient)
        return functions

    @property
    def is_linked(self) -> bool:
        return self._outlined.done() or self._linking.done()

    def look_at(self, span: ir.Span) -> None:
        """The editor has asked about this part. A request for most of a large file does not say what is on screen."""
        if span.end - span.start <= _SCREEN_CHARACTERS:
            self.memo.screen = span

    async def previewed(self, span: ir.Span) -> list[Function]:
        """The functions there, analysed ahead of the link. None of them unless that would keep the editor waiting."""
        self.start()
        await self._is_read.wait()
        if self.is_linked or not self._preview or span.end - span.start > _SCREEN_CHARACTERS:
            return []
        functions = await self._preview.functions_in(span)
        return [] if self.is_linked else functions

    async def promptly(self, work: Awaitable[_T]) -> _T | None:
        """None if a large file keeps it waiting for so long that what is known so far should be shown."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=_GLANCE_SECONDS))[0]:
                patience = OVERDUE_SECONDS if self.memo.screen else _BLIND_PATIENCE_SECONDS
                if self.is_large and time.monotonic() - self._born > patience:
                    return None
            return task.result()
        finally:
            task.cancel()

    def on_screen(self) -> list[Function]:
        return self.functions_in(self.memo.screen or _TOP) if self.is_linked else self._early

    @property
    def _early(self) -> list[Function]:
        return self._preview.functions if self._preview else []

    def has_failures(self) -> bool:
        """Whether any step was cut short."""
        summaries = (ticket.peek() for ticket in self._summaries)
        failed = self.failure or any(isinstance(each, Failure) for each in summaries)
        return bool(failed) or any(function.report.failures for function in self.functions)

    def is_complete(self, functions: Sequence[Function]) -> bool:
        return self._linking.done() and all(function.ticket.outcome.done() for function in functions)

    @property
    def progress(self) -> float:
        """From 0 to 1. Summaries take about a quarter of the time."""
        done = sum(ticket.outcome.done() for ticket in self._tickets) / (len(self._tickets) or 1)
        return (1 + 3 * done) / 4 if self._linking.done() else done / 4

    def may_include(self, header: Path) -> bool:
        return self._header_stamps is None or header in self._header_stamps

    def headers_changed(self, open_files: Mapping[Path, str]) -> bool:
        if self._header_stamps is None:
            return open_files != self.open_files
        return any(
            open_files.get(path) != self.open_files.get(path) or (path not in open_files and stamp(path) != seen)
            for path, seen in self._header_stamps.items()
        )

    def functions_in(self, span: ir.Span) -> list[Function]:
        end = bisect_right(self.functions, span.end, key=lambda function: function.span.start)
        return [function for function in self.functions[:end] if span.start <= function.span.end]

    def callees_of(self, function: Function, through: Set[str] | None = None) -> dict[str, Inputs | None]:
        """The functions in sight that it may come to call, and perhaps a few more. None where two share a name.

        One from another file has that file in its `site`. Once it is lowered, the symbols that this file cannot name,
        such as that file's statics, are called `name@file`. So are the keys of such functions. `through` leaves out
        those of its own callees that are not named, and what only they lead to.
        """
        units, contexts, imports = self.outline.by_name, self.memo.linker.latest, self.memo.linker.imports
        seconds, found = self.configuration.time_limit, dict[str, Inputs | None]()
        pending = [function.inputs.unit]
        for caller in pending:
            called = {name for name, _ in contexts.get(caller.name, _NO_CONTEXT).callees}
            named = units.keys() & _WORD.findall(caller.text)
            if through is not None and caller is pending[0]:
                called, named = called & through, set()
            reached = imports.reached_from(sorted(called))
            found |= {name: imports.inputs(name, seconds) for name in reached if name in imports.homes}
            for name in sorted((named | (units.keys() & reached)).difference(found, [function.name])):
                unit = units[name]
                found[name] = Inputs(unit, unit.key, seconds, site=self._site(name)) if unit else None
                pending += [unit] if unit else []
        return found

    def _site(self, name: str) -> Site | None:
        start = self._starts.get(name)
        return None if start is None else Site(None, start, self.text.lines.number(start) + 1)

    @cached_property
    def _starts(self) -> dict[str, int]:
        return {unit.name: start for start, unit in self.outline.units}

    @cached_property
    def suppressions(self) -> Suppressions:
        return Suppressions(self.text)

    @cached_property
    def _invalid_ignores(self) -> list[Placed]:
        return list(self._placed(0, invalid_ignores(self.text)))

    def findings(self) -> list[Placed]:
        """Those known so far, in source order."""
        lacks_headers = self.outline.unread or any(note.lacks_header for note in self.outline.notes)
        headers_matter = bool(lacks_headers) and any(each.report.misses_declarations for each in self.functions)
        notes = [*self.outline.notes, *(self.outline.unread if headers_matter else ())]
        found = [*self._placed(0, notes, headers_matter), *self._invalid_ignores]
        sure = (function for function in self._early if not function.is_unsure)
        waiting = len(self.outline.units)
        for function in self.functions if self.is_linked else sure:
            if function.is_due:
                continue
            report, base = function.report, function.span.start
            waiting -= 1
            found += [Placed(base, finding, level) for finding, level in report.findings]
            if not report.whole:
                found += self._placed(base, function.notes())
        if waiting:
            message = (
                f"{counted(waiting, 'function')} of this file {'is' if waiting == 1 else 'are'} still being analysed"
            )
            found += self._placed(0, [Note(not_analysed.CODE, self._first_word(), message)])
        found.sort(key=lambda placed: placed.base + placed.finding.span.start)
        return [placed for placed in found if not self._silenced(placed)] if self.suppressions else found

    def _silenced(self, placed: Placed) -> bool:
        start = placed.base + placed.finding.span.start
        return self.suppressions.silences(placed.finding.code, ir.Span(start, start))

    def _placed(self, base: int, notes: Iterable[Note], headers_matter: bool = False) -> Iterator[Placed]:
        chosen = dict(self.configuration.levels)
        for note in notes:
            rule = _NOTED.get(note.code, not_analysed.RULE)
            assert isinstance(rule.default_level, Level)
            level = chosen.get(note.code, rule.default_level)
            if level is not Level.OFF:
                is_raised = headers_matter and note.lacks_header and note.code not in chosen
                yield Placed(base, Finding(note.code, note.span, note.message, is_worth_doing=is_raised), level)

    async def _link(self, read: Read) -> None:
        await self._wanted.wait()
        text, seconds = self.text.content, self.configuration.time_limit
        too_large = len(text) > MAX_CHARACTERS
        started = time.time_ns()
        outline = _TOO_LARGE if too_large else await read(text, self.configuration.flags, self.open_files)
        self.outline = self._skipped(outline) if isinstance(outline, Failure) else outline
        self._header_stamps = {path: _stamp_as_read(path, started) for path in self.outline.headers}

        all_inputs = [Inputs(unit, unit.key, seconds) for unit in self.outline.all_units]
        keys = {inputs.key for inputs in all_inputs}
        self.memo.withdraw(lambda job: job.inputs.key not in keys)
        jobs = [Summarise(inputs, inputs.unit.name in self.outline.called) for inputs in all_inputs]
        self._tickets = self._summaries = summaries = self.memo.start(jobs)
        own = zip(self.outline.units, summaries, strict=False)
        edited = [(unit, summary) for (_, unit), summary in own if not summary.outcome.done()]
        self.is_large = len(text) > LARGE_CHARACTERS
        if sum(len(unit.text) for unit, _ in edited) > LARGE_CHARACTERS and self.configuration.findings:
            self._preview = Preview(self.outline, summaries, self.memo, self._outlined, self._started)
        self._is_read.set()
        await self.memo.wait(summaries, patient=False)
        await self._check_ahead([unit for unit, summary in edited if isinstance(summary.peek(), Digest)])
        overdue = not all(summary.outcome.done() for summary in summaries)
        await self._analyse(all_inputs, summaries)
        self._outlined.set_result(None)
        self._preview = None
        if overdue:
            await self.memo.wait(summaries)
            await self._analyse(all_inputs, summaries)

    async def _check_ahead(self, edited: list[Unit]) -> None:
        """An edit seldom changes its own function's context, so a worker starts on that while the file is linked."""
        latest = self.memo.linker.latest
        all_inputs = [self._inputs(unit, latest) for unit in edited if unit.name in latest]
        all_inputs = [inputs for inputs in all_inputs if not inputs.context.stages]  # Those wait for their bodies.
        if all_inputs and self.configuration.findings:
            self.memo.hurry_if_few(self._check(all_inputs))
            await asyncio.sleep(0)  # Lets the pool send them.

    def _inputs(self, unit: Unit, contexts: Mapping[str, Context]) -> Inputs:
        context = contexts.get(unit.name, _NO_CONTEXT)
        return Inputs(unit, unit.key, self.configuration.time_limit, context, self.configuration.options)

    def _check(self, all_inputs: Iterable[Inputs]) -> list[Ticket[Report]]:
        return self.memo.start([Check(inputs, self.configuration.levels) for inputs in all_inputs])

    def _started(self, span: ir.Span, unit: Unit, context: Context) -> Function:
        inputs = self._inputs(unit, {unit.name: context})
        return Function(span, inputs, self._check([inputs])[0])

    def _skipped(self, failure: Failure) -> Outline:
        raise_if_strict(failure)
        self.failure = failure
        message = f"This file was not analysed: {failure.cause}"
        return Outline((), notes=[Note(not_analysed.CODE, self._first_word(), message)])

    def _first_word(self) -> ir.Span:
        found = re.search(r"[^\s\ufeff]{1,40}", self.text.content)
        return ir.Span(*found.span()) if found else ir.Span(0, 0)

    async def _analyse(self, all_inputs: list[Inputs], summaries: list[Ticket[Digest]]) -> None:
        results = [summary.peek() for summary in summaries]
        digests = [None if isinstance(result, Failure) else result for result in results]
        contexts = await self.memo.linker.contexts(self.outline, [inputs.unit for inputs in all_inputs], digests)
        if isinstance(contexts, Failure):
            self.outline, contexts = self._skipped(contexts), {}
        functions = [
            Function(ir.Span(start, start + len(unit.text)), self._inputs(unit, contexts), summary)
            for (start, unit), summary in zip(self.outline.units, summaries, strict=False)
        ]
        for function in (function for function in functions if function.inputs.context.stages):
            callees = self.callees_of(function, through=function.inputs.context.stages)
            bodies = bodies_for(function.inputs, callees, self.outline, self.text.content)
            function.inputs = replace(function.inputs, bodies=bodies)
        current = {function.inputs.key: function.inputs for function in functions}
        self.memo.withdraw(lambda job: not isinstance(job, Summarise) and job.inputs != current.get(job.inputs.key))
        if self.configuration.findings:
            ready = [function for function, digest in zip(functions, digests, strict=False) if digest]
            self._tickets = self._check(function.inputs for function in ready)
            for function, ticket in zip(ready, self._tickets, strict=True):
                function.ticket = ticket
        self.functions = functions
        if self.memo.screen:
            self.memo.hurry(function.ticket for function in self.functions_in(self.memo.screen))
