"""The input of every analysis, and the cache of its results."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from inspect import signature
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakSet

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.inlining.bodies import Bodies

_P = ParamSpec("_P")
_R = TypeVar("_R")
_UNKNOWN: Any = object()
_ORIGINAL = object()


@dataclass(frozen=True)
class Options:
    read_energy: float = 0.09
    write_energy: float = 0.17
    sizes: tuple[tuple[str, int], ...] = ()
    """Values for symbolic sizes, from `--set n=6`: for counts, never for proofs."""


@dataclass(eq=False)
class Subject:
    function: ir.Function
    lower: Callable[[str], ir.Function]
    """Lowers a rewritten text of this function."""
    context: Context = field(default_factory=Context)
    options: Options = field(default_factory=Options)
    facts: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    bodies: Bodies | None = None
    family: WeakSet[Subject] = field(default_factory=WeakSet, repr=False)
    """It and all that are made from it, so that their facts can be freed together."""

    def __post_init__(self) -> None:
        self.family.add(self)

    def rewritten(self, edits: Iterable[ir.Edit]) -> Subject:
        """This function after some edits, so that one rewrite can build on another."""
        return replace(self, function=self.lower(ir.apply_edits(self.function.text, edits)), facts={})

    def rounding_otherwise(self, convert: Callable[[ir.Function], ir.Function]) -> Subject:
        """The same code under other rules of rounding, which `convert` gives it and each rewrite of it."""
        function, lower = convert(self.function), self.lower
        function.facts = self.function.facts
        return replace(self, function=function, lower=lambda text: convert(lower(text)), facts={_ORIGINAL: self})


def fact(compute: Callable[Concatenate[Subject, _P], _R]) -> Callable[Concatenate[Subject, _P], _R]:
    """Computes a function of a subject, and of hashable positional arguments, at most once."""
    return _cached(compute, on_function=False)


def own_fact(compute: Callable[Concatenate[Subject, _P], _R]) -> Callable[Concatenate[Subject, _P], _R]:
    """A `fact` that reads neither the context nor the options, so that the digest and the rules share it."""
    return _cached(compute, on_function=True)


def shared_fact(compute: Callable[Concatenate[Subject, _P], _R]) -> Callable[Concatenate[Subject, _P], _R]:
    """A `fact` that asks nothing about rounding, so that `rounding_otherwise` shares it. `lint-imports` holds that."""
    cached = fact(compute)

    @wraps(compute)
    def shared(subject: Subject, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return cached(subject.facts.get(_ORIGINAL, subject), *args, **kwargs)

    return shared


def _cached(
    compute: Callable[Concatenate[Subject, _P], _R], on_function: bool
) -> Callable[Concatenate[Subject, _P], _R]:
    if len(signature(compute).parameters) == 1:
        return cast("Callable[Concatenate[Subject, _P], _R]", _cached_without_arguments(compute, on_function))

    @wraps(compute)
    def cached(subject: Subject, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        key = (compute, args, *kwargs.items()) if kwargs else (compute, args)
        known = subject.function.facts if on_function else subject.facts
        result: _R = known.get(key, _UNKNOWN)
        if result is _UNKNOWN:
            result = known[key] = compute(subject, *args, **kwargs)
        return result

    return cached


def _cached_without_arguments(compute: Callable[..., _R], on_function: bool) -> Callable[[Subject], _R]:
    """Most calls are of these, and a call with fixed arguments takes half the time."""

    @wraps(compute)
    def cached(subject: Subject) -> _R:
        known = subject.function.facts if on_function else subject.facts
        result: _R = known.get(compute, _UNKNOWN)
        if result is _UNKNOWN:
            result = known[compute] = compute(subject)
        return result

    return cached
