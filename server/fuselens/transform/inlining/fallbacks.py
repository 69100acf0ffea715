"""Keeps the original calls for the cases that fused code does not cover."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.configuration import is_configurable
from fuselens.analysis.contraction.temporaries import mentions, temporaries
from fuselens.analysis.flow import ancestors, declarators, depth_of, parents
from fuselens.analysis.inlining.guards import Ceiling, does_nothing
from fuselens.analysis.inlining.screen import is_a_loop
from fuselens.analysis.local_types import local_type_names, names_in_types
from fuselens.analysis.memory.access import Root, RootKind
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.motion.purity import is_pure
from fuselens.analysis.refusal import Refused
from fuselens.analysis.storage.hosting import why_not_edited
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import bare_text, nodes_of
from fuselens.analysis.usage import named, plain_scalars
from fuselens.edit import transplant
from fuselens.edit import tree as t
from fuselens.edit.conditions import all_of
from fuselens.edit.draft import Draft
from fuselens.edit.transplant import Excerpt
from fuselens.transform.contraction.extents import is_fixed
from fuselens.transform.inlining.call import EarlyExit
from fuselens.transform.inlining.expansion import Expansion
from fuselens.transform.markers import SEPARATE, is_a_fallback


def behind_its_guards(found: Expansion) -> Expansion:
    """Puts the inlined code under the tests on which its stages return early. Raises `Refused`."""
    if not found.exits:
        return found
    subject, statements, exits = found.subject, found.statements, {one.test.text: one for _, one in found.exits}
    kept = _declared_among(found)
    names = [one.name for one in kept]
    is_quiet = all(one.is_quiet for _, one in found.exits) and all(_does_nothing(found, one) for one in exits.values())
    inside = _without_declarations(subject, statements, names).copy(statements, _span_of(subject, statements))
    otherwise: list[t.Item] = [t.Note(text=SEPARATE), t.Simple("")] if kept or not is_quiet else []
    choice = t.when(all_of([one.test.negation() for one in exits.values()]), inside, otherwise)
    draft = Draft(subject)
    draft.replace_statements(statements, [*(t.declare(one.type.spelling, one.name) for one in kept), choice])
    result, number = draft.applied(), sum(one.span < statements[0].span for one in nodes_of(subject, ir.If))
    if calls := nodes_of(result, ir.If)[number].otherwise:
        result = with_arrays_sunk(transplant.refilled(result, calls, _the_calls(found, names)), number)
    then = nodes_of(result, ir.If)[number].then
    owners = [path for one, path in found.owner_of.items() if not _only_declares(one, names)]
    number, first = nodes_of(result, ir.Block).index(then), len(then.statements) - len(owners)
    return replace(found, subject=result, block_number=number, first=first, owners=owners, exits=[])


def _declared_among(found: Expansion) -> list[ir.Symbol]:
    """The caller's variables that both branches will set."""
    if any(nodes_of(found.subject, ir.Label, ir.Case, within=one) for one in found.statements):
        raise Refused("a stage returns early, and a label is in the way of that test")
    own = [one for each in found.replaced if isinstance(each, ir.Declare) for one in each.declarators]
    earlier = {name for stage in found.stages.values() for name in stage.free_names}
    for statement in found.replaced:
        for declarator in (one for one in own if parents(found.original)[one] is statement):
            symbol = declarator.symbol
            is_plain = symbol in plain_scalars(found.original) and symbol.type.spelling and not symbol.attributes
            is_alone = len(ir.children(statement)) == 1 and not isinstance(declarator.value, ir.Initialiser)
            if not (is_plain and is_alone) or symbol.name in earlier or getattr(symbol.type, "restrict", False):
                raise Refused(
                    f"a stage returns early, and the declaration of `{symbol.name}` is in the way of that test"
                )
        if statement.name_declarations or any(ir.find(ir.Initialiser, statement)):
            raise Refused("a stage returns early, and a declaration between the stages is in the way of that test")
        earlier |= {one.name for one in named(statement)} | {
            one.name for one in names_in_types(found.original, statement)
        }
    return [one.symbol for one in own]


