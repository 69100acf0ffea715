"""What keeps a function from being structured."""

import re

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.gotos import gotos_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import nodes, returns_twice
from fuselens.rewrite.draft.written import bare_text

MOST_GOTOS = 500

_JUMP_WORD = re.compile(r"\b(?:goto|break|continue|case|default)\b|^\s*\w+\s*:", re.MULTILINE)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)
_DEFINITION = re.compile(
    r"^[ \t]*#[ \t]*(?:define|undef|include)|(?:^|[;{}])[ \t]*(?!return\b|else\b)[A-Za-z_]\w*[ \t*]+[A-Za-z_]",
    re.MULTILINE,
)
_COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def require_plain_jumps(subject: Subject) -> None:
    function, found = subject.function, gotos_of(subject)
    if len(found) > MOST_GOTOS:
        raise Refused(f"the function has {len(found)} `goto`s, and the limit is {MOST_GOTOS}")
    if returns_twice(subject):
        raise Refused("the function calls `setjmp` or its like, so control can come back from any later call")
    for jump in found:
        text = ir.excerpt(function, jump.goto.span)
        if jump.goto.label is None:
            raise Refused(f"the computed goto `{text}` may lead to any label", jump.goto.span)
        if jump.label is None:
            raise Refused(f"the label of `{text}` is not in sight", jump.goto.span)
        for part in (jump.goto, jump.label):
            if part.origin is not ir.Origin.WRITTEN:
                raise Refused(f"the macro in `{ir.excerpt(function, part.span)}` hides a jump or a label", part.span)
    names = [statement.name for statement in statements(subject) if isinstance(statement, ir.Label)]
    if len(set(names)) < len(names):
        raise Refused("two labels have one name")
    _require_nothing_opaque(subject, {jump.goto.label or "" for jump in found})


def _require_nothing_opaque(subject: Subject, labels: set[str]) -> None:
    function = subject.function
    for node in nodes(subject):
        if isinstance(node, ir.Opaque | ir.OpaqueExpr):
            words = set(re.findall(r"\w+", bare_text(subject)[node.span.start : node.span.end]))
            if (isinstance(node, ir.Opaque) and node.jumps) or words & (labels | {"goto", "break", "continue"}):
                raise Refused(f"`{ir.excerpt(function, node.span)}` may hide a jump: {node.cause}", node.span)
        elif isinstance(node, ir.Name) and node.symbol.storage is ir.Storage.UNDECLARED and node.symbol.name in labels:
            raise Refused(f"`{node.symbol.name}` is passed to what may be a macro that jumps to it", node.span)


def conditional_regions(subject: Subject) -> list[ir.Span]:
    """Each outermost `#if` to its `#endif`, and each other directive. None may have a say in the structuring."""
    function = subject.function
    regions: list[ir.Span] = []
    depth = 0
    for span in sorted(function.directives):
        if not function.body.span.covers(span):
            continue
        text = function.text_of(span)
        if jump := _JUMP_WORD.search(_COMMENT_OR_STRING.sub("", text)):
            raise Refused(f"code that the preprocessor leaves out holds `{jump[0].strip()}`", span)
        start = regions.pop().start if depth > 0 else span.start + len(text) - len(text.lstrip())
        regions.append(ir.Span(start, span.start + len(text.rstrip())))
        depth += sum(1 if word == "if" else -1 for word in _CONDITIONAL.findall(text))
    if depth:
        raise Refused("an `#if` reaches beyond the function", regions[-1])
    _require_no_late_definitions(subject, regions)
    return [_with_owned_statement(subject, region) for region in regions]


def _with_owned_statement(subject: Subject, region: ir.Span) -> ir.Span:
    """A pragma under an `#if` has to stay with the statement after it."""
    has_pragma = re.search(r"#\s*pragma[^\n]*\n\s*#\s*endif", subject.function.text_of(region))
    following = re.compile(r"\s*[\w{]").match(bare_text(subject), region.end) if has_pragma else None
    return ir.Span(region.start, following.end()) if following else region


def _require_no_late_definitions(subject: Subject, regions: list[ir.Span]) -> None:
    """Code may move about and get new braces from the first statement with a jump or label on."""
    function = subject.function
    first = min(min(jump.goto.span.start, (jump.label or jump.goto).span.start) for jump in gotos_of(subject))
    fixed = next((s.span.start for s in function.body.statements if s.span.holds(first)), first)
    for region in regions:
        if region.end > fixed and _DEFINITION.search(_COMMENT_OR_STRING.sub("", function.text_of(region))):
            raise Refused("a directive among the jumps defines or declares something that must not move", region)
