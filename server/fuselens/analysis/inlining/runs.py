"""The stretches of a block in which calls and loops go through the same arrays. This needs no callee's body."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.flow import depth_of
from fuselens.analysis.fusion.partition import MOST_LOOPS
from fuselens.analysis.inlining.arguments import runs_first
from fuselens.analysis.inlining.screen import REACH, is_a_loop
from fuselens.analysis.inlining.stages import function_of, stage_call
from fuselens.analysis.memory.access import Access, RootKind
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Subject

_MOST_WITHOUT_A_TEMPORARY = 4


@dataclass(frozen=True, eq=False)
class Run:
    block: ir.Block
    members: tuple[ir.Stmt, ...]
    """The calls and the loops. Other statements may stand between them."""
    passes_a_temporary: bool


def runs_in(subject: Subject, block: ir.Block) -> Iterator[Run]:
    """Only a temporary that goes away repays a copy of more than one loop, or any copy in code that runs once."""
    calls = {one: call for one in block.statements if (call := _call_in(subject, one))}
    for run in _linked(subject, block, calls):
        if run.passes_a_temporary:
            yield run
        elif not runs_once(subject):
            simple = [one for one in run.members if _is_one_pass(subject, calls.get(one, one))]
            yield from _linked(subject, block, calls.keys() & simple, among=simple)


def runs_once(subject: Subject) -> bool:
    return subject.function.name == "main"


def _call_in(subject: Subject, statement: ir.Stmt) -> ir.Call | None:
    call = stage_call(subject, statement, subject.context.stages)
    return call if call and runs_first(subject, statement, call) else None


def _is_one_pass(subject: Subject, code: ir.Node) -> bool:
    """Whether a loop, or the body of a callee, is one loop over an array or over its rows."""
    function = function_of(subject, code.function.name) if isinstance(code, ir.Call) and code.function else None
    loops = [*ir.find(ir.Loop, function.body if function else code)]
    return len(loops) in (1, 2) and loops[0].span.covers(loops[-1].span)


def _linked(
    subject: Subject, block: ir.Block, calls: Collection[ir.Stmt], among: Sequence[ir.Stmt] = ()
) -> Iterator[Run]:
    members = [one for one in among or block.statements if one in calls or is_a_loop(one)] if calls else []
    swept = [_swept(subject, one) for one in members] if len(members) > 1 else []
    start, most = 0, _MOST_WITHOUT_A_TEMPORARY if among else MOST_LOOPS
    while start + 1 < len(members):
        linked, at, is_own = {start}, start, False
        while at <= max(linked):
            for later in range(at + 1, min(at + 1 + REACH, start + most, len(members))):
                shared = [access for name, access in swept[at].items() if name in swept[later]]
                if shared and not _is_parted(block, members[at], members[later]):
                    linked |= {at, later}
                    is_own |= any(access.writes and _is_own(subject, access) for access in shared)
            at += 1
        chosen = tuple(members[at] for at in sorted(linked))
        if len(chosen) > 1 and any(one in calls for one in chosen):
            yield Run(block, chosen, is_own)
        start = max(linked) + 1


def _swept(subject: Subject, statement: ir.Stmt) -> dict[str, Access]:
    """The arrays that it goes through, each with an access: a write if there is one."""
    model, depth = function_model(subject), depth_of(subject, statement)
    accesses = model.within(statement) if statement in model.extents else []
    moving = (one for one in accesses if any(_moves(part, depth) for part in one.location.path))
    return {one.location.region.whole.name: one for one in sorted(moving, key=lambda one: one.writes)}


def _moves(part: Poly | str, depth: int) -> bool:
    return isinstance(part, Poly) and any(atom.sweep or atom.depth > depth for atom in part.atoms())


def _is_own(subject: Subject, access: Access) -> bool:
    """Whether it goes to an array that only this function has."""

    def is_private(owner: object) -> bool:
        return isinstance(owner, ir.Symbol) and (bool(owner.declared) or owner.name in subject.context.private)

    roots = access.location.region.roots
    return all(kind is RootKind.FRESH or (kind is RootKind.OBJECT and is_private(owner)) for kind, owner in roots)


def _is_parted(block: ir.Block, first: ir.Stmt, second: ir.Stmt) -> bool:
    between = block.statements[block.statements.index(first) : block.statements.index(second)]
    return any(isinstance(one, ir.Break | ir.Continue | ir.Return | ir.Goto | ir.Case) for one in between)
