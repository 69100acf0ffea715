"""Types and proofs follow the target, and hold in every common build where there is none."""

import shutil
import subprocess

import pytest

from fuselens import ir
from fuselens.analysis.verdicts import verdicts
from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.toolchain.targets import target_of
from tests.support.analyse import Source
from tests.support.c_reading import lower, symbol
from tests.support.verdicts import label

TYPES = """char, short, int, unsigned, long, unsigned long long, size_t, ptrdiff_t, intptr_t, uintptr_t,
wchar_t, int16_t, uint32_t, int64_t, uint_least64_t, intmax_t, enum small, enum negative, enum wide, packed_t,
float, double, long double"""
EXPRESSIONS = """1, 40000, 0x8000, 3000000000, 0xffffffff, 1L, 1UL + 1, 1u + 1L, sizeof(int), sizeof(int) + 1L, 'a',
(short)1 + (unsigned short)1, (char *)0 - (char *)0, (enum small)1 + 0, SIZE_MAX, UINT16_MAX, UINT_MAX, LONG_MAX,
INT32_MAX, UINT32_C(1), INT64_C(1)"""
ABOVE = """#include <stddef.h>
#include <stdint.h>
#include <limits.h>
enum small { A, B }; enum negative { C = -1 }; enum wide { D = 300 };
typedef enum __attribute__((packed)) { E, F = 200 } packed_t;
"""


