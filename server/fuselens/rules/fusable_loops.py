"""Loops that fuse, with a gain."""

from collections.abc import Iterator

from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.fusion.wording import details, headline, traffic_gain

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


def _check(subject: Subject) -> Iterator[Finding]:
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

```c
for (int i = 0; i < n; i++) a[i] = f(i);
for (int i = 0; i < n - 1; i++) b[i] = a[i + 1];  /* delayed by 1 */
```""",
    _check,
)
