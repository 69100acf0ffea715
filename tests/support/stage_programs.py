"""Random pipelines whose stages are functions, and one program that runs many versions of such files.

Every file defines `T run(T *y, T *x, int n)`. Its stages take their names from one small pool, so that they clash.
"""

import random
import re
from dataclasses import dataclass, field

NAMES = ("x", "y", "t", "u", "n", "k", "s", "i", "j", "in", "out", "len", "gain", "v")
LONGEST = 300
_STATE = "typedef struct { T z, a; int n; T *to; } State;"
_HELPER = "static inline T clip(T v) { return v > 90 ? 90 : v; }"


@dataclass
class Program:
    main: str
    header: str = ""
    other: str = ""
    """The text of stages.c, which includes the header as the main file does."""
    may_overlap: bool = True
    least_count: int = 0


@dataclass
class _Writer:
    random: random.Random
    element: str
    linkage: list[str]
    definitions: list[str] = field(default_factory=list)
    takes_negatives: bool = True

    def pick(self, *choices):
        return self.random.choice(choices)

    def formula(self, value, k):
        exact = [
            f"{value} + {k}",
            f"{k} - {value}",
            f"clip({value}) + 1",
            f"{value} / 3",
            f"{value} > 9 ? {k} : {value}",
        ]
        return self.pick(*exact, f"{value} * {k}", f"{value} * 3 + {k}", f"{value} + gain_of_file")

    def stage(self, kind, is_signed):
        """Defines `name(out, in, k, count)`, or a variant of that. Returns the name."""
        pick, name = self.pick, f"{kind}{len(self.definitions)}"
        o, x, k, n, i, v = self.random.sample(NAMES, 6)
        count = pick("int", "int", "int", "long", "short") if is_signed else pick("int", "int", "size_t", "unsigned")
        self.takes_negatives &= count in ("int", "long", "short")
        index = count if count != "short" and self.random.random() < 0.8 else "int"
        top, declared = pick(("", f"{index} "), ("", f"{index} "), (f"{index} {i}; ", ""))
        guard = pick("", "", f"if ({n} <= 0) return;", f"if ({n} == 0 || !{x}) return;", f"if ({n} < 3) return;")
        guard = guard if kind == "last" or "< 3" not in guard else ""
        keyword = pick("", "restrict ") if kind != "last" else ""
        pointers = pick(f"T *{keyword}{o}, const T *{x}", f"T {o}[{keyword.strip()}], const T {x}[]")
        scalar, result = pick("T", "T", "const T", "unsigned char", "int"), "void"

        def loop(body, start=0, end=n):
            body = pick(f"{{ {body} }}", f"{{\n    {body} /* a step */\n  }}") if body.count(";") > 1 else body
            return f"for ({declared}{i} = {start}; {i} < {end}; {i}++)\n    {body}"

        if kind in ("map", "last"):
            plain = f"{o}[{i}] = {self.formula(f'{x}[{i}]', k)};"
            steps = [loop(pick(plain, plain, f"T {v} = {x}[{i}]; {o}[{i}] = {self.formula(v, k)};"))]
            steps = pick([], [], [f"{k} += 1;"] * (scalar != "const T")) + steps
        elif kind == "update":
            pointers = f"T *{o}, const T *{x}"
            steps = [loop(f"{o}[{i}] += {x}[{i}] - {k};")]
        elif kind == "valid":
            steps = [loop(f"{o}[{i}] = {x}[{i}] + {x}[{i} + 1] + {k};", end=f"{n} - 1")]
        elif kind == "edge":
            guard = f"if ({n} < 1) return;"
            steps = [f"{o}[0] = {x}[0] + {k};", loop(f"{o}[{i}] = {x}[{i}] - {x}[{i} - 1];", start=1)]
        elif kind == "reverse":
            steps = [loop(f"{o}[{i}] = {x}[{n} - 1 - {i}] + {k};")]
        elif kind == "filter":
            scalar = "State *"
            steps = [f"T {v} = {k}->z;", loop(f"{v} = {v} / 3 + {x}[{i}] + {k}->a; {o}[{i}] = {v};"), f"{k}->z = {v};"]
        elif kind == "wrap":
            first, second = (self.stage("map", is_signed) for _ in range(2))
            name, top = f"{kind}{len(self.definitions)}", ""
            steps = [f"T {v}[{LONGEST}];", f"{first}({v}, {x}, {k}, {n});", f"{second}({o}, {v}, 2, {n});"]
        else:
            result, pointers = pick("T", "T", "double", "unsigned char"), f"const T *{x}"
            result = "T" if result == "unsigned char" and self.element in ("float", "double") else result
            guard = pick("", f"if ({n} <= 0) return 0;", f"if ({n} < 2) return 1;")
            steps = [f"T {v} = 0;", loop(f"{v} += {x}[{i}] + {k};"), pick(f"return {v};", f"return {v} / 3;")]
        body = "".join(f"  {line}\n" for line in (top, guard, *steps) if line)
        head = f"{result} {name}({pointers}, {scalar} {k}, {count} {n})"
        self.definitions.append(pick("", "/* A stage. */\n") + f"{pick(*self.linkage)}{head} {{\n{body}}}\n")
        return name

    def scalar(self):
        return self.pick("2", "3", "k", "k", "k + 1", "k++", "next()", "gain_of_file", "n", "2.5", "257")


