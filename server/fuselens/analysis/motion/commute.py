"""Whether two pieces of code may change places."""

import re
from collections.abc import Iterable
from itertools import product

from fuselens import ir
from fuselens.analysis import termination
from fuselens.analysis.context import Trait
from fuselens.analysis.flow import ancestors
from fuselens.analysis.local_types import lengths_read
from fuselens.analysis.memory.access import UNKNOWN, Access, Model, Touch
from fuselens.analysis.memory.aliasing import aliasing
from fuselens.analysis.memory.calls import defined_callees, summary_of
from fuselens.analysis.memory.history import stores, written_in
from fuselens.analysis.memory.jumps import jumps
from fuselens.analysis.memory.meetings import Groups
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.memory.roots import pointers
from fuselens.analysis.motion.control import require_no_entry
from fuselens.analysis.motion.names import unseen_arrays, unseen_uses
from fuselens.analysis.motion.purity import lets_others_read_errno
from fuselens.analysis.motion.scopes import require_undeclared
from fuselens.analysis.motion.written import quote
from fuselens.analysis.polyhedral.dependences import Dependence
from fuselens.analysis.polyhedral.problem import problems
from fuselens.analysis.polyhedral.wording import describe, describe_volatile
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject, fact
from fuselens.analysis.termination import endless
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, plain_scalars

_ERRORS = Trait.DOMAIN_ERROR | Trait.RANGE_ERROR


def clashes(
    subject: Subject, earlier: Iterable[Access] | Groups, later: Iterable[Access] | Groups, shared: int
) -> Iterable[Dependence]:
    """The dependences that keep two sets of accesses in order, within one iteration of the `shared` outermost loops."""
    for problem in problems(subject, earlier, later, shared):
        if answer := problem.solve():
            yield Dependence(problem.source, problem.sink, None, (0,) * shared, answer.assumption, answer.doubt)


def obstacle(subject: Subject, node: ir.Node) -> tuple[str, ir.Span] | None:
    """The cause and the place of a call or a loop that nothing may be moved across, whatever memory it touches."""
    if cycle := endless(subject, node):
        return f"{termination.quote(subject.function, cycle)} may repeat for ever", cycle.span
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


def unseen_conflict(subject: Subject, one: ir.Node, other: ir.Node) -> str:
    """Why two pieces of code must keep their order although their accesses do not show it. Empty if they need not."""
    for user, setter in ((one, other), (other, one)):
        unseen, lengths = unseen_uses(subject, user), lengths_read(subject, user)
        changed = _set_by(subject, setter) if unseen or lengths else set()
        for symbol in sorted(lengths, key=lambda symbol: symbol.name):
            if symbol in changed or _may_reach(subject, setter, symbol):
                return f"the length in a type uses `{symbol.name}`, which may change"
        if unseen & changed:
            return f"a macro or a type uses `{min(symbol.name for symbol in unseen & changed)}`, which changes"
        if cause := unseen_elements(subject, user, setter):
            return cause
    for (ours, first), (theirs, second) in product(_errors(subject, one).items(), _errors(subject, other).items()):
        if ours | theirs == _ERRORS and any(lets_others_read_errno(subject, side) for side in (one, other)):
            return f"`{first}` and `{second}` may leave different errors in `errno`, which code out of sight may read"
    return ""


def unseen_elements(subject: Subject, user: ir.Node, setter: ir.Node) -> str:
    """With the macro on, a new order could show it elements that are not written yet."""
    filled = [array.name for array in unseen_arrays(subject, user) if _stores_into(subject, setter, array)]
    return f"a macro that is off, as `assert` may be, uses `{min(filled)}`, whose elements change" if filled else ""


def _set_by(subject: Subject, code: ir.Node) -> set[ir.Symbol]:
    """The variables that it sets by name, less those of its inner blocks, which no other code can see."""
    inner = [] if isinstance(code, ir.Declare) else nodes_of(subject, ir.Declarator, within=code)
    return set(assigned(subject, code)) - {one.symbol for one in inner if one.symbol.automatic}


def _may_reach(subject: Subject, code: ir.Node, symbol: ir.Symbol) -> bool:
    """Whether the code may change, by a pointer or a call, a length that names this symbol."""
    is_integer = isinstance(symbol.type, ir.IntType)
    if is_integer and symbol.automatic and symbol not in addressed(subject):
        return False
    written = written_in(subject, code)
    if not is_integer:  # The length goes through a pointer or an array, to memory that is not known.
        return bool(written)
    own = pointers(subject).touch(ir.Name(symbol, type=symbol.type, span=code.span))
    return any(aliasing(subject).may_overlap(touch, own) for touch in written)


