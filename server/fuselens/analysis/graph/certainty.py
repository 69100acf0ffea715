"""Which arcs have a witness, and which could only not be ruled out. It takes a search, so only what is shown asks."""

from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.dependences import dependence_graph
from fuselens.analysis.graph.memory import memory_arcs
from fuselens.analysis.graph.sets import members
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.polyhedral.evidence import evidence
from fuselens.analysis.polyhedral.witness import Unproved, Witness
from fuselens.analysis.subject import Subject, fact


@fact
def weighed(subject: Subject, source: int, sink: int) -> list[Arc]:
    """The arcs from one operator to another, the certain ones first."""
    arcs = [_weighed(subject, arc) for arc in dependence_graph(subject).between(source, sink)]
    return sorted(arcs, key=lambda arc: not arc.exact)


def _weighed(subject: Subject, arc: Arc) -> Arc:
    """An arc through a scalar within one iteration rests on a path of the control flow, and needs no more."""
    if not arc.exact or not (arc.dependence or any(arc.distance)):
        return arc
    unproved = Unproved("no two iterations were found in which both run")
    for dependence in [arc.dependence] if arc.dependence else memory_arcs(subject).behind_scalar(arc):
        found = evidence(subject, function_model(subject), dependence)
        if isinstance(found, Witness):
            return arc._replace(witness=found)
        unproved = found or unproved
    if unproved.assumption:
        return arc._replace(exact=False, assumption=unproved.assumption)
    return arc._replace(exact=False, doubt=unproved.cause)


def is_certain(subject: Subject, source: int, sink: int) -> bool:
    return any(_weighed(subject, arc).exact for arc in dependence_graph(subject).between(source, sink))


@fact
def certain_sources(subject: Subject, sink: int) -> int:
    """The entries of a row of S that a certain arc makes."""
    sources = members(dependence_graph(subject).sources(sink))
    return sum(1 << source for source in sources if is_certain(subject, source, sink))


def certain_ancestors(subject: Subject, sink: int) -> int:
    """The entries of a row of S_T that a path of certain arcs makes."""
    found, pending = 0, [sink]
    while pending:
        new = certain_sources(subject, pending.pop()) & ~found
        found |= new
        pending += members(new)
    return found
