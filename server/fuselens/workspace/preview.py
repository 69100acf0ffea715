"""Analyses the functions on screen before the rest of a large file has been summarised.

Their nearest relatives are summarised first. All the others count as one function that may do anything with every name
that they use, so what is proved here still holds once the whole file is linked.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from fuselens import ir
from fuselens.analysis.context import Context
from fuselens.analysis.program import Digest, Elsewhere, link, opaque_digest
from fuselens.analysis.reach import callees_in, reachable
from fuselens.frontend.outline import Outline, Unit
from fuselens.workspace.memo import Memo
from fuselens.workspace.results import Function
from fuselens.workspace.threads import Lane
from fuselens.workspace.tickets import Ticket

LARGE_CHARACTERS = 50_000
"""So much code takes about half a second to summarise."""
_NEAR_CHARACTERS = 20_000
_NEAR_FUNCTIONS = 40
_THE_REST = "the rest of the file"


class Preview:
    def __init__(
        self,
        outline: Outline,
        summaries: Sequence[Ticket[Digest]],
        memo: Memo,
        linked: asyncio.Future[None],
        start: Callable[[ir.Span, Unit, Context], Function],
    ) -> None:
        """`summaries` are those of all the outline's units. `start` begins the analysis of one."""
        self._outline, self._memo, self._linked, self._start, self._lane = outline, memo, linked, start, Lane()
        self._units = {name: unit for name, unit in outline.by_name.items() if unit}
        self._summaries = {unit.name: summary for unit, summary in zip(outline.all_units, summaries, strict=True)}
        self._functions: dict[str, Function] = {}

    @property
    def functions(self) -> list[Function]:
        """Those that have been on screen."""
        return [*self._functions.values()]

    async def functions_in(self, span: ir.Span) -> list[Function]:
        """All of them, analysed. None if one cannot be, or if the file gets linked first."""
        spans = ((ir.Span(start, start + len(unit.text)), unit) for start, unit in self._outline.units)
        shown = [(place, unit) for place, unit in spans if place.start <= span.end and span.start <= place.end]
        unseen = ((place, unit.name) for place, unit in shown if unit.name not in self._functions)
        if new := {name: place for place, name in unseen if name in self._units}:
            contexts = await self._contexts(list(new))
            if self._linked.done():
                return []
            for name, (context, is_unsure) in contexts.items():
                function = self._start(new[name], self._units[name], context)
                self._functions[name] = replace(function, is_early=True, is_unsure=is_unsure)
        functions = [self._functions[unit.name] for _, unit in shown if unit.name in self._functions]
        self._memo.hurry(function.ticket for function in functions)
        await self._memo.wait((function.ticket for function in functions), patient=False)
        return functions if len(functions) == len(shown) else []

    async def _contexts(self, shown: Sequence[str]) -> dict[str, tuple[Context, bool]]:
        """A function whose own summary has failed, or is overdue, is left out."""
        self._memo.hurry(self._summaries[name] for name in shown)
        near = {name: self._summaries[name] for name in await self._lane.run(partial(self._near, shown))}
        self._memo.hurry(near.values())
        await self._memo.wait(near.values(), patient=False)
        digests = {name: found for name, ticket in near.items() if isinstance(found := ticket.peek(), Digest)}
        return await self._lane.run(partial(self._link, [name for name in shown if name in digests], digests))

    @cached_property
    def _words(self) -> dict[str, frozenset[str]]:
        words: dict[str, frozenset[str]] = {}
        for unit in self._outline.all_units:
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

    def _link(self, shown: Sequence[str], digests: Mapping[str, Digest]) -> dict[str, tuple[Context, bool]]:
        """Each context, with whether the function may come to call one of its file that has not been summarised."""
        outline = self._outline
        unread = (self._words.keys() - digests.keys()) & {name for one in digests.values() for name in one.names}
        rest = frozenset[str]().union(*(words for name, words in self._words.items() if name not in digests))
        every = {**digests, **{name: opaque_digest(self._words[name]) for name in sorted(unread)}}
        every[_THE_REST] = opaque_digest(rest)
        contexts = link(every, outline.exposed | {_THE_REST}, outline.removable, outline.mentioned, Elsewhere())
        callees = callees_in(digests)
        return {name: (contexts[name], not unread.isdisjoint(reachable([name], callees))) for name in shown}
