"""Streams on memory, and counts of bytes that run over members and rows."""

import pytest

from fuselens.analysis.verdicts import verdicts
from tests.fusion.cases import source
from tests.support.analyse import SAFE, Source
from tests.support.native import assert_same_behaviour
from tests.support.verdicts import label

EACH = "for (int i = 0; i < n; i++)"
STREAMS = """
char buffer[N];
static FILE *opened(char *on) { return fmemopen(on, N, "w"); }
static void put(FILE *to, int v) { fputc(v, to); }
static void say(int v) { put(stdout, v); }
"""


def fuses(setup, call, array="buffer", parameters="int n", above=STREAMS):
    body = f"{setup}\n{EACH} {{ {call}; a[i] = i; }}\n{EACH} b[i] = a[i] + {array}[i];"
    return bool(source(body, parameters, above).offers("fuse"))


@pytest.mark.parametrize(
    "call", ["fputc(i, f)", 'fprintf(f, "%d", i)', "fflush(f)", "put(f, i)", "fwrite(c, 1, 1, f)", "fflush(NULL)"]
)
def test_a_stream_may_write_its_buffer(call):
    assert not fuses('FILE *f = fmemopen(buffer, N, "w");', call)
    assert not fuses("char own[N]; FILE *f = opened(own);", call, "own")
    assert not fuses("char *text; size_t size; FILE *f = open_memstream(&text, &size);", call, "text")
    assert not fuses('FILE *f = fopen("x", "w"); setvbuf(f, buffer, _IOFBF, N);', call)
    assert not fuses("", call, parameters="int n, FILE *f")


def test_a_standard_stream_may_be_given_a_buffer():
    assert not fuses("", "say(i)", above=f"{STREAMS} void start(void) {{ setbuf(stdout, buffer); }}")
    assert not fuses("", "say(i)", above=f"{STREAMS} void start(void) {{ stdout = opened(buffer); }}")
    assert not fuses("", "say(i)", above=f"{STREAMS} void start(void) {{ redirect(&stdout); }}")
    assert fuses("", "say(i)", "c", above=f"{STREAMS} void start(void) {{ setbuf(stdout, buffer); }}")


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("", 'printf("%d", i)'),
        ("setvbuf(stdout, NULL, _IONBF, 0);", "say(i)"),
        ("", 'fprintf(stderr, "%d", i)'),
        ('FILE *f = fopen("x", "w");', "put(f, i)"),
    ],
)
def test_output_to_a_file_leaves_memory_alone(setup, call):
    assert fuses(setup, call)


def test_a_macro_that_is_not_in_sight_may_open_any_stream():
    assert not fuses("FILE *f = NULL; OPEN(f);", "fputc(i, f)")


def test_a_stream_may_call_the_programs_functions():
    body = f"{EACH} {{ y[i] = i; fputc(i, f); }}\n{EACH} y[i] += written;"
    above = "static int written; static long count(void *c, const char *s, size_t k) { return written += k; }"
    opening = 'FILE *counter(cookie_io_functions_t io) { io.write = count; return fopencookie(0, "w", io); }'
    assert source(body, "int n, FILE *f, int *restrict y", above).offers("fuse")
    assert not source(body, "int n, FILE *f, int *restrict y", above + opening).offers("fuse")


def test_a_format_that_is_not_in_sight_may_store_a_count():
    body = f"{EACH} {{{{ y[i] = i; printf(format, {{}}); }}}}\n{EACH} y[i] += total;"
    parameters = "int n, const char *format, int *restrict y"
    assert source(body.format("total"), parameters).offers("fuse")
    assert not source(body.format("&total"), parameters).offers("fuse")


@pytest.mark.parametrize(("member", "is_plain"), [("int", True), ("volatile int", False), ("atomic_int", False)])
def test_the_copy_of_a_struct_accesses_its_volatile_members(member, is_plain):
    above = f"struct slot {{ {member} state[2]; int v; }} P[N], Q[N]; static void copy(int k) {{ Q[k] = P[k]; }}"
    for copy in ("Q[i] = P[i];", "copy(i);"):
        assert bool(source(f"{EACH} {copy}\n{EACH} b[i] = Q[i].v;", above=above).offers("fuse")) == is_plain
    assert source(f"{EACH} Q[i].v = P[i].v;\n{EACH} b[i] = Q[i].v;", above=above).offers("fuse")


def test_a_stream_cannot_reach_restrict_arrays():
    body = f'{EACH} {{ y[i] = x[i]; fprintf(f, "%d", i); }}\n{EACH} y[i]++;'
    assert source(body, "int n, FILE *f, int *restrict x, int *restrict y").offers("fuse")


