"""Where an array's life starts afresh: the statements that provably set every element that a read needs."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.flow import Step, ancestors, control_flow, depth_of, parents
from fuselens.analysis.memory.access import Access, Guard, Location
from fuselens.analysis.memory.calls import defined_callees
from fuselens.analysis.memory.library import BYTE_COUNTED, library_name
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.polyhedral.branches import written_either_way
from fuselens.analysis.polyhedral.patterns import may_precede, never_meet, own_guards, plainly_precedes
from fuselens.analysis.polyhedral.relations import fills_its_guards, is_affine
from fuselens.analysis.storage.addresses import accesses, is_addressed
from fuselens.analysis.storage.elements import left_out, still_unset
from fuselens.analysis.storage.mentions import Variable, step_of
from fuselens.analysis.storage.shapes import lengths
from fuselens.analysis.storage.threads import divides_work
from fuselens.analysis.subject import Subject, fact

MOST_WRITES = 16
"""The most writes that are tried together for one read. Past that, the read keeps the array's earlier values alive."""


class Cover(NamedTuple):
    """The numbers of a run of steps that is entered only at its start."""

    first: int
    last: int


def covers(subject: Subject, array: Variable) -> dict[Step, Cover | None]:
    """For each step that reads the array, the shortest run that sets all it reads, if one is known and matters."""
    written = {mention.step for mention in array.mentions if mention.writes}
    if len(written) + array.initialised < 2 and not is_addressed(array) and not _may_start_set(subject, array):
        return {}
    found: dict[Step, Cover | None] = {}
    for read in accesses(subject)[array.symbol]:
        step = step_of(subject, read.node)
        if not read.writes and (known := found.get(step, Cover(step.number, step.number))):
            cover = _cover(subject, array, read)
            found[step] = cover and Cover(min(cover.first, known.first), max(cover.last, known.last))
    return found


def _may_start_set(subject: Subject, array: Variable) -> bool:
    """Whether even the array's first write may meet older values: those of the caller, or of an earlier iteration."""
    if subject.function.language is ir.Language.PSEUDOCODE or not array.symbol.automatic or _entries(subject):
        return True
    assert array.block
    loops = (
        {node for node in ancestors(subject, mention.name) if isinstance(node, ir.Loop)} for mention in array.mentions
    )
    return bool(set.intersection(*loops) - set(ancestors(subject, array.block))) if array.mentions else False


def _cover(subject: Subject, array: Variable, read: Access) -> Cover | None:
    model, steps, inner = function_model(subject), control_flow(subject).first, read.statement
    around = ancestors(subject, inner)
    for place, block in enumerate(around):
        reader = around[place - 1] if place else inner
        if isinstance(block, ir.Block) and isinstance(reader, ir.Stmt):
            depth = depth_of(subject, block)
            start, end = model.extents[block][0], model.extents[reader][1]
            writes = _sure_writes(subject, array, block, start, end)
            candidates = [write for write in writes if may_precede(write, read, depth)]
            candidates = [write for write in candidates if not _is_unordered(subject, write, read)]
            if first := _latest_start(subject, array, read, candidates, depth, model.guards[block]):
                setter = _path_to(subject, block, first.statement)[0]
                cover = Cover(steps[setter].number, _last_steps(subject)[reader])
                return None if _is_entered(subject, cover) else cover
        if block is array.block:
            break
    return None


def _latest_start(
    subject: Subject, array: Variable, read: Access, writes: list[Access], depth: int, given: tuple[Guard, ...]
) -> Access | None:
    """The earliest write that is needed, when the writes are taken from the last backwards."""

    def is_exact(write: Access) -> bool:
        return is_affine(write, depth) and left_out(subject, write).issubset(given)

    plain = next((write for write in writes if plainly_precedes(subject, write, read)), None)
    later = writes[: writes.index(plain)] if plain else writes
    exact = list(islice((write for write in later if not never_meet(write, read) and is_exact(write)), MOST_WRITES))
    remaining = still_unset(subject, array, read, exact, depth) if exact else ()
    return next((write for write, missing in zip(exact, remaining, strict=False) if missing.is_empty()), plain)


def _sure_writes(subject: Subject, array: Variable, block: ir.Block, start: int, end: int) -> Iterator[Access]:
    """The writes that happen wherever their guards allow, whenever their statement in `block` runs.

    The latest comes first.
    """
    writes = _whole_writes(subject, array)
    low, high = (bisect_left(writes, order, key=lambda write: write.order) for order in (start, end))
    for write in reversed(writes[low:high]):
        if _is_sure(subject, write, block):
            yield write


