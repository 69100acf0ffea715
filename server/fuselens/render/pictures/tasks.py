"""Subtasks on a timeline, a row for each worker."""

import math

from fuselens.plurals import counted
from fuselens.render.pictures.canvas import Canvas, Pen
from fuselens.render.pictures.labels import CHARACTER_WIDTH, shorten, text_width
from fuselens.render.view import Json

_LEFT = 80
_LANE = 28
_CRITICAL = Pen("orange", width=1.8)
_OTHER = Pen("blue")


def svg(data: Json) -> str:
    canvas = Canvas("Subtasks")
    tasks, makespan = data["tasks"], data["makespan"]
    canvas.caption(
        f"{counted(len(tasks), 'subtask')} on {counted(data['workers'], 'worker')}: time {makespan:g}", bold=True
    )
    canvas.caption(
        f"Critical path {data['critical_path_length']:g}, speed-up at most {data['speedup_bound']:.2f}, "
        f"{counted(data['crossing_bits'], 'bit')} between workers.",
        "muted",
    )
    if not tasks:
        return canvas.svg()
    canvas.legend(boxes=[("on the critical path", _CRITICAL), ("other", _OTHER)])
    width = min(1600, max(400, 16 * len(tasks)))
    scale = width / max(makespan, 1)

    y = canvas.bottom + 8
    canvas.text(0, y, "time", "muted")
    tick = _tick((text_width(f"{makespan:g}") + 24) / scale)
    for time in range(0, int(makespan) + 1, tick):
        canvas.text(_LEFT + time * scale, y, str(time), "muted", "middle")
    y += 12
    workers = sorted({task["worker"] for task in tasks})
    rows = {worker: _lanes([task for task in tasks if task["worker"] == worker]) for worker in workers}
    for worker, lanes in rows.items():
        canvas.rule((0, y), (_LEFT + width, y))
        canvas.text(0, y + 2 + _LANE * len(lanes) / 2, f"worker {worker}")
        for lane in lanes:
            for task in lane:
                _draw_task(canvas, task, scale, y + 4)
            y += _LANE
        y += 4
    canvas.rule((0, y), (_LEFT + width, y))
    if any(len(lanes) > 1 for lanes in rows.values()):
        canvas.bottom += 6
        canvas.caption("Stacked subtasks are incompatible: only one of them runs.", "muted")
    return canvas.svg()


def _tick(least: float) -> int:
    power: int = 10 ** max(0, math.floor(math.log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _lanes(tasks: list[Json]) -> list[list[Json]]:
    """Incompatible tasks share a time slot, and are drawn one under the other."""
    lanes: list[list[Json]] = []
    for task in sorted(tasks, key=lambda task: (task["start"], task["finish"])):
        free = next((lane for lane in lanes if lane[-1]["finish"] <= task["start"]), None)
        if free is None:
            lanes.append([task])
        else:
            free.append(task)
    return lanes


def _draw_task(canvas: Canvas, task: Json, scale: float, y: float) -> None:
    x, width = _LEFT + task["start"] * scale, max(2, (task["finish"] - task["start"]) * scale - 2)
    numbers = ",".join(map(str, task["operators"]))
    label = numbers if task["text"] in ("", numbers) else f"{numbers}: {task['text']}"
    room = (width - 2) / CHARACTER_WIDTH
    with canvas.item(task["line"], f"{label} (from {task['start']:g} to {task['finish']:g})"):
        canvas.box(x, y, width, _LANE - 4, _CRITICAL if task["critical"] else _OTHER, tint=0.2)
        fitted = shorten(label if room > len(numbers) + 6 else numbers, room)
        canvas.text(x + width / 2, y + _LANE / 2 - 2, fitted, anchor="middle")
