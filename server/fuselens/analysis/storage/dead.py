"""Dead stores: those from which no def-use chain leads to a result, a branch or a side effect."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.effects import SideEffect, side_effects
from fuselens.analysis.flow import Step, parents
from fuselens.analysis.graph.sets import members
from fuselens.analysis.motion.deletion import require_deletable
from fuselens.analysis.motion.purity import is_pure
from fuselens.analysis.refusal import outcome
from fuselens.analysis.storage.addresses import is_addressed
from fuselens.analysis.storage.def_use import Store, def_use, is_constant
from fuselens.analysis.storage.hosting import why_not_undeclared
from fuselens.analysis.storage.mentions import Purpose, Variable
from fuselens.analysis.storage.threads import constructs_around
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import named, object_of

_NEEDED_IN_PSEUDOCODE = SideEffect.WRITES | SideEffect.HALTS


@dataclass(frozen=True, eq=False)
class DeadStore:
    node: ir.Evaluate | ir.Input | ir.Declarator
    store: Store
    reads: int
    """The reads that the store itself makes, as a bit set."""

    @property
    def variable(self) -> Variable:
        return self.store.variable


@fact
def dead_stores(subject: Subject) -> list[DeadStore]:
    """The dead stores, in source order.

    One is left out if any code that stays could see it, so these can all be removed together.
    """
    found = def_use(subject)
    suspects = []
    for store in found.stores:
        if node := _sole_purpose(store):
            own = (
                _initial_reads(subject, node) if isinstance(node, ir.Declarator) else found.reads_at.get(store.step, {})
            )
            suspects.append(DeadStore(node, store, _reads(subject, store.step, own)))
    # Most stores are plainly needed, and only the rest are worth a look at their text.
    suspects = _unneeded(subject, suspects)
    while len(removable := [each for each in suspects if _can_go(subject, each)]) < len(suspects):
        suspects = _unneeded(subject, removable)
    return suspects


def _initial_reads(subject: Subject, declarator: ir.Declarator) -> set[ir.Symbol]:
    """The variables that are no longer read once the initialiser is gone. The `w` of `(*row)[w]` is still read."""
    neighbours = ir.find(ir.Declarator, parents(subject)[declarator])
    return named(declarator) - named(*(length for each in neighbours for length in each.lengths))


def _sole_purpose(store: Store) -> ir.Evaluate | ir.Input | ir.Declarator | None:
    node, variable = store.step.node, store.variable
    match node:
        case (
            ir.Evaluate(expression=ir.Assign(target=target) | ir.Increment(target=target)) | ir.Input(targets=[target])
        ):
            return node if object_of(target) is variable.symbol else None
        case ir.Declare() if store.step is variable.declared_at:
            return None if any(mention.step is store.step for mention in variable.mentions) else variable.declarator
    return None


def _unneeded(subject: Subject, suspects: list[DeadStore]) -> list[DeadStore]:
    needed = (1 << len(def_use(subject).reads)) - 1
    nodes = {suspect.node for suspect in suspects}
    for suspect in suspects:
        needed &= ~suspect.reads
    for suspect in suspects:
        if isinstance(suspect.node, ir.Declarator):
            staying = [other for other in ir.children(parents(subject)[suspect.node]) if other not in nodes]
            needed |= _reads(subject, suspect.store.step, named(*staying)) if staying else 0
    while True:
        remaining = []
        for suspect in reversed(suspects):
            if suspect.store.seen_by & needed:
                needed |= suspect.reads
            else:
                remaining.append(suspect)
        if len(remaining) == len(suspects):
            return suspects
        suspects = remaining[::-1]


def _reads(subject: Subject, step: Step, symbols: Iterable[ir.Symbol]) -> int:
    reads = def_use(subject).reads_at.get(step, {})
    return sum(reads.get(symbol, 0) for symbol in symbols)


def _can_go(subject: Subject, dead: DeadStore) -> bool:
    node, variable, step = dead.node, dead.variable, dead.store.step
    if variable.symbol.storage is ir.Storage.STATIC_LOCAL or "unused" in variable.symbol.attributes:
        return False
    if is_addressed(variable) or any(mention.purpose is Purpose.DISCARD for mention in variable.mentions):
        return False
    if subject.function.language is ir.Language.PSEUDOCODE:
        effects = (side_effects(subject, call) for call in ir.find(ir.Call, node))
        return node.origin is ir.Origin.WRITTEN and not any(effect & _NEEDED_IN_PSEUDOCODE for effect in effects)
    # An offer that loses an error in `errno` says so in its title.
    if outcome(lambda: require_deletable(subject, node, {variable.symbol}, allowing=SideEffect.ERRNO)):
        return False
    if isinstance(node, ir.Declarator) and (why_not_undeclared(subject, variable) or _infers_its_type(subject, node)):
        return False
    store = node.expression if isinstance(node, ir.Evaluate) else node
    return store.origin is ir.Origin.WRITTEN and not (constructs_around(subject, step) or _is_idiom(subject, dead))


def _infers_its_type(subject: Subject, declarator: ir.Declarator) -> bool:
    statement = parents(subject)[declarator]
    return isinstance(statement, ir.Declare) and "auto" in subject.function.text_of(statement.specifiers).split()


def _is_idiom(subject: Subject, dead: DeadStore) -> bool:
    """Whether authors write such a store on purpose, although nothing reads it."""
    node, variable = dead.node.expression if isinstance(dead.node, ir.Evaluate) else dead.node, dead.variable
    is_read = any(mention.purpose is Purpose.READ for mention in variable.mentions)
    match node:
        case ir.Declarator(value=ir.Expr() as value):
            # A defensive initialiser, or one that may give an array its length.
            return variable.is_array or (is_read and is_constant(value))
        case ir.Increment() | ir.Assign(operator="+" | "-", target=ir.Name()):
            # The last `p++` or `at += 4` of a series keeps the series easy to extend.
            is_series = sum(mention.purpose is Purpose.UPDATE for mention in variable.mentions) > 1
            return is_read and is_series and not dead.store.seen_by and not isinstance(node.type, ir.FloatType)
        case ir.Assign(operator="", target=ir.Name(symbol=symbol), value=ir.Name(symbol=source)) if source is symbol:
            return True  # It silences a compiler.
        case ir.Assign(operator="", target=target, value=value) if is_constant(value):
            # A pointer is cleared once its memory is freed, and a buffer is cleared or wiped to be safe.
            return isinstance(target.type, ir.PointerType) or (variable.is_array and is_read)
    return False


def with_readers(subject: Subject, stores: Iterable[DeadStore]) -> list[DeadStore]:
    """The stores, and the dead stores that would read an unset value without them, in source order."""
    group, done = list(stores), 0
    known = set(group)
    for dead in group:
        fresh, done = dead.store.seen_by & ~done, done | dead.store.seen_by
        for reader in (one for read in members(fresh) for one in _readers(subject).get(read, ())):
            if reader not in known:
                known.add(reader)
                group.append(reader)
    return sorted(group, key=lambda dead: (dead.store.step.number, dead.node.span))


@fact
def _readers(subject: Subject) -> dict[int, list[DeadStore]]:
    """By the number of the read."""
    found = defaultdict(list)
    for dead in dead_stores(subject):
        for read in members(dead.reads):
            found[read].append(dead)
    return found


def removable_stores(subject: Subject) -> set[DeadStore]:
    """The dead stores that can be removed.

    A dead `input` stays if another would then get its value, or if it names no channel, and so do the stores that it
    reads.
    """
    dead = dead_stores(subject)
    if not any(isinstance(each.node, ir.Input) for each in dead):
        return set(dead)
    channels = Counter(statement.channel for statement in nodes_of(subject, ir.Input))
    unique = {channel for channel, count in channels.items() if channel and count == 1}
    return set(_unneeded(subject, [s for s in dead if not isinstance(s.node, ir.Input) or s.node.channel in unique]))


def unread_results(subject: Subject) -> list[ir.Assign]:
    """The statements `x = f()` where the call must stay but nothing reads its result."""
    if subject.function.language is ir.Language.PSEUDOCODE:
        return []  # There a call that stands alone may change its arguments, which one in an expression does not.
    found = []
    for store in def_use(subject).stores:
        match store.step.node:
            case ir.Evaluate(
                expression=ir.Assign(operator="", target=ir.Name() as name, value=ir.Call() as call) as whole
            ):
                typed = all(node.origin is ir.Origin.WRITTEN for node in (whole, name, call))
                if name.symbol is store.variable.symbol and typed and not store.seen_by and not is_pure(subject, call):
                    found.append(whole)
    return found
