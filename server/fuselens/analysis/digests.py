"""What one function does to the rest of its program, read from that function alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.certainty import last_calls, sure_calls_and_stores
from fuselens.analysis.conditionals import returns_otherwise, stores_otherwise
from fuselens.analysis.context import ANY_COUNT, TYPED, Count, Failure, Summary, Trait
from fuselens.analysis.inlining.screen import Neighbours, neighbours
from fuselens.analysis.interfaces import Declared, interface
from fuselens.analysis.memory.access import UNKNOWN, Root, RootKind
from fuselens.analysis.memory.aliasing import linked_name
from fuselens.analysis.memory.calls import stores_a_count
from fuselens.analysis.memory.library import ANY_STREAM, CONSTANT, MAY_HANG, UNKNOWN_CALL, WRITES_WORLD
from fuselens.analysis.memory.roots import Pointers, Roots, may_be_address, pointee
from fuselens.analysis.memory.streams import buffers_lent, stream_of
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.sketch import Sketch
from fuselens.analysis.stack.objects import stack_bytes
from fuselens.analysis.subject import Subject
from fuselens.analysis.termination import descends, endless, may_be_dropped, unproved
from fuselens.analysis.traits import Sighting, hides_assembly, named_traits, own_traits, sightings
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, is_volatile_value, object_of, plain_scalars

_OUTSIDE = (ir.Storage.FILE, ir.Storage.GLOBAL, ir.Storage.FUNCTION, ir.Storage.UNDECLARED)
_NO_OBJECTS = (ir.Storage.CONSTANT, ir.Storage.FUNCTION)


class Source(NamedTuple):
    """A root in plain data: `parameter`, `global`, `local`, `result` (of the callee `name`) or `memory`."""

    kind: str
    name: str = ""
    number: int = -1


class Argument(NamedTuple):
    sources: frozenset[Source]
    unmoved: bool
    """It is one of the caller's own parameters, as it came."""
    extent: Count = ANY_COUNT
    """The argument's value as a count of bytes, in case the callee takes it for one."""
    stream: int = ANY_STREAM
    """The argument's position or kind as a stream, in case the callee takes it for one."""


class CallSite(NamedTuple):
    callee: str
    attributes: frozenset[str]
    arguments: tuple[Argument, ...]
    followed_by: str = ""
    """A function that is called next or soon, whatever happens."""


class OutsideAccess(NamedTuple):
    source: Source
    writes: bool
    alias_class: str
    single: bool
    extent: Count = TYPED


class Sketched(NamedTuple):
    sketch: Sketch
    """Without the sketches of its callees."""
    sites: tuple[CallSite, ...]
    """One for each of its calls."""
    left_out: frozenset[tuple[Source, bool]]
    """What it reads, or writes, in ways that the sketch does not describe."""


@dataclass(frozen=True)
class Digest:
    names: frozenset[str]
    """The functions and file-scope objects that it names."""
    addressed: frozenset[str]
    """Those of them that it may take the address of."""
    known: Summary = UNKNOWN_CALL
    """What holds whatever its callees do."""
    uses: frozenset[OutsideAccess] = frozenset()
    calls: frozenset[CallSite] = frozenset()
    escaped: frozenset[Source] = frozenset()
    returned: frozenset[Source] = frozenset()
    restricted: frozenset[int] = frozenset()
    sightings: tuple[Sighting, ...] = ()
    buffers: frozenset[Source] = frozenset()
    """What it gives to streams as their buffers."""
    calls_indirectly: bool = False
    is_unread: bool = False
    sketched: Sketched | None = None
    neighbours: frozenset[Neighbours] = frozenset()
    sure_calls: frozenset[str] = frozenset()
    interface: frozenset[Declared] = frozenset()
    guessed: frozenset[tuple[str, str]] = frozenset()
    """What it takes for granted about undecided `#if`s."""
    as_read: "Digest | None" = None
    """Its digest for a caller that takes all of that for granted too."""
    latest: list[tuple[Mapping[str, Summary], Summary]] = field(
        default_factory=list, init=False, compare=False, repr=False
    )
    """Its latest summaries, each with its callees': an edit changes one digest, and all are linked again."""


def opaque_digest(words: frozenset[str] = frozenset()) -> Digest:
    """The worst case, for a function that could not be read. `words` are all the names that it may use."""
    traits = named_traits(words)
    if not words.isdisjoint(("errno", "perror")):
        traits |= Trait.USES_ERRNO | Trait.READS_ERRNO
    return Digest(words, words, replace(UNKNOWN_CALL, traits=traits), is_unread=True)


