"""The macros that a compiler is sure to predefine, or sure not to."""

from collections.abc import Iterable, Mapping

from fuselens import ir
from fuselens.workspace.toolchain.compilers import Compiler, Family, Flags
from fuselens.workspace.toolchain.features import Macros, decided
from fuselens.workspace.toolchain.machines import Machine

# Each row has the names that gcc and clang always define there, and those that they or others may.
# All are undefined wherever only other rows have them.
_X86 = (
    "__MMX__ __SSE__ __SSE2__ __SSE3__ __SSSE3__ __SSE4_1__ __SSE4_2__ __AVX__ __AVX2__ __FMA__ __FMA4__ __F16C__ "
    "__AVX512F__ __AVX512BW__ __AVX512CD__ __AVX512DQ__ __AVX512VL__ __SSE_MATH__ __SSE2_MATH__ __BMI2__ __POPCNT__ "
    "__INTEL_COMPILER __INTEL_LLVM_COMPILER __ICC __ICL __WATCOMC__ __BORLANDC__"
)
_ARM = (
    "__ARM_ARCH __ARM_ARCH_PROFILE __ARM_NEON __ARM_NEON__ __ARM_FP __ARM_FEATURE_FMA __ARM_FEATURE_CRC32 "
    "__ARM_FEATURE_DOTPROD __ARM_FEATURE_UNALIGNED __ICCARM__ __ARMCC_VERSION"
)
_ARM32 = (
    "__thumb__ __thumb2__ __ARMEL__ __ARMEB__ __ARM_EABI__ __ARM_PCS_VFP __SOFTFP__ __VFP_FP__ __ARM_FEATURE_DSP "
    "__ARM_FEATURE_MVE __ARM_FEATURE_SIMD32 __ARM_ARCH_6M__ __ARM_ARCH_7M__ __ARM_ARCH_7EM__ __ARM_ARCH_7A__ "
    "__ARM_ARCH_7R__ __ARM_ARCH_8M_BASE__ __ARM_ARCH_8M_MAIN__ __ARM_ARCH_8_1M_MAIN__ __arm _M_ARM "
    "__CC_ARM __TI_ARM__ __TI_COMPILER_VERSION__"
)
_RISCV = (
    "__riscv_xlen __riscv_flen __riscv_vector __riscv_mul __riscv_div __riscv_atomic __riscv_compressed __ICCRISCV__"
)
_ARCHITECTURES = {
    "x86_64": ("__x86_64__ __x86_64 __amd64__ __amd64", f"{_X86} _M_X64 _M_AMD64"),
    "i386": ("__i386__ __i386", f"{_X86} i386 __i486__ __i586__ __i686__ _X86_ _M_IX86 _M_IX86_FP"),
    "aarch64": ("__aarch64__", f"{_ARM} __arm64 __arm64__ __AARCH64EL__ __AARCH64EB__ __ARM_FEATURE_SVE _M_ARM64"),
    "arm": ("__arm__", f"{_ARM} {_ARM32}"),
    "riscv32": ("__riscv", _RISCV),
    "riscv64": ("__riscv", _RISCV),
    "avr": ("__AVR__ __AVR", "__AVR_ARCH__ __ICCAVR__"),
    "msp430": ("__MSP430__", "__MSP430X__ __ICC430__ __TI_COMPILER_VERSION__"),
    "others": (
        "",
        "__powerpc__ __powerpc64__ __ppc__ __ppc64__ __PPC__ __PPC64__ __ALTIVEC__ __VSX__ __mips__ __mips __sparc__ "
        "__sparc __s390__ __s390x__ __ia64__ __alpha__ __hppa__ __m68k__ __sh__ __loongarch__ __xtensa__ __XTENSA__ "
        "__hexagon__ __wasm__ __wasm32__ __wasm_simd128__ _M_IA64 _M_PPC _M_ARM64EC __powerpc _ARCH_PPC _ARCH_PPC64 "
        "__mips64 __MIPSEL__ __MIPSEB__ __sparcv9 __ia64 __alpha __hppa __mc68000__ __loongarch64 __e2k__ __arc__ "
        "__microblaze__ __nios2__ __or1k__ __csky__ __bfin__ __ADSPBLACKFIN__ __TCS__ _TMS320C6X __TMS320C2000__ "
        "__TMS320C28XX__ __TMS320C55X__ __C51__ __XC8 __XC16__ __RX__ __tricore__ _M_ALPHA _M_MRX000",
    ),
}
_UNIX = "__unix__ __unix __ELF__"
_LINUX = "__gnu_linux__ linux unix"
_WINDOWS = "_WIN64 WIN32 WIN64 _WINDOWS _WIN32_WINNT _UCRT __NT__"
_SYSTEMS = {
    "linux": (f"__linux__ __linux {_UNIX}", _LINUX),
    "android": (f"__ANDROID__ __linux__ __linux {_UNIX}", f"{_LINUX} __ANDROID_API__ __BIONIC__"),
    "freebsd": (_UNIX, "__FreeBSD__ __FreeBSD_kernel__ unix"),
    "darwin": ("__APPLE__ __MACH__", "__APPLE_CC__ __MACOS__ __MACOSX__"),
    "windows": ("_WIN32", f"{_WINDOWS} __WIN32__"),
    "mingw": ("_WIN32 __WIN32 __WIN32__ __MINGW32__", f"{_WINDOWS} __WIN64__ __MINGW64__"),
    "none": ("", "__ELF__"),
    "others": (
        "",
        "__CYGWIN__ __NetBSD__ __OpenBSD__ __DragonFly__ __sun __hpux _AIX __HAIKU__ __EMSCRIPTEN__ __QNX__ "
        "__CYGWIN32__ __MSYS__ __bsdi__ __sun__ __SVR4 __svr4__ __hpux__ __sgi __osf__ __QNXNTO__ __BEOS__ __EMX__ "
        "__OS2__ __DJGPP__ __MSDOS__ _WIN32_WCE __SYMBIAN32__ __WINS__ __VMS __MVS__ __OS400__ __TANDEM __UNIXWARE__ "
        "_CRAY __GNU__ __gnu_hurd__ __minix __Fuchsia__ __wasi__ __native_client__ __Lynx__ __amigaos__",
    ),
}
_CL_ARCHITECTURES: dict[str, Macros] = {
    "x86_64": {"_M_X64": "100", "_M_AMD64": "100"},
    "i386": {"_M_IX86": "600"},
    "aarch64": {"_M_ARM64": "1"},
}
_OUTSIDE_ISO_MODES = {"linux": "linux unix", "android": "linux unix", "freebsd": "unix", "mingw": "WIN32"}

