"""The names that `##` may make in text that is not expanded, such as a table or an inactive branch."""

from collections.abc import Collection, Iterable, Iterator

from fuselens.frontend.c import lexing
from fuselens.frontend.c.macros import Macro


def pieces(text: str, reached: Collection[Macro]) -> set[str]:
    """The words and numbers that the text and the macros that it reaches may paste. Empty if nothing pastes."""
    if "##" not in text and not any(macro.pastes for macro in reached):
        return set()
    tokens = [*lexing.tokens_of_line(text), *(token for macro in reached for token in macro.body)]
    return {token.text for token in tokens if lexing.is_word(token.text) or lexing.is_number(token.text)}


def made_of(names: Iterable[str], parts: Collection[str]) -> Iterator[str]:
    """The names that some of these parts spell, one after another."""
    for name in names if parts else ():
        ends = {0}
        for end in range(1, len(name) + 1):
            if any(name[start:end] in parts for start in ends):
                ends.add(end)
        if len(name) in ends:
            yield name
