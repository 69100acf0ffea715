"""The parts of a function that another configuration of the preprocessor may change."""

import re

from fuselens import ir
from fuselens.analysis.subject import Subject, fact

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*")
_COMMENT_OR_STRING = re.compile(r"(?s)/\*.*?\*/|//[^\r\n]*|'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^\"\\\n])*\"")
_FAR_REACHING = re.compile(r"#\s*(?:undef|include|pragma\s+(?:omp|acc))\b")
_JUMP = re.compile(r"\b(?:goto|return|break|continue|case|default|exit|abort)\b|^\s*else\b|(?m:^\s*\w+\s*:)")


@fact
def code_of(subject: Subject) -> str:
    """The function's text with blanks in place of its comments and strings, those of inactive branches too."""
    return _COMMENT_OR_STRING.sub(lambda found: " " * len(found[0]), subject.function.text)


@fact
def directive_groups(subject: Subject) -> list[ir.Span]:
    """Each outermost `#if` up to its `#endif`, and each other directive but a pragma."""
    if not subject.function.directives:
        return []
    groups, depth, start = [], 0, 0
    for line in _DIRECTIVE.finditer(code_of(subject)):
        if line[1] != "pragma":
            start = start if depth else line.start()
            depth = max(0, depth + line[1].startswith("if") - (line[1] == "endif"))
            if not depth:
                groups.append(ir.Span(start, line.end()))
    return [*groups, ir.Span(start, len(subject.function.text))] if depth else groups


def is_self_contained(subject: Subject, group: ir.Span) -> bool:
    """Each branch holds whole statements, none of which jumps or starts threads, and no macro changes its meaning."""
    code = code_of(subject)
    inside = code[group.start : group.end]
    branches = _DIRECTIVE.sub("\0", inside).split("\0")
    return (
        not _FAR_REACHING.search(inside)
        and _DIRECTIVE.sub("", code[: group.start]).rstrip().endswith((";", "{", "}", ":"))
        and all(
            not _JUMP.search(branch) and branch.count("{") == branch.count("}") and branch.rstrip()[-1:] in ";}"
            for branch in branches
        )
    )
