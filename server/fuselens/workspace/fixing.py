"""Applies quick fixes until none is left."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.rules import not_analysed, syntax_error
from fuselens.rules.rule import Level
from fuselens.transform.offer import Safety, joint_key
from fuselens.workspace import queries
from fuselens.workspace.document import Document
from fuselens.workspace.jobs import Action, Check, Report
from fuselens.workspace.queries import Offered
from fuselens.workspace.results import Function
from fuselens.workspace.revision import Revision
from fuselens.workspace.settings import known_codes
from fuselens.workspace.text import Text

MAX_ROUNDS = 1000
_PLAN, _REPAIR = "optimise", "repair-race"

Choice = Callable[[Revision, Offered], bool]


@dataclass
class Fixed:
    text: str
    titles: list[str] = field(default_factory=list)
    problems: dict[str, None] = field(default_factory=dict)
    """Messages about what was left undone, in order and each once."""


async def fix_all(document: Document, select: Collection[str] = (), is_chosen: Choice | None = None) -> Fixed:
    """Revises `document` round by round. A round applies one fix in each function, or several that join.

    `is_chosen` picks the actions to apply, in place of the quick fixes that `select` allows.
    """
    is_chosen = is_chosen or partial(is_wanted, select=select)
    fixed = Fixed(document.revision.text.content)
    seen = {hash(fixed.text)}
    while edits := await _round(document.revision, is_chosen, fixed):
        fixed.text = ir.apply_edits(fixed.text, edits)
        if hash(fixed.text) in seen or len(seen) >= MAX_ROUNDS:
            fixed.problems[f"the fixes do not come to an end; stopped after {len(seen)} rounds"] = None
            break
        seen.add(hash(fixed.text))
        document.revise(Text(fixed.text), document.revision.configuration, document.revision.open_files)
    return fixed


async def broken_functions(revision: Revision) -> list[str]:
    """Why C functions that were read can have no fix at all, as with a syntax error."""
    await revision.linked()
    levels = tuple((code, Level.HINT if code == not_analysed.CODE else Level.OFF) for code in known_codes())
    checks = revision.memo.start([Check(each.inputs, levels) for each in revision.functions if not each.failed])
    await revision.memo.wait(checks)
    reports = [report for check in checks if isinstance(report := check.result(), Report) and not report.whole]
    return [finding.message for report in reports for finding, _ in report.findings]


def is_wanted(revision: Revision, offered: Offered, select: Collection[str] = ()) -> bool:
    """Whether it is a quick fix that the user has not turned off or silenced."""
    return offered.action.safety is Safety.QUICK_FIX and _is_allowed(revision, offered, select)


def is_an_optimisation(revision: Revision, offered: Offered, function: str | None = None) -> bool:
    """Whether it is a quick fix or a nest's safe plan, in the function of this name or in any."""
    action = offered.action
    is_safe_plan = _is_a_plan(action) and action.safety is Safety.REFACTORING
    is_there = function in (None, offered.function.name)
    return is_there and (is_safe_plan or action.safety is Safety.QUICK_FIX) and _is_allowed(revision, offered, ())


def _is_a_plan(action: Action) -> bool:
    return action.name == _PLAN or (action.inlines and bool(action.code))


async def plans_left_out(revision: Revision, function: str | None = None) -> list[str]:
    """Says which plans only assume, so that `optimise` is not silent about a slow nest."""
    offers, _ = await queries.offers(revision, ir.Span(0, len(revision.text.content)), deferred=False)
    return [
        f"line {revision.text.lines.number(one.span.start) + 1}: left out a plan that is right only "
        f"{one.action.title[one.action.title.rindex('assuming that') :]}"
        for one in offers
        if (one.action.name, one.action.safety) == (_PLAN, Safety.ASSUMING)
        and function in (None, one.function.name)
        and _is_allowed(revision, one, ())
    ]


