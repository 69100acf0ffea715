"""Shares a parallel loop among threads.

for (i = 0; i < n; i++) {              #pragma omp parallel for private(t) reduction(+:count)
  t = a[i] * a[i];               →     for (i = 0; i < n; i++) {
  count += t > 1;                        ...
}
"""

from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.flow import parents
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.memory.arithmetic import MIRRORED
from fuselens.analysis.parallel import Sharing, is_under_pragma, sharing
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, Verdict, verdicts
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import layout
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.rounding import despite
from fuselens.rewrite.substitute import Binding, copy_of

_TITLE = "Parallelise with OpenMP"


def offers(subject: Subject) -> Iterator[Offer]:
    for verdict in verdicts(subject) if subject.function.language is ir.Language.C else ():
        written = verdict.loop.origin is ir.Origin.WRITTEN
        if verdict.kind in (Kind.PARALLEL, Kind.REDUCTION) and written and not is_under_pragma(subject, verdict.loop):
            yield _offer(subject, verdict)


def _offer(subject: Subject, verdict: Verdict) -> Offer:
    try:
        shared = sharing(subject, verdict)
    except Refused as refusal:
        return Offer("parallelise", Safety.REFACTORING, _TITLE, verdict.loop.header, refusal=str(refusal))
    offer = Offer(
        "parallelise", Safety.REFACTORING, _TITLE, verdict.loop.header, partial(_build, subject, shared), rank=20
    )
    offer = offer.assuming([*filter(None, [verdict.condition]), *shared.assumptions])
    return despite(subject, rounding.of_parallelising(subject, verdict.loop), offer)


def _build(subject: Subject, shared: Sharing) -> Rewrite:
    text, writer, member = layout(subject), dialect(subject), shared.member
    loop, pragma = member.loop, " ".join(["#pragma omp parallel for", *shared.clauses])
    if not shared.needs_test:
        return Rewrite([text.insert_before(loop.span.start, [pragma])])
    # An empty loop would not set the index.
    first = writer.assign(member.index.name, copy_of(subject.function, member.start)) if shared.keeps_index else []
    block = parents(subject)[loop]
    is_braced = isinstance(block, ir.Block) and block.braced
    code = writer.if_(_first_test(subject, member), [pragma, *text.cut(loop.span)])
    return Rewrite([text.replace(loop.span, [*first, *code] if is_braced else writer.scope([*first, *code]))])


def _first_test(subject: Subject, member: Member) -> str:
    """Whether the loop runs at all."""
    function, counted, index = subject.function, member.range, member.index.type
    start = copy_of(function, member.start, Binding.SHIFT)
    is_small = (
        isinstance(member.start, ir.Literal) and member.start.value in range(128) and counted.start.number is not None
    )
    if member.start.type != index and not is_small:
        start = f"({index.spelling}){copy_of(function, member.start, Binding.PREFIX)}"
    return f"{copy_of(function, counted.bound, Binding.SHIFT)} {MIRRORED[counted.relation]} {start}"
