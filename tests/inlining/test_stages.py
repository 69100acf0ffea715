"""What is said of neighbouring calls, and the code that replaces them. All the cases run in one program."""

import pytest

from fuselens import ir
from fuselens.transform.inlining import proposals
from fuselens.transform.offer import Safety
from tests.inlining.cases import EXACT, assert_all_alike, findings, inlining, text_after
from tests.support.analyse import Source, built_with
from tests.support.native import output_of
from tests.support.stage_programs import Program

ADD = """static void add(int *o, const int *x, int k, int n) {
  for (int i = 0; i < n; i++) o[i] = x[i] + k;
}
"""
TWICE = """static void twice(int *o, const int *x, int n) {
  for (int i = 0; i < n; i++) o[i] = 2 * x[i];
}
"""
RUN = "int run(int *restrict y, int *restrict x, int n) {\n"
OPEN_RUN = "int run(int *y, int *x, int n) {\n"
PLAIN = f"{ADD}{TWICE}{RUN}  int t[300];\n  add(t, x, 1, n);\n  twice(y, t, n);\n  return 0;\n}}\n"
SAMPLE = """#define N 4096
static void sq(float *o, const float *x) { for (int i = 0; i < N; i++) o[i] = x[i] * x[i]; }
static void inc(float *o, const float *x) { for (int i = 0; i < N; i++) o[i] = x[i] + 1; }
void run(float *restrict y, const float *restrict x) { float t[N]; sq(t, x); inc(y, t); }
"""


def feeding(first, call="first(t, x, n);", before="", run=RUN, after="return 0;"):
    """A stage that fills `t` for `twice`."""
    return f"{first}\n{TWICE}{run}  int t[302];{before}\n  {call}\n  twice(y, t, n);\n  {after}\n}}\n"


def first(body, head="int *o, const int *x, int n", result="static void"):
    return f"{result} first({head}) {{\n  {body}\n}}"


LOOP = "for (int i = 0; i < n; i++) o[i] = x[i]"


def given(body, argument, parameter="int k", above="", **more):
    """A first stage with one more parameter."""
    stage = first(body, f"int *o, const int *x, int n, {parameter}")
    return feeding(f"{above}\n{stage}", f"first(t, x, n, {argument});", **more)


def either(macro, inactive, active):
    return f"\n#ifdef OTHER\n#define {macro} {inactive}\n#else\n#define {macro} {active}\n#endif\n"


def summed(name, guard="", above="", add=ADD):
    return f"""{above}\n{add}static int total(const int *x, int n) {{
  {guard}
  int s = 0;
  for (int i = 0; i < n; i++) s += x[i];
  return s;
}}
{RUN}  int t[300];
  add(t, x, 1, n);
  int {name} = total(t, n);
  return {name};
}}
"""


ASSERTING = "#include <assert.h>\n" + feeding(first(f"assert(o != 0 && x != 0);\n  {LOOP};")).replace(
    TWICE, TWICE.replace("  for", '  assert(o != 0);\n  assert(n <= 300 && "too long");\n  for')
)


def asserting(test, above=""):
    return f"{above}\n" + ASSERTING.replace('n <= 300 && "too long"', test)


