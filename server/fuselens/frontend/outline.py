"""What a front end gives the workspace: a file cut into units that are lowered and analysed one by one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from fuselens import ir
from fuselens.frontend.disk import Seen
from fuselens.limits import LimitExceeded


class IsCPlusPlus(LimitExceeded):
    """A reader was given C++, whose meaning the analyses of C would mistake."""


@dataclass(frozen=True)
class BuildFlags:
    include_paths: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    """As after `-D`: `NAME` or `NAME=VALUE`."""
    root: Path | None = None
    """The project's folder, where a header is looked for when no include path has it."""
    forced_headers: tuple[tuple[Path, str], ...] = ()
    """As after `-include`, each with the folder in which it is looked for first."""
    quote_paths: tuple[Path, ...] = ()
    """As after `-iquote`: searched before the include paths, and for `#include "..."` alone."""
    undefines: tuple[str, ...] = ()
    """As after `-U`: the compiler's own macros that the build removes."""
    target: ir.Target = field(default_factory=ir.Target)
    is_included: bool = False
    """Another file includes this one, and so may use its `static` names and define macros for it."""


@dataclass(frozen=True)
class Note:
    """Something that a front end skipped or rejected."""

    code: str
    """`not-analysed` or `syntax-error`."""
    span: ir.Span
    message: str
    lacks_header: bool = False


@dataclass(frozen=True)
class Removal:
    """Where a file-scope object is declared."""

    declaration: ir.Span
    """With its line end, if it has its lines to itself."""
    declarators: tuple[ir.Span, ...]
    position: int
    """Of the object's own among the declarators."""

    def shifted(self, by: int) -> "Removal":
        return Removal(
            self.declaration.shifted(by), tuple(span.shifted(by) for span in self.declarators), self.position
        )

    def deletion(self, together: Iterable["Removal"]) -> ir.Span:
        """The declarator and one comma, or the whole declaration once nothing is left of it."""
        spans, at = self.declarators, self.position
        kept = set(range(len(spans))) - {each.position for each in together if each.declaration == self.declaration}
        if not kept:
            return self.declaration
        if at < max(kept):
            return ir.Span(spans[at].start, spans[at + 1].start)
        return ir.Span(spans[at - 1].end, spans[at].end)


@dataclass(frozen=True)
class Linkage:
    internal: frozenset[str] = frozenset()
    """The objects and functions that the file or its headers declare `static`."""
    defined: frozenset[str] = frozenset()
    """The functions with external linkage that they define."""
    firm: Mapping[str, str] = field(default_factory=dict)
    """Those of the file's own that are neither weak, renamed, nor under an undecided `#if`. Each has the visibility
    that the source gives it, if any."""


class Unit(Protocol):
    """One function with the definitions that it uses. Small, picklable, and unaware of its place in the file."""

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def key(self) -> bytes:
        """Equal keys lower to equal functions."""

    def words(self) -> frozenset[str]:
        """All the names that it may use, and others."""

    def lower(self, text: str | None = None) -> ir.Function:
        """The unit's ir, or that of a rewritten `text` in the same surroundings. May raise `LimitExceeded`."""


Helpers = Mapping[str, Sequence[Unit | None]]
"""The functions that callees may call, by name. Several files may have one of a name, and None is one not read."""


class Scope(Protocol):
    """What names mean where each of a file's functions stands. It lasts for as long as edits stay inside bodies."""

    def fit(self, caller: Unit, callee: Unit, helpers: Helpers | None) -> ir.Fit:
        """How a callee's text would read inside its caller. One from another file comes with the functions it calls."""

    def widened(self, caller: Unit, callees: Sequence[Unit]) -> Unit:
        """The caller, with what the callees' words mean at its place. May raise `LimitExceeded`."""

    def unquoted(self, callee: Unit) -> Unit:
        """The callee, with an `assert` that is on and does not quote its test, so that an edit may change that."""

    def upset_by(self, header: str, text: str) -> str | None:
        """A name in the file, whose present `text` is given, that would not work as it does below a new `#include`."""

    def must_be_used(self, name: str, even_if_inline: bool) -> bool:
        """Whether a compiler warns if nothing uses this function. Of an `inline` one, only clang does, and not in a
        header."""

    def named_by(self, unit: Unit) -> frozenset[str]:
        """The names that a unit's code may expand to."""

    def prototypes(self, name: str, units: Sequence[tuple[int, Unit]]) -> list[ir.Span] | None:
        """What must be removed with a function, given the file's present units. None if that cannot be done."""


@dataclass
class Outline:
    """Spans and offsets here count from the start of the file."""

    units: Sequence[tuple[int, Unit]]
    """Each unit with the offset of its text, in source order."""
    header_units: Sequence[Unit] = ()
    """Functions defined in headers that this file's functions reach; they serve only for summaries."""
    notes: Sequence[Note] = ()
    unread: Sequence[Note] = ()
    """About missing `<...>` headers: worth showing only if some function lacks what they may hold."""
    headers: frozenset[Path] = frozenset()
    """Files that were read or looked for: when one changes or appears, the outline is out of date."""
    seen: Seen = field(default=Seen(), compare=False)
    """What they held."""
    exposed: frozenset[str] = frozenset()
    """Names that code outside the units may use: functions with external linkage, and whatever is named in an
    initialiser, in an inactive branch or in text that was not understood."""
    mentioned: frozenset[str] = frozenset()
    """Names that such code uses and the file does not declare, such as `fork`."""
    called: frozenset[str] = frozenset()
    """The functions that some other unit may call."""
    removable: Mapping[str, Removal] = field(default_factory=dict)
    """The `static` objects without an initialiser that `file_edits` can undeclare."""
    system_headers: frozenset[str] = frozenset()
    """The `<...>` headers included before the first function, on every configuration."""
    own_library_names: Mapping[str, str] = field(default_factory=dict)
    """For a standard header that a rewrite may add, one of its names that the file declares itself."""
    include_offset: int = 0
    """The start of a line before the first function where an `#include` may be added."""
    scope: Scope | None = field(default=None, compare=False)
    linkage: Linkage = field(default_factory=Linkage)

    @property
    def all_units(self) -> list[Unit]:
        """The file's own, and then those of its headers."""
        return [*(unit for _, unit in self.units), *self.header_units]

    @cached_property
    def by_name(self) -> Mapping[str, Unit | None]:
        """None where several share a name."""
        units: dict[str, Unit | None] = {}
        for unit in self.all_units:
            units[unit.name] = None if unit.name in units else unit
        return units

    def file_edits(self, includes: Iterable[str], unused: Iterable[str], newline: str) -> list[ir.Edit]:
        """What a rewrite changes outside its function."""
        here = ir.Span(self.include_offset, self.include_offset)
        added = [ir.Edit(here, f"#include <{name}>{newline}") for name in includes if name not in self.system_headers]
        removals = [self.removable[name] for name in unused]
        return added + [ir.Edit(span, "") for span in sorted({removal.deletion(removals) for removal in removals})]


class Reader(Protocol):
    """Follows one file through its edits, reusing what did not change. The result never depends on the history."""

    def read(self, text: str, flags: BuildFlags, open_files: Mapping[Path, str]) -> Outline:
        """`open_files` holds unsaved headers, which win over the disk. May raise `LimitExceeded`."""
