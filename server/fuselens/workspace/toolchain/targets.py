"""Works out the target from a compiler's name and flags."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from fuselens import ir
from fuselens.workspace.toolchain import machines, predefined
from fuselens.workspace.toolchain.compilers import Compiler, Family, Flag, Flags, flags_of, recognise
from fuselens.workspace.toolchain.features import Macros, Processor, decided, processor
from fuselens.workspace.toolchain.machines import Machine, machine_of

NOTHING_NAMED = "nothing names a compiler or a target"

_YEARS = {
    1989: "89 90 1990",
    1994: "199409",
    1999: "99 9x 1999 199x",
    2011: "11 1x 2011",
    2017: "17 18 2017 2018",
    2023: "23 2x 2y 2024",
}
# A flag's value that only one kind of machine takes.
_TELLING_FLAGS = (
    ("-mcpu", r"cortex-m\d.*", "arm-none-eabi"),
    ("-march", r"rv32.*", "riscv32"),
    ("-march", r"rv64.*", "riscv64"),
    ("-mmcu", r"(at|avr).*", "avr"),
    ("-mmcu", r"(msp|cc)430.*", "msp430-elf"),
)
# Flags that only the compilers of these architectures take.
_OWN_FLAGS = {
    "x86_64 i386": re.compile(r"-m(32|x32|sse.*|avx.*|fma|fpmath=.*|arch=(x86-64.*|i\d86))"),
    "arm": re.compile(r"-m(thumb|arm|fpu=.*|float-abi=.*|cpu=cortex-m.*)"),
    "arm aarch64": re.compile(r"-m(arch=arm|cpu=(cortex|neoverse)).*"),
    "riscv32 riscv64": re.compile(r"-march=rv.*"),
    "avr msp430": re.compile(r"-mmcu=.*"),
}
_SMALL_MACHINES = re.compile(
    r"(sdcc|xc8|xc16|xc-dsc|pic30|cl430|cl2000|cl55|icc(avr|430|8051|rl78|stm8)|rl78|ccrl|h8300|m32c|avr|msp430"
    r"|ia16|m68hc1[12]|xstormy16|mos|cc65|cl65|zcc|cx?51|c166|cxstm8)\b"
)
_RELEVANT = re.compile(r"-[mfO](?!.*(map|seed)$).*|--target|--config|-arch|/arch|-std|-ansi|-U|-undef|-TP|-[qi]?openmp")
_FAST_MATH_PARTS = re.compile(
    r"-f(no-(fast|finite|unsafe|assoc|recip|approx)|math-errno|signed-z|trapping|round|honor)"
)
_ARITHMETIC = re.compile(
    r"-f(no-)?((fast|unsafe|associative|reciprocal|rounding|trapping|finite)-math.*|signed-zeros|signaling-nans|honor-.*"
    r"|approx-func|single-precision-constant|float-store|cx-.*|math-errno|fp-model|denormal-fp-math)"
)


class Choice(NamedTuple):
    target: ir.Target
    reason: str
    """It follows "because"."""


def target_of(arguments: Sequence[str], triple: str | None = None) -> ir.Target:
    """For a command such as `["gcc", "-O3", "-m32"]`. `triple` is the `target` setting."""
    compiler, rest = recognise(arguments)
    return choose(compiler, bearing_on_target(flags_of(compiler, rest)), triple).target


def bearing_on_target(flags: Iterable[Flag]) -> Flags:
    """Without the others, most files of a project share one `choose`."""
    return Flags(flag for flag in flags if _RELEVANT.fullmatch(flag[0]))


def common(choices: Sequence[Choice]) -> Choice:
    """A proof for the result holds for each of them."""
    return choices[0] if len(choices) == 1 else _common(tuple(choices))


@lru_cache(maxsize=64)
def _common(choices: tuple[Choice, ...]) -> Choice:
    targets = [choice.target for choice in choices]
    first = targets[0]
    reasons: dict[str, str] = {}
    for choice in choices:
        reasons.setdefault(choice.target.triple, choice.reason)
    target = ir.Target(
        triple=", ".join(reasons) if all(reasons) else "",
        models=tuple(dict.fromkeys(model for each in targets for model in each.models)),
        standard=first.standard if all(each.standard == first.standard for each in targets) else None,
        strict_aliasing=all(each.strict_aliasing for each in targets),
        wraps=any(each.wraps for each in targets),
        traps=any(each.traps for each in targets),
        contracts=any(each.contracts for each in targets),
        excess_precision=any(each.excess_precision for each in targets),
        arithmetic=tuple(dict.fromkeys(flag for each in targets for flag in each.arithmetic)),
        packs=any(each.packs for each in targets),
        whole_program=any(each.whole_program for each in targets),
        macros=tuple(sorted(set(first.macros).intersection(*(each.macros for each in targets)))),
        undefined=first.undefined.intersection(*(each.undefined for each in targets)),
    )
    return Choice(target, ", and in another command ".join(dict.fromkeys(reasons.values())))


@lru_cache(maxsize=256)
def choose(compiler: Compiler, flags: Flags, triple: str | None, setting_reason: str = "") -> Choice:
    if len(slices := dict.fromkeys(flags.values("-arch"))) > 1 and not triple:
        rest = [flag for flag in flags if flag[0] != "-arch"]
        return common([choose(compiler, Flags([*rest, ("-arch", name)]), None) for name in slices])
    if sys.platform == "darwin" and compiler.name in ("gcc", "g++"):
        compiler = replace(compiler, family=Family.GNU)
    machine, reason = _machine(compiler, flags)
    if triple and (named := machine_of(triple)):
        if machine and machine != named == machine_of(compiler.prefix) and not flags.value("--target"):
            # `riscv64-unknown-elf` names a toolchain, which builds for 32 bits too.
            return Choice(_target(compiler, machine, flags), reason)
        if machine and machine != named:
            # The command is for another machine, so this one has another compiler.
            compiler, flags = Compiler(), Flags(flag for flag in flags if not flag[0].startswith(("-m", "/arch")))
        machine, reason = named, setting_reason
    return Choice(_target(compiler, machine, flags), reason)


def _machine(compiler: Compiler, flags: Flags) -> tuple[Machine | None, str]:
    name, family = f"`{compiler.name}`", compiler.family
    if triple := flags.value("--target"):
        machine, reason = machine_of(triple), f"the flags have `--target={triple}`"
    elif compiler.prefix:
        machine, reason = machine_of(compiler.prefix), f"the compiler is {name}"
    elif family is Family.CL:
        return None, f"{name} may build for any Windows"
    elif family in (Family.UNKNOWN, Family.ARMCLANG):
        machine, reason = None, f"the compiler is {name}" if compiler.name else ""
    elif architecture := flags.value("-arch"):
        machine, reason = machine_of(f"{architecture}-apple-darwin"), f"the flags have `-arch {architecture}`"
    else:
        machine = machines.host(microsoft=family.is_microsoft or (family.is_clang and sys.platform == "win32"))
        reason = f"{name} builds for this machine"
        if machine and (sign := _sign_of_another_machine(compiler, flags, machine)):
            machine, reason = None, f"the compiler is {name}{sign}"
    if machine:
        resized, flag = _resized(machine, flags)
        return resized, reason if resized == machine else f"{reason}, with `{flag}`"
    for flag, form, triple in _TELLING_FLAGS:
        if re.fullmatch(form, flags.value(flag)):
            return machine_of(triple), f"the flags have `{flag}={flags.value(flag)}`"
    return None, f"{reason}, whose machine is not known" if reason else NOTHING_NAMED


def _sign_of_another_machine(compiler: Compiler, flags: Flags, host: Machine) -> str:
    """A database may come from another computer, and a cross compiler may be called just `cc`."""
    written = [f"{name}={value}" if value else name for name, value in flags]
    foreign = [form for architectures, form in _OWN_FLAGS.items() if host.architecture not in architectures.split()]
    for flag in written:
        if flag.startswith("--config") or any(form.fullmatch(flag) for form in foreign):
            return f" with `{flag}`"
    return " for Windows" if compiler.name.lower().endswith(".exe") and host.system not in ("windows", "mingw") else ""


def _resized(machine: Machine, flags: Flags) -> tuple[Machine, str]:
    """One compiler serves both widths of an architecture."""
    if machine.architecture in ("x86_64", "i386") and (flag := flags.last("-m32", "-m64", "-mx32")):
        machine = machine.as_architecture("i686" if flag == "-m32" else "x86_64")
        return replace(machine, triple=f"{machine.triple}x32", is_x32=True) if flag == "-mx32" else machine, flag
    if machine.architecture.startswith("riscv"):
        for flag in ("-march", "-mabi"):
            if found := re.match(r"(?:rv[a-z]*\d*?[us]?|i?lp)(32|64)", flags.value(flag)):
                return machine.as_architecture(f"riscv{found[1]}"), f"{flag}={flags.value(flag)}"
    return machine, ""


def _target(compiler: Compiler, machine: Machine | None, flags: Flags) -> ir.Target:
    family = compiler.family
    is_known = family is not Family.UNKNOWN
    standard, is_iso = _standard(compiler, flags)
    models = _models(compiler, machine, flags)
    macros: Macros = {}
    if machine:
        is_raised = not compiler.prefix and machine.system == "linux" and machines.host_raises_baseline()
        is_unnamed_cross = not compiler.prefix and machine.system == "none" and family is Family.GCC
        cpu = processor(machine, family, flags, has_defaults=is_known and not (is_raised or is_unnamed_cross))
        macros = predefined.of_machine(machine, family, flags, is_iso) | cpu.macros
        if compiler.name and not is_known:
            # Another maker's compiler has its own names for the machine.
            macros = {name: value for name, value in macros.items() if value is None}
    else:
        cpu = Processor(may_use_x87=flags.last("-m32", "-m64") == "-m32" or "387" in flags.value("-mfpmath"))
    if is_known or (machine and machine.system != "windows" and not compiler.name):
        sizes = predefined.shared(predefined.of_model(model, family) for model in models)
        macros |= sizes if machine or family is Family.CL else {}
    macros |= predefined.of_compiler(compiler, machine, flags) | _language_macros(family, flags, standard, is_iso)
    if flags.last("-undef"):
        macros = {}
    macros |= dict.fromkeys(flags.values("-U"))
    overflow = flags.last("-fwrapv", "-fno-wrapv", "-fno-strict-overflow", "-fstrict-overflow")
    traps = bool(flags.switch("trapv"))
    is_windows = family.is_microsoft or (machine is not None and machine.system == "windows")
    aliasing = flags.switch("strict-aliasing")
    return ir.Target(
        triple=machine.triple if machine else "",
        models=models,
        standard=standard,
        strict_aliasing=not is_windows if aliasing is None else aliasing,
        wraps=overflow in ("-fwrapv", "-fno-strict-overflow") and flags.last(overflow, "-ftrapv") == overflow,
        traps=traps and (family is not Family.GCC or flags.last("-fwrapv", "-ftrapv") == "-ftrapv"),
        contracts=cpu.may_have_fma and _contracts(compiler, flags, is_iso),
        excess_precision=cpu.may_use_x87 and not _rounds_on_assignment(family, flags, is_iso),
        arithmetic=tuple(f"{name}={value}".rstrip("=") for name, value in flags if _ARITHMETIC.fullmatch(name)),
        packs=bool(flags.switch("pack-struct")),
        whole_program=flags.last("-flto", "-fno-lto") == "-flto" or bool(flags.last("-fwhole-program")),
        macros=tuple(sorted(f"{name} {value}" for name, value in macros.items() if value is not None)),
        undefined=frozenset(name for name, value in macros.items() if value is None),
    )


def _standard(compiler: Compiler, flags: Flags) -> tuple[int | None, bool | None]:
    """The year, and whether the compiler's extensions are off."""
    name = "c90" if flags.last("-ansi", "-std") == "-ansi" else flags.value("-std")
    if found := re.fullmatch(r"(c|gnu|iso9899:)(\w+)", name):
        return next((year for year, names in _YEARS.items() if found[2] in names.split()), None), found[1] != "gnu"
    if name or "++" in compiler.name or compiler.family is Family.UNKNOWN:
        return None, None
    version = compiler.version or 0
    if compiler.family is Family.GCC and version >= 8:
        return 2017 if version < 15 else 2023, False
    return 2017 if compiler.family is Family.CLANG and 11 <= version <= 22 else None, False


