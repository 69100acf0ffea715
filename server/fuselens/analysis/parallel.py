"""The OpenMP clauses under which a loop that is proved parallel keeps its behaviour."""

import re
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from fuselens import ir
from fuselens.analysis.context import LARGE_STACK, Trait
from fuselens.analysis.effects import uses_floats
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.liveness import liveness
from fuselens.analysis.local_types import declares_more
from fuselens.analysis.loops.counted import CountedLoop, Site, counted_at
from fuselens.analysis.memory.access import Model, condition_of
from fuselens.analysis.memory.arithmetic import compared_as
from fuselens.analysis.memory.calls import summary_of, traits_around
from fuselens.analysis.memory.library import library_name
from fuselens.analysis.memory.model import hopeful_model
from fuselens.analysis.memory.polynomial import Poly
from fuselens.analysis.motion.commute import unseen_elements
from fuselens.analysis.motion.names import names_in
from fuselens.analysis.motion.purity import lets_others_read_errno
from fuselens.analysis.openmp import directive_of, pragma_in_other_configuration
from fuselens.analysis.reductions import Reduction, conjuncts, guard_of
from fuselens.analysis.refusal import Refused
from fuselens.analysis.sharing.accumulators import Accumulators, StandIn, accumulators
from fuselens.analysis.sharing.arrival import Arrival, arrival
from fuselens.analysis.sharing.copies import Copy, copies, is_own_already
from fuselens.analysis.sharing.selections import CHOSEN, Finding, Flag
from fuselens.analysis.stack.objects import size_of_type, stack_bytes
from fuselens.analysis.subject import Subject
from fuselens.analysis.thread_arithmetic import (
    is_proved_defined,
    may_be_empty,
    may_count_backwards,
    partial_results_fit,
    span_fits,
)
from fuselens.analysis.traits import own_traits
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import plain_scalars
from fuselens.analysis.verdicts import Verdict

_MOST_LANES = 16


@dataclass(frozen=True)
class Sharing:
    loop: CountedLoop
    copies: tuple[Copy, ...]
    accumulators: Accumulators
    linear: tuple[str, ...]
    keeps_index: bool
    """The index is read after the loop."""
    needs_test: bool
    """The loop needs an `if` around it: when it is empty, OpenMP may miscount it, leave any value in its index, or
    reduce into a cell that does not exist."""
    assumptions: tuple[str, ...]
    """Each follows "assuming that"."""

    @property
    def needs_more_than_clauses(self) -> bool:
        found = self.accumulators
        return bool(found.stand_ins or found.atomics or found.searches or found.tests)

    @property
    def clauses(self) -> tuple[str, ...]:
        """They are enough unless it `needs_more_than_clauses`."""
        return self.clauses_with({})

    def clauses_with(self, names: Mapping[StandIn, str]) -> tuple[str, ...]:
        """The clauses, given the names of the stand-ins."""
        lists: dict[str, list[str]] = {}
        for clause, symbol in self.copies:
            lists.setdefault(f"{clause}(", []).append(symbol.name)
        for operator, variable, section in self.accumulators.items:
            if name := variable.name if isinstance(variable, ir.Symbol) else names.get(variable):
                lists.setdefault(f"reduction({operator}:", []).append(name + section)
        return (*(f"{opening}{', '.join(items)})" for opening, items in lists.items()), *self.linear)


def has_a_pragma(subject: Subject, loop: ir.Loop) -> bool:
    """Whether a pragma applies to this very loop, in this configuration or another."""
    above = ancestors(subject, loop)
    pragmas = [node for node in above if isinstance(node, ir.Pragma)]
    is_taken_in = any(word in pragma.text for pragma in pragmas for word in ("collapse", "tile", "ordered", "simd"))
    return (
        is_taken_in
        or any(node in pragmas for node in above[1:2])
        or bool(pragma_in_other_configuration(subject.function, loop))
    )


