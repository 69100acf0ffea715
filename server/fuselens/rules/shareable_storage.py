"""`shareable-storage`."""

from collections.abc import Iterator

from fuselens.analysis.storage.packing import Cell
from fuselens.analysis.storage.savings import listed, savings
from fuselens.analysis.subject import Subject
from fuselens.rules.rule import Finding, Level, Related, Rule

_CODE = "shareable-storage"


def _check(subject: Subject) -> Iterator[Finding]:
    for saving in savings(subject):
        if not saving.worthwhile:
            continue
        plan, first = saving.plan, saving.members[0]
        if not isinstance(plan, Cell):
            yield Finding(
                _CODE, first.span, f"Reusing the cells that are not fetched again saves storage: {saving.figures}"
            )
            continue
        guests = [member for member in saving.members if member is not plan.host]
        verb = f"{'is' if len(guests) == 1 else 'are'} never in use at the same time as"
        means = "share a union with it" if plan.is_union else "use its storage"
        message = f"{listed(guests)} {verb} `{plan.host.name}`, and can {means}: {saving.figures}"
        related = tuple(Related(member.span, f"`{member.name}` is declared here") for member in saving.members[1:])
        yield Finding(_CODE, first.span, message, related)


RULE = Rule(
    _CODE,
    Level.INFORMATION,
    """Variables that are never in use at the same time can use the same storage.

Compilers give every array of one block its own stack space, however short its life. The `share` quick fix moves the
smaller arrays into the largest, side by side where they are live together. Arrays of other shapes go into a union.
It is reported only where the compiled frame loses at least 256 bytes. In pseudocode the fix also renames scalars to
the fewest cells. See [sharing](sharing.md).

```c
float first[N], second[N]; /* `second` can use the storage of `first` */
fill(first);
use(first);
fill(second);
use(second);
```
""",
    _check,
)
