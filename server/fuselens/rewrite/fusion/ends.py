"""Index values as text, and the proof that evaluating that text overflows nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fuselens import ir
from fuselens.analysis.dependence.system import is_possible
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access, Guard
from fuselens.analysis.memory.arithmetic import at_least_zero, can_wrap, compared_as, comparison, limits_of, unwrapped
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.substitute import Binding, Offset

_LARGEST_ARRAY = 1 << 30
_LONGEST_LOOP = 1 << 62
_FLIPPED = {"<": ">", ">": "<"}


@dataclass(frozen=True)
class End:
    value: Poly
    text: Offset
    type: ir.Type
    """In which the text is evaluated."""

    def __add__(self, constant: int) -> End:
        return replace(self, value=self.value + constant, text=self.text + constant)

    @property
    def base(self) -> End:
        return self + -self.text.constant


def _end(subject: Subject, expression: ir.Expr, value: Poly) -> End:
    type_ = compared_as(expression.type, ir.INT) if limits_of(expression.type) else expression.type
    match expression:
        case ir.Literal(value=int(number), origin=ir.Origin.WRITTEN) if number < _LARGEST_ARRAY:
            return End(Poly.of(number), Offset("", number), ir.INT)
        case ir.Unary(
            operator="-", operand=ir.Literal(value=int(number), type=ir.INT | ir.WHOLE_NUMBER, origin=ir.Origin.WRITTEN)
        ):
            return End(Poly.of(-number), Offset("", -number), ir.INT)
    return End(value, Offset.of(subject.function, expression), type_)


def start_of(subject: Subject, member: Member) -> End:
    return _end(subject, member.start, member.range.start)


def limit_of(subject: Subject, member: Member) -> End:
    """The first value that the index does not take, if it moves by one."""
    inclusive = member.sign if member.range.relation in ("<=", ">=") else 0
    return _end(subject, member.range.bound, member.range.limit - inclusive) + inclusive


def _walks(plan: Plan, member: Member) -> Iterator[Access]:
    """The accesses that move along an array, and that every iteration makes."""
    first = member.body[0] if member.body else member.loop.body
    around, doubts, counter = plan.model.guards[first], plan.model.doubts[first], member.nest.counter
    entered = {_on_entry(polynomial) for guard in around for polynomial in guard.polynomials()}
    for access in member.body_accesses if not member.site.condition else ():
        subscripts = [part for part in access.place.path if isinstance(part, Poly)]
        if access.doubts == doubts and not access.vague and any(s.coefficient(counter).number for s in subscripts):
            inner = [guard for guard in access.guards if guard not in around]
            starts = [_on_entry(polynomial) for guard in inner for polynomial in guard.polynomials()]
            in_loops_only = len(inner) == access.depth - member.nest.depth
            if in_loops_only and all(start in entered or (start.number or -1) >= 0 for start in starts):
                yield access


def _on_entry(polynomial: Poly) -> Poly:
    return polynomial.replaced(lambda atom: ZERO if atom.counter else None)


def is_regular(subject: Subject, plan: Plan, member: Member) -> bool:
    """Its start and its limit are the mathematical values of their text, on every run that is defined."""
    counted = member.range
    real = [plan.model.values.get(part) for part in (member.start, counted.bound)]
    if not isinstance(counted.bound.type, ir.IntType) or not isinstance(member.start.type, ir.IntType):
        return False
    if not counted.modular:
        return all(value is not None for value in real)
    if counted.relation == "!=" or not any(_walks(plan, member)):
        return False
    # Wrapping below zero at the far end of the range makes the loop run off its array.
    near, far = (start_of(subject, member), limit_of(subject, member).base + _written_constant(subject, counted.bound))
    near, far = (near, far) if counted.upward else (far, near)
    if near.text.base and (
        real[not counted.upward] != unwrapped(real[not counted.upward] or ZERO) or near.type != member.index.type
    ):
        return False
    if not can_wrap(member.index.type) and not counted.upward:
        return False
    others = (other for other in plan.members if other.range.upward and any(_walks(plan, other)))
    shorter = any(
        ((o.range.limit - far.base.value).number or 0) <= 0 and (o.range.limit - far.base.value).number is not None
        for o in others
    )
    return far.text.constant <= 0 or shorter


def _written_constant(subject: Subject, expression: ir.Expr) -> int:
    return Offset.of(subject.function, expression).constant


def _within(value: Poly, limits: tuple[int, int] | None) -> list[Guard]:
    return [at_least_zero(value - limits[0]), at_least_zero(-value + limits[1])] if limits else []


class Prover:
    """Knows what holds on every defined run of the original loops."""

    def __init__(self, subject: Subject, plan: Plan) -> None:
        self.unbounded = subject.function.language is ir.Language.PSEUDOCODE
        facts = [guard for guard in plan.model.guards[plan.statements[0]] if guard.operator != "or"]
        for member in plan.members:
            start, limit = start_of(subject, member), limit_of(subject, member)
            bound = limit.base + _written_constant(subject, member.range.bound) if limit.text.base else limit
            for end in (start, start.base, bound, bound.base):
                facts += _within(end.value, limits_of(end.type))
                constants = (atom for atom in end.value.atoms() if atom.symbol and atom.symbol.value is not None)
                facts += (g for atom in constants for g in _within(Poly.of(atom), (-_LARGEST_ARRAY, _LARGEST_ARRAY)))
            facts += _within(start.value, limits_of(member.index.type))
            if not self.unbounded and not member.site.condition:
                facts += self._length_facts(plan, member)
        self.facts = list(dict.fromkeys(facts))

    def _length_facts(self, plan: Plan, member: Member) -> list[Guard]:
        wraps, limits = can_wrap(member.index.type), limits_of(member.index.type)
        variables = (access.place.region.variable for access in _walks(plan, member))
        short = any(wraps or (variable and _has_fixed_length(variable)) for variable in variables)
        longest = _LARGEST_ARRAY if short and limits and limits[1] < 1 << 32 else _LONGEST_LOOP
        ends = _within(member.range.limit, limits) if member.range.relation in ("<=", ">=") else []
        # A loop that ends has stepped past its last value without leaving the type.
        passed = [Guard("or", (at_least_zero(-member.trips), Guard("and", tuple(ends))))] if ends else []
        return [at_least_zero(-member.trips + longest), *passed]

    def holds(self, claim: Guard, given: Sequence[Guard]) -> bool:
        (value,) = claim.polynomials()
        if value.number is not None:
            return value.number >= 0
        return not is_possible([at_least_zero(-value - 1), *given, *self.facts])

    def fits(self, value: Poly, type_: ir.Type, given: Sequence[Guard]) -> bool:
        return all(self.holds(claim, given) for claim in _within(value, limits_of(type_)))

    def text(self, end: End, type_: ir.Type, given: Sequence[Guard]) -> Offset:
        """The value, which is to be stored in this type."""
        if not self.fits(end.value, type_, given) or (end.text.base and not self.fits(end.value, end.type, given)):
            raise Refused(f"the shifted bound `{end.text.text()}` could overflow")
        return end.text

    def precedes(self, left: End, sign: int, right: End, given: Sequence[Guard]) -> str | bool:
        """The test that `left` comes strictly before `right` in the loop's direction, or its known outcome."""
        claim = before(left, sign, right)
        if self.holds(claim, given):
            return True
        if self.holds(before(right + -sign, sign, left), given):
            return False
        return self.comparison(left, "<" if sign > 0 else ">", right, given)

    def comparison(self, left: End, relation: str, right: End, given: Sequence[Guard]) -> str:
        if not left.text.base:
            left, relation, right = right, _FLIPPED[relation], left
        sign = 1 if relation == "<" else -1
        gap = right.text.constant - left.text.constant
        forms = [(left.base, relation, right.base + gap), (left.base + -gap, relation, right.base)]
        inclusive = (left.base, relation + "=", right.base + (gap - sign))
        if gap == sign or (right.text.base and gap * sign > 0 and relation == ">"):
            forms.insert(0, inclusive)
        for one, operator, other in forms:
            common = compared_as(one.type, other.type)
            if all(self.fits(side.value, type_, given) for side in (one, other) for type_ in (side.type, common)):
                return f"{one.text.text(Binding.SHIFT)} {operator} {other.text.text(Binding.SHIFT)}"
        if all((limits := limits_of(side.type)) and limits[1] < 1 << 32 for side in (left, right)):
            wide = (
                f"{right.base.text.text(Binding.SUM)} {'-' if gap < 0 else '+'} "
                if right.text.base
                else "-" * (gap < 0)
            )
            return f"{left.base.text.text(Binding.SHIFT)} {relation} {wide}{abs(gap)}LL"
        raise Refused(f"comparing `{left.text.text()}` with `{right.text.text()}` could overflow")


def before(left: End, sign: int, right: End) -> Guard:
    return comparison(">", (right.value - left.value) * sign)


def _has_fixed_length(variable: ir.Symbol) -> bool:
    length = variable.type.length if isinstance(variable.type, ir.ArrayType) else None
    return length is not None and all(name.symbol.storage is ir.Storage.CONSTANT for name in ir.find(ir.Name, length))
