"""Code that may never come back is not deleted, and nothing moves across it."""

import pytest

from fuselens.analysis.verdicts import verdicts
from tests.fusion.cases import source
from tests.support.analyse import Source, built_with
from tests.support.native import assert_same_behaviour
from tests.support.verdicts import label

EACH = "for (int i = 0; i < n; i++)"
ABOVE = """
#include <stdbool.h>
#define configASSERT(x) if ((x) == 0) { for (;;); }
#define REQUIRE(x) do { while (!(x)) {} } while (0)
struct port { int ready, spins; struct port *next; } *port;
int flag, ticks;
volatile int status;
"""
HALTING = [
    "if (v > 100) for (;;) {}",
    "if (v > 100) while (1) {}",
    "if (v > 100) while (true) { v++; }",
    "if (v > 100) do {} while (1);",
    "if (v > 100) { stop: goto stop; }",
    "{ again: if (v > 100) goto again; }",
    "while (v > 100) {}",
    "while (!flag) ticks++;",
    "while (!port->ready) port->spins++;",
    "while (!(status & 1)) {}",
    "{ int seen = 0; while (!seen) seen = flag; }",
    "for (;;) { if (v <= 100) break; }",
    "for (int k = 0; k < 9 || v > 100; k++) {}",
    "for (int k = 0;; k++) { if (v > 100) continue; if (k > 9) break; }",
    "for (unsigned k = v; k >= 0; k--) {}",
    "for (unsigned char k = 0; k < 256; k++) {}",
    "configASSERT(v <= 100);",
    "REQUIRE(v <= 100);",
]
ENDING = [
    "for (int k = 0; k < 4; k++) v += k;",
    "for (int k = v; k >= 0; k -= 2) v++;",
    "while (v > 100) v /= 2;",
    "while (v) v &= v - 1;",
    "{ int w = 12; while (w) { int t = v % w; v = w; w = t; } }",
    "{ double x = v, old; do { old = x; x = v / x + 1; } while (old - x > 1e-9); v = x; }",
    "{ int done = 0; while (!done) { if (v > 9) done = 1; v++; } }",
    "for (struct port *p = port; p; p = p->next) v++;",
    '{ const char *p = "abc"; while (*p) p++; }',
    "do { v++; } while (0);",
    "do { v++; } while (false);",
    "for (;;) { if (v >= 9) break; v++; }",
    "while (1) { v /= 2; if (!v) break; }",
    "for (unsigned k = v;; k >>= 1) if (!k) break;",
    "for (unsigned k = 0;; k++) if (k >= v) break;",
    "for (unsigned char k = 0;; k += 2) if (k > 9) break;",
    "{ again: v++; if (v < 9) goto again; }",
    "{ top: if (v >= 9) goto out; v++; goto top; out:; }",
    "{ if (v) goto out; v++; out:; }",
]
HANGING = [
    "while (1) { v >>= 1; if (!v) break; }",
    "for (unsigned char k = 0;; k++) if (k >= v) break;",
    "for (unsigned char k = 0;; k += 2) if (k > 254) break;",
    "for (unsigned k = 0;; k++) if (k > v) break;",
    "for (unsigned char k = 0;; k++) if (C[0][k] == v) break;",
    "for (struct port *p = port;; p = p->next) if (!p) break;",
    "for (float x = 0;; x++) if (x > v) break;",
    "for (;;) { if (v <= flag) break; v /= 2; }",
]
REMOVABLE_SINCE_C11 = [
    "while (v != 1) v = v % 2 ? 3u * v + 1 : v / 2;",
    "for (int k = 0; k < 3; k++) if (v > 100) k = 0;",
    "for (unsigned char k = 0; k <= v; k++) {}",
    "{ int state = 0; while (state != 2) if (state == 0) state = v > 100 ? 1 : 2; }",
]


def with_helper(helper, body=f"{EACH} a[i] = check(c[i]);\n{EACH} b[i] = a[i];"):
    return source(body, above=ABOVE + helper)


def removes_the_call(helper):
    offers = with_helper(helper, "int level = check(n);").offers("remove-dead")
    return any("keep the call" not in offer.title for offer in offers)


@pytest.mark.parametrize("code", HALTING + ENDING)
def test_in_a_helper(code):
    helper = f"static int inner(int v) {{ {code} return v; }}\nstatic int check(int v) {{ return inner(v); }}"
    assert bool(with_helper(helper).offers("fuse")) == removes_the_call(helper) == (code in ENDING)


@pytest.mark.parametrize("code", HALTING + [code for code in ENDING if "goto" not in code])
@pytest.mark.parametrize(
    "shape",
    [
        "EACH { int v = c[i]; CODE a[i] = v; }\nEACH b[i] = a[i];",
        "EACH a[i] = i;\nEACH { int v = c[i]; CODE b[i] = a[i] + v; }",
        "EACH a[i] = i;\n{ int v = m; CODE }\nEACH b[i] = a[i];",
    ],
)
def test_in_and_between_the_loops(code, shape):
    offers = with_helper("", shape.replace("EACH", EACH).replace("CODE", code)).offers("fuse")
    assert bool(offers) == (code in ENDING)


