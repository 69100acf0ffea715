"""Makes units: finds the macros and definitions that a function uses, transitively."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from fuselens.frontend.c import bounds, keywords, lexing, library, macros, pasting
from fuselens.frontend.c.definitions import Definition, digest
from fuselens.frontend.c.doubts import SURE, Doubt
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.c.preprocessor import MacroHistory
from fuselens.frontend.c.unit import CUnit, FileFacts
from fuselens.frontend.c.written import WrittenSource
from fuselens.limits import LimitExceeded

_MANY_NAMES = 200
_DIGITS = re.compile(r"\b\d+")


@dataclass
class _Known:
    """What follows from a name's declarations. The functions of a large file share most of it."""

    needs: dict[str, set[str]] = field(default_factory=dict)
    below: dict[str, set[str]] = field(default_factory=dict)
    keyed: dict[str, list[tuple[bytes, Definition]]] = field(default_factory=dict)
    spelling: dict[str, set[str]] = field(default_factory=dict)
    """For the declarations that use macros, their names."""
    doubtful: dict[str, Doubt] = field(default_factory=dict)
    uses: dict[bytes, tuple[set[str], set[str], Doubt]] = field(default_factory=dict)
    inherited: dict[str, Doubt] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[_Known], tuple[()]]:
        return _Known, ()