FUSED = {
    "plain": PLAIN,
    "pointers that may overlap": PLAIN.replace(RUN, OPEN_RUN),
    "comments and prototypes": """#include <stdlib.h>
static void bias(int *out, const int *in, int n);

/* Adds a bias. */
static void bias(int *out /* result */, const int *in, int n)
{
\tint i;

\tif (n <= 0)
\t\treturn; // nothing to do
\tfor (i = 0; i < n; i++) {
\t\tout[i] = in[i] + 3; // shifted
\t}
}

// Shared with other files.
void square(int *restrict out, const int in[], int n) {
  int i;
  for (i = 0; i < n; i++)
    out[i] = in[i] * in[i];
}

int run(int *restrict y, int *restrict x, int n)
{
    int *t = malloc((n + 1) * sizeof *t);
    if (!t)
        return -1;
    /* first */
    bias(t, x, /* all */ n);
    square(y, t, n); /* second */
    free(t);
    return 0;
}
""",
    "state and a last sum": f"""typedef struct {{ int z, a; }} Pole;
static inline int clip(int v) {{ return v > 50 ? 50 : v; }}
static void smooth(Pole *p, int *out, const int *in, int n) {{
  int z = p->z;
  for (int i = 0; i < n; i++) {{
    z += (clip(in[i]) - z) / p->a;
    out[i] = z;
  }}
  p->z = z;
}}
static int energy(const int *x, int n) {{
  if (n < 1) return 0;
  int sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
  return sum;
}}
{RUN}  Pole pole = {{y[0], 3}};
  int t[300];
  smooth(&pole, t, x, n);
  int e = energy(t, n);
  return e + pole.z;
}}
""",
    "a wrapper, an offset and a loop": f"""{ADD}{TWICE}static void both(int *o, const int *x, int n) {{
  int t[300];
  add(t, x, 1, n);
  twice(o, t, n);
}}
{RUN}  int t[301], s = 0, i = y[0] & 3;
  both(t + 1, x + i, n - 1);
  for (int k = 1; k < n; k++) s += t[k];
  return s;
}}
""",
    "rows": f"""static void across(int h, int w, int out[h][w], int in[h][w]) {{
  for (int r = 0; r < h; r++)
    for (int c = 1; c < w - 1; c++) out[r][c] = in[r][c - 1] + in[r][c + 1];
}}
static void down(int h, int w, int out[h][w], int in[h][w]) {{
  for (int r = 1; r < h - 1; r++)
    for (int c = 1; c < w - 1; c++) out[r][c] = in[r - 1][c] + in[r + 1][c];
}}
int from[40][40], to[40][40];
{RUN}  int t[40][40];
  from[5][5] = x[1] + n;
  across(40, 40, t, from);
  down(40, 40, to, t);
  return y[0] = to[4][4];
}}
""",
    "a guard that all stages share": feeding(
        first("if (n < 1) return;\n  o[0] = x[0];\n  for (int i = 1; i < n; i++) o[i] = x[i] - x[i - 1];")
    ),
    "a guard that needs the calls": f"""{ADD}static int total(const int *x, int n) {{
  if (n < 3) return -1;
  int sum = 0;
  for (int i = 0; i < n; i++) sum += x[i];
  return sum;
}}
{RUN}  int t[300];
  add(t, x, y[0], n);
  const int e = total(t, n);
  return e;
}}
""",
    "a guard after a stage that fills a buffer": "#include <stdlib.h>\n"
    + feeding(first(f"{LOOP} + 1;"))
    .replace("int t[302];", "int *t = malloc((n + 1) * sizeof *t);\n  if (!t) abort();")
    .replace("return 0;", "free(t);\n  return 0;")
    .replace(TWICE, TWICE.replace("  for", "  if (n < 3) return;\n  for")),
    "strides and members": f"""typedef struct {{ int *data, count; }} Row;
static void axpy(int n, int a, const int *x, int incx, int *y, int incy) {{
  for (int i = 0; i < n; i++) y[i * incy] += a * x[i * incx];
}}
{RUN}  Row row = {{y, n}};
  int t[300] = {{0}};
  axpy(row.count, 3, x, 1, t, 1);
  axpy(row.count, 2, t, 1, y, 1);
  return 0;
}}
""",
    "conversions": f"""static void cut(int *o, const int *x, unsigned char k, short n) {{
  for (int i = 0; i < n; i++) o[i] = x[i] + k;
}}
static signed char total(const int *x, _Bool b, short n) {{
  int sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] + b;
  return sum;
}}
{RUN}  int t[300];
  cut(t, x, n + 250, n);
  y[0] = total(t, n, n) * 2;
  return 0;
}}
""",
    "arguments with effects": f"""static void cut(int *o, const int *x, short k, int idle, int n) {{
  for (int i = 0; i < n; i++) o[i] = x[i] + k + k;
}}
{RUN}  int t[300], u[300], v[300], k = n, idle = 0;
  cut(t, x, k, idle++, n);
  cut(u, t, k++, 0, n);
  cut(v, u, k, 0, n);
  cut(y, v, n, k--, n);
  return k + idle;
}}
""",
    "names that clash": "int gain = 5;\n#define AT(i) x[i]\n"
    + feeding(
        first(
            "int t = 2, y = gain;\n  for (int k = 0; k < n; k++) { int s = AT(k); o[k] = s * t + y + i; }",
            "int *o, const int *x, int n, int i",
        ),
        "first(t, x, n, k << s);",
        " int k = 3, s = 1;",
    ),
    "sizeof an array parameter": feeding(
        first(f"{LOOP} + sizeof(o + 0) + sizeof *x;", "int o[302], const int *x, int n")
    ),
    "a changed parameter": feeding(
        first(f"k *= 2;\n  {LOOP} + k;", "int *o, const int *x, int n, int k"), "first(t, x, n, n);", after="return n;"
    ),
    "a table, a type and a label": feeding(
        first(f"typedef short cell;\n  static const cell taps[2] = {{3, 4}};\n  scale: {LOOP} * taps[i & 1];")
    ),
    "a local restrict": feeding(
        first("const int *restrict from = x;\n  for (int i = 0; i < n; i++) o[i] = from[i];"), after="return ++x[0];"
    ),
    "after a case": PLAIN.replace(
        "add(t, x, 1, n);\n  twice(y, t, n);", "switch (n & 1) {\n  case 0: add(t, x, y[0], n); twice(y, t, n);\n  }"
    ),
    "a function that others call": PLAIN + "void other(int *y, int twice) { add(y, y, twice, 4); }\n",
    "a function that another configuration calls": PLAIN
    + "#ifdef MORE\nvoid other(int *y) { twice(y, y, 4); }\n#endif\n",
    "a stage below its caller": f"static void add(int *, const int *, int, int);\n{PLAIN.replace(ADD, '')}{ADD}",
    "no temporary": f"{ADD}{RUN}  add(y, x, 1, n);\n  add(y, y, n, n);\n  return 0;\n}}\n",
    "a variable with the name of an earlier stage": PLAIN.replace(RUN, OPEN_RUN).replace(
        TWICE, TWICE.replace("2 *", "add *").replace("  for", "  int add = 2;\n  for")
    ),
    "a result with the name of an earlier stage's index": summed("i"),
    "a result with the name of an earlier stage's global": summed("e", "", "int e = 4;", ADD.replace("+ k", "+ k + e")),
    "a number that ends like an exponent": given(f"int m = k+1;\n  {LOOP} * m;", "0xFE"),
    "a star against a keyword": given(
        f"{LOOP};\n  if (n > 9) *k = 3; else*k = 2;", "&s", "int *k", before=" int s = 1;", after="return s;"
    ),
    "a length in code that does not run": given(
        f"if (k > 1) {{ int w[k - 2]; w[0] = n; g = w[0]; }}\n  {LOOP};", "1", above="int g;"
    ),
    "a guard with a parameter in parentheses": summed("e", "if ((k) == 0) return -1;")
    .replace("total(const int *x, int n", "total(const int *x, int n, int k")
    .replace("total(t, n)", "total(t, n, n & 2)"),
    "a shift that a test rules out": given(
        "for (int i = 0; i < n; i++) { int v = x[i]; if (k) v += (1 << (k - 1)) / k; o[i] = v; }", "0"
    ),
    "one array for two parameters": given(f"{LOOP} + (x != k);", "x", "const int *k"),
    "a compound literal": given(f"{LOOP} + k[i & 1];", "(const int[]){n, 2}", "const int *k"),
    "a variable with the name of its tag": given(
        f"{LOOP} + k->a;", "&amp", "const struct amp *k", "struct amp { int a; };", before=" struct amp amp = {n};"
    ),
    "null tests of members and offsets": f"""typedef struct {{ int n, taps[2], *from; }} Fir;
{first(f"if (!o || !x || k == 0) return; {LOOP} * k[1];", "int *o, const int *x, int n, const int *k")}
{TWICE}{RUN}  Fir fir = {{n, {{1, 2}}, x}}, *st = &fir;
  int t[302];
  first(t + 1, st->from, n, st->taps);
  twice(y, t + 1, n);
  return 0;
}}
""",
    "assertions": ASSERTING,
    "assertions that the arguments settle": asserting("n == m && (n == 0 || x) && (n == 0 || k != 0)")
    .replace("twice(int *o,", "twice(int m, int *k, int *o,")
    .replace("twice(y,", "twice(n, y + 1, y,"),
    "carriage returns": PLAIN.replace("\n", "\r\n"),
}