_GNUC = "__GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__"
_CLANG = "__clang__ __llvm__ __clang_major__ __clang_minor__ __clang_patchlevel__"
_MICROSOFT = "_MSC_VER _MSC_FULL_VER"
_OTHER_COMPILERS = (
    "__INTEL_COMPILER __INTEL_LLVM_COMPILER __ICC __CC_ARM __ICCARM__ __IAR_SYSTEMS_ICC__ __TI_COMPILER_VERSION__ "
    "__TASKING__ __CSMC__ __TINYC__ __SDCC __BORLANDC__ __WATCOMC__ __SUNPRO_C __xlc__ __IBMC__ __PGI __NVCOMPILER "
    "__CUDACC__ __CUDA_ARCH__ __OPENCL_VERSION__ __OBJC__ __ASSEMBLER__ __ICL __ICCAVR__ __ICC430__ __ICCRISCV__ "
    "__TI_ARM__ __MWERKS__ __TURBOC__ __DMC__ __LCC__ __POCC__ __DECC __HP_cc __SUNPRO_CC __xlC__ __IBMCPP__ __ibmxl__ "
    "__USLC__ _CRAYC __ghs__ __DCC__ __HIGHC__ __RENESAS__ __VISUALDSPVERSION__ __COMPCERT__"
)
_STANDARDS = {1989: None, 1994: "199409L", 1999: "199901L", 2011: "201112L", 2017: "201710L", 2023: "202311L"}


def shared(alternatives: Iterable[Macros]) -> Macros:
    """What all of them agree on."""
    first, *others = alternatives
    return {name: value for name, value in first.items() if all((name, value) in each.items() for each in others)}


