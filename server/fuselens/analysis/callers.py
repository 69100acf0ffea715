"""Whether a call keeps the condition of a verdict in its callee. This informs the reader, and no rewrite rests on it.

The callee is analysed again with the call's arguments assigned to its parameters, so any kind of condition will do.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from fuselens import ir
from fuselens.analysis.flow import statements
from fuselens.analysis.memory.access import Assumption, Location, RootKind, Touch
from fuselens.analysis.memory.aliasing import aliasing, linked_name
from fuselens.analysis.memory.arithmetic import unwrapped
from fuselens.analysis.memory.history import plainly_apart
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Atom, Poly
from fuselens.analysis.memory.roots import may_be_address, pointee, pointers
from fuselens.analysis.passing import Passing, Shift, Sum
from fuselens.analysis.polyhedral.instances import macro_value
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.verdicts import Kind, verdict


def passings(subject: Subject, callee: str, *, is_foreign: bool) -> Iterator[tuple[ir.Call, Passing]]:
    for call in nodes_of(subject, ir.Call):
        if call.function and call.function.name == callee:
            yield call, _passing(subject, call, is_foreign)


def _passing(subject: Subject, call: ir.Call, is_foreign: bool) -> Passing:
    model, unknowns = function_model(subject), dict[Atom, int]()

    def written(value: Poly) -> Sum:
        value = unwrapped(value).replaced(lambda atom: None if (known := macro_value(atom)) is None else Poly.of(known))
        terms = value.terms.items()
        return tuple((n, tuple(unknowns.setdefault(atom, len(unknowns)) for atom in term)) for term, n in terms)

    def is_nameable(owner: object) -> bool:
        shared = (ir.Storage.GLOBAL,) if is_foreign else (ir.Storage.GLOBAL, ir.Storage.FILE)
        return isinstance(owner, ir.Symbol) and owner.storage in shared

    given = list(enumerate(call.arguments))
    numbers = tuple((at, written(model.values[one])) for at, one in given if one in model.values)
    roots = {at: pointers(subject).roots(one) for at, one in given if may_be_address(one.type)}
    places = {at: place for at, one in given if (place := model.addresses.get(one))}
    apart, shifts = set(), {}
    for one, other in combinations(roots, 2):
        first, second = places.get(one), places.get(other)
        if first and second and first.region is second.region:
            if (by := _distance(first, second)) is not None and one not in shifts:
                shifts[other] = Shift(other, one, written(by))
            elif by is None and plainly_apart(first, second):
                apart.add((one, other))
        elif not aliasing(subject).may_overlap(Touch(roots[one]), Touch(roots[other])):
            apart.add((one, other))
    named = [
        Shift(at, place.region.name, written(place.path[0]))
        for at, place in places.items()
        if is_nameable(place.region.variable) and len(place.path) == 1 and isinstance(place.path[0], Poly)
    ]
    objects = tuple(
        (at, frozenset(owner.name for _, owner in its if isinstance(owner, ir.Symbol) and is_nameable(owner)))
        for at, its in roots.items()
        if all(root.kind in (RootKind.OBJECT, RootKind.FRESH, RootKind.RESTRICTED) for root in its)
    )
    return Passing(numbers, (*named, *shifts.values()), frozenset(apart), objects)


def _distance(first: Location, second: Location) -> Poly | None:
    if first.path and first.path[:-1] == second.path[:-1] and len(first.path) == len(second.path):
        start, end = first.path[-1], second.path[-1]
        return end - start if isinstance(start, Poly) and isinstance(end, Poly) else None
    return None


def callers_conditions(subject: Subject, loop: ir.Loop) -> list[Assumption]:
    """Those of the loop's verdict that speak of something that a caller gives."""
    names = [f"`{symbol.name}{end}" for symbol in subject.function.parameters for end in ("`", "->", "[", ".", " ")]
    return [
        one
        for one in verdict(subject, loop).assumptions
        if any(name in one.text for name in names)
        or any(root.kind is RootKind.PARAMETER for region in one.regions for root in region.roots)
    ]