def test_each_is_reported_fused_and_keeps_its_results():
    cases = []
    for name, text in FUSED.items():
        source = Source(text, flags=EXACT)
        assert [code for code, _ in findings(source)] in (["fusable-loops"], ["fusable-if-disjoint"]), name
        (offer,) = inlining(source)
        assert offer.safety is Safety.REFACTORING and offer.code, name
        after = source.changed(text_after(source, offer))
        assert not inlining(after), name
        assert ("\r" in text) == (after.text.count("\r\n") == after.text.count("\n"))
        cases.append((Program(text, may_overlap=OPEN_RUN in text), [after.text]))
    assert_all_alike(cases)


REFUSED = [
    (feeding(first(f"static int calls;\n  {LOOP} + calls;\n  calls++;")), "its own static `calls`"),
    (feeding(first(f"{LOOP} + __LINE__;")), "`__LINE__` would mean"),
    (feeding(first(f"{LOOP} + sizeof __func__;")), "`__func__` would mean"),
    (feeding("int gain;\n" + first(f"{LOOP} * gain;"), before=" int gain = n;"), "the caller's own `gain` hides"),
    (feeding("typedef char cell;\n" + first(f"{LOOP} * (cell)n;"), before=" typedef int cell;"), "own `cell` hides"),
    (feeding("enum { K = 2 };\n" + first(f"{LOOP} * K;"), before=" enum { K = 3 };"), "own `K` hides"),
    (feeding("#define K 2\n" + first(f"{LOOP} * K;") + "\n#undef K\n#define K 3"), "`K` has another definition"),
    (feeding("#define K 2\n" + first(f"{LOOP} * K;") + "\n#ifdef B\n#undef K\n#endif"), "changes the macro `K`"),
    (feeding("int k;\n" + first(f"{LOOP} * k;") + "\n#define k 3"), "`k` is a macro at the caller"),
    (
        feeding("void first(int *, const int *, int);") + "int late;\n" + first(f"{LOOP} * late;", result="void"),
        "`late` is declared below",
    ),
    (feeding(first(f"{LOOP};", result='__attribute__((target("avx2"))) static void')), "the attribute `target`"),
    (feeding(first(f"{LOOP};"), run=f'__attribute__((optimize("O1"))) {RUN}'), "caller has the attribute `optimize`"),
    (feeding(first(f"{LOOP};") + '\n#pragma GCC optimize("O1")'), "other options"),
    (feeding(first(f"\n#pragma STDC FP_CONTRACT OFF\n  {LOOP};")), "other options"),
    (feeding(first(f"{LOOP};\n#ifdef CLEAR\n  clear();\n#endif")), "may give it other code"),
    (feeding(f"#ifdef B\n{first(f'{LOOP} + 1;')}\n#else\n{first(f'{LOOP};')}\n#endif"), "defines it otherwise"),
    (feeding(first(f"{LOOP} + (char)n;") + "\n#define char short"), "`char` is a macro at the caller"),
    (
        feeding(first(f"struct p {{ char c; int v; }};\n  {LOOP} + sizeof(struct p);") + "\n#pragma pack(1)"),
        "`#pragma pack`",
    ),
    (
        given(
            f"{LOOP} + k->a;", "(void *)&g", "struct k *k", "struct k { int b, a; } g;", before=" struct k { int a; };"
        ),
        "own `k` hides",
    ),
    (summed("e", "if (n < 3) return -1;", "int e;", ADD.replace("+ k", "+ k + e")), "declaration of `e` is in the way"),
    (
        given(f"{LOOP} + m[0][i];", "(void *)x", "int m[][n]", before=" if (n < 2) goto out;", after="out: return 0;"),
        "may not pass the declaration of `m`",
    ),
    (
        feeding(
            first(f"typedef int row[n];\n  {LOOP} + sizeof(row);"),
            before=" if (n < 2) goto out;",
            after="out: return 0;",
        ),
        "may not pass the declaration of `row`",
    ),
    (feeding(first(f"if (x[0] < 0) return;\n  {LOOP};")), "returns early if `x[0] < 0`"),
    (
        feeding(first(f"{LOOP};\n  g = y;", "int *o, const int *x, int n, int *y"), "first(t, x, n, y);")
        .replace("static void first", "int *g;\nstatic void first")
        .replace(TWICE, TWICE.replace("  for", "  if (!o) return;\n  for"))
        .replace("twice(y,", "twice(g,"),
        "returns early if `!g`, which is not known before the first stage",
    ),
    (feeding(first(f"{LOOP};") + either("step", "other", "first"), "step(t, x, n);"), "may make another call"),
    (feeding(first(f"{LOOP};") + either("MORE", ", next()", ""), "first(t, x, n MORE);"), "make another call here"),
    (feeding(either("BAD(v)", "(v > 9)", "(v < 1)") + first(f"if (BAD(n)) return;\n  {LOOP};")), "on another test"),
    (feeding(either("FAST", '__attribute__((section("ram")))', "") + "FAST " + first(f"{LOOP};")), "`section`"),
    (feeding(first("for (int i = 0; i < n; i++) { if (!x[i]) return; o[i] = x[i]; }")), "may leave early"),
    (feeding(first(f"int room[9000];\n  room[n & 7] = 1;\n  {LOOP} + room[n & 7];")), "the caller's stack"),
    (
        feeding(
            "int c;\nint next(void) { return ++c; }\n"
            + first(f"{LOOP} + a - b;", "int *o, const int *x, int n, int a, int b"),
            "first(t, x, n, next(), next());",
        ),
        "the order of the arguments",
    ),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_stage_that_would_change_its_meaning_is_refused_with_the_cause(text, cause):
    source = Source(text, flags=EXACT)
    assert not inlining(source, list(Safety))
    assert any(cause in refusal for refusal in source.refusals("fuse", "run")), source.refusals("fuse", "run")
    assert {code for code, message in findings(source) if cause in message} == {"fusion-blocked"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("o[i] = 2 * x[i];", "{ assert(x[n - 1] > 0); o[i] = 2 * x[i]; }"),
        ("twice(y, t, n);", "for (int i = 0; i < n; i++) { assert(t[n - 1] > 0); y[i] = t[i]; }"),
    ],
)
def test_an_assertion_that_is_off_keeps_the_loops_apart(old, new):
    source = Source("#define NDEBUG\n#include <assert.h>\n" + PLAIN.replace(old, new), flags=EXACT)
    assert not inlining(source, list(Safety))
    assert any("uses `t`, whose elements change" in refusal for refusal in source.refusals("fuse", "run"))


