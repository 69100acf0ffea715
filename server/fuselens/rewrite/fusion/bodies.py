"""The text of a member's body, with another value in the place of its index."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.naming import declares_more, named_otherwise
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.frame import is_bulky
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.labels import labels_in, loop_hints, without
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Offset, refusal_to_replace, substitute


def index_edits(
    subject: Subject, member: Member, parts: Sequence[ir.Node], value: Offset, exact_type: Offset | None = None
) -> list[ir.Edit]:
    index = member.index
    if value == Offset(index.name):
        return []
    if refusal := refusal_to_substitute(subject, member):
        raise refusal
    return substitute(subject, parts, index, value, exact_type)


@fact
def refusal_to_substitute(subject: Subject, member: Member) -> Refused | None:
    function, index, span = subject.function, member.index, member.body_span
    header = [member.move] if function.language is ir.Language.C else []
    parts = (*member.body, *member.trailer, *header)
    uses = [name for part in parts for name in nodes_of(subject, ir.Name, within=part) if name.symbol is index]
    if refusal := next(filter(None, (refusal_to_replace(subject, name) for name in uses)), None):
        return refusal
    if index in addressed(subject):
        return Refused(f"the address of `{index.name}` is taken", member.loop.header)
    if index.name in named_otherwise(subject, span):
        return Refused(f"a macro uses `{index.name}` in another configuration", member.loop.header)
    if index.obscured:
        known = {name.span.start for name in uses}
        for word in re.compile(rf"\b{re.escape(index.name)}\b").finditer(function.text, *span):
            if word.start() not in known and not any(comment.holds(word.start()) for comment in function.comments):
                return Refused(f"a macro drops or quotes `{index.name}`", ir.Span(*word.span()))
    pragmas = (s for one in member.body for s in nodes_of(subject, ir.Pragma, within=one) if index in s.symbols)
    return next((Refused(f"a pragma names `{index.name}`", pragma.line) for pragma in pragmas), None)


def declarators_in(subject: Subject, member: Member) -> list[ir.Declarator]:
    return [found for statement in member.body for found in nodes_of(subject, ir.Declarator, within=statement)]


def refusal_to_copy(subject: Subject, member: Member) -> Refused | None:
    for declarator in declarators_in(subject, member):
        if declarator.symbol.storage is ir.Storage.STATIC_LOCAL:
            return Refused(f"a copy of the body would have its own static `{declarator.symbol.name}`", declarator.span)
    return None


def declares(member: Member) -> bool:
    return any(isinstance(statement, ir.Declare) for statement in member.body)


def leaks_into(subject: Subject, member: Member, others: Sequence[Member]) -> bool:
    """A declaration at the top of its body would capture or clash with a name of the others."""
    declarations = [statement for statement in member.body if isinstance(statement, ir.Declare)]
    names = {declarator.symbol.name for declaration in declarations for declarator in declaration.declarators}
    untracked = any(declares_more(subject, declaration) for declaration in declarations)
    return bool(others) and (untracked or any(names & (other.names | {other.index.name}) for other in others))


def would_add_up(subject: Subject, member: Member, others: Sequence[Member]) -> bool:
    """Outside a block of its own, its large arrays would no longer give their stack to the others' arrays."""
    own = [one for statement in member.body if isinstance(statement, ir.Declare) for one in statement.declarators]
    if not (own and is_bulky(subject, own)):
        return False
    return any(not ir.is_scalar(one.symbol.type) for other in others for one in declarators_in(subject, other))


def body_of(
    subject: Subject,
    member: Member,
    value: Offset,
    exact_type: Offset | None = None,
    *,
    copy: bool,
    last: bool = False,
    dropped: Sequence[ir.Pragma] | None = None,
) -> Code:
    """A `copy` has no comments or labels. Unless the body is the `last` thing in a loop, its `continue` gets a loop to
    end. By default it is for no loop, and all its hints to one are `dropped`."""
    text, writer = layout(subject), dialect(subject)
    edits = index_edits(subject, member, (*member.body, *member.trailer), value, exact_type)
    if copy and (refusal := refusal_to_copy(subject, member)):
        raise refusal
    labels = labels_in(subject, member.body)
    markers = [*(loop_hints(member) if dropped is None else dropped), *(labels if copy else ())]
    code = _statements(subject, member, edits, copy, markers)
    if labels and labels[-1] is member.body[-1] and not copy:
        code = [*code, ";"]
    continues = any(isinstance(jump, ir.Continue) for one in member.body for jump in jumps(subject).leaving(one))
    if continues and (member.trailer or not last):
        code = writer.do_while(code, writer.false, writer.true)
    elif member.trailer and declares(member):
        code = writer.scope(code)
    return code + [line for part in member.trailer for line in as_statement(subject, text.cut(part.span, edits))]


def without_comments(subject: Subject, span: ir.Span) -> list[ir.Edit]:
    """Edits that drop each comment, with the blanks before it unless they are the line's indentation."""
    text, source, edits = layout(subject), subject.function.text, []
    for start, end in text.comments_in(span):
        first = start if text.starts_line(start) else max(span.start, len(source[:start].rstrip(" \t")))
        edits.append(ir.Edit(ir.Span(first, end), "" if source[end : end + 1] in " \t\r\n;,)]" else " "))
    return edits


def as_statement(subject: Subject, expression: Code) -> Code:
    return [*expression[:-1], *dialect(subject).statement(expression[-1])]


def _column(subject: Subject, member: Member) -> int:
    """Labels and pragmas on lines of their own often stand in the margin."""
    text = layout(subject)
    first = next((one for one in member.body if not isinstance(one, ir.Label | ir.Pragma)), member.body[0])
    start = min(one.span.start for one in member.body if text.same_line(one.span.start, first.span.start))
    return text.column(start) + (0 if text.starts_line(start) else text.step)


def _statements(subject: Subject, member: Member, edits: list[ir.Edit], copy: bool, markers: list[ir.Stmt]) -> Code:
    text, span = layout(subject), member.body_span
    if all(isinstance(statement, ir.Empty) and statement.origin is ir.Origin.WRITTEN for statement in member.body):
        return [] if copy else [line for comment in text.comments_in(span) for line in text.cut(comment)]
    first = member.body[0].span.start
    column = _column(subject, member)
    if copy:
        kept = [edit for edit in edits if not any(edit.span.overlaps(comment) for comment in text.comments_in(span))]
        edits = kept + without_comments(subject, span)
        span = ir.Span(first, member.body[-1].span.end)
    for gone in without(subject, markers):
        gone = ir.Edit(ir.Span(gone.span.start, min(gone.span.end, span.end)), "" if copy else gone.text)
        edits = [gone, *(edit for edit in edits if not gone.span.covers(edit.span))]
    code = text.cut(span, edits, column)
    if span.start < first and text.starts_line(span.start):
        code[0] = " " * (text.column(span.start) - column) + code[0]
    return [line.rstrip() if line != line.rstrip() else line for line in code if line.strip()] if copy else code
