"""Arrays whose shapes do not fit each other, such as a matrix and a vector, share as the members of a union."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from fuselens import ir
from fuselens.analysis.storage import hosting
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.storage.shapes import lengths
from fuselens.analysis.storage.webs import webs
from fuselens.analysis.subject import Subject


def unions(
    subject: Subject, arrays: Sequence[Variable], rivals: Mapping[Variable, Collection[Variable]]
) -> Iterator[list[Variable]]:
    """Groups of arrays that are never live together. `arrays` are of one kind, and each group keeps their order."""
    groups: list[list[Variable]] = []
    for array in (one for one in arrays if _can_be_a_member(subject, one)):
        for group in groups:
            is_apart = all(other not in rivals[array] and other.name != array.name for other in group)
            if is_apart and _shape(subject, array) != _shape(subject, group[0]) and place_of(subject, [*group, array]):
                group.append(array)
                break
        else:
            groups.append([array])
    return (group for group in groups if len(group) > 1)


def _shape(subject: Subject, array: Variable) -> list[object]:
    return [length.value for length in lengths(subject, array)[1:]]


def _can_be_a_member(subject: Subject, array: Variable) -> bool:
    """Its declaration must be one that can be written anywhere in the function."""
    own = lengths(subject, array)
    return (
        array.declarator is not None
        and isinstance(array.block, ir.Block)
        and not array.symbol.attributes
        and bool(re.fullmatch(r"[\w ]+", ir.element_type(array.symbol.type).spelling))
        and all(length.written for length in own)
    )


def place_of(subject: Subject, members: Sequence[Variable]) -> Variable | None:
    """The member before whose declaration the union can stand, to be in reach of all."""
    first = min(members, key=lambda member: member.span)
    for member in (one for one in members if one is not first):
        is_in_reach = first.block in hosting.blocks_around(subject, member)
        if not (
            is_in_reach and all(hosting.is_declared_before(subject, first, web) for web in webs(subject).of[member])
        ):
            return None
    return first
