"""Questions about statements as the user wrote them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fuselens import ir
from fuselens.analysis.flow import ends_function
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import named

_NOT_LINE_END = re.compile(r"[^\r\n]")
_KEYWORDS = frozenset(
    {"char", "const", "double", "enum", "extern", "float", "int", "long", "short", "signed", "static", "struct"}
    | {"typedef", "union", "unsigned", "void", "volatile"}
)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|\w+|\+\+|--|->|&&|\S')
_BEFORE_OTHER_NAMES = frozenset({".", "->", "goto", "struct", "union", "enum"})
_ASSERTIONS = ("_Static_assert", "static_assert")


@fact
def bare_text(subject: Subject) -> str:
    """The function's text with blanks in place of its comments."""
    function = subject.function
    blanks = [ir.Edit(span, _NOT_LINE_END.sub(" ", function.text_of(span))) for span in function.comments]
    return ir.apply_edits(function.text, blanks)


def tokens_of(subject: Subject, node: ir.Node) -> list[str]:
    return _TOKEN.findall(bare_text(subject), *node.span)


def names_in(subject: Subject, *parts: ir.Node) -> set[str]:
    """The words that a variable could hide. Those inside types have no nodes."""
    pairs = (pair for part in parts for pair in pairwise(["", *tokens_of(subject, part)]))
    return {word for before, word in pairs if word.isidentifier() and before not in _BEFORE_OTHER_NAMES}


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
        case ir.Evaluate(expression=ir.Call(callee=callee)) if callee.origin is not ir.Origin.WRITTEN:
            return False  # `FATAL();` may stop the program in one configuration, and only log in another.
    return isinstance(statement, ir.Goto | ir.Break | ir.Continue) or bool(statement and ends_function(statement))


def is_unseen_macro(statement: ir.Node) -> bool:
    """A statement such as `CHECK(x);` whose name is declared nowhere in sight. It may hide a jump."""
    match statement:
        case ir.Evaluate(expression=ir.Call(callee=ir.Name(symbol=symbol))):
            return symbol.name.isupper() and "undeclared" in symbol.attributes
    return False


def require_one_set_of_jumps(subject: Subject) -> None:
    if subject.function.may_jump_otherwise:
        raise Refused("in another configuration, a macro here holds a `goto`, `break` or `continue`")


def declares_more(subject: Subject, node: ir.Node) -> bool:
    """It declares something besides variables: a typedef, a tag, enumerators, a prototype or an `extern`."""
    if not isinstance(node, ir.Declare):
        return False
    bare = bare_text(subject)
    parts = [node.specifiers, *(declarator.span for declarator in node.declarators), (node.span.end, node.span.end)]
    has_prototype = any("(" in bare[end:start] for (_, end), (start, _) in pairwise(parts))
    return not node.declarators or has_prototype or "{" in bare[slice(*node.specifiers)]


def type_words(subject: Subject, declaration: ir.Declare) -> set[str]:
    """The names that a declaration may declare besides its variables."""
    function = subject.function
    if not declares_more(subject, declaration) or function.text.startswith(_ASSERTIONS, declaration.span.start):
        return set()
    if declaration.origin is not ir.Origin.WRITTEN:
        return set(function.names) - {symbol.name for symbol in function.symbols if symbol.automatic}
    return {word for word in tokens_of(subject, declaration) if word.isidentifier()} - _KEYWORDS


def may_mention(subject: Subject, words: set[str], parts: Sequence[ir.Node]) -> bool:
    """One of the words stands in these parts, or a macro in them may hide it."""
    has_macro = bool(words) and any(node.origin is not ir.Origin.WRITTEN for node in ir.walk(*parts))
    return has_macro or any(words.intersection(tokens_of(subject, part)) for part in parts)


def declared_by(statement: ir.Node) -> list[ir.Symbol]:
    return [declarator.symbol for declarator in statement.declarators] if isinstance(statement, ir.Declare) else []


def restricted(statement: ir.Node) -> ir.Symbol | None:
    """A `restrict` pointer that a statement declares. Its promise covers the whole block, and nothing else."""
    return next((s for s in declared_by(statement) if isinstance(s.type, ir.PointerType) and s.type.restrict), None)


def cleaned_up(statement: ir.Node) -> ir.Symbol | None:
    """A variable that a statement declares with a function to run at the end of its scope."""
    return next((symbol for symbol in declared_by(statement) if "cleanup" in symbol.attributes), None)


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


def kept_literal(subject: Subject, code: ir.Node) -> ir.Node | None:
    """A compound literal whose address an expression or a simple statement may keep."""
    if not isinstance(code, ir.Declare | ir.Evaluate | ir.Expr) or not nodes_of(subject, ir.Initialiser):
        return None
    for node in ir.walk(code):
        is_addressed = isinstance(node, ir.Member) or (isinstance(node, ir.Unary) and node.operator == "&")
        for part in ir.children(node):
            is_literal = isinstance(part, ir.Initialiser) and subject.function.text[part.span.start] != "{"
            if is_literal and isinstance(part, ir.Expr) and (is_addressed or isinstance(part.type, ir.ArrayType)):
                return part
    return None


def require_no_literal_in_header(subject: Subject, statement: ir.Stmt) -> None:
    """One in the header of an `if` or a loop lives just as long as that statement, so its bodies must stay in it."""
    for part in ir.children(statement) if isinstance(statement, ir.If | ir.Loop | ir.Switch) else ():
        if literal := kept_literal(subject, part):
            raise Refused(f"the life of `{ir.excerpt(subject.function, literal.span)}` could end sooner", literal.span)