def is_under_pragma(subject: Subject, loop: ir.Loop) -> bool:
    """Whether the loop has a pragma of its own, or lies in an OpenMP construct."""
    pragmas = (node for node in ancestors(subject, loop) if isinstance(node, ir.Pragma))
    return has_a_pragma(subject, loop) or any(map(directive_of, pragmas))


def sharing(
    subject: Subject,
    verdict: Verdict,
    in_lanes: bool = False,
    *,
    rewriting: bool = False,
    atomically: bool = False,
    given: CountedLoop | None = None,
) -> Sharing:
    """For threads, or for the lanes of a vector. Raises `Refused`.

    Only when `rewriting` may the answer need more than clauses. `atomically` prefers that to copies of arrays.
    A loop that is `given` has its pragma already, so its header is not judged.
    """
    own_already = {area.variable for area in verdict.work_areas if is_own_already(area) and not in_lanes}
    counted = given or _canonical(subject, verdict.loop, own_already)
    loop, model = counted.node, counted.model
    if vector := next((one.target for one in verdict.reductions if isinstance(one.target.type, ir.VectorType)), None):
        raise Refused(f"OpenMP has no reduction for the vector `{ir.excerpt(subject.function, vector.span)}`")
    inside = {declarator.symbol for declarator in ir.find(ir.Declarator, loop)}
    copied = [*copies(subject, counted, verdict, in_lanes)]
    keeps_index = counted.index not in inside and liveness(subject).after(loop, counted.index)
    copied += [("lastprivate", counted.index)] * keeps_index
    reduced = accumulators(subject, counted, verdict.reductions, in_lanes, atomically)
    listed = {counted.index, *(symbol for _, symbol in copied)}
    listed.update(item.variable for item in reduced.items if isinstance(item.variable, ir.Symbol))
    listed.update(one.target.symbol for one in verdict.reductions if isinstance(one.target, ir.Name))
    _require_in_scope(subject, loop, {symbol.name for symbol in listed})
    _require_no_thread_addresses(loop, listed - {area.variable for area in verdict.work_areas})
    doubtful = [(clause, one) for clause, one in copied if arrival(subject, loop, one) is Arrival.EITHER]
    reduced.needs_iteration |= any(
        clause == "lastprivate" and ("firstprivate", one) not in doubtful and one is not counted.index
        for clause, one in doubtful
    )
    exports = keeps_index or (in_lanes and any(clause == "lastprivate" for clause, _ in copied))
    needs_iteration = (exports or reduced.needs_iteration) and may_be_empty(model, counted)
    needs_test = may_count_backwards(model, counted) or needs_iteration
    if needs_test and counted.start.type != counted.index.type and not counted.index.type.spelling:
        raise Refused(f"the type of `{counted.index.name}` cannot be written out")
    assumptions = [*_about_arithmetic(subject, counted, verdict.reductions), *reduced.assumptions]
    assumptions += filter(None, [condition_of(reduced.apart - set(verdict.assumptions))])
    assumptions += [f"{one.name} has a value before the loop" for clause, one in doubtful if clause == "firstprivate"]
    size = reduced.size + sum(
        size_of_type(subject, symbol.type) for symbol in {s for _, s in copied} if not ir.is_scalar(symbol.type)
    )
    if not in_lanes:
        assumptions += _about_threads(subject, loop, size)
        if any(_needs_libatomic(subject, one.target.type) for one in verdict.reductions if one.operator != CHOSEN):
            assumptions.append("a build with clang links libatomic")
    elif size * _MOST_LANES > LARGE_STACK:
        assumptions.append("the stack has room for each lane's copies")
    linear = tuple(_linear(subject, counted, inside))
    found = Sharing(counted, tuple(copied), reduced, linear, keeps_index, needs_test, tuple(dict.fromkeys(assumptions)))
    if found.needs_more_than_clauses and not rewriting:
        raise Refused("no clause alone combines what it accumulates")
    _require_no_macro(subject.function, _words(found, in_lanes))
    return found


