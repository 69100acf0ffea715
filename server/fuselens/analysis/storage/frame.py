"""How much the fixes may add to a function's stack frame."""

import re

from fuselens import ir
from fuselens.analysis.context import LARGE_STACK
from fuselens.analysis.cost.machine import machine_of
from fuselens.analysis.sizes import most_bytes
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, object_of

_BUDGET, _BUDGET_OF_16_BITS, _BUDGET_IN_RECURSION = 256, 64, 32
_SCRATCH = 8192
_EDGE = re.compile(r"_edge\d*$")


def stack_budget(subject: Subject) -> int:
    """The bytes of stack that all of one function's fixes may add together."""
    context = subject.context
    # Unknown code that might call back is not enough: a cycle in sight makes a callee's stack unbounded.
    if context.recursive and any(summary.stack > LARGE_STACK for _, summary in context.callees):
        return _BUDGET_IN_RECURSION
    return smallest_saving(subject)


def smallest_saving(subject: Subject) -> int:
    """The bytes of stack that are worth a fix. It is also what fixes may add, since fewer do not matter."""
    is_small = any(model.int_bits < 32 for model in subject.function.target.models)
    return _BUDGET_OF_16_BITS if is_small else _BUDGET


def scratch_budget(subject: Subject) -> int:
    """The bytes that one reordered nest may take for its strips. A processor with caches has stack to spare."""
    is_hosted = bool(machine_of(subject.function.target).caches)
    return _SCRATCH if is_hosted and stack_budget(subject) == _BUDGET else stack_budget(subject)


def fits(subject: Subject, size: int | None) -> bool:
    return size is not None and size <= stack_budget(subject)


@fact
def stack_room(subject: Subject) -> int:
    """The bytes that are left of the budget.

    The text does not say which variables came from earlier fixes, so all that could have are counted: the small rings,
    and the scalars and structs that a loop sets.
    """
    bodies = (assigned(subject, loop.body) for loop in nodes_of(subject, ir.Loop))
    counters = (assigned(subject, loop.step) for loop in nodes_of(subject, ir.For) if loop.step)
    set_in_loops = frozenset[ir.Symbol]().union(*bodies).difference(*counters)
    rings = {object_of(element) for element in nodes_of(subject, ir.Index) if _wraps(element.index)}
    spent = sum(
        size or 0
        for symbol in subject.function.symbols
        if symbol.storage is ir.Storage.LOCAL
        and (
            symbol in rings
            if isinstance(symbol.type, ir.ArrayType)
            else symbol in set_in_loops or _EDGE.search(symbol.name)
        )
        and fits(subject, size := most_bytes(symbol.type))
    )
    return stack_budget(subject) - spent


def _wraps(subscript: ir.Expr) -> bool:
    return isinstance(subscript, ir.Binary) and subscript.operator == "%"


def has_room_for_copies(subject: Subject, type_: ir.Type, count: int) -> bool:
    """Whether so many copies of an array or a struct fit the budget.

    The function's other small arrays and structs count too, since they may be copies from earlier fixes.
    """
    own = (
        one.type for one in subject.function.symbols if one.storage is ir.Storage.LOCAL and not ir.is_scalar(one.type)
    )
    spent = sum(size or 0 for size in map(most_bytes, own) if fits(subject, size))
    size = most_bytes(type_)
    return size is not None and fits(subject, spent + count * size)


def is_bulky(subject: Subject, declarators: list[ir.Declarator]) -> bool:
    """Whether the arrays and structs among these may take more than the budget."""
    sizes = [
        most_bytes(one.symbol.type) for one in declarators if one.symbol.automatic and not ir.is_scalar(one.symbol.type)
    ]
    return None in sizes or not fits(subject, sum(filter(None, sizes)))
