"""Where a scalar's value may still be read."""

from collections.abc import Iterable
from itertools import repeat

from fuselens import ir
from fuselens.analysis.dataflow import solve
from fuselens.analysis.flow import Step, control_flow
from fuselens.analysis.subject import Subject, fact, shared_fact
from fuselens.analysis.usage import addressed, is_watched, plain_scalars, returns_twice, uses


class Liveness:
    """Which of the `followed` scalars are live at each step. Any other variable counts as always live."""

    def __init__(self, subject: Subject, followed: frozenset[ir.Symbol]) -> None:
        self._flow = control_flow(subject)
        self._bits = {symbol: 1 << place for place, symbol in enumerate(subject.function.symbols) if symbol in followed}
        self._live = self._solve(subject)

    def at(self, step: Step, symbol: ir.Symbol) -> bool:
        """Whether the value that the variable has just before the step may be read."""
        return symbol not in self._bits or bool(self._live[step.number] & self._bits[symbol])

    def before(self, statement: ir.Stmt, symbol: ir.Symbol) -> bool:
        return self.at(self._flow.first[statement], symbol)

    def after(self, statement: ir.Stmt, symbol: ir.Symbol) -> bool:
        return self.at(self._flow.after[statement], symbol)

    def _mask(self, symbols: Iterable[ir.Symbol]) -> int:
        return sum(map(self._bits.get, symbols, repeat(0)))

    def _solve(self, subject: Subject) -> dict[int, int]:
        flow = self._flow
        reads, kept = [0] * len(flow.steps), [-1] * len(flow.steps)
        for step in flow.steps if self._bits else ():
            if step.node:
                used = uses(subject, step.node)
                reads[step.number], kept[step.number] = self._mask(used.reads), ~self._mask(used.kills)
        # The caller may read a global, and the next call starts with the static variables that this one leaves.
        reads[-1] = self._mask(symbol for symbol in self._bits if symbol.storage is ir.Storage.GLOBAL)
        kept[-1] = self._mask(symbol for symbol in self._bits if symbol.storage is ir.Storage.STATIC_LOCAL)
        return solve((flow.backward | {flow.exit.number: [flow.entry.number]}).items(), reads, kept).outgoing


@shared_fact
def liveness(subject: Subject) -> Liveness:
    return Liveness(subject, plain_scalars(subject))


@fact
def static_liveness(subject: Subject) -> Liveness:
    """The liveness of the static locals that only this call of the function can reach while it runs."""
    statics = (symbol for symbol in subject.function.symbols if symbol.storage is ir.Storage.STATIC_LOCAL)
    own = frozenset(symbol for symbol in statics if symbol not in addressed(subject) and not is_watched(symbol))
    return Liveness(subject, frozenset() if subject.context.recursive or returns_twice(subject) else own)
