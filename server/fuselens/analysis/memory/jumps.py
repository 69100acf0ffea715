"""Where jumps land, and which statements they leave or enter."""

from collections import defaultdict

from fuselens import ir
from fuselens.analysis.flow import ends_function
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import nodes_of, tree

Stretch = tuple[ir.Stmt, ...]
"""Neighbouring statements that control enters only at the first."""


class Jumps:
    def __init__(self, subject: Subject) -> None:
        self.stretches: dict[ir.Stmt, Stretch] = {}
        """For each label or case that is jumped to, and each statement that such a jump enters from outside: the
        shortest stretch that holds it and every jump into the stretch."""
        self._labels = {label.name: label for label in nodes_of(subject, ir.Label)}
        self._leaving: dict[ir.Stmt, list[ir.Stmt]] = {}
        self._wider: dict[Stretch, Stretch] = {}
        self._parent = tree(subject).parents
        blocks = nodes_of(subject, ir.Block)
        self._place = {inner: at for block in blocks for at, inner in enumerate(block.statements)}
        self._sources = self._find_sources(nodes_of(subject, ir.Case, ir.Goto, ir.Opaque))
        self._inside: dict[ir.Stmt, list[ir.Stmt]] = defaultdict(list)
        for landing in self._sources:
            for holder in self._lineage(landing):
                self._inside[holder].append(landing)
        for holder in list(self._inside):
            if holder in self._sources or not (isinstance(holder, ir.Block) or self._is_closed(holder)):
                self.stretches[holder] = self._stretch_of(holder)

    def leaving(self, statement: ir.Stmt) -> list[ir.Stmt]:
        """The jumps in a statement that go somewhere outside it."""
        if statement not in self._leaving:
            jumps = [jump for inner in _inner(statement) for jump in self.leaving(inner)]
            is_jump = isinstance(statement, ir.Goto | ir.Break | ir.Continue) or _hides_jumps(statement)
            if is_jump or ends_function(statement):
                jumps = [statement]
            self._leaving[statement] = [jump for jump in jumps if not self._lands_in(jump, statement)]
        return self._leaving[statement]

    def has_landing(self, statement: ir.Stmt) -> bool:
        """Whether a `goto` may land on the statement or in it."""
        return any(not isinstance(landing, ir.Case) for landing in self._inside.get(statement, ()))

    def _lands_in(self, jump: ir.Stmt, statement: ir.Stmt) -> bool:
        if isinstance(jump, ir.Goto):
            return self._labels.get(jump.label or "") in self._inside.get(statement, ())
        if isinstance(jump, ir.Break) and isinstance(statement, ir.Switch):
            return True
        return isinstance(jump, ir.Break | ir.Continue) and isinstance(statement, ir.Loop)

    def _lineage(self, statement: ir.Stmt) -> list[ir.Stmt]:
        found = [statement]
        while isinstance(parent := self._parent.get(found[-1]), ir.Stmt):
            found.append(parent)
        return found

    def _find_sources(self, everything: list[ir.Stmt]) -> dict[ir.Stmt, list[ir.Stmt]]:
        sources: dict[ir.Stmt, list[ir.Stmt]] = defaultdict(list)
        anywhere = [*self._labels.values(), *filter(_hides_jumps, everything)]
        for statement in everything:
            if isinstance(statement, ir.Case):
                sources[statement] += [up for up in self._lineage(statement) if isinstance(up, ir.Switch)][:1]
            elif isinstance(statement, ir.Goto) and statement.label in self._labels:
                sources[self._labels[statement.label]].append(statement)
            elif isinstance(statement, ir.Goto) or _hides_jumps(statement):
                for landing in anywhere:
                    sources[landing].append(statement)
        return sources

    def _is_closed(self, statement: ir.Stmt) -> bool:
        sources = (source for landing in self._inside[statement] for source in self._sources[landing])
        return all(statement in self._lineage(source) for source in sources)

    def _stretch_of(self, statement: ir.Stmt) -> Stretch:
        stretch: Stretch = (statement,)
        while True:
            if stretch not in self._wider:  # All the cases of a `switch` ask about it.
                landings = (landing for member in stretch for landing in self._inside.get(member, ()))
                sources = {source for one in landings for source in self._sources[one]}
                self._wider[stretch] = self._covering([stretch[0], stretch[-1], *sources])
            if self._wider[stretch] == stretch:
                return stretch
            stretch = self._wider[stretch]

    def _covering(self, members: list[ir.Stmt]) -> Stretch:
        lineages = [self._lineage(member)[::-1] for member in members]
        level = next((at for at, row in enumerate(zip(*lineages, strict=False)) if len(set(row)) > 1), None)
        if level is None:
            return (min(lineages, key=len)[-1],)
        holder = lineages[0][level - 1]
        if not isinstance(holder, ir.Block):
            return (holder,)
        places = [self._place[lineage[level]] for lineage in lineages]
        return tuple(holder.statements[min(places) : max(places) + 1])


def _inner(statement: ir.Stmt) -> list[ir.Stmt]:
    return [child for child in ir.children(statement) if isinstance(child, ir.Stmt)]


def _hides_jumps(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Opaque) and statement.jumps


@own_fact
def jumps(subject: Subject) -> Jumps:
    return Jumps(subject)
