"""The fusions worth proposing in a function, and the neighbours that do not fuse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from fuselens import ir
from fuselens.analysis.cost.passes import is_slower_as_one
from fuselens.analysis.fusion.partition import Overlap, Partition
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.loops.counted import Site, site_at
from fuselens.analysis.memory.access import WORLD, Model
from fuselens.analysis.memory.model import function_model, hopeful_model
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.savings import lost_by_fusing
from fuselens.analysis.subject import Subject, fact
from fuselens.transform.loops.forms import require_writable
from fuselens.transform.markers import unmarked_statements

_MOST_BETWEEN_NEIGHBOURS = 8


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    gains: bool
    """Some element is used again, and nothing larger is lost."""
    prominent: bool = True
    """False for a larger alternative to a group that gains."""


@dataclass(frozen=True)
class Blocked:
    first: Site
    second: Site
    refusal: Refused
    share_data: bool

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.first.span.start, self.second.span.end)


@dataclass
class Outlook:
    proposals: list[Proposal] = field(default_factory=list)
    blocked: list[Blocked] = field(default_factory=list)
    met_a_hazard: bool = False
    """More might fuse if rounding did not matter."""


@fact
def outlook(subject: Subject) -> Outlook:
    found = Outlook()
    for block in _searched(subject):
        part = outlook_of(subject, block)
        found.proposals += part.proposals
        found.blocked += part.blocked
        found.met_a_hazard |= part.met_a_hazard
    return found


def outlook_beside(subject: Subject, loop: ir.Loop) -> Outlook:
    """Of the block in which the loop has its site. The function's other blocks cost nothing."""
    block = _block_with(subject, loop)
    return outlook_of(subject, block) if block else Outlook()


def outlook_among(subject: Subject, loops: Sequence[ir.Loop]) -> Outlook:
    """Of these neighbours alone."""
    block = _block_with(subject, loops[0])
    return _outlook(subject, block, [site for site in _sites(block) if site.loop in loops]) if block else Outlook()


def _block_with(subject: Subject, loop: ir.Loop) -> ir.Block | None:
    around = (block for block in _searched(subject) if block.span.covers(loop.span))
    return next((block for block in around if any(site.loop is loop for site in _sites(block))), None)


def _searched(subject: Subject) -> Iterable[ir.Block]:
    function = subject.function
    return blocks_of(subject) if function.editable or function.language is ir.Language.PSEUDOCODE else ()


def _sites(block: ir.Block) -> list[Site]:
    return [site for position in range(len(block.statements)) if (site := site_at(block, position))]


def blocks_of(subject: Subject) -> Iterator[ir.Block]:
    """Those with room for two loops, outside the code that an earlier fix has marked."""
    statements = unmarked_statements(subject.function)
    return (one for one in statements if isinstance(one, ir.Block) and len(one.statements) > 1)


@fact
def outlook_of(subject: Subject, block: ir.Block) -> Outlook:
    return _outlook(subject, block, _sites(block))


def _outlook(subject: Subject, block: ir.Block, sites: Sequence[Site]) -> Outlook:
    if len(sites) < 2:
        return Outlook()
    model = function_model(subject)
    certain = Partition(subject, model, block, sites, partial(require_writable, subject), assuming=False)
    proposals = _proposals(subject, certain)
    apart = [at for at in range(len(sites) - 1) if not _together(proposals, sites[at], sites[at + 1])]
    refusals = {at: found for at in apart if isinstance(found := certain.plan((at, at + 1)), Refused)}
    hoped = _hopeful_partition(subject, block, sites) if refusals else None
    if hoped and (hoped.model is not model or any(isinstance(refusal, Overlap) for refusal in refusals.values())):
        conditional = (proposal for proposal in _proposals(subject, hoped) if proposal.plan.assumptions)
        proposals += filter(None, (_tightened(subject, block, proposal) for proposal in conditional))
        refusals = {at: found for at in refusals if isinstance(found := hoped.plan((at, at + 1)), Refused)}
    blocked = [
        Blocked(sites[at], sites[at + 1], refusal, _share_data(model, block, sites[at], sites[at + 1], refusal))
        for at, refusal in refusals.items()
        if not isinstance(refusal, Overlap) and not any(_holds(p.plan, sites[at], sites[at + 1]) for p in proposals)
    ]
    return Outlook(proposals, blocked, certain.met_a_hazard or bool(hoped and hoped.met_a_hazard))


