"""Each OpenMP construct has its own copy of a variable."""

import pytest

from tests.fusion.cases import source
from tests.support.native import assert_same_behaviour

LOOP = "for (int i = 0; i < 8; i++)"
LOCALS = "int w[8] = {1, 2, 3}, *p = a, t = m; struct { int v[8]; } s = {{4, 5}};\n"
WRITE, READ = "{ w[i] += 10; a[i] = w[i]; }", "b[i] = a[i] + w[i];"
MAIN = 'int main(void) { kernel(8, 3); for (int k = 0; k < 8; k++) printf("%d %d ", a[k], b[k] + total); }'


def pair(first, second, writer=WRITE, reader=READ, before=""):
    return f"{LOCALS}{before}#pragma omp {first}\n{LOOP} {writer}\n#pragma omp {second or first}\n{LOOP} {reader}"


def in_a_team(body):
    return body.replace(LOCALS, LOCALS + "#pragma omp parallel\n#pragma omp single\n{\n") + "\n}"


@pytest.mark.parametrize(
    "body",
    [
        pair("parallel for firstprivate(w)", ""),
        pair("parallel for firstprivate(w) lastprivate(w)", ""),
        pair("parallel for reduction(+:w)", ""),
        pair("parallel for firstprivate(s)", "", "s.v[i] = 9;", "b[i] = s.v[i];"),
        pair("parallel for firstprivate(t)", "", "if (i == 0) t = 9;", "if (i == 0) b[i] = t;"),
        pair("parallel for firstprivate(p)", "", "if (i == 7) p = c;", "if (i == 7) b[i] = p[0];"),
        pair("parallel for default(firstprivate) shared(a, b)", ""),
        pair("parallel for default(firstprivate) shared(a, w)", "parallel for default(firstprivate) shared(a, b)"),
        pair("parallel for", "parallel for firstprivate(w)", "q[i] = 9;", "b[i] = w[i];", "int *q = w;\n"),
        pair("parallel for firstprivate(w)", "parallel for", "b[i] = w[i];", "q[i] = b[i];", "int *q = w;\n"),
        pair("parallel for lastprivate(w)", "parallel for", "w[i] = 9;", "b[i] = q[i];", "int *q = w;\n"),
        pair("parallel for firstprivate(OWN)", "", before="#define OWN w\n"),
        pair("parallel for linear(t)", "", "a[i] = t++;", "b[i] = a[i] + t++;"),
        pair("taskloop", ""),
        in_a_team(pair("taskloop", "", before="int own[8] = {0};\n").replace("w[i]", "own[i]")),
        pair("target teams distribute parallel for map(to: w)", ""),
        pair(
            "parallel for copyin(g)",
            "",
            "g[i] = 9;",
            "b[i] = g[i];",
            "static int g[8];\n#pragma omp threadprivate(g)\n",
        ),
    ],
)
def test_a_written_copy_keeps_loops_apart(body):
    refused = source(body)
    assert not refused.offers("fuse")
    assert refused.refusals("fuse")


@pytest.mark.parametrize(
    "body",
    [
        pair("parallel for firstprivate(w)", "", "a[i] = w[i];"),
        pair("parallel for firstprivate(w)", "parallel for", "a[i] = w[i];"),
        pair("parallel for", "parallel for firstprivate(t)", "a[i] = t;", "b[i] = a[i] + t;"),
        pair("parallel for firstprivate(w)", "parallel for", WRITE, "b[i] = a[i];"),
        pair("parallel for firstprivate(w)", "", "a[i] = w[i];", "{ w[i] += a[i]; b[i] = w[i]; }"),
        pair("parallel for firstprivate(p)", "", "p[i] = i;", "b[i] = p[i];"),
        pair("parallel for firstprivate(t) lastprivate(t)", "", "a[i] = t = i;", "b[i] = t = a[i];") + "\ntotal = t;",
        pair("parallel for private(t)", "", "a[i] = t = i;", "b[i] = t = a[i];"),
        pair("parallel for default(firstprivate) shared(a, b)", "", "a[i] = w[i];"),
        pair("taskloop shared(w)", ""),
        in_a_team(pair("taskloop", "")),
    ],
)
def test_loops_that_one_copy_serves_fuse(body):
    before = source(body)
    assert_same_behaviour(before.text + MAIN, before.after(before.offers("fuse")[0]).text + MAIN, "-fopenmp")


@pytest.mark.parametrize("above", ["#define COPIES firstprivate(a)", '#include "missing.h"'])
def test_a_macro_may_stand_for_clauses(above):
    loop = "#pragma omp parallel for COPIES\nfor (int i = 0; i < n; i++)"
    (refusal,) = source(f"{loop} a[i] = i;\n{loop} b[i] = a[i];", above=above).refusals("fuse")
    assert "`COPIES`" in refusal
