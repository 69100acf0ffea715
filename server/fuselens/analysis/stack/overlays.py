"""What a frame really loses when several arrays use one storage."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.analysis.stack.compilers import Compiler, compiler_of
from fuselens.analysis.stack.frames import Slot
from fuselens.analysis.stack.layout import layout
from fuselens.analysis.stack.lives import life_of
from fuselens.analysis.stack.measure import slot_of
from fuselens.analysis.stack.objects import Object
from fuselens.analysis.stack.slots import Held, overlapped
from fuselens.analysis.stack.stores import may_be_folded
from fuselens.analysis.stack.uses import kept
from fuselens.analysis.subject import Subject, fact


def compilers_for(subject: Subject) -> tuple[Compiler, Compiler]:
    """The least and the most that the build may do to overlap arrays by itself."""
    function = subject.function
    plain = compiler_of(function.target)
    thorough = plain._replace(parts_outermost=False)
    may_be_inlined = "static" in function.text[: function.name_span.start].lower()
    return thorough if may_be_inlined or "__OPTIMIZE__" in function.target.macro_names else plain, thorough


@fact
def _slots(subject: Subject) -> dict[Object, Slot]:
    """Of the objects that are sure to be in memory."""
    sure = (one for one in kept(subject) if not (one.symbol and may_be_folded(subject, one.symbol)))
    return {one: slot_of(subject, one) for one in sure}


@fact
def objects_bytes(subject: Subject, compiler: Compiler) -> int:
    return overlapped(compiler, map(Held, _slots(subject).values()))[1]


def in_memory(subject: Subject, symbols: Sequence[ir.Symbol]) -> list[ir.Symbol]:
    return [one.symbol for one in _slots(subject) if one.symbol and one.symbol in symbols]


def bytes_saved(
    subject: Subject, compiler: Compiler, members: Sequence[ir.Symbol], host: ir.Declarator, place: ir.Declarator
) -> int:
    """If all the members used the storage of `host`, declared in the block of `place`. It may be negative."""
    if not in_memory(subject, members):
        return 0
    joined = Object(place, layout(subject, host.symbol.type, host.value))
    slot = slot_of(subject, joined)._replace(life=life_of(subject, joined, members))
    others = (slot for one, slot in _slots(subject).items() if one.symbol not in members)
    return objects_bytes(subject, compiler) - overlapped(compiler, map(Held, [*others, slot]))[1]