def keeps(subject: Subject, loop: ir.Loop, passing: Passing) -> tuple[bool | None, str]:
    """None if it cannot be told. The text follows "does not keep this condition"."""
    if subject.function.body.origin is not ir.Origin.WRITTEN:
        return None, ""
    conditions, called = callers_conditions(subject, loop), _called_with(subject, passing)
    same_loop = _loops(called)[_loops(subject).index(loop)]
    found = verdict(called, same_loop)
    if found.kind is Kind.CARRIED:
        unless = ", unless its sizes rule that out" if found.witness and found.witness.sizes else ""
        return False, f"{unless}: {found.reason}"
    parameters = [symbol.name for symbol in subject.function.parameters]
    pairs = [{region.name for region in one.regions} for one in conditions]
    for at, base, by in passing.shifts:
        pair = [*parameters[at : at + 1], *([base] if isinstance(base, str) else parameters[base : base + 1])]
        if not by and set(pair) in pairs:
            harmless = ", though no iteration then depends on another" if _is_free(called, same_loop) else ""
            return False, f": `{min(pair)}` and `{max(pair)}` are the same array{harmless}"
    others = {one.text for one in verdict(subject, loop).assumptions} - {one.text for one in conditions}
    is_kept = found.kind is not Kind.UNKNOWN and others.issuperset(one.text for one in found.assumptions)
    return is_kept or None, ""


def _is_free(subject: Subject, loop: ir.Loop) -> bool:
    found = verdict(subject, loop)
    return found.kind is Kind.PARALLEL and not found.assumptions


def _loops(subject: Subject) -> list[ir.Loop]:
    return [one for one in statements(subject) if isinstance(one, ir.Loop)]


def _called_with(subject: Subject, passing: Passing) -> Subject:
    function = subject.function
    start = function.body.span.start + 1
    called = subject.rewritten([ir.Edit(ir.Span(start, start), " ".join(_assignments(function, passing)))])
    lasting = [linked_name(function, symbol) for symbol in function.symbols if not symbol.automatic]
    lasting += (effect.name for _, summary in subject.context.callees for effect in summary.effects if effect.name)
    unreached = {
        (at, name) for at, names in passing.objects for name in lasting if name not in names and "@" not in name
    }
    called.context = replace(
        subject.context,
        disjoint_parameters=subject.context.disjoint_parameters | passing.apart,
        unreached_globals=subject.context.unreached_globals | unreached,
    )
    return called


def _assignments(function: ir.Function, passing: Passing) -> list[str]:
    parameters = dict(enumerate(function.parameters))
    whole = {at: symbol.name for at, symbol in parameters.items() if isinstance(symbol.type, ir.IntType)}
    numbers = {whole[at]: value for at, value in passing.numbers if at in whole}
    # A parameter that is given a bare unknown stands for it.
    names = {value[0][1][0]: name for name, value in numbers.items() if [(n, len(t)) for n, t in value] == [(1, 1)]}
    lines: list[str] = []

    def text(value: Sum) -> str:
        for unknown in {unknown for _, term in value for unknown in term} - names.keys():
            names[unknown] = f"argument_{unknown}"
            lines.append(f"extern int {names[unknown]};")
        return " + ".join(" * ".join([f"({n})", *map(names.__getitem__, term)]) for n, term in value) or "0"

    for name in sorted(numbers.keys() - names.values()):
        lines.append(f"{name} = {text(numbers[name])};")
    arrays = {symbol.name: symbol for symbol in function.symbols if not symbol.automatic}
    for at, base, by in passing.shifts:
        pointer, start = parameters.get(at), arrays.get(base) if isinstance(base, str) else parameters.get(base)
        if pointer and start and may_be_address(start.type) and pointee(pointer.type) == pointee(start.type):
            lines.append(f"{pointer.name} = {start.name} + ({text(by)});")
    return lines