class _Digester:
    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.subject = Subject(function, lambda _: function)
        self.pointers = Pointers(self.subject, lambda call: CONSTANT if call.function else UNKNOWN_CALL)
        self.numbers: dict[object, int] = {}
        self._last_calls = last_calls(self.subject)

    def sources(self, roots: Roots | set[Root]) -> frozenset[Source]:
        return frozenset(self._source(root) for root in roots if root.kind is not RootKind.RESTRICTED)

    def _source(self, root: Root) -> Source:
        match root:
            case Root(RootKind.PARAMETER, ir.Symbol() as symbol):
                return Source("parameter", number=self.function.parameters.index(symbol))
            case Root(RootKind.OBJECT, ir.Symbol(automatic=True) as symbol):
                return Source("local", symbol.name)
            case Root(RootKind.OBJECT, ir.Symbol() as symbol):
                return Source("global", linked_name(self.function, symbol))
            case Root(RootKind.RESULT | RootKind.FRESH, ir.Call(function=ir.Symbol(name=name)) as call):
                return Source("result", name, self.numbers[call])
        return Source("memory")

    def _is_unmoved(self, pointer: ir.Expr) -> bool:
        is_parameter = isinstance(pointer, ir.Name) and pointer.symbol.storage is ir.Storage.PARAMETER
        return is_parameter and object_of(pointer) not in assigned(self.subject, self.function.body)

    def _is_first_element(self, place: ir.Expr) -> bool:
        match place:
            case ir.Name():
                return True
            case ir.Member(arrow=False, base=base):
                return self._is_first_element(base)
            case ir.Member(base=base) | ir.Unary(operand=base) | ir.Index(base=base, index=ir.Literal(value=0)):
                return self._is_unmoved(base)
        return False

    def _position_of(self, value: ir.Expr) -> int | None:
        """The position of the integer parameter that the expression names, if that keeps the caller's value."""
        if not (isinstance(value, ir.Name) and self._is_unmoved(value) and value.symbol in plain_scalars(self.subject)):
            return None
        # An old-style definition narrows a `char` without its callers' seeing it.
        wide = isinstance(value.symbol.type, ir.IntType) and not value.symbol.type.promotion
        return self.function.parameters.index(value.symbol) if wide else None

    def uses(self) -> frozenset[OutsideAccess]:
        subject = self.subject
        stored = {node.target for node in nodes_of(subject, ir.Assign)} | {
            node.target for node in nodes_of(subject, ir.Increment)
        }
        bases = {node.base for node in nodes_of(subject, ir.Member) if not node.arrow}
        targets = (pointee(parameter.type) for parameter in self.function.parameters)
        untyped = {at for at, target in enumerate(targets) if isinstance(target, ir.VoidType)}
        alike = {
            (self.pointers.touch(place), place in stored, self._is_first_element(place))
            for place in _places_in_memory(subject)
            if place not in bases
        }
        found = {
            OutsideAccess(source, writes, touch.alias_class, single, ANY_COUNT if source.number in untyped else TYPED)
            for touch, writes, single in alike
            for source in self.sources(touch.roots)
        }
        return frozenset(use for use in found if use.source.kind != "local")

    def _count(self, value: ir.Expr) -> Count:
        match value:
            case ir.Literal(value=int(number), origin=ir.Origin.WRITTEN) if number > 0:
                return Count(-1, number)
            case ir.SizeOf(measured=measured) if size := ir.fixed_bytes(measured):
                return Count(-1, size)
            case ir.Name() if (position := self._position_of(value)) is not None:
                return Count(position, 1)
            case ir.Binary(operator="*"):
                fixed, other = sorted((self._count(value.left), self._count(value.right)))
                if ANY_COUNT not in (fixed, other) and fixed.parameter < 0:
                    return Count(other.parameter, fixed.factor * other.factor)
        return ANY_COUNT

    def _argument(self, value: ir.Expr) -> Argument:
        if not may_be_address(value.type):
            return Argument(frozenset(), self._is_unmoved(value), self._count(value))
        sources = self.sources(self.pointers.roots(value))
        return Argument(sources, self._is_unmoved(value), stream=stream_of(self.subject, value))

    def call_site(self, call: ir.Call, callee: ir.Symbol) -> CallSite:
        arguments = tuple(map(self._argument, call.arguments))
        return CallSite(callee.name, callee.attributes, arguments, self._last_calls.get(call, ""))

    def _may_not_end(self, calls: list[ir.Call]) -> bool:
        own = (call for call in calls if call.function and call.function.name == self.function.name)
        return not all(descends(self.subject, call) for call in own) or endless(self.subject) is not None

    def _sketched(self) -> Sketched | None:
        from fuselens.analysis.memory.sketching import sketched  # The server imports this module, and not isl.

        if (found := sketched(self.function)) is None:
            return None
        sketch, calls, roots = found
        sites = tuple(self.call_site(call, call.function) for call in calls if call.function)
        left_out = frozenset((source, writes) for root, writes in roots for source in self.sources({root}))
        return Sketched(sketch, sites, left_out)

    def digest(self, is_called: bool) -> Digest:
        function, subject = self.function, self.subject
        calls = nodes_of(subject, ir.Call)
        self.numbers = {call: number for number, call in enumerate(c for c in calls if may_be_address(c.type))}
        self.numbers |= {call: -1 for call in calls if call not in self.numbers}
        callees = {call.callee for call in calls}
        as_values = {name.symbol for name in nodes_of(subject, ir.Name) if name not in callees}
        outside = [s for s in function.symbols if s.storage in _OUTSIDE]
        exposed = addressed(subject) | {s for s in as_values if s.storage is ir.Storage.FUNCTION}
        opaque = bool(nodes_of(subject, ir.Opaque, ir.OpaqueExpr)) or any(
            call.function is None or stores_a_count(call) for call in calls
        )
        opaque |= any("cleanup" in symbol.attributes for symbol in function.symbols)
        volatile = any(is_volatile_value(subject, node) for node in nodes_of(subject, ir.Expr))
        threaded = [directive for pragma in nodes_of(subject, ir.Pragma) if (directive := directive_of(pragma))]
        waits = any(directive.construct[0] not in ("parallel", "simd") for directive in threaded)
        threaded = [directive for directive in threaded if directive.construct != ("simd",)]
        hangs = self._may_not_end(calls)  # Whether it comes back is as plain to see as output.
        exits = any(call.function and "noreturn" in call.function.attributes for call in calls)
        is_loud = bool(volatile or threaded or hangs)
        sure_calls, sure_stores = sure_calls_and_stores(subject)
        known = Summary(
            frozenset([WRITES_WORLD] if is_loud or exits else [MAY_HANG] if unproved(subject) else []),
            returns=not (hangs or exits),
            failures=Failure.EXIT if exits and not is_loud else Failure.NONE,
            configured=bool(function.directives),
            volatile=volatile,
            per_thread=any("thread_local" in symbol.attributes for symbol in function.symbols),
            synchronises=waits,
        )
        traits = own_traits(subject) | (Trait.SETS_MODES if hides_assembly(subject) else Trait.NONE)
        traits |= Trait.NONE if all(may_be_dropped(subject, cycle) for cycle in unproved(subject)) else Trait.HANGS
        traits |= Trait.STORES_OTHERWISE if stores_otherwise(subject) else Trait.NONE
        returned = self.pointers.returned | (UNKNOWN if returns_otherwise(subject) else set())
        restricted = (getattr(symbol.type, "restrict", False) for symbol in function.parameters)
        stack = stack_bytes(subject)
        found = Digest(
            frozenset(symbol.name for symbol in outside),
            frozenset(symbol.name for symbol in outside if symbol in exposed or symbol.obscured),
            replace(UNKNOWN_CALL if opaque else known, traits=traits, stack=stack, sure_stores=sure_stores),
            self.uses(),
            frozenset(self.call_site(call, call.function) for call in calls if call.function),
            self.sources(self.pointers.escaped),
            self.sources(returned),
            frozenset(position for position, is_restrict in enumerate(restricted) if is_restrict),
            tuple(sightings(subject).values()),
            frozenset(
                source for buffer in buffers_lent(subject) for source in self.sources(self.pointers.roots(buffer))
            ),
            any(call.function is None for call in calls),
            sketched=self._sketched() if is_called and not opaque else None,
            neighbours=neighbours(subject),
            sure_calls=sure_calls,
            interface=interface(function),
            guessed=function.guessed,
        )
        if not function.guesses:
            return found
        # Read another way, it may do anything, and pass anything to its callees.
        worst = replace(UNKNOWN_CALL, traits=traits, stack=stack, sure_stores=sure_stores)
        vague = replace(found, addressed=found.names, known=worst, sketched=None)
        return replace(vague, as_read=None if opaque else found)


def _places_in_memory(subject: Subject) -> list[ir.Expr]:
    """The lvalues that may be read or written, other than local variables."""
    in_memory = {s for s in subject.function.symbols if not s.automatic and s.storage not in _NO_OBJECTS}
    places: list[ir.Expr] = [name for name in nodes_of(subject, ir.Name) if name.symbol in in_memory]
    places += nodes_of(subject, ir.Index, ir.Member)
    places += (node for node in nodes_of(subject, ir.Unary) if node.operator == "*")
    return [place for place in places if type(place.type) not in (ir.ArrayType, ir.FunctionType)]


def digest(function: ir.Function, is_called: bool) -> Digest:
    """Only a function that another in sight may call is worth a sketch."""
    if function.language is not ir.Language.C:
        return opaque_digest()
    if not function.editable:
        return opaque_digest(frozenset(re.findall(r"\w+", function.text)).union(function.names))
    return _Digester(function).digest(is_called)
