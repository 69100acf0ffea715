"""Loops with labels that no jump names, as code for high-level synthesis has."""

import re

import pytest

from tests.fusion.cases import assert_fuses_to, body_of, fused, source
from tests.support.analyse import SAFE, Source
from tests.support.native import assert_same_behaviour

LOOP = "for (int i = 0; i < n; i++)"
COLUMNS = "for (int j = 0; j < m; j++)"
PAIR = f"one: {LOOP} a[i] = i;\ntwo: {LOOP} b[i] = a[i];"
MAIN = """
int main(void) {
  for (int n = 0; n < 9; n++) {
    for (int k = 0; k < N; k++) a[k] = k * k, b[k] = c[k] = 3 - k;
    kernel(n, 5%s);
    for (int k = 0; k < 12; k++) printf("%%d %%d %%d %%d\\n", a[k], b[k], c[k], B[k][3]);
  }
}
"""


def assert_same(before, after, arguments=""):
    main = MAIN % arguments
    assert_same_behaviour(before.text + main, after.text + main, "-pedantic-errors", "-fopenmp")


def test_the_first_label_stays():
    assert_fuses_to(PAIR, f"one: {LOOP} {{\n  a[i] = i;\n  b[i] = a[i];\n}}")


def test_hints_are_given_once_and_not_to_peeled_statements():
    text = fused(
        f"one:\n{LOOP} {{\n  #pragma HLS PIPELINE\n  a[i] = i;\n}}\n/* second */\n"
        "two:\nfor (int i = 0; i < n - 1; i++) {\n  #pragma HLS PIPELINE\n  b[i] = a[i + 1];\n}"
    )
    assert text == (
        "if (n > 0) {\n  a[0] = 0;\n}\none:\nfor (int i = 1; i < n; i++) {\n  #pragma HLS PIPELINE\n  a[i] = i;\n"
        "  /* second */\n  b[i - 1] = a[i];\n}"
    )


SHAPES = {
    "peeled": f"one: {LOOP} {{ set: a[i] = i; }}\ntwo: {LOOP} b[i] = a[i + 1];",
    "remainders": f"one: {LOOP} {{ set: a[i] = i; }}\ntwo: for (int i = 0; i < m; i++) {{ get: b[i] = a[i]; }}",
    "own indices": f"one: {LOOP} {{ set: a[i] = i; }}\ntwo: for (long i = 0; i < n; i++) b[i] = a[i + 1];",
    "nests": f"one: {LOOP}\n  in1: {COLUMNS} A[i][j] = i + j;\ntwo: {LOOP}\n  in2: {COLUMNS} B[i][j] = A[i][j];",
    "declaration between": f"one: {LOOP} a[i] = i;\nint k = 2 * m;\ntwo: {LOOP} b[i] = a[i] + k;",
    "under tests": f"if (m) one: {LOOP} a[i] = i;\nif (m) two: {LOOP} b[i] = a[i];",
    "while": "int i = 0;\none: while (i < n) { a[i] = i; i++; }\ni = 0;\ntwo: while (i < n) { b[i] = a[i]; i++; }",
    "named like variables": f"int one = m, two = 2;\none: {LOOP} a[i] = one;\ntwo: {LOOP} b[i] = a[i] + two;",
    "openmp": PAIR.replace(": ", ":\n#pragma omp parallel for\n"),
    "beside a real jump": f"if (m < 0) goto out;\n{PAIR}\nout:;",
    "beside the library": f'{PAIR}\nprintf("%d", abs(b[0]));',
}


