"""What `-march`, `-mcpu`, `-mfpu` and their like say of the processor."""

import re
from dataclasses import dataclass, field

from fuselens.workspace.toolchain.compilers import Family, Flags
from fuselens.workspace.toolchain.machines import Machine

Macros = dict[str, str | None]
"""A macro's value, or None if it is sure to be undefined. One that may go either way is left out."""


def decided(names: str, is_defined: bool | None) -> Macros:
    return {} if is_defined is None else dict.fromkeys(names.split(), "1" if is_defined else None)


@dataclass(frozen=True)
class Processor:
    macros: Macros = field(default_factory=dict)
    may_have_fma: bool = True
    may_use_x87: bool = False


def processor(machine: Machine, family: Family, flags: Flags, *, has_defaults: bool) -> Processor:
    """Unless it `has_defaults`, a missing flag says nothing."""
    match machine.architecture:
        case "x86_64" | "i386":
            return _x86(machine, family, flags, has_defaults)
        case "arm":
            return _arm(machine, family, flags, has_defaults)
        case "aarch64":
            return _aarch64(family, flags, has_defaults)
        case "riscv32" | "riscv64":
            return _riscv(flags)
    return Processor(may_have_fma=False)


# Each extension, with the one that it needs.
_X86_NEEDS = {
    "sse": "",
    "sse2": "sse",
    "sse3": "sse2",
    "ssse3": "sse3",
    "sse4.1": "ssse3",
    "sse4.2": "sse4.1",
    "avx": "sse4.2",
    "avx2": "avx",
    "avx512f": "avx2",
    "fma": "avx",
    "fma4": "avx",
}
# The processors whose newest extensions these are.
_X86_PROCESSORS = {
    "": "i386 i486 i586 i686 pentium pentium-mmx pentiumpro pentium2",
    "sse": "pentium3",
    "sse2": "x86-64 pentium4 pentium-m k8 opteron athlon64",
    "sse3": "prescott nocona amdfam10 barcelona",
    "ssse3": "core2 atom bonnell btver1",
    "sse4.2": "x86-64-v2 nehalem corei7 westmere silvermont goldmont goldmont-plus tremont",
    "avx": "sandybridge corei7-avx ivybridge core-avx-i btver2",
    "avx2 fma": "x86-64-v3 haswell core-avx2 broadwell skylake alderlake znver1 znver2 znver3",
    "avx512f fma": "x86-64-v4 skylake-avx512 cascadelake icelake-client icelake-server tigerlake sapphirerapids znver4",
}
_CL_PROCESSORS = {
    "IA32": "i686",
    "SSE": "pentium3",
    "SSE2": "x86-64",
    "AVX": "sandybridge",
    "AVX2": "x86-64-v3",
    "AVX512": "x86-64-v4",
}
# Flags that leave the extensions above alone. Any other may bring some with it, as `-mavx512vl` and `-mxop` do.
_X86_OTHER_FLAGS = re.compile(
    r"-m(no-.*|32|64|x32|arch|tune|cpu|fpmath|cmodel|abi|mmx|popcnt|bmi2?|lzcnt|cx16|movbe|red-zone|80387|pc\d+"
    r"|(ms-|windows|console|unicode|threads|long-double|stack|prefer|omit|acos|ios|indirect|function|shstk|tls|align).*)"
)


def _with_needs(name: str) -> set[str]:
    return {name, *_with_needs(_X86_NEEDS[name])} if name else set()


def _x86(machine: Machine, family: Family, flags: Flags, has_defaults: bool) -> Processor:
    is_64 = machine.architecture == "x86_64"
    chosen = flags.value("-march") or _CL_PROCESSORS.get(flags.value("/arch"), flags.value("/arch"))
    has: dict[str, bool | None] = dict.fromkeys(_X86_NEEDS)
    if not chosen and has_defaults:
        is_plain = family is Family.CL or (is_64 and machine.system not in ("darwin", "android", "mingw"))
        chosen = "x86-64" * is_plain
        has |= {name: False for name in has if "avx" in _with_needs(name)}
    for newest, processors in _X86_PROCESSORS.items():
        if chosen in processors.split():
            present = set().union(*map(_with_needs, newest.split()))
            has = {name: name in present for name in has}
    if is_64:
        has |= {"sse": True, "sse2": True}
    for flag, _ in flags:
        name = {"-msse4": "-msse4.2", "-mno-sse4": "-mno-sse4.1", "-mgeneral-regs-only": "-mno-sse"}.get(flag, flag)
        if name.startswith("-mno-") and name[5:] in has:
            has |= {each: False for each in has if name[5:] in _with_needs(each)}
        elif name.startswith("-m") and name[2:] in has:
            has |= dict.fromkeys(_with_needs(name[2:]), True)
            if name == "-mavx512f" and family is not Family.GCC:
                has["fma"] = has["fma"] or None
        elif name.startswith("-m") and not _X86_OTHER_FLAGS.fullmatch(name):
            has = {each: value or None for each, value in has.items()}
    macros: Macros = {}
    for name, value in has.items():
        # cl announces AVX alone, and only some of its releases FMA.
        is_announced = family is not Family.CL or name.startswith("avx")
        is_sure = family is not Family.UNKNOWN or machine.system != "windows"
        if value is False or (is_announced and is_sure):
            macros |= decided(f"__{name.upper().replace('.', '_')}__", value)
    if has["avx512f"] is False:
        macros |= decided("__AVX512BW__ __AVX512CD__ __AVX512DQ__ __AVX512VL__", False)
    unit = flags.value("-mfpmath") or ("sse" if is_64 or family.is_clang or family is Family.CL else "387")
    may_have_fma = any(has[name] is not False for name in ("fma", "fma4", "avx512f"))
    return Processor(macros, may_have_fma, may_use_x87=unit != "sse" or not has["sse2"])


