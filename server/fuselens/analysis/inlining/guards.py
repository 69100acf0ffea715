"""The tests with which a stage returns early, such as `if (n <= 0) return;`. Loops below one cannot fuse."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuselens import ir
from fuselens.analysis.conditionals import code_of
from fuselens.analysis.inlining.arguments import is_alike
from fuselens.analysis.inlining.stages import Stage, varies, words_of
from fuselens.analysis.lengths import has_variable_length
from fuselens.analysis.loops.counted import first_value
from fuselens.analysis.loops.index import split_constant
from fuselens.analysis.memory.arithmetic import NEGATED
from fuselens.analysis.memory.roots import pointee
from fuselens.analysis.motion.purity import is_pure
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, named, plain_scalars

_UNEQUAL = ("!=", "<", ">")
_MIRRORED = {">": "<", ">=": "<=", "==": "=="}
_LATEST_START = 127
"""An index of any type can hold this."""
_HARMLESS = ("!", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "&")


class Ceiling(NamedTuple):
    """Some integer is at most this."""

    is_it: Callable[[ir.Expr], bool]
    most: int


class Exit(NamedTuple):
    """One alternative of a guard's test, on which the inlined code must not run."""

    test: ir.Expr
    is_quiet: bool
    """The call then does nothing."""
    given: Mapping[ir.Symbol, ir.Expr]
    """What is to be tested in the place of each of its parameters."""
    is_asserted: bool = False
    """The code must not run unless the test holds."""


def exits(caller: Subject, stage: Stage, given: Mapping[ir.Symbol, ir.Expr], uses_result: bool) -> Iterator[Exit]:
    """Those that matter. Each can be tested just before the call, from the `given` arguments. Raises `Refused`."""
    callee, statements = stage.subject, stage.function.body.statements
    for guard in stage.guards:
        place = statements.index(guard)
        above, below = statements[:place], [one for one in statements[place + 1 :] if one in stage.statements]
        only_returns = (
            len(guard.then.statements) == 1 and is_pure(callee, guard.then) and not varies(callee, guard.span)
        )
        is_alike = only_returns and (not uses_result or _returns_the_same(stage, guard))
        is_quiet = (
            only_returns and not uses_result and all(one in stage.guards or _is_empty(callee, one) for one in above)
        )
        for test in _parts(guard.test, "||"):
            if _is_moot(stage, test, given):
                continue
            if is_alike and _changes_nothing(stage, test, below):
                continue
            values = _values_in(test, given)
            if not _is_known_beforehand(caller, stage, test, values):
                raise Refused(
                    f"it returns early if `{ir.excerpt(stage.function, test.span)}`, which the caller cannot test"
                )
            yield Exit(test, is_quiet, values)
    for test in (one for each in stage.assertions for one in _asserted(each)):
        if not _never_holds(_failure(test), given):
            yield Exit(test, False, _values_in(_failure(test), given), is_asserted=True)


def with_assertions_tested(caller: Subject, stage: Stage, given: Mapping[ir.Symbol, ir.Expr], is_first: bool) -> Stage:
    """No loop fuses across an `assert`. The first stage keeps those of its own of which each part may fail."""

    def is_to_be_tested(statement: ir.Stmt) -> bool:
        failures = [*map(_failure, _asserted(statement))]
        is_known = all(
            _is_known_beforehand(caller, stage, one, _values_in(one, given)) or _is_moot(stage, one, given)
            for one in failures
        )
        is_in_the_way = any(_never_holds(one, given) or not is_first for one in failures)
        words = words_of(code_of(stage.subject)[slice(*statement.span)]) - {one.name for one in given}
        is_always_there = words.isdisjoint(stage.fit.debug_only) and not varies(stage.subject, statement.span)
        return is_in_the_way and is_known and is_always_there

    found = tuple(filter(is_to_be_tested, stage.statements))
    return replace(stage, assertions=found) if found else stage


def _asserted(statement: ir.Stmt) -> list[ir.Expr]:
    """The tests that must all hold, if it is a standard `assert`. A message among them is none."""
    match statement:
        case ir.Evaluate(expression=ir.Call(arguments=[test, _], function=ir.Symbol(name="assert") as callee)):
            if "library" in callee.attributes and test.origin is ir.Origin.ARGUMENT:
                return [one for one in _parts(test, "&&") if not isinstance(getattr(one, "value", None), str)]
    return []


