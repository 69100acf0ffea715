"""How a drafted program uses its names, in the order of its text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from fuselens import ir

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Store:
    symbol: ir.Symbol
    value: ir.Expr | None
    """None where it comes from outside."""
    end: int
    """The offset by which its operands have been read."""
    divides: bool = False


def root_of(place: ir.Expr) -> ir.Name | None:
    """`a` of `a` and of `a[i, j]`."""
    while isinstance(place, ir.Index):
        place = place.base
    return place if isinstance(place, ir.Name) else None


def looked_up(call: ir.Call) -> ir.Name | None:
    """The variable that a call reads because it bears its name. It is a hidden first argument."""
    first = call.arguments[0] if call.arguments else None
    return first if isinstance(first, ir.Name) and first.span == call.callee.span else None


def variable_of(argument: ir.Expr) -> ir.Symbol | None:
    """The variable that an argument is, or may be a part of."""
    root = looked_up(argument) if isinstance(argument, ir.Call) else root_of(argument)
    return root.symbol if root else None


def measures(symbol: ir.Symbol) -> bool:
    """Whether it is a listing's `A.length` or the like."""
    return bool(re.fullmatch(r"\w[\w'′″]*\.\w+", symbol.name))


def reached(starts: Iterable[_T], arcs: Mapping[_T, list[_T]]) -> set[_T]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        fresh = set(arcs.get(pending.pop(), ())) - reached
        reached |= fresh
        pending += fresh
    return reached


class Uses:
    def __init__(self, body: ir.Block, parameters: list[ir.Symbol]) -> None:
        self.nodes = list(ir.walk(body))
        self.variables = dict.fromkeys(parameters)
        """In the order of their first mention."""
        self.stores: list[Store] = []
        self.reads: dict[ir.Symbol, list[ir.Name]] = defaultdict(list)
        self.ranks: dict[ir.Symbol, int] = {}
        self.untyped: set[ir.Symbol] = set()
        """C's pointers and structs, in a postfix block."""
        self.calls: list[ir.Call] = []
        self.alone: set[ir.Call] = set()
        """The calls that are whole statements."""
        self._overwritten: set[ir.Node] = set()
        self._depths: dict[ir.Node, int] = {}
        self._may_be_array: set[ir.Node] = set()
        self._places: list[tuple[ir.Name, ir.Expr]] = []
        self._outermost: dict[ir.Node, ir.Expr] = {}
        for node in self.nodes:
            self._note(node)
        self.stored: dict[ir.Symbol, list[Store]] = {}
        for store in self.stores:
            self.stored.setdefault(store.symbol, []).append(store)
        self.short = [
            name
            for name, place in self._places
            if self._depths.get(name, 0) < self.ranks.get(name.symbol, 0) and place not in self._may_be_array
        ]
        """Arrays that have too few subscripts where a number is needed."""
        self.numbers = {name.symbol for name, place in self._places if place not in self._may_be_array}
        """Variables that stand, whole or in part, where a number is needed."""
        self.pointers = {name.symbol for name in self.short} | {s for s in self.ranks if "*" in s.type.spelling}

    def read_first(self, symbol: ir.Symbol) -> bool:
        reads, stores = self.reads.get(symbol), self.stored.get(symbol)
        return not stores or bool(reads and reads[0].span.start < stores[0].end)

    def comes_from_outside(self, symbol: ir.Symbol) -> bool:
        given = symbol in self.ranks or symbol.storage is ir.Storage.PARAMETER or self.read_first(symbol)
        return given or any(store.value is None for store in self.stored[symbol])

    def unread_words(self, text: str) -> list[set[str]]:
        """Those of each broken part. A `...` has none."""
        unread = (text[slice(*node.span)] for node in self.nodes if isinstance(node, ir.Opaque))
        return [set(re.findall(r"[\w\u0300-\u036f'′″]+", part)) for part in unread]

    def _note(self, node: ir.Node) -> None:
        match node:
            case ir.Name(symbol=symbol):
                if symbol.storage is not ir.Storage.FUNCTION:
                    self._mention(node)
            case ir.Index(base=base):
                self._depths[base] = self._depths.get(node, 0) + 1
                self._outermost[base] = self._outermost.get(node, node)
            case ir.Assign(operator=operator, target=target, value=value):
                self._store(target, value, node.span.end, operator)
            case ir.Increment(target=target):
                self._store(target, target, node.span.end, "+")
            case ir.Declarator(symbol=symbol, value=value, lengths=lengths):
                self.variables[symbol] = None
                if lengths:
                    self.ranks[symbol] = len(lengths)
                if value:
                    self.stores.append(Store(symbol, value, node.span.end))
            case ir.Input(targets=targets):
                self._may_be_array.update(targets)
                for target in targets:
                    self._store(target, None, target.span.end, "")
            case ir.Evaluate(expression=ir.Call() as call):
                self.alone.add(call)
            case ir.Call():
                self.calls.append(node)
                self._may_be_array.update(ir.children(node))
                if name := looked_up(node):
                    self.reads[name.symbol].append(name)
            case ir.Output() | ir.Return() | ir.SizeOf():
                self._may_be_array.update(ir.children(node))
            case ir.Member(base=operand) | ir.Unary(operator="*", operand=operand):
                if root := root_of(operand):
                    self.untyped.add(root.symbol)

    def _mention(self, name: ir.Name) -> None:
        self.variables[name.symbol] = None
        self._places.append((name, self._outermost.get(name, name)))
        if depth := self._depths.get(name):
            self.ranks[name.symbol] = max(depth, self.ranks.get(name.symbol, 0))
        if name not in self._overwritten and name.origin is not ir.Origin.HIDDEN:
            self.reads[name.symbol].append(name)

    def _store(self, target: ir.Expr, value: ir.Expr | None, end: int, operator: str) -> None:
        if root := root_of(target):
            self.stores.append(Store(root.symbol, value, end, divides=operator == "/"))
            if not operator:
                self._overwritten.add(root)
