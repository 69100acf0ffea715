"""Which objects an optimising compiler keeps in memory, and while which steps."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from fuselens import ir
from fuselens.analysis.flow import Role, Step, ancestors, control_flow, parents
from fuselens.analysis.memory.library import TOUCH_EVERY_BYTE, library_name
from fuselens.analysis.stack.compilers import X86_64, compiler_of, processor_of
from fuselens.analysis.stack.frames import Life
from fuselens.analysis.stack.layout import present_value
from fuselens.analysis.stack.objects import Object, is_alloca, objects
from fuselens.analysis.storage.mentions import Mention, Purpose, step_of, variables
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, holds_volatile, named, object_of

_IN_REGISTERS = 16
"""The bytes of a struct that can be copied or returned without a place in memory."""
_LOOK_BACK = 32
"""The statements before a read in which its store is looked for."""


@fact
def reached(subject: Subject) -> set[Step]:
    """The steps that are left once each `if` on a constant is decided."""
    found, pending = {control_flow(subject).entry}, [control_flow(subject).entry]
    for step in pending:
        ways = step.successors
        is_choice = step.role is Role.TEST and isinstance(step.statement, ir.If) and len(ways) == 2
        if is_choice and isinstance(step.node, ir.Expr) and (test := present_value(subject, step.node)) is not None:
            ways = [ways[not test]]
        pending += [way for way in ways if way not in found]
        found.update(ways)
    return found


def runs(subject: Subject, node: ir.Node) -> bool:
    is_measured = any(isinstance(holder, ir.SizeOf) for holder in ancestors(subject, node))
    return not is_measured and step_of(subject, node) in reached(subject)


@fact
def kept(subject: Subject) -> list[Object]:
    every = list(objects(subject))
    needed = _needed(subject, {one.symbol: one for one in every if one.symbol})
    return [one for one in every if (one.symbol in needed if one.symbol else _needs_a_temporary(subject, one))]


def _mentions(subject: Subject, symbol: ir.Symbol) -> list[Mention]:
    idle = (Purpose.MEASURE, Purpose.DISCARD)
    return [
        one for one in variables(subject)[symbol].mentions if one.purpose not in idle and one.step in reached(subject)
    ]


def _needed(subject: Subject, own: dict[ir.Symbol, Object]) -> set[ir.Symbol]:
    """An object that is read only to set others is needed only if one of those is."""
    sources: dict[ir.Symbol | None, set[ir.Symbol]] = defaultdict(set)
    for symbol, one in own.items():
        mentions = _mentions(subject, symbol)
        if (symbol.obscured and nodes_of(subject, ir.Opaque, ir.OpaqueExpr)) or (
            mentions and holds_volatile(ir.element_type(symbol.type))
        ):
            sources[None].add(symbol)
        elif not (_is_taken_apart(subject, one, mentions) or _is_elsewhere(subject, one, mentions)):
            for mention in mentions:
                if _needs_the_values(subject, mention):
                    target = _sole_target(mention.step)
                    sources[target if target in own else None].add(symbol)
    found = set(sources[None])
    for symbol in (pending := list(found)):
        pending += sources[symbol] - found
        found |= sources[symbol]
    return found


def _sole_target(step: Step) -> ir.Symbol | None:
    match step.node:
        case ir.Evaluate(expression=ir.Assign(target=target) | ir.Increment(target=target)) as statement:
            stores = sum(isinstance(one, ir.Assign | ir.Increment | ir.Call) for one in ir.walk(statement))
            return object_of(target) if stores == 1 else None
    return None


def _needs_the_values(subject: Subject, mention: Mention) -> bool:
    if not mention.points:
        return mention.reads and not _is_forwarded(subject, mention)
    pointer: ir.Node = mention.place
    while isinstance(holder := parents(subject)[pointer], ir.Cast) or getattr(holder, "operator", "") == "&":
        pointer = holder
    callee = holder.function if isinstance(holder, ir.Call) and holder.arguments[:1] == [pointer] else None
    is_filled = callee and library_name(callee.name) in TOUCH_EVERY_BYTE
    return not (is_filled and isinstance(parents(subject)[holder], ir.Evaluate))


def _is_forwarded(subject: Subject, read: Mention) -> bool:
    """Whether a statement just before it has set that very element, so that the value is still in a register."""
    place, inner = read.place, read.step.statement
    if inner is None or isinstance(inner, ir.Loop) or not ir.is_scalar(place.type):
        return False
    symbols, patience = named(place), _LOOK_BACK
    while isinstance(holder := parents(subject).get(inner), ir.Block | ir.If):
        before = holder.statements[: holder.statements.index(inner)] if isinstance(holder, ir.Block) else []
        for earlier in reversed(before[-patience:]):
            match earlier:
                case ir.Evaluate(expression=ir.Assign(target=target)) if ir.same_expression(target, place):
                    return not any(isinstance(part, ir.Increment | ir.Call) for part in ir.walk(place))
            if isinstance(earlier, ir.Label | ir.Case) or not symbols.isdisjoint(assigned(subject, earlier)):
                return False
        inner = holder
    return False


def may_be_folded(subject: Subject, symbol: ir.Symbol) -> bool:
    """Whether each read finds what a `memset` or an initialiser left. Only some compilers then keep the array."""
    mentions = _mentions(subject, symbol)
    if any(one.points and not _is_memset(one.step.statement, symbol) for one in mentions):
        return False
    reads = (one.step.statement for one in mentions if one.reads)
    return not any(one.writes for one in mentions) or all(_is_memset(_before(subject, one), symbol) for one in reads)


def _is_memset(statement: ir.Stmt | None, symbol: ir.Symbol) -> bool:
    match statement:
        case ir.Evaluate(expression=ir.Call(function=ir.Symbol(name=name), arguments=[target, *_])):
            return library_name(name) in ("memset", "bzero") and symbol in named(target)
    return False


def _before(subject: Subject, statement: ir.Stmt | None) -> ir.Stmt | None:
    block = statement and parents(subject).get(statement)
    at = block.statements.index(statement) if statement and isinstance(block, ir.Block) else 0
    return block.statements[at - 1] if at and isinstance(block, ir.Block) else None


def _is_taken_apart(subject: Subject, one: Object, mentions: list[Mention]) -> bool:
    """Whether each use names a fixed part of it, so that the parts can be scalars."""
    value = one.node.value if isinstance(one.node, ir.Declarator) else None
    is_whole = isinstance(value, ir.Call) or not all(ir.is_scalar(mention.place.type) for mention in mentions)
    return _needs_no_address(subject, mentions) and (one.layout.bytes <= _IN_REGISTERS or not is_whole)


def _needs_no_address(subject: Subject, mentions: list[Mention]) -> bool:
    for mention in mentions:
        place = mention.place
        while isinstance(place, ir.Index | ir.Member):
            if isinstance(place, ir.Index) and present_value(subject, place.index) is None:
                return False
            place = place.base
    return not any(mention.points for mention in mentions)


def is_copied(subject: Subject, parameter: ir.Symbol) -> bool:
    """Whether a struct that is passed by value still needs its copy once the function is inlined."""
    mentions = _mentions(subject, parameter)
    if compiler_of(subject.function.target).drops_copies:
        return any(mention.writes or mention.points for mention in mentions)
    return not (_needs_no_address(subject, mentions) and all(ir.is_scalar(one.place.type) for one in mentions))


def _is_elsewhere(subject: Subject, one: Object, mentions: list[Mention]) -> bool:
    """Whether it is a table that is read in place, or the function's result."""
    assert isinstance(one.node, ir.Declarator)
    drops_copies = compiler_of(subject.function.target).drops_copies
    results = [statement.value for statement in nodes_of(subject, ir.Return)]
    if isinstance(one.node.symbol.type, ir.RecordType) and results:
        is_result = all(isinstance(result, ir.Name) and result.symbol is one.symbol for result in results)
        # gcc aligns a local struct with an array in it more widely than its caller would.
        has_array = any(isinstance(field.type, ir.ArrayType) for field in one.node.symbol.type.record.fields)
        is_realigned = has_array and processor_of(subject.function.target) is X86_64
        return is_result and (drops_copies or (_needs_no_address(subject, mentions) and not is_realigned))
    value = one.node.value
    if not (drops_copies and isinstance(value, ir.Initialiser)) or any(use.writes or use.points for use in mentions):
        return False
    # One that is mostly zeros is cleared and then set.
    given = sum(ir.scalar_bytes(item.type) or 0 for each in ir.find(ir.Initialiser, value) for item in each.items)
    return 4 * given >= one.layout.bytes and all(symbol.storage is ir.Storage.CONSTANT for symbol in named(value))


