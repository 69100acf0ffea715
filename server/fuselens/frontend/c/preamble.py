"""The lines before a file's first declaration, where a rewrite may add an include."""

from fuselens.frontend.c import conditions
from fuselens.frontend.c.lexing import Directive
from fuselens.frontend.c.preprocessor import Inclusion

_BLANK_LINES = ("\n\n", "\n\r\n")


def includes(main: Inclusion, before: int) -> tuple[frozenset[str], int]:
    """The system headers included outside all conditions, and the start of a line that suits one more.

    That line follows the other includes and any feature macro. With none, it follows the opening comment. A condition
    around all of the file's code does not count.
    """
    text, names = main.scan.text, set()
    after_include = after_setting = depth = 0
    configures = False
    for line in main.scan.directives_in(0, before):
        depth += (line.name in conditions.OPENERS) - (line.name == "endif")
        configures |= (line.name, line.rest[:1]) in (("define", "_"), ("include", '"'))
        if _holds_all_code(main, line, before):
            depth = 0
        elif depth:
            continue
        elif line.name == "include" or configures:
            after_include, configures = text.index("\n", line.end) + 1, False
            names.update([line.rest[1:].partition(">")[0]] if line.rest.startswith("<") else [])
        elif line.name == "endif":
            after_setting = text.index("\n", line.end) + 1
    return frozenset(names), after_include or after_setting or _after_opening_comment(main, before)


def _holds_all_code(main: Inclusion, line: Directive, first_item: int) -> bool:
    end = main.file.group_ends.get(line.start, 0)
    if end <= first_item or any(one.start <= line.end < one.end for one in main.inactive):
        return False
    return not main.code[end:].strip()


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
