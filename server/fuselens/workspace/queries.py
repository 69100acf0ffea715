"""Questions about a revision that are answered on demand. Offsets count from the start of the file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.render import markdown
from fuselens.render.annotation import Hint, Hover, Lens
from fuselens.render.fitting import joined
from fuselens.render.view import DEFAULT_WIDTH, Json, Spelling, ViewRequest
from fuselens.rules import syntax_error
from fuselens.rules.rule import Level
from fuselens.transform.offer import Safety, is_asked_for, leading_key, place_of
from fuselens.workspace import dependants, stack
from fuselens.workspace.failure import Failure
from fuselens.workspace.index.callers import about_callers
from fuselens.workspace.index.causes import about_calls
from fuselens.workspace.jobs import (
    Action,
    Annotate,
    Annotations,
    Build,
    Describe,
    FindHeaders,
    Highlight,
    ListActions,
    ListVerdicts,
    Report,
    Show,
)
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.settings import unknown
from fuselens.workspace.tickets import Priority, Ticket

MAX_BUILDS = 16


class Offered(NamedTuple):
    function: Function
    action: Action

    @property
    def span(self) -> ir.Span:
        return self.action.span.shifted(self.function.span.start)


async def offers(revision: Revision, span: ir.Span, deferred: bool = True) -> tuple[list[Offered], list[str]]:
    """The actions that start in `span` or cover it, best first, and messages about any that could not be listed.

    A caller that wants only fixes can do without the `deferred` ones.
    """
    revision.look_at(span)
    functions = [function for function in await revision.analysed(span, patient=False) if not function.failed]
    asked = [(one, request) for one in functions for request in (None, span.shifted(-one.span.start))[: 1 + deferred]]
    tickets = revision.memo.start([ListActions(function.inputs, request) for function, request in asked])
    await revision.memo.wait(tickets)
    doubt = _doubt(revision)
    found, problems = [], [f"no fixes: {doubt}"] if doubt else []
    for (function, _), ticket in zip(asked, tickets, strict=True):
        result = ticket.result()
        actions, failures = ([], [result]) if isinstance(result, Failure) else result
        if doubt:
            actions = [replace(action, refusal=action.refusal or doubt) for action in actions]
        found += [Offered(function, action) for action in actions]
        problems += [f"some actions for `{function.name}` are missing: {failure.cause}" for failure in failures]
    found = [each for each in found if is_asked_for(each.span, span)]
    return sorted(found, key=lambda each: (each.action.order, each.span)), problems


async def header_beside(revision: Revision, span: ir.Span) -> ir.Span | None:
    """The nearest place in a loop's header, if `span` lies on the header's line and in no header."""
    number = revision.text.lines.number(span.start)
    start = revision.text.lines.starts[number]
    line = ir.Span(start, start + len(revision.text.line(number)))
    functions = await revision.analysed(line, patient=False) if line.covers(span) else []
    headers: list[ir.Span] = []
    for function in (function for function in functions if not function.failed):
        found = await revision.memo.result(FindHeaders(function.inputs))
        headers += [] if isinstance(found, Failure) else [header.shifted(function.span.start) for header in found]
    headers = [header for header in headers if header.overlaps(line)]
    if not headers or any(header.covers(span) for header in headers):
        return None
    nearest = min(headers, key=lambda header: max(header.start - span.end, span.start - header.end))
    return ir.Span(nearest.start, nearest.start)


def _doubt(revision: Revision) -> str | None:
    """Why nothing can be proved of the file as it is really built."""
    configuration = revision.configuration
    if configuration.errors:
        return f"its build is not known until this is mended: {configuration.errors[0]}"
    if len(configuration.other_builds) >= MAX_BUILDS:
        return f"it is built with more than the limit of {MAX_BUILDS} sets of macros and include paths"
    return None


async def edits(revision: Revision, function: Function, key: str) -> list[ir.Edit]:
    """Edits on which all the file's builds agree. Raises `Refused`."""
    if doubt := _doubt(revision):
        raise Refused(doubt)
    built = await _built(revision, function, key)
    for other in revision.other_builds():
        if not await _agrees(other, function.span, await _action(revision, function, key), key, built):
            ours, theirs = revision.configuration.flags, other.configuration.flags
            changes = [f"with `-D{each}`" for each in theirs.defines if each not in ours.defines]
            changes += [f"without `-D{each}`" for each in ours.defines if each not in theirs.defines]
            raise Refused(f"the file is also built {next(iter(changes), 'with other flags')}, where this is not proved")
    return built


