"""The front end's stated limits, all well above what real code has."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fuselens.limits import LimitExceeded


class Limit(NamedTuple):
    most: int
    what: str

    @property
    def message(self) -> str:
        return f"past the limit of {self.most:,} {self.what}"

    def check(self, amount: float) -> None:
        if amount > self.most:
            raise LimitExceeded(self.message)


HEADER_SIZE = Limit(32_000_000, "bytes in a header")
ITEMS = Limit(100_000, "declarations and functions in a file or header")
TEXT_SIZE = Limit(2_000_000, "characters in a function or declaration")
TOKENS = Limit(250_000, "tokens in a function or declaration")
BRACKETS = Limit(256, "nested brackets")
DEPTH = Limit(2_000, "nested statements and operators")
MACRO_DEPTH = Limit(200, "nested macro calls")
MACRO_WORK = Limit(500_000, "tokens of macro expansion in a function, a declaration or the directives")
FILE_MACRO_WORK = Limit(2_000_000, "tokens of macro expansion in a file")
INCLUDE_DEPTH = Limit(64, "nested includes")
INCLUDES = Limit(10_000, "includes in a file and its headers")
INCLUDED_SIZE = Limit(64_000_000, "characters in the headers of a file")
SEARCH = Limit(50_000, "folder entries searched for a header")
READING = Limit(10, "seconds of processor time to read a file and its headers")

_reading_since = ContextVar("reading_since", default=math.inf)


@contextmanager
def timed_reading() -> Iterator[None]:
    """The server reads in a thread, which nothing can interrupt, so each loop over a file calls `check_time`."""
    token = _reading_since.set(time.thread_time())
    try:
        yield
        check_time()  # The failure of an earlier check may have been taken for that of one header or declaration.
    finally:
        _reading_since.reset(token)


def check_time() -> None:
    READING.check(time.thread_time() - _reading_since.get())
