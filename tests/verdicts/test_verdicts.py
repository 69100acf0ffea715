"""The verdict on the outermost loop of a small function."""

import pytest

from fuselens.analysis.verdicts import verdicts
from fuselens.render.annotations.verdicts import ANNOTATOR
from fuselens.render.verdicts import sentence, verdicts_json
from tests.fusion.cases import source
from tests.support.verdicts import label

PARAMETERS = "int n, int m, float *x, float *y, int *index, int *size, struct layer *l, float **rows"
ABOVE = """
#define BUFFER ((short *)0x2000)
struct layer { int n; float *out; float fixed[N]; };
union either { int whole[N]; short halves[N]; } u;
static int square(int v) { return v * v; }
static void bump(int *cell) { ++*cell; }
static int next(void) { static int state; return state++; }
int looked_up(int) __attribute__((const));
"""
EACH = "for (int i = 0; i < n; i++)"


def outermost(body):
    subject = source(body, PARAMETERS, ABOVE).subject()
    return subject.function, verdicts(subject)[0]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{EACH} a[i] = b[i + 1];", "parallel"),
        (f"{EACH} a[2 * i] = a[2 * i + 1];", "parallel"),
        (f"{EACH} a[i] = a[i + n];", "parallel"),
        (f"{EACH} a[i + 3] = a[i];", "carried: a, distance 3"),
        (f"{EACH} a[i] = a[i + 1];", "carried: a"),
        ("for (int i = n; i > 1; i -= 2) a[i - 4] = a[i];", "carried: a, distance 2"),
        ("for (unsigned i = n; i-- > 0;) a[i] = b[i];", "parallel"),
        ("for (size_t i = 1; i < n; i++) a[i] = a[i - 1];", "carried: a"),
        (f"{EACH} a[(unsigned char)i] = i;", "carried: a"),
        (f"{EACH} a[i / 2] += 1;", "carried: a"),
        (f"int t; {EACH} {{ t = a[i]; b[i] = t; }}", "parallel"),
        (f"int t = 0; {EACH} {{ if (a[i]) t = a[i]; b[i] = t; }}", "carried: t"),
        (f"{EACH} {{ int local[4]; local[0] = i; a[i] = local[0]; }}", "parallel"),
        (f"float *restrict p = y; {EACH} p[i] = x[i];", "parallel"),
        (f"{EACH} {{ float *restrict p = y; p[i] = x[i]; }}", "parallel if p and x do not overlap"),
        (f"{EACH} total += a[i];", "reduction: total"),
        (f"{EACH} m = a[i] > m ? a[i] : m;", "reduction: m"),
        (f"{EACH} {{ total += a[i]; b[i] = total; }}", "carried: total"),
        (f"{EACH} total = a[i] - total;", "carried: total"),
        (f"{EACH} total += x[i];", "carried: total"),
        (f"{EACH} {{ total += 1; total *= 2; }}", "carried: total"),
        (f"{EACH} {{ int k = i + 1; a[k] = a[i + 1] + 1; }}", "parallel"),
        (f"int k = 0; {EACH} {{ a[k] = i; k += 2; }}", "parallel"),
        (f"int k = 0; {EACH} if (b[i]) a[k++] = i;", "carried: k"),
        (f"int k = 0; {EACH} {{ if (b[i]) continue; a[k++] = i; }}", "carried: k"),
        ("while (n--) *x++ = 0;", "parallel"),
        ("float *end = x + n; while (x < end) *x++ = 0;", "parallel"),
        ("while (*index) index++;", "carried: control"),
        (f"{EACH} if (a[i]) break;", "carried: control"),
        (f"{EACH} for (int j = 0; j < m; j++) x[i * m + j] += 1;", "parallel"),
        (f"{EACH} for (int j = 0; j <= m; j++) x[i * m + j] += 1;", "carried: x"),
        (f"{EACH} for (int j = 0; j < 4; j++) x[i * m + j] += 1;", "parallel if rows fit in the stride m"),
        (f"{EACH} for (int j = 0; j < m; j++) x[(i + 1) * m + j] = x[i * m + j];", "carried: x"),
        (f"{EACH} x[i * m] = 0;", "parallel if m is not 0"),
        (f"{EACH} y[i] = x[i];", "parallel if x and y do not overlap"),
        (f"{EACH} index[i] = x[i];", "parallel"),
        (f"{EACH} a[index[i]] = i;", "unknown"),
        ("for (int i = 0; i < l->n; i++) l->out[i] = 0;", "parallel"),
        ("for (int i = 0; i < *size; i++) x[i] = 0;", "parallel"),
        ("for (int i = 0; i < *size; i++) index[i] = 0;", "parallel if no overlap"),
        (f"{EACH} for (int j = 0; j < m; j++) rows[i][j] = 0;", "parallel if no overlap"),
        (f"int *p = &A[0][0]; {EACH} p[i + N] = A[1][i + 1];", "unknown"),
        (f"{EACH} u.halves[i] = u.whole[i];", "unknown"),
        (f"{EACH} x[i] = sqrt(square(i)) + looked_up(i);", "parallel"),
        (f"{EACH} bump(&a[i]);", "parallel"),
        (f"{EACH} a[i] = next();", "carried: state"),
        (f"if (m >= 0 && m <= N) {EACH} memset(A[i], 0, m * sizeof(int));", "parallel"),
        (f"int at = -1; {EACH} if (a[i] > 17) at = i; total = at;", "carried: at"),
        (f"{EACH} if (a[i] > 17) total = i;", "carried: total"),
        (f"static int at; total = at; {EACH} if (a[i] > 17) at = i;", "carried: at"),
        (f"static int at; {EACH} if (a[i] > 17) at = i; total = at;", "carried: at"),
        (f"static int at; {EACH} if (a[i] > 17) {{ at = i; b[i] = at; }}", "parallel"),
        (f"int at = -1; {EACH} {{ if (a[i]) continue; at = i; }} total = at;", "carried: at"),
        (f"int at = -1; {EACH} for (int j = 0; j < a[i]; j++) at = j; total = at;", "carried: at"),
        (f"int j = -1; {EACH} if (a[i]) for (j = 0; j < a[i]; j++) A[i][j] = 0; total = j;", "carried: j"),
        (f"int at; {EACH} if (a[i] > 17) {{ at = i; b[i] = at; }}", "parallel"),
        (f"{EACH} if (a[i]) total = i; else total = 0;", "parallel"),
        (f"{EACH} if (i == m) total = i;", "parallel"),
        (f"{EACH} for (int j = 0; j < 4; j++) total = A[i][j];", "parallel"),
        (f"int j, k; {EACH} for (j = 0; j < m; j++) for (k = 0; k < m; k++) A[i][j]++; total = k;", "parallel"),
        (f"static int j, k; {EACH} for (j = 0; j < i; j++) for (k = 0; k < m; k++) A[i][j]++;", "parallel"),
        (f"{EACH} memset(A[i], 0, N * sizeof(int));", "parallel"),
        (f"{EACH} memset(A[i], 0, m * sizeof(int));", "parallel if …"),
        (f"{EACH} memcpy(x + i, x + i + 1, 2 * sizeof *x);", "carried: x"),
        (f"{EACH} memmove(A[i], B[i], m * sizeof A[0]);", "parallel if …"),
        (f"{EACH} memset(&A[i][0], 0, 512);", "unknown"),
        (f"{EACH} BUFFER[i + 1] = BUFFER[i];", "carried: BUFFER"),
        (f"{EACH} BUFFER[i] += 1;", "parallel"),
        (f"short *p = (short *)0x2004; {EACH} p[i] = BUFFER[i];", "parallel if no overlap"),
        (f"{EACH} if (++a[i] > m) m = ++a[i];", "carried: m"),
        (f"{EACH} a[i] = ({{ int t = b[i]; t * t; }});", "unknown"),
        ("for (total = 0; total < n; total++) unknown();", "unknown"),
        (f"{EACH} l[i].n = a[i];", "parallel if a and l do not overlap"),
        (f"{EACH} a[i] = expect(i);", "unknown"),
        (f"{EACH} a[i] = __builtin_expect(i, 0);", "parallel"),
        (f"{EACH} {{ UINT8 k = i; a[k] = i; }}", "unknown"),
        (f"{EACH} {{ index_t k = i; a[k] = i; }}", "unknown"),
        (f"{EACH} a[i + strlen((char *)b)] = i;", "parallel"),
        (f"{EACH} a[i + strlen((char *)a)] = i;", "unknown"),
        (f"{EACH} a[i + strlen((char *)b + i)] = i;", "unknown"),
        (f"{EACH} m = m && a[i];", "reduction: m"),
        (f"{EACH} m = m && ++a[i];", "carried: m"),
        (f"{EACH} {{ int t __attribute__((cleanup(bump))) = i; a[i] = t; }}", "unknown"),
        (f'{EACH} printf("%d", i);', "carried: side effects"),
        (f"{EACH} unknown();", "unknown"),
        ("int i = 0; if (m) goto in; for (; i < n; i++) { in: a[i] = 0; }", "unknown"),
        (f"{EACH} {{ int k = i; if (b[i]) goto skip; k = 0; skip: a[k] = 1; }}", "unknown"),
        (f"{EACH} switch (b[i]) {{ case 0: a[i] = 1; break; default: a[i] = 2; }}", "parallel"),
    ],
)
def test_label(body, expected):
    assert label(*outermost(body)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{EACH} a[i + 2] = a[i];", "Not parallel: `a[i]` reads what `a[i + 2]` wrote 2 iterations before."),
        (f"{EACH} a[index[i]] = i;", "the subscript holds `index[i]`"),
        (f"{EACH} unknown();", "the call to `unknown` may read or write any memory"),
        ("for (int i = 0; i < *size; i++) index[i] = 0;", "if `index` and `size` do not overlap"),
    ],
)
def test_the_sentence_gives_the_cause(body, expected):
    assert expected in sentence(*outermost(body))


