"""Which functions have a caller in sight that reads `errno` or the floating-point flags after them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from fuselens.analysis.context import WRITES_ANYTHING, Summary, Trait
from fuselens.analysis.digests import Digest
from fuselens.analysis.reach import reachable
from fuselens.analysis.traits import named_traits, seen_by_reads

OF_THE_THREAD = Trait.READS_FLAGS | Trait.SETS_MODES | Trait.SETS_LOCALE | Trait.FORKS
_OF_THE_FILE = OF_THE_THREAD | Trait.OPENS_MEMORY | Trait.OPENS_CALLBACKS
"""The traits that every context gets from its file. Others would only make every context change with each edit."""
_ANY_POINTER = "a call through a pointer"


class Observers:
    def __init__(
        self,
        digests: Mapping[str, Digest],
        summaries: Mapping[str, Summary],
        exposed: Collection[str],
        mentioned: frozenset[str],
        elsewhere: Trait,
    ):
        """`elsewhere` is what the project's other files do."""
        self._digests, self._summaries, self._elsewhere = digests, summaries, elsewhere
        self._exposed = [name for name in digests if name in exposed and name != "main"]
        self.observed: dict[str, Trait] = defaultdict(lambda: Trait.NONE)
        self.in_file = Trait.NONE
        for traits in {summary.traits for summary in summaries.values()}:
            self.in_file |= traits
        for name in self._whose_errno_is_read():
            self.observed[name] |= Trait.READS_ERRNO
        for name in self._whose_flags_are_read():
            self.observed[name] |= Trait.READS_FLAGS
        self.in_file &= _OF_THE_FILE
        self.in_file |= (named_traits(mentioned) | elsewhere) & OF_THE_THREAD
        leaving = self._with(Trait.CLEARS_ERRNO, self._exposed)
        if self._with(Trait.READS_ERRNO, self._exposed) or self._with(Trait.SETS_ERRNO, leaving):
            self.in_file |= Trait.READS_ERRNO
        unknowing = (name for name, summary in summaries.items() if WRITES_ANYTHING in summary.effects)
        self.open = self._below([*self._exposed, *unknowing])

    def _with(self, trait: Trait, names: Iterable[str]) -> list[str]:
        return [name for name in names if trait in self._summaries[name].traits]

    def _whose_errno_is_read(self) -> Iterable[str]:
        if Trait.KEEPS_ERRNO in self.in_file:
            return self._digests
        return self._below(self._before_a_read()) if Trait.USES_ERRNO in self.in_file else ()

    def _whose_flags_are_read(self) -> Iterable[str]:
        if Trait.READS_FLAGS in self._elsewhere:
            return self._digests
        if Trait.READS_FLAGS not in self.in_file:
            return ()
        readers = self._with(Trait.READS_FLAGS, self._digests)
        # One that a pointer or another file can call may run after any function.
        return self._below(readers) if set(readers).isdisjoint(self._exposed) else self._digests

    def _before_a_read(self) -> list[str]:
        found = []
        readers = set(self._with(Trait.READS_ERRNO, self._digests))
        for one in self._digests.values():
            for seen in (one.sightings[at] for at in seen_by_reads(one.sightings, readers)):
                if seen.callee in self._digests:
                    found.append(seen.callee)
                elif seen.callee:
                    found += one.addressed  # It may be given a function to call.
                elif not seen.reads:
                    found += self._exposed
            found += one.names if one.is_unread and Trait.USES_ERRNO in one.known.traits else ()
        return found

    def _below(self, starts: Iterable[str]) -> set[str]:
        """These functions, and all that they may call."""

        def callees(name: str) -> Iterable[str]:
            if not (one := self._digests.get(name)):
                return self._exposed if name == _ANY_POINTER else ()
            return one.names | {_ANY_POINTER} if one.calls_indirectly else one.names

        return self._digests.keys() & reachable(starts, callees)