def _models(compiler: Compiler, machine: Machine | None, flags: Flags) -> tuple[ir.DataModel, ...]:
    models: Sequence[ir.DataModel] = ir.COMMON_MODELS
    if machine:
        models = machine.models(compiler.family)
    elif compiler.family.is_microsoft:
        models = [ir.LLP64, replace(ir.LLP64, pointer_bits=32)]
    elif _SMALL_MACHINES.match(flags.value("--target") or compiler.name.lower()):
        models = [*machines.SIXTEEN_BIT_MODELS, *models]
    elif width := flags.last("-m32", "-m64"):
        models = [model for model in models if model.pointer_bits == int(width[2:])]
    changes: dict[str, Any] = {}
    if sign := flags.last("-fsigned-char", "-fno-unsigned-char", "-funsigned-char", "-fno-signed-char"):
        changes["char_signed"] = sign in ("-fsigned-char", "-fno-unsigned-char")
    if machine and machine.architecture == "arm" and not compiler.family.is_clang and (abi := flags.value("-mabi")):
        # gcc's enumerations follow the ABI, and clang's do not.
        of_gcc = [replace(model, short_enums=abi in ("aapcs", "iwmmxt")) for model in models]
        models = of_gcc if compiler.family is Family.GCC else [*of_gcc, *models]
    if (short_enums := flags.switch("short-enums")) is not None:
        changes["short_enums"] = short_enums
    if flags.switch("short-wchar"):
        changes |= {"wchar_bits": 16, "wchar_signed": False}
    if flags.value("-mabi") == "ilp32" and machine and machine.architecture == "aarch64":
        changes |= {"long_bits": 32, "pointer_bits": 32}
    if flags.value("-mdouble") == "64":
        changes |= {"double_bits": 64, "long_double_bits": 64}
    width = flags.last("-mlong-double-64", "-mlong-double-128") or flags.value("-mlong-double")
    if found := re.search(r"(32|64|128)$", width):
        changes["long_double_bits"] = int(found[1])
    if flags.last("-mlarge"):
        # The MSP430X has pointers of 20 bits, which take 32 in memory.
        models = [*(replace(model, pointer_bits=32) for model in models), *models]
    return tuple(dict.fromkeys(replace(model, **changes) for model in models))


