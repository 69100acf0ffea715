"""Where a scalar's value may still be read."""

from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.flow import Step, control_flow
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import addressed, is_watched, plain_scalars, returns_twice, uses


class Liveness:
    """Anything but the scalars that it follows counts as always live."""

    def __init__(self, subject: Subject, followed: frozenset[ir.Symbol]) -> None:
        self._flow = control_flow(subject)
        self._bits = {symbol: 1 << place for place, symbol in enumerate(subject.function.symbols) if symbol in followed}
        self._live = [0] * len(self._flow.steps)
        self._solve(subject)

    def at(self, step: Step, symbol: ir.Symbol) -> bool:
        """Just before the step runs."""
        return symbol not in self._bits or bool(self._live[step.number] & self._bits[symbol])

    def before(self, statement: ir.Stmt, symbol: ir.Symbol) -> bool:
        return self.at(self._flow.first[statement], symbol)

    def after(self, statement: ir.Stmt, symbol: ir.Symbol) -> bool:
        return self.at(self._flow.after[statement], symbol)

    def _mask(self, symbols: Iterable[ir.Symbol]) -> int:
        return sum(self._bits.get(symbol, 0) for symbol in symbols)

    def _solve(self, subject: Subject) -> None:
        steps, live = self._flow.steps, self._live
        reads, kills = [0] * len(steps), [0] * len(steps)
        reads[-1] = self._mask(symbol for symbol in self._bits if symbol.storage is ir.Storage.GLOBAL)
        statics = self._mask(symbol for symbol in self._bits if symbol.storage is ir.Storage.STATIC_LOCAL)
        for step in steps:
            if step.node:
                used = uses(subject, step.node)
                reads[step.number], kills[step.number] = self._mask(used.reads), self._mask(used.kills)
        changed = True
        while changed:
            changed = False
            for step in reversed(steps):
                later = live[0] & statics if step is steps[-1] else 0  # The next call starts with them.
                for successor in step.successors:
                    later |= live[successor.number]
                now = reads[step.number] | later & ~kills[step.number]
                if now != live[step.number]:
                    live[step.number], changed = now, True


@fact
def liveness(subject: Subject) -> Liveness:
    return Liveness(subject, plain_scalars(subject))


@fact
def static_liveness(subject: Subject) -> Liveness:
    """Of the static locals that only this call of the function can reach while it runs."""
    statics = (symbol for symbol in subject.function.symbols if symbol.storage is ir.Storage.STATIC_LOCAL)
    own = frozenset(symbol for symbol in statics if symbol not in addressed(subject) and not is_watched(symbol))
    return Liveness(subject, frozenset() if subject.context.recursive or returns_twice(subject) else own)
