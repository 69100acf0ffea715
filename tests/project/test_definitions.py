"""A call gets a summary only from the one definition that it is sure to reach."""

import os

import pytest

from fuselens.workspace.index import imports, library
from tests.support.projects import database

CALLER = """\
void scale(float *row, int n);
void rows(float *a, int m, int n) { for (int i = 0; i < m; i++) scale(a + i * n, n); }
"""
BODY = "{ for (int j = 0; j < n; j++) row[j] *= 2; }\n"
SCALE = f"void scale(float *row, int n) {BODY}"
PLAIN = {"a.c": CALLER, "b.c": SCALE}
HIDDEN, EXPORTED = (f'__attribute__((visibility("{kind}"))) {SCALE}' for kind in ("hidden", "default"))
VARIANTS = f"#if defined(SMALL)\n{SCALE}#elif defined(FAST)\n{SCALE.replace('[j]', '[n]')}#endif\n"
NEON = "#ifdef __ARM_NEON\nstatic inline void scale(float *r, int n) { r[n]++; }\n#endif\n"
WRAPPER = "void inner(float *, int);\nvoid scale(float *row, int n) { inner(row, n); }\n"

KNOWN = {
    "plain": {},
    "crlf and a byte-order mark": {"b.c": "\ufeff/* é */\r\n" + SCALE.replace("\n", "\r\n")},
    "a static of its name": {"c.c": f"static {SCALE}"},
    "a prototype, a call and a comment": {"c.c": CALLER.replace("rows", "more") + f"/* {SCALE} */"},
    "a syntax error elsewhere": {"c.c": "void other(void) { for (;; }\n", "b.c": SCALE + "void more(void) { x = ; }\n"},
    "an old-style definition": {"b.c": f"void scale(row, n) float *row; int n; {BODY}"},
    "a macro names it": {"b.c": f"#define NAME(x) sc##x\nvoid NAME(ale)(float *row, int n) {BODY}"},
    "a method of its name": {"c.cpp": f"void Image::scale(float *row, int n) {BODY}"},
    "a link to its file": {"c.c": ("link", "b.c")},
    "a rival that the database leaves out": {"c.c": SCALE} | database({"a.c": "", "b.c": ""}),
    "hidden by a flag": database({"a.c": "", "b.c": "-fPIC -fvisibility=hidden"}),
    "hidden by an attribute": {"b.c": HIDDEN} | database({"a.c": "", "b.c": "-fPIC"}),
    "an executable": database({"a.c": "-fPIE", "b.c": "-fPIE"}),
    "variants that the database decides": {"b.c": VARIANTS} | database({"a.c": "", "b.c": "-DSMALL"}),
    "a variant for another machine": {"a.c": NEON + CALLER} | database({"a.c": "", "b.c": ""}),
    "a weak neighbour": {"b.c": f"#ifdef __ICCARM__\n__weak\n#endif\nvoid hook(void) {{}}\n{SCALE}"},
    "builds that agree": database({"a.c": "", "b.c": ["", "-DNDEBUG"]}),
}
UNKNOWN = {
    "no definition": {"b.c": ""},
    "a static one": {"b.c": f"static {SCALE}"},
    "another program": {"tools/c.c": SCALE},
    "variants": {"b.c": f"#ifdef FAST\n{SCALE}#else\n{SCALE}#endif\n"},
    "variants that builds choose differently": {"b.c": VARIANTS} | database({"a.c": "", "b.c": ["-DSMALL", "-DFAST"]}),
    "variants that a missing header may choose": {
        "b.c": '#include "config.h"\n' + VARIANTS.replace("defined(S", "!defined(S")
    }
    | database({"a.c": "", "b.c": ""}),
    "variants, and a caller that is not built": {"b.c": VARIANTS} | database({"b.c": "-DSMALL"}),
    "a static variant in the caller's header": {"a.h": NEON, "a.c": '#include "a.h"\n' + CALLER},
    "a static variant further down": {
        "b.c": NEON.replace("scale", "inner") + WRAPPER,
        "c.c": SCALE.replace("scale", "inner"),
    },
    "an inactive rival": {"c.c": f"#ifdef ARM\n{SCALE}#endif\n"},
    "under an option": {"b.c": f"#include <math.h>\n#ifndef HAVE_SCALE\n{SCALE}#endif\n"},
    "a rival that may not be static": {"c.c": f"#ifndef TEST\nstatic\n#endif\n{SCALE}"},
    "a rival with a syntax error": {"c.c": "void scale(float *row, int n) { for (;; \n"},
    "a rival with a broken head": {"c.c": "void scale(float *row, int n {\n}\n"},
    "a rival in parentheses": {"c.c": f"void (scale)(float *row, int n) {BODY}"},
    "a rival in UTF-16": {"c.c": SCALE.encode("utf-16")},
    "a rival in a header": {"c.h": SCALE},
    "a rival in C++": {"c.cpp": f'extern "C" {{\n{SCALE}}}\n'},
    "a rival with a trailing result": {"c.cpp": f'extern "C" auto scale(float *row, int n) -> void {BODY}'},
    "a rival in a file of any name": {"c.c": '#include "kernels.tpl"\n', "kernels.tpl": SCALE},
    "a rival in assembly": {"c.S": ".globl _scale\n_scale: ret\n"},
    "a rival from a macro": {
        "m.h": "#define MAKE(x) void sc##x(float *r, int n) {}\n",
        "c.c": '#include "m.h"\nMAKE(ale)',
    },
    "a rival from a template": {
        "t.h": "void NAME(float *r, int n) {}\n",
        "c.c": '#define NAME scale\n#include "t.h"\n',
    },
    "a renamed rival": {"c.c": "#define slow scale\nvoid slow(float *row, int n) {}\n"},
    "an alias": {"c.c": 'void f(float *r, int n) {}\nvoid scale(float *, int) __attribute__((alias("f")));\n'},
    "a label": {"c.c": 'void f(float *r, int n) __asm__("scale");\nvoid f(float *r, int n) {}\n'},
    "a label on the definition": {"b.c": f'void scale(float *, int) asm("other");\n{SCALE}'},
    "a label on the prototype": {"a.c": CALLER.replace("n);", 'n) asm("other");', 1)},
    "a syntax error in it": {"b.c": SCALE.replace("*= 2", "*=")},
    "weak": {"b.c": f"__attribute__((weak)) {SCALE}"},
    "weak by a macro that is not in sight": {"b.c": f"__weak {SCALE}"},
    "weak by a pragma": {"b.c": f"#pragma weak scale\n{SCALE}"},
    "weak for some compilers": {"b.c": f"#ifdef __ARMCC_VERSION\n__attribute__((weak))\n#endif\n{SCALE}"},
    "a weak pragma for some compilers": {"b.c": f"{SCALE}#ifdef __ICCARM__\n#pragma weak scale\n#endif\n"},
    "wrapped": {"c.c": "void __wrap_scale(float *row, int n) {}\n"},
    "wrapped by a flag": database({"a.c": "-Wl,--wrap=scale", "b.c": ""}),
    "a mock": {"b.c": "", "tests/b.c": SCALE},
    "a stub": {"b.c": "", "dsp_stubs.c": SCALE},
    "included": {"c.c": '#define row other\n#include "b.c"\n'},
    "a static of the includer": {"c.c": 'static void scale(float *r, int n) {}\n#include "a.c"\n'},
    "in a shared library": database({"a.c": "", "b.c": "-fPIC"}),
    "exported": {"b.c": EXPORTED} | database({"a.c": "", "b.c": "-fPIC -fvisibility=hidden"}),
    "another machine": database({"a.c": "", "b.c": "-m32"}),
    "types that may alias": database({"a.c": "-O2", "b.c": "-O2 -fno-strict-aliasing"}),
    "builds that differ": {"b.c": SCALE.replace("[j]", "[AT]")} | database({"a.c": "", "b.c": ["-DAT=j", "-DAT=n"]}),
    "another element": {"b.c": SCALE.replace("float", "double")},
    "another count": {"b.c": SCALE.replace("int n", "long n")},
    "no prototype": {"a.c": CALLER.replace("(float *row, int n);", "();")},
    "no declaration": {"a.c": CALLER.partition("\n")[2]},
    "a name of the library": {name: text.replace("scale", "remainder") for name, text in PLAIN.items()},
}


