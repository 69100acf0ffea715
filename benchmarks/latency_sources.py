"""Seeded C files for the latency benchmark, and edits that never repeat a text."""

import random
import re
from itertools import count

LINES_IN_A_FUNCTION = 25

_LITERAL = re.compile(r"(?<![\w.])\d+\.\d+(?![\w.])")


def _element(array, rng):
    shift = rng.choice([0, 0, -1, 1, -2, 2])
    return f"{array}[i {'-+'[shift > 0]} {abs(shift)}]" if shift else f"{array}[i]"


def _term(arrays, rng):
    return f"{rng.uniform(0.1, 9):.3f} * {_element(rng.choice(arrays), rng)}"


def _function(number, rng):
    """Three loops, of which the first two fuse. The third may need a finished sum, or work on plain pointers."""
    restrict = rng.choice(["restrict ", "restrict ", ""])
    scale = rng.choice(["sum", "gain"])
    return f"""\
/* Stage {number} of the pipeline. */
double stage{number}(int n, const double *{restrict}x, double *{restrict}y,
               double *{restrict}z, double *{restrict}w) {{
  double sum = 0.0;
  double gain = {rng.uniform(0.1, 9):.3f};

  for (int i = 2; i < n - 2; i++) {{
    double t = {_term("x", rng)} + {_term("x", rng)};
    y[i] = t * gain;
  }}

  for (int i = 2; i < n - 2; i++) {{
    z[i] = {_term("y", rng)} - {_term("xy", rng)};
    sum += z[i] * z[i];
  }}

  for (int i = 2; i < n - 2; i++) {{
    if (z[i] > {rng.uniform(0.1, 9):.3f})
      w[i] = {_term("z", rng)} / {scale};
    else
      w[i] = {_term("xzw", rng)};
  }}
  return sum;
}}

"""


def functions(lines, seed=1):
    rng = random.Random(seed)
    return "".join(_function(number, rng) for number in range(lines // LINES_IN_A_FUNCTION))


def pipeline(loops, seed=1):
    """One function, in which each loop reads what the two before it wrote."""
    rng = random.Random(seed)
    arrays = [f"a{number}" for number in range(loops + 1)]
    body = "".join(
        f"  for (int i = 2; i < n - 2; i++)\n"
        f"    {arrays[k]}[i] = {_term(arrays[k - 1 : k], rng)} + {_term(arrays[max(0, k - 2) : k], rng)};\n"
        for k in range(1, loops + 1)
    )
    return f"double {', '.join(f'{name}[4096]' for name in arrays)};\nvoid pipeline(int n) {{\n{body}}}\n"


def project(files, seed=1):
    """By name. Each C file has a stage with a loop, and a function that calls the stages of two other files."""
    rng, texts = random.Random(seed), {}
    for number in range(files):
        first, second = rng.sample(range(files), 2)
        heads = (f"void filter{each}(int n, const double *x, double *y);\n" for each in (first, second))
        texts[f"part{number // 50}/filter{number}.c"] = f"""\
{"".join(heads)}
void filter{number}(int n, const double *x, double *y) {{
  for (int i = 2; i < n - 2; i++)
    y[i] = {_term("x", rng)} + {_term("x", rng)};
}}

void rows{number}(int m, int n, const double *restrict x, double *restrict y) {{
  for (int j = 0; j < m; j++)
    filter{first}(n, x + j * n, y + j * n);
  for (int j = 0; j < m; j++)
    filter{second}(n, x + j * n, y + j * n);
}}
"""
    return texts


def dead_stores(stores):
    body = "".join(f"  t = x[{k}] * {k + 2};\n  t = x[{k}] + 1;\n  y[{k}] = t;\n" for k in range(stores))
    return f"void stores(const int *restrict x, int *restrict y) {{\n  int t;\n{body}}}\n"


def branches(arms):
    """One loop, in each of whose branches the same arrays are read and written."""
    body = "".join(f"    if (kind[i] == {k})\n      y[i] = x[i + {k}] * {k + 2} + y[i];\n" for k in range(arms))
    head = "void branches(int n, const int *restrict kind, const double *restrict x, double *restrict y)"
    return f"{head} {{\n  for (int i = 0; i < n; i++) {{\n{body}  }}\n}}\n"


def insertions(text, seed=4):
    """Endless edits that each add a line to a function of `functions`, with a store that its callers would see."""
    rng, lines = random.Random(seed), text.split("\n")
    for element in count():
        line = rng.choice([number for number, each in enumerate(lines) if each == "  return sum;"])
        lines.insert(line, f"  y[{element}] = sum;")
        yield line, 0, 0, lines[line] + "\n"


def edits(text, within=None, seed=2):
    """Endless edits (line, start, end, new text), each of a literal on a random line."""
    rng, lines = random.Random(seed), text.split("\n")
    places = [
        (number, *found.span())
        for number in within or range(len(lines))
        if lines[number].rstrip().endswith(";") and (found := _LITERAL.search(lines[number]))
    ]
    widths = {place: place[2] - place[1] for place in places}
    while True:
        place = line, start, _ = rng.choice(places)
        new = f"{rng.uniform(0.1, 9):.6f}"
        yield line, start, start + widths[place], new
        widths[place] = len(new)