def test_a_call_keeps_a_product_from_a_sum_so_the_safe_action_takes_strips():
    source = Source(SAMPLE)
    assert findings(source) == [
        ("fusable-loops", "With `sq` and `inc` inlined, 2 loops fuse in strips of 256, and `t` shrinks.")
    ]
    (safe,), (assuming,) = inlining(source), inlining(source, [Safety.ASSUMING])
    assert "float t_strip[TILE];" in text_after(source, safe)
    assert assuming.title.endswith("assuming that the compiler uses no fused multiply-add")
    exact = Source(SAMPLE, flags=EXACT)
    assert text_after(exact, inlining(exact)[0]) == text_after(source, assuming)


@pytest.mark.parametrize(
    ("stage", "argument"),
    [
        ("float a = k + 1;\n  for (int i = 0; i < n; i++) o[i] = x[i] / 3 - a;", "g * g"),
        ("float a = expf(k);\n  for (int i = 0; i < n; i++) o[i] = x[i] - a;", "0.3f"),
        ("for (int i = 0; i < n; i++) o[i] = k * x[i] + g * w[i];", "1.0f"),
        ("for (int i = 0; i < n; i++) o[i] = x[i] * w[i] * k + g;", "1.0f"),
        ("for (int i = 0; i < n; i++) o[i] = x[i] * w[i] - k + g;", "0.0f"),
        ("for (int i = 0; i < n; i++) o[i] = x[i] + k * k;", "0.77f"),
        ("for (int i = 0; i < n; i++) o[i] = powf(x[i], k) + g * w[i];", "-1.0f"),
    ],
)
def test_inlining_alone_may_change_a_rounding(stage, argument):
    text = f"""#include <math.h>
float g, w[999];
static void first(float *o, const float *x, float k, int n) {{\n  {stage}\n}}
static void last(float *o, const float *x, int n) {{ for (int i = 0; i < n; i++) o[i] = -x[i]; }}
void run(float *restrict y, float *restrict x, int n, float unknown) {{
  float t[999];
  first(t, x, {argument}, n);
  last(y, t, n);
}}"""
    source = Source(text)
    assert not inlining(source)
    assert ("round correctly" if "f(" in stage else "multiply-add") in inlining(source, [Safety.ASSUMING])[0].title
    assert inlining(Source(text.replace(f"x, {argument}, n", "x, unknown, n")))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("1, n)", "1, 3)").replace("t, n)", "t, 3)"),
        PLAIN.replace("static void add", "__attribute__((noinline)) static void add"),
    ],
    ids=["three iterations", "noinline"],
)
def test_without_a_gain_there_is_an_action_and_no_finding(text):
    source = Source(text, flags=EXACT)
    assert not findings(source)
    assert [offer.code for offer in inlining(source)] == [""]


