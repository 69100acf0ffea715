"""Which variables a piece of code names, sets and exposes. By name only: `analysis.memory` follows pointers."""

import re
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import bare_text, nodes_of, tree

_RETURNS_TWICE = re.compile(r"setjmp|vfork|getcontext")
_CLAUSES_THAT_DO_NOT_READ = re.compile(r"\b(?:private|shared)\s*\([^)]*\)")
_TESTS = ("==", "!=", "&&", "||")
_ASSERT = re.compile(r"\bassert\s*\($")
_KEEP_ARRAYS = (ir.Index, ir.SizeOf)
_MAY_DECAY = (ir.ArrayType, ir.UnknownType)


@dataclass(slots=True)
class Uses:
    reads: set[ir.Symbol] = field(default_factory=set)
    """The variables that it reads before it has overwritten them."""
    writes: set[ir.Symbol] = field(default_factory=set)
    """The variables that it may write, in whole or in part."""
    kills: set[ir.Symbol] = field(default_factory=set)
    """The variables that it always overwrites whole. A declaration without a value writes nothing."""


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
            case ir.Binary():
                self.visit(node.left, certain)
                self.visit(node.right, certain and node.operator not in ("&&", "||"))
            case ir.Evaluate():
                self.visit(node.expression, certain)
            case ir.Member():
                self.visit(node.base, certain)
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
            case ir.Conditional():
                self.visit(node.test, certain)
                self.visit(node.then, False)
                self.visit(node.otherwise, False)
            case ir.Pragma(text=text, symbols=symbols):
                words = re.findall(r"\w+", _CLAUSES_THAT_DO_NOT_READ.sub("", text))
                self.uses.reads.update(symbol for symbol in symbols if symbol.name in words)
            case ir.SizeOf(operand=ir.Name()):
                pass
            case ir.Call(may_set=[_, *_]):
                for child in ir.children(node):
                    self.visit(child, False)
                for target in node.may_set:
                    self.store(target, False, also_reads=True)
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


@own_fact
def uses(subject: Subject, node: ir.Node) -> Uses:
    """What an expression, or the `node` of a step in the control-flow graph, reads and writes by name."""
    collector = _Collector()
    collector.visit(node, True)
    return collector.uses


def nodes(subject: Subject) -> list[ir.Node]:
    """All of the function's nodes, parents first."""
    return tree(subject).nodes


def named(*roots: ir.Node) -> set[ir.Symbol]:
    """Every symbol that the code names or declares."""
    found: set[ir.Symbol] = set()
    for node in ir.walk(*roots):
        if isinstance(node, ir.Name | ir.Declarator):
            found.add(node.symbol)
        elif isinstance(node, ir.Pragma):
            found.update(node.symbols)
    return found


@own_fact
def assigned(subject: Subject, node: ir.Node) -> frozenset[ir.Symbol]:
    """The variables that any part of a statement may set by name."""
    found: set[ir.Symbol | None] = set()
    for store in nodes_of(subject, ir.Assign, ir.Increment, ir.Input, ir.Declarator, ir.Call, within=node):
        if isinstance(store, ir.Call):
            found.update(map(object_of, store.may_set))
        elif isinstance(store, ir.Declarator):
            found.add(store.symbol if store.value and store.symbol.automatic else None)
        elif isinstance(store, ir.Input):
            found.update(map(object_of, store.targets))
        else:
            assert isinstance(store, ir.Assign | ir.Increment)
            found.add(object_of(store.target))
    return frozenset(filter(None, found))


@own_fact
def addressed(subject: Subject) -> frozenset[ir.Symbol]:
    """The variables whose address this function takes, by `&` or by using an array as a pointer."""
    if subject.function.language is ir.Language.PSEUDOCODE:
        return frozenset()
    parent_of = tree(subject).parents
    places = [node.operand for node in nodes_of(subject, ir.Unary) if node.operator == "&"]
    for place in nodes_of(subject, ir.Name, ir.Index, ir.Member):
        if type(place.type) in _MAY_DECAY:
            parent = parent_of[place]
            if not (isinstance(parent, _KEEP_ARRAYS) or (isinstance(parent, ir.Member) and not parent.arrow)):
                places.append(place)
    return frozenset(filter(None, map(object_of, places)))