RECORDS = """
struct frame { unsigned char to[6], from[6]; long stamps[4]; int length; } h[N];
static void copy(unsigned char *d, const void *s, size_t bytes) { memcpy(d, s, bytes); }
static void copy_six(unsigned char *d) { copy(d, c, 6); }
static void copy_twelve(unsigned char *d) { copy(d, c, 12); }
static void clear(int *p, int count) { memset(p, 0, count * sizeof *p); }
static void wipe(void *p, int bytes) { for (int k = 0; k < bytes; k++) ((char *)p)[k] = 0; }
static void fill(unsigned char *p, int bytes) { while (bytes--) *p++ = 0; }
static void wipe_twelve(unsigned char *d) { wipe(d, 12); }
"""


@pytest.mark.parametrize(
    ("call", "stays"),
    [
        ("memcpy(h[i].to, c, 6)", True),
        ("memcpy(h[i].to, c, sizeof h[i].to)", True),
        ("memcpy(h[i].to + 2, c, 4)", True),
        ("if (m >= 0 && m <= 6) memcpy(h[i].to, c, m)", True),
        ("memset(h[i].stamps, 0, 4 * sizeof(long))", True),
        ("memset(&h[i].length, 0, sizeof(int))", True),
        ("unsigned char *p = h[i].to; memset(p, 0, 6)", True),
        ("copy(h[i].to, c, 6)", True),
        ("copy_six(h[i].to)", True),
        ("memcpy(h[i].to, c, 12)", False),
        ("memmove(h[i].to + 2, c, 6)", False),
        ("memset(&h[i].to[2], 0, 6)", False),
        ("memset(h[i].to, 0, m)", False),
        ("unsigned char *p = h[i].to; memset(p, 0, 12)", False),
        ("copy(h[i].to, c, m)", False),
        ("copy_twelve(h[i].to)", False),
        ("wipe(h[i].to, 12)", False),
        ("fill(h[i].to, 12)", False),
        ("wipe_twelve(h[i].to)", False),
        ("fread(h[i].to, 6, 2, stdin)", False),
    ],
)
def test_a_count_of_bytes_may_reach_the_next_member(call, stays):
    body = f"{EACH} {{ {call}; }}\n{EACH} b[i] = h[i].from[0] + h[n - 1 - i].from[0];"
    assert bool(source(body, above=RECORDS).offers("fuse")) == stays


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("memset(A[i], 0, sizeof A[i])", "parallel"),
        ("memcpy(A[i], B[i], N * sizeof(int))", "parallel"),
        ("clear(A[i], N)", "parallel"),
        ("memset(V[i], 0, m * sizeof(int))", "parallel"),
        ("memcpy(h[i].to, c, 12)", "parallel"),
        ("fill(h[i].to, 12)", "parallel"),
        ("memcpy(h[i].to, c, 120)", "unknown"),
        ("memset(A[i], 0, 2 * N * sizeof(int))", "unknown"),
    ],
)
def test_a_count_of_bytes_may_reach_the_next_row(call, expected):
    subject = source(f"{EACH} {call};", "int n, int m, int V[restrict][m]", RECORDS).subject()
    assert label(subject.function, verdicts(subject)[0]) == expected


@pytest.mark.parametrize(
    ("call", "array"),
    [("clear(A[i], m)", "A"), ("memset(V[i], 0, n * sizeof(int))", "V"), ("A[i][0] = memcmp(A[i], c, m)", "A")],
)
def test_a_count_that_is_not_related_to_the_row_makes_a_condition(call, array):
    doubtful = source(f"{EACH} {call};", "int n, int m, int V[restrict][m]", RECORDS)
    assert verdicts(doubtful.subject())[0].condition == f"pointers to rows of `{array}` stay in their rows"
    assert not doubtful.offers("parallelise")


def test_a_copy_over_two_members_is_waited_for():
    text = """#include <stdio.h>
#include <string.h>
struct frame { unsigned char to[6], from[6]; };
void kernel(int n, struct frame *restrict h, const char *restrict pair, int *restrict o) {
  for (int i = 0; i < n; i++) memcpy(h[i].to, pair, 12);
  for (int i = 0; i < n - 1; i++) o[i] = h[i].to[0] + h[i + 1].from[0];
}
int main(void) { struct frame h[3] = {0}; int o[2]; kernel(3, h, "abcdefghijkl", o); printf("%d %d", o[0], o[1]); }
"""
    assert_same_behaviour(text, Source(text).settled("fuse", SAFE).text)


def test_a_struct_that_holds_itself_is_analysed():
    assert source(f"{EACH} P[i] = Q[i];", above="struct own { int a; struct own more; } P[N], Q[N];").offers()
