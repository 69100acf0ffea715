"""Seeded random sequences of loops, and one C program that runs many versions of them side by side."""

import random

from tests.support.native import output_of

PRELUDE = """\
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#define SIZE 64
#define TWICE(x) (2 * x)
unsigned a[SIZE], b[SIZE], c[SIZE], d[SIZE], e[SIZE], f[SIZE], pool[3 * SIZE];
unsigned A[20][20], B[20][20], C[20][20], D[20][20], E[20][20], F[20][20];
unsigned total, trace;
int counter;
volatile unsigned port;
static void note(unsigned value) { trace = trace * 31 + value; }
static unsigned peek(int at) { return b[at & 7]; }
"""
SIGNATURE = "void kernel(int n, int m, unsigned *p, unsigned *q, int *size) {"
ARRAYS = "abcdef"


def _plus(name, constant):
    return f"{name} {'+' if constant > 0 else '-'} {abs(constant)}" if constant else name


def _kernel(lines):
    return "\n".join([SIGNATURE, *("  " + line for line in lines), "}"]) + "\n"


def _block(header, body, braces=True):
    inner = ["  " + line for line in body]
    return [header + " {", *inner, "}"] if braces or len(body) > 1 else [header, *inner]


def uniform_sequence(seed, depth=1):
    """Two to five upward loops, or nests, over distinct arrays, with subscripts `i + constant`."""
    rng, lines = random.Random(seed), []
    arrays = ARRAYS if depth == 1 else ARRAYS.upper()
    for _ in range(rng.randint(2, 5)):
        names = rng.choice(["ij", "ij", "kl"])[:depth]

        def element(names=names):
            reach = 3 if depth == 1 else 1
            return rng.choice(arrays) + "".join(f"[{_plus(name, rng.randint(-reach, reach))}]" for name in names)

        reads = " + ".join(f"{element()} * {rng.randint(2, 9)}" for _ in range(rng.randint(1, 3)))
        code = [f"{element()} {rng.choice(['=', '=', '+='])} {reads} + {names[0]};"]
        for name, size in reversed(list(zip(names, "nm", strict=False))):
            first = rng.randint(3, 5) if depth == 1 else rng.randint(1, 2)
            test = f"{name} {rng.choice(['<', '<', '<='])} {_plus(size, rng.randint(-2, 3))}"
            code = _block(f"for (int {name} = {first}; {test}; {name}++)", code, len(code) > 1 or rng.random() < 0.3)
        lines += code
    return _kernel(lines)


