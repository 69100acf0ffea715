"""An index of products by their factors, so that few pairs of them need be compared in full."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import inf, log

from fuselens import ir
from fuselens.analysis.memory.access import Access
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.rounding.operations import bare, is_helper, operands
from fuselens.analysis.rounding.values import DEEPEST_COMPARISON, TOLERANCE, copies, is_constant, read_at
from fuselens.analysis.subject import Subject, fact

_ANYTHING, _ANY_NUMBER = object(), object()


def lookalikes(subject: Subject, products: Sequence[ir.Expr], span: ir.Span) -> list[set[int]]:
    """For each product, the places in the list of all for which `may_be_equal` could hold, and of some more."""
    holders: dict[Hashable, set[int]] = defaultdict(set)
    for at, product in enumerate(products):
        marks = [_marks(subject, factor, span, 0) for factor in _factors(product)] or [frozenset([_ANYTHING])]
        for mark in frozenset().union(*marks):
            holders[mark].add(at)

    def like(product: ir.Expr) -> set[int]:
        needs = filter(None, (_needs(subject, factor, span) for factor in _factors(product)))
        rarest = min(needs, key=lambda marks: sum(len(holders[mark]) for mark in marks), default=None)
        return holders[_ANYTHING].union(*(holders[mark] for mark in rarest)) if rarest else everything

    everything = set(range(len(products)))
    return [like(product) for product in products]


def _factors(product: ir.Expr) -> list[ir.Expr]:
    """Empty for a quotient, a call and the like, which may equal a product that has only one of its factors."""
    is_plain = isinstance(product, ir.Binary) and product.operator == "*" and not is_helper(product)
    return [bare(factor) for factor in operands(product)] if is_plain else []


@fact
def _marks(subject: Subject, value: ir.Expr, span: ir.Span, depth: int) -> frozenset[Hashable]:
    """The numbers and the elements that it may be, once copies are seen through."""
    if depth > DEEPEST_COMPARISON:
        return frozenset([_ANYTHING])
    found: set[Hashable] = set()
    if is_constant(value):
        size = _magnitude(value)
        found.add(_ANY_NUMBER if size is None else size)
    if read := read_at(subject, value):
        found.add((read.location.region.name, _first_subscript(read)))
        found.update(*(_marks(subject, bare(origin), span, depth + 1) for origin in copies(subject, read, span)))
    return frozenset(found)


def _needs(subject: Subject, factor: ir.Expr, span: ir.Span) -> list[Hashable]:
    """Whatever equals the factor has one of these marks. Empty if that cannot be said."""
    if (size := _magnitude(factor)) is not None:
        return [size - 1, size, size + 1, _ANY_NUMBER]
    read = None if isinstance(factor, ir.Name) else read_at(subject, factor)
    if read and (at := _first_subscript(read)) is not None and not copies(subject, read, span):
        return [(read.location.region.name, at), (read.location.region.name, None)]
    return []


def _magnitude(value: ir.Expr) -> int | None:
    """Numbers that count as equal differ by at most one in this."""
    if isinstance(value, ir.Literal) and isinstance(value.value, int | float) and 0 < abs(value.value) < inf:
        return round(log(abs(value.value)) / (2 * TOLERANCE))
    return None


def _first_subscript(read: Access) -> int | None:
    first = read.location.path[0] if read.location.path else None
    return first.number if isinstance(first, Poly) else None
