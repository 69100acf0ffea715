"""Finds the `static` functions that inlining may leave without a use, and removes those that it does."""

import re
from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.inlining.bodies import Bodies, Dependant
from fuselens.frontend.outline import Outline

_LINE_COMMENTS = re.compile(r"(?m)(?:^[ \t]*//[^\r\n\\]*\r?\n)+\Z")
_BLOCK_COMMENT = re.compile(r"(?m)^[ \t]*/\*(?:(?!\*/)[\s\S])*\*/[ \t]*\r?\n\Z")
_BLANK_LINE = re.compile(r"[ \t]*\r?\n")
_PRAGMA = re.compile(r"(?m)^[ \t]*(?:#[ \t]*pragma|_Pragma)\b(?:\\\r?\n|.)*(?:\s*\n)?")
_LONGEST_HEADING = 2000


def dependants(outline: Outline, text: str, bodies: Bodies | None) -> tuple[Dependant, ...]:
    """In the order of their definitions."""
    scope, found = outline.scope, []
    names = {body.name for body in bodies.callees} if bodies else set()
    units = [*outline.header_units, *(unit for _, unit in outline.units)] if names else []
    for name in (unit.name for unit in units if unit.name in names):
        is_removable = _is_removable(outline, text, name)
        if scope and scope.must_be_used(name, even_if_inline=is_removable):
            users = tuple(
                (unit.name, unit.lower) for unit in units if unit.name != name and name in scope.named_by(unit)
            )
            start = _span_of(outline, name).start if is_removable else 0
            found.append(Dependant(name, users, is_removable, text[_heading_start(text, start) : start].rstrip()))
    return tuple(found)


def _is_removable(outline: Outline, text: str, name: str) -> bool:
    prototypes = outline.scope.prototypes(name, outline.units) if outline.scope else None
    if prototypes is None or name in outline.exposed:
        return False
    starts = [_heading_start(text, span.start) for span in (_span_of(outline, name), *prototypes)]
    # A pragma above it may be about it, and would then be about whatever comes next.
    return not any(
        re.search(rf"\b{re.escape(name)}\b", line[0]) or any(line.end() == start for start in starts)
        for line in _PRAGMA.finditer(text)
    )


def removals(outline: Outline, text: str, names: Iterable[str]) -> list[ir.Edit]:
    """Of functions, with their prototypes and their headings."""
    spans = list[ir.Span]()
    for name in names:
        assert outline.scope
        span = _span_of(outline, name)
        start, end = _heading_start(text, span.start), span.end
        if text[start - 1 : start] in ("", "\n") and (rest := _BLANK_LINE.match(text, end)):
            gap = (
                _BLANK_LINE.match(text, rest.end())
                if not start or text.endswith(("\n\n", "\n\r\n"), 0, start)
                else None
            )
            end = (gap or rest).end()
        spans += [ir.Span(start, end), *(outline.scope.prototypes(name, outline.units) or ())]
    return [ir.Edit(span, "") for span in spans]


def _span_of(outline: Outline, name: str) -> ir.Span:
    return next(ir.Span(start, start + len(unit.text)) for start, unit in outline.units if unit.name == name)


def _heading_start(text: str, start: int) -> int:
    """Of the comment just above a function. One that opens the file is about the file."""
    low = max(0, start - _LONGEST_HEADING)
    found = _BLOCK_COMMENT.search(text, low, start) or _LINE_COMMENTS.search(text, low, start)
    above = text[: found.start()] if found else ""
    is_part_of_more = above.rfind("/*") > above.rfind("*/") or above.endswith(("\\\n", "\\\r\n"))
    return len(above) if above.strip(" \t\r\n\ufeff") and not is_part_of_more else start
