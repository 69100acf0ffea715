"""Shares a parallel loop among threads.

for (i = 0; i < n; i++) {              #pragma omp parallel for private(t) reduction(+:count)
  t = a[i] * a[i];               →     for (i = 0; i < n; i++) {
  count += t > 1;                        ...
}
"""

from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.parallel import Sharing, is_under_pragma, sharing
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, Verdict, verdicts
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import layout
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.substitute import copy_of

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
    assumed = ", and ".join([*filter(None, [verdict.condition]), *shared.assumptions]).replace("`", "")
    safety, title = (Safety.ASSUMING, f"{_TITLE}, assuming that {assumed}") if assumed else (Safety.REFACTORING, _TITLE)
    return Offer("parallelise", safety, title, verdict.loop.header, partial(_build, subject, shared), rank=20)


def _build(subject: Subject, shared: Sharing) -> Rewrite:
    text, writer, member = layout(subject), dialect(subject), shared.member
    pragma = " ".join(["#pragma omp parallel for", *shared.clauses])
    if not shared.keeps_index:
        return Rewrite([text.insert_before(member.loop.span.start, [pragma])])
    # An empty loop would not set the index.
    code = [*writer.assign(member.index.name, copy_of(subject.function, member.start)), pragma]
    block = parents(subject)[member.loop]
    if isinstance(block, ir.Block) and block.braced:
        return Rewrite([text.insert_before(member.loop.span.start, code)])
    return Rewrite([text.replace(member.loop.span, writer.scope([*code, *text.cut(member.loop.span)]))])
