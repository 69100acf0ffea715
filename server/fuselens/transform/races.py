"""The repairs of a function's races, each checked by looking for races again."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from fuselens import ir
from fuselens.analysis.races.build import as_built
from fuselens.analysis.races.check import checked
from fuselens.analysis.races.clauses import Clauses
from fuselens.analysis.races.constructs import Work
from fuselens.analysis.races.outcome import Race
from fuselens.analysis.races.repairs import Repair, home_of, lacks_barrier, repair
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.edit.draft import Draft
from fuselens.edit.hidden import directive_in_the_way
from fuselens.transform.offer import Rewrite


@dataclass(frozen=True)
class Remedy:
    repair: Repair
    rewrite: Rewrite

    @property
    def steps(self) -> str:
        """Such as "add `private(t)` and remove `nowait`"."""
        found, count = self.repair, len(self.repair.atomics)
        steps = [f"add `{' '.join(dict.fromkeys(found.clauses))}`"] * bool(found.clauses)
        steps += [f"remove `nowait`{f' from {found.barriers} directives' * (found.barriers > 1)}"] * bool(
            found.barriers
        )
        return " and ".join(
            steps + [f"make {'the update' if count == 1 else f'{count} updates'} `atomic`"] * bool(count)
        )


@dataclass(frozen=True)
class Trouble:
    """The races that one directive is to blame for. A remedy mends them all."""

    span: ir.Span
    races: Sequence[Race]
    remedies: Sequence[Remedy]
    """The best first."""
    refusal: str


@fact
def troubles(subject: Subject) -> list[Trouble]:
    homes: dict[Clauses | None, list[Race]] = {}
    for race in checked(subject, False).races:
        homes.setdefault(home_of(race), []).append(race)
    return [_trouble(subject, home, races) for home, races in homes.items()]


def _trouble(subject: Subject, home: Clauses | None, races: list[Race]) -> Trouble:
    by_clauses, by_atomics = (outcome(partial(_in_own_text, subject, home, races, each)) for each in (False, True))
    remedies = [by_clauses] if isinstance(by_clauses, Remedy) else []
    remedies += [by_atomics] if isinstance(by_atomics, Remedy) and by_atomics.repair.atomics else []
    spans = [*(race.place for race in races), *([home.pragma.span] if home else [])]
    span = ir.Span(min(one.start for one in spans), max(one.end for one in spans))
    return Trouble(span, races, remedies, "" if remedies else str(by_clauses))


def _in_own_text(subject: Subject, home: Clauses | None, races: list[Race], atomically: bool) -> Remedy:
    built = as_built(subject)
    mend, last = _remedy(built, home, races, atomically, set())
    found = Remedy(mend, Rewrite.of(last) if last.subject is built else Rewrite(last.edits_from(built)))
    for span in (edit.span for edit in found.rewrite.edits):
        if built.function.text_of(span) != subject.function.text_of(span):
            raise directive_in_the_way(span)
    return found


def _remedy(
    subject: Subject, home: Clauses | None, races: list[Race], atomically: bool, mended: set[str]
) -> tuple[Repair, Draft]:
    """One race may hide another, as `t` does in `t = a[i]; if (t > 0) count++;`, so it goes on until none is left."""
    found, mended = repair(subject, home, races, atomically), mended | {race.name for race in races}
    draft = _drafted(subject, home, found)
    tried, edits = _tried(subject), tuple(draft.edits())
    after = tried.get(edits) or tried.setdefault(edits, draft.applied())
    # No edit lies before the directive, so it starts where it did.
    start = home.pragma.span.start if home else None
    remaining = checked(after, False).races
    left = [race for race in remaining if _start(race) == start or (race.name in mended and _is_in(race, start))]
    # In a loop over time, one `nowait` lets a reader start early, and another lets the next writer do so.
    elsewhere = [race for race in left if found.barriers and _start(race) != start and lacks_barrier(race)]
    # The result of an inner team's `reduction` is stored by every thread of an outer one.
    inner = min(map(_team_start, races))
    outer = [race for race in remaining if race.write.node.span.start == start and _team_start(race) < inner]
    left, elsewhere = left + outer, elsewhere + outer
    if again := next((race for race in left if race.name in mended and race not in elsewhere), None):
        raise Refused(f"a race on `{again.name}` would remain")
    if not left:
        return found, draft
    following = home_of(min(left, key=elsewhere.__contains__))
    rest, last = _remedy(after, following, [race for race in left if home_of(race) is following], atomically, mended)
    return found.then(rest), last


@fact
def _tried(subject: Subject) -> dict[Hashable, Subject]:
    """The function after each repair. The one that may use `atomic` is often the one by clauses over again."""
    return {}


def _drafted(subject: Subject, home: Clauses | None, found: Repair) -> Draft:
    draft = Draft(subject)
    words = ["atomic"] * bool(found.atomics) + re.findall(r"\w+(?=\()", " ".join(found.clauses))
    if macro := min(subject.function.macros.intersection(words), default=None):
        raise Refused(f"the macro `{macro}` would change the pragma's words")
    if home and (found.clauses or found.barriers):
        draft.change_clauses(home.pragma, found.clauses, found.copied, "nowait" * found.barriers)
    for statement in found.atomics:
        draft.put_pragma(statement, "omp atomic")
    return draft


def _start(race: Race) -> int | None:
    home = home_of(race)
    return home.pragma.span.start if home else None


def _team_start(race: Race) -> int:
    return race.among.clauses.pragma.span.start if race.among.clauses else -1


def _is_in(race: Race, start: int | None) -> bool:
    works = (work for end in race.ends for work in race.layout.enclosing(end.statement, Work))
    return any(work.clauses.pragma.span.start == start for work in works)
