"""Incompatible operators: a lens on a branch, and highlights."""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

from fuselens import ir
from fuselens.analysis.flow import depth_of
from fuselens.analysis.graph.choices import notable_choices
from fuselens.analysis.graph.exclusion import alternatives, branching, incompatible
from fuselens.analysis.graph.sets import is_small, operators_in, union
from fuselens.analysis.operators import Operator, operator_at, places
from fuselens.analysis.subject import Subject
from fuselens.render.annotation import Annotator, Lens
from fuselens.render.sides import choice
from fuselens.rules.exclusive_statements import CODE

_MOST_LENSES_IN_C = 3
_TOOLTIP = (
    "Nothing is wrong. One pass never runs both sides, so they are called incompatible, "
    "and could share a worker or their scratch storage. Click to highlight them."
)


def all_lenses(subject: Subject) -> Iterator[Lens]:
    return (_lens(subject, *each) for each in _choices(subject))


def lenses(subject: Subject) -> Iterator[Lens]:
    """A lens takes a line of the screen, so in C only the few branches that tell most have one."""
    choices = _choices(subject)
    if subject.function.language is ir.Language.C:
        telling = (each for each in choices if _tells_something(subject, *each))
        choices = nlargest(_MOST_LENSES_IN_C, telling, key=lambda each: _pairs_kept_apart(each[1]))
    return (_lens(subject, *each) for each in sorted(choices, key=lambda each: each[0].position))


def _choices(subject: Subject) -> list[tuple[Operator, list[int]]]:
    return list(notable_choices(subject)) if is_small(subject) else []


def _lens(subject: Subject, test: Operator, sets: list[int]) -> Lens:
    title, spans = choice(subject, test.position, linked=False), _spans(subject, union(sets))
    return Lens(test.span, title, highlights=spans, tooltip=_TOOLTIP, findings=((CODE, test.span),))


def _tells_something(subject: Subject, test: Operator, sets: list[int]) -> bool:
    """Whether a jump keeps apart what the braces do not, or two sides hold loops or arrays of their own."""
    assert test.statement
    sides = [operators_in(subject, each) for each in sets]
    for side, (_, rivals) in zip(sides, branching(subject, test.position).groups, strict=True):
        is_beyond = not all(test.statement.span.covers(operator.span) for operator in side)
        if is_beyond and any(map(_stores, operators_in(subject, rivals))):  # Else the jump only reports an error.
            return True
    depth = depth_of(subject, test.statement)
    looping = [any(each.statement and depth_of(subject, each.statement) > depth for each in side) for side in sides]
    arrays = [_arrays_written(side) for side in sides]
    writers = Counter(array for own in arrays for array in own)
    holding = (loops or any(writers[array] == 1 for array in own) for loops, own in zip(looping, arrays, strict=True))
    return sum(holding) > 1


def _stores(operator: Operator) -> bool:
    nodes = ir.walk(operator.node) if operator.node else ()
    return any(isinstance(node, ir.Assign | ir.Increment) for node in nodes)


def _arrays_written(side: list[Operator]) -> set[ir.Symbol]:
    targets = (assign.target for each in side if each.node for assign in ir.find(ir.Assign, each.node))
    names = (next(ir.find(ir.Name, target), None) for target in targets if isinstance(target, ir.Index))
    return {name.symbol for name in names if name}


def _pairs_kept_apart(sets: list[int]) -> int:
    sizes = [each.bit_count() for each in sets]
    return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2


def highlights(subject: Subject, offset: int) -> tuple[ir.Span, ...]:
    """On an operator, highlights its incompatible set. On a branch, highlights the sets that the branch keeps apart."""
    operator = operator_at(subject, offset) if is_small(subject) else None
    if operator is None or (offset != operator.span.start and _is_on_a_name(subject, operator.node, offset)):
        return ()
    position = operator.position
    return _spans(subject, union(alternatives(subject, position)) or incompatible(subject, position))


def _is_on_a_name(subject: Subject, node: ir.Node | None, offset: int) -> bool:
    """Whether the cursor is on a name. In C, another server highlights that name's uses."""
    if node is None or subject.function.language is not ir.Language.C:
        return False
    return any(name.span.holds(offset) for name in ir.find(ir.Name, node))


def _spans(subject: Subject, operators: int) -> tuple[ir.Span, ...]:
    return tuple(sorted({span for each in operators_in(subject, operators) for span in places(subject, each)}))


ANNOTATOR = Annotator(order=55, lenses=lenses, highlights=highlights, lens_kind="branches", all_lenses=all_lenses)
