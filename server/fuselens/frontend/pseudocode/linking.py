"""What joins the programs of one file: the variables that they have in common, and their calls of one another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fuselens import ir
from fuselens.frontend.pseudocode.draft import BUILT_IN
from fuselens.frontend.pseudocode.uses import Uses, looked_up, reached, variable_of

_Names = frozenset[str]
_Variable = tuple[int, str]
"""A program's number, and a name in it."""


@dataclass(frozen=True, slots=True)
class Site:
    callee: str
    arguments: tuple[str, ...]
    """The name that each is, or is an element of; empty for any other expression. A call is `name()`."""
    alone: bool


@dataclass(frozen=True, slots=True)
class Footprint:
    """What one program shows to the others."""

    procedure: str = ""
    """Its name; empty for a run of statements."""
    variables: _Names = frozenset()
    """All but its parameters and its loops' own indices."""
    open: _Names = frozenset()
    """Those of them that are not plainly its own, as a scalar is that it sets and then reads."""
    stored: _Names = frozenset()
    callees: _Names = frozenset()
    acts: bool = False
    """It does more than give a value, whatever the rest of the file does."""
    parameters: tuple[str, ...] = ()
    assigned: _Names = frozenset()
    """The parameters that it stores to."""
    filled: _Names = frozenset()
    """Those of them that may be arrays, which even a call in an expression changes."""
    sites: frozenset[Site] = frozenset()
    arrays: _Names = frozenset()


@dataclass(frozen=True, slots=True)
class Links:
    """What one program must know of the others. Sorted, because they go into its key."""

    common: tuple[str, ...] = ()
    """Its variables that belong to the whole file."""
    readers: tuple[str, ...] = ()
    """Its callees that read such a variable."""
    actors: tuple[str, ...] = ()
    """Its callees that have effects."""
    procedures: tuple[str, ...] = ()
    """Its callees that are procedures of the file, or parameters that are given one."""
    changed: tuple[str, ...] = ()
    """Its variables that a callee may store to through a parameter."""
    arrays: tuple[str, ...] = ()
    """Its callees that another program shows to be common arrays."""


def footprint(function: ir.Function) -> Footprint:
    parameters = [symbol for symbol in function.symbols if _is_parameter(function, symbol)]
    uses = Uses(function.body, [])
    variables = [symbol for symbol in uses.variables if not symbol.declared]
    open_ = [each for each in variables if each in uses.ranks or uses.read_first(each) or each not in uses.reads]
    unread = uses.unread_words(function.text)
    words = frozenset[str]().union(*unread)
    unseen = {each.name for each in parameters if each.name in words or not all(unread)}
    assigned = [each for each in parameters if each in uses.stored]
    filled = {each.name for each in assigned if each in uses.ranks or each not in uses.numbers}
    sites = frozenset(_site(call, parameters, call in uses.alone) for call in uses.calls)
    return Footprint(
        function.text_of(function.name_span),
        words.union(symbol.name for symbol in variables),
        words.union(symbol.name for symbol in open_),
        words.union(symbol.name for symbol in variables if symbol in uses.stored),
        words.union(site.callee for site in sites),
        bool(filled or uses.alone) or any(isinstance(node, ir.Input | ir.Output | ir.Opaque) for node in uses.nodes),
        tuple(each.name for each in parameters),
        frozenset(unseen.union(each.name for each in assigned)),
        frozenset(unseen | filled),
        sites,
        frozenset(symbol.name for symbol in variables if symbol in uses.ranks),
    )


def _is_parameter(function: ir.Function, symbol: ir.Symbol) -> bool:
    """Its storage does not tell: a free input is a parameter too, and one that is a result is global."""
    return symbol.declared is not None and symbol.declared.end <= function.body.span.start


def _site(call: ir.Call, parameters: list[ir.Symbol], alone: bool) -> Site:
    written = call.arguments[1:] if looked_up(call) else call.arguments
    return Site(
        call.function.name if call.function else "", tuple(_passed(each, parameters) for each in written), alone
    )


def _passed(argument: ir.Expr, parameters: list[ir.Symbol]) -> str:
    """A call counts too, as it may be an element of an array that only another program shows."""
    if symbol := variable_of(argument):
        return symbol.name if not symbol.declared or symbol in parameters else ""
    return f"{argument.function.name}()" if isinstance(argument, ir.Call) and argument.function else ""


