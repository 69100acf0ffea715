"""Writes a retimed loop as the fusion of its own statements, each with its delay."""

from contextlib import suppress
from dataclasses import replace

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.flow import parents
from fuselens.analysis.fusion.members import Member, member_at, site_at
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.refusal import Refused
from fuselens.analysis.retiming.loops import Retiming, retimings
from fuselens.analysis.storage.configuration import is_configurable
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import named
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import Assembly
from fuselens.rewrite.fusion.schedule import aligned_loop
from fuselens.rewrite.layout import layout


def writable_retimings(subject: Subject) -> list[tuple[Retiming, ir.Edit]]:
    return [(retiming, edit) for retiming, edit, hazard in _written(subject) if not hazard]


def hazardous_retimings(subject: Subject) -> list[tuple[Retiming, rounding.Hazard]]:
    return [(retiming, hazard) for retiming, _, hazard in _written(subject) if hazard]


@fact
def _written(subject: Subject) -> list[tuple[Retiming, ir.Edit, rounding.Hazard | None]]:
    """Few loops can be retimed at all, so writing the edit is an affordable way to know that it can be written."""
    found = []
    for retiming in retimings(subject) if subject.function.editable else ():
        with suppress(Refused):
            found.append((retiming, _edit(subject, retiming), rounding.of_retiming(subject, retiming.loop)))
    return found


def _edit(subject: Subject, retiming: Retiming) -> ir.Edit:
    whole = _as_member(subject, retiming.loop)
    spans = _spans(subject, whole, [statements for statements, _ in retiming.members])
    members = tuple(replace(whole, body=statements, body_span=spans[statements]) for statements, _ in retiming.members)
    return _shifted(subject, whole, members, tuple(delay for _, delay in retiming.members))


def peeled(subject: Subject, loop: ir.For, iterations: int) -> ir.Edit:
    """Takes the first iterations out where it can, as the loop would align with an empty one that starts so late."""
    whole = _as_member(subject, loop)
    idle = replace(whole, body=(), body_span=ir.Span(whole.body_span.end, whole.body_span.end))
    return _shifted(subject, whole, (whole, idle), (0, iterations))


def _shifted(subject: Subject, whole: Member, members: tuple[Member, ...], delays: tuple[int, ...]) -> ir.Edit:
    text = layout(subject)
    plan = Plan(function_model(subject), members, (ZERO,) * len(members), delays, whole.site.statements)
    # A peeled copy of a test on the index would compare constants, and guard code that never runs.
    tests = (branch.test for branch in ir.find(ir.If, *whole.body))
    code = aligned_loop(subject, plan, peels=not any(_tests_index(test, whole.index) for test in tests))
    if code is None:
        raise Refused("the loop's header cannot be shifted")
    span = Assembly(subject, plan).span
    loose = [
        line for comment in text.comments_in(span) if not whole.body_span.covers(comment) for line in text.cut(comment)
    ]
    holder = parents(subject)[whole.loop]
    if isinstance(holder, ir.Block) and not holder.braced and subject.function.language is ir.Language.C:
        return text.replace(span, dialect(subject).scope([*loose, *code]))
    return text.replace(span, [*loose, *code])


def _tests_index(test: ir.Expr, index: ir.Symbol) -> bool:
    return index in named(test) - named(*ir.find(ir.Index, test))


def _as_member(subject: Subject, loop: ir.For) -> Member:
    block = parents(subject)[loop]
    site = site_at(block, block.statements.index(loop)) if isinstance(block, ir.Block) else None
    whole = member_at(subject, function_model(subject), site) if site else Refused("a macro hides the loop")
    if isinstance(whole, Refused):
        raise whole
    if whole.setup or whole.trailer or not (loop.init and loop.step):
        raise Refused("the loop's header does more than count")
    if is_configurable(subject, loop.span):
        raise Refused("another configuration may put other code in the loop")
    if any(statement.origin in (ir.Origin.HIDDEN, ir.Origin.ARGUMENT) for statement in whole.body):
        raise Refused("a macro hides where the statements part")
    return whole


def _spans(subject: Subject, whole: Member, groups: list[tuple[ir.Stmt, ...]]) -> dict[tuple[ir.Stmt, ...], ir.Span]:
    """The body's text cut into one piece for each group, so that every comment goes with one of them."""
    source, spans, start = subject.function.text, {}, whole.body_span.start
    for group in sorted(groups, key=lambda group: group[0].span):
        is_last = group[-1] is whole.body[-1]
        end = whole.body_span.end if is_last else layout(subject).with_trailing_comments(group[-1].span).end
        spans[group] = ir.Span(min(group[0].span.start, end - len(source[start:end].lstrip(" \t\r\n\f;"))), end)
        start = end
    return spans
