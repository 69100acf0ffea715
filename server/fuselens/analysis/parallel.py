"""The OpenMP clauses under which a loop that is proved parallel keeps its behaviour."""

from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.flow import ancestors
from fuselens.analysis.fusion.members import Member, Site, member_at
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.arithmetic import can_wrap
from fuselens.analysis.memory.model import hopeful_model
from fuselens.analysis.openmp import directive_of, pragma_in_other_configuration
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import plain_scalars
from fuselens.analysis.verdicts import Verdict


@dataclass(frozen=True)
class Sharing:
    member: Member
    clauses: tuple[str, ...]
    keeps_index: bool
    """The index is read after the loop."""
    reordered: tuple[str, ...]
    """The floating-point accumulators, whose rounding changes."""


def is_under_pragma(subject: Subject, loop: ir.Loop) -> bool:
    """Its own pragma, or an OpenMP construct around it."""
    above = ancestors(subject, loop)
    pragmas = [node for node in above if isinstance(node, ir.Pragma)]
    own = len(above) > 1 and above[1] in pragmas
    return own or any(map(directive_of, pragmas)) or bool(pragma_in_other_configuration(subject.function, loop))


def sharing(subject: Subject, verdict: Verdict) -> Sharing:
    member = _canonical(subject, verdict.loop)
    loop, live = member.loop, liveness(subject)
    inside = {declarator.symbol for declarator in ir.find(ir.Declarator, loop)}
    lists: dict[str, list[str]] = {}
    for symbol in sorted(verdict.private - {member.index}, key=lambda symbol: symbol.name):
        if symbol in inside:
            raise Refused(f"all threads would share the static `{symbol.name}`")
        if not live.after(loop, symbol):
            lists.setdefault("private(", []).append(symbol.name)
        elif member.always_sets(symbol):
            for clause in ("firstprivate(", "lastprivate("):  # The first keeps its value if the loop is empty.
                lists.setdefault(clause, []).append(symbol.name)
        else:
            raise Refused(f"`{symbol.name}` may be read after the loop, and not every iteration sets it")
    keeps_index = member.index not in inside and live.after(loop, member.index)
    if keeps_index:
        lists.setdefault("lastprivate(", []).append(member.index.name)
    for reduction in verdict.reductions:
        target = reduction.target
        if not isinstance(target, ir.Name) or target.symbol in inside or target.type == ir.IntType(1, False):
            raise Refused(f"OpenMP cannot reduce into `{ir.excerpt(subject.function, target.span)}`")
        lists.setdefault(f"reduction({reduction.operator}:", []).append(target.symbol.name)
    clauses = [f"{opening}{', '.join(names)})" for opening, names in lists.items()]
    floats = (one.target for one in verdict.reductions if isinstance(one.target.type, ir.FloatType))
    reordered = tuple(target.symbol.name for target in floats if isinstance(target, ir.Name))
    return Sharing(member, (*clauses, *_linear(subject, member, inside)), keeps_index, reordered)


def _linear(subject: Subject, member: Member, inside: set[ir.Symbol]) -> list[str]:
    clauses = []
    for symbol, step in member.nest.inductions.items():
        if symbol is not member.index:
            if step.number is None or symbol not in plain_scalars(subject) or symbol in inside:
                raise Refused(f"`{symbol.name}` advances in a way that OpenMP cannot follow")
            clauses.append(f"linear({symbol.name}:{step.number})")
    return clauses


def _canonical(subject: Subject, loop: ir.Loop) -> Member:
    if not isinstance(loop, ir.For) or not loop.init or not loop.step:
        raise Refused("OpenMP needs a `for` with all three parts")
    model = hopeful_model(subject, (loop,))
    member = member_at(subject, model, Site((loop,), loop))
    if isinstance(member, Refused):
        raise member
    counted, index = member.range, member.index.type
    if member.setup or member.trailer:
        raise Refused("OpenMP allows only the index in a loop's header")
    wraps = counted.modular and (counted.relation == "!=" or not can_wrap(index))
    narrow = (ir.scalar_bytes(index) or 0) < 4 and counted.limit.number is None
    unequal = counted.relation == "!=" and not member.has_unit_step
    if wraps or narrow or unequal or counted.step.number is None or isinstance(counted.bound.type, ir.FloatType):
        raise Refused("OpenMP would count this loop's iterations differently")
    if crossed := next((span for span in subject.function.directives if span.overlaps(loop.span)), None):
        raise Refused("what the loop does depends on a preprocessor directive", crossed)
    for access in model.within(loop):
        if (symbol := access.place.region.variable) and "thread_local" in symbol.attributes:
            raise Refused(f"each thread has its own `{symbol.name}`")
    if any(summary.per_thread for name, summary in subject.context.callees if name in member.names):
        raise Refused("a function that it calls uses thread-local variables")
    return member
