"""What the scans of a project's files say together: where each name may be defined, and what any file does."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from fuselens.analysis.context import Trait
from fuselens.workspace.index.scanning import Scan
from fuselens.workspace.sources import HEADER, SOURCE

_TEST_WORD = r"(unit_?)?(test|mock|stub|fake)(s|ing|suite)?"
_TEST_CODE = re.compile(
    rf"(?i:(^|[/_.-]){_TEST_WORD}[/_.-])|(^|/)([Tt]est|[Mm]ock|[Ss]tub|[Ff]ake)[A-Z]|[a-z](Test|Mock|Stub|Fake)s?[/.]"
)


class Survey:
    def __init__(self, top: str, scans: Mapping[str, Scan], redirected: Iterable[str] = ()) -> None:
        self.top, self.scans = top, scans
        self._heads: dict[str, list[str]] = defaultdict(list)
        self._redirecting: dict[str, list[str]] = defaultdict(list, {name: [""] for name in redirected})
        for file, scan in scans.items():
            for name in scan.heads:
                self._heads[name].append(file)
            for name in scan.redirected:
                self._redirecting[name].append(file)

    def label(self, file: str) -> str:
        return file.removeprefix(os.path.join(self.top, ""))

    def is_test(self, file: str) -> bool:
        return bool(_TEST_CODE.search(self.label(file) if file.startswith(self.top) else os.path.basename(file)))

    def definers(self, name: str, but: str) -> list[str]:
        """A file stands here once for each definition that it seems to hold."""
        return [file for file in self._heads.get(name, ()) if file != but]

    def is_redirected(self, name: str, but: str) -> bool:
        return any(file != but for file in self._redirecting.get(name, ()))

    def may_be_private(self, name: str) -> bool:
        """Some file has a macro or a static function of this name, which any code that it includes would get."""
        return name in self._macros or any(name in scan.statics for scan in self.scans.values())

    def libraries(self) -> list[str]:
        """The C files that hold the only definition of something."""
        only = (files[0] for name, files in self._heads.items() if len(files) == 1 and name != "main")
        return [file for file in dict.fromkeys(only) if file.endswith(".c")]

    def mentioning(self, name: str) -> list[str]:
        return [file for file, scan in self.scans.items() if file.endswith(".c") and scan.mentions(name)]

    def is_included(self, name: str) -> bool:
        return name.lower() in self._included

    @cached_property
    def _included(self) -> set[str]:
        return set().union(*(scan.includes for scan in self.scans.values()))

    @cached_property
    def _macros(self) -> set[str]:
        return set().union(*(scan.macros for scan in self.scans.values()))

    @cached_property
    def by_name(self) -> Mapping[str, tuple[str, ...]]:
        """The files of each name, since a header that no include path has is looked for among them."""
        found: dict[str, tuple[str, ...]] = {}
        for file in sorted(self.scans):
            name = os.path.basename(file)
            found[name] = (*found.get(name, ()), self.label(file))
        return found

    def irregular(self) -> list[str]:
        """The C files in which macros, or included files that are not skimmed, may name or define functions.

        Only a full reading shows what those define.
        """
        definers = self._definers
        found = {
            file
            for file, scan in self.scans.items()
            if any(name in self._macros or name.isupper() for name in scan.heads)
            or any("." in name and not SOURCE.fullmatch(name) for name in scan.includes)
            or (definers and not HEADER.fullmatch(file) and not definers.isdisjoint(scan.words.split()))
        }
        new = found
        while names := {os.path.basename(file).lower() for file in new}:
            new = {file for file, scan in self.scans.items() if not names.isdisjoint(scan.includes)} - found
            found = found | new
        return sorted(file for file in found if file.endswith(".c"))

    @cached_property
    def _definers(self) -> set[str]:
        found = new = set[str]().union(*(scan.definers for scan in self.scans.values()))
        while new:
            relays = (relay for scan in self.scans.values() for relay in scan.relays.items())
            new = {name for name, words in relays if not new.isdisjoint(words)} - found
            found = found | new
        return found

    def traits(self) -> dict[str, Trait]:
        """Those of each source that has any, through the macros and functions of headers too."""
        headers = {file for file in self.scans if HEADER.fullmatch(file)}
        wrappers = [each for file in headers for each in self.scans[file].wrappers.items()]
        found = {}
        for file in self.scans.keys() - headers:
            traits = self.scans[file].traits
            for name, wrapped in wrappers:
                traits |= wrapped if self.scans[file].mentions(name) else Trait.NONE
            if traits:
                found[file] = traits
        return found
