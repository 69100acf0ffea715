"""The bytes of a function's temporary arrays, as they are declared."""

from fuselens import ir
from fuselens.analysis.contraction.sizes import whole_size
from fuselens.analysis.contraction.temporaries import temporaries
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.sizes import bytes_of
from fuselens.analysis.stack.layout import layout
from fuselens.analysis.storage.cells import working_storage
from fuselens.analysis.storage.hosting import why_kept_apart
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.subject import Subject


def footprint(subject: Subject) -> Poly:
    """Counts the arrays that contraction may shrink and those that may share storage. Pseudocode gives no sizes."""
    if subject.function.language is not ir.Language.C:
        return ZERO
    sizes = {one.symbol: _size(subject, one) for one in working_storage(subject) if _is_scratch(subject, one)}
    sizes |= {one.symbol: whole_size(subject, one) for one in temporaries(subject)}
    return sum(sizes.values(), ZERO)


def _is_scratch(subject: Subject, variable: Variable) -> bool:
    type_ = variable.symbol.type
    if isinstance(type_, ir.RecordType):  # Arrays of different shapes share as the members of a union.
        return type_.record.union and all(isinstance(member, ir.ArrayType) for member in type_.record.members.values())
    is_transient = variable.symbol.automatic or not why_kept_apart(subject, variable)
    return variable.is_array and is_transient and not ir.element_type(type_).const


def _size(subject: Subject, variable: Variable) -> Poly:
    size = bytes_of(subject, variable.symbol.type)
    laid_out = layout(subject, variable.symbol.type, variable.declarator.value if variable.declarator else None)
    return Poly.of(laid_out.bytes) if size.number is None and laid_out.is_exact else size
