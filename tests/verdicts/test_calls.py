"""Loops that call what is not in sight, what surely stores, and what may end the program."""

import pytest

from fuselens.analysis.polyhedral.telling import tell
from fuselens.analysis.verdicts import verdicts
from fuselens.render.verdicts import sentence
from fuselens.transform.offer import Safety
from tests.memory.cases import EACH, labeller
from tests.support.analyse import Source

ABOVE = """#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
typedef struct { int count; } counter;
typedef struct state { int n, at; counter calls; float *buffer, *scratch; void (*notify)(int); } state;
static int total, g;
static float *table;
static const int order[] = {2, 0, 1};
static _Thread_local float *own;
void unknown(void);
void load(state *s, int i);
float peek(const float *p) __attribute__((pure));
static void die(const char *why) { fprintf(stderr, "%s", why); exit(1); }
static void give_up(state *s) { s->at = -1; die("no"); }
static void tick(state *s) { if (s->at < 0) puts("late"); s->at = 0; }
static void tock(state *s) { s->notify(1); tick(s); }
static void either(state *s, int k) { if (k) s->calls.count = 1; else { unknown(); s->calls.count++; } }
static void seldom(state *s, int k) { unknown(); if (k) s->at = 0; }
static void early(state *s, int k) { unknown(); if (k) return; s->at = 0; }
static void moved(state *s, int k) { unknown(); s += k; s->at = 0; }
static void one_of(state *s, state *t, int k) { tock(t); if (k) tock(s); }
static void tally(void) { total = 1; unknown(); }
static void swap_in(state *s, float *next) { unknown(); s->buffer = next; }
static void scale(float *r, int n) { for (int j = 0; j < n; j++) r[j] *= 2; }
static void guarded(float *r, int n) { if (n > 17) die("large"); scale(r, n); }
static void aborting(float *r, int n) { if (n > 17) { printf("%d", n); abort(); } scale(r, n); }
static void both(float *r, int n) { assert(r); guarded(r, n); }
static void of_state(state *s, int i) { if (!s->buffer) { fprintf(stderr, "%d", s->n); exit(1); } s->buffer[i] = 0; }
static void warning(float *r, int n) { if (n > 17) puts("large"); scale(r, n); }
static void both_ways(float *r, int n) { if (n > 17) { puts("large"); if (n > 99) die("no"); } scale(r, n); }
static void peeking(float *r, int n) { if (n > 17) die("large"); r[0] = peek(r); }
static void marking(float *r, int n) { if (r[0] < 0) { total++; die("no"); } scale(r, n); }
static void by_config(float *r, int n) {
  for (int j = 0; j < n; j++) r[j] = 0;
#ifdef TRACE
  printf("%p", (void *)&r[0]);
#endif
}
static void set_by_config(float *r, int n) {
#ifdef SHIFT
  r += n;
#endif
  for (int j = 0; j < n; j++) r[j] = 0;
}
static void put_by_config(float *r) {
  r[0] = 0;
#ifdef TRACE
  unknown();
#endif
}
#define SKIP() (r += n)
static void set_by_macro(float *r, int n) {
#ifdef SHIFT
  r[0] = 0;
  SKIP();
#endif
  for (int j = 0; j < n; j++) r[j] = 0;
}
"""
PARAMETERS = "int m, int n, float *restrict a, state *s, state *all, float **rows"
CASES = {
    f"{EACH} {{ unknown(); s->scratch[0] = 0; }}": "carried: s->scratch",
    f"{EACH} {{ s->buffer[i + 1] = s->buffer[i] * 3; unknown(); }}": "carried: s->buffer",
    f"{EACH} {{ unknown(); for (int j = 0; j < s->n; j++) table[j] = 0; }}": "carried: table",
    f"{EACH} {{ unknown(); s->buffer[i] = 0; }}": "unknown",
    f"{EACH} {{ unknown(); rows[i][0] = 0; }}": "unknown",
    f"{EACH} {{ unknown(); all[i].scratch[0] = 0; }}": "unknown",
    f"{EACH} {{ unknown(); own[0] = 0; }}": "unknown",
    f"state mine; {EACH} {{ load(&mine, i); mine.buffer[0] = 0; }}": "unknown",
    "for (g = 0; g < m; g++) { unknown(); a[g] = 0; }": "unknown",
    f"{EACH} {{ s->at++; unknown(); }}": "unknown",
    f"{EACH} tick(s);": "carried: s",
    f"{EACH} tock(s);": "carried: s",
    f"{EACH} either(s, i);": "carried: s",
    f"{EACH} tally();": "carried: total",
    f"{EACH} {{ swap_in(s, rows[i]); s->buffer[0] += 1; }}": "carried: s",
    f"{EACH} tock(all + i);": "unknown",
    f"{EACH} seldom(s, i);": "unknown",
    f"{EACH} early(s, i);": "unknown",
    f"{EACH} moved(s, i);": "unknown",
    f"{EACH} one_of(s, all + i, n);": "unknown",
    f"state mine; {EACH} tock(&mine);": "unknown",
    f"{EACH} guarded(a + i * n, n);": "parallel if no call ends it early",
    f"{EACH} aborting(a + i * n, n);": "parallel if no call ends it early",
    f"{EACH} of_state(s, i);": "parallel if no call ends it early",
    f"{EACH} guarded(a + i, n);": "unknown",
    f"{EACH} warning(a + i * n, n);": "unknown",
    f"{EACH} both_ways(a + i * n, n);": "unknown",
    f"{EACH} peeking(table + i, n);": "unknown",
    f"{EACH} marking(a + i * n, n);": "unknown",
    f"{EACH} by_config(a + i * n, n);": "parallel",
    f"{EACH} put_by_config(s->buffer + i);": "parallel",
    f"{EACH} set_by_config(a + i * n, n);": "unknown",
    f"{EACH} set_by_macro(a + i * n, n);": "unknown",
}
label_of = labeller(ABOVE, PARAMETERS, CASES)


