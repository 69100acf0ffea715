"""The ways in which two accesses could touch the same memory."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.memory import rows
from fuselens.analysis.memory.access import Access, Assumption, Guard, Location, Region, Root, RootKind, Touch
from fuselens.analysis.memory.aliasing import aliasing, share_an_object
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.polyhedral.system import is_possible
from fuselens.analysis.subject import Subject, fact

Equations = tuple[tuple[Poly, Poly], ...]


class Meeting(NamedTuple):
    equations: Equations = ()
    """Subscripts of the one and of the other that must be equal."""
    assumption: Assumption | None = None
    """If this holds, the two do not meet in this way."""
    doubt: str = ""
    """Why it is only a possibility, if nothing can rule it out."""


def meetings(subject: Subject, one: Access, other: Access, shared: int) -> list[Meeting]:
    """The ways in which two accesses may meet.

    They share the iterations of the `shared` outermost loops, and no others.
    """
    first, second = one.location.region, other.location.region
    doubt = _vagueness(one) if one.partial else _vagueness(other) if other.partial else ""
    if first is second and first.depth <= shared:
        equations = _equations(one.location, other.location)
        return [] if equations is None else [Meeting(_with_trips(subject, equations, one, other, shared), None, doubt)]
    if (first.row or second.row) and (by_rows := _in_rows(subject, one, other, shared, doubt)) is not None:
        return by_rows
    if first.renewed and second.renewed and first.roots == second.roots and min(first.depth, second.depth) > shared:
        return []
    if not aliasing(subject).may_overlap(one.touch, other.touch):
        # A store may change the type of allocated memory, so types do not part two views of one pointer.
        retyped = first.whole is second.whole and not (one.touch.member and other.touch.member)
        return [Meeting(doubt=f"{_both(first, second)} lead into the same object")] if retyped else []
    if _promised_apart(subject, one, other, shared) or _promised_apart(subject, other, one, shared):
        return []
    nameless = next((access for access in (one, other) if _is_nameless(access.location.region)), None)
    if nameless:
        return [Meeting(doubt=_vagueness(nameless))]
    if share_an_object(first.roots, second.roots):
        return [Meeting(doubt=f"{_both(first, second)} lead into the same object")]
    slots = _row_equations(first, second, shared)
    if slots is None and first.name != second.name:
        names = " and ".join(
            f"`{name}`" for name in sorted(region.name or "a call's result" for region in (first, second))
        )
        return [Meeting(assumption=Assumption(f"{names} do not overlap", frozenset({first, second})))]
    if not slots or all(left == right and left.depth <= shared for left, right in slots):
        return [Meeting(doubt=f"the pointer `{first.name}` may change")]
    apart = Meeting(assumption=Assumption(f"the rows of `{_table(first).name}` do not overlap", of_rows=True))
    within = _equations(one.location, other.location)
    return [apart] if within is None else [Meeting(slots + within, doubt=doubt), apart]


def _in_rows(subject: Subject, one: Access, other: Access, shared: int, doubt: str) -> list[Meeting] | None:
    """The meetings of two accesses as elements of one array.

    None if they are not that, or if a pointer steps out of its row.
    """
    left, right = rows.in_array(one.location), rows.in_array(other.location)
    if left.region is not right.region or left.region.depth > shared:
        return None
    fits = rows.fit(subject, one), rows.fit(subject, other)
    if rows.Fit.OUTSIDE in fits:
        return None
    equations = _equations(left, right)
    found = [] if equations is None else [Meeting(equations, None, doubt)]
    if rows.Fit.OPEN in fits:
        found.append(Meeting(assumption=Assumption(f"pointers to rows of `{left.region.name}` stay in their rows")))
    return found


def _equations(one: Location, other: Location) -> Equations | None:
    """The subscripts that must be equal for two paths to overlap. None if they never do."""
    equations = []
    for left, right in zip(one.path, other.path, strict=False):
        if type(left) is Poly and type(right) is Poly:
            if left.number != right.number and left.number is not None and right.number is not None:
                return None
            equations.append((left, right))
        elif left != right:
            separate = isinstance(left, str) and isinstance(right, str) and not left.startswith("|")
            return None if separate else tuple(equations)
    return tuple(equations)


def _with_trips(subject: Subject, equations: Equations, one: Access, other: Access, shared: int) -> Equations:
    """A walk has the stride `max(0, n)`, which is `n` if either access is in the loop that runs `n` times."""
    known: dict[Atom, Poly] = {}
    for left, _ in equations:
        for atom in left.atoms():
            is_count = atom.operator == "max" and atom.depth <= shared and atom.operands[0] == ZERO
            if is_count and any(_is_natural(subject, atom.operands[1], end.guards) for end in (one, other)):
                known[atom] = atom.operands[1]
    if not known:
        return equations
    return tuple((left.replaced(known.get), right.replaced(known.get)) for left, right in equations)


@fact
def _is_natural(_: Subject, value: Poly, guards: tuple[Guard, ...]) -> bool:
    return not is_possible([*(guard for guard in guards if guard.operator != "or"), at_least_zero(-value - 1)])


def _row_equations(one: Region, other: Region, shared: int) -> Equations | None:
    """The equations under which two pointers were loaded from the same slot of one table. None if they never are."""
    if one is other and one.depth <= shared:
        return ()
    if one.loaded_from is None or other.loaded_from is None:
        return None
    table = _row_equations(one.loaded_from.region, other.loaded_from.region, shared)
    slot = _equations(one.loaded_from, other.loaded_from)
    return None if table is None or slot is None else table + slot


def _table(row: Region) -> Region:
    while row.loaded_from and row.depth:
        row = row.loaded_from.region
    return row


def _promised_apart(subject: Subject, one: Access, other: Access, shared: int) -> bool:
    """Whether `one` goes through a local `restrict` pointer on which `other`, in the same run of its block, is not
    based."""
    if not one.location.region.restricted:
        return False
    symbol, block, depth = one.location.region.restricted
    mark = Root(RootKind.RESTRICTED, symbol)
    based = mark in other.location.region.roots or pointers(subject).escapes(mark)
    return depth <= shared and block.covers(one.node.span) and block.covers(other.node.span) and not based


def _is_nameless(region: Region) -> bool:
    return region.name == "memory" and region.variable is None


def _vagueness(access: Access) -> str:
    region = access.location.region
    if _is_nameless(region) or Root(RootKind.WORLD) in region.roots:
        return f"{access.through} may read or write any memory that it can reach"
    return f"{access.through} may {'write' if access.writes else 'read'} any part of `{region.name}`"


def _both(one: Region, other: Region) -> str:
    return f"different values of `{one.name}`" if one.name == other.name else f"`{one.name}` and `{other.name}`"


class Groups(dict[tuple[Region, Touch, bool], list[Access]]):
    """Accesses by what decides whether they conflict: the region, the touch, and whether they write."""


def grouped(accesses: Iterable[Access]) -> Groups:
    groups = Groups()
    for access in accesses:
        groups.setdefault((access.location.region, access.touch, access.writes), []).append(access)
    return groups


def distinct(accesses: Iterable[Access]) -> list[Access]:
    """The first of each set of accesses that no test of dependence can tell apart."""
    found: dict[object, Access] = {}
    for one in accesses:
        key = (
            one.writes,
            one.location,
            one.touch,
            one.guards,
            one.partial,
            one.silent,
            one.nest,
            type(one.node) is ir.Call,
        )
        found.setdefault(key, one)
    return list(found.values())


def conflicting(
    subject: Subject, sources: Iterable[Access] | Groups, sinks: Iterable[Access] | Groups
) -> Iterator[tuple[Access, Access]]:
    """The pairs with a write in them that may touch the same object."""
    for group, others in conflicting_groups(subject, sources, sinks):
        yield from product(group, others)


def conflicting_groups(
    subject: Subject, sources: Iterable[Access] | Groups, sinks: Iterable[Access] | Groups
) -> Iterator[tuple[list[Access], list[Access]]]:
    may_overlap = aliasing(subject).may_overlap
    sources = sources if isinstance(sources, Groups) else grouped(sources)
    sinks = sinks if isinstance(sinks, Groups) else grouped(sinks)
    all_sinks = [(region.whole, touch, writes, group) for (region, touch, writes), group in sinks.items()]
    writing_sinks = [sink for sink in all_sinks if sink[2]]
    for (region, touch, writes), group in sources.items():
        whole = region.whole
        for other_whole, other_touch, _, others in all_sinks if writes else writing_sinks:
            if whole is other_whole or may_overlap(touch, other_touch):
                yield group, others
