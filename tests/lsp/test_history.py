"""After any edits, the results are those of a fresh open."""

import random

import pytest

from tests.support.analyse import example
from tests.support.seeds import seeds

pytestmark = pytest.mark.asyncio(loop_scope="session")

HEADERS = [
    "#define STEP 1\ntypedef double real;\n",
    "#define STEP 2\ntypedef int real;\nstatic inline real twice(real x) { return x + x; }\n",
    "#define STEP (\ntypedef double *real;\nreal twice(real);\n",
    "#define i k\n",
    "",
]
C = """\
#include "sizes.h"
static real a[99], b[99], total;
static void add(real x) { total += x; } /* é 😀 */
static void scale(int n, real *x, real *y) {
  for (int i = 0; i < n; i++) x[i] = twice(y[i]);
  for (int i = STEP; i < n; i++) y[i] = x[i - STEP];
}
void run(int n) {
  real t[99], todo_a;
  for (int i = 0; i < n; i++) t[i] = a[i + STEP];
  for (int i = 0; i < n; i++) add(t[i]);
  scale(n, a, b);
}
"""
PIECES = [
    *"{}();,[]*&\"'\\#\n\f\t😀é1",
    *["\r\n", "/*", "*/", "//", " + 1", "#if 0\n", "#endif\n", "#define n 4\n", "static ", "real ", "todo_b"],
    *["for (int i = 0; i < n; i++) ", "a[i] = b[i];", "scale(n, a, a);", "total = 0;", "void g(void) {", "end for\n"],
    *["for i = 1, n\n", "goto done;", "// fuselens: ignore[probe]\n"],
]


async def everything(buffer, is_typed_out):
    """Until then, hints may rightly be those from before a half-typed line."""
    hints = await buffer.ask("inlayHint", range=buffer.range())
    answers = [
        await buffer.diagnostics(),
        hints if is_typed_out else [],
        [(lens.range, lens.command.title) for lens in await buffer.ask("codeLens")],
        [(action.title, action.kind, action.edit) for action in await buffer.actions()],
    ]
    return [[repr(each) for each in answer] for answer in answers]


async def assert_like_a_fresh_open(client, buffer, path, is_typed_out):
    await buffer.ask("codeLens")
    edited = await everything(buffer, is_typed_out)
    fresh = client.open(path, buffer.text)
    assert str(await everything(fresh, is_typed_out)).replace("fresh-", "") == str(edited), buffer.text
    assert "internal error" not in str(edited), buffer.text
    fresh.close()


def edit_at_random(buffer, rng, undo):
    if undo and rng.random() < 0.45:
        start, end, new = undo.pop()
    else:
        start = rng.randint(0, len(buffer.text))
        end = min(len(buffer.text), start + rng.choice([0, 0, 0, 1, 1, 5, 40]))
        start, end = (at - (buffer.text[at - 1 : at + 1] == "\r\n") for at in (start, end))
        new = rng.choice([*PIECES, *[""] * 8])
        undo.append((start, start + len(new), buffer.text[start:end]))
    buffer.replace(start, end, new)


@pytest.mark.parametrize("seed", seeds(4))
async def test_edits_give_what_a_fresh_open_gives(either, tmp_path, seed):
    rng = random.Random(seed)
    name, text = ("a.pseudo", example("retime.pseudo") + example("chain.pseudo")) if seed % 4 == 3 else ("a.c", C)
    header = either.open(tmp_path / "sizes.h", HEADERS[0])
    buffer = either.open(tmp_path / name, text.replace("\n", rng.choice(["\n", "\r\n"])))
    undo = []
    for _ in range(3):
        for _ in range(rng.randint(1, 8)):
            if rng.random() < 0.15:
                header.retype(header.text, rng.choice(HEADERS))
            else:
                edit_at_random(buffer, rng, undo)
            if rng.random() < 0.5:  # Otherwise the next edit interrupts the analysis.
                await buffer.ask("codeLens")
        await assert_like_a_fresh_open(either, buffer, tmp_path / f"fresh-{name}", is_typed_out=False)
    header.retype(header.text, HEADERS[1])
    buffer.retype(buffer.text, text.replace("i - ", "i + "))
    await assert_like_a_fresh_open(either, buffer, tmp_path / f"fresh-{name}", is_typed_out=True)
