"""Tells the compiler what is known of a loop, where it would make slower code otherwise."""

from collections.abc import Sequence
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.cost.estimate import kernels
from fuselens.analysis.cost.machine import machine_of
from fuselens.analysis.cost.trips import trips_of
from fuselens.analysis.cost.work import work_of
from fuselens.analysis.memory.access import Assumption, Guard
from fuselens.analysis.nests.bands import Band, Path, Role, Tree, mapped
from fuselens.analysis.nests.nest import LoopNest
from fuselens.analysis.nests.order import legality_of, ragged_band
from fuselens.analysis.polyhedral.privacy import is_scratch
from fuselens.edit.draft import Draft

PROMISE = "GCC ivdep"
_NO_UNROLLING = "GCC unroll 1"


def with_promises(nest: LoopNest, tree: Tree, granted: frozenset[Assumption], given: Sequence[Guard]) -> Tree:
    """Marks the innermost bands that need a promise, if they carry no dependence under what is `granted`."""
    needy = {kernel.leaves: kernel.loop for kernel in kernels(nest, tree) if kernel.needs_a_promise}
    if not needy or nest.subject.function.language is not ir.Language.C:
        return tree

    def marked(band: Band, path: Path) -> Band:
        if band.inner or needy.get(band.leaves) is not band.loop or band.role is not Role.POINTS:
            return band
        is_ragged = any(jam.role is Role.JAMMED and ragged_band(nest, jam) for jam in path)
        stores = (
            one for leaf in band.leaves for one in work_of(nest.subject, nest, leaf).references.values() if one.writes
        )
        # An array that each iteration fills anew may run backwards too, but its cells are shared.
        variables = {one.location.region.whole.variable for leaf in band.leaves for one in nest.accesses(leaf)}
        is_shared = any(is_scratch(nest.subject, band.loop.node, symbol) for symbol in filter(None, variables))
        is_apart = not is_shared and all(band.loop in one.strides for one in stores)
        return replace(band, is_independent=not is_ragged and is_apart)

    promised = mapped(tree, marked)
    found = legality_of(nest, promised, given)
    return promised if found.holds and found.assumptions <= granted else tree


def keep_chains_rolled(nest: LoopNest, fallback: Draft) -> None:
    """A fallback mostly runs short loops. Unrolling slows those, and gains a long chain of dependent steps nothing."""
    if nest.pragma or not machine_of(nest.subject.function.target).unrolls_chains:
        return
    trips = trips_of(nest.subject, nest)
    for kernel in kernels(nest, nest.tree):
        loop = kernel.loop
        is_free = loop is not nest.root and loop.node.origin is ir.Origin.WRITTEN and not nest.labels[loop]
        if kernel.chain and is_free and loop is kernel.leaves[0].loops[-1] and not trips[loop].is_constant:
            fallback.put_pragma(loop.node, _NO_UNROLLING)
