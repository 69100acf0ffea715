"""Def-use chains: which reads may see each store.

Every read is one bit, and a set of reads is an integer, so one data-flow problem serves all variables.
"""

from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.dataflow import solve
from fuselens.analysis.flow import Step, control_flow
from fuselens.analysis.storage.addresses import accesses, exposure, is_addressed, lendings
from fuselens.analysis.storage.clearing import cleared_before
from fuselens.analysis.storage.coverage import Cover, covers
from fuselens.analysis.storage.hazards import unseen_use
from fuselens.analysis.storage.mentions import Variable, step_of, variables
from fuselens.analysis.storage.threads import constructs_using, is_synchronous
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import uses
from fuselens.limits import LimitExceeded

_MOST_BITS = 10**9


@dataclass(eq=False, slots=True)
class Read:
    """All that one step reads of one variable."""

    variable: Variable
    step: Step
    number: int
    cover: Cover | None = None

    @property
    def bit(self) -> int:
        return 1 << self.number


@dataclass(eq=False, slots=True)
class Store:
    variable: Variable
    step: Step
    seen_by: int = 0
    """The reads that may see the stored value."""
    latest: Step | None = None
    """For an initialiser that may wait, the step just before which the array is cleared if it shares."""


@dataclass(eq=False)
class DefUse:
    reads: list[Read] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    """They include stores at the entry, for parameters and for any other value from before the call that is read."""
    masks: dict[Variable, int] = field(default_factory=dict)
    """All the reads of each variable that is followed."""
    reads_at: dict[Step, dict[ir.Symbol, int]] = field(default_factory=dict)
    """For each step, the bit of its read of each variable."""
    live: list[int] = field(default_factory=list)
    """For each step, the reads that a value stored there could reach."""


@fact
def why_not_followed(subject: Subject, variable: Variable) -> str:
    if cause := unseen_use(subject, variable) or exposure(subject, variable):
        return cause
    if not (variable.is_array or ir.is_scalar(variable.symbol.type)):
        return f"`{variable.name}` is a struct or a union"
    if variable.symbol.storage is ir.Storage.STATIC_LOCAL and (subject.context.recursive or not variable.is_array):
        return f"`{variable.name}` is static"
    if variable.symbol.storage is ir.Storage.GLOBAL and variable.is_array:
        return f"`{variable.name}` is an input or a result"
    constructs = constructs_using(subject, variable, _steps_using(subject, variable))
    if constructs and not (variable.is_array and all(is_synchronous(subject, each) for each in constructs)):
        return f"other threads may use `{variable.name}`"
    return ""


def _steps_using(subject: Subject, variable: Variable) -> list[Step]:
    steps = [mention.step for mention in variable.mentions]
    if variable.is_array and is_addressed(variable):
        steps += [step_of(subject, access.node) for access in accesses(subject)[variable.symbol]]
    return steps


@fact
def def_use(subject: Subject) -> DefUse:
    found, flow = DefUse(), control_flow(subject)
    for variable in variables(subject).values():
        if not why_not_followed(subject, variable):
            _add(subject, variable, found)
    if len(found.reads) * len(flow.steps) > _MOST_BITS:
        raise LimitExceeded(f"its statements times its reads of variables exceed {_MOST_BITS:,}")
    for read in found.reads:
        found.reads_at.setdefault(read.step, {})[read.variable.symbol] = read.bit
    found.live = _live(subject, found)
    for variable, mask in found.masks.items():
        if variable.symbol.storage is ir.Storage.PARAMETER or (
            _starts_with_a_value(subject, variable) and found.live[0] & mask
        ):
            found.stores.append(Store(variable, flow.entry))
    found.stores.sort(key=lambda store: store.step.number)
    for store in found.stores:
        store.seen_by = found.live[store.step.number] & found.masks[store.variable]
    found.stores = [store for store in found.stores if store.seen_by or not _is_defensive(store)]
    for store in found.stores:
        if store.step is store.variable.declared_at and (user := cleared_before(subject, store.variable)):
            store.latest = flow.first[user]
    return found


