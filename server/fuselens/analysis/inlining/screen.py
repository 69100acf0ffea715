"""Finds the calls that may hide loops worth fusing, without their bodies. The server runs this when it links."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.context import Summary
from fuselens.analysis.sketch import Sketch, Sweep
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import nodes_of, tree
from fuselens.analysis.usage import named

REACH = 3
"""How many calls and loops further on a partner may stand."""
_LOOP = ""


class Neighbours(NamedTuple):
    """Two calls in one block, or a call and a loop, which has no name."""

    first: str
    second: str
    share_data: bool


@own_fact
def own_calls(subject: Subject) -> dict[ir.Stmt, list[ir.Call]]:
    """The calls of the program's own functions, by the simple statement that makes them."""
    found, parents = defaultdict[ir.Stmt, list[ir.Call]](list), tree(subject).parents
    for call in nodes_of(subject, ir.Call):
        if call.function and call.function.attributes.isdisjoint(("library", "intrinsic")):
            holder = parents[call]
            while not isinstance(holder, ir.Stmt):
                holder = parents[holder]
            if isinstance(holder, ir.Evaluate | ir.Declare | ir.Return) and isinstance(parents[holder], ir.Block):
                found[holder].append(call)
    return dict(found)


def is_a_loop(statement: ir.Stmt) -> bool:
    under = statement.body.statements[-1:] if isinstance(statement, ir.Pragma) and statement.body else [statement]
    return any(isinstance(one, ir.For | ir.While) for one in under)


def neighbours(subject: Subject) -> frozenset[Neighbours]:
    calls, found = own_calls(subject), set[Neighbours]()
    for block in {tree(subject).parents[statement] for statement in calls}:
        members = list(_members(ir.children(block), calls))
        arrays = [_arrays(subject, node) for _, node in members] if len(members) > 1 else []
        for at, (first, _) in enumerate(members):
            for other, (second, _) in enumerate(members[at + 1 : at + 1 + REACH], at + 1):
                if first or second:
                    found.add(Neighbours(first, second, not arrays[at].isdisjoint(arrays[other])))
    return frozenset(found)


def _members(statements: Iterable[ir.Node], calls: Mapping[ir.Stmt, list[ir.Call]]) -> Iterator[tuple[str, ir.Node]]:
    for statement in (one for one in statements if isinstance(one, ir.Stmt)):
        if is_a_loop(statement):
            yield _LOOP, statement
        yield from ((call.function.name, call) for call in calls.get(statement, ()) if call.function)


def _arrays(subject: Subject, code: ir.Node) -> set[ir.Symbol]:
    """The variables that may lead it to an array, and those from which its pointers start."""
    own = named(code)
    starts = (one.value for one in nodes_of(subject, ir.Declarator) if one.symbol in own and one.value)
    every = own | named(*(value for value in starts if isinstance(value.type, ir.PointerType | ir.ArrayType)))
    return {one for one in every if isinstance(one.type, ir.PointerType | ir.ArrayType | ir.RecordType)}


def sweeps(sketch: Sketch | None) -> bool:
    """Whether the function goes through an array."""
    if sketch is None:
        return False
    paths = (part for reach in sketch.reaches for part in reach.place.path if not isinstance(part, str))
    factors = (factor for formula in paths for _, product in formula for factor in product)
    return any(isinstance(one, Sweep) for one in factors) or any(c.repeats or sweeps(c.callee) for c in sketch.calls)


def stages_among(
    pairs: Iterable[Neighbours], names: Collection[str], summary_of: Callable[[str], Summary]
) -> frozenset[str]:
    """The callees that go through an array which a neighbour may go through too. The caller uses these `names`."""

    def objects(name: str) -> set[str]:
        return {one.name for one in summary_of(name).effects if one.name and not one.single} if name else set()

    found = set[str]()
    for first, second, share_data in pairs:
        if all(sweeps(summary_of(name).sketch) for name in (first, second) if name):
            ours, theirs = objects(first), objects(second)
            if share_data or ours & theirs or not (ours | theirs).isdisjoint(names):
                found |= {first, second}
    return frozenset(found - {_LOOP})
