"""An arc of the dependence graph."""

from typing import NamedTuple

from fuselens.analysis.memory.access import Assumption
from fuselens.analysis.polyhedral.dependences import Dependence
from fuselens.analysis.polyhedral.witness import Witness

Distance = tuple[int | str, ...]
"""For each loop around both ends, outermost first: a number of iterations, or a direction such as `<` or `*`."""


class Arc(NamedTuple):
    source: int
    """An operator's position."""
    sink: int
    kind: str
    """One of flow, anti, output and control."""
    variable: str = ""
    distance: Distance = ()
    branch: int | None = None
    """The branch of the test that a control arc leaves by."""
    assumption: Assumption | None = None
    """What would remove the arc."""
    exact: bool = True
    """False if the arc could only not be ruled out. Until `certainty` has weighed it, True promises no witness."""
    doubt: str = ""
    """Why it is only possible, if no assumption would remove it."""
    dependence: Dependence | None = None
    """What it stands for, if it leads through memory."""
    witness: Witness | None = None

    @property
    def condition(self) -> str:
        """What a possible arc hangs on."""
        return f"unless {self.assumption.text}" if self.assumption else self.doubt


def fitted(distance: Distance, depth: int) -> Distance:
    """The distance for two operators with `depth` loops in common, one of which stands in for a loop's header."""
    return (*distance, *["*"] * depth)[:depth]
