"""What the revisions of one document share, so that an edit costs only what it changed."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Self

from fuselens.workspace import cache
from fuselens.workspace.jobs import FunctionJob, R
from fuselens.workspace.linking import Linker
from fuselens.workspace.pool import Pool
from fuselens.workspace.tickets import Priority, Ticket

_FEW_JOBS = 16
_JOBS_FOR_A_FUNCTION = 5
_EXTRA_JOBS = 200


class Memo:
    """Results outlive their functions for a while: one unclosed brace or comment hides all that follows it."""

    def __init__(self, pool: Pool) -> None:
        self.pool, self.linker = pool, Linker()
        self._tickets: dict[FunctionJob[Any], Ticket[Any]] = {}
        """The least recently used come first."""
        self._unfinished: dict[FunctionJob[Any], Ticket[Any]] = {}
        self._capacity = _EXTRA_JOBS

    def copy(self) -> Self:
        other = type(self)(self.pool)
        other._tickets.update((job, ticket) for job, ticket in self._tickets.items() if job not in self._unfinished)
        other._capacity = self._capacity
        return other

    def start(self, jobs: Sequence[FunctionJob[R]], priority: Priority = Priority.ORDINARY) -> list[Ticket[R]]:
        self._capacity = max(self._capacity, len(jobs) * _JOBS_FOR_A_FUNCTION + _EXTRA_JOBS)
        new: list[Ticket[R]] = []
        tickets = [self._ticket(job, priority, new) for job in jobs]
        self._recall(new)
        for job in list(islice(self._tickets, max(0, len(self._tickets) - self._capacity))):
            del self._tickets[job]
        return tickets

    def _ticket(self, job: FunctionJob[R], priority: Priority, new: list[Ticket[R]]) -> Ticket[R]:
        ticket = self._tickets.pop(job, None)
        if ticket is None or ticket.outcome.cancelled():
            ticket = self._unfinished[job] = Ticket(job, priority)
            new.append(ticket)
            ticket.outcome.add_done_callback(lambda outcome: outcome.cancelled() or self._unfinished.pop(job, None))
        self._tickets[job] = ticket
        return ticket

    def _recall(self, tickets: Sequence[Ticket[Any]]) -> None:
        """Only what is not in the cache on disk goes to a worker."""
        for ticket, entry in zip(tickets, cache.look_up_all([ticket.job for ticket in tickets]), strict=True):
            if entry.value is None:
                ticket.on_result = entry.keep
                self.pool.add(ticket)
            else:
                ticket.finish(entry.value)

    async def wait(self, tickets: Iterable[Ticket[Any]], *, patient: bool = True) -> None:
        """Until all are finished; unless `patient`, overdue ones are left running. A few jump the queue."""
        unfinished = [ticket for ticket in tickets if not ticket.outcome.done()]
        for ticket in unfinished:
            self.pool.promote(ticket, Priority.URGENT if len(unfinished) <= _FEW_JOBS else Priority.ORDINARY)
        if unfinished:
            await asyncio.wait([ticket.outcome if patient else ticket.settled for ticket in unfinished])

    def withdraw(self, is_stale: Callable[[FunctionJob[Any]], bool]) -> None:
        for job in [job for job in self._unfinished if is_stale(job)]:
            self._unfinished.pop(job).outcome.cancel()
