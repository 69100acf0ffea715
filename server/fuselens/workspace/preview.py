"""Contexts for the functions on screen, before the rest of a large file has been summarised.

Their nearest relatives are summarised first. All the others count as one function that may do anything with every name
that they use, so what is proved here still holds once the whole file is linked.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from fuselens.analysis.context import Context
from fuselens.analysis.program import Digest, Elsewhere, link, opaque_digest
from fuselens.analysis.reach import callees_in, reachable
from fuselens.frontend.outline import Outline, Unit
from fuselens.workspace.memo import Memo
from fuselens.workspace.threads import Lane
from fuselens.workspace.tickets import Ticket

LARGE_CHARACTERS = 50_000
"""So much code takes about half a second to summarise."""
_NEAR_CHARACTERS = 20_000
_NEAR_FUNCTIONS = 40
_THE_REST = "the rest of the file"


class Early(NamedTuple):
    context: Context
    knows_callees: bool
    """All that it may come to call in its file has been summarised."""


class Preview:
    def __init__(self, outline: Outline, units: Sequence[Unit], summaries: Sequence[Ticket[Digest]]) -> None:
        self._outline, self._all_units, self._lane = outline, units, Lane()
        self._units: dict[str, Unit] = {}
        self._summaries: dict[str, Ticket[Digest]] = {}
        names = [unit.name for unit in units]
        repeated = {name for name, other in zip(sorted(names), sorted(names)[1:], strict=False) if name == other}
        for unit, summary in zip(units, summaries, strict=True):
            if unit.name not in repeated:
                self._units[unit.name], self._summaries[unit.name] = unit, summary

    async def of(self, shown: Sequence[str], memo: Memo) -> dict[str, Early]:
        """A function whose own summary has failed, or is overdue, is left out."""
        shown = [name for name in shown if name in self._units]
        memo.hurry(self._summaries[name] for name in shown)
        near = {name: self._summaries[name] for name in await self._lane.run(partial(self._near, shown))}
        memo.hurry(near.values())
        await memo.wait(near.values(), patient=False)
        digests = {name: found for name, ticket in near.items() if isinstance(found := ticket.peek(), Digest)}
        return await self._lane.run(partial(self._linked, [name for name in shown if name in digests], digests))

    @cached_property
    def _words(self) -> dict[str, frozenset[str]]:
        words: dict[str, frozenset[str]] = {}
        for unit in self._all_units:
            words[unit.name] = unit.words() | words[unit.name] if unit.name in words else unit.words()
        return words

    def _near(self, shown: Sequence[str]) -> list[str]:
        """These, then their callees, and then the functions that share their static names, for as far as is quick."""
        near, room = dict.fromkeys(shown), _NEAR_CHARACTERS
        for relatives in (self._callees, self._relatives):
            level = list(near)
            while level and len(near) < len(shown) + _NEAR_FUNCTIONS:
                wanted, level = sorted(relatives(level) - near.keys(), key=self._by_size), []
                for name in wanted[: len(shown) + _NEAR_FUNCTIONS - len(near)]:
                    if (size := len(self._units[name].text)) <= room:
                        near[name], room = None, room - size
                        level.append(name)
        return list(near)

    def _by_size(self, name: str) -> tuple[int, str]:
        return len(self._units[name].text), name

    def _callees(self, names: Iterable[str]) -> set[str]:
        return self._units.keys() & frozenset[str]().union(*map(self._words.__getitem__, names))

    def _relatives(self, names: Sequence[str]) -> set[str]:
        objects = (self._words[name] & self._outline.removable.keys() for name in names)
        private = set(names).union(*objects) - self._outline.exposed
        return self._callees(names) | {name for name in self._units if not private.isdisjoint(self._words[name])}

    def _linked(self, shown: Sequence[str], digests: Mapping[str, Digest]) -> dict[str, Early]:
        outline = self._outline
        unread = (self._words.keys() - digests.keys()) & {name for one in digests.values() for name in one.names}
        rest = frozenset[str]().union(*(words for name, words in self._words.items() if name not in digests))
        every = {**digests, **{name: opaque_digest(self._words[name]) for name in sorted(unread)}}
        every[_THE_REST] = opaque_digest(rest)
        contexts = link(every, outline.exposed | {_THE_REST}, outline.removable, outline.mentioned, Elsewhere())
        callees = callees_in(digests)
        return {name: Early(contexts[name], unread.isdisjoint(reachable([name], callees))) for name in shown}