async def _agrees(revision: Revision, span: ir.Span, action: Action | None, key: str, expected: list[ir.Edit]) -> bool:
    await revision.linked()
    functions = [
        each for each in revision.functions_in(span) if each.span.start < span.end and span.start < each.span.end
    ]
    if not functions:
        # That build leaves the function out, unless something there was not understood.
        return not (revision.failure or any(note.span.overlaps(span) for note in revision.outline.notes))
    own = action and await _action(revision, functions[0], action.key)
    if not (action and own) or (own.safety is Safety.ASSUMING and own.title != action.title):
        return False
    try:
        return await _built(revision, functions[0], key) == expected
    except Refused:
        return False


async def _action(revision: Revision, function: Function, key: str) -> Action | None:
    tickets = revision.memo.start([ListActions(function.inputs, request) for request in (None, place_of(key))])
    await revision.memo.wait(tickets)
    results, key = (ticket.result() for ticket in tickets), leading_key(key)
    return next((each for one in results if not isinstance(one, Failure) for each in one[0] if each.key == key), None)


async def _built(revision: Revision, function: Function, key: str) -> list[ir.Edit]:
    outline, text = revision.outline, revision.text.content
    static = dependants.dependants(outline, text, function.inputs.bodies)
    rewrite = await revision.memo.pool.run(Build(function.inputs, key, revision.callees_of(function), static))
    if isinstance(rewrite, Failure):
        raise Refused(rewrite.cause)
    for header in set(rewrite.includes) - revision.outline.system_headers:
        if name := outline.own_library_names.get(header):
            raise Refused(f"it needs `<{header}>`, and the file declares its own `{name}`")
    outside = outline.file_edits(rewrite.includes, rewrite.unused, ir.newline_of(text))
    outside += dependants.removals(outline, text, rewrite.retired)
    inside = [ir.Edit(edit.span.shifted(function.span.start), edit.text) for edit in rewrite.edits]
    if rewrite.renumbers:
        from fuselens.frontend.pseudocode.listing.numbers import continued

        new = ir.apply_edits(function.inputs.unit.text, rewrite.edits)
        outside += continued(revision.text.content, function.span, new)
    return sorted(outside + inside, key=lambda edit: edit.span)


async def verdicts(revision: Revision, function: Function) -> list[tuple[ir.Span, Json]] | Failure:
    """Each loop's header and verdict, with spans from the start of the function."""
    await revision.memo.wait([function.ticket])
    if function.failed:
        return function.report.failures[0]
    return await revision.memo.result(ListVerdicts(function.inputs))


def start_annotating(revision: Revision, functions: Sequence[Function]) -> dict[Function, Ticket[Annotations]]:
    """In idle time, for those whose findings are in."""
    hints, lenses = revision.configuration.hints, revision.configuration.lenses
    ready = [each for each in functions if (hints or lenses) and isinstance(each.ticket.peek(), Report)]
    jobs = [Annotate(function.inputs, hints, lenses, revision.configuration.lens_kinds) for function in ready]
    return dict(zip(ready, revision.memo.start(jobs, Priority.SPECULATIVE), strict=True))


async def annotations(
    revision: Revision, within: ir.Span | None, *, patient: bool
) -> tuple[dict[Function, Annotations], bool]:
    """Each function's hints and lenses, and whether that is all: unless `patient`, overdue functions are left out."""
    functions = await revision.analysed(within, patient=patient)
    whole = revision.is_complete(functions)
    found, is_all = await annotated(revision, functions, patient=patient)
    return found, whole and is_all


async def annotated(
    revision: Revision, functions: Sequence[Function], *, patient: bool
) -> tuple[dict[Function, Annotations], bool]:
    """For those whose findings are in."""
    tickets = start_annotating(revision, functions)
    if revision.is_large and revision.memo.screen:
        revision.memo.hurry(tickets[function] for function in revision.on_screen() if function in tickets)
    await revision.memo.wait(tickets.values(), patient=patient)
    found = {function: _explained(function, result) for function, each in tickets.items() if (result := each.peek())}
    return found, len(found) == len(tickets)


def is_silenced(revision: Revision, function: Function, lens: Lens) -> bool:
    """Whether the user has turned off a rule that the lens speaks for, or silenced its finding."""
    base = function.span.start
    return any(
        (code, Level.OFF) in revision.configuration.levels
        or revision.suppressions.silences(code, ir.Span(base + span.start, base + span.start))
        for code, span in lens.findings
    )


