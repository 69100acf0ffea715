"""Answers questions about linear constraints by giving isl matrices, one case at a time.

isl reads a matrix many times faster than a formula, and it would multiply out all of a formula's choices first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import islpy as isl

Bounds = tuple[int | None, int | None]
"""The least and the greatest value; None where there is no bound."""
Terms = tuple[tuple[int, int], ...]
"""Columns, each with its factor."""
Row = tuple[bool, int, Terms]
"""Whether a sum may exceed zero or must equal it, its constant, and its other terms."""


class Case(NamedTuple):
    """All the rows hold, and one case of each choice."""

    rows: tuple[Row, ...]
    choices: tuple[tuple[Case, ...], ...]


def bounds_in(case: Case, width: int, columns: Sequence[int]) -> tuple[Bounds, ...] | None:
    """The range of each of these columns over the integer points, or None if there are none."""
    return _Search(width, columns).within(points_of(case.rows, width), case.choices)


class _Search:
    """Branch and bound: a case is split further only while it could widen what has been found."""

    def __init__(self, width: int, columns: Sequence[int]) -> None:
        self._width, self._columns = width, columns
        self._found: tuple[Bounds, ...] | None = None
        self._points: dict[tuple[Row, ...], isl.Set] = {}

    def within(self, points: isl.Set, choices: tuple[tuple[Case, ...], ...]) -> tuple[Bounds, ...] | None:
        if points.is_empty():
            return self._found
        own = tuple((as_number(points.dim_min_val(at)), as_number(points.dim_max_val(at))) for at in self._columns)
        if not choices:
            self._found = self._with(own)
        for case in choices[0] if choices else ():
            if self._with(own) == self._found:
                break
            if case.rows not in self._points:
                self._points[case.rows] = points_of(case.rows, self._width)
            self.within(points.intersect(self._points[case.rows]), case.choices + choices[1:])
        return self._found

    def _with(self, more: tuple[Bounds, ...]) -> tuple[Bounds, ...]:
        return tuple(map(_joined, self._found or more, more))


def _joined(one: Bounds, other: Bounds) -> Bounds:
    low = None if one[0] is None or other[0] is None else min(one[0], other[0])
    return low, None if one[1] is None or other[1] is None else max(one[1], other[1])


def points_of(rows: Sequence[Row], width: int) -> isl.Set:
    """isl reads PolyLib's format."""
    lines = [f"{len(rows)} {width + 2}"]
    for is_inequality, constant, terms in rows:
        cells = ["0"] * width
        for column, factor in terms:
            cells[column] = str(factor)
        lines.append(f"{is_inequality:d} {' '.join(cells)} {constant}")
    return isl.Set("\n".join(lines))


def as_number(value: isl.Val) -> int | None:
    return int(value.to_str()) if value.is_int() else None