class _Awkward:
    """Aliasing, early exits, shared scalars, statements between the loops and odd headers."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.type = rng.choice(["int"] * 5 + ["unsigned", "size_t", "long", "unsigned char", "short"])
        self.outside = rng.random() < 0.5
        self.downward = rng.random() < 0.2
        self.step = rng.choice([1] * 6 + [2, 3])
        self.oddness = rng.choice([0.0, 0.1, 0.3])
        self.arrays = rng.sample([*ARRAYS, "t"], 3) + (["p", "q"] if rng.random() < 0.3 else [])
        self.size = rng.choice(["n", "n", "n", "u", "*size", "9"])

    def odd(self, times=1.0):
        return self.rng.random() < self.oddness * times

    def element(self, index):
        rng = self.rng
        if self.odd(0.5):
            choices = [f"2 * {index}", f"{index} / 2", f"40 - {index}", "3", "4", "n + 2", f"TWICE({index})", "w"]
            return f"{rng.choice(self.arrays)}[{rng.choice(choices)}]"
        return f"{rng.choice(self.arrays)}[{_plus(index, rng.choice([0, 0, 0, 0, -1, 1, -2, 2]))}]"

    def statement(self, index):
        rng, target, value = self.rng, self.element(index), f"{self.element(index)} * 3 + {index}"
        usual = [
            [f"{target} = {value};"],
            [f"{target} += {value}; /* kept */"],
            [f"if ({self.element(index)} & 1)", f"  {target} = {value};"],
            [f"s = {value};", f"{target} = s * s;"],
            [f"{{ unsigned v = {value}; {target} ^= v; }}"],
        ]
        unusual = [
            [f"s += {value};"],
            [f"total = total * 3 + {self.element(index)};"],
            [f"{target} = s + r;"],
            [f"r = {value};"],
            [f"if ({value} > 3000000000u) {rng.choice(['break', 'return', 'goto done'])};"],
            [f"note({value});"],
            [f"{target} = peek({index}) + counter;"],
            [f"port = {value};"],
            [f"w = {index} + 1;"],
            [f"for (k = 0; k < 2; k++) {target} += k;"],
            [f"if ({index} > 5) r = {index};"],
            [f"{target} = *walker++;"],
            ["*size = *size > 3 ? *size - 1 : *size;"],
        ]
        return rng.choice(unusual if self.odd(1.5) else usual)

    def header(self, index):
        rng = self.rng
        type_ = rng.choice(["int", "unsigned", "long"]) if self.odd(0.3) else self.type
        low = rng.choice(["m + 2", "(m & 1) + 3"]) if self.odd() else str(rng.choice([3, 3, 3, 4]))
        high = rng.choice(["m", "m + 4", "12"]) if self.odd() else _plus(self.size, rng.choice([3, 3, 3, 4, 2]))
        step = rng.choice([1, 2]) if self.odd(0.5) else self.step
        if self.downward != self.odd(0.3):
            start, test = high, f"{index} {rng.choice(['>', '>='])} {low}"
            move = f"{index}--" if step == 1 else f"{index} -= {min(step, 2)}"
        else:
            start, test = low, rng.choice([f"{index} < {high}"] * 4 + [f"{index} <= {high}", f"{high} > {index}"])
            move = (
                rng.choice([f"{index}++", f"++{index}", f"{index} = {index} + 1"])
                if step == 1
                else f"{index} += {step}"
            )
            if self.odd():
                test = f"{index} + {rng.randint(1, 2)} {rng.choice(['<', '<='])} {high}"
            if step == 1 and self.odd():
                start, test = "3", f"{index} != n + {rng.randint(3, 4)}"
        declared = "" if self.outside != self.odd(0.5) or index == "counter" else f"{type_} "
        return f"{declared}{index} = {start}", test, move

    def loop(self):
        rng = self.rng
        index = "counter" if self.odd(0.2) else rng.choice("iiij")
        init, test, move = self.header(index)
        body = [line for _ in range(rng.choice([1, 1, 2])) for line in self.statement(index)]
        if self.odd():
            body = [f"unsigned x = {self.element(index)};", *body, f"{self.element(index)} += x;"]
        if init.startswith(f"{index} =") and self.odd():
            return [f"{init};", *_block(f"while ({test})", [*body, f"{move};"])]
        if self.odd(0.5):
            body.insert(0, f"if ({self.element(index)} % 3 == 0) continue;")
        if init.startswith(f"{index} =") and self.odd(0.5):
            init, move = rng.choice([(f"{init}, r = 1", move), (init, f"{move}, r += 2")])
        code = _block(f"for ({init}; {test}; {move})", body, rng.random() < 0.5)
        return _block("if (m > 2)", code) if self.odd(0.3) else code

    def between(self, number):
        rng, one, other = self.rng, self.rng.choice(self.arrays), self.rng.choice(self.arrays)
        return rng.choice(
            [
                f"{one}[{rng.randint(2, 4)}] = {other}[{rng.randint(3, 5)}] + 1;",
                f"{one}[n + {rng.randint(1, 4)}] = {other}[n + {rng.randint(1, 3)}] + 1; // kept",
                f"{one}[{rng.randint(2, 4)}] = 7;",
                f"if (n > 0) {one}[n + 2] = 5;",
                f"unsigned y{number} = {one}[3] + r;",
                "/* kept */",
                *["s = 1;", "r = s;", "total += i;", "note(r);", "m = m / 2;", "w = 4;", "if (m == 2) return;"],
            ]
        )

    def kernel(self):
        rng = self.rng
        lines = [f"{self.type} i = 1, j = 2;", "int k = 0, w = 3;", "unsigned s = 5, r = 6, u = n, *walker = pool;"]
        lines += ["unsigned t[SIZE] = {1, 2, 3, 4, 5};"]
        for number in range(rng.choice([2, 2, 3, 4])):
            lines += [self.between(f"{number}{at}") for at in range(rng.choice([0, 0, 1, 2]) if number else 0)]
            lines += self.loop()
        lines += ["done:;"] if any("goto" in line for line in lines) else []
        read_later = [name for name in ["i", "j", "k", "s", "r", "t[5]", "t[n + 2]"] if rng.random() < 0.3]
        return _kernel([*lines, *(f"note({name});" for name in read_later)])


def awkward_sequence(seed):
    return _Awkward(seed).kernel()


def extreme_sequence(seed):
    """Ranges at the ends of the index's type, where any new arithmetic on a bound overflows."""
    rng = random.Random(seed)
    type_, least, most = rng.choice(
        [("int", "INT_MIN", "INT_MAX"), ("unsigned", "0", "UINT_MAX"), ("long", "LONG_MIN", "LONG_MAX")]
    )
    downward = rng.random() < 0.3
    lines = [f"{type_} lo = m & 1 ? {most} - n : {least}, hi = lo + n, mid = m & 2 ? hi : lo + n / 2, i = 0;"]
    for _ in range(rng.randint(2, 3)):
        low, high = rng.choice([("lo", "hi")] * 4 + [("mid", "hi"), ("lo", "mid")])
        header = f"for (i = {high}; i > {low}; i--)" if downward else f"for (i = {low}; i < {high}; i++)"
        one, other = (f"{rng.choice('abc')}[i - lo + {rng.randint(0, 3)}]" for _ in range(2))
        lines += _block(header, [f"{one} = {other} * 3 + (unsigned)i;"], False)
    return _kernel([*lines, *(["note(i);"] if rng.random() < 0.3 else [])])


