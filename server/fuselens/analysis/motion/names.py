"""The names that code depends on, those that the ir does not show included."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.local_types import name_declarations, names_in_types
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import named

_C_WORD = re.compile(
    r"""/\*[\s\S]*?\*/|//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.|->|\b(?:goto|struct|union|enum)\s)\s*\w+|(\w+)"""
)
"""Its group matches a word that could name a variable, which comments, strings, members, labels and tags cannot."""
_READS_NO_ELEMENT = re.compile(r"\b(?:sizeof|typeof|__typeof__)\b[\s(*]*(\w+)|(?:\(|&&)\s*(\w+)\s*[!=]=")
"""The `p` of `sizeof *p`, of `typeof(p[0])` and of `(p != NULL)`."""
_JUMPS = {"break", "continue", "goto", "return"}


def names_in(subject: Subject, *nodes: ir.Node, but: ir.Symbol | None = None) -> frozenset[str]:
    """The names that the code uses or declares. A new variable with one of them could change what it means."""
    words: set[str] = set()
    symbols: set[ir.Symbol] = set()
    for root in nodes:
        words |= _hidden_words(subject, root)
        words.update(one.name for one in names_in_types(subject, root) if not one.is_tag)
        words.update(one.name for one in name_declarations(subject, root) if one.kind is not ir.NameKind.TAG)
        symbols.update([node.symbol for node in nodes_of(subject, ir.Name, within=root)])
        symbols.update([node.symbol for node in nodes_of(subject, ir.Declarator, within=root)])
    return frozenset(words - {but.name if but else ""} | {symbol.name for symbol in symbols - {but}})


def _hidden_words(subject: Subject, code: ir.Node) -> set[str]:
    """The words that the preprocessor may keep from the ir: those of code with a macro, a directive or a pragma.

    A macro may drop an argument here and use it in another configuration.
    """
    function = subject.function
    if function.language is not ir.Language.C:
        return set()
    words = set(_C_WORD.findall(function.text, *code.span)) - {""}
    has_lines = function.text.find("#", *code.span) >= 0 or "_Pragma" in words
    is_plain = words.isdisjoint(function.macros) and not (has_lines or function.directives or function.named_otherwise)
    return set() if is_plain else words | named_otherwise(subject, code.span)


def may_mention(subject: Subject, words: set[str], parts: Sequence[ir.Node]) -> bool:
    """Whether the parts use one of these words, as an ordinary name or as a tag."""
    if not words:
        return False
    tags = {one.name for part in parts for one in names_in_types(subject, part)}
    return not words.isdisjoint(tags | names_in(subject, *parts))


def named_otherwise(subject: Subject, span: ir.Span) -> set[str]:
    """The names and jumps that the macros in this text bring in only in another configuration."""
    known = subject.function.named_otherwise
    words = _C_WORD.findall(subject.function.text, *span) if known else ()
    return {name for word in words for name in known.get(word, ())}


def acts_otherwise(subject: Subject, statement: ir.Stmt) -> bool:
    """Whether it is one macro call that, in another configuration, may jump or set a variable that it does not name
    here."""
    whole = statement.expression if isinstance(statement, ir.Evaluate) else statement
    if not isinstance(statement, ir.Empty) and whole.origin is ir.Origin.WRITTEN:
        return False
    variables = {symbol.name for symbol in _obscured(subject) if symbol.storage is not ir.Storage.FUNCTION}
    return not named_otherwise(subject, statement.span).isdisjoint(variables | _JUMPS)


@fact
def _obscured(subject: Subject) -> list[ir.Symbol]:
    return [symbol for symbol in subject.function.symbols if symbol.obscured]


@fact
def unseen_uses(subject: Subject, statement: ir.Node) -> frozenset[ir.Symbol]:
    """The variables that it names only in an argument that a macro drops, in another configuration's macro, or in a
    type such as `int (*)[n]`."""
    if not _obscured(subject):
        return frozenset()
    unseen = names_in(subject, statement) - {symbol.name for symbol in named(statement)}
    unseen |= named_otherwise(subject, statement.span)
    return frozenset(symbol for symbol in _obscured(subject) if symbol.name in unseen)


@fact
def unseen_arrays(subject: Subject, code: ir.Node) -> frozenset[ir.Symbol]:
    """The arrays and pointers that a dropped argument names, even if the rest of the code names them too."""
    arrays = [one for one in _obscured(subject) if isinstance(one.type, ir.ArrayType | ir.PointerType)]
    if not arrays or subject.function.language is not ir.Language.C:
        return frozenset()
    shown = {name.span.start for name in nodes_of(subject, ir.Name, within=code)}
    shown.update(one.declared.start for one in subject.function.symbols if one.declared)
    text = subject.function.text
    shown.update(use.start(use.lastindex or 0) for use in _READS_NO_ELEMENT.finditer(text, *code.span))
    for pragma in nodes_of(subject, ir.Pragma, within=code):
        shown.update(word.start() for word in _C_WORD.finditer(text, *pragma.line) if text[pragma.line.start] == "#")
    words = {word[1] for word in _C_WORD.finditer(text, *code.span) if word.start() not in shown}
    return frozenset(one for one in arrays if one.name in words)
