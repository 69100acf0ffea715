"""Removes the variables and labels that a contraction has left without a use, of which compilers would warn, and
gives what it wrote its plainest form."""

from functools import partial
from itertools import takewhile

from fuselens import ir
from fuselens.analysis.contraction.places import can_precede
from fuselens.analysis.contraction.temporaries import mentions
from fuselens.analysis.flow import declarators, parents, statements
from fuselens.analysis.labels import idle_labels, named_in_pragmas
from fuselens.analysis.liveness import liveness
from fuselens.analysis.purity import is_pure
from fuselens.analysis.storage.configuration import is_configurable
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import is_watched, named
from fuselens.rewrite.contraction.insertion import inserted
from fuselens.rewrite.contraction.rejection import SETS_ERRNO
from fuselens.rewrite.declarations import is_editable, remove
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.substitute import copy_of


def leftovers(original: Subject, subject: Subject) -> list[ir.Edit]:
    """Edits to `subject`. What was unused in the `original` already is left alone."""
    old_variables = {symbol.name for symbol in _unread(original)}
    doomed = [node for symbol, parts in _unread(subject).items() if symbol.name not in old_variables for node in parts]
    old_targets = {jump.label for jump in nodes_of(original, ir.Goto)}
    labels = (label for label in _untargeted(subject) if label.name in old_targets)
    unreached = [statement for label in labels for statement in _reached_only_by(subject, label)]
    return (
        remove(subject, doomed)
        or remove(subject, unreached)
        or _needless_zeros(original, subject)
        or _errno_as_statement(original, subject)
    )


def _errno_as_statement(original: Subject, subject: Subject) -> list[ir.Edit]:
    """`if (n < 0 && (errno = ENOMEM)) return -1;` reads better with the assignment in its branch."""
    text_of = subject.function.text_of
    old_tests = {original.function.text_of(branch.test.span) for branch in nodes_of(original, ir.If)}
    for branch in nodes_of(subject, ir.If) if SETS_ERRNO in subject.function.text else ():
        match branch.test:
            case ir.Binary(operator="&&", left=left, right=store):
                failing: ir.Block | None = branch.then
            case ir.Binary(operator="||", left=left, right=ir.Unary(operator="!", operand=store)):
                failing = branch.otherwise
            case _:
                continue
        is_new = text_of(store.span).strip("()") == SETS_ERRNO and text_of(branch.test.span) not in old_tests
        first = failing.statements[0] if is_new and failing and failing.statements else None
        if first and can_precede(subject, first) and not is_configurable(subject, branch.span):
            edit = ir.Edit(branch.test.span, copy_of(subject.function, left))
            return inserted(subject, {first: dialect(subject).statement(SETS_ERRNO)}, [edit])
    return []


def _reached_only_by(subject: Subject, label: ir.Label) -> list[ir.Stmt]:
    """The label, and the plain statements after it unless control falls through to them."""
    siblings = ir.children(parents(subject)[label])
    place = siblings.index(label)
    if not place or not isinstance(siblings[place - 1], ir.Return | ir.Goto):
        return [label]
    if is_configurable(subject, ir.Span(siblings[place - 1].span.start, label.span.end)):
        return [label]
    following = takewhile(partial(_is_plain, subject), siblings[place + 1 :])
    return [label, *(statement for statement in following if isinstance(statement, ir.Stmt))]


def _is_plain(subject: Subject, statement: ir.Node) -> bool:
    """Nothing jumps into it, and nothing after it depends on its text."""
    return not (
        isinstance(statement, ir.Declare)
        or any(isinstance(node, ir.Label | ir.Case | ir.Opaque | ir.Pragma) for node in ir.walk(statement))
        or is_configurable(subject, statement.span)
    )


def _needless_zeros(original: Subject, subject: Subject) -> list[ir.Edit]:
    """The new scalars start at zero only where that value may be read."""
    numbers = ir.IntType | ir.FloatType
    old_names = {symbol.name for symbol in original.function.symbols if isinstance(symbol.type, numbers)}

    def is_needless(statement: ir.Stmt, symbol: ir.Symbol, value: ir.Expr | None) -> bool:
        is_new = symbol.name not in old_names and isinstance(symbol.type, numbers)
        is_zero = isinstance(value, ir.Literal) and subject.function.text_of(value.span) == "0"
        return is_new and is_zero and not liveness(subject).after(statement, symbol)

    edits = []
    for statement in statements(subject):
        match statement:
            case ir.Declare(declarators=declared):
                needless = (one for one in declared if is_needless(statement, one.symbol, one.value))
                edits += [ir.Edit(one.span, one.symbol.name) for one in needless]
            case ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value)):
                if subject.function.language is not ir.Language.C and is_needless(statement, symbol, value):
                    return remove(subject, [statement])
    return edits


def _unread(subject: Subject) -> dict[ir.Symbol, list[ir.Stmt | ir.Declarator]]:
    """Each with its declarator and its assignments, where all of these can go."""
    found: dict[ir.Symbol, list[ir.Stmt | ir.Declarator]] = {}
    in_pragmas = named(*nodes_of(subject, ir.Pragma))
    for symbol, declarator in declarators(subject).items():
        stores = [_pure_store(subject, name) for name in mentions(subject).get(symbol, [])]
        is_plain = ir.is_scalar(symbol.type) and not is_watched(symbol) and symbol not in in_pragmas
        if is_plain and all(stores) and is_editable(subject, declarator) and is_pure(subject, declarator):
            found[symbol] = [declarator, *filter(None, stores)]
    return found


def _pure_store(subject: Subject, name: ir.Name) -> ir.Stmt | None:
    store = parents(subject)[name]
    statement = parents(subject).get(store)
    if isinstance(store, ir.Assign) and store.target is name and is_pure(subject, store.value):
        is_written = isinstance(statement, ir.Evaluate) and statement.origin is ir.Origin.WRITTEN
        if is_written and isinstance(statement, ir.Stmt) and isinstance(parents(subject)[statement], ir.Block):
            return statement
    return None


def _untargeted(subject: Subject) -> list[ir.Label]:
    return [label for label in idle_labels(subject) if label.name not in named_in_pragmas(subject)]
