"""Variables, functions and constants."""

from dataclasses import dataclass
from enum import Enum, auto

from fuselens.ir.source import Span
from fuselens.ir.types import Type


class Storage(Enum):
    LOCAL = auto()
    PARAMETER = auto()
    STATIC_LOCAL = auto()
    FILE = auto()
    """It is declared `static` at file scope."""
    GLOBAL = auto()
    """It has external linkage. In pseudocode, it is set before the program starts and is one of its results."""
    CONSTANT = auto()
    """A numeric macro or an enumerator. Edits must stay right when its value changes."""
    FUNCTION = auto()
    UNDECLARED = auto()
    """No declaration is in sight, so it may be a variable or a macro from a missing header."""


@dataclass(eq=False, slots=True)
class Symbol:
    """One object for each declared entity in a function, so symbols compare by identity."""

    name: str
    type: Type
    """Array and function parameters have already become pointers."""
    storage: Storage
    declared: Span | None = None
    """The name in its declaration, if that is in this function."""
    value: int | float | None = None
    """This is a constant's value in the active configuration. It serves for counts and bytes, and never for proofs."""
    attributes: frozenset[str] = frozenset()
    """Such as pure, const, malloc, noreturn, cleanup, aligned, alias, register, thread_local. A `namesake`
    has the name of a function of the C library, and another type.
    An `intrinsic` is one that `ir.intrinsic` describes."""
    obscured: bool = False
    """Its name also stands in text that the ir does not hold: an inactive `#if` branch, an opaque node, a macro
    argument that is dropped, or only quoted or pasted. That text may read it, write it or take its address."""
    alignment: int = 0
    """The bytes that a local variable's attribute asks for. It serves for counts."""

    def __repr__(self) -> str:
        return self.name

    @property
    def automatic(self) -> bool:
        return self.storage in (Storage.LOCAL, Storage.PARAMETER)


def own_name(name: str) -> str:
    """As the source writes it. What is private to another file is called `name@file`, to tell it from its namesakes."""
    return name.partition("@")[0]
