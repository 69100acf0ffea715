"""Accesses as isl relations, for the analyses that follow single elements."""

import islpy as isl

from fuselens.analysis.dependence.system import System, is_defined
from fuselens.analysis.memory.access import Access
from fuselens.analysis.memory.polynomial import Atom, Monomial, Poly


def parameter_name(atom: Atom) -> str:
    return f"p{atom.serial}"


def _polynomials(access: Access) -> list[Poly]:
    subscripts = [part for part in access.place.path if isinstance(part, Poly)]
    return subscripts + [polynomial for guard in access.guards for polynomial in guard.polynomials()]


def is_affine(access: Access, depth: int = 0) -> bool:
    """`elements` gives exactly the points that the access's guards allow. Its `doubts` are for the caller to weigh."""
    polynomials = _polynomials(access)
    atoms = {atom for polynomial in polynomials for atom in polynomial.atoms() if atom.depth > depth}
    polynomials += [operand for atom in atoms for operand in atom.operands]
    products = (monomial for polynomial in polynomials for monomial in polynomial.terms if len(monomial) > 1)
    return (
        not access.partial
        and access.place.region.depth <= depth
        and all(atom.counter or atom.sweep or is_defined(atom) for atom in atoms)
        and not any(atom.depth > depth for monomial in products for atom in monomial)
    )


def elements(access: Access, depth: int = 0) -> isl.Map:
    """From the counters of the loops deeper than `depth` to the subscripts; what does not vary there is a parameter.

    It holds every element that the access touches, and perhaps more.
    """

    def parameter(monomial: Monomial) -> str | None:
        return "_".join(map(parameter_name, monomial)) if all(atom.depth <= depth for atom in monomial) else None

    system = System(parameter)
    loops = access.nest.chain()[depth:] if access.nest else []
    counters = [system.variable((loop.counter,)) for loop in loops]
    subscripts = [system.linear(part) for part in access.place.path if isinstance(part, Poly)]
    system.constraints += [f"e{at} = {subscript}" for at, subscript in enumerate(subscripts)]
    system.require(access.guards)
    parameters = [name for monomial, name in system.variables.items() if parameter(monomial)]
    hidden = [name for name in system.variables.values() if name not in parameters and name not in counters]
    body = f"exists ({', '.join(hidden)} : {system.conjunction()})" if hidden else system.conjunction()
    cells = ", ".join(f"e{at}" for at in range(len(subscripts)))
    return isl.Map(f"[{', '.join(parameters)}] -> {{ [{', '.join(counters)}] -> [{cells}] : {body} }}")
