"""Nests that fuse behind a run-time test. The fallback needs a temporary whole, so the fast path borrows its top."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fuselens import ir
from fuselens.analysis.contraction import Contraction, contraction_of
from fuselens.analysis.contraction.cells import uses_of
from fuselens.analysis.contraction.hazards import hazard_of
from fuselens.analysis.contraction.lifetimes import Lifetimes
from fuselens.analysis.contraction.temporaries import Start, Temporary, temporaries
from fuselens.analysis.flow import depth_of, parents
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.edit.dialect import dialect
from fuselens.edit.draft import Draft
from fuselens.transform.contraction import tidied
from fuselens.transform.contraction.rings import flattened_rows, ring_element
from fuselens.transform.contraction.shrink import shrink
from fuselens.transform.fusion.nests import fuse
from fuselens.transform.markers import is_a_fallback
from fuselens.transform.offer import Rewrite


def passed_on(subject: Subject, plan: Plan) -> list[Temporary]:
    """The temporaries that only the plan's loops use."""
    spans = [loop.span for loop in plan.nodes]
    return [one for one in temporaries(subject) if all(any(s.covers(e.span) for s in spans) for e in one.elements)]


def fused_behind_a_test(subject: Subject, plan: Plan, to_scalars: bool = False) -> Rewrite:
    """With `to_scalars`, the fast path gets variables of its own for the temporaries that it can do without."""
    result = fuse(subject, plan, tested=True, only_gains=True)
    steps = [(_in_scalars, one) for one in temporaries(subject) if to_scalars and _is_filled_by(subject, plan, one)]
    for step, temporary in (*steps, *((_as_a_ring, one) for one in passed_on(subject, plan))):
        shrunk = outcome(partial(step, result, temporary.symbol.name))
        result = result if isinstance(shrunk, Refused) else shrunk
    return tidied(subject, result, (), ("stdint.h",))


def _is_filled_by(subject: Subject, plan: Plan, temporary: Temporary) -> bool:
    """Whether only the plan's statements use it, and read nothing that an earlier run of them has left."""
    block = parents(subject)[plan.statements[0]]
    if not (isinstance(block, ir.Block) and all(plan.span.covers(one.span) for one in temporary.elements)):
        return False
    uses = uses_of(subject, temporary.elements)
    return bool(uses and Lifetimes(subject, block, depth_of(subject, block), uses).is_covered)


def _fast_parts(subject: Subject, name: str) -> Iterator[tuple[Temporary, ir.Block]]:
    """The uses of a temporary in the fast path of a test, if the fallback has all the others."""
    tests = [
        one for one in nodes_of(subject, ir.If) if one.otherwise and is_a_fallback(subject.function, one.otherwise)
    ]
    for temporary in (one for one in temporaries(subject) if one.symbol.name == name):
        for test in (one for one in tests if all(one.span.covers(element.span) for element in temporary.elements)):
            if own := tuple(element for element in temporary.elements if test.then.span.covers(element.span)):
                # What the array held before may come from the fallback, so no read may rely on it.
                yield replace(temporary, elements=own, start=Start.DATA, clearing=None), test.then


def _in_scalars(subject: Subject, name: str) -> Subject:
    for part, fast in _fast_parts(subject, name):
        found = contraction_of(subject, replace(part, scope=fast, declarator=None, allocation=None))
        if isinstance(found, Contraction) and not (found.stays_put or hazard_of(subject, found)):
            result = shrink(subject, found).applied()
            draft, end = Draft(result), fast.span.end + len(result.function.text) - len(subject.function.text)
            for new in (one for one in result.function.symbols if one.name == name and one.declared):
                if new.declared and fast.span.start < new.declared.start < end:  # It would hide the array.
                    draft.rename(new, dialect(result).fresh_name(f"{name}_0"))
            return draft.applied()
    return subject


def _as_a_ring(subject: Subject, name: str) -> Subject:
    for part, _ in _fast_parts(subject, name):
        found = contraction_of(subject, replace(part, is_borrowed=True))
        if isinstance(found, Contraction) and found.has_rows and not hazard_of(subject, found):
            return _rewritten(subject, found).applied()
    return subject


def _rewritten(subject: Subject, found: Contraction) -> Draft:
    draft = Draft(subject)
    if found.width:
        flattened_rows(draft, found.uses, found.windows[0] or 1, found.width)
    else:
        for use in found.uses:
            ring_element(draft, found.temporary.symbol.name, use, found.windows, keeps_rank=True)
    return draft
