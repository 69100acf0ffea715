"""Where the idle labels and the `#pragma HLS` lines of fused loops end up."""

import re
from collections.abc import Iterable, Sequence

from fuselens import ir
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.rewrite.draft.written import bare_text
from fuselens.rewrite.layout import Code, layout

_LOOP_START = re.compile(r"( *)(?:for\s*\(|#\s*pragma\s+(?!HLS\b))")
_LOOP_HINT = re.compile(r"(?i)HLS\s+(?:pipeline|unroll|loop_\w+|latency|dependence|performance)\b")


def without(subject: Subject, markers: Iterable[ir.Stmt]) -> list[ir.Edit]:
    """Edits that drop labels or pragmas, each with the blanks after it. Comments stay."""
    source, edits = subject.function.text, []
    for marker in markers:
        comments = [subject.function.text_of(comment) + " " for comment in layout(subject).comments_in(marker.span)]
        end = len(source) - len(source[marker.span.end :].lstrip())
        if isinstance(marker, ir.Label) or not comments:
            edits.append(ir.Edit(ir.Span(marker.span.start, end), "".join(comments)))
    return edits


def labels_in(subject: Subject, statements: Iterable[ir.Stmt]) -> list[ir.Label]:
    """A copy of the statements must not define these again."""
    if subject.function.language is not ir.Language.C:
        return []
    return [label for statement in statements for label in nodes_of(subject, ir.Label, within=statement)]


def loop_hints(member: Member) -> list[ir.Pragma]:
    """Outside a loop, these would apply to whatever holds them."""
    pragmas = (one for one in member.body[:-1] if isinstance(one, ir.Pragma) and one.origin is ir.Origin.WRITTEN)
    return [pragma for pragma in pragmas if _LOOP_HINT.match(pragma.text)]


def repeated_hints(member: Member, earlier: Iterable[Member]) -> list[ir.Pragma]:
    given = [pragma.text.lower().split() for other in earlier for pragma in loop_hints(other)]
    return [pragma for pragma in loop_hints(member) if pragma.text.lower().split() in given]


def labelled(subject: Subject, labels: Sequence[ir.Label], loop: ir.Stmt, code: Code) -> Code:
    """The code with the labels of `loop` on its first loop, set out as they were."""
    if not labels:
        return code
    text, names = layout(subject), " ".join(_spelled(subject, label) for label in labels)
    starts = [(at, found) for at, line in enumerate(code) if (found := _LOOP_START.match(line))]
    at, start = next(pair for pair in starts if isinstance(loop, ir.Pragma) or "#" not in pair[1][0])
    if text.same_line(labels[-1].span.start, loop.span.start):
        return [*code[:at], f"{start[1]}{names} {code[at].lstrip()}", *code[at + 1 :]]
    is_in_margin = labels[0].span.start == text.line_start(labels[0].span.start)
    return [*code[:at], text.pinned(names) if is_in_margin else start[1] + names, *code[at:]]


def _spelled(subject: Subject, label: ir.Label) -> str:
    """With its attribute, if it has one."""
    attribute = bare_text(subject)[label.span.start : label.span.end].partition(":")[2]
    return " ".join([f"{label.name}:", *attribute.split()])
