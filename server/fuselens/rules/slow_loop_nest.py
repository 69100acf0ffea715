"""Nests that another order of their loops makes much faster."""

from collections.abc import Iterator

from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.nests.wording import listed
from fuselens.transform.planning import speedups
from fuselens.transform.speedup import SLOW

_DOCUMENTATION = """\
Another order of these loops is estimated to be at least 1.5 times as fast, and gives the same bits.

The message says what holds the nest back and what the plan changes. The lens, the action `optimise` and
`fuselens optimise` apply the plan. Where a plain interchange brings the gain, that is a quick fix. Neighbouring loops
get this finding too, if they gain as much from fusion by strips or behind an overlap test. See
[faster loops](nests.md).

```c
for (int j = 0; j < m; j++)      // the inner loop strides through `a` by `m` floats
  for (int i = 0; i < n; i++)
    sum[j] += a[i * m + j];
```
"""


def _check(subject: Subject) -> Iterator[Finding]:
    for speedup in (one for one in speedups(subject) if one.is_worth_telling):
        (cause, effect), hazard = speedup.diagnosis(), speedup.hazard
        message = f"This could be {speedup.estimate}: {cause}, and running {listed([*speedup.steps])} {effect}"
        message += f", if {speedup.condition}" * bool(speedup.condition) + f", but {hazard}" * bool(hazard)
        related = tuple(Related(*place) for place in hazard.related) if hazard else ()
        yield Finding(SLOW, speedup.loops[0].header, f"{message}.", related, gain=speedup.gain)


RULE = Rule(SLOW, Level.INFORMATION, _DOCUMENTATION, _check)
