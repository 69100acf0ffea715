"""Names, types and traits across files."""

import pytest

from fuselens.analysis.program import digest
from fuselens.transform.offer import Safety
from fuselens.workspace.linking import Linker
from tests.support.analyse import Source
from tests.support.projects import database, run

LOOP = "void f(int i);\nvoid g(void) { for (int i = 0; i < 60; i++) { t[i] = 1; f(i); } }\n"
NEXT = "void f(int i) { t[i + 1] += 2; }\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("extern float t[];", "float t[64];", "carried"),
        ("static float t[64];", "static float t[64];", "parallel"),
        ("static float t[64];", "float t[64];", "parallel"),
        ("float t[64];", "static float t[64];", "parallel"),
        ("extern float t[];", "double t[64];", "unknown"),
        ("float t[64];", 'extern float u[64] __attribute__((alias("t")));\n#define t u', "unknown"),
    ],
)
def test_objects_of_one_name(project, ours, theirs, expected):
    assert project({"a.c": f"{ours}\n{LOOP}", "b.c": f"{theirs}\n{NEXT}"}).verdicts() == [expected]


def test_a_static_of_another_file_is_named_with_it(project):
    files = {"a.c": f"static int n; float t[64];\n{LOOP}", "b.c": "static int n;\nvoid f(int i) { n = n * 3 + i; }"}
    (loop,) = project(files).loops()
    assert loop["verdict"] == "carried" and "n@b.c" in loop["witness"]["text"]


@pytest.mark.parametrize("linkage", ["static", ""])
def test_functions_of_one_name(project, linkage):
    ours = "static void h(int i) {}\nstatic float t[64];\nvoid k(void) { h(1); }\n" + LOOP
    theirs = f"int total;\n{linkage} void h(int i) {{ total = total * 3 + i; }}\nvoid f(int i) {{ h(i); }}"
    assert project({"a.c": ours, "b.c": theirs}).verdicts() == ["carried"]


def test_a_callee_that_calls_back_reaches_the_statics(project):
    ours = "static float t[64];\nvoid back(int i) { t[0] += t[i]; }\n" + LOOP
    theirs = "void back(int);\nvoid f(int i) { back(i); }"
    opened = project({"a.c": ours, "b.c": theirs})
    assert opened.verdicts() in (["carried"], ["unknown"])
    opened.open("a.c", ours.replace("t[0] += t[i];", ""))
    assert opened.verdicts() == ["parallel"]
    opened.open("a.c", ours.replace("t[0] += t[i];", "").replace("void back", "__attribute__((weak)) void back"))
    assert opened.verdicts() == ["unknown"]


def test_recursion_through_another_file(project):
    files = {"a.c": f"float t[64];\n{LOOP}", "b.c": "void g(void);\nvoid f(int i) { if (i > 70) g(); }"}
    opened = project(files)
    assert opened.revision("a.c").functions[0].inputs.context.recursive
    assert opened.verdicts() != ["parallel"]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("int w, h; float *p;", "int w, h; float *p;", "parallel if"),
        ("int w, h; float *p;", "int h, w; float *p;", "unknown"),
        ("char name[N]; int w, h; float *p;", "char name[8]; int w, h; float *p;", "parallel if"),
        ("char name[N]; int w, h; float *p;", "char name[4]; int w, h; float *p;", "unknown"),
        ("struct { int a; } *q; int w, h; float *p;", "struct { long a; } *q; int w, h; float *p;", "unknown"),
    ],
)
def test_layouts_must_agree(project, ours, theirs, expected):
    head = "void clear(struct image *m, int y)"
    caller = "void g(struct image *m, int n) { for (int y = 0; y < n; y++) clear(m, y); }"
    callee = "{ for (int x = 0; x < m->h; x++) m->p[y * m->w + x] = 0; }"
    files = {
        "a.c": f"#define N 8\nstruct image {{ {ours} }};\n{head};\n{caller}",
        "b.c": f"struct image {{ {theirs} }};\n{head} {callee}",
    }
    assert project(files).verdicts() == [expected]


@pytest.mark.parametrize("tag", ["cell", ""])
@pytest.mark.parametrize("flag", ["-fpack-struct", "-fpack-struct=2"])
def test_structs_must_be_packed_alike(project, tag, flag):
    head = f"typedef struct {tag} {{ char c; float v; }} cell;\nvoid f(cell *p)"
    files = {"a.c": head + ";\nvoid g(cell *a) { for (int i = 0; i < 9; i++) f(a + i); }", "b.c": head + "{ p->v++; }"}
    assert project(files | database({"a.c": flag, "b.c": ""})).verdicts() == ["unknown"]
    assert project(database({"a.c": flag, "b.c": flag})).verdicts() == ["parallel"]


def test_a_size_macro_of_one_name_keeps_each_files_value(project):
    ours = "#define N 4\nvoid f(float *r);\nvoid g(float *a) { for (int i = 0; i < 9; i++) f(a + i * N); }"
    theirs = "#define N 8\nvoid f(float *r) { for (int j = 0; j < N; j++) r[j]++; }"
    assert project({"a.c": ours, "b.c": theirs}).verdicts() != ["parallel"]
    assert project({"b.c": theirs.replace("8", "4")}).verdicts() == ["parallel"]