def _pipeline(writer):
    pick, chance = writer.pick, writer.random.random
    calls, arrays, source, lost = [], [], "x", 0
    for name in ("t", "u", "v")[: pick(1, 1, 2, 2, 3)]:
        kind = pick("map", "map", "map", "map", "valid", "edge", "filter", "wrap", "loop", "reverse")
        count, shift = f"n - {lost}" if lost else "n", pick("", "", "", "", " + 1")
        if kind == "loop":
            array = source if source.isidentifier() else f"({source})"
            calls.append(f"for (int i = 0; i < {count}; i++)\n    {name}[i{shift}] = {array}[i] + k;")
        else:
            stage = writer.stage(kind, is_signed=bool(lost) or kind == "valid")
            calls.append(f"{stage}({name}{shift}, {source}, {'&s' if kind == 'filter' else writer.scalar()}, {count});")
        lost += kind == "valid"
        arrays.append(name)
        source = name + shift
        if chance() < 0.15:
            stage = writer.stage("update", bool(lost))
            calls.append(f"{stage}({source}, x, {writer.scalar()}, {f'n - {lost}' if lost else 'n'});")
        calls += [pick("k += 2;", "gain_of_file++;", "/* between */")] * (chance() < 0.15)
    count = f"n - {lost}" if lost else "n"
    if chance() < 0.3:
        call = f"{writer.stage('sum', bool(lost))}({source}, {writer.scalar()}, {count})"
        calls.append(pick(f"T e = {call};\n  y[0] = e;", f"y[1] = {call};", f"y[0] = {call} / 3 + 1;"))
    else:
        calls.append(f"{writer.stage('last', bool(lost))}(y, {source}, {writer.scalar()}, {count});")
    place = pick("stack", "stack", "sized", "heap", "static")
    writer.takes_negatives &= place in ("stack", "static")
    if place == "heap":
        opening = [f"T *{name} = malloc((n + 1) * sizeof *{name});" for name in arrays]
        opening.append(f"if ({' || '.join(f'!{name}' for name in arrays)}) abort();")
        return opening, calls, [f"free({name});" for name in arrays]
    length = "n + 1" if place == "sized" else LONGEST + 1
    return ["static " * (place == "static") + f"T {', '.join(f'{name}[{length}]' for name in arrays)};"], calls, []


def _images(writer):
    """Two passes over rows of `w` cells."""
    pick, is_flat = writer.pick, writer.random.random() < 0.5
    stages = []
    for taps in (pick("{0}", "{0} + {3}"), pick("{0}", "{0} + {1}", "{1} + {2}")):
        o, x, h, w, i, j = writer.random.sample(NAMES, 6)
        places = [(i, j), (f"{i} - 1", j), (f"{i} + 1", j), (i, f"{j} / 2")]
        cells = [f"[({r}) * {w} + {c}]".replace(f"({i})", i) if is_flat else f"[{r}][{c}]" for r, c in places]
        arrays = f"T *{o}, T *{x}" if is_flat else f"T {o}[{h}][{w}], T {x}[{h}][{w}]"
        rows = f"int {i} = 1; {i} < {h} - 1; {i}++" if stages else f"int {i} = 0; {i} < {h}; {i}++"
        stages.append(name := f"pass{len(stages)}")
        writer.definitions.append(
            f"{pick(*writer.linkage)}void {name}(int {h}, int {w}, {arrays}) {{\n  for ({rows})\n"
            f"    for (int {j} = 0; {j} < {w}; {j}++)\n"
            f"      {o}{cells[0]} = {taps.format(*(x + c for c in cells))} + 1;\n}}\n"
        )
    writer.takes_negatives = False
    opening = ["const int h = n / 15 + 1, w = n % 7 + 2;", "T t[h * w];" if is_flat else "T t[h][w];"]
    opening += ["T (*from)[w] = (void *)x, (*to)[w] = (void *)y;"] * (not is_flat)
    source, target = ("x", "y") if is_flat else ("from", "to")
    return opening, [f"pass0(h, w, t, {source});", f"pass1(h, w, {target}, t);"], []


