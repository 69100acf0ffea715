"""Follows each object, and each pointer parameter, to what the function does with it."""

from fuselens import ir
from fuselens.analysis.flow import declarators, parents
from fuselens.analysis.memory.library import TOUCH_EVERY_BYTE, library_name
from fuselens.analysis.stack.compilers import compiler_of, processor_of
from fuselens.analysis.stack.demands import FILLED, RESULT, Demand, Holder, Port, Use, kept_alone
from fuselens.analysis.stack.frames import Kind
from fuselens.analysis.stack.kept import candidates, kind_of, whole_value
from fuselens.analysis.stack.layout import layout, present_value
from fuselens.analysis.stack.objects import Object, is_alloca
from fuselens.analysis.stack.reach import mentions_of, runs
from fuselens.analysis.stack.stores import is_forwarded, is_just_cleared
from fuselens.analysis.stack.word_tests import is_tested_by_word
from fuselens.analysis.storage.mentions import step_of
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import holds_volatile, object_of

_TESTS = ("!", "==", "!=", "<", "<=", ">", ">=", "&&", "||")


@fact
def kept(subject: Subject) -> list[Object]:
    """The objects in its compiled frame, if none of its calls is inlined."""
    needed = kept_alone(_Follower(subject).of_objects())
    found = (one for number, one in enumerate(candidates(subject)) if number in needed)
    return [one for one in found if kind_of(subject, one) is not Kind.RETURNED]


def uses_of(subject: Subject) -> tuple[Use, ...]:
    follower = _Follower(subject)
    follower.of_objects()
    return tuple(follower.of_pointers())


