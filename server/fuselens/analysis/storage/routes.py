"""Which stores each fetch may see. Every fetch is one bit, so a single pass of data flow serves all variables."""

from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.flow import Step, control_flow
from fuselens.analysis.storage.addresses import accesses, exposure, is_addressed, lendings
from fuselens.analysis.storage.coverage import Cover, covers
from fuselens.analysis.storage.hazards import unseen_use
from fuselens.analysis.storage.mentions import Variable, step_of, variables
from fuselens.analysis.storage.threads import constructs_using, is_synchronous
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import uses
from fuselens.limits import LimitExceeded

_MOST_BITS = 10**9


@dataclass(eq=False, slots=True)
class Fetch:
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
    images: int = 0
    """The fetches that may see it."""


@dataclass(eq=False)
class Routes:
    fetches: list[Fetch] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    """The entry stores the parameters, and whatever else may be read with the value that it had before the call."""
    masks: dict[Variable, int] = field(default_factory=dict)
    """The fetches of each variable that is followed."""
    reads: dict[Step, dict[ir.Symbol, int]] = field(default_factory=dict)
    """The fetch that each step makes of each variable."""
    awaited: list[int] = field(default_factory=list)
    """For each step, the fetches that a value stored there could reach."""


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
def routes(subject: Subject) -> Routes:
    found, flow = Routes(), control_flow(subject)
    for variable in variables(subject).values():
        if not why_not_followed(subject, variable):
            _add(subject, variable, found)
    if len(found.fetches) * len(flow.steps) > _MOST_BITS:
        raise LimitExceeded(f"its statements times its reads of variables exceed {_MOST_BITS:,}")
    for fetch in found.fetches:
        found.reads.setdefault(fetch.step, {})[fetch.variable.symbol] = fetch.bit
    found.awaited = _solve_backwards(subject, found)
    for variable, mask in found.masks.items():
        if variable.symbol.storage is ir.Storage.PARAMETER or (
            _starts_with_a_value(subject, variable) and found.awaited[0] & mask
        ):
            found.stores.append(Store(variable, flow.entry))
    found.stores.sort(key=lambda store: store.step.number)
    for store in found.stores:
        store.images = found.awaited[store.step.number] & found.masks[store.variable]
    found.stores = [store for store in found.stores if store.images or not _is_defensive(store)]
    return found


def _is_defensive(store: Store) -> bool:
    """An array's constant initialiser. If nothing reads it, it needs no storage."""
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


def _add(subject: Subject, variable: Variable, found: Routes) -> None:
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
    first = len(found.fetches)
    found.fetches += [Fetch(variable, step, first + place, cover) for place, (step, cover) in enumerate(read.items())]
    found.stores += [Store(variable, step) for step in dict.fromkeys(written)]
    found.masks[variable] = ((1 << len(read)) - 1) << first


def _solve_backwards(subject: Subject, found: Routes) -> list[int]:
    steps = control_flow(subject).steps
    born, ended = [0] * len(steps), [0] * len(steps)
    for fetch in found.fetches:
        born[fetch.step.number] |= fetch.bit
    for store in found.stores:
        if store.step.node and store.variable.symbol in uses(subject, store.step.node).kills:
            ended[store.step.number] |= found.masks[store.variable]
    for variable, mask in found.masks.items():
        if variable.declared_at and variable.symbol.automatic:
            ended[variable.declared_at.number] |= mask
    out_of_reach = _outside_covers(found, len(steps))
    before, after = born.copy(), [0] * len(steps)
    changed = True
    while changed:
        changed = False
        for step in reversed(steps):
            later, number = 0, step.number
            for successor in step.successors:
                later |= before[successor.number]
            later &= ~out_of_reach[number]
            if later != after[number]:
                after[number], changed = later, True
                before[number] = born[number] | later & ~ended[number]
    return after


def _outside_covers(found: Routes, count: int) -> list[int]:
    toggles, mask = [0] * (count + 1), 0
    for fetch in found.fetches:
        if fetch.cover:
            mask |= fetch.bit
            toggles[fetch.cover.first] ^= fetch.bit
            toggles[fetch.cover.last + 1] ^= fetch.bit
    outside = []
    for toggle in toggles:
        mask = mask ^ toggle if toggle else mask
        outside.append(mask)
    return outside


@fact
def held(subject: Subject) -> list[int]:
    """For each step, the fetches for which a stored value is waiting once it has run."""
    found, steps = routes(subject), control_flow(subject).steps
    masks = [0] * len(steps)
    for store in found.stores:
        masks[store.step.number] |= store.images
    kept = list(found.awaited)
    for variable, mask in found.masks.items():
        if variable.declared_at and variable.symbol.automatic:
            kept[variable.declared_at.number] &= ~mask
    changed = True
    while changed:
        changed = False
        for step in steps:
            earlier, number = 0, step.number
            for predecessor in step.predecessors:
                earlier |= masks[predecessor.number]
            if (now := masks[number] | earlier & kept[number]) != masks[number]:
                masks[number], changed = now, True
    return masks
