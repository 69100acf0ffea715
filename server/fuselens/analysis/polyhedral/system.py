"""Hands constraints on symbolic integers to isl, in a form that does not depend on the user's names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import islpy as isl

from fuselens.analysis.memory.access import Guard
from fuselens.analysis.memory.arithmetic import at_least_zero
from fuselens.analysis.memory.polynomial import Atom, Monomial, Poly
from fuselens.analysis.polyhedral.budget import within_budget
from fuselens.analysis.polyhedral.matrices import Bounds, Case, Row, Terms, as_number, bounds_in

_LARGEST_MODULUS = 1 << 16


def is_defined(atom: Atom) -> bool:
    """Whether isl can express the atom exactly in terms of its operands."""
    if atom.operator in ("min", "max"):
        return True
    constant = atom.operands[-1].number if atom.operands else None
    if constant is None or constant <= 0:
        return False
    if atom.operator == "&":
        return (constant + 1).bit_count() == 1
    largest = {">>": 32, "wrap": _LARGEST_MODULUS}.get(atom.operator, 0)
    return atom.operator in ("/", "%", "div", "mod") or constant <= largest


class System:
    """Constraints in isl's words. Each atom, and each product of atoms, is one variable."""

    def __init__(self, name: Callable[[Monomial], str | None] = lambda _: None) -> None:
        self._name = name
        self.variables: dict[Monomial, str] = {}
        self.constraints: list[str] = []

    def variable(self, monomial: Monomial) -> str:
        if monomial not in self.variables:
            name = self.variables[monomial] = self._name(monomial) or f"v{len(self.variables)}"
            if len(monomial) == 1:
                self._define(monomial[0], name)
        return self.variables[monomial]

    def _define(self, atom: Atom, name: str) -> None:
        if atom.counter:
            self.constraints.append(f"{name} >= 0")
        elif is_defined(atom):
            self.constraints.append(self._definition(atom, name))
            if atom.operator in ("/", ">>", "div") and atom.operands[0].interval()[0] >= 0:
                self.constraints.append(f"{name} >= 0")

    def _definition(self, atom: Atom, name: str) -> str:
        value, constant = f"({self.linear(atom.operands[0])})", atom.operands[-1].offset
        match atom.operator:
            case "min" | "max":
                other, relation = self.linear(atom.operands[1]), "<=" if atom.operator == "min" else ">="
                return f"{name} {relation} {value}, {other} and ({name} = {value} or {name} = {other})"
            case ">>":
                return f"{name} = floor({value} / {1 << constant})"
            case "&":
                return f"{name} = {value} mod {constant + 1}"
            case "wrap":
                lowest = atom.operands[1].offset
                return f"{name} = (({value} + {-lowest}) mod {constant}) - {-lowest}"
        form = "floor({} / {})" if atom.operator in ("/", "div") else "({} mod {})"
        positive = f"{name} = {form.format(value, constant)}"
        if atom.operator in ("div", "mod") or atom.operands[0].interval()[0] >= 0:
            return positive
        negative = f"-{name} = {form.format(f'(-{value})', constant)}"
        return f"(({value} >= 0 and {positive}) or ({value} < 0 and {negative}))"

    def linear(self, polynomial: Poly) -> str:
        text = str(polynomial.offset)
        for monomial, factor in polynomial.terms.items():
            if monomial:
                text += f" {factor:+}*{self.variables.get(monomial) or self.variable(monomial)}"
        return text

    def formula(self, guard: Guard) -> str:
        if not guard.parts:
            return "true" if guard.operator == "and" else "false"
        if isinstance(first := guard.parts[0], Poly):
            return f"{self.linear(first)} {guard.operator} 0"
        parts = (self.formula(part) for part in guard.parts if isinstance(part, Guard))
        return "(" + f" {guard.operator} ".join(parts) + ")"

    def require(self, guards: Iterable[Guard]) -> None:
        self.constraints += [*map(self.formula, guards)]  # Their variables' definitions come first.

    def conjunction(self) -> str:
        return " and ".join(self.constraints) or "true"


class _Matrix:
    """As `System`, but in numbers, which suits a question that has no parameters. Each variable is a column."""

    def __init__(self, columns: Mapping[Monomial, int]) -> None:
        self.columns = dict(columns)
        self._definitions: list[Guard] = []

    def case(self, guards: Iterable[Guard]) -> Case:
        """With the definitions of the variables that are new."""
        return self._case(chain(guards, self._definitions))

    def _case(self, guards: Iterable[Guard]) -> Case:
        rows: list[Row] = []
        choices: list[tuple[Case, ...]] = []
        for guard in guards:
            if guard.parts and isinstance(first := guard.parts[0], Poly):
                rows.append((guard.operator == ">=", first.offset, self.terms(first)))
                continue
            parts = (part for part in guard.parts if isinstance(part, Guard))
            if guard.operator == "or":
                choices.append(tuple(self._case([part]) for part in parts))
            else:
                inner = self._case(parts)
                rows += inner.rows
                choices += inner.choices
        return Case(tuple(rows), tuple(choices))

    def terms(self, value: Poly) -> Terms:
        columns, found = self.columns, []
        for monomial, factor in value.terms.items():
            if monomial:
                if monomial not in columns:
                    columns[monomial] = len(columns)
                    self._definitions += _defining(monomial[0]) if len(monomial) == 1 else ()
                found.append((columns[monomial], factor))
        return tuple(found)


