"""Whether an innermost loop can run in the lanes of a vector, on the hover of its header."""

from fuselens import ir
from fuselens.analysis.cost.estimate import kernels
from fuselens.analysis.cost.machine import machine_of
from fuselens.analysis.cost.work import work_of
from fuselens.analysis.memory.access import WORLD
from fuselens.analysis.motion.written import quote
from fuselens.analysis.nests.nest import nest_at
from fuselens.analysis.polyhedral.wording import describe
from fuselens.analysis.refusal import Refused
from fuselens.analysis.sharing.selections import CHOSEN
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.verdicts import Kind, Verdict, verdict
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hover
from fuselens.transform.nests.offers import written_loops
from fuselens.transform.nests.wording import stride_of


def _hover(subject: Subject, offset: int) -> Hover | None:
    function = subject.function
    loop = next((loop for loop in written_loops(subject) if loop.header.holds(offset)), None)
    if not loop or function.language is not ir.Language.C or nodes_of(subject, ir.Loop, within=loop.body):
        return None
    text = _sentence(subject, loop) if machine_of(function.target).vector_bytes else ""
    return Hover(loop.header, markdown.prose(text)) if text else None


def _sentence(subject: Subject, loop: ir.For) -> str:
    function, found, nest = subject.function, verdict(subject, loop), nest_at(subject, loop)
    if found.kind is Kind.CARRIED and (dependence := found.dependence):
        if dependence.source.location.region.roots == WORLD:
            return "It cannot vectorise, for the same reason."
        waits = dependence.kind == "flow" and found.distance == 1 and dependence.source.order > dependence.sink.order
        source = describe(function, dependence.source)
        if waits:
            return f"It cannot vectorise: each iteration waits for {source}."
        return f"It can vectorise only as far as the dependence through {source} keeps its order."
    if found.kind not in (Kind.PARALLEL, Kind.REDUCTION):
        return "It cannot be shown to vectorise, for the same reason."
    if copied := _copied_for_lanes(function, found):
        return f"It can vectorise only if each lane has its own `{copied}`."
    condition = " under the same condition" * bool(found.assumptions)
    if isinstance(nest, Refused):
        return f"Its dependences let it vectorise{condition}."
    if floats := [one.target for one in found.reductions if isinstance(one.target.type, ir.FloatType)]:
        name = ir.excerpt(function, floats[0].span)
        return f"It can vectorise only by accumulating `{name}` in another order, which may change the result."
    kernel = kernels(nest, nest.tree)[0]
    if obstacle := next(filter(None, (work_of(subject, nest, leaf).obstacle for leaf in nest.leaves)), None):
        return f"Its dependences let it vectorise, but {quote(subject, obstacle)} may stop a compiler."
    if kernel.strided:
        return f"Vectors gain it little: it {stride_of(nest, kernel, kernel.strided)}."
    return f"It can vectorise{condition}{f', in {kernel.lanes:.0f} lanes' * (kernel.lanes >= 2)}."


def _copied_for_lanes(function: ir.Function, found: Verdict) -> str:
    """Something that iterations share, other than a plain accumulator."""
    for one in found.reductions:
        if one.operator == CHOSEN or any(access.location.depth >= access.depth for access in one.accesses):
            return ir.excerpt(function, one.target.span)
    return next((area.name for area in found.work_areas), "")


ANNOTATOR = Annotator(order=6, hover=_hover)
