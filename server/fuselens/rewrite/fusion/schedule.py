"""Chooses how to write a plan: the plainest form whose arithmetic is provably safe."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import itemgetter

from fuselens import ir
from fuselens.analysis.fusion.bystanders import Bystander, Placement
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.aligned import Aligned
from fuselens.rewrite.fusion.assembly import Assembly
from fuselens.rewrite.fusion.ends import Prover, is_regular, limit_of
from fuselens.rewrite.fusion.headers import c_header, pragma_of, pseudocode_header
from fuselens.rewrite.fusion.index import indices_read_later, shared_index
from fuselens.rewrite.fusion.running import Running
from fuselens.rewrite.fusion.timeline import Timeline, shapes
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Binding, Offset, copy_of


def require_writable(subject: Subject, plan: Plan) -> None:
    """Usually far cheaper than writing it. What gets no fixes, such as a `postfix` block, need not be writable."""
    if subject.function.editable and isinstance(outcome(lambda: Running(subject, plan)), Refused):
        _written(subject, plan, best=False)


@fact
def fused_loop(subject: Subject, plan: Plan) -> Code:
    """The loop with its boundary code, less the statements that only move before or after it."""
    return [*Assembly(subject, plan).setup(), *_written(subject, plan, best=True)]


def _written(subject: Subject, plan: Plan, best: bool) -> Code:
    """Raises the refusal of the plainest form that applies."""
    forms: list[Callable[[], Code | None]] = [
        lambda: _in_step(subject, plan),
        lambda: aligned_loop(subject, plan, best=best),
        lambda: Running(subject, plan).write(),
    ]
    refusals = []
    for found in map(outcome, forms):
        if isinstance(found, Refused):
            refusals.append(found)
        elif found:
            return found
    raise refusals[0]


def schedule(subject: Subject, plan: Plan, wrap: Callable[[Code], Code] | None = None) -> ir.Edit:
    """`wrap` gets all the code that relies on the plan's assumptions."""
    assembly = Assembly(subject, plan)
    inside = relying(plan) if wrap else []
    outside = [one for one in plan.bystanders if one not in inside]
    core = [
        *assembly.moved(Placement.BEFORE, inside),
        *fused_loop(subject, plan),
        *assembly.moved(Placement.AFTER, inside),
    ]
    code = [*assembly.preamble(outside), *(wrap(core) if wrap else core), *assembly.moved(Placement.AFTER, outside)]
    return layout(subject).replace(
        assembly.span,
        code,
        layout(subject).column(plan.members[0].loop.span.start) if plan.members[0].site.pragma else None,
    )


def relying(plan: Plan) -> list[Bystander]:
    """The statements that stay with the loops if the assumptions fail: those whose move needs one, and all that
    would otherwise change places with them."""
    bystanders = plan.bystanders
    tied = [
        at for at, one in enumerate(bystanders) if one.assumptions or one.placement in (Placement.HEAD, Placement.TAIL)
    ]
    if plan.model.assumptions:
        tied = [
            at
            for at, one in enumerate(bystanders)
            if not isinstance(one.statement, ir.Declare | ir.Empty | ir.Label) or at in tied
        ]
    return [
        one
        for at, one in enumerate(bystanders)
        if tied and (at >= tied[0] if one.placement is Placement.BEFORE else at <= tied[-1])
    ]


def _require_safe_headers(plan: Plan) -> None:
    """The header of a loop under an `if` now runs even where that is false, so it must not fault or run away."""
    always = [member for member in plan.members if not member.site.condition]
    evaluated = [part for member in always for part in (member.start, member.range.bound)]
    for member in plan.members:
        if not member.site.condition:
            continue
        counted = member.range
        for part in (member.start, counted.bound):
            if not (_is_a_sum(part) or any(ir.same_expression(part, other) for other in evaluated)):
                raise Refused("a bound may be valid only under its `if`", part.span)
        ends = counted.step.number and counted.relation != "!=" and not counted.modular
        if not ends or all((member.trips - other.trips).number is None for other in always or plan.members[:1]):
            raise Refused("a loop's range may make sense only under its `if`", member.loop.header)


