"""Makes units: finds the macros and definitions that a function uses, transitively."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fuselens.frontend.c import bounds, keywords, lexing, macros, pasting
from fuselens.frontend.c.definitions import Definition, digest
from fuselens.frontend.c.doubts import SURE, Doubt
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.c.preprocessor import MacroHistory
from fuselens.frontend.c.unit import CUnit, FileFacts
from fuselens.frontend.c.written import WrittenSource
from fuselens.limits import LimitExceeded


@dataclass
class UnitMaker:
    history: MacroHistory
    definitions: Mapping[str, Iterable[Definition]]
    alternatives: Mapping[str, set[str]]
    file: FileFacts
    doubts: Mapping[str, Doubt]
    """The macros and declared names that may mean something else in the real build."""
    work: int = 0
    """Tokens expanded so far in this reading."""
    _needs: dict[Definition, set[str]] = field(default_factory=dict)
    _inherited: dict[str, Doubt] = field(default_factory=dict)

    def make(self, name: str, text: str, clock: int, granted: Doubt, conditions: Mapping[str, Doubt]) -> CUnit:
        """The function exists only if the `granted` guesses are right. `conditions` are the doubtful ones inside it."""
        bounds.check_time()
        lookup = self.history.at(clock)
        words = lexing.words_in(text)  # Those of comments too: a definition too many does no harm.
        names, used = macros.reach(words & self.history.changes.keys(), lookup)
        if "##" in text or any(macro.pastes for macro in used.values()):
            pasted, more = macros.reach(self._pasted_words(text, lookup), lookup)
            names, used = names | pasted, used | more
        definitions = self._closure(names | words)
        # A rewrite may write out the type of anything that the function names, with the macros in that type.
        spelled, more = macros.reach((word for each in definitions for word in _macros_in(each)), lookup)
        used |= more
        if not all(each in definitions for word in spelled for each in self.definitions.get(word, ())):
            definitions = self._closure(names | words | spelled)
        ordered = tuple(used[word] for word in sorted(used))
        otherwise = self._named_otherwise(words, names | words, lookup)
        doubts = {f"#{line}": doubt for line, doubt in conditions.items()} | self._doubts(names | words, definitions)
        doubts = {word: doubt - granted for word, doubt in sorted(doubts.items()) if word != name and doubt - granted}
        parts: list[str | bytes] = [macro.definition for macro in ordered]
        parts += [
            *(each.key for each in definitions),
            repr([(word, sorted(other)) for word, other in otherwise.items()]),
            repr([(word, sorted(doubt, key=repr)) for word, doubt in doubts.items()]),
        ]
        return CUnit(
            name, text, digest(text, self.file.key, *parts), ordered, definitions, otherwise, doubts, self.file, granted
        )

    def _doubts(self, words: set[str], definitions: Iterable[Definition]) -> dict[str, Doubt]:
        """For each word, the doubts about it and about all that its declarations use."""
        found = {word: self.doubts[word] for word in words & self.doubts.keys()}
        if self.doubts and any(not self.doubts.keys().isdisjoint(each.names) for each in definitions):
            for word in words & self.definitions.keys():
                if word not in self._inherited:
                    names = (name for each in self._closure({word}) for name in each.names)
                    self._inherited[word] = SURE.union(*(self.doubts.get(name, SURE) for name in names))
                found[word] = found.get(word, SURE) | self._inherited[word]
        return found

    def _named_otherwise(self, words: set[str], names: set[str], lookup: Lookup) -> dict[str, frozenset[str]]:
        """For each word, the `names` and the jumps that only another configuration's macros would bring in."""
        result = {}
        other = self._in_other_configurations(names, lookup, names)
        variables, jumps = (other & names) - keywords.ALL, other & {*keywords.LOCAL_JUMPS, "return"}
        for word in sorted(words) if variables or jumps else ():
            if lookup(word) or word in self.alternatives:
                here = macros.reach([word], lookup)[0]
                if there := self._in_other_configurations(here, lookup, names) & ((variables - here) | jumps):
                    result[word] = frozenset(there)
        return result

    def _in_other_configurations(self, names: set[str], lookup: Lookup, known: set[str]) -> set[str]:
        """What inactive definitions of these names may expand to, or paste together of the `known` ones."""
        other: set[str] = set()
        while names:
            defined = names & self.alternatives.keys()
            names = macros.reach((word for name in defined for word in self.alternatives[name]), lookup)[0] - other
            other |= names
        if "##" in other:
            other.update(name for name in known if any(pasting.made_of([name], (other | known) - {name})))
        return other

    def _pasted_words(self, text: str, lookup: Lookup) -> set[str]:
        """Only expansion shows the names that `##` makes."""
        asked: set[str] = set()

        def recording(name: str) -> Macro | None:
            asked.add(name)
            return lookup(name)

        try:
            work = WrittenSource(text, recording, self.file.found_headers).work
        except LimitExceeded:  # Lowering meets the same limit, and reports it.
            work = bounds.MACRO_WORK.most
        self.work += work
        bounds.FILE_MACRO_WORK.check(self.work)
        return asked

    def _closure(self, words: set[str]) -> tuple[Definition, ...]:
        names = words & self.definitions.keys()
        pending = list(names)
        seen: set[Definition] = set()
        while pending:
            for definition in self.definitions[pending.pop()]:
                if definition in seen:
                    continue
                seen.add(definition)
                if definition not in self._needs:
                    self._needs[definition] = definition.words() & self.definitions.keys()
                pending += self._needs[definition] - names
                names |= self._needs[definition]
        return tuple({definition: None for name in sorted(names) for definition in self.definitions[name]})


def _macros_in(definition: Definition) -> list[str]:
    return [*definition.spellings.values(), *(macro.name for macro in definition.constants.values())]