def _words(found: Sharing, in_lanes: bool) -> list[str]:
    """Those of the new pragmas, without the user's own subscripts."""
    reduced = found.accumulators
    words = ["simd" if in_lanes else "parallel for", *(re.sub(r"\[.*\]", "", clause) for clause in found.clauses)]
    words += [f"reduction {item.operator}" for item in reduced.items] + ["atomic"] * bool(reduced.atomics)
    return words + ["firstprivate schedule critical"] * bool(reduced.searches)


def _about_arithmetic(subject: Subject, loop: CountedLoop, reductions: Sequence[Reduction]) -> Iterator[str]:
    model, computed = loop.model, _by_object(subject, reductions)
    floats = [(name, one.operator) for name, one in computed if isinstance(one.target.type, ir.FloatType)]
    if reordered := [name for name, operator in floats if operator not in ("min", "max")]:
        yield f"the rounding of {', '.join(reordered)} may change"
    if compared := [name for name, operator in floats if operator in ("min", "max")]:
        yield f"the values for {', '.join(compared)} are finite, with zeros of one sign"
    for name, reduction in computed:
        if not partial_results_fit(subject, model, loop.nest, reduction):
            yield f"no partial {'sum' if reduction.operator == '+' else 'product'} in {name} overflows"
        # Once the result is settled the loop skips the other operand, but the other threads go on.
        stores = (parents(subject)[access.node] for access in reduction.accesses if access.writes)
        if reduction.operator in ("&&", "||") and not all(is_proved_defined(subject, model, store) for store in stores):
            yield f"what follows {reduction.operator} can be evaluated in every iteration"
    for branch, code in (pair for reduction in reductions for pair in _only_for_a_winner(subject, reduction)):
        if not is_proved_defined(subject, model, code, branch.test):
            yield f"{ir.excerpt(subject.function, code.span)} can be evaluated in every iteration"
    for key in (one.search.held for one in reductions if isinstance(one, Finding)):
        if any(isinstance(part.type, ir.FloatType) for part in ir.find(ir.Binary, key)):
            yield f"{ir.excerpt(subject.function, key.span)} is rounded alike wherever it is computed"
    if not span_fits(subject, model, loop):
        yield f"the distance that {loop.index.name} covers fits in its type"


def _by_object(subject: Subject, reductions: Sequence[Reduction]) -> list[tuple[str, Reduction]]:
    """The computed reductions with their names. Those that may meet in one cell of an array count as one."""
    groups: dict[Hashable, list[Reduction]] = {}
    for one in (one for one in reductions if one.operator != CHOSEN):
        groups.setdefault((one.holder, one.operator), []).append(one)
    return [
        (
            ir.excerpt(subject.function, first.target.span),
            replace(first, accesses=first.accesses.union(*(one.accesses for one in others))),
        )
        for first, *others in groups.values()
    ]


def _only_for_a_winner(subject: Subject, reduction: Reduction) -> Iterator[tuple[ir.If, ir.Expr]]:
    """What is evaluated only for a new extreme, or until a flag is set. More iterations get there in threads."""
    if isinstance(reduction, Finding):
        yield from ((reduction.search.branch, code) for code in reduction.search.speculated)
    if isinstance(reduction, Flag):
        yield from reduction.speculated
    own = {access.node for access in reduction.accesses}
    writes = (access for access in reduction.accesses if access.writes and reduction.operator in ("min", "max"))
    for write in sorted(writes, key=lambda access: access.order):
        if branch := guard_of(subject, parents(subject)[write.node]):
            tests = dropwhile(lambda test: own.isdisjoint(ir.walk(test)), conjuncts(branch.test))
            yield from ((branch, test) for test in list(tests)[1:])


