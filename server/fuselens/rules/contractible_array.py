from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.contraction import past_limits
from fuselens.analysis.subject import Subject
from fuselens.rules import not_analysed
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.contraction.proposals import (
    bytes_before_and_after,
    hazardous_contractions,
    place_of,
    safe_contractions,
    shape,
)

_GAIN = 1.3
"""Like that of a fusion that saves half of its accesses."""
_DOCUMENTATION = """\
A temporary array holds values that are needed for only a few iterations, so a few cells or rows would do.

The quick fix `contract` replaces it by scalars, a ring of cells or a ring of rows. Where the loops must be fused
first, the finding is `fusable-loops`. Where the message says that [rounding](floating-point.md) could change, the edit
is an assuming action and no quick fix. See [contraction](contraction.md).

```c
double t[N];                     // `t` can shrink to a scalar
for (int i = 0; i < n; i++) {
  t[i] = 2 * x[i];
  y[i] = t[i] * t[i];
}
```
"""


def _check(subject: Subject) -> Iterator[Finding]:
    for found in safe_contractions(subject):
        message = f"`{found.temporary.symbol.name}` can shrink to {shape(found)}"
        if subject.function.language is ir.Language.C:
            before, after = bytes_before_and_after(subject, [found])
            message += f": {before} → {after} bytes"
        related = Related(found.loop.header, "this loop both writes and reads it")
        yield Finding(RULE.code, place_of(found.temporary), message, (related,), gain=_GAIN)
    for found, hazard in hazardous_contractions(subject):
        message = f"`{found.temporary.symbol.name}` could shrink to {shape(found)}, but {hazard}"
        yield Finding(RULE.code, place_of(found.temporary), message, tuple(Related(*one) for one in hazard.related))
    for temporary, cause in past_limits(subject):
        message = f"`{temporary.symbol.name}` is not analysed for contraction, because {cause}"
        yield Finding(not_analysed.CODE, place_of(temporary), message)


RULE: Rule = Rule("contractible-array", Level.INFORMATION, _DOCUMENTATION, _check)
