"""Questions about statements as the user wrote them."""

import re
from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.flow import ends_function
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import named, nodes

_NOT_LINE_END = re.compile(r"[^\r\n]")
_KEYWORDS = frozenset(
    {"char", "const", "double", "enum", "extern", "float", "int", "long", "short", "signed", "static", "struct"}
    | {"typedef", "union", "unsigned", "void", "volatile"}
)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|\w+|\+\+|--|&&|\S')


@fact
def bare_text(subject: Subject) -> str:
    """The function's text with blanks in place of its comments."""
    function = subject.function
    blanks = [ir.Edit(span, _NOT_LINE_END.sub(" ", function.text_of(span))) for span in function.comments]
    return ir.apply_edits(function.text, blanks)


def tokens_of(subject: Subject, node: ir.Node) -> list[str]:
    return _TOKEN.findall(bare_text(subject), *node.span)


def is_same(subject: Subject, one: ir.Node, other: ir.Node) -> bool:
    """They are spelled alike, and their names mean the same."""
    if ir.Origin.HIDDEN in (one.origin, other.origin) or type(one) is not type(other):
        return False
    return tokens_of(subject, one) == tokens_of(subject, other) and named(one) == named(other)


def always_leaves(statement: ir.Stmt | None) -> bool:
    """Control never comes out of its end."""
    match statement:
        case ir.Block(statements=[*_, last]):
            return always_leaves(last)
        case ir.If():
            return always_leaves(statement.then) and always_leaves(statement.otherwise)
    return isinstance(statement, ir.Goto | ir.Break | ir.Continue) or bool(statement and ends_function(statement))


def is_unseen_macro(statement: ir.Node) -> bool:
    """A statement such as `CHECK(x);` whose name is declared nowhere in sight. It may hide a jump."""
    match statement:
        case ir.Evaluate(expression=ir.Name(symbol=symbol) | ir.Call(callee=ir.Name(symbol=symbol))):
            return symbol.name.isupper() and (
                symbol.storage is ir.Storage.UNDECLARED or "undeclared" in symbol.attributes
            )
    return False


def defines_type(function: ir.Function, node: ir.Node) -> bool:
    """A declaration of names that have no symbols: a typedef, a tag, enumerators, a prototype or an `extern`."""
    return isinstance(node, ir.Declare) and (not node.declarators or "{" in function.text_of(node.specifiers))


def type_words(subject: Subject, declaration: ir.Declare) -> set[str]:
    """The names that a declaration may declare besides its variables."""
    if not defines_type(subject.function, declaration):
        return set()
    return {word for word in tokens_of(subject, declaration) if word.isidentifier()} - _KEYWORDS


def may_mention(subject: Subject, words: set[str], parts: Sequence[ir.Node]) -> bool:
    """One of the words stands in these parts, or a macro in them may hide it."""
    has_macro = bool(words) and any(node.origin is not ir.Origin.WRITTEN for node in ir.walk(*parts))
    return has_macro or any(words.intersection(tokens_of(subject, part)) for part in parts)


def restricted(statement: ir.Node) -> ir.Symbol | None:
    """A `restrict` pointer that a statement declares. Its promise covers the whole block, and nothing else."""
    symbols = (d.symbol for d in statement.declarators) if isinstance(statement, ir.Declare) else ()
    return next((s for s in symbols if isinstance(s.type, ir.PointerType) and s.type.restrict), None)


def truth(test: ir.Expr | None) -> bool | None:
    """The value of a loop's test, if it has one whatever the macros are set to."""
    match test:
        case None:
            return True
        case ir.Literal(value=value, origin=ir.Origin.WRITTEN):
            return value != 0
        case ir.Name(symbol=ir.Symbol(name="true" | "false" | "TRUE" | "FALSE", value=int(value)) as symbol):
            return value != 0 if symbol.storage is ir.Storage.CONSTANT else None
    return None


@fact
def _may_have_literals(subject: Subject) -> bool:
    return any(isinstance(node, ir.Initialiser) for node in nodes(subject))


def kept_literal(subject: Subject, statement: ir.Node) -> ir.Node | None:
    """A compound literal whose address a simple statement may keep. It lives until the end of the block."""
    text = subject.function.text
    if not isinstance(statement, ir.Declare | ir.Evaluate) or not _may_have_literals(subject):
        return None
    for node in ir.walk(statement):
        is_addressed = isinstance(node, ir.Unary) and node.operator == "&"
        for part in ir.children(node):
            is_literal = isinstance(part, ir.Initialiser) and text[part.span.start] != "{"
            if is_literal and isinstance(part, ir.Expr) and (is_addressed or isinstance(part.type, ir.ArrayType)):
                return part
    return None
