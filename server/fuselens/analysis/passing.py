"""What a call passes, in plain data, so that the callee's own analysis can be run on it."""

from typing import NamedTuple


class Shift(NamedTuple):
    """A pointer argument that lies so many elements past another, or past the start of a named array."""

    position: int
    base: int | str
    by: "Sum"


Sum = tuple[tuple[int, tuple[int, ...]], ...]
"""Products of numbered unknowns, each with its coefficient."""


class Passing(NamedTuple):
    numbers: tuple[tuple[int, Sum], ...]
    """The integer arguments, by position."""
    shifts: tuple[Shift, ...]
    apart: frozenset[tuple[int, int]]
    """Pairs of positions, lower first, that point into different objects."""
    objects: tuple[tuple[int, frozenset[str]], ...]
    """For each pointer whose objects are all known, those of them that the callee could name."""