@pytest.mark.parametrize("body", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_label_is_on_the_fused_loop_alone(body, newline):
    before = Source(source(body).text.replace("\n", newline))
    after = before.after(before.offers("fuse")[0])
    assert len(re.findall(r"one:\s*(#pragma.*\s*)?for \((?!int lead)", after.text)) == 1, after.text
    assert "two:" not in after.text and "in2:" not in after.text
    assert_same(before, after)


def test_a_loop_that_moves_out_of_the_way_keeps_its_label():
    text = fused(f"one: {LOOP} a[i] = i;\nmid: for (int k = 1; k < N; k *= 2) c[k] = 0;\ntwo: {LOOP} b[i] = a[i];")
    assert text.startswith("mid: for (int k") and "one: for" in text


def test_a_fallback_has_no_labels():
    before = source(
        f"one: {LOOP} {{ set: x[i] = i; }}\nmid: c[0] = 1;\ntwo: {LOOP} y[i] = x[i];", "int n, int m, int *x, int *y"
    )
    after = before.after(before.offers("fuse")[0])
    assert "fallback" in after.text
    assert_same(before, after, ", a, a + 1")


@pytest.mark.parametrize(
    ("above", "jump"),
    [
        ("", "if (m--) goto two;"),
        ("", "#ifdef AGAIN\nif (m--) goto two;\n#endif"),
        ("#define AGAIN if (m--) goto two", "AGAIN;"),
        ("#ifdef X\n#define AGAIN goto two\n#else\n#define AGAIN\n#endif", "AGAIN;"),
        ("", "void *p = &&two; total = p != 0;"),
        ("#define PLACE &&two", "void *p = PLACE; total = p != 0;"),
        ("", 'asm goto("" :::: two);'),
        ('#include "missing.h"', "CHECK(m);"),
    ],
)
def test_a_label_that_a_jump_may_name_blocks(above, jump):
    refused = source(f"{PAIR}\n{jump}", above=above)
    assert not refused.offers("fuse")
    assert "a jump may land on" in refused.refusals("fuse")[0]


def test_a_pragma_may_name_only_the_first_label():
    assert "one:" in fused(f"#pragma HLS occurrence loop=one\n{PAIR}")
    assert "names the label `two`" in source(f"#pragma HLS occurrence loop=two\n{PAIR}").refusals("fuse")[0]


def test_a_claim_about_dependences_blocks():
    body = PAIR.replace("a[i] = i;", "{\n#pragma HLS DEPENDENCE variable=a inter false\na[i] = i;\n}")
    assert "may not hold" in source(body).refusals("fuse")[0]


@pytest.mark.parametrize(
    "body",
    [
        f"int t[N];\none: {LOOP} set: t[i] = a[i];\ntwo: {LOOP} b[i] = t[i];",
        f"int t[N];\none: {LOOP} t[i] = a[i] % 7;\ntwo: for (int i = 1; i < n; i++) b[i] = t[i] - t[i - 1];",
        f"static int t[N];\none:\n{LOOP} {{\n#pragma HLS PIPELINE\nt[i] = a[i] % 7;\nif (i) b[i] = t[i - 1];\n}}",
        f"int t[N][N];\none: {LOOP} in1: {COLUMNS} t[i][j] = i + j;\ntwo: {LOOP} in2: {COLUMNS} B[i][j] = t[i][j];",
        f"int *t = malloc(N * sizeof *t);\nif (t) {{\none: {LOOP} t[i] = a[i];\ntwo: {LOOP} b[i] = t[i];\n}}\nfree(t);",
    ],
)
def test_labelled_loops_contract(body):
    before = source(body)
    after = before.settled()
    assert "t[" not in body_of(after)
    assert re.search(r"one:\s*for", after.text), after.text
    assert_same(before, after)


def test_an_array_that_a_pragma_names_stays():
    body = f"int t[N];\n#pragma HLS ARRAY_PARTITION variable=t complete\n{LOOP} {{ t[i] = a[i]; b[i] = t[i]; }}"
    assert not source(body).offers("contract")


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("retime", "one: for (int i = 2; i < n; i++) {\n  a[i] = c[i];\n  get: b[i] = a[i - 2];\n}"),
        ("parallelise", f"one: {LOOP}\n  two: {COLUMNS} B[i][j] = i;"),
        (
            "share",
            f"int s[N], t[N];\none: {LOOP} s[i] = i;\n{LOOP} a[i] = s[n - 1 - i];\n"
            f"two: {LOOP} t[i] = -i;\n{LOOP} b[i] = t[n - 1 - i];",
        ),
    ],
)
def test_labels_block_no_other_action(action, body):
    before = source(body)
    after = before.after(before.offers(action, SAFE)[0])
    assert after.text.count("one:") == 1
    assert_same(before, after)


def test_a_label_may_be_marked_unused():
    before = source(PAIR.replace(": ", ": __attribute__((unused)) "))
    after = before.settled("fuse")
    assert after.text.count("unused") == 1 and "two:" not in after.text
    assert_same(before, after)
