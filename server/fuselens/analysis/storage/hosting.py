"""Which variables may give up their storage, and to which others. Each cause is a clause, empty if there is none."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from fuselens import ir
from fuselens.analysis.configuration import follows_an_empty_macro
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.lengths import lengths_of
from fuselens.analysis.local_types import local_type_names
from fuselens.analysis.storage.clearing import cleared_before
from fuselens.analysis.storage.def_use import held, why_not_followed
from fuselens.analysis.storage.mentions import Mention, Variable
from fuselens.analysis.storage.threads import constructs_around
from fuselens.analysis.storage.webs import Web, webs
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of

_HARMLESS_ATTRIBUTES = frozenset({"register", "unused"})
_TYPE_KEYWORDS = frozenset({"signed", "unsigned", "short", "long", "int", "char", "float", "double", "_Complex"})


@fact
def why_kept_apart(subject: Subject, variable: Variable) -> str:
    """Why the variable can be neither a host nor a guest."""
    symbol, element = variable.symbol, ir.element_type(variable.symbol.type)
    if cause := why_not_followed(subject, variable):
        return cause
    own = webs(subject).of[variable]
    if not own:
        return f"`{symbol.name}` is not used"
    if not all(web.stores for web in own):
        return f"`{symbol.name}` is read before it is set"
    if subject.function.language is ir.Language.PSEUDOCODE:
        visible = any(web.outlives_call for web in own) or any(map(names_a_channel, variable.mentions))
        return f"`{symbol.name}` is an input or a result" if visible else ""
    if symbol.storage is ir.Storage.STATIC_LOCAL and any(web.outlives_call for web in own):
        return f"`{symbol.name}` may keep a value between calls"
    if element.const:
        return f"`{symbol.name}` is const"
    if attributes := sorted(symbol.attributes - _HARMLESS_ATTRIBUTES):
        return f"`{symbol.name}` has the attribute `{attributes[0]}`"
    if variable.is_array and _holds_an_empty_macro(subject, variable):
        return f"the declaration of `{symbol.name}` holds a macro that is empty in this configuration"
    if _type_key(element) is None or symbol.name in local_type_names(subject):
        return f"the type of `{symbol.name}` cannot be matched with another"
    return ""


def _holds_an_empty_macro(subject: Subject, variable: Variable) -> bool:
    """In another configuration the `ALIGNED` of `float a[N] ALIGNED;` is an attribute."""
    statement = parents(subject)[variable.declarator] if variable.declarator else None
    return statement is not None and any(map(statement.span.covers, subject.function.empty_macros))


def names_a_channel(mention: Mention) -> bool:
    """Whether it is the `n` of pseudocode's `input n` or `output n`, where the name tells the reader which value is
    meant."""
    statement = mention.step.node
    return (
        isinstance(statement, ir.Input | ir.Output) and not statement.channel and mention.name in ir.children(statement)
    )


@fact
def kind(subject: Subject, variable: Variable) -> Hashable:
    """A key for the variable's kind. Only variables of one kind share storage."""
    if subject.function.language is ir.Language.PSEUDOCODE:
        return len(lengths_of(variable.symbol.type))
    owner = constructs_around(subject, variable.declared_at)[:1]
    return variable.is_array, variable.symbol.automatic, owner, _type_key(ir.element_type(variable.symbol.type))


def _type_key(type_: ir.Type) -> Hashable:
    """A key that is equal only for types that are the same in every configuration, so a typedef matches itself
    alone."""
    if isinstance(type_, ir.PointerType):
        target = _type_key(type_.target)
        qualifiers = type_.target.const, type_.target.volatile
        return None if target is None or type_.restrict else (target, qualifiers, type_.spelling.replace(" ", ""))
    if isinstance(type_, ir.ArrayType | ir.FunctionType) or not (type_.spelling or isinstance(type_, ir.VoidType)):
        return None
    words = type_.spelling.split()
    if _TYPE_KEYWORDS.issuperset(words) and "char" not in words:
        words = sorted(word for word in words if word not in ("int", "signed"))
    return type_, tuple(words)


def why_not_renamed(subject: Subject, mentions: Iterable[Mention]) -> str:
    for mention in mentions:
        name = mention.name
        if name.origin in (ir.Origin.HIDDEN, ir.Origin.MACRO):
            return f"the macro in `{ir.excerpt(subject.function, name.span, 24)}` uses `{name.symbol.name}`"
    return ""


def why_not_undeclared(subject: Subject, variable: Variable) -> str:
    """Why its declarator cannot be removed."""
    if subject.function.language is ir.Language.PSEUDOCODE:
        return ""
    if variable.declarator is None:
        return f"`{variable.name}` is a parameter"
    return why_not_edited(subject, variable.declarator)


def why_not_edited(subject: Subject, declarator: ir.Declarator) -> str:
    statement, name = parents(subject)[declarator], declarator.symbol.name
    assert isinstance(statement, ir.Declare)
    if any(node.origin is not ir.Origin.WRITTEN for node in (statement, *statement.declarators)):
        return f"a macro declares `{name}`"
    if follows_an_empty_macro(subject, statement):
        return f"the declaration of `{name}` starts with a macro that is empty in this configuration"
    if any(one.kind is not ir.NameKind.EXTERNAL for one in statement.name_declarations):
        return f"the declaration of `{name}` defines a type"
    if any(statement.span.overlaps(directive) for directive in subject.function.directives):
        return f"the declaration of `{name}` holds a preprocessor directive"
    return ""


@fact
def blocks_around(subject: Subject, variable: Variable) -> list[ir.Node]:
    """The variable's own block, and then all that holds it."""
    assert variable.block
    return [variable.block, *ancestors(subject, variable.block)]


@fact
def _declaring_blocks(subject: Subject) -> dict[str, set[ir.Node]]:
    found: dict[str, set[ir.Node]] = defaultdict(set)
    for statement in nodes_of(subject, ir.Declare):
        for declarator in statement.declarators:
            found[declarator.symbol.name].add(parents(subject)[statement])
    return found


def is_hidden(subject: Subject, host: Variable, web: Web) -> bool:
    """Whether another declaration of the host's name would capture one of the web's uses."""
    others = _declaring_blocks(subject)[host.name] - {host.block}
    if not others:
        return False
    users: list[ir.Node] = [mention.name for mention in web.mentions]
    declarator = web.variable.declarator
    for user in [*users, declarator] if declarator else users:
        around = ancestors(subject, user)
        if host.block is None or not others.isdisjoint(around[: around.index(host.block)]):
            return True
    return False


def is_declared_before(subject: Subject, host: Variable, web: Web) -> bool:
    """Whether the host exists wherever the web is named, and is not declared afresh while the web holds a value."""
    if host.declared_at is None or host.declarator is None:
        return True
    if held(subject)[host.declared_at.number] & web.mask and host.declared_at is not web.variable.declared_at:
        return False
    starts = [mention.name.span.start for mention in web.mentions]
    if web.is_declared:
        starts.append((cleared_before(subject, web.variable) or web.variable).span.start)
    return host.declarator.span.end <= min(starts, default=0)
