"""How much storage an array takes: bytes in C, and for pseudocode nothing that is known."""

from math import prod

from fuselens import ir
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.sizes import bytes_of, estimate
from fuselens.analysis.subject import Subject

_ONE = Poly.of(1)


def whole_size(subject: Subject, temporary: Temporary) -> Poly:
    if temporary.allocation:
        return prod((estimate(subject, factor) for factor in temporary.allocation.call.arguments), start=_ONE)
    return bytes_of(subject, temporary.symbol.type)


def shrunk_size(subject: Subject, temporary: Temporary, windows: tuple[int | None, ...], width: ir.Expr | None) -> Poly:
    extents = [None, width] if width else temporary.lengths
    parts = (
        Poly.of(window) if window else estimate(subject, length)
        for window, length in zip(windows, extents, strict=True)
    )
    return prod(parts, start=bytes_of(subject, temporary.element_type))