def test_allocated_memory_is_named_after_the_member_that_holds_it():
    body = f"p->cells = malloc(4 * n);\n{EACH} p->cells[i + 1] = p->cells[i];"
    subject = source(body, "int n, struct holder *p", "struct holder { int *cells; };").subject()
    assert label(subject.function, verdicts(subject)[0]) == "carried: p->cells"


def test_an_index_that_an_inactive_branch_names_is_still_followed():
    body = "int i;\nfor (i = 0; i < n; i++) missing->cells[i] = 0;\n#if 0\ni = 1;\n#endif"
    subject = source(body, "int n, struct holder *missing", "struct holder { int *cells; };").subject()
    assert label(subject.function, verdicts(subject)[0]) == "parallel"


def test_a_cause_names_no_counter_of_the_analysis():
    subject = source("for (unsigned i = m; i != n; i++) a[i & 255] = i;").subject()
    assert "the subscript wraps around" in verdicts_json(subject)[0][1]["message"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{EACH} {{ if (i == 4) break; a[i + 8] = a[i]; }}", "Not parallel: `break;` may end it early."),
        (f"{EACH} if (a[i]) {{ total = total * 2 + 1; break; }}", "Not parallel: `break;` may end it early."),
        (
            f"{EACH} {{ if (i >= n) break; a[i] = 0; }}",
            "Not known to be parallel: it is not known whether `break;` ever ends it early.",
        ),
        ("do { total = total * 2; } while (0);", "Parallel: it never repeats."),
        (f"{EACH} {{ assert(a[i]); b[i] = 0; }}", "Parallel if no assertion fails"),
        (
            f"volatile int v; {EACH} a[i] = v;",
            "Not parallel: `v` is volatile or atomic, so its accesses keep their order.",
        ),
        ("for (int i = 0; i < l->n; i++) unknown();", "Not known to be parallel: the call to `unknown`"),
        ("while ((index = lines()) != 0) a[0]++;", "Not known to be parallel: "),
        (f"{EACH} x[i] = x[i + m];", "Not parallel: `x[i]` overwrites what `x[i + m]` read in an earlier iteration."),
        (f"{EACH} x[i] = x[i + n + m];", "Parallel if `n` and `m` are not negative"),
        (
            f"{EACH} a[i + N] = a[i];",
            "Not known to be parallel: `a[i + N]` and `a[i]` were shown to meet only outside `a`.",
        ),
        (f"int k = m > 3 ? n : 2 * n; {EACH} x[i + k] = x[i];", "meet depends on `m > 3 ? n : 2 * n`, whose"),
        ("for (signed char i = 0; i < 9; i += 3) a[i] = i;", "Parallel"),
        (
            "struct layer s; for (s.n = 0; s.n < n; s.n++) total += 1;",
            "Not known to be parallel: its index `s.n` is kept in memory",
        ),
        (f"int t[4]; {EACH} {{ fill(t); t[0] += i; a[i] = t[0]; }}", "Not known to be parallel: "),
        (f"{EACH} {{ x[i] = 1; y[i] = x[i]; x[i + 1] = 2; }}", "Not parallel: `x[i]` overwrites what `x[i + 1]` wrote"),
        (f"{EACH} {{\n#pragma omp critical\ntotal += a[i]; }}", "Not known to be parallel: "),
    ],
)
def test_only_what_is_shown_is_called_carried(body, expected):
    subject = source(body, PARAMETERS, f"#include <assert.h>\n{ABOVE}int *lines(void); void fill(int *);").subject()
    assert expected in sentence(subject.function, verdicts(subject)[0])