def _defining(atom: Atom) -> list[Guard]:
    """What `System` says of the atom, without `floor` and `mod`."""
    if not (atom.counter or is_defined(atom)):
        return []
    own = Poly.of(atom)
    if atom.counter:
        return [at_least_zero(own)]
    value, constant = atom.operands[0], atom.operands[-1].offset
    match atom.operator:
        case "min" | "max":
            gaps = [(operand - own) * (1 if atom.operator == "min" else -1) for operand in atom.operands]
            return [*map(at_least_zero, gaps), Guard("or", tuple(Guard("=", (gap,)) for gap in gaps))]
        case "&":
            return _remainder(own, value, constant + 1)
        case "wrap":
            return _remainder(own - atom.operands[1].offset, value - atom.operands[1].offset, constant)
    form = _remainder if atom.operator in ("%", "mod") else _quotient
    positive = form(own, value, 1 << constant if atom.operator == ">>" else constant)
    if value.interval()[0] >= 0:
        return [*positive, at_least_zero(own)]
    if atom.operator not in ("/", "%"):
        return positive
    sides = [at_least_zero(value), *positive], [at_least_zero(-value - 1), *form(-own, -value, constant)]
    return [Guard("or", tuple(Guard("and", tuple(side)) for side in sides))]


def _quotient(own: Poly, value: Poly, divisor: int) -> list[Guard]:
    rest = value - own * divisor
    return [at_least_zero(rest), at_least_zero(-rest + (divisor - 1))]


def _remainder(own: Poly, value: Poly, divisor: int) -> list[Guard]:
    quotient = Poly.of(Atom("quotient", 0))
    return [Guard("=", (value - quotient * divisor - own,)), *_quotient(quotient, value, divisor)]


class Premises:
    """Guards that many questions share, put into numbers once."""

    def __init__(self, guards: Iterable[Guard]) -> None:
        matrix = _Matrix({})
        self._given, self._columns = _given(matrix.case(guards)), matrix.columns

    def bounds(self, guards: Iterable[Guard], objectives: Sequence[Poly] = ()) -> tuple[Bounds, ...] | None:
        """The range of each objective where these guards hold too, or None if they never do."""
        matrix = _Matrix(self._columns)
        goals = tuple((value.offset, matrix.terms(value)) for value in objectives)
        return _solved(self._given, matrix.case(guards), goals, len(matrix.columns))

    def allow(self, guards: Iterable[Guard]) -> bool:
        return self.bounds(guards) is not None


def is_possible(guards: Iterable[Guard]) -> bool:
    return Premises(()).allow(guards)


@dataclass(frozen=True, eq=False)
class _Given:
    """One object for equal premises, so that a question need not hash them."""

    case: Case


_given = lru_cache(maxsize=5_000)(_Given)


@lru_cache(maxsize=20_000)
def _solved(
    given: _Given, question: Case, goals: tuple[tuple[int, Terms], ...], width: int
) -> tuple[Bounds, ...] | None:
    columns = range(width, width + len(goals))
    named = [(False, constant, (*terms, (at, -1))) for at, (constant, terms) in zip(columns, goals, strict=True)]
    case = Case((*named, *question.rows, *given.case.rows), question.choices + given.case.choices)
    return bounds_in(case, columns.stop, columns)


def smallest(guards: Iterable[Guard], atoms: Sequence[Atom]) -> tuple[int, ...] | None:
    """Values of the atoms at which the guards hold, each in turn as near to zero as it can be.

    None if there are none, or if they take too long to find.
    """
    system = System()
    for atom in atoms:
        system.variable((atom,))
    names = tuple(system.variables[atom,] for atom in atoms)
    system.require(guards)
    return _smallest(system.conjunction(), names, len(system.variables))


@lru_cache(maxsize=5_000)
def _smallest(constraints: str, names: tuple[str, ...], variables: int) -> tuple[int, ...] | None:
    def search() -> tuple[int, ...] | None:
        sizes = "".join(f"-d{at} <= {name} <= d{at} and " for at, name in enumerate(names))
        dimensions = [*(f"d{at}" for at in range(len(names))), *(f"v{at}" for at in range(variables))]
        points = isl.Set(f"{{ [{', '.join(dimensions)}] : {sizes}{constraints} }}")
        for at in range(len(names)):
            if (least := as_number(points.dim_min_val(at))) is None:
                return None
            points = points.fix_val(isl.dim_type.set, at, isl.Val(str(least)))
        point = points.sample_point()
        if point.is_void():
            return None
        places = (dimensions.index(name) for name in names)
        return tuple(int(point.get_coordinate_val(isl.dim_type.set, at).to_str()) for at in places)

    return within_budget(search, share=10)
