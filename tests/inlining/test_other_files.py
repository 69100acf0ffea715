"""Stages that headers and other files of the project define."""

import subprocess
import sys

import pytest

from fuselens.transform.offer import Safety
from tests.inlining.cases import in_project, inlining, text_after
from tests.support.projects import output_of_folder, write

HEADER = """typedef struct { float gain; } Amp;
static inline float clip(float v) { return v > 9 ? 9 : v; }
extern float floor_level;
void amplify(const Amp *amp, float *out, const float *in, int n);
void root(float *out, const float *in, int n);
"""
AMPLIFY = """#include "dsp.h"
float floor_level = 0.5f;
void amplify(const Amp *amp, float *out, const float *in, int n) {
    for (int i = 0; i < n; i++)
        out[i] = clip(in[i]) / amp->gain + floor_level;
}
"""
ROOT = """#include <math.h>
#include "dsp.h"
static void magnitude(float *out, const float *in, int n) {
\tfor (int i = 0; i < n; i++) {
\t\tout[i] = sqrtf(fabsf(in[i]));
\t}
}
void root(float *out, const float *in, int n) { magnitude(out, in, n); }
"""
MAIN = """#include "dsp.h"
void run(const Amp *restrict amp, float *restrict y, const float *restrict x, int n) {
  float t[512];
  amplify(amp, t, x, n);
  root(y, t, n);
}
"""
DRIVER = """#include <stdio.h>
#include "dsp.h"
void run(const Amp *restrict amp, float *restrict y, const float *restrict x, int n);
int main(void) {
  float x[4] = {1, -7, 20, 3}, y[4];
  run(&(Amp){3}, y, x, 4);
  return printf("%a %a %a %a", y[0], y[1], y[2], y[3]) < 0;
}
"""
FILES = {"dsp.h": HEADER, "amplify.c": AMPLIFY, "root.c": ROOT, "main.c": MAIN}
FUSED = """#include "dsp.h"
#include <math.h>
void run(const Amp *restrict amp, float *restrict y, const float *restrict x, int n) {
  /* inlined and fused: amplify, root, magnitude */
  for (int i = 0; i < n; i++) {
    float t = clip(x[i]) / amp->gain + floor_level;
    y[i] = sqrtf(fabsf(t));
  }
}
"""


def test_an_edit_of_a_stage_in_another_file_reaches_the_caller(tmp_path):
    source = in_project(tmp_path, FILES)
    assert text_after(source, inlining(source)[0]) == FUSED
    source.project.change({"root.c": ROOT.replace("sqrtf(fabsf(in[i]))", "sqrtf(fabsf(in[i] + 2))")})
    assert "sqrtf(fabsf(t + 2))" in text_after(source, inlining(source)[0])
    source.project.change({"root.c": ROOT.replace("sqrtf(fabsf(in[i]))", "sqrtf(fabsf(in[i] + __LINE__))")})
    assert any("`__LINE__`" in refusal for refusal in source.refusals())


BOOL = "#include <stdbool.h>"
ASSERTING = "#include <assert.h>\n" + AMPLIFY.replace("    for", "    assert(n > 3);\n    for")
PAIR = "struct pair { char c; int v; };"


def above(line):
    return {"main.c": f"{line}\n{MAIN}"}


