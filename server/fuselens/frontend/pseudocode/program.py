"""The text of one unit to its `ir.Function`."""

import re
from dataclasses import replace
from itertools import takewhile

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.outline import Note
from fuselens.frontend.pseudocode.draft import REAL, Draft, Stated, block
from fuselens.frontend.pseudocode.graphs import lower_graph
from fuselens.frontend.pseudocode.inference import infer_types
from fuselens.frontend.pseudocode.linking import Links
from fuselens.frontend.pseudocode.lowering import Lowering
from fuselens.frontend.pseudocode.notation import Notation, notation_of, steady_sizes
from fuselens.frontend.pseudocode.parsing import Parsed, descendants
from fuselens.frontend.pseudocode.postfix import lower_postfix
from fuselens.frontend.pseudocode.scopes import bind
from fuselens.frontend.pseudocode.storage import assign_storage, resolve_calls
from fuselens.frontend.pseudocode.uses import Uses, measures, root_of
from fuselens.limits import LimitExceeded

NAMED_BLOCKS = ("procedure", "graph_block", "postfix_block")
MAX_CHARACTERS = 2_000_000
MAX_NESTED_BLOCKS = 2_000
MAX_NESTED_LOOPS = 64


def lower_program(
    name: str, text: str, parsed: Parsed, links: Links, is_sound: bool, stated: Stated | None = None
) -> tuple[ir.Function, list[Note]]:
    """`parsed` is of `text`, less what is broken. The notes are for errors that the grammar cannot see."""
    if len(text) > MAX_CHARACTERS:
        raise LimitExceeded(f"the program has more than {MAX_CHARACTERS:,} characters")
    draft = Draft(text, stated=stated or Stated())
    nodes = [node for node in parsed.root.named_children if node.type != "comment"]
    owner = nodes[0] if nodes and nodes[0].type in NAMED_BLOCKS else None
    start = parsed.span(nodes[0]).start if nodes else 0
    written_name = owner and owner.child_by_field_name("name")
    name_span = parsed.span(written_name) if written_name else ir.Span(start, start)
    graph, body = None, block([], name_span.end)
    notation = Notation()
    if owner is None:
        body, notation = _statements(parsed, draft, nodes, start, links)
    elif owner.type == "procedure":
        parameters = owner.child_by_field_name("parameters")
        for node in parameters.named_children if parameters else ():
            draft.add_parameter(parsed.text_of(node), parsed.span(node))
        body, notation = _statements(parsed, draft, owner.named_children, name_span.end, links)
    elif owner.type == "graph_block":
        graph = lower_graph(parsed, draft, owner)
    else:
        body = lower_postfix(parsed, draft, owner)
    _check_nesting(body)
    is_postfix = owner is not None and owner.type == "postfix_block"
    symbols = _resolve(draft, body, links, notation, strict=not is_postfix)
    returns = any(isinstance(each, ir.Return) and each.value for each in ir.walk_statements(body))
    function = ir.Function(
        name=name,
        name_span=name_span,
        language=ir.Language.PSEUDOCODE,
        text=text,
        result=REAL if returns else ir.VoidType(),
        parameters=[symbol for symbol in symbols if symbol.storage is ir.Storage.PARAMETER],
        body=body,
        symbols=symbols,
        comments=_comments(parsed),
        names=frozenset(symbol.name for symbol in symbols) | frozenset(re.findall(r"\w+", text)),
        editable=is_sound and not (draft.notes or graph or is_postfix),
        graph=graph,
    )
    return function, draft.notes


def _statements(
    parsed: Parsed, draft: Draft, nodes: list[Node], empty_at: int, links: Links
) -> tuple[ir.Block, Notation]:
    """What `b(i)` means depends on all the rest, so a program in which it is no call is lowered twice."""
    lowering, notation = Lowering(parsed, draft, nodes, Notation()), Notation()
    body = lowering.body(nodes, empty_at)
    if lowering.has_calls or lowering.stores_whole_arrays or links.procedures:
        uses = Uses(body, draft.parameters)
        notation = notation_of(uses, draft.variables, links)
        notation = replace(notation, sizes=steady_sizes(uses, links)) if draft.stated.names_sizes else notation
    if notation != Notation():
        draft.notes.clear()
        body = Lowering(parsed, draft, nodes, notation).body(nodes, empty_at)
    return body, notation


