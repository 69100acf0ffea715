"""Questions about statements as the user wrote them."""

import re

from fuselens import ir
from fuselens.analysis.flow import ends_function
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import named, nodes

_NOT_LINE_END = re.compile(r"[^\r\n]")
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
