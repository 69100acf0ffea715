"""A view of `fuselens show` and of the editors' panels: JSON first, and every other format from that JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from fuselens.analysis.stack.depth import Program
from fuselens.analysis.subject import Subject
from fuselens.discovery import exported

Json = dict[str, Any]

DEFAULT_WIDTH = 720


@dataclass(frozen=True)
class Spelling:
    """What the reader would type, for the notes of a view's text."""

    set: str = "--set"
    """To give a size a value."""
    json: str = "--format json"

    @staticmethod
    def of(data: Json) -> "Spelling":
        """`shown` adds the request's to the data that it gives to a format."""
        found: Spelling = data.get("spelling", Spelling())
        return found


@dataclass(frozen=True)
class ViewRequest:
    first_line: int = 1
    """The line of the file, from 1, on which the function's text starts."""
    kind: str = "S"
    workers: int = 2
    offset: int | None = None
    """The cursor, from the start of the function. It may lie before or after it."""
    program: Program | None = None
    """For `stack`: the function's frame, and those of all that it may call."""
    first_column: int = 1
    """The column of that line, in characters from 1."""
    file: str = ""
    """The file's name, for a picture's heading."""
    width: int = DEFAULT_WIDTH
    """The pixels that a picture should keep to, where it can."""
    spelling: Spelling = field(default_factory=Spelling)


@dataclass(frozen=True)
class View:
    name: str
    summary: str
    data: Callable[[Subject, ViewRequest], Json]
    """Whatever stands for a place in the source has a `line`. Raises `Refused` where the view does not apply."""
    formats: Mapping[str, Callable[[Json], str]] = field(default_factory=dict)
    """`text`, and `csv` where it suits. DOT and SVG come from `render.pictures`."""


@cache
def all_views() -> dict[str, View]:
    return {view.name: view for view in exported("fuselens.render.views", "VIEW")}
