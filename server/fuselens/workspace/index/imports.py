"""Follows one file's calls into the other files of its project, as far as each is sure to lead to one definition."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fuselens.analysis.context import WRITES_ANYTHING, Trait
from fuselens.analysis.interfaces import Declared
from fuselens.analysis.memory.library import UNKNOWN_CALL, declared_summary
from fuselens.analysis.program import Digest, Elsewhere
from fuselens.frontend.outline import Linkage
from fuselens.workspace.index.library import Library, Surveyed
from fuselens.workspace.index.records import EXTERN, Record, StoredUnit, digest_in, own_name
from fuselens.workspace.subjects import Inputs, Site

MAX_DEPTH = 12
"""Of calls from one file into another."""
MAX_FUNCTIONS = 1_000
MAX_IRREGULAR = 200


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
    homes: Mapping[str, Home] = field(default_factory=dict, compare=False)
    files: frozenset[str] = field(default=frozenset(), compare=False)
    """Those that were read for it, headers included."""

    def reached_from(self, names: Iterable[str]) -> Iterable[str]:
        """All that these functions may come to call through other files, whichever file defines it."""
        found = dict.fromkeys(names)
        for name in (pending := list(found)):
            calls = self.elsewhere.digests[name].calls if name in self.homes else ()
            new = sorted({site.callee for site in calls} - found.keys())
            pending += new
            found |= dict.fromkeys(new)
        return found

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
    surveyed = project and not library.is_alone(file, project) and await library.surveyed(project)
    return await _Walk(library, surveyed, file, needs).imports() if surveyed else Imports()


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

    def is_typed(self, name: str) -> bool:
        meanings = self._meanings.get((False, name), ())
        return len(meanings) == 1 and isinstance(next(iter(meanings)), str)

    def admits(self, declared: Iterable[Declared]) -> bool:
        """If they agree with all before them, they count from now on."""
        shared = [each for each in declared if each.name.partition("@")[2] in ("", EXTERN)]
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
        self._files: set[str] = set()

    async def imports(self) -> Imports:
        wanted, asked = set(filter(self._may_be_imported, self._needs.called)), set[str]()
        if wanted and await self._knows_all_definitions():
            for _ in range(MAX_DEPTH):
                asked |= wanted
                files = {name: file for name in sorted(wanted) if (file := self._definer(own_name(name)))}
                distinct = list(dict.fromkeys(files.values()))
                records = dict(zip(distinct, await asyncio.gather(*map(self._record, distinct)), strict=True))
                called = [callee for name, file in files.items() for callee in self._take(name, file, records[file])]
                wanted = set(filter(self._may_be_imported, set(called) - asked))
                if not wanted or len(self._digests) >= MAX_FUNCTIONS:
                    break
        keys = {name: home.record.entries[name].key for name, home in self._homes.items()}
        elsewhere = Elsewhere(dict(reversed(self._digests.items())), self._traits())
        return Imports(elsewhere, keys, self._homes, frozenset(self._files))

    def _traits(self) -> Trait:
        """Two files that both define `main` are in different programs."""
        found, has_main = Trait.NONE, "main" in self._needs.defined and not self._is_included
        for file, traits in self._surveyed.traits.items():
            if file != self._file and not (has_main and "main" in self._survey.scans[file].heads):
                found |= traits
                self._files.add(file)
        return found

    def _may_be_imported(self, name: str) -> bool:
        own = own_name(name)
        if name in self._needs.defined or not self._agreement.is_typed(name):
            return False
        if declared_summary(own, frozenset()) is not UNKNOWN_CALL or f"__wrap_{own}" in self._needs.defined:
            return False
        return not (self._is_included and self._survey.may_be_private(own))

    async def _knows_all_definitions(self) -> bool:
        irregular = [file for file in self._surveyed.irregular if file != self._file]
        if not self._surveyed.is_whole or len(irregular) > MAX_IRREGULAR:
            return False
        records = await asyncio.gather(*(self._library.record(each, self._survey, in_full=False) for each in irregular))
        for file, record in zip(irregular, records, strict=True):
            for name in record.defined if record else ():
                self._by_macros[name].append(file)
        return None not in records

    def _definer(self, name: str) -> str | None:
        seen = self._survey.definers(name, but=self._file)
        files = {*seen, *self._by_macros.get(name, ())}
        if len(seen) > 1 or len(files) != 1 or self._survey.is_redirected(name, but=self._file):
            return None
        (file,) = files
        # A test's stand-in is no evidence of what the product calls.
        if not file.endswith(".c") or (self._survey.is_test(file) and not self._survey.is_test(self._file)):
            return None
        ours, flags = self._flags.target, self._library.configuration(file).flags
        is_alike = (flags.target.triple, flags.target.models) == (ours.triple, ours.models)
        keeps_types_apart = flags.target.strict_aliasing or not ours.strict_aliasing
        return file if is_alike and keeps_types_apart and not flags.is_included else None

    async def _record(self, file: str) -> Record | None:
        record = await self._library.record(file, self._survey)
        if record and (shadowed := record.externals & self._needs.internal):
            record = await self._library.record(file, self._survey, shadowed)
        self._files.update([file], (path for path, seen in (record.headers if record else ()) if seen))
        return record

    def _take(self, first: str, file: str, record: Record | None) -> list[str]:
        """Takes the function with the static ones that it calls, and returns the others that they call."""
        if not record or first not in record.entries or self._is_interposable(file, record.entries[first].visibility):
            return []
        called: list[str] = []
        for name in (pending := [first]):
            if name in self._digests or name not in record.entries or len(self._digests) >= MAX_FUNCTIONS:
                continue
            one = digest_in(record.entries[name].digest)
            if self._has_plain_names(one, record) and self._agreement.admits(one.interface):
                self._digests[name], self._homes[name] = one, Home(file, record)
                is_opaque = WRITES_ANYTHING in one.known.effects and not one.as_read
                for callee in () if is_opaque else sorted({site.callee for site in one.calls}):
                    (called if callee.partition("@")[2] in ("", EXTERN) else pending).append(callee)
        return called

    def _is_interposable(self, file: str, visibility: str) -> bool:
        return any((visibility or usual) == "default" for usual in self._library.configuration(file).visibilities)

    def _has_plain_names(self, one: Digest, record: Record) -> bool:
        """Each object that it names has no second name."""
        callees = {site.callee for site in one.calls}
        for each in one.interface:
            is_other = each.name not in callees and each.name in one.names and "library" not in each.attributes
            if is_other and (not each.type or self._survey.is_redirected(own_name(each.name), but=self._file)):
                return False
        if not self._is_included or not any(own_name(name) in self._needs.internal for name in one.names):
            return True
        # A file that includes this one shares its statics.
        return all(self._library.sources.real_path(path) != self._real_path for path, seen in record.headers if seen)