def kernel(body):
    return Source(f"{ABOVE}void kernel({PARAMETERS}) {{ {body} }}")


@pytest.mark.parametrize(("body", "expected"), CASES.items())
def test_label(body, expected):
    assert label_of(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "unknown(); s->scratch[0] = 0;",
            "wrote 1 iteration before, or else an iteration changes `s->scratch`, which others read.",
        ),
        ("for (int j = 0; j < s->n; j++) a[j] = 0; unknown();", "wrote in an earlier iteration."),
        ("if (s->n) s->buffer[0] = i; unknown();", "changes `s->buffer` or `s->n`, which others read."),
        ("unknown(); *(char *)(a + s->at) = 0;", "or else an iteration changes `s->at`, which others read."),
        ("unknown(); a[order[s->at]] = 0;", "or else an iteration changes `s->at`, which others read."),
        ("tally(); s->buffer[i] = 0;", "overwrites what the call to `tally` wrote 1 iteration before."),
        ('a[0] = 0; if (i < m) continue; die("no");', "overwrites what `a[0]` wrote 1 iteration before."),
        ("tick(s);", "Not parallel: the call to `tick` overwrites what the call to `tick` wrote 1 iteration before."),
        ('if (a[i] < 0) die("no");', 'Not parallel: `die("no")` may end it early.'),
        ('if (a[i] < 0) { puts("bad"); s->n = 0; give_up(s); }', "Not parallel: `give_up(s)` may end it early."),
        ("both(a + i * n, n);", "if no assertion fails and no call ends it early: no iteration depends on another."),
        ("warning(a + i * n, n);", "Not known to be parallel: the call to `warning` may do input or output."),
    ],
)
def test_sentence(body, expected):
    subject = kernel(f"{EACH} {{ {body} }}").subject("kernel")
    assert sentence(subject.function, verdicts(subject)[0]).endswith(expected)


def test_a_number_that_was_stored_before_the_loop_may_change_too():
    subject = kernel(f"g = 0; {EACH} {{ unknown(); a[g] = 0; }}").subject("kernel")
    assert verdicts(subject)[0].reason.endswith("or else an iteration changes `g`, which others read")


def test_a_witness_for_a_cell_that_has_no_name():
    subject = kernel(f"state *fresh = malloc(sizeof *fresh); {EACH} tock(fresh);").subject("kernel")
    assert "`i` = 0 writes a cell in the call to `tock` and" in tell(subject.function, verdicts(subject)[0].witness)


def test_no_action_reorders_the_calls_that_may_end_a_loop():
    nest = f"{EACH} for (int k = 0; k < 64; k++) guarded(a + (k * m + i) * n, n);"
    source = kernel(f"{nest} {EACH} guarded(a + i * n, n); {EACH} aborting(a + i * n, n);")
    for action in ("parallelise", "vectorise", "interchange", "fuse"):
        assert not source.offers(action, list(Safety)), action


def test_what_a_call_surely_stores_is_no_race_if_it_may_hold_a_lock():
    source = kernel(f"\n#pragma omp parallel for\n{EACH} tock(s);")
    assert not source.findings("data-race")
