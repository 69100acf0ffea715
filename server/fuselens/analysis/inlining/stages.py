"""A callee that is to be inlined, and what keeps one from it whatever its caller is like."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

from fuselens import ir
from fuselens.analysis.conditionals import code_of
from fuselens.analysis.context import Context, Summary
from fuselens.analysis.inlining.bodies import Body
from fuselens.analysis.inlining.screen import own_calls, sweeps
from fuselens.analysis.labels import is_idle
from fuselens.analysis.local_types import name_declarations, names_in_types
from fuselens.analysis.program import Digest, digest, opaque_digest, summaries_of
from fuselens.analysis.refusal import Refused, outcome
from fuselens.analysis.subject import Subject, fact, own_fact
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import addressed

_KEPT_APART = frozenset({"noinline", "noipa", "noclone", "cold"})
_HARMLESS = _KEPT_APART | {
    *("always_inline", "gnu_inline", "flatten", "artificial", "hot", "leaf", "nothrow", "pure", "const", "gnu"),
    *("unused", "maybe_unused", "used", "nonnull", "access", "warn_unused_result", "nodiscard", "aligned"),
    *("visibility", "dllexport", "dllimport", "cdecl", "stdcall", "fastcall", "regparm"),
}
_BOUND_TO_ITS_PLACE = re.compile(
    r"__(func|FUNCTION|PRETTY_FUNCTION|LINE|FILE|FILE_NAME|BASE_FILE|COUNTER|INCLUDE_LEVEL)__|_?alloca|va_start"
    r"|__builtin_(alloca\w*|va_start|(return|frame)_address|LINE|FILE|FUNCTION|constant_p|\w*object_size)"
    r"|\w*setjmp|vfork|getcontext"
)
_OWN = (ir.Storage.LOCAL, ir.Storage.PARAMETER, ir.Storage.STATIC_LOCAL)
_WORD = re.compile(r"\w+")
_TAG = re.compile(r"\b(?:struct|union|enum)\s+(\w+)")


@dataclass(frozen=True, eq=False)
class Stage:
    subject: Subject
    fit: ir.Fit
    guards: tuple[ir.If, ...]
    """The statements at the top of its body that return early."""
    ending: ir.Return | None
    assertions: tuple[ir.Stmt, ...] = ()
    """Those that the caller is to test, as it does a guard. If one fails, the call is made after all."""

    @property
    def function(self) -> ir.Function:
        return self.subject.function

    @property
    def name(self) -> str:
        return ir.own_name(self.function.name)

    @property
    def is_kept_apart(self) -> bool:
        """Its author has asked the compiler not to inline it."""
        return not _KEPT_APART.isdisjoint(self.fit.attributes)

    @property
    def tested(self) -> tuple[ir.Stmt, ...]:
        return *self.guards, *self.assertions

    @cached_property
    def statements(self) -> list[ir.Stmt]:
        """What runs if no guard returns, with the ending."""
        return [one for one in self.function.body.statements if one not in self.tested]

    @cached_property
    def locals(self) -> list[ir.Symbol]:
        return [one for one in self.function.symbols if one.storage in _OWN and one.name]

    @cached_property
    def inner_stages(self) -> dict[str, str]:
        """The stages that it calls, by the names that it writes."""
        return {ir.own_name(name): name for name, summary in self.subject.context.callees if sweeps(summary.sketch)}

    @cached_property
    def free_names(self) -> frozenset[str]:
        """What it takes from the file around it."""
        subject, function = self.subject, self.function
        own = {one.name for one in self.locals} | {one.name for one in name_declarations(subject, function.body)}
        others = {one.name for one in nodes_of(subject, ir.Member)} | {one.name for one in nodes_of(subject, ir.Label)}
        others.add(self.name)
        in_types = {one.name for one in names_in_types(subject, function.body) if one.is_tag or one.name not in own}
        outer = {ir.own_name(one.name) for one in function.symbols if one.storage not in _OWN and not one.declared}
        specifiers = words_of(code_of(subject)[: function.name_span.start]) - words_of(function.result.spelling)
        specifiers -= words_of(code_of(subject)[function.name_span.end :])
        return frozenset(function.names - own - others - specifiers | in_types | outer)

    @cached_property
    def tags(self) -> set[str]:
        """Those of its free names that it uses only after `struct`, `union` or `enum`."""
        others = {one.name for one in names_in_types(self.subject, self.function.body) if not one.is_tag}
        others.update(ir.own_name(one.name) for one in self.function.symbols if not one.declared)
        return tags_in(code_of(self.subject)) - others

    @cached_property
    def missing(self) -> dict[str, str]:
        """The names that it needs and the caller lacks, each with the cause."""
        members = {one.name for one in nodes_of(self.subject, ir.Member)}
        code, start = code_of(self.subject), self.function.body.span.start
        only_in_head = words_of(code[:start]) - words_of(code[start:]) - words_of(self.function.result.spelling)
        keywords = dict(self.fit.macros).keys() - self.function.names - only_in_head  # As in `#define double float`.
        needed = self.free_names | members | keywords
        found = {word: cause for word, cause in self.fit.declarations if word in self.free_names}
        return found | {word: cause for word, cause in self.fit.macros if word in needed}


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text))


def tags_in(text: str) -> set[str]:
    return set(_TAG.findall(text))


def varies(subject: Subject, span: ir.Span) -> bool:
    """Whether a macro makes other code of this text in another configuration."""
    varying = subject.function.varying_macros
    return bool(varying) and not varying.isdisjoint(_WORD.findall(code_of(subject), *span))


@fact
def _functions(caller: Subject) -> dict[str, tuple[Body, ir.Function | None]]:
    bodies = caller.bodies.callees if caller.bodies else ()
    return {body.name: (body, body.lower() if body.lower else None) for body in bodies}


@fact
def _summaries(caller: Subject) -> dict[str, Summary]:
    """The caller's context holds only those of the functions that it calls itself."""
    return summaries_of({name: _digest(one) for name, (_, one) in _functions(caller).items()})


