"""The calls and the stores that a function makes on every path, unless an earlier call does not come back."""

from collections.abc import Iterator
from itertools import groupby

from fuselens import ir
from fuselens.analysis.context import Store
from fuselens.analysis.memory.aliasing import linked_name
from fuselens.analysis.memory.roots import path_name
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, plain_scalars

_LASTING = (ir.Storage.STATIC_LOCAL, ir.Storage.FILE, ir.Storage.GLOBAL)

_Deeds = frozenset[str | Store]
"""Stores, and the names of callees."""


def sure_calls_and_stores(subject: Subject) -> tuple[frozenset[str], frozenset[Store]]:
    exits: list[_Deeds] = []
    if (end := _after(subject, subject.function.body, frozenset(), exits)) is not None:
        exits.append(end)
    deeds = frozenset.intersection(*exits)
    return frozenset(d for d in deeds if isinstance(d, str)), frozenset(d for d in deeds if isinstance(d, Store))


def last_calls(subject: Subject) -> dict[ir.Call, str]:
    """For a call in an inner block, the function that is called last before the code next branches.

    In `if (n < 0) { puts("bad"); quit(); }`, the `puts` is part of a failure if `quit` turns out to end the program.
    """
    found: dict[ir.Call, str] = {}
    for block in nodes_of(subject, ir.Block) if nodes_of(subject, ir.Call) else ():
        inner = block.statements if block is not subject.function.body else []
        for _, run in groupby(inner, lambda statement: isinstance(statement, ir.Evaluate | ir.Empty)):
            values = [one.expression for one in run if isinstance(one, ir.Evaluate)]
            calls = [one for one in values if isinstance(one, ir.Call)]
            if calls and (last := calls[-1].function):
                found |= {call: last.name for one in calls[:-1] for call in ir.find(ir.Call, one)}
    return found


def _after(subject: Subject, statement: ir.Stmt, done: _Deeds, exits: list[_Deeds]) -> _Deeds | None:
    """None if no path goes on from the statement. `exits` gets what is done where a path leaves it otherwise."""
    match statement:
        case ir.Block():
            for inner in statement.statements:
                if (after := _after(subject, inner, done, exits)) is None:
                    return None
                done = after
            return done
        case ir.If(test=test, then=then, otherwise=otherwise):
            done = done.union(_made_by(subject, test))
            ends = [_after(subject, branch, done, exits) if branch else done for branch in (then, otherwise)]
            going_on = [end for end in ends if end is not None]
            return frozenset.intersection(*going_on) if going_on else None
        case ir.Return():
            exits.append(done.union(_made_by(subject, statement)))
            return None
        case ir.Evaluate() | ir.Declare():
            done = done.union(_made_by(subject, statement))
        case ir.While(test=ir.Expr() as test) | ir.Switch(test=test):
            done = done.union(_made_by(subject, test))
    if nodes_of(subject, ir.Return, ir.Goto, ir.Opaque, within=statement):
        exits.append(done)
    return done


def _made_by(subject: Subject, code: ir.Node) -> Iterator[str | Store]:
    match code:
        case ir.Binary(operator="&&" | "||", left=first) | ir.Conditional(test=first):
            yield from _made_by(subject, first)
            return
        case ir.SizeOf() | ir.OpaqueExpr():
            return
        case ir.Call(function=ir.Symbol(name=name)):
            yield name
        case ir.Assign(target=ir.Name(symbol=symbol)) | ir.Increment(target=ir.Name(symbol=symbol)):
            if symbol.storage in _LASTING and ir.is_scalar(symbol.type) and not symbol.attributes:
                yield Store(name=linked_name(subject.function, symbol))
        case ir.Assign(target=target) | ir.Increment(target=target):
            yield from _through_a_parameter(subject, target, ())
    for child in ir.children(code):
        yield from _made_by(subject, child)


def _through_a_parameter(subject: Subject, place: ir.Expr, members: tuple[str, ...]) -> Iterator[Store]:
    match place:
        case ir.Member(arrow=False, base=base):
            yield from _through_a_parameter(subject, base, (path_name(place), *members))
        case ir.Member(base=ir.Name(symbol=pointer)):
            yield from _behind(subject, pointer, (path_name(place), *members))
        case ir.Unary(operator="*", operand=ir.Name(symbol=pointer)):
            yield from _behind(subject, pointer, members)
        case ir.Index(base=ir.Name(symbol=pointer), index=ir.Literal(value=0)):
            yield from _behind(subject, pointer, members)


def _behind(subject: Subject, pointer: ir.Symbol, members: tuple[str, ...]) -> Iterator[Store]:
    function = subject.function
    is_given = pointer in function.parameters and pointer in plain_scalars(subject)
    if is_given and pointer not in assigned(subject, function.body):
        yield Store(function.parameters.index(pointer), members=members)