def _about_threads(subject: Subject, loop: ir.Loop, copied_bytes: int) -> Iterator[str]:
    """Each thread has its own `errno`, floating-point environment and stack, and none survives a `fork`."""
    in_sight = subject.context.in_file | traits_around(subject)
    summaries = [summary_of(subject, call) for call in nodes_of(subject, ir.Call, within=loop)]
    if in_sight & (Trait.SETS_MODES | Trait.READS_FLAGS) and uses_floats(subject, loop):
        if Trait.SETS_MODES in own_traits(subject):
            raise Refused("this function changes the floating-point environment, of its own thread only")
        if Trait.SETS_MODES in in_sight:
            yield "the rounding mode and flush-to-zero are the same in every thread"
        if Trait.READS_FLAGS in in_sight:
            yield "nothing reads the floating-point flags that it raises"
    # A read by this function or by a caller makes the verdict `carried`, unless only one iteration can fail.
    may_fail = [summary for summary in summaries if summary.traits & (Trait.SETS_ERRNO | Trait.MAY_FAIL)]
    is_reported = any(effect.writes and effect.name == "errno" for summary in may_fail for effect in summary.effects)
    if is_reported or (may_fail and lets_others_read_errno(subject, loop)):
        yield "nothing reads the errno that it sets"
    if summaries and Trait.SETS_LOCALE in in_sight:
        yield "every thread has the same locale"
    if Trait.FORKS in in_sight:
        yield "no child of a fork runs an OpenMP loop"
    if copied_bytes + stack_bytes(subject, loop) + max((one.stack for one in summaries), default=0) > LARGE_STACK:
        yield f"each thread's stack has room for its {'copies of' if copied_bytes else 'local'} arrays and calls"


def _needs_libatomic(subject: Subject, accumulator: ir.Type) -> bool:
    """clang joins the threads' results atomically, and no instruction does that for these types."""
    return size_of_type(subject, accumulator) > 8 or (isinstance(accumulator, ir.FloatType) and accumulator.complex)


def _require_no_macro(function: ir.Function, clauses: list[str]) -> None:
    """No word of the new pragma is a macro, since macros are expanded there."""
    words = re.findall(r"\w+", " ".join(clauses))
    if macro := next((word for word in words if word in function.macros), None):
        raise Refused(f"the macro `{macro}` would change the pragma's words")


def _require_in_scope(subject: Subject, loop: ir.Loop, copied: set[str]) -> None:
    """The clauses can name these variables. They stand above the loop, and so above any `extern` in its body."""
    for declaration in ir.find(ir.Declare, loop.body):
        hidden = copied & names_in(subject, declaration) if declares_more(subject, declaration) else None
        if hidden:
            raise Refused(f"`{min(hidden)}` is declared inside the loop, where no clause can name it", declaration.span)


def _require_no_thread_addresses(loop: ir.Loop, copied: set[ir.Symbol]) -> None:
    """No pointer into a thread's own stack escapes, since it would dangle after the loop."""
    for node in ir.walk(loop.body):
        match node:
            case ir.Unary(operator="&", operand=ir.Name(symbol=symbol)) if symbol in copied:
                raise Refused(f"each thread has its own `{symbol.name}`, and its address is taken")
            case ir.Call(function=ir.Symbol(name=name)) if library_name(name) == "alloca":
                raise Refused("`alloca` would take memory from each thread's own stack")


def _linear(subject: Subject, loop: CountedLoop, inside: set[ir.Symbol]) -> list[str]:
    clauses = []
    for symbol, step in loop.nest.inductions.items():
        if symbol is not loop.index:
            if step.number is None or symbol not in plain_scalars(subject) or symbol in inside:
                raise Refused(f"`{symbol.name}` advances in a way that OpenMP cannot follow")
            clauses.append(f"linear({symbol.name}:{step.number}{'u' * (step.number >= 1 << 63)})")
    return clauses


def _is_bare(subject: Subject, test: ir.Expr | None) -> bool:
    assert test
    return test.origin is ir.Origin.WRITTEN and not subject.function.text[test.span.end :].lstrip().startswith(")")


