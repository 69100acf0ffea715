"""Removes all of a function's `goto`s.

    i = 0;                          for (i = 0; i < n; i++) {
top:                                  a[i] = 0;
    if (i >= n) goto done;          }
    a[i] = 0;
    i++;
    goto top;
done:
"""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.gotos import gotos_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.draft.price import price
from fuselens.rewrite.offer import Offer, Safety
from fuselens.rewrite.structuring.plan import structured


def offers(subject: Subject) -> Iterator[Offer]:
    """One offer, from the first jump or label to the last, so that it is at hand on any of them."""
    found = gotos_of(subject)
    if not found:
        return
    spans = [part.span for jump in found for part in (jump.goto, jump.label) if part]
    span = ir.Span(min(span.start for span in spans), max(span.end for span in spans))
    is_fix = any(jump.unstructured for jump in found)
    safety, code = (Safety.QUICK_FIX, "unstructured-flow") if is_fix else (Safety.REFACTORING, "")
    title = "Replace the goto" if len(found) == 1 else f"Replace {len(found)} gotos"
    try:
        plan = structured(subject)
    except Refused as refusal:
        yield Offer("structure", safety, f"{title} with structured code", span, refusal=str(refusal), code=code)
    else:
        title = f"{title} with structured code {price(plan.growth, plan.flags)}"
        yield Offer("structure", safety, title, span, plan.build, code=code, rank=1)
