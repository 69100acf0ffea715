"""Expressions made only of literals: numeric macros and the conditions of `#if`."""

from collections.abc import Sequence
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c import arithmetic, expressions, literals
from fuselens.frontend.c.basic_types import BasicTypes
from fuselens.frontend.c.folding import Number, fold
from fuselens.frontend.c.lowering import Lowering, NotUnderstood, Source, Surroundings
from fuselens.frontend.c.macros import Macro


def evaluate(texts: Sequence[str], types: BasicTypes) -> tuple[ir.Type, Number | None]:
    if len(texts) == 1 and texts[0][-1] != "'" and (number := literals.number(texts[0], types)):
        return number[1], number[0]
    try:
        node = expressions.lower_part(Lowering(Source([*texts], {}, {}), Surroundings(types)), range(len(texts)))
    except NotUnderstood:
        return arithmetic.UNKNOWN, None
    return node.type, fold(node, types.target)


@lru_cache(maxsize=1 << 14)
def type_and_value(macro: Macro, types: BasicTypes) -> tuple[ir.Type, Number | None]:
    return evaluate([token.text for token in macro.body], types)
