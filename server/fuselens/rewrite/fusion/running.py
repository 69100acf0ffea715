"""Any loops, each with its own index, test and step. Nothing is computed that the original does not compute."""

from fuselens import ir
from fuselens.analysis.fusion.bystanders import Placement
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.assembly import REMAINDER, Assembly
from fuselens.rewrite.fusion.bodies import refusal_to_copy, refusal_to_substitute
from fuselens.rewrite.fusion.ends import is_regular
from fuselens.rewrite.fusion.headers import renamed
from fuselens.rewrite.fusion.index import Index, declares_own_index, fresh_index, indices_read_later, is_free, own_index
from fuselens.rewrite.layout import Code
from fuselens.rewrite.substitute import Offset, copy_of


class Running:
    def __init__(self, subject: Subject, plan: Plan) -> None:
        """Raises `Refused` unless `write` will succeed."""
        self.subject, self.plan = subject, plan
        if subject.function.language is not ir.Language.C:
            raise Refused("the loops move at different paces")
        if any(start.number is None for start in plan.starts.values()):
            raise Refused("the loops' starts cannot be compared")
        if any(one.placement in (Placement.HEAD, Placement.TAIL) for one in plan.bystanders):
            raise Refused("a statement between them cannot be placed among their iterations")
        if any(member.site.pragma or member.site.condition or member.range.moves_in_test for member in plan.members):
            raise Refused("they cannot share one header")
        self.indices: dict[Member, Index] = {}
        self.read_later = indices_read_later(subject, plan)
        for member in plan.members:
            taken = {index.name for index in self.indices.values()}
            if declares_own_index(member):  # It would hide the variable that gets a final value.
                taken |= {other.index.name for other in self.read_later}
            keeps = is_free(plan, member) and member.index.name not in taken
            if refusal := refusal_to_copy(subject, member) or (
                None if keeps else refusal_to_substitute(subject, member)
            ):
                raise refusal
            self.indices[member] = own_index(subject, member) if keeps else fresh_index(subject, member, taken)

    def write(self) -> Code:
        writer, assembly, members = dialect(self.subject), Assembly(self.subject, self.plan), self.plan.members
        latest = max(start.offset for start in self.plan.starts.values())
        leads = {member: latest - start.offset for member, start in self.plan.starts.items()}
        together = not any(leads.values()) and all(self._same_length(members[0], member) for member in members)
        tests = " && ".join(self._test(member) for member in (members[:1] if together else members))
        moves = ", ".join(map(self._move, members))
        body = assembly.bodies([(member, Offset(self.indices[member].name), []) for member in members], copy=False)
        starts = [f"{self.indices[m].name} = {copy_of(self.subject.function, m.start)}" for m in members]
        types = [self.indices[member].declaration for member in members]
        finals = [
            line
            for member in self.read_later
            if self.indices[member].symbol is not member.index
            for line in writer.assign(member.index.name, self.indices[member].name)
        ]
        if together and len(set(types)) == 1 and not finals:
            header = f"for ({f'{types[0]} '.lstrip()}{', '.join(starts)}; {tests}; {moves})"
            return assembly.labelled(writer.compound(header, body))
        code = [
            line
            for type_, start in zip(types, starts, strict=True)
            for line in writer.statement(f"{type_} {start}".lstrip())
        ]
        counter = writer.fresh_name("lead")
        for member in members:
            if leads[member]:
                test = f"{counter} < {leads[member]} && {self._test(member)}"
                header = f"for (int {counter} = 0; {test}; {counter}++, {self._move(member)})"
                code += self._alone(assembly, member, header)
        code += assembly.labelled(writer.compound(f"for (; {tests}; {moves})", body))
        for member in () if together else members:
            code += self._alone(assembly, member, f"for (; {self._test(member)}; {self._move(member)})")
        return writer.scope(code + finals) if any(types) else code + finals

    def _alone(self, assembly: Assembly, member: Member, header: str) -> Code:
        writer = dialect(self.subject)
        body = assembly.bodies([(member, Offset(self.indices[member].name), [])], copy=True)
        return [*(writer.comment(REMAINDER) if member.is_nest else []), *writer.compound(header, body, assembly.braces)]

    def _same_length(self, one: Member, other: Member) -> bool:
        regular = all(is_regular(self.subject, self.plan, member) for member in (one, other))
        return regular and one.trips == other.trips and one.range.step * one.sign == other.range.step * other.sign

    def _test(self, member: Member) -> str:
        return renamed(self.subject, member, member.loop.test, self.indices[member].name)

    def _move(self, member: Member) -> str:
        return renamed(self.subject, member, member.move, self.indices[member].name)
