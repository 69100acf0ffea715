"""Statements. A span takes in the closing `;`, `}` or `end for`, and no comment around the statement."""

from __future__ import annotations

from dataclasses import dataclass, field

from fuselens.ir.expressions import Expr
from fuselens.ir.source import Node, Span
from fuselens.ir.symbols import Symbol


@dataclass(eq=False, slots=True)
class Stmt(Node):
    pass


@dataclass(eq=False, slots=True)
class Block(Stmt):
    """Every body is a block. Without braces (always, in pseudocode) it spans its first statement to its last."""

    statements: list[Stmt]
    braced: bool


@dataclass(eq=False, slots=True)
class Declarator(Node):
    """`*p = q` in `int n, *p = q;`."""

    symbol: Symbol
    value: Expr | None
    lengths: list[Expr] = field(default_factory=list)
    """The array lengths written in this declarator, outermost first."""


@dataclass(eq=False, slots=True)
class Declare(Stmt):
    """A local typedef, tag or prototype has no declarators. A counted loop of pseudocode declares its index."""

    specifiers: Span
    declarators: list[Declarator]


@dataclass(eq=False, slots=True)
class Evaluate(Stmt):
    expression: Expr
    caption: str = ""
    """Pseudocode's `S1:`, where no `goto` names it. It is inside the span."""


@dataclass(eq=False, slots=True)
class Input(Stmt):
    """Pseudocode: stores the next values from outside."""

    targets: list[Expr]
    channel: str = ""
    """`v` in `input v -> M1`."""


@dataclass(eq=False, slots=True)
class Output(Stmt):
    """Pseudocode: a whole array may be a value."""

    values: list[Expr]
    channel: str = ""


@dataclass(eq=False, slots=True)
class If(Stmt):
    test: Expr
    then: Block
    otherwise: Block | None


@dataclass(eq=False, slots=True, kw_only=True)
class Loop(Stmt):
    test: Expr | None
    body: Block
    header: Span
    """`for (...)` or `while (...)`, also where that closes a `do`."""


@dataclass(eq=False, slots=True)
class For(Loop):
    """Pseudocode's `for i = a, b, s` is `for (int i = a; i <= b; i += s)`, made of hidden nodes around a, b and s."""

    init: Declare | Evaluate | None
    """Its span leaves out the `;`."""
    step: Expr | None


@dataclass(eq=False, slots=True)
class While(Loop):
    pass


@dataclass(eq=False, slots=True)
class DoWhile(Loop):
    pass


@dataclass(eq=False, slots=True)
class Switch(Stmt):
    test: Expr
    body: Block


@dataclass(eq=False, slots=True)
class Case(Stmt):
    """Only the marker `case 3:`, or `default:` with no value. What follows it are its siblings."""

    value: Expr | None


@dataclass(eq=False, slots=True)
class Label(Stmt):
    """Only the marker `name:`. What follows it are its siblings."""

    name: str


@dataclass(eq=False, slots=True)
class Goto(Stmt):
    label: str | None
    """None for a computed goto, which may reach any label."""


@dataclass(eq=False, slots=True)
class Break(Stmt):
    pass


@dataclass(eq=False, slots=True)
class Continue(Stmt):
    pass


@dataclass(eq=False, slots=True)
class Return(Stmt):
    value: Expr | None


@dataclass(eq=False, slots=True)
class Empty(Stmt):
    """A lone `;`, or a macro call that expands to nothing else."""


@dataclass(eq=False, slots=True)
class Pragma(Stmt):
    """OpenMP and OpenACC constructs and loop hints own the next statement as `body`; other pragmas stand alone."""

    text: str
    """What follows `#pragma`, on one line, without comments."""
    line: Span
    """The directive alone, without its line end."""
    body: Block | None
    symbols: list[Symbol] = field(default_factory=list)
    """The variables that its clauses name."""


@dataclass(eq=False, slots=True)
class Opaque(Stmt):
    """Not understood. It may read and write anything reachable; the symbols it names are `obscured`."""

    cause: str
    jumps: bool = False
    """It may hold a jump or a label."""
