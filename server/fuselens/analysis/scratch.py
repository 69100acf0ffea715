"""The variables that each iteration of a loop sets before it reads them."""

from itertools import product, takewhile

from fuselens import ir
from fuselens.analysis.dataflow import solve
from fuselens.analysis.flow import ancestors, control_flow
from fuselens.analysis.liveness import liveness, static_liveness
from fuselens.analysis.memory.access import Access, Model, Nest
from fuselens.analysis.memory.meetings import conflicting, distinct
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.polyhedral.dependences import Dependence, carried
from fuselens.analysis.subject import Subject, shared_fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars, uses


def repeated(model: Model, nest: Nest) -> list[Access]:
    """The accesses of a loop, other than those of its initialiser."""
    start, end = model.extents[nest.loop]
    initialiser = nest.loop.init if isinstance(nest.loop, ir.For) else None
    return model.accesses[model.extents[initialiser][1] if initialiser else start : end]


def private_scalars(subject: Subject, loop: ir.Loop) -> frozenset[ir.Symbol]:
    """The scalars that the loop sets, and that no iteration reads before setting them itself."""
    return _scratch(subject, loop)[0]


def is_always_set(subject: Subject, loop: ir.Loop, symbol: ir.Symbol) -> bool:
    """Whether every way through the body sets this private scalar."""
    return symbol not in _scratch(subject, loop)[1]


@shared_fact
def _scratch(subject: Subject, loop: ir.Loop) -> tuple[frozenset[ir.Symbol], frozenset[ir.Symbol]]:
    """The private scalars, and those of them that some way through the body does not set."""
    model, plain = function_model(subject), plain_scalars(subject)
    accesses = repeated(model, model.nests[loop])
    written = {
        a.location.region.variable for a in accesses if a.writes and a.location.region.depth < model.nests[loop].depth
    }
    candidates = frozenset(s for s in written if s and (s in plain or _is_only_named(subject, s, accesses)))
    if not candidates:
        return candidates, candidates
    exposed, skipped = _still_unset(subject, loop, candidates)
    return candidates - exposed, skipped - exposed


def _still_unset(
    subject: Subject, loop: ir.Loop, scalars: frozenset[ir.Symbol]
) -> tuple[frozenset[ir.Symbol], frozenset[ir.Symbol]]:
    """Those of the scalars that an iteration may read before it sets them, and those that it may never set."""
    flow, inside = control_flow(subject), {loop, *nodes_of(subject, ir.Stmt, within=loop.body)}
    start = (flow.first[loop.body] if isinstance(loop, ir.DoWhile) else flow.test_of[loop]).number
    bits = {symbol: 1 << place for place, symbol in enumerate(scalars)}
    steps = list(takewhile(lambda step: step.statement in inside, flow.steps[start:]))
    reads, kept = {}, dict.fromkeys(range(start, start + len(steps)), -1)
    for step in steps:
        if step.node:
            used = uses(subject, step.node)
            if read := used.reads & scalars:
                reads[step.number] = sum(bits[symbol] for symbol in read)
            if killed := used.kills & scalars:
                kept[step.number] = ~sum(bits[symbol] for symbol in killed)
    # The first step passes on nothing that it is given, which is what comes round to the next iteration.
    made = dict.fromkeys(kept, 0)
    made[start], kept[start] = kept[start], 0
    sources = [(step.number, [one.number for one in step.predecessors if one.number in kept]) for step in steps]
    unset = solve(sources, made, kept).incoming
    exposed = reads.get(start, 0)
    for number, mask in reads.items():
        exposed |= mask & unset[number]
    return frozenset(s for s in scalars if bits[s] & exposed), frozenset(s for s in scalars if bits[s] & unset[start])


def outliving_scalars(subject: Subject, loop: ir.Loop) -> frozenset[ir.Symbol]:
    """The private scalars that may be read after the loop, and that some way through the body does not set."""
    if not (skipped := _scratch(subject, loop)[1]):
        return skipped
    inside = {declarator.symbol for declarator in nodes_of(subject, ir.Declarator, within=loop)}
    return frozenset(
        symbol
        for symbol in skipped - inside
        if (static_liveness if symbol.storage is ir.Storage.STATIC_LOCAL else liveness)(subject).after(loop, symbol)
    )


def last_write_wins(
    subject: Subject, model: Model, nest: Nest, among: frozenset[ir.Symbol] | None = None
) -> Dependence | None:
    """The dependence between two stores to a scalar that outlives the loop, and that only some iterations set."""
    outliving = outliving_scalars(subject, nest.loop)
    for symbol in sorted(outliving if among is None else outliving & among, key=lambda symbol: symbol.name):
        writes = [a for a in repeated(model, nest) if a.writes and a.location.region.variable is symbol]
        if not any(_is_in_every_iteration(subject, model, nest, write) for write in writes):
            pairs = product(distinct(writes), repeat=2)
            if found := next((one for early, late in pairs for one in carried(subject, early, late, nest)), None):
                return found
    return None


def _is_in_every_iteration(subject: Subject, model: Model, nest: Nest, write: Access) -> bool:
    """Whether every iteration makes the write: only inner loops stand around it, and they are not empty.

    For an inner loop's index, it is enough that all iterations agree.
    """
    above = takewhile(lambda holder: holder is not nest.loop, ancestors(subject, write.node))
    if not all(isinstance(holder, ir.For | ir.Block | ir.Evaluate | ir.Assign | ir.Pragma) for holder in above):
        return False
    skips = nodes_of(subject, ir.Continue, ir.Goto, within=nest.loop.body)
    if any(skip.span.start <= write.node.span.start for skip in skips):
        return False
    ranges = [inner.range for inner in write.nests[nest.depth :] if inner.range]
    if len(ranges) < write.depth - nest.depth or write.doubts != model.doubts[nest.loop.body]:
        return False
    lengths = [(one.limit - one.start) * (1 if one.upward else -1) for one in ranges]
    holder = ancestors(subject, write.statement)[0]
    if isinstance(holder, ir.For) and holder.init is write.statement:
        # Nothing is known of who reads a global `k`, and in a nest of C89 nobody does.
        is_followed = write.location.region.variable in plain_scalars(subject)
        return not is_followed or all(length.depth < nest.depth for length in lengths)
    return all(length.interval()[0] > 0 for length in lengths)


def _is_only_named(subject: Subject, symbol: ir.Symbol, accesses: list[Access]) -> bool:
    """Whether the loop reaches this scalar only by its name, although pointers or callees could reach it."""
    if not ir.is_scalar(symbol.type) or symbol.type.volatile:
        return False
    own = [access for access in accesses if access.location.region.variable is symbol]
    if not all(isinstance(access.node, ir.Name) for access in own):
        return False
    return not any(conflicting(subject, own, (a for a in accesses if a.location.region.variable is not symbol)))
