"""The time of a nest in any order: for each run of statements, the slowest of its arithmetic, chains and memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from math import prod
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.cost.machine import LINE_BYTES, machine_of
from fuselens.analysis.cost.memory import STORE_WEIGHT, Walk, waiting
from fuselens.analysis.cost.trips import trips_of
from fuselens.analysis.cost.work import Reference, Work, work_of
from fuselens.analysis.loops.counted import CountedLoop
from fuselens.analysis.memory.access import Location
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.nests.bands import Band, Leaf, Path, Role, Tree, runs_of, walk
from fuselens.analysis.nests.clipping import clips, needs
from fuselens.analysis.nests.nest import LoopNest
from fuselens.analysis.nests.privates import privates
from fuselens.analysis.subject import Subject, fact

_LONGEST_UNROLLED = 16
_LOOP_ENTRY, _VECTOR_ENTRY = 5, 8
_OVERLAP = 0.25
"""The share of the shorter of computing and waiting that the longer does not hide."""
_PROMISE = 1.08
"""Of two orders that are about as fast, the one that needs no pragma is better."""
_WINDOW = 100
"""Cycles of a chain that a processor can run beside the next one."""


class Level(NamedTuple):
    loop: CountedLoop
    role: Role
    size: int


class Chain(NamedTuple):
    """Each iteration waits so long for a value of the one before."""

    cycles: float
    through: Reference | ir.Symbol


class Kernel(NamedTuple):
    """The estimate for one run of statements."""

    leaves: tuple[Leaf, ...]
    cycles: float
    computing: float
    """The cycles that it would take if memory kept up."""
    serial: float
    """The share of those that goes to calls, which no other order shortens."""
    loop: CountedLoop
    """The innermost loop that the compiler leaves a loop."""
    lanes: float
    strided: Reference | None
    """The reference that this loop moves furthest, if that is more than to the next element."""
    chain: Chain | None
    """The chain that sets the pace, if one does."""
    waits: bool
    """Memory sets the pace."""
    needs_a_promise: bool
    """The compiler would have to test more pairs of pointers than it is willing to, before it used vectors."""


def kernels(nest: LoopNest, tree: Tree) -> list[Kernel]:
    found: list[Kernel] = []
    for node, path in walk(tree):
        if isinstance(node, Band):
            levels = _levels((*path, node))
            runs = runs_of(node.children)
            found += (
                _kernel(nest.subject, nest, run, levels, node.held, len(runs) == 1)
                for run in runs
                if isinstance(run, tuple)
            )
    return found


def cycles(nest: LoopNest, tree: Tree) -> float:
    return sum(kernel.cycles for kernel in kernels(nest, tree))


def may_gain_from_a_jam(nest: LoopNest, tree: Tree, leaf: Leaf, loop: CountedLoop) -> bool:
    """Whether copies of the leaf would hide a chain, or share a load or a cache line. Compilers unroll the rest."""
    kernel = next(one for one in kernels(nest, tree) if leaf in one.leaves)
    works = [work_of(nest.subject, nest, one) for one in kernel.leaves]
    moving = [one for work in works for one in work.references.values() if kernel.loop in one.strides]
    shares = any(one.strides.get(loop, 0) <= one.strides[kernel.loop] for one in moving)
    has_scratch = any(
        loop not in private.loops and kernel.loop in private.loops
        for private in privates(nest.subject, nest)
        if leaf in private.leaves
    )
    return bool(kernel.chain or shares or has_scratch)


def overlapped(computing: float, waiting: float) -> float:
    return max(computing, waiting) + _OVERLAP * min(computing, waiting)


def _levels(path: Path) -> tuple[Level, ...]:
    return tuple(Level(band.loop, band.role, band.size) for band in path)


@fact
def _kernel(
    subject: Subject,
    nest: LoopNest,
    leaves: tuple[Leaf, ...],
    levels: tuple[Level, ...],
    held: frozenset[Location],
    is_innermost: bool,
) -> Kernel:
    body = partial(_Body, nest, leaves, levels, held, is_innermost)
    unrolled = body(unrolls=True).kernel()
    # A short loop that is written out may still fill a vector by itself.
    kept = body(unrolls=False).kernel() if unrolled.loop is not levels[-1].loop else unrolled
    return kept if kept.lanes > 1 and kept.cycles < unrolled.cycles else unrolled


class _Body:
    """The statements of one loop of the new code, with all their copies."""

    def __init__(
        self,
        nest: LoopNest,
        leaves: tuple[Leaf, ...],
        levels: Sequence[Level],
        held: frozenset[Location],
        is_innermost: bool,
        unrolls: bool,
    ) -> None:
        subject = nest.subject
        self.nest, self.leaves, self.held, self.machine = nest, leaves, held, machine_of(subject.function.target)
        self.works = [work_of(subject, nest, leaf) for leaf in leaves]
        self.references = _merged(self.works)
        self.is_innermost = is_innermost
        self.copies: dict[CountedLoop, float] = {}
        self.loops: list[tuple[CountedLoop, float, float]] = []
        """From the outermost inward: each with its trips, and the iterations that one trip covers."""
        counts = trips_of(subject, nest)
        left = {loop: trips.likely for loop, trips in counts.items()}
        for loop, role, size in levels:
            step = min(size, left[loop])
            self.loops.append((loop, left[loop] / step, step))
            left[loop] = step
            if role is Role.JAMMED:
                self.copies[loop] = step
        # Compilers write short loops out, and treat the next as the innermost.
        while unrolls and is_innermost and len(self.loops) > 1 and counts[(last := self.loops[-1])[0]].is_constant:
            if (
                counts[last[0]].likely > _LONGEST_UNROLLED
                or prod(self.copies.values()) * last[1] > 2 * _LONGEST_UNROLLED
            ):
                break
            self.copies[last[0]] = self.copies.get(last[0], 1) * self.loops.pop()[1]
        self.loop, self.trips = self.loops[-1][:2]
        self.is_written_out = not unrolls
        edges = {one for leaf in leaves for one in leaf.guards if one.room and self.loop in needs(nest, one)}
        self.edge_tests = len(edges.difference(clips(nest, self.loop, leaves, self.copies) if is_innermost else ()))

    def kernel(self) -> Kernel:
        machine, moving = self.machine, [one for one in self.references if self.loop in one.strides]
        chains = list(self._chains()) if self.is_innermost else []
        strided = max(
            (one for one in moving if one.strides[self.loop] > one.bytes),
            key=lambda one: one.strides[self.loop],
            default=None,
        )
        has_obstacle = self.edge_tests or any(work.obstacle for work in self.works)
        is_plain = not (chains or strided or self.loop in self.copies or has_obstacle)
        widest = max(work.widest for work in self.works)
        lanes = min(max(machine.vector_bytes / widest, 1), self.trips) if self.is_innermost and is_plain else 1
        if self.is_written_out and lanes * widest < machine.vector_bytes:
            lanes = 1
        busy = self._busy(moving) / lanes
        chain = max(chains, key=lambda one: one.cycles, default=None)
        paced = chain.cycles * min(1, chain.cycles * self.trips / (2 * _WINDOW) + 0.25) if chain else 0
        entry = (
            _LOOP_ENTRY
            + (_VECTOR_ENTRY + len(moving)) * (lanes > 1)
            + len(self.held - {one.location for one in moving}) * prod(self.copies.values()) / 2
        ) * (self.is_innermost and not self.is_written_out)
        computing = (max(busy, paced) * self.trips + entry) * prod(trips for _, trips, _ in self.loops[:-1])
        stalled = self._waiting()
        pace = chain if paced > busy else None
        is_doubted = lanes > 1 and self._alias_checks(moving) > machine.alias_checks
        total = overlapped(computing, stalled) * (_PROMISE if is_doubted else 1)
        serial = self._serial() / max(busy, paced)
        waits = stalled > computing
        return Kernel(self.leaves, total, computing, serial, self.loop, lanes, strided, pace, waits, is_doubted)

    def _alias_checks(self, moving: list[Reference]) -> float:
        """The pairs of rows that might overlap, for all that the compiler knows."""
        may_overlap = aliasing(self.nest.subject).may_overlap
        rows = {
            one: prod(count for loop, count in self.copies.items() if one.strides.get(loop, 0) > LINE_BYTES)
            for one in moving
        }
        apart = (pair for pair in combinations(rows, 2) if not _are_plainly_apart(*pair))
        pairs = [
            (one, other)
            for one, other in apart
            if (one.writes or other.writes) and may_overlap(one.first.touch, other.first.touch)
        ]
        own = (count for one, count in rows.items() if one.writes and len(one.subscripts) == 1)
        return sum(rows[one] * rows[other] for one, other in pairs) + sum(count * (count - 1) / 2 for count in own)

    def _distinct(self, reference: Reference) -> float:
        """How many cells its copies touch. Copies that slide along one another share most of theirs."""
        by_stride = defaultdict[float, float](float)
        for loop, count in self.copies.items():
            if loop in reference.strides:
                by_stride[reference.strides[loop]] += count - 1
        return prod(count + 1 for count in by_stride.values())

    def _is_in_memory(self, reference: Reference) -> bool:
        """A cell that stays put is still loaded on every pass, if the loop may store to it by another name."""
        if reference.location in self.held or not self.is_innermost:
            return not self.is_innermost
        may_overlap, own = aliasing(self.nest.subject).may_overlap, reference.first.touch
        others = (one for one in self.references if one is not reference and (one.writes or reference.writes))
        return any(may_overlap(own, other.first.touch) and not _are_plainly_apart(reference, other) for other in others)

    def _busy(self, moving: list[Reference]) -> float:
        """The cycles for which one iteration keeps the processor's units busy."""
        machine, copies = self.machine, prod(self.copies.values())
        fixed = [one for one in self.references if one not in moving]
        exposed = [one for one in fixed if self._is_in_memory(one)]
        in_registers = sum(map(self._distinct, fixed)) - sum(map(self._distinct, exposed))
        spilled = max(0, in_registers + self._scalars() + 4 - machine.registers)
        scratch = sum(
            self._is_scratch(symbol) for symbol in {one for work in self.works for one in (*work.scalars, *work.sets)}
        )
        loads = sum(self._distinct(one) for one in (*moving, *exposed) if one.reads) + spilled + scratch
        stores = sum(self._distinct(one) for one in (*moving, *exposed) if one.writes) + scratch
        operations = (sum(work.operations for work in self.works) + 2 * self.edge_tests) * copies
        divisions = sum(work.divisions for work in self.works) * copies
        issued = (loads + stores + operations + divisions + 2) / machine.issue_width
        units = (
            loads / machine.loads,
            2 * stores / machine.loads,
            operations / machine.arithmetic,
            divisions * machine.division,
        )
        return max(issued, *units) + self._serial()

    def _serial(self) -> float:
        return sum(work.serial for work in self.works) * prod(self.copies.values())

    def _scopes(self, symbol: ir.Symbol) -> tuple[CountedLoop, ...]:
        """The loops that give each iteration its own value of a scalar."""
        own = (one for one in privates(self.nest.subject, self.nest) if one.symbol is symbol)
        return next((one.loops for one in own if not set(one.leaves).isdisjoint(self.leaves)), ())

    def _is_scratch(self, symbol: ir.Symbol) -> float:
        """The cells of an expanded scalar that one iteration uses."""
        scopes = self._scopes(symbol)
        own = (one for one in privates(self.nest.subject, self.nest) if one.symbol is symbol and one.loops == scopes)
        is_expanded = self.loop in scopes and any(not set(one.leaves) <= set(self.leaves) for one in own)
        return prod(count for loop, count in self.copies.items() if loop in scopes) * (
            is_expanded and self.is_innermost
        )

    def _carried_scalars(self) -> Iterator[ir.Symbol]:
        changed: set[ir.Symbol] = set()
        written = {symbol for work in self.works for symbol in work.sets}
        for work in self.works:
            for symbol in work.scalars:
                if symbol in written and symbol not in changed and self.loop not in self._scopes(symbol):
                    yield symbol
            changed |= work.sets

    def _cycle_through(self, symbol: ir.Symbol) -> float:
        """The latency from a scalar's value at the top of the body to its value at the bottom."""
        ready: dict[ir.Symbol | Location, float] = {symbol: 0}
        for work in self.works:
            inputs = [
                *work.scalars.items(),
                *((one.location, one.latency) for one in work.references.values() if one.reads),
            ]
            delays = [ready[source] + latency for source, latency in inputs if source in ready]
            results: list[ir.Symbol | Location] = [one.location for one in work.references.values() if one.writes]
            results += work.sets
            for result in results:
                ready.pop(result, None)
                ready |= {result: max(delays)} if delays else {}
        return ready.get(symbol, 0)

    def _scalars(self) -> float:
        """The registers that scalars take from one iteration to the next."""
        carried = set(self._carried_scalars())
        return sum(prod(count for loop, count in self.copies.items() if loop in self._scopes(one)) for one in carried)

    def _chains(self) -> Iterator[Chain]:
        machine = self.machine
        for symbol in self._carried_scalars():
            latency, scopes = self._cycle_through(symbol), self._scopes(symbol)
            # Integer sums can be vectorised, and walking pointers too.
            is_quick = isinstance(symbol.type, ir.IntType | ir.PointerType) and 0 < latency <= 2
            if not (is_quick or symbol in self.loop.nest.inductions):
                yield Chain(latency * prod(count for loop, count in self.copies.items() if loop not in scopes), symbol)
        for store in (one for one in self.references if one.writes):
            in_turn = prod(count for loop, count in self.copies.items() if loop not in store.strides)
            if self.loop not in store.strides:
                is_in_memory = self._is_in_memory(store)
                if store.reads and (store.is_float or is_in_memory):
                    yield Chain((store.latency + machine.forwarding * is_in_memory / 4) * in_turn, store)
                continue
            for load in self.references:
                # A value that only a later statement reads closes no cycle.
                may_feed = store.reads or load.first.statement.span <= store.first.statement.span
                if load.reads and may_feed and load is not store and (distance := self._distance(store, load)):
                    yield Chain((load.latency + machine.forwarding * (len(self.references) > 3) / 2) / distance, load)

    def _distance(self, store: Reference, load: Reference) -> int:
        """How many iterations later the load sees what the store wrote; zero if it never does within the loop."""
        index = self.nest.indices[self.loop].atom
        if (
            store.location.region is not load.location.region
            or len(store.subscripts) != len(load.subscripts)
            or not index
        ):
            return 0
        distances = set()
        for written, read in zip(store.subscripts, load.subscripts, strict=True):
            gap, rate = written - read, written.coefficient(index) * (self.loop.sign if self.loop.has_unit_step else 1)
            if rate.terms:
                steps, rest = gap.divided(rate)
                distances.add(0 if rest.terms else steps.number or 0)
            elif gap.terms:
                return 0
        return max(0, distances.pop()) if len(distances) == 1 else 0

    def _waiting(self) -> float:
        levels = [*((loop, count, 1.0) for loop, count in self.copies.items()), *reversed(self.loops)]
        arrays: dict[tuple[object, ...], Reference] = {}
        for one in sorted(self.references, key=lambda one: one.writes):
            arrays[one.location.region, *one.strides.items()] = one
        weights: dict[tuple[tuple[float, ...], int], float] = {}
        for one in arrays.values():
            key = tuple(one.strides.get(loop, 0) * step for loop, _, step in levels), one.bytes
            weights[key] = weights.get(key, 0) + (STORE_WEIGHT if one.writes else 1)
        walks = [Walk(strides, size, weight) for (strides, size), weight in weights.items()]
        return waiting(self.machine, walks, [trips for _, trips, _ in levels]) if walks else 0


def _are_plainly_apart(one: Reference, other: Reference) -> bool:
    """As `sum[0]` and `sum[1]` are, to any compiler."""
    gaps = ((ours - theirs).number for ours, theirs in zip(one.subscripts, other.subscripts, strict=False))
    return one.location.region is other.location.region and any(gaps)


def _merged(works: Sequence[Work]) -> list[Reference]:
    """One reference for each cell, since the statements of a body share their loads."""
    if len(works) == 1:
        return list(works[0].references.values())
    found: dict[Location, Reference] = {}
    for reference in (one for work in works for one in work.references.values()):
        if (known := found.get(reference.location)) is None:
            found[reference.location] = Reference(**vars(reference))
        else:
            known.latency += reference.latency * (known.writes and reference.writes)
            known.writes |= reference.writes
    return list(found.values())
