"""Dead statements and reads with no preimage."""

import pytest

from fuselens.transform.offer import Safety
from tests.support.analyse import SAFE, Source, built_with

OUTSIDE = """#include <math.h>
#include <stdlib.h>
#define N 8
#define TRACE(x)
#define SET(x) x = 1
struct pair { int a, b; };
int g, in[N], next(void);
volatile int port;
void use(int), fill(int *);
#ifdef DEBUG
#define SKIP_IN_DEBUG_BUILDS(c) if (c) continue
#define TICK() g++
#else
#define TICK() 0
#define SKIP_IN_DEBUG_BUILDS(c)
#endif
static int counted_in_debug_builds(void) {
#ifdef DEBUG
  g++;
#endif
  return 1;
}
"""
FILLED = "int t[N]; for (int i = 0; i < N; i++) t[i] = i;"
READ = "for (int i = 0; i < N; i++) use(t[i]);"


def kernel(body):
    source = Source(f"{OUTSIDE}void kernel(int n) {{ {body} }}")
    assert source.subject().function.editable
    return source


def body_of(source):
    return " ".join(source.subject().function.text.split("{", 1)[1][:-1].split())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("int x; x = 1; x = n; use(x);", "int x; x = n; use(x);"),
        ("int x = n * 2; x = 3; use(x);", "int x; x = 3; use(x);"),
        ("int x = n, y = x + 1; int z = y * 2;", ""),
        ("int k = next(); k += 1;", "next();"),
        ("int k /* unread */ = next(); use(n); n = k * 2;", "/* unread */ next(); use(n);"),
        ("int k = next(); use(k); k += 1;", "int k = next(); use(k);"),
        ("int k = n++; int j = n; k += 1; use(j);", "n++; int j = n; use(j);"),
        ("int k = /* first */ (next()); k++;", "/* first */ (next());"),
        ("int k=(next(), 3); k++;", "(void)((next(), 3));"),
        ("const int k = 2 * next(); int d = k * 2;", "(void)(2 * next());"),
        ("int x = n + 1, y = n + 2; use(y);", "int y = n + 2; use(y);"),
        ("int count = 0; while (next()) count++;", "while (next()) {}"),
        ("double r = floor(n); use(n);", "use(n);"),
        ("use(n); n = 0;", "use(n);"),
        ("use(n); n += 2;", "use(n);"),
        ("int t[N], i; for (i = 0; i < N; i++) t[i] = in[i]; use(n);", "use(n);"),
        ("int t[N], i; for (i = 0; i < N; i++) t[i] = in[i]; use(i);", "int i; for (i = 0; i < N; i++) {} use(i);"),
        ("int x; if (n) x = 1; use(2);", "use(2);"),
        ("int x; if (next()) x = 1; use(2);", "if (next()) {} use(2);"),
        ("int x; if (g) if (n) use(1); else x = 1; else use(2);", "if (g) if (n) use(1); else {} else use(2);"),
        ("int x; if (n) use(1); else x = 1; use(2);", "if (n) use(1); use(2);"),
        ("int x; if (n) { use(1); } else { x = 1; /* why */ } use(2);", "if (n) { use(1); } /* why */ use(2);"),
        ("int x; if (n) use(1); else if (g) x = 1;", "if (n) use(1);"),
        ("int x; if (g) { if (n) use(1); else x = 1; } else use(2);", "if (g) { if (n) use(1); } else use(2);"),
        ("int x; if (n) goto end; use(1); end: x = 1;", "if (n) goto end; use(1); end: ;"),
        ("int x; x = /* why */ n; // kept\n", "/* why */ // kept"),
        (
            "int t[N]; for (int i = 0; i < N; i++) t[i] = n; for (int i = 0; i < N; i++) t[i] = i; use(t[n]);",
            "int t[N]; for (int i = 0; i < N; i++) t[i] = i; use(t[n]);",
        ),
    ],
)
def test_removes(before, after):
    source = kernel(before)
    assert source.findings("dead-statement")
    assert body_of(source.settled("remove-dead")) == after


@pytest.mark.parametrize(
    "body",
    [
        "int x = 0; x = n; use(x);",
        "int x = n; (void)x;",
        "int x __attribute__((unused)) = n;",
        "int x = n; TRACE(x);",
        "int x = n;\n#ifdef DEBUG\nuse(x);\n#endif\n",
        "int x = n; if (0) use(x);",
        "int x = n;\n#ifndef LAZY\nx = 2;\n#endif\nuse(x);",
        "int x = next();",
        "int x = port;",
        "int x = in[g++];",
        "volatile int x; x = 1;",
        "static int x; x = n;",
        "g = 1;",
        "int x; fill(&x); x = 2;",
        "int x; SET(x);",
        "int *p = malloc(4); free(p); p = NULL;",
        "int k = n; use(in[k]); k++; use(in[k]); k++;",
        "n = n;",
        "int x = n; for (;;) { use(x); x = g; }",
        "int code = n; CHECK(g); code = 0; use(code);",
        "int x; x = TICK(); use(g);",
        "int x = counted_in_debug_builds();",
        "int x = 0; for (int r = 0; r < 3; r++) { use(x); x = n; SKIP_IN_DEBUG_BUILDS(r); x = g; }",
        "int x; x = sizeof(enum {Q = 4}); use(Q);",
        f"{FILLED} int k = 0; while ((t[k] = in[k])) k++; {READ}",
        f"{FILLED} for (int k = 0; t[k] = 7, k < 3; k++) ; {READ}",
        f"{FILLED} for (unsigned k = n - 2; k < N; k++) t[k] = 1; if (n < 2) use(t[0]);",
    ],
)
def test_is_not_dead(body):
    source = kernel(body)
    assert not source.findings("dead-statement")
    assert not source.offers("remove-dead", (Safety.QUICK_FIX,))


