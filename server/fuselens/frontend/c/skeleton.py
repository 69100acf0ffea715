"""Respells tokens so that tree-sitter, which knows no scopes, can read them in only one way.

Every run of declaration specifiers becomes `int`, every name `x` and every literal `0`. A name that could be taken
for a type becomes `true`. Pragmas and case labels become labels. Attributes, qualifiers and the insides of GNU
extensions are folded into the token before them. Lowering reads what was there from the original tokens.
"""

from __future__ import annotations

from fuselens.frontend.c import keywords
from fuselens.frontend.c.respelling import LITERAL, NAME, Respelling
from fuselens.frontend.c.specifiers import Meaning

_LABEL = "x : "
_LOOPS = ("for", "while", "do")
_HEADERS = frozenset(["if", "while", "for", "switch"])


class Skeleton(Respelling):
    def function(self) -> int:
        """Makes a prototype, any old-style parameter declarations, and a block, whose position it returns."""
        at = self._specifiers(self.part.start, True).end
        at = self._declarator(at, self.part.stop, Meaning.VALUE)
        self._put(max(at - 1, self.part.start), self.words.get(max(at - 1, self.part.start), "") + "; ")
        self.statements(at, self.part.stop)
        return self._tokens.find(("{",), at, self.part.stop)

    def declarations(self) -> None:
        """Those of a file or of a struct, where a bit-field's width becomes its initialiser."""
        at = self.part.start
        while at < self.part.stop:
            if self._texts[at] in keywords.ASSERTIONS or self._texts[at].startswith("#"):
                end = at + 1 if self._texts[at][0] == "#" else self._tokens.find((";",), at, self.part.stop)
                at = self._fold(at, end, "; ")
            elif self._texts[at] == ";":
                at += 1
            else:
                at = max(at + 1, self._declaration(at, self.part.stop))

    def statements(self, at: int, end: int) -> None:
        texts, tokens, outer = self._texts, self._tokens, len(self._scopes)
        while at < end:
            text = texts[at]
            if texts[at - 1] in (";", "}") and text != "else":
                del self._scopes[outer:]  # A `for` has ended.
            if text == "{":
                close = tokens.closer.get(at, end)
                around = len(self._scopes)
                self._scopes.append({})
                self.statements(at + 1, close)
                del self._scopes[around:]
                at = close + 1
            elif text in _HEADERS and at + 1 in tokens.closer:
                close = tokens.closer[at + 1]
                if text == "for":
                    self._scopes.append({})
                    self.statements(at + 2, close)
                else:
                    self.expression(at + 2, close)
                at = close + 1
            elif text in ("else", "do", ";", "}"):
                at += 1
            elif (after := self._marker(at, end)) > at or (after := self._folded_statement(at, end)) > at:
                at = after
            elif self._starts_declaration(at):
                at = max(at + 1, self._declaration(at, end))
            else:
                self._force_value(at)
                at = self.expression(at, end) + 1

    def _marker(self, at: int, end: int) -> int:
        """Passes a label, a case label or a pragma."""
        texts = self._texts
        if texts[at].startswith("#pragma"):
            after = at + 1
            if texts[after] == "else":
                return after
        elif texts[at] == "case":
            colon = self._tokens.find((":", "?", ";"), at, end)
            while texts[colon] == "?":
                colon = self._tokens.find((":", "?", ";"), self._tokens.find((":", ";"), colon, end) + 1, end)
            if texts[colon] != ":":
                return at
            after = colon + 1
        elif texts[at + 1] == ":" and (texts[at] == "default" or self._tokens.is_name(at)):
            after = at + 2
            if (
                texts[after] in keywords.ATTRIBUTES
                and texts[(past := self._tokens.attribute_end(after, set()))] in _LOOPS
            ):
                after = past  # `unused`, for a label that only a synthesis script names.
        else:
            return at
        if texts[after] == "}":
            self._put(after, "; } ")
        return self._fold(at, after, _LABEL)

    def _folded_statement(self, at: int, end: int) -> int:
        """Passes a statement whose inside tree-sitter need not see."""
        text = self._texts[at]
        if text == "#include":
            return self._fold(at, at + 1, LITERAL + "; ")
        if text == "goto" and self._texts[at + 1] == "*":
            return self._fold(at + 1, self._tokens.find((";",), at, end), NAME)
        if text in keywords.ASSERTIONS or text == "__label__":
            return self._fold(at, self._tokens.find((";",), at, end), LITERAL)
        if text in keywords.ATTRIBUTES or text == "[":
            after = self._tokens.attribute_end(at, set())
            if after > at and self._texts[after] == ";":
                return self._fold(at, after + 1, "; ")
        return at

    def _starts_declaration(self, at: int) -> bool:
        texts, tokens = self._texts, self._tokens
        if texts[at] == "__extension__":
            at += 1
        if texts[at] in keywords.SPECIFIERS or texts[at] == "[":
            return True
        if self.words.get(at) != NAME or not tokens.is_name(at):
            return False
        meaning = self._meaning(texts[at])
        if meaning is not Meaning.UNKNOWN:
            return meaning is Meaning.TYPE
        name = self._past_stars(at + 1)
        if texts[at + 1] == "(":
            after = tokens.after(at + 1)
            is_pointer = texts[at + 2] == "*" and after == at + 5 and texts[after] in ("(", "[")
            return texts[after] in keywords.TYPE_STARTS or (is_pointer and self._meaning(texts[at + 3]) is meaning)
        if name == at + 1:
            return tokens.is_name(name) or texts[name] in keywords.SPECIFIERS
        return tokens.is_name(name) and texts[name + 1] in (";", "=", ",", "[")

    def _declaration(self, at: int, end: int) -> int:
        specifiers = self._specifiers(at, True)
        meaning = Meaning.TYPE if "typedef" in specifiers.words else Meaning.VALUE
        at = specifiers.end
        if self._texts[at] == ";":
            self._put(at, "x ; ")
        while at < end:
            if self._texts[at] == ":":
                self._put(at, "x = ")
            else:
                at = self._declarator(at, end, meaning)
                if self._texts[at] == ":":
                    self._put(at, "= ")
            stop = self._tokens.find((",", ";"), at, end)
            self.expression(at, stop)
            at = stop + 1
            if self._texts[stop] != ",":
                break
        return at
