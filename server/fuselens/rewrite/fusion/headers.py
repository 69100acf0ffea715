"""The header of a fused loop, and the pragma above it."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.fusion.copies import listed
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.openmp import directive_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.fusion.bodies import without_comments
from fuselens.rewrite.fusion.index import Index, own_index
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Offset, substitute

_AND_SO_ON = re.compile(r"[\s\d,]*[.…⋯][. ]*\s*,")
"""The middle of `1, 2, …, n`, which is true of one first value only."""


def renamed(subject: Subject, member: Member, part: ir.Expr | None, name: str) -> str:
    """A part of the member's header, on one line, with another name for its index."""
    assert part
    edits = [] if name == member.index.name else substitute(subject, part, member.index, Offset(name))
    edits += without_comments(subject, part.span)
    return " ".join(line.strip() for line in layout(subject).cut(part.span, edits))


def c_header(subject: Subject, member: Member, index: Index, start: str | None, test: str | None) -> str:
    """In the member's own spelling as far as it goes. An empty `start` leaves the initialiser out."""
    loop, text = member.loop, layout(subject)
    moved = member.range.moves_in_test
    whole = isinstance(loop, ir.For) and loop.init and (loop.step or moved) and not (member.setup or member.trailer)
    unchanged = start is None and test is None and index == own_index(subject, member)
    if whole and unchanged and text.same_line(*loop.header) and not text.comments_in(loop.header):
        return subject.function.text_of(loop.header)
    first = renamed(subject, member, member.start, index.name) if start is None else start
    equals = "=" if subject.function.text[member.start.span.start - 1] == "=" else " = "
    init = f"{index.declaration} {index.name}{equals}{first}".lstrip() if first else ""
    test = test or renamed(subject, member, loop.test, index.name)
    step = "" if moved else f" {renamed(subject, member, member.move, index.name)}"
    return f"for ({init}; {test};{step})"


def pseudocode_header(subject: Subject, member: Member, index: Index, start: str | None, last: str | None) -> str:
    loop, function = member.loop, subject.function
    if isinstance(loop, ir.For):
        header = function.text_of(loop.header)
        name = re.compile(rf"(?<=\s){re.escape(member.index.name)}\b").search(function.text, *loop.header)
        assert name
        changes = [(ir.Span(*name.span()), index.name), (member.start.span, start), (member.range.bound.span, last)]
        if start and (dots := _AND_SO_ON.match(function.text, member.start.span.end)):
            changes.append((ir.Span(*dots.span()), ","))
        edits = (ir.Edit(span.shifted(-loop.header.start), text) for span, text in changes if text)
        return ir.apply_edits(header, edits)
    assert last
    if member.range.step.number is None:
        raise Refused("the step of a `while` loop is not a number", loop.header)
    step = "" if member.range.step.number == 1 else f", {member.range.step}"
    return f"for {index.name} = {start or function.text_of(member.start.span)}, {last}{step}"


def pragma_of(subject: Subject, members: Sequence[Member]) -> Code:
    """The first loop's, with the others' data-sharing clauses, and `nowait` only if all have it."""
    pragmas = [member.site.pragma for member in members if member.site.pragma]
    if not pragmas:
        return []
    code = layout(subject).cut(pragmas[0].line)
    directives = [directive for pragma in pragmas if (directive := directive_of(pragma))]
    if not directives:
        return code
    missing: dict[tuple[str, str], list[str]] = {}
    for name, roles in {name: roles for directive in directives for name, roles in listed(directive).items()}.items():
        for role in sorted(roles) if name not in listed(directives[0]) else ():
            missing.setdefault(role, []).append(name)
    waits = not all(directive.arguments("nowait") for directive in directives)
    if not missing and not (waits and directives[0].arguments("nowait")):
        return code
    text = re.sub(r",?\s*\bnowait\b", "", pragmas[0].text) if waits else pragmas[0].text
    text += "".join(f" {clause}({modifier}{', '.join(names)})" for (clause, modifier), names in missing.items())
    comments = [subject.function.text_of(comment) for comment in layout(subject).comments_in(pragmas[0].line)]
    return [type(code[0])(" ".join([f"#pragma {text}", *comments]))]