@pytest.mark.parametrize(
    ("helper", "returns"),
    [
        ("static int check(int v) { return v > 100 ? check(v) : v; }", False),
        ("static int check(int v) { return v > 100 ? check(v + 1) : v; }", False),
        ("int check(int); int other(int v) { return check(v); } int check(int v) { return v ? other(v) : v; }", False),
        ("static int check(int v) { return v > 1 ? v * check(v - 1) : 1; }", True),
        ("static int check(int v) { if (v < 2) return v; return check(v - 1) + check(v - 2); }", True),
        ("int gcd(int v, int w) { return w ? gcd(w, v % w) : v; } int check(int v) { return gcd(v, 6); }", True),
        ("static _Noreturn void stop(void) {} int check(int v) { if (v) stop(); return v; }", False),
        ("[[noreturn]] void stop(void) {} int check(int v) { if (v) stop(); return v; }", False),
        ("void stop(void) __attribute__((const, noreturn)); int check(int v) { if (v) stop(); return v; }", False),
        ("int check(int) __attribute__((pure)) __attribute__((__noreturn__));", False),
        ("__attribute__((const)) int check(int v) { while (v > 100) {} return v; }", False),
        ("int check(int) __attribute__((const));", True),
    ],
)
def test_recursion_and_attributes(helper, returns):
    assert bool(with_helper(helper).offers("fuse")) == removes_the_call(helper) == returns


@pytest.mark.parametrize("standard", ["-std=c99", "-std=c11"])
@pytest.mark.parametrize("code", [*HANGING, *REMOVABLE_SINCE_C11, *ENDING[:2], "for (size_t k = 0; k < v; k++) {}"])
def test_a_loop_that_some_input_hangs_keeps_its_order_with_output(code, standard):
    def offers(action, body):
        text = with_helper(f"static int check(int v) {{ {code} return v; }}", body).text
        return Source(text, flags=built_with(standard)).offers(action)

    hangs = code in HANGING or code in REMOVABLE_SINCE_C11
    stays = code in HANGING or (hangs and standard == "-std=c99")
    for first in (f"{EACH} a[i] = check(c[i]);", f"{EACH} {{ int v = c[i]; {code} a[i] = v; }}"):
        assert offers("fuse", f"{first}\n{EACH} b[i] = a[i];")
        assert bool(offers("fuse", f"{first}\n{EACH} putchar(a[i]);")) != hangs
    assert any("keep the call" not in offer.title for offer in offers("remove-dead", "int d = check(n);")) != stays


@pytest.mark.parametrize("header", ["k = 0; k < n; k++", "size_t k = 0; k < n; k += 4", "unsigned k = 0; k <= n; k++"])
def test_a_loop_over_an_array_ends_in_any_standard(header):
    text = source(f"for ({header}) a[k] = 1;\nfor ({header}) putchar(a[k]);", above="static int k;").text
    assert Source(text, flags=built_with("-std=c99")).offers("fuse")


def test_the_refusal_names_the_macro():
    (refusal,) = with_helper("", f"{EACH} {{ configASSERT(c[i]); a[i] = i; }}\n{EACH} b[i] = a[i];").refusals("fuse")
    assert "configASSERT(c[i])" in refusal and "may repeat for ever" in refusal


@pytest.mark.parametrize(
    "loop",
    ["while (1) {}", "do {} while (1);", "while (n > 0) {}", "while (!flag) ticks++;", f"{EACH} {{ REQUIRE(a[i]); }}"],
)
def test_a_loop_that_may_not_end_is_not_parallel(loop):
    subject = with_helper("", loop).subject()
    assert label(subject.function, verdicts(subject)[0]) == "carried: control"


def test_a_dead_store_goes_and_its_endless_loop_stays():
    before = with_helper("", "int t;\nfor (unsigned k = n; k >= 0; k--) t = 1;")
    assert "k >= 0" in before.settled("remove-dead").text


def test_no_output_passes_a_halt():
    text = """#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static int checked(int v) { while (v > 100) {} return v; }
void kernel(int n, const int *restrict x) {
  for (int i = 0; i < n; i++) { int level = checked(x[i]); }
  for (int i = 0; i < n; i++) printf("%d ", x[i]);
}
static void watchdog(int s) { write(1, "halted", 6); _exit(0); }
int main(void) { setbuf(stdout, 0); signal(SIGALRM, watchdog); ualarm(100000, 0); kernel(2, (int[]){1, 999}); }
"""
    assert_same_behaviour(text, Source(text).settled().text)


@pytest.mark.parametrize(
    ("work", "loop"),
    [("", "for (;;)"), ("ticks++;", "for (;;)"), ("flag++;", "while ("), ('puts("");', "while (")],
)
def test_a_jump_that_waits_gets_no_test_that_a_compiler_could_take_to_fail(work, loop):
    before = with_helper("", f"again: {work}\nif (!flag) goto again;")
    assert loop in before.settled("structure").subject().function.text
