"""What the revisions of one document share, so that an edit costs only what it changed."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Self

from fuselens import ir
from fuselens.workspace import cache
from fuselens.workspace.failure import Failure, InternalError
from fuselens.workspace.jobs import FunctionJob, R
from fuselens.workspace.linking import Linker
from fuselens.workspace.pool import Pool
from fuselens.workspace.tickets import Priority, Ticket

_FEW_JOBS = 16
_RECALLED_AT_ONCE = 32
_JOBS_FOR_A_FUNCTION = 5
_EXTRA_JOBS = 200


class Memo:
    """Results outlive their functions for a while: one unclosed brace or comment hides all that follows it."""

    def __init__(self, pool: Pool, linker: Linker | None = None) -> None:
        self.pool, self.linker = pool, linker or Linker()
        self._tickets: dict[FunctionJob[Any], Ticket[Any]] = {}
        """The least recently used come first."""
        self._unfinished: dict[FunctionJob[Any], Ticket[Any]] = {}
        self._capacity = _EXTRA_JOBS
        self.screen: ir.Span | None = None
        """The part of the text that the editor last asked about."""
        self._unrecalled: dict[Ticket[Any], None] = {}
        """Those that are still to be looked for on disk."""

    def copy(self) -> Self:
        other = type(self)(self.pool, self.linker.copy())
        other._tickets.update((job, ticket) for job, ticket in self._tickets.items() if job not in self._unfinished)
        other._capacity = self._capacity
        return other

    def start(self, jobs: Sequence[FunctionJob[R]], priority: Priority = Priority.ORDINARY) -> list[Ticket[R]]:
        self._capacity = max(self._capacity, len(jobs) * _JOBS_FOR_A_FUNCTION + _EXTRA_JOBS)
        new: list[Ticket[R]] = []
        tickets = [self._ticket(job, priority, new) for job in jobs]
        self._recall_soon(new)
        for job in list(islice(self._tickets, max(0, len(self._tickets) - self._capacity))):
            del self._tickets[job]
        return tickets

    async def result(self, job: FunctionJob[R]) -> R | Failure:
        """For a job that a request is waiting for."""
        (ticket,) = self.start([job], Priority.URGENT)
        await self.wait([ticket])
        return ticket.result()

    def _ticket(self, job: FunctionJob[R], priority: Priority, new: list[Ticket[R]]) -> Ticket[R]:
        ticket = self._tickets.pop(job, None)
        if ticket is None or ticket.outcome.cancelled():
            ticket = self._unfinished[job] = Ticket(job, priority, id(self))
            new.append(ticket)
            ticket.outcome.add_done_callback(lambda outcome: outcome.cancelled() or self._unfinished.pop(job, None))
        self._tickets[job] = ticket
        return ticket

    def _recall_soon(self, tickets: list[Ticket[Any]]) -> None:
        """A large file's are looked up a few at a time, so that other files get their answers meanwhile."""
        if len(tickets) <= _RECALLED_AT_ONCE or not cache.is_on():
            self._recall(tickets)
            return
        if not self._unrecalled:
            asyncio.get_running_loop().call_soon(self._recall_more)
        self._unrecalled |= dict.fromkeys(tickets)

    def _recall_more(self) -> None:
        self._recall(list(islice(self._unrecalled, _RECALLED_AT_ONCE)))
        if self._unrecalled:
            asyncio.get_running_loop().call_soon(self._recall_more)

    def _recall(self, tickets: Sequence[Ticket[Any]]) -> None:
        """Only what is not in the cache on disk goes to a worker."""
        for ticket in tickets:
            self._unrecalled.pop(ticket, None)
        tickets = [ticket for ticket in tickets if ticket.waiting]
        try:
            entries = cache.look_up_all([ticket.job for ticket in tickets])
        except InternalError as error:
            entries = [cache.Entry(value=Failure(str(error), internal=True))] * len(tickets)
        for ticket, entry in zip(tickets, entries, strict=True):
            if entry.value is None:
                ticket.on_result = entry.keep
                self.pool.add(ticket)
            else:
                ticket.finish(entry.value)

    def hurry(self, tickets: Iterable[Ticket[Any]]) -> None:
        """They jump the queue."""
        tickets = list(tickets)
        self._recall([ticket for ticket in tickets if ticket in self._unrecalled])
        for ticket in (ticket for ticket in tickets if ticket.waiting):
            self.pool.promote(ticket, Priority.URGENT)

    def hurry_if_few(self, tickets: Sequence[Ticket[Any]]) -> None:
        if len(tickets) <= _FEW_JOBS:
            self.hurry(tickets)

    async def wait(self, tickets: Iterable[Ticket[Any]], *, patient: bool = True) -> None:
        """Until all are finished; unless `patient`, overdue ones are left running. A few jump the queue."""
        unfinished = [ticket for ticket in tickets if not ticket.outcome.done()]
        self.hurry_if_few(unfinished)
        for ticket in unfinished:
            if ticket in self._unrecalled:
                ticket.priority = min(ticket.priority, Priority.ORDINARY)
            else:
                self.pool.promote(ticket, Priority.ORDINARY)
        if unfinished:
            await asyncio.wait([ticket.outcome if patient else ticket.settled for ticket in unfinished])

    def withdraw(self, is_stale: Callable[[FunctionJob[Any]], bool]) -> None:
        for job in [job for job in self._unfinished if is_stale(job)]:
            self._unfinished.pop(job).outcome.cancel()
