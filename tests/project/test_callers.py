"""The hover of a conditional verdict says what the known callers pass."""

import pytest

CALLEE = """\
float shared[64];
void add(float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] += x[i]; }
void rows(float *a, int n, int ld) {
  for (int r = 0; r < 9; r++)
    for (int j = 0; j < n; j++) a[r * ld + j] *= 2;
}
void mix(float *x) { for (int k = 0; k < 32; k++) x[k] += shared[k]; }
"""
HEAD = """\
#include <stdlib.h>
void add(float *, float *, int), rows(float *, int, int), mix(float *);
extern float shared[64]; static float p[99], q[99];
void run(float *u, float *v, int k) {
"""
LOOPS = {"add": "for (int i", "row": "for (int r", "mix": "for (int k"}


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ("add(p, q, k)", "keeps"),
        ("add(u, malloc(k), k)", "keeps"),
        ("add(u, u + k, k)", "keeps"),
        ("add(p, &p[50], 40)", "keeps"),
        ("add(p, p + 1, 40)", "does not keep this condition:"),
        ("add(u, u + 4, k)", "does not keep this condition, unless its sizes"),
        ("add(u, u, k)", "are the same array, though"),
        ("add(u, v, k)", "could not be checked"),
        ("rows(u, 8, 8)", "keeps"),
        ("rows(u, k, k + 1)", "keeps"),
        ("rows(u, 8, 4)", "does not keep this condition:"),
        ("rows(u, k, rand())", "could not be checked"),
        ("mix(p)", "keeps"),
        ("mix(shared + 1)", "does not keep this condition:"),
        ("mix(u)", "could not be checked"),
    ],
)
def test_one_call_in_another_file(project, tmp_path, call, told):
    hover = project({"a.c": CALLEE, "b.c": f"{HEAD}  {call};\n}}\n"}).hover("a.c", LOOPS[call[:3]])
    if told == "keeps":
        assert "The one known call keeps this condition. There may be callers out of sight" in hover
    else:
        assert told in hover and f"[`run` in b.c]({(tmp_path / 'b.c').as_uri()}#L5)" in hover


def test_calls_in_several_files_and_a_static_namesake(project):
    own = "void add(float *, float *, int);\nvoid first(float *w) { add(w, w + 1, 9); }\n"
    namesake = "static void add(float *x, float *y, int n) {}\nvoid other(float *w) { add(w, w, 9); }"
    files = {"a.c": own + CALLEE, "b.c": HEAD + "add(p, q, k); add(q, p, k); }", "c.c": namesake}
    hover = project(files).hover("a.c", LOOPS["add"])
    assert f"[`first`](offset:{own.index('add(w') - len(own) - CALLEE.index('void add')}) does not keep" in hover
    assert "Of 3 known calls, 2 are shown to keep the condition." in hover


def test_without_callers_or_a_condition(project):
    opened = project({"a.c": CALLEE})
    assert "No caller is known" in opened.hover("a.c", LOOPS["add"])
    assert "call" not in opened.hover("a.c", "for (int j")
