"""The arrays that nothing outside the function can see, and that it uses one element at a time."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, auto

from fuselens import ir
from fuselens.analysis.contraction.allocations import Allocation, allocation_of, is_null
from fuselens.analysis.flow import ancestors, declarators, parents, statements
from fuselens.analysis.memory.calls import defined_callees
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.storage.configuration import directive_groups
from fuselens.analysis.storage.dead import is_pure
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import is_watched, nodes, returns_twice

_HARMLESS_ATTRIBUTES = frozenset({"aligned", "register", "unused"})


class Start(Enum):
    """What an element holds before the function writes it."""

    NOTHING = auto()
    ZERO = auto()
    DATA = auto()


@dataclass(frozen=True, eq=False)
class Temporary:
    symbol: ir.Symbol
    elements: tuple[ir.Index, ...]
    """Every use, in source order."""
    start: Start
    scope: ir.Block
    """It holds every use, and each run of it has a new array."""
    declarator: ir.Declarator | None = None
    allocation: Allocation | None = None
    clearing: ir.Evaluate | None = None
    """The `memset` that makes its start zero."""

    @property
    def element_type(self) -> ir.Type:
        return self.elements[0].type


def subscripts(element: ir.Expr) -> list[ir.Expr]:
    """Outermost first."""
    return [*subscripts(element.base), element.index] if isinstance(element, ir.Index) else []


@fact
def mentions(subject: Subject) -> dict[ir.Symbol, list[ir.Name]]:
    found = defaultdict(list)
    for node in nodes(subject):
        if isinstance(node, ir.Name):
            found[node.symbol].append(node)
    return dict(found)


@fact
def temporaries(subject: Subject) -> list[Temporary]:
    candidates = [symbol for symbol in subject.function.symbols if _is_hidden(subject, symbol)]
    is_broken = subject.function.language is ir.Language.C and not subject.function.editable
    if not candidates or is_broken or returns_twice(subject):
        return []
    return [found for symbol in candidates if (found := _temporary(subject, symbol))]


def _is_hidden(subject: Subject, symbol: ir.Symbol) -> bool:
    if is_watched(symbol) or not symbol.attributes <= _HARMLESS_ATTRIBUTES:
        return False
    if isinstance(symbol.type, ir.PointerType):
        allocates = not subject.function.names.isdisjoint(("malloc", "calloc"))
        return allocates and symbol.storage is ir.Storage.LOCAL and not ir.element_type(symbol.type.target).volatile
    lasting = symbol.storage is ir.Storage.STATIC_LOCAL or (
        symbol.storage is ir.Storage.FILE and symbol.name in subject.context.private
    )
    hidden = symbol.storage is ir.Storage.LOCAL or (lasting and not subject.context.recursive)
    return hidden and isinstance(symbol.type, ir.ArrayType)


def _temporary(subject: Subject, symbol: ir.Symbol) -> Temporary | None:
    uses = {name: element_at(subject, name) for name in mentions(subject).get(symbol, [])}
    elements = tuple(element for element in uses.values() if element)
    others = [name for name, element in uses.items() if not element]
    if not elements or not all(is_replaceable(subject, element, symbol) for element in elements):
        return None
    declarator = declarators(subject).get(symbol)
    clearing = _clearing(subject, others, elements[0])
    others = [name for name in others if not (clearing and clearing in ancestors(subject, name))]
    if isinstance(symbol.type, ir.PointerType):
        allocation = declarator and allocation_of(subject, declarator, others)
        if not allocation:
            return None
        start = Start.ZERO if allocation.zeroed else Start.NOTHING
        found = Temporary(symbol, elements, start, block_of(subject, allocation.call), declarator, allocation)
    elif others or (declarator and not all(is_pure(subject, part) for part in ir.children(declarator))):
        return None
    elif declarator and symbol.automatic and subject.function.language is ir.Language.C:
        found = Temporary(symbol, elements, _start(declarator.value), block_of(subject, declarator), declarator)
    else:
        found = Temporary(symbol, elements, Start.DATA, subject.function.body, declarator)
    if clearing:
        if not _clears_all_that_is_set(subject, found, clearing):
            return None
        found = replace(found, start=Start.ZERO, clearing=clearing)
    return found if _is_plainly_scoped(subject, found) else None


def _clearing(subject: Subject, names: list[ir.Name], first: ir.Index) -> ir.Evaluate | None:
    """A statement `memset(t, 0, ...)` above the first element."""
    for name in names:
        match statement := parents(subject).get(parents(subject)[name]):
            case ir.Evaluate(
                expression=ir.Call(function=ir.Symbol(name="memset"), arguments=[target, ir.Literal(value=0), size]),
                origin=ir.Origin.WRITTEN,
            ) if target is name and statement.span.end <= first.span.start:
                is_plain = is_pure(subject, size) and not any(
                    group.overlaps(statement.span) for group in directive_groups(subject)
                )
                return statement if is_plain and "memset" not in defined_callees(subject) else None
    return None


def _clears_all_that_is_set(subject: Subject, temporary: Temporary, clearing: ir.Evaluate) -> bool:
    """It runs once for each array. Where that starts unset, a count that stops short leaves nothing to read."""
    allocation = temporary.allocation
    if parents(subject)[clearing] is not temporary.scope or (allocation and clearing.span < allocation.call.span):
        return False
    match clearing.expression:
        case ir.Call(arguments=[_, _, ir.SizeOf(operand=ir.Name(symbol=temporary.symbol))]):
            return True
    return temporary.start is not Start.DATA


def _start(initialiser: ir.Expr | None) -> Start:
    if initialiser is None:
        return Start.NOTHING
    items = (node for node in ir.walk(initialiser) if not isinstance(node, ir.Initialiser))
    return Start.ZERO if all(isinstance(item, ir.Literal) and is_null(item) for item in items) else Start.DATA


def block_of(subject: Subject, node: ir.Node) -> ir.Block:
    return next(holder for holder in ancestors(subject, node) if isinstance(holder, ir.Block))


def element_at(subject: Subject, name: ir.Name) -> ir.Index | None:
    """The whole element that `name` is the array of, if that is only read or written."""
    parent_of = parents(subject)
    element: ir.Expr = name
    while isinstance(outer := parent_of[element], ir.Index) and outer.base is element:
        if element is not name and not isinstance(element.type, ir.ArrayType):
            return None
        element = outer
    whole = element
    while isinstance(outer := parent_of[whole], ir.Member) and not outer.arrow:
        whole = outer
    exposed = isinstance(outer, ir.SizeOf) or (isinstance(outer, ir.Unary) and outer.operator == "&")
    is_value = ir.is_scalar(whole.type) or isinstance(whole.type, ir.RecordType)
    return element if isinstance(element, ir.Index) and is_value and not exposed else None


def is_replaceable(subject: Subject, element: ir.Index, symbol: ir.Symbol) -> bool:
    """Its text can go, subscripts and all, without loss."""
    parts = subscripts(element)
    return (
        element.origin is not ir.Origin.HIDDEN
        and all(is_pure(subject, part) for part in parts)
        and not any(name.symbol is symbol for name in ir.find(ir.Name, *parts))
        and not any(element.span.overlaps(kept) for kept in (*subject.function.comments, *subject.function.directives))
    )


def _is_plainly_scoped(subject: Subject, temporary: Temporary) -> bool:
    """Control reaches the uses only through the structured statements of the scope, and no pragma names it."""
    first, last = temporary.elements[0], temporary.elements[-1]
    if not all(temporary.scope in ancestors(subject, element) for element in (first, last)):
        return False
    if isinstance(parents(subject).get(temporary.scope), ir.Switch):
        return False
    for group in directive_groups(subject):
        if len({group.covers(element.span) for element in temporary.elements}) > 1:
            return False  # Another configuration keeps only some of the uses.
    start = temporary.scope.span.start
    if temporary.allocation and first.span.start < temporary.allocation.call.span.end:
        return False
    end = next(statement for statement in temporary.scope.statements if statement in ancestors(subject, last)).span.end
    landings = (landing for landing in jumps(subject).stretches if not isinstance(landing, ir.Case))
    return not any(start <= landing.span.start < end for landing in landings) and not any(
        isinstance(statement, ir.Pragma) and temporary.symbol in statement.symbols for statement in statements(subject)
    )
