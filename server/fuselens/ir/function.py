"""The unit of analysis."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from fuselens.ir.lines import Lines
from fuselens.ir.source import Span
from fuselens.ir.statements import Block
from fuselens.ir.symbols import Symbol
from fuselens.ir.target import Target
from fuselens.ir.types import Type


class Language(Enum):
    C = "c"
    PSEUDOCODE = "pseudocode"


@dataclass(frozen=True, slots=True)
class GraphArc:
    source: int
    target: int
    branch: int | None
    span: Span


@dataclass(frozen=True, slots=True)
class Graph:
    """A pseudocode `graph` block."""

    mentions: dict[int, list[Span]]
    """Where each operator's number is written."""
    arcs: list[GraphArc]
    weights: dict[int, float]


@dataclass(frozen=True, slots=True)
class Fit:
    """How a function's text would read inside one of its callers. Each cause is a whole clause."""

    obstacle: str = ""
    """Why none of it may be put there."""
    macros: tuple[tuple[str, str], ...] = ()
    """The words that the preprocessor treats otherwise there, each with a cause."""
    declarations: tuple[tuple[str, str], ...] = ()
    """The names at file scope that are missing there or mean something else, each with a cause."""
    headers: tuple[tuple[str, str], ...] = ()
    """The names of the C library that may be missing there, each with its header."""
    debug_only: frozenset[str] = frozenset()
    """The words that may mean nothing there in a build without assertions."""
    attributes: frozenset[str] = frozenset()
    """Those of all its declarations."""
    guesses: tuple[str, ...] = ()
    """What it rests on that this is the function's definition. Each follows "assuming that"."""


@dataclass(eq=False, slots=True, kw_only=True)
class Function:
    """A C function, or one program, `postfix` block or `graph` block of a pseudocode file."""

    name: str
    name_span: Span
    language: Language
    text: str
    """The text is as the user wrote it, line ends included.

    It includes the first line's indentation, if no code precedes it.
    """
    result: Type
    parameters: list[Symbol]
    body: Block
    symbols: list[Symbol]
    """Every symbol that it declares or names."""
    target: Target = field(default_factory=Target)
    guesses: tuple[str, ...] = ()
    """These say how the function was read where an `#if` may go the other way. Each follows "assuming that"."""
    guessed: frozenset[tuple[str, str]] = frozenset()
    """The macros that those speak of, each with the value that was taken, or none for "not defined"."""
    comments: list[Span] = field(default_factory=list)
    directives: list[Span] = field(default_factory=list)
    """Preprocessor lines other than pragmas, and the inactive branches. No edit may move or cross one."""
    empty_macros: list[Span] = field(default_factory=list)
    """The macro calls that expand to nothing in this configuration."""
    names: frozenset[str] = frozenset()
    """Every identifier in the text and in what its macros expand to."""
    macros: frozenset[str] = frozenset()
    """The names of the macros in force, used here or not."""
    editable: bool = True
    """False where no edit can be trusted: a function with broken syntax, a `postfix` block."""
    broken: bool = False
    """It is C with a syntax error. The errors of pseudocode are notes of the file's outline."""
    may_jump_otherwise: bool = False
    """In another configuration, a macro that it uses holds a `goto`, `break` or `continue`."""
    named_otherwise: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """This maps a word of the text to the function's names and the jumps that it expands to only in another
    configuration."""
    named_by_macros: frozenset[str] = frozenset()
    """The obscured parameters that a macro may name of itself, in some configuration."""
    set_by_macros: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """This maps a macro that an `#if` in it may use to the variables that the macro may set of itself."""
    varying_macros: frozenset[str] = frozenset()
    """The words that expand otherwise in another configuration, beyond the digits of their numbers."""
    graph: Graph | None = None
    facts: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    """Where analyses keep what follows from this function alone."""
    _lines: Lines | None = field(default=None, init=False, repr=False)

    @property
    def lines(self) -> Lines:
        self._lines = self._lines or Lines(self.text)
        return self._lines

    def text_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def with_trailing_comments(self, span: Span) -> Span:
        """Extends a span over the comments that follow it on its last line."""
        end = span.end
        for comment in sorted(one for one in self.comments if one.start >= span.end):
            if self.text[end : comment.start].strip(" \t"):
                break
            end = comment.end
        return Span(span.start, end)


def excerpt(function: Function, span: Span, limit: int = 48) -> str:
    """The user's text on one short line, fit to stand between backticks in a message."""
    text = " ".join(function.text_of(span).replace("`", "'").split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
