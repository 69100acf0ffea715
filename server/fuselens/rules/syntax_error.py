"""Reported by the pseudocode front end."""

from fuselens.rules.rule import Level, Rule

RULE = Rule(
    code="syntax-error",
    default_level=Level.ERROR,
    documentation="""\
Pseudocode that the grammar does not accept.

The message says what was expected. The rest of the file is still analysed, but a program with an error gets no fixes.
Errors in C are left to the compiler.

```
for i = 1, n
    a[i] = b[i] +
end for
```
""",
)
