"""One view of one function, in one format."""

from fuselens import ir
from fuselens.analysis.graph.wording import ranges
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.render import pictures
from fuselens.render.listing import cursor_line, line_of
from fuselens.render.pictures.picture import Setting
from fuselens.render.view import Json, View, ViewRequest

_MOST_LINES = 6


def shown(view: View, format: str, subject: Subject, request: ViewRequest) -> Json | str:
    """Raises `Refused`."""
    function = subject.function
    opaque: list[ir.Opaque | ir.OpaqueExpr] = nodes_of(subject, ir.Opaque, ir.OpaqueExpr)
    causes = {line_of(subject, request, node.span): node.cause for node in opaque}
    if function.broken:
        line = next((line for line, cause in causes.items() if "syntax" in cause), None)
        raise Refused(
            f"`{function.name}` has a syntax error{f' near line {line}' if line else ''}, so any view would be a guess."
            " If it compiles, the header that defines one of its macros may not have been found"
        )
    data = view.data(subject, request)
    if format == "json":
        return data
    if format in view.formats:
        return view.formats[format](data | {"spelling": request.spelling})
    source = f"{function.name} in {request.file}" if request.file else function.name
    setting = Setting(source, _caveats(subject, causes), request.width, cursor_line(subject, request))
    return pictures.draw(view.name, data, format, setting)


def _caveats(subject: Subject, causes: dict[int, str]) -> list[str]:
    """What holds for every picture of the function. A saved one has no diagnostics beside it to say so."""
    found = []
    if sizes := subject.options.sizes:
        found.append(f"With {', '.join(f'{name} = {value}' for name, value in sizes)}.")
    if guesses := subject.function.guesses:
        found.append(f"This assumes that {', and '.join(guesses)}.")
    if lines := sorted(causes):
        where = f"line{'s' * (len(lines) > 1)} {ranges(lines, _MOST_LINES)}"
        found.append(f"Code on {where} is not understood ({causes[lines[0]]}), and may read or write anything.")
    return found
