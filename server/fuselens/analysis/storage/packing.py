"""Weighted colouring for arrays: the largest get cells of their own, and the others go into those, side by side."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.lengths import lengths_of
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.storage import hosting
from fuselens.analysis.storage.addresses import is_addressed
from fuselens.analysis.storage.cells import working_storage
from fuselens.analysis.storage.clearing import cleared_before, is_cleared
from fuselens.analysis.storage.colouring import cheapest, heaviest_clique
from fuselens.analysis.storage.mentions import Mention, Purpose, Variable, variables
from fuselens.analysis.storage.shapes import ONE, Length, is_only_meaning, lengths, never_negative, weight
from fuselens.analysis.storage.unions import place_of, unions
from fuselens.analysis.storage.webs import incompatible, webs
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.usage import uses

_MOST_UNRELATED_LENGTHS = 3
_PATIENCE = 3000


@dataclass(frozen=True)
class Lodging:
    host: Variable
    below: tuple[Variable, ...] = ()
    """The arrays that lie before it in the host."""
    stretches: bool = False
    """It fits only while the size macros keep their order, so the host is declared with the greater length."""


@dataclass(frozen=True)
class Cell:
    host: Variable
    guests: dict[Variable, Lodging]
    anchor: Variable
    """The member in whose place the host is declared."""
    is_union: bool = False
    """Each keeps its name and its shape, as a member of a union. The host is the largest."""

    @property
    def members(self) -> list[Variable]:
        return sorted([self.host, *self.guests], key=lambda member: member.span)


Rivals = Mapping[Variable, set[Variable]]


@fact
def shareable_arrays(subject: Subject) -> list[list[Variable]]:
    """The arrays that may share storage, in one list for each kind, largest first."""
    kinds: dict[Hashable, list[Variable]] = defaultdict(list)
    for variable in working_storage(subject):
        if variable.is_array and not hosting.why_kept_apart(subject, variable):
            kinds[hosting.kind(subject, variable)].append(variable)

    def priority(array: Variable) -> tuple[int, bool, int, bool]:
        depth = len(hosting.blocks_around(subject, array))
        return -weight(subject, array), not why_not_a_guest(subject, array), depth, bool(waits(subject, array))

    return [sorted(arrays, key=priority) for arrays in kinds.values()]


@fact
def array_rivals(subject: Subject) -> dict[Variable, set[Variable]]:
    arrays = [array for kind in shareable_arrays(subject) for array in kind]
    own, rivals = webs(subject).of, incompatible(subject)
    return {array: {rival.variable for web in own[array] for rival in rivals[web]} for array in arrays}


@fact
def array_cells(subject: Subject) -> list[Cell]:
    """The cells that hold more than one array."""
    if sum(variable.is_array for variable in working_storage(subject)) < 2:
        return []
    return pack(subject, array_rivals(subject))


def pack(subject: Subject, rivals: Rivals) -> list[Cell]:
    cells = []
    for arrays in shareable_arrays(subject):
        if all(other in rivals[array] for array, other in combinations(arrays, 2)):
            continue
        floor = heaviest_clique({array: weight(subject, array) for array in arrays}, rivals)
        placed, _ = cheapest(arrays, _Packer(subject, rivals).choices, floor, _PATIENCE // len(arrays))
        for host in arrays:
            if guests := {guest: at for guest, at in placed.items() if at.host is host and guest is not host}:
                anchor = _anchor(subject, host, list(guests))
                assert anchor
                cells.append(Cell(host, guests, anchor))
        sharing = {member for cell in cells for member in cell.members}
        alone = [array for array in arrays if array not in sharing and not why_not_a_guest(subject, array)]
        for host, *others in unions(subject, alone, rivals):
            anchor = place_of(subject, [host, *others])
            assert anchor
            cells.append(Cell(host, dict.fromkeys(others, Lodging(host)), anchor, is_union=True))
    return sorted(cells, key=lambda cell: cell.members[0].span)


class _Packer:
    def __init__(self, subject: Subject, rivals: Rivals) -> None:
        self._subject, self._rivals = subject, rivals

    def choices(self, array: Variable, placed: Mapping[Variable, Lodging], _: int) -> Iterator[tuple[Lodging, int]]:
        subject = self._subject
        hosts = [host for host, at in placed.items() if at.host is host and host not in self._rivals[array]]
        stretched = []
        for host in hosts if not why_not_a_guest(subject, array) else ():
            guests = {guest: at for guest, at in placed.items() if at.host is host and guest is not host}
            if _rows_fit(subject, array, host) and _anchor(subject, host, [*guests, array]):
                for placement in self._placements(array, host, guests):
                    if placement.stretches:
                        stretched.append(placement)
                    else:
                        yield placement, 0
        yield from ((placement, 0) for placement in stretched)
        yield Lodging(array), weight(subject, array)

    def _placements(self, array: Variable, host: Variable, guests: Mapping[Variable, Lodging]) -> Iterator[Lodging]:
        subject = self._subject
        neighbours = {guest: at for guest, at in guests.items() if guest in self._rivals[array]}
        room = [host, *(guest for guest, at in guests.items() if at.stretches)]
        if len(room) > 1 and _is_measured(array, 0):
            return
        # Another guest's variable length says nothing here: its declaration may not run.
        others = (each for guest in {*neighbours, *room} for each in lengths(subject, guest) if each.constant)
        valid = frozenset(length.value for length in (*lengths(subject, array), *lengths(subject, host), *others))

        def extent(members: Iterable[Variable]) -> Poly:
            return sum((rows(subject, member, host).value for member in members), ZERO)

        def in_order(low: Poly, high: Poly) -> bool:
            return never_negative(subject, high - low, valid)

        for below in [(), *((*at.below, guest) for guest, at in neighbours.items())]:
            start, end = extent(below), extent((*below, array))
            if below and not _can_offset(subject, array, host, below):
                continue
            if not all(
                in_order(end, extent(at.below)) or in_order(extent((*at.below, guest)), start)
                for guest, at in neighbours.items()
            ):
                continue
            if any(in_order(end, extent([member])) for member in room):
                yield Lodging(host, below)
            elif not below and len(room) < _MOST_UNRELATED_LENGTHS and _can_stretch(subject, host, [array, *guests]):
                yield Lodging(host, stretches=True)


def rows(subject: Subject, array: Variable, host: Variable) -> Length:
    """How much of the host's outermost dimension the array takes."""
    own = lengths(subject, array)
    return own[0] if len(own) == len(lengths(subject, host)) else ONE


