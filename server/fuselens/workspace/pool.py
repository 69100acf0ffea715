"""Runs jobs in worker processes, which can be interrupted, killed and replaced."""

from __future__ import annotations

import asyncio
import os
import pickle
import signal
import sys
from collections import OrderedDict
from collections.abc import Coroutine, Hashable
from contextlib import suppress
from typing import Any

from fuselens.workspace import cache
from fuselens.workspace.failure import Failure, out_of_time
from fuselens.workspace.jobs import Job, R
from fuselens.workspace.tickets import Priority, Queue, Ticket
from fuselens.workspace.worker import HEADER_BYTES, INTERRUPT, STUCK, Interrupted, frame

SLOW_SECONDS = 1.0
"""A job that runs longer may get a spare worker started beside it."""
OVERDUE_SECONDS = 2.0
"""A job that runs longer is no longer waited for by those who can be told later."""

_INTERRUPT_GRACE_SECONDS = 1.0
_LULL_SECONDS = 0.02
"""Requests come in bursts, and each should find free the worker that has its function at hand."""
_SPARE_SECONDS = 10.0
_BLOCKED_FACTOR = 20
_MAX_TRIES = 3
_REMEMBERED_TOPICS = 512


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.topics: OrderedDict[Hashable, None] = OrderedDict()
        self.busy_with: Hashable = None
        self.slow = False

    @classmethod
    async def start(cls) -> _Worker:
        # -P keeps the project's folder off the module path. A fixed hash seed makes all workers order sets alike.
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        program = "import sys; sys.path.append(sys.argv[1]); from fuselens.workspace.worker import main; main()"
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", program, home),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        return cls(process)

    async def receive(self) -> Any:
        """Raises `EOFError` if the worker has died."""
        assert self.process.stdout
        length = int.from_bytes(await self.process.stdout.readexactly(HEADER_BYTES))
        return pickle.loads(await self.process.stdout.readexactly(length))

    def send(self, job: Job[Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(frame(job))
        self.topics[job.topic] = None
        if len(self.topics) > _REMEMBERED_TOPICS:
            self.topics.popitem(last=False)

    def signal(self, number: int) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)


class Pool:
    """Starts up to `size` workers as jobs need them, and up to `spare` more while some are held by slow jobs."""

    def __init__(self, size: int, spare: int = 0) -> None:
        self._size, self._spare = size, spare
        self._queue = Queue()
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._starting = self._failed_starts = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._retirement: asyncio.TimerHandle | None = None
        self._lull: asyncio.TimerHandle | None = None
        """Speculation waits for this."""
        self._closed = False

    async def __aenter__(self) -> Pool:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def warm_up(self, count: int) -> None:
        """Returns once the processes exist; they go on starting while the caller is busy."""
        while len(self._workers) + self._starting < min(count, self._size):
            self._start_worker()
        await asyncio.sleep(0)

    def add(self, ticket: Ticket[Any]) -> None:
        self._queue.add(ticket)
        self._dispatch()

    def promote(self, ticket: Ticket[Any], priority: Priority) -> None:
        if ticket.waiting and priority < ticket.priority:
            ticket.priority = priority
            self._queue.add(ticket)
            self._dispatch()

    async def run(self, job: Job[R]) -> R | Failure:
        """Runs a job that someone is waiting for. Cancelling the wait withdraws the job."""
        ticket = Ticket(job, Priority.URGENT)
        self.add(ticket)
        await ticket.outcome
        return ticket.result()

    async def close(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            self._discard(worker)
        while self._tasks:
            await asyncio.wait(self._tasks)
        cache.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _dispatch(self) -> None:
        for dead in [worker for worker in self._idle if worker.process.returncode is not None]:
            self._discard(dead)
        while self._idle and (match := self._match()):
            worker, ticket = match
            self._idle.remove(worker)
            self._queue.end_turn(ticket)
            ticket.running, worker.busy_with = True, ticket.job.topic
            self._spawn(self._serve(worker, ticket))
        allowed = self._size + min(self._spare, sum(worker.slow for worker in self._workers))
        room = not self._closed and len(self._workers) + self._starting < allowed
        if room and not self._idle and self._queue.front() and self._starting < len(self._queue):
            self._start_worker()

    def _match(self) -> tuple[_Worker, Ticket[Any]] | None:
        """A job goes to the worker that has its function at hand, and waits for it unless that one is slow."""
        taken = {worker.busy_with for worker in self._workers if not worker.slow} - {None}
        free = ([ticket for ticket in line if ticket.job.topic not in taken] for line in self._queue.front())
        tickets = next(filter(None, free), None)
        # Speculation leaves one worker free for the next edit.
        if not tickets or (tickets[0].priority is Priority.SPECULATIVE and (len(self._idle) == 1 or self._lull)):
            return None
        at_hand = ((worker, each) for each in tickets for worker in self._idle if each.job.topic in worker.topics)
        return next(at_hand, (self._idle[-1], tickets[0]))

    def _start_worker(self) -> None:
        self._starting += 1
        self._spawn(self._welcome())

    async def _welcome(self) -> None:
        worker = None
        try:
            worker = await _Worker.start()
            self._workers.add(worker)
            self._starting -= 1
            if self._closed:
                worker.signal(signal.SIGKILL)
            cache.require_edition(await worker.receive())
        except (OSError, EOFError):
            self._failed_start(worker)
        else:
            self._failed_starts = 0
            self._release(worker)

    def _failed_start(self, worker: _Worker | None) -> None:
        if worker:
            self._discard(worker)
        else:
            self._starting -= 1
        self._failed_starts += 1
        while self._failed_starts >= _MAX_TRIES and not self._workers and (lines := self._queue.front()):
            lines[0][0].finish(Failure("no worker process could be started; see the log", internal=True))
        self._dispatch()

    async def _serve(self, worker: _Worker, ticket: Ticket[Any]) -> None:
        loop = asyncio.get_running_loop()
        timers = [
            loop.call_later(SLOW_SECONDS, self._mark_slow, worker),
            loop.call_later(OVERDUE_SECONDS, ticket.settle),
            # A worker that is blocked or stopped uses no processor time, so its own timers never fire.
            loop.call_later(max(60, ticket.job.seconds * _BLOCKED_FACTOR), worker.signal, signal.SIGKILL),
        ]

        def withdraw(_: object) -> None:
            if timers:
                worker.signal(INTERRUPT)
                timers.append(loop.call_later(_INTERRUPT_GRACE_SECONDS, worker.signal, signal.SIGKILL))

        ticket.outcome.add_done_callback(withdraw)
        try:
            for other in self._workers:
                other.topics.pop(ticket.job.topic, None)
            worker.send(ticket.job)
            result = await worker.receive()
        except EOFError:
            result = self._after_death(ticket, await worker.process.wait())
        finally:
            ticket.outcome.remove_done_callback(withdraw)
            while timers:
                timers.pop().cancel()
        if isinstance(result, Interrupted):
            # Perhaps by a signal that was meant for the job before it.
            ticket.running = False
            self._queue.add(ticket)
        else:
            ticket.finish(result)
        if ticket.priority is Priority.URGENT:
            self._await_lull()
        self._release(worker)

    def _await_lull(self) -> None:
        def resume() -> None:
            self._lull = None
            self._dispatch()

        if self._lull:
            self._lull.cancel()
        self._lull = asyncio.get_running_loop().call_later(_LULL_SECONDS, resume)

    def _after_death(self, ticket: Ticket[Any], status: int) -> Failure | Interrupted:
        """A job is tried again, since its worker may have been killed from outside."""
        ticket.deaths += 1
        if status == -STUCK:
            return out_of_time(ticket.job.seconds)
        if ticket.deaths < _MAX_TRIES:
            return Interrupted()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Failure(f"its worker process died ({cause})")

    def _mark_slow(self, worker: _Worker) -> None:
        worker.slow = True
        self._dispatch()

    def _release(self, worker: _Worker) -> None:
        worker.busy_with, worker.slow = None, False
        if worker.process.returncode is not None or self._closed:
            self._discard(worker)
        else:
            self._idle.append(worker)
            self._plan_retirement()
        self._dispatch()

    def _plan_retirement(self) -> None:
        if len(self._workers) > self._size and not self._retirement:
            self._retirement = asyncio.get_running_loop().call_later(_SPARE_SECONDS, self._retire)

    def _retire(self) -> None:
        """Ends the spare workers, starting with the one that has been idle longest."""
        while self._idle and sum(not worker.slow for worker in self._workers) > self._size:
            self._discard(self._idle[0])
        self._retirement = None
        self._plan_retirement()

    def _discard(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        if worker in self._idle:
            self._idle.remove(worker)
        worker.signal(signal.SIGKILL)
        self._spawn(self._reap(worker))

    async def _reap(self, worker: _Worker) -> None:
        await worker.process.wait()


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