def amplify(before, value):
    return {
        "amplify.c": AMPLIFY.replace("void amplify", f"{before}\nvoid amplify").replace("floor_level;", f"{value};")
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (amplify("static float bias;", "bias"), "`bias` is private to the callee's file"),
        (amplify("static float half(float v) { return v / 3; }", "half(in[i])"), "`half` is private"),
        (amplify("float bias;", "bias"), "`bias` is not declared at the caller"),
        (amplify("#define BIAS 2", "BIAS"), "the macro `BIAS` is not defined at the caller"),
        (amplify("typedef short cell;", "(cell)n"), "does not define `cell` as the callee's does"),
        (amplify("enum { K = 2 };", "K") | {"main.c": "enum { K = 3 };\n" + MAIN}, "does not define `K`"),
        (amplify("#include <stdint.h>", "(int8_t)n") | {"main.c": "typedef int int8_t;\n" + MAIN}, "something else"),
        ({"main.c": "static int y1, exp;\n" + MAIN}, "needs `<math.h>`"),
        ({"main.c": "static float gamma;\n" + MAIN}, "declares its own `gamma`"),
        ({"main.c": "#ifndef M_PI\n#define M_PI 3.14f\n#endif\n" + MAIN}, "declares its own `M_PI`"),
        (amplify(BOOL, "true") | above("union cell { int bool; float real; };"), "would affect `bool`"),
        (amplify(BOOL, "true") | {"main.c": f'{MAIN}#include "a.h"\n', "a.h": "int f(int false);"}, "affect `false`"),
        (amplify("#include <limits.h>", "INT_MAX") | above("int a;\n#ifdef LONG_MAX\n#endif"), "affect `LONG_MAX`"),
        (above("int a;\n#define _GNU_SOURCE\n#include <sched.h>"), "would affect `_GNU_SOURCE`"),
        (above("#define double float"), "would affect `double`"),
        ({"amplify.c": f"#ifdef FAST\n#define NDEBUG\n#endif\n{ASSERTING}"}, "turns `assert` off"),
        ({"dsp.h": HEADER.replace("return v >", "static int calls; return v + calls >")}, "`clip` is private"),
        (amplify("#pragma STDC FP_CONTRACT OFF", "1"), "other options"),
        (amplify("#ifdef LOUD\n#define K 9\n#else\n#define K 2\n#endif", "K") | above("#define K 2"), "one of the two"),
        (amplify("#define _USE_MATH_DEFINES\n#include <math.h>", "M_PI") | above("#define _POSIX_SOURCE"), "`M_PI`"),
        (amplify("#include <assert.h>", "(assert(n), 1)") | above("#define NDEBUG"), "the macro `assert`"),
        (
            amplify(f"#pragma pack(1)\n{PAIR}", "sizeof(struct pair)") | above(f"#pragma pack(2)\n{PAIR}"),
            "may lay out `pair` otherwise",
        ),
        ({"amplify.c": AMPLIFY.replace("floor_level;", "1; /* \xe9 */").encode("latin-1")}, "not in UTF-8"),
        (
            {
                "dsp.h": HEADER.replace("static inline", "#ifndef OWN\nstatic inline").replace(
                    "extern", "#endif\nextern"
                ),
                "amplify.c": "#define OWN\nstatic float clip(float v) { return -v; }\n" + AMPLIFY,
                "root.c": ROOT.replace("fabsf(", "clip("),
            },
            "`clip` is private to the callee's file",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stage_that_uses_what_the_caller_cannot_name_is_refused(tmp_path, changes, cause):
    source = in_project(tmp_path, FILES | changes)
    assert not inlining(source, list(Safety))
    assert any(cause in refusal for refusal in source.refusals()), source.refusals()


def test_a_header_that_gives_only_size_t_does_not_stand_for_stddef(tmp_path):
    changes = amplify("#include <stddef.h>", "(ptrdiff_t)n") | {"main.c": "#include <stdio.h>\n" + MAIN}
    source = in_project(tmp_path, FILES | changes)
    assert "#include <stddef.h>" in text_after(source, inlining(source)[0])


def test_the_headers_of_standard_macros_are_added(tmp_path):
    headers = "".join(f"#include <{name}.h>\n" for name in ("assert", "float", "limits", "math", "stdbool", "stddef"))
    stage = amplify(headers, "M_PI * true + FLT_MIN * SHRT_MAX")["amplify.c"]
    stage = stage.replace("    for", "    assert(amp != NULL);\n    for")
    source = in_project(tmp_path, FILES | {"amplify.c": stage, "driver.c": DRIVER})
    expected = output_of_folder(tmp_path)
    write(tmp_path, {"main.c": text_after(source, inlining(source)[0])})
    assert output_of_folder(tmp_path) == expected


def test_a_header_is_not_added_if_its_macro_would_replace_a_variable(tmp_path):
    source = in_project(tmp_path, FILES | {"main.c": MAIN + "float turn(void) { return 6.28f; /* two M_PI */ }\n"})
    assert inlining(source)
    source = source.changed(source.text.replace("return 6.28f;", "const float M_PI = 3.14f; return 2 * M_PI;"))
    assert not inlining(source, list(Safety))
    assert any("would affect `M_PI`" in refusal for refusal in source.refusals())


def test_a_comment_may_name_a_macro_whose_header_is_added(tmp_path):
    main = MAIN.replace("[512];", "[512]; /* never NULL */")
    source = in_project(tmp_path, FILES | amplify("#include <stddef.h>", "(amp != NULL)") | {"main.c": main})
    assert "#include <stddef.h>" in text_after(source, inlining(source)[0])


def test_a_packed_struct_that_no_stage_uses_does_not_matter(tmp_path):
    main = f"#pragma pack(1)\n{PAIR}\n#pragma pack()\n" + MAIN.replace("amplify(amp, ", "root(")
    assert inlining(in_project(tmp_path, FILES | {"main.c": main}))


def test_a_macro_that_only_some_builds_of_math_h_have_needs_its_stand_in(tmp_path):
    stage = amplify("#include <math.h>\n#ifndef M_PI\n#define M_PI 3.14\n#endif", "M_PI")
    source = in_project(tmp_path, FILES | stage | above("#include <math.h>"), "-O2 -std=c99")
    assert any("may not define `M_PI`" in refusal for refusal in source.refusals())


def test_two_files_may_each_have_a_private_stage_of_one_name(tmp_path):
    other = ROOT.replace("root", "offset").replace("sqrtf(fabsf(in[i]))", "in[i] + BIAS")
    header = HEADER + "#define BIAS 2\nvoid offset(float *out, const float *in, int n);\n"
    main = MAIN.replace("amplify(amp, ", "offset(")
    source = in_project(tmp_path, FILES | {"dsp.h": header, "offset.c": other, "main.c": main})
    assert "float t = x[i] + BIAS;" in text_after(source, inlining(source)[0])


@pytest.mark.parametrize("flag", ["-fwrapv", "-ffinite-math-only", "-fsingle-precision-constant"])
def test_a_stage_that_is_compiled_with_other_flags_is_refused(tmp_path, flag):
    source = in_project(tmp_path, FILES, {"main.c": "-O2", "root.c": "-O2", "amplify.c": f"-O2 {flag}"})
    assert not inlining(source, list(Safety))
    assert any("compiled with other flags" in refusal for refusal in source.refusals())


def test_optimise_fuses_across_calls_once_and_fix_does_not(tmp_path):
    twice = "static void twice(int *o, const int *x, int n) { for (int i = 0; i < n; i++) o[i] = 2 * x[i]; }\n"
    user = "void {}(int *restrict y, int *restrict x, int n) {{ int t[99]; twice(t, x, n); twice(y, t, n); }}\n"
    files = FILES | {"driver.c": DRIVER, "users.c": twice + user.format("one") + user.format("other")}
    write(tmp_path, files | {"fuselens.toml": 'target = "x86_64-linux-gnu"\n'})
    expected = output_of_folder(tmp_path)

    def after(command):
        subprocess.run([sys.executable, "-m", "fuselens", command, "-j1", tmp_path], check=True, capture_output=True)
        return {name: (tmp_path / name).read_text() for name in files}

    assert after("fix") == files
    optimised = after("optimise")
    assert [name for name in files if optimised[name] != files[name]] == ["main.c", "users.c"]
    assert "twice(" not in optimised["users.c"]
    assert output_of_folder(tmp_path) == expected
    assert after("optimise") == optimised
