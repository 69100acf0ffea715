"""The subtasks, and their schedule on some workers."""

from fuselens.analysis.graph import subtasks, wording
from fuselens.analysis.graph.sets import numbers_in, operators_in, union
from fuselens.analysis.graph.wording import figure
from fuselens.analysis.operators import operators
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.widths.transfers import transfers
from fuselens.plurals import counted
from fuselens.render import listing
from fuselens.render.view import Json, View, ViewRequest


def data(subject: Subject, request: ViewRequest) -> Json:
    workers = request.workers
    if workers < 1:
        raise Refused("a schedule needs at least one worker")
    listed = listing.operators_json(subject, request)
    ids = {task: number for number, task in enumerate(subtasks.tasks(subject), 1)}
    slots, critical = subtasks.schedule(subject, workers), subtasks.critical_path(subject)
    serial, length = subtasks.makespan(subject, 1), subtasks.critical_length(subject)
    crossing = transfers(subject, workers)
    return {
        **listed,
        "workers": workers,
        "tasks": [
            {
                "id": number,
                **_task_json(subject, request, task, slots[task]),
                "after": sorted(ids[earlier] for earlier in task.before),
                "critical": task in critical,
            }
            for task, number in ids.items()
        ],
        "levels": [numbers_in(subject, union(task.operators for task in level)) for level in subtasks.levels(subject)],
        "width": subtasks.width(subject),
        "critical_path": [number for task in critical for number in numbers_in(subject, task.operators)],
        "critical_path_length": figure(length),
        "shares": [_share_json(subject, slots, worker) for worker in sorted({slot.worker for slot in slots.values()})],
        "serial_time": figure(serial),
        "makespan": figure(subtasks.makespan(subject, workers)),
        "speedup_bound": figure(min(workers, serial / length) if length else 1),
        "crossing": [
            {"operator": operators(subject)[source].number, "variable": name or None, "to_worker": worker, "bits": bits}
            for source, name, worker, bits in crossing
        ],
        "crossing_bits": sum(transfer.bits for transfer in crossing),
    }


def _task_json(subject: Subject, request: ViewRequest, task: subtasks.Task, slot: subtasks.Slot) -> Json:
    first, *others = operators_in(subject, task.operators)
    return {
        "operators": numbers_in(subject, task.operators),
        **listing.place_of(subject, request, first.span),
        "text": f"{first.text} …" if others and first.node else "" if others else first.text,
        "weight": figure(task.weight),
        "level": task.level,
        "worker": slot.worker,
        "start": figure(slot.start),
        "finish": figure(slot.finish),
    }


def _share_json(subject: Subject, slots: dict[subtasks.Task, subtasks.Slot], worker: int) -> Json:
    own = {task: slot for task, slot in slots.items() if slot.worker == worker}
    busy = until = 0.0
    for start, finish, _ in sorted(own.values()):
        busy += max(0, finish - max(start, until))
        until = max(until, finish)
    return {
        "worker": worker,
        "operators": numbers_in(subject, union(task.operators for task in own)),
        "busy": figure(busy),
    }


def text(plan: Json) -> str:
    summary = [
        ("time", f"{plan['makespan']} (on one worker: {plan['serial_time']})"),
        (
            "critical path",
            f"{plan['critical_path_length']}, through {', '.join(map(str, plan['critical_path'])) or 'nothing'}",
        ),
        ("width", plan["width"]),
        ("speed-up", f"at most {plan['speedup_bound']:.2f}"),
        ("bits between workers", plan["crossing_bits"]),
    ]
    slots = [
        (task["worker"], task["start"], task["finish"], task["line"], listing.braces(task["operators"]), task["text"])
        for task in sorted(plan["tasks"], key=lambda task: (task["worker"], task["start"]))
    ]
    shares = [
        f"worker {each['worker']}: busy for {each['busy']} with {listing.braces(each['operators'])}"
        for each in plan["shares"]
    ]
    return listing.sections(
        (f"Subtasks on {counted(plan['workers'], 'worker')}", listing.table(summary)),
        ("Levels", listing.table([(n, wording.ranges(level)) for n, level in enumerate(plan["levels"], 1)], right=1)),
        ("Shares", shares),
        ("Schedule", listing.table([("worker", "start", "finish", "line", "operators", ""), *slots], right=4)),
    )


VIEW = View("tasks", "subtasks: levels, the critical path and each worker's share", data, {"text": text})
