"""Calls that touch a range of cells."""

import pytest

from fuselens.analysis.verdicts import Kind, verdicts
from fuselens.transform.offer import Safety
from tests.memory.cases import EACH, labeller
from tests.support.analyse import Source

ABOVE = """#include <assert.h>
#include <stdlib.h>
#include <string.h>
#define N 64
typedef struct { int cols; float *data; } matrix;
typedef struct { int cols; int *data; } counts;
struct pair { char one[8], two[8]; };
static float G[N][N], F[N * N], *buffer;
static int width;
void unknown(void);
static void scale(float *r, int n) { for (int j = 0; j < n; j++) r[j] *= 2; }
static void counting(float *r, size_t n) { while (n--) *r++ *= 2; }
static void to_end(float *r, int n) { for (float *p = r; p != r + n; ++p) *p *= 2; }
static float dot(const float *a, const float *b, int n) {
  float s = 0;
  for (int j = 0; j < n; j++) s += a[j] * b[j];
  return s;
}
static void halves(float *r, int n) { scale(r, n / 2); scale(r + n / 2, n - n / 2); }
static void block(float *r, int h, int w) { for (int i = 0; i < h; i++) scale(r + i * w, w); }
static void relu(float *r, int n) { for (int j = 0; j < n; j++) if (r[j] < 0) r[j] = 0; }
static void fixed(float *r) { for (int j = 0; j < N; j++) r[j] = 0; }
static void strided(float *r, int n, int step) { for (int j = 0; j < n; j++) r[j * step] = 1; }
static void row_of(matrix *x, int i) { for (int j = 0; j < x->cols; j++) x->data[i * x->cols + j] = 0; }
static void by_value(matrix x, int i) { scale(x.data + i * x.cols, x.cols); }
static void clear(counts *x, int i) { for (int j = 0; j < x->cols; j++) x->data[i * x->cols + j] = 0; }
static void narrowed(matrix x, int i) { x.cols--; by_value(x, i); }
static void shrink(matrix *x) { x->cols = 0; }
static void shrunk(matrix *x, int i) { shrink(x); row_of(x, i); }
static void cramp(matrix *x) { if (x->data[0] < 0) x->cols = 0; }
static void cramped(matrix *x, int i) { cramp(x); row_of(x, i); }
static void global_row(int i) { for (int j = 0; j < width; j++) buffer[i * width + j] = 1; }
static void vla_row(int n, float x[][n], int i) { for (int j = 0; j < n; j++) x[i][j] = 1; }
static void table_row(float **x, int i, int n) { for (int j = 0; j < n; j++) x[i][j] = 1; }
static int at(int i, int j, int n) { return i * n + j; }
static float *start(matrix *x, int i) { return x->data + i * x->cols; }
static void by_index(float *a, int i, int n) { for (int j = 0; j < n; j++) a[at(i, j, n)] = 0; }
static void copy(float *to, const float *from, int n) { memcpy(to, from, n * sizeof *to); }
static void wipe(char *p, int n) { for (int j = 0; j < n; j++) p[j] = 0; }
static void erase(char **p) { memset(*p, 0, 16); }
static void again(float *r, int n) { if (n > 0) { r[0] = 0; again(r + 1, n - 1); } }
static void scattered(float *r, int *where) { r[*where] = 0; }
static void hidden(float *r, int n) { float *p = r; float **q = &p; *q += n; p[0] = 0; r[0] = 0; }
static void wrapped(float *r, unsigned k) { if (k > 100) r[0]++; }
static void leaking(float *r, int n) { scale(r, n); unknown(); }
static void checked(float *r, int n) { assert(n > 0); scale(r, n); }
static void strict(float *r, int n) { assert(n > 0); if (r[0] < 0) abort(); }
static void lanes(float *r, int n) {
#pragma omp simd
  for (int j = 0; j < n; j++) r[j] = 0;
}
"""
PARAMETERS = """int m, int n, int k, float *restrict a, float *restrict y, float v[restrict m][n], float **rows,
  matrix *x, counts *c, int *index, struct pair *p"""
