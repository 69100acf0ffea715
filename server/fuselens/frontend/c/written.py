"""Preprocesses a function's text, keeping the way back from each token to what the user wrote."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate

from fuselens import ir
from fuselens.frontend.c import conditions, lexing, literals, macros, pasting
from fuselens.frontend.c.expansion import Expander
from fuselens.frontend.c.lexing import Directive, Token
from fuselens.frontend.c.lowering import WRITTEN, Provenance, Source
from fuselens.frontend.c.macros import Lookup, Macro
from fuselens.frontend.c.origins import Expansion

_BEFORE_STATEMENT = frozenset([";", "{", "}", ")", ":", "else", "do"])
# In Shift JIS, GBK and Big5, a character's second byte may be a backslash.
_FALSE_SPLICE = re.compile(r"//(?=.*[\udc80-\udcff]).*[^\0-\x7f]\\[ \t\r]*\n")


class WrittenSource(Source):
    def __init__(self, text: str, in_force: Lookup, headers: frozenset[str]) -> None:
        """`headers` are the operands for which `__has_include` holds."""
        self._text, self._initial = text, in_force
        self._changed: dict[str, Macro | None] = {}
        self.scan = lexing.scan(text)
        redefines = any(directive.name in ("define", "undef") for directive in self.scan.directives)
        self._lookup = partial(_macro, self._changed, in_force) if redefines else in_force
        self._expander, self._expansion = Expander(self._lookup), Expansion()
        self._directives: list[ir.Span] = []
        self._inactive: list[ir.Span] = []
        self._preprocess(headers)
        self.work = self._expander.work
        tokens = self._expansion.tokens
        texts = [token.text for token in tokens]
        if "_Pragma" in texts:
            texts = self._join_pragma_operators()
        super().__init__(texts, {at: token.constant for at, token in enumerate(tokens) if token.constant}, {})
        self.pragmas = {at for at, text in enumerate(texts) if text[0] == "#" and text.startswith("#pragma")}
        """The positions of those that have not become statements."""
        self._starts, self._ends = self._expansion.starts, self._expansion.ends
        self._untyped_before = list(accumulate([not token.typed for token in tokens], initial=0))
        self._vanished: dict[int, list[ir.Span]] = {}
        for at, span in self._expansion.vanished:
            self._vanished.setdefault(at, []).append(span)

    def _preprocess(self, headers: frozenset[str]) -> None:
        scan, done, judge = self.scan, 0, conditions.Conditions(self._lookup)
        waiting: list[Token] = []

        def holds(directive: Directive) -> bool:
            return judge.holds(directive, headers.__contains__)

        for directive, resumes in conditions.active_directives(scan.directives, holds, len(scan.text)):
            waiting += lexing.tokens_of(scan.text, scan.code, done, directive.start)
            done = resumes
            if directive.name == "pragma":
                waiting.append(Token(_pragma(directive.rest), directive.start, directive.end, True, True))
                continue
            self._directives.append(ir.Span(directive.start, resumes))
            self._inactive.append(ir.Span(directive.end, resumes))
            if directive.name in ("include", "embed"):
                waiting.append(Token("#include", directive.start, directive.end, True, True))
            elif directive.name in ("define", "undef") and (macro := macros.define(directive.rest)):
                self._expander.expand_typed(waiting, self._expansion)
                waiting = []
                self._changed[macro.name] = macro if directive.name == "define" else None
        waiting += lexing.tokens_of(scan.text, scan.code, done, len(scan.text))
        self._expander.expand_typed(waiting, self._expansion)

    def _join_pragma_operators(self) -> list[str]:
        """`_Pragma("text")` becomes one token, as `#pragma text` did."""
        old, joined, kept = self._expansion, Expansion(), []
        at = 0
        while at < len(old.tokens):
            token, texts = old.tokens[at], [token.text for token in old.tokens[at : at + 4]]
            length = 4 if texts[:2] == ["_Pragma", "("] and texts[3:] == [")"] and texts[2].endswith('"') else 1
            if length > 1:
                token = Token(_pragma(literals.string([texts[2]])))
            kept += [len(joined.tokens)] * length
            joined.add_call([token], old.span(at, at + length - 1))
            at += length
        kept.append(len(joined.tokens))
        old.vanished = [(kept[at], span) for at, span in old.vanished]
        old.tokens[:], old.starts, old.ends = joined.tokens, joined.starts, joined.ends
        return [token.text for token in old.tokens]

    def typed_span(self, first: int, last: int) -> ir.Span | None:
        if self._untyped_before[first] != self._untyped_before[last + 1]:
            return None
        return tuple.__new__(ir.Span, (self._starts[first], self._ends[last]))  # Twice as quick as ir.Span().

    def place(self, first: int, last: int, own: Sequence[int] = (), parentheses: int = 0) -> Provenance:
        if span := self.typed_span(first, last):
            return span, WRITTEN
        return self._expansion.locate(first, last, own, parentheses, self._expander.frozen)

    def spelling(self, first: int, last: int) -> str:
        if self.typed_span(first, last):
            return ""
        span, origin = self.place(first, last)
        written = self._text[span.start : span.end]
        is_stable = self._initial(written) and written not in self._changed
        return written if is_stable and origin is not ir.Origin.HIDDEN else ""

    def is_call_statement(self, first: int, last: int) -> bool:
        return self._expansion.is_call(first, last - 1) and bool(self.typed_span(last, last))

    def take_vanished_call(self, semicolon: int) -> ir.Span | None:
        """The macro call that expanded to nothing just before a typed `;`."""
        calls = self._vanished.get(semicolon)
        return calls.pop() if calls and self.typed_span(semicolon, semicolon) else None

    def doubt(self) -> ir.Opaque | None:
        """Something that may make the compiler's tokens differ from these."""
        for line in self.scan.directives:
            if line.name == "pragma" and line.rest.startswith("pop_macro"):
                return _doubt("a `#pragma pop_macro`", ir.Span(line.start, line.end))
        for comment in self.scan.comments if "\\" in self._text else ():
            if _FALSE_SPLICE.match(self.scan.text, *comment):
                cause = "a comment whose last byte some compilers take for a line continuation; save it as UTF-8"
                return _doubt(cause, comment)
        return None

    def words(self) -> set[str]:
        """The names in the text, inactive branches and directives included, and in its expansion."""
        written = lexing.words_in(" ".join([self.scan.code, *(line.rest for line in self.scan.directives)]))
        return written.union(filter(lexing.is_word, set(self.tokens.texts)))

    def reach(self, words: Iterable[str]) -> list[str]:
        """Some names, and then those that they may expand to."""
        direct = dict.fromkeys(words)
        names, _ = macros.reach(direct, lambda name: self._changed.get(name) or self._initial(name))
        return [*direct, *sorted(names.difference(direct))]

    def directives(self) -> list[ir.Span]:
        """With the pragmas that are no statements, and the calls that vanished where a statement could stand."""
        texts = self.tokens.texts
        spans = {*self._directives, *(self._expansion.span(at, at) for at in self.pragmas)}
        for at, calls in self._vanished.items():
            if at and (texts[at - 1] in _BEFORE_STATEMENT or texts[at - 1].startswith("#")):
                spans.update(calls)
        return sorted(spans)

    def empty_macros(self) -> list[ir.Span]:
        return [span for _, span in self._expansion.vanished]

    def unseen_after(self, offset: int) -> list[str]:
        """The names in inactive branches and in lost macro arguments."""
        words = {text for start, text in self._expander.lost if start >= offset}
        for start, end in self._inactive:
            words |= lexing.words_in(self.scan.inactive_text(max(start, offset), end))
        return self.reach(words)

    def unseen_pieces(self) -> set[str]:
        """What `##` may join in the inactive branches."""
        text = " ".join(self.scan.inactive_text(start, end) for start, end in self._inactive)
        return pasting.pieces(text, macros.reach(lexing.words_in(text), self._initial)[1].values())


def _macro(changed: dict[str, Macro | None], initial: Lookup, name: str) -> Macro | None:
    return changed[name] if name in changed else initial(name)


def _doubt(cause: str, span: ir.Span) -> ir.Opaque:
    return ir.Opaque(cause, True, span=span, origin=ir.Origin.HIDDEN)


def _pragma(text: str) -> str:
    return " ".join(["#pragma", *text.split()])
