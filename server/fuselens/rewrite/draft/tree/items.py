"""The items of a draft. Statements that a rewrite need not look into stay whole, as `Text`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fuselens import ir
from fuselens.rewrite.draft.conditions import Condition, Flag, negation


class Place(NamedTuple):
    """Where something was written. `home` is the indentation of the statements around it."""

    span: ir.Span
    home: int


@dataclass(eq=False)
class Body:
    items: list[Item] = field(default_factory=list)
    source: ir.Block | None = None
    indent: int | None = None
    """Relative to its owner; None for one step."""
    opener: Place | None = None
    closer: Place | None = None
    as_written: tuple[Item, ...] = ()


@dataclass(eq=False)
class Note:
    """A comment, or a blank line where there is no `place`."""

    place: Place | None = None
    trailing: bool = False
    spare: bool = False
    """It stands inside a header or a jump, and is printed here only if that text goes."""


@dataclass(eq=False)
class Text:
    """One or more statements, pieced together from the user's text and new text."""

    parts: Sequence[str | ir.Span]
    nodes: Sequence[ir.Node]
    place: Place | None = None
    ends: bool = False
    """Control never comes out of its end."""
    conditional: bool = False
    """It holds preprocessor lines, so there may be more to it than `nodes`."""

    @property
    def node(self) -> ir.Node | None:
        return self.nodes[0] if len(self.nodes) == 1 and not self.conditional else None


@dataclass(eq=False)
class Store:
    flag: Flag
    value: bool | Condition
    declares: bool = False


@dataclass(eq=False)
class Mark:
    """A label, or a place that an implicit jump goes to. None is left in a finished draft."""

    name: str = ""


@dataclass(eq=False)
class Goto:
    target: Mark
    place: Place | None = None
    owner: Loop | Switch | None = None
    """Set where the user wrote it as a `break` or `continue` of this statement."""
    flagged: bool = False
    """Its target's flag is already raised."""


@dataclass(eq=False)
class Leave:
    word: str
    """`break`, `continue` or `return`."""
    owner: Loop | Switch | None = None
    place: Place | None = None
    as_written: bool = False


@dataclass(eq=False)
class If:
    test: Condition
    then: Body
    otherwise: Body = field(default_factory=Body)
    header: Place | None = None
    written_test: Condition | None = None
    else_word: Place | None = None
    end_word: Place | None = None
    chained: bool = False
    """It was written as an `else if`."""

    def swap_branches(self) -> None:
        self.test = negation(self.test)
        self.then.items, self.otherwise.items = self.otherwise.items, self.then.items


class Shape(Enum):
    WHILE = auto()
    """With no test, it is endless."""
    FOR = auto()
    DO = auto()
    ONCE = auto()


@dataclass(eq=False)
class Loop:
    shape: Shape
    body: Body
    test: Condition | None = None
    init: Text | None = None
    step: Text | None = None
    """Neither this nor `init` holds its `;`."""
    source: ir.Loop | None = None
    header: Place | None = None
    """The user's header, while it is still true."""
    first_word: Place | None = None
    end_word: Place | None = None
    again: Mark = field(default_factory=Mark)
    range: Text | None = None
    """A new counted loop of pseudocode: `i = 1, n`."""


@dataclass(eq=False)
class Section:
    """The `case` labels of a switch that stand together, and the statements up to the next ones."""

    cases: list[Item]
    body: Body


@dataclass(eq=False)
class Switch:
    source: ir.Switch
    header: Place
    shell: Body
    """Only its braces."""
    sections: list[Section] = field(default_factory=list)
    exit: Mark = field(default_factory=Mark)


@dataclass(eq=False)
class Scope:
    """A bare block, a pragma with the statement that it owns, or a `switch` whose cases do not matter."""

    body: Body
    pragma: ir.Pragma | None = None
    header: Place | None = None


@dataclass(eq=False)
class Unreachable:
    """Code that never runs. It is kept as a comment is, and holds no jumps."""

    body: Body


Item = Note | Text | Store | Mark | Goto | Leave | If | Loop | Switch | Scope | Unreachable
