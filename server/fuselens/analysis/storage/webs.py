"""Webs, and the pairs of them that cannot share storage.

A web is the stores and reads of one variable that def-use chains join. The interface calls it a scope.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.flow import Role, Step, control_flow
from fuselens.analysis.storage.addresses import has_aliases
from fuselens.analysis.storage.def_use import Read, Store, def_use, held
from fuselens.analysis.storage.mentions import Mention, Purpose, Variable
from fuselens.analysis.storage.threads import constructs_using
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import uses


@dataclass(eq=False, slots=True)
class Web:
    variable: Variable
    stores: list[Store] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    mask: int = 0
    mentions: list[Mention] = field(default_factory=list)
    """The names that change when it is renamed."""

    @property
    def steps(self) -> list[Step]:
        return [*(store.latest or store.step for store in self.stores), *(read.step for read in self.reads)]

    @property
    def start(self) -> int:
        return min(step.number for step in self.steps)

    @property
    def is_declared(self) -> bool:
        """Whether an initialiser sets it."""
        return self.variable.initialised and any(store.step is self.variable.declared_at for store in self.stores)

    @property
    def outlives_call(self) -> bool:
        return any(step.role in (Role.ENTRY, Role.EXIT) for step in self.steps)

    @property
    def span(self) -> ir.Span:
        """The span of its first name in the text."""
        if self.is_declared or not self.mentions or self.start == 0:
            return self.variable.span
        return min(mention.name.span for mention in self.mentions)


class Webs:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        found = def_use(subject)
        self._reads = found.reads
        self._of: dict[Store | Read, Web] = {f: Web(f.variable, [], [f], f.bit) for f in found.reads}
        self._stores = {(store.variable, store.step): store for store in found.stores}
        self._read_at = {(read.variable, read.step): read for read in found.reads}
        for store in found.stores:
            self._of[store] = Web(store.variable, [store])
            self._join([store, *(web.reads[0] for web in list(self.among(store.seen_by)))])
        ends: dict[Variable, list[Store | Read]] = defaultdict(list)
        for end in self._of:
            ends[end.variable].append(end)
        for variable, own in ends.items():
            self._attach_mentions(variable, own)
        self.all = sorted(dict.fromkeys(self._of.values()), key=lambda web: (web.start, web.variable.span))
        """The webs in order of their first steps."""
        self.of: dict[Variable, list[Web]] = {variable: [] for variable in found.masks}
        for web in self.all:
            self.of[web.variable].append(web)

    def among(self, reads: int) -> Iterator[Web]:
        while reads:
            web = self._of[self._reads[reads.bit_length() - 1]]
            reads &= ~web.mask
            yield web

    def _join(self, ends: Iterable[Store | Read]) -> None:
        parts = dict.fromkeys(self._of[end] for end in ends)
        if len(parts) > 1:
            whole = max(parts, key=lambda part: len(part.stores) + len(part.reads))
            for part in parts:
                if part is not whole:
                    whole.stores += part.stores
                    whole.reads += part.reads
                    whole.mentions += part.mentions
                    whole.mask |= part.mask
                    self._of.update(dict.fromkeys([*part.stores, *part.reads], whole))

    def _attach_mentions(self, variable: Variable, every: list[Store | Read]) -> None:
        """Gives each mention to its web.

        All that one piece of text names must be one web, or it could not be renamed.
        """
        subject, loose = self._subject, []
        by_text: dict[ir.Span, list[Store | Read]] = defaultdict(list)
        for mention in variable.mentions:
            store, read = self._stores.get((variable, mention.step)), self._read_at.get((variable, mention.step))
            ends: list[Store | Read] = [end for end in (store, read) if end]
            if store and read and not variable.is_array and mention.purpose is not Purpose.UPDATE:
                ends = [store if mention.writes else read] if stores_last(subject, mention.step) else ends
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
    """Whether the step sets one variable, after all that it reads.

    The result may then take the cell of an operand that dies there.
    """
    node = step.node.expression if isinstance(step.node, ir.Evaluate) else step.node
    match node:
        case (
            ir.Assign(target=ir.Name(), value=value) | ir.Declare(declarators=[ir.Declarator(value=ir.Expr() as value)])
        ):
            return not uses(subject, value).writes
    return False


@fact
def webs(subject: Subject) -> Webs:
    return Webs(subject)


@fact
def incompatible(subject: Subject) -> dict[Web, set[Web]]:
    """For each web, those that it cannot share storage with: a step sets one of the two while the other is set, held
    or still to be read."""
    found, waiting = webs(subject), held(subject)
    rivals: dict[Web, set[Web]] = {web: set() for web in found.all}
    set_at: dict[Step, list[Web]] = defaultdict(list)
    used_at: dict[Step | ir.Node, list[Web]] = defaultdict(list)
    for web in found.all:
        for store in web.stores:
            set_at[store.latest or store.step].append(web)
        for step in web.steps:
            used_at[step].append(web)
        if web.variable.is_array:
            for construct in constructs_using(subject, web.variable, web.steps):
                used_at[construct].append(web)

    def oppose(some: Iterable[Web], others: list[Web]) -> None:
        for web in some:
            for other in others:
                if other.variable is not web.variable:
                    rivals[web].add(other)
                    rivals[other].add(web)

    for place, used in used_at.items():
        if isinstance(place, ir.Node):
            oppose(used, used)
        elif stored := set_at.get(place):
            is_last = stores_last(subject, place) and not any(web.variable.is_array for web in stored)
            busy = stored if is_last else used
            oppose(stored, [*busy, *found.among(waiting[place.number])])
    return rivals


def lifetime(subject: Subject, web: Web) -> list[Step]:
    """The steps that set or read it, and those that it is held across."""
    ends, waiting = set(web.steps), held(subject)
    return [step for step in control_flow(subject).steps if step in ends or waiting[step.number] & web.mask]
