"""Removes a store that nothing needs, with the loops, branches and declarations that it leaves empty.

int spare[N];
for (int i = 0; i < N; i++)     ->
  spare[i] = a[i];
return a[0];                            return a[0];
"""

import re
from collections.abc import Iterator
from functools import partial

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.liveness import liveness
from fuselens.analysis.operators import counted_loops
from fuselens.analysis.purity import is_pure, may_report_outside
from fuselens.analysis.storage.configuration import is_configurable
from fuselens.analysis.storage.dead import (
    DeadStore,
    dead_stores,
    removable_stores,
    stands_alone,
    unread_results,
    with_readers,
)
from fuselens.analysis.storage.hosting import why_not_undeclared
from fuselens.analysis.storage.mentions import variables
from fuselens.analysis.storage.routes import why_not_followed
from fuselens.analysis.subject import Subject
from fuselens.analysis.termination import endless
from fuselens.analysis.usage import assigned
from fuselens.rewrite.declarations import erase, remove
from fuselens.rewrite.layout import layout
from fuselens.rewrite.offer import Offer, Rewrite, Safety
from fuselens.rewrite.renaming import drop_initialiser
from fuselens.rewrite.rounding import despite

_ELSE = re.compile(r"(?i)\belse\b")


def offers(subject: Subject) -> Iterator[Offer]:
    removable = removable_stores(subject)
    reporting = {store for store in dead_stores(subject) if may_report_outside(subject, store.node)}
    for store in dead_stores(subject):
        title = f"Remove the dead store to `{store.variable.name}`"
        if store.store.images:
            title += ", and the dead statements that read it"
        cause = "" if store in removable else "the `input` must still take its value"
        build = None if cause else partial(_remove, subject, store)
        offer = Offer("remove-dead", Safety.QUICK_FIX, title, store.node.span, build, cause, "dead-statement", rank=5)
        offer = despite(
            subject, rounding.of_removing(subject, (one.node for one in with_readers(subject, store))), offer
        )
        loses_errors = reporting and not reporting.isdisjoint(with_readers(subject, store))
        yield offer.assuming(["no code out of sight reads the errno that it may set"] if loses_errors else [])
    for assignment in unread_results(subject):
        title = f"Remove the dead store to `{ir.excerpt(subject.function, assignment.target.span)}`, and keep the call"
        build = partial(_keep_call, subject, assignment)
        yield Offer("remove-dead", Safety.REFACTORING, title, assignment.span, build, variant="keep")


def _keep_call(subject: Subject, assignment: ir.Assign) -> Rewrite:
    head = erase(subject, ir.Span(assignment.span.start, assignment.value.span.start))
    return Rewrite([head, erase(subject, ir.Span(assignment.value.span.end, assignment.span.end))])


def _remove(subject: Subject, store: DeadStore) -> Rewrite:
    group = with_readers(subject, store)
    doomed: set[ir.Node] = {dead.node for dead in group}
    for dead in group:
        for holder in ancestors(subject, dead.node):
            if isinstance(holder, ir.If | ir.For) and _is_emptied(subject, holder, doomed):
                doomed.add(holder)
    unused = _undeclared(subject, doomed)
    outermost = [node for node in doomed | unused if doomed.isdisjoint(ancestors(subject, node))]
    owners = {holder for node in outermost for holder in ancestors(subject, node)[1:2] if isinstance(holder, ir.If)}
    elses = [edit for branch in owners if (edit := _without_else(subject, branch, doomed))]
    outermost = [node for node in outermost if not any(edit.span.covers(node.span) for edit in elses)]
    staying = [node for node in outermost if isinstance(node, ir.Declarator) and node not in unused]
    going = [node for node in outermost if isinstance(node, ir.Stmt | ir.Declarator) and node not in staying]
    return Rewrite([*remove(subject, going), *elses, *(drop_initialiser(subject, one) for one in staying)])


def _without_else(subject: Subject, branch: ir.If, doomed: set[ir.Node]) -> ir.Edit | None:
    """Removes an `else` that would be left empty, unless the next `else` would then be this `if`'s."""
    function, then, otherwise = subject.function, branch.then, branch.otherwise
    if not (otherwise and otherwise.statements and doomed.issuperset(otherwise.statements)):
        return None
    if _is_pseudocode(subject):
        words = (ir.Span(*word.span()) for word in _ELSE.finditer(function.text, then.span.end, otherwise.span.start))
        keyword = next((word for word in words if not any(comment.covers(word) for comment in function.comments)), None)
        return keyword and layout(subject).delete(keyword)
    tail = ir.Span(then.span.end, branch.span.end)
    outer = (holder for holder in ancestors(subject, branch) if isinstance(holder, ir.If) and holder.otherwise)
    is_typed = ir.Origin.HIDDEN not in (then.origin, otherwise.origin) and not is_configurable(subject, tail)
    return erase(subject, tail) if is_typed and all(holder.then.span.end != tail.end for holder in outer) else None


def _is_emptied(subject: Subject, holder: ir.If | ir.For, doomed: set[ir.Node]) -> bool:
    bodies = [child for child in ir.children(holder) if isinstance(child, ir.Block)]
    if not all(doomed.issuperset(body.statements) for body in bodies) or not stands_alone(subject, holder):
        return False
    if is_configurable(subject, holder.span):
        return False
    if isinstance(holder, ir.If):
        owner = parents(subject).get(parents(subject)[holder])
        continues_a_chain = isinstance(owner, ir.If) and owner.span.end == holder.span.end
        return is_pure(subject, holder.test) and not (continues_a_chain and _is_pseudocode(subject))
    header = [part for part in (holder.init, holder.test, holder.step) if part]
    indices = frozenset().union(*(assigned(subject, part) for part in header))
    return (
        holder in counted_loops(subject)
        and not endless(subject, holder)
        and not any(liveness(subject).after(holder, index) for index in indices)
        and all(is_pure(subject, part, indices) for part in header)
    )


def _is_pseudocode(subject: Subject) -> bool:
    return subject.function.language is ir.Language.PSEUDOCODE


def _undeclared(subject: Subject, doomed: set[ir.Node]) -> set[ir.Node]:
    """The declarators of the variables that only doomed code names."""
    found: set[ir.Node] = set()
    for variable in variables(subject).values() if not _is_pseudocode(subject) else ():
        declarator = variable.declarator
        if declarator is None or not (declarator in doomed or (variable.mentions and not declarator.value)):
            continue
        if why_not_followed(subject, variable) or why_not_undeclared(subject, variable):
            continue
        named_elsewhere = any(doomed.isdisjoint(ancestors(subject, mention.name)) for mention in variable.mentions)
        if not named_elsewhere and is_pure(subject, declarator):
            found.add(declarator)
    return found