def test_the_fused_code_is_right_in_another_configuration_too():
    macros = either("GAIN", "2.5", "2") + either("WIDE(v)", "((v) * 1.5)", "(v)") + either("BIAS", "7", "1")
    text = macros + summed("e").replace("return s;", "return WIDE(s);").replace("return e;", "return e * 2;")
    cases = []
    for argument, part in [("GAIN", "int k = GAIN;"), ("WIDE(n)", "int k = WIDE(n);"), ("BIAS", "x[i] + BIAS")]:
        source = Source(text.replace("x, 1, n", f"x, {argument}, n").replace("+ k;", "+ k * 2;"), flags=EXACT)
        after = text_after(source, inlining(source)[0])
        assert part in after
        cases.append((Program(source.text, may_overlap=False), [after]))
    assert_all_alike(cases, lambda program: output_of(program, "-DOTHER"))


def test_threads_get_a_pointer_to_an_array_of_which_each_has_its_own():
    body = f"\n#pragma omp parallel for\n  for (int j = 0; j < 2; j++) k[j] = 7;\n  {LOOP};"
    source = Source(given(body, "w", "int *k", "_Thread_local int w[2];"), flags=built_with("-fopenmp"))
    assert "int *k = w;" in text_after(source, inlining(source)[0])


def test_a_sum_gains_nothing_beside_a_loop_of_logarithms():
    text = """#include <math.h>
void loss(float *e, const float *p, int n) { for (int i = 0; i < n; i++) e[i] = p[i] ? -logf(p[i]) : 0; }
float sum(const float *e, int n) { float s = 0; for (int i = 0; i < n; i++) s += e[i]; return s; }
float run(float *restrict e, const float *restrict p, int n) { loss(e, p, n); return sum(e, n); }
"""
    source = Source(text, flags=EXACT)
    assert not findings(source) and inlining(source)


