"""When Python looks for garbage cycles. Left to itself, it would search in the middle of each large job."""

import gc
from collections.abc import Callable

# In containers made and not yet freed since the last collection.
_WORTH_COLLECTING = 150_000
"""A collection goes through the whole heap, however little it finds."""
_OVERDUE = 300_000
_WITHIN_A_JOB = 400_000


def settle() -> None:
    """Call after the imports. Young collections are few, for speed; full ones follow soon, so memory stays flat."""
    gc.freeze()
    gc.set_threshold(30_000, 1, 1)
    gc.enable()


def settle_for_jobs() -> None:
    """As `settle`, but it leaves all except a huge job's garbage to `collect_between_jobs`."""
    settle()
    gc.set_threshold(_WITHIN_A_JOB)


def collect_between_jobs(is_idle: Callable[[], bool]) -> None:
    young, *collections = gc.get_count()
    if young > _OVERDUE or any(collections) or (young > _WORTH_COLLECTING and is_idle()):
        gc.collect()
