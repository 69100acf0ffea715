import platform
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from fuselens import ir
from fuselens.workspace.toolchain.machines import EXAMPLES, host_raises_baseline
from fuselens.workspace.toolchain.targets import target_of

CLANG = shutil.which("clang-22")
needs_clang = pytest.mark.skipif(not CLANG, reason="needs clang-22")
on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or host_raises_baseline(), reason="needs x86-64 Linux"
)

CROSS = [
    *EXAMPLES,
    "x86_64-linux-gnux32",
    "x86_64-unknown-freebsd",
    "i686-w64-mingw32",
    "aarch64-w64-mingw32",
    "aarch64-linux-android24",
    "i686-linux-android",
    "aarch64_be-linux-gnu",
    "armv7a-linux-androideabi",
    "thumbv6m-none-eabi",
    "thumbv8m.main-none-eabi",
    "x86_64-linux-gnu -m32 -std=c99 -Os",
    "i686-linux-gnu -m64 -ansi -O3 -ffast-math",
    "x86_64-linux-gnu -std=c23 -funsigned-char -fshort-wchar -fopenmp -ffreestanding -U__linux__",
    "x86_64-linux-gnu -mavx512f",
    "x86_64-linux-gnu -mavx512vl",
    "x86_64-linux-gnu -march=haswell -mno-avx",
    "x86_64-pc-windows-msvc -std=c11 -mavx2",
    "arm-none-eabi -mcpu=cortex-m0plus",
    "arm-none-eabi -mcpu=cortex-m3 -mbig-endian",
    "arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft",
    "arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -fshort-enums",
    "arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=softfp -mfpu=fpv5-d16",
    "arm-none-eabi -mcpu=cortex-m23",
    "arm-none-eabi -mcpu=cortex-m33+nodsp",
    "arm-none-eabi -mcpu=cortex-m55",
    "arm-none-eabi -march=armv7e-m",
    "arm-linux-gnueabihf -mfpu=neon",
    "arm-linux-gnueabihf -mfpu=neon-vfpv4",
    "aarch64-linux-gnu -mgeneral-regs-only",
    "riscv64-unknown-elf -march=rv32imac_zicsr -mabi=ilp32",
    "riscv32-unknown-elf -march=rv32imafc",
    "riscv32-unknown-elf -march=rv32i_zfinx",
    "riscv64-linux-gnu -march=rv64gcv",
    "avr -mmcu=atmega328p",
]
NATIVE = [
    "",
    "-m32",
    "-mx32",
    "-m32 -msse2 -mfpmath=sse",
    "-O3 -march=x86-64-v3 -std=c11",
    "-march=native -Ofast -std=gnu99",
    "-Ofast -fno-fast-math -ansi",
    "-ffast-math -fno-finite-math-only -std=c2x",
    "-mavx2 -mno-sse4.2 -O2 -O0",
    "-mfma -Os -funsigned-char -fshort-wchar -fopenmp",
    "-mavx512f -mlong-double-64",
    "-mxop",
    *(f"-march={name}" for name in ("core2", "nehalem", "ivybridge", "znver2", "btver2", "x86-64-v4", "tremont")),
]


def predefined(*command):
    output = subprocess.run([*command, "-dM", "-E", "-xc", "-"], input="", capture_output=True, text=True, check=True)
    return dict(line.removeprefix("#define ").partition(" ")[::2] for line in output.stdout.splitlines())


def disagreements(target, real):
    claimed = dict(macro.split(" ", 1) for macro in target.macros)
    exact = {name for name in claimed if not re.search(r"GNUC|(?<!STDC_)VER|major|minor|patchlevel|OPENMP", name)}
    wrong = {name for name in exact if real.get(name) != claimed[name]} | (claimed.keys() - real.keys())
    return wrong | (target.undefined & real.keys())


def has_model_of(target, real):
    names = "INT", "LONG", "POINTER", "DOUBLE", "LONG_DOUBLE", "WCHAR_T"
    signs = "__CHAR_UNSIGNED__" not in real, "unsigned" not in real["__WCHAR_TYPE__"]
    measured = (*(8 * int(real[f"__SIZEOF_{name}__"]) for name in names), *signs)
    fields = "int_bits long_bits pointer_bits double_bits long_double_bits wchar_bits char_signed wchar_signed"
    return any(
        measured == tuple(getattr(model, name) for name in fields.split())
        and real.get("__ARM_SIZEOF_MINIMAL_ENUM") in (None, "1" if model.short_enums else "4")
        for model in target.models
    )


@needs_clang
@pytest.mark.parametrize("line", CROSS)
def test_the_tables_agree_with_clang(line):
    triple, *flags = line.split()
    command = [CLANG, f"--target={triple}", *flags]
    real, target = predefined(*command), target_of(command)
    assert len(target.models) == 1
    for each in (target, *[target_of([], triple)] * (not flags)):
        assert not disagreements(each, real)
        assert has_model_of(each, real)