@pytest.mark.parametrize(("length", "is_told"), [(31, False), (32, True)])
def test_findings_inline_no_stages_that_are_too_short_to_gain(length, is_told, monkeypatch):
    runs, expanded = [], proposals.expanded
    monkeypatch.setattr(proposals, "expanded", lambda *given: runs.append(given) or expanded(*given))
    source = Source(SAMPLE.replace("4096", str(length)).replace("float", "int"))
    assert bool(source.findings("fusable-loops", "run")) == bool(runs) == is_told
    assert any(offer.inlines for offer in source.offers(function="run"))


def test_a_task_gets_a_pointer_since_it_would_copy_an_array():
    body = f"{{\n#pragma omp taskloop\n  for (int j = 0; j < 2; j++) k[j] = 7;\n  }}\n  {LOOP};"
    text = given(body, "w", "int *k", before=" int w[2] = {0};", after="return w[0];")
    source = Source(text, flags=built_with("-fopenmp"))
    assert "int *k = w;" in text_after(source, inlining(source)[0])


@pytest.mark.parametrize(
    ("above", "handling", "kept"),
    [
        ("static void oops(void) { /* counted */ }", "oops();", "(void)oops;"),
        ("static int errors;", "errors++;", "(void)first;"),
    ],
)
def test_a_function_stays_if_a_comment_or_the_last_use_of_a_variable_would_go_with_it(above, handling, kept):
    source = Source(given(f"if (k < 1) {{ {handling} return; }}\n  {LOOP} + k;", "3", above=above), flags=EXACT)
    after = text_after(source, inlining(source)[0])
    assert above in after and kept in after


