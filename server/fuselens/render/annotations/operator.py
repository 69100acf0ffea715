"""A statement's hover: what it depends on, which is its rows of the matrices, and then why.

C is told by lines. Pseudocode is told by operators and branch labels, as its matrices are.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, zip_longest
from math import inf

from fuselens import ir
from fuselens.analysis.graph import wording
from fuselens.analysis.graph.arc import Arc
from fuselens.analysis.graph.certainty import certain_ancestors, certain_sources, is_certain, weighed
from fuselens.analysis.graph.contours import cycle_through
from fuselens.analysis.graph.dependences import dependence_graph
from fuselens.analysis.graph.exclusion import branching, incompatible, outer_closures, why_undefined
from fuselens.analysis.graph.paths import paths
from fuselens.analysis.graph.precedence import Row, ancestors, arc_row, branch_label, path_row
from fuselens.analysis.graph.sets import is_small, mask_of, members, numbers_in, union
from fuselens.analysis.operators import Operator, by_number, operator_at, operators, places, weight
from fuselens.analysis.subject import Subject
from fuselens.analysis.widths.results import Result, results
from fuselens.plurals import counted
from fuselens.render import markdown
from fuselens.render.annotation import Annotator, Hover
from fuselens.render.arcs import arc_sentence
from fuselens.render.lines import line, line_of
from fuselens.render.sides import choice, lines_of

_PERHAPS = "perhaps "
_MOST_NEIGHBOURS = 3
_MOST_ARCS = 4
_MOST_RUNS = 4
_MOST_LABELS = 3
_MOST_BRANCHES = 4
_MOST_WEIGHED = 30
"""The operators among which a hover tells certain dependences from possible ones."""


def hover(subject: Subject, offset: int) -> Hover | None:
    operator = operator_at(subject, offset) if is_small(subject) else None
    if operator is None:
        return None
    span = next(span for span in places(subject, operator) if span.holds(offset))
    if operator.node and not paths(subject).is_reached(paths(subject).step_of[operator.position]):
        return Hover(span, "No run reaches this statement.")
    page = (_ByLines if subject.function.language is ir.Language.C else _ByOperators)(subject, operator)
    text, details = "  \n".join(filter(None, page.rows())), tuple(filter(None, page.details()))
    return Hover(span, text, details, page.blamed())


class _Page:
    _NOUN: str

    def __init__(self, subject: Subject, operator: Operator) -> None:
        self._subject, self._operator, self._position = subject, operator, operator.position
        self._graph = dependence_graph(subject)

    def rows(self) -> Iterator[str]:
        subject, position = self._subject, self._position
        yield from self._opening()
        yield from self._matrix_rows()
        if sinks := self._graph.sinks(position):
            is_few = sinks.bit_count() <= _MOST_WEIGHED
            certain = (one for one in members(sinks) if is_certain(subject, position, one))
            yield f"**These depend on it:** {self._hedged(sinks, mask_of(certain) if is_few else None)}"
        if ancestors(subject, position) >> position & 1:
            yield self._cycle([operators(subject)[each] for each in cycle_through(self._graph, position)])
        if cause := why_undefined(subject):
            yield f"{cause}."
        elif rivals := incompatible(subject, position):
            yield f"**Never in the same pass as** {self._set(rivals)}{self._aside('its row of the exclusion matrix L')}"
        yield from self._closing()

    def _matrix_rows(self) -> Iterator[str]:
        subject, position = self._subject, self._position
        if not (every := ancestors(subject, position)):
            aside = self._aside("its rows of the dependence matrices S and S_T are zero")
            yield f"**Depends on** no other {self._NOUN}{aside}"
            return
        is_few = every.bit_count() <= _MOST_WEIGHED
        direct = self._row(False, certain_sources(subject, position) if is_few else None)
        indirect = self._row(True, certain_ancestors(subject, position) if is_few else None)
        is_possible = direct.startswith(_PERHAPS) and "; " not in direct
        lead = f"**May depend on** {direct.removeprefix(_PERHAPS)}" if is_possible else f"**Depends on** {direct}"
        if direct == indirect:
            yield lead + self._aside("its row of the dependence matrices S and S_T")
        else:
            yield lead + self._aside("its row of the dependence matrix S")
            yield f"**Directly or through others, on** {indirect}{self._aside('the same for matrix S_T')}"

    def _hedged(self, mask: int, certain: int | None) -> str:
        """`certain` is None where there were too many to weigh."""
        if certain is None:
            return f"at most {self._set(mask)}"
        parts = [self._set(mask & certain)] if mask & certain else []
        return ", and ".join(parts + ([f"{_PERHAPS}{self._set(mask & ~certain)}"] if mask & ~certain else []))

    def details(self) -> Iterator[str]:
        for arc in self._arcs:
            ends = (arc.source, arc.sink)
            source, sink = ("this" if end == self._position else self._set(1 << end) for end in ends)
            yield arc_sentence(self._subject.function, arc, source, sink)

    def blamed(self) -> tuple[str, ...]:
        doubtful = (arc.dependence for arc in self._arcs if arc.dependence and arc.doubt)
        return tuple(name for dependence in doubtful for name in dependence.callees)

    @cached_property
    def _arcs(self) -> list[Arc]:
        """One arc of each kind to the nearest neighbours, from both sides in turn. The certain ones come first."""
        position, graph = self._position, self._graph
        incoming = [(other, position) for other in self._nearest(graph.sources(position))]
        outgoing = [(position, other) for other in self._nearest(graph.sinks(position) & ~(1 << position))]
        pairs = filter(None, chain.from_iterable(zip_longest(incoming, outgoing)))
        arcs = (arc for pair in pairs for arc in weighed(self._subject, *pair)[:1])
        unlike: dict[object, Arc] = {}
        for arc in sorted(arcs, key=lambda arc: not arc.exact):
            unlike.setdefault((arc.sink == position, arc.kind, arc.variable), arc)
        return [*unlike.values()][:_MOST_ARCS]

    def _nearest(self, mask: int) -> list[int]:
        return sorted(members(mask), key=lambda other: abs(other - self._position))[:_MOST_NEIGHBOURS]

    def _widths(self) -> list[str]:
        return [*map(_width, results(self._subject, self._operator.statement, self._operator.node)[:3])]

    def _aside(self, text: str) -> str:
        """Names a row's matrix, for a reader who came for the matrices."""
        raise NotImplementedError

    def _opening(self) -> Iterator[str]:
        raise NotImplementedError

    def _closing(self) -> Iterator[str]:
        raise NotImplementedError

    def _set(self, mask: int) -> str:
        raise NotImplementedError

    def _row(self, is_transitive: bool, certain: int | None) -> str:
        raise NotImplementedError

    def _cycle(self, cycle: list[Operator]) -> str:
        raise NotImplementedError