def _counts_alike(subject: Subject, loop: CountedLoop) -> bool:
    """Whether OpenMP counts the same iterations. It converts the bound to the index's type, and counts in advance."""
    counted, index = loop.range, loop.index.type
    common = compared_as(index, counted.bound.type)
    assert isinstance(index, ir.IntType) and isinstance(common, ir.IntType) and index.sure_limits
    models = range(len(subject.function.target.models))
    signs = {(index.format_in(at).signed, common.bits is None or common.format_in(at).signed) for at in models}
    signed_in_unsigned_test, unsigned_in_signed_test = (True, False) in signs, (False, True) in signs
    from_zero_up = counted.upward and counted.start.interval()[0] >= 0
    wraps = counted.modular and (counted.relation == "!=" or (signed_in_unsigned_test and not from_zero_up))
    becomes_huge = unsigned_in_signed_test and counted.limit.interval()[0] < 0
    narrow = index.promotion is not None and counted.limit.number is None
    fewest, most = (loop.trips + abs(counted.step.number or 1) - 1).interval()
    # gcc works out the distance from the start to the limit in the index's own type.
    too_far = (most if index.promotion else fewest) > index.sure_limits[1]
    unequal = counted.relation == "!=" and not loop.has_unit_step
    return _is_fixed(counted.step * loop.sign) and not (wraps or becomes_huge or narrow or too_far or unequal)


def _is_fixed(step: Poly) -> bool:
    """Whether it is a number or a size macro.

    OpenMP divides by the step even if no iteration runs, when a variable might be 0.
    """
    constant = step.atom.symbol if step.atom else None
    return step.number is not None or bool(constant and constant.value and constant.value > 0)


def _canonical(subject: Subject, loop: ir.Loop, own_already: Container[ir.Symbol | None] = ()) -> CountedLoop:
    if not isinstance(loop, ir.For) or not loop.init or not loop.step:
        raise Refused("OpenMP needs a `for` with all three parts")
    model = hopeful_model(subject, (loop,))
    counted = counted_at(subject, model, Site((loop,), loop))
    if isinstance(counted, Refused):
        raise counted
    if counted.setup or counted.trailer:
        raise Refused("OpenMP allows only the index in a loop's header")
    if counted.range.margin or not _is_bare(subject, loop.test):
        raise Refused("OpenMP needs a test that compares the index itself, with no parentheses around it")
    if subject.function.text_of(loop.header).partition("(")[2].lstrip().startswith("("):
        raise Refused("OpenMP needs a first part with no parentheses around the index")
    if isinstance(counted.index.type, ir.IntType) and counted.index.type.enumeration:
        raise Refused("gcc cannot compile an OpenMP loop whose index is an `enum`")
    if not _counts_alike(subject, counted):
        raise Refused("OpenMP would count this loop's iterations differently")
    if crossed := next((span for span in subject.function.directives if span.overlaps(loop.span)), None):
        raise Refused("what the loop does depends on a preprocessor directive", crossed)
    if cause := unseen_elements(subject, loop, loop):
        raise Refused(cause, loop.header)
    require_any_thread(subject, model, loop, own_already)
    return counted


def require_any_thread(subject: Subject, model: Model, loop: ir.Loop, but: Container[ir.Symbol | None] = ()) -> None:
    """The loop uses no variable that each thread has to itself, other than these."""
    names = names_in(subject, loop)
    # A call that may set `errno` counts as a read of it, and a name alone may stand for an address.
    used = (
        one.location.region.variable for one in model.within(loop) if one.writes or not isinstance(one.node, ir.Call)
    )
    for symbol in (*(name.symbol for name in nodes_of(subject, ir.Name, within=loop)), *used):
        if symbol and "thread_local" in symbol.attributes and symbol not in but:
            raise Refused(f"each thread has its own `{symbol.name}`")
    if any(summary.per_thread for name, summary in subject.context.callees if name in names):
        raise Refused("a function that it calls uses thread-local variables")
