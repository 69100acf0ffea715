"""Which variables a piece of code names, sets and exposes. By name only: `analysis.memory` follows pointers."""

import re
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.subject import Subject, fact

_RETURNS_TWICE = re.compile(r"setjmp|vfork|getcontext")
_CLAUSES_THAT_DO_NOT_READ = re.compile(r"\b(?:private|shared)\s*\([^)]*\)")
_KEEP_ARRAYS = (ir.Name, ir.Literal, ir.Index, ir.SizeOf)
_PLACES = (ir.Name, ir.Index, ir.Member)
_MAY_DECAY = (ir.ArrayType, ir.UnknownType)


@dataclass(slots=True)
class Uses:
    reads: set[ir.Symbol] = field(default_factory=set)
    """Read before this code has overwritten them."""
    writes: set[ir.Symbol] = field(default_factory=set)
    """Perhaps written, in whole or in part."""
    kills: set[ir.Symbol] = field(default_factory=set)
    """Always written whole. A declaration without a value writes nothing."""


def object_of(place: ir.Expr) -> ir.Symbol | None:
    """The variable that `a[i].x` is part of, unless a pointer is followed on the way."""
    while True:
        match place:
            case ir.Name(symbol=symbol):
                return symbol
            case ir.Index(base=base) if isinstance(base.type, ir.ArrayType):
                place = base
            case ir.Member(base=base, arrow=False):
                place = base
            case _:
                return None


class _Collector:
    def __init__(self) -> None:
        self.uses = Uses()

    def visit(self, node: ir.Node, certain: bool) -> None:
        match node:
            case ir.Name():
                if node.symbol not in self.uses.kills:
                    self.uses.reads.add(node.symbol)
            case ir.Literal():
                pass
            case ir.Index():
                self.visit(node.base, certain)
                self.visit(node.index, certain)
            case ir.Assign(operator=operator, target=target, value=value):
                self.visit(value, certain)
                self.store(target, certain, also_reads=bool(operator))
            case ir.Increment(target=target):
                self.store(target, certain, also_reads=True)
            case ir.Input(targets=targets):
                for target in targets:
                    self.store(target, certain, also_reads=False)
            case ir.Binary():
                self.visit(node.left, certain)
                self.visit(node.right, certain and node.operator not in ("&&", "||"))
            case ir.Conditional():
                self.visit(node.test, certain)
                self.visit(node.then, False)
                self.visit(node.otherwise, False)
            case ir.Pragma(text=text, symbols=symbols):
                words = re.findall(r"\w+", _CLAUSES_THAT_DO_NOT_READ.sub("", text))
                self.uses.reads.update(symbol for symbol in symbols if symbol.name in words)
            case ir.SizeOf(operand=ir.Name()):
                pass
            case _:
                for child in ir.children(node):
                    self.visit(child, certain and not isinstance(node, ir.SizeOf))
                if isinstance(node, ir.Declarator) and node.value and node.symbol.automatic:
                    self.uses.writes.add(node.symbol)
                    self.uses.kills.add(node.symbol)

    def store(self, target: ir.Expr, certain: bool, also_reads: bool) -> None:
        symbol = object_of(target)
        if also_reads or symbol is None:
            self.visit(target, certain)
        else:
            part = target
            while isinstance(part, ir.Index | ir.Member):
                if isinstance(part, ir.Index):
                    self.visit(part.index, certain)
                part = part.base
        if symbol:
            self.uses.writes.add(symbol)
            if certain and isinstance(target, ir.Name):
                self.uses.kills.add(symbol)


@fact
def uses(subject: Subject, node: ir.Node) -> Uses:
    """Of an expression, or of the `node` of a step in the control-flow graph."""
    collector = _Collector()
    collector.visit(node, True)
    return collector.uses


@fact
def nodes(subject: Subject) -> list[ir.Node]:
    """All of the function's nodes, parents first."""
    return list(ir.walk(subject.function.body))


@fact
def nodes_of(subject: Subject, *kinds: type[ir.Node]) -> list[ir.Node]:
    """Those of the function's nodes that are of these kinds. Most nodes are names, and `match` is slow to pass them."""
    return [node for node in nodes(subject) if isinstance(node, kinds)]


def named(*roots: ir.Node) -> set[ir.Symbol]:
    """Every symbol that the code names or declares."""
    found: set[ir.Symbol] = set()
    for node in ir.walk(*roots):
        if isinstance(node, ir.Name | ir.Declarator):
            found.add(node.symbol)
        elif isinstance(node, ir.Pragma):
            found.update(node.symbols)
    return found


@fact
def assigned(subject: Subject, node: ir.Node) -> frozenset[ir.Symbol]:
    """The variables that any part of a statement may set by name."""
    if isinstance(node, ir.Block | ir.If | ir.Loop | ir.Switch | ir.Pragma):
        return frozenset().union(*(assigned(subject, child) for child in ir.children(node)))
    return frozenset(uses(subject, node).writes)


@fact
def addressed(subject: Subject) -> frozenset[ir.Symbol]:
    """The variables whose address this function takes, by `&` or by using an array as a pointer."""
    if subject.function.language is ir.Language.PSEUDOCODE:
        return frozenset()
    found: set[ir.Symbol | None] = set()
    for node in nodes(subject):
        if isinstance(node, _KEEP_ARRAYS) or (isinstance(node, ir.Member) and not node.arrow):
            continue
        if isinstance(node, ir.Unary) and node.operator == "&":
            found.add(object_of(node.operand))
            continue
        for child in ir.children(node):
            if isinstance(child, _PLACES) and isinstance(child.type, _MAY_DECAY):
                found.add(object_of(child))
    return frozenset(symbol for symbol in found if symbol)


@fact
def returns_twice(subject: Subject) -> bool:
    """The function calls `setjmp` or its like, so control may come back from any later call."""
    return any(_RETURNS_TWICE.search(name) for name in subject.function.names)


def is_watched(symbol: ir.Symbol) -> bool:
    """Something that the ir does not show may read or write it."""
    return symbol.obscured or ir.element_type(symbol.type).volatile or "cleanup" in symbol.attributes


@fact
def plain_scalars(subject: Subject) -> frozenset[ir.Symbol]:
    """The scalars that are read and written only where the function names them."""
    function = subject.function
    if returns_twice(subject):
        return frozenset()
    unreachable_globals = function.language is ir.Language.PSEUDOCODE
    exposed = addressed(subject)
    return frozenset(
        symbol
        for symbol in function.symbols
        if ir.is_scalar(symbol.type)
        and (symbol.automatic or (unreachable_globals and symbol.storage is ir.Storage.GLOBAL))
        and symbol not in exposed
        and not is_watched(symbol)
    )
