"""Whether several threads may be at work on a temporary array."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.contraction.cells import Use
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.flow import ancestors
from fuselens.analysis.memory.expressions import is_constant
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.subject import Subject


def pragmas_over(subject: Subject, temporary: Temporary) -> set[ir.Node]:
    """Those that govern a use but not the declaration."""
    around = {holder for element in temporary.elements for holder in ancestors(subject, element)}
    return {holder for holder in around - set(ancestors(subject, temporary.scope)) if isinstance(holder, ir.Pragma)}


def may_serve_threads(temporary: Temporary, uses: Sequence[Use], windows: Sequence[int | None]) -> bool:
    """Threads may call the function for separate rows of a static array, and would meet in its static ring."""
    if temporary.symbol.automatic or None not in windows:
        return False
    writes = [use for use in uses if use.original.writes]
    shrunk = (axis for axis, window in enumerate(windows) if window)
    return not all(any(_has_a_fixed_end(use, axis) for use in writes) for axis in shrunk)


def _has_a_fixed_end(use: Use, axis: int) -> bool:
    """The subscript's first or last value is the same in every call."""
    nests = use.original.nests
    first = {nest.counter: ZERO for nest in nests}
    last = {nest.counter: (its.limit - its.start) * its.step for nest in nests if (its := nest.range)}
    return any(
        all(atom.symbol and is_constant(atom.symbol) for atom in use.position[axis].replaced(end.get).atoms())
        for end in (first, last)
    )