def _language_macros(family: Family, flags: Flags, standard: int | None, is_iso: bool | None) -> Macros:
    is_known = family is not Family.UNKNOWN
    # Drafts of a standard have a value that depends on the compiler's release.
    macros = {} if flags.value("-std").endswith(("2x", "2y")) else predefined.of_standard(standard)
    if family is not Family.CLANG or not is_iso:  # It leaves this one out for Windows.
        macros |= decided("__STRICT_ANSI__", is_iso)
    elif "windows" not in flags.value("--target") and sys.platform != "win32":
        macros |= decided("__STRICT_ANSI__", True)
    if flags.switch("openmp") or flags.last("-qopenmp", "-fiopenmp"):
        macros["_OPENMP"] = "200203" if family is Family.CL else "202011" if family.is_clang else "201511"
    elif is_known:
        macros["_OPENMP"] = None
    is_fast = flags.last("-ffast-math") or flags.optimisation == "fast"
    if is_known and not flags.last("-ffp-model", "-ffp-mode", "-funsafe-math-optimizations", "-fassociative-math"):
        is_qualified = any(_FAST_MATH_PARTS.match(name) or name == "-ffp-contract" for name, _ in flags)
        macros |= {} if is_fast and is_qualified else decided("__FAST_MATH__", bool(is_fast))
    return macros


