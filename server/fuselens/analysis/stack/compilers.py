"""What each compiler and each processor does with a frame. The figures are those of gcc 12 and clang 22 at `-O1`."""

from math import inf
from typing import NamedTuple

from fuselens import ir


class Compiler(NamedTuple):
    name: str
    parts_outermost: bool
    """An object of a function's outermost block overlaps no other. From `-O2` on, gcc drops that rule."""
    parts_at_joins: bool
    """Objects that were used on two branches are both live once the branches have joined."""
    drops_copies: bool
    """It reads a constant table in place, and builds any returned struct in the caller's memory."""
    frame_growth: float
    """How many times its own size a frame may reach through inlining."""
    small: int
    """It inlines any function whose code is at most so much larger than a call. Sizes are those of `code_size`."""
    small_with_hint: int
    """The same for one that is declared `inline`."""
    large: int
    """Past this size, inlining may at most double a function."""


GCC = Compiler("gcc", True, True, False, 11, 0, 70, 2700)
CLANG = Compiler("clang", False, False, True, inf, 45, 65, 3000)


class Processor(NamedTuple):
    word: int
    alignment: int
    """Of the stack at a call."""
    entry: int
    """The bytes that the call itself pushes."""
    scratch: int
    """How many integer registers a function may use without saving them."""
    in_registers: int
    """The bytes of arguments that need no stack."""
    variadic: int
    """The bytes in which a variadic function saves those."""
    small_struct: int
    """The bytes of a struct that can be passed and returned without a place in memory."""
    float_scratch: int = 0
    """The bytes of floating-point values that have registers of their own, between calls."""
    float_arguments: int = 0
    """How many floating-point arguments have."""


X86_64 = Processor(8, 16, 8, 9, 48, 176, 16, 128, 8)
_I386 = Processor(4, 16, 4, 3, 0, 0, 0)
ARM = Processor(4, 8, 0, 5, 16, 16, 4)


def compiler_of(target: ir.Target) -> Compiler:
    return CLANG if "__clang__" in target.macro_names else GCC


def processor_of(target: ir.Target) -> Processor:
    """Any other processor is taken to have many registers, as AArch64 and RISC-V have."""
    architecture, word = target.triple.partition("-")[0], target.models[0].pointer_bits // 8
    if not architecture or "86" in architecture or architecture == "amd64":
        return X86_64 if word == 8 else _I386
    if word == 4 and architecture.startswith(("arm", "thumb")):
        return ARM
    return Processor(word, 16 if word > 2 else word, word if word <= 2 else 0, 12, 8 * word, 8 * word, 2 * word)
