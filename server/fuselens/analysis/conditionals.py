"""The `#if` groups in a function, and what another configuration's choice among their branches may change."""

import re
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.subject import Subject, own_fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed

DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*")
_COMMENT_OR_STRING = re.compile(r"(?s)/\*.*?\*/|//[^\r\n]*|'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^\"\\\n])*\"")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_STORE = r"(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
_SET_NAME = re.compile(rf"(\w+)[\s)]*{_STORE}|(?:\+\+|--|[(,=]\s*&)[\s(]*(?:\w+(?:->|\.))*(\w+)\b(?!->|[.\[])")
_ADDRESS = re.compile(r"[(),=?:{]\s*&[\s(]*(\w+)")
_MACRO_ARGUMENTS = re.compile(r"(?m)(?:^|[;{}])\s*[A-Z][A-Z\d_]*\s*\(([^;]*)")
_RETURN_OF_OLD_MEMORY = re.compile(
    r"\breturn\b(?!\s*(?:0|NULL)\s*;|\s*(?:\([\w\s*]*\)\s*)?(?:[mc]|aligned_)alloc\s*\()"
)
_STORE_OR_CALL = re.compile(rf"{_STORE}|[\w)]\s*\(")
_HIDDEN_STORE = re.compile(
    rf"(?:[\])]|(?:->|\.|\*)\s*\w+)\s*{_STORE}|(?:\+\+|--)\s*(?:[*(]|\w+\s*(?:\[|->|\.))"
    r"|\b(?!(?:if|for|while|switch|return|sizeof|f?printf|f?puts|putchar|fflush|assert)\b)[A-Za-z_]\w*\s*\("
)


@own_fact
def code_of(subject: Subject) -> str:
    """The function's text with blanks in place of its comments and strings, those of inactive branches too."""
    text = _LONE_RETURN.sub("\n", subject.function.text)
    return _COMMENT_OR_STRING.sub(lambda found: " " * len(found[0]), text)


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


def holds_whole_statements(subject: Subject, group: ir.Span) -> bool:
    """Whether no branch is tied to the code before or after the group, as `if (fast) f(); else` would be."""
    code = code_of(subject)
    return DIRECTIVE.sub("", code[: group.start]).rstrip().endswith((";", "{", "}", ":")) and all(
        branch.count("{") == branch.count("}") and branch.rstrip()[-1:] in ";}" for branch in branches(subject, group)
    )


def branches(subject: Subject, group: ir.Span) -> list[str]:
    """The code between one directive and the next."""
    return DIRECTIVE.sub("\0", code_of(subject)[group.start : group.end]).split("\0")


class Choice(NamedTuple):
    """One `#if`, with all that any of its branches appears to set."""

    end: int
    variables: list[ir.Symbol]
    sets_memory: bool
    sets_more_than_names: bool
    """It does more than print and set variables by name."""
    spared: frozenset[ir.Symbol]
    """The local scalars that it leaves alone even if it sets memory."""


@own_fact
def choices(subject: Subject) -> list[Choice]:
    """Every `#if` of the function, nested ones too."""
    code, opened, found = code_of(subject) if subject.function.directives else "", [], []
    for line in DIRECTIVE.finditer(code):
        if line[1].startswith("if"):
            opened.append(line.start())
        elif line[1] == "endif" and opened:
            found.append(_choice(subject, ir.Span(opened.pop(), line.end())))
    return found


def stores_otherwise(subject: Subject) -> bool:
    """Whether one of its `#if`s may set what a caller sees."""
    return any(one.sets_more_than_names or not all(s.automatic for s in one.variables) for one in choices(subject))


def returns_otherwise(subject: Subject) -> bool:
    """Whether an inactive branch may return a pointer to memory that is not new."""
    if not (isinstance(subject.function.result, ir.PointerType) and choices(subject)):
        return False
    active = {one.span.start for one in nodes_of(subject, ir.Return)}
    return any(found.start() not in active for found in _RETURN_OF_OLD_MEMORY.finditer(code_of(subject)))


def _choice(subject: Subject, group: ir.Span) -> Choice:
    tied = [] if holds_whole_statements(subject, group) else _statements_at(subject, group)
    whole = ir.Span(min([group.start, *(s.span.start for s in tied)]), max([group.end, *(s.span.end for s in tied)]))
    code = "".join(branches(subject, whole))
    names = {name for pair in _SET_NAME.findall(code) for name in pair}
    if by_macros := subject.function.set_by_macros:
        names.update(*(by_macros.get(word, ()) for word in re.findall(r"\w+", code)))
    variables = [
        symbol
        for symbol in subject.function.symbols
        if symbol.name in names and symbol.storage is not ir.Storage.CONSTANT and _is_followed(symbol.type)
    ]
    exposed = names.union(re.findall(r"\w+", " ".join(_MACRO_ARGUMENTS.findall(code))))
    spared = frozenset(symbol for symbol in _unaddressed(subject) if symbol.name not in exposed)
    return Choice(whole.end, variables, bool(_STORE_OR_CALL.search(code)), bool(_HIDDEN_STORE.search(code)), spared)


@own_fact
def _unaddressed(subject: Subject) -> list[ir.Symbol]:
    """The local scalars whose address no branch takes."""
    taken = {symbol.name for symbol in addressed(subject)}.union(_ADDRESS.findall(code_of(subject)))
    return [s for s in subject.function.symbols if s.automatic and _is_followed(s.type) and s.name not in taken]


def _statements_at(subject: Subject, group: ir.Span) -> list[ir.Stmt]:
    """The statements that the group touches in the innermost block around it, and the one after it."""
    around = [block for block in nodes_of(subject, ir.Block) if block.braced and block.span.covers(group)]
    statements = around[-1].statements if around else []
    following = [statement for statement in statements if statement.span.start >= group.end]
    touched = [statement for statement in statements if statement.span.overlaps(group)]
    return touched if touched and touched[-1].span.end > group.end else touched + following[:1]


def _is_followed(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IntType | ir.PointerType)
