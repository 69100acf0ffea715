"""A fusion is right whichever branch an `#if` takes."""

import pytest

from tests.fusion.cases import source
from tests.support.analyse import Source
from tests.support.native import assert_same_behaviour

LOOPS = "for (int i = 0; i < n; i++) a[i] = i + 1;\nfor (int i = 0; i < n; i++) b[i] = a[i + lag];"
MAIN = 'int main(void) { kernel(20, 1); for (int i = 0; i < N; i++) printf("%d ", b[i]); }\n'


@pytest.mark.parametrize(
    "body",
    [
        f"int lag = 1;\n#ifdef OTHER\nlag = 2;\n#endif\n{LOOPS}",
        f"int lag = 2;\n#ifndef OTHER\nlag = 1;\n#endif\n{LOOPS}",
        f"#ifdef OTHER\nint lag = 2;\n#else\nint lag = 1;\n#endif\n{LOOPS}",
        f"int lag = 1;\nif (m) {{\n#ifdef OTHER\n++lag;\n#endif\n}}\n{LOOPS}",
        f"int lag = 1;\nfor (int t = 0; t < 2; t++) {{\n{LOOPS}\n#ifdef OTHER\nlag += 1;\n#endif\n}}",
        f"int lag =\n#ifdef OTHER\n2;\n#else\n1;\n#endif\n{LOOPS}",
        f"int lag = 1\n#ifdef OTHER\n+ 1\n#endif\n;\n{LOOPS}",
        f"int lag = 2;\n#ifdef OTHER\nif (m)\n#endif\n{{ total++; lag = 1; }}\n{LOOPS}",
        f"int *p = c;\nc[0] = 1;\n#ifdef OTHER\n*p = 2;\n#endif\nint lag = c[0];\n{LOOPS}",
        f"total = 1;\n#ifdef OTHER\nunknown();\n#endif\nint lag = total;\n{LOOPS}",
        f"div_t s, t = {{2}};\ns.quot = 1;\n#ifdef OTHER\ns = t;\n#endif\nint lag = s.quot;\n{LOOPS}",
        f"int lag = 1;\n#ifdef OTHER\nSET(lag);\n#endif\n{LOOPS}",
        f"c[0] = 1;\n#ifdef OTHER\nc[0] = 2;\n#endif\nint lag = c[0];\n{LOOPS}",
        f"int lag = 1;\n#ifdef OTHER\nlag = 2;\n#endif\nif (m > 5) goto late;\ntotal++;\nlate: ;\n{LOOPS}",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_shift_does_not_rest_on_a_value_that_an_if_chose(body, line_end):
    before = Source(source(body, above="#define SET(x) ((x) = 2)").text.replace("\n", line_end))
    assert not before.offers("fuse")
    assert "no constant shift" in before.refusals("fuse")[0]


@pytest.mark.parametrize(
    "above",
    [
        "#ifdef OTHER\nn = 30;\n#else\nn = 10;\n#endif\nint lag = 1;",
        'int lag = 1;\n#ifdef OTHER\nprintf("%d", m);\n#endif',
        'int lag = 1;\n#ifdef OTHER\nprintf("%d", lag);\n#endif',
        "int lag = 1;\n#ifdef OTHER\nint *first = &c[0];\nm = m & lag;\n#endif",
    ],
)
def test_loops_after_an_if_still_fuse(above):
    before = source(f"{above}\n{LOOPS}")
    after = before.after(before.offers("fuse")[0])
    for flags in ([], ["-DOTHER"]):
        assert_same_behaviour(before.text + MAIN, after.text + MAIN, *flags)


ELSEWHERE = """
#ifdef OTHER
#define GROW() (lag++)
#define STEP() GROW()
#endif
#define NEXT (lag++)
#define SHOW() printf("%d", lag)
static void adjust(int *lag, int *calls) {
  calls[0]++;
#ifdef OTHER
  lag[0] += 1;
#endif
}
static int further(int *lag) { adjust(lag, &total); return 1; }
static void recount(void) {
#ifdef OTHER
  total = 2;
#endif
}
static void trace(int *lag) {
#ifdef OTHER
  printf("%d", lag[0]);
#endif
}
static int *obtain(int n) {
#ifdef OTHER
  return c;
#else
  return malloc(n * sizeof(int));
#endif
}
static int *allocate(int n) {
#ifdef OTHER
  if (n < 0) return NULL;
  return (int *)calloc(n, sizeof(int));
#else
  return malloc(n * sizeof(int));
#endif
}
"""
REVERSED = "for (int i = 0; i < n; i++) p[i] = i;\nfor (int i = 0; i < n; i++) b[i] = q[n - 1 - i];"


@pytest.mark.parametrize(
    ("body", "fuses"),
    [
        (f"int lag = 1, calls = 0;\nadjust(&lag, &calls);\n{LOOPS}", False),
        (f"int lag = 1;\nif (m) further(&lag);\n{LOOPS}", False),
        (f"int lag = 1;\nif (further(&lag)) {{\n{LOOPS}\n}}", False),
        (f"int lag = 1;\nfor (int t = 0; t < 2; t++) {{\n{LOOPS}\nfurther(&lag);\n}}", False),
        (f"total = 1;\nrecount();\nint lag = total;\n{LOOPS}", False),
        (f"int lag = 1;\n#ifdef OTHER\nSTEP();\n#endif\n{LOOPS}", False),
        (f"int lag = 1;\n#ifdef OTHER\nNEXT;\n#endif\n{LOOPS}", False),
        (f"int *p = obtain(n), *q = obtain(n);\n{REVERSED}", False),
        (f"int lag = 1;\ntrace(&lag);\n{LOOPS}", True),
        (f"int lag = 1;\nrecount();\n{LOOPS}", True),
        (f"int lag = 1;\n#ifdef OTHER\nSHOW();\n#endif\n{LOOPS}", True),
        (f"int *p = allocate(n), *q = allocate(n);\n{REVERSED}", True),
    ],
)
def test_an_if_may_set_a_value_through_a_callee_or_a_macro(body, fuses):
    offers = source(body, above=ELSEWHERE).offers("fuse")
    assert any("run-time" not in offer.title for offer in offers) == fuses


def configured(name, other, here):
    return f"#ifdef OTHER\n#define {name} {other}\n#else\n#define {name} {here}\n#endif"


@pytest.mark.parametrize("here", ["", "((void)0)", "do { } while (0)"])
@pytest.mark.parametrize("other", ["c[i]++", "if (m) break", "if (m) return"])
def test_a_macro_that_does_more_in_another_configuration_keeps_the_loops_apart(other, here):
    body = "for (int i = 0; i < n; i++) { a[i] = i; HOOK(); }\nfor (int i = 0; i < n; i++) b[i] = a[i] + c[i + 1];"
    before = source(body, above=configured("HOOK()", other, here))
    assert not before.offers("fuse") and not before.offers("parallelise")[1:]
    assert "does more in another configuration" in before.refusals("fuse")[0]


@pytest.mark.parametrize(("other", "fuses"), [("i", True), ("m", True), ("a[n - 1]", False)])
def test_a_macro_that_reads_more_in_another_configuration(other, fuses):
    body = "for (int i = 0; i < n; i++) a[i] = i;\nfor (int i = 0; i < n; i++) b[i] = a[i + 1] + BIAS();"
    before = source(body, above=configured("BIAS()", other, "0"))
    assert bool(before.offers("fuse")) == fuses
    for offer in before.offers("fuse"):
        for flags in ([], ["-DOTHER"]):
            assert_same_behaviour(before.text + MAIN, before.after(offer).text + MAIN, *flags)


def test_the_fused_index_does_not_hide_what_a_macro_names_in_another_configuration():
    loops = "for (int i = 0; i < n; i++) a[i] = i;\nfor (int j = 0; j < n; j++) b[j] = a[j] + BIAS();"
    before = source(f"int i = 7;\n{loops}\ntotal = i;", above=configured("BIAS()", "i", "0"))
    after = before.after(before.offers("fuse")[0])
    for flags in ([], ["-DOTHER"]):
        assert_same_behaviour(before.text + MAIN, after.text + MAIN, *flags)


OFF = "#define NDEBUG\n#include <assert.h>\n#define FIRST(a, b) (a)\n"
UP = "for (int i = 1; i < n; i++)"


@pytest.mark.parametrize(
    ("action", "body", "is_offered"),
    [
        ("fuse", f"int t[64]; {UP} t[i] = x[i]; {UP} {{ assert(t[n - 1]); y[i] = t[i]; }}", False),
        ("fuse", f"int t[64]; {UP} t[i] = x[i]; {UP} y[i] = FIRST(t[i], t[n - 1]);", False),
        ("fuse", f"{UP} p[i] = x[i]; {UP} {{ assert(p[n - 1]); y[i] = x[i]; }}", False),
        ("fuse", f"{UP} {{ assert(!y[1]); p[i] = x[i]; }} {UP} y[i] = p[i];", False),
        ("fuse", f"{UP} p[i] = x[i]; {UP} {{ assert(x[i] && i < n); y[i] = p[i]; }}", True),
        ("parallelise", f"{UP} {{ assert(p[i - 1]); p[i] = x[i]; }}", False),
        ("parallelise", f"{UP} {{ assert(x[i - 1]); p[i] = x[i]; }}", True),
        ("parallelise", f"{UP} {{ assert(p != 0 && sizeof *p == 4); __typeof__(p[0]) v = x[i]; p[i] = v; }}", True),
        ("parallelise", f"{UP} {{ assert(p != 0 && *p != 0); p[i - 1] = x[i]; }}", False),
        ("parallelise", f"{UP} {{\n#pragma omp simd aligned(p)\nfor (int j = 0; j < 8; j++) p[8*i+j] = 0; }}", True),
        ("fuse", f"assert(p); {UP} p[i] = x[i]; {UP} {{ int p = x[i]; y[i] = p; }}", True),
    ],
)
def test_a_macro_that_is_off_still_sees_the_same_elements(action, body, is_offered):
    source = Source(f"{OFF}void f(int n, int *restrict x, int *restrict y, int *restrict p) {{ {body} }}")
    assert bool(source.offers(action)) is is_offered
