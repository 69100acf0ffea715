"""Compares the functions of two versions of a file."""

import asyncio
import re
from collections.abc import Set
from dataclasses import dataclass, replace

from fuselens import ir, validate
from fuselens.analysis.refusal import Refused
from fuselens.frontend.c.lexing import without_comments
from fuselens.validate import Answer, Result
from fuselens.workspace import validation
from fuselens.workspace.failure import Failure
from fuselens.workspace.jobs import Job
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.settings import unknown
from fuselens.workspace.subjects import Inputs, function_of

_SECONDS = 120.0
"""The validator counts steps, and stays far below this."""
_CALLEE_CHARACTERS = 400_000
_INITIALISER = re.compile(r"\b(\w++)\s*+(?>(?:\[[^\]]*+\]\s*+)*)=(?=([^=;][^;]*+);)")


@dataclass(frozen=True)
class Compare(Job[Result]):
    old: Inputs
    new: Inputs
    old_callees: validation.Callees
    new_callees: validation.Callees
    initialised_otherwise: Set[str]
    """The globals whose initialisers differ. The validator sees none of them."""

    @property
    def seconds(self) -> float:
        return max(_SECONDS, self.old.seconds)

    def run(self) -> Result:
        old, new = (
            validation.version_of(function_of(inputs), callees, _CALLEE_CHARACTERS)
            for inputs, callees in ((self.old, self.old_callees), (self.new, self.new_callees))
        )
        named = [{each.name for f in version.functions().values() for each in _globals(f)} for version in (old, new)]
        # A static counts as private only if no version that names it shares it.
        ours, theirs = self.old.context.private, self.new.context.private
        private = (ours | theirs) - (named[0] - ours) - (named[1] - theirs)
        result = validate.compare(
            old, new, replace(validation.promises_of(self.old.context), private=private), thorough=True
        )
        if changed := self.initialised_otherwise & (named[0] | named[1]):
            return Result(
                Answer.UNCHECKED, f"the initial value of `{min(changed)}` has changed, and the check makes it up"
            )
        return result


def _globals(function: ir.Function) -> list[ir.Symbol]:
    return [each for each in function.symbols if each.storage in (ir.Storage.FILE, ir.Storage.GLOBAL)]


async def compare(old: Revision, new: Revision, name: str | None = None) -> dict[str, Result]:
    """The named function, or each that both versions have and each that code elsewhere may call. Raises `Refused`."""
    await asyncio.gather(old.linked(), new.linked())
    ours, theirs = ({function.name: function for function in each.functions} for each in (old, new))
    for revision, side in ((old, "old"), (new, "new")):
        if revision.failure:
            raise Refused(f"the {side} version was not analysed: {revision.failure.cause}")
    if name is not None and name not in ours | theirs:
        raise Refused(unknown("function", name, [*ours | theirs]))
    # A helper that one version has to itself is compared as part of its callers.
    names = [each for each in ours | theirs if (each in ours and each in theirs) or each in old.outline.exposed]
    if name is None and ours.keys().isdisjoint(theirs):
        raise Refused("the two versions have no function in common")
    initialisers = [_initialisers(old), _initialisers(new)]
    changed = {variable for variable, _ in initialisers[0] ^ initialisers[1]}

    async def one(before: Function | None, after: Function | None) -> Result:
        if not (before and after):
            return Result(Answer.UNCHECKED, f"only the {'old' if before else 'new'} version has it")
        (own, far), (new_own, new_far) = _callees(old, before), _callees(new, after)
        job = Compare(before.inputs, after.inputs, own, new_own, changed)
        result = await old.memo.pool.run(job)
        if isinstance(result, Result) and result.answer is Answer.DIFFERS and (far or new_far):
            # Calls to other files may have changed places harmlessly. A copy outside the project borrows its callees.
            job = replace(job, old_callees=new_far | far | own, new_callees=far | new_far | new_own)
            result = await old.memo.pool.run(job)
        return Result(Answer.UNCHECKED, result.cause) if isinstance(result, Failure) else result

    chosen = names if name is None else [name]
    return dict(
        zip(chosen, await asyncio.gather(*(one(ours.get(each), theirs.get(each)) for each in chosen)), strict=True)
    )


def _callees(revision: Revision, function: Function) -> tuple[dict[str, Inputs | None], dict[str, Inputs | None]]:
    """Those in its own file and headers, and those in other files."""
    found, foreign = revision.callees_of(function), revision.memo.linker.imports.homes
    own = {name: inputs for name, inputs in found.items() if name not in foreign}
    return own, {name: inputs for name, inputs in found.items() if name in foreign}


def _initialisers(revision: Revision) -> set[tuple[str, str]]:
    """Each name that is given a value outside the functions, with the rest of its declaration less blanks."""
    outside = ir.apply_edits(revision.text.content, [ir.Edit(each.span, ";") for each in revision.functions])
    return {(found[1], "".join(found[2].split())) for found in _INITIALISER.finditer(without_comments(outside))}
