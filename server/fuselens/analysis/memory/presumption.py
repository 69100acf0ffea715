"""A pointer or a size in memory that a loop's calls may change, taken to stay as it is.

This serves to show a dependence, never to rule one out. If something in the loop does change such a value, then other
iterations read the place where it is kept, and that is a dependence too.
"""

from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory.access import Access, Location, Model, Region, RootKind, Touch
from fuselens.analysis.memory.aliasing import share_an_object
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.memory.history import Update
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, returns_twice


class Presumption(NamedTuple):
    holds_values: bool
    """If not, only the `unreached` variables keep theirs."""
    depth: int
    """That of the code around the loop."""
    stored: frozenset[str]
    """The members that the loop's calls surely set."""
    unreached: frozenset[ir.Symbol]
    """The local variables that only another configuration may expose. In this one, no call can change them."""

    def outlives(self, change: Update, place: Location, touch: Touch) -> bool:
        """Whether the value in a place may be taken to outlive a change that does not plainly aim at it."""
        if place.region.variable not in self.unreached and (_may_be_private(place.region) or not self.holds_values):
            return False
        if place.depth > self.depth or not self.stored.isdisjoint(place.path):
            return False
        if change.place and change.place.region is place.region:
            return False
        if touch.member and not place.region.variable:
            return all(written.member != touch.member for written in change.touches or ())
        return not any(share_an_object(written.roots, touch.roots) for written in change.touches or ())


def presumption(subject: Subject, loop: ir.Loop, depth: int, holds_values: bool) -> Presumption:
    summaries = (summary_of(subject, call) for call in nodes_of(subject, ir.Call, within=loop))
    stored = frozenset(store.members[-1] for one in summaries for store in one.sure_stores if store.members)
    is_clear = not (nodes_of(subject, ir.Opaque, ir.OpaqueExpr) or returns_twice(subject))
    obscured = frozenset(one for one in subject.function.symbols if one.automatic and one.obscured and is_clear)
    return Presumption(holds_values, depth, stored, obscured - addressed(subject))


def _may_be_private(region: Region) -> bool:
    """Each iteration might have its own copy of a local or a thread-local variable."""
    variables = (owner for kind, owner in region.roots if kind is RootKind.OBJECT and isinstance(owner, ir.Symbol))
    return any(variable.automatic or "thread_local" in variable.attributes for variable in variables)


def presumed_for(model: Model, *ends: Access) -> tuple[list[str], list[str]]:
    """The names of the presumed values that plainly place or guard these accesses, and of those that may do so unseen:
    by way of a cast, a table or a number stored before the loop. A witness may choose any trip count."""
    values: list[Region | Atom] = []
    counts: set[Atom] = set()
    for end in ends:
        place: Location | None = end.location
        while place:
            values.append(place.region.whole)
            values += (atom for part in place.path if isinstance(part, Poly) for atom in part.atoms())
            place = place.region.whole.loaded_from
        loops = (nest.loop for nest in end.nests if nest.loop in model.guards)
        bounds = {guard for loop in loops for guard in model.guards[loop.body][len(model.guards[loop]) :]}
        tests = (part for guard in end.guards if guard not in bounds for part in guard.polynomials())
        values += (atom for part in tests for atom in part.atoms())
        counts.update(atom for guard in bounds for part in guard.polynomials() for atom in part.atoms())
    traced = [*dict.fromkeys(name for value in values for name, parts in model.presumed.items() if value in parts)]
    return traced, [name for name, parts in model.presumed.items() if name not in traced and parts.isdisjoint(counts)]
