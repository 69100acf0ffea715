"""A worker's memory of recent functions, so that a hover or a fix reuses the facts behind the findings."""

from collections import OrderedDict
from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.subject import Options, Subject
from fuselens.frontend.outline import Unit

# Facts take memory in rough proportion to the text that they are about.
_MAX_CHARACTERS = 60_000
_MAX_FUNCTIONS = 64

_recent: OrderedDict[bytes, Subject] = OrderedDict()


@dataclass(frozen=True, slots=True)
class Target:
    """All that a function's analysis depends on."""

    unit: Unit = field(compare=False)
    key: bytes
    seconds: float
    context: Context = field(default_factory=Context)
    options: Options = field(default_factory=Options)


def subject_of(target: Target) -> Subject:
    subject = _recent.pop(target.key, None)
    if subject is None or (subject.context, subject.options) != (target.context, target.options):
        function = subject.function if subject else target.unit.lower()
        subject = Subject(function, target.unit.lower, target.context, target.options)
    _make_room(subject.function)
    _recent[target.key] = subject
    return subject


def forget_last() -> None:
    """After an interruption, which may have left a fact half built."""
    if _recent:
        _recent.popitem()


def _make_room(newcomer: ir.Function) -> None:
    size = len(newcomer.text) + sum(len(subject.function.text) for subject in _recent.values())
    while _recent and (size > _MAX_CHARACTERS or len(_recent) >= _MAX_FUNCTIONS):
        size -= len(_recent.popitem(last=False)[1].function.text)
