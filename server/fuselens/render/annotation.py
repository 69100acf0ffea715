"""Hints, lenses, hovers and highlights. Their text may hold the marks of `lines`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from fuselens import ir
from fuselens.analysis.subject import Subject
from fuselens.discovery import exported

LENS_KINDS = ("fixes", "branches", "critical-path", "chain")
LONGEST_HINT = 40
"""VS Code cuts a line's hints at 43 characters, and the brackets take two."""


@dataclass(frozen=True, slots=True)
class Hint:
    offset: int
    label: str
    tooltip: str = ""
    """The tooltip is Markdown."""


@dataclass(frozen=True, slots=True)
class Lens:
    """A click applies `offer`, else highlights `highlights`, else opens `view`."""

    span: ir.Span
    title: str
    offer: str = ""
    """This is an `offer_key`."""
    highlights: tuple[ir.Span, ...] = ()
    view: str = ""
    tooltip: str = ""
    """Plain text: what the title means, and what a click does."""
    gain: str = ""
    """Follows the title where there is room."""
    findings: tuple[tuple[str, ir.Span], ...] = ()
    """The codes that it speaks for, each with its place. It goes if one is turned off or silenced."""


@dataclass(frozen=True, slots=True)
class Hover:
    span: ir.Span
    markdown: str
    """Its links come from `markdown.link`; the workspace points them at the file's lines."""
    details: tuple[str, ...] = ()
    """Items of a list below it, the best first. They are shown as far as the screen has room."""
    blamed: tuple[str, ...] = ()
    """The called functions that it blames for a dependence. The workspace adds why any of them is not followed."""
    is_up_to_callers: bool = False
    """It gives a verdict with a condition that a caller may keep or break. The workspace adds which do."""


@dataclass(frozen=True)
class Annotator:
    order: int
    """Hover sections with a lower order come first."""
    hints: Callable[[Subject], Iterable[Hint]] | None = None
    lenses: Callable[[Subject], Iterable[Lens]] | None = None
    hover: Callable[[Subject, int], Hover | None] | None = None
    highlights: Callable[[Subject, int], Iterable[ir.Span]] | None = None
    lens_kind: str = "fixes"
    """One of `LENS_KINDS`."""
    all_lenses: Callable[[Subject], Iterable[Lens]] | None = None
    """For a user who turns the kind on, if `lenses` gives only those that tell something."""

    def lenses_under(self, choice: bool | None) -> Callable[[Subject], Iterable[Lens]] | None:
        """`choice` is the setting for its kind."""
        return self.lenses if choice is None else (self.all_lenses or self.lenses) if choice else None


@cache
def all_annotators() -> list[Annotator]:
    return sorted(exported("fuselens.render.annotations", "ANNOTATOR"), key=lambda annotator: annotator.order)
