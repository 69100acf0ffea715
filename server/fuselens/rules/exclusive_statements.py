"""The incompatible sets of a logical operator."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.graph import wording
from fuselens.analysis.graph.choices import described, notable_choices
from fuselens.analysis.graph.sets import numbers_in, operators_in
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule

CODE = "exclusive-statements"
_MAX_RELATED = 12


def check(subject: Subject) -> Iterator[Finding]:
    for operator, sets in notable_choices(subject):
        related = tuple(_related(subject, each) for each in sets[:_MAX_RELATED])
        message = f"Operator {operator.number} chooses between incompatible operators: {described(subject, sets)}"
        yield Finding(CODE, operator.span, message, related)


def _related(subject: Subject, operators: int) -> Related:
    numbers = wording.ranges(numbers_in(subject, operators), 8)
    return Related(operators_in(subject, operators)[0].span, f"the set {{{numbers}}} starts here")


def _default_level(function: ir.Function) -> Level:
    return Level.OFF if function.language is ir.Language.C else Level.HINT


RULE = Rule(
    code=CODE,
    default_level=_default_level,
    check=check,
    documentation="""\
One pass runs operators of only one side of this branch.

Nothing is wrong. Statements that never run together are called [incompatible](graphs.md#incompatible-operators), and
can share a worker and a time slot. This is a hint in pseudocode. In C it is off, and the branch's hover says the same.

```
if x > 0      # Operator 1 chooses between incompatible operators: {2} or {3}
  y = x
else
  y = -x
end if
```
""",
)