@pytest.mark.parametrize("case", KNOWN)
def test_one_sure_definition_is_followed(project, tmp_path, case):
    files = PLAIN | KNOWN[case]
    for name in [name for name, text in files.items() if isinstance(text, tuple)]:
        (tmp_path / name).symlink_to(files.pop(name)[1])
    assert project(files).verdicts() == ["parallel"]


@pytest.mark.parametrize("case", UNKNOWN)
def test_any_doubt_leaves_the_call_unknown(project, case):
    assert project(PLAIN | UNKNOWN[case]).verdicts() == ["unknown"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("no definition", "`scale` is not followed, because no source of the project defines it."),
        ("another program", "both `b.c` and `tools/c.c` may define it"),
        ("variants", "no compilation database says which is built"),
        ("weak", "its definition in `b.c` is weak"),
        ("builds that differ", "differs by build"),
        ("another element", "`b.c` and its callers differ on a declaration"),
        ("a static variant further down", "`inner`, which it leads to, is not followed, because a branch of"),
    ],
)
def test_the_hover_says_why_a_call_is_not_followed(project, case, cause):
    assert cause in project(PLAIN | UNKNOWN[case]).hover("a.c", "for (int i")


def test_no_safe_fusion_rests_on_one_variant(project):
    loops = "for (int i = 0; i < 60; i++) scale(a + i, 1);\nfor (int i = 0; i < 60; i++) a[i] += 1;\n"
    caller = f"void scale(float *row, int n);\nvoid rows(float *a) {{\n{loops}}}\n"
    opened = project({"a.c": caller, "b.c": SCALE} | database({"a.c": "", "b.c": "-DSMALL"}))
    assert "fuse" in [one.action.name for one in opened.safe_offers()]
    opened.change({"b.c": VARIANTS})
    assert "fuse" not in [one.action.name for one in opened.safe_offers()]


