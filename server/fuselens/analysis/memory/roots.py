"""Which objects each pointer may point into, wherever in the function it is used, and which objects escape."""

import re
from collections import defaultdict
from collections.abc import Callable

from fuselens import ir
from fuselens.analysis.context import Summary
from fuselens.analysis.memory.access import UNKNOWN, Root, RootKind, Touch
from fuselens.analysis.memory.calls import positions, summary_of
from fuselens.analysis.memory.library import RETURNS_FIRST_ARGUMENT, library_name
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, is_watched, plain_scalars, returns_twice

Roots = frozenset[Root]
_NOWHERE: Roots = frozenset()


def may_be_address(type_: ir.Type) -> bool:
    return type(type_) in (ir.PointerType, ir.ArrayType, ir.UnknownType)


def pointee(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.ArrayType):
        return type_.element
    return type_.target if isinstance(type_, ir.PointerType) else ir.UnknownType()


def alias_class(type_: ir.Type) -> str:
    if isinstance(type_, ir.FloatType):
        return f"float{type_.bits}"
    if isinstance(type_, ir.IntType):
        sizes = sorted({each.bits for each in type_.formats} or {type_.bits or 0})
        return "|".join(f"int{bits}" for bits in sizes) if sizes[0] > 8 else ""
    return "pointer" if isinstance(type_, ir.PointerType) else ""


def record_of(member: ir.Member) -> ir.Record | None:
    owner = ir.element_type(member.base.type)
    owner = owner.target if isinstance(owner, ir.PointerType) else owner
    return owner.record if isinstance(owner, ir.RecordType) and owner.record.members else None


def path_name(member: ir.Member) -> str:
    """The member as a step of a `Location`'s path."""
    record = record_of(member)
    return f"|{member.name}" if record is None or record.overlapping or record.union else member.name


def touch_of(place: ir.Expr, roots: Roots) -> Touch:
    innermost, part = None, place
    while isinstance(part, (ir.Member, ir.Index)):
        if isinstance(part, ir.Member):
            record = record_of(part)
            if record is None or record.overlapping or record.union:
                return Touch(roots)
            innermost = innermost or (record, part.name)
        if part.arrow if isinstance(part, ir.Member) else not isinstance(part.base.type, ir.ArrayType):
            break
        part = part.base
    return Touch(roots, alias_class(place.type), innermost)


