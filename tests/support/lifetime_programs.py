"""Seeded C functions with random lifetimes, branches and escaping pointers. None reads a value before setting it."""

import random
import re
from dataclasses import dataclass, replace

from fuselens.frontend.outline import BuildFlags
from tests.support.native import output_of

PRELUDE = """\
#include <stdio.h>
#include <string.h>
#ifndef N
#define N 16
#define M 12
#endif
#define SWAP(x, y) do { unsigned s0 = x; x = y; y = s0; } while (0)
#define PLUS_S1(v) ((v) + s1)
#define AT(array, at) array[at]
unsigned in[64], hash, *kept;
static void emit(unsigned value) { hash = hash * 31 + value; }
static void fill(unsigned *to, int count, unsigned seed) { for (int i = 0; i < count; i++) to[i] = seed + 7 * i; }
static unsigned total(const unsigned *from, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) sum = sum * 3 + from[i];
  return sum;
}
static unsigned mix(unsigned *work, int count, unsigned seed) { fill(work, count, seed); return total(work, count); }
static unsigned shift(unsigned *state, int count) {
  unsigned last = state[count - 1];
  fill(state, count, last);
  return last;
}
static void fill_some(unsigned *to, int count) { for (int i = 0; i < count; i++) if (in[i] & 4) to[i] = i; }
static void keep(unsigned *pointer) { kept = pointer; }
static int same(const unsigned *one, const unsigned *other) { return one == other; }
"""

SIZES = [("-DN=16", "-DM=12"), ("-DN=9", "-DM=20"), ("-DN=31", "-DM=4")]
"""Fixes are made at the first of these, and must stay right at the others."""

LARGE = BuildFlags(defines=("N=128", "M=96"))
"""At these sizes sharing is worth a quick fix. The programs are not run at them."""

_LENGTHS = [
    ["N", "N", "N / 2", "N / 2", "N / 4"],
    ["N", "N", "N / 2", "M", "N + 1", "8"],
    ["n + 2", "n + 2", "n + 4", "8"],
]


