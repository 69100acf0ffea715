"""The search for a dependence that a loop is shown to carry."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.memory.access import WORLD, Access, Assumption, Model, Nest
from fuselens.analysis.memory.meetings import Groups, conflicting_groups, distinct, grouped
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.polyhedral.dependences import Dependence, carried
from fuselens.analysis.polyhedral.evidence import evidence, is_overwritten
from fuselens.analysis.polyhedral.hulls import Hulls
from fuselens.analysis.polyhedral.reaching import open_tests
from fuselens.analysis.polyhedral.witness import Witness, is_made
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.sharing.set_aside import SetAside
from fuselens.analysis.subject import Subject

_MOST_TRIES = 6
"""The searches that may fail for each kind of dependence, once it is clear that the loop is not parallel."""
_MOST_PRODUCTS = 24
"""The pairs with products in their subscripts that are then still tried, since each takes some milliseconds."""
_MOST_PAIRS = 400
"""The pairs that are then still tried between any two arrays."""


@dataclass
class Carriers:
    shown: tuple[Dependence, Witness] | None = None
    is_overwritten: bool = False
    """The one shown is a flow dependence, but another write may come between its ends."""
    doubtful: tuple[Dependence, str] | None = None
    """The first that could be neither shown nor ruled out, with the cause."""
    assumptions: set[Assumption] = field(default_factory=set)
    """These remove the others that were met."""

    def weigh(self, dependence: Dependence, subject: Subject, model: Model) -> Witness | None:
        """Returns its witness, or else notes why it has none."""
        found = evidence(subject, model, dependence)
        if found is None or isinstance(found, Witness):
            return found
        if found.assumption:
            self.assumptions.add(found.assumption)
        else:
            self.doubtful = self.doubtful or (dependence, found.cause)
        return None


def carriers(subject: Subject, model: Model, nest: Nest, accesses: list[Access], aside: SetAside) -> Carriers:
    """Flow dependences come first, since they explain a loop best. The search ends at the first with a witness."""
    lasting = [a for a in accesses if not (a.location.region.renewed and a.location.region.depth >= nest.depth)]
    stores = [access for access in lasting if access.writes]
    # A value most likely flows from the last write to the first read.
    writes, reads = _surest(stores[::-1]), _surest([access for access in lasting if not access.writes])
    found, hulls = Carriers(), Hulls(nest)
    for sources, sinks in ((writes, reads), (reads, writes), (writes, writes)):
        tries = 0
        groups = conflicting_groups(subject, sources, sinks)
        unexcused = (pair for pair in groups if not aside.excuses_all([*pair[0], *pair[1]], nest))
        for dependence in _between(subject, nest, unexcused, hulls, found):
            if aside.excuses(dependence):
                continue
            doubt = _mere_reuse(subject, model, dependence, lasting) if dependence.exact else ""
            cause = doubt if dependence.kind != "flow" else ""
            if dependence.exact and (cause := cause or _lost_index(subject, dependence, stores)):
                found.doubtful = found.doubtful or (dependence, cause)
                continue
            if witness := found.weigh(dependence, subject, model):
                if dependence.kind != "flow" or not is_overwritten(subject, model, witness, stores):
                    return Carriers(_one_call_twice(subject, model, dependence, stores) or (dependence, witness))
                if doubt:
                    found.doubtful = found.doubtful or (dependence, doubt)
                elif not found.shown:
                    found.shown, found.is_overwritten = (dependence, witness), True
            tries += dependence.exact and is_made(dependence.source) and is_made(dependence.sink)
            if tries >= _MOST_TRIES and (found.shown or found.doubtful):
                break
    return found


def _one_call_twice(
    subject: Subject, model: Model, dependence: Dependence, stores: list[Access]
) -> tuple[Dependence, Witness] | None:
    """The model has one cell for all the library's state, but `rand` and `printf` share nothing."""
    calls = dependence.source.node, dependence.sink.node
    if calls[0] is calls[1] or dependence.source.location.region.roots != WORLD or not dependence.carrier:
        return None
    for store in (one for one in stores if one.node in calls and one.location.region.roots == WORLD):
        for own in carried(subject, store, store, dependence.carrier):
            if isinstance(found := evidence(subject, model, own), Witness):
                return own, found
    return None


def _mere_reuse(subject: Subject, model: Model, dependence: Dependence, accesses: list[Access]) -> str:
    """Two iterations that use the same cells of a local variable may just as well have one each."""
    source, carrier = dependence.source, dependence.carrier
    variable = source.location.region.whole.variable
    if not (carrier and variable and variable.automatic):
        return ""
    parts = (part for end in (source, dependence.sink) for part in end.location.path if isinstance(part, Poly))
    if any(carrier.counter in part.atoms() for part in parts):
        return ""
    is_read = any(not one.writes and one.location.region.whole.variable is variable for one in accesses)
    if not is_read and open_tests(subject, model, source, carrier.depth - 1, carrier.loop):
        return ""  # Only some iterations set it, so it matters which of them comes last.
    return f"each iteration uses `{variable.name}`, and it is not known whether one needs what another left there"


def _lost_index(subject: Subject, dependence: Dependence, stores: list[Access]) -> str:
    """An index that only its header steps, such as `p.x` in `p.x++`, ties no iterations together."""
    loop = dependence.carrier.loop if dependence.carrier else None
    write = dependence.source if dependence.source.writes else dependence.sink
    match loop.step if isinstance(loop, ir.For) else None:
        case ir.Increment(target=index) | ir.Assign(operator="+" | "-", target=index, value=ir.Literal()):
            if write.node is index and sum(one.location == write.location for one in stores) == 1:
                return f"its index {describe(subject.function, write)} is kept in memory, where it is not followed"
    return ""


def _surest(accesses: list[Access]) -> Groups:
    """Of accesses that are alike, the one with the fewest tests on the way is the easiest to show."""
    kept = set(distinct(sorted(accesses, key=lambda access: (bool(access.vague), len(access.doubts)))))
    return grouped(access for access in accesses if access in kept)


def _between(
    subject: Subject, nest: Nest, pairs: Iterable[tuple[list[Access], list[Access]]], hulls: Hulls, found: Carriers
) -> Iterator[Dependence]:
    def matters(source: Access, sink: Access) -> bool:
        return any(one.assumption not in found.assumptions for one in carried(subject, source, sink, nest))

    costly = 0
    for sources, sinks in pairs:
        patience = _MOST_PAIRS
        for source, sink in hulls.pairs(sources, sinks, matters):
            if found.doubtful or found.shown:
                if (patience := patience - 1) < 0:
                    break
                if not (is_made(source) and is_made(sink)):
                    continue  # The loop is not parallel, and this pair can have no witness.
            is_costly = found.doubtful and source.location.region is sink.location.region and _has_products(source)
            costly += bool(is_costly)
            if not is_costly or costly <= _MOST_PRODUCTS:
                yield from carried(subject, source, sink, nest)


def _has_products(access: Access) -> bool:
    return any(len(term) > 1 for part in access.location.path if isinstance(part, Poly) for term in part.terms)
