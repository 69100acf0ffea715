"""Scopes (webs): the stores and fetches of one variable that routes join. Also which scopes are incompatible."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.flow import Role, Step, control_flow
from fuselens.analysis.storage.addresses import has_aliases
from fuselens.analysis.storage.mentions import Mention, Use, Variable
from fuselens.analysis.storage.routes import Fetch, Store, held, routes
from fuselens.analysis.storage.threads import constructs_using
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import uses


@dataclass(eq=False, slots=True)
class Scope:
    variable: Variable
    stores: list[Store] = field(default_factory=list)
    fetches: list[Fetch] = field(default_factory=list)
    mask: int = 0
    mentions: list[Mention] = field(default_factory=list)
    """The names that change when it is renamed."""

    @property
    def steps(self) -> list[Step]:
        return [*(store.step for store in self.stores), *(fetch.step for fetch in self.fetches)]

    @property
    def start(self) -> int:
        return min(step.number for step in self.steps)

    @property
    def is_declared(self) -> bool:
        """An initialiser sets it."""
        return self.variable.initialised and any(store.step is self.variable.declared_at for store in self.stores)

    @property
    def outlives_call(self) -> bool:
        return any(step.role in (Role.ENTRY, Role.EXIT) for step in self.steps)

    @property
    def span(self) -> ir.Span:
        """Its first name in the text."""
        if self.is_declared or not self.mentions or self.start == 0:
            return self.variable.span
        return min(mention.name.span for mention in self.mentions)


class Scopes:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        found = routes(subject)
        self._fetches = found.fetches
        self._of: dict[Store | Fetch, Scope] = {f: Scope(f.variable, [], [f], f.bit) for f in found.fetches}
        self._stores = {(store.variable, store.step): store for store in found.stores}
        self._fetch_at = {(fetch.variable, fetch.step): fetch for fetch in found.fetches}
        for store in found.stores:
            self._of[store] = Scope(store.variable, [store])
            self._join([store, *(scope.fetches[0] for scope in list(self.among(store.images)))])
        ends: dict[Variable, list[Store | Fetch]] = defaultdict(list)
        for end in self._of:
            ends[end.variable].append(end)
        for variable, own in ends.items():
            self._attach_mentions(variable, own)
        self.all = sorted(dict.fromkeys(self._of.values()), key=lambda scope: (scope.start, scope.variable.span))
        """In order of their first step."""
        self.of: dict[Variable, list[Scope]] = {variable: [] for variable in found.masks}
        for scope in self.all:
            self.of[scope.variable].append(scope)

    def among(self, fetches: int) -> Iterator[Scope]:
        while fetches:
            scope = self._of[self._fetches[fetches.bit_length() - 1]]
            fetches &= ~scope.mask
            yield scope

    def _join(self, ends: Iterable[Store | Fetch]) -> None:
        parts = dict.fromkeys(self._of[end] for end in ends)
        if len(parts) > 1:
            whole = max(parts, key=lambda part: len(part.stores) + len(part.fetches))
            for part in parts:
                if part is not whole:
                    whole.stores += part.stores
                    whole.fetches += part.fetches
                    whole.mentions += part.mentions
                    whole.mask |= part.mask
                    self._of.update(dict.fromkeys([*part.stores, *part.fetches], whole))

    def _attach_mentions(self, variable: Variable, every: list[Store | Fetch]) -> None:
        """What one piece of text names must be one scope, or it could not be renamed."""
        subject, loose = self._subject, []
        by_text: dict[ir.Span, list[Store | Fetch]] = defaultdict(list)
        for mention in variable.mentions:
            store, fetch = self._stores.get((variable, mention.step)), self._fetch_at.get((variable, mention.step))
            ends: list[Store | Fetch] = [end for end in (store, fetch) if end]
            if store and fetch and not variable.is_array and mention.use is not Use.UPDATE:
                ends = [store if mention.writes else fetch] if stores_last(subject, mention.step) else ends
            if ends:
                self._of[ends[0]].mentions.append(mention)
                by_text[mention.name.span] += ends
            else:
                loose.append(mention)
        for ends in by_text.values():
            self._join(ends)
        if variable.is_array and has_aliases(subject, variable):
            self._join(every)
        self._of[min(every, key=lambda end: end.step.number)].mentions += loose


@fact
def stores_last(subject: Subject, step: Step) -> bool:
    """The step sets one variable, after all that it reads: the result may take the cell of an operand that dies."""
    node = step.node.expression if isinstance(step.node, ir.Evaluate) else step.node
    match node:
        case (
            ir.Assign(target=ir.Name(), value=value) | ir.Declare(declarators=[ir.Declarator(value=ir.Expr() as value)])
        ):
            return not uses(subject, value).writes
    return False


@fact
def scopes(subject: Subject) -> Scopes:
    return Scopes(subject)


@fact
def incompatible(subject: Subject) -> dict[Scope, set[Scope]]:
    """Two scopes cannot share storage when a step sets one while the other is set, held or still to be read."""
    found, waiting = scopes(subject), held(subject)
    rivals: dict[Scope, set[Scope]] = {scope: set() for scope in found.all}
    set_at: dict[Step, list[Scope]] = defaultdict(list)
    used_at: dict[Step | ir.Node, list[Scope]] = defaultdict(list)
    for scope in found.all:
        for store in scope.stores:
            set_at[store.step].append(scope)
        for step in scope.steps:
            used_at[step].append(scope)
        if scope.variable.is_array:
            for construct in constructs_using(subject, scope.variable, scope.steps):
                used_at[construct].append(scope)

    def oppose(some: Iterable[Scope], others: list[Scope]) -> None:
        for scope in some:
            for other in others:
                if other.variable is not scope.variable:
                    rivals[scope].add(other)
                    rivals[other].add(scope)

    for place, used in used_at.items():
        if isinstance(place, ir.Node):
            oppose(used, used)
        elif stored := set_at.get(place):
            busy = stored if stores_last(subject, place) and not stored[0].variable.is_array else used
            oppose(stored, [*busy, *found.among(waiting[place.number])])
    return rivals


def lifetime(subject: Subject, scope: Scope) -> list[Step]:
    """The steps that set or read it, and those that it is held across."""
    ends, waiting = set(scope.steps), held(subject)
    return [step for step in control_flow(subject).steps if step in ends or waiting[step.number] & scope.mask]
