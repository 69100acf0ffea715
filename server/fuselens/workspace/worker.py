"""A worker process: reads jobs from its standard input and answers each on its standard output.

`INTERRUPT` abandons the job in hand. Time is processor time, so that a busy machine does not change the results.
"""

import ctypes
import gc
import logging
import os
import pickle
import resource
import select
import signal
import sys
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any

from fuselens.render.annotation import all_annotators
from fuselens.rules.rule import all_rules
from fuselens.transform.offer import actions
from fuselens.workspace import cache, collector, subjects
from fuselens.workspace.failure import MAX_RECURSION, MAX_WORKER_BYTES, STACK_BYTES, failure_from, out_of_time
from fuselens.workspace.jobs import FunctionJob, Job

INTERRUPT = signal.SIGUSR1
STUCK = signal.SIGVTALRM
"""Has no handler, so it ends a worker whose time ran out inside a C library, where no Python handler can run."""
HEADER_BYTES = 8

_GRACE_SECONDS = 1.0
_IDLE_SECONDS = 0.01
_PR_SET_PDEATHSIG = 1


class Interrupted(BaseException):
    """Raised in a job, and sent in place of its result."""


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(HEADER_BYTES) + body


class _Runner:
    def __init__(self) -> None:
        self._running = False
        self._stopped_by: int | None = None
        for number in (INTERRUPT, signal.SIGPROF):
            signal.signal(number, self._stop)

    def _stop(self, number: int, _frame: FrameType | None) -> None:
        if self._running:
            self._running, self._stopped_by = False, number
            raise Interrupted

    def answer(self, job: Job[Any]) -> bytes:
        self._stopped_by = None
        signal.setitimer(signal.ITIMER_PROF, job.seconds)
        signal.setitimer(signal.ITIMER_VIRTUAL, job.seconds + _GRACE_SECONDS)
        with suppress(Interrupted):
            answer = self._run(job)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if self._stopped_by is None:
            return answer
        # Even a job that ran on to its end is void: a library may have swallowed the exception.
        if isinstance(job, FunctionJob):
            subjects.forget(job.inputs.key)
        return frame(Interrupted() if self._stopped_by == INTERRUPT else out_of_time(job.seconds))

    def _run(self, job: Job[Any]) -> bytes:
        try:
            self._running = True
            answer = frame(job.run())
            self._running = False
        except Exception as error:
            self._running = False
            return b"" if self._stopped_by else frame(failure_from(error, type(job).__name__))
        return answer


def _set_limit(kind: int, value: int, *, only_lower: bool) -> None:
    soft, hard = resource.getrlimit(kind)
    ceiling = soft if only_lower else hard
    with suppress(ValueError, OSError):  # macOS refuses some.
        resource.setrlimit(kind, (value if ceiling == resource.RLIM_INFINITY else min(value, ceiling), hard))


def main() -> None:
    if sys.platform == "linux":
        # Elsewhere it ends on finding its input closed, within one time limit.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    jobs, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.basicConfig(format="fuselens: %(message)s")
    _set_limit(resource.RLIMIT_AS, MAX_WORKER_BYTES, only_lower=True)
    _set_limit(resource.RLIMIT_CORE, 0, only_lower=True)
    _set_limit(resource.RLIMIT_STACK, STACK_BYTES, only_lower=False)
    sys.setrecursionlimit(MAX_RECURSION)

    # Import everything now: an import must not be interrupted, or count against a function's time.
    gc.disable()
    for load in (all_rules, all_annotators, actions):
        load()
    for name in ("fuselens.frontend.c", "fuselens.validate"):
        import_module(name)
    collector.settle_for_jobs()

    runner, answer = _Runner(), frame(cache.own_edition())
    with suppress(BrokenPipeError):
        while answers.write(answer):
            answers.flush()
            subjects.make_room()
            collector.collect_between_jobs(lambda: not select.select([jobs], [], [], _IDLE_SECONDS)[0])
            if not (header := jobs.read(HEADER_BYTES)):
                break
            answer = runner.answer(pickle.loads(jobs.read(int.from_bytes(header))))
    os._exit(0)
