"""Loops that fuse, with a gain."""

from collections.abc import Iterator

from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.fusion.wording import details, headline, traffic_gain
from fuselens.transform.inlining import wording
from fuselens.transform.inlining.proposals import worth_telling

_MOST_ARROWS = 4


def related_places(subject: Subject, plan: Plan) -> tuple[Related, ...]:
    """The other loops, and both ends of the dependences that set the shifts."""
    found = [Related(loop.header, f"loop {number}") for number, loop in enumerate(plan.nodes[1:], start=2)]
    tight = [arrow for pair, link in plan.links.items() for arrow in link.arrows if arrow.high == plan.lag(*pair)]
    for arrow in tight[:_MOST_ARROWS]:
        source, sink = (describe(subject.function, access) for access in (arrow.source, arrow.sink))
        found.append(Related(arrow.source.node.span, f"{arrow.kind} dependence from {source}"))
        found.append(Related(arrow.sink.node.span, f"{arrow.kind} dependence to {sink}"))
    return tuple(dict.fromkeys(found))


def gain_of(subject: Subject, plan: Plan) -> float:
    """Between 1.1 and 1.5, by the share of accesses that goes. A fusion that gains more is a `slow-loop-nest` too."""
    return 1.1 + 0.4 * traffic_gain(subject, plan).share if plan.reuse else 1


def staged_findings(subject: Subject, code: str) -> Iterator[Finding]:
    """Those about the loops that calls hide, and that have this code."""
    found = worth_telling(subject).staged
    for staged in (one for one in found if wording.code_of(one) == code):
        if staged.is_safe or not any(other.is_safe and other.span.overlaps(staged.span) for other in found):
            first, *others = wording.places(staged)
            related = tuple(Related(place, f"stage {number}") for number, place in enumerate(others, start=2))
            gain = gain_of(staged.expansion.subject, staged.way.plan)
            yield Finding(code, first, wording.message(staged), related, is_worth_doing=staged.is_safe, gain=gain)


def _check(subject: Subject) -> Iterator[Finding]:
    yield from staged_findings(subject, RULE.code)
    for proposal in outlook(subject).proposals:
        plan = proposal.plan
        if proposal.gains and not plan.assumptions:
            message = f"These {len(plan.loops)} loops fuse: {details(subject, plan)}."
            yield Finding(
                RULE.code, headline(plan), message, related_places(subject, plan), gain=gain_of(subject, plan)
            )


RULE = Rule(
    "fusable-loops",
    Level.INFORMATION,
    """Neighbouring loops can run as one, and elements that one touches are then used again while they are at hand.

The quick fix `fuse` writes the loop, with the shifts that the message gives. "No longer parallel" warns that the
fused loop carries a dependence which one of the originals did not. Loops that fuse without a gain get no finding,
only a lens and a refactoring. See [fusion](fusion.md).

Where calls hide the loops, the finding is at the caller. Its action [inlines them first](stages.md), and is a
refactoring, which `fuselens optimise` applies.

```c
for (int i = 0; i < n; i++) a[i] = f(i);
for (int i = 0; i < n - 1; i++) b[i] = a[i + 1];  /* delayed by 1 */
```""",
    _check,
)
