"""What one function's analysis knows about the rest of its program. Plain data: hashable and picklable."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import NamedTuple

from fuselens.analysis.sketch import Sketch


class Count(NamedTuple):
    """A number of bytes: a factor, times the callee's parameter at this position unless that is negative."""

    parameter: int
    factor: int


TYPED, ANY_COUNT = Count(-1, 0), Count(-1, -1)


class Trait(Flag):
    """What code does with the state of its thread and of its process."""

    NONE = 0
    SETS_ERRNO = auto()
    """A library call may report an error that says something of its arguments."""
    DOMAIN_ERROR = auto()
    """That error may be `EDOM` or `EINVAL`."""
    RANGE_ERROR = auto()
    """It may be `ERANGE`."""
    MAY_FAIL = auto()
    """A library call may set `errno` for any reason, such as a lack of memory."""
    READS_ERRNO = auto()
    """It may read the value that `errno` had on entry."""
    USES_ERRNO = auto()
    """It reads or assigns `errno` at all."""
    CLEARS_ERRNO = auto()
    """It sets `errno` to 0 and leaves the reading to others."""
    KEEPS_ERRNO = auto()
    """It takes the address of `errno`, so any code may read it."""
    FLOATS = auto()
    """It does floating-point arithmetic, which follows the modes and raises the flags."""
    READS_FLAGS = auto()
    SETS_MODES = auto()
    """It sets the rounding mode, flush-to-zero or traps."""
    SETS_LOCALE = auto()
    """It sets the locale of its own thread."""
    HANGS = auto()
    """Some input may keep it in a loop that no compiler may remove."""
    FORKS = auto()
    OPENS_MEMORY = auto()
    """It opens a stream on memory."""
    OPENS_CALLBACKS = auto()
    """It opens a stream that runs the program's own functions."""
    STORES_OTHERWISE = auto()
    """In another configuration it may store to memory that its effects do not list."""


class Surely(Flag):
    """What every call of one of the program's functions does. It serves to show a dependence, never to rule one out."""

    NONE = 0
    ACTS = auto()
    """It does input or output, or advances the C library's state, as `rand` does."""
    ENDS = auto()
    """It ends the program."""


class Failure(Flag):
    """How a call may cut its caller short."""

    NONE = 0
    ASSERTION = auto()
    EXIT = auto()
    """It calls a function that never returns, such as `exit`."""


class Store(NamedTuple):
    """To a lasting scalar of this name, or to these members of what the parameter at this position points to."""

    parameter: int = -1
    name: str = ""
    members: tuple[str, ...] = ()


LARGE_STACK = 16 * 1024
"""Bytes of local arrays and records that any thread has room for."""


@dataclass(frozen=True)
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
    extent: Count = TYPED
    """It touches this many bytes from the parameter on, whatever members and rows they belong to."""

    @property
    def rank(self) -> tuple[object, ...]:
        """Sorts effects alike in every process, with the reads first."""
        return self.writes, self.root, self.parameter, self.name, self.alias_class, self.single, self.extent


READS_ANYTHING, WRITES_ANYTHING = Effect(False, "anything"), Effect(True, "anything")


@dataclass(frozen=True)
class Summary:
    effects: frozenset[Effect]
    captures: frozenset[int] = frozenset()
    """Pointer parameters that may be stored or returned."""
    allocates: bool = False
    """It returns memory that nothing else points to."""
    returns: bool = True
    """False if it may exit, abort, jump away or run for ever."""
    failures: Failure = Failure.NONE
    """Set if nothing else may keep it from returning, and it has side effects only on its way to one of these."""
    configured: bool = False
    """An inactive `#if` branch could give it other effects."""
    volatile: bool = False
    per_thread: bool = False
    """It uses thread-local variables."""
    timed: bool = False
    """It reads the clock."""
    synchronises: bool = False
    """It may wait for the other threads of its caller's parallel region."""
    traits: Trait = Trait.NONE
    streams: frozenset[int] = frozenset()
    """The positions of the streams that it uses, or the kinds `PLAIN_STREAM` and `ANY_STREAM` of `memory.library`."""
    stack: int = 0
    """Bytes of arrays and records along its deepest chain of calls, counted up to just over `LARGE_STACK`."""
    sketch: Sketch | None = None
    """The very cells that most of the effects fall on."""
    unsketched: frozenset[Effect] = frozenset()
    """The effects that the sketch does not stand for."""
    surely: Surely = Surely.NONE
    sure_stores: frozenset[Store] = frozenset()
    """Those that it makes on every path that returns, in the configuration that was read."""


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
    observed: Trait = Trait.NONE
    """`READS_ERRNO` if a caller in sight may read `errno` after it, and `READS_FLAGS` likewise."""
    in_file: Trait = Trait.NONE
    """What any function in sight, or any file of the project, does. `READS_ERRNO` is set if one lets its callers out
    of sight read it."""
    is_open: bool = True
    """Code out of sight may run before or after it, as a caller or as the callee of one."""
    buffers: frozenset[Effect] = frozenset()
    """What a call on any stream may do to the buffers that the file gives to streams."""
    stages: frozenset[str] = frozenset()
    """The callees whose loops may fuse with those of a neighbour. Its jobs are given their bodies."""
    elsewhere: frozenset[str] = frozenset()
    """The callees that are defined in other files, and so compiled apart."""
