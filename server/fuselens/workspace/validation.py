"""Gives the validator the versions of a function that it compares. Only workers load the validator itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.limits import LimitExceeded
from fuselens.workspace.failure import failure_from, raise_if_strict
from fuselens.workspace.subjects import Inputs, function_of

if TYPE_CHECKING:
    from fuselens import validate

Callees = Mapping[str, Inputs | None]
"""The functions in sight that one function may come to call. None stands for one that is not to be run."""

CALLEE_CHARACTERS = 30_000
"""Lowering more callees than this would hold up a fix. The rest are treated as out of sight."""


def version_of(function: ir.Function, callees: Callees, characters: int = CALLEE_CHARACTERS) -> validate.Version:
    from fuselens import validate

    found: dict[str, ir.Function | None] = {}
    pending = [function]
    for caller in pending:
        for name in (symbol.name for symbol in caller.symbols if symbol.storage is ir.Storage.FUNCTION):
            if name in callees and name not in found and name != function.name:
                inputs = callees[name]
                found[name] = callee = _lowered(inputs) if inputs and len(inputs.unit.text) <= characters else None
                if callee:
                    characters -= len(callee.text)
                    pending.append(callee)
    return validate.Version(function, found)


def _lowered(inputs: Inputs) -> ir.Function | None:
    try:
        function = function_of(inputs)
    except LimitExceeded:
        return None
    return function if function.editable else None


def promises_of(context: Context) -> validate.Promises:
    from fuselens import validate

    return validate.Promises(
        context.disjoint_parameters, context.unreached_globals, context.unaddressed, context.private
    )


def validated(old: ir.Function, new: ir.Function, context: Context, callees: Callees) -> validate.Result:
    """A fault in the validator leaves the rewrite unchecked."""
    from fuselens import validate

    try:
        before = version_of(old, callees)
        # Code from another file calls this file's copy of a header's `static` function.
        twins = {ir.own_name(name): one for name, one in before.callees.items()}
        return validate.compare(before, validate.Version(new, {**twins, **before.callees}), promises_of(context))
    except Exception as error:
        failure = failure_from(error, "the validator")
        raise_if_strict(failure)
        return validate.Result(validate.Answer.UNCHECKED, failure.cause)
