"""How each argument reaches an inlined body: in the parameter's place, or through a variable."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from itertools import combinations, pairwise

from fuselens import ir
from fuselens.analysis import motion
from fuselens.analysis.conditionals import code_of
from fuselens.analysis.effects import side_effects
from fuselens.analysis.flow import ancestors, parents
from fuselens.analysis.inlining.stages import Stage, varies
from fuselens.analysis.lengths import has_variable_length
from fuselens.analysis.local_types import lengths_read
from fuselens.analysis.memory.calls import summary_of
from fuselens.analysis.memory.roots import pointee
from fuselens.analysis.motion.names import named_otherwise
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.sizes import estimate
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed, assigned, is_watched, named, plain_scalars

_ARITHMETIC = ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "~")
_MOST_NODES_REPEATED = 3
_COPIES_VARIABLES = re.compile(r"acc\b|omp\b.*\b(task|target|default\s*\()")
"""Such a region takes its own copy of a variable that it names: of a pointer, but of the whole of an array."""
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BRACKETS_AND_COMMAS = re.compile(r"[][(){},]")


class Form(Enum):
    UNUSED = auto()
    VALUE = auto()
    """The argument stands in the place of each use."""
    ADDRESS = auto()
    """It is `&x`, so `p->m` becomes `x.m`."""
    OFFSET = auto()
    """It is `t + k`, so `p[i]` becomes `t[i + k]`, and `t` can still contract."""
    COPY = auto()


@dataclass(frozen=True)
class Passing:
    parameter: ir.Symbol
    argument: ir.Expr
    form: Form
    uses: Sequence[ir.Name]


def as_typed(subject: Subject, value: ir.Expr, place: ir.Span) -> ir.Expr:
    """With the macro around it, as in `WIDEN(x)`, even where that expands to just `x`. It has the `place` to itself."""
    if value.origin is not ir.Origin.ARGUMENT:
        return value
    code = code_of(subject)[slice(*place)]
    span = ir.Span(place.end - len(code.lstrip()), place.start + len(code.rstrip()))
    return replace(value, span=span, origin=ir.Origin.MACRO)


def typed_arguments(caller: Subject, call: ir.Call) -> dict[ir.Expr, ir.Expr]:
    """Each argument with its `as_typed` form. Raises `Refused`."""
    code, depth = code_of(caller), 0
    cuts = [code.index("(", call.callee.span.end)]
    for mark in _BRACKETS_AND_COMMAS.finditer(code, cuts[0] + 1, call.span.end - 1):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        cuts += [mark.start()] * (mark[0] == "," and not depth)
    places = [ir.Span(start + 1, end) for start, end in pairwise([*cuts, call.span.end - 1])]
    if len(places) == len(call.arguments):
        found = {one: as_typed(caller, one, place) for one, place in zip(call.arguments, places, strict=True)}
    else:
        found = {one: one for one in call.arguments}
    ends = [call.span.start, *(end for one in found.values() for end in one.span), call.span.end]
    if any(varies(caller, ir.Span(*gap)) for gap in zip(ends[::2], ends[1::2], strict=True)):
        raise Refused("another configuration may make another call here")
    return found


def is_steady(caller: Subject, value: ir.Expr) -> bool:
    """Whether it has no effect, and no callee can change it."""
    if varies(caller, value.span):
        return False
    if isinstance(value.type, ir.ArrayType):
        return is_a_fixed_place(caller, value)
    match value:
        case ir.Literal() | ir.SizeOf():
            return not has_variable_length(getattr(value, "measured", value.type))
        case ir.Name(symbol=symbol):
            is_constant = symbol.storage is ir.Storage.CONSTANT or (symbol.type.const and not is_watched(symbol))
            return symbol in plain_scalars(caller) or (is_constant and ir.is_scalar(symbol.type))
        case ir.Member(arrow=False, base=ir.Name(symbol=symbol)):
            return _is_private(caller, symbol) and ir.is_scalar(value.type) and not value.type.volatile
        case ir.Unary(operator="&", operand=place):
            return is_a_fixed_place(caller, place)
        case ir.Unary(operator="-", operand=ir.Literal()):
            return True
        case ir.Unary() | ir.Binary() | ir.Cast() if isinstance(value.type, ir.IntType):
            parts = [part for part in ir.children(value) if isinstance(part, ir.Expr)]
            is_arithmetic = getattr(value, "operator", "+") in _ARITHMETIC
            return is_arithmetic and all(isinstance(one.type, ir.IntType) and is_steady(caller, one) for one in parts)
    return False


def _is_private(caller: Subject, symbol: ir.Symbol) -> bool:
    return symbol.automatic and symbol not in addressed(caller) and not is_watched(symbol)


def is_a_fixed_place(caller: Subject, place: ir.Expr) -> bool:
    """Whether no callee can change which object it names."""
    match place:
        case ir.Name(symbol=symbol):
            return symbol.storage not in (ir.Storage.UNDECLARED, ir.Storage.FUNCTION)
        case ir.Member(base=base, arrow=False):
            return is_a_fixed_place(caller, base)
        case ir.Member(base=base) | ir.Unary(operator="*", operand=base):
            return is_steady(caller, base)
        case ir.Index(base=base, index=index):
            return is_steady(caller, base) and is_steady(caller, index)
    return False


def is_alike(one: ir.Type, other: ir.Type) -> bool:
    """In every configuration, so that no conversion is lost where a typedef changes."""
    return one == other and one.spelling == other.spelling and not isinstance(one, ir.UnknownType)


def runs_first(caller: Subject, statement: ir.Stmt, call: ir.Call) -> bool:
    """Whether the call may run ahead of the rest of its statement, in whatever order a compiler takes that."""
    part: ir.Node = call
    for whole in ancestors(caller, call):
        others = [one for one in ir.children(whole) if one is not part]
        if isinstance(whole, ir.Assign) and whole.value is part and is_a_fixed_place(caller, whole.target):
            writes = any(effect.writes for effect in summary_of(caller, call).effects)
            others = others if whole.operator and writes else []
        is_optional = isinstance(whole, ir.Conditional | ir.SizeOf) or getattr(whole, "operator", "") in ("&&", "||")
        is_a_length = isinstance(whole, ir.Declarator) and whole.value is not part
        if is_optional or is_a_length or not all(_is_inert(caller, one) for one in ir.walk(*others)):
            return False
        if whole is statement:
            break
        part = whole
    return True


def _is_inert(caller: Subject, node: ir.Node) -> bool:
    if isinstance(node, ir.Name):
        return node.symbol.storage is ir.Storage.FUNCTION or is_steady(caller, node)
    is_a_load = isinstance(node, ir.Unary) and node.operator == "*"
    return isinstance(node, ir.Literal | ir.Binary | ir.Unary | ir.Cast) and not is_a_load


def passings(caller: Subject, call: ir.Call, stage: Stage) -> list[Passing]:
    """In the order of the parameters. Raises `Refused`."""
    parameters, declared = stage.function.parameters, call.callee.type
    has_no_prototype = isinstance(declared, ir.FunctionType) and declared.parameters is None
    if len(parameters) != len(call.arguments) or (has_no_prototype and not _is_unpromoted(parameters, call)):
        raise Refused("the call does not match its parameters")
    _require_any_order(caller, call)
    for member in (one for one in ir.find(ir.Member, *call.arguments) if isinstance(one.type, ir.ArrayType)):
        if not member.arrow and any(isinstance(one.type, ir.RecordType) for one in ir.find(ir.Call, member.base)):
            raise Refused(f"`{ir.excerpt(caller.function, member.span)}` lasts only as long as the call")
    given = dict(zip(parameters, call.arguments, strict=True))
    names = [one for statement in stage.statements for one in nodes_of(stage.subject, ir.Name, within=statement)]
    found = []
    for parameter, argument in given.items():
        uses = [one for one in names if one.symbol is parameter]
        form = _form(caller, stage, parameter, given, uses)
        if argument.origin is ir.Origin.ARGUMENT and form is not Form.UNUSED:
            form = Form.COPY
        found.append(Passing(parameter, argument, form, uses))
    return found


def _is_unpromoted(parameters: Sequence[ir.Symbol], call: ir.Call) -> bool:
    pairs = zip(parameters, call.arguments, strict=True)
    return all(one.type == other.type or pointee(one.type) == pointee(other.type) for one, other in pairs)


def _require_any_order(caller: Subject, call: ir.Call) -> None:
    """Compilers differ in the order in which they evaluate arguments."""
    varying = [one for one in call.arguments if not is_steady(caller, one)]
    for pair in combinations(varying, 2):
        has_effects = any(side_effects(caller, one) for one in pair)
        if has_effects and isinstance(outcome(partial(motion.require_commuting, caller, *pair)), Refused):
            first, second = (ir.excerpt(caller.function, one.span) for one in pair)
            raise Refused(f"the order of the arguments `{first}` and `{second}` matters, and is the compiler's choice")
    changed = {symbol for one in varying for symbol in assigned(caller, one)}
    for symbol in changed & named(*(one for one in call.arguments if one not in varying)):
        raise Refused(f"one argument changes `{symbol.name}`, and another uses it")


def _form(
    caller: Subject, stage: Stage, parameter: ir.Symbol, given: Mapping[ir.Symbol, ir.Expr], uses: Sequence[ir.Name]
) -> Form:
    callee, argument, body = stage.subject, given[parameter], stage.function.body
    is_in_a_pragma = any(parameter in pragma.symbols for pragma in nodes_of(callee, ir.Pragma))
    keeps_its_name = isinstance(argument, ir.Name) and argument.symbol.name == parameter.name
    is_unseen = parameter.obscured and not (keeps_its_name and parameter in lengths_read(callee, body))
    if is_in_a_pragma or is_unseen or parameter.name in named_otherwise(callee, body.span):
        return Form.COPY
    if not uses:
        return Form.VALUE if parameter.obscured else Form.UNUSED
    is_hidden = any(one.origin in (ir.Origin.HIDDEN, ir.Origin.MACRO) for one in uses)
    is_measured = any(isinstance(parents(callee)[one], ir.SizeOf) for one in uses)
    if parameter in assigned(callee, body) | addressed(callee) or is_measured or (is_hidden and not keeps_its_name):
        return Form.COPY
    around = [one for use in uses for one in ancestors(callee, use)]
    is_per_thread = any("thread_local" in one.attributes for one in named(argument))  # Each would name its own.
    if any(isinstance(one, ir.Pragma) and (is_per_thread or _COPIES_VARIABLES.match(one.text)) for one in around):
        return Form.COPY
    if varies(caller, argument.span) or any(_draws_a_warning(callee, one, given) for one in uses):
        return Form.COPY
    if isinstance(parameter.type, ir.PointerType):
        is_same = _points_alike(caller, parameter.type.target, pointee(argument.type), given)
        return _form_of_pointer(caller, callee, argument, uses) if is_same else Form.COPY
    if isinstance(parameter.type, ir.RecordType):
        return Form.VALUE if isinstance(argument, ir.Name) and _is_private(caller, argument.symbol) else Form.COPY
    inner = (one for one in around if isinstance(one, ir.Declarator) and parents(callee)[one] not in body.statements)
    is_constant = all(one.storage is ir.Storage.CONSTANT for one in named(argument))
    if is_constant and parameter in named(*(length for one in inner for length in one.lengths)):
        return Form.COPY  # A constant length must be positive even in code that does not run.
    is_short = len(uses) == 1 or len([*ir.walk(argument)]) <= _MOST_NODES_REPEATED
    return (
        Form.VALUE
        if is_alike(parameter.type, argument.type) and is_short and is_steady(caller, argument)
        else Form.COPY
    )


def _draws_a_warning(callee: Subject, use: ir.Name, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    """With the argument in its place, as `x != x`, `n * 2 ? a : b` and `if (0) v /= 0` do."""
    argument, holder = given[use.symbol], parents(callee)[use]
    if isinstance(holder, ir.Binary) and holder.operator in _COMPARISONS:
        sides = [given.get(one.symbol) if isinstance(one, ir.Name) else None for one in (holder.left, holder.right)]
        return bool(sides[0] and sides[1] and ir.same_expression(sides[0], sides[1]))
    if _tests(holder) and isinstance(argument, ir.Binary):
        return True
    around = ancestors(callee, use)
    is_tested = any(isinstance(one, ir.If | ir.Conditional) and use.symbol in named(one.test) for one in around)
    if not (is_tested and all(one.storage is ir.Storage.CONSTANT for one in named(argument))):
        return False
    divisions = (one for one in around if getattr(one, "operator", "") in ("/", "%", "<<", ">>"))
    return any(ir.children(one)[-1].span.covers(use.span) for one in divisions)


def _points_alike(caller: Subject, wanted: ir.Type, actual: ir.Type, given: Mapping[ir.Symbol, ir.Expr]) -> bool:
    if isinstance(wanted, ir.ArrayType) and isinstance(actual, ir.ArrayType):
        is_as_long = _is_as_long(caller, wanted.length, actual.length, given)
        return is_as_long and _points_alike(caller, wanted.element, actual.element, given)
    if wanted.volatile != actual.volatile or (actual.const and not wanted.const):
        return False
    if isinstance(wanted, ir.PointerType) and isinstance(actual, ir.PointerType):
        return _points_alike(caller, wanted.target, actual.target, given)
    if isinstance(wanted, ir.RecordType) and isinstance(actual, ir.RecordType):  # Each is lowered apart.
        ours, theirs = wanted.record, actual.record
        return (ours.tag, [*ours.members]) == (theirs.tag, [*theirs.members])
    return wanted == actual and not isinstance(wanted, ir.UnknownType)


def _is_as_long(
    caller: Subject, wanted: ir.Expr | None, actual: ir.Expr | None, given: Mapping[ir.Symbol, ir.Expr]
) -> bool:
    """Constant lengths agree in any program that compiles. Those of run time need not."""
    if wanted is None or actual is None:
        return False
    if all(one.storage is ir.Storage.CONSTANT for one in named(wanted, actual)):
        return estimate(caller, wanted) == estimate(caller, actual)
    match wanted, actual:
        case ir.Name(symbol=parameter), _ if parameter in given:
            stores = nodes_of(caller, ir.Assign, ir.Increment)
            is_kept = named(actual).isdisjoint(symbol for one in stores for symbol in assigned(caller, one))
            return is_kept and is_steady(caller, actual) and ir.same_expression(given[parameter], actual)
        case ir.Binary(), ir.Binary() if wanted.operator == actual.operator:
            pairs = (wanted.left, actual.left), (wanted.right, actual.right)
            return all(_is_as_long(caller, *pair, given) for pair in pairs)
    return False


def offset_of(pointer: ir.Expr) -> tuple[ir.Name, ir.Expr] | None:
    match pointer:
        case (
            ir.Binary(operator="+", left=ir.Name() as base, right=offset)
            | ir.Unary(operator="&", operand=ir.Index(base=ir.Name() as base, index=offset))
        ) if isinstance(offset.type, ir.IntType) and pointer.origin is offset.origin is ir.Origin.WRITTEN:
            return base, offset
    return None


def _form_of_pointer(caller: Subject, callee: Subject, argument: ir.Expr, uses: Sequence[ir.Name]) -> Form:
    holders = [parents(callee)[one] for one in uses]
    elements = [one for one in holders if isinstance(one, ir.Index)]
    if found := offset_of(argument):
        is_plain = all(isinstance(one, ir.Index | ir.Call) for one in holders)
        return Form.OFFSET if is_plain and _folds(caller, *found, elements) else Form.COPY
    # A row's length would bound a loop that runs on into the next rows.
    is_a_row = isinstance(argument, ir.Index) or (isinstance(argument, ir.Unary) and argument.operator == "*")
    if is_a_row or not is_steady(caller, argument):
        return Form.COPY
    if isinstance(argument, ir.Name) and isinstance(argument.type, ir.PointerType):
        return Form.VALUE
    if any(map(_tests, holders)):  # Compilers warn of a test of an address.
        return Form.COPY
    if isinstance(argument, ir.Unary):
        return Form.COPY if elements or argument.origin is not ir.Origin.WRITTEN else Form.ADDRESS
    return Form.VALUE


def _tests(holder: ir.Node) -> bool:
    is_a_condition = isinstance(holder, ir.If | ir.Loop | ir.Conditional)
    return is_a_condition or getattr(holder, "operator", "") in ("!", "&&", "||", *_COMPARISONS)


def _folds(caller: Subject, base: ir.Name, offset: ir.Expr, elements: Sequence[ir.Index]) -> bool:
    """A sum of subscripts is worth it only for a temporary, whose length also keeps the sum from overflowing."""
    is_allocated = base.symbol.storage is ir.Storage.LOCAL and not caller.function.names.isdisjoint(
        ("malloc", "calloc")
    )
    is_a_temporary = isinstance(base.type, ir.ArrayType) or (is_allocated and isinstance(offset, ir.Literal))
    sides = [offset, *(one.index for one in elements)]
    is_signed = all(isinstance(one.type, ir.IntType) and not one.type.may_be_unsigned for one in sides)
    is_written = all(
        one.origin is one.index.origin is ir.Origin.WRITTEN and one.base.span < one.index.span for one in elements
    )
    is_exact = is_signed or isinstance(offset, ir.Literal)
    return is_a_temporary and is_exact and is_written and is_steady(caller, base) and is_steady(caller, offset)
