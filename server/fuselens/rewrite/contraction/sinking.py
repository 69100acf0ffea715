"""Moves `t[n - 1] = 0` from above the loops to after the one that fills `t`, where fusion can make it the last step."""

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.prospects import sinkable
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.subject import Subject
from fuselens.rewrite.declarations import remove
from fuselens.rewrite.fusion.nests import fuse
from fuselens.rewrite.fusion.proposals import outlook
from fuselens.rewrite.layout import layout


def fused_for(subject: Subject, plan: Plan, arrays: list[Contraction]) -> Subject:
    """The function with the plan's loops fused, ready for the arrays to shrink."""
    prepared, plan = _with_stores_sunk(subject, plan, [found.temporary for found in arrays])
    return prepared.rewritten(fuse(prepared, plan, only_gains=True).edits)


def _with_stores_sunk(subject: Subject, plan: Plan, arrays: list[Temporary]) -> tuple[Subject, Plan]:
    """The function with the stores moved, and its plan for the same loops."""
    text = layout(subject)
    moves = [move for array in arrays if (move := sinkable(subject, plan, array))]
    if not moves:
        return subject, plan
    edits = remove(subject, [store for stores, _ in moves for store in stores])
    start = plan.span.start + sum(len(edit.text) - (edit.span.end - edit.span.start) for edit in edits)
    for stores, follower in moves:
        # `remove` has left their comments where they stood.
        comments = [ir.Edit(comment, " ") for store in stores for comment in text.comments_in(store.span)]
        code = [line for store in stores for line in text.cut(store.span, comments)]
        edits.append(text.insert_before(text.with_comments(follower.span).start, code))
    moved = subject.rewritten(edits)
    plans = (proposal.plan for proposal in outlook(moved).proposals if not proposal.plan.assumptions)
    same = (found for found in plans if found.span.start == start and len(found.loops) == len(plan.loops))
    return next(((moved, found) for found in same), (subject, plan))
