"""Source text cut to size. Pictures use a fixed-width font, so measuring needs no font and is the same everywhere."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from fuselens.render.view import Json

FONT_SIZE = 12
CHARACTER_WIDTH = 7.3
LINE_HEIGHT = 16
BRANCH_MEANING = "n.1 is the first branch of test n (true, or the first case), and n.2 the second"


def one_line(text: str) -> str:
    """Makes one line that XML can hold, without control characters or the surrogates of undecodable bytes."""
    return "".join(character if character.isprintable() else "\ufffd" for character in " ".join(text.split()))


def shorten(text: str, columns: float) -> str:
    text = one_line(text)
    if cell_len(text) <= columns:
        return text
    return set_cell_size(text, int(columns) - 1).rstrip() + "…" if columns >= 2 else ""


def text_width(text: str) -> float:
    return cell_len(one_line(text)) * CHARACTER_WIDTH


def focus(data: Json) -> Any:
    """The id of what is at or near the cursor; None without a cursor."""
    return data.get("near") if data.get("current") is None else data["current"]


def window(ids: Sequence[object], middle: object, size: int) -> range:
    """The positions of at most `size` neighbouring ids, centred on `middle` where that is one of them."""
    centre = ids.index(middle) if middle in ids else 0
    start = max(0, min(centre - size // 2, len(ids) - size))
    return range(start, min(len(ids), start + size))
