"""What a call of a function may do, from its digest and the summaries of its callees."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from fuselens.analysis.context import (
    ANY_COUNT,
    LARGE_STACK,
    READS_ANYTHING,
    TYPED,
    WRITES_ANYTHING,
    Count,
    Effect,
    Failure,
    Store,
    Summary,
    Surely,
    Trait,
)
from fuselens.analysis.digests import CallSite, Digest, OutsideAccess, Sketched, Source
from fuselens.analysis.memory.calls import positions, touched
from fuselens.analysis.memory.library import ANY_STREAM, WRITES_WORLD, advances
from fuselens.analysis.sketch import LARGEST_SKETCH

Callees = Mapping[str, Summary]
_REMEMBERED = 6
"""Linking summarises a function in several rounds, and does so again for each file that reaches it."""
_LARGEST_FACTOR = 1 << 24
"""A limit on the factor of a count of bytes, which a recursive call could otherwise multiply for ever."""


def summarise(one: Digest, callees: Callees) -> Summary:
    found = next((summary for given, summary in one.latest if given == callees), None)
    if found is None:
        found = _summary(one, callees)
        one.latest[:] = [(callees, found), *one.latest[: _REMEMBERED - 1]]
    return found


def allocates(one: Digest, callees: Callees) -> bool:
    fresh = all(_is_fresh(source, callees) for source in one.returned)
    return bool(one.returned) and fresh and one.returned.isdisjoint(_kept(one, callees))


def _is_fresh(source: Source, callees: Callees) -> bool:
    return source.kind == "result" and callees[source.name].allocates


def _kept(one: Digest, callees: Callees) -> set[Source]:
    kept = set(one.escaped)
    for site in one.calls:
        for position in callees[site.callee].captures:
            kept.update(*(site.arguments[at].sources for at in positions(position, len(site.arguments))))
    return kept


def _effects_on(source: Source, effect: Effect | OutsideAccess, callees: Callees) -> Iterator[Effect]:
    if source.kind in ("parameter", "global"):
        place = source.kind, source.number, source.name
        count = effect.extent if source.kind == "parameter" else TYPED
        yield Effect(effect.writes, *place, effect.alias_class, effect.single, count)
    elif source.kind != "local" and not _is_fresh(source, callees):
        yield Effect(effect.writes, "memory", alias_class=effect.alias_class)


def _count_at(site: CallSite, count: Count) -> Count:
    """A callee's count of bytes, in terms of the caller's own parameters."""
    if count.parameter < 0:
        return count
    given = site.arguments[count.parameter].extent if count.parameter < len(site.arguments) else ANY_COUNT
    factor = given.factor * count.factor
    return Count(given.parameter, factor) if 0 < factor < _LARGEST_FACTOR else ANY_COUNT


def _streams(one: Digest, callees: Callees) -> frozenset[int]:
    return frozenset(
        at if at < 0 else site.arguments[at].stream if at < len(site.arguments) else ANY_STREAM
        for site in one.calls
        for at in callees[site.callee].streams
    )


def _traits(one: Digest, callees: Callees) -> Trait:
    found = Trait.NONE
    for traits in {summary.traits for summary in callees.values()}:
        found |= traits
    readers = (
        [name for name, s in callees.items() if Trait.READS_ERRNO in s.traits] if Trait.READS_ERRNO in found else []
    )
    found = found & ~Trait.READS_ERRNO | one.known.traits
    if Trait.USES_ERRNO in found and any(-1 in s.sees and (s.reads or s.callee in readers) for s in one.sightings):
        found |= Trait.READS_ERRNO
    return found


def _surely(one: Digest, callees: Callees) -> Surely:
    found = Surely.NONE
    for site in (site for site in one.calls if site.callee in one.sure_calls):
        callee = callees[site.callee]
        found |= callee.surely | (Surely.ENDS if "noreturn" in site.attributes else Surely.NONE)
        is_action = advances(site.callee) and callee.returns and not (callee.timed or site.callee.startswith("omp_"))
        found |= Surely.ACTS if is_action and "library" in site.attributes else Surely.NONE
    return found


def _sure_stores(one: Digest, callees: Callees) -> frozenset[Store]:
    found = set(one.known.sure_stores)
    for name in (name for name in one.sure_calls if callees[name].sure_stores):
        # It is not known which of the calls is the sure one.
        sites = [site for site in one.calls if site.callee == name]
        found |= set.intersection(*({*_stores_at(site, callees[name].sure_stores)} for site in sites))
    return frozenset(found)


def _stores_at(site: CallSite, stores: Iterable[Store]) -> Iterator[Store]:
    for store in stores:
        if store.name:
            yield store
        elif store.parameter < len(site.arguments) and (argument := site.arguments[store.parameter]).unmoved:
            yield from (store._replace(parameter=s.number) for s in argument.sources if s.kind == "parameter")


def _is_loud(part: Summary) -> bool:
    return not part.returns or WRITES_WORLD in part.effects


def _failures(one: Digest, callees: Callees) -> Failure:
    found = one.known.failures
    if _is_loud(one.known) and not found:
        return Failure.NONE
    ending = {s.callee for s in one.calls if "noreturn" in s.attributes or Surely.ENDS in callees[s.callee].surely}
    for site in one.calls:
        callee = callees[site.callee]
        if site.callee in ending or site.followed_by in ending:
            found |= Failure.EXIT
        elif callee.failures:
            found |= callee.failures
        elif _is_loud(callee) or READS_ANYTHING in callee.effects:  # Such a read would pass for that of `exit`.
            return Failure.NONE
    return found


def _passed_on(site: CallSite, effects: Iterable[Effect], callees: Callees) -> Iterator[Effect]:
    """Some of a callee's effects, as effects of its caller."""
    for effect in effects:
        if effect.root != "parameter":
            yield effect
            continue
        for argument in (site.arguments[at] for at in touched(callees[site.callee], effect, len(site.arguments))):
            count = _count_at(site, effect.extent) if argument.unmoved or effect.extent == TYPED else ANY_COUNT
            moved = replace(effect, single=effect.single and argument.unmoved, extent=count)
            for source in argument.sources:
                yield from _effects_on(source, moved, callees)


