"""Where a file defines its functions, names and macros."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuselens import ir
from fuselens.frontend.c import library
from fuselens.frontend.c.definitions import Definition
from fuselens.frontend.c.dependencies import UnitMaker
from fuselens.frontend.c.macros import Macro


class Place(NamedTuple):
    """Offsets are those of the last whole reading. Only their order matters, which edits in bodies keep."""

    start: int
    end: int
    clock: int
    text: bytes = b""
    """The digest of a function in a header."""


@dataclass
class FileNames:
    maker: UnitMaker
    definitions: Mapping[str, Mapping[Definition, int]]
    functions: list[tuple[str, Place]]
    header_functions: dict[str, Place]
    prototypes: dict[str, list[ir.Span]]
    """Of the functions that can be removed."""
    options: list[int]
    redefined: dict[str, list[int]]
    """Where another configuration defines or undefines each macro."""
    clock: int
    """At the start of the file."""
    later_words: set[str]
    """Those of the directives and the headers below the place of a new `#include`, if the library has them too."""
    debug_only: set[str] | None
    """The names that a build without assertions may lack. None if it may lack any."""
    places: dict[str, Place] = field(init=False)

    def __post_init__(self) -> None:
        self.places = self.header_functions | dict(self.functions)

    def header_to_add(self, macro: Macro) -> str | None:
        """For a standard macro that the file lacks."""
        changes, model = self.maker.history.changes, self.maker.file.target.models[0]
        if any(macro.name in each for each in (changes, self.definitions, self.maker.other_definitions)):
            return None
        if macro.name != "assert":
            return library.header_of_macro(macro, model)
        # The place of the new `#include` matters if the file itself sets `NDEBUG`.
        if "NDEBUG" in self.maker.other_definitions or any(at > self.clock for at, _ in changes.get("NDEBUG", ())):
            return None
        section = "assert.h-NDEBUG" if self.maker.history.at(self.clock)("NDEBUG") else "assert.h"
        return "assert.h" if macro in library.macros(section, model) else None
