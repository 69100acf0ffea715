"""Nests as programs write them: what the run-time test may name, what threads can tell, and old or bare builds."""

import subprocess

import pytest

from fuselens.analysis.refusal import Refused
from fuselens.frontend.outline import BuildFlags
from fuselens.workspace.toolchain.targets import target_of
from tests.support.analyse import STEPS, Source, built_with
from tests.support.native import output_of

COLUMNS = "for (int x = 0; x < {0}; x++) for (int y = 0; y < n; y++) {1};"


def versions(text, *flags):
    source = Source(text, flags=built_with("-O3", *flags))
    return [source.after(offer).text for name in (*STEPS, "optimise") for offer in source.offers(name)]


def assert_compiles(text, *flags):
    command = ["gcc", "-fsyntax-only", *flags, "-x", "c", "-"]
    result = subprocess.run(command, input=text, text=True, capture_output=True)
    assert not result.returncode, result.stderr + text


def assert_same_output(kernel, calls, least=1):
    main = f"""
static unsigned a[4000], b[4000], c[4000];
int main(void) {{
  unsigned hash = 0;
  for (int i = 0; i < 4000; i++) a[i] = b[3999 - i] = i * 2654435761u;
  {calls}
  for (int i = 0; i < 4000; i++) hash = hash * 33 + a[i] + 3 * c[i];
  printf("%u", hash);
}}
"""
    text = f"#include <stddef.h>\n#include <stdio.h>\n{kernel}\n{main}"
    source = Source(text, flags=built_with("-O3"))
    plans = [source.after(offer).text for offer in source.offers("optimise")[:1]]
    assert len(plans) >= least
    assert all(output_of(plan) == output_of(text) for plan in plans)


def test_a_stride_is_compared_with_a_sign():
    kernel = """void kernel(size_t frames, size_t len, unsigned *out, unsigned *in, size_t hop, size_t ch) {
  if (len < 16) return;
  for (size_t k = 0; k < len * ch; k++)
    for (size_t f = 0; f < frames; f++)
      out[f * hop + k] = out[f * hop + k] * 3 + in[f * len * ch + k];
}"""
    assert_same_output(kernel, "kernel(9, 16, a, b, 8, 2); kernel(9, 16, c, b, 40, 2);")


def test_a_product_of_three_sizes_overflows_nothing_in_the_test():
    body = "for (int i = 0; i < n; i++) for (int j = 0; j < c * s * s; j++) w[i * c * s * s + j] *= scale[i];"
    found = versions(f"void kernel(int n, int c, int s, float *w, const float *scale) {{ {body} }}")
    assert any("(double)" in version for version in found)
    assert not any("(intmax_t)" in version for version in found)


def test_members_are_read_only_once_every_loop_is_known_to_run():
    kernel = """typedef struct { int rows, cols; float *data; } Mat;
void kernel(Mat *C, const Mat *A, const Mat *B) {
  for (int i = 0; i < A->rows; i++)
    for (int j = 0; j < B->cols; j++) {
      float s = 0;
      for (int k = 0; k < A->cols; k++) s += A->data[i * A->cols + k] * B->data[k * B->cols + j];
      C->data[i * C->cols + j] = s;
    }
}"""
    calls = """static float x[400], y[400]; for (int i = 0; i < 400; i++) x[i] = i / 7.0f;
  kernel(0, &(Mat){0, 9, 0}, 0); kernel(&(Mat){9, 11, y}, &(Mat){9, 5, x}, &(Mat){5, 11, x + 50});
  for (int i = 0; i < 400; i++) c[i] = y[i];"""
    assert_same_output(kernel, calls)


@pytest.mark.parametrize("index", ["int", "size_t"])
@pytest.mark.parametrize("test", ["i + m <= n", "i < n - m + 1"])
def test_a_filter_stops_where_its_window_does(index, test):
    kernel = f"""void kernel({index} n, {index} m, float *y, const float *x) {{
  for ({index} i = 0; {test}; i++) {{ float s = 0; for ({index} k = 0; k < m; k++) s += x[k] * x[i + k]; y[i] = s; }}
}}"""
    calls = """static float x[700], y[700]; for (int i = 0; i < 700; i++) x[i] = i / 7.0f;
  kernel(4, 5, y, x); kernel(5, 5, y, x); kernel(600, 9, y + 3, x); for (int i = 0; i < 700; i++) c[i] = y[i];"""
    assert_same_output(kernel, calls)


