"""Fusions that only a reused scalar stands in the way of."""

from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars
from fuselens.transform.fusion.proposals import Blocked, Proposal, outlook_among, outlook_beside
from fuselens.transform.renaming import split_within

_MOST_SPLITS = 3


@dataclass(frozen=True)
class Unblocked:
    names: tuple[str, ...]
    subject: Subject
    """This is the function after the scalars have been split."""
    proposal: Proposal


@fact
def after_splitting(subject: Subject, blocked: Blocked) -> Unblocked | None:
    positions = [nodes_of(subject, ir.Loop).index(site.loop) for site in (blocked.first, blocked.second)]
    names: list[str] = []
    for _ in range(_MOST_SPLITS):
        symbol = _culprit(subject, blocked)
        if symbol is None:
            return None
        try:
            subject = split_within(subject, symbol, blocked.span).applied()
        except Refused:
            return None
        names.append(symbol.name)
        loops = [nodes_of(subject, ir.Loop)[position] for position in positions]
        # Most pairs stay apart for another cause, which shows without a search of their whole block.
        if not (still := outlook_among(subject, loops).blocked):
            proposals = outlook_beside(subject, loops[0]).proposals
            both = (one for one in proposals if {*loops} <= {*one.plan.nodes} and not one.plan.assumptions)
            return next((Unblocked(tuple(names), subject, proposal) for proposal in both), None)
        (blocked,) = still
    return None


def _culprit(subject: Subject, blocked: Blocked) -> ir.Symbol | None:
    """Returns the scalar that blocks the fusion by being overwritten, if there is one."""
    if "overwrites" not in str(blocked.refusal):
        return None
    ends = {span for span, _ in blocked.refusal.related}
    named = (node.symbol for node in nodes_of(subject, ir.Name) if node.span in ends)
    return next((symbol for symbol in named if symbol in plain_scalars(subject)), None)
