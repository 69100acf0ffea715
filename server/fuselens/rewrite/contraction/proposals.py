"""The contractions on offer, one for the arrays of each loop, and their wording."""

from collections import defaultdict
from dataclasses import dataclass
from math import prod

from fuselens import ir
from fuselens.analysis.contraction import Contraction
from fuselens.analysis.contraction.sizes import shrunk_size, whole_size
from fuselens.analysis.contraction.temporaries import Temporary
from fuselens.analysis.memory.access import Access
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.traffic import Gain, as_written
from fuselens.analysis.traffic.formula import Formula
from fuselens.rewrite.contraction import writable_contractions


@dataclass(frozen=True)
class Proposal:
    loop: ir.Loop
    arrays: list[Contraction]
    gain: Gain

    @property
    def span(self) -> ir.Span:
        """From the first declaration to the loop's header."""
        places = [self.loop.header, *(place_of(found.temporary) for found in self.arrays)]
        return ir.Span(min(place.start for place in places), max(place.end for place in places))

    @property
    def names(self) -> list[str]:
        return [found.temporary.symbol.name for found in self.arrays]


@fact
def proposals(subject: Subject) -> list[Proposal]:
    by_loop: dict[ir.Loop, list[Contraction]] = defaultdict(list)
    for found in writable_contractions(subject):
        by_loop[found.loop].append(found)
    return [Proposal(loop, arrays, _gain(subject, loop, arrays)) for loop, arrays in by_loop.items()]


def _gain(subject: Subject, loop: ir.Loop, arrays: list[Contraction]) -> Gain:
    contracted = accesses_in(arrays)
    others = [access for access in function_model(subject).within(loop) if access not in contracted]
    after = as_written(subject, others)
    return Gain(after + as_written(subject, sorted(contracted, key=lambda access: access.order)), after)


def accesses_in(arrays: list[Contraction]) -> frozenset[Access]:
    return frozenset(use.original for found in arrays for use in found.uses)


def place_of(temporary: Temporary) -> ir.Span:
    return (temporary.declarator and temporary.symbol.declared) or temporary.elements[0].span


def shape(found: Contraction) -> str:
    cells = prod(window for window in found.windows if window)
    if found.has_rows:
        return "one row" if cells == 1 else f"a ring of {cells} rows"
    return "a scalar" if cells == 1 and not found.stays_allocated else f"{cells} cell{'s' * (cells > 1)}"


def bytes_of(subject: Subject, arrays: list[Contraction]) -> tuple[Formula, Formula]:
    before = sum((whole_size(subject, found.temporary) for found in arrays), ZERO)
    after = sum((shrunk_size(subject, found.temporary, found.windows, found.width) for found in arrays), ZERO)
    return Formula(before), Formula(after)


def figures(subject: Subject, proposal: Proposal) -> str:
    """Such as `reads 7*n - 3 → 0, writes 5*n → 2*n, bytes 768 → 16`."""
    before, after = bytes_of(subject, proposal.arrays)
    is_c = subject.function.language is ir.Language.C
    return ", ".join(filter(None, [proposal.gain.text, f"bytes {before} → {after}" if is_c else ""]))


def listed(names: list[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > 4:
        return f"{len(quoted)} arrays"
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


def title(subject: Subject, proposal: Proposal) -> str:
    target = f" to {shape(proposal.arrays[0])}" if len(proposal.arrays) == 1 else ""
    return f"Contract {listed(proposal.names)}{target}: {figures(subject, proposal)}"
