"""Runs neighbouring loops as one.

for (int i = 0; i < n; i++)            for (int i = 0; i < n; i++) {
  a[i] = f(i);                   →       a[i] = f(i);
for (int i = 0; i < n; i++)              b[i] = 2 * a[i];
  b[i] = 2 * a[i];                     }
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import condition_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.contraction.tidy import leftovers
from fuselens.rewrite.fusion.nests import fuse
from fuselens.rewrite.fusion.overlap import overlap_test
from fuselens.rewrite.fusion.proposals import Blocked, Proposal, outlook
from fuselens.rewrite.fusion.restrict import restrict_edits
from fuselens.rewrite.fusion.splitting import after_splitting
from fuselens.rewrite.fusion.wording import details
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.rounding import with_full_edits


def offers(subject: Subject) -> Iterator[Offer]:
    return with_full_edits(subject, _offers, outlook(subject).met_a_hazard)


def _offers(subject: Subject) -> Iterator[Offer]:
    found = outlook(subject)
    for proposal in found.proposals:
        yield from offers_for(subject, proposal)
    for blocked in found.blocked:
        yield offer_for_blocked(subject, blocked)


def offer_for_blocked(subject: Subject, blocked: Blocked) -> Offer:
    split = after_splitting(subject, blocked)
    if split is None:
        return Offer("fuse", Safety.REFACTORING, "Fuse 2 loops", blocked.span, refusal=str(blocked.refusal))
    (offer,) = offers_for(split.subject, split.proposal)
    title = f"Split {', '.join(split.names)} and f{offer.title[1:]}"

    def build() -> Rewrite:
        text = ir.apply_edits(split.subject.function.text, _build(split.subject, split.proposal.plan).edits)
        return Rewrite([ir.edit_between(subject.function.text, text)])

    return replace(offer, title=title, span=blocked.span, build=build, code="fusion-blocked", variant="split", rank=95)


def offers_for(subject: Subject, proposal: Proposal) -> list[Offer]:
    """The safe one first, if there is one."""
    plan = proposal.plan
    count, more = len(plan.members), details(subject, plan)
    rank = 100 if proposal.gains else 90 if proposal.prominent else 85

    def offer(safety: Safety, how: str, variant: str) -> Offer:
        title = f"Fuse {count} loops{how}{f' ({more})' if more else ''}".replace("`", "")
        code = "fusable-if-disjoint" if plan.assumptions else "fusable-loops"
        build = partial(_build, subject, plan)
        return Offer("fuse", safety, title, plan.span, build, code=code, variant=f"{count}{variant}", rank=rank)

    if not plan.assumptions:
        return [
            offer(Safety.QUICK_FIX if proposal.gains else Safety.REFACTORING, "", "" if proposal.prominent else "-all")
        ]
    test = overlap_test(subject, plan)
    tested = offer(Safety.REFACTORING, " behind a run-time overlap test", f"-tested{proposal.prominent * '!'}")
    if isinstance(test, Refused):
        tested = replace(tested, build=None, refusal=str(test))
    else:
        tested = replace(tested, build=partial(_build, subject, plan, tested=True), rank=rank + 1)
    keywords = restrict_edits(subject, plan)
    how = f"{' and add restrict' if keywords else ''}, assuming that {condition_of(plan.assumptions)}"
    assuming = offer(Safety.ASSUMING, how, f"-assumed{proposal.prominent * '!'}")
    return [tested, replace(assuming, build=partial(_build, subject, plan, keywords=keywords or []))]


def _build(subject: Subject, plan: Plan, tested: bool = False, keywords: Sequence[ir.Edit] = ()) -> Rewrite:
    """An index that no loop uses any more goes too, since compilers would warn of it."""
    rewrite = fuse(subject, plan, tested)
    edits = [*keywords, *rewrite.edits]
    if subject.function.language is ir.Language.C:
        fused = subject.rewritten(edits)
        if unused := leftovers(subject, fused):
            edits = ir.line_edits(subject.function.text, ir.apply_edits(fused.function.text, unused))
    return replace(rewrite, edits=edits)
