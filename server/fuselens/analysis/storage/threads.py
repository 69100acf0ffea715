"""The OpenMP and OpenACC constructs in which several threads may use a variable."""

from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.flow import Step, ancestors, statements
from fuselens.analysis.openmp import Directive, directive_of
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.subject import Subject, fact

_SYNCHRONOUS = frozenset({"parallel", "for", "simd", "single", "master", "critical", "atomic", "sections", "section"})


@fact
def _constructs(subject: Subject) -> dict[ir.Node, Directive]:
    owners = (statement for statement in statements(subject) if isinstance(statement, ir.Pragma) and statement.body)
    return {pragma: directive for pragma in owners if (directive := directive_of(pragma))}


@fact
def constructs_around(subject: Subject, step: Step | None) -> tuple[ir.Node, ...]:
    """Innermost first."""
    if not (step and step.statement and _constructs(subject)):
        return ()
    return tuple(node for node in ancestors(subject, step.statement) if node in _constructs(subject))


def constructs_using(subject: Subject, variable: Variable, steps: Iterable[Step]) -> set[ir.Node]:
    """The constructs around some of the steps, less those in which each thread declares the variable for itself."""
    if not _constructs(subject):
        return set()
    around = {construct for step in steps for construct in constructs_around(subject, step)}
    return around.difference(constructs_around(subject, variable.declared_at))


def is_synchronous(subject: Subject, construct: ir.Node) -> bool:
    """It has finished with the arrays that it shares when its region ends, and has copied none of them."""
    directive = _constructs(subject)[construct]
    return (
        directive.family == "omp"
        and _SYNCHRONOUS.issuperset(directive.construct)
        and not directive.arguments("default")
    )


def divides_work(subject: Subject, node: ir.Node) -> bool:
    """What follows it may find only this thread's part done."""
    directive = _constructs(subject).get(node)
    return directive is not None and directive.construct[:2] not in (("parallel", "for"), ("simd",))
