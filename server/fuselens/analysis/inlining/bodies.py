"""The callees' bodies that a function's analysis is given. Only a function that passes `screen` has any."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from fuselens import ir


@dataclass(frozen=True)
class Body:
    name: str
    """As in summaries: `name@file` if it is private to another file."""
    key: bytes = b""
    lower: Callable[[], ir.Function] | None = field(default=None, compare=False)
    """None for one that is not to be read."""
    fit: ir.Fit = field(default_factory=ir.Fit)


@dataclass(frozen=True)
class Bodies:
    key: bytes
    lower: Callable[[str], ir.Function] = field(compare=False)
    """Lowers a text of the caller that may use what its callees do."""
    callees: tuple[Body, ...]
    """The stages, and all that they may call."""


class Dependant(NamedTuple):
    """A `static` function, of which a compiler warns once its last use is gone."""

    name: str
    users: tuple[tuple[str, Callable[[], ir.Function]], ...]
    """The functions that have its name in their code, each with its lowering."""
    is_removable: bool
    heading: str
    """The comment above it."""