def _stores_into(subject: Subject, code: ir.Node, array: ir.Symbol) -> bool:
    roots, written = pointers(subject).roots(ir.Name(array, type=array.type, span=code.span)), written_in(subject, code)
    if roots >= UNKNOWN:
        return any(aliasing(subject).may_overlap(touch, Touch(roots)) for touch in written)
    return any(not roots.isdisjoint(touch.roots) for touch in written)


@fact
def _errors(subject: Subject, code: ir.Node) -> dict[Trait, str]:
    """The kinds of error that its calls may report, each with one callee's name."""
    calls = nodes_of(subject, ir.Call, within=code) if subject.function.language is ir.Language.C else []
    found = ((summary_of(subject, call).traits & _ERRORS, call.function) for call in calls)
    return {errors: callee.name for errors, callee in found if errors and callee}


def _accesses(subject: Subject, model: Model, node: ir.Node) -> list[Access]:
    if isinstance(node, ir.Stmt):
        return model.within(node)
    holder = next(above for above in ancestors(subject, node) if isinstance(above, ir.Stmt))
    inside = set(ir.walk(node))
    return [access for access in model.within(holder) if access.node in inside]


def require_commuting(subject: Subject, first: ir.Node, second: ir.Node) -> None:
    """Two statements or expressions in the same loop may change places. `first` is the one that runs first now."""
    for code in (first, second):
        if isinstance(code, ir.Stmt):
            require_no_entry(subject, code)
            if leaving := jumps(subject).leaving(code):
                raise Refused(f"control may not come past {quote(subject, leaving[0])}", leaving[0].span)
            if pragmas := nodes_of(subject, ir.Pragma, within=code):
                raise Refused(f"no code moves across {quote(subject, pragmas[0])}", pragmas[0].line)
    require_passable(subject, first, second)
    if cause := _dependence(subject, first, second):
        raise Refused(cause)


def require_passable(subject: Subject, first: ir.Node, second: ir.Node) -> None:
    """Two pieces of code that are each movable may pass each other, if their dependences allow it.

    This is for callers that weigh the dependences themselves, as fusion does to collect their assumptions.
    """
    for moved, passed in ((first, second), (second, first)):
        if isinstance(passed, ir.Declare | ir.Evaluate):
            require_undeclared(subject, [moved], [passed])
    if cause := _fixed_order(subject, first, second):
        raise Refused(cause)


def conflict(subject: Subject, first: ir.Node, second: ir.Node) -> str | None:
    """Why two statements or expressions in the same loop do not commute; None if they do."""
    return _fixed_order(subject, first, second) or _dependence(subject, first, second)


def _fixed_order(subject: Subject, first: ir.Node, second: ir.Node) -> str | None:
    """What keeps the two in order, other than a dependence."""
    model, function = function_model(subject), subject.function
    earlier, later = _accesses(subject, model, first), _accesses(subject, model, second)
    for node, others in ((first, later), (second, earlier)):
        if (found := obstacle(subject, node)) and others:
            return found[0]
        words = re.findall(r"\w+", function.text_of(node.span)) if function.named_otherwise else ()
        if macro := next((word for word in words if word in function.named_otherwise), None):
            return f"what `{macro}` names depends on an `#if`"
    if cause := unseen_conflict(subject, first, second):
        return cause
    one, other = (next((access for access in side if access.volatile), None) for side in (earlier, later))
    if one and other:
        return f"{describe_volatile(function, one)}, and {describe_volatile(function, other)}"
    for own, others in ((earlier, later), (later, earlier)):
        # An atomic object counts as volatile, and orders all that another thread can see.
        fence = next((access for access in own if access.volatile), None)
        visible = (access for access in others if access.location.region.variable not in plain_scalars(subject))
        if fence and (access := next(visible, None)):
            return f"{describe_volatile(function, fence)}, and may order {describe(function, access)}"
    return None


def _dependence(subject: Subject, first: ir.Node, second: ir.Node) -> str | None:
    """Describes a dependence between the two. Guards are not relied on, since a move may take code out of a branch."""
    model, function = function_model(subject), subject.function
    earlier, later = _accesses(subject, model, first), _accesses(subject, model, second)
    shared = sum(isinstance(above, ir.Loop) for above in ancestors(subject, first)[isinstance(first, ir.Expr) :])
    for problem in problems(subject, earlier, later, shared):
        if answer := problem.without(problem.guards).solve():
            writer, user = (problem.source, problem.sink) if problem.source.writes else (problem.sink, problem.source)
            verb = "may write" if answer.assumption or answer.doubt else "writes"
            use = "writes too" if user.writes else "reads"
            return f"{describe(function, writer)} {verb} what {describe(function, user)} {use}"
    return None