@dataclass(frozen=True)
class _Variable:
    name: str
    length: str = ""
    columns: str = ""
    depth: int = 0
    serial: int = 0
    initialised: bool = False


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.visible, self.ready, self.serial, self.depth = {}, set(), 0, 0
        self.lengths = self.pick(*_LENGTHS, *_LENGTHS[:2])
        self.in_loop, self.escaping = False, self.random.random() < 0.4
        self.matrices, self.initialised, self.calls = self.pick(0.08, 0.4), self.pick(0.12, 0.7), self.pick(1, 8)

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, array, ready=False):
        found = [v for v in self.visible.values() if bool(v.length) == array and (v in self.ready or not ready)]
        unset = [variable for variable in found if variable not in self.ready]
        return self.random.choice(found + unset * 2) if found else None

    def value(self, index=None):
        scalar, array = self.some(False, ready=True), self.some(True, ready=True)
        terms = [f"in[{index or self.random.randrange(8)}]", f"{self.random.randrange(1, 99)}u"]
        terms += [scalar.name] * 3 if scalar else []
        terms += [self.element(array, f"{index} % ({array.length})" if index else "0")] if array else []
        if self.visible.get("s1") in self.ready and self.random.random() < 0.05:
            terms = ["PLUS_S1(2)"]
        return self.pick(self.pick(*terms), f"{self.pick(*terms)} {self.pick('+', '*', '^')} {self.pick(*terms)}")

    def element(self, array, at):
        if array.columns:
            return f"{array.name}[{at}][1]"
        return f"AT({array.name}, {at})" if self.random.random() < 0.03 else f"{array.name}[{at}]"

    def declaration(self, names):
        parts = []
        array = names[0][0] == "t"
        for name in names:
            self.serial += 1
            self.visible.pop(name, None)
            length = self.pick(*self.lengths if self.depth == 0 else _LENGTHS[0]) if array else ""
            columns = self.pick("2", "3") if array and self.random.random() < self.matrices else ""
            variable = _Variable(name, length, columns, self.depth, self.serial)
            text = name + "".join(f"[{each}]" for each in (length, columns) if each)
            if "n" not in length and self.random.random() < (self.initialised if array else 0.4):
                text += f" = {self.pick('{0}', '{0}', '{0}', '{5, 6}') if array else self.value()}"
                variable = replace(variable, initialised=array)
                self.ready.add(variable)
            self.visible[name] = variable
            parts.append(text + (" /* note */" if self.random.random() < 0.1 else ""))
        return [f"unsigned {', '.join(parts)};{self.pick('', '', '', ' // scratch')}"]

    def overwrite(self, array):
        name, size, value = array.name, array.length, self.value("i")
        up = f"for (int i = 0; i < {size}; i++)"
        if array.columns:
            forms = [f"{up} for (int j = 0; j < {array.columns}; j++) {name}[i][j] = {value};"]
            forms += [f"{up} fill({name}[i], {array.columns}, {value});"]
        else:
            forms = [f"{up}\n  {name}[i] = {value};"] * 5 + [
                f"for (int i = {size} - 1; i >= 0; i--) {name}[i] = {value};",
                f"{name}[0] = {self.value()};\nfor (int i = 1; i < {size}; i++) {name}[i] = {name}[i - 1] + ({value});",
                f"{up} {{\n  if (in[i] & 1) {name}[i] = {value};\n  else {name}[i] = 3;\n}}",
                "\n".join(f"for (int i = {odd}; i < {size}; i += 2) {name}[i] = {odd};" for odd in (0, 1)),
                *[f"fill({name}, {size}, {self.value()});"] * self.calls,
                f"fill({name}, 1, 3);\nfill({name} + 1, {size} - 1, 5);",
                f"emit(mix({name}, {size}, {self.value()}));",
                f"memset({name}, 1, ({size}) * sizeof(unsigned));",
                f"for (unsigned *w = {name}; w < {name} + ({size}); w++) *w = 4;",
            ]
        self.ready.add(array)
        return self.pick(*forms, f"memset({name}, 2, sizeof {name});")

    def almost_overwrite(self, array):
        size, store = array.length, f"{self.element(array, 'i')} = {self.value('i')};"
        row, count = (f"{array.name}[1]", array.columns) if array.columns else (array.name, size)
        calls = [f"fill({row}, {count} - 1, 2);", f"fill_some({row}, {count});", f"emit(shift({row}, {count}));"]
        calls += [f"if (n & 2) fill({row}, {count}, 6);", f"emit(n > 3 && mix({row}, {count}, 4));"]
        return self.pick(
            *calls * (1 + self.calls // 4),
            f"for (int i = 1; i < {size}; i++) {store}",
            f"for (int i = 0; i < {size} - 1; i++) {store}",
            f"for (int i = 0; i < {size}; i += 2) {store}",
            f"for (int i = 0; i < {size}; i++) if (in[i] & 2) {store}",
            f"for (int i = 0; i < {size} && i < 8; i++) {store}",
            f"for (int i = 0; i < {size}; i++) {{ if (i > n) break; {store} }}",
            f"for (int i = 0; i < {size}; i++) {{ if (in[i] % 3 == 0) continue; {store} }}",
            f"for (int i = 0; i < {size}; i++) {{ emit({self.element(array, f'{size} - 1 - i')}); {store} }}",
            f"if (n > 2) for (int i = 0; i < {size}; i++) {store}",
            f"memset({array.name}, 3, ({size}) * sizeof(unsigned) - 1);",
            f"{self.element(array, '0')} += {self.value()};",
        )

    def consume(self, array):
        name, size = array.name, array.length
        subscripts = ["i", f"{size} - 1 - i", "i >> 1", f"in[i] % ({size})"]
        forms = [f"for (int i = 0; i < {size}; i++)\n  emit({self.element(array, at)});" for at in subscripts] * 2
        forms += [f"emit({self.element(array, '1')} + sizeof {name}{self.pick('', '[0]')});"]
        forms += [f"emit(total({f'&{name}[1][0], 2' if array.columns else f'{name}, {size}'}));"]
        return self.pick(*forms)

    def escape(self):
        one, other = (self.some(self.random.random() < 0.8, ready=True) for _ in range(2))
        if not (one and other) or one.columns or other.columns:
            return "emit(1);"
        first, second = (each.name if each.length else f"&{each.name}" for each in (one, other))
        lasting = [f"keep({first});", f"kept = {first};", f"p = {first};", f"p = n & 1 ? {first} : {second};"]
        forms = [f"emit(same({first}, {second}));", f"emit(p == {first});", f"emit(same(p, {first}));"]
        forms += ["emit(*p);", "emit(*kept);", "*p += 1;", "*kept ^= 5;"] * 2
        return self.pick(*forms, *(lasting * 2 if one.depth == other.depth == 0 else []))

    def scalar(self):
        target, ready, other = self.some(False), self.some(False, ready=True), self.some(False, ready=True)
        if ready and self.random.random() < 0.5:
            name = ready.name
            forms = [f"emit({name});"] * 4 + [f"{name} += {self.value()};", f"{name}++;"]
            return self.pick(*forms, *([f"SWAP({name}, {other.name});"] if "s0" not in (name, other.name) else []))
        if not target:
            return "emit(2);"
        store = f"{target.name} = {self.value()}"
        forms = [f"{store};"] * 4 + [f"{store}, emit({self.value()});", f"emit({store});"]
        self.ready.add(target)
        return self.pick(*forms, f"{store};\nemit({target.name});", f"{store};\nemit({self.value()});")

    def block(self, count, declares=True):
        """What it sets does not count as set afterwards."""
        saved, self.depth = (dict(self.visible), set(self.ready)), self.depth + 1
        lines = []
        if declares and self.random.random() < 0.25:
            lines += self.declaration([self.pick("s0", "s1", "s5", "t0", "t1", "t5")])
        for _ in range(count):
            lines += self.statement()
        (self.visible, self.ready), self.depth = saved, self.depth - 1
        return ["  " + line for line in lines]

    def compound(self):
        test = self.pick("n > 2", "n & 1", "in[n] % 3 == 1", f"({self.value()}) & 4")
        count, form = self.random.randint(1, 3), self.random.randrange(7)
        if form < 2:
            otherwise = ["} else {", *self.block(count)] if form else []
            return [f"if ({test}) {{", *self.block(count), *otherwise, "}"]
        if form < 4:
            outer, self.in_loop = self.in_loop, True
            body, self.in_loop = self.block(count + 1), outer
            return [f"for (int r = 0; r < {self.pick('2', 'n % 3')}; r++) {{", *body, "}"]
        if form == 4:
            cases = [*self.block(1, False), self.pick("  break;", ""), "case 1:", *self.block(count, False)]
            return ["switch (n % 3) {", "case 0:", *cases, "}"]
        self.serial += 1
        label, body = f"mark{self.serial}", self.block(count, False)
        if form == 5:
            return [f"if ({test}) goto {label};", *body, f"{label}: ;"]
        return [f"{label}: ;", *body, f"if (turns++ < 2) goto {label};"]

    def statement(self):
        roll, ready = self.random.random(), self.some(True, ready=True)
        fresh = next((one for one in self.visible.values() if one.initialised and one in self.ready), None)
        if roll < 0.17 and self.depth < 2:
            return self.compound()
        if roll < 0.2:
            return [f"if (in[n] % 4 == 0) {self.pick('break', 'continue') if self.in_loop else 'return'};"]
        if roll < 0.54 and not (fresh and self.random.random() < 0.6):
            arrays = dict.fromkeys(self.some(True) for _ in range(self.pick(1, 1, 2)))
            stores = [self.overwrite(array) for array in arrays]
            text = "\n".join(stores + [self.consume(array) for array in arrays if self.random.random() < 0.9])
        elif roll < 0.62 and (ready := fresh or ready):
            text = self.almost_overwrite(ready) + "\n" + self.consume(ready)
            self.ready -= {fresh}
        elif roll < 0.66 and ready:
            text = self.consume(ready)
        else:
            text = self.escape() if self.escaping and roll < 0.84 else self.scalar()
        # Values that are left alone from here on make short lives, and so chances to share.
        ending = [each for each in sorted(self.ready, key=lambda each: each.serial) if self.random.random() < 0.4]
        self.ready -= {each for each in ending if not each.initialised or each.name in text}
        return text.split("\n")

    def function(self):
        waiting = [["s0", "s1"], ["s2"], ["t0", "t1"], ["t2"], ["t3"]]
        self.random.shuffle(waiting)
        waiting.sort(key=lambda names: "t0" not in names)
        lines = []
        for _ in range(self.random.randint(5, 8)):
            while waiting and (not lines or self.random.random() < 0.85):
                lines += self.declaration(waiting.pop(0))
            lines += self.statement()
        lines = (
            ["int turns = 0;"] * any("turns" in line for line in lines)
            + ["unsigned *p = in;"] * any(re.search(r"\bp\b", line) for line in lines)
            + lines
        )
        return "void kernel(int n) {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def random_program(seed):
    """The prelude, then one function `kernel`."""
    return PRELUDE + _Writer(seed).function()


def results_of(programs, sizes=SIZES[0], run=None):
    """What each program's `kernel` computes. They are compiled together, which is far quicker."""
    kernels = [program[program.index("void kernel(") :] for program in programs]
    distinct = list(dict.fromkeys(kernels))
    headers = {line for program in programs for line in program.splitlines() if line.startswith("#include")}
    text = "\n".join(sorted(headers)) + "\n" + PRELUDE
    text += "".join(kernel.replace("void kernel(", f"void kernel{at}(") for at, kernel in enumerate(distinct))
    text += f"""
void (*kernels[])(int) = {{{", ".join(f"kernel{at}" for at in range(len(distinct)))}}};
int main(void) {{
  for (int k = 0; k < {len(distinct)}; k++) {{
    hash = 1;
    for (int n = 0; n < 7; n++) {{
      for (int i = 0; i < 64; i++) in[i] = (i + 3 * n) * 2654435761u >> 20;
      kept = in;
      kernels[k](n);
    }}
    printf("%u\\n", hash);
  }}
  return 0;
}}
"""
    printed = run(text) if run else output_of(text, "-w", *sizes)
    found = dict(zip(distinct, printed.split(), strict=True))
    return [found[kernel] for kernel in kernels]
