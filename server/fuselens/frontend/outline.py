"""What a front end gives the workspace: a file cut into units that are lowered and analysed one by one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fuselens import ir


@dataclass(frozen=True)
class BuildFlags:
    include_paths: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    """As after `-D`: `NAME` or `NAME=VALUE`."""
    root: Path | None = None
    """The project's folder, where a header is looked for when no include path has it."""


@dataclass(frozen=True)
class Note:
    """Something that a front end skipped or rejected."""

    code: str
    """`not-analysed` or `syntax-error`."""
    span: ir.Span
    message: str


class Unit(Protocol):
    """One function with the definitions that it uses. Small, picklable, and unaware of its place in the file."""

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def key(self) -> bytes:
        """Equal keys lower to equal functions."""

    def lower(self, text: str | None = None) -> ir.Function:
        """The unit's ir, or that of a rewritten `text` in the same surroundings. May raise `LimitExceeded`."""


@dataclass
class Outline:
    """Spans and offsets here count from the start of the file."""

    units: Sequence[tuple[int, Unit]]
    """Each unit with the offset of its text, in source order."""
    header_units: Sequence[Unit] = ()
    """Functions defined in headers that this file's functions reach; they serve only for summaries."""
    notes: Sequence[Note] = ()
    headers: frozenset[Path] = frozenset()
    """Files that were read or looked for: when one changes or appears, the outline is out of date."""
    exposed: frozenset[str] = frozenset()
    """Names that code outside the units may use: functions with external linkage, and whatever is named in an
    initialiser, in an inactive branch or in text that was not understood."""
    removable: Mapping[str, ir.Span] = field(default_factory=dict)
    """For each `static` object without an initialiser, the text to delete to undeclare it."""
    system_headers: frozenset[str] = frozenset()
    """The `<...>` headers included before the first function, on every configuration."""
    include_offset: int = 0
    """The start of a line before the first function where an `#include` may be added."""

    def file_edits(self, includes: Iterable[str], unused: Iterable[str], newline: str) -> list[ir.Edit]:
        """What a rewrite changes outside its function."""
        here = ir.Span(self.include_offset, self.include_offset)
        added = [ir.Edit(here, f"#include <{name}>{newline}") for name in includes if name not in self.system_headers]
        return added + [ir.Edit(self.removable[name], "") for name in unused]


class Reader(Protocol):
    """Follows one file through its edits, reusing what did not change. The result never depends on the history."""

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        """`open_files` holds unsaved headers, which win over the disk. May raise `LimitExceeded`."""