_DRIVER = """
static unsigned mixed(const void *memory, size_t bytes, unsigned hash) {
  for (size_t at = 0; at < bytes / 4; at++) hash = hash * 33 + ((const unsigned *)memory)[at];
  return hash;
}
#define EACH(X) %s
#define FILL(x) for (size_t at = 0; at < sizeof x / 4; at++) ((unsigned *)x)[at] = seed = seed * 1664525 + 1013904223;
#define MIX(x) hash = mixed(x, sizeof x, hash);
__attribute__((no_sanitize("address", "undefined"), optimize("O2")))
static void run(int number, void (*kernel)(int, int, unsigned *, unsigned *, int *)) {
  static const int sizes[] = {%s}, gaps[] = {SIZE, 0, 1, -2};
  unsigned hash = 0, seed = 1;
  printf("%%d ", number), fflush(stdout);
  for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n++)
    for (int m = 0; m < 12; m += 1 + m / 3) {
      int size = sizes[n];
      EACH(FILL)
      total = trace = counter = 0;
      kernel(size, m, pool + SIZE, pool + SIZE + gaps[(n + m) %% 4], &size);
      EACH(MIX)
      hash = ((hash * 33 + total) * 33 + trace) * 33 + counter + size;
    }
  printf("%%u\\n", hash);
}
"""


def results_of(kernels, sizes=(0, 1, 2, 3, 4, 7, 13), above="", run=output_of):
    """A digest of what each kernel does, over many sizes and overlaps, from one run of the compiler."""
    arrays = ARRAYS.upper() if "][" in kernels[0] else [*ARRAYS, "pool"]
    renamed = [kernel.replace("kernel(", f"kernel{number}(") for number, kernel in enumerate(kernels)]
    driver = _DRIVER % (" ".join(f"X({name})" for name in arrays), ", ".join(map(str, sizes)))
    calls = "".join(f"  run({number}, kernel{number});\n" for number in range(len(kernels)))
    printed = run(f"{PRELUDE}{above}{''.join(renamed)}{driver}int main(void) {{\n{calls}}}\n")
    return [line.split()[1] for line in printed.splitlines()]
