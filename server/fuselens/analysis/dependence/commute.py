"""The one test of whether two pieces of code may change places."""

import re
from collections.abc import Iterable

from fuselens import ir
from fuselens.analysis.dependence.pairs import Dependence, describe, describe_volatile
from fuselens.analysis.dependence.problem import Problem
from fuselens.analysis.flow import ancestors
from fuselens.analysis.lengths import reads_a_length
from fuselens.analysis.memory.access import Access, Model
from fuselens.analysis.memory.calls import defined_callees, summary_of
from fuselens.analysis.memory.history import stores
from fuselens.analysis.memory.meetings import Groups, conflicting, meetings
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.subject import Subject
from fuselens.analysis.termination import endless, quote
from fuselens.analysis.usage import plain_scalars


def clashes(
    subject: Subject, earlier: Iterable[Access] | Groups, later: Iterable[Access] | Groups, shared: int
) -> Iterable[Dependence]:
    """What ties two sets of accesses to their order, within one iteration of the `shared` outermost loops."""
    for source, sink in conflicting(subject, earlier, later):
        for meeting in meetings(subject, source, sink, shared):
            if answer := Problem.of(subject, source, sink, shared, meeting).solve():
                yield Dependence(source, sink, None, (0,) * shared, answer.assumption, answer.doubt)


def obstacle(subject: Subject, node: ir.Node) -> tuple[str, ir.Span] | None:
    """A call or a loop that nothing may be moved across, whatever memory it touches."""
    if cycle := endless(subject, node):
        return f"{quote(subject.function, cycle)} may repeat for ever", cycle.span
    for call in stores(subject, node):
        if isinstance(call, ir.Call):
            summary, name = summary_of(subject, call), ir.excerpt(subject.function, call.callee.span)
            if not summary.returns:
                known = call.function and not any(e.writes and e.root == "anything" for e in summary.effects)
                fate = "end the program" + ", or never return" * (name in defined_callees(subject))
                return f"`{name}` may {fate if known else 'do anything: its effects are not known'}", call.span
            if summary.timed:
                return f"`{name}` reads the clock, so moving code across it would change what is timed", call.span
            if summary.synchronises:
                return f"`{name}` may wait for other threads", call.span
            if summary.configured:
                return f"what `{name}` does depends on an `#if`", call.span
    return None


def _accesses(subject: Subject, model: Model, node: ir.Node) -> list[Access]:
    if isinstance(node, ir.Stmt):
        return model.within(node)
    holder = next(above for above in ancestors(subject, node) if isinstance(above, ir.Stmt))
    inside = set(ir.walk(node))
    return [access for access in model.within(holder) if access.node in inside]


def conflict(subject: Subject, first: ir.Node, second: ir.Node) -> str | None:
    """Why two statements or expressions in the same loop do not commute; None if they do.

    Their guards are not relied on, since a move may take one of them out of its branch.
    """
    model, function = function_model(subject), subject.function
    earlier, later = _accesses(subject, model, first), _accesses(subject, model, second)
    for node, others in ((first, later), (second, earlier)):
        if (found := obstacle(subject, node)) and others:
            return found[0]
        words = re.findall(r"\w+", function.text_of(node.span)) if function.named_otherwise else ()
        if macro := next((word for word in words if word in function.named_otherwise), None):
            return f"what `{macro}` names depends on an `#if`"
        if any(access.writes for access in others) and (sized := next(filter(reads_a_length, ir.walk(node)), None)):
            return f"the length in `{ir.excerpt(function, sized.span)}` may change"
    one, other = (next((access for access in side if access.volatile), None) for side in (earlier, later))
    if one and other:
        return f"{describe_volatile(function, one)}, and {describe_volatile(function, other)}"
    for own, others in ((earlier, later), (later, earlier)):
        # An atomic object counts as volatile, and orders all that another thread can see.
        fence = next((access for access in own if access.volatile), None)
        visible = (access for access in others if access.place.region.variable not in plain_scalars(subject))
        if fence and (access := next(visible, None)):
            return f"{describe_volatile(function, fence)}, and may order {describe(function, access)}"
    shared = sum(isinstance(above, ir.Loop) for above in ancestors(subject, first)[isinstance(first, ir.Expr) :])
    for source, sink in conflicting(subject, earlier, later):
        for meeting in meetings(subject, source, sink, shared):
            problem = Problem.of(subject, source, sink, shared, meeting)
            if answer := problem.without(problem.guards).solve():
                writer, user = (source, sink) if source.writes else (sink, source)
                verb = "may write" if answer.assumption or answer.doubt else "writes"
                use = "writes too" if user.writes else "reads"
                return f"{describe(function, writer)} {verb} what {describe(function, user)} {use}"
    return None
