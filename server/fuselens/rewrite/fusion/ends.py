"""Index values as text, and the proof that evaluating that text overflows nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.dependence.system import Premises
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access, Guard
from fuselens.analysis.memory.arithmetic import (
    at_least_zero,
    can_wrap,
    compared_as,
    comparison,
    is_plain_integer,
    limits_of,
    promoted,
    sure_limits_of,
    unwrapped,
)
from fuselens.analysis.memory.polynomial import ZERO, Poly
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.rewrite.substitute import Binding, Offset, is_character

_LARGEST_SIZE = 1 << 30
_LONGEST_WALK = (1 << 32) - (1 << 16)
"""No array is so long that a 32-bit index only just reaches its end."""
_LONGEST_LOOP = 1 << 62
_FLIPPED = {"<": ">", ">": "<"}


@dataclass(frozen=True)
class End:
    value: Poly
    text: Offset
    type: ir.Type
    """In which the text is evaluated."""

    def __add__(self, constant: int) -> End:
        return End(self.value + constant, self.text + constant, self.type) if constant else self

    @property
    def base(self) -> End:
        return self + -self.text.constant


def _end(subject: Subject, expression: ir.Expr, value: Poly) -> End:
    int_ = ir.int_of(subject.function.target)
    negated = expression.operand if isinstance(expression, ir.Unary) and expression.operator == "-" else None
    match negated or expression:
        case ir.Literal(value=int(number), origin=ir.Origin.WRITTEN) as literal if number < _half(int_):
            if not is_character(subject.function, literal) and not (negated and not is_plain_integer(literal)):
                number *= -1 if negated else 1
                return End(Poly.of(number), Offset("", number), int_)
    return End(value, Offset.of(subject.function, expression), promoted(expression.type))


def _half(type_: ir.Type) -> int:
    """Half of the largest `int`, or less: a size has room for any shift."""
    return min(_LARGEST_SIZE, (sure_limits_of(type_) or (0, _LARGEST_SIZE * 2))[1] // 2 + 1)


@fact
def start_of(subject: Subject, member: Member) -> End:
    return _end(subject, member.start, member.range.start)


@fact
def _bound_of(subject: Subject, member: Member) -> End:
    """What the test compares with."""
    return _end(subject, member.range.bound, member.range.limit - _past_bound(member))


@fact
def limit_of(subject: Subject, member: Member) -> End:
    """The first value that the index does not take, if it moves by one."""
    return _bound_of(subject, member) + _past_bound(member)


def _past_bound(member: Member) -> int:
    return (member.sign if member.range.relation in ("<=", ">=") else 0) - member.range.margin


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
    if counted.moves_in_test or not all(isinstance(end.type, ir.IntType) for end in (member.start, counted.bound)):
        return False
    if any(_hides_a_wrap(end) for end in (start_of(subject, member), _bound_of(subject, member))):
        return False
    if not counted.modular:
        return member.start in plan.model.values and counted.bound in plan.model.values
    if counted.relation == "!=" or not (counted.upward or can_wrap(member.index.type)):
        return False
    start, bound = (member.start, start_of(subject, member)), (counted.bound, _bound_of(subject, member))
    lower, (_, upper) = (start, bound) if counted.upward else (bound, start)
    return _never_wraps(plan, member, *lower) and _wrapping_would_fault(plan, member, upper)


def _hides_a_wrap(end: End) -> bool:
    """`n - 1` in a 16-bit `unsigned` is one value to the model, and a sum in the text."""
    return bool(end.text.constant and end.value.atom and end.value.atom.operator == "wrap")


def _never_wraps(plan: Plan, member: Member, expression: ir.Expr, end: End) -> bool:
    """Wrapping at the lower end would just skip the loop, which is defined."""
    value = plan.model.values.get(expression)
    return not end.text.base or (value is not None and value == unwrapped(value) and end.type == member.index.type)


def _wrapping_would_fault(plan: Plan, member: Member, upper: End) -> bool:
    """`n - 1` that wraps makes the loop run off its array; `n + 1` wraps only where a loop up to `n` does so."""
    if not any(_walks(plan, member)):
        return False
    walkers = (other for other in plan.members if other.range.upward and any(_walks(plan, other)))
    gaps = ((other.range.limit - upper.base.value).number for other in walkers)
    return upper.text.constant <= 0 or any(gap is not None and gap <= 0 for gap in gaps)


class Typed(NamedTuple):
    """That a value lies in the range of a type, whichever that is in a build."""

    value: Poly
    type: ir.Type

    def guards(self, model: int) -> list[Guard]:
        if not isinstance(self.type, ir.IntType) or self.type.bits is None:
            return []
        low, high = self.type.format_in(model).limits
        return [at_least_zero(self.value - low), at_least_zero(-self.value + high)]


Given = Sequence[Guard | Typed]


def _in_model(claims: Given, model: int) -> list[Guard]:
    return [guard for claim in claims for guard in (claim.guards(model) if isinstance(claim, Typed) else [claim])]


class Prover:
    """Knows what holds on every defined run of the original loops. It proves a claim for each data model in turn."""

    def __init__(self, subject: Subject, plan: Plan) -> None:
        self.unbounded = subject.function.language is ir.Language.PSEUDOCODE
        ends = [end for member in plan.members for end in (start_of(subject, member), _bound_of(subject, member))]
        types = [*(end.type for end in ends), *(member.index.type for member in plan.members)]
        varying = [type_ for type_ in types if isinstance(type_, ir.IntType) and type_.formats]
        models = range(len(subject.function.target.models) if varying else 1)
        distinct = {tuple(type_.format_in(model) for type_ in varying): model for model in models}
        self._facts = {model: Premises(dict.fromkeys(self._known(subject, plan, model))) for model in distinct.values()}

    def _known(self, subject: Subject, plan: Plan, model: int) -> list[Guard]:
        facts = [guard for guard in plan.model.guards[plan.statements[0]] if guard.operator != "or"]
        for member in plan.members:
            start, bound = start_of(subject, member), _bound_of(subject, member)
            # Under an `if`, `n - 1` may not have been evaluated.
            for end in (start.base, bound.base, *(() if member.site.condition else (start, bound))):
                facts += Typed(end.value, end.type).guards(model)
                facts += _sizes_have_room(end)
            facts += Typed(start.value, member.index.type).guards(model)
            if not self.unbounded and not member.site.condition:
                facts += _length_facts(plan, member, model)
        return facts

    def holds(self, claim: Guard, given: Given) -> bool:
        return all(self._holds_in(model, claim, given) for model in self._facts)

    def _holds_in(self, model: int, claim: Guard, given: Given) -> bool:
        (value,) = claim.polynomials()
        if value.number is not None:
            return value.number >= 0
        return not self._facts[model].allow([at_least_zero(-value - 1), *_in_model(given, model)])

    def fits(self, value: Poly, type_: ir.Type, given: Given) -> bool:
        claims = ((model, claim) for model in self._facts for claim in Typed(value, type_).guards(model))
        return all(self._holds_in(model, claim, given) for model, claim in claims)

    def text(self, end: End, type_: ir.Type, given: Given) -> Offset:
        """The value, which is to be stored in this type."""
        if not self.fits(end.value, type_, given) or (end.text.base and not self.fits(end.value, end.type, given)):
            raise Refused(f"the shifted bound `{end.text.text()}` could overflow")
        return end.text

    def precedes(self, left: End, sign: int, right: End, given: Given) -> str | bool:
        """The test that `left` comes strictly before `right` in the loop's direction, or its known outcome."""
        claim = before(left, sign, right)
        if self.holds(claim, given):
            return True
        if self.holds(before(right + -sign, sign, left), given):
            return False
        return self.comparison(left, "<" if sign > 0 else ">", right, given)

    def comparison(self, left: End, relation: str, right: End, given: Given) -> str:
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


