"""Jumps that hide a loop or enter a block."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.gotos import Jump, gotos_of
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule

_CODE = "unstructured-flow"


def _entered(statement: ir.Stmt) -> str:
    kinds = {ir.Loop: "a loop", ir.If: "a branch of an `if`", ir.Switch: "a `switch`"}
    return next((name for kind, name in kinds.items() if isinstance(statement, kind)), "a block")


def _message(jump: Jump) -> str:
    if jump.enters:
        return f"`goto {jump.goto.label}` jumps {'back ' * jump.backward}into {_entered(jump.enters)}"
    return (
        f"`goto {jump.goto.label}` jumps backwards, and a loop made of jumps cannot be checked for parallelism or fused"
    )


def _check(subject: Subject) -> Iterator[Finding]:
    for jump in gotos_of(subject):
        if jump.label and jump.unstructured:
            yield Finding(_CODE, jump.goto.span, _message(jump), (Related(jump.label.span, "the label"),))


RULE = Rule(
    _CODE,
    Level.INFORMATION,
    """A `goto` jumps backwards, or into a block.

A loop that is made of jumps is invisible to the loop analysis. The quick fix rewrites the function without any `goto`:

```c
    i = 0;
top:
    if (i >= n) goto done;
    a[i] = 0;
    i++;
    goto top;
done:
```

becomes `for (i = 0; i < n; i++) { a[i] = 0; }`. A jump forwards and outwards, such as `goto cleanup`, is not reported,
though the same rewrite is offered there as a refactoring.""",
    _check,
)