def listed(text):
    return [each.strip() for each in text.split(",")]


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
@pytest.mark.parametrize(
    "flags",
    [
        "--target=x86_64-linux-gnu",
        "--target=i686-linux-gnu",
        "--target=aarch64-linux-gnu",
        "--target=arm-none-eabi -mcpu=cortex-m4 -fshort-enums",
        "--target=riscv32-unknown-elf",
        "--target=x86_64-w64-mingw32",
        "--target=avr -mmcu=atmega328p",
        "--target=msp430",
    ],
)
def test_types_agree_with_clang(flags):
    command = ["clang-22", *flags.split()]
    names = [*listed(TYPES), *(f"__typeof__({each})" for each in listed(EXPRESSIONS))]
    declarations = "".join(f"{name} v{at};" for at, name in enumerate(names))
    function = lower(f"{ABOVE}void f(void) {{ {declarations} }}", target=target_of(command))
    checks = []
    for at, name in enumerate(names):
        type_ = symbol(function, f"v{at}").type
        checks.append(f'_Static_assert(sizeof({name}) == {ir.fixed_bytes(type_)}, "{name}");')
        if isinstance(type_, ir.IntType):
            checks.append(f'_Static_assert((({name})-1 < 0) == {int(type_.signed)}, "sign of {name}");')
    program = ABOVE + "\n".join(checks)
    arguments = [*command, "-ffreestanding", "-fsyntax-only", "-w", "-xc", "-"]
    result = subprocess.run(arguments, input=program, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def source(text, command=None):
    target = target_of(command.split()) if command else ir.Target()
    headers = "#include <stddef.h>\n#include <stdint.h>\n#include <string.h>\n"
    return Source(headers + text, flags=BuildFlags(target=target))


def verdict(text, command=None):
    subject = source(text, command).subject()
    return label(subject.function, verdicts(subject)[0])


X86, ARM = "x86_64-linux-gnu-gcc", "arm-none-eabi-gcc"
COPY = "void kernel(int n, {} *a, {} *b) {{ for (int i = 0; i < n; i++) a[i] = b[i]; }}"
OVERLAP = "parallel if a and b do not overlap"


@pytest.mark.parametrize(
    ("one", "other", "command", "expected"),
    [
        ("size_t", "unsigned", X86, "parallel"),
        ("size_t", "unsigned", f"{X86} -m32", OVERLAP),
        ("size_t", "unsigned", None, OVERLAP),
        ("size_t", "uint64_t", None, OVERLAP),
        ("size_t", "short", None, "parallel"),
        ("int", "int16_t", "avr-gcc", OVERLAP),
        ("float", "double", "avr-gcc", OVERLAP),
        ("float", "int", None, "parallel"),
        ("float", "int", f"{X86} -fno-strict-aliasing", OVERLAP),
        ("float", "int", "cl", OVERLAP),
    ],
)
def test_which_types_may_alias(one, other, command, expected):
    assert verdict(COPY.format(one, other), command) == expected


@pytest.mark.parametrize(
    ("offset", "zero_in", "not_in"),
    [
        ("(char)200 + 56", X86, ARM),
        ("(char)200 - 200", ARM, X86),
        ("'\\xff' + 1", X86, ARM),
        ("sizeof(long) - 8", X86, ARM),
        ("sizeof(void *) - 4", ARM, X86),
        ("sizeof(enum e) - 4", X86, ARM),
        ("(unsigned)65535 + 1", "msp430-elf-gcc", X86),
    ],
)
def test_an_offset_that_is_zero_in_some_builds(offset, zero_in, not_in):
    text = f"""enum e {{ A }};
        void kernel(int n, int *a) {{ for (int i = 0; i < n; i++) a[i + ({offset})] = a[i] + 1; }}"""
    assert verdict(text, zero_in) == "parallel"
    assert verdict(text, not_in).startswith("carried")
    assert verdict(text) != "parallel"


def test_signed_overflow_may_be_defined():
    text = "void kernel(int n, int k, int *a) { for (int i = 0; i < n; i++) if (k + i < k) a[i + 1] = a[i]; }"
    assert verdict(text, X86) == "parallel"
    # The cells meet only where the sum wraps, and no witness is sought there.
    assert verdict(text, f"{X86} -fwrapv") == "unknown"


@pytest.mark.parametrize("command", [None, X86, f"{X86} -m32", f"{X86} -fwrapv", ARM, "avr-gcc", "cl"])
@pytest.mark.parametrize("index", ["int", "long", "unsigned", "size_t", "uint32_t"])
def test_plain_loops_fuse_and_contract_in_every_build(index, command):
    before = source(
        f"""void kernel({index} n, const long *restrict x, long *restrict y) {{
  long t[100];
  for ({index} i = 0; i < n; i++)
    t[i] = x[i] + 1;
  for ({index} i = 1; i < n; i++)
    y[i] = t[i] - t[i - 1];
}}""",
        command,
    )
    after = before.settled().text
    assert after.count("for (") == 1 and "t[" not in after, after


def test_a_long_shares_no_cell_with_a_wider_type():
    text = """void kernel(int64_t *out, int n) {
  long small = n;
  out[0] = small;
  long long large = out[1];
  out[2] = large;
}"""
    assert not source(text).offers("share")


def test_auto_is_no_int():
    text = "void kernel(double *a, int n) { auto v = a[0]; a[1] = v; int k = n; a[2] = k / 2; }"
    assert not [offer for offer in source(text, "gcc -std=c23").offers("share") if "`v`" in offer.title]
    assert verdict("void kernel(int *a) { for (auto i = 0; i < 9; i++) a[i] = i; }") == "parallel"


@pytest.mark.parametrize(
    "name",
    ["atomic_uchar", "atomic_flag", "atomic_llong", "atomic_uint_fast8_t", "atomic_uintptr_t", "atomic_char16_t"],
)
def test_every_atomic_typedef_orders_other_accesses(name):
    type_ = symbol(lower(f"#include <stdatomic.h>\n{name} ready;\nvoid f(void) {{ ready; }}"), "ready").type
    assert isinstance(type_, ir.IntType) and type_.volatile


ROWS = """#define W 64
int image[99][W];
void kernel(int n) {{ for (int y = 1; y < 98; y++) {{ int *p = {}; for (int x = 0; x < {}; x++) p[x] = {}; }} }}"""


@pytest.mark.parametrize(
    ("pointer", "bound", "value", "expected"),
    [
        ("image[y]", "W", "p[x] + image[y][0]", "parallel"),
        ("&image[y][0]", "W - 1", "p[x + 1]", "parallel"),
        ("image[y]", "W", "image[y - 1][x]", "carried: image"),
        ("image[y]", "n", "1", "parallel if …"),
        ("image[y]", "W", "p[x - W]", "unknown"),
        ("image[y]", "W", "p[x + 1]", "unknown"),
        ("image[y]", "2 * W", "x", "unknown"),
    ],
)
def test_a_row_pointer_may_step_into_the_next_row(pointer, bound, value, expected):
    assert verdict(ROWS.format(pointer, bound, value)) == expected


@pytest.mark.parametrize(
    ("above", "expected"),
    [
        ("", (False, True, False)),
        ('#pragma GCC target("fma")', (True, True, False)),
        ('void kernel(void) __attribute__((target("avx2,fma")));', (True, True, False)),
        ("#pragma clang fp contract(fast)", (True, True, False)),
        ("#pragma clang fp contract(off)", (False, True, False)),
        ('#pragma GCC optimize("no-strict-aliasing", "wrapv")', (True, False, True)),
    ],
)
def test_a_file_may_set_options_for_itself(above, expected):
    target = source(f"{above}\nvoid kernel(void) {{}}", X86).subject().function.target
    assert (target.contracts, target.strict_aliasing, target.wraps) == expected


@pytest.mark.parametrize("flag", ["-flto", "-flto=auto", "-fwhole-program"])
def test_a_compiler_that_sees_the_whole_program_may_drop_an_external_array(flag):
    text = """float x[999], w[999], g[999], y[999];
void kernel(int n, float k) {
  for (int i = 0; i < n; i++) g[i] = x[i] * k;
  for (int i = 0; i < n; i++) y[i] = g[i] + w[i];
}"""
    assert source(text, f"{X86} -mfma").offers("fuse")
    assert not source(text, f"{X86} -mfma {flag}").offers("fuse")