def of_machine(machine: Machine, family: Family, flags: Flags, is_iso: bool | None) -> Macros:
    architecture, system = machine.architecture, machine.system
    macros = _row(_ARCHITECTURES, architecture) | _row(_SYSTEMS, system)
    if system in ("windows", "mingw"):
        macros |= decided("_WIN64 __MINGW64__" if system == "mingw" else "_WIN64", architecture != "i386")
    if system == "windows":
        macros |= _CL_ARCHITECTURES[architecture]
        if not family.is_clang:
            own = decided(_ARCHITECTURES[architecture][0], False)
            return macros | own if family is Family.CL else shared([macros, macros | own])
    elif system != "mingw":  # Whose headers define them.
        macros |= dict.fromkeys(_CL_ARCHITECTURES.get(architecture, ()))
    if architecture.startswith("riscv"):
        macros["__riscv_xlen"] = architecture[-2:]
    if is_iso is False:
        macros |= decided(_OUTSIDE_ISO_MODES.get(system, ""), True)
    order = flags.last("-mbig-endian", "-mlittle-endian")
    is_big = order == "-mbig-endian" if order else machine.is_big_endian
    return macros | {"__BYTE_ORDER__": f"__ORDER_{'BIG' if is_big else 'LITTLE'}_ENDIAN__"}


def _row(table: Mapping[str, tuple[str, str]], key: str) -> Macros:
    sure, possible = table[key]
    others = {name for row in table.values() for names in row for name in names.split()} - set(possible.split())
    return dict.fromkeys(sorted(others)) | decided(sure, True)


def of_model(model: ir.DataModel, family: Family) -> Macros:
    bits = {
        "SHORT": 16,
        "INT": model.int_bits,
        "LONG": model.long_bits,
        "LONG_LONG": 64,
        "FLOAT": 32,
        "DOUBLE": model.double_bits,
        "LONG_DOUBLE": model.long_double_bits,
        "WCHAR_T": model.wchar_bits,
    } | dict.fromkeys(("POINTER", "SIZE_T", "PTRDIFF_T"), model.pointer_bits)
    macros: Macros = {f"__SIZEOF_{name}__": str(width // 8) for name, width in bits.items()}
    macros |= decided("__LP64__ _LP64", model.long_bits == 64) | decided("__CHAR_UNSIGNED__", not model.char_signed)
    if model.pointer_bits == 64:
        macros |= {"__SIZEOF_INT128__": "16", "__ILP32__": None}
    if family is Family.CL:
        macros = dict.fromkeys(macros)
    return macros | decided("_CHAR_UNSIGNED", family.is_microsoft and not model.char_signed)


def of_compiler(compiler: Compiler, machine: Machine | None, flags: Flags) -> Macros:
    """A version that is not known gets a plausible value."""
    family = compiler.family
    if family is Family.UNKNOWN:
        return decided(_MICROSOFT, False) if machine and machine.system not in ("windows", "mingw") else {}
    is_microsoft = family.is_microsoft or (family.is_clang and machine is not None and machine.system == "windows")
    macros = decided(f"{_GNUC} {_CLANG} {_MICROSOFT} {_OTHER_COMPILERS} __ARMCC_VERSION", False)
    if is_microsoft:
        macros |= {"_MSC_VER": "1933", "_MSC_FULL_VER": "193300000"}
    else:
        version = (4, 2, 1) if family.is_clang else (compiler.version or 12, 2, 0)
        macros |= zip(_GNUC.split(), map(str, version), strict=True)
    if family.is_clang:
        macros |= zip(_CLANG.split(), map(str, (1, 1, compiler.version or 18, 1, 0)), strict=True)
    if family is Family.ARMCLANG:
        macros["__ARMCC_VERSION"] = "6190004"
    if "++" not in compiler.name and not flags.last("-TP"):
        macros["__cplusplus"] = None
    if not family.is_microsoft:
        level = flags.optimisation
        macros |= decided("__OPTIMIZE__", level != "0") | decided("__OPTIMIZE_SIZE__", level in ("s", "z"))
        macros["__STDC_HOSTED__"] = "0" if flags.last("-ffreestanding", "-fhosted") == "-ffreestanding" else "1"
    undecided = _CLANG if family is Family.GNU else ""
    if family is Family.CLANG and (machine is None or flags.last("-fms-extensions", "-fgnuc-version")):
        undecided = f"{_GNUC} {_MICROSOFT}"
    return {name: value for name, value in macros.items() if name not in undecided.split()}


def of_standard(year: int | None) -> Macros:
    return {"__STDC_VERSION__": _STANDARDS[year]} if year else {}
