"""A diagnostic code and its findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.discovery import exported


class Level(Enum):
    OFF = "off"
    HINT = "hint"
    INFORMATION = "information"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Related:
    span: ir.Span
    message: str


@dataclass(frozen=True)
class Finding:
    """What a rule reports. The message is plain text, with code in backticks.

    It has no line numbers, because a finding outlives edits above its function.
    """

    code: str
    span: ir.Span
    """The span is kept short, such as a loop's header, so that the editor underlines little."""
    message: str
    related: tuple[Related, ...] = ()
    unnecessary: bool = False
    """The editor may fade the span."""
    default_level: Level | None = None
    """Where it differs from the rule's."""
    is_worth_doing: bool = False
    """An editor then shows a hint as information, since lists of problems leave hints out. `check` does not, so that
    its exit status stays."""
    gain: float = 1
    """Roughly how many times as fast the fix would make the code. It only orders the findings."""


@dataclass(frozen=True)
class Rule:
    code: str
    default_level: Callable[[ir.Function], Level] | Level
    """A rule that is off is not run."""
    documentation: str
    """Markdown: one sentence, then what to do and an example. docs/diagnostics.md is generated from it."""
    check: Callable[[Subject], Iterable[Finding]] | None = None
    """This is None if the front end or the workspace reports the code."""

    def level_in(self, function: ir.Function) -> Level:
        """Returns the level that applies unless the settings give another."""
        return self.default_level if isinstance(self.default_level, Level) else self.default_level(function)


@cache
def all_rules() -> list[Rule]:
    return exported("fuselens.rules", "RULE")
