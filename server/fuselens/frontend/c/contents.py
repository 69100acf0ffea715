"""What one item of a file declares, once its macros are expanded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from fuselens import ir
from fuselens.frontend.c import keywords, lexing
from fuselens.frontend.c.definitions import Definition, definition
from fuselens.frontend.c.expansion import Expander
from fuselens.frontend.c.lexing import Token
from fuselens.frontend.c.macros import Macro
from fuselens.frontend.c.origins import Expansion
from fuselens.frontend.c.preprocessor import MacroHistory
from fuselens.frontend.c.specifiers import UNKNOWN_MACRO, Meaning, Tokens, read_specifiers

_NAMING = keywords.TYPEOF | keywords.ATTRIBUTES | keywords.ASSEMBLY | keywords.ALIGNOF | {"sizeof"}


@dataclass
class Contents:
    """Offsets count from the start of the item."""

    definitions: list[Definition] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    """The words in initialisers and operands, and in functions that macros define."""
    function: str = ""
    function_start: int = 0
    """After whatever macros define ahead of the function's own head."""
    declarators: list[tuple[str, ir.Span]] = field(default_factory=list)
    """Those of a `static` declaration."""
    macros: dict[str, Macro | None] = field(default_factory=dict)
    """What each of its words meant to the preprocessor."""
    stable: dict[str, bool] = field(default_factory=dict)
    work: int = 0

    def holds_in(self, history: MacroHistory, clock: int) -> bool:
        lookup = history.at(clock)
        return [*map(lookup, self.macros)] == [*self.macros.values()] and all(
            history.is_stable(name) == was for name, was in self.stable.items()
        )


def read(text: str, typed: list[Token], history: MacroHistory, clock: int, is_head: bool) -> Contents:
    result, lookup = Contents(), history.at(clock)
    expander = Expander(lambda name: result.macros.setdefault(name, lookup(name)))
    expansion = expander.expand_typed(typed, Expansion())
    result.work = expander.work
    result.named.update(word for _, word in expander.lost if not is_head)
    tokens = Tokens([token.text for token in expansion.tokens])
    parts = list(_declarations(tokens))
    for part, body in parts:
        kept = _without_initialisers(tokens, part)
        result.named.update(tokens.texts[at] for at in {*part, *body}.difference(kept))
        result.named |= _operands(tokens, part)
        is_own = is_head and part is parts[-1][0]
        specifiers = read_specifiers(tokens, part.start, lambda _: Meaning.UNKNOWN, True)
        if UNKNOWN_MACRO in specifiers.attributes or not (specifiers.type_at or is_own):
            result.named.update(tokens.texts[part.start : part.stop])  # As in `REGISTER(handler);`.
        if specifiers.end == part.start and not (is_own or body):
            continue
        spellings = _spellings(text, expansion, kept, history, result.stable)
        result.definitions.append(definition([expansion.tokens[at] for at in kept], spellings, is_own or bool(body)))
        if is_own:
            names = result.definitions[-1].names
            result.function = next((name for name in reversed(names) if names[name] is Meaning.VALUE), "")
            result.function_start = expansion.starts[part.start] if len(parts) > 1 else 0
        elif len(parts) == 1 and result.definitions[-1].static:
            result.declarators = _declarators(expansion, tokens, specifiers.end, result.definitions[-1])
    return result


def _declarations(tokens: Tokens) -> Iterator[tuple[range, range]]:
    """Each declaration, and its body if a macro defines a function."""
    texts, start, at = tokens.texts, 0, 0
    while at < tokens.count:
        after = tokens.after(at)
        has_body = texts[at] == "{" and texts[at - 1] == ")" and _is_prototype(tokens, start, at)
        if has_body or texts[at] == ";":
            if at > start:
                yield range(start, at), range(at, after if has_body else at)
            start = after
        at = after
    if start < tokens.count:
        yield range(start, tokens.count), range(0)


def _is_prototype(tokens: Tokens, start: int, end: int) -> bool:
    tag = tokens.find(("struct", "union", "enum"), start, end)
    return tokens.find(("=",), start, end) == end and (tag == end or tokens.attribute_end(tag + 1, set()) < end)


def _operands(tokens: Tokens, part: range) -> set[str]:
    """The names in `sizeof table`, `typeof(x)` and `__attribute__((alias("f")))`."""
    operands = (tokens.texts[at + 1 : max(tokens.after(at + 1), at + 3)] for at in part if tokens.texts[at] in _NAMING)
    return {text.strip('"') for operand in operands for text in operand}


def _without_initialisers(tokens: Tokens, part: range) -> list[int]:
    kept: list[int] = []
    at = part.start
    while at < part.stop:
        equals = tokens.find(("=",), at, part.stop)
        kept += range(at, equals)
        at = tokens.find((",",), equals, part.stop)
    return kept


def _spellings(
    text: str, expansion: Expansion, kept: list[int], history: MacroHistory, stable: dict[str, bool]
) -> dict[tuple[int, int], str]:
    """Only a macro that is never redefined spells the same type in every function."""
    spellings = {}
    made = [(new, old) for new, old in enumerate(kept) if not expansion.tokens[old].typed]
    for _, group in groupby(made, lambda pair: expansion.starts[pair[1]]):
        new, old = zip(*group, strict=True)
        start, end = expansion.span(old[0], old[-1])
        name = text[start:end]
        is_type = expansion.is_call(old[0], old[-1]) and all(lexing.is_word(expansion.tokens[at].text) for at in old)
        if is_type and lexing.is_word(name) and stable.setdefault(name, history.is_stable(name)):
            spellings[new[0], new[-1]] = name
    return spellings


def _declarators(expansion: Expansion, tokens: Tokens, start: int, declared: Definition) -> list[tuple[str, ir.Span]]:
    """Each with the object that it declares, or with no name if it must stay. Empty if none can be cut out."""
    texts = tokens.texts
    if texts[tokens.count - 1] != ";" or "{" in texts[:start] or not keywords.ATTRIBUTES.isdisjoint(texts):
        return []
    parts, result = tokens.split(range(start, tokens.count - 1)), []
    for part in parts:
        at = next((at for at in part if declared.names.get(texts[at]) is Meaning.VALUE), None)
        if at is None or (len(parts) > 1 and not expansion.is_whole(part.start, part.stop - 1)):
            return []
        stays = texts[at + 1] == "(" or "=" in texts[part.start : part.stop]
        result.append(("" if stays else texts[at], expansion.span(part.start, part.stop - 1)))
    return result
