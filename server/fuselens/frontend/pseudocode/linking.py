"""What joins the programs of one file: the variables that they have in common, and their calls of one another."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.frontend.pseudocode.uses import Uses, reached

_Names = frozenset[str]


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


@dataclass(frozen=True, slots=True)
class Links:
    """What one program must know of the others. Sorted, because they go into its key."""

    common: tuple[str, ...] = ()
    """Its variables that belong to the whole file."""
    readers: tuple[str, ...] = ()
    """Its callees that read such a variable."""
    actors: tuple[str, ...] = ()
    """Its callees that have effects."""


def footprint(function: ir.Function) -> Footprint:
    uses = Uses(function.body, [])
    variables = [symbol for symbol in uses.variables if not symbol.declared]
    open_ = [each for each in variables if each in uses.ranks or uses.read_first(each) or each not in uses.reads]
    words = frozenset[str]().union(*uses.unread_words(function.text))
    changes_an_argument = any(symbol.declared and symbol in uses.ranks for symbol in uses.stored)
    return Footprint(
        function.text_of(function.name_span),
        words.union(symbol.name for symbol in variables),
        words.union(symbol.name for symbol in open_),
        words.union(symbol.name for symbol in variables if symbol in uses.stored),
        words.union(symbol.name for symbol in function.symbols if symbol.storage is ir.Storage.FUNCTION),
        changes_an_argument or any(map(_acts, uses.nodes)),
    )


def _acts(node: ir.Node) -> bool:
    stands_alone = isinstance(node, ir.Evaluate) and isinstance(node.expression, ir.Call)
    return stands_alone or isinstance(node, ir.Input | ir.Output | ir.Opaque)


def link(programs: Sequence[Footprint]) -> list[Links]:
    """A procedure that neither calls another of the file nor is called has nothing in common with them."""
    defined = {each.procedure for each in programs}
    callers = defaultdict(list)
    for each in programs:
        for callee in each.callees & defined - {each.procedure}:
            callers[callee].append(each.procedure)
    joined_names = {"", *callers}.union(*callers.values())
    joined = [each for each in programs if each.procedure in joined_names]
    mentions = Counter(name for each in joined for name in each.variables)
    stored = {name for each in joined for name in each.stored}
    common = {name for each in joined for name in each.open & stored if mentions[name] > 1}
    readers = reached((each.procedure for each in joined if each.variables & common), callers)
    changers = (each.procedure for each in joined if each.stored & common)
    actors = reached([*changers, *(each.procedure for each in programs if each.acts)], callers)
    return [
        Links(
            tuple(sorted(each.variables & common)) if each.procedure in joined_names else (),
            tuple(sorted(each.callees & readers)),
            tuple(sorted(each.callees & actors)),
        )
        for each in programs
    ]