@on_x86_linux
@pytest.mark.parametrize("flags", NATIVE)
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=needs_clang)])
def test_the_tables_agree_with_the_local_compilers(compiler, flags):
    command = [compiler, *flags.split()]
    real, target = predefined(*command), target_of(command)
    assert not disagreements(target, real)
    assert len(target.models) == 1 and has_model_of(target, real)


@on_x86_linux
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=needs_clang)])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-mfma",
        "-mavx2",
        "-mavx512f",
        "-mfma4",
        "-march=x86-64-v3",
        "-march=x86-64-v3 -mno-fma",
        "-march=haswell -march=nehalem",
        "-mfma -std=c11",
        "-mfma -std=c11 -std=gnu11",
        "-mfma -std=c11 -ffp-contract=fast",
        "-mfma -std=c11 -ffast-math",
        "-mfma -ffp-contract=off",
        "-mfma -ffp-contract=on",
        "-mfma -ffast-math -ffp-contract=off",
        "-mfma -ffp-contract=off -ffast-math",
        "-mfma -ffast-math -fno-fast-math",
        "-mfma -Ofast",
    ],
)
def test_contraction_is_what_the_compiler_does(compiler, flags):
    command = [compiler, "-O2", *flags.split()]
    source = "double f(double a, double b, double c) { double t = a * b; return t + c; }"
    code = subprocess.run([*command, "-S", "-o-", "-xc", "-"], input=source, capture_output=True, text=True, check=True)
    assert target_of(command).contracts == ("vfmadd" in code.stdout)


@pytest.mark.parametrize(
    ("line", "triple"),
    [
        ("/opt/arm/bin/arm-none-eabi-gcc-13.2.1", "arm-none-eabi"),
        ("ccache aarch64-linux-gnu-gcc-12", "aarch64-linux-gnu"),
        ("env CCACHE_DIR=/a/b sccache arm-zephyr-eabi-gcc", "arm-zephyr-eabi"),
        ("riscv64-unknown-elf-gcc -march=rv32imc", "riscv32-unknown-elf"),
        ("riscv-none-elf-gcc -mabi=lp64", "riscv64-none-elf"),
        (r"C:\mingw\bin\x86_64-w64-mingw32-gcc.EXE -m32", "i686-w64-mingw32"),
        ("x86_64-w64-mingw32-gcc-posix", "x86_64-w64-mingw32"),
        ("aarch64-linux-android24-clang", "aarch64-linux-android24"),
        (r"C:\VC\bin\Hostx64\arm64\cl.exe", "aarch64-pc-windows-msvc"),
        ("clang-cl --target=i686-pc-windows-msvc", "i686-pc-windows-msvc"),
        ("armclang --target=arm-arm-none-eabi", "arm-arm-none-eabi"),
        ("clang -target avr -target msp430", "msp430"),
        ("cc -arch arm64 -arch x86_64", "arm64-apple-darwin, x86_64-apple-darwin"),
        ("-mmcu=atmega328p", "avr"),
        ("mycc --target=riscv64-linux-gnu", "riscv64-linux-gnu"),
        ("mycc", ""),
        ("cc -mcpu=cortex-m4 -mthumb", "arm-none-eabi"),
        ("gcc -march=rv32imc", "riscv32"),
        ("gcc -mfpu=neon -mfloat-abi=hard", ""),
        ("clang --config=armv7em.cfg", ""),
        ("C:/msys64/mingw64/bin/gcc.exe", ""),
        ("xtensa-esp32-elf-gcc", ""),
        ("clang --target=wasm32", ""),
        ("armclang", ""),
        ("cl", ""),
    ],
)
def test_the_machine(line, triple):
    assert target_of(line.split()).triple == triple


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x86_64-linux-gnu-gcc", {"contracts": False, "excess_precision": False, "strict_aliasing": True}),
        ("x86_64-linux-gnu-gcc -march=native", {"contracts": True}),
        ("x86_64-linux-gnu-gcc -march=future", {"contracts": True}),
        ("x86_64-linux-gnu-gcc -mfpmath=387", {"excess_precision": True}),
        ("i686-linux-gnu-gcc -msse2", {"excess_precision": True}),
        ("i686-linux-gnu-gcc -msse2 -mfpmath=sse", {"excess_precision": False}),
        ("i686-linux-gnu-gcc -fexcess-precision=standard", {"excess_precision": False}),
        ("i686-linux-gnu-gcc -std=c99 -fexcess-precision=fast", {"excess_precision": True}),
        ("clang --target=i686-linux-gnu -std=c99", {"excess_precision": True, "standard": 1999}),
        ("aarch64-linux-gnu-gcc", {"contracts": True}),
        ("clang --target=aarch64-linux-gnu", {"contracts": False}),
        ("arm-none-eabi-gcc -mcpu=cortex-m4", {"contracts": False, "models": (ir.ARM_EABI,)}),
        ("arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard", {"contracts": True}),
        ("arm-none-eabi-gcc -mabi=aapcs-linux", {"models": (replace(ir.ARM_EABI, short_enums=False),)}),
        ("gcc -mcpu=cortex-m4", {"contracts": True}),
        ("riscv32-unknown-elf-gcc -march=rv32imac", {"contracts": False}),
        ("riscv32-unknown-elf-gcc -march=rv32i_zfinx", {"contracts": True}),
        ("gcc -fwrapv -fno-strict-aliasing", {"wraps": True, "strict_aliasing": False}),
        ("gcc -fno-strict-overflow", {"wraps": True, "traps": False}),
        ("gcc -fwrapv -fno-wrapv -fno-strict-aliasing -fstrict-aliasing", {"wraps": False, "strict_aliasing": True}),
        ("gcc -fwrapv -ftrapv", {"wraps": False, "traps": True}),
        ("gcc -ftrapv -fwrapv", {"wraps": True, "traps": False}),
        ("gcc -std=c17 -ansi", {"standard": 1989}),
        ("gcc --std gnu2x -o -std=c99", {"standard": 2023}),
        (
            "x64/cl.exe /std:c17",
            {"strict_aliasing": False, "standard": 2017, "contracts": False, "models": (ir.LLP64,)},
        ),
        ("x64/cl.exe /arch:AVX2", {"contracts": True}),
        ("x64/cl.exe -MT /arch:AVX2", {"contracts": True}),
        ("x64/cl.exe /arch:AVX2 /fp:strict", {"contracts": False}),
        ("x86/cl.exe /arch:IA32", {"excess_precision": True}),
        ("clang-cl /arch:AVX2 /fp:fast", {"contracts": True, "strict_aliasing": False}),
        ("mycc -m32 -std=c11 -fwrapv", {"contracts": True, "excess_precision": True, "wraps": True}),
        ("mycc -ffp-contract=off", {"contracts": False, "models": ir.COMMON_MODELS}),
    ],
)
def test_what_flags_decide(line, expected):
    target = target_of(line.split())
    assert {name: getattr(target, name) for name in expected} == expected


