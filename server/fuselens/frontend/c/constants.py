"""Expressions made only of literals: numeric macros and the conditions of `#if`."""

from collections.abc import Sequence
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c import arithmetic, expressions, literals
from fuselens.frontend.c.folding import Number, fold
from fuselens.frontend.c.lowering import Lowering, NotUnderstood, Source, Surroundings
from fuselens.frontend.c.macros import Macro


def evaluate(texts: Sequence[str]) -> tuple[ir.Type, Number | None]:
    if len(texts) == 1 and (number := literals.number(texts[0])):
        return number[1], number[0]
    try:
        node = expressions.lower_part(Lowering(Source([*texts], {}, {}), Surroundings()), range(len(texts)))
    except NotUnderstood:
        return arithmetic.UNKNOWN, None
    return node.type, fold(node)


@lru_cache(maxsize=1 << 14)
def type_and_value(macro: Macro) -> tuple[ir.Type, Number | None]:
    return evaluate([token.text for token in macro.body])
