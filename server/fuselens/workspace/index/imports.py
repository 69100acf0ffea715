"""Follows one file's calls into the other files of its project, as far as each is sure to lead to one definition."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.context import WRITES_ANYTHING, Trait
from fuselens.analysis.digests import Source
from fuselens.analysis.interfaces import Declared
from fuselens.analysis.memory.library import UNKNOWN_CALL, declared_summary
from fuselens.analysis.program import Digest, Elsewhere
from fuselens.analysis.reach import callees_in, reachable
from fuselens.frontend.outline import Linkage
from fuselens.workspace.index.library import Library, Surveyed
from fuselens.workspace.index.records import INACTIVE, Record, StoredUnit, digest_in, is_external
from fuselens.workspace.subjects import Inputs, Site

MAX_DEPTH = 12
"""Of calls from one file into another."""
MAX_FUNCTIONS = 1_000
MAX_IRREGULAR = 200

_MARKS = {
    "undeclared": "it has no declaration",
    "weak": "it is weak",
    "variant": "a branch of an undecided `#if` defines it too",
    "namesake": "it has a name of the C library",
}
_NO_PLAIN_PROTOTYPE = "it has no plain prototype"
_TOO_FAR = "it lies too many calls away"


@dataclass(frozen=True)
class Needs:
    """All that a file's imports depend on in that file. Few edits change it."""

    called: frozenset[str]
    """The functions that it calls and does not define."""
    declared: frozenset[Declared]
    defined: frozenset[str]
    internal: frozenset[str]

    @classmethod
    def of(cls, digests: Mapping[str, Digest], linkage: Linkage) -> "Needs":
        called = frozenset(site.callee for one in digests.values() for site in one.calls) - digests.keys()
        declared = frozenset().union(*(one.interface for one in digests.values()))
        # Its own functions are typed only for a callee that calls back, and a weak one may not be what that gets.
        weak = (Declared(name, "") for name in linkage.defined - linkage.firm.keys() if name in digests)
        external = frozenset(each for each in declared if each.name not in linkage.internal).union(weak)
        return cls(called - linkage.internal - linkage.defined, external, linkage.defined, linkage.internal)


class Home(NamedTuple):
    file: str
    record: Record


@dataclass(frozen=True)
class Imports:
    elsewhere: Elsewhere = field(default_factory=Elsewhere)
    keys: Mapping[str, bytes] = field(default_factory=dict)
    """Those of the functions' units. Findings may rest on a callee's body as well as on its digest."""
    causes: Mapping[str, str] = field(default_factory=dict)
    """Why each of the other functions that are called was not followed. It follows "because"."""
    homes: Mapping[str, Home] = field(default_factory=dict, compare=False)
    files: frozenset[str] = field(default=frozenset(), compare=False)
    """Those that were read for it, headers included."""

    def reached_from(self, names: Iterable[str]) -> list[str]:
        """All that these functions may come to call through other files, whichever file defines it."""
        return list(reachable(names, callees_in(self.elsewhere.digests)))

    def inputs(self, name: str, seconds: float) -> Inputs | None:
        """None if its file's builds may differ on its body."""
        file, record = self.homes[name]
        entry = record.entries[name]
        site = Site(Path(file), entry.offset, entry.line) if entry.line else None
        return (
            Inputs(StoredUnit(name, entry.key, record.units), entry.key, seconds, site=site) if record.units else None
        )


async def imports(library: Library, file: Path, needs: Needs) -> Imports:
    project = library.configuration(str(file)).project
    if not project or library.is_alone(file, project):
        return Imports()
    if surveyed := await library.surveyed(project):
        return await _Walk(library, surveyed, file, needs).imports()
    return Imports(causes=dict.fromkeys(filter(_is_unknown, needs.called), "the project is too large to index"))


def _is_unknown(name: str) -> bool:
    """A name of the library keeps its standard meaning."""
    return declared_summary(ir.own_name(name), frozenset()) is UNKNOWN_CALL


class _NotFollowed(Exception):
    """With the cause."""


