"""Memory traffic before and after the fixes, as bars, or as formulas where sizes are symbolic."""

from fuselens.render.pictures.canvas import Canvas, Pen, Target
from fuselens.render.pictures.labels import text_width
from fuselens.render.pictures.picture import Picture
from fuselens.render.traffic import STAGES, caveats, meaning_of
from fuselens.render.view import Json

_BAR = 18
_NARROWEST_FORMULA = 220
_LONGEST_ENERGY = 60
"""A longer formula only repeats those of the reads and writes."""
_ROLES = {"before": "muted", "after": "green", "emitted": "blue"}
_COUNTS = {"reads": "Array reads", "writes": "Array writes", "energy": "Energy (an estimate, in relative units)"}
_SIZES = {"cost": "Values kept from one iteration to a later one", "bytes": "Bytes of temporary arrays, as declared"}


def draw(data: Json, picture: Picture) -> None:
    body, is_changed = picture.body, any(data[stage] != data["before"] for stage in STAGES)
    when = ", before and after the quick fixes" * is_changed
    picture.title("Memory traffic", f"Array reads and writes in one call{when}")
    for caveat in caveats(data):
        picture.caveat(caveat)
    energy = f"reads × {data['weights']['read']:g} + writes × {data['weights']['write']:g}"
    for measure, heading in (_COUNTS | _SIZES).items():
        values = {stage: data[stage][measure] for stage in STAGES}
        if measure in _COUNTS or any(values.values()):
            bound = {stage: "at most " * (measure in _COUNTS and not data[stage]["exact"]) for stage in STAGES}
            with body.item(Target(data["line"])):
                body.caption(heading, bold=True)
                if measure == "energy" and max(len(str(value)) for value in values.values()) > _LONGEST_ENERGY:
                    body.caption(energy, indent=12)
                elif len({*values.values()}) > 1:
                    _draw_stages(body, values, bound)
                else:
                    unchanged = ", before and after" * is_changed
                    body.caption(f"{max(bound.values())}{_written(values['before'])}{unchanged}", indent=12)
            body.bottom += 6
    if data["unknowns"]:
        body.caption("Loops whose iterations cannot be counted", bold=True)
    for unknown in data["unknowns"]:
        with body.item(Target(unknown["line"])):
            body.caption(meaning_of(unknown), indent=12)

    fixes = "fuse loops, retime them, shrink arrays or share their storage"
    if is_changed:
        picture.explain(f"The fixes are those that {fixes}.")
        picture.explain("in the model: if no value that the loop used just before were read again", box=Pen("green"))
        picture.explain("as emitted: counted in the code that the fixes write", box=Pen("blue"))
    else:
        picture.explain(f"No quick fix that would {fixes} changes these counts.")
    picture.explain(f"Energy is {energy}.")


def _written(value: float | str) -> str:
    """A formula's lines break before a sign, and not after it."""
    return value.replace(" + ", " +\xa0").replace(" - ", " -\xa0") if isinstance(value, str) else f"{round(value, 2):,}"


def _draw_stages(canvas: Canvas, values: dict[str, float | str], bound: dict[str, str]) -> None:
    texts = {stage: bound[stage] + _written(value) for stage, value in values.items()}
    numbers = [value for value in values.values() if not isinstance(value, str)]
    left = max(map(text_width, STAGES.values())) + 24
    room = max(40, canvas.width - left - max(map(text_width, texts.values())) - 6)
    scale = room / (max(numbers) or 1) if len(numbers) == len(values) else 0
    for stage, value in values.items():
        y = canvas.bottom
        canvas.text(12, y + _BAR / 2, STAGES[stage], "muted")
        if isinstance(value, str) or not scale:
            is_beside = canvas.width - left >= min(_NARROWEST_FORMULA, text_width(texts[stage]))
            canvas.bottom = y + 1 if is_beside else y + _BAR
            canvas.caption(texts[stage], indent=left if is_beside else 24)
            continue
        if value:
            canvas.box(left, y + 1, value * scale, _BAR - 2, Pen(_ROLES[stage]), tint=0.35)
        canvas.text(left + value * scale + 6 * bool(value), y + _BAR / 2, texts[stage])
        canvas.bottom = y + _BAR + 2
