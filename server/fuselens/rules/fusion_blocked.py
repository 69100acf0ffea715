"""Neighbouring loops that share data and do not fuse."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.rounding import Hazard, regardless
from fuselens.analysis.subject import Subject
from fuselens.rules.fusable_loops import staged_findings
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.fusion.proposals import Blocked, outlook, outlook_beside
from fuselens.transform.fusion.splitting import after_splitting
from fuselens.transform.inlining.proposals import worth_telling
from fuselens.transform.nests.wording import listed


def _check(subject: Subject) -> Iterator[Finding]:
    yield from staged_findings(subject, RULE.code)
    for apart in worth_telling(subject).apart:
        yield Finding(
            RULE.code, apart.place, f"Does not fuse with its neighbour: {apart.cause}.", default_level=Level.OFF
        )
    for blocked in outlook(subject).blocked:
        if blocked.share_data:
            refusal = blocked.refusal
            places = refusal.related or ([(refusal.span, "the cause")] if refusal.span else [])
            related = (*(Related(*place) for place in places), Related(blocked.first.loop.header, "the loop above"))
            message = f"Does not fuse with the loop above: {refusal}."
            split = after_splitting(subject, blocked)
            if split:
                message += f" It would with a second variable for {listed([f'`{name}`' for name in split.names])}."
            is_shown = subject.function.language is not ir.Language.C or split or _only_rounds(subject, blocked)
            yield Finding(
                RULE.code,
                blocked.second.loop.header,
                message,
                related,
                default_level=None if is_shown else Level.OFF,
                is_worth_doing=bool(split and split.proposal.gains),
            )


def _only_rounds(subject: Subject, blocked: Blocked) -> bool:
    """Whether an assuming action fuses them. The hazard may hide another cause."""
    if not isinstance(blocked.refusal, Hazard):
        return False
    loops = {blocked.first.loop, blocked.second.loop}
    proposals = outlook_beside(regardless(subject), blocked.first.loop).proposals
    return any(loops <= set(proposal.plan.nodes) for proposal in proposals)


RULE = Rule(
    "fusion-blocked",
    Level.HINT,
    """Two neighbouring loops share data but do not fuse; in C, only where an action can mend that.

The message names what keeps them apart, and the related locations are the two ends of the dependence. Where it is a
reused scalar, "Split … and fuse" mends it. Where only [rounding](floating-point.md) could change, an assuming action
fuses them. See [fusion](fusion.md) for the other causes.

Those need no action: the second loop usually needs a finished result of the first. In C, the cause is then
only on the hover of either loop and on the disabled action. Set this code to any level to get every such pair.

A call that hands on a temporary array and [cannot be inlined](stages.md#what-is-not-inlined) is treated in the
same way. Its hover has the cause, which a change to the callee often mends.

```c
for (int i = 0; i < n; i++) sum += a[i];
for (int i = 0; i < n; i++) a[i] /= sum;
```""",
    _check,
)
