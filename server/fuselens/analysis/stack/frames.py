"""What one function asks of the stack. Plain data; offsets count from the start of the function.

A set of steps is an integer with one bit for each step of the function's control-flow graph.
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from fuselens.analysis.stack.compilers import Compiler, Processor


class Life(NamedTuple):
    used: int
    """The steps that name an object, or that make a call."""
    live: int
    """Those, and the steps that may follow them within the object's block."""
    is_outermost: bool = False


class Slot(NamedTuple):
    name: str
    type: str
    line: int
    """Counts from 0, as do all lines here."""
    bytes: int
    alignment: int
    life: Life
    is_exact: bool = True


class Call(NamedTuple):
    """All the calls of one function."""

    callee: str
    line: int
    steps: int
    sites: int
    attributes: frozenset[str]
    arguments: int
    """The bytes of stack that its arguments take."""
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
    slots: tuple[Slot, ...] = ()
    calls: tuple[Call, ...] = ()
    gaps: tuple[Gap, ...] = ()
    scalars: int = 0
    """The bytes of the scalars that want a register at one time."""
    pinned: int = 0
    """The bytes of those that must be in memory, and of saved arguments."""
    outgoing: int = 0
    """The bytes of stack that the arguments of its calls through pointers take."""
    copies: int = 0
    """The bytes of the structs that it is passed, and that take room even where it is inlined."""
    operations: int = 0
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
    named_once: frozenset[str] = frozenset()
    """Those of its callees that its file uses in one place only."""
