"""Seeded C kernels that pass values through temporary arrays, some of which can shrink and some of which cannot.

Each kernel is a translation unit of its own; `program` joins many into one, with a `main` that prints checksums.
With `floats` the values are inexact, and the checksums take in every bit of them.
"""

import random
from dataclasses import dataclass, field
from functools import cache

PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#define N 24
#define M 7
#define TWICE(x) ((x) + (x))
unsigned in[N], out[N], kept[N], in2[N][M], out2[N][M], kept2[N][M];
unsigned total;
void inspect(const void *, int);
"""

_MAIN = """
static unsigned bits(const void *cell) { unsigned word; __builtin_memcpy(&word, cell, sizeof word); return word; }
void inspect(const void *cells, int count) { if (count > 0) total += *(const unsigned char *)cells; }
int main(void) {
  void (*volatile kernels[])(int, int) = {%(names)s};
  static const int sizes[][2] = {{9, 7}, {0, 3}, {1, 1}, {2, 5}, {3, 2}, {4, 0}, {5, 4}, {6, 6}, {N, M}};
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    unsigned sum = total = 0;
    for (unsigned s = 0; s < sizeof sizes / sizeof *sizes; s++) {
      for (int i = 0; i < N; i++) {
        in[i] = (i * i * 7 + s * 5 + 3) %% 61 * %(unit)s, out[i] = i, kept[i] = 2 * i;
        for (int j = 0; j < M; j++) in2[i][j] = (i * 13 + j * j + s) %% 53 * %(unit)s, out2[i][j] = j, kept2[i][j] = i;
      }
      kernels[k](sizes[s][0], sizes[s][1]);
      for (int i = 0; i < N; i++) {
        sum = (sum * 31 + bits(&out[i])) * 31 + bits(&kept[i]) + 7 * bits(&in[i]);
        for (int j = 0; j < M; j++)
          sum = (sum * 31 + bits(&out2[i][j])) * 31 + bits(&kept2[i][j]) + 7 * bits(&in2[i][j]);
      }
    }
    printf("%%u %%u\\n", sum, total);
  }
  return 0;
}
"""

_PREFILLED = ("zeroed", "listed", "calloc", "static", "file", "global")
_STORAGES = ("local", "local", "local", "vla", "malloc", "malloc", *_PREFILLED[:-1])
_FORMULAS = (
    *("{a}", "-{a}", "{a} + {b}", "{a} - {b} + {c}", "{a} / 3 + {b}", "({a} + {b}) / 7", "{a} > {b} ? {a} : {c}"),
    *("{a} * {b}", "0.3f * {a}", "0.7 * {a}", "-({a} * {c})", "0.3f * ({a} + {b})", "{a} / 2", "{a} * 0.5"),
    *("0.3f * {a} + {b}", "{a} * {b} - {c}", "0.3f * {a} + 0.7f * {b}", "0.3f * {a} + 0.3f * {b} - {c}"),
    *("0.3f * ({row}) + {a}", "({a} > 2 ? 0.3f * {a} : {b}) + {c}", "TWICE({a}) * 0.3f + 0.1f"),
)


def program(kernels, floats=False):
    """`kernels` maps each name to its text."""
    return "".join(kernels.values()) + _MAIN % {"names": ", ".join(kernels), "unit": "0.13f" if floats else "1"}


def plus(base, offset):
    if base.lstrip("-").isdigit():
        return str(int(base) + offset)
    if base[:4] in ("n + ", "n - "):
        return plus("n", int(base[2:].replace(" ", "")) + offset)
    return base if not offset else f"{base} {'+' if offset > 0 else '-'} {abs(offset)}"


@dataclass
class Array:
    name: str
    storage: str = "global"
    type: str = "unsigned"
    flat: bool = False
    margins: tuple = (0, 0, 0, 0)
    """How many of the first and last rows, and of the first and last columns, are not written."""
    delay: int = 0
    reads: list = field(default_factory=list)
    form: str = "plain"
    formula: str = ""
    pads: tuple = ()
    """Of the `padded` form: the margins that are filled with a constant."""


class _Kernel:
    def __init__(self, seed, shape, floats):
        self.rng = rng = random.Random(seed)
        self.floats = floats
        self.name = f"kernel{seed}"
        self.shape = shape or rng.choice(["apart", "apart", "guarded", "peeled", "peeled"])
        self.rows = rng.random() < 0.35
        self.downward = rng.random() < 0.15
        self.index = rng.choice(["int", "int", "int", "long"])
        self.one_inner_loop = self.rows and self.shape != "apart" and rng.random() < 0.5
        self.ends_first = rng.random() < 0.5
        self.source = Array("in2" if self.rows else "in")
        self.stages = []
        for number in range(rng.randint(1, 3)):
            self.stages.append(self._stage(self._temporary(number)))
        self.stages.append(self._stage(Array("out2" if self.rows else "out")))

    def _temporary(self, number):
        rng = self.rng
        if rng.random() < 0.15 and all(stage.storage != "global" for stage in self.stages):
            return Array("kept2" if self.rows else "kept")
        storage = rng.choice(_STORAGES)
        name = f"t{number}" + (f"_of_{self.name}" if storage == "file" else "")
        type_ = rng.choice(["unsigned", "unsigned", "unsigned char", "double", "float", "unsigned short"])
        type_ = rng.choice(["float", "float", "float", "double"]) if self.floats else type_
        return Array(name, storage, type_, flat=self.rows and storage != "listed" and rng.random() < 0.4)

    def _stage(self, array):
        rng = self.rng
        inputs = [self.stages[-1] if self.stages else self.source] * rng.randint(1, 2)
        inputs += rng.sample([self.source, *self.stages], rng.randint(0, 1))
        reach = rng.choice([0, 1, 1, 2])
        margins = [rng.random() < 0.1 for _ in range(4)]
        for source in inputs:
            down = rng.randint(-reach, reach)
            across = rng.randint(-reach, 0 if self.one_inner_loop else reach) if self.rows else 0
            array.reads.append((source, down, across))
            strays = source.storage in _PREFILLED and rng.random() < 0.25
            valid = (0, 0, 0, 0) if strays else source.margins
            margins = list(map(max, margins, (valid[0] - down, valid[1] + down, valid[2] - across, valid[3] + across)))
            array.delay = max(array.delay, source.delay + down + (rng.random() < 0.15))
        array.margins = tuple(map(int, margins))
        forms = ["plain"] * 6 + ["either", "twice", "padded", "padded"]
        array.form = rng.choice(forms + (["sometimes", "running"] if array.storage in _PREFILLED else []))
        array.formula = rng.choice(_FORMULAS) if self.floats else ""
        if array.form == "running":
            array.margins = (max(1, array.margins[0]), *array.margins[1:])
        if array.form == "padded" and not self.rows:
            array.pads, array.margins = array.margins, (0, 0, 0, 0)
        elif array.form == "padded":
            array.form = "plain"
        return array

    def element(self, array, row, column="j"):
        if self.downward:
            row = f"n - 1 - ({row})" if " " in row or "-" in row else f"n - 1 - {row}"
        if not self.rows:
            return f"{array.name}[{row}]"
        if array.flat:
            return f"{array.name}[{f'({row})' if ' ' in row else row} * {self.width(array)} + {column}]"
        return f"{array.name}[{row}][{column}]"

    def width(self, array):
        return "m" if array.storage in ("malloc", "calloc") else "M"

    def value(self, array, row):
        terms = [self.element(source, plus(row, down), plus("j", across)) for source, down, across in array.reads]
        if self.floats:
            return array.formula.format(a=terms[0], b=terms[1 % len(terms)], c=terms[-1], row=row)
        terms = [
            f"(unsigned){term}" if read[0].type in ("float", "double") else term
            for term, read in zip(terms, array.reads, strict=True)
        ]
        style = len(array.name) + array.delay + len(terms)
        value = " + ".join(f"{place + 2} * {term}" for place, term in enumerate(terms))
        return value + [" + 1", f" + TWICE({terms[0]})", f" + (unsigned)({row})", ""][style % 4]

    def assignment(self, array, row):
        target, value, whole = self.element(array, row), self.value(array, row), "(int)" * self.floats
        match array.form:
            case "either":
                return [
                    f"if ({whole}{self.element(self.source, row)} % 3)",
                    f"  {target} = {value};",
                    "else",
                    f"  {target} = 9;",
                ]
            case "sometimes":
                return [f"if ({whole}{self.element(self.source, row)} % 3) {target} = {value}; // not always"]
            case "twice":
                return [f"{target} = {value};", f"{target} += 5;"]
            case "running" if self.floats:
                return [f"{target} = 0.9f * {self.element(array, plus(row, -1))} + ({value});"]
            case "running":
                return [f"{target} = (unsigned){self.element(array, plus(row, -1))} / 2 + {value};"]
        return [f"{target} = {value};"]

    def step(self, array, row):
        code = self.assignment(array, row)
        left, right = array.margins[2:]
        if self.one_inner_loop:
            return _under(f"if (j >= {left} && j < {plus('m', -right)})", code) if left or right else code
        return _under(f"for (int j = {left}; j < {plus('m', -right)}; j++)", code) if self.rows else code

    def pieces(self, array):
        """Each is a first row, an end, and the code for a row."""
        top, bottom = array.pads[:2] if array.form == "padded" else array.margins[:2]
        main = (str(top), plus("n", -bottom), lambda row: self.step(array, row))
        if array.form != "padded":
            return [main]
        pad = lambda row: [f"{self.element(array, row)} = 4;"]  # noqa: E731
        return [
            *((str(r), None, pad) for r in range(top)),
            main,
            *((plus("n", -r), None, pad) for r in range(bottom, 0, -1)),
        ]

    def apart(self):
        ends, code = [], []
        for array in self.stages:
            for first, end, body in self.pieces(array):
                if end:
                    code += _under(f"for ({self.index} i = {first}; i < {end}; i++)", body("i"))
                elif self.ends_first:
                    ends += body(first)
                else:
                    code += _under(f"if (n > {first})" if first.isdigit() else f"if ({first} >= 0)", body(first))
        return _under("if (n > 8)", ends + code) if ends else code

    def moment(self, time, steady=False):
        """What the aligned stages do at one value of the index."""
        code = []
        for array in self.stages:
            row = plus(time, -array.delay)
            for first, end, body in self.pieces(array):
                if steady:
                    code += body(row) if end else []
                elif not row.startswith("-"):
                    tests = (
                        [f"{row} >= {first}", f"{row} < {end}"]
                        if end
                        else [f"{row} == {first}", f"{row} >= 0", f"{row} < n"]
                    )
                    if not any(_outcome(test) is False for test in tests):
                        code += _under(
                            f"if ({' && '.join(test for test in tests if not _outcome(test)) or 1})", body(row)
                        )
        return _under("for (int j = 0; j < m; j++)", code) if self.one_inner_loop and code else code

    def aligned(self):
        last = max(array.delay for array in self.stages)
        if self.shape == "guarded":
            return _under(f"for ({self.index} i = 0; i < {plus('n', last)}; i++)", self.leave() + self.moment("i"))
        ends = [(array.delay, *(array.pads if array.form == "padded" else array.margins)[:2]) for array in self.stages]
        start, short = max(delay + top for delay, top, _ in ends), max(bottom - delay for delay, _, bottom in ends)
        code = [line for time in range(start) for line in self.moment(str(time))]
        code += _under(f"for ({self.index} i = {start}; i < {plus('n', -short)}; i++)", self.moment("i", steady=True))
        for time in (plus("n", offset) for offset in range(-short, last)):
            code += _under(f"if ({time} >= {start})", self.moment(time))
        return code

    def leave(self):
        if self.rng.random() > 0.15 or any(array.storage in ("malloc", "calloc") for array in self.stages):
            return []
        skips = all(array.storage in _PREFILLED for array in self.stages)
        return [f"if (i < N && in[i] == 31) {'continue' if skips else 'return'};"]

    def afterwards(self):
        """A later use, which may keep an array from shrinking."""
        array = self.rng.choice(self.stages[:-1])
        top, bottom, left, right = array.margins
        if array.form == "sometimes" or self.rng.random() > 0.25:
            return []
        there = f"if (n > {max(8 * self.ends_first, top + bottom)} && m > {left + right})"
        first, last = (self.element(array, row, str(left)) for row in (str(top), plus("n", -bottom - 1)))
        uses = [f"total += {cell}{' > 2' * self.floats};" for cell in (first, last)]
        return _under(there, [self.rng.choice([*uses, f"inspect(&{last}, n);"])])

    def declaration(self, array):
        name, type_ = array.name, array.type
        extent = "[N * M]" if array.flat else "[N][M]" if self.rows else "[N]"
        match array.storage:
            case "vla":
                return [f"{type_} {name}{extent.replace('N', '(n + 1)' if array.flat else 'n + 1')};"]
            case "malloc" | "calloc":
                pointer = f"(*{name})[M]" if self.rows and not array.flat else f"*{name}"
                count = "n * m + 1" if array.flat else "n + 1"
                size = f"({count}) * sizeof *{name}" if array.storage == "malloc" else f"{count}, sizeof *{name}"
                check = self.rng.choice(
                    [[], [f"if (!{name}) abort();"], [f"if ({name} == NULL || n < 0) {{", "  return;", "}"]]
                )
                return [f"{type_} {pointer} = {array.storage}({size}); /* scratch */", *check]
            case "file" | "global":
                return []
        start = {"zeroed": " = {0}", "listed": " = {{3, 1}}" if self.rows else " = {3, 1, 4}"}.get(array.storage, "")
        return [f"{'static ' if array.storage == 'static' else ''}{type_} {name}{extent}{start};"]

    def text(self):
        code = (self.apart() if self.shape == "apart" else self.aligned()) + self.afterwards()
        if self.rng.random() < 0.2:
            feedback = "in2[0][0] = out2[1][1]" if self.rows else "in[1] = out[2]"
            feedback += " / 50;" if self.floats else " % 50;"
            code = _under("for (int round = 0; round < 2; round++)", [*code, feedback])
        code = [line for array in self.stages for line in self.declaration(array)] + code
        code += [f"free({array.name});" for array in self.stages if array.storage in ("malloc", "calloc")]
        statics = [array for array in self.stages if array.storage == "file"]
        extents = {array.name: "[N * M]" if array.flat else "[N][M]" if self.rows else "[N]" for array in statics}
        lines = [f"static {array.type} {array.name}{extents[array.name]};" for array in statics]
        prelude = PRELUDE.replace("unsigned in[", "float in[") if self.floats else PRELUDE
        return prelude + "\n".join([*lines, f"void {self.name}(int n, int m) {{", *_indented(code), "}", ""])


@cache
def _outcome(test):
    """Of a comparison that does not depend on the sizes or the index; else None."""
    compiled = compile(test, "test", "eval")
    outcomes = {eval(compiled, {"n": n, "i": i}) for n in range(-20, 20) for i in range(-20, 20)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _indented(code):
    return ["  " + line for line in code]


def _under(header, code):
    if not code or header == "if (1)":
        return code
    is_single = len(code) == 1 and not code[0].startswith("if")
    return [header, *_indented(code)] if is_single else [header + " {", *_indented(code), "}"]


def kernel(seed, shape=None, floats=False):
    """A name and a text. The stages stand `apart`, or aligned in one loop that is `guarded` or `peeled`."""
    made = _Kernel(seed, shape, floats)
    return made.name, made.text()
