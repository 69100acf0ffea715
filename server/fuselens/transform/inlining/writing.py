"""Builds the edit of a fusion across calls, and retires the functions that it leaves without a use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from fuselens import ir
from fuselens.analysis.conditionals import code_of
from fuselens.analysis.flow import ancestors
from fuselens.analysis.inlining.bodies import Dependant
from fuselens.analysis.inlining.stages import function_of, words_of
from fuselens.analysis.labels import labels_of
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.edit import transplant
from fuselens.edit import tree as t
from fuselens.edit.draft import Draft
from fuselens.transform.contraction import tidied
from fuselens.transform.inlining.fallbacks import with_the_calls_as_fallback
from fuselens.transform.inlining.proposals import Staged
from fuselens.transform.inlining.wording import stage_names
from fuselens.transform.offer import Rewrite

_NOTE = "inlined and fused: "


def rewrite_of(staged: Staged) -> Rewrite:
    found, way = staged.expansion, staged.way
    original, rewrite = found.original, way.build()
    result = with_the_calls_as_fallback(found, found.subject.rewritten(rewrite.edits), way.repeated)
    result = _noted(staged, result)
    if original.function.target.standard in range(ir.C99):
        result = _declared_at_tops(original, result)
    used = result.function.names | words_of(code_of(result))
    headers = (
        header
        for stage in found.stages.values()
        for word, header in stage.fit.headers
        if word in used and (word in stage.free_names or word not in stage.function.names)
    )
    rewrite = tidied(original, result, [one.symbol.name for one in way.shrunk], (*rewrite.includes, *headers))
    return replace(rewrite, includes=tuple(dict.fromkeys(rewrite.includes)))


def _noted(staged: Staged, result: Subject) -> Subject:
    """Names the stages, since whoever changes one must find this copy."""
    original = staged.expansion.original
    depth = len(ancestors(original, staged.expansion.replaced[0]))
    holders = (
        one for loop in nodes_of(result, ir.Loop) for one in [loop, *ancestors(result, loop)][::-1][depth : depth + 1]
    )
    first = next((one for one in holders if result.function.text_of(one.span) not in original.function.text), None)
    first = first or result.function.body.statements[0]
    first = (*labels_of(result, first), first)[0] if isinstance(first, ir.Stmt) else first
    return transplant.note_above(result, first, _NOTE + ", ".join(stage_names(staged)))


def _late_declarations(subject: Subject) -> list[list[ir.Stmt]]:
    """Each with the rest of its block."""
    return [
        block.statements[at:]
        for block in nodes_of(subject, ir.Block)
        for at, one in enumerate(block.statements)
        if at and isinstance(one, ir.Declare) and not isinstance(block.statements[at - 1], ir.Declare)
    ]


def _declared_at_tops(original: Subject, result: Subject) -> Subject:
    while (late := _late_declarations(result)) and not _late_declarations(original):
        draft, rest = Draft(result), late[-1]
        span = result.function.with_trailing_comments(ir.Span(rest[0].span.start, rest[-1].span.end))
        draft.replace_statements(rest, [t.block(Draft(result).copy(rest, span))])
        result = draft.applied()
    return result


def with_dependants_retired(subject: Subject, rewrite: Rewrite, dependants: Sequence[Dependant]) -> Rewrite:
    """A function that goes leaves its comments with the fused code. One that must stay is named, so that no compiler
    warns of it."""
    result = subject.rewritten(rewrite.edits)
    gone: dict[str, Dependant] = {}

    @cache
    def users(one: Dependant) -> set[str]:
        found, inlined = set(), {subject.function.name, *(each.name for each in dependants)}
        for name in (name for name, lower in one.users if name != subject.function.name and _uses(lower(), one.name)):
            found.add(name)
            if name not in inlined:  # That one stays, so no other need be read.
                break
        return found

    def is_unused(one: Dependant) -> bool:
        return not _uses(result.function, one.name) and users(one) <= gone.keys()

    removable = [one for one in dependants if one.is_removable and _lives_on(function_of(subject, one.name), result)]
    while new := [one for one in removable if one.name not in gone and is_unused(one)]:
        gone |= {one.name: one for one in new}
    comments = [line for one in dependants if one.name in gone for line in _comments_of(subject, one)]
    if comments:
        old = [subject.function.text_of(one) for one in subject.function.comments]
        notes = [one for one in result.function.comments if result.function.text_of(one).startswith(f"/* {_NOTE}")]
        note = next((one for one in notes if result.function.text_of(one) not in old), notes[-1])
        result = transplant.below_comment(result, note, comments)
    draft = Draft(result)
    if stranded := [t.Simple(f"(void){one.name}") for one in dependants if one.name not in gone and is_unused(one)]:
        draft.put_before(
            next(one for one in result.function.body.statements if not isinstance(one, ir.Declare)), stranded
        )
    return replace(rewrite, edits=draft.edits_from(subject), retired=tuple(gone))


def _lives_on(function: ir.Function | None, result: Subject) -> bool:
    """Whether the fused code has its comments and uses its file's variables. That of a guard that went is not there."""
    if function is None:
        return False
    kept = {"".join(result.function.text_of(one).split()) for one in result.function.comments}
    comments = (function.text_of(one) for one in function.comments if function.body.span.covers(one))
    variables = (one.name for one in function.symbols if one.storage is ir.Storage.FILE)
    return all("".join(one.split()) in kept for one in comments) and all(
        _uses(result.function, one) for one in variables
    )


def _uses(function: ir.Function, name: str) -> bool:
    return not function.editable or any(one.name == name and not one.declared for one in function.symbols)


def _comments_of(subject: Subject, dependant: Dependant) -> transplant.Lines:
    function = function_of(subject, dependant.name)
    assert function
    in_head = (function.text_of(one) for one in function.comments if one.start < function.body.span.start)
    return [line for text in (dependant.heading, *in_head) if text for line in transplant.lines_of(subject, text)]
