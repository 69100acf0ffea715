"""The writes so far, so that two loads with none between them give the same value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from fuselens import ir
from fuselens.analysis.memory.access import ANYTHING, Location, Touch
from fuselens.analysis.memory.aliasing import aliasing, share_an_object
from fuselens.analysis.memory.calls import summary_of, touched
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.memory.roots import may_be_address, pointers
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars

Value = Poly | Location | None
"""An integer, a pointer, or something that is not followed."""
_STORES = (ir.Assign, ir.Increment, ir.Declarator, ir.Call, ir.Input, ir.Opaque, ir.OpaqueExpr)


@dataclass(eq=False, slots=True)
class Update:
    """One write, or all those of a loop or a branch. `touches` is None where anything may have changed."""

    previous: Update | None
    depth: int
    touches: Sequence[Touch] | None
    place: Location | None = None
    value: Value = None
    spared: frozenset[ir.Symbol] = frozenset()
    """The variables that keep their values even where `touches` is None."""
    serial: int = field(default_factory=count().__next__)
    answers: dict[tuple[Location, str], Update] = field(default_factory=dict)

    def last_write(self, subject: Subject, place: Location, touch: Touch) -> Update:
        """The latest change that may have set `place`, or that is older than its address."""
        change, depth, key = self, place.depth, (place, touch.alias_class)
        while key not in change.answers and change.depth >= depth and not change.may_set(subject, place, touch):
            assert change.previous
            change = change.previous
        change = change.answers.get(key, change)
        if change is not self:  # That would be a reference cycle.
            self.answers[key] = change
        return change

    def may_set(self, subject: Subject, place: Location, touch: Touch) -> bool:
        if self.touches is None:
            return place.region.variable not in self.spared
        if self.place and self.place.region is place.region:
            return not plainly_apart(self.place, place)
        may_overlap = aliasing(subject).may_overlap
        return any(may_overlap(written, touch) for written in self.touches)

    def is_avoidable(self, subject: Subject, place: Location, touch: Touch) -> bool:
        """Whether the change leaves `place` alone, provided that some pointers do not overlap."""
        if self.touches is None or self.depth < place.depth or (self.place and self.place.region is place.region):
            return False
        return not any(is_unavoidable(subject, written, touch) for written in self.touches)


def is_unavoidable(subject: Subject, written: Touch, touch: Touch) -> bool:
    same_member = bool(touch.member) and written.member == touch.member
    certain = written.roots == ANYTHING or same_member or share_an_object(written.roots, touch.roots)
    return certain and aliasing(subject).may_overlap(written, touch)


def plainly_apart(one: Location, other: Location) -> bool:
    for left, right in zip(one.path, other.path, strict=False):
        if left == right:
            continue
        if isinstance(left, str) or isinstance(right, str):
            return isinstance(left, str) and isinstance(right, str) and not left.startswith("|")
        if (left - right).number is not None:
            return True
    return False


@fact
def stores(subject: Subject, node: ir.Node) -> list[ir.Node]:
    """The nodes in a statement that may write."""
    return nodes_of(subject, *_STORES, within=node)


@fact
def written_by(subject: Subject, store: ir.Node) -> list[Touch]:
    """The memory that one of the `stores` may write, other than plain scalars."""
    return list(_written_by(subject, store))


def _written_by(subject: Subject, store: ir.Node) -> Iterator[Touch]:
    points, plain = pointers(subject), plain_scalars(subject)
    match store:
        case ir.Assign() | ir.Increment() | ir.Input():
            for target in store.targets if isinstance(store, ir.Input) else [store.target]:
                if not (isinstance(target, ir.Name) and target.symbol in plain):
                    yield points.touch(target)
        case ir.Declarator(symbol=symbol):
            if "cleanup" in symbol.attributes:
                yield Touch(ANYTHING)
            if symbol.automatic and symbol not in plain:
                yield points.touch(ir.Name(symbol, span=store.span, type=symbol.type))
        case ir.Call(arguments=arguments):
            yield from (points.touch(one) for one in store.may_set if getattr(one, "symbol", None) not in plain)
            summary = summary_of(subject, store)
            for effect in summary.effects:
                if effect.writes and effect.root == "parameter":
                    passed = (arguments[at] for at in touched(summary, effect, len(arguments)))
                    yield from (Touch(points.roots(p), effect.alias_class) for p in passed if may_be_address(p.type))
                elif effect.writes:
                    yield Touch(aliasing(subject).effect_roots(effect), effect.alias_class)
        case _:
            yield Touch(ANYTHING)


def written_in(subject: Subject, *parts: ir.Node) -> list[Touch]:
    return list(dict.fromkeys([touch for part in parts for touch in _written_in(subject, part)]))


@fact
def _written_in(subject: Subject, part: ir.Node) -> list[Touch]:
    """Each `if` of an `else if` chain holds all the later ones, so it builds on their answer."""
    if isinstance(part, ir.If | ir.Block):
        return written_in(subject, *ir.children(part))
    return list(dict.fromkeys(touch for store in stores(subject, part) for touch in written_by(subject, store)))