def _only_declares(statement: ir.Stmt, names: Collection[str]) -> bool:
    own = statement.declarators if isinstance(statement, ir.Declare) else []
    return bool(own) and all(one.symbol.name in names and not one.value for one in own)


def _without_declarations(subject: Subject, statements: Sequence[ir.Stmt], names: Collection[str]) -> Excerpt:
    excerpt = Excerpt(subject)
    for declarator in (one for each in statements if isinstance(each, ir.Declare) for one in each.declarators):
        if declarator.symbol.name in names and declarator.value:
            excerpt.assign_instead(declarator, declarator.symbol.name)
        elif declarator.symbol.name in names:
            excerpt.remove([declarator])
    return excerpt


def _span_of(subject: Subject, statements: Sequence[ir.Stmt]) -> ir.Span:
    return subject.function.with_trailing_comments(ir.Span(statements[0].span.start, statements[-1].span.end))


def _the_calls(found: Expansion, names: Collection[str] = ()) -> transplant.Lines:
    """Their comments stand in the fused code."""
    excerpt = _without_declarations(found.original, found.replaced, names)
    each = (line for one in found.replaced for line in excerpt.lines([one], one.span, comments=False))
    return [*transplant.new_lines(f"/* {SEPARATE} */"), *each]


def _does_nothing(found: Expansion, early: EarlyExit) -> bool:
    """Whether the original calls all do nothing where the test holds."""
    subject, (text, most) = found.subject, early.ceiling or ("", 0)
    ceiling = Ceiling(lambda bound: subject.function.text_of(bound.span).split() == text.split(), most)
    own = {one.symbol for one in ir.find(ir.Declarator, *found.statements)} & plain_scalars(subject)
    skipped = [path for path, one in found.exits if one.test.text == early.test.text]
    return all(
        does_nothing(subject, statement, ceiling, own, may_be_undefined=True)
        or _only_fills_temporaries(found, statement, own)
        or (any(owner[: len(path)] == path for path in skipped) and _has_plain_arguments(found))
        for statement, owner in found.owner_of.items()
    )


def _only_fills_temporaries(found: Expansion, statement: ir.Stmt, own: Collection[ir.Symbol]) -> bool:
    """Whether it is a counted loop whose results only the other stages could read."""
    subject, span = found.subject, _span_of(found.subject, found.statements)
    model, depth = function_model(subject), depth_of(subject, statement)
    hidden = {
        element
        for one in temporaries(subject)
        if one.symbol.automatic and depth_of(subject, one.scope) == depth
        if all(span.covers(element.span) for element in one.elements)
        for element in one.elements
    }
    nests = [model.nests.get(one) for one in nodes_of(subject, ir.Loop, within=statement)]
    if not nests or not all(one and one.range and not one.range.modular for one in nests):
        return False
    jumps, calls = nodes_of(subject, ir.Return, ir.Goto, within=statement), nodes_of(subject, ir.Call, within=statement)
    if jumps or not all(is_pure(subject, one) for one in calls):
        return False
    stores = (one for one in model.within(statement) if one.writes or one.volatile)
    return all(one.node in hidden or one.location.region.variable in own for one in stores)


def _has_plain_arguments(found: Expansion) -> bool:
    pairs = [(found.original, one) for one in found.replaced]
    pairs += [(stage.subject, one) for stage in found.stages.values() for one in stage.statements]
    calls = [(subject, call) for subject, one in pairs if not is_a_loop(one) for call in ir.find(ir.Call, one)]
    return all(is_pure(subject, one) for subject, call in calls for one in call.arguments)


