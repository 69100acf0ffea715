import gc
import os
import pickle
from pathlib import Path

import pytest

from fuselens import ir
from fuselens.frontend.c import CReader
from fuselens.frontend.outline import BuildFlags
from tests.support.c_reading import lower, read, summary, symbol

FILE = """#define N 4
#define SIZE (N * 2)
#define UNUSED 1
typedef float real;
struct box { real cells[SIZE]; };
int other;
static int helper(int x) { return x; }
void f(struct box *b) { b->cells[0] = helper(1); }
"""


def key(text):
    return read(text).units[-1][1].key


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("N 4", "N 5", True),
        ("float real", "double real", True),
        ("static int helper", "static long helper", True),
        ("UNUSED 1", "UNUSED 2", False),
        ("int other;", "long other;\n\n/* moved down */", False),
        ("return x;", "return -x;", False),
    ],
)
def test_a_key_follows_what_the_function_uses(old, new, changes):
    assert (key(FILE.replace(old, new)) != key(FILE)) == changes


def test_a_declaration_means_what_its_own_file_makes_of_it():
    """A reader starts from what the last file declares."""
    texts = [f"#define T {each}\nT shared;\nvoid f(void) {{ shared = 0; }}\n" for each in ("int", "float", "int")]
    types = [type(symbol(lower(text), "shared").type) for text in texts]
    assert types == [ir.IntType, ir.FloatType, ir.IntType]


def test_a_unit_survives_pickling():
    unit = read(FILE).units[-1][1]
    assert summary(pickle.loads(pickle.dumps(unit)).lower()) == summary(unit.lower())
    assert b"int other" not in pickle.dumps(unit)


def test_each_function_sees_the_macros_of_its_place():
    outline = read("#define K 1\nint f(void) { return K; }\n#undef K\n#define K 2\nint f(void) { return K; }")
    assert [symbol(unit.lower(), "K").value for _, unit in outline.units] == [1, 2]


def test_exposed():
    outline = read("""static int quiet, pointed, inactive, measured, generated, via_macro;
        int *table[] = {&pointed}; char copy[sizeof measured];
        #define VIA via_macro
        #define MAKE(name) int name(void) { return generated; }
        MAKE(made)
        #if 0
        inactive++; VIA;
        #endif
        static void own(void) { quiet++; }
        static void early(void) __attribute__((constructor));
        static void early(void) {}
        static void declared_static(void);
        void declared_static(void) {}
        void public(void) { own(); }""")
    assert outline.exposed == {"pointed", "inactive", "measured", "generated", "via_macro", "early", "public"}


@pytest.mark.parametrize(
    ("use", "exposed"),
    [
        ("REGISTER(handler);", True),
        ("REGISTER(handler)\nint other;", True),
        ('#include "absent.h"', True),
        ('#if 0\n#include "list.h"\n#endif', True),
        ('void *table[] = {\n#include "list.h"\n};', True),
        ('#include "plain.h"\n#include <math.h>', False),
    ],
)
def test_text_that_is_not_read_may_use_a_static_name(use, exposed, tmp_path):
    write(tmp_path, {"list.h": "0, handler,", "plain.h": "int other;"})
    outline = read(f"static void handler(void) {{}}\n{use}\n", path=tmp_path / "main.c")
    assert ("handler" in outline.exposed) == exposed


@pytest.mark.parametrize(
    ("before", "unused", "after"),
    [
        ("int k;\r\n  static float a[8];\r\nint m;", "a", "int k;\r\nint m;"),
        ("static float a[8]; // why\n", "a", "// why\n"),
        ("static float *a, b[2], c = 1;", "a", "static float b[2], c = 1;"),
        ("static float a, *b, c;", "b c", "static float a;"),
        ("static float a, *b, c;", "a c", "static float *b;"),
        ("static float a,\n  b;\nint k;", "a b", "int k;"),
    ],
)
def test_removal(before, unused, after):
    assert ir.apply_edits(before, read(before).file_edits([], unused.split(), "\n")) == after


@pytest.mark.parametrize(
    "text",
    [
        "float a[2];",
        "static float a[2] = {1};",
        "static int a(void);",
        "static int a; static int a;",
        "static struct s { int x; } a;",
        "static int /* why */ a;",
        "static int a __attribute__((used));",
        "#define TWO a, b\nstatic int TWO;",
    ],
)
def test_not_removable(text):
    assert not read(text).removable


@pytest.mark.parametrize(
    "marked",
    [
        "#include <stdio.h>\n|#ifdef X\n#include <stdint.h>\n#endif\nint f(void) {}\n#include <math.h>\n",
        "/* Licence. */\n\n|/* About f. */\nint f(void) {}",
        "/* Licence.\n\n */\n|#define N 2\nint f(void) {}",
        "#define _GNU_SOURCE\r\n|int f(void) {}",
        "\ufeff|int f(void) {}",
        "#include <stdio.h>\n#define _GNU_SOURCE\n|#ifdef X\n#include <sched.h>\n#endif\nint f(void) {}",
        '#include <stdio.h>\n#ifdef HAVE_CONFIG_H\n#include "config.h"\n#endif\n|int f(void) {}',
        "#ifndef NO_DSP\n#define _GNU_SOURCE\n#include <stdio.h>\n|int f(void) {}\n#endif\n",
        "#if A\n#elif B\n#include <math.h>\n#else\n#include <stdio.h>\n|int f(void) {}\n#endif\n",
        "|#ifndef GUARD\n#define GUARD\nint f(void) {}\n#endif\n",
    ],
)
def test_where_an_include_goes(marked):
    outline = read(marked.replace("|", ""))
    assert outline.include_offset == marked.index("|")
    assert outline.system_headers == ({"stdio.h"} if "stdio" in marked else set())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