def _needs_a_temporary(subject: Subject, one: Object) -> bool:
    if not runs(subject, one.node):
        return False
    holder = parents(subject)[one.node]
    if is_alloca(one.node) or getattr(holder, "operator", "") == "&":
        return True
    if isinstance(one.node, ir.Initialiser):
        return isinstance(one.node.type, ir.ArrayType)
    if isinstance(holder, ir.Assign) and isinstance(holder.target, ir.Name) and holder.target.symbol.automatic:
        # The callee might see the old value through a pointer while it builds the new one.
        is_direct = not any(mention.points for mention in variables(subject)[holder.target.symbol].mentions)
    else:
        is_direct = isinstance(holder, ir.Declarator | ir.Return)
    return not is_direct and one.layout.bytes > _IN_REGISTERS


def life_of(subject: Subject, one: Object, guests: Iterable[ir.Symbol] = ()) -> Life:
    """With `guests`, as it would be if they used its storage."""
    flow, start = control_flow(subject), step_of(subject, one.node)
    if is_alloca(one.node):
        return Life(-1, -1, True)
    if isinstance(one.node, ir.Call):
        return Life(1 << start.number, 1 << start.number)
    starts = [start] if not isinstance(one.node, ir.Declarator) or one.node.value else []
    for symbol in [one.symbol, *guests] if one.symbol else ():
        variable = variables(subject)[symbol]
        starts += [mention.step for mention in _mentions(subject, symbol)]
        starts += [variable.declared_at] if variable.declared_at and variable.initialised else []
    block = next(holder for holder in ancestors(subject, one.node) if isinstance(holder, ir.Block | ir.For))
    inside = _statements_in(subject, block)
    live = set(starts := starts or [start])
    for step in (pending := list(live)):
        fresh = [way for way in step.successors if way not in live and way.statement in inside and way is not flow.exit]
        pending += fresh
        live.update(fresh)
    working = [step for step in live if step.node and not _only_returns(step)]
    return Life(_mask(starts), _mask([*starts, *working]), block is subject.function.body)


@fact
def _statements_in(subject: Subject, block: ir.Stmt) -> frozenset[ir.Stmt]:
    return frozenset(nodes_of(subject, ir.Stmt, within=block))


def _only_returns(step: Step) -> bool:
    return isinstance(step.node, ir.Return) and isinstance(step.node.value, ir.Name | ir.Literal | None)


def _mask(steps: Collection[Step]) -> int:
    return sum(1 << number for number in {step.number for step in steps})