def _explained(function: Function, result: Annotations | Failure) -> Annotations:
    """With a hint at the function's name for whatever is missing."""
    result = Annotations(failures=[result]) if isinstance(result, Failure) else result
    if not result.failures:
        return result
    tooltip = markdown.prose(f"Some hints or lenses are missing: {result.failures[0].cause}")
    return replace(result, hints=[Hint(function.name_span.end, "not analysed", tooltip), *result.hints])


async def _function_at(revision: Revision, offset: int) -> Function | None:
    """Waits for its analysis, whose facts the question can then reuse."""
    revision.look_at(here := ir.Span(offset, offset))
    functions = await revision.previewed(here) or await revision.analysed(here, patient=False)
    return functions[-1] if functions and not functions[-1].failed else None


async def hover(revision: Revision, offset: int) -> tuple[int, Hover] | None:
    """All annotators' sections as one hover, and the offset from which its span and links count."""
    if not (function := await _function_at(revision, offset)):
        return None
    base = function.span.start
    result = await revision.memo.pool.run(Describe(function.inputs, offset - base))
    hovers, failures = ([], [result]) if isinstance(result, Failure) else result
    is_early = function.is_early  # Its callers and callees are not all known.
    hovers = [*hovers, *([] if is_early else await stack.hover(revision, function, offset - base))]
    here = ir.Span(offset - base, offset - base)
    span = min((each.span for each in hovers), key=lambda span: span.end - span.start, default=here)
    causes = about_calls(revision.memo.linker.imports, [name for each in hovers for name in each.blamed])
    if causes and not is_early:
        hovers.append(Hover(span, markdown.prose(" ".join(causes))))
    is_up_to_callers = not is_early and any(each.is_up_to_callers for each in hovers)
    if is_up_to_callers and (callers := await about_callers(revision, function, offset - base)):
        hovers.insert(sum(each.span == hovers[0].span for each in hovers), Hover(span, callers))  # After the loop's.
    hovers += [Hover(span, markdown.prose(f"Not analysed: {failure.cause}")) for failure in failures]
    return (base, Hover(span, joined(hovers))) if hovers else None


async def highlights(revision: Revision, offset: int) -> list[ir.Span]:
    if not (function := await _function_at(revision, offset)):
        return []
    spans = await revision.memo.pool.run(Highlight(function.inputs, offset - function.span.start))
    return [] if isinstance(spans, Failure) else [span.shifted(function.span.start) for span in spans]


@dataclass(frozen=True)
class ViewQuery:
    view: str
    format: str
    function: str | None
    offset: int | None
    kind: str
    workers: int
    sizes: Mapping[str, int]
    file: str = ""
    width: int = DEFAULT_WIDTH
    spelling: Spelling = field(default_factory=Spelling)


async def choose_function(revision: Revision, query: ViewQuery) -> Function:
    """The one that is named, else the one nearest the cursor, else the most telling one. Raises `Refused`."""
    await revision.linked()
    functions, offset = revision.functions, query.offset
    if not functions:
        raise Refused(next((note.message for note in revision.outline.notes), "the file holds no function"))
    if query.function is not None:
        named = [function for function in functions if function.name == query.function]
        if not named:
            raise Refused(unknown("function", query.function, [function.name for function in functions]))
        return named[0]
    if offset is not None:
        return min(reversed(functions), key=lambda each: max(each.span.start - offset, offset - each.span.end, 0))
    return max(functions, key=_interest)


def _interest(function: Function) -> tuple[bool, int]:
    """Loops outside `main` come first, and several before one, since they may fuse."""
    loops = len(re.findall(r"\b(?:for|while|goto)\b", function.inputs.unit.text))
    return loops > 0 and function.name != "main", min(loops, 2)


async def view(revision: Revision, function: Function, query: ViewQuery) -> Json | str:
    """Raises `Refused`."""
    start, inputs = function.span.start, function.inputs
    lines = revision.text.lines
    for note in revision.outline.notes:
        if note.code == syntax_error.RULE.code and function.span.holds(note.span.start):
            raise Refused(f"there is a syntax error on line {lines.number(note.span.start) + 1}: {note.message}")
    cursor, line = None if query.offset is None else query.offset - start, lines.number(start)
    request = ViewRequest(line + 1, query.kind, query.workers, cursor, file=query.file, width=query.width)
    request = replace(request, first_column=start - lines.starts[line] + 1, spelling=query.spelling)
    inputs = replace(inputs, options=replace(inputs.options, sizes=tuple(sorted(query.sizes.items()))))
    if query.view == "stack":
        request = replace(request, program=await stack.program(revision, function, inputs.options))
    result = await revision.memo.pool.run(Show(inputs, query.view, query.format, request))
    if isinstance(result, Failure):
        raise Refused(result.cause)
    return result
