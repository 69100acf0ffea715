"""What one function's analysis knows about the rest of its file. Plain data: hashable and picklable."""

from dataclasses import dataclass
from typing import NamedTuple


class Subscript(NamedTuple):
    """A constant, plus the callee's parameter at this position unless that is negative."""

    parameter: int
    constant: int


@dataclass(frozen=True, order=True)
class Effect:
    """A read or write that a call may make."""

    writes: bool
    root: str
    """`parameter` (what it points to), `global` (a named object), `memory` (whatever a pointer can reach),
    `anything` (that, and every named object) or `world` (files and the C library's state)."""
    parameter: int = -1
    name: str = ""
    alias_class: str = ""
    single: bool = False
    """It touches only the one element that the parameter points to, or a global that is no array."""
    subscripts: tuple[Subscript, ...] = ()
    """It touches only the element or row of the parameter or global array that these select."""


WRITES_ANYTHING = Effect(True, "anything")


@dataclass(frozen=True)
class Summary:
    effects: frozenset[Effect]
    captures: frozenset[int] = frozenset()
    """Pointer parameters that may be stored or returned."""
    allocates: bool = False
    """It returns memory that nothing else points to."""
    returns: bool = True
    """False if it may exit, abort or jump away."""
    configured: bool = False
    """An inactive `#if` branch could give it other effects."""
    volatile: bool = False
    per_thread: bool = False
    """It uses thread-local variables."""
    timed: bool = False
    """It reads the clock."""
    synchronises: bool = False
    """It may wait for the other threads of its caller's parallel region."""


@dataclass(frozen=True)
class Context:
    callees: tuple[tuple[str, Summary], ...] = ()
    disjoint_parameters: frozenset[tuple[int, int]] = frozenset()
    """Pairs of positions, lower first, at which every caller passes distinct objects."""
    unreached_globals: frozenset[tuple[int, str]] = frozenset()
    """A position, and a named object that no caller passes there."""
    unaddressed: frozenset[str] = frozenset()
    """`static` file-scope objects that no pointer can reach, because nothing takes their address."""
    private: frozenset[str] = frozenset()
    """`static` file-scope objects that only this function names, and whose declarations can be removed."""
    recursive: bool = False
    """A call that it makes may lead back to it."""