def _is_unsafe_math(flags: Flags) -> bool:
    """As gcc has it, where a flag wins over `-Ofast` wherever it stands."""
    on, off = ("-ffast-math", "-funsafe-math-optimizations"), ("-fno-fast-math", "-fno-unsafe-math-optimizations")
    return last in on if (last := flags.last(*on, *off)) else flags.optimisation == "fast"


def _contracts(compiler: Compiler, flags: Flags, is_iso: bool | None) -> bool:
    """Whether the compiler would contract across statements, given the instruction."""
    family, asked = compiler.family, flags.value("-ffp-contract")
    as_gcc = asked.startswith("fast") if asked else not is_iso or _is_unsafe_math(flags)
    as_clang = stated = False
    for name, value in flags:
        if name == "-ffp-contract":
            as_clang = stated = value.startswith("fast")
        elif name in ("-ffp-model", "-ffp-mode"):
            as_clang = value in ("fast", "aggressive")
        elif name in ("-ffast-math", "-funsafe-math-optimizations") or name == f"-O{flags.optimisation}" == "-Ofast":
            as_clang = True
        elif name == "-fno-fast-math":
            as_clang = stated
    match family:
        case Family.GCC:
            return as_gcc
        case Family.CLANG | Family.CLANG_CL:
            return as_clang
        case Family.CL:
            return flags.value("-ffp-model") != "strict"
    is_one_of_the_two = family is Family.GNU or not compiler.name
    return as_gcc or as_clang or not (asked or is_one_of_the_two)


def _rounds_on_assignment(family: Family, flags: Flags, is_iso: bool | None) -> bool:
    """Under gcc's standard excess precision, a variable holds what memory would."""
    style = flags.value("-fexcess-precision") or ("standard" if is_iso else "fast")
    is_mixed = flags.value("-mfpmath") not in ("", "387")
    return family is Family.GCC and style == "standard" and not is_mixed and not _is_unsafe_math(flags)