def _is_defensive(store: Store) -> bool:
    """Whether it is an array's constant initialiser, which needs no storage if nothing reads it."""
    array = store.variable
    if not (array.is_array and store.step is array.declared_at and array.declarator and array.declarator.value):
        return False
    return is_constant(array.declarator.value) and all(mention.step is not store.step for mention in array.mentions)


def is_constant(value: ir.Expr) -> bool:
    return all(
        node.symbol.storage is ir.Storage.CONSTANT if isinstance(node, ir.Name) else not isinstance(node, ir.OpaqueExpr)
        for node in ir.walk(value)
    )


def _starts_with_a_value(subject: Subject, variable: Variable) -> bool:
    return subject.function.language is ir.Language.PSEUDOCODE or not variable.symbol.automatic


def _add(subject: Subject, variable: Variable, found: DefUse) -> None:
    symbol = variable.symbol
    written = [mention.step for mention in variable.mentions if mention.writes]
    if variable.declared_at and variable.initialised and symbol.automatic:
        written.append(variable.declared_at)
    read: dict[Step, Cover | None] = dict.fromkeys(mention.step for mention in variable.mentions if mention.reads)
    if variable.is_array:
        read |= covers(subject, variable)
        if is_addressed(variable):
            written += lendings(subject)[symbol]
            written += [step_of(subject, access.node) for access in accesses(subject)[symbol] if access.writes]
    else:
        read = {step: None for step in read if step.node and symbol in uses(subject, step.node).reads}
    if symbol.storage is ir.Storage.GLOBAL:
        read[control_flow(subject).exit] = None
    first = len(found.reads)
    found.reads += [Read(variable, step, first + place, cover) for place, (step, cover) in enumerate(read.items())]
    found.stores += [Store(variable, step) for step in dict.fromkeys(written)]
    found.masks[variable] = ((1 << len(read)) - 1) << first


def _live(subject: Subject, found: DefUse) -> list[int]:
    """Carries each read backwards, until its variable is overwritten or declared, or its cover ends."""
    flow = control_flow(subject)
    made, in_reach = [0] * len(flow.steps), _inside_covers(found, len(flow.steps))
    kept = in_reach.copy()
    for read in found.reads:
        made[read.step.number] |= read.bit
    for store in found.stores:
        if store.step.node and store.variable.symbol in uses(subject, store.step.node).kills:
            kept[store.step.number] &= ~found.masks[store.variable]
    _end_at_declarations(found, kept)
    after = solve(flow.backward.items(), made, kept).incoming
    return [after.pop(number) & mask for number, mask in enumerate(in_reach)]


def _end_at_declarations(found: DefUse, kept: list[int]) -> None:
    """No value of an automatic variable outlives the step that declares it again."""
    for variable, mask in found.masks.items():
        if variable.declared_at and variable.symbol.automatic:
            kept[variable.declared_at.number] &= ~mask


def _inside_covers(found: DefUse, count: int) -> list[int]:
    """For each step, the reads that have no cover or whose cover holds the step."""
    toggles, mask = [0] * (count + 1), -1
    for read in found.reads:
        if read.cover:
            mask &= ~read.bit
            toggles[read.cover.first] ^= read.bit
            toggles[read.cover.last + 1] ^= read.bit
    inside = []
    for toggle in toggles[:count]:
        mask = mask ^ toggle if toggle else mask
        inside.append(mask)
    return inside


@fact
def held(subject: Subject) -> list[int]:
    """For each step, the reads that a stored value is on its way to, once the step has run."""
    found, flow = def_use(subject), control_flow(subject)
    stored, kept = [0] * len(flow.steps), found.live.copy()
    for store in found.stores:
        stored[(store.latest or store.step).number] |= store.seen_by
    _end_at_declarations(found, kept)
    return list(solve(flow.forward.items(), stored, kept).outgoing.values())
