"""Types, with typedefs resolved. Sizes are those of LP64."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fuselens.ir.expressions import Expr


@dataclass(frozen=True, slots=True, kw_only=True)
class Type:
    """Equality ignores qualifiers and spelling. An array's qualifiers stand on its element type."""

    const: bool = field(default=False, compare=False)
    volatile: bool = field(default=False, compare=False)
    """Also set for `_Atomic`."""
    spelling: str = field(default="", compare=False)
    """Declares a variable of this type, less qualifiers, as the user would: `real_t`, `DATA_TYPE`. May be empty."""


@dataclass(frozen=True, slots=True)
class IntType(Type):
    """`_Bool` has one bit. Pseudocode's integers have None: they never overflow."""

    bits: int | None
    signed: bool = True
    enumeration: bool = field(default=False, compare=False)

    @property
    def limits(self) -> tuple[int, int] | None:
        if self.bits is None:
            return None
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.signed else (0, (1 << self.bits) - 1)


@dataclass(frozen=True, slots=True)
class FloatType(Type):
    bits: int
    complex: bool = False


@dataclass(frozen=True, slots=True)
class PointerType(Type):
    target: Type
    restrict: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    element: Type
    length: Expr | None = field(compare=False)
    """Size macros stay `Name`s. Its spans mean something only if the array is declared in this function."""


@dataclass(eq=False, slots=True)
class Record:
    """A struct or union. `members` is empty while it is incomplete or comes from an unread header."""

    tag: str
    union: bool
    members: dict[str, Type] = field(default_factory=dict, repr=False)
    overlapping: bool = False
    """Some members share storage: a union, or a struct with an anonymous union or with bit-fields."""


@dataclass(frozen=True, slots=True)
class RecordType(Type):
    record: Record


@dataclass(frozen=True, slots=True)
class FunctionType(Type):
    result: Type
    parameters: tuple[Type, ...] | None
    """None without a prototype."""


@dataclass(frozen=True, slots=True)
class VoidType(Type):
    pass


@dataclass(frozen=True, slots=True)
class UnknownType(Type):
    """Could be anything, a pointer or an array too: a typedef from a missing header, a vector type."""

    name: str = ""


INT = IntType(32, spelling="int")
WHOLE_NUMBER = IntType(None)


def element_type(type_: Type) -> Type:
    """What is left once every array dimension is taken off."""
    while isinstance(type_, ArrayType):
        type_ = type_.element
    return type_


def is_scalar(type_: Type) -> bool:
    return isinstance(type_, IntType | FloatType | PointerType)


def fixed_bytes(type_: Type) -> int | None:
    """The size of a scalar, if it is the same in every build: fit for proofs."""
    return scalar_bytes(type_)


def scalar_bytes(type_: Type) -> int | None:
    """In the target's first data model: for counts."""
    match type_:
        case IntType(bits=bits):
            return max(1, (bits or 64) // 8)
        case FloatType(bits=bits, complex=is_complex):
            return bits // 8 * (2 if is_complex else 1)
        case PointerType():
            return 8
    return None
