"""Removes statements and declarators, and adds declarators. Comments stay."""

import re
from collections.abc import Collection
from itertools import pairwise

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.storage.hosting import why_not_edited
from fuselens.analysis.subject import Subject
from fuselens.rewrite.layout import layout

_LAST_LINE_END = re.compile(r"(?:\r\n|\r|\n)[ \t]*(?=[^\r\n]*\Z)")


def declaration(subject: Subject, declarator: ir.Declarator) -> ir.Declare:
    statement = parents(subject)[declarator]
    assert isinstance(statement, ir.Declare)
    return statement


def is_editable(subject: Subject, declarator: ir.Declarator) -> bool:
    """It and its neighbours are typed out, and its declaration defines no type that would go with it."""
    return not why_not_edited(subject, declarator)


def declare_beside(declarator: ir.Declarator, text: str) -> ir.Edit:
    """Adds `text`, such as `t2` or `*rows[3]`, to the same declaration, so that it has the same specifiers."""
    return ir.Edit(ir.Span(declarator.span.end, declarator.span.end), f", {text}")


def erase(subject: Subject, span: ir.Span) -> ir.Edit:
    """Removes the code in `span`. Its comments keep their own lines."""
    text, kept, done = subject.function.text, "", span.start
    for comment in layout(subject).comments_in(span):
        line_end = _LAST_LINE_END.search(text[done : comment.start])
        kept += (line_end[0] if line_end else " ") + text[comment.start : comment.end]
        done = comment.end
    if kept:
        line_end = _LAST_LINE_END.search(text[done : span.end])
        kept += line_end[0] if line_end else " "
    return ir.Edit(span, kept.lstrip(" ") if text[span.start - 1] in " \t" else kept)


def remove(subject: Subject, nodes: Collection[ir.Stmt | ir.Declarator]) -> list[ir.Edit]:
    """Edits that remove statements, and declarators for which `is_editable` holds. None may lie within another."""
    doomed = set(nodes)
    edits: list[ir.Edit] = []
    for statement in {declaration(subject, node) for node in nodes if isinstance(node, ir.Declarator)}:
        if doomed.issuperset(statement.declarators):
            doomed.add(statement)
        else:
            edits += _thin_out(subject, statement, doomed)
    whole = [node for node in doomed if isinstance(node, ir.Stmt)]
    for holder in {parents(subject)[statement] for statement in whole}:
        edits += _remove_from(subject, holder, doomed)
    return sorted(edits)


def _thin_out(subject: Subject, statement: ir.Declare, doomed: Collection[ir.Node]) -> list[ir.Edit]:
    parts, text = statement.declarators, subject.function.text
    last = max(place for place, part in enumerate(parts) if part not in doomed)
    edits = [
        erase(subject, ir.Span(part.span.start, following.span.start))
        for part, following in pairwise(parts[: last + 1])
        if part in doomed
    ]
    if last + 1 < len(parts):
        tail = erase(subject, ir.Span(parts[last].span.end, statement.span.end))
        ending = ";" if text[statement.span.end - 1] == ";" else ""
        ends_line = ir.LINE_END.match(text, statement.span.end)
        edits.append(ir.Edit(tail.span, ending + (tail.text.rstrip() if ends_line else tail.text)))
    return edits


def _remove_from(subject: Subject, holder: ir.Node, doomed: Collection[ir.Node]) -> list[ir.Edit]:
    siblings = ir.children(holder)
    if not isinstance(holder, ir.Block):
        return [erase(subject, sibling.span) for sibling in siblings if sibling in doomed]
    edits: list[ir.Edit] = []
    place = 0
    while place < len(siblings):
        end = place
        while end < len(siblings) and siblings[end] in doomed:
            end += 1
        run = [sibling.span for sibling in siblings[place:end]]
        if run and (filler := _filler(subject, holder, place, end)):
            edits.append(ir.Edit(run[0], erase(subject, run[0]).text + filler))
            run.pop(0)
        edits += [_delete(subject, span) for span in _joined_by_line(subject, run)]
        place = end + 1
    return edits


def _filler(subject: Subject, block: ir.Block, start: int, end: int) -> str:
    """What must stand in for `block.statements[start:end]`: in C, a body and a label each need a statement."""
    if subject.function.language is not ir.Language.C:
        return ""
    follower = block.statements[end] if end < len(block.statements) else None
    if start and isinstance(block.statements[start - 1], ir.Label | ir.Case):
        return ";" if follower is None or isinstance(follower, ir.Declare | ir.Empty | ir.Pragma) else ""
    return "" if block.braced or follower else "{}"


def _joined_by_line(subject: Subject, spans: list[ir.Span]) -> list[ir.Span]:
    joined: list[ir.Span] = []
    for span in spans:
        if joined and not subject.function.text[joined[-1].end : span.start].strip(" \t;"):
            span = ir.Span(joined.pop().start, span.end)
        joined.append(span)
    return joined


def _delete(subject: Subject, span: ir.Span) -> ir.Edit:
    text = subject.function.text
    if subject.function.language is ir.Language.PSEUDOCODE and (
        separator := re.compile(r"[ \t]*;").match(text, span.end)
    ):
        span = ir.Span(span.start, separator.end())
    erased = erase(subject, span)
    if not erased.text:
        return layout(subject).delete(span)
    return ir.Edit(span, erased.text.rstrip()) if ir.LINE_END.match(text, span.end) else erased
