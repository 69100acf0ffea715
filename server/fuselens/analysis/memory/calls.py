"""What one call may do."""

import re
from collections.abc import Iterable
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.context import Effect, Summary
from fuselens.analysis.memory.library import EVERY_ARGUMENT, UNKNOWN_CALL, declared_summary
from fuselens.analysis.subject import Subject, fact

_SEES_FLOATING_POINT_STATE = frozenset({"errno", "fetestexcept", "feclearexcept", "fegetexceptflag"})
_COUNTING_FORMAT = re.compile(r"%[-+ #\d.*hlzjt]*n")


@fact
def defined_callees(subject: Subject) -> dict[str, Summary]:
    return dict(subject.context.callees)


def positions(position: int, count: int) -> Iterable[int]:
    """The arguments that a position in a summary stands for, in a call with `count` of them."""
    return range(count) if position == EVERY_ARGUMENT else [position] if position < count else []


def stores_a_count(call: ir.Call) -> bool:
    """A format with `%n` makes `printf` write."""
    texts = (argument.value for argument in call.arguments if isinstance(argument, ir.Literal))
    return any(isinstance(text, str) and _COUNTING_FORMAT.search(text) for text in texts)


def summary_of(subject: Subject, call: ir.Call) -> Summary:
    callee = call.function
    if callee is None or "weak" in callee.attributes or stores_a_count(call):
        return UNKNOWN_CALL
    if defined := defined_callees(subject).get(callee.name):
        return defined
    summary = declared_summary(callee.name, callee.attributes)
    if not _SEES_FLOATING_POINT_STATE.isdisjoint(subject.function.names) and "library" in callee.attributes:
        errno = Effect(True, "global", name="errno", single=True)
        return replace(summary, effects=summary.effects | {Effect(True, "world"), errno})
    return summary
