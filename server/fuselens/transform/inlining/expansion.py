"""Inlines the calls of a run one by one, and the stages that those call in turn."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product, takewhile

from fuselens import ir
from fuselens.analysis import motion
from fuselens.analysis.fusion.partition import MOST_LOOPS
from fuselens.analysis.inlining.names import used_names
from fuselens.analysis.inlining.runs import Run
from fuselens.analysis.inlining.stages import Stage, function_of, stage_call, stage_of
from fuselens.analysis.lengths import has_variable_length
from fuselens.analysis.local_types import lengths_read
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.rounding import Hazard
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, named
from fuselens.edit import transplant
from fuselens.transform.inlining.call import Copies, EarlyExit, Inliner

Path = tuple[int, ...]
"""The position of one of the caller's statements in its block, and then the number of each call within a stage."""

_MOST_CALLS = 2 * MOST_LOOPS


@dataclass(eq=False)
class Expansion:
    """The caller with some calls inlined. The block's statements from `first` on have these `owners`."""

    original: Subject
    run: Run
    subject: Subject
    block_number: int
    first: int
    owners: list[Path]
    positions: range
    """Of the statements that these stand for, in the original block."""
    stages: dict[Path, Stage] = field(default_factory=dict)
    refusals: dict[Path, str] = field(default_factory=dict)
    exits: list[tuple[Path, EarlyExit]] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    """The roundings that constant arguments may change."""

    @property
    def block(self) -> ir.Block:
        return nodes_of(self.subject, ir.Block)[self.block_number]

    @property
    def statements(self) -> list[ir.Stmt]:
        return self.block.statements[self.first : self.first + len(self.owners)]

    @property
    def owner_of(self) -> dict[ir.Stmt, Path]:
        return dict(zip(self.statements, self.owners, strict=True))

    @property
    def replaced(self) -> list[ir.Stmt]:
        return self.run.block.statements[self.positions.start : self.positions.stop]


def expanded(subject: Subject, run: Run, wanted: Container[Path] | None = None) -> Expansion:
    """With the `wanted` members and inner calls, or with all. A call that cannot be inlined stays."""
    barred: dict[Path, str] = {}
    while True:
        found = _Expander(subject, run, wanted, barred).expansion
        if not (late := _late_refusals(found)):
            return found
        barred |= late


class _Expander:
    def __init__(self, subject: Subject, run: Run, wanted: Container[Path] | None, barred: Mapping[Path, str]) -> None:
        assert subject.bodies
        self._original, self._wanted, self._copies = subject, wanted, Copies()
        places = [at for at in map(run.block.statements.index, run.members) if wanted is None or (at,) in wanted]
        positions, number = range(places[0], places[-1] + 1), nodes_of(subject, ir.Block).index(run.block)
        start = replace(subject, lower=subject.bodies.lower, bodies=None, facts={})
        owners: list[Path] = [(at,) for at in positions]
        found = self.expansion = Expansion(subject, run, start, number, places[0], owners, positions)
        found.refusals |= barred
        found.subject = transplant.spread(start, run.block, found.statements)
        for at in positions:
            if at in places and stage_call(subject, run.block.statements[at], subject.context.stages):
                self._inline(owners.index((at,)), (at,), {name: name for name in subject.context.stages})
            else:
                self._copies = {}  # The statement may change what they were made from.
        # An array whose address went only to the stages is now out of every pointer's reach.
        context = found.subject.context
        freed = context.private - {one.name for one in addressed(found.subject) | _obscured(found.subject)}
        if not freed <= context.unaddressed:
            found.subject = replace(
                found.subject, context=replace(context, unaddressed=context.unaddressed | freed), facts={}
            )

    def _inline(self, at: int, path: Path, names: dict[str, str]) -> None:
        found = self.expansion
        statement = found.statements[at]
        call = stage_call(found.subject, statement, names)
        if not (call and call.function) or path in found.refusals or len(found.stages) >= _MOST_CALLS:
            return
        stage, before = stage_of(self._original, names[call.function.name]), len(found.block.statements)
        step = stage if isinstance(stage, Refused) else outcome(partial(self._step, statement, call, stage))
        if isinstance(step, Refused) or isinstance(stage, Refused):
            found.refusals[path] = _cannot(call.function.name, str(step))
            self._copies = {}
            return
        inliner, found.subject = step
        found.stages[path], self._copies = stage, inliner.copies
        found.hazards += inliner.hazards
        found.exits += [(path, one) for one in inliner.exits]
        count = len(found.block.statements) - before + 1
        found.owners[at : at + 1] = [path] * count
        found.subject = transplant.spread(found.subject, found.block, found.statements[at : at + count])
        own = range(at, at + count)
        inner = [place for place in own if stage_call(found.subject, found.statements[place], stage.inner_stages)]
        if inner or not isinstance(statement, ir.Evaluate) or statement.expression is not call:
            self._copies = {}
        size = len(found.owners)
        for number, place in enumerate(inner):
            if self._wanted is None or (*path, number) in self._wanted or stage.missing:
                self._inline(place + len(found.owners) - size, (*path, number), stage.inner_stages)
                self._copies = {}

    def _step(self, statement: ir.Stmt, call: ir.Call, stage: Stage) -> tuple[Inliner, Subject]:
        caller = self.expansion.subject
        for word, cause in sorted(stage.missing.items()):
            if word not in stage.inner_stages or word in caller.function.macros:
                raise Refused(cause)
        earlier = [*takewhile(lambda one: one is not statement, self.expansion.statements)]
        is_first = not any(ir.find(ir.Loop, *earlier))
        inliner = Inliner(caller, statement, call, stage, _reserved(self._original), self._copies, is_first)
        for early in inliner.exits:
            _require_known_at_first(caller, earlier, early)
        result = inliner.applied()
        summaries = {ir.own_name(name): one for name, one in stage.subject.context.callees} | dict(
            caller.context.callees
        )
        result.context = replace(caller.context, callees=tuple(sorted(summaries.items())))
        _require_as_meant(caller, result, nodes_of(result, ir.Block)[self.expansion.block_number], stage)
        return inliner, result


