"""Types, with typedefs resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fuselens.ir.target import Target

if TYPE_CHECKING:
    from fuselens.ir.expressions import Expr


@dataclass(frozen=True, slots=True, kw_only=True)
class Type:
    """Equality ignores qualifiers and spelling. An array's qualifiers stand on its element type."""

    const: bool = field(default=False, compare=False)
    volatile: bool = field(default=False, compare=False)
    """This is also set for `_Atomic`."""
    spelling: str = field(default="", compare=False)
    """The type as the user would write it, without qualifiers: `real_t`, `DATA_TYPE`. It may be empty."""


class Format(NamedTuple):
    """How one data model holds an integer type."""

    bits: int
    signed: bool

    @property
    def limits(self) -> tuple[int, int]:
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.signed else (0, (1 << self.bits) - 1)


@dataclass(frozen=True, slots=True)
class IntType(Type):
    """An integer type. `_Bool` has one bit. For pseudocode's integers `bits` is None, and they never overflow."""

    bits: int | None
    signed: bool = True
    """This and `bits` describe the type in the target's first data model."""
    enumeration: bool = field(default=False, compare=False)
    formats: tuple[Format, ...] = ()
    """Its format in each of the target's data models, if they differ, as they do on `long` and `char`."""
    promotion: IntType | None = field(default=None, compare=False)
    """This is the type that arithmetic widens it to, if it may be narrower than `int`."""
    wraps: bool = field(default=False, compare=False)
    """The build defines signed overflow."""

    def format_in(self, model: int) -> Format:
        assert self.bits is not None
        return self.formats[model] if self.formats else Format(self.bits, self.signed)

    @property
    def limits(self) -> tuple[int, int] | None:
        """The least and the greatest value that any build lets it hold."""
        if not self.formats:
            return None if self.bits is None else Format(self.bits, self.signed).limits
        return min(each.limits[0] for each in self.formats), max(each.limits[1] for each in self.formats)

    @property
    def sure_limits(self) -> tuple[int, int] | None:
        """The least and the greatest value that every build lets it hold."""
        if not self.formats:
            return self.limits
        return max(each.limits[0] for each in self.formats), min(each.limits[1] for each in self.formats)

    @property
    def may_be_unsigned(self) -> bool:
        return not (self.signed and all(each.signed for each in self.formats))


@dataclass(frozen=True, slots=True)
class FloatType(Type):
    bits: int
    complex: bool = False
    varies: bool = field(default=False, compare=False)
    """The target's data models differ on its size."""


@dataclass(frozen=True, slots=True)
class PointerType(Type):
    target: Type
    restrict: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    element: Type
    length: Expr | None = field(compare=False)
    """Size macros stay `Name`s. Its spans mean something only if the array is declared in this function."""


class Field(NamedTuple):
    """What takes room in a record: a member, an anonymous struct or union, or a bit-field without a name."""

    type: Type
    """A bit-field has its declared type."""
    bits: int | None = None
    alignment: int = 0
    """The bytes that an attribute asks for."""
    name: str = ""


@dataclass(eq=False, slots=True)
class Record:
    """A struct or union. `members` is empty while it is incomplete or comes from an unread header."""

    tag: str
    union: bool
    members: dict[str, Type] = field(default_factory=dict, repr=False)
    overlapping: bool = False
    """Some members share storage: a union, or a struct with an anonymous union or with bit-fields."""
    holds_union: bool = False
    """Some of its members are those of an anonymous union."""
    padded: bool = False
    """An alignment, or a macro from a missing header, may make it larger than its members."""
    packed: bool = False
    """An attribute, or a macro from a missing header, may leave a member less aligned than its type."""
    fields: list[Field] = field(default_factory=list, repr=False)
    """These and `alignment` serve for counts of bytes, and never for proofs."""
    alignment: int = 0


@dataclass(frozen=True, slots=True)
class RecordType(Type):
    record: Record


@dataclass(frozen=True, slots=True)
class FunctionType(Type):
    result: Type
    parameters: tuple[Type, ...] | None
    """This is None for a function without a prototype."""


@dataclass(frozen=True, slots=True)
class VoidType(Type):
    pass


@dataclass(frozen=True, slots=True)
class UnknownType(Type):
    """A type that could be anything, even a pointer or an array: a vector, or a typedef from a missing header."""

    name: str = ""
    declared: bool = field(default=False, compare=False)
    """Its declaration is in sight, so its qualifiers are known."""
    doubted: bool = field(default=False, compare=False)
    """The access is `volatile` only because a declaration that is not in sight may say so."""


@dataclass(frozen=True, slots=True)
class VectorType(UnknownType):
    """A vector of SSE, AVX or NEON. Its value is not followed, but it is no pointer and no array."""

    bytes: int = 0
    """This is 0 for the result of an intrinsic, whose type has no name either."""
    floats: bool = True


INT = IntType(32, spelling="int")
WHOLE_NUMBER = IntType(None)


def element_type(type_: Type) -> Type:
    """What is left once every array dimension is taken off."""
    while isinstance(type_, ArrayType):
        type_ = type_.element
    return type_


def is_scalar(type_: Type) -> bool:
    return isinstance(type_, IntType | FloatType | PointerType)


def fixed_bytes(type_: Type, target: Target | None = None) -> int | None:
    """The size of a scalar, if it is the same in every build and so fit for proofs.

    A pointer's size needs the target.
    """
    match type_:
        case IntType(formats=formats) if len({each.bits for each in formats}) > 1:
            return None
        case FloatType(varies=True):
            return None
        case PointerType() if not target or len({model.pointer_bits for model in target.models}) > 1:
            return None
    return scalar_bytes(type_, target)


def scalar_bytes(type_: Type, target: Target | None = None) -> int | None:
    """The size of a scalar in the target's first data model, for counts. Without a target, a pointer has 64 bits."""
    match type_:
        case IntType(bits=bits):
            return max(1, (bits or 64) // 8)
        case FloatType(bits=bits, complex=is_complex):
            return bits // 8 * (2 if is_complex else 1)
        case PointerType():
            return target.models[0].pointer_bits // 8 if target else 8
    return None
