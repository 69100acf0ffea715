"""Array reads and writes: as written, and in the model of a fused loop."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from fuselens import ir
from fuselens.analysis.flow import depth_of
from fuselens.analysis.memory.access import Access, Guard, Nest, Region
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.subject import Options, Subject, fact
from fuselens.analysis.traffic.counting import census
from fuselens.analysis.traffic.formula import NONE, Formula
from fuselens.analysis.traffic.reuse import supplied
from fuselens.analysis.traffic.streams import outermost_loop, streams

_LONGEST_CHANGE = 28


@dataclass(frozen=True, slots=True)
class Traffic:
    reads: Formula = NONE
    writes: Formula = NONE

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.reads + other.reads, self.writes + other.writes)

    def energy(self, options: Options) -> float | str:
        """An estimate in relative units: a number, or a formula."""
        reads, writes = self.reads.value, self.writes.value
        if isinstance(reads, int) and isinstance(writes, int):
            return round(reads * options.read_energy + writes * options.write_energy, 6)
        terms = [(options.read_energy, reads), (options.write_energy, writes)]
        return " + ".join(f"{weight:g}*({count})" for weight, count in terms if count)


@dataclass(frozen=True, slots=True)
class Gain:
    """Short figures for a title. They leave out what happens at the ends of the loops."""

    before: Traffic
    after: Traffic
    saves: bool = True
    """Something is saved that the loops could not save each on its own."""

    @property
    def text(self) -> str:
        """Such as `reads ≈ 7*n → 0, writes ≈ 5*n → 2*n`."""
        changes = [("reads", self.before.reads, self.after.reads), ("writes", self.before.writes, self.after.writes)]
        return ", ".join(filter(None, (_change(*change) for change in changes)))


def _change(name: str, old: Formula, new: Formula) -> str:
    """As a share where the formulas would be long, or would hold a count that the user never named."""
    before, after = old.roughly, new.roughly
    if before == after:
        return ""
    formulas = f"{before} → {after}"
    if len(formulas) <= _LONGEST_CHANGE and "trips" not in formulas:
        return f"{name} ≈ {formulas}"
    share = round(100 - 100 * new.at_size(1000) / (old.at_size(1000) or 1))
    return f"about {share}% fewer {name}" if share else ""


def is_element(access: Access) -> bool:
    """A subscript or `*p` as written, not a scalar, a call or an initialiser."""
    node = access.node
    while isinstance(node, ir.Member):
        node = node.base
    return not access.vague and (isinstance(node, ir.Index) or (isinstance(node, ir.Unary) and node.operator == "*"))


def as_written(subject: Subject, accesses: Iterable[Access]) -> Traffic:
    alike = Counter((a.writes, a.nest, a.guards, bool(a.doubts)) for a in accesses if is_element(a))
    totals = {False: NONE, True: NONE}
    for (writes, nest, guards, doubtful), times in alike.items():
        totals[writes] += _count(subject, nest, guards, doubtful) * times
    return Traffic(reads=totals[False], writes=totals[True])


@fact
def _count(subject: Subject, nest: Nest | None, guards: tuple[Guard, ...], doubtful: bool) -> Formula:
    return census(subject).count(nest, guards, doubtful)


def as_one_loop(subject: Subject, statements: tuple[ir.Stmt, ...], contracted: Collection[Access] = ()) -> Traffic:
    """A value that the loop has read or written a fixed number of iterations ago is not read again."""
    depth = depth_of(subject, statements[0])
    by_region: dict[Region, list[Access]] = defaultdict(list)
    for access in accesses_of(subject, statements):
        if access not in contracted:
            by_region[access.place.region].append(access)
    total = as_written(subject, (access for group in by_region.values() for access in group if access.writes))
    for group in by_region.values():
        for read in group:
            if not read.writes:
                free = supplied(read, group, depth)
                total += Traffic(reads=census(subject).count(read.nest, read.guards, bool(read.doubts), free))
    return total


def accesses_of(subject: Subject, statements: Iterable[ir.Stmt]) -> list[Access]:
    model = function_model(subject)
    return [access for statement in statements for access in model.within(statement) if is_element(access)]


@fact
def gain(subject: Subject, statements: tuple[ir.Stmt, ...], contracted: frozenset[Access] = frozenset()) -> Gain:
    """Of running some statements of one block as one loop, with the `contracted` accesses kept out of memory."""
    depth, accesses = depth_of(subject, statements[0]), accesses_of(subject, statements)
    remaining = [access for access in accesses if access not in contracted]
    grouped = streams((access for access in remaining if access.depth > depth), depth)
    fetches = [stream[0] for stream in grouped if not stream[0].writes]
    shared = any(
        not later.writes and outermost_loop(earlier, depth) is not outermost_loop(later, depth)
        for stream in grouped
        for earlier, later in pairwise(stream)
    )
    after = as_written(subject, [*fetches, *(access for access in remaining if access.writes)])
    return Gain(as_written(subject, accesses), after, shared or bool(contracted))