def plans_first(offers: list[Offered]) -> list[Offered]:
    """A quick fix could be a lesser change to the same nest, and would then stand in the plan's way.

    Only the repair of a race comes before, or the plan would copy the race.
    """
    return sorted(offers, key=lambda one: (one.action.name != _REPAIR, not _is_a_plan(one.action)))


def _is_allowed(revision: Revision, offered: Offered, select: Collection[str]) -> bool:
    action, base = offered.action, offered.function.span.start
    if action.refusal is not None or (select and action.code not in select):
        return False
    return not any(
        revision.suppressions.silences(code, span.shifted(base))
        or (code not in select and (code, Level.OFF) in revision.configuration.levels)
        for code, span in ((action.code, action.span), *action.also_fixes)
    )


async def _round(revision: Revision, is_chosen: Choice, fixed: Fixed) -> list[ir.Edit]:
    await revision.linked()
    offers, problems = await queries.offers(revision, ir.Span(0, len(revision.text.content)), deferred=False)
    problems += [note.message for function in revision.functions if function.failed for note in function.notes()]
    problems += [f"not analysed: {revision.failure.cause}"] if revision.failure else []
    if any(note.code == syntax_error.RULE.code for note in revision.outline.notes):
        problems.append("a program with a syntax error gets no fixes; `fuselens check` shows the error")
    fixed.problems |= dict.fromkeys(problems)
    candidates: dict[Function, list[Offered]] = {}
    for offered in plans_first(offers):
        if is_chosen(revision, offered):
            candidates.setdefault(offered.function, []).append(offered)
    built = await asyncio.gather(*(_first_that_builds(revision, each, fixed) for each in candidates.values()))

    edits: list[ir.Edit] = []
    outside: list[ir.Edit] = []
    changed: set[str] = set()
    called: set[str] = set()
    for applied, new in filter(None, built):
        function, action = applied[0]
        # A fix rests on what its function's callers and callees do, so those wait for the next round.
        callees = {name for name, _ in function.inputs.context.callees}
        if action.inlines and function.inputs.bodies:  # Whoever inlines the last call of a function removes it.
            callees |= {body.name for body in function.inputs.bodies.callees}
            if callees & called:
                continue
        beyond = [edit for edit in new if not function.span.covers(edit.span) or edit.span.end == function.span.start]
        # A fix that renumbers a listing reaches into the programs below its own.
        if function.name in called or callees & changed or _collide(edits, beyond) or _collide(outside, new):
            continue
        edits += new
        outside += beyond
        changed.add(function.name)
        called |= callees
        fixed.titles += [offered.action.title for offered in applied]
    return edits


async def _first_that_builds(
    revision: Revision, offers: list[Offered], fixed: Fixed
) -> tuple[list[Offered], list[ir.Edit]] | None:
    # Dead stores go first, since the other fixes would spend a round each on code that is about to go.
    joining = [one for one in offers if one.action.joins]
    alike = [one for one in joining if one.action.name == joining[0].action.name]
    if offers[0].action.name != _REPAIR and (built := await _most_that_build(revision, alike)):
        return built
    for offered in offers:
        try:
            return [offered], await queries.edits(revision, offered.function, offered.action.key)
        except Refused as refusal:
            fixed.problems[f'left out "{offered.action.title}" in `{offered.function.name}`: {refusal}'] = None
    return None


async def _most_that_build(revision: Revision, offers: list[Offered]) -> tuple[list[Offered], list[ir.Edit]] | None:
    """All of them as one rewrite, or else their first half, and so on. A round for each would take quadratic time."""
    while len(offers) > 1:
        with suppress(Refused):
            key = joint_key(offered.action.key for offered in offers)
            return offers, await queries.edits(revision, offers[0].function, key)
        offers = offers[: len(offers) // 2]
    return None


def _collide(ours: list[ir.Edit], theirs: list[ir.Edit]) -> bool:
    return any(
        one.span.start <= other.span.end and other.span.start <= one.span.end for one, other in product(ours, theirs)
    )
