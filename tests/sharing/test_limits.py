"""Loops that look like work areas or reductions and are none, and what OpenMP cannot express."""

import pytest

from fuselens.analysis.verdicts import verdicts
from fuselens.render.verdicts import sentence
from tests.sharing.cases import EACH, EIGHT, INNER, loop_of, offers_at, source
from tests.support.analyse import Source
from tests.support.verdicts import label

FILL, USE = f"{INNER} w[k] = A[i][k];", f"{INNER} B[i][k] = w[k];"
W = "int w[9] = {0};"


@pytest.mark.parametrize(
    "body",
    [
        f"{W} {EACH} {{ {USE} {FILL} }}",
        f"{W} {EACH} {{ if (f[i] > 1) {FILL} {USE} }}",
        f"{W} {EACH} {{ {INNER} if (f[k] > i) w[k] = i; {USE} }}",
        f"{W} {EACH} {{ {INNER} {{ if (A[i][k]) break; w[k] = i; }} {USE} }}",
        f"{W} {EACH} {{ {INNER} {{ if (f[k] > i) continue; w[k] = i; }} {USE} }}",
        f"{W} {EACH} {{ {INNER} if (f[k] > i) {{ w[k + 1] = i; B[i][k] = w[k]; }} }}",
        f"{W} {EACH} {{ {INNER} {{ w[k] = i; B[i][k] = w[k + 1]; }} }}",
        f"{W} {EACH} {{ for (int k = 0; k < u[i]; k++) w[k] = i; {USE} }}",
        f"{W} {EACH} {{ memset(w, i, 3); b[i] = w[0]; w[0] = i; }}",
        f"{W} {EACH} {{ if (a[i]) goto use; w[0] = i; use: b[i] = w[0]; }}",
        f"{W} {EACH} {{ switch (a[i]) {{ case 0: w[0] = i; case 1: b[i] = w[0]; }} }}",
        f"{W} {EACH} {{ if (f[i] > 1) w[0] = i; f[i] += 1; if (f[i] > 1) b[i] = w[0]; }}",
        f"{W} {EACH} {{ w[u[i]] = i; b[i] = w[u[i]]; }} total = w[1];",
        f"{W} {EACH} if (a[i]) {{ {FILL} {USE} }} total = w[1];",
        f"{W} {EACH} {{ if (a[i]) {{ {FILL} {USE} }} }} unknown(w);",
        f"static int w[8]; total = w[1]; {EACH} if (a[i]) {{ {FILL} {USE} }}",
        f"{W} for (int t = 0; t < 2; t++) {{ total += w[1]; {EACH} if (a[i]) {{ {FILL} {USE} }} }}",
        f"{W} again: total += w[1]; {EACH} if (a[i]) {{ {FILL} {USE} }} if (total < 9) goto again;",
        f"{W} {EACH} if (a[i]) {{ {FILL} {USE} }} if (d > 1) w[1] = 0; total = w[1];",
        f"{W} {EACH} if (a[i]) {{ {FILL} {USE} }} if (d > 1) w[1] = 0; d = f[0]; if (d > 1) total = w[1];",
        f"{W} for (int t = 0; t < 2; t++) {{ {EACH} if (a[i]) {{ {FILL} {USE} }} if (!t) w[1] = 0; }} total = w[1];",
        f"{W} {EACH} b[i] = older(w, i);",
        f"{W} {EACH} {{ rounds(w, i); b[i] = w[1]; }}",
        f"{EACH} {INNER} row[k] = A[i][k];",
        f"struct point w = {{0}}; {EACH} {{ w.x = i; points[i] = w; w.z[1] = i; }}",
        f"union {{ int all; char low; }} w = {{0}}; {EACH} {{ w.low = i; b[i] = w.all; w.all = a[i]; }}",
        f"int gain = 1; {EACH} {{ if (d > 1) gain = a[i]; b[i] = gain; d = f[i]; }}",
        f"int gain = 1; {EACH} {{ b[i] = gain; if (d > 1) gain = a[i]; }}",
        f"{EACH} {{ if (a[i]) flag = 1; if (b[i]) flag = 0; }}",
        f"int t = 0; {EACH} {{ switch (m) {{ case 0: if (a[i]) break; case 1: t = i; }} b[i] = t; }}",
        f"{EACH} if (flag && a[i]) flag = 1;  else b[i] = 0;",
        f"{EACH} if (!flag && ++a[i]) flag = 1;",
        f"{EACH} {{ if (a[i]) flag = 1; b[i] = flag; }}",
        f"{EACH} {{ if (a[i]) row[m] = 1; if (b[i]) row[n] = 2; }}",
        f"{EACH} if (a[i] < total) {{ total = a[i]; flag += i; }}",
        f"{EACH} if (a[i] < total) {{ total = b[i]; flag = i; }}",
        f"{EACH} if (a[i] < total) {{ total = a[i]; flag = i; b[i] = 0; }}",
        f"{EACH} if (a[i] < total) {{ flag = total; total = a[i]; }}",
        f"{EACH} if (f[i] < total) {{ total = f[i]; flag = i; }}",
        f"{EACH} if (a[i] < total) {{ total = a[i]; flag = i; }} else flag = 0;",
        f"{EACH} {{ int t = b[i]; if (a[i] * t < a[flag] * t) flag = i; }}",
        f"{EACH} if (a[i] - i < a[flag] - i) flag = i;",
        f"{EACH} {{ a[i] *= 2; if (a[i] < a[flag]) flag = i; }}",
        f"{EACH} {{ h[u[i]]++; b[i] = h[0]; }}",
        f"{EACH} {{ h[i & 7] += 1; h[u[i]] *= 3; }}",
    ],
)
def test_not_parallel(body):
    assert loop_of(source(body)).kind.value in ("carried", "unknown")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (f"int w[8]; {EACH} {{ {FILL} {USE} }}", "no iteration depends on another, once each has its own copy of `w`."),
        (f"unsigned *w = p; {EACH} {{ {FILL} {USE} }}", "Parallel if each iteration has its own `p`"),
        (f"int w[8]; {EACH} {{ {INNER} w[u[k]] = i; b[i] = w[0]; }}", "not known whether each iteration sets all"),
        (f"{EACH} if (a[i] < total) {{ total = a[i]; flag = i; }}", "accumulates in `total`, `flag`."),
        ("for (int i = 0; i < n; i += 4) for (int j = i; j < i + 4; j++) a[j] += 1;", "Parallel"),
    ],
)
def test_the_hover(body, said):
    before = source(body)
    assert said in sentence(before.subject().function, loop_of(before))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"int *w = malloc(32); {EACH} {{ {FILL} {USE} }} free(w);", "would copy only the pointer `w`"),
        (f"int all[8], *w = all; {EACH} {{ {FILL} {USE} }}", "`w` points into `all` itself"),
        (f"int w[8], *at[N]; {EACH} {{ {FILL} {USE} at[i] = w; }}", "its address is kept"),
        (f"{EACH} {{ {EIGHT} row[k] = i; b[i] = last_of_row(); }}", "`last_of_row` names `row` itself"),
        (f"{EACH} {{ static int w[8]; {FILL} {USE} }}", "share the static `w`"),
        (f"extern int w[]; {EACH} {{ {FILL} {USE} }}", "the size of `w` is not known"),
        (f"{EACH} if (u[i] > p[b[i]]) p[b[i]] = u[i];", "how many elements of `p`"),
        (f"struct {{ unsigned c : 3; }} w = {{0}}; {EACH} w.c += u[i]; total = w.c;", "bit-field"),
        (f"{EACH} {{ s->low = a[i]; s->total += s->low; }}", "its own `s->low`, and no clause can name a member"),
        (f"{EACH} *p = *p && a[i];", "into 0 or 1"),
    ],
)
def test_what_openmp_cannot_express_is_refused_with_its_cause(body, cause):
    before = source(body)
    assert not offers_at(before)
    assert any(cause in refusal for refusal in before.refusals("parallelise"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"{EACH} h[u[i]]++;", "one copy of an array"),
        (f"int w[2]; {EACH} {{ w[0] = w[1] = i; b[i] = w[i & 1]; }}", "one copy of `w`"),
        (f"int gain = 1; {EACH} {{ if (m) gain = a[i]; b[i] = gain; }}", "no `firstprivate`"),
        (f"{EACH} if (a[i] < total) {{ total = a[i]; flag = i; }}", "keeps `flag` with its extreme"),
    ],
)
def test_lanes_allow_less(body, cause):
    assert cause in source(body).refusals("vectorise")[0]


def test_a_value_that_the_next_run_of_the_loop_reads_is_copied_out():
    before = source(f"int gain = 1; while (m--) {EACH} {{ if (m) gain = a[i]; b[i] += gain; }}")
    assert "firstprivate(gain) lastprivate(gain)" in before.after(offers_at(before)[0]).text


def test_pseudocode_has_work_arrays_too():
    text = "for i = 1, n\n  for k = 1, m\n    w[k] = a[i, k]\n  end for\n  b[i] = w[m] + w[1]\nend for\noutput b\n"
    subject = Source(text, "case.pseudo").subject()
    assert label(subject.function, verdicts(subject)[0]) == "parallel"
