"""A worker's memory of recent functions, so that a hover or a fix reuses the facts behind the findings."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.flow import Flow
from fuselens.analysis.inlining.bodies import Bodies
from fuselens.analysis.subject import Options, Subject
from fuselens.frontend.outline import Unit

_T = TypeVar("_T")

_LEAST_WEIGHT = 200


class Site(NamedTuple):
    """Where a function's text starts."""

    path: Path | None
    """None in the file that was asked about."""
    offset: int
    line: int
    """Counts from 1."""


@dataclass(frozen=True)
class Inputs:
    """All that a function's analysis depends on."""

    unit: Unit = field(compare=False)
    key: bytes
    seconds: float = field(hash=False)
    context: Context = field(default=Context(), hash=False)
    options: Options = field(default=Options(), hash=False)
    bodies: Bodies | None = field(default=None, hash=False)
    site: Site | None = field(default=None, compare=False)
    """`Revision.callees_of` sets it, except for a function in a header."""


class _Recent(Generic[_T]):
    """Bounded by the characters of the functions' text, since memory is in rough proportion to that."""

    def __init__(self, characters: int, release: Callable[[_T], object] = id) -> None:
        self._room, self._release = characters, release
        self._kept: OrderedDict[bytes, tuple[_T, int]] = OrderedDict()

    def take(self, key: bytes) -> _T | None:
        value, weight = self._kept.pop(key, (None, 0))
        self._room += weight
        return value

    def put(self, key: bytes, value: _T, text: str) -> None:
        weight = max(len(text), _LEAST_WEIGHT)
        self._kept[key] = value, weight
        self._room -= weight

    def trim(self) -> None:
        while len(self._kept) > 1 and self._room < 0:
            oldest, freed = self._kept.popitem(last=False)[1]
            self._room += freed
            self._release(oldest)


def _release(subject: Subject) -> None:
    """Breaks the cycles among its facts and those of its rewrites, so that they are freed at once."""
    for one in [*subject.family]:
        for fact in one.facts.values():
            if isinstance(fact, Flow):
                fact.dismantle()
        one.facts.clear()


# A file's functions are all lowered for their digests before any is analysed, so many wait in `_lowered`.
_lowered = _Recent[ir.Function](200_000)
_analysed = _Recent[Subject](30_000, _release)


def function_of(inputs: Inputs) -> ir.Function:
    return _lowered_once(inputs.key, inputs.unit.lower)


def _lowered_once(key: bytes, lower: Callable[[], ir.Function]) -> ir.Function:
    function = _lowered.take(key) or lower()
    _lowered.put(key, function, function.text)
    return function


def _remembering(inputs: Inputs) -> Bodies | None:
    """Many functions call the same stages, and an edit of one leaves those as they were."""
    if not inputs.bodies:
        return None
    kept = (
        replace(one, lower=one.lower and partial(_lowered_once, one.key, one.lower)) for one in inputs.bodies.callees
    )
    return replace(inputs.bodies, callees=tuple(kept))


def subject_of(inputs: Inputs) -> Subject:
    subject = _analysed.take(inputs.key)
    given = inputs.context, inputs.options, inputs.bodies
    if subject is None or (subject.context, subject.options, subject.bodies) != given:
        if subject:
            _release(subject)
        function = subject.function if subject else _lowered.take(inputs.key) or inputs.unit.lower()
        subject = Subject(function, inputs.unit.lower, inputs.context, inputs.options, bodies=_remembering(inputs))
    _analysed.put(inputs.key, subject, subject.function.text)
    return subject


def make_room() -> None:
    """Between jobs, since freeing a large function's facts takes time too."""
    _lowered.trim()
    _analysed.trim()


def forget(key: bytes) -> None:
    """After an interruption, which may have left a fact half built."""
    _analysed.take(key)