CASES = {
    f"{EACH} scale(a + i * n, n);": "parallel",
    f"{EACH} counting(&a[i * n], n);": "parallel",
    f"{EACH} counting(a + i * n, n - i);": "parallel",
    f"{EACH} to_end(a + i * n, n);": "parallel",
    f"{EACH} relu(a + i * n, n);": "parallel",
    f"{EACH} lanes(a + i * n, n);": "parallel",
    f"{EACH} halves(a + i * n, n);": "parallel",
    f"{EACH} block(a + i * k * n, k, n);": "parallel",
    f"{EACH} strided(a + i, n, m);": "parallel",
    f"{EACH} {{ scale(a, n); a += n; }}": "parallel",
    f"{EACH} v[i][0] = dot(&v[i][0], y, n);": "parallel",
    f"{EACH} scale(&G[i][i], N - i);": "parallel",
    f"{EACH} fixed(G[i]);": "parallel",
    f"{EACH} fixed(F + i * N);": "parallel",
    f"{EACH} vla_row(n, v, i);": "parallel",
    f"{EACH} global_row(i);": "parallel",
    f"{EACH} row_of(x, i);": "parallel",
    f"matrix own = *x; {EACH} by_value(own, i);": "parallel",
    f"{EACH} scale(start(x, i), x->cols);": "parallel",
    f"{EACH} for (int j = 0; j < n; j++) a[at(i, j, n)] = 0;": "parallel",
    f"{EACH} by_index(a, i, n);": "parallel",
    f"{EACH} copy(a + i * n, y, n);": "parallel",
    f"{EACH} memset((char *)&a[i * n], 0, n * sizeof *a);": "parallel",
    f"{EACH} memmove(&G[i][1], &G[i][0], (N - 1) * sizeof(float));": "parallel",
    f"{EACH} scale(a + i * k, n);": "parallel if rows fit in the stride k",
    f"{EACH} clear(c, i);": "parallel if c and c->data do not overlap",
    f"{EACH} table_row(rows, i, n);": "parallel if no overlap",
    f"{EACH} checked(a + i * n, n);": "parallel if no assertion fails",
    f"{EACH} {{ assert(a[i] > 0); a[i] = 1; }}": "parallel if no assertion fails",
    f"{EACH} checked(a + i, n);": "unknown",
    f"{EACH} {{ checked(a + i * n, n); strict(y + i, 1); }}": "parallel if …",
    f"{EACH} scale(a + i * n, n + 1);": "carried: a",
    f"{EACH} scale(a + i, n);": "carried: a",
    f"{EACH} block(a + i * n, 2, n);": "carried: a",
    f"{EACH} copy(a + (i + 1) * n, a + i * n, n);": "carried: a",
    f"{EACH} memmove(a + i * n, a + (i + 1) * n, n * sizeof *a);": "carried: a",
    f"{EACH} wrapped(a, i - 5);": "carried: a",
    f"{EACH} relu(a + i, n);": "unknown",
    f"{EACH} scattered(a + i, index + i);": "unknown",
    f"{EACH} again(a + i * n, n);": "unknown",
    f"{EACH} leaking(a + i * n, n);": "unknown",
    f"{EACH} narrowed(*x, i);": "unknown",
    f"{EACH} shrunk(x, i);": "carried: x",
    f"{EACH} cramped(x, i);": "unknown",
    f"{EACH} {{ vla_row(k, v, i); v[i][0] = 2; }}": "unknown",
    f"{EACH} {{ wipe(p->one + i, 1); y[i] = p->two[0]; }}": "unknown",
    f"char *q = p->one; {EACH} {{ erase(&q); y[i] = p->two[0]; }}": "unknown",
    f"{EACH} hidden(a + i, 1);": "carried: a",
}
label_of = labeller(ABOVE, PARAMETERS, CASES)


@pytest.mark.parametrize(("body", "expected"), CASES.items())
def test_label(body, expected):
    assert label_of(body) == expected


def test_the_witness_names_sizes_at_which_rows_overlap():
    helper = "static void scale(float *r, int n) { for (int j = 0; j < n; j++) r[j] *= 2; }\n"
    (verdict,) = verdicts(
        Source(f"{helper}void kernel(float *a, int m, int n) {{ {EACH} scale(a + 3 * i, n); }}").subject()
    )
    assert verdict.kind is Kind.CARRIED
    assert dict(verdict.witness.sizes) == {"m": 2, "n": 4}
    assert verdict.witness.cell == "a[3]"


@pytest.mark.parametrize("action", ["parallelise", "vectorise"])
def test_no_pragma_shares_a_loop_whose_assertion_may_fail(action):
    source = Source(f"{ABOVE}void kernel({PARAMETERS}) {{ {EACH} checked(a + i * n, n); }}")
    assert not source.offers(action, list(Safety))


def test_a_long_chain_of_helpers_keeps_its_sketches_small():
    helpers = ["static void h0(float *r) { r[0] = 0; }"]
    helpers += [f"static void h{at}(float *r) {{ h{at - 1}(r); h{at - 1}(r + 1); }}" for at in range(1, 40)]
    subject = Source("\n".join([*helpers, f"void kernel(float *a, int m) {{ {EACH} h39(a + i); }}"])).subject()
    assert verdicts(subject)[0].kind is Kind.UNKNOWN


def test_only_a_function_that_is_called_is_sketched():
    source = Source("void kernel(float *a) { a[0] = 1; }\nvoid g(float *a) { a[0] = 1; }\nvoid h(float *a) { g(a); }")
    assert source.outline.called == {"g"}
