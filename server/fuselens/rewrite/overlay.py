"""Moves arrays into the storage of another."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.storage.mentions import Mention, Variable
from fuselens.analysis.storage.packing import Cell, Placement, needs_its_initialiser, rows
from fuselens.analysis.storage.shapes import Length, lengths
from fuselens.analysis.subject import Subject
from fuselens.rewrite.declarations import declaration, erase, remove
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Binding, binding_of, copy_of


def overlay(subject: Subject, cell: Cell) -> list[ir.Edit]:
    edits: list[ir.Edit] = []
    for guest, placement in cell.guests.items():
        for mention in {mention.name.span: mention for mention in guest.mentions}.values():
            edits += _redirect(subject, mention, guest, placement)
    return edits + _declarations(subject, cell) if cell.host.declarator else edits


def _offset(subject: Subject, placement: Placement) -> str:
    """Fit to follow a `+`; empty for none."""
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


def _base(subject: Subject, guest: Variable, placement: Placement) -> tuple[str, str]:
    """What stands for the guest's name, and what must be added to its first subscript."""
    host, offset = placement.host, _offset(subject, placement)
    missing = len(lengths(subject, host)) - len(lengths(subject, guest))
    if missing:
        return dialect(subject).element(host.name, [offset or "0", *["0"] * (missing - 1)]), ""
    return host.name, offset


def _redirect(subject: Subject, mention: Mention, guest: Variable, placement: Placement) -> list[ir.Edit]:
    (base, offset), name = _base(subject, guest, placement), mention.name
    holder = parents(subject)[name]
    if not offset:
        return [ir.Edit(name.span, base)]
    if not (isinstance(holder, ir.Index) and holder.base is name):
        is_argument = isinstance(holder, ir.Call) and name.origin is ir.Origin.WRITTEN
        return [ir.Edit(name.span, f"{base} + {offset}" if is_argument else f"({base} + {offset})")]
    index = holder.index
    start, end = (ir.Span(at, at) for at in index.span)
    written = subject.function.text_of(index.span)
    if written == "0" or (offset.isdecimal() and written.isdecimal() and written[0] != "0"):
        total = offset if written == "0" else str(int(written) + int(offset))
        return [ir.Edit(name.span, base), ir.Edit(index.span, total)]
    if binding_of(index) < Binding.SUM:
        return [ir.Edit(name.span, base), ir.Edit(start, "("), ir.Edit(end, f") + {offset}")]
    return [ir.Edit(name.span, base), ir.Edit(end, f" + {offset}")]


def _declarations(subject: Subject, cell: Cell) -> list[ir.Edit]:
    function, host = subject.function, cell.host.declarator
    assert host and cell.anchor.declarator
    edits = []
    stretched = [rows(subject, guest, cell.host) for guest, at in cell.guests.items() if at.stretches]
    if stretched:
        outermost = lengths(subject, cell.host)[0]
        edits = [ir.Edit(host.lengths[0].span, _greatest(subject, [outermost, *stretched]))]
    if cell.anchor is not cell.host:
        # Its comments stay where it was declared.
        uncommented = [ir.Edit(comment, "") for comment in layout(subject).comments_in(host.span)]
        moved = [ir.Edit(edit.span.shifted(-host.span.start), edit.text) for edit in edits + uncommented]
        replaced = erase(subject, cell.anchor.declarator.span)
        edits = [ir.Edit(replaced.span, replaced.text + ir.apply_edits(function.text_of(host.span), moved))]
    leaving = [member for member in cell.members if member is not cell.anchor]
    cleared = [guest for guest in leaving if needs_its_initialiser(subject, guest)]
    doomed = [member.declarator for member in leaving if member.declarator]
    for guest in cleared:
        assert guest.declarator
        statement, text = declaration(subject, guest.declarator), layout(subject)
        loop = _clearing(subject, guest, cell.guests[guest])
        if set(doomed).issuperset(statement.declarators):
            doomed = [declarator for declarator in doomed if declarator not in statement.declarators]
            comments = [line for comment in text.comments_in(statement.span) for line in text.cut(comment)]
            edits.append(text.replace(statement.span, comments + loop))
        else:
            end = text.with_trailing_comments(statement.span).end
            edits.append(ir.Edit(ir.Span(end, end), text.newline + text.join(loop, text.column(statement.span.start))))
    return edits + remove(subject, doomed)


def _greatest(subject: Subject, candidates: Sequence[Length]) -> str:
    first, *others = (copy_of(subject.function, length.written, Binding.SUM) for length in candidates if length.written)
    if not others:
        return first
    test = " && ".join(f"{first} > {other}" for other in others)
    return f"{test} ? {first} : {_greatest(subject, candidates[1:])}"


def _clearing(subject: Subject, guest: Variable, placement: Placement) -> Code:
    """Loops that do what `= {0}` did."""
    write, own = dialect(subject), lengths(subject, guest)
    indices = write.fresh_names(["k"] * len(own))
    base, offset = _base(subject, guest, placement)
    code = write.assign(write.element(base, [f"{indices[0]} + {offset}" if offset else indices[0], *indices[1:]]), "0")
    for index, length in reversed(list(zip(indices, own, strict=True))):
        assert length.written
        bound = copy_of(subject.function, length.written, Binding.SUM)
        code = write.compound(f"for (int {index} = 0; {index} < {bound}; {index}++)", code, braces=False)
    return code