def _resolve(draft: Draft, body: ir.Block, links: Links, notation: Notation, strict: bool) -> list[ir.Symbol]:
    """Unless `strict`, an array that is used as a number is a pointer, as in the C that the block came from."""
    bind(draft, body)
    uses = Uses(body, draft.parameters)
    for name in uses.short if strict else ():
        rank = uses.ranks[name.symbol]
        wanted = "a subscript" if rank == 1 else f"{rank} subscripts"
        draft.reject(name.span, f"expected {wanted} on `{name.symbol.name}`, as elsewhere in the program")
    if strict:
        _check_stores(draft, body, uses)
    for given in draft.stated.inputs & draft.variables.keys():
        draft.variables[given].storage = ir.Storage.PARAMETER
    infer_types(uses, notation)
    assign_storage(draft, body, uses, links)
    return [*uses.variables, *resolve_calls(uses, links)]


def _check_stores(draft: Draft, body: ir.Block, uses: Uses) -> None:
    """Rejects the assignments of a listing that do not mean what they would be taken for."""
    measured = {symbol.name.partition(".")[0]: symbol.name for symbol in uses.variables if measures(symbol)}
    leading = set(takewhile(lambda statement: isinstance(statement, ir.Input), body.statements))
    for node in uses.nodes:
        stores = [node.target] if isinstance(node, ir.Assign) else []
        for target in node.targets if isinstance(node, ir.Input) and node not in leading else stores:
            root = root_of(target)
            length = root and measured.get(root.symbol.name.partition(".")[0])
            if length and (target is root or _may_append(target, length)):
                draft.reject(target.span, f"expected a variable such as `n` in place of `{length}`, since it changes")
    for store in (node for node in uses.nodes if isinstance(node, ir.Assign)):
        target = store.target
        if isinstance(target, ir.Index) and draft.text[target.span.end - 1] == ")" and _defines_function(store, uses):
            draft.reject(target.span, "expected `function` to define a function, or square brackets for an element")


def _may_append(target: ir.Expr, length: str) -> bool:
    """As `A[A.length + 1]` does, and `A[A.length]` where arrays start at 0."""
    index = target.index if isinstance(target, ir.Index) else None
    terms = [index.left, index.right] if isinstance(index, ir.Binary) and index.operator == "+" else [index]
    return any(isinstance(term, ir.Name) and term.symbol.name == length for term in terms)


def _defines_function(store: ir.Assign, uses: Uses) -> bool:
    """As in `f(x) = x^2`, where nothing gives `x` a value and no loop counts up to it."""
    arguments = [node.index for node in ir.find(ir.Index, store.target)]
    names = {each.symbol for each in arguments if isinstance(each, ir.Name)}
    if len(names) < len(arguments) or any(symbol.declared or symbol in uses.stored for symbol in names):
        return False
    tests = [node.test for node in uses.nodes if isinstance(node, ir.Loop) and node.test]
    is_size = any(name.symbol in names for name in ir.find(ir.Name, *tests))
    return not is_size and names <= {name.symbol for name in ir.find(ir.Name, store.value)}


def _check_nesting(body: ir.Block) -> None:
    pending: list[tuple[ir.Node, int, int]] = [(body, -1, 0)]
    while pending:
        node, blocks, loops = pending.pop()
        blocks, loops = blocks + isinstance(node, ir.Block), loops + isinstance(node, ir.Loop)
        if blocks > MAX_NESTED_BLOCKS:
            raise LimitExceeded(f"blocks are nested more than {MAX_NESTED_BLOCKS:,} deep")
        if loops > MAX_NESTED_LOOPS:
            raise LimitExceeded(f"loops are nested more than {MAX_NESTED_LOOPS} deep")
        pending += [(child, blocks, loops) for child in ir.children(node) if isinstance(child, ir.Stmt)]


def _comments(parsed: Parsed) -> list[ir.Span]:
    """Each ends at its last visible character, as the spans around it do."""
    if "#" not in parsed.text:
        return []
    comments = (node for node in descendants(parsed.root) if node.type == "comment")
    return [ir.Span(0, len(parsed.text_of(node).rstrip())).shifted(parsed.span(node).start) for node in comments]