# For each M profile: its macro, its version, whether it has the DSP extension, and its processors.
_CORTEX_M = {
    "6m": ("6M", 6, False, "m0 m0plus m1"),
    "7m": ("7M", 7, False, "m3"),
    "7em": ("7EM", 7, True, "m4 m7"),
    "8m.base": ("8M_BASE", 8, False, "m23"),
    "8m.main": ("8M_MAIN", 8, None, "m33 m35p"),
}
_WITHOUT_FPU = ("6m", "7m", "8m.base")
_FPU_WITHOUT_FMA = re.compile(r"none|vfp(v2|v3.*)?|neon(-vfpv3|-fp16)?")
_FPU_WITH_FMA = re.compile(r"(neon-)?vfpv4.*|fpv[45].*|.*fp-armv8")


def _arm(machine: Machine, family: Family, flags: Flags, has_defaults: bool) -> Processor:
    cpu, fpu, abi = flags.value("-mcpu"), flags.value("-mfpu"), flags.value("-mfloat-abi")
    march = flags.value("-march") or ("" if cpu else machine.triple.partition("-")[0])
    version = re.sub(r"^(arm|thumb)v|-|\+.*", "", march)
    core = cpu.partition("+")[0].removeprefix("cortex-")
    named = {name for name, (*_, cores) in _CORTEX_M.items() if name == version or core in cores.split()}
    profile = named.pop() if len(named) == 1 and (not march or version in _CORTEX_M) else None
    macros: Macros = {}
    if profile:
        own, number, has_dsp, _ = _CORTEX_M[profile]
        macros |= {f"__ARM_ARCH_{name}__": None for name, *_ in (*_CORTEX_M.values(), ("7A",), ("7R",), ("8_1M_MAIN",))}
        macros |= {f"__ARM_ARCH_{own}__": "1", "__ARM_ARCH": str(number)}
        macros["__ARM_ARCH_PROFILE"] = "77" if family is Family.GCC else "'M'"
        macros |= decided("__thumb__", True) | decided("__ARM_FEATURE_DSP", has_dsp)
        macros |= decided("__ARM_NEON __ARM_NEON__ __ARM_FEATURE_MVE", False)
    if not abi and machine.triple.endswith("hf"):
        abi = "hard"
    elif not abi and has_defaults and family is Family.GCC and machine.triple == "arm-none-eabi":
        abi = "soft"
    if abi == "soft" or (profile in _WITHOUT_FPU and fpu in ("", "auto", "none") and family is not Family.UNKNOWN):
        absent = "__ARM_FP __ARM_FEATURE_FMA __ARM_NEON __ARM_NEON__ __ARM_PCS_VFP"
        return Processor(macros | decided(absent, False), may_have_fma=False)
    lacks_fma = bool(_FPU_WITHOUT_FMA.fullmatch(fpu)) and "+" not in cpu + march
    if abi:
        macros |= decided("__ARM_PCS_VFP", abi == "hard")
    if abi and "+" not in cpu + march and fpu != "none" and (lacks_fma or _FPU_WITH_FMA.fullmatch(fpu)):
        macros |= decided("__ARM_FEATURE_FMA", not lacks_fma) | decided("__SOFTFP__", False)
        if not profile:
            macros |= decided("__ARM_NEON __ARM_NEON__", "neon" in fpu)
    return Processor(macros, may_have_fma=not lacks_fma)


def _aarch64(family: Family, flags: Flags, has_defaults: bool) -> Processor:
    is_cut_down = flags.last("-mgeneral-regs-only") or "+no" in flags.value("-march") + flags.value("-mcpu")
    is_whole = has_defaults and family is not Family.CL and not is_cut_down
    return Processor(decided("__ARM_NEON __ARM_FEATURE_FMA", True) if is_whole else {})


def _riscv(flags: Flags) -> Processor:
    if not (found := re.fullmatch(r"rv(?:32|64)([ieg][a-rt-wy]*)((?:[_zsx].*)?)", flags.value("-march"))):
        return Processor()
    letters, is_whole = found[1].replace("g", "imafd"), not re.sub(r"_?(zicsr|zifencei|zb[abcs])", "", found[2])
    macros: Macros = {}
    # A longer name may stand for a letter, or bring one with it, and `v` brings `d`.
    for name, present in {"div": "m", "atomic": "a", "compressed": "c", "vector": "v", "fdiv": "fdv"}.items():
        has = any(letter in letters for letter in present)
        macros |= decided(f"__riscv_{name}", has if has or is_whole else None)
    if is_whole and "q" not in letters:
        macros["__riscv_flen"] = "64" if {"d", "v"} & set(letters) else "32" if "f" in letters else None
    return Processor(macros, may_have_fma=macros.get("__riscv_flen", "") is not None)
