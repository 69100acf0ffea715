"""The run-time test that lets loops fuse over pointers that might overlap."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fuselens import ir
from fuselens.analysis.dependence.commute import clashes
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.memory.access import Access, Nest, Place, Region
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.polynomial import ZERO, Atom, Poly
from fuselens.analysis.memory.roots import pointee, record_of
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named, object_of
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import FALLBACK, Assembly
from fuselens.rewrite.fusion.bodies import refusal_to_copy
from fuselens.rewrite.fusion.schedule import relying
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Binding, binding_of_name, copy_of

_MOST_TESTS = 24
_WORD = "uintptr_t"


@dataclass(frozen=True)
class Stretch:
    """The elements of a region from `low` to just before `high`."""

    low: Poly
    high: Poly
    certain: bool


class OverlapTest:
    """Addresses are compared as integers, so the test is defined whatever the pointers and the sizes are."""

    def __init__(self, subject: Subject, plan: Plan) -> None:
        """Raises `Refused` unless `wrap` will succeed."""
        self.subject, self.plan, self.model = subject, plan, plan.model
        self.shared = plan.members[0].nest.depth - 1
        self.inside = [one.statement for one in relying(plan)]
        self.statements = [
            s for s in plan.statements if s in self.inside or any(s in m.site.statements for m in plan.members)
        ]
        self._require_copyable()
        self.accesses = [access for statement in self.statements for access in self.model.within(statement)]
        self.changed = frozenset().union(*(assigned(subject, statement) for statement in self.statements))
        self.declared = {declarator.symbol for declarator in ir.find(ir.Declarator, *self.statements)}
        self.positive: dict[Poly, None] = {}
        self.names: dict[tuple[Region, Stretch | None], str] = {}
        self.definitions: Code = []
        self.tests_of_order: list[str] = []
        """An access under a condition may have a range that starts below address zero."""
        self.tests = [
            test for pair in sorted(plan.assumptions, key=lambda one: one.text) for test in self._apart(pair.regions)
        ]
        self.tests += self.tests_of_order
        self.tests += (f"{self._signed(value)} >= 0" for value in self.positive)
        if len(self.tests) > _MOST_TESTS:
            raise Refused(f"it would take more than {_MOST_TESTS} run-time tests")

    def _require_copyable(self) -> None:
        if not all(assumption.regions for assumption in self.plan.assumptions):
            raise Refused("the condition cannot be tested at run time")
        if any(isinstance(statement, ir.Declare) for statement in self.statements):
            raise Refused("a declaration between the loops would end up inside the test")
        if any(ir.find(ir.Initialiser, *self.inside)):
            raise Refused("a compound literal between the loops would live only inside the test")
        for member in self.plan.members:
            if refusal := refusal_to_copy(self.subject, member):
                raise refusal
            if member.site.pragma and "parallel" not in member.site.pragma.text:
                raise Refused("the threads of the region might not agree on the test")
            if member.range.modular and not member.range.upward:
                raise Refused("a bound may wrap")
        if any(d.symbol.storage is ir.Storage.STATIC_LOCAL for d in ir.find(ir.Declarator, *self.inside)):
            raise Refused("a copy would have its own static variable")

    def wrap(self, fused: Code) -> Code:
        writer, assembly, text = dialect(self.subject), Assembly(self.subject, self.plan), layout(self.subject)
        original = [line for statement in self.statements for line in assembly.statement(statement)]
        tests = [f"({test})" if "||" in test and len(self.tests) > 1 else test for test in self.tests]
        first, *rest = writer.if_(" &&\0".join(tests), fused, [*writer.comment(FALLBACK), *original])
        head, *continued = first.split("\0")
        return writer.scope([*self.definitions, head, *text.indented(continued, len("if (")), *rest])

    def _apart(self, regions: frozenset[Region]) -> Iterator[str]:
        one, other = sorted(regions, key=lambda region: region.name)
        for left in self._stretches(one):
            for right in self._stretches(other):
                first, second = self._name(one, left), self._name(other, right)
                yield f"{first}_end <= {second}_at || {second}_end <= {first}_at"

    def _stretches(self, region: Region) -> list[Stretch | None]:
        """None stands for the whole of a variable."""
        if region.variable and not isinstance(region.variable.type, ir.ArrayType):
            return [None]
        found: list[Stretch] = []
        for access in self.accesses:
            if access.place.region is region:
                new = self._stretch_of(access)
                for at, old in enumerate(found):
                    below, above = (new.low - old.low).number, (new.high - old.high).number
                    if below is not None and above is not None:
                        low, high = (new if below < 0 else old).low, (new if above > 0 else old).high
                        found[at] = Stretch(low, high, old.certain and new.certain)
                        break
                else:
                    found.append(new)
        return [*found]

    def _stretch_of(self, access: Access) -> Stretch:
        subscript = access.place.path[0] if access.place.path else None
        if access.partial or not isinstance(subscript, Poly):
            raise Refused(f"how much of `{access.place.region.name}` is accessed is not known")
        if not _flexible_members(self.subject).isdisjoint(part for part in access.place.path if isinstance(part, str)):
            raise Refused(f"`{access.place.region.name}` ends in an array whose length is not known")
        loops = access.nest.chain()[self.shared :] if access.nest else []
        first, last = _swept(access, subscript)
        low, high = self._extreme(first, loops, -1), self._extreme(last, loops, 1)
        guarded = bool(access.vague) or len(access.guards) - len(self.model.guards[self.statements[0]]) > len(loops)
        return Stretch(low, high + 1, not guarded and access.doubts == self.model.doubts[self.statements[0]])

    def _extreme(self, subscript: Poly, loops: list[Nest], sign: int) -> Poly:
        for nest in reversed(loops):
            rate, subscript = subscript.divided(Poly.of(nest.counter))
            if rate == ZERO:
                continue
            counted, signs = nest.range, {factor > 0 for factor in rate.terms.values()}
            if counted is None or not counted.step.number or rate.depth > self.shared or len(signs) > 1:
                raise Refused("the range of a subscript cannot be written down")
            direction = 1 if True in signs else -1
            if rate.number is None:
                self.positive[rate * direction] = None
            if direction == sign:
                span = (counted.limit - counted.start) * (1 if counted.upward else -1) - 1
                per_unit, rest = rate.divided(Poly.of(abs(counted.step.number)))
                subscript += span * (per_unit if rest == ZERO else rate)
        if subscript.depth > self.shared:
            raise Refused("a subscript depends on data")
        return subscript

    def _name(self, region: Region, stretch: Stretch | None) -> str:
        if (region, stretch) not in self.names:
            writer, stem = dialect(self.subject), re.sub(r"\W+", "_", region.name).strip("_")
            stems = (f"{stem}{number or ''}" for number in range(len(self.subject.function.text)))
            unused = (s for s in stems if all(writer.fresh_name(s + end) == s + end for end in ("_at", "_end")))
            name = self.names[region, stretch] = next(s for s in unused if s not in self.names.values())
            start, size = self._bytes(region, stretch)
            self.definitions += writer.declare(_WORD, f"{name}_at = {start}, {name}_end", f"{name}_at + {size}")
            if stretch and not stretch.certain and stretch.low.number is None:
                self.tests_of_order.append(f"{name}_at <= {name}_end")
        return self.names[region, stretch]

    def _bytes(self, region: Region, stretch: Stretch | None) -> tuple[str, str]:
        if stretch is None:
            assert region.variable
            if not self._is_visible(region.variable) or "register" in region.variable.attributes:
                raise Refused(f"the address of `{region.name}` cannot be taken here")
            if not (region.variable.automatic or _is_complete(self.subject, region.variable.type)):
                raise Refused(f"the size of `{region.name}` is not known here")
            return f"({_WORD})&{region.name}", f"sizeof {region.name}"
        pointer, offset = self._pointer_into(region)
        start, low = f"({_WORD}){pointer}", stretch.low - offset
        if low != ZERO:
            sign, distance = ("-", -low) if all(factor < 0 for factor in low.terms.values()) else ("+", low)
            start += f" {sign} {self._scaled(distance, pointer)}"
        return start, self._scaled(stretch.high - stretch.low, pointer)

    def _scaled(self, count: Poly, pointer: str) -> str:
        if count.number == 1:
            return f"sizeof *{pointer}"
        if count.atom or count.number is not None:
            return f"{self._spelled(count, '')} * sizeof *{pointer}"
        return f"({self._spelled(count, f'({_WORD})')}) * sizeof *{pointer}"

    def _signed(self, value: Poly) -> str:
        return self._spelled(value, "" if value.atom else "(intmax_t)")

    def _spelled(self, value: Poly, cast: str) -> str:
        """Each term starts with the cast, so that it is computed in that type."""
        text = ""
        for monomial, factor in sorted(value.terms.items(), key=lambda term: (term[1] < 0, not term[0])):
            parts = [*map(self._atom, monomial), *([str(abs(factor))] if abs(factor) != 1 or not monomial else [])]
            widened = cast if monomial and (len(parts) > 1 or not text or factor < 0 or len(value.terms) > 2) else ""
            text += f" {'-' if factor < 0 else '+'} {widened}{' * '.join(parts)}"
        return text[3:] if text.startswith(" +") else f"-{text[3:]}" if text else "0"

    def _atom(self, atom: Atom) -> str:
        for expression in self._steady_expressions:
            value = self.model.values.get(expression)
            if value is not None and (gap := (value - Poly.of(atom)).number) is not None:
                text = copy_of(self.subject.function, expression, Binding.PREFIX)
                return f"((intmax_t){text} {'-' if gap > 0 else '+'} {abs(gap)})" if gap else text
        symbol = atom.symbol
        if symbol and symbol not in assigned(self.subject, self.subject.function.body) and self._is_visible(symbol):
            return symbol.name if binding_of_name(symbol) is Binding.POSTFIX else f"({symbol.name})"
        raise Refused(f"the value of `{atom.name}` is not at hand before the loops")

    def _pointer_into(self, region: Region) -> tuple[str, Poly]:
        """An expression that points into the region before the loops, and at which element."""
        if region.variable and self._is_visible(region.variable):
            return region.name, ZERO
        for expression in self._steady_expressions:
            match self.model.addresses.get(expression):
                case Place(found, (Poly() as offset,)) if found is region and offset.depth <= self.shared:
                    if not _is_complete(self.subject, pointee(expression.type)):
                        raise Refused(f"the size of what `{region.name}` points to is not known here")
                    return copy_of(self.subject.function, expression, Binding.PREFIX), offset
        for member in self.plan.members:
            if found_at := self._walking_pointer(member, region):
                return found_at
        raise Refused(f"`{region.name}` is not at hand before the loops")

    def _walking_pointer(self, member: Member, region: Region) -> tuple[str, Poly] | None:
        """The `p` of `*p++`, which nothing sets before its loop."""
        earlier = self.statements[: self.statements.index(member.site.statements[0])]
        for name in ir.find(ir.Name, *member.body):
            start = member.nest.starts.get(name.symbol)
            unset = not any(name.symbol in assigned(self.subject, part) for part in (*earlier, *member.setup))
            if isinstance(start, Place) and start.region is region and unset and isinstance(start.path[0], Poly):
                return name.symbol.name, start.path[0]
        return None

    def _is_visible(self, symbol: ir.Symbol) -> bool:
        namesakes = [other for other in self.subject.function.symbols if other.name == symbol.name]
        return symbol not in self.declared and (namesakes == [symbol] or symbol in named(*self.statements))

    @cached_property
    def _steady_expressions(self) -> list[ir.Expr]:
        """Those in the loops that can be evaluated before them, with the same value and without a fault."""
        headers = (part for m in self.plan.members if not m.site.condition for part in (m.start, m.range.bound))
        evaluated = set(ir.walk(*headers))
        certain = [*(access for access in self.accesses if access.node in evaluated), *self._made_earlier()]
        valid = {_record_at(access.place) for access in certain}
        loads: dict[ir.Node, list[Access]] = {}
        for access in self.accesses:
            if not access.writes:
                loads.setdefault(access.node, []).append(access)

        def cannot_fault(node: ir.Expr) -> bool:
            if isinstance(node, ir.Member) and node in loads and not any(ir.find(ir.Index, node)):
                named_pointer = isinstance(node.base, ir.Name) and _record_at(loads[node][0].place) in valid
                return bool(object_of(node)) or named_pointer or node in evaluated
            return isinstance(node, ir.Name) or node in evaluated

        return [
            node
            for node in ir.find(ir.Expr, *self.statements)
            if node.origin is not ir.Origin.HIDDEN
            and not isinstance(node, ir.Literal)
            and cannot_fault(node)
            and named(node).isdisjoint(self.changed | self.declared)
            and not any(self._is_overwritten(load) for part in ir.walk(node) for load in loads.get(part, ()))
        ]

    def _made_earlier(self) -> Iterator[Access]:
        """The accesses that have been made whenever the loops are reached."""
        whole, first = function_model(self.subject), self.plan.statements[0]
        guards, doubts = whole.guards[first], whole.doubts[first]
        for access in whole.accesses[: whole.extents[first][0]] if not jumps(self.subject).stretches else ():
            if not access.vague and access.doubts <= doubts and access.guards == guards[: len(access.guards)]:
                yield access

    def _is_overwritten(self, load: Access) -> bool:
        """Between the test and the load, even if no pointers overlap."""
        writes = (access for access in self.accesses if access.writes and access.order < load.order)
        return any(not clash.assumption for clash in clashes(self.subject, writes, [load], self.shared))


def _swept(access: Access, subscript: Poly) -> tuple[Poly, Poly]:
    """The first and the last element that a call such as `memset` touches."""
    for offset in (Poly.of(atom) for atom in subscript.atoms() if atom.sweep):
        (room,) = access.guards[-1].polynomials()
        if any(atom.sweep for atom in (room + offset).atoms()):
            raise Refused(f"{access.vague} may end in the middle of an element")
        return subscript - offset, subscript + room
    return subscript, subscript


def _is_complete(subject: Subject, type_: ir.Type) -> bool:
    """A struct may get its members further down the file, so only a use that needs them shows that it has them here."""
    return (
        not isinstance(type_, ir.RecordType)
        or any(record_of(member) is type_.record for member in nodes_of(subject, ir.Member))
        or any(node.type == type_ for node in nodes_of(subject, ir.Index, ir.Assign))
    )


def _record_at(place: Place) -> Place:
    return Place(place.region, place.path[:1])


@fact
def _flexible_members(subject: Subject) -> frozenset[str]:
    """As paths name them. `sizeof` leaves out what lies in `data[]`, or past the end of `data[1]`."""
    arrays = ((node.name, node.type) for node in nodes_of(subject, ir.Member))
    return frozenset(
        prefix + name
        for name, type_ in arrays
        if isinstance(type_, ir.ArrayType) and (type_.length is None or getattr(type_.length, "value", 2) <= 1)
        for prefix in ("", "|")
    )


@fact
def overlap_test(subject: Subject, plan: Plan) -> OverlapTest | Refused:
    return outcome(lambda: OverlapTest(subject, plan))
