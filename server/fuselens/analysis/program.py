"""Joins the digests of a file's functions, and of those that they reach in other files, into what each may rely on.

Needs neither isl nor networkx.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations, islice

from fuselens.analysis.context import LARGE_STACK, WRITES_ANYTHING, Context, Effect, Failure, Summary, Trait
from fuselens.analysis.digests import CallSite, Digest, Source, digest, opaque_digest
from fuselens.analysis.inlining.screen import stages_among
from fuselens.analysis.memory.library import CONSTANT, UNKNOWN_CALL, WRITES_WORLD, declared_summary
from fuselens.analysis.observers import Observers
from fuselens.analysis.reach import reachable
from fuselens.analysis.summaries import Callees, allocates, summarise

__all__ = ["Digest", "Elsewhere", "digest", "link", "opaque_digest", "summaries_of"]

_Separation = tuple[frozenset[tuple[int, int]], frozenset[tuple[int, str]]]
_SEES_ERRNO = Trait.USES_ERRNO | Trait.READS_ERRNO | Trait.CLEARS_ERRNO
_MOST_LINKED_APART = 32
_NOTHING_APART: _Separation = (frozenset(), frozenset())


@dataclass(frozen=True)
class Elsewhere:
    """What a file takes from the rest of its project."""

    digests: Mapping[str, Digest] = field(default_factory=dict)
    """The functions that it reaches, with callees first. What it cannot name is called `name@file` in them."""
    traits: Trait = Trait.NONE
    """What any other file does to its process or its thread."""


def _settle(names: Iterable[str], update: Callable[[str], Iterable[str]]) -> None:
    """Calls `update` on each name, and again on the names that it returns, until there are none."""
    pending = dict.fromkeys(names)
    while pending:
        pending.update(dict.fromkeys(update(pending.popitem()[0])))


class _Linker:
    def __init__(self, digests: Mapping[str, Digest], exposed: Collection[str], foreign: Collection[str]) -> None:
        self.digests, self.foreign = digests, foreign
        self.exposed = set(exposed).union(*(one.addressed for one in digests.values()))
        self.callers: dict[str, list[tuple[str, CallSite]]] = defaultdict(list)
        self.attributes: dict[str, frozenset[str]] = {}
        for name, one in digests.items():
            for site in one.calls:
                self.callers[site.callee].append((name, site))
                self.attributes[site.callee] = self.attributes.get(site.callee, site.attributes) & site.attributes
        self.calling = {name: {site.callee for site in one.calls} for name, one in digests.items() if one.calls}
        self.cycles = self._cycles()
        self.allocators: set[str] = set()
        self._below: dict[str, list[str]] = {}
        self._given: dict[tuple[str, ...], Summary] = {}
        self.summaries = dict.fromkeys(digests, CONSTANT)
        self.separations = dict.fromkeys(digests, _NOTHING_APART)
        # Knowing more allocators removes effects, so summaries start again until no new one turns up.
        while True:
            _settle(reversed(list(digests)), self._summarise)
            found = {
                name
                for name, one in digests.items()
                if one.returned and name not in self.allocators and allocates(one, self._callees(name))
            }
            if not found:
                break
            self.allocators |= found
            self.summaries = dict.fromkeys(digests, CONSTANT)

    def separate(self) -> None:
        _settle([name for name in self.digests if name in self.callers], self._separate)

    def summary(self, name: str) -> Summary:
        attributes, found = self.attributes.get(name, frozenset()), self.summaries.get(name)
        if found is None or "weak" in attributes:
            return declared_summary(name, attributes)
        # A prototype's `pure` or `const` may say more than the body shows.
        says_little = name in self.foreign and WRITES_ANYTHING in found.effects
        if says_little and (declared := declared_summary(name, attributes)) is not UNKNOWN_CALL:
            return declared
        return replace(found, allocates=True) if name in self.allocators else found

    def summary_given(self, name: str, guessed: frozenset[tuple[str, str]]) -> Summary:
        """For a caller that rests on these guesses. Its callees may rest on them too, at no further risk."""
        if name not in self._below:
            self._below[name] = _few_reachable(name, self.calling)
        below = {each: self.digests[each] for each in self._below[name] if each in self.digests}
        as_read = {each: one.as_read for each, one in below.items() if one.as_read and one.guessed <= guessed}
        if not as_read or "weak" in self.attributes[name]:
            return self.summary(name)
        if (key := (name, *as_read)) not in self._given:
            self._given[key] = _Linker(below | as_read, (), self.foreign).summary(name)
        return self.summary(name) if WRITES_ANYTHING in self._given[key].effects else self._given[key]

    def is_vague(self, name: str, summary: Summary) -> bool:
        """Whether it is another file's, may do anything, and neither it nor its static helpers name `errno`.

        Far below it some error is nearly always reported, so for `errno` it counts as code out of sight.
        """
        return name in self.foreign and WRITES_ANYTHING in summary.effects and name not in self._naming_errno

    @cached_property
    def _naming_errno(self) -> set[str]:
        """The functions of other files that do, themselves or through static helpers."""
        found = [name for name, one in self.digests.items() if Trait.USES_ERRNO in one.known.traits]
        for name in found:
            sites = self.callers.get(name, ())
            found += {caller for caller, site in sites if "static" in site.attributes}.difference(found)
        return set(found).intersection(self.foreign)

    def _is_fresh(self, source: Source) -> bool:
        return source.kind == "result" and self.summary(source.name).allocates

    def _callees(self, name: str) -> Callees:
        return {site.callee: self.summary(site.callee) for site in self.digests[name].calls}

    def _summarise(self, name: str) -> list[str]:
        summary = summarise(self.digests[name], self._callees(name))
        if name in self.cycles:  # The digest has judged only a function's calls of itself.
            summary = replace(summary, returns=False, failures=Failure.NONE, effects=summary.effects | {WRITES_WORLD})
        if name in self.cycles or name in self.calling.get(name, ()):
            summary = replace(summary, stack=LARGE_STACK + 1, sketch=None, unsketched=frozenset())
        if self.is_vague(name, summary):
            summary = replace(summary, traits=summary.traits & ~_SEES_ERRNO)
        before, self.summaries[name] = self.summaries[name], summary
        return [caller for caller, _ in self.callers[name]] if name in self.callers and summary != before else []

    def _apart(self, caller: str, one: Source, other: Source) -> bool:
        """Whether two sources in the caller are different objects."""
        kinds = ["local" if self._is_fresh(source) else source.kind for source in (one, other)]
        if one == other or not set(kinds) <= {"local", "global", "parameter"}:
            return False
        if "local" in kinds or "parameter" not in kinds:
            return True
        if one.kind != "parameter":
            one, other = other, one
        pairs, unreached = self.separations[caller]
        if {one.number, other.number} & self.digests[caller].restricted:
            return True
        if other.kind == "global":
            return (one.number, other.name) in unreached
        return (min(one.number, other.number), max(one.number, other.number)) in pairs

    def _avoids(self, caller: str, site: CallSite, position: int, others: Collection[Source]) -> bool:
        return all(self._apart(caller, one, other) for one in site.arguments[position].sources for other in others)

    def _separate(self, name: str) -> list[str]:
        sites = self.callers[name]
        if name in self.exposed or name in self.foreign or not sites:
            return []

        count = min(len(site.arguments) for _, site in sites)
        passed = [at for at in range(count) if any(site.arguments[at].sources for _, site in sites)]
        named = {effect.name for effect in self.summaries[name].effects if effect.name} | self.digests[name].names
        pairs = frozenset(
            (one, other)
            for one, other in combinations(passed, 2)
            if all(self._avoids(caller, site, one, site.arguments[other].sources) for caller, site in sites)
        )
        unreached = frozenset(
            (position, object_)
            for position in passed
            for object_ in named - self.digests.keys()
            if all(self._avoids(caller, site, position, [Source("global", object_)]) for caller, site in sites)
        )
        changed, self.separations[name] = (pairs, unreached) != self.separations[name], (pairs, unreached)
        return [site.callee for site in self.digests[name].calls if changed and site.callee in self.digests]

    def recursive(self) -> set[str]:
        callees = {name: its & self.calling.keys() for name, its in self.calling.items()}
        # Unknown code may call whatever is exposed.
        entered = reachable(self.exposed & callees.keys(), callees.__getitem__)
        found = {name for name in entered if WRITES_ANYTHING in self.summaries[name].effects}
        return found | self.cycles | {name for name, its in callees.items() if name in its}

    def _cycles(self) -> set[str]:
        """The functions that another may call back."""
        callees = {name: (its & self.calling.keys()) - {name} for name, its in self.calling.items()}

        def strip(name: str) -> list[str]:
            if name not in callees or callees[name]:
                return []
            del callees[name]
            callers = [caller for caller, _ in self.callers[name] if caller in callees]
            for caller in callers:
                callees[caller].discard(name)
            return callers

        # Once the functions that lead to no cycle are gone, few are left to search from.
        _settle(list(callees), strip)
        return {name for name in callees if name in reachable(callees[name], callees.__getitem__)}


def _few_reachable(start: str, callees: Mapping[str, set[str]]) -> list[str]:
    """With callees first. Empty if they are many, so that linking them apart for each caller stays cheap."""
    found = list(islice(reachable([start], lambda name: callees.get(name, ())), _MOST_LINKED_APART + 1))
    return found[::-1] if len(found) <= _MOST_LINKED_APART else []


def _buffer_effects(digests: Iterable[Digest]) -> frozenset[Effect]:
    lent = {source for one in digests for source in one.buffers}
    return frozenset(
        Effect(writes, "global", name=source.name) if source.kind == "global" else Effect(writes, "memory")
        for source in lent
        for writes in (False, True)
    )


def summaries_of(digests: Mapping[str, Digest]) -> dict[str, Summary]:
    """Of some functions, among which are all that they call."""
    linker = _Linker(digests, digests, ())
    return {name: linker.summary(name) for name in digests}


def link(
    digests: Mapping[str, Digest],
    exposed: Collection[str],
    removable: Collection[str],
    mentioned: frozenset[str],
    elsewhere: Elsewhere,
) -> dict[str, Context]:
    """Joins the digests into each function's context. The three sets of names are those of the file's outline."""
    everything = {**elsewhere.digests, **digests}
    linker = _Linker(everything, exposed, elsewhere.digests.keys())
    linker.separate()
    mentions = Counter(name for one in digests.values() for name in one.names)
    hidden = {name for name in removable if name not in linker.exposed}
    declared_only_here = {name for name in removable if mentions[name] == 1 and name not in exposed}
    contexts, recursive = {}, linker.recursive()
    in_sight = {name: one for name, one in everything.items() if not linker.is_vague(name, linker.summaries[name])}
    observers = Observers(in_sight, linker.summaries, linker.exposed, mentioned, elsewhere.traits)
    buffers = _buffer_effects(everything.values())
    errno = () if any("errno" in one.addressed for one in everything.values()) else ("errno",)
    for name, one in digests.items():
        callees = sorted({site.callee for site in one.calls if site.callee in everything})
        summary = partial(linker.summary_given, guessed=one.guessed) if one.guessed else linker.summary
        reached = one.names.union([effect.name for effect in linker.summaries[name].effects])
        observed = observers.observed[name]
        sees_errno = observed or Trait.USES_ERRNO in linker.summaries[name].traits
        contexts[name] = Context(
            tuple((callee, summary(callee)) for callee in callees),
            *linker.separations[name],
            unaddressed=(reached & hidden).union(errno if sees_errno else ()),
            private=one.names & declared_only_here,
            recursive=name in recursive,
            observed=observed,
            in_file=observers.in_file,
            is_open=name in observers.open,
            buffers=buffers,
            stages=stages_among(one.neighbours, one.names, linker.summary),
            elsewhere=frozenset(callee for callee in callees if callee not in digests),
        )
    return contexts