@own_fact
def returns_twice(subject: Subject) -> bool:
    """Whether the function calls `setjmp` or its like, so that control may come back from any later call."""
    return any(_RETURNS_TWICE.search(name) for name in subject.function.names)


def holds_volatile(type_: ir.Type) -> bool:
    """Whether accessing a value of this type accesses a volatile or atomic object, as copying a struct may."""
    if not isinstance(type_, ir.RecordType):
        return type_.volatile
    pending: list[ir.Type] = [type_]
    seen = set()  # While it is being typed, a struct may hold itself.
    while pending and not pending[-1].volatile:
        if isinstance(part := pending.pop(), ir.RecordType) and part.record not in seen:
            seen.add(part.record)
            pending += map(ir.element_type, part.record.members.values())
    return bool(pending)


def is_volatile_value(subject: Subject, node: ir.Expr) -> bool:
    """As `holds_volatile`, but a struct is not accessed where only its member or its address is taken."""
    if not isinstance(node.type, ir.RecordType) or node.type.volatile:
        return node.type.volatile
    holder = tree(subject).parents.get(node)
    return not (isinstance(holder, ir.Member) or getattr(holder, "operator", "") == "&") and holds_volatile(node.type)


def is_watched(symbol: ir.Symbol) -> bool:
    """Whether something that the ir does not show may read or write the variable."""
    return symbol.obscured or ir.element_type(symbol.type).volatile or "cleanup" in symbol.attributes


@own_fact
def plain_scalars(subject: Subject) -> frozenset[ir.Symbol]:
    """The scalars and vectors that are read and written only where the function names them."""
    function = subject.function
    if returns_twice(subject):
        return frozenset()
    unreachable_globals = function.language is ir.Language.PSEUDOCODE
    exposed = addressed(subject)
    return frozenset(
        symbol
        for symbol in function.symbols
        if (ir.is_scalar(symbol.type) or isinstance(symbol.type, ir.VectorType))
        and (symbol.automatic or (unreachable_globals and symbol.storage is ir.Storage.GLOBAL))
        and symbol not in exposed
        and (not is_watched(symbol) or _keeps_its_argument(subject, symbol))
    )


def _keeps_its_argument(subject: Subject, symbol: ir.Symbol) -> bool:
    """Whether it is a pointer parameter that no text can set, as where `CHECK(p != q)` is turned off, or an inactive
    branch uses `p->count`.

    A macro that is given the bare name could assign it.
    """
    type_, function = symbol.type, subject.function
    if symbol.storage is not ir.Storage.PARAMETER or not isinstance(type_, ir.PointerType) or type_.volatile:
        return False
    if symbol in assigned(subject, function.body) or symbol.name in function.named_by_macros:
        return False
    if nodes_of(subject, ir.Opaque, ir.OpaqueExpr) or not function.editable:
        return False
    code = bare_text(subject)
    shown = {name.span.start for name in nodes_of(subject, ir.Name) if name.origin is ir.Origin.WRITTEN}
    mentions = re.compile(rf"\b{re.escape(symbol.name)}\b").finditer(code, *function.body.span)
    hidden = [
        (code[: one.start()].rstrip(), code[one.end() :].lstrip()) for one in mentions if one.start() not in shown
    ]
    return bool(hidden) and all(_is_mere_use(before, after) for before, after in hidden)


def _is_mere_use(before: str, after: str) -> bool:
    """Whether a pointer's name between these texts is only followed, compared or tested."""
    if after.startswith(("[", "->")):
        return True
    is_addressed = before.endswith("&") and not before.endswith("&&")
    if is_addressed or before.endswith(("++", "--")) or after.startswith(("++", "--")):
        return False
    is_asserted = after.startswith(")") and bool(_ASSERT.search(before[-20:]))
    return is_asserted or before.endswith((*_TESTS, "!")) or after.startswith(_TESTS)
