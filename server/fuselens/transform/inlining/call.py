"""Puts the body of a stage in the place of one call."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile

from fuselens import ir
from fuselens.analysis import rounding
from fuselens.analysis.flow import declarators, parents
from fuselens.analysis.inlining import guards, names
from fuselens.analysis.inlining.arguments import (
    Form,
    Passing,
    as_typed,
    is_alike,
    is_steady,
    offset_of,
    passings,
    runs_first,
    typed_arguments,
)
from fuselens.analysis.inlining.stages import Stage, tags_in, varies, words_of
from fuselens.analysis.labels import named_in_pragmas
from fuselens.analysis.loops.index import IndexExpr, split_constant
from fuselens.analysis.memory.arithmetic import NEGATED
from fuselens.analysis.memory.roots import pointee
from fuselens.analysis.motion.purity import is_pure
from fuselens.analysis.refusal import Refused
from fuselens.analysis.subject import Subject
from fuselens.analysis.tree import nodes_of
from fuselens.analysis.usage import assigned, named, plain_scalars
from fuselens.edit import transplant
from fuselens.edit import tree as t
from fuselens.edit.conditions import Spelled
from fuselens.edit.draft import Draft
from fuselens.edit.expressions import Binding, binding_needed, binding_of
from fuselens.edit.transplant import Excerpt

Copies = dict[tuple[str, str], str]
"""The variables that hold an argument and never change, by their type and the argument's text."""


@dataclass(frozen=True)
class EarlyExit:
    """A test of the stage's, in the caller's terms, under which the inlined code must not run."""

    test: Spelled
    ceiling: tuple[str, int] | None
    """The text of an integer, and the most that it is where the test holds."""
    names: frozenset[str]
    is_quiet: bool
    loads: Sequence[ir.Expr]
    """What it reads that the code before the call could change."""


