"""A matrix as a grid, with each operator's text beside its row."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from fuselens.analysis.graph.precedence import UNSPELLED
from fuselens.render.pictures.canvas import POSSIBLE, Canvas, Pen, Target
from fuselens.render.pictures.labels import BRANCH_MEANING, CHARACTER_WIDTH, focus, shorten, text_width, window
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

MOST_IN_ALL, MOST_AROUND_CURSOR = 80, 40

_CELL = 22
_ANSWERS = {
    "S": "S: the row's statement depends directly on the column's",
    "SR": "S_R: the row's statement depends directly on the column's; the last column is its weight",
    "ST": "S_T: the row's statement depends on the column's, directly or through others",
    "L": "L: the two statements never both run in one pass",
}
_MEANINGS = {
    "blue": "1: both use the same data, so their order matters",
    "green": f"it runs only on this branch; {BRANCH_MEANING}",
    "orange": "it depends on itself, through an earlier iteration",
    "purple": "1: they are on different branches. A pass is one iteration of the loop around both, or one call",
}
_PATH_MEANINGS = _MEANINGS | {
    "blue": "1: whichever branches are taken",
    "green": f"only if these branches are taken; {BRANCH_MEANING}",
}


def draw(data: Json, picture: Picture) -> None:
    operators, rows, kind = data["operators"], data["rows"], data["kind"]
    ids = [operator["id"] for operator in operators]
    shown = window(ids, focus(data), MOST_AROUND_CURSOR if focus(data) else MOST_IN_ALL)
    picture.title(f"Matrix {kind}", _ANSWERS[kind])
    if not any(any(row[: len(ids)]) for row in rows):
        picture.caveat("That holds for no two statements here.")
    if len(shown) < len(ids):
        span = f"{ids[shown[0]]} to {ids[shown[-1]]} of {len(ids)}"
        picture.caveat(f"Only statements {span} are drawn; the text and CSV forms have all.")
    if not shown:
        return
    grid = _Grid(data, shown, picture.body)
    grid.draw()
    for role, meaning in (_PATH_MEANINGS if kind == "ST" else _MEANINGS).items():
        if role in grid.roles:
            picture.explain(meaning, box=Pen(role, width=0))
    if kind == "SR":
        picture.explain("A weight estimates one execution: about 1 for an operation and 10 for a call, unless given.")
    if grid.doubts:
        picture.caveat("An entry with ? is only possible: it could not be ruled out.")
        picture.explain("only possible (column → row):", box=POSSIBLE)
        picture.reasons(grid.doubts)
    for label, mark in grid.footnotes.items():
        picture.explain(f"{mark} {label}")
    if any(UNSPELLED in str(rows[row][column]) for row in shown for column in shown):
        picture.explain(f"{UNSPELLED} stands for further branches, which are too many to work out.")


class _Grid:
    def __init__(self, data: Json, shown: range, canvas: Canvas) -> None:
        self.roles: set[str] = set()
        self.doubts: dict[str, list[str]] = defaultdict(list)
        self.footnotes: dict[str, str] = {}
        self._data, self._shown, self._canvas = data, shown, canvas
        operators = data["operators"]
        self._possible = {(one["row"], one["column"]): one["condition"] for one in data["possible"]}
        self._headings = {position: str(operators[position]["id"]) for position in shown}
        self._headings |= {len(operators): "weight"} if data["kind"] == "SR" else {}
        self._names = {row: self._name(operators[row]) for row in shown}
        self._left = max(map(text_width, self._names.values())) + text_width(self._headings[shown[-1]]) + 24
        self._edges = self._column_edges()
        if self._edges[-1] > canvas.width:  # As in the text form, a long label becomes a footnote.
            labels = dict.fromkeys(str(data["rows"][row][column]) for row in shown for column in shown)
            self.footnotes = {label: f"[{at}]" for at, label in enumerate((one for one in labels if " " in one), 1)}
            self._edges = self._column_edges()

    def draw(self) -> None:
        canvas, edges, shown = self._canvas, self._edges, self._shown
        bottom, rows = _CELL * (len(shown) + 1), [(row, _CELL * place) for place, row in enumerate(shown, 1)]
        for x in edges:
            canvas.rule((x, _CELL), (x, bottom))
        for y in range(_CELL, bottom + 1, _CELL):
            canvas.rule((self._left, y), (edges[-1], y))
        for row, y in sorted(rows, key=lambda row: not self._is_focus(row[0])):  # The key starts with its causes.
            self._draw_entries(row, y)
        with canvas.pinned("x", self._left - 1, bottom):
            for row, y in rows:
                with canvas.item(self._target(row)):
                    canvas.row(0, y, self._left - 2, _CELL, self._is_focus(row))
                    canvas.text(4, y + _CELL / 2, self._names[row], "muted")
                    canvas.text(self._left - 6, y + _CELL / 2, self._headings[row], anchor="end", bold=True)
        with canvas.pinned("y", edges[-1], _CELL - 1):
            for (column, heading), start, end in zip(self._headings.items(), edges, edges[1:], strict=False):
                with canvas.item(self._target(column) if column in shown else Target()):
                    canvas.text((start + end) / 2, _CELL / 2, heading, anchor="middle", bold=True)
        with canvas.pinned("xy", self._left - 1, _CELL - 1):
            canvas.text(4, _CELL / 2, "line", "muted")

    def _name(self, operator: Json) -> str:
        text = operator["text"] if operator["text"] != str(operator["id"]) else ""
        return shorten(f"{operator['line']} {text}", min(36, self._canvas.width * 0.36 / CHARACTER_WIDTH))

    def _target(self, position: int) -> Target:
        operator = self._data["operators"][position]
        return Target(operator["line"], operator["column"], operator["text"], operator["id"] == self._data["current"])

    def _is_focus(self, position: int) -> bool:
        return bool(self._data["operators"][position]["id"] == focus(self._data))

    def _column_edges(self) -> Sequence[float]:
        columns = ({heading, *(self._entry(row, at) for row in self._shown)} for at, heading in self._headings.items())
        return [*accumulate((max(_CELL, 6 + max(map(text_width, texts))) for texts in columns), initial=self._left)]

    def _condition(self, row: int, column: int) -> str:
        operators = self._data["operators"]
        return self._possible.get((operators[row]["id"], operators[column]["id"]), "") if column in self._shown else ""

    def _entry(self, row: int, column: int) -> str:
        value = self._data["rows"][row][column]
        return self.footnotes.get(value, str(value)) + "?" * bool(self._condition(row, column)) if value else ""

    def _draw_entries(self, row: int, y: float) -> None:
        canvas, edges, target = self._canvas, self._edges, self._target(row)
        with canvas.item(Target(target.line, target.column)):
            canvas.row(self._left, y, edges[-1] - self._left, _CELL, self._is_focus(row))
            for column, start, end in zip(self._headings, edges, edges[1:], strict=False):
                if row == column and self._is_focus(row):
                    with canvas.item(Target(focus=True)):
                        canvas.row(start, y, end - start, _CELL, False)
                if value := self._data["rows"][row][column]:
                    condition, names = self._condition(row, column), (self._headings[row], self._headings[column])
                    role = _role(self._data["kind"], value, row, column) if column in self._shown else "muted"
                    if condition:
                        self.doubts[condition].append(f"{names[1]} → {names[0]}")
                    self.roles |= {role} if role == "green" or not condition else set()
                    note = f" (possible: {condition.replace('`', '')})" if condition else ""
                    pen, tint = (POSSIBLE, 0.06) if condition else (Pen(role, width=0), 0.28)
                    with canvas.item(Target(tip=f"row {names[0]}, column {names[1]}: {value}{note}")):
                        canvas.box(start + 1, y + 1, end - start - 2, _CELL - 2, pen, tint=tint)
                        canvas.text((start + end) / 2, y + _CELL / 2, self._entry(row, column), anchor="middle")


def _role(kind: str, value: object, row: int, column: int) -> str:
    """Picks a cell's colour. As in the graph, the colours mean incompatible, logical, contour and informational."""
    if kind == "L":
        return "purple"
    if str(value) != "1":
        return "green"
    return "orange" if row == column else "blue"
