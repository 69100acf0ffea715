"""Mends what new braces, and lost ones, did to the scopes of declarations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.refusal import Refused
from fuselens.analysis.usage import addressed, named
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.tree import Body, Item
from fuselens.rewrite.structuring.hoisting import split_declaration
from fuselens.rewrite.structuring.setting import Setting, has_variable_length


class _Level(NamedTuple):
    """One step on the way down to an item."""

    scope: object
    body: Body
    item: Item


Path = tuple[_Level, ...]


def _paths(body: Body, scope: object, above: Path = ()) -> Iterator[Path]:
    for item in body.items:
        if not isinstance(item, t.Note):
            path = (*above, _Level(scope, body, item))
            yield path
            for inner in t.bodies(item):
                yield from _paths(inner, item if isinstance(item, t.Switch) else inner, path)


def _declarations(item: Item) -> list[ir.Declare]:
    return [node for node in item.nodes if isinstance(node, ir.Declare)] if isinstance(item, t.Text) else []


def mend_scopes(root: Body, setting: Setting) -> tuple[list[ir.Edit], tuple[str, ...]]:
    """Returns the renamings that keep names apart, and the headers that the mending needs."""
    paths = list(_paths(root, root))
    _require_literals_to_last(paths, setting)
    opening = next((n for n, path in enumerate(paths) if len(path) > 1 or not _declarations(path[0].item)), len(paths))
    if not any(_declarations(path[-1].item) or _declares_index(path[-1].item) for path in paths[opening:]):
        return [], ()
    includes: set[str] = set()
    for item in [path[-1].item for path in paths[opening:] if _declarations(path[-1].item)]:
        assert isinstance(item, t.Text)
        if _hoist_if_needed(item, paths, setting, includes):
            paths = list(_paths(root, root))
    return _renamings(root, setting), tuple(includes)


def _declares_index(item: Item) -> bool:
    return isinstance(item, t.Loop) and item.init is not None and bool(_declarations(item.init))


def _sees(path: Path, declared: Path) -> bool:
    """Given that it comes later."""
    return len(path) >= len(declared) and path[len(declared) - 1].scope is declared[-1].scope


def _rest_of_block(node: ir.Node, paths: list[Path], setting: Setting) -> list[int]:
    """The items that stood after a statement in its block."""
    block = parents(setting.subject).get(node, setting.function.body)
    rest = ir.Span(node.span.end, block.span.end)
    return [n for n, path in enumerate(paths) if any(rest.covers(own.span) for own in t.own_nodes(path[-1].item))]


def _new_loops(path: Path) -> list[int]:
    """The depths of the new loops around an item, within the pragma that holds it."""
    depths: list[int] = []
    for depth, level in enumerate(path[:-1]):
        if isinstance(level.item, t.Scope) and level.item.pragma:
            depths.clear()
        elif isinstance(level.item, t.Loop) and not level.item.source and level.item.shape is not t.Shape.ONCE:
            depths.append(depth)
    return depths


def _hoist_if_needed(item: t.Text, paths: list[Path], setting: Setting, includes: set[str]) -> bool:
    number = next(n for n, path in enumerate(paths) if path[-1].item is item)
    path, declarations = paths[number], _declarations(item)
    symbols = {declarator.symbol for declaration in declarations for declarator in declaration.declarators}
    users = [n for n, other in enumerate(paths) if symbols & setting.named_by(other[-1].item)]
    lasting = [s for s in symbols if s.automatic and (s in addressed(setting.subject) or "cleanup" in s.attributes)]
    if lasting or any(symbol.obscured for symbol in symbols) or any(map(setting.defines_type, declarations)):
        users += _rest_of_block(declarations[0], paths, setting)
    lost = [n for n in users if n < number or not _sees(paths[n], path)]
    block = parents(setting.subject).get(declarations[0])
    own_depth = max((d for d, level in enumerate(path) if level.body.source is block), default=0)
    restarts = any(depth >= own_depth for depth in _new_loops(path))
    if any("cleanup" in symbol.attributes for symbol in symbols):
        text = ir.excerpt(setting.function, declarations[0].span)
        raise Refused(f"the cleanup of `{text}` could run at another time", declarations[0].span)
    if not lost and not (restarts and any(not has_variable_length(symbol) for symbol in lasting)):
        return False
    ways = [path, *(paths[n] for n in users)]
    depth = min([_shared_depth(ways), *_new_loops(path)])
    while depth and isinstance(path[depth].scope, t.Switch):
        depth -= 1
    body = path[depth].body
    in_loop = any(isinstance(level.item, t.Loop) for level in path[depth:])
    ahead, here = split_declaration(item, setting, in_loop, includes)
    holder = path[-1].body.items
    first = min(body.items.index(way[depth].item) for way in ways)
    holder[holder.index(item) : holder.index(item) + 1] = here
    first = t.start_of(body.items, first)
    body.items[first:first] = ahead
    return True


def _shared_depth(ways: list[Path]) -> int:
    """Of the deepest body that holds them all."""
    depth = 0
    while all(len(way) > depth + 1 and way[depth + 1].body is ways[0][depth + 1].body for way in ways):
        depth += 1
    return depth


def _require_literals_to_last(paths: list[Path], setting: Setting) -> None:
    """A compound literal lives until the end of its block, and cannot be declared further out."""
    for number, path in enumerate(paths):
        statement = item.node if isinstance(item := path[-1].item, t.Text) else None
        if not isinstance(statement, ir.Declare | ir.Evaluate) or not (literal := _kept_literal(statement, setting)):
            continue
        if any(n < number or not _sees(paths[n], path) for n in _rest_of_block(statement, paths, setting)):
            text = ir.excerpt(setting.function, literal.span)
            raise Refused(f"new braces would end the life of `{text}` too soon", literal.span)


def _kept_literal(statement: ir.Stmt, setting: Setting) -> ir.Node | None:
    """A compound literal whose address the statement may keep."""
    for node in ir.walk(statement) if "{" in setting.function.text_of(statement.span) else ():
        is_addressed = isinstance(node, ir.Unary) and node.operator == "&"
        for part in ir.children(node):
            is_literal = isinstance(part, ir.Initialiser) and setting.function.text[part.span.start] != "{"
            if is_literal and isinstance(part, ir.Expr) and (is_addressed or isinstance(part.type, ir.ArrayType)):
                return part
    return None


def _renamings(root: Body, setting: Setting) -> list[ir.Edit]:
    clashing: dict[ir.Symbol, None] = {}
    _find_clashes(root.items, [{symbol.name: symbol for symbol in setting.function.parameters}], clashing, setting)
    uses: dict[ir.Symbol, list[ir.Node]] = defaultdict(list)
    for node in ir.walk(setting.function.body) if clashing else ():
        for symbol in (
            node.symbols if isinstance(node, ir.Pragma) else [node.symbol] if isinstance(node, ir.Name) else ()
        ):
            uses[symbol].append(node)
    edits, taken = [], set[str]()
    for symbol in clashing:
        spans = {node.span for node in uses[symbol]} | {symbol.declared or ir.Span(0, 0)}
        is_fixed = symbol.obscured or symbol.storage not in (ir.Storage.LOCAL, ir.Storage.STATIC_LOCAL)
        if is_fixed or any(setting.function.text_of(span) != symbol.name for span in spans):
            raise Refused(f"`{symbol.name}` would hide another `{symbol.name}`, and cannot be renamed", symbol.declared)
        name = dialect(setting.subject).fresh_name(symbol.name, taken)
        taken.add(name)
        edits += [ir.Edit(span, name) for span in spans]
    return edits


def _find_clashes(
    items: list[Item], scopes: list[dict[str, ir.Symbol]], clashing: dict[ir.Symbol, None], setting: Setting
) -> None:
    for item in items:
        inner = [*scopes, {}] if isinstance(item, t.Loop | t.Switch) else scopes
        nodes = t.own_nodes(item)
        own = [d.symbol for node in nodes if isinstance(node, ir.Declare) for d in node.declarators]
        for symbol in own:
            if inner[-1].setdefault(symbol.name, symbol) is not symbol:
                clashing[symbol] = None
        for symbol in named(*nodes) - {declarator.symbol for declarator in ir.find(ir.Declarator, *nodes)}:
            for scope in reversed(inner):
                if (found := scope.get(symbol.name)) is symbol:
                    break
                if found and symbol not in clashing:
                    clashing[found] = None
        for body in t.bodies(item):
            _find_clashes(body.items, inner if isinstance(item, t.Switch) else [*inner, {}], clashing, setting)
