"""Array reads and writes: as written, and in the model of a fused loop."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.flow import depth_of
from fuselens.analysis.loops.alignment import Alignment
from fuselens.analysis.memory.access import Access, Guard, Nest, Region
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Options, Subject, fact
from fuselens.analysis.traffic.counting import census
from fuselens.analysis.traffic.formula import NONE, Formula
from fuselens.analysis.traffic.reuse import supplied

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
    """Short figures for a title: the loads and stores of the code itself, without those at the ends of the loops."""

    before: Traffic
    after: Traffic

    @property
    def text(self) -> str:
        """Such as `about 7*n → 0 array reads, about 5*n → 2*n array writes`."""
        changes = [("reads", self.before.reads, self.after.reads), ("writes", self.before.writes, self.after.writes)]
        return ", ".join(filter(None, (_change(*change) for change in changes)))

    @property
    def share(self) -> float:
        """The part of all reads and writes that goes, for long loops."""
        old, new = ((each.reads + each.writes).at_size(1000) for each in (self.before, self.after))
        return 1 - new / old if old > 0 else 0


def _change(name: str, old: Formula, new: Formula) -> str:
    """A count before and after.

    It is given as a share if the formulas would be long, or would hold a count that the user never named.
    """
    before, after = old.roughly, new.roughly
    if before == after:
        return ""
    formulas = f"{before} → {after}"
    if len(formulas) <= _LONGEST_CHANGE and "trips" not in formulas:
        return f"about {formulas} array {name}"
    share = round(100 - 100 * new.at_size(1000) / (old.at_size(1000) or 1))
    return f"about {share}% fewer {name}" if share else ""


def is_element(access: Access) -> bool:
    """Whether the access is a subscript or a `*p` as written, and not a scalar, a call or an initialiser."""
    node = access.node
    while isinstance(node, ir.Member):
        node = node.base
    return not access.through and (isinstance(node, ir.Index) or (isinstance(node, ir.Unary) and node.operator == "*"))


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
    """The traffic if these ran as one loop, which does not read again what it has touched a fixed number of
    iterations ago."""
    depth = depth_of(subject, statements[0])
    by_region: dict[Region, list[Access]] = defaultdict(list)
    for access in accesses_of(subject, statements):
        if access not in contracted:
            by_region[access.location.region].append(access)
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


def loads_and_stores(subject: Subject, accesses: Iterable[Access], fused: Alignment | None = None) -> Traffic:
    """An element that one iteration reads twice is loaded once. The `fused` loops share their iterations."""
    loops = {loop.nest: loop for loop in fused.loops} if fused else {}

    def load_of(access: Access) -> Hashable:
        loop = loops.get(access.nest) if access.nest else None
        if not (fused and loop) or loop.site.condition or (access.guards, access.doubts) != loop.entry:
            return access.nest, access.guards, access.doubts, access.location
        in_time = {loop.nest.counter: Poly.of(fused.loops[0].nest.counter) - fused.starts[loop]}.get
        path = (part.replaced(in_time) if isinstance(part, Poly) else part for part in access.location.path)
        return loop.trips - loop.trips.offset, access.location.region, *path

    return as_written(subject, {access if access.writes else load_of(access): access for access in accesses}.values())


def gain(
    subject: Subject, statements: Iterable[ir.Stmt], fused: Alignment | None, gone: Collection[Access] = ()
) -> Gain:
    """The gain from fusing, and from keeping some accesses out of memory."""
    accesses = accesses_of(subject, statements)
    remaining = (access for access in accesses if access not in gone)
    return Gain(loads_and_stores(subject, accesses), loads_and_stores(subject, remaining, fused))
