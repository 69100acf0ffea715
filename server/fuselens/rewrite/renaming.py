"""The two renamings: moving scopes to another variable, and giving scopes new ones."""

from collections.abc import Iterable, Mapping, Sequence

from fuselens import ir
from fuselens.analysis.purity import is_pure
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage import hosting
from fuselens.analysis.storage.dead import stands_alone
from fuselens.analysis.storage.mentions import Variable, variables
from fuselens.analysis.storage.routes import why_not_followed
from fuselens.analysis.storage.scopes import Scope, scopes
from fuselens.analysis.storage.shapes import lengths
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.rewrite.declarations import declaration, declare_beside, erase, remove
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import layout


def _renamed(names: Mapping[Scope, str]) -> list[ir.Edit]:
    """A macro may use one argument many times, so a span may be several names."""
    changes = {mention.name.span: name for scope, name in names.items() for mention in scope.mentions}
    old = {mention.name.span: scope.variable.name for scope in names for mention in scope.mentions}
    return [ir.Edit(span, name) for span, name in changes.items() if name != old[span]]


def move_scopes(subject: Subject, hosts: Mapping[Scope, Variable], *unused: ir.Declarator) -> list[ir.Edit]:
    """Gives each scope its host's name. The copies that this makes pointless go, with the `unused` declarators."""
    copies = _copies(subject, hosts)
    edits = _renamed({scope: host.name for scope, host in hosts.items()})
    kept = [edit for edit in edits if not any(copy.span.covers(edit.span) for copy in copies)]
    return kept + remove(subject, [*unused, *copies])


def why_not_folded(subject: Subject, guest: Variable) -> str:
    """Why its initialiser cannot become an assignment."""
    declarator = guest.declarator
    if not (declarator and declarator.value):
        return ""
    if isinstance(declarator.value, ir.Initialiser) or _equals_sign(subject, declarator) is None:
        return f"the initialiser of `{guest.name}` is no plain value"
    return ""


def fold_scalar(subject: Subject, guest: Variable, hosts: Mapping[Scope, Variable]) -> list[ir.Edit]:
    """In C: moves each scope of a scalar to its host, and removes its declaration."""
    declarator = guest.declarator
    assert declarator
    initialised = next((host for scope, host in hosts.items() if scope.is_declared), None)
    if initialised is None or _names(declarator.value, initialised):
        return move_scopes(subject, hosts, declarator)
    edits = move_scopes(subject, hosts)
    statement, equals = declaration(subject, declarator), _equals_sign(subject, declarator)
    assert equals
    place, text = statement.declarators.index(declarator), layout(subject)
    start = statement.declarators[place - 1].span.end if place else statement.span.start
    head = erase(subject, ir.Span(start, equals))
    new_line = text.newline + text.join([";"], text.column(statement.span.start)).removesuffix(";")

    def end_statement(comments: str) -> str:
        return f";{comments.rstrip()}{new_line}"

    before = end_statement(head.text) if place else head.text
    edits.append(ir.Edit(head.span, f"{before}{initialised.name} "))
    if declarator is not statement.declarators[-1]:
        gap = erase(subject, ir.Span(declarator.span.end, statement.declarators[place + 1].span.start))
        edits.append(ir.Edit(gap.span, f"{end_statement(gap.text)}{subject.function.text_of(statement.specifiers)} "))
    return edits


def _names(value: ir.Expr | None, variable: Variable) -> bool:
    return isinstance(value, ir.Name) and value.symbol is variable.symbol and value.origin is ir.Origin.WRITTEN


def _copies(subject: Subject, hosts: Mapping[Scope, Variable]) -> list[ir.Stmt]:
    """The statements that would become `a = a;`."""
    moved = {mention.name: host.symbol for scope, host in hosts.items() for mention in scope.mentions}
    found: list[ir.Stmt] = []
    for statement in nodes_of(subject, ir.Evaluate):
        match statement.expression:
            case ir.Assign(operator="", target=ir.Name() as target, value=ir.Name() as value):
                merges = moved.get(target, target.symbol) is moved.get(value, value.symbol)
                is_typed = target.origin is value.origin is ir.Origin.WRITTEN
                if merges and target.symbol is not value.symbol and is_typed and stands_alone(subject, statement):
                    found.append(statement)
    return found


def _equals_sign(subject: Subject, declarator: ir.Declarator) -> int | None:
    assert declarator.value
    comments = layout(subject).comments_in(declarator.span)
    places = reversed(range(declarator.span.start, declarator.value.span.start))
    signs = (at for at in places if subject.function.text[at] == "=")
    return next((at for at in signs if not any(comment.start <= at < comment.end for comment in comments)), None)


