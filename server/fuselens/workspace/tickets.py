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

    def __init__(self, job: Job[R], priority: Priority) -> None:
        self.job, self.priority = job, priority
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
    """A ticket is never taken out: once it is no longer waiting, it is dropped on reaching the front."""

    def __init__(self) -> None:
        self._lines: list[deque[Ticket[Any]]] = [deque() for _ in Priority]

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def add(self, ticket: Ticket[Any]) -> None:
        self._lines[ticket.priority].append(ticket)

    def front(self) -> list[Ticket[Any]]:
        """The first few waiting tickets of the highest priority."""
        for line in self._lines:
            while line and not line[0].waiting:
                line.popleft()
            if line:
                return [ticket for ticket in islice(line, _LOOK_AHEAD) if ticket.waiting]
        return []