def _require_known_at_first(caller: Subject, earlier: Iterable[ir.Stmt], early: EarlyExit) -> None:
    for pair in product(earlier, early.loads):
        if isinstance(outcome(partial(motion.require_commuting, caller, *pair)), Refused):
            raise Refused(_not_known_at_first(early))


def _not_known_at_first(early: EarlyExit) -> str:
    return f"it returns early if `{early.test.text}`, which is not known before the first stage"


def _obscured(subject: Subject) -> set[ir.Symbol]:
    return {one for one in subject.function.symbols if one.obscured}


def _cannot(name: str, cause: str) -> str:
    return f"`{ir.own_name(name)}` cannot be inlined: {cause}"


@fact
def _reserved(subject: Subject) -> frozenset[str]:
    """A variable of one stage must not hide what a later one takes from the file, nor what a fallback's calls name."""
    functions = (function_of(subject, body.name) for body in (subject.bodies.callees if subject.bodies else ()))
    outer = (one for each in functions if each for one in each.symbols if not one.declared)
    return used_names(subject).union(ir.own_name(one.name) for one in outer)


def _require_as_meant(before: Subject, after: Subject, block: ir.Block, stage: Stage) -> None:
    """What only the front end can tell of the new text."""
    opaque = [len(nodes_of(one, ir.Opaque, ir.OpaqueExpr)) for one in (before, after)]
    if not after.function.editable or opaque[1] > opaque[0]:
        raise Refused("its text would not be understood in the caller")
    if nodes_of(before, ir.Goto, ir.Case):
        for name in sorted(_variably_modified(after, block) - used_names(before)):
            raise Refused(f"a jump of the caller may not pass the declaration of `{name}`")
    old = {one.name for one in before.function.symbols}
    for declarator in (one for each in block.statements if isinstance(each, ir.Declare) for one in each.declarators):
        if declarator.symbol.name not in old and getattr(declarator.symbol.type, "restrict", False):
            raise Refused(f"the `restrict` of `{declarator.symbol.name}` would outlast the call")
    outer = {one.name: one for one in after.function.symbols if not one.declared}
    for symbol in (one for one in stage.function.symbols if not one.declared and one.name in outer):
        if _is_complete(symbol.type) and not _is_complete(outer[symbol.name].type):
            raise Refused(f"the caller's declaration of `{symbol.name}` says less than its own")


def _variably_modified(subject: Subject, block: ir.Block) -> set[str]:
    """The block's variables and typedefs whose types have a length of run time."""
    found = set[str]()
    for statement in block.statements:
        own = statement.declarators if isinstance(statement, ir.Declare) else []
        found.update(one.symbol.name for one in own if has_variable_length(one.symbol.type))
        if statement.name_declarations and (lengths_read(subject, statement) or named(statement)):
            found.update(one.name for one in statement.name_declarations if one.kind is ir.NameKind.TYPEDEF)
    return found


def _is_complete(type_: ir.Type) -> bool:
    return getattr(type_, "length", True) is not None and getattr(type_, "parameters", True) is not None


def _late_refusals(found: Expansion) -> dict[Path, str]:
    """Those that show only once all the calls are inlined."""
    subject, statements, late = found.subject, found.statements, {}
    left = {one.name for one in named(*statements) if not one.declared}
    for path, stage in found.stages.items():
        for word in sorted(left & stage.missing.keys()):
            inner = (cause for other, cause in found.refusals.items() if other[:-1] == path)
            late[path] = next(inner, _cannot(stage.name, stage.missing[word]))
    declared = (one.symbol for each in statements if isinstance(each, ir.Declare) for one in each.declarators)
    changed = {one.name for one in (*declared, *(symbol for each in statements for symbol in assigned(subject, each)))}
    for path, early in found.exits:
        if not changed.isdisjoint(early.names):
            late[path] = _cannot(found.stages[path].name, _not_known_at_first(early))
    return late