def _failure(test: ir.Expr) -> ir.Expr:
    """Its negation, which has no text."""
    if isinstance(test, ir.Binary) and test.operator in NEGATED and not isinstance(test.left.type, ir.FloatType):
        is_typed = isinstance(test.right, ir.Literal) and test.right.origin is ir.Origin.ARGUMENT
        right = replace(test.right, origin=ir.Origin.WRITTEN) if is_typed else test.right
        return replace(test, operator=NEGATED[test.operator], right=right)
    return ir.Unary("!", test, type=ir.INT, span=test.span, origin=ir.Origin.HIDDEN)


def _values_in(test: ir.Expr, given: Mapping[ir.Symbol, ir.Expr]) -> dict[ir.Symbol, ir.Expr]:
    values = {one: given[one] for one in named(test) if one in given}
    for symbol in values.keys() - {one.symbol for one in ir.find(ir.Name, test) if one not in _truths(test)}:
        values[symbol] = _source_of(given[symbol]) or given[symbol]
    return values


def _truths(test: ir.Expr) -> list[ir.Expr]:
    """The values of which it only asks whether they are zero."""
    match test:
        case ir.Unary(operator="!", operand=part):
            return _truths(part)
        case ir.Binary(operator="&&" | "||", left=left, right=right):
            return _truths(left) + _truths(right)
        case ir.Binary(operator="==" | "!=") if value := tested_for_null(replace(test, operator="==")):
            return [value]
    return [test]


def _parts(test: ir.Expr, operator: str) -> list[ir.Expr]:
    is_visible = all(one.origin is not ir.Origin.HIDDEN for one in ir.children(test))
    if isinstance(test, ir.Binary) and test.operator == operator and is_visible:
        return [*_parts(test.left, operator), *_parts(test.right, operator)]
    return [test]


def bounded(test: ir.Expr) -> tuple[ir.Expr, int] | None:
    """An integer, and the most that it can be where the test holds."""
    match test:
        case ir.Unary(operator="!", operand=value):
            operator, limit = "==", 0
        case ir.Binary(operator=operator, left=value, right=ir.Literal(value=int(limit), origin=ir.Origin.WRITTEN)):
            pass
        case ir.Binary(operator=sign, left=ir.Literal(value=int(limit), origin=ir.Origin.WRITTEN), right=value):
            operator = _MIRRORED.get(sign, "")
        case _:
            return None
    is_a_bound = operator in ("<", "<=", "==") and isinstance(value.type, ir.IntType)
    return (value, limit - (operator == "<")) if is_a_bound else None


def tested_for_null(test: ir.Expr) -> ir.Expr | None:
    match test:
        case ir.Unary(operator="!", operand=pointer):
            return pointer
        case ir.Binary(operator="==", left=left, right=right):
            return next((one for one, other in ((left, right), (right, left)) if _is_zero(other)), None)
    return None


def _is_zero(value: ir.Expr) -> bool:
    return _is_zero(value.operand) if isinstance(value, ir.Cast) else isinstance(value, ir.Literal) and value.value == 0