@dataclass
class UnitMaker:
    history: MacroHistory
    definitions: Mapping[str, Iterable[Definition]]
    alternatives: Mapping[str, set[str]]
    other_definitions: Mapping[str, set[str]]
    file: FileFacts
    doubts: Mapping[str, Doubt]
    """The macros and declared names that may mean something else in the real build."""
    work: int = 0
    """Tokens expanded so far in this reading."""
    _known: _Known = field(default_factory=_Known)

    def make(self, name: str, text: str, clock: int, granted: Doubt, conditions: Mapping[str, Doubt]) -> CUnit:
        """The function exists only if the `granted` guesses are right. `conditions` are the doubtful ones inside it."""
        bounds.check_time()
        lookup = self.history.at(clock)
        words = lexing.words_in(text)  # Those of comments too: a definition too many does no harm.
        names, used = macros.reach(words & self.history.changes.keys(), lookup)
        if "##" in text or any(macro.pastes for macro in used.values()):
            pasted, more = macros.reach(self._pasted_words(text, lookup), lookup)
            names, used = names | pasted, used | more
        reached = self._closure(names | words)
        # A rewrite may write out the type of anything that the function names, with the macros in that type.
        spelling = self._known.spelling
        spelled, more = macros.reach(_union(map(spelling.__getitem__, reached & spelling.keys())), lookup)
        used |= more
        if not reached.issuperset(spelled & self.definitions.keys()):
            reached = self._closure(names | words | spelled)
        keyed = dict(chain.from_iterable(map(self._known.keyed.__getitem__, sorted(reached))))
        definitions = tuple(keyed.values())
        ordered = tuple(used[word] for word in sorted(used))
        otherwise = self._named_otherwise(words, names | words, lookup)
        doubts = {f"#{line}": doubt for line, doubt in conditions.items()} | self._doubts(names | words, reached)
        doubts = {word: doubt - granted for word, doubt in sorted(doubts.items()) if word != name and doubt - granted}
        parts: list[str | bytes] = [macro.definition for macro in ordered]
        parts += [
            b"\0".join(keyed),
            repr([(word, sorted(other)) for word, other in otherwise.items()]),
            repr([(word, _spelled(doubt)) for word, doubt in doubts.items()]),
        ]
        settings = {"NDEBUG"} if "assert" in used else set()
        rivals = {
            word: found
            for word in sorted((names | words | settings) & self.other_definitions.keys())
            if (found := self.rivals(word, lookup))
        }
        key = digest(text, self.file.key, *parts, *chain.from_iterable(rivals.values()))
        varying = self._varying(rivals, used)
        return CUnit(name, text, key, ordered, definitions, otherwise, doubts, self.file, granted, rivals, varying)

    def rivals(self, word: str, lookup: Lookup) -> tuple[str, ...]:
        """The definitions that only inactive branches give it."""
        active = lookup(word)
        return tuple(sorted(self.other_definitions.get(word, set()) - {active.definition if active else ""}))

    def _varying(self, rivals: Mapping[str, Iterable[str]], used: Mapping[str, Macro]) -> frozenset[str]:
        """A rival of a standard macro only stands in for it, as under `#ifndef M_PI`."""
        found, model = set[str](), self.file.target.models[0]
        for word, others in rivals.items():
            active = used.get(word)
            is_standard = active and library.header_of_macro(active, model)
            if not is_standard and (not active or any(_shape(one) != _shape(active.definition) for one in others)):
                found.add(word)
        more = found
        while more := more and {name for name, macro in used.items() if not more.isdisjoint(macro.words)} - found:
            found |= more
        return frozenset(found)

    def _doubts(self, words: set[str], reached: set[str]) -> dict[str, Doubt]:
        """For each word, the doubts about it and about all that its declarations use."""
        found, known = {word: self.doubts[word] for word in words & self.doubts.keys()}, self._known
        if not known.doubtful.keys().isdisjoint(reached):
            for word in words & self.definitions.keys():
                if word not in known.inherited:
                    doubtful = self._closure({word}) & known.doubtful.keys()
                    known.inherited[word] = SURE.union(*{known.doubtful[name] for name in doubtful})
                found[word] = found.get(word, SURE) | known.inherited[word]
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

    def _closure(self, words: set[str]) -> set[str]:
        """The declared names among the words, and all those that their declarations use."""
        names = words & self.definitions.keys()
        inner, below = _union(map(self._needs, names)), self._known.below
        if len(inner) > _MANY_NAMES:
            return self._search(names)
        for name in [name for name in inner if name not in below]:
            below[name] = self._search({name})
        return names.union(*map(below.__getitem__, inner))

    def _search(self, names: set[str]) -> set[str]:
        found, pending, below = set(names), list(names), self._known.below
        seen: set[int] = set()
        while pending:
            if (name := pending.pop()) in below:
                found |= below[name]
            elif id(needs := self._needs(name)) not in seen:
                seen.add(id(needs))
                pending += needs - found
                found |= needs
        return found

    def _needs(self, name: str) -> set[str]:
        known = self._known
        if name not in known.needs:
            declared = list(self.definitions[name])
            known.keyed[name] = [(each.key, each) for each in declared]
            needs, spelling, doubts = zip(*map(self._uses, declared), strict=True)
            known.needs[name] = _union(needs)
            if any(spelling):
                known.spelling[name] = _union(spelling)
            if any(doubts):
                known.doubtful[name] = SURE.union(*doubts)
        return known.needs[name]

    def _uses(self, definition: Definition) -> tuple[set[str], set[str], Doubt]:
        """The declared names and the macros in it, and the doubts about it. An `enum` may declare thousands."""
        uses = self._known.uses
        if definition.key not in uses:
            doubt = SURE.union(*{self.doubts.get(name, SURE) for name in definition.names})
            uses[definition.key] = definition.words() & self.definitions.keys(), {*_macros_in(definition)}, doubt
        return uses[definition.key]


@lru_cache(maxsize=4096)
def _shape(definition: str) -> list[str]:
    return _DIGITS.sub("0", definition).split()


def _union(sets: Iterable[set[str]]) -> set[str]:
    """The result must not be changed."""
    first, *others = {id(each): each for each in sets}.values() or [set()]
    return first.union(*others) if others else first


@lru_cache(maxsize=1024)
def _spelled(doubt: Doubt) -> bytes:
    return digest(repr(sorted(doubt)))


def _macros_in(definition: Definition) -> list[str]:
    return [*definition.spellings.values(), *(macro.name for macro in definition.constants.values())]
