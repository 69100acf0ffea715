"""When loops that vectorise are better left apart."""

from collections import Counter

from fuselens import ir
from fuselens.analysis.contraction.recomputation import operations
from fuselens.analysis.contraction.temporaries import temporaries
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, verdict

_LONG_FILTER = 32
"""Operations to work out a window's earlier values again. Beyond this, no form of one loop keeps up with two."""


def is_better_by_rows(subject: Subject, plan: Plan) -> bool:
    """Vectorisable loops hand a temporary row on in cache, and one loop would have to carry its values."""
    outer = plan.members[0].nest.parent
    if outer is None or any(member.is_nest for member in plan.members) or not temporaries(subject):
        return False
    hidden = {element for temporary in temporaries(subject) for element in temporary.elements}
    subscripts = (part for member in plan.members for access in member.body_accesses for part in access.place.path)
    return (
        any(arrow.kind == "flow" and arrow.source.node in hidden for arrow in plan.carried_arrows())
        and any(isinstance(part, Poly) and outer.counter in part.atoms() for part in subscripts)
        and _all_parallel(subject, plan)
    )


def feeds_a_long_filter(subject: Subject, plan: Plan) -> bool:
    """One loop would carry a window of costly `float` values, where two loops use every vector lane."""
    carried = [arrow for arrow in plan.carried_arrows() if arrow.kind == "flow"]
    stores = (arrow.source for arrow in carried if getattr(arrow.source.node, "type", None) == ir.FloatType(32))
    repeated = Counter(stores)
    costly = any(reads * operations(store.statement) > _LONG_FILTER for store, reads in repeated.items())
    return costly and not any(member.is_nest for member in plan.members) and _all_parallel(subject, plan)


def _all_parallel(subject: Subject, plan: Plan) -> bool:
    return all(verdict(subject, loop).kind is Kind.PARALLEL for loop in plan.loops)
