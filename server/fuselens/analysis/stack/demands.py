"""Whether an object needs memory, which may rest on other objects and on the calls that are inlined. Plain data.

A compiler drops an object that nothing reads. It splits one into scalars if each use names a fixed part of it. Any
other stays in memory.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from enum import IntFlag, auto
from typing import NamedTuple, TypeVar

_H = TypeVar("_H", bound=Hashable)


class Demand(IntFlag):
    READ = auto()
    WHOLE = auto()
    """It cannot be split: a subscript varies, or it is copied in one piece."""
    MEMORY = READ | WHOLE


class Port(NamedTuple):
    """A struct parameter, what a pointer parameter points to, or a side of the result."""

    callee: str
    """Empty for the function's own."""
    position: int


RESULT = -1
"""The position of the result, which is demanded as the caller demands it."""
FILLED = -2
"""The position that is demanded if the function hands its result's memory to a call that is not inlined."""

Holder = int | Port
"""One of the function's objects, by number, or a port."""


class Use(NamedTuple):
    """`holder` is demanded in the ways of `demand`, as far as `user` is."""

    holder: Holder
    user: Holder | None
    """None for all that is outside the frame, which is demanded in every way."""
    demand: Demand


def in_memory(uses: Iterable[tuple[_H, _H | None, Demand]]) -> set[_H]:
    by_user: dict[_H | None, list[tuple[_H, Demand]]] = defaultdict(list)
    for holder, user, demand in uses:
        by_user[user].append((holder, demand))

    def demanded(way: Demand) -> set[_H]:
        found, pending = set[_H](), list[_H | None]([None])
        for user in pending:
            fresh = {holder for holder, demand in by_user[user] if way in demand} - found
            found |= fresh
            pending += fresh
        return found

    return demanded(Demand.READ) & demanded(Demand.WHOLE)


def kept_alone(uses: Iterable[Use]) -> set[Holder]:
    """What is in memory if none of the function's calls is inlined."""

    def inside(user: Holder | None) -> Holder | None:
        return None if isinstance(user, Port) and (user.callee or user.position == RESULT) else user

    return in_memory((holder, inside(user), demand) for holder, user, demand in uses)