@fact
def why_not_a_guest(subject: Subject, array: Variable) -> str:
    if cause := hosting.why_not_renamed(subject, array.mentions) or hosting.why_not_undeclared(subject, array):
        return cause
    if declarator := array.declarator:
        if any(uses(subject, length).writes or any(ir.find(ir.Call, length)) for length in declarator.lengths):
            return f"the length of `{array.name}` has side effects"
        if needs_its_initialiser(subject, array) and not is_cleared(subject, array):
            return f"`{array.name}` has an initialiser"
    return ""


def needs_its_initialiser(subject: Subject, array: Variable) -> bool:
    return any(web.is_declared for web in webs(subject).of.get(array, ()))


def waits(subject: Subject, array: Variable) -> ir.Stmt | None:
    """The statement before which it is cleared once it shares, if that is not where it is declared."""
    return cleared_before(subject, array) if needs_its_initialiser(subject, array) else None


def _depth(mention: Mention) -> int:
    """How many subscripts follow the name."""
    return len(lengths_of(mention.name.type)) - len(lengths_of(mention.place.type))


def _is_measured(array: Variable, dimension: int) -> bool:
    """Whether a `sizeof`, or the type of `&a`, depends on the length of this dimension."""
    return any(
        _depth(mention) <= dimension and mention.purpose in (Purpose.MEASURE, Purpose.ADDRESS)
        for mention in array.mentions
    )


