"""What keeps loops apart, and that the refusal says so."""

import pytest

from tests.fusion.cases import source
from tests.support.analyse import Source
from tests.support.native import assert_same_behaviour

ABOVE = """
#define TRACE(...)
#define CHECK(x) ((void)0)
volatile int port;
static void wait_for_all(void) {
#pragma omp barrier
}
static long now(void) { return clock(); }
static void done(int *p) { total += *p; }
"""
FIRST = "for (int i = 0; i < n; i++) a[i] = i;"
SECOND = "for (int i = 0; i < n; i++) b[i] = a[i];"


def first_with(statement):
    return f"for (int i = 0; i < n; i++) {{ a[i] = i; {statement} }}\n{SECOND}"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (first_with("if (c[i]) break;"), "`break;` may leave the loop early"),
        (first_with("if (c[i]) return;"), "`return;` may leave the loop early"),
        (first_with("if (c[i]) exit(1);"), "may leave the loop early"),
        (first_with("unknown();"), "`unknown` may do anything"),
        (first_with("port = i;"), "`port` is volatile"),
        (first_with('__asm__("nop");'), "is not understood"),
        (first_with("c[i] = mystery;"), "`mystery` is not declared"),
        (first_with("n--;"), "cannot be counted"),
        (f"{FIRST}\nif (m) return;\n{SECOND}", "`return;` between them may skip a loop"),
        (f"if (m) goto late;\n{FIRST}\nlate:\n{SECOND}", "`late:` is a label"),
        (f"{FIRST}\ntotal = clock();\n{SECOND}", "reads the clock"),
        (f"{FIRST}\nn = a[n - 1];\n{SECOND}", "`n = a[n - 1];` must stay between them"),
        (f"{FIRST}\n#ifdef DEBUG\nunknown();\n#endif\n{SECOND}", "#ifdef DEBUG"),
        (f"{FIRST}\n#pragma omp barrier\n{SECOND}", "omp barrier"),
        (f"#ifdef _OPENMP\n#pragma omp for\n#endif\n{FIRST}\n{SECOND}", "another configuration"),
        (f"{FIRST}\n#pragma omp parallel for\n{SECOND}", "only one of them is under"),
        (
            'for (int i = 0; i < n; i++) printf("%d", a[i]);\nfor (int i = 0; i < n; i++) puts("x");',
            "would change their order",
        ),
        (
            "for (int i = 0; i < 16; i++) a[i] = i;\nfor (int i = 0; i < 16; i++) b[i] = a[15 - i];",
            "no constant shift",
        ),
        (f"{FIRST}\nfor (int i = 0; i < n; i++) b[i] = a[i + N / 2];", "no constant shift"),
        (f"{FIRST}\nfor (int i = 0; i < n; i++) b[i] = a[c[i]];", "perhaps at any distance"),
        (f"{FIRST}\nfor (int j = 0; j < a[3]; j++) b[j] = 0;", "one of the two is in a header"),
        ("int i;\nfor (i = 0; i < n; i++) a[i] = 1;\nfor (int j = 0; j < n; j++) b[j] = a[j] + i;", "`i`"),
        (f"{FIRST}\nwait_for_all();\n{SECOND}", "may wait for other threads"),
        (f"{FIRST}\nenum {{ K = 2 }} k = K;\n{SECOND}", "declares a type"),
        (f"{FIRST}\nm = a[n - 1];\nfor (int i = 0; i < n; i++) b[i] = sizeof(int[m]);", "a type uses `m`"),
        ("for (int i = 0; i < n; i++) m += i;\nfor (int i = 0; i < n; i++) { b[i] = 0; TRACE(m); }", "a type uses `m`"),
        (f"if (n > 0) {FIRST.replace('<', '!=')}\n{SECOND}", "only under its `if`"),
        (f"{FIRST}\nif (m < 9) {SECOND.replace('< n', '< m')}", "only under its `if`"),
        (f"{FIRST}\ntotal = now();\n{SECOND}", "`now` reads the clock"),
        (f'{FIRST}\nTRACE("%d", a[3]);\n{SECOND}', "may do more in another configuration"),
        (f"{FIRST}\nCHECK(a[3]);\n{SECOND}", "may do more in another configuration"),
        (first_with("int t __attribute__((cleanup(done))) = i;"), "its cleanup function runs"),
        (
            "for (int i = 0; i < n; i++) a[i] = total;\nint total = 0;\nwhile (total < n) { b[total] = 1; total++; }",
            "`total` is declared between the loops",
        ),
        (
            "int i, s, t = 0;\nfor (i = 0; i < n; i++) a[i] = t = c[i];\n"
            "for (i = 0, s = t; i < n; i++) { t = a[i]; b[i] = t + s; }",
            "`t`",
        ),
    ],
)
def test_the_refusal_names_the_cause(body, cause):
    refused = source(body, above=ABOVE)
    assert not refused.offers("fuse")
    (refusal,) = refused.refusals("fuse")
    assert cause in refusal


def test_neighbours_that_share_nothing_are_quiet():
    quiet = source("for (int i = 0; i < n; i++) { if (a[i]) break; }\nfor (int i = 0; i < n; i++) b[i] = 0;")
    assert not quiet.findings("fusion-blocked")
    assert quiet.refusals("fuse")


def test_loops_in_different_cases_are_no_neighbours():
    assert not source(f"switch (m) {{\ncase 0:\n{FIRST}\nbreak;\ncase 1:\n{SECOND}\n}}").findings("fusion-blocked")


def test_a_scalar_is_named_once_with_the_part_of_each_loop():
    (refusal,) = source("for (int i = 0; i < n; i++) m += a[i];\nfor (int i = 0; i < n; i++) a[i] /= m;").refusals(
        "fuse"
    )
    assert refusal == "the second loop reads `m`, which the first loop sets until its end"


def test_a_step_that_has_no_text_of_its_own_is_not_written_into_a_header():
    loop = "i = 1\nwhile i < n\n  a[i] = a[i] + 1\n  i = i + k\nend while\n"
    refused = Source(f"k = 2 * m\nm = 0\n{loop}{loop}", "case.pseudo")
    assert not refused.offers("fuse")
    assert "step" in refused.refusals("fuse")[0]


def test_a_store_that_changes_nothing_does_not_hide_the_next():
    loops = "for (int i = 0; i < 8; i++) a[i] = k;\nk = 3, k += 2;\nfor (int i = 0; i < 8; i++) b[i] = a[i] + k;"
    before, main = source(f"int k = 3;\n{loops}"), 'int main(void) { kernel(0, 0); printf("%d %d", a[7], b[7]); }'
    assert_same_behaviour(before.text + main, before.after(before.offers("fuse")[0]).text + main)


def test_a_first_value_in_braces_is_not_copied():
    loops = "for (int i = m; i < n; i++) a[i] = 1;\nfor (int k = {0}; k < n; k++) a[k] += 1;"
    assert "in braces" in source(loops).refusals("fuse")[0]
