"""A chain as a list: each operator with where its values come from and go to."""

from fuselens.analysis.chains import Cells
from fuselens.render.chains import cells_summary
from fuselens.render.pictures.canvas import Target
from fuselens.render.pictures.labels import text_width
from fuselens.render.pictures.picture import Picture
from fuselens.render.view import Json


def draw(data: Json, picture: Picture) -> None:
    picture.title("Chain", cells_summary(Cells(**data["cells"])))
    if not data["well_organised"]:
        picture.caveat("The chain is not well organised: it reads a cell that nothing has set.")
    body, line = picture.body, picture.setting.line
    left = text_width(str(len(data["operators"]))) + 16
    for operator in data["operators"]:
        top, current = body.bottom, operator["line"] == line
        with body.item(Target(operator["line"], operator["column"], current=current)):
            body.caption(operator["text"], indent=left)
            body.text(4, top + 8, str(operator["id"]), bold=True)
            body.caption(_routes(operator), "orange" if operator["empty"] else "muted", indent=left + 12)
            body.row(0, top - 2, body.width, body.bottom - top, current)
        body.bottom += 4
    body.caption("Conjugate chain", bold=True)
    body.caption("; ".join(data["conjugate"]))
    picture.explain("A cell is a variable. The bounds are on how many the chain needs.")
    picture.explain("A value comes from its preimage, the operator that stored it, and goes to that operator's images.")
    picture.explain("The conjugate chain has the preimages' numbers in place of cells. Constants are quoted.")


def _routes(operator: Json) -> str:
    reads = ", ".join(f"{fetch['cell']} from {fetch['preimage'] or 'nowhere'}" for fetch in operator["fetches"])
    parts = [
        f"reads {reads}" * bool(reads),
        f"goes to {', '.join(map(str, operator['images']))}" * bool(operator["images"]),
        "empty: no output needs it" * operator["empty"],
    ]
    return "; ".join(filter(None, parts))
