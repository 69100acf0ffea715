"""Contraction as a series of small rewrites, each made on the result of the one before."""

from collections.abc import Collection
from contextlib import suppress

from fuselens import ir
from fuselens.analysis.contraction import Contraction, contractions
from fuselens.analysis.contraction.forwarding import forwardable
from fuselens.analysis.contraction.hazards import hazard_of
from fuselens.analysis.contraction.recomputation import Recipe, operations, recipe_of
from fuselens.analysis.flow import parents, statements
from fuselens.analysis.refusal import Refused
from fuselens.analysis.sizes import most_bytes
from fuselens.analysis.storage.frame import stack_room
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import named
from fuselens.analysis.verdicts import Kind, verdicts
from fuselens.rewrite.contraction.forward import forward
from fuselens.rewrite.contraction.recompute import recompute
from fuselens.rewrite.contraction.rejection import HEADERS
from fuselens.rewrite.contraction.shrink import can_name, shrink
from fuselens.rewrite.contraction.tidy import leftovers
from fuselens.rewrite.offer import Rewrite
from fuselens.rewrite.retiming import peeled

_VECTOR_BYTES = 16
_FREE_OPERATIONS, _MOST_OPERATIONS = 12, 40
"""Repeated in one iteration: so few that waiting for memory hides them, and so many that the code gets hard to read."""


@fact
def writable_contractions(subject: Subject) -> list[Contraction]:
    return [found for found in contractions(subject) if is_writable(subject, found)]


def is_writable(subject: Subject, found: Contraction) -> bool:
    try:
        shrink(subject, found, rotate=False)
    except Refused:
        return False
    return True


def contract(subject: Subject, arrays: Collection[str], fused: Subject | None = None) -> Rewrite:
    """Contracts those of the named arrays that can be, in the function or in a `fused` version of it."""
    draft = fused or subject
    arrays = {*arrays, *contractible_names(draft) - contractible_names(subject)}
    is_c = subject.function.language is ir.Language.C
    if is_c:
        with suppress(Refused):
            draft = _recomputed(draft, arrays)
    before = draft
    while found := next(iter(_pending(draft, arrays)), None):
        draft = draft.rewritten(shrink(draft, found))
    if is_c:
        draft = _forwarded(draft, {s.name for s in draft.function.symbols} - {s.name for s in before.function.symbols})
    while edits := leftovers(subject, draft):
        draft = draft.rewritten(edits)
    unused = tuple(sorted(_file_arrays(subject) - _file_arrays(draft) & arrays))
    old, new = subject.function.text, draft.function.text
    includes = tuple(header for name, header in HEADERS.items() if new.count(name) > old.count(name))
    return Rewrite(ir.line_edits(old, new), includes, unused)


def contractible_names(subject: Subject) -> set[str]:
    return {found.temporary.symbol.name for found in writable_contractions(subject)}


def _pending(subject: Subject, arrays: Collection[str]) -> list[Contraction]:
    wanted = (found for found in writable_contractions(subject) if found.temporary.symbol.name in arrays)
    return [found for found in wanted if not hazard_of(subject, found)]


def _file_arrays(subject: Subject) -> set[str]:
    return {symbol.name for symbol in named(subject.function.body) if symbol.storage is ir.Storage.FILE}


def _recomputed(subject: Subject, arrays: Collection[str]) -> Subject:
    """Works carried values out again, if that is cheap and leaves a loop that carries nothing."""
    draft, repeated, peeled_for = subject, 0, set()
    while carried := [
        found for found in _pending(draft, arrays) if found.lifetimes and not (found.has_rows or found.stays_allocated)
    ]:
        recipes = [(found, recipe) for found in carried if (recipe := recipe_of(draft, found))]
        if not recipes:
            break
        found, recipe = max(recipes, key=lambda pair: pair[1].producer.original.order)
        if recipe.iterations_to_peel:
            if found.temporary.symbol.name in peeled_for or not isinstance(recipe.nest.loop, ir.For):
                break
            peeled_for.add(found.temporary.symbol.name)
            draft = draft.rewritten([peeled(draft, recipe.nest.loop, recipe.iterations_to_peel)])
            continue
        spare_lanes = _VECTOR_BYTES // (ir.scalar_bytes(found.temporary.element_type) or _VECTOR_BYTES) - 1
        won_back = spare_lanes * (operations(recipe.nest.loop.body) - repeated)
        repeated += operations(recipe.value) * (_copies(found, recipe) - 1)
        if repeated > min(max(won_back, _FREE_OPERATIONS), _MOST_OPERATIONS):
            return subject
        draft = draft.rewritten(recompute(draft, found, recipe))
        is_moved = found.temporary.allocation or not found.temporary.symbol.automatic
        if is_moved and stack_room(draft) < 0:
            return subject
    return draft if _serial_loops(draft) < _serial_loops(subject) else subject


def _copies(found: Contraction, recipe: Recipe) -> int:
    """How often one iteration would work the value out. An inner loop may go through the whole window."""
    reads = [use for use in found.uses if not use.original.writes and use.original.depth >= recipe.nest.depth]
    repeats = {
        use.position: max(filter(None, found.windows)) if use.original.depth > recipe.nest.depth else 1 for use in reads
    }
    return sum(repeats.values())


def _serial_loops(subject: Subject) -> int:
    return sum(verdict.kind in (Kind.CARRIED, Kind.UNKNOWN) for verdict in verdicts(subject))


def _forwarded(subject: Subject, rotating: set[str]) -> Subject:
    """A loop that carries scalars is serial anyway, so more of them cost nothing and save reads."""
    for loop in statements(subject):
        if isinstance(loop, ir.Loop) and isinstance(block := parents(subject)[loop], ir.Block):
            if not any(symbol.name in rotating for symbol in named(loop)):
                continue
            for array, uses, turning in forwardable(subject, loop):
                type_ = uses[0].element.type
                if can_name(subject, type_, array) and turning.size * (most_bytes(type_) or 0) <= stack_room(subject):
                    return _forwarded(subject.rewritten(forward(subject, block, array, uses, turning)), rotating)
    return subject