def test_json_gives_the_kind_and_the_witness():
    body = f"{EACH} if (b[i] > 0) a[i] = a[i + 2];\n{EACH} if (a[i]) break;\n{EACH} a[b[i]] = i;\n{EACH} a[i] = 0;"
    loops = [loop for _, loop in verdicts_json(source(body).subject())]
    assert [loop["dependence"] for loop in loops] == ["anti", "control", "output", None]
    assert [loop["witness"] for loop in loops[1:]] == [None] * 3
    tests = ["`b[i] > 0` holds"]
    assert loops[0]["witness"] == {
        "sizes": {"n": 3},
        "cell": "a[2]",
        "source": {"access": "a[i + 2]", "writes": False, "iterations": [0], "indices": {"i": 0}, "if": tests},
        "sink": {"access": "a[i]", "writes": True, "iterations": [2], "indices": {"i": 2}, "if": tests},
        "text": "with `n` = 3, `i` = 0 reads `a[2]` and `i` = 2 overwrites it, if `b[i] > 0` holds both times",
    }


def test_the_hover_shows_the_witness():
    subject = source(f"{EACH} a[i + 1] = a[i];").subject()
    shown = ANNOTATOR.hover(subject, subject.function.text.index("for")).details
    assert "For example, with `n` = 2, `i` = 0 writes `a[1]` and `i` = 1 reads it." in shown
