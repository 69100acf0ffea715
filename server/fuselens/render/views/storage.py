"""`show storage`: each scope with its lifetime and its cell."""

from collections.abc import Callable
from itertools import groupby

from fuselens import ir
from fuselens.analysis.flow import control_flow
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.allocation import Seat, allocation, labels, type_text
from fuselens.analysis.storage.hosting import why_kept_apart
from fuselens.analysis.storage.shapes import lengths, size_text, weight
from fuselens.analysis.storage.webs import incompatible, lifetime
from fuselens.analysis.subject import Subject
from fuselens.render.view import Json, Spelling, View, ViewRequest


def _data(subject: Subject, request: ViewRequest) -> Json:
    if subject.function.graph:
        raise Refused("a graph has no variables")
    found, lines = allocation(subject), subject.function.lines

    def line(offset: int) -> int:
        return request.first_line + lines.number(offset)

    numbers = {seat.web: number for number, seat in enumerate(found.seats, 1)}
    webs = [
        {
            "id": number,
            "name": seat.variable.name,
            "label": labels(subject)[seat.web] if seat.web else seat.variable.name,
            "line": line((seat.web or seat.variable).span.start),
            "cell": seat.cell,
            "offset": seat.offset,
            "size": weight(subject, seat.variable),
            "size_text": size_text(subject, seat.variable),
            "type": type_text(subject, seat.variable),
            "live": _stretches(subject, seat, line),
            "incompatible": sorted(numbers[r] for r in incompatible(subject)[seat.web] if r in numbers)
            if seat.web
            else [],
            "kept_apart": why_kept_apart(subject, seat.variable) or None,
        }
        for number, seat in enumerate(found.seats, 1)
    ]
    return {
        "cells_before": found.before,
        "cells_after": found.after,
        "lower_bound": found.lower_bound,
        "estimated": not all(length.exact for seat in found.seats for length in lengths(subject, seat.variable)),
        "scopes": webs,
    }


def _stretches(subject: Subject, seat: Seat, line: Callable[[int], int]) -> list[list[int]]:
    """The first and last lines of each unbroken run of steps in which it is live."""
    steps = lifetime(subject, seat.web) if seat.web else control_flow(subject).steps
    merged: list[list[int]] = []
    runs = ([step for _, step in run] for _, run in groupby(enumerate(steps), lambda pair: pair[1].number - pair[0]))
    spans = ([_span_of(step.statement, step.node) for step in run if step.statement] for run in runs)
    for first, last in sorted((line(min(run).start), line(max(span.end for span in run))) for run in spans if run):
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    return _within_scope(subject, seat, merged, line) if why_kept_apart(subject, seat.variable) else merged


def _within_scope(
    subject: Subject, seat: Seat, stretches: list[list[int]], line: Callable[[int], int]
) -> list[list[int]]:
    """A variable that keeps its storage counts as live at every step, but exists only from its declaration on."""
    variable = seat.variable
    if seat.web and subject.function.language is not ir.Language.C:
        return stretches
    start, end = line(variable.span.start), line((variable.block or subject.function.body).span.end)
    return [[max(first, start), min(last, end)] for first, last in stretches if first <= end and start <= last]


def _span_of(statement: ir.Stmt, node: ir.Node | None) -> ir.Span:
    if isinstance(statement, ir.Pragma):
        return statement.line
    return node.span if node else statement.header if isinstance(statement, ir.Loop) else statement.span


def _text(data: Json) -> str:
    guess = f"; sizes known only at run time are guessed, unless {Spelling.of(data).set} gives them" * data["estimated"]
    summary = (
        f"cells: {data['cells_before']} as written, {data['cells_after']} shared, lower bound {data['lower_bound']}"
    )
    labelled = {web["id"]: web["label"] for web in data["scopes"]}
    rows = [["scope", "size", "cell", "live on lines", "incompatible with"]]
    for web in data["scopes"]:
        live = ", ".join(f"{first}-{last}" if first < last else str(first) for first, last in web["live"])
        rivals = ", ".join(labelled[rival] for rival in web["incompatible"]) or "none"
        rivals = f"all: {web['kept_apart']}" if web["kept_apart"] else rivals
        cell = f"{web['cell']} at {web['offset']}" if web["offset"] else str(web["cell"])
        rows.append([web["label"], str(web["size"]), cell, live, rivals])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] if data["scopes"] else []
    return "\n".join([summary + guess, *table]) + "\n"


VIEW = View(
    "storage", "the scopes of the variables, their lifetimes and the cells that they can share", _data, {"text": _text}
)
