"""The `#if` groups in a function, and what another configuration's choice among their branches may change."""

import re
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import nodes_of

DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*")
_COMMENT_OR_STRING = re.compile(r"(?s)/\*.*?\*/|//[^\r\n]*|'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^\"\\\n])*\"")
_STORE = r"(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
_SET_NAME = re.compile(rf"(\w+)[\s)]*{_STORE}|(?:\+\+|--|[(,=]\s*&)[\s(]*(?:\w+(?:->|\.))*(\w+)\b(?!->|[.\[])")
_SET_ELEMENT = re.compile(rf"(\w+)\s*\[[^;=]*?\]\s*{_STORE}")
_MACRO_ARGUMENTS = re.compile(r"(?m)(?:^|[;{}])\s*[A-Z][A-Z\d_]*\s*\(([^;]*)")


@own_fact
def code_of(subject: Subject) -> str:
    """The function's text with blanks in place of its comments and strings, those of inactive branches too."""
    return _COMMENT_OR_STRING.sub(lambda found: " " * len(found[0]), subject.function.text)


@own_fact
def directive_groups(subject: Subject) -> list[ir.Span]:
    """Each outermost `#if` up to its `#endif`, and each other directive but a pragma."""
    if not subject.function.directives:
        return []
    groups, depth, start = [], 0, 0
    for line in DIRECTIVE.finditer(code_of(subject)):
        if line[1] != "pragma":
            start = start if depth else line.start()
            depth = max(0, depth + line[1].startswith("if") - (line[1] == "endif"))
            if not depth:
                groups.append(ir.Span(start, line.end()))
    return [*groups, ir.Span(start, len(subject.function.text))] if depth else groups


class Choice(NamedTuple):
    """One `#if`, with all that any of its branches looks as if it sets."""

    end: int
    variables: list[ir.Symbol]
    memory: list[ir.Expr]
    """Members and elements, as the function spells them anywhere, and variables that are handed to a macro."""


@own_fact
def choices(subject: Subject) -> list[Choice]:
    """Nested ones too."""
    code, opened, found = code_of(subject) if subject.function.directives else "", [], []
    for line in DIRECTIVE.finditer(code):
        if line[1].startswith("if"):
            opened.append(line.start())
        elif line[1] == "endif" and opened:
            found.append(_choice(subject, DIRECTIVE.sub("", code[opened.pop() : line.end()]), line.end()))
    return found


def _choice(subject: Subject, branches: str, end: int) -> Choice:
    names = {name for pair in _SET_NAME.findall(branches) for name in pair}
    arrays = set(_SET_ELEMENT.findall(branches))
    handed = set(re.findall(r"\w+", " ".join(_MACRO_ARGUMENTS.findall(branches))))
    memory: list[ir.Expr] = [member for member in nodes_of(subject, ir.Member) if member.name in names]
    memory += (element for element in nodes_of(subject, ir.Index) if _last_name(element) in arrays)
    memory += (name for name in nodes_of(subject, ir.Name) if name.symbol.obscured and name.symbol.name in handed)
    variables = [symbol for symbol in subject.function.symbols if symbol.name in names and _is_followed(symbol.type)]
    return Choice(
        end,
        [symbol for symbol in variables if symbol.storage is not ir.Storage.CONSTANT],
        [place for place in memory if _is_followed(place.type)],
    )


def _last_name(place: ir.Expr) -> str:
    while isinstance(place, ir.Index):
        place = place.base
    return place.symbol.name if isinstance(place, ir.Name) else place.name if isinstance(place, ir.Member) else ""


def _is_followed(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IntType | ir.PointerType)