USER = '#include "size.h"\nint f(void) { return N; }'


def test_headers_are_found_in_order(tmp_path):
    write(tmp_path, {"far/away/size.h": "#define N 1", "include/size.h": "#define N 2", "given/size.h": "#define N 3"})
    path = tmp_path / "src/main.c"

    def size(**options):
        return symbol(lower(USER, path=path, root=tmp_path, **options), "N").value

    assert size() == 2
    assert size(include_paths=(tmp_path / "given",)) == 3
    write(tmp_path, {"src/size.h": "#define N 4"})
    assert size(include_paths=(tmp_path / "given",)) == 4
    assert size(open_files={tmp_path / "src/size.h": "#define N 5"}) == 5


def test_unlike_rivals_count_as_missing(tmp_path):
    write(tmp_path, {"one/size.h": "#define N 1", "two/size.h": "#define N 2"})
    assert read(USER, path=tmp_path / "three/main.c", root=tmp_path).notes


def test_a_customary_folder_is_found_with_no_root(tmp_path):
    write(tmp_path, {"utilities/size.h": "#define N 1"})
    assert symbol(lower(USER, path=tmp_path / "kernels/blas/main.c"), "N").value == 1


def test_a_header_that_appears_or_changes_is_noticed(tmp_path):
    reader, flags = CReader(tmp_path / "main.c"), BuildFlags(root=tmp_path)
    text = '#include "size.h"\n#include <vendor.h>\n' + USER
    outline = reader.read(text, flags, {})
    [note] = outline.notes
    assert '"size.h" was not found' in note.message and note.span == (0, 17)
    assert tmp_path / "size.h" in outline.headers
    for value in (1, 2):
        write(tmp_path, {"lib/size.h": f"#define N {value}"})
        outline = reader.read(text, flags, {})
        assert symbol(outline.units[0][1].lower(), "N").value == value and not outline.notes


def test_guards_and_repeated_includes(tmp_path):
    headers = {
        "guarded.h": '#ifndef G\n#define G\n#include "guarded.h"\nstatic int a;\n#endif\n',
        "once.h": '#pragma once\n#include "once.h"\ntypedef short once_t;',
        "each.h": "T NAME;\n#undef T\n#undef NAME",
    }
    write(tmp_path, headers)
    text = """#define HEADER "guarded.h"
        #include HEADER
        #include <once.h>
        #define T char
        #define NAME b
        #include "each.h"
        #define T once_t
        #define NAME c
        #include "each.h"
        void f(void) { a, b, c; }"""
    outline = read(text, path=tmp_path / "main.c")
    assert [each.type.bits for each in outline.units[0][1].lower().symbols] == [32, 8, 16]
    assert not outline.notes and outline.exposed == {"f"}


def test_header_units_are_those_reached(tmp_path):
    functions = "static int state;\nstatic int deep(void) { return 1; }\nstatic int near(void) { return deep(); }\n"
    write(tmp_path, {"inline.h": functions + "int entry(void) { return state; }"})
    outline = read('#include "inline.h"\nint f(void) { return near(); }', path=tmp_path / "main.c")
    assert [unit.name for unit in outline.header_units] == ["deep", "near"]
    assert outline.exposed == {"f", "entry", "state"}


def test_an_open_header_exposes_everything(tmp_path):
    outline = read("static int a; static void f(void) {}", path=tmp_path / "open.h")
    assert outline.exposed == {"a", "f"} and not outline.removable


def test_only_regular_files_are_included(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    (tmp_path / "folder.h").mkdir()
    (tmp_path / "loop.h").symlink_to("loop.h")
    (tmp_path / "wide.h").write_text("int a;", encoding="utf-16")
    causes = {
        "pipe.h": "not a regular file",
        "wide.h": "UTF-16",
        **dict.fromkeys(["folder.h", "loop.h", "\0"], "found"),
    }
    text = "".join(f'#include "{name}"\n' for name in causes) + "void f(void) {}"
    outline = read(text, path=tmp_path / "main.c")
    assert all(cause in note.message for cause, note in zip(causes.values(), outline.notes, strict=True))
    assert len(outline.units) == 1


def test_forced_headers_come_first(tmp_path):
    guarded = "#ifndef OWN\n#define OWN\n#ifndef N\n#define N 1\n#endif\nint f(void) { return N; }\n#endif\n"
    write(tmp_path, {"build/all.h": '#define N 2\n#include "../own.h"', "all.h": "#define N 3", "own.h": guarded})
    forced = ((tmp_path / "build", "all.h"), (tmp_path, "gone.h"))
    outline = read(guarded, path=tmp_path / "own.h", forced_headers=forced)
    assert symbol(outline.units[0][1].lower(), "N").value == 2
    assert ['"gone.h" was not found' in note.message for note in outline.notes] == [True]
    assert tmp_path / "build/all.h" in outline.headers


@pytest.mark.parametrize("line", ["", "#define STEP 2"])
def test_lowering_leaves_no_garbage_cycle(line):
    text = f"void f(int n, float *x) {{\n{line}\nfor (int i = 0; i < n; i++) x[i] = 0;\n}}"
    ((_, unit),) = CReader(Path("a.c")).read(text, BuildFlags(), {}).units
    unit.lower()
    gc.collect()
    unit.lower()
    assert gc.collect() == 0
