"""Gives each function of a file its context."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Self

from fuselens.analysis.context import Context
from fuselens.analysis.program import Digest, Elsewhere, link, opaque_digest
from fuselens.frontend.outline import Outline, Unit
from fuselens.workspace.failure import Failure, failure_from
from fuselens.workspace.index.imports import Imports, Needs
from fuselens.workspace.index.neighbours import Neighbours
from fuselens.workspace.threads import Lane


class Linker:
    """Links again only when a digest has changed, which few edits do."""

    def __init__(self, neighbours: Neighbours | None = None) -> None:
        """Without `neighbours`, a call to another file may do anything."""
        self.neighbours = neighbours
        self.imports = Imports()
        self._lane = Lane()
        self._inputs: object = None
        self._needs: tuple[object, Needs] | None = None
        self._contexts: Mapping[str, Context] | Failure = {}

    def copy(self) -> Self:
        return type(self)(self.neighbours and self.neighbours.patient())

    @property
    def latest(self) -> Mapping[str, Context]:
        return {} if isinstance(self._contexts, Failure) else self._contexts

    @property
    def needs(self) -> Needs | None:
        """What it last asked of its neighbours."""
        return self._needs[1] if self._needs else None

    async def is_stale(self, *, patient: bool) -> bool:
        """Whether what it took from other files has changed. A callee that has only moved gets its new place."""
        if not self.neighbours:
            return False
        if await self.neighbours.are_stale(patient=patient):
            return True
        if (given := self.neighbours.given) and given == self.imports:
            self.imports = given
        return False

    async def contexts(
        self, outline: Outline, units: Sequence[Unit], digests: Sequence[Digest | None]
    ) -> Mapping[str, Context] | Failure:
        """A unit with no digest may do anything. So may those that share a name, and they get no context."""
        pairs = zip(units, digests, strict=True)
        by_name = {unit.name: digest or opaque_digest(unit.words()) for unit, digest in pairs}
        repeated = _repeated(units) if len(by_name) < len(units) else {}
        by_name |= {name: opaque_digest(words) for name, words in repeated.items()}
        imports = await self._imports(by_name, outline)
        inputs = by_name, outline.exposed, set(outline.removable), outline.mentioned, imports.elsewhere
        if inputs != self._inputs:
            link_them = partial(_link, by_name, outline, imports.elsewhere, set(repeated))
            self._contexts = await self._lane.run(link_them)
            self._inputs = inputs
        self.imports = imports
        return self._contexts

    async def _imports(self, digests: Mapping[str, Digest], outline: Outline) -> Imports:
        if not self.neighbours or not digests:
            return Imports()
        if not self._needs or self._needs[0] != (digests, outline.linkage):
            self._needs = (digests, outline.linkage), Needs.of(digests, outline.linkage)
        return await self.neighbours.imports(self._needs[1])


def _repeated(units: Sequence[Unit]) -> dict[str, frozenset[str]]:
    """Each name that several units have, with the words of them all."""
    by_name = defaultdict(list)
    for unit in units:
        by_name[unit.name].append(unit)
    repeated = {name: its for name, its in by_name.items() if len(its) > 1}
    return {name: frozenset[str]().union(*(unit.words() for unit in its)) for name, its in repeated.items()}


def _link(
    digests: Mapping[str, Digest], outline: Outline, elsewhere: Elsewhere, left_out: set[str]
) -> Mapping[str, Context] | Failure:
    try:
        contexts = link(digests, outline.exposed, outline.removable, outline.mentioned, elsewhere)
    except Exception as error:
        return failure_from(error, "linking")
    return {name: context for name, context in contexts.items() if name not in left_out}
