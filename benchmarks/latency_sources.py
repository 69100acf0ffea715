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