def test_a_prototypes_promise_outweighs_a_vague_body(project):
    ours = "int f(int) __attribute__((const));\nvoid g(int *a) { for (int i = 0; i < 9; i++) a[i] = f(i); }"
    assert project({"a.c": ours, "b.c": "int h(int);\nint f(int i) { return h(i); }"}).verdicts() == ["parallel"]


def test_known_callers_prove_nothing_about_an_external_function(project):
    ours = "void copy(float *x, float *y) { for (int i = 0; i < 9; i++) y[i] = x[i]; }"
    theirs = "void copy(float *, float *);\nfloat p[9], q[9];\nint main(void) { copy(p, q); }"
    assert project({"a.c": ours, "b.c": theirs}).verdicts() == ["parallel if"]


def test_a_callee_may_rest_on_the_guesses_of_its_caller():
    text = """
    #include "missing.h"
    #ifdef FIXED
    typedef short sample;
    #else
    typedef float sample;
    #endif
    static void halve(sample *x, int i) { x[i] /= 2; }
    void kernel(sample *x) { for (int i = 0; i < 9; i++) halve(x, i); }
    void sure(void *x) { for (int i = 0; i < 9; i++) halve(x, i); }
    """
    source = Source(text.replace("void sure(void *x) { for (int i = 0; i < 9; i++) halve(x, i); }", ""))
    assert [one.title for one in source.offers("parallelise", [Safety.ASSUMING]) if "FIXED" in one.title]
    assert not source.offers("parallelise")
    assert not Source(text).offers("parallelise", function="sure")


KERNEL = "void g(float *restrict x, int n) { for (int i = 0; i < n; i++) x[i] *= 3; }\n"
MAIN = "int main(void) { return 0; }\n"
FLUSH = {"ftz.h": "#define FLUSH() _MM_SET_FLUSH_ZERO_MODE(1)\nstatic inline void start(void) { FLUSH(); }\n"}


@pytest.mark.parametrize(
    ("files", "assumption"),
    [
        ({"b.c": "int main(void) { return fork(); }"}, "fork"),
        ({"b.cpp": "void setup() { std::fesetround(FE_UPWARD); }"}, "rounding mode"),
        ({"b.c": "int failed(void) { return fetestexcept(FE_INVALID); }"}, "flags"),
        (FLUSH | {"b.c": '#include "ftz.h"\nvoid setup(void) { start(); }'}, "rounding mode"),
        (FLUSH | {"b.c": '#include "ftz.h"\n'}, None),
        ({"b.c": 'int daemon; /* fork() */ char *s = "fork()";'}, None),
        ({"a.c": KERNEL + MAIN, "b.c": "int main(void) { return fork(); }"}, None),
    ],
)
def test_what_other_files_do_to_threads(project, files, assumption):
    (action,) = [one.action for one in project({"a.c": KERNEL} | files).offers() if one.action.name == "parallelise"]
    assert (action.safety is Safety.ASSUMING) == bool(assumption)
    assert (assumption or "") in action.title


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return rand() % i;", "carried"),
        ('if (i) puts("a"); else puts("b"); return unseen();', "carried"),
        ("if (i > 70) return 0; return rand();", "unknown"),
        ("return i > 70 && rand();", "unknown"),
        ("static int spare; if (spare) { spare = 0; return 1; } spare = rand() % 2 + 1; return 0;", "carried"),
        ("static int seen; if (rand_r(0) > seen) return 1; seen = 1; return 0;", "unknown"),
        ('puts("a"); exit(1);', "carried"),
    ],
)
def test_a_callee_that_surely_uses_the_librarys_state_carries_its_loop(project, body, expected):
    ours = "int f(int);\nvoid g(int *restrict a) { for (int i = 1; i < 60; i++) a[i] = f(i); }"
    theirs = f"int unseen(void);\nstatic int h(int i) {{ {body} }}\nint f(int i) {{ return h(i); }}"
    assert project({"a.c": ours, "b.c": theirs}).verdicts() == [expected]


def test_another_file_reads_errno(project):
    ours = """
    #include <math.h>
    void report(void);
    void g(double *restrict a) { for (int i = 0; i < 60; i++) a[i] = log(a[i]); report(); }
    """
    opened = project({"a.c": ours, "b.c": "void report(void) {}"})
    assert opened.verdicts() == ["parallel"]
    opened.change({"b.c": '#include <stdio.h>\nvoid unseen(void);\nvoid report(void) { perror("g"); unseen(); }'})
    assert opened.verdicts() == ["unknown"]
    helper = '#include <stdio.h>\nvoid unseen(void);\nstatic void say(void) { perror("g"); unseen(); }\n'
    opened.change({"b.c": helper + "void report(void) { say(); }"})
    assert opened.verdicts() == ["unknown"]


def test_a_function_without_a_digest_may_use_what_its_macros_name(project):
    text = "static float t[64];\n#define KEEP (kept = t)\nfloat *kept;\n" + "void keep(void) { KEEP; }\n"
    revision = project({"a.c": text + "void g(void) { t[0] = 1; }"}).revision("a.c")
    units = [unit for _, unit in revision.outline.units]
    contexts = run(Linker().contexts(revision.outline, units, [None, digest(units[1].lower(), is_called=False)]))
    assert "t" not in contexts["g"].unaddressed | contexts["g"].private
