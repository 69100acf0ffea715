"""What sharing saves, in cells and in bytes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.stack.layout import Layout, layout
from fuselens.analysis.stack.overlays import bytes_saved, compilers_for, in_memory, objects_bytes
from fuselens.analysis.storage.addresses import has_aliases
from fuselens.analysis.storage.cells import Colouring, colourings
from fuselens.analysis.storage.frame import smallest_saving
from fuselens.analysis.storage.hosting import blocks_around
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.storage.packing import Cell, array_cells, array_rivals, pack
from fuselens.analysis.storage.reentry import calls_collide, may_wait
from fuselens.analysis.storage.shapes import lengths, weight
from fuselens.analysis.storage.webs import webs
from fuselens.analysis.subject import Subject, fact
from fuselens.plurals import counted

_SMALLEST_ARRAY = 8
"""Compilers keep smaller arrays in registers, so sharing them gains nothing."""
_SHARE_OF_FRAME, _LARGE_SAVING = 10, 4096
"""A fix must save a tenth of the frame's arrays, unless it saves this much."""
_GUESSED_ELEMENT = 4


@dataclass(frozen=True)
class Saving:
    """One step of sharing: the arrays of one cell, or all the scalars of a pseudocode program."""

    plan: Cell | Colouring
    members: list[Variable]
    worthwhile: bool
    figures: str
    """The saving in words, such as "640 → 256 bytes"."""
    needs_one_caller: bool = False
    """The arrays are static, and threads or interrupts may be using them at once."""

    @property
    def span(self) -> ir.Span:
        return ir.Span(self.members[0].span.start, self.members[-1].span.end)


@fact
def savings(subject: Subject) -> list[Saving]:
    found = [_of_cell(subject, cell) for cell in array_cells(subject)]
    if subject.function.language is ir.Language.PSEUDOCODE:
        for colouring in colourings(subject):
            if colouring.count < len(colouring.variables):
                figures = f"{len(colouring.variables)} → {counted(colouring.count, 'cell')}"
                found.append(Saving(colouring, colouring.variables, True, figures))
    return found


def _of_cell(subject: Subject, cell: Cell) -> Saving:
    members = cell.members
    if subject.function.language is ir.Language.PSEUDOCODE:
        return Saving(cell, members, True, f"{len(members)} arrays → 1")
    saved, is_threaded = _saved(subject, cell), _may_serve_threads(subject, cell)
    after = _bytes_of(subject, cell.host)
    if not all(length.exact for member in members for length in lengths(subject, member)) or not after:
        figures = f"{len(members)} arrays → 1"
    elif saved <= 0:
        figures = "the compiled frame would not shrink"
    else:
        is_narrow = _saved(subject, cell, thorough=True) < saved
        figures = f"{after + saved:,} → {after:,} bytes{' below -O2' * is_narrow}"
    return Saving(cell, members, _is_worthwhile(subject, cell), figures, is_threaded)


def _layout(subject: Subject, array: Variable) -> Layout:
    return layout(subject, array.symbol.type, array.declarator.value if array.declarator else None)


def _bytes_of(subject: Subject, array: Variable) -> int:
    """With a guess for each length that is not known. 0 if the size of an element is not."""
    each = layout(subject, ir.element_type(array.symbol.type))
    if (whole := _layout(subject, array)).is_exact:
        return whole.bytes
    return weight(subject, array) * each.bytes * each.is_exact


def _saved(subject: Subject, cell: Cell, thorough: bool = False) -> int:
    """The bytes that leave the compiled frame. Compilers drop some arrays, and overlap others by themselves."""
    host, place, symbols = cell.host.declarator, cell.anchor.declarator, [one.symbol for one in cell.members]
    assert host and place
    is_exact = all(_layout(subject, one).is_exact for one in cell.members)
    if cell.host.symbol.automatic and is_exact:
        return bytes_saved(subject, compilers_for(subject)[thorough], symbols, host, place)
    stored = in_memory(subject, symbols) if cell.host.symbol.automatic else symbols
    arrays = [member for member in cell.members if member.symbol in stored]
    each = layout(subject, ir.element_type(host.symbol.type)).bytes or _GUESSED_ELEMENT
    return (_peak(subject, arrays) - weight(subject, cell.host)) * each if arrays else 0


def _may_serve_threads(subject: Subject, cell: Cell) -> bool:
    if cell.host.symbol.automatic:
        return False
    symbols = {member.symbol for member in cell.members}
    writes = [
        (access, [part for part in access.location.path if isinstance(part, Poly)])
        for access in function_model(subject).accesses
        if access.writes and any(root.owner in symbols for root in access.touch.roots)
    ]
    spans = [mention.name.span for member in cell.members for mention in member.mentions]
    is_lent = any(has_aliases(subject, member) for member in cell.members)
    return is_lent or may_wait(subject, spans) or not calls_collide(subject, writes)


def _peak(subject: Subject, arrays: Sequence[Variable]) -> int:
    """The cells that the arrays take as written. Compilers already overlay the arrays of separate blocks."""
    by_block: Counter[ir.Node | None] = Counter()
    for array in arrays:
        by_block[array.block] += weight(subject, array)
    if not arrays[0].symbol.automatic:
        return by_block.total()
    return max(sum(by_block[block] for block in blocks_around(subject, array)) for array in arrays)


def _is_worthwhile(subject: Subject, cell: Cell) -> bool:
    """Whether the saving makes up for a name that no longer says what the array holds."""
    size = min(weight(subject, cell.host), sum(weight(subject, guest) for guest in cell.guests))
    saved, least = _saved(subject, cell), smallest_saving(subject)
    if cell.host.symbol.automatic:
        least = max(least, min(_LARGE_SAVING, objects_bytes(subject, compilers_for(subject)[0]) // _SHARE_OF_FRAME))
    return size >= _SMALLEST_ARRAY and saved >= least and not _may_serve_threads(subject, cell)


def listed(variables: Sequence[Variable], most: int = 4) -> str:
    names = list(dict.fromkeys(f"`{variable.name}`" for variable in variables))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def lost_by_fusing(subject: Subject, statements: Sequence[ir.Stmt]) -> int:
    """The bytes that sharing arrays would no longer save if these consecutive statements ran as one loop.

    An array that lives only within them is left out, since contraction may then remove it altogether.
    """
    if not array_cells(subject):
        return 0
    whole = ir.Span(statements[0].span.start, statements[-1].span.end)
    rivals, crossing = array_rivals(subject), set()
    for array in rivals:
        for web in webs(subject).of[array]:
            inside = [bool(step.node and whole.covers(step.node.span)) for step in web.steps]
            if any(inside) and not all(inside):
                crossing.add(array)
    if all(crossing - {array} <= rivals[array] for array in crossing):
        return 0
    fused = {array: others | crossing if array in crossing else others for array, others in rivals.items()}
    fixed = [cell for cell in array_cells(subject) if _is_pseudocode(subject) or _is_worthwhile(subject, cell)]
    return max(0, _bytes_saved(subject, fixed) - _bytes_saved(subject, pack(subject, fused)))


def _bytes_saved(subject: Subject, cells: Iterable[Cell]) -> int:
    if _is_pseudocode(subject):
        return sum(ir.scalar_bytes(ir.element_type(guest.symbol.type)) or 1 for cell in cells for guest in cell.guests)
    return sum(max(0, _saved(subject, cell)) for cell in cells)


def _is_pseudocode(subject: Subject) -> bool:
    return subject.function.language is ir.Language.PSEUDOCODE
