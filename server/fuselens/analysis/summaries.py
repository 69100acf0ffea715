"""What a call of a function may do, from its digest and the summaries of its callees."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fuselens.analysis.context import WRITES_ANYTHING, Effect, Summary
from fuselens.analysis.digests import Digest, Source, Use
from fuselens.analysis.memory.calls import positions

Callees = Mapping[str, Summary]


def summarise(one: Digest, callees: Callees) -> Summary:
    if not one.latest or one.latest[0][0] != callees:
        one.latest[:] = [(callees, _summary(one, callees))]
    return one.latest[0][1]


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


def _effects_on(source: Source, effect: Effect | Use, callees: Callees) -> Iterator[Effect]:
    if source.kind in ("parameter", "global"):
        place = source.kind, source.number, source.name
        yield Effect(effect.writes, *place, effect.alias_class, effect.single, effect.subscripts)
    elif source.kind != "local" and not _is_fresh(source, callees):
        yield Effect(effect.writes, "memory", alias_class=effect.alias_class)


def _effects(one: Digest, callees: Callees) -> frozenset[Effect]:
    effects = set(one.known.effects)
    for use in one.uses:
        effects.update(_effects_on(use.source, use, callees))
    for site in one.calls:
        for own in callees[site.callee].effects:
            effect = replace(own, subscripts=()) if own.subscripts else own  # They name the callee's parameters.
            if effect.root != "parameter":
                effects.add(effect)
                continue
            for argument in (site.arguments[at] for at in positions(effect.parameter, len(site.arguments))):
                passed_on = replace(effect, single=effect.single and argument.unmoved)
                effects.update(*(_effects_on(source, passed_on, callees) for source in argument.sources))
    if WRITES_ANYTHING in effects:
        return frozenset(effect for effect in effects if effect.root not in ("global", "memory"))
    return frozenset(effects)


def _summary(one: Digest, callees: Callees) -> Summary:
    parts = [one.known, *callees.values()]
    captures = {source.number for source in _kept(one, callees) | one.returned if source.kind == "parameter"}
    return Summary(
        _effects(one, callees),
        frozenset(captures) | one.known.captures,
        returns=all(part.returns for part in parts),
        configured=any(part.configured for part in parts),
        volatile=any(part.volatile for part in parts),
        per_thread=any(part.per_thread for part in parts),
        synchronises=any(part.synchronises for part in parts),
        timed=any(part.timed for part in parts),
    )
