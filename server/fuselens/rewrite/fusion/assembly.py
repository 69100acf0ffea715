"""Puts bodies, statements and comments together, whatever the shape of the fused loop."""

from collections.abc import Sequence
from itertools import groupby

from fuselens import ir
from fuselens.analysis.flow import parents
from fuselens.analysis.fusion.bystanders import Bystander, Placement
from fuselens.analysis.fusion.members import Member
from fuselens.analysis.fusion.plan import Plan
from fuselens.analysis.labels import is_idle, labels_of
from fuselens.analysis.subject import Subject
from fuselens.rewrite.dialect import dialect
from fuselens.rewrite.fusion.bodies import as_statement, body_of, leaks_into, would_add_up
from fuselens.rewrite.fusion.labels import labelled, labels_in, repeated_hints, without
from fuselens.rewrite.layout import Code, layout
from fuselens.rewrite.substitute import Binding, Offset, copy_of

REMAINDER = "remainder of the fused loop"
FALLBACK = "fallback: the unfused loops, for memory that overlaps"

Part = tuple[Member, Offset, list[str]]
"""A member, the value of its index, and the tests under which it runs."""


class Assembly:
    def __init__(self, subject: Subject, plan: Plan, conditions: bool = True) -> None:
        """Without `conditions`, the caller writes the `if` that was around each loop."""
        self._conditions = conditions
        self.subject, self.plan = subject, plan
        self.text, self.writer = layout(subject), dialect(subject)
        self.braces = any(member.loop.body.braced for member in plan.members)
        first, is_c = plan.members[0].site, subject.function.language is ir.Language.C
        self._labelled = first.pragma or first.loop
        self._labels = labels_of(subject, self._labelled) if is_c else []
        """These go on the fused loop."""
        loops = (member.site.pragma or member.loop for member in plan.members if is_c)
        self._spent = [label for loop in loops for label in labels_of(subject, loop)]
        start = min(statement.span.start for statement in (plan.statements[0], *self._labels))
        self.span = self.text.with_trailing_comments(ir.Span(start, plan.span.end))
        """What the fused code replaces."""
        self._stretch = {}
        """Each statement's text with the comments and labels that belong to it."""
        for statement in plan.statements:
            if is_c and is_idle(subject, statement):
                continue
            end = self.text.with_trailing_comments(statement.span).end
            above = subject.function.text[start : statement.span.start].lstrip(" \t\r\n\f\v;")
            self._stretch[statement] = ir.Span(statement.span.start - len(above), end)
            start = end

    def statement(self, statement: ir.Stmt, copy: bool = True) -> Code:
        """A `copy` has no labels."""
        if statement not in self._stretch:
            return []
        dropped = labels_in(self.subject, [*labels_of(self.subject, statement), statement]) if copy else self._spent
        column = self.text.column(statement.span.start)
        code = self.text.cut(self._stretch[statement], without(self.subject, dropped), column)
        return [] if code == [";"] else code

    def labelled(self, code: Code) -> Code:
        """`code` has the fused loop as its first."""
        return labelled(self.subject, self._labels, self._labelled, code)

    def moved(self, placement: Placement, bystanders: Sequence[Bystander]) -> Code:
        chosen = (one.statement for one in bystanders if one.placement is placement)
        return [line for statement in chosen for line in self.statement(statement, copy=False)]

    def setup(self) -> Code:
        """What the headers do once, other than start their indices."""
        parts = (part for member in self.plan.members for part in member.setup)
        return [line for part in parts for line in as_statement(self.subject, self.text.cut(part.span))]

    def preamble(self, bystanders: Sequence[Bystander]) -> Code:
        """The statements that move above the loops, and the indices that were declared just above theirs."""
        early = (one.statement for one in bystanders if one.placement is Placement.BEFORE)
        moved = {statement: self.statement(statement, copy=False) for statement in early}
        declarations = filter(None, (member.declaration_above for member in self.plan.members))
        moved |= {declaration: self.text.cut(declaration.span) for declaration in declarations}
        ordered = [statement for statement in self.plan.statements if moved.get(statement)]
        code = [line for statement in ordered for line in moved[statement]]
        return [";", *code] if ordered and isinstance(ordered[0], ir.Declare) and self._is_labelled() else code

    def _is_labelled(self) -> bool:
        """Before C23 no declaration may follow a label."""
        first = self.plan.statements[0]
        siblings = ir.children(parents(self.subject)[first])
        earlier = [one for one in siblings[: siblings.index(first)] if one not in self._labels]
        return bool(earlier) and isinstance(earlier[-1], ir.Label | ir.Case)

    def tests(self, member: Member, tests: Sequence[str]) -> str:
        condition = member.site.condition if self._conditions else None
        binding = Binding.AND if tests else Binding.COMMA
        own = [copy_of(self.subject.function, condition, binding)] if condition else []
        return self.writer.conjunction.join([*own, *tests])

    def bodies(self, parts: Sequence[Part], copy: bool) -> Code:
        pieces = []
        for position, (member, value, tests) in enumerate(parts):
            later = [part[0] for part in parts[position + 1 :]]
            hints = repeated_hints(member, (part[0] for part in parts[:position]))
            code = body_of(self.subject, member, value, copy=copy, last=not later, dropped=hints)
            test = self.tests(member, tests)
            alone = test and (not later or self.tests(later[0], parts[position + 1][2]) != test)
            others = [part[0] for part in parts if part[0] is not member]
            if (leaks_into(self.subject, member, later) or would_add_up(self.subject, member, others)) and not alone:
                code = self.writer.scope(code)
            pieces.append((test, code if copy else self._with_comments(member, code)))
        code = []
        for test, run in groupby(pieces, key=lambda piece: piece[0]):
            lines = [line for _, its_lines in run for line in its_lines]
            code += self.writer.if_(test, lines) if test and lines else lines
        return code

    def _with_comments(self, member: Member, code: Code) -> Code:
        """Those above a later loop, in its header and after its end go with its body."""
        statements, pragma = member.site.statements, member.site.pragma
        if sum(other.site is member.site for other in self.plan.members) > 1:
            return code  # The members are parts of one body, and their spans hold its comments.
        around = ir.Span(self._stretch[statements[0]].start, self._stretch[statements[-1]].end)
        kept = [member.body_span, *(part.span for part in (*member.setup, *member.trailer))]
        kept += [pragma.line] if pragma and member is self.plan.members[0] else []
        loose = [comment for comment in self.text.comments_in(around) if not any(s.covers(comment) for s in kept)]
        above = [line for comment in loose if comment.start < member.body_span.end for line in self.text.cut(comment)]
        for comment in (comment for comment in loose if comment.start >= member.body_span.end):
            first, *rest = self.text.cut(comment)
            beside = code and self.text.same_line(member.body_span.end, comment.start) and "//" not in code[-1]
            code = [*code[:-1], f"{code[-1]} {first}", *rest] if beside else [*code, first, *rest]
        return above + code
