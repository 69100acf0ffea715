"""`show stack`: the frames along the deepest chain of calls, and what could not be counted."""

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.stack.frames import Routine
from fuselens.analysis.stack.measure import frame
from fuselens.analysis.subject import Subject
from fuselens.render.listing import sections, table
from fuselens.render.stack import amount, build, size_of, stack_json, where
from fuselens.render.view import Json, Spelling, View, ViewRequest

_MOST_OTHERS, _MOST_GAPS = 10, 30


def _data(subject: Subject, request: ViewRequest) -> Json:
    if subject.function.language is not ir.Language.C:
        raise Refused("pseudocode has no stack")
    return stack_json(request.program or {subject.function.name: Routine(frame(subject), None, request.first_line)})


def _rows(frames: list[Json]) -> list[str]:
    rows: list[list[str]] = []
    for one in frames:
        inlined = f"with {', '.join(one['inlined'])} inlined" if one["inlined"] else ""
        rows.append([f"{one['bytes']:,}", one["function"], where(one), inlined])
        hosts: dict[int, Json] = {}
        for array in one["arrays"]:
            host = hosts.setdefault(array["offset"], array) if array["bytes"] else array
            notes = [array["type"]] + [f"of {array['function']}"] * (array["function"] != one["function"])
            notes += [f"overlaps {host['name']}"] * (host is not array)
            rows.append([size_of(array), f"  {array['name']}", where(array), ", ".join(notes)])
    return table(rows, right=1)


def _text(data: Json) -> str:
    others = [one for one in data["other_frames"] if one["arrays"]]
    gaps = [f"{gap['function']}, {where(gap)}: {gap['text']}" for gap in data["gaps"]]
    return f"{data['chain'][0]} needs {amount(data)} of stack ({build(data)})\n\n" + sections(
        (f"Deepest chain: {' -> '.join(data['chain'])}", _rows(data["frames"])),
        ("Other frames with arrays", [*_rows(others[:_MOST_OTHERS]), *_more(data, len(others) - _MOST_OTHERS)]),
        ("Not counted", [*gaps[:_MOST_GAPS], *_more(data, len(gaps) - _MOST_GAPS)]),
    )


def _more(data: Json, count: int) -> list[str]:
    return [f"{count} more; {Spelling.of(data).json} has all"] if count > 0 else []


VIEW = View("stack", "the bytes of each frame along the deepest chain of calls", _data, {"text": _text})