def test_assertions_that_are_off_are_kept_for_a_build_that_has_them():
    source = Source(f"#define NDEBUG\n{ASSERTING}", flags=EXACT)
    assert "if (x != 0 && y != 0 && n <= 300) {" in text_after(source, inlining(source)[0])
    assert not any(call.function.name == "assert" for call in ir.find(ir.Call, source.subject("first").function.body))


@pytest.mark.parametrize(
    "declared", ["#define MOST 300", "enum { MOST = 300 };", "#include <limits.h>\n#define MOST INT_MAX"]
)
def test_an_assertion_is_no_guard_if_only_a_debug_build_has_its_names(declared):
    assert not inlining(Source(asserting("n <= MOST", f"#ifndef NDEBUG\n{declared}\n#endif"), flags=EXACT))


def test_other_code_for_debugging_leaves_an_assertion_a_guard():
    above = "#define MOST 300\n#ifndef NDEBUG\n#include <stdio.h>\nint trace[MOST];\n#endif"
    source = Source(asserting("n <= MOST", above), flags=EXACT)
    assert "n <= MOST) {" in text_after(source, inlining(source)[0])


@pytest.mark.parametrize("test", ["x", "o && x", "!n || x"])
def test_a_pointer_in_an_assertion_that_is_off_hides_no_stage(test):
    assert inlining(Source(asserting(test, "#define NDEBUG"), flags=EXACT))


def test_rows_stay_constant():
    source = Source(given(f"{LOOP} + k[0][1];", "w + y[0]", "const Row *k", "typedef int Row[2];\nconst Row w[2];"))
    assert "const Row *k = w + y[0];" in text_after(source, inlining(source)[0])


def test_a_guard_compares_a_void_pointer_as_one():
    source = Source(given(f"if (k == x) return;\n  {LOOP};", "c", "const void *k", before=" char *c = (char *)y;"))
    assert "if ((const void *)c != x)" in text_after(source, inlining(source)[0])


def test_stages_that_do_not_fuse_get_no_finding():
    source = Source(feeding(first("for (int i = 0; i < n; i++) o[n - 1 - i] = x[i];")), flags=EXACT)
    assert not findings(source) and source.refusals("fuse", "run")


@pytest.mark.parametrize(
    "text",
    [
        feeding(first(f"{LOOP};\n  return 1;", result="static int"), "y[0] = x[0] && first(t, x, n);"),
        f"{ADD}int a[999];\nint main(void) {{ for (int i = 0; i < 999; i++) a[i] = i; add(a, a, 1, 999); }}",
    ],
    ids=["a call that may not happen", "the set-up of a program"],
)
def test_calls_that_are_no_pipeline_are_left_alone(text):
    source = Source(text.replace("int run", "int main"), flags=EXACT)
    assert not source.offers("fuse", function="main") and not source.offers("contract", function="main")


def test_only_calls_that_share_an_array_are_given_bodies():
    apart = f"{ADD}{TWICE}void run(int *y, int *x, int n) {{ add(x, x, 1, n); twice(y, y, n); }}"
    assert Source(apart).subject("run").bodies is None
    assert [body.name for body in Source(PLAIN).subject("run").bodies.callees] == ["add", "twice"]


def test_a_stage_under_an_option_gives_an_assuming_action():
    source = Source(PLAIN.replace(ADD, f"#ifndef OWN_ADD\n{ADD}#endif\n"))
    assert not inlining(source)
    assert "OWN_ADD" in inlining(source, [Safety.ASSUMING])[0].title


def test_c89_keeps_its_declarations_at_the_tops_of_blocks():
    text = """#include <stdio.h>
static void add(int *o, const int *x, int k, int n) { int i; for (i = 0; i < n; i++) o[i] = x[i] + k; }
static long sum(const int *x, int n) { int i; long s = 0; for (i = 0; i < n; i++) s += x[i]; return s; }
int g, data[256];
long run(const int *x, int n) {
  int t[256];
  g++;
  add(t, x, g, n);
  return sum(t, n) / 2;
}
int main(void) { return printf("%ld", run(data, 256)) < 0; }
"""
    source = Source(text, flags=built_with("-std=c89"))
    assert output_of(text_after(source, inlining(source)[0]), "-std=c89", "-pedantic-errors") == "128"
