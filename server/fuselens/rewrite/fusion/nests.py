"""Fuses a plan, and then the inner loops that this brings together."""

from fuselens import ir
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.fusion.overlap import overlap_test
from fuselens.rewrite.fusion.proposals import Proposal, blocks_of, outlook_of
from fuselens.rewrite.fusion.schedule import schedule
from fuselens.rewrite.offer import Rewrite


def fuse(
    subject: Subject, plan: Plan, tested: bool = False, granted: frozenset[str] = frozenset(), only_gains: bool = False
) -> Rewrite:
    """Unless it is `tested` at run time, what the plan assumes is simply assumed.

    `only_gains` leaves apart the inner loops whose fusion would not be a quick fix of its own.
    """
    test = overlap_test(subject, plan) if tested else None
    if isinstance(test, Refused):
        raise test
    edit = schedule(subject, plan, test.wrap if test else None)
    loops_moved = any(isinstance(s, ir.Loop) for one in plan.bystanders for s in ir.walk_statements(one.statement))
    if sum(member.is_nest for member in plan.members) > 1 and not (plan.assumptions and loops_moved):
        granted |= {assumption.text for assumption in plan.assumptions}
        edit = _with_inner_loops(subject, plan, edit, granted, only_gains)
    return Rewrite([edit], includes=("stdint.h",) if tested else ())


def _with_inner_loops(
    subject: Subject, plan: Plan, edit: ir.Edit, granted: frozenset[str], only_gains: bool
) -> ir.Edit:
    fused = subject.rewritten([edit])
    written = ir.Span(edit.span.start, edit.span.start + len(edit.text))
    perfect = all(len(member.body) == 1 for member in plan.members)
    depth = plan.members[0].nest.depth + 1
    for block in blocks_of(fused):
        for proposal in outlook_of(fused, block).proposals if written.covers(block.span) else ():
            wanted = proposal.plan.members[0].nest.depth == depth and (proposal.gains or not only_gains)
            if wanted and _is_useful(proposal, perfect, granted):
                (inner,) = fuse(fused, proposal.plan, granted=granted, only_gains=only_gains).edits
                text = ir.apply_edits(edit.text, [ir.Edit(inner.span.shifted(-written.start), inner.text)])
                return ir.Edit(edit.span, text)
    return edit


def _is_useful(proposal: Proposal, perfect: bool, granted: frozenset[str]) -> bool:
    """It reuses an element, or it costs nothing and leaves one nest."""
    plan = proposal.plan
    if not {assumption.text for assumption in plan.assumptions} <= granted or plan.model.assumptions:
        return False
    first = plan.members[0].range
    alike = all(
        (m.range.start, m.range.limit, m.range.step) == (first.start, first.limit, first.step) for m in plan.members
    )
    return bool(plan.reuse) or (perfect and alike and not any(plan.delays))
