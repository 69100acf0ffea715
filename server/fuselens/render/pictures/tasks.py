"""Subtasks on a timeline, grouped by their workers."""

from itertools import groupby, pairwise

from fuselens.analysis.graph.wording import ranges
from fuselens.plurals import counted
from fuselens.render.pictures.bars import Band, Row, draw_bars
from fuselens.render.pictures.canvas import Pen, Target
from fuselens.render.pictures.labels import focus, window
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json

MAX_TASKS = 300

_CRITICAL = Pen("orange", width=1.8)
_OTHER = Pen("blue")


def draw(data: Json, picture: Picture) -> None:
    tasks = data["tasks"]
    if not tasks:
        picture.title("Subtasks", "This function has no statements to schedule.")
        return
    on_one = f", against {data['serial_time']:g} on one" * (data["workers"] > 1)
    time = f"{data['makespan']:g} unit{'s' * (data['makespan'] != 1)} of time"
    picture.title(
        "Subtasks", f"{counted(len(tasks), 'subtask')} on {counted(data['workers'], 'worker')}: {time}{on_one}"
    )
    picture.caveat(
        f"Speed-up at most {data['speedup_bound']:.2f}; {counted(data['crossing_bits'], 'bit')} pass between workers."
    )
    picture.caveat("Times are estimates for one pass: a loop's body counts once.")
    near = next((task["id"] for task in tasks if focus(data) in task["operators"]), None)
    shown = [tasks[place] for place in window([task["id"] for task in tasks], near, MAX_TASKS)]
    if len(shown) < len(tasks):
        picture.caveat(f"Only lines {shown[0]['line']} to {shown[-1]['line']} are drawn; the text form has all.")
    shown.sort(key=lambda task: (task["worker"], task["start"]))
    workers = groupby(shown, lambda task: task["worker"])
    bands = [Band(f"Worker {worker}", [_row(data, task) for task in own]) for worker, own in workers]
    draw_bars(picture.body, "time", bands)

    length = data["critical_path_length"]
    picture.explain(
        f"on the critical path: the longest chain, which takes {length:g} with any number of workers", box=_CRITICAL
    )
    if not all(task["critical"] for task in shown):
        picture.explain("off that path", box=_OTHER)
    picture.explain("A subtask is a numbered statement, or several that depend on each other in a cycle.")
    picture.explain("A statement's time is its weight: about 1 for an operation and 10 for a call, unless it is given.")
    if any(one["worker"] == two["worker"] and two["start"] < one["finish"] for one, two in pairwise(shown)):
        picture.explain("Subtasks that overlap on one worker are on different branches: only one of them runs.")


def _row(data: Json, task: Json) -> Row:
    numbers = ranges(task["operators"], 3)
    label = numbers if task["text"] in ("", numbers) else f"{numbers}: {task['text']}"
    tip = f"{label} (worker {task['worker']}, from {task['start']:g} to {task['finish']:g})"
    current, near = data["current"] in task["operators"], focus(data) in task["operators"]
    target = Target(task["line"], task["column"], tip, current, near)
    pen = _CRITICAL if task["critical"] else _OTHER
    return Row(label, [(task["start"], task["finish"])], pen, f"line {task['line']}", target)