class _ByLines(_Page):
    _NOUN = "statement"

    def _aside(self, text: str) -> str:
        return ""

    def _opening(self) -> Iterator[str]:
        subject, position = self._subject, self._position
        if not (sides := choice(subject, position, linked=True)):
            return
        found = branching(subject, position)
        yield f"{sides}." + (f" The branches meet again on {self._first(found.inner)}." if found.inner else "")
        if entered := union(outer_closures(subject, position).values()) & ~found.inner:
            yield f"A run can also reach {self._first(entered)} without passing this test."

    def _first(self, mask: int) -> str:
        return self._set(mask & -mask)

    def _closing(self) -> Iterator[str]:
        cost = f"Costs about {counted(weight(self._subject, self._operator), 'simple operation')}"
        yield " · ".join([cost, *([] if self._operator.logical else self._widths())])
        yield "*The Matrices view shows this for every statement: S is direct, S_T also through others.*"

    def _set(self, mask: int) -> str:
        return lines_of(self._subject, mask, _MOST_RUNS)

    def _hedged(self, mask: int, certain: int | None) -> str:
        """A line may hold several statements. It is named once, as certain if one of them is."""
        if certain is not None:
            at = {each: line_of(self._subject, operators(self._subject)[each].span.start) for each in members(mask)}
            sure = {at[each] for each in members(mask & certain)}
            certain = mask_of(each for each, number in at.items() if number in sure)
        return super()._hedged(mask, certain)

    def _row(self, is_transitive: bool, certain: int | None) -> str:
        mask = ancestors(self._subject, self._position) if is_transitive else self._graph.sources(self._position)
        return self._hedged(mask, certain)

    def _cycle(self, cycle: list[Operator]) -> str:
        if len(cycle) == 1:
            return ""  # The rows show that it is among its own sources.
        starts = [operator.span.start for operator in cycle]
        steps = zip(cycle, [*cycle[1:], cycle[0]], strict=True)
        is_real = all(is_certain(self._subject, source.position, sink.position) for source, sink in steps)
        way = wording.cycle(starts, lambda start: line(self._subject, start))
        return f"**In a {'' if is_real else 'possible '}cycle of dependences:** lines {way}"


