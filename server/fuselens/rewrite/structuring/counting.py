"""Completes the `for` loops: their first value, and a test at the top where it provably holds on entry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.usage import named, plain_scalars
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.conditions import Condition, Joined, Written, comparison, negation
from fuselens.rewrite.draft.tree import Body, If, Item, Loop, Shape
from fuselens.rewrite.draft.written import is_same
from fuselens.rewrite.structuring.setting import Setting
from fuselens.rewrite.structuring.shapes import stepped, take_step
from fuselens.rewrite.substitute import Offset

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "!=": "!=", "==": "=="}

Known = Sequence[Condition | Item]
"""The way to a place: the tests that held and the statements that ran, in order."""


def complete_loops(body: Body, setting: Setting, known: Known = ()) -> None:
    for item in list(body.items):
        if item not in body.items or not t.bodies(item):
            continue
        way = [*known, *t.code(body.items[: body.items.index(item)])]
        if isinstance(item, Loop) and item.source is None and item.test:
            _complete(item, body, way, setting)
        if isinstance(item, If):
            complete_loops(item.then, setting, [*way, item.test])
            complete_loops(item.otherwise, setting, [*way, negation(item.test)])
        else:
            is_entered_once = isinstance(item, t.Scope) or (isinstance(item, Loop) and item.shape is Shape.ONCE)
            for inner in t.bodies(item):
                complete_loops(inner, setting, way if is_entered_once else [*way, item])


def _complete(loop: Loop, body: Body, way: Known, setting: Setting) -> None:
    (trial,) = t.cloned([loop])
    assert isinstance(trial, Loop)
    if trial.shape is Shape.DO:
        if not (_take_step_from_test(trial) or (not t.leaves_of(trial, "continue") and take_step(trial, setting))):
            return
    elif trial.shape is Shape.WHILE:
        take_step(trial, setting)
    if not trial.step or not isinstance(step := trial.step.node, ir.Increment | ir.Assign):
        return
    assert isinstance(step.target, ir.Name)
    place, index = body.items.index(loop), step.target.symbol
    start = _start_of(index, body.items[:place], setting)
    first = _first_value(start, index) if start else None
    if loop.shape is Shape.DO and not _holds_on_entry(trial, index, first, way, setting):
        return
    takes_start = start is not None and _can_move_into(start, index, loop, body.items, setting)
    if takes_start and start and start.node:
        node = start.node.expression if isinstance(start.node, ir.Evaluate) else start.node
        end = node.declarators[-1].span.end if isinstance(node, ir.Declare) else node.span.end
        trial.init = t.Text([ir.Span(node.span.start, end)], [node], start.place)
    if not setting.in_c:
        trial.range = _range(trial, index, first, setting) if takes_start and first else None
        if not trial.range:
            return
    vars(loop).update(vars(trial))
    for leave in t.walk(loop.body.items):
        if isinstance(leave, t.Leave) and leave.owner is trial:
            leave.owner = loop
    if takes_start and start:
        at = body.items.index(start)
        body.items[at : at + 1] = setting.comments_in(start)


def _take_step_from_test(loop: Loop) -> bool:
    """`++i < n` is a step and a test."""
    test, compared = loop.test, comparison(loop.test)
    if not isinstance(test, Written) or not compared or not isinstance(step := compared[0], ir.Increment):
        return False
    if not (step.prefix and isinstance(step.target, ir.Name) and step.origin is ir.Origin.WRITTEN):
        return False
    loop.test = replace(test, edits=(ir.Edit(ir.Span(step.span.start, step.target.span.start), ""),))
    loop.shape, loop.step = Shape.FOR, t.Text([step.span], [step], t.Place(step.span, test.home))
    return step.span.start + 2 == step.target.span.start


def _start_of(index: ir.Symbol, before: list[Item], setting: Setting) -> t.Text | None:
    """The statement that gives the index the value that it still has, and could have been given, at the loop."""
    later: list[Item] = []
    for item in reversed(t.code(before)):
        if isinstance(item, t.Text) and (value := _first_value(item, index)):
            stays = index in plain_scalars(setting.subject) and setting.is_steady([value], [item, *later])
            return item if stays or not later else None
        if index in setting.writes([item]):
            return None
        later.append(item)
    return None


def _first_value(item: t.Text, index: ir.Symbol) -> ir.Expr | None:
    if item.node is None or item.node.origin is not ir.Origin.WRITTEN:
        return None
    match item.node:
        case ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=symbol)) as store, caption=""):
            return store.value if symbol is index and store.origin is ir.Origin.WRITTEN else None
        case ir.Declare(declarators=declarators) if index.automatic:
            return next((declarator.value for declarator in declarators if declarator.symbol is index), None)
    return None


def _can_move_into(start: t.Text, index: ir.Symbol, loop: Loop, items: list[Item], setting: Setting) -> bool:
    between = t.code(items[items.index(start) + 1 : items.index(loop)])
    if index in named(*t.nodes_of(between)):
        return False
    if any(isinstance(x, t.Leave | t.Text) and not t.falls([x]) for x in t.walk(between)):
        if any(isinstance(x, t.Leave) and x.owner and x.owner not in t.walk(between) for x in t.walk(between)):
            return False
        if not index.automatic:
            return False
    if any(isinstance(node, ir.Break | ir.Continue) for node in ir.walk(*t.nodes_of(between))):
        return False
    if not isinstance(start.node, ir.Declare):
        return True
    inside = sum(name.symbol is index for name in ir.find(ir.Name, *t.nodes_of([loop])))
    everywhere = sum(name.symbol is index for name in ir.find(ir.Name, setting.function.body))
    is_local = index in plain_scalars(setting.subject) and index not in named(
        *t.nodes_of(items[items.index(loop) + 1 :])
    )
    return len(start.node.declarators) == 1 and is_local and inside >= everywhere


def _oriented(test: Condition | None, index: ir.Symbol) -> tuple[str, ir.Expr] | None:
    """The test as `index OPERATOR bound`."""
    if not (compared := comparison(test)):
        return None
    left, operator, right = compared
    left = left.target if isinstance(left, ir.Increment) and isinstance(test, Written) and test.edits else left
    if isinstance(left, ir.Name) and left.symbol is index:
        return operator, right
    return (_MIRRORED[operator], left) if isinstance(right, ir.Name) and right.symbol is index else None


def _number(node: ir.Expr | None) -> int | None:
    """Only numbers that every integer type holds alike."""
    is_plain = isinstance(node, ir.Literal) and node.origin is ir.Origin.WRITTEN and isinstance(node.value, int)
    return int(node.value) if is_plain and isinstance(node, ir.Literal) and 0 <= int(node.value) < 1 << 31 else None


def _facts(way: Known, nodes: list[ir.Node], setting: Setting) -> Iterator[Condition]:
    """The tests on the way that still hold, as far as they speak of these expressions."""
    later: list[Item] = []
    for step in reversed(way):
        held: Condition | None = step if isinstance(step, Condition) else None
        if isinstance(step, If) and not step.otherwise.items and not t.falls(step.then.items):
            held = negation(step.test)
        if not setting.is_steady(nodes, later):
            return
        if held and setting.can_test_again(held, []):
            yield from held.parts if isinstance(held, Joined) and held.conjunction else (held,)
        later = [If(step, Body())] if isinstance(step, Condition) else [step]


def _holds_on_entry(loop: Loop, index: ir.Symbol, first: ir.Expr | None, way: Known, setting: Setting) -> bool:
    oriented = _oriented(loop.test, index)
    if not oriented or not isinstance(index.type, ir.IntType) or (index.type.bits or 32) < 32:
        return False
    operator, bound = oriented
    if not setting.is_steady([bound], []) or index not in plain_scalars(setting.subject):
        return False
    counter = ir.Name(index, span=bound.span, type=index.type)
    for fact in _facts(way, [bound, counter], setting):
        if (same := _oriented(fact, index)) and same[0] == operator and is_same(setting.subject, same[1], bound):
            return True
    if (start := _number(first)) is not None:
        least = _least_value(bound, way, setting)
        if operator in ("<", "<=", "!="):
            return least is not None and least >= start + (operator != "<=")
        return (limit := _number(bound)) is not None and operator != "==" and start >= limit + (operator == ">")
    if first and first.type == index.type and (limit := _number(bound)) is not None and operator in (">", ">=", "!="):
        least = _least_value(first, way, setting)
        return least is not None and least >= limit + (operator != ">=")
    return False


def _least_value(value: ir.Expr, way: Known, setting: Setting) -> int | None:
    if (number := _number(value)) is not None:
        return number
    if not isinstance(value, ir.Name) or not isinstance(value.type, ir.IntType):
        return None
    if value.symbol.storage is ir.Storage.CONSTANT:
        # A size macro may change, but not to a length that no array can have.
        lengths = (symbol.type.length for symbol in setting.function.symbols if isinstance(symbol.type, ir.ArrayType))
        if any(isinstance(length, ir.Name) and length.symbol.name == value.symbol.name for length in lengths):
            return 1
    bounds = []
    for fact in _facts(way, [value], setting):
        if (oriented := _oriented(fact, value.symbol)) and (number := _number(oriented[1])) is not None:
            operator = ">" if oriented[0] == "!=" and number == 0 and not value.type.signed else oriented[0]
            if operator in (">", ">=") and (oriented[1].type == ir.INT or not setting.in_c or not value.type.signed):
                bounds.append(number + (operator == ">"))
    return max(bounds, default=None)


def _range(loop: Loop, index: ir.Symbol, first: ir.Expr, setting: Setting) -> t.Text | None:
    """Pseudocode's `i = first, last, step`."""
    assert loop.step and isinstance(loop.test, Written) and isinstance(loop.step.node, ir.Assign)
    function, test, stride = setting.function, loop.test.expression, _stride(loop.step.node, index)
    if not isinstance(test, ir.Binary) or not stride or stepped(loop.step):
        return None
    whole = _oriented(loop.test, index)
    as_whole = replace(test, left=_as_whole(test.left), right=_as_whole(test.right))
    oriented = whole or _oriented(replace(loop.test, expression=as_whole), index)
    if not oriented or oriented[0] not in (("<", "<=") if stride > 0 else (">", ">=")):
        return None
    operator, bound = oriented
    if (len(operator) == 1 and not whole) or not setting.is_steady([bound], [loop]):
        return None
    last = Offset.of(function, bound) + {"<": -1, ">": 1}.get(operator, 0)
    return t.Text([f"{index.name} = ", first.span, f", {last.text()}", "" if stride == 1 else f", {stride}"], [])


def _as_whole(node: ir.Expr) -> ir.Expr:
    return replace(node, type=ir.WHOLE_NUMBER)


def _stride(step: ir.Assign, index: ir.Symbol) -> int | None:
    operator, amount = step.operator, step.value
    if not operator and isinstance(amount, ir.Binary) and named(amount.left) == {index}:
        operator, amount = amount.operator if isinstance(amount.left, ir.Name) else "", amount.right
    number = _number(amount)
    return number and {"+": number, "-": -number}.get(operator)