@pytest.mark.parametrize(
    ("update", "is_promised"), [("hi[j] += a[i * m + j]", True), ("hi[i * 999 + j] = hi[i * 999 + j + 1]", False)]
)
def test_gcc_is_told_what_was_proved_where_it_would_give_up_testing(update, is_promised):
    body = f"s[j] += a[i * m + j] * w[i * m + j]; lo[j] += w[i * m + j]; {update};"
    text = f"""void kernel(int n, int m, float *lo, float *hi, float *s, const float *a, const float *w) {{
  for (int j = 0; j < m; j++) for (int i = 0; i < n; i++) {{ {body} }}
}}"""
    found = [version for version in versions(text) if "ivdep" in version]
    assert bool(found) == is_promised
    for version in found:
        command = ["gcc", "-O3", "-S", "-o", "/dev/null", "-fopt-info-vec", "-x", "c", "-"]
        report = subprocess.run(command, input=version, text=True, capture_output=True).stderr
        assert f":{version[: version.index('ivdep')].count(chr(10)) + 2}:" in report


@pytest.mark.parametrize(
    ("command", "pragmas"), [("clang -O3", 1), ("clang -Ofast", 0), ("x86_64-linux-gnu-gcc -O3", 0)]
)
def test_clang_is_kept_from_unrolling_the_short_sums_of_a_fallback(command, pragmas):
    text = """#include <stdio.h>
void kernel(int n, int m, int p, float *c, const float *a, const float *b) {
  for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) for (int k = 0; k < p; k++)
    c[i * m + j] += a[i * p + k] * b[k * m + j];
}
int main(void) {
  static float a[200], c[200];
  for (int i = 0; i < 200; i++) a[i] = i / 7.0f;
  kernel(3, 3, 3, c, a, a + 9); kernel(5, 9, 6, c, a, a + 9); kernel(5, 9, 6, c, c, a);
  for (int i = 0; i < 200; i++) printf("%a ", c[i]);
}
"""
    source = Source(text, flags=BuildFlags(target=target_of(command.split(), "x86_64-linux-gnu")))
    after = source.after(source.offers("optimise")[0])
    assert after.text.partition("fallback:")[2].count("#pragma GCC unroll 1\n") == pragmas
    assert output_of(after.text) == output_of(text)
    assert not after.offers("optimise")


def test_a_pragma_does_not_join_a_continued_line():
    text = """void kernel(int n, int m, int p, float *c, const float *a, const float *b) {
  for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) \\
    for (int k = 0; k < p; k++) c[i * m + j] += a[i * p + k] * b[k * m + j];
}
"""
    source = Source(text, flags=BuildFlags(target=target_of(["clang", "-O3"], "x86_64-linux-gnu")))
    spliced = source.after(source.offers("optimise")[0]).text.replace("\\\n", "")
    assert "#pragma GCC unroll 1" in map(str.strip, spliced.splitlines())


def test_a_test_of_an_index_may_guard_nothing():
    text = f"void kernel(int n, float a[][64]) {{ {COLUMNS.format(64, '{ if (x < 9) {} a[y][x] = 1; }')} }}"
    assert any(version.index("y < n") < version.index("x < 64") for version in versions(text))


@pytest.mark.parametrize("bound", ["head - tail", "head - tail + 1"])
def test_the_counters_of_a_ring_may_wrap_to_a_small_count(bound):
    kernel = f"""void kernel(float *out, const float *in, unsigned head, unsigned tail, unsigned m) {{
  for (unsigned i = 0; i < {bound}; i++) for (unsigned k = 0; k < m; k++) out[i] += in[i + k];
}}"""
    calls = """static float x[99]; for (int i = 0; i < 99; i++) x[i] = i % 3;
  kernel(x + 2, x, 10, 0xFFFFFFF0u, 4); kernel(x + 60, x, 9, 0xFFFFFFF0u, 4);
  for (int i = 0; i < 99; i++) c[i] = x[i];"""
    assert_same_output(kernel, calls)


def test_a_loop_whose_bound_wraps_is_not_taken_to_be_empty():
    loops = "for (unsigned i = 0; i < head - tail; i++) for (unsigned j = 1; j < 9; j++) a[i + 1][j - 1] += a[i][j];"
    source = Source(f"int a[99][9]; void kernel(unsigned head, unsigned tail) {{ if (head < tail) {loops} }}")
    assert not source.offers("interchange")


def test_the_limit_of_an_inner_window_is_worked_out_only_where_its_loop_runs():
    kernel = """void kernel(float *restrict out, const float *restrict in, int m, int n, int channels) {
  for (int t = 0; t < channels; t++)
    for (int i = 0; i + m <= n; i++)
      for (int k = 0; k < m; k++) out[i] += in[t * n + i + k];
}"""
    calls = """static float x[99], y[99]; for (int i = 0; i < 99; i++) x[i] = i / 3.0f;
  kernel(y, x, -4, 2147483647, 0); kernel(y, x, 5, 30, 3); for (int i = 0; i < 99; i++) c[i] = y[i];"""
    assert_same_output(kernel, calls)


