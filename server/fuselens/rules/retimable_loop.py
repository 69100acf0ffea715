from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.retiming.loops import MOST_ACCESSES, retimings, too_long_to_retime
from fuselens.analysis.subject import Subject
from fuselens.plurals import counted
from fuselens.rules import not_analysed
from fuselens.rules.rule import Finding, Level, Related, Rule
from fuselens.transform.retiming import hazardous_retimings, writable_retimings

_DEED = "Retiming, which shifts statements by a few iterations,"
_DOCUMENTATION = """\
Shifting some statements of a loop by a few iterations would keep fewer values alive from one iteration to the next.

The quick fix `retime` applies the shifts of least cost. Where the message says that [rounding](floating-point.md)
could change, the edit is an assuming action and no quick fix. See [contraction](contraction.md).

```c
for (int i = 1; i < n; i++) {    // values kept: 1 → 0
  a[i] = 2 * x[i];
  b[i] = a[i - 1] + 1;
}
```
"""


def _check(subject: Subject) -> Iterator[Finding]:
    # Pseudocode that gets no fixes, such as a `postfix` block, still gets the finding.
    fixless = subject.function.language is ir.Language.PSEUDOCODE and not subject.function.editable
    for found in retimings(subject) if fixless else [each for each, _ in writable_retimings(subject)]:
        shifted = tuple(
            Related(ir.Span(group[0].span.start, group[-1].span.end), _shift(delay))
            for group, delay in found.components
            if delay
        )
        message = f"{_DEED} cuts the values kept across iterations from {found.cost_before} to {found.cost_after}"
        yield Finding(RULE.code, found.loop.header, message, shifted)
    for found, hazard in hazardous_retimings(subject):
        change = f"from {found.cost_before} to {found.cost_after}"
        message = f"{_DEED} would cut the values kept across iterations {change}, but {hazard}"
        yield Finding(RULE.code, found.loop.header, message, tuple(Related(*one) for one in hazard.related))
    for loop in too_long_to_retime(subject):
        message = f"This loop is not analysed for retiming, because it has more than {MOST_ACCESSES} reads and writes"
        yield Finding(not_analysed.CODE, loop.header, message)


def _shift(delay: int) -> str:
    return f"runs {counted(abs(delay), 'iteration')} {'later' if delay > 0 else 'sooner'}"


RULE: Rule = Rule("retimable-loop", Level.INFORMATION, _DOCUMENTATION, _check)
