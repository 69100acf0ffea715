"""A function and a finding, each at its place in one revision of a file."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.rules import not_analysed
from fuselens.rules.rule import Finding, Level
from fuselens.workspace.failure import Failure
from fuselens.workspace.jobs import Report
from fuselens.workspace.subjects import Inputs
from fuselens.workspace.tickets import Ticket

_PENDING = Report()


@dataclass(eq=False, slots=True)
class Function:
    span: ir.Span
    inputs: Inputs
    ticket: Ticket[Any]
    """Of its analysis, or of its summary if that is overdue or failed."""
    is_early: bool = False
    """It was on screen before a large file was linked. Its context is safe, and may yet get better."""
    is_unsure: bool = False
    """It is early, and calls functions that had not been summarised."""

    @property
    def name(self) -> str:
        return self.inputs.unit.name

    @property
    def name_span(self) -> ir.Span:
        """Within the function, found without the ir, which a failure may have cost."""
        found = re.search(rf"\b{re.escape(self.name)}\b", self.inputs.unit.text)
        return ir.Span(*found.span()) if found else ir.Span(0, 0)

    @property
    def report(self) -> Report:
        """Empty while it is pending."""
        result = self.ticket.peek()
        if isinstance(result, Failure):
            return Report(failures=(result,))
        return result if isinstance(result, Report) else _PENDING

    @property
    def is_due(self) -> bool:
        """Its analysis is neither finished nor overdue."""
        return self.report is _PENDING and not self.ticket.settled.done()

    @property
    def failed(self) -> bool:
        """Nothing could be done with it, so asking for more would only fail in the same way."""
        return isinstance(self.ticket.peek(), Failure)

    def notes(self) -> list[Note]:
        """What was not done, placed at the function's name."""
        report = self.report
        extent = "not analysed" if self.failed else "not fully analysed"
        endings = ["is still being analysed"] if report is _PENDING else []
        endings += [f"was {extent}: {failure.cause}" for failure in report.failures]
        return [Note(not_analysed.CODE, self.name_span, f"`{self.name}` {ending}") for ending in endings]


class Placed(NamedTuple):
    """A finding, whose spans count from `base`."""

    base: int
    finding: Finding
    level: Level

    @property
    def level_in_editor(self) -> Level:
        return Level.INFORMATION if self.level is Level.HINT and self.finding.is_worth_doing else self.level