class _ByOperators(_Page):
    _NOUN = "operator"

    def _aside(self, text: str) -> str:
        return f" *({text})*"

    def _opening(self) -> Iterator[str]:
        subject, operator = self._subject, self._operator
        cost = f"takes {counted(weight(subject, operator), 'time unit')}"
        yield " · ".join([f"**Operator {operator.number}**", cost, *self._widths()])

    def _closing(self) -> Iterator[str]:
        subject, position = self._subject, self._position
        found = branching(subject, position)
        for branch, reached in list(found.sets.items())[:_MOST_BRANCHES]:
            label = branch_label(subject, position, branch)
            yield f"**Branch {branch} leads to** {self._set(reached)} *(the set M({label}))*"
        if len(found.sets) > _MOST_BRANCHES:
            yield f"… and {counted(len(found.sets) - _MOST_BRANCHES, 'more branch', 'more branches')}"
        if found.inner:
            yield f"**Several branches lead to** {self._closure(found.inner, 'inner closure')}"
        for branch, closure in list(outer_closures(subject, position).items())[:_MOST_BRANCHES]:
            name = f"outer closure of {branch_label(subject, position, branch)}"
            yield f"**Also reached without this test:** {self._closure(closure, name)}"
        entries = (*arc_row(subject, position).values(), *path_row(subject, position).values())
        notation = [] if subject.function.graph else ["Operators are the statements, counted from the top"]
        notation += ["2.1 means branch 1 of operator 2"] * any(isinstance(entry, str) for entry in entries)
        yield f"*{'; '.join(notation)}.*" * bool(notation)

    def _closure(self, mask: int, name: str) -> str:
        return f"{self._set(mask)} *({name}, minimal vertex {self._numbers(mask & -mask)})*"

    def _link(self, number: int) -> str:
        return markdown.link(str(number), by_number(self._subject)[number].span.start)

    def _numbers(self, mask: int) -> str:
        return wording.ranges(numbers_in(self._subject, mask), 2 * _MOST_RUNS, self._link)

    def _set(self, mask: int) -> str:
        return f"operator{'s' * (mask.bit_count() > 1)} {self._numbers(mask)}" if mask else "no operator"

    def _row(self, is_transitive: bool, certain: int | None) -> str:
        """Equal entries are grouped. The ones come first, then the labels of the nearest columns."""
        row: Row = (path_row if is_transitive else arc_row)(self._subject, self._position)
        columns: dict[int | str, int] = defaultdict(int)
        for column, entry in row.items():
            columns[entry] |= 1 << column
        ones = columns.pop(1, 0)
        parts = [self._hedged(ones, certain)] if ones else []
        labelled = sorted(columns.items(), key=lambda pair: -pair[1])
        parts += [
            f"{self._hedged(mask, certain)} under {_short(str(label))}" for label, mask in labelled[:_MOST_LABELS]
        ]
        if hidden := sum(mask.bit_count() for _, mask in labelled[_MOST_LABELS:]):
            parts.append(f"{hidden} more under other branches")
        return "; ".join(parts)

    def _cycle(self, cycle: list[Operator]) -> str:
        return f"**In the cycle** {wording.cycle([operator.number for operator in cycle], self._link)} *(a contour)*"


def _short(label: str) -> str:
    return label if len(label) <= 60 else label[:60].rpartition(" ")[0] + " …"


def _width(result: Result) -> str:
    name = markdown.code(result.name) if result.name else "the result"
    low, high = result.values
    if result.bits is None:
        known = f", at least {low}" if low > -inf else f", at most {high}" if high < inf else ""
        return f"{name} may need any number of bits{known}"
    bits = f"{name} needs {counted(result.bits, 'bit')}"
    if not isinstance(result.type, ir.IntType) or result.values == result.type.limits:
        return bits
    return f"{bits} ({low})" if low == high else f"{bits} ({low} to {high})"


ANNOTATOR = Annotator(order=50, hover=hover)