@pytest.mark.parametrize(("clause", "is_free"), [("private(n)", True), ("collapse(2)", False), ("LEVELS", False)])
def test_a_pragma_of_another_configuration_may_bind_the_loop_inside(clause, is_free):
    text = f"""int a[9][999][999], sums[9][999];
void kernel(int t, int n, int m) {{
#ifdef _OPENMP
#pragma omp parallel for {clause}
#endif
#ifdef _OPENACC
#pragma acc parallel loop
#endif
  for (int b = 0; b < t; b++) {{ {COLUMNS.format("m", "sums[b][x] += a[b][y][x]")} }}
}}"""
    assert bool(Source(text, flags=built_with("-O3")).offers("interchange")) == is_free


def test_each_label_stays_once():
    kernel = """void kernel(float *product, const float *a, const float *b) {
  int i, j, k, row;
  float sum;
  outer: for (i = 0; i < 40; i++) {
    middle: for (j = 0; j < 40; j++) {
      row = i * 40;
      sum = 0;
      inner: for (k = 0; k < 40; k++)
        sum += a[row + k] * b[k * 40 + j];
      product[row + j] = sum;
    }
  }
}"""
    found = versions(kernel)
    assert len(found) > 5
    for version in found:
        assert [version.count(f"{label}:") for label in ("outer", "middle", "inner")] == [1, 1, 1], version
        assert_compiles(version, "-std=c99", "-pedantic-errors")
    calls = """static float x[1600], y[1600]; for (int i = 0; i < 1600; i++) x[i] = i / 7.0f;
  kernel(y, x, x); for (int i = 0; i < 1600; i++) c[i] = y[i];"""
    assert_same_output(kernel, calls)


def test_a_named_subscript_gets_no_strip():
    body = "float s = 0; for (int i = 0; i < m; i++) { int at = f * m + i; s += x[at]; } y[f] = s;"
    (plan,) = versions(
        f"float x[999999], y[999]; void kernel(int n, int m) {{ for (int f = 0; f < n; f++) {{ {body} }} }}"
    )[-1:]
    assert "int at3 = (f + 3) * m + i;" in plan
    assert "_strip" not in plan


@pytest.mark.parametrize("sum_", ["part[omp_get_thread_num()] += s", "own += s"])
def test_a_loop_that_can_tell_its_thread_keeps_its_iterations(sum_):
    text = f"""#include <omp.h>
float a[900][900], part[64]; static __thread float own;
void kernel(int n, int m) {{
#pragma omp parallel for
  for (int i = 0; i < n; i++) {{ float s = 0; for (int j = 0; j < m; j++) s += a[j][i]; {sum_}; }}
}}"""
    assert not versions(text, "-fopenmp")


def test_under_a_pragma_the_test_names_only_what_the_loops_name():
    text = f"""void kernel(int n, int m, int ch, int *a, int *all) {{
  int stride = m * ch, *b = all;
#pragma omp parallel for default(none) shared(a, b, n, stride)
  for (int z = 0; z < 2; z++) {{
    int *d = a + z * 20000;
    {COLUMNS.format("stride", "d[y * stride + x] += b[y]")}
  }}
}}"""
    found = versions(text, "-fopenmp")
    assert any("fallback" in version for version in found)
    for version in found:
        assert_compiles(version, "-fopenmp")


def test_the_test_names_nothing_that_is_out_of_scope():
    body = "int *p; { static int table[4000]; p = table; }" + COLUMNS.format("m", "b[x] += p[y * m + x]")
    found = versions(f"void kernel(int n, int m, int *b) {{ {body} }}")
    assert found
    for version in found:
        assert_compiles(version)


def test_c89_gets_c89():
    text = """float a[90000], b[300], c[300];
void kernel(int n, int m, int low) {
  int i, j;
  for (i = low; i < n; i++) {
    float s = 0;
    for (j = 0; j < m; j++) { float t = a[i * m + j] - b[j]; s += t * t; }
    c[i] = s;
  }
}"""
    found = versions(text, "-std=c89")
    assert any("t3" in version for version in found)
    for version in found:
        assert_compiles(version, "-std=c89", "-pedantic-errors")


def test_no_header_is_added_that_would_clash():
    body = COLUMNS.format("m", "b[x] += a[y * m + x]")
    source = Source(
        f"typedef unsigned long uint32_t;\nvoid kernel(int n, int m, uint32_t *a, uint32_t *b) {{ {body} }}"
    )
    with pytest.raises(Refused, match="declares its own `uint32_t`"):
        source.after(source.offers("optimise")[0])
