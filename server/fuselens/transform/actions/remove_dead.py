"""Removes a store that nothing needs, with the loops, branches and declarations that it leaves empty.

int spare[N];
for (int i = 0; i < N; i++)     ->
  spare[i] = a[i];
return a[0];                            return a[0];
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fuselens import ir
from fuselens.analysis import motion, rounding
from fuselens.analysis.blocks import holder_of
from fuselens.analysis.configuration import is_configurable
from fuselens.analysis.context import Trait
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.calls import traits_around
from fuselens.analysis.motion.purity import is_pure, may_report_outside
from fuselens.analysis.operators import counted_loops
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.storage.dead import (
    DeadStore,
    dead_stores,
    removable_stores,
    unread_results,
    with_readers,
)
from fuselens.analysis.storage.def_use import is_constant, why_not_followed
from fuselens.analysis.storage.hosting import why_not_undeclared
from fuselens.analysis.storage.mentions import Variable, variables
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned
from fuselens.edit.draft import Draft
from fuselens.transform.offer import Offer, Rewrite, Safety
from fuselens.transform.rounding import despite

_MUST_USE = frozenset({"warn_unused_result", "nodiscard"})
_MUST_USE_IN_GLIBC = frozenset(
    {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "fopen", "freopen", "tmpfile", "system"}
    | {"fread", "fgets", "scanf", "fscanf", "ftell", "getline", "read", "write", "pipe"}
)
"""Most of them have the attribute only under `_FORTIFY_SOURCE`, which some systems turn on with `-O2`."""


def offers(subject: Subject) -> Iterator[Offer]:
    removable = removable_stores(subject)
    reporting = {store for store in dead_stores(subject) if may_report_outside(subject, store.node)}
    seen = 0
    for store in dead_stores(subject):
        title = f"Remove the dead store to `{store.variable.name}`"
        if store.store.seen_by:
            title += ", and the dead statements that read it"
        cause = "" if store in removable else "the `input` must still take its value"
        build = None if cause else partial(_remove, subject, [store])
        offer = Offer("remove-dead", Safety.QUICK_FIX, title, store.node.span, build, cause, "dead-statement", rank=5)
        # One that reads an earlier dead store goes with that one.
        offer = offer if store.reads & seen else replace(offer, join=partial(_remove_all, subject))
        seen |= store.store.seen_by
        group = with_readers(subject, [store])
        offer = replace(offer, also_fixes=tuple((offer.code, one.node.span) for one in group if one is not store))
        offer = despite(subject, rounding.of_removing(subject, [one.node for one in group]), offer)
        loses_errors = not reporting.isdisjoint(group)
        yield offer.assuming(["no code out of sight reads the errno that it may set"] if loses_errors else [])
    for assignment in unread_results(subject):
        title = f"Remove the dead store to `{ir.excerpt(subject.function, assignment.target.span)}`, and keep the call"
        build = partial(_keep_call, subject, assignment)
        yield Offer("remove-dead", Safety.REFACTORING, title, assignment.span, build, variant="keep")


def _keep_call(subject: Subject, assignment: ir.Assign) -> Rewrite:
    draft = Draft(subject)
    draft.keep_only(assignment, assignment.value)
    return Rewrite.of(draft)


def _remove_all(subject: Subject, chosen: Sequence[Offer]) -> Rewrite:
    places = {offer.span for offer in chosen}
    stores = [store for store in dead_stores(subject) if store.node.span in places]
    if rounding.of_removing(subject, [one.node for one in with_readers(subject, stores)]):
        raise Refused("without all of them a compiler may round differently")
    return _remove(subject, stores)


def _remove(subject: Subject, stores: list[DeadStore]) -> Rewrite:
    group = with_readers(subject, stores)
    doomed: set[ir.Node] = {dead.node for dead in group}
    holders = {holder for node in doomed for holder in ancestors(subject, node) if _may_go_once_empty(subject, holder)}
    while True:  # A loop that goes frees its index, whose declaration may be the last thing in a branch.
        unused, size = _undeclared(subject, doomed), len(doomed)
        declarations = (one for one in nodes_of(subject, ir.Declare) if one.declarators)
        gone = doomed | {one for one in declarations if unused.issuperset(one.declarators)}
        for holder in sorted(holders - doomed, key=lambda holder: holder.span.end - holder.span.start):
            if isinstance(holder, ir.Stmt) and _is_emptied(subject, holder, gone):
                doomed.add(holder)
                gone.add(holder)
        if len(doomed) == size:
            break
    draft = Draft(subject)
    for node in doomed | unused:
        if isinstance(node, ir.Declarator) and node not in unused:
            draft.drop_initialiser(node)
        elif isinstance(node, ir.Stmt | ir.Declarator):
            draft.remove([node])
    for branch in {holder for node in doomed for holder in ancestors(subject, node)[1:2]} - doomed:
        alternative = branch.otherwise.statements if isinstance(branch, ir.If) and branch.otherwise else []
        if isinstance(branch, ir.If) and alternative and doomed.issuperset(alternative):
            draft.remove_else(branch)
    for declaration in _left_for_an_effect(subject, doomed):
        draft.keep_initialiser(declaration)
    return Rewrite.of(draft)


def _left_for_an_effect(subject: Subject, doomed: set[ir.Node]) -> Iterator[ir.Declare]:
    """Each `int k = next();` whose `k` only the removed code names. A compiler would warn of that variable."""
    if Trait.READS_FLAGS in traits_around(subject):  # The conversion to the variable's type may raise one.
        return
    for variable in variables(subject).values() if not _is_pseudocode(subject) else ():
        declarator = variable.declarator
        if not (declarator and declarator.value and variable.mentions) or _is_still_named(subject, variable, doomed):
            continue
        declaration = parents(subject)[declarator]
        if not isinstance(declaration, ir.Declare) or declaration.declarators[1:] or declarator in doomed:
            continue
        if declarator.lengths or is_pure(subject, declarator) or not _may_stand_alone(declarator.value):
            continue
        # In another configuration an empty macro may be an attribute, such as `cleanup`.
        if variable.symbol.attributes or any(map(declaration.span.covers, subject.function.empty_macros)):
            continue
        is_plain = not (why_not_followed(subject, variable) or why_not_undeclared(subject, variable))
        if is_plain and _has_room_for_a_statement(subject, declaration):
            yield declaration


def _may_stand_alone(value: ir.Expr) -> bool:
    """gcc warns of some unused results even under a cast to `void`."""
    callees = [call.function for call in ir.find(ir.Call, value) if call.function]
    if any(callee.attributes & _MUST_USE or callee.name in _MUST_USE_IN_GLIBC for callee in callees):
        return False
    return value.origin is ir.Origin.WRITTEN and not isinstance(value, ir.Initialiser)


def _has_room_for_a_statement(subject: Subject, declaration: ir.Declare) -> bool:
    """C89 allows no declaration after a statement, and another configuration may add one."""
    block = parents(subject)[declaration]
    if not isinstance(block, ir.Block):
        return False
    if subject.function.target.standard not in range(ir.C99):
        return True
    later = block.statements[block.statements.index(declaration) + 1 :]
    rest = ir.Span(declaration.span.end, block.span.end)
    return not (any(isinstance(one, ir.Declare) for one in later) or is_configurable(subject, rest))


def _is_still_named(subject: Subject, variable: Variable, doomed: set[ir.Node]) -> bool:
    return any(doomed.isdisjoint(ancestors(subject, mention.name)) for mention in variable.mentions)


def _may_go_once_empty(subject: Subject, holder: ir.Node) -> bool:
    is_inner_block = isinstance(holder, ir.Block) and isinstance(parents(subject).get(holder), ir.Block)
    return isinstance(holder, ir.If | ir.For) or is_inner_block


def _is_emptied(subject: Subject, holder: ir.Stmt, doomed: set[ir.Node]) -> bool:
    parts = [holder] if isinstance(holder, ir.Block) else ir.children(holder)
    bodies = [part for part in parts if isinstance(part, ir.Block)]
    if not all(doomed.issuperset(body.statements) for body in bodies):
        return False
    indices: set[ir.Symbol] = set()
    if isinstance(holder, ir.For):
        indices.update(*(assigned(subject, part) for part in (holder.init, holder.test, holder.step) if part))
        if holder not in counted_loops(subject) or any(liveness(subject).after(holder, index) for index in indices):
            return False
    elif _is_pseudocode(subject):
        owner = holder_of(subject, holder)
        if isinstance(owner, ir.If) and owner.span.end == holder.span.end:
            return False  # An `else if` shares its `end if` with the `if` before it.
    return not outcome(lambda: motion.require_deletable_once_empty(subject, holder, indices))


def _is_pseudocode(subject: Subject) -> bool:
    return subject.function.language is ir.Language.PSEUDOCODE


def _undeclared(subject: Subject, doomed: set[ir.Node]) -> set[ir.Node]:
    """Returns the declarators of the variables that only the removed code names."""
    found: set[ir.Node] = set()
    for variable in variables(subject).values() if not _is_pseudocode(subject) else ():
        declarator = variable.declarator
        if declarator is None:
            continue
        # An array's initialiser is never a dead store of its own, so nothing else would remove it.
        is_bare = not declarator.value or (variable.is_array and is_constant(declarator.value))
        if not (declarator in doomed or (variable.mentions and is_bare)):
            continue
        if why_not_followed(subject, variable) or why_not_undeclared(subject, variable):
            continue
        is_idle = (declarator in doomed and not declarator.lengths) or is_pure(subject, declarator)
        if is_idle and not _is_still_named(subject, variable, doomed):
            found.add(declarator)
    return found
