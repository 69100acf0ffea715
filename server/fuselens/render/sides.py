"""Sets of statements, and the sides of a branch, by their lines."""

from collections.abc import Iterator
from itertools import combinations, groupby

from fuselens.analysis.graph import wording
from fuselens.analysis.graph.exclusion import branching
from fuselens.analysis.graph.sets import members, numbers_in, operators_in, union
from fuselens.analysis.operators import operators
from fuselens.analysis.subject import Subject
from fuselens.render import lines

_MOST_RUNS = 2


def lines_of(subject: Subject, mask: int, most: int, linked: bool = True) -> str:
    return lines.lines(subject, _stretches(subject, mask), most, linked)


def _stretches(subject: Subject, mask: int) -> Iterator[tuple[int, int]]:
    every = operators(subject)
    for _, run in groupby(enumerate(members(mask)), key=lambda pair: pair[1] - pair[0]):
        starts = [every[position].span.start for _, position in run]
        yield min(starts), max(starts)


def choice(subject: Subject, position: int, linked: bool) -> str:
    """What a test keeps apart, as a sentence without its full stop. Empty if it keeps nothing apart."""
    groups = branching(subject, position).groups
    if not groups:
        return ""
    test = operators(subject)[position].statement
    cases = [each for each in groups if not test or test.span.covers(operators_in(subject, each[0])[0].span)]
    if len(cases) > 2 and all(not other & ~rivals for (_, rivals), (other, _) in combinations(cases, 2)):
        whole = _named(subject, union(case for case, _ in cases), linked)
        return f"Runs only one of {len(cases)} branches in {whole}"
    # Cases that fall through are not all at odds, so this speaks of the first and those that it excludes.
    sides = groups[0]
    one, other = ({lines.line_of(subject, each.span.start) for each in operators_in(subject, side)} for side in sides)
    if one & other and not subject.function.graph:
        return "Runs one side of this branch or the other, never both"
    return f"Runs {' or '.join(_named(subject, side, linked) for side in sides)}, never both"


def _named(subject: Subject, mask: int, linked: bool) -> str:
    if subject.function.graph:  # Its operators have no line of their own.
        return f"operator{'s' * (mask.bit_count() > 1)} {wording.ranges(numbers_in(subject, mask), _MOST_RUNS + 1)}"
    return lines_of(subject, mask, _MOST_RUNS, linked)
