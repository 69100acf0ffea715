"""Jobs that wait for a worker, and then their results."""

import asyncio
from collections import deque
from collections.abc import Callable
from enum import IntEnum
from itertools import islice
from typing import Any, Generic

from fuselens.workspace.failure import Failure, raise_if_strict
from fuselens.workspace.jobs import Job, R

_LOOK_AHEAD = 16


class Priority(IntEnum):
    URGENT = 0
    ORDINARY = 1
    SPECULATIVE = 2
    """Nobody has asked for it yet."""


class Ticket(Generic[R]):
    """Cancel `outcome` to withdraw the job."""

    def __init__(self, job: Job[R], priority: Priority, owner: object = None) -> None:
        """The owners of waiting jobs take turns."""
        self.job, self.priority, self.owner = job, priority, owner
        self.outcome: asyncio.Future[R | Failure] = asyncio.Future()
        self.settled: asyncio.Future[None] = asyncio.Future()
        """Done once the job is finished or overdue."""
        self.running = False
        self.deaths = 0
        self.on_result: Callable[[R | Failure], None] | None = None
        self.outcome.add_done_callback(self.settle)

    @property
    def waiting(self) -> bool:
        return not self.running and not self.outcome.done()

    def settle(self, _: object = None) -> None:
        if not self.settled.done():
            self.settled.set_result(None)

    def finish(self, result: R | Failure) -> None:
        if not self.outcome.done():
            self.outcome.set_result(result)
            if self.on_result:
                self.on_result(result)

    def result(self) -> R | Failure:
        result = self.outcome.result()
        if isinstance(result, Failure):
            raise_if_strict(result)
        return result

    def peek(self) -> R | Failure | None:
        return self.result() if self.outcome.done() and not self.outcome.cancelled() else None


class Queue:
    """Each owner has a line for each priority. A ticket that is no longer waiting is dropped on reaching the front."""

    def __init__(self) -> None:
        self._lines: list[dict[object, deque[Ticket[Any]]]] = [{} for _ in Priority]

    def __len__(self) -> int:
        return sum(len(line) for lines in self._lines for line in lines.values())

    def add(self, ticket: Ticket[Any]) -> None:
        self._lines[ticket.priority].setdefault(ticket.owner, deque()).append(ticket)

    def front(self) -> list[list[Ticket[Any]]]:
        """The first few waiting tickets of the highest priority, for each owner in turn."""
        for lines in self._lines:
            for owner, line in list(lines.items()):
                while line and not line[0].waiting:
                    line.popleft()
                if not line:
                    del lines[owner]
            if lines:
                firsts = (islice(line, _LOOK_AHEAD) for line in islice(lines.values(), _LOOK_AHEAD))
                return [[ticket for ticket in tickets if ticket.waiting] for tickets in firsts]
        return []

    def end_turn(self, ticket: Ticket[Any]) -> None:
        lines = self._lines[ticket.priority]
        if ticket.owner in lines:
            lines[ticket.owner] = lines.pop(ticket.owner)
