"""The fusions across calls that a function is offered, and the calls that stay apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.inlining.names import outermost
from fuselens.analysis.inlining.runs import Run, runs_in, runs_once
from fuselens.analysis.inlining.stages import stage_call, stage_of
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.sizes import bytes_of
from fuselens.analysis.storage.frame import stack_budget
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.transform.fusion.proposals import blocks_of, outlook_of
from fuselens.transform.inlining.expansion import Expansion, Path, expanded
from fuselens.transform.inlining.fallbacks import behind_its_guards
from fuselens.transform.inlining.ways import Way, is_plainly_short, ways

_MOST_RUNS, _MOST_PLAIN_RUNS = 8, 3
"""Each costs an analysis of the whole function. A plain run passes no temporary, and so has less to gain."""


@dataclass(frozen=True, eq=False)
class Staged:
    """Some calls, and the way in which their loops would run together."""

    expansion: Expansion
    way: Way

    @property
    def span(self) -> ir.Span:
        statements = self.expansion.replaced
        return ir.Span(statements[0].span.start, statements[-1].span.end)

    @property
    def is_worth_telling(self) -> bool:
        """One call among the loops of `main` is a kernel in its harness, and no pipeline."""
        stages = self.expansion.stages
        is_a_harness = runs_once(self.expansion.original) and len({path[0] for path in stages}) < 2
        return self.way.gains and not is_a_harness and not any(stage.is_kept_apart for stage in stages.values())

    @property
    def guesses(self) -> list[str]:
        """About the `#if`s that the stages rest on, and the caller did not."""
        found = self.expansion
        theirs = (one for stage in found.stages.values() for one in (*stage.fit.guesses, *stage.function.guesses))
        every = dict.fromkeys([*theirs, *found.subject.function.guesses])
        return [one for one in every if one not in found.original.function.guesses]

    @property
    def is_safe(self) -> bool:
        return self.way.is_safe and not self.guesses


@dataclass(frozen=True)
class Apart:
    span: ir.Span
    place: ir.Span
    cause: str
    is_worth_telling: bool


@dataclass
class Prospect:
    staged: list[Staged] = field(default_factory=list)
    apart: list[Apart] = field(default_factory=list)


def across_calls(subject: Subject) -> Prospect:
    return _joined(subject, _runs(subject))


@fact
def worth_telling(subject: Subject) -> Prospect:
    """Every edit waits for this, so it inlines only where that could gain."""
    found = _joined(subject, (run for run in _runs(subject) if not _is_brief(subject, run)))
    staged = [one for one in found.staged if one.is_worth_telling]
    return Prospect(staged, [one for one in found.apart if one.is_worth_telling])


def apart_at(subject: Subject, offset: int) -> list[Apart]:
    near = (run for run in _runs(subject) if run.passes_a_temporary and _span_of(run).holds(offset))
    return [one for one in _joined(subject, near).apart if one.place.holds(offset)]


@fact
def _runs(subject: Subject) -> list[Run]:
    blocks = blocks_of(subject) if subject.bodies and subject.function.editable else ()
    runs = [run for block in blocks for run in runs_in(subject, block)]
    plain = [run for run in runs if not run.passes_a_temporary]
    return [run for run in runs if run.passes_a_temporary][:_MOST_RUNS] + plain[:_MOST_PLAIN_RUNS]


def _is_brief(subject: Subject, run: Run) -> bool:
    """Whether all the loops that it could fuse, its own and its stages', are too short to be worth a copy."""
    for statement in (one for one in run.block.statements if _span_of(run).covers(one.span)):
        owner, code = subject, statement
        if (call := stage_call(subject, statement, subject.context.stages)) and call.function:
            if isinstance(stage := stage_of(subject, call.function.name), Refused) or stage.inner_stages:
                return False
            owner, code = stage.subject, stage.function.body
        if not all(is_plainly_short(owner, loop) for loop in nodes_of(owner, ir.Loop, within=code)):
            return False
    return True


def _joined(subject: Subject, runs: Iterable[Run]) -> Prospect:
    parts = [_prospect_of(subject, run) for run in runs]
    return Prospect([one for part in parts for one in part.staged], [one for part in parts for one in part.apart])


@fact
def _prospect_of(subject: Subject, run: Run) -> Prospect:
    found = Prospect()
    if isinstance(refusal := outcome(partial(_consider, subject, run, found)), Refused):
        found.apart.append(_apart(run, run.members[-1], str(refusal), is_worth_telling=False))
    return found


