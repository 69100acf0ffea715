"""What one function asks of the stack. Plain data; offsets count from the start of the function.

A set of steps is an integer with one bit for each step of the function's control-flow graph.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fuselens.analysis.stack.compilers import Compiler, Processor
from fuselens.analysis.stack.demands import Holder, Use


class Life(NamedTuple):
    used: int
    """The steps that name an object, or that make a call."""
    live: int
    """Those, and the steps that may follow them within the object's block."""
    is_outermost: bool = False


class Kind(Enum):
    PLAIN = auto()
    PARAMETER = auto()
    """A struct that is passed by value. It is part of the frame only where the function is inlined."""
    RETURNED = auto()
    """The one variable that the function returns, if a compiled function builds it in its caller's memory."""
    SCRATCH = auto()
    """A call's result on its way to memory that the callee might see. gcc overlaps these only with each other."""


class Slot(NamedTuple):
    """An object that may need a place. The frame's `uses` say whether it does."""

    name: str
    type: str
    line: int
    """Counts from 0, as do all lines here."""
    bytes: int
    alignment: int
    life: Life
    is_exact: bool = True
    kind: Kind = Kind.PLAIN


class Pressure(NamedTuple):
    """The bytes of the scalars that are live at one time."""

    integers: int = 0
    floats: int = 0

    def plus(self, other: "Pressure") -> "Pressure":
        return Pressure(self.integers + other.integers, self.floats + other.floats)


NOTHING_LIVE = Pressure()


class Call(NamedTuple):
    """All the calls of one function."""

    callee: str
    line: int
    steps: int
    sites: int
    inactive: int
    """How many more times the caller's text names it, under an `#if` that fails."""
    attributes: frozenset[str]
    arguments: int
    """The bytes of stack that its arguments take."""
    size: int
    """Of the code for one call."""
    across: Pressure
    """What is live before and after a call, at the worst of them."""
    is_light: bool
    """The library gives it, and it needs next to no stack, as with `memcpy` and `sqrt`."""


class Cause(Enum):
    RECURSION = "recursion"
    LENGTH = "run-time-length"
    POINTER = "indirect-call"
    CALLEE = "unknown-callee"
    SIZE = "unknown-size"
    CODE = "not-understood"


class Gap(NamedTuple):
    """Why more stack may be needed than was counted."""

    cause: Cause
    line: int
    text: str


@dataclass(frozen=True)
class Frame:
    name: str
    line: int
    triple: str
    compiler: Compiler
    processor: Processor
    slots: Mapping[Holder, Slot] = field(default_factory=dict)
    uses: tuple[Use, ...] = ()
    calls: tuple[Call, ...] = ()
    gaps: tuple[Gap, ...] = ()
    peak: Pressure = NOTHING_LIVE
    across: Pressure = NOTHING_LIVE
    """What is live across its calls through pointers."""
    pinned: int = 0
    """The bytes of the scalars that must be in memory, and of saved arguments."""
    outgoing: int = 0
    """The bytes of stack that the arguments of its calls through pointers take."""
    size: int = 0
    """Of its code once it is inlined."""
    is_hinted: bool = False
    """It is declared `inline`."""
    can_inline: bool = True


class Routine(NamedTuple):
    """A frame, with its place in the program."""

    frame: Frame
    file: str | None = None
    """None in the file that was asked about."""
    first_line: int | None = 1
    """Of its text. None in a header."""
    mentions: Mapping[str, int] = {}
    """For each `static` callee, how often the file uses it, if that is known."""
