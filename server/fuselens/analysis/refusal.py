"""How a legality check or a rewrite says no."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fuselens import ir

_T = TypeVar("_T")


class Refused(Exception):
    """The message names the cause in the user's terms, in lower case and without a full stop."""

    def __init__(self, cause: str, span: ir.Span | None = None, related: Sequence[tuple[ir.Span, str]] = ()) -> None:
        super().__init__(cause)
        self.span = span
        self.related = related
        """Other places that the cause involves, each with its part in it."""


def outcome(attempt: Callable[[], _T]) -> _T | Refused:
    """A refusal as a value. It loses its traceback, whose frames would keep a whole analysis alive."""
    try:
        return attempt()
    except Refused as refusal:
        return refusal.with_traceback(None)
