"""When two passes over a row are better left as two loops."""

from fuselens.analysis.contraction.temporaries import temporaries
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.subject import Subject
from fuselens.analysis.verdicts import Kind, verdict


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
        and all(verdict(subject, loop).kind is Kind.PARALLEL for loop in plan.loops)
    )
