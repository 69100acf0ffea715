"""A finding as text, with the lines that it is about."""

from pathlib import Path

from rich.cells import cell_len

from fuselens import ir
from fuselens.cli.terminal import coloured, printable
from fuselens.rules.rule import Level
from fuselens.workspace.results import Placed
from fuselens.workspace.text import Text

_STYLES = {Level.ERROR: "1;31", Level.WARNING: "1;33", Level.INFORMATION: "1;34", Level.HINT: "36"}
_FAINT = "2"
_MAX_RELATED = 8
_CONTEXT_CHARACTERS = 100


def finding_text(path: Path, text: Text, placed: Placed) -> str:
    base, finding, level = placed
    line, column = text.place(base + finding.span.start)
    label = coloured(f"{level.value}[{finding.code}]", _STYLES[level])
    rows = [f"{coloured(printable(f'{path}:{line}:{column}:'), '1')} {label} {printable(finding.message)}"]

    marks = [(finding.span.shifted(base), "^", "", _STYLES[level])]
    marks += [(each.span.shifted(base), "-", each.message, _FAINT) for each in finding.related[:_MAX_RELATED]]
    width = len(str(max(text.place(span.start)[0] for span, *_ in marks)))
    shown = None
    for span, sign, message, style in sorted(marks, key=lambda mark: mark[0].start):
        number = text.place(span.start)[0]
        source, indent, length = _excerpt(text, span)
        if (number, source) != shown:
            rows.append(f"  {coloured(f'{number:>{width}} |', _FAINT)} {source}")
        shown = number, source
        underline = f"{sign * length} {printable(message)}".rstrip()
        rows.append(f"  {coloured(' ' * width + ' |', _FAINT)} {' ' * indent}{coloured(underline, style)}")
    if len(finding.related) > _MAX_RELATED:
        rows.append(f"  and {len(finding.related) - _MAX_RELATED} more places")
    return "\n".join(rows) + "\n\n"


def _excerpt(text: Text, span: ir.Span) -> tuple[str, int, int]:
    """The span's first line, cut if it is long, and the terminal cells before the span and in it."""
    number, column = text.position(span.start)
    line = text.line(number)
    first = max(0, column - _CONTEXT_CHARACTERS)
    end = min(column + span.end - span.start, column + _CONTEXT_CHARACTERS)

    def shown(until: int) -> str:
        return printable(("..." if first else "") + line[first:until].removeprefix("\ufeff")).expandtabs(4)

    last = end + _CONTEXT_CHARACTERS
    indent = cell_len(shown(column))
    return shown(last).rstrip() + ("..." if len(line) > last else ""), indent, max(1, cell_len(shown(end)) - indent)