def test_a_dead_store_goes_with_its_dead_readers():
    source = kernel("int x, y; x = n; y = x; x = 2; use(x);")
    assert body_of(source.after(source.offers("remove-dead")[0])) == "int x; x = 2; use(x);"


def test_c89_gets_no_statement_above_a_declaration():
    text = "int next(void);\nint kernel(int n) { int k = next(); int j = n; k += 1; return j; }"
    assert body_of(Source(text, flags=built_with("-std=c89")).settled()) == "int k = next(); int j = n; return j;"


def test_c89_gets_no_statement_above_a_declaration_of_another_configuration():
    text = "int next(void);\nvoid kernel(void) { int k = next();\n#ifdef DEBUG\nint j;\n#endif\nk += 1; }"
    after = Source(text, flags=built_with("-std=c89")).settled().text
    assert "int k = next();" in after and "k += 1" not in after


@pytest.mark.parametrize(
    "declaration",
    [
        "int k = checked();",
        "int k = n ? newer() : 0;",
        "char *k = realloc(0, n);",
        "int k CLOSED = next();",
        'register int k __asm__("ebx") = next();',
    ],
)
def test_a_declaration_that_does_more_than_its_initialiser_stays(declaration):
    above = "#define CLOSED\n__attribute__((warn_unused_result)) int checked(void);\n[[nodiscard]] int newer(void);\n"
    source = Source(f"{OUTSIDE}{above}void kernel(int n) {{ {declaration} int d = !k; }}")
    assert body_of(source.after(source.offers("remove-dead")[0])) == declaration


def test_an_initialiser_that_only_sets_errno_goes_with_its_variable():
    source = kernel("double k = sqrt(n); double d = k * 2;")
    offers = source.offers("remove-dead", list(Safety))
    assert {body_of(source.after(offer)) for offer in offers} == {"", "sqrt(n);"}


def test_a_conversion_whose_flag_is_tested_stays():
    body = "int k = wide(); k += 1; return fetestexcept(FE_INVALID);"
    source = Source(f"#include <fenv.h>\ndouble wide(void);\nint kernel(void) {{ {body} }}")
    assert "int k = wide();" in body_of(source.settled())


def test_an_unread_result_keeps_its_call():
    assert (
        body_of(kernel("int x; x = (next()); x = 1; use(x);").settled("remove-dead", SAFE))
        == "int x; next(); x = 1; use(x);"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("int x; use(x);", "`x` is read but never set"),
        ("int x; use(x); x = 1; use(x);", "`x` is read before it is set"),
        ("int x; use(x); fill(&x);", "`x` is read before it is set"),
        ("int x = x + 1; use(x);", "`x` is read"),
        ("int s; for (int i = 0; i < n; i++) s += in[i]; use(s);", "`s` is read before it is set"),
        ("int s; for (int i = 0; i < n; i++) s = s + in[i]; use(s);", "`s` is read before it is set"),
        ("int last; while (next()) { use(last); last = g; }", "`last` is read before"),
        ("while (next()) { int x; if (n) use(x); else { x = 1; use(x); } }", "`x` is read before"),
        ("int x; if (n) { x = 1; return; } use(x);", "`x` is read before"),
        ("int *p; *p = 1;", "`p` is read but never set"),
        ("struct pair p; use(p.a);", "`p` is read but never set"),
        ("int t[N]; for (int i = 0; i < N; i++) t[i] += in[i]; use(t[0]);", "`t` is read before"),
        ("int t[N]; t[0] = 1; use(t[1]);", "reads `t[1]`"),
        ("int t[N]; for (int i = 1; i < N; i++) t[i] = t[i - 1] + 1; use(t[2]);", "`t` is read before"),
        ("int t[N]; for (int i = 1; i < n; i++) t[i] = i; for (int i = 0; i < n; i++) use(t[i]);", "reads `t[0]`"),
        ("int t[N]; for (int i = 0; i < n; i++) t[i] = i; use(t[n]);", "reads an element of `t`"),
        ("int t[N]; for (int i = 0; i < n; i++) { t[i] = i; use(t[i + 1]); }", "reads `t[1]`"),
    ],
)
def test_reports_an_unset_read(body, message):
    assert message in kernel(body).findings("uninitialised-read")[0].message