def _digest(function: ir.Function | None) -> Digest:
    return _own_digest(Subject(function, lambda _: function)) if function else opaque_digest()


@own_fact
def _own_digest(callee: Subject) -> Digest:
    """It stays with the lowered callee, which a worker keeps for other callers and for the next edit."""
    return digest(callee.function, True)


def function_of(caller: Subject, name: str) -> ir.Function | None:
    return _functions(caller)[name][1] if name in _functions(caller) else None


@fact
def stage_of(caller: Subject, name: str) -> Stage | Refused:
    return outcome(lambda: _stage(caller, name))


def _stage(caller: Subject, name: str) -> Stage:
    function = function_of(caller, name)
    if function is None:
        raise Refused("its definition is not in sight, or too long")
    if not function.editable:
        raise Refused("some of it is not understood")
    subject, fit = Subject(function, lambda _: function), _functions(caller)[name][0].fit
    called = {one.name for one in function.symbols if one.storage is ir.Storage.FUNCTION} & _functions(caller).keys()
    if called:
        subject.context = Context(tuple((one, _summaries(caller)[one]) for one in sorted(called)))
    _require_plain_head(function, fit)
    _require_plain_code(subject)
    _require_plain_variables(subject)
    statements = function.body.statements
    guards = tuple(one for one in statements if isinstance(one, ir.If) and _is_a_guard(one))
    ending = statements[-1] if statements and isinstance(statements[-1], ir.Return) else None
    for one in nodes_of(subject, ir.Return):
        if one is not ending and not any(guard.span.covers(one.span) for guard in guards):
            raise Refused(f"it may leave early, at `{ir.excerpt(function, one.span)}`")
    if any(one.origin is not ir.Origin.WRITTEN for one in (function.body, *guards, *filter(None, [ending]))):
        raise Refused("a macro hides where it returns")
    if any(varies(subject, ir.Span(one.span.start, one.then.span.start)) for one in guards):
        raise Refused("another configuration may have it return early on another test")
    return Stage(subject, fit, guards, ending)


def _is_a_guard(branch: ir.If) -> bool:
    return not branch.otherwise and any(isinstance(last, ir.Return) for last in branch.then.statements[-1:])


def _require_plain_head(function: ir.Function, fit: ir.Fit) -> None:
    if fit.obstacle:
        raise Refused(fit.obstacle)
    if attributes := fit.attributes - _HARMLESS:
        raise Refused(f"it has the attribute `{min(attributes)}`")
    if function.result.volatile or any(one.type.volatile for one in function.parameters):
        raise Refused("its head holds `volatile`, or a macro that is not in sight")


def _require_plain_code(subject: Subject) -> None:
    function = subject.function
    if re.search(
        r"\+\+|--|[=;]|\.\.\.|\[[^]]*\w\s*\(", code_of(subject)[function.name_span.end : function.body.span.start]
    ):
        raise Refused("its parameters are not a plain list")
    for node in nodes_of(subject, ir.Opaque, ir.OpaqueExpr):
        assert isinstance(node, ir.Opaque | ir.OpaqueExpr)
        raise Refused(f"it holds {node.cause}")
    for name in sorted(filter(_BOUND_TO_ITS_PLACE.fullmatch, function.names)):
        raise Refused(f"`{name}` would mean something else in the caller")
    if (
        function.directives
        or function.may_jump_otherwise
        or any("return" in one for one in function.named_otherwise.values())
    ):
        raise Refused("another configuration may give it other code")
    if re.search(r"\\[ \t]*[\r\n]", re.sub(r"(?m)^[ \t]*#(.*\\\r?\n)+", "", function.text)):
        raise Refused("one of its lines is continued with a backslash")
    for pragma in (one for one in nodes_of(subject, ir.Pragma) if not one.body):
        if pragma in function.body.statements:
            raise Refused(f"`#pragma {pragma.text}` would apply to the caller")
    if nodes_of(subject, ir.Goto) or not all(is_idle(subject, one) for one in nodes_of(subject, ir.Label)):
        raise Refused("it has a label that a jump may name")
    for one in name_declarations(subject, function.body):
        if one.kind is ir.NameKind.EXTERNAL:
            raise Refused(f"it declares `{one.name}` for itself")


def _require_plain_variables(subject: Subject) -> None:
    for symbol in subject.function.symbols:
        if symbol.storage is ir.Storage.UNDECLARED or "undeclared" in symbol.attributes:
            raise Refused(f"the declaration of `{symbol.name}` is not in sight")
        if "cleanup" in symbol.attributes:
            raise Refused(f"the cleanup of `{symbol.name}` would run at another time")
        is_a_table = ir.element_type(symbol.type).const and symbol not in addressed(subject) and not symbol.obscured
        if symbol.storage is ir.Storage.STATIC_LOCAL and not is_a_table:
            raise Refused(f"a copy would have its own static `{symbol.name}`")


def stage_call(subject: Subject, statement: ir.Stmt, names: Container[str]) -> ir.Call | None:
    """The outermost call of one of these functions that a simple statement makes."""
    calls = own_calls(subject).get(statement, ())
    return next((call for call in calls if call.function and call.function.name in names), None)
