"""The names that code depends on, those that the ir does not show included."""

import re

from fuselens import ir
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named

_C_WORD = re.compile(r"""/\*[\s\S]*?\*/|//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.|->)\s*\w+|(\w+)""")
"""Comments, strings and members name no variable."""
_WORD = re.compile(r"\w+")
_DEFINES_NAMES = re.compile(r"\benum\b[^;]*\{|\b(?:struct|union)\s+\w+\s*\{")


def names_in(subject: Subject, *nodes: ir.Node, but: ir.Symbol | None = None) -> frozenset[str]:
    """A declaration of any of these could change what the code means."""
    function = subject.function
    pattern = _C_WORD if function.language is ir.Language.C else _WORD
    words = set().union(*(pattern.findall(function.text, *node.span) for node in nodes))
    symbols = set()
    for root in nodes:
        symbols.update([node.symbol for node in nodes_of(subject, ir.Name, within=root)])
        for node in nodes_of(subject, ir.Declarator, ir.Cast, ir.SizeOf, within=root):
            if isinstance(node, ir.Declarator):
                symbols.add(node.symbol)
            elif isinstance(node, ir.Cast):
                words.update(node.type.spelling.split())
            elif isinstance(node, ir.SizeOf):
                words.update(node.measured.spelling.split())
    return frozenset(words - {"", but.name if but else ""} | {symbol.name for symbol in symbols - {but}})


def declares_more(subject: Subject, declaration: ir.Declare) -> bool:
    """Besides variables it declares a type, a function or enumerators, whose uses are not followed."""
    return not declaration.declarators or bool(_DEFINES_NAMES.search(subject.function.text, *declaration.specifiers))


@fact
def _obscured(subject: Subject) -> list[ir.Symbol]:
    return [symbol for symbol in subject.function.symbols if symbol.obscured]


@fact
def unseen_uses(subject: Subject, statement: ir.Stmt) -> frozenset[ir.Symbol]:
    """The variables that it names only in an argument that a macro drops, or in a type such as `int (*)[n]`."""
    if not _obscured(subject):
        return frozenset()
    unseen = names_in(subject, statement) - {symbol.name for symbol in named(statement)}
    return frozenset(symbol for symbol in _obscured(subject) if symbol.name in unseen)


def unseen_conflict(subject: Subject, one: ir.Stmt, other: ir.Stmt) -> str:
    """Why the two must keep their order although their accesses do not show it; empty if there is no such cause."""
    for user, setter in ((one, other), (other, one)) if _obscured(subject) else ():
        if changed := unseen_uses(subject, user) & assigned(subject, setter):
            return f"a macro or a type uses `{min(symbol.name for symbol in changed)}`, which changes"
    return ""