def with_the_calls_as_fallback(found: Expansion, fused: Subject, repeated: Sequence[ir.Stmt]) -> Subject:
    """The fallback that fusion has written holds the `repeated` statements. Where those are all that the calls do,
    it makes the calls instead."""
    old, new = (_fallback_tests(one) for one in (found.subject, fused))
    if not repeated or len(new) != len(old) + 1:
        return fused
    branch = new[sum(one.span < repeated[0].span for one in old)]
    number, rest = nodes_of(fused, ir.If).index(branch), [one for one in found.statements if one not in repeated]
    is_all = all(one in found.statements for one in repeated) and all(_only_prepares(found, one) for one in rest)
    is_plain = not any(
        isinstance(one, ir.Declare) or nodes_of(found.original, ir.Label, within=one) for one in found.replaced
    )
    remaining = {one.name for one in fused.function.symbols if one.declared}
    if (
        is_all
        and is_plain
        and branch.otherwise
        and {one.name for one in named(*found.replaced) if one.declared} <= remaining
    ):
        fused = transplant.refilled(fused, branch.otherwise, _the_calls(found))
    return with_arrays_sunk(fused, number)


def _fallback_tests(subject: Subject) -> list[ir.If]:
    return [one for one in nodes_of(subject, ir.If) if one.otherwise and is_a_fallback(subject.function, one.otherwise)]


def _only_prepares(found: Expansion, statement: ir.Stmt) -> bool:
    """Whether it only declares variables of a stage, which a call would set up again."""
    parts = (part for one in ir.children(statement) for part in ir.children(one))
    is_own = isinstance(statement, ir.Declare) and found.owner_of[statement] in found.stages
    return is_own and all(is_pure(found.subject, part) for part in parts)


def with_arrays_sunk(subject: Subject, number: int) -> Subject:
    """Each branch of one of the function's `if`s declares the arrays that no other code uses, if it uses them."""
    branch, draft = nodes_of(subject, ir.If)[number], Draft(subject)
    arrays = [*_sinkable(subject, branch)]
    draft.remove(arrays)
    for block in filter(None, (branch.then, branch.otherwise)):
        own = [_declaration(subject, one) for one in arrays if one.symbol in named(block)]
        if own:
            transplant.declare_first(draft, block, own)
    return draft.applied() if arrays else subject


def _sinkable(subject: Subject, branch: ir.If) -> Iterator[ir.Declarator]:
    if nodes_of(subject, ir.Goto) or local_type_names(subject):
        return
    inside = ir.Span(branch.then.span.start, branch.span.end)
    for symbol, declarator in declarators(subject).items():
        statement = parents(subject)[declarator]
        if not (isinstance(symbol.type, ir.ArrayType) and symbol.storage is ir.Storage.LOCAL) or declarator.value:
            continue
        assert isinstance(statement, ir.Declare)
        uses = mentions(subject).get(symbol, [])
        is_near = parents(subject)[statement] in ancestors(subject, branch) and statement.span < branch.span
        is_near = is_near and depth_of(subject, statement) == depth_of(subject, branch)
        is_plain = not (symbol.obscured or statement.name_declarations or why_not_edited(subject, declarator))
        is_plain = is_plain and not is_configurable(subject, ir.Span(statement.span.start, branch.span.end))
        is_fixed_length = all(is_fixed(subject, one, declarator) for one in declarator.lengths)
        is_inside = bool(uses) and all(inside.covers(one.span) for one in uses)
        if is_inside and is_near and is_plain and is_fixed_length and not _may_outlive(subject, symbol):
            yield declarator


def _declaration(subject: Subject, declarator: ir.Declarator) -> str:
    statement = parents(subject)[declarator]
    assert isinstance(statement, ir.Declare)
    specifiers = " ".join(bare_text(subject)[slice(*statement.specifiers)].split())
    return f"{specifiers} {Draft(subject).text_of(declarator)}"


def _may_outlive(subject: Subject, array: ir.Symbol) -> bool:
    """Whether a pointer to it may be used after the `if`."""
    found, root = pointers(subject), Root(RootKind.OBJECT, array)
    holders = (one for one in plain_scalars(subject) if isinstance(one.type, ir.PointerType))
    return found.escapes(root) or any(root in found.of_variable(one) for one in holders)
