"""Private variables: those whose values never pass from one iteration of a loop to another.

Iterations may use such a variable in any order, provided that each has finished with it before the next starts, and
that the last value is still the last if somebody reads it afterwards. An array or a struct counts only if nobody does.
"""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.liveness import liveness
from fuselens.analysis.memory.access import Access, Guard, Model, Nest
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.scratch import private_scalars
from fuselens.analysis.sharing.afterwards import is_confined
from fuselens.analysis.sharing.selections import common_constant
from fuselens.analysis.sharing.work_areas import by_object, work_area
from fuselens.analysis.subject import Subject, fact, shared_fact


def private_loop(subject: Subject, symbol: ir.Symbol, loops: Sequence[Nest]) -> Nest | None:
    """The innermost of these loops to which a variable is private, preferably one after which it is dead."""
    if not ir.is_scalar(symbol.type):
        return next((nest for nest in reversed(loops) if is_scratch(subject, nest.loop, symbol)), None)
    private = [nest for nest in reversed(loops) if symbol in private_scalars(subject, nest.loop)]
    dead = (nest for nest in private if not liveness(subject).after(nest.loop, symbol))
    return next(dead, private[0] if private else None)


@shared_fact
def is_scratch(subject: Subject, loop: ir.Loop, symbol: ir.Symbol) -> bool:
    """Whether each iteration fills all that it reads of an array or a struct, and nothing reads it after the loop."""
    if not isinstance(symbol.type, ir.ArrayType | ir.RecordType):
        return False
    model = function_model(subject)
    nest = model.nests[loop]
    region = next((one for one in by_object(subject, model, nest) if one.variable is symbol), None)
    area = work_area(subject, model, nest, region) if region and is_confined(subject, region) else None
    return area is not None and not (area.doubt or area.assumptions or area.reads_first_value or area.is_read_later)


def shared_scratch(subject: Subject, first: ir.Loop, second: ir.Loop) -> set[ir.Symbol]:
    """The arrays and structs that both loops use as scratch."""
    both = _written_aggregates(subject, first) & _written_aggregates(subject, second)
    return {symbol for symbol in both if is_scratch(subject, first, symbol) and is_scratch(subject, second, symbol)}


@fact
def _written_aggregates(subject: Subject, loop: ir.Loop) -> frozenset[ir.Symbol]:
    """The arrays and structs that the loop may write."""
    written = {one.location.region.whole.variable for one in function_model(subject).within(loop) if one.writes}
    return frozenset(symbol for symbol in written if symbol and not ir.is_scalar(symbol.type))


def may_be_read_after(subject: Subject, loop: ir.Loop, symbol: ir.Symbol) -> bool:
    return liveness(subject).after(loop, symbol) and not is_scratch(subject, loop, symbol)


def raise_one_flag(subject: Subject, one: Access, other: Access) -> bool:
    """Whether both store the same constant in a scalar, as do all other stores to it in their loops.

    Their order then does not matter.
    """
    symbol = one.location.region.variable
    if not (one.writes and other.writes and one.nest and other.nest) or one.location != other.location:
        return False
    if symbol is None or one.location.path:
        return False
    ours, theirs = (_only_constant(subject, nest.loop, symbol) for nest in (one.nest, other.nest))
    return ours is not None and theirs is not None and ir.same_expression(ours, theirs)


@fact
def _only_constant(subject: Subject, loop: ir.Loop, symbol: ir.Symbol) -> ir.Expr | None:
    own = [one for one in function_model(subject).within(loop) if one.location.region.variable is symbol]
    return None if any(one.volatile for one in own) else common_constant(subject, own)


def last_iterations(subject: Subject, model: Model, symbol: ir.Symbol, loops: Sequence[Nest]) -> tuple[Guard, ...]:
    """What holds in the iteration that leaves a scalar its last value. It is private to the innermost of the loops."""

    def uses(nest: Nest) -> list[Access]:
        return [access for access in model.within(nest.loop) if access.location.region.variable is symbol]

    own, guards = uses(loops[-1]), []
    for nest in reversed(loops):
        counted = nest.range
        if not counted or counted.modular or not counted.step.number or nest.exit:
            break
        if uses(nest) != own or symbol not in private_scalars(subject, nest.loop):
            break
        if not any(access.writes and _is_in_every_iteration(model, access, nest) for access in own):
            break
        beyond = nest.index_value + counted.step - counted.limit
        guards.append(at_least_zero(beyond if counted.upward else -beyond))
    return tuple(guards)


def _is_in_every_iteration(model: Model, access: Access, nest: Nest) -> bool:
    """If the access happens in one iteration of the loop, it happens in the next too."""
    body = nest.loop.body
    if access.depth < nest.depth or access.doubts != model.doubts[body] or access.vague:
        return False
    if any(inner.range is None or inner.range.modular for inner in access.nests[nest.depth :]):
        return False
    own = (guard for guard in access.guards if guard not in model.guards[body])
    atoms = (atom for guard in own for part in guard.polynomials() for atom in part.atoms() if not atom.operands)
    return all(atom.depth < nest.depth or (atom.counter and atom.depth > nest.depth) for atom in atoms)