@fact
def _rows_fit(subject: Subject, array: Variable, host: Variable) -> bool:
    """Whether the host's inner dimensions suit the array.

    Each must be long enough, and equal to the array's wherever the program could tell.
    """
    own, room = lengths(subject, array), lengths(subject, host)
    if len(own) > len(room):
        return False
    valid = frozenset(length.value for length in (*own, *room))
    addressed = is_addressed(array)
    for dimension, (length, space) in enumerate(zip(own, room[-len(own) :], strict=True)):
        if length.value == space.value:
            continue
        if _is_measured(array, dimension) or (addressed and dimension):
            return False
        if (dimension or len(own) < len(room)) and not never_negative(subject, space.value - length.value, valid):
            return False
    return True


def _can_offset(subject: Subject, array: Variable, host: Variable, below: Sequence[Variable]) -> bool:
    if any(rows(subject, other, host) is not ONE and not rows(subject, other, host).written for other in below):
        return False
    if subject.function.language is ir.Language.PSEUDOCODE or _is_measured(array, 0):
        return False
    return all(_can_shift(subject, mention.name) for mention in array.mentions)


def _can_shift(subject: Subject, name: ir.Name) -> bool:
    """Whether an offset can be added to its first subscript: there is none, or it is typed out after the name."""
    element = parents(subject)[name]
    return not (isinstance(element, ir.Index) and element.base is name) or (
        element.origin in (ir.Origin.WRITTEN, ir.Origin.ARGUMENT)
        and element.index.origin is not ir.Origin.HIDDEN
        and name.span.end <= element.index.span.start
    )


def _can_stretch(subject: Subject, host: Variable, guests: Sequence[Variable]) -> bool:
    compared = [lengths(subject, host)[0].written, rows(subject, guests[0], host).written]
    return (
        all(length and not any(ir.find(ir.Conditional, length)) for length in compared)
        and not (host.initialised or hosting.why_not_undeclared(subject, host))
        and not any(_is_measured(member, 0) for member in (host, *guests))
        and not _may_swell(subject, host, guests[0])
    )


def _may_swell(subject: Subject, host: Variable, guest: Variable) -> bool:
    """Whether stretching the host to the guest's length could make the frame larger.

    The host's rows may be wider, or a compiler may already overlay the guest with the arrays of another block.
    """
    ours, theirs = ([length.value for length in lengths(subject, one)[1:]] for one in (host, guest))
    if ours != theirs:
        return True
    if guest.block is host.block or not host.symbol.automatic:
        return False
    around = hosting.blocks_around(subject, guest)
    others = (one for one in variables(subject).values() if one.is_array and one.symbol.automatic and one.declarator)
    return any(one.block not in around and guest.block not in hosting.blocks_around(subject, one) for one in others)


def _anchor(subject: Subject, host: Variable, guests: Sequence[Variable]) -> Variable | None:
    """The member in whose place the host can be declared, to be visible to all.

    The host never moves out of its block, since that could cost memory.
    """
    if subject.function.language is ir.Language.PSEUDOCODE:
        return host
    if not all(_is_in_reach(subject, host, guest) for guest in guests):
        return None
    if all(_is_declared_for(subject, host, guest) for guest in guests):
        return host
    first = min((member for member in (host, *guests) if member.block is host.block), key=lambda member: member.span)
    movable = (
        not (host.initialised or needs_its_initialiser(subject, first) or hosting.why_not_undeclared(subject, host))
        and is_only_meaning(subject, host.symbol)
        and all(length.written for length in lengths(subject, host))
        and first.declarator
        and len(first.declarator.lengths) == len(lengths(subject, first))  # No typedef supplies a dimension.
    )
    return first if movable and all(_is_declared_for(subject, first, member) for member in (host, *guests)) else None


@fact
def _is_in_reach(subject: Subject, host: Variable, guest: Variable) -> bool:
    return host.block in hosting.blocks_around(subject, guest) and not any(
        hosting.is_hidden(subject, host, web) for web in webs(subject).of[guest]
    )


@fact
def _is_declared_for(subject: Subject, host: Variable, guest: Variable) -> bool:
    return all(hosting.is_declared_before(subject, host, web) for web in webs(subject).of[guest])