class _Agreement:
    """The types that the functions taken so far give to the names and the tags that they share."""

    def __init__(self, own: Iterable[Declared]) -> None:
        self._meanings: dict[tuple[bool, str], set[object]] = defaultdict(set)
        self._add(own)

    @staticmethod
    def _claims(declared: Iterable[Declared]) -> Iterable[tuple[tuple[bool, str], object]]:
        for each in declared:
            yield (False, each.name), each.type or each.attributes
            yield from (((True, tag), layout) for tag, layout in each.layouts)

    def _add(self, declared: Iterable[Declared]) -> None:
        for name, meaning in self._claims(declared):
            self._meanings[name].add(meaning)

    def require_a_type(self, name: str) -> None:
        meanings = self._meanings.get((False, name), set())
        if len(meanings) != 1 or not isinstance(next(iter(meanings)), str):
            marks = {mark for each in meanings if isinstance(each, frozenset) for mark in each}
            raise _NotFollowed(next((why for mark, why in _MARKS.items() if mark in marks), _NO_PLAIN_PROTOTYPE))

    def admits(self, declared: Iterable[Declared]) -> bool:
        """If they agree with all before them, they count from now on."""
        shared = [each for each in declared if is_external(each.name)]
        agrees = all(self._meanings.get(name, {meaning}) == {meaning} for name, meaning in self._claims(shared))
        self._add(shared if agrees else ())
        return agrees