class _Calls:
    """Follows arguments: procedures down into the parameters that are given them, and stores back up."""

    def __init__(self, programs: Sequence[Footprint]) -> None:
        self.programs = programs
        self._numbers = defaultdict(set)
        for number, each in enumerate(programs):
            self._numbers[each.procedure].add(number)
        self._numbers.pop("", None)
        self._given: dict[_Variable, set[int]] = defaultdict(set)
        growing = True
        while growing:
            growing = False
            for argument, parameter, _ in self._bindings():
                if fresh := self.targets(*argument) - self._given[parameter]:
                    self._given[parameter] |= fresh
                    growing = True

    def targets(self, number: int, name: str) -> set[int]:
        """The procedures that a name may stand for in a program."""
        return self._numbers.get(name, set()) | self._given.get((number, name), set())

    def callees(self, number: int) -> dict[str, set[int]]:
        each = self.programs[number]
        names = each.callees.union(each.variables - each.stored, each.parameters)
        found = {name: self.targets(number, name) for name in names}
        found |= {name: self._given.get((number, name), set()) for name in set(each.parameters) - each.callees}
        return {name: targets for name, targets in found.items() if targets}

    def changed(self) -> dict[int, set[str]]:
        """Each program's variables that its calls may store to."""
        starts, arguments = set(), defaultdict(list)
        for number, each in enumerate(self.programs):
            unknown = (site for site in each.sites if site.alone and not self.targets(number, site.callee))
            starts |= {(number, name.removesuffix("()")) for site in unknown for name in site.arguments if name}
        for (number, name), (callee, parameter), alone in self._bindings():
            argument = number, name.removesuffix("()")
            arguments[callee, parameter].append(argument)
            if parameter in (self.programs[callee].assigned if alone else self.programs[callee].filled):
                starts.add(argument)
        changed = defaultdict(set)
        for number, name in reached(starts, arguments):
            changed[number].add(name)
        return changed

    def _bindings(self) -> Iterator[tuple[_Variable, _Variable, bool]]:
        """An argument, a parameter that it may reach, and whether the call stands alone."""
        for number, each in enumerate(self.programs):
            for site in each.sites:
                if targets := self.targets(number, site.callee):
                    pairs = [
                        (name, (callee, parameter))
                        for callee in targets
                        for name, parameter in zip(site.arguments, self.programs[callee].parameters, strict=False)
                    ]
                else:
                    # A function from elsewhere may run a procedure that it is given on any of its other arguments.
                    given = {callee for name in site.arguments for callee in self.targets(number, name)}
                    parameters = [(callee, name) for callee in given for name in self.programs[callee].parameters]
                    pairs = [(name, parameter) for name in site.arguments for parameter in parameters]
                yield from (((number, name), parameter, site.alone) for name, parameter in pairs if name)


def link(programs: Sequence[Footprint]) -> list[Links]:
    """A procedure that neither calls another of the file nor is called has nothing in common with them."""
    calls = _Calls(programs)
    callees, changed = [calls.callees(number) for number in range(len(programs))], calls.changed()
    callers = defaultdict(list)
    for number, found in enumerate(callees):
        for callee in set[int]().union(*found.values()) - {number}:
            callers[callee].append(number)
    numbers = {number for number, each in enumerate(programs) if not each.procedure}.union(callers, *callers.values())
    arrays = {name for number in numbers for name in programs[number].arrays}
    joined = _with_unseen_uses({number: programs[number] for number in numbers}, changed, BUILT_IN - arrays)
    mentions = Counter(name for each in joined.values() for name in each.variables)
    stored = {name for each in joined.values() for name in each.stored}
    common = {name for each in joined.values() for name in each.open & stored if mentions[name] > 1}
    readers = reached((number for number, each in joined.items() if each.variables & common), callers)
    changers = (number for number, each in joined.items() if each.stored & common)
    actors = reached([*changers, *(number for number, each in enumerate(programs) if each.acts)], callers)
    return [
        Links(
            tuple(sorted(joined[number].variables & common)) if number in joined else (),
            tuple(sorted(name for name, targets in found.items() if targets & readers)),
            tuple(sorted(name for name, targets in found.items() if targets & actors)),
            tuple(sorted(found)),
            tuple(sorted(changed.get(number, ()))),
            tuple(sorted(joined[number].callees & common & arrays)) if number in joined else (),
        )
        for number, found in enumerate(callees)
    ]


def _with_unseen_uses(
    joined: dict[int, Footprint], changed: dict[int, set[str]], built_in: _Names
) -> dict[int, Footprint]:
    """A program stores what its callees store for it, and `b(i)` reads a `b` that any of the programs stores."""
    stores = {
        number: each.stored.union(changed.get(number, set()) - set(each.parameters)) for number, each in joined.items()
    }
    # Inside a function, its own name may hold its result.
    stored = {name for number, names in stores.items() for name in names if name != joined[number].procedure}
    completed = {}
    for number, each in joined.items():
        read = (each.callees & stored).difference(each.parameters, built_in)
        completed[number] = replace(each, variables=each.variables | read, open=each.open | read, stored=stores[number])
    return completed
