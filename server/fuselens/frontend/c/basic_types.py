"""The types whose sizes the target decides."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from fuselens import ir
from fuselens.ir import DataModel, Format

VOID = ir.VoidType(spelling="void")
FLOAT = ir.FloatType(32, spelling="float")

_FIXED_BITS = {"_Bool": 1, "char": 8, "short": 16, "__int64": 64, "__int128": 128}


class BasicTypes:
    def __init__(self, target: ir.Target) -> None:
        self.target = target
        self._named: dict[tuple[str, ...], ir.Type] = {}
        self.int = ir.int_of(target)
        self.char = self._integer(lambda model: Format(8, model.char_signed), "char")
        self.size = self._integer(lambda model: Format(model.pointer_bits, False), "size_t")
        self.difference = self._integer(lambda model: Format(model.pointer_bits, True), "ptrdiff_t")
        self.wide_char = self._integer(lambda model: Format(model.wchar_bits, model.wchar_signed), "wchar_t")
        self.double = self._real(lambda model: model.double_bits, "double")
        self.long_double = self._real(lambda model: model.long_double_bits, "long double")

    def _integer(self, format_in: Callable[[DataModel], Format], spelling: str) -> ir.IntType:
        return ir.integer_type(self.target, map(format_in, self.target.models), spelling)

    def _real(self, bits_in: Callable[[DataModel], int], spelling: str) -> ir.FloatType:
        bits = [*map(bits_in, self.target.models)]
        return ir.FloatType(bits[0], varies=len(set(bits)) > 1, spelling=spelling)

    def exact(self, bits: int, signed: bool, spelling: str = "") -> ir.IntType:
        return self._integer(lambda _: Format(bits, signed), spelling)

    def named(self, words: Sequence[str]) -> ir.Type:
        """What keywords such as `unsigned long` name. None at all mean `int`."""
        key = tuple(words)
        return self._named.get(key) or self._named.setdefault(key, self._from_keywords(words))

    def _from_keywords(self, words: Sequence[str]) -> ir.Type:
        spelling = " ".join(words) or "int"
        if "void" in words:
            return VOID
        if "__auto_type" in words or any(word.startswith(("_Float", "__float", "__fp")) for word in words):
            return ir.UnknownType(spelling, declared=True, spelling=spelling)
        is_complex = "_Complex" in words or "__complex__" in words
        if "float" in words or "double" in words or is_complex:
            real = FLOAT if "float" in words else self.long_double if "long" in words else self.double
            return replace(real, complex=is_complex, spelling=spelling)
        if words == ["char"]:
            return self.char
        signed = "unsigned" not in words and "_Bool" not in words
        if bits := next((_FIXED_BITS[word] for word in words if word in _FIXED_BITS), 0):
            return self.exact(bits, signed, spelling)
        longs = min(words.count("long"), 2)
        return self._integer(lambda model: Format((model.int_bits, model.long_bits, 64)[longs], signed), spelling)

    def literal(self, value: int, suffix: str, decimal: bool) -> ir.IntType | None:
        """The first type that holds an integer constant. None if some data model has none."""
        signs = [False] if "u" in suffix else [True] if decimal else [True, False]
        names = [["unsigned"] * (not signed) + ["long"] * longs for longs in range(3) for signed in signs]
        kinds = [
            kind for name in names[suffix.count("l") * len(signs) :] if isinstance(kind := self.named(name), ir.IntType)
        ]
        formats = []
        for model in range(len(self.target.models)):
            fitting = [each for kind in kinds if value <= (each := kind.format_in(model)).limits[1]]
            if not fitting:
                return None
            formats.append(fitting[0])
        found = ir.integer_type(self.target, formats)
        return next((kind for kind in kinds if kind == found), found)

    def enumeration(self, values: Sequence[int], packed: bool, spelling: str) -> ir.IntType:
        low, high = min(values, default=0), max(values, default=0)

        def format_in(model: DataModel) -> Format:
            sizes = (8, 16, 32) if packed or model.short_enums else (model.int_bits, 32)
            formats = (Format(bits, low < 0 or model.signed_enums) for bits in sizes)
            return next(
                (each for each in formats if each.limits[0] <= low and high <= each.limits[1]), Format(64, low < 0)
            )

        return replace(self._integer(format_in, spelling), enumeration=True)

    def bit_field(self, declared: ir.IntType, bits: int) -> ir.IntType:
        models = range(len(self.target.models))
        return ir.integer_type(self.target, (Format(bits, declared.format_in(model).signed) for model in models))

    def of_library(self, name: str) -> ir.Type | None:
        """The standard typedefs that no keywords spell for every target."""
        signed = not name.startswith("u")
        match name.removeprefix("__builtin_").removeprefix("u"):
            case "size_t":
                return self.size
            case "ssize_t" | "ptrdiff_t" | "intptr_t":
                return self.difference if signed else self.size
            case "wchar_t":
                return self.wide_char
            case "int32_t" | "int_least32_t":
                return self.exact(32, signed)
            case "int_fast8_t" | "int_fast16_t" | "int_fast32_t" as fast:
                least = int(fast[len("int_fast") : -len("_t")])
                return self._integer(lambda model: Format(self._fast_bits(model, least), signed), "")
            case "time_t" | "clock_t" | "off_t" if any(model.long_bits < 64 for model in self.target.models):
                return ir.UnknownType(name, declared=True)  # The library and its settings choose 32 or 64 bits.
        return None

    def _fast_bits(self, model: DataModel, least: int) -> int:
        """glibc takes a whole word, Apple's library the least that will do, and the compilers' own headers an `int`."""
        triple = self.target.triple
        if "apple" in triple or "darwin" in triple:
            return least
        if any(bare in triple for bare in ("none", "elf")) or model is ir.ARM_EABI:
            return max(least, model.int_bits)
        return least if least == 8 else max(least, model.int_bits if "musl" in triple else model.long_bits)


basic_types = lru_cache(maxsize=32)(BasicTypes)
