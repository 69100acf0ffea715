"""Loops that fuse behind a run-time test, and stay as they were where it fails."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis import motion
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.loops.alignment import Alignment
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.edit import tree as t
from fuselens.edit.conditions import Spelled
from fuselens.transform.loops.assembly import Assembly
from fuselens.transform.loops.forms import relying
from fuselens.transform.markers import UNFUSED
from fuselens.transform.overlap import OverlapTest


def repeated_by_a_fallback(plan: Alignment) -> list[ir.Stmt]:
    own = {statement for loop in plan.loops for statement in loop.site.statements}
    own.update(one.statement for one in relying(plan))
    return [statement for statement in plan.statements if statement in own]


class Fallback:
    def __init__(self, subject: Subject, plan: Alignment, sizes: Sequence[Spelled] = ()) -> None:
        """Raises `Refused` unless `wrap` will succeed. The test opens with the `sizes`."""
        self._subject, self._plan = subject, plan
        between = [one.statement for one in relying(plan)]
        self._statements = repeated_by_a_fallback(plan)
        if not all(assumption.regions for assumption in plan.assumptions):
            raise Refused("the condition cannot be tested at run time")
        if any(isinstance(statement, ir.Declare) for statement in self._statements):
            raise Refused("a declaration between the loops would end up inside the test")
        if any(ir.find(ir.Initialiser, *between)):
            raise Refused("a compound literal between the loops would live only inside the test")
        for code in (*(loop.node.body for loop in plan.loops), *between):
            motion.require_copyable(subject, code, drops_labels=True)
        if any(loop.site.pragma and "parallel" not in loop.site.pragma.text for loop in plan.loops):
            raise Refused("the threads of the region might not agree on the test")
        self._test = OverlapTest(subject, self._statements, plan.loops, sizes)
        self._test.keep_apart(plan.assumptions)

    def wrap(self, fused: list[t.Item], marker: str = UNFUSED) -> list[t.Item]:
        assembly = Assembly(self._subject, self._plan)
        original = [item for statement in self._statements for item in assembly.statement(statement)]
        return [self._test.choice(fused, [t.Note(text=marker), *original])]


@fact
def fallback_of(subject: Subject, plan: Plan) -> Fallback | Refused:
    return outcome(lambda: Fallback(subject, plan))