def _effects(one: Digest, callees: Callees) -> frozenset[Effect]:
    effects = set(one.known.effects)
    for use in one.uses:
        effects.update(_effects_on(use.source, use, callees))
    for site in one.calls:
        effects.update(_passed_on(site, callees[site.callee].effects, callees))
    if WRITES_ANYTHING in effects:
        return frozenset(effect for effect in effects if effect.root not in ("global", "memory"))
    return frozenset(effects)


def _summary(one: Digest, callees: Callees) -> Summary:
    parts = [one.known, *callees.values()]
    captures = {source.number for source in _kept(one, callees) | one.returned if source.kind == "parameter"}
    summary = Summary(
        _effects(one, callees),
        frozenset(captures) | one.known.captures,
        returns=all(part.returns for part in parts),
        failures=_failures(one, callees),
        configured=any(part.configured for part in parts),
        volatile=any(part.volatile for part in parts),
        per_thread=any(part.per_thread for part in parts),
        synchronises=any(part.synchronises for part in parts),
        timed=any(part.timed for part in parts),
        traits=_traits(one, callees),
        streams=_streams(one, callees),
        surely=_surely(one, callees),
        sure_stores=_sure_stores(one, callees),
        stack=min(one.known.stack + max((part.stack for part in callees.values()), default=0), LARGE_STACK + 1),
    )
    # A stream may write to a buffer that the function's own run did not know of, but nothing follows a failure.
    is_bounded = WRITES_ANYTHING not in summary.effects and (summary.failures or not summary.streams)
    return _with_sketch(summary, one.sketched, callees) if one.sketched and is_bounded else summary


def _with_sketch(summary: Summary, own: Sketched, callees: Callees) -> Summary:
    """Joins the callees' sketches to the function's own. The effects stay wherever a sketch leaves something out."""
    rest = [effect for source, writes in own.left_out for effect in _effects_on(source, Effect(writes, ""), callees)]
    calls, size = [], own.sketch.size
    for call, site in zip(own.sketch.calls, own.sites, strict=True):
        callee = callees[site.callee]
        if call.repeats and not (callee.returns or callee.failures):
            return summary  # The function's run has taken the loop around it to reach its end.
        inner = callee.sketch if call.arguments is not None else None
        if inner and size + inner.size >= LARGEST_SKETCH:
            inner = None
        size += inner.size + 1 if inner else 0
        calls.append(call._replace(callee=inner))
        rest += _passed_on(site, callee.unsketched if inner else callee.effects, callees)
    objects = {(effect.writes, effect.root, effect.parameter, effect.name) for effect in rest}
    # A run follows a pointer through a variable in memory, where the effects know only that it leads somewhere.
    objects.update((writes, "memory", -1, "") for _, writes in own.left_out)
    unsketched = frozenset(
        effect
        for effect in summary.effects
        if effect.root in ("world", "anything")
        or (effect.writes, effect.root, effect.parameter, effect.name) in objects
    )
    return replace(summary, sketch=replace(own.sketch, calls=tuple(calls)), unsketched=unsketched)
