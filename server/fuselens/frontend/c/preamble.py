"""The lines before a file's first declaration, where a rewrite may add an include."""

from fuselens.frontend.c import conditions
from fuselens.frontend.c.preprocessor import Inclusion

_BLANK_LINES = ("\n\n", "\n\r\n")


def includes(main: Inclusion, before: int) -> tuple[frozenset[str], int]:
    """The system headers included outside all conditions, and the start of a line that suits one more.

    That line follows the other includes. With none, it follows any feature macro and the opening comment.
    """
    text, names = main.scan.text, set()
    after_include = after_setting = depth = 0
    for line in main.scan.directives_in(0, before):
        depth += (line.name in conditions.OPENERS) - (line.name == "endif")
        if depth:
            continue
        if line.name == "include":
            after_include = text.index("\n", line.end) + 1
            names.update([line.rest[1:].partition(">")[0]] if line.rest.startswith("<") else [])
        elif line.name == "endif" or (line.name == "define" and line.rest.startswith("_")):
            after_setting = text.index("\n", line.end) + 1
    return frozenset(names), after_include or after_setting or _after_opening_comment(main, before)


def _after_opening_comment(main: Inclusion, before: int) -> int:
    """Its last blank line sets it off from the comment on the first declaration."""
    text = main.scan.text
    first = min([before, *(line.start for line in main.scan.directives[:1])])
    if first < before:
        start = text.rfind("\n", 0, first) + 1
    else:
        start = max((at + len(blank) for blank in _BLANK_LINES if (at := text.rfind(blank, 0, first)) >= 0), default=0)
    inside_comment = any(comment.start < start < comment.end for comment in main.scan.comments)
    return start if start and not inside_comment else int(text.startswith("\n"))  # A BOM reads as a line end.
