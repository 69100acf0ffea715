"""An arc of the dependence graph."""

from typing import NamedTuple

Distance = tuple[int | str, ...]
"""For each loop around both ends, outermost first: a number of iterations, or a direction such as `<` or `*`."""


class Arc(NamedTuple):
    source: int
    """An operator's position."""
    sink: int
    kind: str
    """flow, anti, output or control"""
    variable: str = ""
    distance: Distance = ()
    branch: int | None = None
    """Of a control arc."""
    assumption: str = ""
    """What would remove it. Follows "unless"."""
    exact: bool = True
    """False where it could only not be ruled out."""


def fitted(distance: Distance, depth: int) -> Distance:
    """For two operators with `depth` loops in common, one of which stands in for a loop's header."""
    return (*distance, *["*"] * depth)[:depth]
