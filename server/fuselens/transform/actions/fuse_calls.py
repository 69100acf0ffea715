"""Inlines neighbouring calls, fuses their loops and contracts the temporaries between them.

float t[N];                             for (int i = 0; i < N; i++) {
offset(t, x);                    →        float t = x[i] + 1;
square(y, t);                             y[i] = t * t;
                                        }
"""

from collections.abc import Iterator
from functools import partial

from fuselens.analysis.subject import Subject
from fuselens.transform.inlining import wording
from fuselens.transform.inlining.proposals import Staged, across_calls
from fuselens.transform.inlining.writing import rewrite_of
from fuselens.transform.offer import Offer, Safety


def offers(subject: Subject) -> Iterator[Offer]:
    found = across_calls(subject)
    yield from map(offer_for, found.staged)
    for number, one in enumerate(found.apart):
        yield Offer(
            "fuse", Safety.REFACTORING, "Fuse across calls", one.span, refusal=one.cause, variant=f"calls{number}"
        )


def offer_for(staged: Staged) -> Offer:
    """Without a gain it fixes no finding, and `optimise` leaves it."""
    arrays = {one.symbol.name for one in staged.way.shrunk}
    declared = (one.declared for one in staged.expansion.original.function.symbols if one.name in arrays)
    offer = Offer(
        "contract" if arrays else "fuse",
        Safety.REFACTORING,
        wording.title(staged),
        staged.span,
        partial(rewrite_of, staged),
        code=wording.code_of(staged) if staged.is_worth_telling else "",
        variant="calls" if staged.is_safe else f"calls-assumed{len(staged.way.plan.loops)}{staged.way.strip or ''}",
        rank=125 if staged.is_worth_telling else 70,
        also_fixes=tuple(("contractible-array", place) for place in declared if place),
        inlines=True,
    )
    return offer.assuming(wording.assumptions(staged))
