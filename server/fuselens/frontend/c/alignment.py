"""The alignment that a declaration asks for."""

from collections.abc import Iterator

from fuselens import ir
from fuselens.frontend.c import literals
from fuselens.frontend.c.lowering import Lowering
from fuselens.frontend.c.specifiers import Specifiers

_WORDS = frozenset({"_Alignas", "alignas", "align", "aligned", "__aligned__"})


def asked_alignment(state: Lowering, specifiers: Specifiers, name_at: int | None = None) -> int:
    """In bytes, or 0 unless it is one number or one constant."""
    places = [at for at in range(specifiers.start, specifiers.end) if at not in (specifiers.inside or ())]
    if name_at is not None:
        places += range(name_at, state.tokens.find((",", ";", "="), name_at, state.tokens.count))
    return max(_operands(state, places), default=0)


def _operands(state: Lowering, places: list[int]) -> Iterator[int]:
    texts = state.texts
    for at in places:
        if texts[at] in _WORDS and texts[at + 1] == "(" and texts[at + 3] == ")":
            macro = state.source.constants.get(at + 2)
            named = state.surroundings.constant(macro) if macro else state.find(texts[at + 2])
            number = literals.number(texts[at + 2], state.types) if texts[at + 2][0].isdigit() else None
            value = number[0] if number else named.value if isinstance(named, ir.Symbol) else None
            if isinstance(value, int):
                yield value
