"""What stands in for a result that could not be had."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from fuselens.analysis.refusal import Refused
from fuselens.frontend.outline import IsCPlusPlus
from fuselens.limits import LimitExceeded

MAX_WORKER_BYTES = 1536 * 2**20
MAX_RECURSION = 20_000
STACK_BYTES = 64 * 2**20

_T = TypeVar("_T")
_log = logging.getLogger("fuselens")


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str
    internal: bool = False
    """A fault in Fuselens, as opposed to a limit or a refusal."""
    is_cplusplus: bool = False


class InternalError(Exception):
    """Raised in place of an internal `Failure` when FUSELENS_STRICT is set, so that tests cannot miss one."""


class WrongRewrite(Exception):
    """The validator has found an input on which a safe rewrite changes behaviour. That is always a bug."""


def out_of_time(seconds: float) -> Failure:
    return Failure(f"it takes more than the time limit of {seconds:g} s")


def failure_from(error: Exception, during: str) -> Failure:
    match error:
        case LimitExceeded() | Refused():
            return Failure(str(error), is_cplusplus=isinstance(error, IsCPlusPlus))
        case WrongRewrite():
            _log.error("a rewrite was withheld; please report this bug: %s", error)
            return Failure(f"it was withheld because of a bug in Fuselens: {error}", internal=True)
        case MemoryError():
            return Failure(f"it needs more than the memory limit of {MAX_WORKER_BYTES >> 20} MB")
        case RecursionError():
            return Failure(f"it is nested beyond the recursion limit of {MAX_RECURSION:,} calls")
    _log.error("internal error in %s", during, exc_info=error)
    return Failure(f"internal error in {during} ({type(error).__name__}: {error})", internal=True)


def raise_if_strict(failure: Failure) -> None:
    if failure.internal and os.environ.get("FUSELENS_STRICT"):
        raise InternalError(failure.cause)


def attempt(feature: Callable[[], Iterable[_T]], name: str, failures: list[Failure]) -> list[_T]:
    """Runs one rule, action or annotator, so that its exception costs no other."""
    try:
        return list(feature())
    except Exception as error:
        failure = failure_from(error, name)
        raise_if_strict(failure)
        if failure not in failures:
            failures.append(failure)
        return []
