"""Lets objects that are never live together overlap, as compilers do."""

from collections.abc import Iterable
from typing import NamedTuple

from fuselens.analysis.stack.compilers import Compiler
from fuselens.analysis.stack.frames import Kind, Life, Slot


class Inlining(NamedTuple):
    callee: str
    life: Life
    """That of the calls, in the caller."""


class Held(NamedTuple):
    """An object in a compiled frame."""

    slot: Slot
    via: tuple[Inlining, ...] = ()
    """The inlined calls that lead to it, outermost first."""


class Placed(NamedTuple):
    held: Held
    offset: int


def overlapped(compiler: Compiler, objects: Iterable[Held]) -> tuple[list[Placed], int]:
    """The place of each, and the bytes of all.

    Both compilers take the largest first, and never put two small objects side by side in the place of a large one.
    """
    groups: list[list[Held]] = []
    for held in sorted(objects, key=lambda one: -one.slot.bytes):
        free = (group for group in groups if not any(_conflict(compiler, held, other) for other in group))
        if group := next(free, None):
            group.append(held)
        else:
            groups.append([held])
    placed, end = [], 0
    for group in groups:
        end += -end % max(held.slot.alignment for held in group)
        placed += [Placed(held, end) for held in group]
        end += group[0].slot.bytes
    return placed, end


def _conflict(compiler: Compiler, one: Held, other: Held) -> bool:
    if compiler.parts_outermost and (one.slot.kind is Kind.SCRATCH) != (other.slot.kind is Kind.SCRATCH):
        return True
    shared = 0
    for ours, theirs in zip(one.via, other.via, strict=False):
        if ours.callee != theirs.callee:
            return False  # One call is over before the other starts.
        shared += 1
    first, second = (held.via[shared].life if held.via[shared:] else held.slot.life for held in (one, other))
    if compiler.parts_outermost and not shared and (first.is_outermost or second.is_outermost):
        return True
    if compiler.parts_at_joins:
        return bool(first.live & second.live)
    return bool(first.live & second.used or first.used & second.live)
