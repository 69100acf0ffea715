"""All that a loop's iterations share without depending on each other."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fuselens import ir
from fuselens.analysis.memory.access import Access, Assumption, Model, Nest
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.memory.roots import record_of
from fuselens.analysis.polyhedral.dependences import Dependence
from fuselens.analysis.reductions import Reduction, reductions
from fuselens.analysis.scratch import last_write_wins, outliving_scalars
from fuselens.analysis.sharing.selections import CHOSEN, Finding, findings, fixed_cells, flags
from fuselens.analysis.sharing.work_areas import WorkArea, by_object, work_area, work_areas
from fuselens.analysis.subject import Subject


@dataclass(frozen=True)
class SetAside:
    reductions: tuple[Reduction, ...]
    work_areas: tuple[WorkArea, ...]
    private: frozenset[ir.Symbol]
    """The private scalars that are no part of a reduction."""
    last_write: Dependence | None
    """Between two stores to one of those, of which a later reader must see the last."""

    @cached_property
    def _groups(self) -> dict[Access, Hashable]:
        groups: dict[Access, Hashable] = {
            access: one if one.operator == CHOSEN else one.operator
            for one in self.reductions
            for access in one.accesses
        }
        return groups | {access: area for area in self.work_areas for access in area.accesses}

    def excuses(self, dependence: Dependence) -> bool:
        group = self._groups.get(dependence.source)
        if group is None or group != self._groups.get(dependence.sink):
            return False
        return isinstance(group, WorkArea) or not (dependence.assumption or _is_punned(dependence))

    def excuses_all(self, accesses: Sequence[Access], nest: Nest) -> bool:
        """Whether it is plain, without a look at any pair, that it excuses each dependence among these."""
        first = accesses[0]
        group, region = self._groups.get(first), first.location.region
        if group is None or any(self._groups.get(one) != group for one in accesses):
            return False
        if isinstance(group, WorkArea):
            return True
        # Only another pointer, a row or a stride could bring an assumption.
        is_one_array = region.depth < nest.depth and not region.row
        subscripts = (part for one in accesses for part in one.location.path if isinstance(part, Poly))
        if not is_one_array or any(len(term) > 1 for part in subscripts for term in part.terms):
            return False
        kinds = {(one.location.region, *_kind_of(one.node)) for one in accesses}
        return len(kinds) == 1

    @property
    def doubt(self) -> str:
        return next((area.doubt for area in self.work_areas if area.doubt), "")

    @property
    def assumptions(self) -> set[Assumption]:
        found = {each for area in self.work_areas for each in area.assumptions}
        found.update(*(one.search.assumptions for one in self.reductions if isinstance(one, Finding)))
        nameless = (area.name for area in self.work_areas if not area.variable)
        return found | {Assumption(f"each iteration has its own `{name}`") for name in nameless}


def _kind_of(node: ir.Node) -> tuple[object, ...]:
    """No two accesses of one kind are punned."""
    member = (record_of(node), node.name) if isinstance(node, ir.Member) else ()
    return node.type if isinstance(node, ir.Expr) else node, *member


def _is_punned(dependence: Dependence) -> bool:
    """Whether it joins two types, or two bit-fields, in one place. Their updates do not commute, even if alike."""
    ends = [node for node in (dependence.source.node, dependence.sink.node) if isinstance(node, ir.Expr)]
    records = [record_of(end) if isinstance(end, ir.Member) else None for end in ends]
    if all(record and record is records[0] and not (record.union or record.holds_union) for record in records):
        return False
    members = {(record, end.name) for end, record in zip(ends, records, strict=True) if isinstance(end, ir.Member)}
    may_be_shifted = len(members) > 1 and any(record and record.overlapping for record in records)
    return may_be_shifted or any(end.type != ends[0].type for end in ends)


def set_aside(
    subject: Subject, model: Model, nest: Nest, accesses: list[Access], private: frozenset[ir.Symbol]
) -> SetAside:
    """`accesses` are the loop's, without those of its private scalars and induction variables."""
    objects, outliving = by_object(subject, model, nest), outliving_scalars(subject, nest.loop)
    shared = {access.location.region.whole for access in accesses if access.writes}
    areas = [area for region in objects if region in shared for area in work_areas(subject, model, nest, region)]
    taken = {access for area in areas if not area.doubt for access in area.accesses}
    accesses = [access for access in accesses if access not in taken] if taken else accesses
    found = reductions(subject, nest, accesses)
    of_private = [access for region, own in objects.items() if region.variable in private for access in own]
    cells = fixed_cells(nest, [*accesses, *of_private])
    found += findings(subject, model, nest, cells)
    sought = {access for one in found if isinstance(one, Finding) for access in one.accesses}
    lasting = {
        place: own
        for place, own in cells.items()
        if place.region.variable not in private - outliving and sought.isdisjoint(own)
    }
    found += flags(subject, model, nest, lasting)
    reduced = {access for one in found for access in one.accesses}
    areas = [area for area in areas if not area.accesses <= reduced]
    private -= {access.location.region.variable for access in reduced}
    unsettled = (region for region in objects if region.variable in outliving & private)
    areas += [area for region in unsettled if (area := work_area(subject, model, nest, region)) and not area.doubt]
    last = last_write_wins(subject, model, nest, private - {area.variable for area in areas})
    return SetAside(tuple(found), tuple(areas), private, last)
