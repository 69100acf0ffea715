"""Keeps hints as they were while a line is half typed. Every keystroke would otherwise flip the verdicts around it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuselens import ir
from fuselens.render.annotation import Hint
from fuselens.rules import syntax_error
from fuselens.workspace.jobs import Report
from fuselens.workspace.project import Configuration
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision

_CAVEAT = "*This is from before the line that is being typed.*"
_WHOLE_LINE = re.compile(r"|#.*|.*(?:[;{}):]|\belse|\bdo)", re.DOTALL)


class _Settled(NamedTuple):
    text: str
    hints: Sequence[Hint]


class HeldHints:
    """For one open file."""

    def __init__(self) -> None:
        self._settled: dict[str, _Settled] = {}
        self._configuration: Configuration | None = None

    def steady(
        self, revision: Revision, language: ir.Language, fresh: Mapping[Function, Sequence[Hint]]
    ) -> dict[Function, Sequence[Hint]]:
        """A function that is half typed, or not yet linked, may do anything. So unchanged ones keep their hints too."""
        if revision.configuration != self._configuration:
            self._settled, self._configuration = {}, revision.configuration
        typed = {each for each in {*revision.functions, *fresh} if self._is_half_typed(revision, language, each)}
        is_in_flux = bool(typed) or not revision.is_linked
        found: dict[Function, Sequence[Hint]] = {}
        for function, hints in fresh.items():
            text, settled = function.inputs.unit.text, self._settled.get(function.name)
            if settled and (function in typed or (is_in_flux and settled.text == text)):
                found[function] = list(_moved(settled, text))
                continue
            found[function] = hints
            if not (is_in_flux or _is_broken(revision, function)):
                self._settled[function.name] = _Settled(text, hints)
        return found

    def _is_half_typed(self, revision: Revision, language: ir.Language, function: Function) -> bool:
        text, settled = function.inputs.unit.text, self._settled.get(function.name)
        if settled is None or settled.text == text:
            return False
        return _is_broken(revision, function) or (language is ir.Language.C and _runs_on(settled.text, text))


def _is_broken(revision: Revision, function: Function) -> bool:
    report = function.ticket.peek()
    if isinstance(report, Report) and not (report.whole or report.failures):
        return True
    notes = revision.outline.notes
    return any(note.code == syntax_error.RULE.code and function.span.holds(note.span.start) for note in notes)


def _runs_on(old: str, new: str) -> bool:
    """Whether a new statement lacks its end. It may still parse, as `s =` does with the statement below it."""
    from fuselens.frontend.c.lexing import without_comments

    edits = ir.line_edits(old, new)
    if len(edits) != 1 or old[slice(*edits[0].span)].strip():
        return False
    above, added = (without_comments(text).strip() for text in (old[: edits[0].span.start], edits[0].text))
    return above.endswith((";", "{", "}", ")")) and not _WHOLE_LINE.fullmatch(added)


def _moved(settled: _Settled, text: str) -> Iterator[Hint]:
    edits = [] if text == settled.text else ir.line_edits(settled.text, text)
    for hint in settled.hints:
        if (offset := _offset_after(hint.offset, settled.text, edits)) is not None:
            yield replace(hint, offset=offset, tooltip=f"{hint.tooltip}\n\n{_CAVEAT}".lstrip())


def _offset_after(offset: int, old: str, edits: Sequence[ir.Edit]) -> int | None:
    """None if its line has gone. A line that still starts alike is taken for the same."""
    shift = sum(len(edit.text) - (edit.span.end - edit.span.start) for edit in edits if edit.span.end <= offset)
    edit = next((edit for edit in edits if edit.span.start <= offset < edit.span.end), None)
    if edit is None or edit.text.startswith(head := old[edit.span.start : offset]):
        return offset + shift
    tail = old[offset : edit.span.end]
    if edit.text.endswith(tail) and edit.text.split()[:1] == head.split()[:1]:
        return edit.span.start + shift + len(edit.text) - len(tail)
    return None
