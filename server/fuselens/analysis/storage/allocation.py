"""The cell of every counted variable once storage is shared."""

from dataclasses import dataclass, field

from fuselens import ir
from fuselens.analysis.storage.cells import colourings, working_storage
from fuselens.analysis.storage.colouring import heaviest_clique
from fuselens.analysis.storage.mentions import Variable
from fuselens.analysis.storage.packing import array_cells, rows, shareable_arrays
from fuselens.analysis.storage.scopes import Scope, incompatible, scopes
from fuselens.analysis.storage.shapes import lengths, weight
from fuselens.analysis.subject import Subject, fact


@dataclass(frozen=True)
class Seat:
    variable: Variable
    scope: Scope | None
    """None where the variable is not followed, and so keeps its storage throughout."""
    cell: int
    """From 1."""
    offset: int = 0


@dataclass
class Allocation:
    seats: list[Seat] = field(default_factory=list)
    before: int = 0
    after: int = 0
    lower_bound: int = 0


@fact
def allocation(subject: Subject) -> Allocation:
    found, own = Allocation(), scopes(subject).of
    counted = working_storage(subject)
    colours = {scope: (id(kind), cell) for kind in colourings(subject) for scope, cell in kind.cells.items()}
    placements = {guest: at for cell in array_cells(subject) for guest, at in cell.guests.items()}
    numbers: dict[object, int] = {}
    for variable in counted:
        host, offset = variable, 0
        if at := placements.get(variable):
            host, row = at.host, weight(subject, at.host) // lengths(subject, at.host)[0].count
            offset = row * sum(rows(subject, other, host).count for other in at.below)
        found.before += weight(subject, variable)
        parts: list[Scope | None] = [*own.get(variable, ())]
        for scope in parts or [None]:
            key = colours.get(scope, host) if scope else host
            if key not in numbers:
                numbers[key] = len(numbers) + 1
                found.after += weight(subject, host)
            found.seats.append(Seat(variable, scope, numbers[key], offset))
    movable = {variable for kind in colourings(subject) for variable in kind.variables}
    found.lower_bound = sum(kind.lower_bound for kind in colourings(subject))
    for arrays in shareable_arrays(subject):
        alike = set(arrays)
        movable |= alike
        weights = {scope: weight(subject, scope.variable) for scope in scopes(subject).all if scope.variable in alike}
        found.lower_bound += heaviest_clique(weights, incompatible(subject))
    found.lower_bound += sum(weight(subject, variable) for variable in counted if variable not in movable)
    return found


def type_text(subject: Subject, variable: Variable) -> str:
    """Of one cell; pseudocode has no types to speak of."""
    type_ = ir.element_type(variable.symbol.type)
    return _spelled(type_) if subject.function.language is ir.Language.C else ""


def _spelled(type_: ir.Type) -> str:
    return type_.spelling or (f"{_spelled(type_.target)} *" if isinstance(type_, ir.PointerType) else "")


@fact
def labels(subject: Subject) -> dict[Scope, str]:
    """A scope's name, numbered as `t#2` where several have it."""
    by_name: dict[str, list[Scope]] = {}
    for scope in scopes(subject).all:
        by_name.setdefault(scope.variable.name, []).append(scope)
    return {
        scope: f"{name}#{number}" if len(namesakes) > 1 else name
        for name, namesakes in by_name.items()
        for number, scope in enumerate(namesakes, 1)
    }
