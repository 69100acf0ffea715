"""Target triples, and the data model of each."""

import platform
import re
import sys
from dataclasses import dataclass, field, replace
from functools import cache

from fuselens import ir
from fuselens.workspace.toolchain.compilers import Family

EXAMPLES = (
    "x86_64-linux-gnu",
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "arm-linux-gnueabihf",
    "riscv64-linux-gnu",
    "x86_64-apple-darwin",
    "arm64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "i686-pc-windows-msvc",
    "aarch64-pc-windows-msvc",
    "x86_64-w64-mingw32",
    "aarch64-none-elf",
    "arm-none-eabi",
    "thumbv7em-none-eabihf",
    "riscv32-unknown-elf",
    "riscv64-unknown-elf",
    "avr",
    "msp430-elf",
)

_ARCHITECTURES = {
    "x86_64": r"x86_64h?|amd64",
    "i386": r"i[3-6]86",
    "aarch64": r"aarch64(_be)?|arm64e?",
    "arm": r"(arm|thumb)(eb)?(v\d[\w.]*)?",
    "riscv32": r"riscv(32[a-z]*)?",
    "riscv64": r"riscv64[a-z]*",
    "avr": r"avr",
    "msp430": r"msp430",
}
_ALL_32_AND_64 = "x86_64 i386 aarch64 arm riscv32 riscv64"
# What follows the architecture in a triple, and the architectures that the system is known on. The first match wins.
_SYSTEMS = {
    "android": (r"(\w+-)?linux-android(eabi)?\d*", "x86_64 i386 aarch64 arm riscv64"),
    "linux": (r"(\w+-)?linux(-(gnu|musl|uclibc)(eabi(hf)?|x32)?)?", _ALL_32_AND_64),
    "darwin": (r"(apple-)?(darwin|macosx?|ios)[\d.]*(-simulator)?", "x86_64 aarch64"),
    "mingw": (r"(\w+-)?(mingw32|windows-gnu(llvm)?)", "x86_64 i386 aarch64"),
    "windows": (r"(\w+-)?(windows|win32)(-msvc[\d.]*)?", "x86_64 i386 aarch64"),
    "freebsd": (r"(\w+-)?freebsd[\d.]*", "x86_64 i386 aarch64 riscv64"),
    "none": (r"(\w+-){0,2}(none|elf|eabi(hf)?)|none-embed|unknown(-unknown)?", f"{_ALL_32_AND_64} avr msp430"),
}
_HOSTS = {"linux": "linux-gnu", "darwin": "apple-darwin", "win32": "w64-mingw32", "freebsd": "unknown-freebsd"}

_ILP32 = ir.DataModel(long_bits=32, pointer_bits=32)
_SIXTEEN = replace(_ILP32, int_bits=16, pointer_bits=16, long_double_bits=64, wchar_bits=16)
_MODELS = {
    "x86_64": ir.LP64,
    "i386": replace(_ILP32, long_double_bits=96),
    "aarch64": ir.DataModel(char_signed=False, wchar_signed=False),
    "arm": replace(ir.ARM_EABI, short_enums=False),
    "riscv32": replace(_ILP32, char_signed=False),
    "riscv64": ir.DataModel(char_signed=False),
    "avr": replace(_SIXTEEN, double_bits=32, long_double_bits=32),
    "msp430": replace(_SIXTEEN, char_signed=False),
}
SIXTEEN_BIT_MODELS = (_MODELS["avr"], _MODELS["msp430"])


@dataclass(frozen=True)
class Machine:
    architecture: str
    system: str
    triple: str = field(compare=False)
    is_x32: bool = False

    @property
    def is_big_endian(self) -> bool:
        return bool(re.match(r"[^-]*(eb|_be)", self.triple))

    def as_architecture(self, name: str) -> "Machine":
        """The same system on a related architecture, as `-m32` chooses."""
        other = machine_of(re.sub(r"^[^-]*", name, self.triple).removesuffix("x32"))
        return other if other and other != self else self

    def models(self, family: Family) -> list[ir.DataModel]:
        """More than one where the compilers that it may be differ."""
        model = _MODELS[self.architecture]
        if self.is_x32:
            return [_ILP32]
        if self.system in ("windows", "mingw"):
            has_x87_type = self.system == "mingw" and self.architecture != "aarch64"
            long_double = model.long_double_bits if has_x87_type else 64
            model = replace(ir.LLP64, pointer_bits=model.pointer_bits, long_double_bits=long_double)
            return [replace(model, signed_enums=self.system == "windows")]
        match self.architecture, self.system:
            case "aarch64", "darwin":
                return [ir.DataModel(long_double_bits=64)]
            case "i386", "android":
                return [replace(model, long_double_bits=64)]
            case "arm", "none":
                of_gcc = [ir.ARM_EABI]
            case "msp430", _:
                of_gcc = [replace(model, wchar_bits=32)]
            case "avr", _:  # Release 10 widened `long double`.
                of_gcc = [model, replace(model, long_double_bits=64)]
            case _:
                return [model]
        return [model] if family.is_clang else of_gcc if family is Family.GCC else [*of_gcc, model]


def machine_of(triple: str) -> Machine | None:
    first, _, rest = triple.lower().partition("-")
    architecture = next((name for name, form in _ARCHITECTURES.items() if re.fullmatch(form, first)), None)
    rest = rest or "none" * (architecture in ("avr", "msp430", "riscv32", "riscv64"))
    for system, (form, architectures) in _SYSTEMS.items():
        if architecture and architecture in architectures.split() and re.fullmatch(form, rest):
            return Machine(architecture, system, triple.lower(), rest.endswith("x32"))
    return None


@cache
def host(*, microsoft: bool = False) -> Machine | None:
    """The machine that Fuselens runs on."""
    system = "pc-windows-msvc" if microsoft else _HOSTS.get(sys.platform.rstrip("0123456789"), _HOSTS.get(sys.platform))
    return machine_of(f"{platform.machine()}-{system}".lower().replace("amd64", "x86_64")) if system else None


@cache
def host_raises_baseline() -> bool:
    """From release 9, the compilers of Enterprise Linux assume more than the first x86-64 processors had."""
    try:
        release = platform.freedesktop_os_release().get("PLATFORM_ID", "")
    except OSError:
        return False
    return bool(re.fullmatch(r"platform:el(9|\d\d)", release))
