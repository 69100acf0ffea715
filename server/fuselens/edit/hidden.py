"""Refuses to touch text that a macro or a preprocessor line hides. `Draft` asks these, so that no rewrite has to."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.motion.names import named_otherwise
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import bare_text, nodes_of


def hidden_by_macro(function: ir.Function, node: ir.Node) -> Refused:
    if function.language is ir.Language.PSEUDOCODE:
        return Refused(f"`{ir.excerpt(function, node.span)}` cannot be taken apart as it is written", node.span)
    return Refused(f"a macro hides part of `{ir.excerpt(function, node.span)}`", node.span)


def require_visible(function: ir.Function, node: ir.Node) -> None:
    """The node's text is just this node, so it can be copied or replaced whole."""
    if node.origin is ir.Origin.HIDDEN:
        raise hidden_by_macro(function, node)


def require_written(function: ir.Function, node: ir.Node) -> None:
    """The node's keywords and punctuation are the user's own, so it can be taken apart."""
    if node.origin is not ir.Origin.WRITTEN:
        raise hidden_by_macro(function, node)


def require_separable(subject: Subject, run: Sequence[ir.Stmt]) -> None:
    """The text of these neighbouring statements holds no part of any other statement."""
    first, last, block = run[0], run[-1], parents(subject).get(run[0])
    siblings = block.statements if isinstance(block, ir.Block) else list(run)
    start = siblings.index(first)
    outside = [*siblings[max(start - 1, 0) : start], *siblings[start + len(run) : start + len(run) + 1]]
    is_in_own_braces = isinstance(block, ir.Block) and block.braced and block.origin is ir.Origin.WRITTEN
    for end in (first, last):
        is_in_a_macro = end.origin is ir.Origin.ARGUMENT or (end.origin is ir.Origin.HIDDEN and not is_in_own_braces)
        if is_in_a_macro or any(other.span.overlaps(end.span) for other in outside):
            raise hidden_by_macro(subject.function, end)


def require_own_text(subject: Subject, run: Sequence[ir.Stmt]) -> None:
    """As `require_separable`, for a copy. A whole body may be one macro call, braces and all."""
    block = parents(subject)[run[0]]
    owner = parents(subject).get(block)
    is_whole_body = isinstance(block, ir.Block) and len(run) == len(block.statements)
    if is_whole_body and isinstance(owner, ir.Loop) and all(one.origin is ir.Origin.HIDDEN for one in run):
        require_written(subject.function, owner)
        require_separable(subject, [owner])
    else:
        require_separable(subject, run)


def require_no_directive(subject: Subject, span: ir.Span) -> None:
    directives = _directives(subject)
    place = bisect_left(directives, (span.end, 0))
    if place and directives[place - 1].end > span.start:
        raise directive_in_the_way(directives[place - 1])


def require_no_directive_near(subject: Subject, span: ir.Span) -> None:
    """Refuses a directive in the span or next to it, where it may hold a pragma or more of the block."""
    if _directives(subject):
        bare = bare_text(subject)
        start, end = len(bare[: span.start].rstrip()) - 1, len(bare) - len(bare[span.end :].lstrip()) + 1
        require_no_directive(subject, ir.Span(start, end))


def directive_in_the_way(directive: ir.Span) -> Refused:
    return Refused("a preprocessor line is in the way", directive)


@fact
def _directives(subject: Subject) -> list[ir.Span]:
    return sorted(subject.function.directives)


def uses_in_sight(subject: Subject, roots: Sequence[ir.Node], symbol: ir.Symbol) -> list[ir.Name]:
    """The uses of a variable in some code. Raises `Refused` unless each of them can be given other text."""
    function, name = subject.function, symbol.name
    uses = [use for root in roots for use in nodes_of(subject, ir.Name, within=root) if use.symbol is symbol]
    for use in uses:
        if use.origin in (ir.Origin.HIDDEN, ir.Origin.MACRO):
            raise Refused(f"the macro in `{ir.excerpt(function, use.span)}` uses `{name}`", use.span)
    known = {use.span.start for use in uses}
    for root in roots:
        if name in named_otherwise(subject, root.span):
            raise Refused(f"a macro uses `{name}` in another configuration", root.span)
        words = (
            re.compile(rf"\b{re.escape(name)}\b").finditer(bare_text(subject), *root.span) if symbol.obscured else ()
        )
        if word := next((word for word in words if word.start() not in known), None):
            raise Refused(f"a macro drops or quotes `{name}`", ir.Span(*word.span()))
        if pragma := next((one for one in nodes_of(subject, ir.Pragma, within=root) if symbol in one.symbols), None):
            raise Refused(f"a pragma names `{name}`", pragma.line)
    return uses