def test_one_variant_does_not_make_an_allocator(project):
    loop = "for (int i = 0; i < 60; i++) p[i + 1] = q[i];"
    caller = f"float *get(void);\nvoid rows(void) {{ float *p = get(), *q = get(); {loop} }}\n"
    heap = "#include <stdlib.h>\nfloat *get(void) { return malloc(400); }\n"
    opened = project({"a.c": caller, "b.c": heap} | database({"a.c": "", "b.c": ""}))
    assert opened.verdicts() == ["parallel"]
    opened.change({"b.c": f"#ifdef POOL\nfloat pool[100];\nfloat *get(void) {{ return pool; }}\n#else\n{heap}#endif\n"})
    assert opened.verdicts() == ["parallel if"]


def test_a_test_may_call_its_own_mock(project):
    assert project({"tests/a.c": CALLER, "tests/mock.c": SCALE}).verdicts("tests/a.c") == ["parallel"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any file")
def test_a_file_that_cannot_be_read_may_define_anything(project, tmp_path):
    opened = project(PLAIN | {"c.c": ""})
    (tmp_path / "c.c").chmod(0)
    assert opened.verdicts() == ["unknown"]


@pytest.mark.parametrize(
    ("module", "limit"),
    [(library, "MAX_FILES"), (library, "MAX_BYTES"), (library, "MAX_RECORDED_BYTES"), (imports, "MAX_DEPTH")],
)
def test_past_a_limit_the_call_is_unknown(project, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 0)
    assert project(PLAIN).verdicts() == ["unknown"]


def test_only_the_files_that_a_call_reaches_are_read_in_full(project, monkeypatch):
    read, run = [], library.ReadRecord.run
    monkeypatch.setattr(library.ReadRecord, "run", lambda job: read.append(job.path.name) or run(job))
    other = "#define EACH(i) for (int i = 0; i < 4; i++)\nvoid other(int *x) {\n  EACH(i) { x[i] = 0; }\n}\n"
    assert project(PLAIN | {"c.c": other}).verdicts() == ["parallel"]
    assert read == ["b.c"]


def test_callees_come_with_their_places(project, tmp_path):
    helper = f"static void twice(float *row, int n) {BODY}"
    callees = project({"a.c": CALLER, "b.c": helper + "void scale(float *row, int n) { twice(row, n); }"}).callees()
    assert {name: one.site for name, one in callees.items()} == {
        "scale": (tmp_path / "b.c", len(helper), 2),
        "twice@b.c": (tmp_path / "b.c", 0, 1),
    }
    assert "twice@b.c" in [symbol.name for symbol in callees["scale"].unit.lower().symbols]