class Inliner:
    """Raises `Refused`. New names keep clear of the `reserved` ones."""

    def __init__(
        self,
        caller: Subject,
        statement: ir.Stmt,
        call: ir.Call,
        stage: Stage,
        reserved: Collection[str],
        copies: Copies,
        is_first: bool,
    ) -> None:
        self._caller, self._statement, self._call = caller, statement, call
        self.copies = dict(copies)
        if not statement.origin is call.origin is ir.Origin.WRITTEN:
            raise Refused("a macro hides the call")
        if not runs_first(caller, statement, call):
            raise Refused(f"`{ir.excerpt(caller.function, statement.span)}` does more than use its result")
        names.require_same_meaning(caller, statement, stage.free_names, stage.tags)
        names.require_room(caller, statement, stage, names.used_names(caller).union(reserved))
        self._typed = typed_arguments(caller, call)
        pairs = zip(stage.function.parameters, call.arguments, strict=False)
        settled = {parameter: one for parameter, one in pairs if not self._varies(one)}
        self._stage = stage = guards.with_assertions_tested(caller, stage, settled, is_first)
        self._passings = passings(caller, call, stage)
        self._given = {one.parameter: one.argument for one in self._passings}
        self.hazards = rounding.of_passing(caller, stage.subject, self._given)
        self._taken = names.used_names(caller).union(reserved, stage.free_names)
        self._new: dict[ir.Symbol, str] = {}
        self._excerpt = Excerpt(stage.subject)
        holder = parents(caller)[call]
        is_dropped = isinstance(holder, ir.Cast) and isinstance(holder.type, ir.VoidType)
        self._uses_result = not isinstance(parents(caller)[holder] if is_dropped else holder, ir.Evaluate)
        self.exits = [*map(self._early_exit, guards.exits(caller, stage, settled, self._uses_result))]

    def applied(self) -> Subject:
        body, heir = self._stage.function.body, self._heir()
        self._rename_locals(heir)
        opening = [text for one in self._passings for text in self._pass(one)]
        if not all(is_pure(self._caller, one) for one in self._call.arguments):
            self.copies = {}
        closing = [] if heir else [*self._closing()]
        self._excerpt.remove([*self._stage.tested, *filter(None, [self._stage.ending])])
        top = [*takewhile(lambda one: isinstance(one, ir.Declare) or one in self._stage.tested, body.statements)]
        cut = self._stage.function.with_trailing_comments(top[-1].span).end if top else body.span.start + 1
        first = self._excerpt.lines(top, ir.Span(body.span.start + 1, cut))
        rest = self._excerpt.lines(body.statements[len(top) :], ir.Span(cut, body.span.end - 1))
        parts = transplant.new_lines(*opening) + first, rest + transplant.new_lines(*closing)
        return transplant.in_place_of(self._caller, self._statement, *parts)

    # Names

    def _fresh(self, symbol: ir.Symbol, unavailable: Collection[str]) -> str:
        own = self._stage.function.names
        numbered = (f"{symbol.name}{'_' * symbol.name[-1].isdigit()}{number}" for number in count(2))
        others = (name for name in numbered if name not in self._taken and name not in own)
        candidates = [symbol.name] * (symbol.name not in unavailable)
        name = next(one for each in (candidates, others) for one in each if one not in self._new.values())
        self._call_it(symbol, name)
        return name

    def _call_it(self, symbol: ir.Symbol, name: str) -> None:
        self._new[symbol] = name
        if name != symbol.name:
            self._excerpt.rename(symbol, name)

    def _rename_locals(self, heir: tuple[ir.Symbol, str] | None) -> None:
        """A variable of an inner block keeps its name unless it would hide one that is in use there."""
        caller, stage = self._caller, self._stage
        outermost = names.outermost(stage)
        hidden = names.visible_names(caller, self._statement) | caller.function.macros
        hidden |= words_of(caller.function.text_of(self._call.span)) | {one.name for one in named(self._call)}
        if heir:
            self._call_it(*heir)
        inner: dict[str, str] = {}
        for symbol in (one for one in stage.locals if one not in self._given and one not in self._new):
            if symbol in outermost:
                self._fresh(symbol, self._taken)
            elif symbol.name in inner:
                self._excerpt.rename(symbol, inner[symbol.name])
            elif symbol.name in hidden:
                inner[symbol.name] = self._fresh(symbol, hidden)
        for symbol in (one for one in outermost if getattr(one.type, "restrict", False)):
            self._excerpt.unrestrict(declarators(stage.subject)[symbol])
        for label in nodes_of(stage.subject, ir.Label):
            if label.name in self._taken:
                if label.name in named_in_pragmas(stage.subject):
                    raise Refused(f"a pragma names its label `{label.name}`, which the caller uses too")
                numbered = (f"{label.name}_{number}" for number in count(2))
                self._excerpt.relabel(
                    label, next(one for one in numbered if one not in self._taken | stage.function.names)
                )

    def _heir(self) -> tuple[ir.Symbol, str] | None:
        """In `float e = energy(x);`, the stage's own sum can be `e`."""
        holder, ending, result = parents(self._caller)[self._call], self._stage.ending, self._stage.function.result
        if not (isinstance(holder, ir.Declarator) and ending and isinstance(ending.value, ir.Name)):
            return None
        if ending.value.origin is not ir.Origin.WRITTEN:
            return None
        ours, theirs = holder.symbol, ending.value.symbol
        is_plain = all(
            one.storage is ir.Storage.LOCAL
            and is_alike(one.type, result)
            and ir.is_scalar(one.type)
            and not (one.attributes or one.obscured or one.type.volatile)
            for one in (ours, theirs)
        )
        is_free = ours not in named(self._call) and (ours.type.const or not theirs.type.const)
        # Its declaration will have to rise above the earlier stages.
        earlier = takewhile(lambda one: one is not self._statement, ir.children(parents(self._caller)[self._statement]))
        is_free &= all(one.name != ours.name for one in named(*earlier))
        alone = (one.declarators for one in self._stage.statements if isinstance(one, ir.Declare))
        is_alone = any([one.symbol for one in each] == [theirs] for each in alone)
        return (theirs, ours.name) if is_plain and is_free and is_alone else None

    # Arguments

    def _text(self, argument: ir.Expr) -> Spelled:
        typed = self._typed.get(argument, argument)
        most = Binding.POSTFIX if typed is argument and not self._varies(argument) else Binding.ASSIGNMENT
        return Spelled(Draft(self._caller).text_of(typed), min(binding_of(argument), most))

    def _varies(self, argument: ir.Expr) -> bool:
        return varies(self._caller, self._typed.get(argument, argument).span)

    def _pass(self, passing: Passing) -> Iterator[str]:
        """Changes the parameter's uses, and yields the statement that must come first, if any."""
        parameter, argument, excerpt = passing.parameter, passing.argument, self._excerpt
        if passing.form is Form.COPY:
            yield from self._copy(passing)
        elif passing.form is Form.UNUSED:
            if self._is_the_last_use(argument) or not is_pure(self._caller, argument) or self._varies(argument):
                yield f"(void){self._text(argument).at(Binding.PREFIX)};"
        elif passing.form is Form.OFFSET:
            self._shift(passing)
        elif passing.form is Form.ADDRESS:
            self._dereference(passing)
        elif self._text(argument).text != parameter.name:
            if index := self._as_an_index(argument):
                excerpt.substitute(self._stage.statements, parameter, index)
            else:
                self._put(excerpt, [one for one in passing.uses if not self._drops(one)], self._text(argument))

    def _drops(self, use: ir.Name) -> bool:
        """With a stride of 1, `i * stride` becomes `i`."""
        match product := parents(self._stage.subject)[use]:
            case ir.Binary(operator="*", left=ir.Name() as other, type=ir.IntType(), origin=ir.Origin.WRITTEN):
                is_one = self._text(self._given[use.symbol]).text == "1" and other.symbol not in self._given
                if is_one and other.type == product.type and other.origin is ir.Origin.WRITTEN:
                    self._excerpt.keep_only(product, other)
                    return True
        return False

    def _is_the_last_use(self, argument: ir.Expr) -> bool:
        """Of a variable, which a compiler would then call unused."""
        stored = {one.target for one in nodes_of(self._caller, ir.Assign)}
        others = (one for one in nodes_of(self._caller, ir.Name) if not self._call.span.covers(one.span))
        read = {one.symbol for one in others if one not in stored}
        read |= named(*(one.argument for one in self._passings if one.uses))
        return any(one.storage is not ir.Storage.CONSTANT for one in named(argument) - read)

    def _as_an_index(self, argument: ir.Expr) -> IndexExpr | None:
        """Such as `n - 1`, whose constant folds into those beside it."""
        if not isinstance(argument.type, ir.IntType) or argument.origin is not ir.Origin.WRITTEN:
            return None
        found = IndexExpr.of(self._caller.function, argument)
        if isinstance(found.base, ir.Name) and found.base.type == argument.type and found.constant:
            return IndexExpr.variable(self._text(found.base).text, argument.type) + found.constant
        return None

    def _put(self, excerpt: Excerpt, nodes: Sequence[ir.Expr], value: Spelled) -> None:
        callee = self._stage.subject
        for node in nodes:
            before, after = callee.function.text[node.span.start - 1], callee.function.text[node.span.end]
            is_glued = value.text[0] in "+-*&" and not before.isspace() and before not in "(["
            text = value.at(Binding.POSTFIX if is_glued else binding_needed(callee, node))
            # Blanks keep `else*p` from becoming one word, and `0xFE+1` one number.
            ends_as_an_exponent = after in "+-" and re.search(r"\b0[xX]\w*[eE]$", text)
            excerpt.replace(node, " " * before.isalnum() + text + " " * bool(ends_as_an_exponent))

    def _dereference(self, passing: Passing) -> None:
        assert isinstance(passing.argument, ir.Unary)
        callee, place = self._stage.subject, self._text(passing.argument.operand)
        for use in passing.uses:
            match holder := parents(callee)[use]:
                case ir.Member(name=name) if callee.function.text_of(holder.span) == f"{use.symbol.name}->{name}":
                    self._excerpt.replace(holder, f"{place.at(Binding.POSTFIX)}.{name}")
                case ir.Unary(operator="*", origin=ir.Origin.WRITTEN | ir.Origin.ARGUMENT):
                    self._put(self._excerpt, [holder], place)
                case _:
                    self._put(self._excerpt, [use], self._text(passing.argument))

    def _shift(self, passing: Passing) -> None:
        found, callee = offset_of(passing.argument), self._stage.subject
        assert found
        base, offset = found
        uses = [one for one in passing.uses if isinstance(parents(callee)[one], ir.Index)]
        self._put(self._excerpt, uses, self._text(base))
        self._put(self._excerpt, [one for one in passing.uses if one not in uses], self._text(passing.argument))
        number = IndexExpr.of(self._caller.function, offset)
        for use in uses if number.base or number.constant else ():
            element = parents(callee)[use]
            assert isinstance(element, ir.Index)
            index, split = element.index, split_constant(callee.function, element.index)
            is_simple = split and split[0].span.start == index.span.start and named(index).isdisjoint(self._given)
            if split and is_simple and not number.base and split[0].origin is ir.Origin.WRITTEN:
                total = split[1] + number.constant
                self._excerpt.keep_only(index, split[0])
                self._excerpt.surround(index, after=f" {'+-'[total < 0]} {abs(total)}" * bool(total))
            else:
                written = self._given.get(index.symbol, index) if isinstance(index, ir.Name) else index
                ends = ("(", ")") if binding_of(written) < Binding.SUM else ("", "")
                self._excerpt.surround(index, ends[0], f"{ends[1]} + {self._text(offset).at(Binding.PRODUCT)}")

    def _copy(self, passing: Passing) -> Iterator[str]:
        """Stages that convert one count alike share its copy, so that their loops plainly have one bound."""
        parameter, callee = passing.parameter, self._stage.subject
        value = self._text(passing.argument).at(Binding.ASSIGNMENT)
        is_constant = parameter in plain_scalars(callee) - assigned(callee, callee.function.body)
        is_kept = is_steady(self._caller, passing.argument) and not self._varies(passing.argument)
        is_shareable = is_constant and is_kept and not parameter.obscured
        shared = self.copies.get((parameter.type.spelling, value)) if is_shareable else None
        others = {one.name for one in self._stage.locals if one is not parameter}.union(self._new.values())
        if shared and shared not in others:
            self._call_it(parameter, shared)
            return
        name = self._fresh(parameter, self._taken)
        if is_shareable and parameter.type.spelling:
            self.copies[parameter.type.spelling, value] = name
        yield f"{self._declaration(parameter.type, name)} = {value};"

    def _declaration(self, type_: ir.Type, name: str) -> str:
        """Without `restrict`, which holds only during the call."""
        if isinstance(type_, ir.PointerType) and isinstance(rows := type_.target, ir.ArrayType) and not type_.spelling:
            name, type_ = f"(*{name})", rows
            while isinstance(type_, ir.ArrayType):
                name, type_ = f"{name}[{self._length(type_.length)}]", type_.element
        if not type_.spelling or "(" in type_.spelling:
            raise Refused("the type of one of its parameters has no name")
        self._require_nameable(type_)
        qualifiers = ("const " * type_.const + "volatile " * type_.volatile) * (not isinstance(type_, ir.PointerType))
        return t.declare(qualifiers + type_.spelling, name).text

    def _length(self, length: ir.Expr | None) -> str:
        match length:
            case ir.Literal(value=int(number), origin=ir.Origin.WRITTEN):
                return str(number)
            case ir.Name(symbol=symbol) if symbol.storage is ir.Storage.CONSTANT:
                return symbol.name
            case ir.Name(symbol=symbol) if (value := self._given.get(symbol)) and value.type == symbol.type:
                if is_steady(self._caller, value):
                    return self._text(value).text
        raise Refused("the length of the rows of one of its parameters cannot be written in the caller")

    def _require_nameable(self, type_: ir.Type) -> None:
        words = words_of(type_.spelling)
        causes = dict(self._stage.fit.declarations + self._stage.fit.macros)
        for word in sorted(words & causes.keys()):
            raise Refused(causes[word])
        names.require_same_meaning(self._caller, self._statement, words, tags_in(type_.spelling))

    # Results and guards

    def _closing(self) -> Iterator[str]:
        callee, ending, result = self._stage.subject, self._stage.ending, self._stage.function.result
        value = ending.value if ending else None
        if not (ending and value):
            if self._uses_result:
                raise Refused("it may end without a result")
            return
        typed = as_typed(callee, value, ir.Span(ending.span.start + len("return"), ending.span.end - 1))
        text, is_varying = Spelled(self._excerpt.text_of(typed), binding_of(value)), varies(callee, typed.span)
        is_an_argument = isinstance(value, ir.Name) and not text.text.isidentifier()
        if is_an_argument or is_varying or typed is not value:
            text = Spelled(text.text, min(text.binding, Binding.ASSIGNMENT))
        if not self._uses_result:
            if isinstance(value, ir.Call):
                yield f"{text.text};"
            elif named(value) or not is_pure(callee, value) or is_varying:
                yield f"(void){text.at(Binding.PREFIX)};"
            return
        is_as_declared = is_alike(value.type, result) and not is_varying
        if not (is_as_declared or self._is_converted_anyway(result) or isinstance(result, ir.RecordType)):
            if not result.spelling:
                raise Refused("the type of its result has no name")
            self._require_nameable(result)
            text = Spelled(f"({result.spelling}){text.at(Binding.PREFIX)}", Binding.PREFIX)
        needed = binding_needed(self._caller, self._call)
        needed = Binding.POSTFIX if text.text[0] in "+-*&" and needed > Binding.ASSIGNMENT else needed
        yield transplant.around(self._caller, self._statement, self._call, text.at(needed))

    def _is_converted_anyway(self, result: ir.Type) -> bool:
        match parents(self._caller)[self._call]:
            case ir.Declarator(symbol=ir.Symbol(type=type_)) | ir.Assign(operator="", type=type_):
                return is_alike(type_, result)
            case ir.Return():
                return is_alike(self._caller.function.result, result)
        return False

    def _early_exit(self, early: guards.Exit) -> EarlyExit:
        test, excerpt = early.test, Excerpt(self._stage.subject)
        values: dict[ir.Expr, Spelled] = {}

        def spelled(part: ir.Expr) -> Spelled:
            return values.get(part) or Spelled(excerpt.text_of(part), binding_of(part))

        for use in (one for one in ir.find(ir.Name, test) if one.symbol in early.given):
            argument, type_ = early.given[use.symbol], use.symbol.type
            value = self._text(argument)
            if isinstance(type_, ir.PointerType):
                is_void = [isinstance(pointee(one), ir.VoidType) for one in (type_, argument.type)]
                is_converted = is_void[0] != is_void[1] and use not in (test, guards.tested_for_null(test))
            else:
                is_converted = not is_alike(type_, argument.type)
            if is_converted:
                self._require_nameable(type_)
                value = Spelled(f"({type_.spelling}){value.at(Binding.PREFIX)}", Binding.PREFIX)
            self._put(excerpt, [use], value)
            values[use] = value
        opposite = None
        match test:
            case ir.Unary(operator="!", operand=part, origin=ir.Origin.WRITTEN):
                opposite = spelled(part)
            case ir.Binary(operator=sign, left=left, right=right, origin=ir.Origin.WRITTEN) if sign in NEGATED:
                if not any(isinstance(side.type, ir.FloatType) for side in (left, right)):
                    sides = (spelled(side).at(Binding.SHIFT) for side in (left, right))
                    opposite = Spelled(f" {NEGATED[sign]} ".join(sides), binding_of(test))
        whole = Spelled(spelled(test).text, spelled(test).binding, opposite)
        found = None if early.is_asserted else guards.bounded(test)
        is_visible = found and found[0].origin is not ir.Origin.HIDDEN
        return EarlyExit(
            whole.negation() if early.is_asserted else whole,
            (excerpt.text_of(found[0]), found[1]) if found and is_visible else None,
            frozenset(one.name for one in named(*early.given.values())),
            early.is_quiet,
            [one for one in early.given.values() if not is_steady(self._caller, one)],
        )