def _is_moot(stage: Stage, test: ir.Expr, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    if not (_never_holds(test, given) and _is_as_given(stage, test)):
        return False
    return all(is_pure(stage.subject, one) for one in ir.children(test))


def _compares_with_itself(test: ir.Node, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    """As `n_in != n_out` does if `n` is given for both."""
    match test:
        case ir.Binary(left=ir.Name(symbol=left), right=ir.Name(symbol=right)) if {left, right} <= given.keys():
            are_pointers = isinstance(left.type, ir.PointerType) and isinstance(right.type, ir.PointerType)
            is_exact = are_pointers or (isinstance(left.type, ir.IntType) and is_alike(left.type, right.type))
            is_fixed = not any(isinstance(one, ir.Expr) and _may_differ(one) for one in ir.walk(given[left]))
            return test.operator in NEGATED and is_exact and is_fixed and ir.same_expression(given[left], given[right])
    return False


def _may_differ(value: ir.Expr) -> bool:
    if isinstance(value, ir.Literal):
        return value.origin is not ir.Origin.WRITTEN
    return value.type.volatile or isinstance(value, ir.Call | ir.Assign | ir.Increment | ir.Initialiser)


def _never_holds(test: ir.Expr, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    match test:
        case ir.Binary(operator="&&", left=left, right=right):
            return _never_holds(left, given) or _never_holds(right, given)
        case ir.Unary(operator="!", operand=ir.Binary(operator="||", left=left, right=right)):
            return _never_holds(_failure(left), given) or _never_holds(_failure(right), given)
        case ir.Binary(operator=operator) if _compares_with_itself(test, given):
            return operator in _UNEQUAL
    if (found := bounded(test)) and isinstance(name := found[0], ir.Name) and (value := given.get(name.symbol)):
        limits = name.type.sure_limits if isinstance(name.type, ir.IntType) else None
        if isinstance(value, ir.Literal) and value.origin is ir.Origin.WRITTEN and isinstance(value.value, int):
            return bool(limits and found[1] < value.value <= limits[1])
        # No array has a length below one, whatever value the macro is given.
        lengths = (one.type.length for one in given.values() if isinstance(one.type, ir.ArrayType))
        is_a_macro = isinstance(value, ir.Name) and value.symbol.storage is ir.Storage.CONSTANT
        is_wide = isinstance(name.type, ir.IntType) and not name.type.promotion
        return (
            is_a_macro and is_wide and found[1] < 1 and any(one and ir.same_expression(one, value) for one in lengths)
        )
    pointer = tested_for_null(test)
    value = given.get(pointer.symbol) if isinstance(pointer, ir.Name) else None
    return value is not None and _source_of(value) is None


def _source_of(pointer: ir.Expr) -> ir.Expr | None:
    """The pointer that is null if this one is, as `in` for `in + at`. None where it never is."""
    match pointer:
        case (
            ir.Binary(operator="+" | "-", left=base, type=ir.PointerType())
            | ir.Cast(operand=base, type=ir.PointerType())
        ) if isinstance(base.type, ir.PointerType | ir.ArrayType):
            return _source_of(base)
        case ir.Unary(operator="&", operand=place) | (ir.Expr(type=ir.ArrayType()) as place):
            while isinstance(place, ir.Member) and not place.arrow:
                place = place.base
        case _:
            return pointer
    match place:
        case ir.Name(symbol=symbol) if "weak" not in symbol.attributes:
            return None
        case ir.Member(base=base, name=name) if not _may_come_first(pointee(base.type), name):
            return None
        case ir.Member(base=base) | ir.Index(base=base) | ir.Unary(operator="*", operand=base):
            return _source_of(base)
    return pointer


def _may_come_first(whole: ir.Type, member: str) -> bool:
    """Programs do pass `&st->first` with a null `st`."""
    return not isinstance(whole, ir.RecordType) or whole.record.overlapping or member in [*whole.record.members][:1]


def _is_as_given(stage: Stage, test: ir.Expr) -> bool:
    stores = nodes_of(stage.subject, ir.Assign, ir.Increment)
    changed = addressed(stage.subject).union(*(assigned(stage.subject, one) for one in stores))
    return not any(symbol in changed or symbol.obscured for symbol in named(test))


def _is_known_beforehand(caller: Subject, stage: Stage, test: ir.Expr, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    def is_known(node: ir.Node) -> bool:
        if isinstance(node, ir.Name) and node.symbol in given:
            argument = given[node.symbol]
            if node in _truths(test) and _source_of(argument) is not argument:  # Compilers warn of such a test.
                return False
            return ir.is_scalar(argument.type) and is_pure(caller, argument) and all(map(_repeats, ir.walk(argument)))
        if isinstance(node, ir.Name):
            return node.symbol.storage is ir.Storage.CONSTANT and not node.symbol.declared
        if isinstance(node, ir.Unary):
            return node.operator in ("!", "-")
        if isinstance(node, ir.Binary) and not _compares_with_itself(node, given):
            return node.operator in _HARMLESS or (node.operator == "%" and _repeats(node))
        return isinstance(node, ir.Literal | ir.Cast)

    return _is_as_given(stage, test) and all(map(is_known, ir.walk(test)))


def _repeats(node: ir.Node) -> bool:
    """Whether one more evaluation cannot trap, and gives the same bits."""
    if isinstance(node, ir.Binary):
        divides = node.operator in ("/", "%") and not isinstance(node.right, ir.Literal)
        return not (divides or isinstance(node.type, ir.FloatType))
    return not isinstance(node, ir.Call | ir.Initialiser)


def _changes_nothing(stage: Stage, test: ir.Expr, below: Sequence[ir.Stmt]) -> bool:
    """Whether the code below would do nothing anyway, where the test holds."""
    found = bounded(test)
    if not (found and is_pure(stage.subject, test) and _is_as_given(stage, test)):
        return False
    ceiling = Ceiling(lambda bound: ir.same_expression(bound, found[0]), found[1])
    own, result = plain_scalars(stage.subject) - named(test), stage.ending.value if stage.ending else None
    in_loops = own - named(result) if result else own
    return (result is None or _is_plain(stage.subject, result)) and all(
        does_nothing(stage.subject, one, ceiling, in_loops if isinstance(one, ir.For) else own)
        for one in below
        if one is not stage.ending
    )


def _returns_the_same(stage: Stage, guard: ir.If) -> bool:
    """As where a sum that starts at 0 is returned, and the guard returns 0."""
    early, late = getattr(guard.then.statements[0], "value", None), stage.ending.value if stage.ending else None
    if stage.ending and varies(stage.subject, stage.ending.span):
        return False
    starts: list[ir.Expr | None] = [late]
    if (
        isinstance(late, ir.Name)
        and late.symbol.storage is ir.Storage.LOCAL
        and late.symbol in plain_scalars(stage.subject)
    ):
        setters = [one for one in stage.statements if late.symbol in assigned(stage.subject, one)]
        loops = [one for one in setters if isinstance(one, ir.For) and one.span > guard.span]
        starts = [first_value(getattr(one, "expression", one), late.symbol) for one in setters if one not in loops]
        starts += [None for one in loops if one.init and late.symbol in assigned(stage.subject, one.init)]
    same = [
        isinstance(one, ir.Literal) and isinstance(early, ir.Literal) and one.value == early.value for one in starts
    ]
    is_exact = isinstance(early, ir.Literal) and early.value in (0, 1) and early.origin is ir.Origin.WRITTEN
    return is_exact and bool(same) and all(same)


def does_nothing(
    subject: Subject, statement: ir.Stmt, ceiling: Ceiling, own: Collection[ir.Symbol], may_be_undefined: bool = False
) -> bool:
    """Whether it sets no more than its `own` variables under the ceiling. Unless it `may_be_undefined`, it also loads
    nothing and cannot overflow."""

    def are_idle(*statements: ir.Stmt) -> bool:
        return all(does_nothing(subject, one, ceiling, own, may_be_undefined) for one in statements)

    match statement:
        case ir.Pragma(body=ir.Block() as body):
            return are_idle(*body.statements)
        case ir.For(
            init=ir.Stmt() as init, test=ir.Binary(operator="<" | "<=" as sign, left=ir.Name(symbol=index), right=bound)
        ):
            start = first_value(getattr(init, "expression", init), index)
            if not (isinstance(start, ir.Literal) and isinstance(start.value, int) and index in own and are_idle(init)):
                return False
            split = split_constant(subject.function, bound) if may_be_undefined and not ceiling.is_it(bound) else None
            base, added = split or (bound, 0)
            if ceiling.is_it(base) and _keeps_its_value(base, index, bool(added)):
                return ceiling.most + added + (sign == "<=") <= start.value <= _LATEST_START
            # Otherwise it must end, and have nothing to do.
            counts = isinstance(step := statement.step, ir.Increment) and step.by == 1 and named(step) == {index}
            is_bounded = sign == "<" and index.type == bound.type and _is_plain(subject, bound)
            is_kept = assigned(subject, statement.body).isdisjoint({index, *named(bound)})
            return counts and is_bounded and is_kept and are_idle(*statement.body.statements)
        case ir.Evaluate(expression=ir.Assign(operator="", target=ir.Name(symbol=symbol), value=value)):
            return symbol in own and _is_plain(subject, value)
        case ir.Declare(declarators=declarators) if not may_be_undefined:
            values = [one.value for one in declarators if one.value and one.symbol.automatic]
            is_fixed = not any(has_variable_length(one.symbol.type) for one in declarators)
            return is_fixed and all(_is_plain(subject, value) for value in values)
    return _is_empty(subject, statement)


def _keeps_its_value(bound: ir.Expr, index: ir.Symbol, is_shifted: bool) -> bool:
    """A negative bound is a large one beside an unsigned index."""
    if not (isinstance(bound.type, ir.IntType) and isinstance(index.type, ir.IntType)):
        return False
    if bound.type.may_be_unsigned or bound.type.wraps:
        return not is_shifted and (not index.type.may_be_unsigned or not bound.type.signed)
    return not index.type.may_be_unsigned


def _is_plain(subject: Subject, value: ir.Expr) -> bool:
    if isinstance(value, ir.Name):
        return value.symbol in plain_scalars(subject) or value.symbol.storage is ir.Storage.CONSTANT
    return all(
        isinstance(one, ir.Literal | ir.Initialiser) or getattr(one, "operator", "") == "-" for one in ir.walk(value)
    )


def _is_empty(subject: Subject, statement: ir.Stmt) -> bool:
    if isinstance(statement, ir.Declare):
        return all(is_pure(subject, part) for one in statement.declarators for part in ir.children(one))
    return isinstance(statement, ir.Label) or (
        isinstance(statement, ir.Empty) and statement.origin is ir.Origin.WRITTEN
    )