@pytest.mark.parametrize(
    "body",
    [
        "int x; if (n) x = 1; if (n) use(x);",
        "int x; for (int i = 0; i < n; i++) x = i; use(x);",
        "int last; for (int i = 0; i < n; i++) { if (i) use(last); last = i; }",
        "int last; for (int i = 0; i < n; i++) last = i ? last + 1 : 0;",
        "int x; fill(&x); use(x);",
        "int x, *p = &x; *p = 1; use(x);",
        "int x; x = 1, use(x);",
        "int x; while ((x = next()) && x > 1) use(x);",
        "int x; (void)x; use(sizeof(x + 1));",
        "int x = x;",
        "struct pair p = {.a = 1, .b = p.a}; use(p.b);",
        "int x; READ(x); use(x);",
        "int x; use(read_into(x)); use(x);",
        "int x;\n#ifdef EARLY\nx = 1;\n#endif\nuse(x);",
        "static int x; use(x);",
        "struct pair p, q; p.a = 1; q = p; use(q.a);",
        "goto set; { int x; use: use(x); return; set: x = 1; goto use; }",
        "int x; if (0) use(x);",
        "int t[N]; fill(t); use(t[0]);",
        "int t[N]; for (int i = 0; i < n; i++) t[i] = i; use(t[0]);",
        "int t[N]; for (int i = 0; i < 8; i++) t[i] = i; for (int i = 0; i < N; i++) use(t[i]);",
        "int t[N]; for (int i = 1; i < N; i++) t[i] = i; for (int i = 0; i < N; i++) if (in[i]) use(t[i]);",
        "int t[N]; for (int i = 0; i < N; i++) t[in[i]] = i; use(t[3]);",
        "int t[N]; for (int i = 0; i < N; i++) t[i] = i ? t[i - 1] : 0; use(t[3]);",
    ],
)
def test_is_quiet_unless_certain(body):
    assert not kernel(body).findings("uninitialised-read")


def test_empty_operators_of_a_chain_are_removed():
    source = Source("input v -> M1\ninput w -> M2\nF1(M2) -> M3\nF2(M3) -> M3\noutput M1 -> y\n", "case.pseudo")
    assert len(source.findings("dead-statement")) == 3
    assert source.settled("remove-dead").text == "input v -> M1\noutput M1 -> y\n"


def test_a_call_with_effects_keeps_its_store_in_pseudocode():
    source = Source("function f(v)\n  v[1] = 0\n  return 1\nend function\np = f(a)\noutput a\n", "case.pseudo")
    for subject in source.starts:
        assert not source.offers("remove-dead", function=subject.function.name)


def test_an_emptied_else_of_pseudocode_goes():
    text = "input n\nif n > 0\n  y = 1\nelse # never\n  x = 2\nend if\noutput y\n"
    fixed = Source(text, "case.pseudo").settled("remove-dead")
    assert fixed.text == "input n\nif n > 0\n  y = 1\n# never\nend if\noutput y\n"


def test_an_empty_input_stays_when_another_would_get_its_value():
    source = Source("input v -> M1\ninput v -> M1\noutput M1 -> y\n", "case.pseudo")
    assert source.findings("dead-statement") and not source.offers("remove-dead")


def test_a_fetch_with_no_preimage():
    source = Source("input v -> M1\nF1(M1, M2) -> M1\noutput M1 -> y\n", "case.pseudo")
    assert [finding.message for finding in source.findings("uninitialised-read")] == [
        "`M2` is read but never set: this fetch has no preimage"
    ]


@pytest.mark.parametrize(("order", "reported"), [(2, 0), (3, 1)])
def test_an_element_is_reported_only_if_this_configuration_reads_it(order, reported):
    body = "int t[ORDER]; t[0] = t[1] = n; if (ORDER > 2) n += t[2]; return n + t[0] + t[1];"
    source = Source(f"#define ORDER {order}\nint kernel(int n) {{ {body} }}")
    assert len(source.findings("uninitialised-read")) == reported


def test_a_length_outlives_the_dead_initialiser_beside_it():
    after = kernel("int w = n / 2; int (*row)[w] = (void *)&g; row = (void *)in; use(row[1][0]);").settled(
        "remove-dead"
    )
    assert body_of(after).startswith("int w = n / 2; int (*row)[w];")


def test_a_division_whose_flag_is_tested_is_not_dead():
    assert not kernel("float r; r = 1.0f / n; use(fetestexcept(4));").findings("dead-statement")


@pytest.mark.parametrize(
    "body",
    [
        "char s[16]; s[0] = 'a'; s[1] = 0; for (int j = 0; s[j]; j++) use(j);",
        "int w[8]; for (int j = 0; j < 4; j++) w[j] = j; for (int j = 0; j < 8; j++) { use(w[j]); stop_at(j); }",
    ],
)
def test_a_loop_that_ends_early_reads_no_unset_element(body):
    stop = "static void stop_at(int j) { if (j == 3) exit(0); }"
    assert not Source(f"{OUTSIDE}{stop}\nvoid kernel(void) {{ {body} }}").findings("uninitialised-read")
