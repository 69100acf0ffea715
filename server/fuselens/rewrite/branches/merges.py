"""Splits the merge before a statement, by copying the statement into each flow that meets there."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.gotos import arrivals, enclosing
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.branches.change import Change, Draft, append, offer
from fuselens.rewrite.branches.survey import Holds, Survey, has_test, is_written, only, survey
from fuselens.rewrite.draft import tree as t
from fuselens.rewrite.draft.written import always_leaves, truth
from fuselens.rewrite.offer import Offer


def splits(subject: Subject, name: str, is_wanted: Callable[[ir.Stmt], bool]) -> Iterator[Offer]:
    facts = survey(subject)
    for statement in statements(subject):
        merge = facts.neighbour(statement, -1)
        if not isinstance(merge, ir.If | ir.Loop | ir.Label) or not is_wanted(statement):
            continue
        if isinstance(merge, ir.If) and is_written(merge) and len(outlets := _outlets(merge)) > 1:
            place, plan = "into each branch above", partial(_into_branches, facts, statement, outlets)
        elif isinstance(merge, ir.Loop) and len(exits := facts.exits_of(merge)) + has_test(merge) > 1:
            place, plan = "to each exit of the loop", partial(_to_exits, facts, statement, merge, exits)
        elif isinstance(merge, ir.Label) and (gotos := arrivals(subject).get(merge)):
            place, plan = f"to each jump to `{merge.name}`", partial(_to_jumps, facts, statement, merge, gotos)
        else:
            continue
        span = facts.header(statement) if isinstance(statement, ir.If) else statement.span
        yield offer(subject, name, f"Copy {facts.quote(statement)} {place}", span, plan)


def _outlets(test: ir.If) -> list[tuple[ir.If, bool]]:
    """The branches of an `if` and its `else if`s that control comes out of: each one's test, and if it is `then`."""
    outlets = []
    while True:
        outlets += [] if always_leaves(test.then) else [(test, True)]
        link = only(test.otherwise)
        if not (isinstance(link, ir.If) and is_written(link) and test.otherwise and not test.otherwise.braced):
            return outlets if always_leaves(test.otherwise) else [*outlets, (test, False)]
        test = link


def _into_branches(facts: Survey, statement: ir.Stmt, outlets: list[tuple[ir.If, bool]]) -> Change:
    facts.require_copyable(statement)
    blocks = [block for test, is_then in outlets if (block := test.then if is_then else test.otherwise)]
    facts.require_same_names([statement], blocks)
    facts.require_no_restrict(statement, blocks)

    def make(draft: Draft) -> None:
        original = draft.take(statement)
        for test, is_then in outlets:
            item = draft.item(test, t.If)
            append(item.then if is_then else item.otherwise, original)
            original = t.cloned(t.code(original))

    return Change(make, [test for test, _ in outlets], [statement], facts.size(statement) * (len(outlets) - 1))


def _blocks_between(facts: Survey, one: ir.Stmt, other: ir.Stmt) -> list[ir.Stmt]:
    """The blocks and loops that hold just one of two statements."""
    first, second = (enclosing(facts.subject, statement) for statement in (one, other))
    return [*(block for block in first if block not in second), *(block for block in second if block not in first)]


def _require_portable(facts: Survey, statement: ir.Stmt, sites: list[ir.Stmt]) -> None:
    facts.require_copyable(statement)
    if facts.holds(Holds.EXIT, statement):
        raise Refused("a `break` or `continue` in the copy would belong to another loop")
    for site in sites:
        if not isinstance(site, ir.Break | ir.Goto) or site.origin is not ir.Origin.WRITTEN:
            raise Refused(f"{facts.quote(site)} hides a jump", site.span)
    blocks = list(dict.fromkeys(block for site in sites for block in _blocks_between(facts, site, statement)))
    facts.require_same_names([statement], blocks)
    facts.require_no_restrict(statement, blocks)


def _to_exits(facts: Survey, statement: ir.Stmt, loop: ir.Loop, breaks: list[ir.Stmt]) -> Change:
    _require_portable(facts, statement, breaks)
    if has_test(loop):
        facts.require_movable_test(loop)
    elif not truth(loop.test):
        raise Refused("the loop can also end at its test")

    def make(draft: Draft) -> None:
        original = draft.take(statement)
        sites: list[ir.Stmt | t.Item] = [*breaks, *(draft.expose_test(loop).then.items if has_test(loop) else ())]
        _copy_to(draft, sites, original, statement)

    added = _growth(facts, statement, len(breaks) + has_test(loop)) + 2 * has_test(loop) - facts.size(statement)
    return Change(make, [loop], [statement, *breaks], added)


def _copy_to(draft: Draft, sites: Sequence[ir.Stmt | t.Item], original: list[t.Item], statement: ir.Stmt) -> None:
    """Before each jump, or in its place if control would not come to it. The first copy keeps the comments."""
    for site in sites:
        draft.put_before(site, original)
        original = t.cloned(t.code(original))
        if always_leaves(statement):
            draft.remove(site)


def _growth(facts: Survey, statement: ir.Stmt, sites: int) -> int:
    return (facts.size(statement) - always_leaves(statement)) * sites


def _to_jumps(facts: Survey, statement: ir.Stmt, label: ir.Label, gotos: list[ir.Goto]) -> Change:
    if facts.may_hide_jumps or facts.has_directives:
        raise Refused(f"there may be jumps to `{label.name}` that are not in sight")
    _require_portable(facts, statement, [*gotos])
    block = facts.block_of(label)
    assert block
    starts = [part.span.start for part in (label, *gotos)]
    between = ir.Span(min(starts), max(starts))
    facts.require_undeclared([statement], [each for each in facts.declarations(block) if between.covers(each.span)])
    for goto in gotos:
        if statement.span.covers(goto.span):
            raise Refused(f"{facts.quote(statement)} cannot stand at {facts.quote(goto)}", goto.span)
        if block not in enclosing(facts.subject, goto):
            raise Refused(f"{facts.quote(goto)} jumps into a block", goto.span)
    previous = facts.neighbour(label, -1)
    stays = not always_leaves(previous)

    def make(draft: Draft) -> None:
        _copy_to(draft, [*[label] * stays, *gotos], draft.take(statement), statement)
        if always_leaves(statement) and not stays:
            draft.remove(label)

    following = facts.neighbour(statement, 1)
    touched = [statement, label, *gotos, *([following] if following else [])]
    return Change(make, [], touched, _growth(facts, statement, len(gotos)) - facts.size(statement) * (not stays))