def _sizes_have_room(end: End) -> Iterator[Guard]:
    """A size macro may change, but not so far as to become the end of its type, as `INT_MAX` is."""
    room = _half(end.type)
    for atom in end.value.atoms():
        if atom.symbol and atom.symbol.value is not None and abs(atom.symbol.value) <= room:
            yield from (at_least_zero(Poly.of(atom) + room), at_least_zero(-Poly.of(atom) + room))


def _length_facts(plan: Plan, member: Member, model: int) -> list[Guard]:
    type_ = member.index.type
    variables = (access.place.region.variable for access in _walks(plan, member))
    longest = _LONGEST_LOOP
    if isinstance(type_, ir.IntType) and (own := type_.format_in(model)).bits <= 32:
        for variable in variables:
            if variable and _has_fixed_length(variable):
                longest = min(longest, _LARGEST_SIZE)
            elif not own.signed:
                longest = min(longest, _LONGEST_WALK)
    ends = Typed(member.range.limit, type_).guards(model) if member.range.relation in ("<=", ">=") else []
    # A loop that ends has stepped past its last value without leaving the type.
    passed = [Guard("or", (at_least_zero(-member.trips), Guard("and", tuple(ends))))] if ends else []
    return [at_least_zero(-member.trips + longest), *passed]


def _has_fixed_length(variable: ir.Symbol) -> bool:
    length = variable.type.length if isinstance(variable.type, ir.ArrayType) else None
    return length is not None and all(name.symbol.storage is ir.Storage.CONSTANT for name in ir.find(ir.Name, length))