def _is_a_sum(part: ir.Expr) -> bool:
    return all(isinstance(n, ir.Name | ir.Literal) or getattr(n, "operator", "") in ("+", "-") for n in ir.walk(part))


def _same_range(plan: Plan, one: Member, other: Member, subject: Subject) -> bool:
    first, second = one.range, other.range
    courses = {(r.start, r.step, r.limit, r.index.type, r.moves_in_test) for r in (first, second)}
    if len(courses) > 1:
        return False
    if first.moves_in_test:
        return first.relation == second.relation and one.nest.starts[one.index] == other.nest.starts[other.index]
    same_values = all(
        plan.model.values.get(left) == plan.model.values.get(right) and left.type == right.type
        for left, right in ((one.start, other.start), (first.bound, second.bound))
    )
    return (same_values and first.relation == second.relation) or all(
        is_regular(subject, plan, m) for m in (one, other)
    )


def _in_step(subject: Subject, plan: Plan) -> Code | None:
    """One range and no delays: the first header, and the bodies one after another."""
    first, around = plan.members[0], plan.common_condition
    assembly = Assembly(subject, plan, conditions=not around)
    joined = any(one.placement in (Placement.HEAD, Placement.TAIL) for one in plan.bystanders)
    if joined or any(plan.delays) or not all(_same_range(plan, first, member, subject) for member in plan.members):
        return None
    if not around:
        _require_safe_headers(plan)
    index, writer = shared_index(subject, plan), dialect(subject)
    later = [member for member in indices_read_later(subject, plan) if member.index is not index.symbol]
    if later and not index.symbol:
        return None
    body = assembly.bodies([(member, Offset(index.name), []) for member in plan.members], copy=False)
    if subject.function.language is ir.Language.C:
        header = c_header(subject, first, index, None, None)
    else:
        last = None if isinstance(first.loop, ir.For) else (limit_of(subject, first) + -first.sign).text.text()
        header = pseudocode_header(subject, first, index, None, last)
    finals = [line for member in later for line in writer.assign(member.index.name, index.name)]
    code = [*assembly.labelled([*pragma_of(subject, plan.members), *writer.compound(header, body)]), *finals]
    return writer.if_(copy_of(subject.function, around, Binding.COMMA), code) if around else code


def aligned_loop(subject: Subject, plan: Plan, peels: bool = True, best: bool = True) -> Code | None:
    """The one form that keeps to the order of time throughout, as members that feed each other both ways need.

    Unless the `best` shape is wanted, it stops at the first that can be written.
    """
    first = plan.members[0]
    for member in plan.members:
        alike = member.range.step == first.range.step and member.index.type == first.index.type
        if not alike or not member.range.step.number or (plan.origins[member] - plan.origins[first]).number is None:
            return None
        if member.site.pragma or not is_regular(subject, plan, member):
            return None
    _require_safe_headers(plan)
    prover, refusal = Prover(subject, plan), None
    allowed = (shape for shape in shapes(plan) if peels or not (shape.peels_head or shape.peels_tail))
    for _, alternatives in groupby(allowed, key=lambda shape: (shape.peels_head, shape.peels_tail)):
        written = []
        for shape in alternatives:
            if isinstance(time := outcome(partial(Timeline, subject, plan, prover, shape)), Refused):
                refusal = time
                break  # Another member's index would not help.
            writer = Aligned(subject, time)
            if isinstance(code := outcome(writer.write), Refused):
                refusal = code
            elif best:
                written.append((writer.awkwardness(code), code))
            else:
                return code
        if written:
            return Assembly(subject, plan).labelled(min(written, key=itemgetter(0))[1])
    assert refusal
    raise refusal