class _Follower:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._parents = subject, parents(subject)
        self._found: dict[Use, None] = {}
        self._forwarded: set[Holder] = set()
        self._holders: dict[ir.Symbol | ir.Node | None, Holder] = {
            one.symbol or one.node: number for number, one in enumerate(candidates(subject))
        }
        for position, parameter in enumerate(subject.function.parameters):
            if isinstance(parameter.type, ir.RecordType):
                self._holders[parameter] = Port("", position)

    def of_objects(self) -> list[Use]:
        subject = self._subject
        for thing, holder in self._holders.items():
            if isinstance(thing, ir.Symbol):
                for name in self._names(thing, holder):
                    self._place(holder, name)
            elif isinstance(thing, ir.Expr) and not is_alloca(thing):
                self._place(holder, thing)
            else:
                self._add(holder, None)
        for call in nodes_of(subject, ir.Call):
            if isinstance(call.type, ir.RecordType) and runs(subject, call):
                self._result(call)
        if compiler_of(subject.function.target).drops_copies:
            for number, one in enumerate(candidates(subject)):
                if kind_of(subject, one) is Kind.RETURNED:
                    self._add(Port("", FILLED), number)
        return self._uses()

    def of_pointers(self) -> list[Use]:
        for position, parameter in enumerate(self._subject.function.parameters):
            if not isinstance(parameter.type, ir.RecordType):
                for name in self._names(parameter, Port("", position)):
                    self._pointer(Port("", position), name)
        return self._uses()

    def _uses(self) -> list[Use]:
        """A value that is forwarded needs no memory, but is still computed from what it reads."""
        return [
            use._replace(user=None) if use.user in self._forwarded and use.demand is Demand.READ else use
            for use in self._found
        ]

    def _add(self, holder: Holder, user: Holder | None, demand: Demand = Demand.MEMORY) -> None:
        self._found[Use(holder, user, demand)] = None

    def _names(self, symbol: ir.Symbol, holder: Holder) -> list[ir.Name]:
        """Where a variable is used. One that may be used unseen stays in memory."""
        names = [mention.name for mention in mentions_of(self._subject, symbol)]
        is_hidden = symbol.obscured and nodes_of(self._subject, ir.Opaque, ir.OpaqueExpr)
        if is_hidden or (names and holds_volatile(ir.element_type(symbol.type))):
            self._add(holder, None)
        return names

    def _result(self, call: ir.Call) -> None:
        receiver = self._holders[call] if call in self._holders else self._destination(call)
        if call.function:
            self._add(Port(call.function.name, RESULT), receiver)
        if receiver is not None and not self._is_small(call):
            filled = Port("", FILLED) if receiver == Port("", RESULT) else receiver
            self._add(filled, Port(call.function.name, FILLED) if call.function else None)

    def _place(self, holder: Holder, place: ir.Expr) -> None:
        """`place` is a part of the holder, or all of it."""
        match self._parents[place]:
            case _ if isinstance(place.type, ir.ArrayType | ir.UnknownType):
                self._pointer(holder, place)
            case ir.Member(arrow=False) as member:
                self._place(holder, member)
            case ir.Unary(operator="&") as address:
                self._pointer(holder, address)
            case ir.Assign(operator="", target=target) as store if target is place:
                if isinstance(place.type, ir.RecordType) and not isinstance(self._parents[store], ir.Evaluate):
                    self._copy(holder, store)
            case _ if isinstance(place.type, ir.RecordType):
                self._copy(holder, place)
            case _ if is_tested_by_word(self._subject, place):
                self._add(holder, None)
            case _ if is_forwarded(self._subject, place):
                self._forwarded.add(holder)
            case _:
                self._add(holder, self._sole_target(place), Demand.READ)

    def _pointer(self, holder: Holder, pointer: ir.Expr) -> None:
        """`pointer` points into the holder."""
        match self._parents[pointer]:
            case ir.Index(base=base, index=offset) as element if base is pointer:
                self._moved(holder, offset)
                self._place(holder, element)
            case ir.Member(arrow=True) | ir.Unary(operator="*") as place:
                self._place(holder, place)
            case ir.Binary(operator="+" | "-", type=ir.PointerType(), left=left, right=right) as moved:
                self._moved(holder, right if left is pointer else left)
                self._pointer(holder, moved)
            case ir.Increment() as moved:
                self._add(holder, None, Demand.WHOLE)
                self._pointer(holder, moved)
            case ir.Unary(operator="&") | ir.Cast(type=ir.PointerType()) as same if not _is_variable(pointer, same):
                self._pointer(holder, same)
            case ir.Call(function=ir.Symbol(name=name), arguments=arguments) as call if pointer in arguments:
                is_filled = library_name(name) in TOUCH_EVERY_BYTE and pointer is arguments[0]
                if is_filled and isinstance(self._parents[call], ir.Evaluate):
                    self._add(holder, None, Demand.WHOLE)
                else:
                    self._add(holder, Port(name, arguments.index(pointer)))
            case ir.Unary(operator=sign) | ir.Binary(operator=sign) if sign in _TESTS:
                pass
            case ir.Evaluate() | ir.If() | ir.Loop():
                pass
            case _:
                self._add(holder, None)

    def _moved(self, holder: Holder, offset: ir.Expr) -> None:
        if present_value(self._subject, offset) is None:
            self._add(holder, None, Demand.WHOLE)

    def _copy(self, holder: Holder, value: ir.Expr) -> None:
        user = self._parents[whole_value(self._subject, value)]
        if isinstance(user, ir.Evaluate | ir.Binary | ir.Cast) and not isinstance(
            getattr(user, "type", 0), ir.RecordType
        ):
            return
        is_argument = isinstance(user, ir.Call)
        if is_argument or not is_just_cleared(self._subject, value):
            in_pieces = self._is_small(value) or (not is_argument and self._is_set_in_pieces(object_of(value)))
            self._add(holder, self._destination(value), Demand.READ if in_pieces else Demand.MEMORY)

    def _destination(self, value: ir.Expr) -> Holder | None:
        """Where a struct's value goes."""
        whole = whole_value(self._subject, value)
        if whole is not value and whole in self._holders:
            return self._holders[whole]
        match self._parents[whole]:
            case ir.Declarator(symbol=symbol):
                return self._holders.get(symbol)
            case ir.Assign(target=target):
                return self._holders.get(object_of(target))
            case ir.Return():
                return Port("", RESULT)
            case ir.Call(function=ir.Symbol(name=name), arguments=arguments) if isinstance(whole, ir.Expr):
                return Port(name, arguments.index(whole))
        return None

    def _is_small(self, value: ir.Expr) -> bool:
        found = layout(self._subject, value.type)
        return found.is_exact and found.bytes <= processor_of(self._subject.function.target).small_struct

    def _is_set_in_pieces(self, symbol: ir.Symbol | None) -> bool:
        """Whether it holds nothing but the scalars that are stored in it, so that a copy can move just those."""
        declarator = declarators(self._subject).get(symbol) if symbol else None
        if not declarator or declarator.value or not declarator.symbol.automatic:
            return False
        mentions = mentions_of(self._subject, declarator.symbol)
        return not any(use.points or (use.writes and not ir.is_scalar(use.place.type)) for use in mentions)

    def _sole_target(self, read: ir.Expr) -> Holder | None:
        """The object that the read's statement sets, if it does nothing else."""
        match step_of(self._subject, read).node:
            case ir.Evaluate(expression=ir.Assign(target=target) | ir.Increment(target=target)) as statement:
                stores = nodes_of(self._subject, ir.Assign, ir.Increment, ir.Call, within=statement)
                return self._holders.get(object_of(target)) if len(stores) == 1 else None
        return None


def _is_variable(pointer: ir.Expr, holder: ir.Expr) -> bool:
    """Whether `holder` is the address of a pointer variable, and not of an array."""
    return isinstance(holder, ir.Unary) and isinstance(pointer.type, ir.PointerType)