def _is_sure(subject: Subject, write: Access, block: ir.Block) -> bool:
    path = _path_to(subject, block, write.statement)
    return (
        bool(path)
        and write.doubts <= function_model(subject).doubts[path[0]]
        and fills_its_guards(subject, write, depth_of(subject, block))
        and not any(divides_work(subject, node) for node in path)
    )


@fact
def _path_to(subject: Subject, block: ir.Block, statement: ir.Stmt) -> list[ir.Stmt]:
    """The statements from one of the block's own down to `statement`. Empty if that lies outside the block."""
    chain = [node for node in (statement, *ancestors(subject, statement)) if isinstance(node, ir.Stmt)]
    return chain[: chain.index(block)][::-1] if block in chain else []


@fact
def _whole_writes(subject: Subject, array: Variable) -> list[Access]:
    """Writes of whole elements, in order. One that both branches of an `if` make also counts as the `if`'s own."""
    writes = [whole for access in accesses(subject)[array.symbol] if (whole := _as_whole_write(subject, array, access))]

    def condition(write: Access, body: ir.Block) -> frozenset[Guard] | None:
        model = function_model(subject)
        is_sure = write.doubts <= model.doubts[body] and _is_sure(subject, write, body)
        return own_guards(subject, write, model.guards[body]) if is_sure else None

    return sorted([*writes, *written_either_way(subject, writes, condition)], key=lambda write: write.order)


def _as_whole_write(subject: Subject, array: Variable, access: Access) -> Access | None:
    if not access.writes:
        return None
    if isinstance(call := access.node, ir.Call):
        name = call.function.name if call.function else ""
        if name in defined_callees(subject):
            return access if access.certain and _is_element(subject, array, access) else None
        if library_name(name) not in BYTE_COUNTED:
            return None
        match call.arguments:
            case [ir.Name(symbol=target), _, ir.SizeOf(operand=ir.Name(symbol=size))] if target is size is array.symbol:
                guards = function_model(subject).guards[access.statement]
                whole = replace(access, location=Location(access.location.region), guards=guards, partial=False)
                return whole if _stands_alone(access) else None
        if any(abs(factor) > 1 for guard in access.guards[-1:] for factor in _sweep_factors(guard)):
            return None  # The count of bytes may end inside an element.
    return access if _is_element(subject, array, access) else None


def _is_element(subject: Subject, array: Variable, access: Access) -> bool:
    place = access.location
    return (
        len(place.path) <= len(lengths(subject, array)) and place.region.variable is array.symbol and not access.partial
    )


def _is_unordered(subject: Subject, write: Access, read: Access) -> bool:
    """Whether a call makes the write, and the same expression may read before that call or after it."""
    is_call = isinstance(write.node, ir.Call) and write.node is not read.node
    return is_call and step_of(subject, write.node) is step_of(subject, read.node)


def _stands_alone(access: Access) -> bool:
    return isinstance(access.statement, ir.Evaluate) and access.statement.expression is access.node


def _sweep_factors(guard: Guard) -> Iterator[int]:
    terms = (term for value in guard.polynomials() for term in value.terms.items())
    return (factor for monomial, factor in terms if any(atom.sweep for atom in monomial))


@fact
def _last_steps(subject: Subject) -> dict[ir.Node, int]:
    last: dict[ir.Node, int] = {}
    for step in reversed(control_flow(subject).steps):
        node: ir.Node | None = step.statement
        while node and node not in last:
            last[node] = step.number
            node = parents(subject).get(node)
    return last


@fact
def _entries(subject: Subject) -> list[tuple[int, int]]:
    """The numbers of the steps at both ends of each jump to a label or a case."""
    marks = (step for step in control_flow(subject).steps if isinstance(step.statement, ir.Label | ir.Case))
    return [
        (source.number, mark.number)
        for mark in marks
        for source in mark.predecessors
        if isinstance(source.statement, ir.Goto | ir.Switch)
    ]


def _is_entered(subject: Subject, cover: Cover) -> bool:
    """Whether a jump may land in the run, and so skip a write.

    A `switch` within the run does not count, since the model already doubts the writes in it.
    """
    steps = control_flow(subject).steps
    return any(
        cover.first <= target <= cover.last
        and not (cover.first <= source and isinstance(steps[source].statement, ir.Switch))
        for source, target in _entries(subject)
    )
