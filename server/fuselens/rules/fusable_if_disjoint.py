"""Loops that fuse unless pointers overlap."""

from collections.abc import Iterator

from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import condition_of
from fuselens.analysis.subject import Subject
from fuselens.rules.fusable_loops import gain_of, related_places, staged_findings
from fuselens.rules.rule import Finding, Level, Rule
from fuselens.transform.fusion.proposals import outlook
from fuselens.transform.fusion.wording import becomes_serial, details, headline


def _costs_nothing(subject: Subject, plan: Plan) -> bool:
    return len({loop.trips for loop in plan.loops}) == 1 and not becomes_serial(subject, plan)


def _check(subject: Subject) -> Iterator[Finding]:
    yield from staged_findings(subject, RULE.code)
    for proposal in outlook(subject).proposals:
        plan = proposal.plan
        if plan.assumptions and proposal.prominent and (plan.reuse or _costs_nothing(subject, plan)):
            more = details(subject, plan)
            message = (
                f"These {len(plan.loops)} loops fuse if {condition_of(plan.assumptions)}{f': {more}' * bool(more)}."
            )
            related, gain = related_places(subject, plan), gain_of(subject, plan)
            pays = proposal.gains and not becomes_serial(subject, plan)
            yield Finding(RULE.code, headline(plan), message, related, is_worth_doing=pays, gain=gain)


RULE = Rule(
    "fusable-if-disjoint",
    Level.HINT,
    """Neighbouring loops can run as one if the pointers that the message names do not overlap.

Callers do pass one array twice, so there are two actions. The safe one fuses behind a run-time test and keeps the
original loops as a fallback. The other fuses outright, and is right only if you know that the pointers never overlap.
It also adds `restrict`, where that keyword would promise nothing further.

The message names any other assumption too, such as that a stride is not 0, or that a name whose declaration is not in
sight is a constant or is not `volatile`. Only overlap can be tested at run time, so these leave just the assuming
action. Letting Fuselens find the missing header settles the last two. See [fusion](fusion.md), and
[stages](stages.md) for loops that calls hide.

Where the fusion gains something and no loop stops being parallel, the finding is
[worth doing](settings.md#levels), and the editor lists it.

```c
void scale(int n, float *x, float *y) {
  for (int i = 0; i < n; i++) x[i] *= 2;
  for (int i = 0; i < n; i++) y[i] += x[i];
}
```""",
    _check,
)
