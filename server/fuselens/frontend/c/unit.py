"""One function with the definitions that it uses, and its lowering."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

from tree_sitter import Node

from fuselens import ir
from fuselens.frontend.c import arithmetic, bounds, declarations, doubts, keywords, lexing, library, pasting, unseen
from fuselens.frontend.c.basic_types import basic_types
from fuselens.frontend.c.definitions import Definition
from fuselens.frontend.c.doubts import SURE, Doubt
from fuselens.frontend.c.file_scope import FileScope, Lowered
from fuselens.frontend.c.lowering import BrokenSyntax, Lowering, NotUnderstood
from fuselens.frontend.c.macros import Macro
from fuselens.frontend.c.statements import Statements
from fuselens.frontend.c.syntax import Syntax
from fuselens.frontend.c.written import WrittenSource

_lowered: dict[bytes, Lowered] = {}
_STORE_OR_ADDRESS = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--|[(,]\s*&")
_LASTING = (ir.Storage.STATIC_LOCAL, ir.Storage.FILE, ir.Storage.GLOBAL, ir.Storage.FUNCTION)
_ADDED_HEADERS = ("stddef.h", "stdint.h", "limits.h", "errno.h")
"""A rewrite may include these."""
_USED_HEADERS = ("stdbool.h", "stdlib.h", "float.h", "math.h")
"""A rewrite may use the macros of these where the file includes them."""


@dataclass(frozen=True)
class FileFacts:
    """The same for all the units of a file."""

    macro_names: str
    """With spaces between them, which pickles faster than a set."""
    found_headers: frozenset[str]
    """The operands for which `__has_include` holds."""
    attributes: frozenset[tuple[str, str]]
    """Names, each with an attribute that a pragma gives it."""
    target: ir.Target
    lacks_header: bool
    defaults: frozenset[str]
    """Macros that a missing header may have defined first, as anything."""
    key: bytes
    definitions_key: bytes
    """Stands for all the file's definitions. It names a cache, and is no part of a unit's key."""
    has_options: bool = False
    """A pragma changes how some of the file is compiled."""
    defined_otherwise: frozenset[str] = frozenset()
    """The functions that an inactive branch defines too."""


@dataclass(frozen=True)
class CUnit:
    name: str
    text: str = field(repr=False)
    key: bytes
    macros: tuple[Macro, ...] = field(repr=False)
    definitions: tuple[Definition, ...] = field(repr=False)
    named_otherwise: dict[str, frozenset[str]] = field(repr=False, compare=False)
    """For a word of its text, the names and the jumps that it expands to only in another configuration."""
    doubts: dict[str, Doubt] = field(repr=False, compare=False)
    """For a word, or for `#` and a condition inside it, the guesses on which its meaning rests."""
    file: FileFacts = field(repr=False, compare=False)
    granted: Doubt = field(default=SURE, repr=False, compare=False)
    """The guesses without which it would not exist."""
    rivals: dict[str, tuple[str, ...]] = field(default_factory=dict, repr=False, compare=False)
    """For a word that it reaches, the macro definitions in inactive branches."""
    varying_macros: frozenset[str] = field(default=frozenset(), repr=False, compare=False)

    def words(self) -> frozenset[str]:
        pastes = "##" in self.text or any(macro.pastes for macro in self.macros)
        return frozenset(lexing.words_in(self.text)).union(
            *(macro.words for macro in self.macros),
            *(each.names for each in (self.definitions if pastes else ())),
        )

    def lower(self, text: str | None = None) -> ir.Function:
        text = self.text if text is None else text
        bounds.TEXT_SIZE.check(len(text))
        macros = {macro.name: macro for macro in (*self._standard_macros(text), *self.macros)}
        source = WrittenSource(text, macros.get, self.file.found_headers)
        # Taken out while in use, so that an interruption leaves no half-lowered definition behind.
        lowered = _lowered.pop(self.file.definitions_key, None) or Lowered()
        scope = FileScope(self.definitions, lowered, basic_types(self.file.target))
        function = self._function(text, source, Lowering(source, scope, lacks_header=self.file.lacks_header))
        _lowered[self.file.definitions_key] = lowered
        for stale in [*_lowered][:-8]:
            _lowered.pop(stale, None)
        return function

    def _standard_macros(self, text: str) -> list[Macro]:
        """The standard macros that a rewritten text may bring in, such as `NULL`. The rewrite adds their headers."""
        if text is self.text:
            return []
        taken = lexing.words_in(self.text).union(
            *(macro.words for macro in self.macros), *(each.names for each in self.definitions)
        )
        model, in_force = self.file.target.models[0], _split(self.file.macro_names)
        return [
            macro
            for header in (*_ADDED_HEADERS, *_USED_HEADERS)
            for macro in library.macros(header, model)
            if macro.name not in taken and (header in _ADDED_HEADERS or macro.name in in_force)
        ]

    def _function(self, text: str, source: WrittenSource, state: Lowering) -> ir.Function:
        skeleton = state.skeleton(range(state.tokens.count))
        opening = skeleton.function()
        unclosed = max(0, state.texts.count("{") - state.texts.count("}"))
        state.syntax = Syntax(skeleton, after="} " * unclosed)
        nodes = state.syntax.statements
        head = [node for node in nodes if state.syntax.first(node) < opening]
        result, name_at = _signature(state, head)
        parameters = [symbol for symbol in state.symbols if symbol.storage is ir.Storage.PARAMETER]
        body = _body(state, source, nodes[len(head) :], len(text))
        includes = "#include" in state.texts
        hidden = set(source.unseen_after(body.span.start))
        pasted = set[str]()
        if source.scan.directives:
            known = [
                *(symbol.name for symbol in state.symbols),
                *(name for each in self.definitions for name in each.names),
            ]
            pasted.update(pasting.made_of(known, source.unseen_pieces()))
            hidden |= pasted
        otherwise = frozenset[str]().union(*self.named_otherwise.values())
        _obscure(state, hidden | state.unseen | (otherwise - keywords.LOCAL_JUMPS), includes)
        otherwise = otherwise.union(*(macro.words for macro in self.macros if macro.name in hidden))
        if defaults := {symbol for symbol in state.symbols if symbol.name in self.file.defaults}:
            unseen.forget_defaults(body, defaults, state)
        if state.meets_unknown_types:
            unseen.distrust(body, [*state.symbols])
        for name, attribute in self.file.attributes:
            for symbol in state.symbols:
                if symbol.name == name and symbol.storage in _LASTING:
                    symbol.attributes |= {attribute}
        if doubt := source.doubt():
            body.statements.insert(0, doubt)
        broken = state.broken or state.syntax.root.has_error or source.scan.open_comment or unclosed
        del state.syntax  # It points back to the state, and the cycle would keep all the tokens alive.
        names = frozenset(source.reach(source.words())) - keywords.ALL
        guessed = self._guessed(source, body, names) if self.doubts else SURE
        return ir.Function(
            name=self.name,
            name_span=ir.Span(0, 0) if name_at is None else source.place(name_at, name_at)[0],
            language=ir.Language.C,
            text=text,
            result=result,
            parameters=parameters,
            body=body,
            symbols=list(state.symbols),
            target=self.file.target,
            guesses=doubts.clauses(guessed),
            guessed=frozenset((guess.name, guess.value) for guess in guessed),
            comments=source.scan.comments,
            directives=source.directives(),
            empty_macros=source.empty_macros(),
            names=names,
            macros=_split(self.file.macro_names),
            editable=not (broken or includes or doubt),
            broken=bool(broken),
            may_jump_otherwise=not otherwise.isdisjoint(keywords.LOCAL_JUMPS),
            named_otherwise=self.named_otherwise,
            named_by_macros=otherwise.union(pasted).intersection(one.name for one in parameters if one.obscured),
            set_by_macros=self._set_by_macros(source, state) if source.scan.directives else {},
            varying_macros=self.varying_macros,
        )

    def _set_by_macros(self, source: WrittenSource, state: Lowering) -> dict[str, frozenset[str]]:
        obscured = {symbol.name for symbol in state.symbols if symbol.obscured}
        storing = {macro.name for macro in self.macros if _STORE_OR_ADDRESS.search(macro.definition)}
        found = dict(self.named_otherwise)
        for word in source.words().intersection(macro.name for macro in self.macros) if storing and obscured else ():
            if not storing.isdisjoint(reached := source.reach([word])):
                found[word] = found.get(word, frozenset()).union(obscured.intersection(reached))
        return found

    def _guessed(self, source: WrittenSource, body: ir.Block, names: frozenset[str]) -> Doubt:
        """The analyses distrust each `#if` of the function itself, but only in part where a loop repeats it."""
        loops = [loop.span for loop in ir.walk_statements(body) if isinstance(loop, ir.Loop)]
        lines = {f"#{line.rest}" for loop in loops for line in source.scan.directives_in(*loop)}
        used = (doubt for word, doubt in self.doubts.items() if word in names or word in lines)
        return SURE.union(*used)


@lru_cache(maxsize=8)
def _split(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _signature(state: Lowering, head: list[Node]) -> tuple[ir.Type, int | None]:
    """Binds the parameters, and gives the result's type and the position of the name."""
    try:
        if not head or any(node.type != "declaration" or node.has_error for node in head):
            raise BrokenSyntax
        base = declarations.base_type(state, declarations.specifiers_of(state, head[0]))
        declared = declarations.read_declarator(state, head[0].named_children[1], base)
        if declared.parameters is None or not isinstance(declared.type, ir.FunctionType):
            raise BrokenSyntax
        old_style = {symbol.name: symbol for node in head[1:] for symbol in declarations.parameters_in(state, node)}
    except NotUnderstood:
        state.broken = True
        return arithmetic.UNKNOWN, None
    named = [symbol for symbol in state.symbols if symbol.storage is not ir.Storage.PARAMETER]
    state.symbols.clear()
    for parameter in declared.parameters:
        if not parameter.name and isinstance(parameter.type, ir.UnknownType):
            name = parameter.type.name
            parameter = old_style.pop(name, ir.Symbol(name, state.types.int, ir.Storage.PARAMETER))
        state.scopes[0][parameter.name] = parameter
        state.symbols[parameter] = None
    state.symbols |= dict.fromkeys(named)
    state.broken |= bool(old_style)
    return declared.type.result, declared.name_at


def _body(state: Lowering, source: WrittenSource, nodes: list[Node], end: int) -> ir.Block:
    statements = Statements(state, source).sequence(nodes)
    if len(statements) == 1 and isinstance(statements[0], ir.Block):
        return statements[0]
    state.broken = True
    span = ir.Span(statements[0].span.start if statements else end, end)
    return ir.Block(statements, False, span=span, origin=ir.Origin.HIDDEN)


def _obscure(state: Lowering, hidden: set[str], everything: bool) -> None:
    for name in sorted(filter(lexing.is_word, hidden)):
        if isinstance(found := state.surroundings.find(name), ir.Symbol):
            state.symbols[found] = None
    for symbol in state.symbols:
        if symbol.storage is not ir.Storage.CONSTANT and (everything or symbol.name in hidden):
            symbol.obscured = True
