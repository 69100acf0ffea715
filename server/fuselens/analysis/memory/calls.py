"""What one call may do."""

import re
from collections.abc import Iterable
from dataclasses import replace

from fuselens import ir
from fuselens.analysis.context import Effect, Failure, Summary, Surely, Trait
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.library import ANY_STREAM, EVERY_ARGUMENT, UNKNOWN_CALL, WRITES_WORLD, declared_summary
from fuselens.analysis.memory.streams import buffer_effects, stream_of
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traits import is_errno, own_traits, prints_errno, seen_by_reads, sightings
from fuselens.analysis.tree import nodes_of

_COUNTING_FORMAT = re.compile(r"%[-+ #\d.*hlzjt]*n")
_READS_ERRNO, _WRITES_ERRNO = (Effect(writes, "global", name="errno", single=True) for writes in (False, True))
_CHANGES_ERRNO = Trait.SETS_ERRNO | Trait.MAY_FAIL


@fact
def defined_callees(subject: Subject) -> dict[str, Summary]:
    return dict(subject.context.callees)


def positions(position: int, count: int) -> Iterable[int]:
    """The arguments that a position in a summary stands for, in a call with `count` of them."""
    return range(count) if position == EVERY_ARGUMENT else [position] if position < count else []


def touched(summary: Summary, effect: Effect, count: int) -> Iterable[int]:
    """The arguments that an effect falls on. What a stream points to is the library's own."""
    found = positions(effect.parameter, count)
    return [at for at in found if at not in summary.streams] if effect.parameter == EVERY_ARGUMENT else found


def stores_a_count(call: ir.Call) -> bool:
    """Whether a call like `printf` may write through `%n`.

    A format that is not in sight may, given a pointer to a number.
    """
    texts = (argument.value for argument in call.arguments if isinstance(argument, ir.Literal))
    if formats := [text for text in texts if isinstance(text, str)]:
        return any(map(_COUNTING_FORMAT.search, formats))
    targets = (one.type.target for one in call.arguments if isinstance(one.type, ir.PointerType))
    is_printf = bool(call.function and call.function.name.endswith("printf"))
    return is_printf and any(isinstance(one, ir.IntType) and ir.fixed_bytes(one) != 1 for one in targets)


@fact
def traits_around(subject: Subject) -> Trait:
    """The traits of the function and its callees, and what its callers in sight read after it."""
    if subject.function.language is not ir.Language.C:
        return Trait.NONE
    found = own_traits(subject) | subject.context.observed
    for _, summary in subject.context.callees:
        found |= summary.traits
    return found


@fact
def summary_of(subject: Subject, call: ir.Call) -> Summary:
    summary = _summary_anywhere(subject, call)
    effects = _on_errno(subject, call, summary)
    if summary.streams:
        given = call.arguments
        streams = (
            at if at < 0 else stream_of(subject, given[at]) if given[at:] else ANY_STREAM for at in summary.streams
        )
        effects |= buffer_effects(subject.context, streams)
    return _with(summary, effects) if effects else summary


def failures_of(subject: Subject, node: ir.Node) -> Failure:
    """Those of a call that returns and has no side effects, unless one of them comes about."""
    return summary_of(subject, node).failures if isinstance(node, ir.Call) else Failure.NONE


@fact
def fatal_calls(subject: Subject, loop: ir.Loop) -> list[ir.Call]:
    """The calls of the program's own functions that never return, whether or not they are declared so."""
    calls = nodes_of(subject, ir.Call, within=loop.body)
    return [call for call in calls if Surely.ENDS in summary_of(subject, call).surely]


def calls_that_store_otherwise(subject: Subject, code: ir.Node) -> list[ir.Call]:
    """Those that, in another configuration, may change values which they leave alone in this one."""
    names = {name for name, summary in subject.context.callees if Trait.STORES_OTHERWISE in summary.traits}
    calls = nodes_of(subject, ir.Call, within=code) if names else ()
    return [call for call in calls if call.function and call.function.name in names]


def _with(summary: Summary, effects: frozenset[Effect]) -> Summary:
    return replace(summary, effects=summary.effects | effects, unsketched=summary.unsketched | effects)


def _summary_anywhere(subject: Subject, call: ir.Call) -> Summary:
    callee = call.function
    if callee is None or "weak" in callee.attributes or stores_a_count(call):
        return UNKNOWN_CALL
    defined = defined_callees(subject).get(callee.name)
    if defined and defined.returns and "noreturn" in callee.attributes:
        return _with(replace(defined, returns=False), frozenset({WRITES_WORLD}))
    return defined or declared_summary(callee.name, callee.attributes)


def _on_errno(subject: Subject, call: ir.Call, summary: Summary) -> frozenset[Effect]:
    """The call's effects on `errno`.

    A call whose error nothing in sight reads counts as a read of it: two such calls may change places, but neither may
    pass a use of `errno`.
    """
    if not traits_around(subject) & (Trait.USES_ERRNO | Trait.READS_ERRNO):
        return frozenset()
    if Trait.USES_ERRNO in summary.traits or prints_errno(call):
        return frozenset({_WRITES_ERRNO})
    if summary.traits & _CHANGES_ERRNO:
        return frozenset({_WRITES_ERRNO if call in _reported(subject) else _READS_ERRNO})
    return frozenset()


@fact
def _reported(subject: Subject) -> set[ir.Node]:
    """The calls whose `errno` may be read."""
    found, callees = sightings(subject), defined_callees(subject)
    # A plain read is no write, so only writes keep their place beside it.
    plain = (node for node in found if is_errno(node) and not _is_described(parents(subject)[node]))
    if Trait.READS_ERRNO in subject.context.observed or any(plain):
        return set(found)
    nodes, readers = list(found), {name for name, one in callees.items() if Trait.READS_ERRNO in one.traits}
    return {nodes[at] for at in seen_by_reads(found.values(), readers)}


def _is_described(holder: ir.Node) -> bool:
    return isinstance(holder, ir.Call) and holder.function is not None and holder.function.name == "strerror"
