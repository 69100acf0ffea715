"""What the views have in common."""

from collections.abc import Iterable, Sequence

from fuselens import ir
from fuselens.analysis.graph import wording
from fuselens.analysis.graph.contours import contours
from fuselens.analysis.graph.dependences import branch_numbers
from fuselens.analysis.graph.exclusion import alternatives, branching, outer_closures
from fuselens.analysis.graph.sets import numbers_in, union
from fuselens.analysis.operators import Operator, operator_at, operators, weight
from fuselens.analysis.subject import Subject
from fuselens.limits import LimitExceeded
from fuselens.render.view import Json, ViewRequest

MAX_OPERATORS = 2000
"""These views grow with the square of the number."""
MATRIX_MEANINGS = {
    "S": "S: an arc leads from the column to the row",
    "SR": "S_R: an arc leads from the column to the row; the last column is the weight",
    "ST": "S_T: a path leads from the column to the row, always (1) or under these branches",
    "L": "L: one pass runs at most one of the two",
}


def line_of(subject: Subject, request: ViewRequest, span: ir.Span) -> int:
    return request.first_line + subject.function.lines.number(span.start)


def place_of(subject: Subject, request: ViewRequest, span: ir.Span) -> Json:
    """The line and the column at which the span starts."""
    number = subject.function.lines.number(span.start)
    column = span.start - subject.function.lines.starts[number] + (1 if number else request.first_column)
    return {"line": request.first_line + number, "column": column}


def cursor_line(subject: Subject, request: ViewRequest) -> int | None:
    return None if request.offset is None else line_of(subject, request, ir.Span(request.offset, request.offset))


def nearest(subject: Subject, request: ViewRequest, items: list[Json]) -> int | None:
    """The id of the first item on the cursor's line or below it, or else of the last."""
    placed = sorted((item["line"], item["id"]) for item in items if item["line"])
    line = cursor_line(subject, request)
    if line is None or not placed:
        return None
    return int(next((place for place in placed if place[0] >= line), placed[-1])[1])


def operators_json(subject: Subject, request: ViewRequest) -> Json:
    every = operators(subject)
    if len(every) > MAX_OPERATORS:
        raise LimitExceeded(f"this view is limited to {MAX_OPERATORS:,} operators, and the function has {len(every):,}")
    current = None if request.offset is None else operator_at(subject, request.offset)
    listed = [
        {
            "id": operator.number,
            **place_of(subject, request, operator.span),
            "text": operator.text,
            "weight": weight(subject, operator),
            "logical": operator.logical,
        }
        for operator in every
    ]
    number = current.number if current else None
    return {"operators": listed, "current": number, "near": number or nearest(subject, request, listed)}


def contours_json(subject: Subject) -> Json:
    every = operators(subject)
    return {
        "contours": [numbers_in(subject, contour.operators) for contour in contours(subject)],
        "cycles": [[every[position].number for position in contour.cycle] for contour in contours(subject)],
    }


def branches_json(subject: Subject) -> list[Json]:
    choosing = (operators(subject)[position] for position in sorted(branch_numbers(subject)))
    return [_branch_json(subject, operator) for operator in choosing if branching(subject, operator.position).sets]


def _branch_json(subject: Subject, operator: Operator) -> Json:
    found, outer = branching(subject, operator.position), outer_closures(subject, operator.position)
    inner = numbers_in(subject, found.inner)
    closures = {f"{operator.number}.{branch}": numbers_in(subject, each) for branch, each in outer.items()}
    return {
        "operator": operator.number,
        "sets": {f"{operator.number}.{branch}": numbers_in(subject, each) for branch, each in found.sets.items()},
        "incompatible_sets": [numbers_in(subject, each) for each in alternatives(subject, operator.position)],
        "inner_closure": inner,
        "minimal_inner": min(inner, default=None),
        "outer_closures": closures,
        "minimal_outer": {label: min(closure) for label, closure in closures.items()},
        "closed": numbers_in(subject, found.inner | union(outer.values()) if inner else 0),
    }


def axis(rows: Iterable[tuple[Json, int]]) -> list[int]:
    """The times at which some loop runs, each loop with its shift. Loops may lie far apart, so gaps are left out."""
    return sorted({value + shift for loop, shift in rows for value in range(loop["first"], loop["last"] + 1)})


def braces(numbers: Sequence[int]) -> str:
    return f"{{{', '.join(map(str, numbers)) if len(numbers) < 9 else wording.ranges(numbers)}}}"


def table(rows: Sequence[Sequence[object]], right: int = 0) -> list[str]:
    """The first `right` columns are set to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at < right else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]


def sections(*parts: tuple[str, Sequence[str]]) -> str:
    """Writes headings, each with its lines indented. A heading without lines is left out."""
    return "\n".join(f"{heading}\n" + "".join(f"  {line}\n" for line in lines) for heading, lines in parts if lines)


def operators_text(data: Json) -> tuple[str, list[str]]:
    rows = [(each["id"], each["line"], each["weight"], each["text"]) for each in data["operators"]]
    return "Operators", table([("id", "line", "weight", "text"), *rows], right=3) if rows else ["none"]


def contours_text(data: Json) -> tuple[str, list[str]]:
    pairs = zip(data["contours"], data["cycles"], strict=True)
    return "Contours", [f"{braces(contour)}, shortest cycle {wording.cycle(cycle)}" for contour, cycle in pairs] or [
        "none"
    ]


def branches_text(data: Json) -> tuple[str, list[str]]:
    lines = []
    for branch in data["branches"]:
        lines.append(", ".join(f"M({label}) = {braces(each)}" for label, each in branch["sets"].items()))
        if branch["inner_closure"]:
            lines.append(f"  inner closure {braces(branch['inner_closure'])}, minimal vertex {branch['minimal_inner']}")
        for label, closure in branch["outer_closures"].items():
            lines.append(f"  outer closure of {label} {braces(closure)}, minimal vertex {closure[0]}")
    return "Branch sets", lines
