"""The names that code depends on, those that the ir does not show included."""

import re
from itertools import product

from fuselens import ir
from fuselens.analysis.context import Trait
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.purity import lets_others_read_errno
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named

_C_WORD = re.compile(r"""/\*[\s\S]*?\*/|//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.|->)\s*\w+|(\w+)""")
"""Comments, strings and members name no variable."""
_WORD = re.compile(r"\w+")
_JUMPS = {"break", "continue", "goto", "return"}
_ERRORS = Trait.DOMAIN_ERROR | Trait.RANGE_ERROR
_DEFINES_NAMES = re.compile(r"\benum\b[^;]*\{|\b(?:struct|union)\s+\w+\s*\{")


def names_in(subject: Subject, *nodes: ir.Node, but: ir.Symbol | None = None) -> frozenset[str]:
    """A declaration of any of these could change what the code means."""
    function = subject.function
    pattern = _C_WORD if function.language is ir.Language.C else _WORD
    words = set().union(*(pattern.findall(function.text, *node.span) for node in nodes))
    symbols = set()
    for root in nodes:
        words |= named_otherwise(subject, root.span)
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


def named_otherwise(subject: Subject, span: ir.Span) -> set[str]:
    """The names and jumps that the macros in this text bring in only in another configuration."""
    known = subject.function.named_otherwise
    words = _C_WORD.findall(subject.function.text, *span) if known else ()
    return {name for word in words for name in known.get(word, ())}


def acts_otherwise(subject: Subject, statement: ir.Stmt) -> bool:
    """It is one macro call, which in another configuration may jump, or set a variable that it does not name here."""
    whole = statement.expression if isinstance(statement, ir.Evaluate) else statement
    if not isinstance(statement, ir.Empty) and whole.origin is ir.Origin.WRITTEN:
        return False
    variables = {symbol.name for symbol in _obscured(subject) if symbol.storage is not ir.Storage.FUNCTION}
    return not named_otherwise(subject, statement.span).isdisjoint(variables | _JUMPS)


@fact
def _obscured(subject: Subject) -> list[ir.Symbol]:
    return [symbol for symbol in subject.function.symbols if symbol.obscured]


@fact
def unseen_uses(subject: Subject, statement: ir.Stmt) -> frozenset[ir.Symbol]:
    """The variables that it names only in an argument that a macro drops, in another configuration's macro, or in a
    type such as `int (*)[n]`."""
    if not _obscured(subject):
        return frozenset()
    unseen = names_in(subject, statement) - {symbol.name for symbol in named(statement)}
    unseen |= named_otherwise(subject, statement.span)
    return frozenset(symbol for symbol in _obscured(subject) if symbol.name in unseen)


def unseen_conflict(subject: Subject, one: ir.Stmt, other: ir.Stmt) -> str:
    """Why the two must keep their order although their accesses do not show it; empty if there is no such cause."""
    for user, setter in ((one, other), (other, one)) if _obscured(subject) else ():
        changed = unseen_uses(subject, user) & assigned(subject, setter)
        if not isinstance(setter, ir.Declare):  # What it declares is out of the other's sight.
            changed -= {
                declarator.symbol
                for declarator in nodes_of(subject, ir.Declarator, within=setter)
                if declarator.symbol.automatic
            }
        if changed:
            return f"a macro or a type uses `{min(symbol.name for symbol in changed)}`, which changes"
    for (ours, first), (theirs, second) in product(_errors(subject, one).items(), _errors(subject, other).items()):
        if ours | theirs == _ERRORS and any(lets_others_read_errno(subject, side) for side in (one, other)):
            return f"`{first}` and `{second}` may leave different errors in `errno`, which code out of sight may read"
    return ""


@fact
def _errors(subject: Subject, statement: ir.Stmt) -> dict[Trait, str]:
    """The kinds of error that its calls may report, each with one callee's name."""
    calls = nodes_of(subject, ir.Call, within=statement) if subject.function.language is ir.Language.C else []
    found = ((summary_of(subject, call).traits & _ERRORS, call.function) for call in calls)
    return {errors: callee.name for errors, callee in found if errors and callee}