@fact
def widest_proposals(subject: Subject, block: ir.Block) -> list[Proposal]:
    """The groups that gain most if no pointers overlap, even where a smaller one needs no such test."""
    sites = _sites(block)
    found = _hopeful_partition(subject, block, sites).best(gainful=True) if len(sites) > 1 else []
    return [
        *filter(None, (_tightened(subject, block, Proposal(plan, _is_worthwhile(subject, plan))) for plan in found))
    ]


def _hopeful_partition(subject: Subject, block: ir.Block, sites: Sequence[Site]) -> Partition:
    first, last = (block.statements.index(s) for s in (sites[0].statements[0], sites[-1].statements[-1]))
    model = hopeful_model(subject, tuple(block.statements[first : last + 1]))
    return Partition(subject, model, block, sites, partial(require_writable, subject), assuming=True)


def _tightened(subject: Subject, block: ir.Block, proposal: Proposal) -> Proposal | None:
    """A model of more loops than the group's assumes more than the group needs."""
    plan = proposal.plan
    if not plan.model.assumptions:
        return proposal
    sites = [loop.site for loop in plan.loops]
    tight = _hopeful_partition(subject, block, sites).plan(tuple(range(len(sites))))
    return (
        None
        if isinstance(tight, Refused) or not tight.assumptions
        else Proposal(tight, proposal.gains, proposal.prominent)
    )


def _proposals(subject: Subject, partition: Partition) -> list[Proposal]:
    gainful = [Proposal(plan, _is_worthwhile(subject, plan)) for plan in partition.best(gainful=True)]
    others = [plan for plan in partition.best(gainful=False) if not any(plan is one.plan for one in gainful)]
    alone = [not any(plan.span.overlaps(one.plan.span) for one in gainful) for plan in others]
    return gainful + [
        Proposal(plan, by_itself and bool(plan.reuse) and _is_worthwhile(subject, plan), by_itself)
        for plan, by_itself in zip(others, alone, strict=True)
    ]


def _is_worthwhile(subject: Subject, plan: Plan) -> bool:
    guarded = any(loop.site.condition for loop in plan.loops)
    return not (guarded or is_slower_as_one(subject, plan) or lost_by_fusing(subject, plan.statements))


def _holds(plan: Plan, *sites: Site) -> bool:
    return all(site.loop in plan.nodes for site in sites)


def _together(proposals: Sequence[Proposal], first: Site, second: Site) -> bool:
    return any(_holds(proposal.plan, first, second) for proposal in proposals)


def _share_data(model: Model, block: ir.Block, first: Site, second: Site, refusal: Refused) -> bool:
    """Whether anyone would expect the two to fuse. Nobody does of a loop that sets up a call and one that prints."""
    accesses = [model.within(site.statements[-1]) for site in (first, second)]
    between = [s for s in block.statements if first.span.end <= s.span.start and s.span.end <= second.span.start]
    communicates = any(access.location.region.roots == WORLD for side in accesses for access in side)
    calls = any(access.through and access.writes for statement in between for access in model.within(statement))
    parted = any(isinstance(statement, ir.Break | ir.Continue | ir.Return | ir.Goto | ir.Case) for statement in between)
    if len(between) > _MOST_BETWEEN_NEIGHBOURS or parted or (communicates and calls):
        return False
    depth = model.nests[first.loop].depth - 1
    one, other = (
        {a.location.region.name for a in side if a.location.path and a.location.depth > depth} for side in accesses
    )
    ends = [span for span, _ in refusal.related]
    linked = any(map(first.span.covers, ends)) and any(map(second.span.covers, ends))
    return bool(one & other) or (linked and not communicates)