def test_an_unknown_build_decides_nothing():
    assert target_of([]) == target_of(["mycc", "-O2", "-c", "a.c"]) == ir.Target()
    models = target_of(["mycc", "-funsigned-char"]).models
    assert not any(model.char_signed for model in models) and {model.long_bits for model in models} == {32, 64}
    assert 16 in {model.int_bits for model in target_of(["xc16-gcc"]).models}


def test_a_triple_alone_says_nothing_of_the_processor_or_the_compiler():
    target = target_of([], "x86_64-linux-gnu")
    decided = target.undefined | {macro.split()[0] for macro in target.macros}
    assert target.contracts and not decided & {"__AVX2__", "__FMA__", "__clang__", "__GNUC__", "_OPENMP"}
    assert {"__x86_64__ 1", "__LP64__ 1"} <= set(target.macros) and {"__arm__", "_WIN32"} <= target.undefined
    assert not target_of([], "avr").contracts
    assert {model.short_enums for model in target_of([], "arm-none-eabi").models} == {True, False}


def test_the_setting_wins_over_a_command_for_another_machine():
    target = target_of(["x86_64-linux-gnu-gcc", "-march=core2", "-fwrapv"], "aarch64-linux-gnu")
    assert (target.triple, target.contracts, target.wraps) == ("aarch64-linux-gnu", True, True)
    assert not target_of(["x86_64-linux-gnu-gcc", "-march=core2"], "x86_64-pc-linux-gnu").contracts


def test_a_setting_that_repeats_the_compilers_name_keeps_its_width():
    assert target_of(["riscv64-unknown-elf-gcc", "-mabi=ilp32"], "riscv64-unknown-elf").triple == "riscv32-unknown-elf"


def test_other_systems_and_compilers_are_ruled_out():
    systems = {"__BEOS__", "__EMX__", "__sun", "_AIX", "__hpux", "__DJGPP__", "WIN32", "__SYMBIAN32__"}
    for_arm = {"__TI_COMPILER_VERSION__", "__ICCARM__", "__CC_ARM"}
    assert systems | for_arm | {"__INTEL_COMPILER"} <= target_of(["arm-none-eabi-gcc"]).undefined
    on_x86, on_arm = (target_of([], triple).undefined for triple in ("x86_64-linux-gnu", "arm-none-eabi"))
    assert systems | for_arm <= on_x86 and "__INTEL_COMPILER" not in on_x86
    assert "__INTEL_COMPILER" in on_arm and for_arm.isdisjoint(on_arm)
    assert "WIN32" not in target_of(["x64/cl.exe"]).undefined


def test_microsofts_macros():
    target = target_of(["x64/cl.exe", "/J", "/openmp", "/U_WIN32", "/arch:AVX2"])
    assert {"_M_X64 100", "_WIN64 1", "_CHAR_UNSIGNED 1", "_OPENMP 200203", "__AVX2__ 1"} <= set(target.macros)
    assert {"__GNUC__", "__x86_64__", "__clang__", "_WIN32"} <= target.undefined
    assert "__SSE2__ 1" not in target.macros and not target.models[0].char_signed
