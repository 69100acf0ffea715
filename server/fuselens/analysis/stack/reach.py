"""The code that is left once each `if` on a constant is decided."""

from fuselens import ir
from fuselens.analysis.flow import Role, Step, ancestors, control_flow
from fuselens.analysis.stack.layout import present_value
from fuselens.analysis.storage.mentions import Mention, Purpose, step_of, variables
from fuselens.analysis.subject import Subject, fact


@fact
def reached(subject: Subject) -> set[Step]:
    found, pending = {control_flow(subject).entry}, [control_flow(subject).entry]
    for step in pending:
        ways = step.successors
        is_choice = step.role is Role.TEST and isinstance(step.statement, ir.If) and len(ways) == 2
        if is_choice and isinstance(step.node, ir.Expr) and (test := present_value(subject, step.node)) is not None:
            ways = [ways[not test]]
        pending += [way for way in ways if way not in found]
        found.update(ways)
    return found


def runs(subject: Subject, node: ir.Node) -> bool:
    is_measured = any(isinstance(holder, ir.SizeOf) for holder in ancestors(subject, node))
    return not is_measured and step_of(subject, node) in reached(subject)


def mentions_of(subject: Subject, symbol: ir.Symbol) -> list[Mention]:
    """Those that touch it."""
    idle = (Purpose.MEASURE, Purpose.DISCARD)
    return [
        one for one in variables(subject)[symbol].mentions if one.purpose not in idle and one.step in reached(subject)
    ]
