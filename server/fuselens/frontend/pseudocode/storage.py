"""Which variables of a drafted program are its results, its free inputs and its own."""

from fuselens import ir
from fuselens.frontend.pseudocode.draft import Draft
from fuselens.frontend.pseudocode.linking import Links
from fuselens.frontend.pseudocode.uses import Uses, measures, root_of, variable_of

_ANY_EFFECT = frozenset({"weak"})
"""Even if C's library has a harmless function of the name, such as `log`."""


def assign_storage(draft: Draft, body: ir.Block, uses: Uses, links: Links) -> None:
    handed_out = [
        value
        for node in uses.nodes
        if isinstance(node, ir.Output | ir.Return)
        for value in ir.children(node)
        if isinstance(value, ir.Expr)
    ]
    has_output = any(isinstance(node, ir.Output) for node in uses.nodes)
    whole_arrays = {root.symbol for value in handed_out if _is_array(value) and (root := root_of(value))}
    fetches = set(ir.find(ir.Name, *filter(_is_chain_step, body.statements)))
    lent = _lent(uses, links)
    # A broken line may use the variables that it names, and steps that are left out may use any.
    unread = uses.unread_words(draft.text)
    named_elsewhere, anything = set(links.common).union(*unread), not all(unread)
    # Whatever may change an array may change its length, and no fix may replace an array whose length is read.
    lengths = {symbol: symbol.name.partition(".")[0] for symbol in uses.variables if measures(symbol)}
    named_elsewhere |= {each.name for each, array in lengths.items() if draft.variables.get(array) in lent}
    kept = draft.stated.inputs.union(draft.stated.results, lengths.values())
    for symbol in uses.variables:
        if symbol is not draft.variables.get(symbol.name):
            symbol.obscured = symbol in lent  # Declared, so it is a local.
        elif anything or symbol.name in named_elsewhere or symbol in lent:
            # Unseen code reaches only globals, and only an obscured one loses its value there.
            symbol.storage, symbol.obscured = ir.Storage.GLOBAL, True
        elif symbol.name in kept and (symbol in uses.ranks or symbol in uses.stored):
            symbol.storage = ir.Storage.GLOBAL
        elif symbol in uses.ranks and symbol not in uses.pointers:
            # An array that is read first holds the caller's data, so it stays as it is, like a result.
            if not has_output or symbol in whole_arrays or symbol in draft.parameters or uses.read_first(symbol):
                symbol.storage = ir.Storage.GLOBAL
        elif symbol in draft.parameters:
            # A call that stands alone may change its arguments, as `swap(x, y)` does.
            if symbol in uses.stored and symbol not in uses.pointers:
                symbol.storage = ir.Storage.GLOBAL
        elif symbol not in uses.stored:
            if not fetches.issuperset(uses.reads[symbol]):
                symbol.storage = ir.Storage.PARAMETER
        elif not handed_out and _left_at_the_end(symbol, uses):
            symbol.storage = ir.Storage.GLOBAL


def _lent(uses: Uses, links: Links) -> set[ir.Symbol]:
    """The arguments that a call may change: all where it stands alone, and the arrays of a function with effects."""
    lent, changed = set[ir.Symbol](), set(links.changed)
    for call in uses.calls:
        given = set(filter(None, map(variable_of, call.arguments)))
        if call in uses.alone:
            lent |= given
        elif _runs(call, links.actors):
            lent |= {symbol for symbol in given if symbol in uses.ranks or symbol.name in changed}
    return lent


def _runs(call: ir.Call, procedures: tuple[str, ...]) -> bool:
    """It calls one of these, or is given one by name or in a parameter."""
    named = (each for each in call.arguments if isinstance(each, ir.Call) and each.span == each.callee.span)
    functions = [each.function for each in (call, *named)]
    functions += [each.symbol for each in call.arguments if isinstance(each, ir.Name) and each.symbol.declared]
    return any(function and function.name in procedures for function in functions)


def _is_chain_step(statement: ir.Stmt) -> bool:
    """`F(M1) -> M2` or `output M1 -> y`. What these fetch are cells, even if nothing stores to them."""
    match statement:
        case ir.Evaluate(expression=ir.Assign(target=ir.Name() as target, value=value)):
            return value.span.start < target.span.start
    return isinstance(statement, ir.Output) and bool(statement.channel)


def _is_array(value: ir.Expr) -> bool:
    return isinstance(value.type, ir.ArrayType)


def _left_at_the_end(symbol: ir.Symbol, uses: Uses) -> bool:
    """Nothing below its last assignment reads it: a sum or a maximum, rather than a temporary."""
    reads = uses.reads.get(symbol)
    return not reads or reads[-1].span.start < uses.stored[symbol][-1].end


def resolve_calls(uses: Uses, links: Links) -> list[ir.Symbol]:
    """Functions are pure, unless the file shows otherwise. A call that stands alone may have any effect."""
    functions: dict[tuple[str, frozenset[str]], ir.Symbol] = {}
    for call in uses.calls:
        if isinstance(call.callee, ir.Name) and (function := call.function):
            if call in uses.alone or _runs(call, links.actors):
                function.attributes = _ANY_EFFECT
            else:
                reads = _runs(call, links.readers) or any(map(_is_array, call.arguments))
                function.attributes = frozenset({"pure" if reads else "const"})
            call.callee.symbol = functions.setdefault((function.name, function.attributes), function)
    return list(functions.values())
