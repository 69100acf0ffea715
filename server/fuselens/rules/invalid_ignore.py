"""Reported by the workspace, which reads the comments."""

from fuselens.rules.rule import Level, Rule

RULE = Rule(
    code="invalid-ignore",
    default_level=Level.WARNING,
    documentation="""\
A `fuselens: ignore` comment that names an unknown code, or none.

It silences nothing. The message gives the nearest code; several go in one pair of brackets, with commas between them.

```c
// fuselens: ignore[fusible-loops]
```
""",
)