def drop_initialiser(subject: Subject, declarator: ir.Declarator) -> ir.Edit:
    equals = _equals_sign(subject, declarator)
    if equals is None:
        raise Refused(f"a macro writes the initialiser of `{declarator.symbol.name}`", declarator.span)
    start = len(subject.function.text[:equals].rstrip(" \t"))
    return erase(subject, ir.Span(start, declarator.span.end))


def separable(subject: Subject, variable: Variable) -> list[Scope]:
    """The scopes that could have names of their own: all that are read, but for the one that keeps the name."""
    if why_not_followed(subject, variable):
        return []
    own = [scope for scope in scopes(subject).of[variable] if scope.fetches]
    if len(own) < 2 or not all(scope.stores for scope in own):
        return []
    tied = [scope for scope in own if scope.outlives_call or scope.is_declared or _is_known_by_name(scope)]
    return [scope for scope in own if scope not in (tied or own[:1])]


def _is_known_by_name(scope: Scope) -> bool:
    return any(map(hosting.names_a_channel, scope.mentions))


def why_not_split(subject: Subject, variable: Variable, moving: Iterable[Scope]) -> str:
    if cause := hosting.why_not_renamed(subject, (mention for scope in moving for mention in scope.mentions)):
        return cause
    if subject.function.language is ir.Language.PSEUDOCODE:
        return f"`{variable.name}` is an array" if variable.is_array else ""
    if variable.symbol.attributes - {"register"} or not variable.symbol.automatic:
        return f"`{variable.name}` is no ordinary local variable"
    if variable.declarator is None:
        type_ = variable.symbol.type
        plain = (
            type_.spelling
            and not isinstance(type_, ir.PointerType)
            and subject.function.body.origin is ir.Origin.WRITTEN
        )
        return "" if plain else f"the type of the parameter `{variable.name}` cannot be written again"
    if isinstance(variable.symbol.type, ir.PointerType) and variable.symbol.type.restrict:
        return f"`{variable.name}` is a `restrict` pointer"
    if variable.initialised and (variable.is_array or _equals_sign(subject, variable.declarator) is None):
        return f"the initialiser of `{variable.name}` is no plain value"
    is_repeatable = all(is_pure(subject, length) for length in variable.declarator.lengths)
    if not (is_repeatable and all(length.constant for length in lengths(subject, variable))):
        return f"`{variable.name}` has a variable length"
    return hosting.why_not_undeclared(subject, variable)


def new_names(subject: Subject, variable: Variable, count: int) -> list[str]:
    stem = variable.name + "_" if variable.name[-1].isdigit() else variable.name
    return dialect(subject).fresh_names([stem] * count, {stem})


def split(subject: Subject, variable: Variable, moving: Sequence[Scope]) -> list[ir.Edit]:
    names = new_names(subject, variable, len(moving))
    edits = _renamed(dict(zip(moving, names, strict=True)))
    if subject.function.language is ir.Language.PSEUDOCODE:
        return edits
    function, declarator = subject.function, variable.declarator
    if declarator is None:
        code = dialect(subject).declare(variable.symbol.type.spelling, ", ".join(names))
        text, body = layout(subject), function.body
        top = text.with_trailing_comments(ir.Span(body.span.start, body.span.start + 1)).end
        declared = text.newline + text.join(code, text.column(body.statements[0].span.start))
        return [ir.Edit(ir.Span(top, top), declared), *edits]
    end = drop_initialiser(subject, declarator).span.start if declarator.value else declarator.span.end
    before, after = function.text[declarator.span.start : variable.span.start], function.text[variable.span.end : end]
    return [*edits, declare_beside(declarator, ", ".join(f"{before}{name}{after}" for name in names))]


def split_edits(subject: Subject, symbol: ir.Symbol, within: ir.Span) -> list[ir.Edit]:
    """Edits after which no two scopes of `symbol` that are named in `within` have the same name. May be refused."""
    variable = variables(subject).get(symbol)
    if variable is None or (cause := why_not_followed(subject, variable)):
        raise Refused(cause if variable else f"`{symbol.name}` is not a local variable")
    inside = [s for s in scopes(subject).of[variable] if any(within.covers(m.name.span) for m in s.mentions)]
    movable = separable(subject, variable)
    free = [scope for scope in inside if scope in movable]
    moving = free[1:] if len(free) == len(inside) else free
    if cause := why_not_split(subject, variable, moving) if moving else f"`{symbol.name}` carries one value throughout":
        raise Refused(cause)
    return split(subject, variable, moving)
