"""Prints docs/diagnostics.md from the rules: `python -m fuselens.cli.reference > docs/diagnostics.md`."""

from fuselens.render.sarif import summary_of
from fuselens.rules.rule import Level, Rule, all_rules

_INTRODUCTION = """\
<!-- Generated from server/fuselens/rules by `python -m fuselens.cli.reference > docs/diagnostics.md`. -->
# Diagnostics

Each code's level is a [setting](settings.md#levels), and a [comment](settings.md#silencing-one-finding) silences one
finding. An editor shows a hint that is worth doing as information, so that its list of problems has it.

| Code | Default level | Says |
|---|---|---|"""


def reference() -> str:
    rules = all_rules()
    rows = [f"| [`{rule.code}`](#{rule.code}) | {_level(rule)} | {summary_of(rule)} |" for rule in rules]
    sections = [f"\n## {rule.code}\n\n{rule.documentation.strip()}" for rule in rules]
    return "\n".join([_INTRODUCTION, *rows, *sections]) + "\n"


def _level(rule: Rule) -> str:
    return rule.default_level.value if isinstance(rule.default_level, Level) else "by language; see below"


if __name__ == "__main__":
    print(reference(), end="")