def program(seed, spreads=True):
    """Unless it `spreads` over files, all is in one."""
    chance = random.Random(seed)
    layout = chance.choice(["one", "one", "header", "other"]) if spreads else "one"
    linkage = {"one": ["static ", "static ", "static inline ", ""], "header": ["static inline "], "other": [""]}[layout]
    writer = _Writer(chance, chance.choice(["unsigned", "unsigned", "unsigned short", "float", "double"]), linkage)
    opening, calls, closing = (_images if chance.random() < 0.12 else _pipeline)(writer)
    keyword = chance.choice(["", "restrict "])
    lines = ["T k = n & 7;", "State s = {1, k, n, y};", *opening, *calls, *closing, "return k + s.z + gain_of_file;"]
    run = f"T run(T *{keyword}y, T *{keyword}x, int n) {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
    common = f"#include <stdlib.h>\ntypedef {writer.element} T;\n{_STATE}\n{_HELPER}\nextern T gain_of_file;\n"
    own = "T gain_of_file = 1;\nint next(void) { static int count; return ++count & 3; }\n"
    stages, include = "\n".join(writer.definitions), '#include "stages.h"\n'
    found = Program(f"{common}{own}\n{stages}\n{run}", may_overlap=not keyword, least_count=-writer.takes_negatives)
    if layout == "header":
        found.main, found.header = f"{include}{own}\n{run}", common + stages
    elif layout == "other":
        prototypes = "".join(f"{head};\n" for head in re.findall(r"(?m)^(\w.*\)) \{$", stages))
        found.main, found.header, found.other = f"{include}{own}\n{run}", common + prototypes, include + stages
    return found


_PRELUDE = f"""#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static uint64_t mixed(uint64_t hash, const void *data, size_t size) {{
  while (size--) hash = hash * 1099511628211u + ((const unsigned char *)data)[size];
  return hash;
}}
#define DRIVER(name, T) \\
  static void name(T (*run)(T *, T *, int), int may_overlap, int least) {{ \\
    static const int counts[] = {{-1, 0, 1, 2, 3, 4, 41, {LONGEST}}}, gaps[] = {{{LONGEST + 20}, 0, 1, -1, 7}}; \\
    static T pool[{2 * LONGEST + 60}]; \\
    uint64_t hash = 0; \\
    for (int at = least + 1; at < 8; at++) \\
      for (int gap = 0; gap < (may_overlap ? 5 : 1); gap++) {{ \\
        for (size_t i = 0; i < sizeof pool / sizeof *pool; i++) pool[i] = (T)(i * 37 % 101) / (T)1.3; \\
        T result = run(pool + 8 + gaps[gap], pool + 8, counts[at]); \\
        hash = mixed(mixed(hash, &result, sizeof result), pool, sizeof pool); \\
      }} \\
    printf("%llx\\n", (unsigned long long)hash); \\
  }}
"""
_TYPES = {"unsigned": "u", "unsigned short": "h", "int": "i", "float": "f", "double": "d"}
_DECLARED = re.compile(
    r"(?m)^(?![\s#/}])(?:typedef\b.*\b(\w+);|(?:struct|enum) (\w+) \{.*|[^(=\[;\n]*?\b(\w+) ?[(=\[;].*)$"
)


def hashing_program(programs):
    """Prints one line for each program. Macros give each one's file-scope names a number, so that they keep apart."""
    parts = [_PRELUDE, *(f"DRIVER(drive_{short}, {name})\n" for name, short in _TYPES.items())]
    drivers = ", ".join(f"{name} (*)({name} *, {name} *, int): drive_{short}" for name, short in _TYPES.items())
    for number, one in enumerate(programs):
        text = re.sub(r"(?m)^#include.*", "", "\n".join([one.header, one.other, one.main]))
        names = {"".join(groups) for groups in _DECLARED.findall(text)}
        parts += [*(f"#define {name} {name}_{number}\n" for name in names), text, "\n"]
        parts += (f"#undef {name}\n" for name in (*names, *re.findall(r"(?m)^#define (\w+)", text)))
    calls = (
        f"  DRIVE(run_{number})(run_{number}, {one.may_overlap:d}, {one.least_count});\n"
        for number, one in enumerate(programs)
    )
    unused = "".join(f"(void)drive_{short}; " for short in _TYPES.values())
    return "".join([*parts, f"#define DRIVE(f) _Generic(f, {drivers})\nint main(void) {{\n  {unused}\n", *calls, "}\n"])
