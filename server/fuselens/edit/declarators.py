"""The text edits that change one declarator of a declaration."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import bare_text
from fuselens.edit.layout import layout
from fuselens.edit.removal import declaration, erase

_BRACKET = re.compile(r"\s*\[(\s*\])?")


def equals_sign(subject: Subject, declarator: ir.Declarator) -> int | None:
    """Where the `=` of its initialiser stands, unless a macro writes that."""
    assert declarator.value
    place = bare_text(subject).rfind("=", declarator.span.start, declarator.value.span.start)
    return place if place >= 0 else None


def initialiser_span(subject: Subject, declarator: ir.Declarator) -> ir.Span:
    """Returns the span from the blanks before the declarator's `=` to its end."""
    equals = equals_sign(subject, declarator)
    if equals is None:
        raise Refused(f"a macro writes the initialiser of `{declarator.symbol.name}`", declarator.span)
    return ir.Span(len(subject.function.text[:equals].rstrip(" \t")), declarator.span.end)


def value_span(subject: Subject, declarator: ir.Declarator) -> ir.Span:
    """That of the initialiser, with the parentheses around it."""
    start, end = initialiser_span(subject, declarator)
    return ir.Span(end - len(bare_text(subject)[start:end].partition("=")[2].lstrip()), end)


def twins(subject: Subject, declarator: ir.Declarator, names: Sequence[str]) -> ir.Edit:
    """Adds declarators of the same shape, such as `*rows2[3]` after `*rows[3]`, with no initialiser."""
    text, name = subject.function.text, declarator.symbol.declared
    assert name
    end = initialiser_span(subject, declarator).start if declarator.value else declarator.span.end
    before, after = text[declarator.span.start : name.start], text[name.end : end]
    added = "".join(f", {before}{twin}{after}" for twin in names)
    return ir.Edit(ir.Span(declarator.span.end, declarator.span.end), added)


def as_assignment(subject: Subject, declarator: ir.Declarator, target: str) -> list[ir.Edit]:
    """Cuts `int a, b = 1, c;` into `int a;`, `target = 1;` and `int c;`."""
    statement, equals, lines = declaration(subject, declarator), equals_sign(subject, declarator), layout(subject)
    assert equals
    place = statement.declarators.index(declarator)
    new_line = lines.newline + lines.margin(lines.column(statement.span.start))

    def end_statement(comments: str) -> str:
        return f";{comments.rstrip()}{new_line}"

    head = erase(subject, ir.Span(statement.declarators[place - 1].span.end if place else statement.span.start, equals))
    edits = [ir.Edit(head.span, f"{end_statement(head.text) if place else head.text}{target} ")]
    if declarator is not statement.declarators[-1]:
        gap = erase(subject, ir.Span(declarator.span.end, statement.declarators[place + 1].span.start))
        edits.append(ir.Edit(gap.span, f"{end_statement(gap.text)}{subject.function.text_of(statement.specifiers)} "))
    return edits


def restricting(function: ir.Function, parameter: ir.Symbol) -> ir.Edit | None:
    """Adds `restrict` to a parameter. None where a macro or a typedef hides its `*`, or the standard has no way."""
    if not parameter.declared or function.text_of(parameter.declared) != parameter.name:
        return None
    start, end = parameter.declared
    is_standard = (function.target.standard or ir.C99) >= ir.C99
    if bracket := _BRACKET.match(function.text, end):
        if not is_standard or re.search(r"\*\s*$", function.text[:start]):
            return None
        at = function.text.index("[", end) + 1
        return ir.Edit(ir.Span(at, at), "restrict" if bracket[1] else "restrict ")
    if re.search(r"\*\s*(const\s+)?$", function.text[:start]):
        return ir.Edit(ir.Span(start, start), "restrict " if is_standard else "__restrict ")
    return None
