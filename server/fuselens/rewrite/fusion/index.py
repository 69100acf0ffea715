"""Which variable counts the fused loop, and what the original indices hold afterwards."""

import re
from dataclasses import dataclass

from fuselens import ir
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.naming import names_in
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.liveness import liveness
from fuselens.analysis.openmp import Directive, directive_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.usage import plain_scalars
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.bodies import declarators_in, refusal_to_substitute


@dataclass(frozen=True)
class Index:
    name: str
    declaration: str
    """The type to declare it with in the header; empty if it is declared outside."""
    symbol: ir.Symbol | None = None
    """The variable outside, if it is one."""


def declares_own_index(member: Member) -> bool:
    return bool(member.declaration) and not member.declaration_above


def type_name(subject: Subject, member: Member) -> str:
    if subject.function.language is ir.Language.PSEUDOCODE:
        return ""
    if member.declaration:
        specifiers = subject.function.text_of(member.declaration.specifiers)
        if not re.search(r"\b(auto|__auto_type)\b", specifiers):
            return re.sub(r"\bregister\b", "", specifiers).strip() or "int"  # It must also serve in a cast.
    if not member.index.type.spelling:
        raise Refused(f"the type of `{member.index.name}` cannot be spelled here", member.loop.header)
    return member.index.type.spelling


def own_index(subject: Subject, member: Member) -> Index:
    name = member.index.name
    return Index(name, type_name(subject, member)) if declares_own_index(member) else Index(name, "", member.index)


def is_free(plan: Plan, member: Member) -> bool:
    """No other member means something else by this member's index."""
    return not any(member.index.name in other.names for other in plan.members)


def fresh_index(subject: Subject, member: Member, taken: set[str]) -> Index:
    writer = dialect(subject)
    letters = (name for name in "ijkt" if writer.fresh_name(name, taken) == name)
    return Index(next(letters, None) or writer.fresh_name(member.index.name, taken), type_name(subject, member))


def shared_index(subject: Subject, plan: Plan) -> Index:
    """The first loop's, unless that would capture a name or another's cannot be replaced."""
    free = [member for member in plan.members if is_free(plan, member)]
    pinned = [member for member in free if refusal_to_substitute(subject, member)]
    return own_index(subject, (pinned or free)[0]) if free else fresh_index(subject, plan.members[0], set())


def indices_read_later(subject: Subject, plan: Plan) -> list[Member]:
    """The members whose index is read after them."""
    live, found = liveness(subject), []
    for position, member in enumerate(plan.members):
        overwritten = any(other.index is member.index for other in plan.members[position + 1 :])
        if not declares_own_index(member) and not overwritten and live.after(member.site.statements[-1], member.index):
            if member.site.condition:
                raise Refused(f"`{member.index.name}` is read after a loop that may not run", member.loop.header)
            if not (member.site.pragma and (directive := directive_of(member.site.pragma))):
                found.append(member)
            elif _is_handed_on(subject, member, directive) and shared_index(subject, plan).symbol is not member.index:
                raise Refused(f"`{member.index.name}` is read after a loop that is under a pragma", member.loop.header)
    return found


def _is_handed_on(subject: Subject, member: Member, directive: Directive) -> bool:
    """A global index only might be read, and OpenMP leaves it as it was unless the pragma says otherwise."""
    exported = "simd" in directive.construct or bool(directive.arguments("lastprivate"))
    return exported or member.index in plain_scalars(subject)


def require_no_capture(subject: Subject, plan: Plan) -> None:
    """Bounds and conditions are copied into the bodies' scopes."""
    headers = [p for m in plan.members for p in (m.start, m.range.bound, m.site.condition) if p]
    names = names_in(subject, *headers)
    for member in plan.members:
        for declarator in declarators_in(subject, member):
            if declarator.symbol.name in names:
                raise Refused(f"a body declares its own `{declarator.symbol.name}`", declarator.span)
