"""The stack's view as JSON, and the hover that is made from it. The server imports this module."""

from collections.abc import Mapping
from pathlib import PurePath

from fuselens import ir
from fuselens.analysis.stack.compiled import Compiled
from fuselens.analysis.stack.depth import Program, depth
from fuselens.analysis.stack.frames import Routine
from fuselens.render import markdown
from fuselens.render.view import Json

_HOVER_ROWS, _HOVER_ARRAYS, _HOVER_GAPS = 8, 4, 5


def stack_json(program: Program) -> Json:
    """Of the program's first function."""
    routines = {name: one for name, one in program.items() if isinstance(one, Routine)}
    root = next(iter(routines))
    found = depth(program, root)

    def place(name: str, line: int) -> Json:
        first = routines[name].first_line
        return {"function": ir.own_name(name), "file": routines[name].file, "line": first and first + line}

    def frame_json(frame: Compiled) -> Json:
        arrays = [
            {"name": slot.name, "type": slot.type, "bytes": slot.bytes, "offset": offset, "exact": slot.is_exact}
            | place(via[-1].callee if via else frame.name, slot.line)
            for (slot, via), offset in frame.placed
        ]
        end = max((one.offset + one.held.slot.bytes for one in frame.placed), default=0)
        return place(frame.name, routines[frame.name].frame.line) | {
            "bytes": frame.bytes,
            "arrays": arrays,
            "other_bytes": frame.bytes - end,
            "inlined": [*dict.fromkeys(map(ir.own_name, frame.inlined))],
        }

    return {
        "bytes": found.frames[0].depth,
        "chain": [ir.own_name(name) for name in found.chain],
        "complete": not found.gaps,
        "target": routines[root].frame.triple,
        "compiler": routines[root].frame.compiler.name,
        "frames": [frame_json(frame) for frame in found.frames],
        "other_frames": [frame_json(frame) for frame in sorted(found.others, key=lambda frame: -frame.bytes)],
        "gaps": [{"cause": gap.cause.value, "text": gap.text} | place(name, gap.line) for name, gap in found.gaps],
    }


def amount(data: Json) -> str:
    return f"{'about' if data['complete'] else 'at least'} {data['bytes']:,} bytes"


def build(data: Json) -> str:
    return f"{data['compiler']} -O1 on {data['target'] or 'x86-64, since the target is not known'}"


def where(item: Json) -> str:
    if item["line"] is None:
        return "a header"
    return f"{PurePath(item['file']).name}:{item['line']}" if item["file"] else f"line {item['line']}"


def size_of(array: Json) -> str:
    return f"{array['bytes']:,}" if array["exact"] else f"{array['bytes']:,}+?" if array["bytes"] else "?"


def as_markdown(data: Json, offsets: Mapping[int, int]) -> str:
    """`offsets` has the start of each of the function's own lines."""

    def linked(label: str, item: Json) -> str:
        return markdown.link(label, offsets[item["line"]]) if not item["file"] and item["line"] in offsets else label

    def row(frame: Json) -> str:
        arrays = [f"{linked(markdown.code(one['name']), one)} {size_of(one)}" for one in frame["arrays"]]
        cells = [markdown.code(frame["function"]), f"{frame['bytes']:,}", ", ".join(_few(arrays, _HOVER_ARRAYS))]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    chain = " → ".join(_few([*map(markdown.code, data["chain"])], 2 * _HOVER_ROWS))
    parts = [f"**Stack:** {amount(data)}" + f", along {chain}" * (len(data["chain"]) > 1)]
    largest = sorted(data["frames"], key=lambda frame: -frame["bytes"])[:_HOVER_ROWS]
    if len(data["frames"]) > 1 or largest[0]["arrays"]:
        rows = (row(frame) for frame in data["frames"] if frame in largest)
        parts.append("\n".join(["| Frame | Bytes | Arrays and structs |", "|---|--:|---|", *rows]))
    if gaps := [f"{markdown.prose(gap['text'])} ({linked(markdown.escape(where(gap)), gap)})" for gap in data["gaps"]]:
        parts.append("\n".join(["Not counted:", "", *(f"- {gap}" for gap in _few(gaps, _HOVER_GAPS))]))
    return "\n\n".join([*parts, markdown.escape(f"An estimate for {build(data)}.")])


def _few(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
