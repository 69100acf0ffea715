"""What a name stands for where it is both called and used as a variable. Papers write an element as `b(i)` too."""

from collections.abc import Mapping
from dataclasses import dataclass

from fuselens import ir
from fuselens.frontend.pseudocode.draft import BUILT_IN
from fuselens.frontend.pseudocode.linking import Links
from fuselens.frontend.pseudocode.uses import Uses, root_of, variable_of

_SIZES = frozenset({"length", "len", "numel", "size"})


@dataclass(frozen=True, slots=True)
class Notation:
    """The places that mean something else than they seem to."""

    elements: frozenset[ir.Span] = frozenset()
    """Calls that are elements of an array."""
    lookups: frozenset[ir.Span] = frozenset()
    """Other calls that bear a variable's name, and so may read any of it."""
    procedures: frozenset[ir.Span] = frozenset()
    """Procedures that are named without parentheses, to be run here or by the function that is given them."""
    fills: frozenset[ir.Span] = frozenset()
    """Arrays that are assigned whole, as in `y = zeros(n)`."""
    sizes: frozenset[ir.Span] = frozenset()
    """Calls such as `length(x)` whose value never changes. Each is read as a free input, which can bound a loop."""


def notation_of(uses: Uses, variables: Mapping[str, ir.Symbol], links: Links) -> Notation:
    """`uses` are those of the program as it seems. No reading may give it an error that it did not have."""
    known = {symbol.name for symbol in uses.variables}.union(links.common)
    ranks = {symbol.name: rank for symbol, rank in uses.ranks.items()}
    scalars = {symbol.name for symbol in uses.numbers} - ranks.keys()
    calls = [
        (call.function.name, call) for call in uses.calls if call.function and call.callee.origin is ir.Origin.WRITTEN
    ]
    calls = [(name, call) for name, call in calls if name in known]
    called = {name for name, _ in calls}
    elements, lookups = set(), set()
    for name, call in calls:
        if name in BUILT_IN and ranks.get(name) != len(call.arguments) and name not in links.arrays:
            continue
        if name in scalars and _gives_first_value(uses, variables[name], call) and name not in links.common:
            continue
        has_subscripts = call.arguments and not any(_may_be_array(each, ranks, called) for each in call.arguments)
        is_function = name in scalars or name in links.procedures or call in uses.alone
        if has_subscripts and not is_function and ranks.setdefault(name, len(call.arguments)) == len(call.arguments):
            elements.add(call.span)
        else:
            lookups.add(call.span)
    procedures = set()
    indices = {node.symbol.name for node in uses.nodes if isinstance(node, ir.Declarator)}
    for name in {*links.readers, *links.actors} & variables.keys() - ranks.keys() - indices:
        if not variables[name].declared and variables[name] not in uses.stored:
            spans = {mention.span for mention in uses.reads.get(variables[name], ())}
            procedures |= spans
            lookups |= spans if name in links.common else set()
    return Notation(frozenset(elements), frozenset(lookups), frozenset(procedures), _fills(uses))


def steady_sizes(uses: Uses, links: Links) -> frozenset[ir.Span]:
    """The calls of `length` and its like on a variable that nothing may change."""
    if any(isinstance(node, ir.Opaque) for node in uses.nodes):
        return frozenset()
    lent = {variable_of(argument) for call in uses.alone for argument in call.arguments}
    changed = {symbol.name for symbol in (*uses.stored, *lent) if symbol}.union(links.common, links.changed)
    taken = {symbol.name for symbol in uses.variables}.union(links.procedures, links.common)
    return frozenset(
        call.span
        for call in uses.calls
        if call.function and call.function.name in _SIZES - taken and call not in uses.alone and call.arguments
        if isinstance(measured := call.arguments[0], ir.Name) and measured.symbol.name not in changed
        if all(isinstance(dimension, ir.Literal) for dimension in call.arguments[1:])
    )


def _fills(uses: Uses) -> frozenset[ir.Span]:
    """`b = a` is none, since it may make two names for one array."""
    short = set(uses.short)
    stores = (node for node in uses.nodes if isinstance(node, ir.Assign) and node.target in short and not node.operator)
    return frozenset(store.target.span for store in stores if isinstance(store.value, ir.Call | ir.Literal))


def _gives_first_value(uses: Uses, symbol: ir.Symbol, call: ir.Call) -> bool:
    """As in `sum = sum(a)`, where the function cannot be the variable."""
    if symbol.declared or symbol not in uses.stored:
        return False
    value = uses.stored[symbol][0].value
    return value is not None and value.span.covers(call.span)


def _may_be_array(argument: ir.Expr, ranks: Mapping[str, int], called: set[str]) -> bool:
    root, depth = root_of(argument), 0
    while isinstance(argument, ir.Index):
        argument, depth = argument.base, depth + 1
    return root is not None and depth < ranks.get(root.symbol.name, root.symbol.name in called)
