"""What a build decides and the source does not: the sizes of types, and what the compiler may do with arithmetic."""

from dataclasses import dataclass

C99 = 1999
"""The first standard with `restrict`, `long long`, and declarations after statements."""


@dataclass(frozen=True, slots=True)
class DataModel:
    """One ABI's choices, in bits. The defaults are those of x86-64 Linux."""

    int_bits: int = 32
    long_bits: int = 64
    pointer_bits: int = 64
    """This is also the width of `size_t` and `ptrdiff_t`."""
    double_bits: int = 64
    long_double_bits: int = 128
    """The width includes the padding."""
    wchar_bits: int = 32
    wchar_signed: bool = True
    char_signed: bool = True
    short_enums: bool = False
    """An enumeration has the narrowest type that holds its values."""
    signed_enums: bool = False
    """An enumeration is an `int` even where no value is negative, as with Microsoft's compiler."""


LP64 = DataModel()
ARM_EABI = DataModel(
    long_bits=32, pointer_bits=32, long_double_bits=64, wchar_signed=False, char_signed=False, short_enums=True
)
LLP64 = DataModel(long_bits=32, long_double_bits=64, wchar_bits=16, wchar_signed=False, signed_enums=True)
COMMON_MODELS = (
    LP64,
    DataModel(wchar_signed=False, char_signed=False),
    DataModel(long_bits=32, pointer_bits=32, long_double_bits=96),
    ARM_EABI,
    LLP64,
)
"""64-bit Linux on x86 and on Arm, 32-bit Linux, Cortex-M and 64-bit Windows."""


@dataclass(frozen=True, slots=True)
class Target:
    """The defaults stand for a build that is not known."""

    triple: str = ""
    """Empty if the machine is not known."""
    models: tuple[DataModel, ...] = COMMON_MODELS
    """Proofs hold in each of them. Counts of bytes use the first."""
    standard: int | None = None
    """The year of the C standard, such as 1999 or 2023, where the build says."""
    strict_aliasing: bool = True
    wraps: bool = False
    """Signed overflow is defined, as under `-fwrapv`."""
    traps: bool = False
    """Signed overflow ends the program, as under `-ftrapv`."""
    contracts: bool = True
    """A product may reach a sum in another statement unrounded, through a fused multiply-add."""
    excess_precision: bool = False
    """A floating-point value may keep more bits in a register than in memory, as on the x87."""
    arithmetic: tuple[str, ...] = ()
    """The other flags that change floating-point results, such as `-ffinite-math-only`."""
    packs: bool = False
    """A `#pragma pack` is in sight, or `-fpack-struct` is given, so any struct may be packed."""
    whole_program: bool = False
    """The compiler sees every file, as under `-flto`: it may drop an external array, and inline any function."""
    macros: tuple[str, ...] = ()
    """These are the macros that the compiler is sure to predefine, each written as it would be after `#define`."""
    undefined: frozenset[str] = frozenset()
    """Reserved names that it is sure not to predefine. An `#if` on any other reserved name may go either way."""

    @property
    def macro_names(self) -> set[str]:
        return {macro.partition(" ")[0] for macro in self.macros}
