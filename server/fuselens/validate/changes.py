"""Which code differs between two versions, and so must be reached before they count as the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

from fuselens import ir
from fuselens.validate.machine import Version

_DETAILS = ("operator", "name", "label", "by", "prefix", "arrow", "channel")
_LONG = 100


class Changes:
    def __init__(self, old: Version, new: Version) -> None:
        self.nodes: set[ir.Node] = set()
        """The changed statements, tests and steps of both versions, and the operands of `?:` that only one has."""
        self.twins: dict[ir.Node, object] = {}
        """Gives one name to tests that stand for each other."""
        self._numbers: dict[Hashable, int] = {}
        self._shapes: dict[ir.Node, int] = {}
        self._types: dict[int, Hashable] = {}
        olds, news = old.functions(), new.functions()
        pairs = [(olds.get(name), news.get(name)) for name in olds | news if olds.get(name) is not news.get(name)]
        self.functions = {function for pair in pairs for function in pair if function}
        """Those that may hold changed code."""
        for ours, theirs in pairs:
            self._compare_functions(ours, theirs)

    def _compare_functions(self, old: ir.Function | None, new: ir.Function | None) -> None:
        walks = [list(ir.walk(each.body)) if each else [] for each in (old, new)]
        for function, nodes in zip((old, new), walks, strict=True):
            for node in reversed(nodes) if function else ():
                self._shapes[node] = self._number(node, function)
        self._compare(old.body if old else None, new.body if new else None)
        for nodes, others in (walks, walks[::-1]):
            known = {self._shapes[node] for node in others}
            for node in nodes:
                if isinstance(node, ir.Conditional):
                    self.nodes.update(side for side in (node.then, node.otherwise) if self._shapes[side] not in known)
                elif isinstance(node, ir.If | ir.Switch | ir.Loop) and node.test and node.test not in self.twins:
                    self.twins[node.test] = self._shapes[node.test] if self._shapes[node.test] in known else None

    def _number(self, node: ir.Node, function: ir.Function | None) -> int:
        """Nodes that mean the same get one number. Their children already have theirs."""
        parts: list[Hashable] = [type(node).__name__, *(getattr(node, name, None) for name in _DETAILS)]
        match node:
            case ir.Block():
                return self._numbers.setdefault(
                    tuple(self._shapes[each] for each in _statements(node)), len(self._numbers)
                )
            case ir.Name(symbol=symbol) | ir.Declarator(symbol=symbol):
                parts += [symbol.name, symbol.storage, symbol.value, self._type(symbol.type)]
                if function and function.language is ir.Language.C and symbol in function.parameters:
                    parts.append(function.parameters.index(symbol))
            case ir.Literal():
                parts += [repr(node.value), self._type(node.type)]
            case ir.Cast():
                parts.append(self._type(node.type))
            case ir.Initialiser():
                parts += [self._type(node.type), *node.designators]
            case ir.SizeOf():
                parts.append(self._type(node.measured))
            case ir.For():
                parts += [node.init is None, node.test is None]
            case ir.Opaque() | ir.OpaqueExpr() if function:
                parts += function.text_of(node.span).split()
        parts += [self._shapes[child] for child in ir.children(node)]
        return self._numbers.setdefault(tuple(parts), len(self._numbers))

    def _type(self, type_: ir.Type) -> Hashable:
        if id(type_) not in self._types:
            self._types[id(type_)] = self._numbers.setdefault(type_shape(type_), len(self._numbers))
        return self._types[id(type_)]

    def _compare(self, old: ir.Block | None, new: ir.Block | None) -> None:
        ours, theirs = ([*_statements(block)] if block else [] for block in (old, new))
        before, after = ([self._shapes[each] for each in side] for side in (ours, theirs))
        for tag, a, b, c, d in _opcodes(before, after):
            if tag == "equal" or [*map(type, ours[a:b])] == [*map(type, theirs[c:d])]:
                for one, other in zip(ours[a:b], theirs[c:d], strict=True):
                    self._compare_statements(one, other)
            else:
                self._mark([*ours[a:b], *theirs[c:d]])

    def _compare_statements(self, old: ir.Stmt, new: ir.Stmt) -> None:
        """Two statements of one type, in the same place."""
        if isinstance(old, ir.Block) and isinstance(new, ir.Block):
            self._compare(old, new)
            return
        heads = [[each for each in ir.children(node) if not isinstance(each, ir.Block)] for node in (old, new)]
        is_compound = isinstance(old, ir.If | ir.Switch | ir.Loop)
        if not is_compound:
            self.nodes.update((old, new) if self._shapes[old] != self._shapes[new] else ())
            return
        tests = [getattr(node, "test", None) or node for node in (old, new)]
        self.twins |= dict.fromkeys(tests, old)
        if [self._shapes[each] for each in heads[0]] != [self._shapes[each] for each in heads[1]]:
            self.nodes.update([*heads[0], *heads[1], *tests])
            if isinstance(old, ir.Loop) and isinstance(new, ir.Loop):
                # A new header matters only once the body runs.
                self.nodes.update(node for loop in (old, new) for node in _entered(loop.body))
        for part in ("then", "otherwise", "body"):
            self._compare(getattr(old, part, None), getattr(new, part, None))

    def _mark(self, statements: Sequence[ir.Stmt]) -> None:
        for node in ir.walk_statements(*statements):
            if isinstance(node, ir.If | ir.Switch | ir.Loop):
                self.nodes.update(each for each in ir.children(node) if isinstance(each, ir.Expr))
            elif not isinstance(node, ir.Block | ir.Pragma | ir.Empty):
                self.nodes.add(node)


def _opcodes(before: list[int], after: list[int]) -> Sequence[tuple[str, int, int, int, int]]:
    """difflib takes quadratic time where a statement repeats, so a long list that only lost some is matched here."""
    found, kept = [], 0
    for at, shape in enumerate(before if len(before) > _LONG else ()):
        stays = after[kept : kept + 1] == [shape]
        found.append(("equal" if stays else "delete", at, at + 1, kept, kept + stays))
        kept += stays
    if found and kept == len(after):
        return found
    return SequenceMatcher(None, before, after, autojunk=len(after) > 1000).get_opcodes()


def _statements(block: ir.Block) -> Iterator[ir.Stmt]:
    """Pragmas do nothing in a run on one thread."""
    for statement in block.statements:
        if isinstance(statement, ir.Pragma):
            yield from _statements(statement.body) if statement.body else ()
        elif not isinstance(statement, ir.Empty):
            yield statement


def _entered(block: ir.Block) -> Iterator[ir.Node]:
    """The code that runs whenever a block does, if its loops run."""
    for statement in _statements(block):
        if isinstance(statement, ir.Block | ir.Loop):
            yield from _entered(statement if isinstance(statement, ir.Block) else statement.body)
        elif isinstance(statement, ir.If | ir.Switch):
            yield statement.test
            return
        else:
            yield statement


def type_shape(type_: ir.Type, is_pointed_to: bool = False, depth: int = 0) -> Hashable:
    """Equal for types that are declared alike, even in two files."""
    match type_:
        case ir.PointerType(target=target):
            return "*", type_.volatile, type_shape(target, True, depth + is_pointed_to)
        case ir.ArrayType(element=element, length=length):
            parts = ir.walk(length) if length else ()
            written = tuple(_length_part(part) for part in parts)
            return written, type_shape(element, is_pointed_to, depth)
        case ir.RecordType(record=record):
            members = record.members.items() if depth < 1 else ()
            return record.union, *((name, type_shape(each, is_pointed_to, depth)) for name, each in members)
        case ir.FunctionType(result=result):
            return "()", type_shape(result, True, 1)
    return type_, type_.volatile


def _length_part(node: ir.Node) -> Hashable:
    if isinstance(node, ir.Name):
        return node.symbol.name, node.symbol.value
    return node.value if isinstance(node, ir.Literal) else getattr(node, "operator", type(node).__name__)
