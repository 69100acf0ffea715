"""Seeded kernels whose meaning depends on the build, or on a header that only the compiler may see."""

import random

from tests.support.fusion_programs import SIGNATURE

HEADER = """\
typedef unsigned char BYTE;
typedef unsigned short WORD;
typedef signed char TINY;
typedef float REAL;
struct adc { unsigned DR; } adc;
static struct adc *sampled(void) { adc.DR = trace = trace * 5 + 1; return &adc; }
#define ADC (sampled())
#define LEVEL (ADC->DR >> 3)
#define COUNT 9
#define HAVE_STATS 1
#define FETCH(x) ((x) = 2)
#define fetch(x) ((x) += 1)
#define SKIP k++
"""
"""It follows the prelude of the fusion programs, and `CHOICES` follows it."""

CHOICES = """\
enum tone { LOW, HIGH };
#if HAVE_STATS
#define PUT(d, v) ((d) = (v), total = total * 3 + (d))
#else
#define PUT(d, v) ((d) = (v))
#endif
#ifdef __x86_64__
#define AHEAD(i) (i)
#else
#define AHEAD(i) ((i) + 2)
#endif
"""

_LAGS = (
    *("0", "0", "1", "(char)255 > 0", "sizeof(long) / 4", "2 - sizeof(void *) / 4", "sizeof(enum tone) < 4"),
    *("(size_t)-1 == 0xffffffffu", "-1L < 1u", "(WORD)65538", "(BYTE)257", "sizeof(WORD)", "(TINY)255 < 0"),
    *("(unsigned long)-1 + 2 > 0xffffffffu", "'\\xff' > 0", "LONG_MAX == INT_MAX", "sizeof(size_t) == sizeof(int)"),
)
_SETTERS = (
    *("FETCH(k);", "fetch(k);", "SKIP;"),
    *("\n#if HAVE_STATS\n  k = 2;\n#endif", "\n#ifndef __x86_64__\n  k++;\n#endif"),
)
_TYPES = ("unsigned", "unsigned", "char", "unsigned long", "size_t", "enum tone", "WORD", "BYTE", "TINY")
_INDICES = ("int",) * 4 + ("unsigned", "long", "size_t", "char", "WORD")


def kernel(seed, puns=()):
    """`puns` are the types through which the build may access an `unsigned`."""
    rng = random.Random(seed)
    pick, index = rng.choice, rng.choice(_INDICES)
    bound, oddness = pick(["n", "n", "9", "COUNT", "(int)sizeof(long)"]), pick([0.05, 0.2, 0.4])
    lines = [f"int k = {pick(_LAGS)};", f"{pick(_TYPES)} t[SIZE] = {{0}}, s = 0;"]
    arrays = ["t", *rng.sample("abc", 2)]
    if puns and rng.random() < 0.5:
        lines += [f"{pick(puns)} *z = (void *)q;"]
        arrays = ["p", "z", pick(arrays)]

    def element():
        odd = ["i + k", "i + k", "AHEAD(i)", f"i + ({pick(_LAGS)})", "(BYTE)(i + 257)"]
        return f"{pick(arrays)}[{pick(odd if rng.random() < oddness + 0.2 else ['i', 'i', 'i + 1'])}]"

    for _ in range(rng.randint(2, 3)):
        target, value = element(), f"(unsigned){element()} * 301 + i"
        odd = [f"PUT({target}, {value});", f"{target} = {value} + ADC->DR;", f"{target} = LEVEL;"]
        usual = [f"{target} = {value};", f"{target} = {value};", f"{{ s = {value}; {target} = s / 2; }}"]
        lines += [pick(_SETTERS)] if rng.random() < oddness else []
        lines += [f"for ({index} i = 0; i < {bound}; i++)", "  " + pick(odd if rng.random() < oddness else usual)]
    lines += ["note(t[3]);"] * (rng.random() < 0.3) + ["note(s);"] * (rng.random() < 0.3)
    return "\n".join([SIGNATURE, *("  " + line for line in lines), "}"]) + "\n"
