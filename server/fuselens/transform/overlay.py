"""Moves arrays into the storage of another."""

from collections.abc import Mapping, Sequence

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.storage.hosting import why_not_edited
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.storage.packing import Cell, Lodging, needs_its_initialiser, rows, waits
from fuselens.analysis.storage.shapes import Length, lengths
from fuselens.analysis.subject import Subject
from fuselens.edit import tree as t
from fuselens.edit.dialect import dialect
from fuselens.edit.draft import Draft
from fuselens.edit.expressions import Binding, binding_of, copy_of
from fuselens.edit.removal import declaration


def overlay(subject: Subject, cell: Cell) -> Draft:
    draft = Draft(subject)
    if cell.is_union:
        _unite(draft, cell)
        return draft
    for guest, placement in cell.guests.items():
        for mention in {mention.name.span: mention for mention in guest.mentions}.values():
            _redirect(draft, mention.name, guest, placement)
    if cell.host.declarator:
        _redeclare(draft, cell)
    return draft


def _offset(subject: Subject, placement: Lodging) -> str:
    """Writes the array's offset in its host, fit to follow a `+`. The text is empty if there is no offset."""
    number = 0
    terms: dict[Poly, list[ir.Expr]] = {}
    for length in (rows(subject, other, placement.host) for other in placement.below):
        if length.written and length.value.number is None:
            terms.setdefault(length.value, []).append(length.written)
        else:
            number += length.count
    texts = [
        f"{len(equal)} * {copy_of(subject.function, equal[0], Binding.PREFIX)}"
        if len(equal) > 1
        else copy_of(subject.function, equal[0], Binding.PRODUCT)
        for equal in terms.values()
    ]
    return " + ".join([*texts, str(number)] if number else texts)


def _base(subject: Subject, guest: Variable, placement: Lodging) -> tuple[str, str]:
    """What stands for the guest's name, and what must be added to its first subscript."""
    host, offset = placement.host, _offset(subject, placement)
    missing = len(lengths(subject, host)) - len(lengths(subject, guest))
    if missing:
        return dialect(subject).element(host.name, [offset or "0", *["0"] * (missing - 1)]), ""
    return host.name, offset


def _redirect(draft: Draft, name: ir.Name, guest: Variable, placement: Lodging) -> None:
    subject = draft.subject
    (base, offset), holder = _base(subject, guest, placement), parents(subject)[name]
    if offset and not (isinstance(holder, ir.Index) and holder.base is name):
        is_argument = isinstance(holder, ir.Call) and name.origin is ir.Origin.WRITTEN
        draft.replace(name, f"{base} + {offset}" if is_argument else f"({base} + {offset})")
        return
    draft.replace(name, base)
    if not (offset and isinstance(holder, ir.Index)):
        return
    written = subject.function.text_of(holder.index.span)
    if written == "0" or (offset.isdecimal() and written.isdecimal() and written[0] != "0"):
        draft.replace(holder.index, offset if written == "0" else str(int(written) + int(offset)))
    elif binding_of(holder.index) < Binding.SUM:
        draft.surround(holder.index, "(", f") + {offset}")
    else:
        draft.surround(holder.index, after=f" + {offset}")


def _redeclare(draft: Draft, cell: Cell) -> None:
    """Declares the host, at its new length, where the first of the arrays was declared. The other declarations go."""
    subject, host = draft.subject, cell.host.declarator
    assert host and cell.anchor.declarator
    resized = draft if cell.anchor is cell.host else Draft(subject)
    if stretched := [rows(subject, guest, cell.host) for guest, at in cell.guests.items() if at.stretches]:
        resized.replace(host.lengths[0], _greatest(subject, [lengths(subject, cell.host)[0], *stretched]))
    if cell.anchor is not cell.host:
        draft.replace(cell.anchor.declarator, resized.text_of(host))
    leaving = [member for member in cell.members if member is not cell.anchor]
    places = {guest: _base(subject, guest, at) for guest, at in cell.guests.items()}
    if user := waits(subject, cell.host):
        draft.put_before(user, [_clearing(subject, cell.host, cell.host.name, "")])
        if not why_not_edited(subject, host):
            draft.drop_initialiser(host)
    _undeclare(draft, leaving, places, {})


def _unite(draft: Draft, cell: Cell) -> None:
    """Declares a union of the arrays where the first of them was declared."""
    subject, members = draft.subject, cell.members
    name = dialect(subject).fresh_names(["scratch"])[0]
    for member in members:
        for mention in {mention.name.span: mention for mention in member.mentions}.values():
            draft.replace(mention.name, f"{name}.{member.name}")
    element = ir.element_type(cell.anchor.symbol.type).spelling
    listed = " ".join(f"{element} {member.name}{_dimensions(subject, member)};" for member in members)
    assert cell.anchor.declarator
    union = t.declare(f"{'' if cell.host.symbol.automatic else 'static '}union {{ {listed} }}", name)
    places = {member: (f"{name}.{member.name}", "") for member in members}
    _undeclare(draft, members, places, {declaration(subject, cell.anchor.declarator): [union]})


def _dimensions(subject: Subject, array: Variable) -> str:
    written = (length.written for length in lengths(subject, array) if length.written)
    return "".join(f"[{Draft(subject).text_of(length)}]" for length in written)


def _undeclare(
    draft: Draft,
    leaving: Sequence[Variable],
    places: Mapping[Variable, tuple[str, str]],
    above: Mapping[ir.Declare, list[t.Item]],
) -> None:
    """Removes their declarators, and writes a loop for each `{0}` that is needed. `above` has new declarations."""
    subject = draft.subject
    doomed = {member.declarator for member in leaving if member.declarator}
    below: dict[ir.Declare, list[t.Item]] = {}
    for member in leaving:
        if member.declarator and needs_its_initialiser(subject, member):
            loop = _clearing(subject, member, *places[member])
            if user := waits(subject, member):
                draft.put_before(user, [loop])
            else:
                below.setdefault(declaration(subject, member.declarator), []).append(loop)
    for statement in {**above, **below}:
        if doomed.issuperset(statement.declarators):
            doomed -= set(statement.declarators)
            draft.replace_statements([statement], [*above.get(statement, ()), *below.get(statement, ())])
            continue
        if statement in above:
            draft.put_before(statement, above[statement])
        if statement in below:
            draft.put_after(statement, below[statement])
    draft.remove(doomed)


def _greatest(subject: Subject, candidates: Sequence[Length]) -> str:
    first, *others = (copy_of(subject.function, length.written, Binding.SUM) for length in candidates if length.written)
    if not others:
        return first
    test = " && ".join(f"{first} > {other}" for other in others)
    return f"{test} ? {first} : {_greatest(subject, candidates[1:])}"


def _clearing(subject: Subject, guest: Variable, base: str, offset: str) -> t.Item:
    """Writes loops that clear the guest as its `= {0}` did."""
    write, own = dialect(subject), lengths(subject, guest)
    indices = write.fresh_names(["k"] * len(own))
    item: t.Item = t.assign(
        write.element(base, [f"{indices[0]} + {offset}" if offset else indices[0], *indices[1:]]), "0"
    )
    for index, length in reversed(list(zip(indices, own, strict=True))):
        assert length.written
        bound = copy_of(subject.function, length.written, Binding.SUM)
        item = t.for_loop(f"for (int {index} = 0; {index} < {bound}; {index}++)", [item], may_be_bare=True)
    return item
