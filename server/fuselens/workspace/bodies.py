"""Gives a function the bodies of its stages. They are part of its inputs, so an edit of one has it analysed again."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from fuselens import ir
from fuselens.analysis.inlining.bodies import Bodies, Body
from fuselens.frontend.outline import Helpers, Outline, Scope, Unit
from fuselens.limits import LimitExceeded
from fuselens.workspace.index.records import StoredUnit, as_written
from fuselens.workspace.subjects import Inputs
from fuselens.workspace.validation import CALLEE_CHARACTERS, Callees

_latest: WeakKeyDictionary[Scope, dict[str, tuple[object, Bodies]]] = WeakKeyDictionary()
"""The last answer for each function, so that an edit compares no names for the others."""


def bodies_for(inputs: Inputs, callees: Callees, outline: Outline, text: str) -> Bodies | None:
    caller, scope = inputs.unit, outline.scope
    reached = _reached(scope, inputs.context.stages, callees) if scope else {}
    if not (scope and any(reached.values())):
        return None
    question = caller.key, [(name, one and (one.key, _is_foreign(one))) for name, one in reached.items()]
    latest = _latest.setdefault(scope, {})
    if caller.name not in latest or latest[caller.name][0] != question:
        units: dict[str, list[Unit | None]] = {}
        for name, one in reached.items():
            units.setdefault(ir.own_name(name), []).append(as_written(one.unit) if one else None)
        try:
            wide = scope.widened(caller, [one for each in units.values() for one in each if one])
        except LimitExceeded:
            return None
        found = (
            _body(scope, name, one, _fit(scope, caller, one, units)) if one else Body(name)
            for name, one in reached.items()
        )
        latest[caller.name] = question, Bodies(wide.key, wide.lower, tuple(found))
    bodies = latest[caller.name][1]
    # An edit of any function may bring in a name of a new header's.
    new = {header for one in bodies.callees for _, header in one.fit.headers} - outline.system_headers
    if upset := {header: word for header in new if (word := scope.upset_by(header, text))}:
        return replace(bodies, callees=tuple(_without_headers(one, upset) for one in bodies.callees))
    return bodies


def _without_headers(body: Body, upset: Mapping[str, str]) -> Body:
    causes = (
        (word, f"`{word}` needs `<{header}>`, which would affect `{upset[header]}` in the caller's file")
        for word, header in body.fit.headers
        if header in upset
    )
    return replace(body, fit=replace(body.fit, macros=(*causes, *body.fit.macros)))


def _is_foreign(callee: Inputs) -> bool:
    return as_written(callee.unit) is not callee.unit


def _body(scope: Scope, name: str, callee: Inputs, fit: ir.Fit) -> Body:
    unit, key = callee.unit, callee.key
    if (plain := scope.unquoted(as_written(unit))) is not as_written(unit):
        unit = replace(unit.unpacked(), unit=plain) if isinstance(unit, StoredUnit) else plain
        key += unit.key
    return Body(name, key, unit.lower, fit)


def _fit(scope: Scope, caller: Unit, callee: Inputs, units: Helpers) -> ir.Fit:
    return scope.fit(caller, as_written(callee.unit), units if _is_foreign(callee) else None)


def _reached(scope: Scope, stages: Iterable[str], callees: Callees) -> dict[str, Inputs | None]:
    """The stages and what they may call. An edit of any other callee leaves the caller's results alone."""
    by_word: dict[str, list[str]] = {}
    for name in callees:
        by_word.setdefault(ir.own_name(name), []).append(name)
    found: dict[str, Inputs | None] = {}
    pending, room = sorted(name for name in stages if name in callees), CALLEE_CHARACTERS
    for name in (name for name in pending if name not in found):
        one = callees[name]
        found[name] = one = one if one and len(one.unit.text) <= room else None
        if one:
            room -= len(one.unit.text)
            pending += (
                other
                for word in sorted(scope.named_by(as_written(one.unit)) & by_word.keys())
                for other in by_word[word]
            )
    return found