def _consider(subject: Subject, run: Run, found: Prospect) -> None:
    """All the calls are inlined to see which loops fuse. Each proposal then inlines only those that it needs."""
    whole = expanded(subject, run)
    best = _ways(whole) if whole.stages else []
    tried: dict[frozenset[Path], tuple[Expansion, list[Way]] | Refused] = {}
    chosen: list[Staged] = []
    for way in sorted(best, key=lambda way: not way.is_safe):
        wanted = _needed(whole, way.plan)
        positions = range(min(wanted)[0], max(wanted)[0] + 1)
        rivals = [one for one in chosen if any(at in one.expansion.positions for at in positions)]
        if not all(one.way.is_safe and _adds_to(way, one.way) for one in rivals):
            continue
        if wanted not in tried:
            is_all = wanted >= whole.stages.keys() and positions == whole.positions and not whole.exits
            tried[wanted] = outcome(partial(_narrowed, whole, wanted, best if is_all else None))
        if not isinstance(narrow := tried[wanted], Refused):
            alike = [one for one in narrow[1] if one.is_safe == way.is_safe]
            chosen += (_checked(Staged(narrow[0], one)) for one in alike[:1])
    found.staged += chosen
    causes = [(run.block.statements[path[0]], cause, True) for path, cause in whole.refusals.items()]
    causes += [(run.members[-1], str(one), True) for one in tried.values() if isinstance(one, Refused)]
    causes += _blocked(whole) if not (chosen or causes) else ()
    for statement, cause, is_news in causes:
        if not any(one.span.covers(statement.span) for one in chosen):
            found.apart.append(_apart(run, statement, cause, is_news and run.passes_a_temporary))


def _adds_to(way: Way, safe: Way) -> bool:
    """An assuming action is listed beside a safe one only if it does more."""
    more = len(way.shrunk), len(way.plan.loops), not way.strip
    return not way.is_safe and way.gains and more > (len(safe.shrunk), len(safe.plan.loops), not safe.strip)


def _narrowed(whole: Expansion, wanted: frozenset[Path], known: list[Way] | None) -> tuple[Expansion, list[Way]]:
    found = whole if known else behind_its_guards(expanded(whole.original, whole.run, wanted))
    every = known or _ways(found)
    fitting = [one for one in every if _fits_the_stack(found, one)]
    if every and not fitting:
        raise Refused("an array of one of the stages would take up the caller's stack")
    return found, fitting


def _ways(found: Expansion) -> list[Way]:
    owners = found.owner_of

    def crosses_a_call(plan: Plan) -> bool:
        paths = [owners.get(loop.site.statements[-1]) for loop in plan.loops]
        members = {path[0] for path in paths if path}
        return all(paths) and len(members) > 1 and any(path in found.stages for path in paths)

    def copies_no_more(way: Way) -> bool:
        """With no temporary to lose, each call must bring just one loop."""
        paths = _needed(found, way.plan) & found.stages.keys()
        brought = [path[0] for one, path in owners.items() if path in paths and any(ir.find(ir.Loop, one))]
        return len(brought) == len({*brought}) and not runs_once(found.original)

    every = ways(found.subject, found.block, crosses_a_call, is_thorough=found.run.passes_a_temporary)
    return [one for one in every if one.shrunk or (copies_no_more(one) and (one.is_safe or one.gains))]


def _needed(found: Expansion, plan: Plan) -> frozenset[Path]:
    paths = (found.owner_of[loop.site.statements[-1]] for loop in plan.loops)
    return frozenset(path[:length] for path in paths for length in range(1, len(path) + 1))


def _fits_the_stack(found: Expansion, way: Way) -> bool:
    """A large array of a stage would last as long as the caller does, unless it shrinks."""
    old = {one.name for one in found.original.function.symbols} | {one.symbol.name for one in way.shrunk}
    declared = (one for each in found.statements for one in ir.find(ir.Declarator, each))
    arrays = (one.symbol for one in declared if one.symbol.automatic and isinstance(one.symbol.type, ir.ArrayType))
    inner = {one.name for stage in found.stages.values() for one in stage.locals if one not in outermost(stage)}
    sizes = [bytes_of(found.subject, one.type).number for one in arrays if one.name not in old | inner]
    return None not in sizes and sum(filter(None, sizes)) <= stack_budget(found.original)


def _checked(staged: Staged) -> Staged:
    """Inlining alone may change a rounding."""
    found, way = staged.expansion, staged.way
    inlined = [one for one, path in found.owner_of.items() if path in found.stages]
    hazard = (
        way.hazard or next(iter(found.hazards), None) or rounding.of_inlining(found.subject, inlined, way.plan.nodes)
    )
    return replace(staged, way=replace(way, hazard=hazard))


def _blocked(found: Expansion) -> Iterator[tuple[ir.Stmt, str, bool]]:
    owners = found.owner_of
    for one in outlook_of(found.subject, found.block).blocked if found.stages else ():
        first, second = (owners.get(site.statements[-1]) for site in (one.first, one.second))
        if first and second and first[0] != second[0] and (first in found.stages or second in found.stages):
            yield found.run.block.statements[second[0]], str(one.refusal), False


def _apart(run: Run, statement: ir.Stmt, cause: str, is_worth_telling: bool) -> Apart:
    return Apart(_span_of(run), getattr(statement, "header", statement.span), cause, is_worth_telling)


def _span_of(run: Run) -> ir.Span:
    return ir.Span(run.members[0].span.start, run.members[-1].span.end)