class _Walk:
    def __init__(self, library: Library, surveyed: Surveyed, file: Path, needs: Needs) -> None:
        self._library, self._surveyed, self._survey, self._needs = library, surveyed, surveyed.survey, needs
        self._real_path = library.sources.real_path(str(file))
        self._file = surveyed.by_real_path.get(self._real_path, str(file))
        self._flags = library.configuration(str(file)).flags
        self._is_included = self._flags.is_included or file.suffix != ".c"
        self._agreement = _Agreement(needs.declared)
        self._by_macros: dict[str, list[str]] = defaultdict(list)
        self._digests: dict[str, Digest] = {}
        self._homes: dict[str, Home] = {}
        self._keys: dict[str, bytes] = {}
        self._causes: dict[str, str] = {}
        self._files: set[str] = set()

    async def imports(self) -> Imports:
        wanted, asked = self._wanted(self._needs.called), set[str]()
        cause = await self._gap() if wanted else ""
        for _ in range(0 if cause else MAX_DEPTH):
            if not wanted or len(self._digests) >= MAX_FUNCTIONS:
                break
            asked |= wanted
            files, called = dict[str, str](), set[str]()
            for name in sorted(wanted):
                with self._noting(name):
                    files[name] = self._definer(ir.own_name(name))
            distinct = list(dict.fromkeys(files.values()))
            records = dict(zip(distinct, await asyncio.gather(*map(self._record, distinct)), strict=True))
            for name, file in files.items():
                with self._noting(name):
                    called.update(self._take(name, file, records[file]))
            wanted = self._wanted(called - asked)
        self._causes |= dict.fromkeys(wanted, cause or _TOO_FAR)
        elsewhere = Elsewhere(dict(reversed(self._digests.items())), self._traits())
        return Imports(elsewhere, self._keys, self._causes, self._homes, frozenset(self._files))

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except _NotFollowed as cause:
            self._causes[name] = str(cause)

    def _traits(self) -> Trait:
        """Two files that both define `main` are in different programs."""
        found, has_main = Trait.NONE, "main" in self._needs.defined and not self._is_included
        for file, traits in self._surveyed.traits.items():
            if file != self._file and not (has_main and "main" in self._survey.scans[file].heads):
                found |= traits
                self._files.add(file)
        return found

    def _wanted(self, called: Iterable[str]) -> set[str]:
        wanted = set()
        for name in filter(_is_unknown, set(called) - self._needs.defined):
            with self._noting(name):
                self._agreement.require_a_type(name)
                if f"__wrap_{ir.own_name(name)}" in self._needs.defined:
                    raise _NotFollowed("the linker may redirect it")
                if self._is_included and self._survey.may_be_private(ir.own_name(name)):
                    raise _NotFollowed("a file that includes this one may have its own")
                wanted.add(name)
        return wanted

    async def _gap(self) -> str:
        """Why some definitions may be out of sight, if they may."""
        irregular = [file for file in self._surveyed.irregular if file != self._file]
        if not self._surveyed.is_whole:
            return "a source of the project cannot be read"
        if len(irregular) > MAX_IRREGULAR:
            return "macros name the functions of too many files"
        records = await asyncio.gather(*(self._library.record(each, self._survey, in_full=False) for each in irregular))
        for file, record in zip(irregular, records, strict=True):
            if not record:
                self._files.add(file)
                return f"{self._named(file)} cannot be read, and may define it"
            for name in record.defined:
                self._by_macros[name].append(file)
        return ""

    def _named(self, file: str) -> str:
        return f"`{self._survey.label(file)}`"

    def _definer(self, name: str) -> str:
        files = sorted({*self._survey.definers(name, but=self._file), *self._by_macros.get(name, ())})
        self._files.update(files)  # A rival that goes makes the call one to follow.
        if self._survey.is_redirected(name, but=self._file):
            raise _NotFollowed("the linker may redirect it, or another language may define it")
        if not files:
            raise _NotFollowed("no source of the project defines it")
        file, where = files[0], self._named(files[0])
        if len(files) > 1:
            raise _NotFollowed(f"both {where} and {self._named(files[1])} may define it")
        if not file.endswith(".c"):
            raise _NotFollowed(f"it is defined in {where}, which is no C source")
        # A test's stand-in is no evidence of what the product calls.
        if self._survey.is_test(file) and not self._survey.is_test(self._file):
            raise _NotFollowed(f"its definition in {where} may be a test's stand-in")
        if self._has_variants(name) and not (self._is_built(self._file) and self._is_built(file)):
            raise _NotFollowed(f"{where} defines it in several ways, and no compilation database says which is built")
        ours, flags = self._flags.target, self._library.configuration(file).flags
        if (flags.target.triple, flags.target.models) != (ours.triple, ours.models):
            raise _NotFollowed(f"{where} is built for another target")
        if ours.strict_aliasing and not flags.target.strict_aliasing:
            raise _NotFollowed(f"{where} is built without strict aliasing, unlike this file")
        if flags.is_included:
            raise _NotFollowed(f"another file includes {where}, and may define macros for it")
        return file

    def _has_variants(self, name: str) -> bool:
        return len(self._survey.definers(name, but=self._file)) > 1

    def _is_built(self, file: str) -> bool:
        project = self._library.configuration(file).project
        return bool(project and project.is_listed)

    async def _record(self, file: str) -> Record | None:
        record = await self._library.record(file, self._survey)
        if record and (shadowed := record.externals & self._needs.internal):
            record = await self._library.record(file, self._survey, shadowed)
        self._files.update([file], (path for path, seen in (record.headers if record else ()) if seen))
        return record

    def _take(self, first: str, file: str, record: Record | None) -> list[str]:
        """Takes the function with the static ones that it calls, and returns the others that they call."""
        where = self._named(file)
        if not record:
            raise _NotFollowed(f"{where} cannot be read, is too large, or has a malformed command")
        if first not in record.entries:
            raise _NotFollowed(f"its definition in {where} {record.causes.get(ir.own_name(first), INACTIVE)}")
        if self._is_interposable(file, record.entries[first].visibility):
            raise _NotFollowed("a shared library exports it, so another may replace it")
        called: list[str] = []
        for name in (pending := [first]):
            if name in self._digests or name not in record.entries:
                continue
            with self._noting(name):
                one = self._admit(name, Home(file, record))
                is_opaque = WRITES_ANYTHING in one.known.effects and not one.as_read
                for callee in () if is_opaque else sorted({site.callee for site in one.calls}):
                    (called if is_external(callee) else pending).append(callee)
        return called

    def _admit(self, name: str, home: Home) -> Digest:
        entry = home.record.entries[name]
        one, key = digest_in(entry.digest), entry.key
        if len(self._digests) >= MAX_FUNCTIONS:
            raise _NotFollowed(_TOO_FAR)
        if not self._has_plain_names(one, home.record):
            raise _NotFollowed("it uses an object that may have a second name")
        if not self._agreement.admits(one.interface):
            raise _NotFollowed(f"{self._named(home.file)} and its callers differ on a declaration or a struct")
        if is_external(name) and self._has_variants(ir.own_name(name)):
            one, key = _configured(one), key + b"#if"
        self._digests[name], self._homes[name], self._keys[name] = one, home, key
        return one

    def _is_interposable(self, file: str, visibility: str) -> bool:
        return any((visibility or usual) == "default" for usual in self._library.configuration(file).visibilities)

    def _has_plain_names(self, one: Digest, record: Record) -> bool:
        """Each object that it names has no second name."""
        callees = {site.callee for site in one.calls}
        for each in one.interface:
            is_other = each.name not in callees and each.name in one.names and "library" not in each.attributes
            if is_other and (not each.type or self._survey.is_redirected(ir.own_name(each.name), but=self._file)):
                return False
        if not self._is_included or not any(ir.own_name(name) in self._needs.internal for name in one.names):
            return True
        # A file that includes this one shares its statics.
        return all(self._library.sources.real_path(path) != self._real_path for path, seen in record.headers if seen)


def _configured(one: Digest) -> Digest:
    """As if it held the `#if` that chooses it."""
    known = replace(one.known, configured=True, traits=one.known.traits | Trait.STORES_OTHERWISE)
    returned = one.returned and one.returned | {Source("memory")}  # Another variant may allocate from a pool.
    return replace(one, known=known, returned=returned, as_read=one.as_read and _configured(one.as_read))