class Pointers:
    def __init__(self, subject: Subject, summarise: Callable[[ir.Call], Summary]) -> None:
        self._summarise = summarise
        self._plain = plain_scalars(subject)
        self._targets: dict[ir.Symbol, Roots] = defaultdict(frozenset)
        self.escaped: set[Root] = set()
        """Pointers into these are stored in memory, or given to code that may keep them."""
        self.returned: set[Root] = set()
        if subject.function.language is ir.Language.C:
            self._follow_assignments(subject)
            self._note_unseen_uses(subject)
            for node in nodes_of(subject, ir.Assign, ir.Declarator, ir.Initialiser, ir.Cast, ir.Call, ir.Return):
                self._note_escapes(node)

    def escapes(self, root: Root) -> bool:
        return root in self.escaped

    def of_variable(self, symbol: ir.Symbol) -> Roots:
        return self._targets[symbol] if symbol in self._plain else UNKNOWN

    def roots(self, pointer: ir.Expr) -> Roots:
        """The objects that the value of an expression may point into."""
        if isinstance(pointer.type, ir.ArrayType) and not isinstance(pointer, ir.Literal):
            return self.place_roots(pointer)
        match pointer:
            case ir.Literal() | ir.Name(symbol=ir.Symbol(storage=ir.Storage.CONSTANT)):
                return _NOWHERE
            case ir.Name(symbol=symbol) if isinstance(symbol.type, ir.PointerType):
                return self.of_variable(symbol)
            case ir.Unary(operator="&", operand=operand):
                return self.place_roots(operand)
            case ir.Cast(operand=ir.Expr(type=ir.IntType()) as address) if getattr(address, "value", None) != 0:
                return self.roots(address) or UNKNOWN  # A fixed address, as of a device's memory.
            case ir.Binary(operator=",", right=inner) | ir.Cast(operand=inner) | ir.Assign(operator="", value=inner):
                return self.roots(inner)
            case ir.Increment(target=inner) | ir.Assign(target=inner):
                return self.roots(inner)
            case ir.Binary(operator="+" | "-", left=left, right=right) if may_be_address(pointer.type):
                return _NOWHERE.union(*(self.roots(side) for side in (left, right) if may_be_address(side.type)))
            case ir.Conditional(then=then, otherwise=otherwise):
                return self.roots(then) | self.roots(otherwise)
            case ir.Initialiser(items=[inner]):
                return self.roots(inner)
            case ir.Call(function=callee, arguments=arguments):
                standard = callee and "namesake" not in callee.attributes and library_name(callee.name)
                if standard in RETURNS_FIRST_ARGUMENT and arguments:
                    return self.roots(arguments[0])
                fresh = self._summarise(pointer).allocates
                result = frozenset({Root(RootKind.FRESH if fresh else RootKind.RESULT, pointer)})
                # A pure function keeps no pointer, but it may hand one back.
                passed = (self.roots(argument) for argument in arguments if may_be_address(argument.type))
                return result.union(*passed) if callee and callee.attributes & {"pure", "const"} else result
        return UNKNOWN

    def place_roots(self, place: ir.Expr) -> Roots:
        """The objects that an lvalue may lie in."""
        match place:
            case ir.Index():
                return self.roots(place.base)
            case ir.Name(symbol=symbol):
                return frozenset({Root(RootKind.OBJECT, symbol)})
            case ir.Member(arrow=False, base=base):
                return self.place_roots(base)
            case ir.Member(base=base) | ir.Unary(operator="*", operand=base):
                return self.roots(base)
        return UNKNOWN

    def touch(self, place: ir.Expr) -> Touch:
        return touch_of(place, self.place_roots(place))

    def _follow_assignments(self, subject: Subject) -> None:
        for symbol in subject.function.symbols:
            if isinstance(symbol.type, ir.PointerType):
                if symbol.storage is ir.Storage.PARAMETER:
                    self._targets[symbol] = frozenset({Root(RootKind.PARAMETER, symbol)})
                elif symbol.type.restrict:
                    self._targets[symbol] = frozenset({Root(RootKind.RESTRICTED, symbol)})
        for target in (target for call in nodes_of(subject, ir.Call) for target in call.may_set):
            if isinstance(target, ir.Name) and isinstance(target.type, ir.PointerType) and not target.type.restrict:
                self._targets[target.symbol] |= UNKNOWN
        setters = nodes_of(subject, ir.Assign, ir.Declarator)
        stores = [store for node in setters if (store := self._pointer_variable_set_by(node))]
        changed = True
        while changed:
            changed = False
            for symbol, value in stores:
                if not (found := self.roots(value)) <= self._targets[symbol]:
                    self._targets[symbol] |= found
                    changed = True

    def _pointer_variable_set_by(self, node: ir.Node) -> tuple[ir.Symbol, ir.Expr] | None:
        match node:
            case (
                ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value)
                | ir.Declarator(symbol=symbol, value=ir.Expr() as value)
            ):
                if symbol in self._plain and isinstance(symbol.type, ir.PointerType):
                    return symbol, value
        return None

    def _note_unseen_uses(self, subject: Subject) -> None:
        written = assigned(subject, subject.function.body)
        for symbol in subject.function.symbols:
            # A variable of an unknown type that is never assigned may be an array, which any use would expose.
            may_decay = type(symbol.type) is ir.UnknownType and symbol not in written
            unseen = is_watched(symbol) and not _is_merely_named(subject, symbol)
            if unseen or returns_twice(subject) or (may_decay and symbol.storage is ir.Storage.LOCAL):
                self.escaped.add(Root(RootKind.OBJECT, symbol))
            if symbol.storage is ir.Storage.PARAMETER and (symbol.obscured or symbol not in self._plain):
                self.escaped.add(Root(RootKind.PARAMETER, symbol))

    def _note_escapes(self, node: ir.Node) -> None:
        kept: list[ir.Expr] = []
        match node:
            case ir.Assign(value=value) | ir.Declarator(value=ir.Expr() as value):
                kept = [] if self._pointer_variable_set_by(node) else [value]
            case ir.Initialiser(items=items):
                kept = items
            case ir.Cast(operand=operand) if not isinstance(node.type, ir.PointerType | ir.VoidType):
                kept = [operand]
            case ir.Call(arguments=arguments):
                captures = self._summarise(node).captures
                kept = [arguments[at] for position in captures for at in positions(position, len(arguments))]
            case ir.Return(value=ir.Expr() as value) if may_be_address(value.type):
                self.returned |= self.roots(value)
        for pointer in kept:
            if may_be_address(pointer.type):
                self.escaped |= self.roots(pointer)


def _is_merely_named(subject: Subject, symbol: ir.Symbol) -> bool:
    """Whether it is a number that an inactive branch mentions, but whose address nothing takes."""
    if not isinstance(symbol.type, ir.IntType | ir.FloatType) or symbol.type.volatile or symbol.attributes:
        return False
    opaque = bool(nodes_of(subject, ir.Opaque, ir.OpaqueExpr))
    return not opaque and not re.search(rf"&[\s(]*{re.escape(symbol.name)}\b", subject.function.text)


@fact
def pointers(subject: Subject) -> Pointers:
    return Pointers(subject, lambda call: summary_of(subject, call))
