"""`uninitialised-read`."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.analysis.storage.unset import UnsetRead, unset_reads
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule

_CODE = "uninitialised-read"


def _check(subject: Subject) -> Iterator[Finding]:
    seen = set()
    for read in unset_reads(subject):
        variable, span = read.variable, read.mention.place.span
        if span not in seen:
            seen.add(span)
            declared = (Related(variable.span, f"`{variable.name}` is declared here"),) if variable.declarator else ()
            yield Finding(_CODE, span, _message(subject, read), declared)


def _message(subject: Subject, read: UnsetRead) -> str:
    name = read.variable.name
    if read.element is not None:
        element = f"`{name}{''.join(f'[{at}]' for at in read.element)}`" if read.element else f"an element of `{name}`"
        return f"This reads {element}, which nothing has set"
    cause = "before it is set" if any(m.writes or m.points for m in read.variable.mentions) else "but never set"
    in_pseudocode = subject.function.language is ir.Language.PSEUDOCODE
    return f"`{name}` is read {cause}{': this fetch has no preimage' * in_pseudocode}"


RULE = Rule(
    _CODE,
    Level.WARNING,
    """A local variable or array element is read where nothing can have set it.

Set it first. Only certain faults are reported: a read that is right on some path is not, since the program may take no
other path. See [sharing](sharing.md).

```c
double sum;
for (int i = 0; i < n; i++)
  sum += x[i]; /* `sum` is read before it is set */
```
""",
    _check,
)
