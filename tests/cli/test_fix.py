import resource
import subprocess

import pytest

from tests.support.probing import function

AWKWARD = (
    b"\xef\xbb\xbf/* caf\xe9 \xf0\x9f\x98\x80 \x0c */\r\nvoid f(void) {\r\n\tint todo_a; /* \xff */ int todo_b;\n}"
)


def test_every_other_byte_stays(fuselens, write, tmp_path):
    write({"a.c": AWKWARD, "b.pseudo": b"# caf\xe9\r\ntodo_a = 1\r\noutput 2\r\n", "clean.c": function("f")})
    untouched = (tmp_path / "clean.c").stat()
    result = fuselens("fix", ".", "--select", "probe")
    assert result.returncode == 0, result.stderr
    assert result.stdout == "a.c: Finish a\na.c: Finish b\nb.pseudo: Finish a\nApplied 3 fixes in 2 files.\n"
    assert (tmp_path / "a.c").read_bytes() == AWKWARD.replace(b"todo", b"done")
    assert (tmp_path / "b.pseudo").read_bytes() == b"# caf\xe9\r\ndone_a = 1\r\noutput 2\r\n"
    assert (tmp_path / "clean.c").stat().st_mtime_ns == untouched.st_mtime_ns


def test_procedures_that_share_their_line_numbers_are_renumbered_together(fuselens, write, tmp_path):
    def listing(body, goes_to):
        procedures = (f"procedure {name}(a, b)\n{body}  if b[1] > 0 goto {to}\nend procedure\n" for name, to in goes_to)
        return "".join(f"{at:2}: {line}\n" for at, line in enumerate("".join(procedures).splitlines(), 1))

    loop = "  for i = 1 to n\n    a[i] = i\n"
    apart = f"  t = 1\n  u = 2\n{loop}  for i = 1 to n\n    b[i] = a[i]\n  print b\n"
    write({"a.pseudo": listing(apart, [("f", 8), ("g", 18)])})
    assert fuselens("fix", "--select", "dead-statement", "--select", "fusable-loops", "a.pseudo").returncode == 0
    assert (tmp_path / "a.pseudo").read_text() == listing(f"{loop}    b[i] = a[i]\n  print b\n", [("f", 5), ("g", 12)])


def test_a_diff_writes_nothing_and_applies(fuselens, write, tmp_path):
    write({"my file.c": AWKWARD})
    diff = fuselens("fix", "--diff", "my file.c", text=False, errors=None).stdout
    assert (tmp_path / "my file.c").read_bytes() == AWKWARD
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=diff, cwd=tmp_path, check=True)
    assert (tmp_path / "my file.c").read_bytes() == AWKWARD.replace(b"todo", b"done")


def test_silenced_turned_off_and_unselected_fixes_are_left(fuselens, write, tmp_path):
    silenced = "// fuselens: ignore[probe]\n" + function("f", "todo_a")
    write({"a.c": silenced + function("g", "todo_b")})
    assert fuselens("fix", "a.c", "--level", "probe=off").stdout == "Nothing to fix.\n"
    assert fuselens("fix", "a.c", "--select", "not-analysed").stdout == "Nothing to fix.\n"
    fuselens("fix", "a.c")
    assert (tmp_path / "a.c").read_text() == silenced + function("g", "done_b")


def test_fixes_that_fail_or_never_end_are_reported(fuselens, write, tmp_path):
    write({"a.c": function("f", "todo_refused", "todo_unparsable", "todo_a"), "b.c": function("f", "todo_ping")})
    write({"c.pseudo": "todo_a = = 1\n", "d.c": "void f(int x) { x = = 1; }"})
    result = fuselens("fix", ".")
    assert (tmp_path / "a.c").read_text() == function("f", "todo_refused", "todo_unparsable", "done_a")
    for message in (
        "it would not do",
        "would not parse",
        "b.c: the fixes do not come to an end",
        "c.pseudo: a program with",
        "d.c: `f` gets no findings or fixes, because it has a syntax error",
    ):
        assert message in result.stderr


def test_what_is_past_a_limit_is_named_and_left_whole(fuselens, write, tmp_path):
    large = function("f", "todo_a") + "/*" + "é" * 16_000_000 + "*/"
    write({"large.c": large, "deep.c": f"int f(void) {{ return {'(' * 999}1{')' * 999}; }}"})
    result = fuselens("fix", ".")
    assert "large.c: not analysed: it is past the limit of 16,000,000 characters" in result.stderr
    assert "deep.c: `f` was not analysed: past the limit" in result.stderr
    assert (tmp_path / "large.c").stat().st_size == len(large.encode())


def test_a_header_that_two_fixes_need_is_included_once(fuselens, write, tmp_path):
    write({"a.c": function("f", "todo_include") + function("g", "todo_include")})
    fuselens("fix", "a.c")
    expected = "#include <stdint.h>\n" + function("f", "done_include") + function("g", "done_include")
    assert (tmp_path / "a.c").read_text() == expected


def test_a_write_that_the_system_cuts_short_leaves_the_file_whole(fuselens, write, tmp_path):
    text = function("f", "todo_a") + "\n" * 5000
    write({"a.c": text})
    small_files = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    result = fuselens("fix", "a.c", preexec_fn=small_files, environment={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (result.returncode, result.stderr) == (2, "fuselens: a.c: File too large; the file is unchanged\n")
    assert result.stdout == "Applied 0 fixes in 0 files.\n"
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_comments_in_legacy_encodings_move_with_their_code(fuselens, write, tmp_path):
    source = """double a[9], b[9];
void f(void) {{
  // {0}
  for (int i = 0; i < 9; i++) a[i] = i; /* {0} */
  // {0}
  for (int i = 0; i < 9; i++) b[i] = a[i]; // {0}
}}
""".replace("\n", "\r\n")
    comments = {
        "cp1252": "größe…\xa0à",
        "koi8_r": "цикл",
        "shift_jis": "表示ループ",
        "gbk": "循环",
        "utf_8": "a\u2028b",
    }
    write({"plain.c": source.format("NOTE")})
    write({f"{codec}.c": source.format(comment).encode(codec) for codec, comment in comments.items()})
    assert fuselens("fix", ".").stdout.endswith("Applied 6 fixes in 6 files.\n")
    plain = (tmp_path / "plain.c").read_bytes()
    assert plain.count(b"NOTE") == 4
    for codec, comment in comments.items():
        assert (tmp_path / f"{codec}.c").read_bytes() == plain.replace(b"NOTE", comment.encode(codec))


def test_a_forced_header_decides_what_a_macro_means(fuselens, write, tmp_path):
    source = """#ifndef AT
#define AT(i) (i)
#endif
double a[99], b[99];
void f(void) {
  for (int i = 0; i < 99; i++) a[i] = i;
  for (int i = 0; i < 99; i++) b[i] = a[AT(i)];
}
"""
    write({"a.c": source, "build/config.h": "#define AT(i) (98 - (i))\n", "flags.rsp": "-include build/config.h"})
    assert "Would apply 1 fix" in fuselens("fix", "--diff", "a.c").stderr
    write({"compile_flags.txt": "@flags.rsp\n"})
    assert fuselens("fix", "a.c").stdout == "Nothing to fix.\n"


@pytest.mark.parametrize(
    ("comment", "flags", "stays"),
    [
        ("", [], False),
        ("", ["--select", "fusable-loops"], False),
        ("// fuselens: ignore[contractible-array]", [], True),
        ("", ["--level", "contractible-array=off"], True),
    ],
)
def test_an_array_whose_contraction_is_unwanted_outlives_the_fusion(fuselens, write, tmp_path, comment, flags, stays):
    loops = "for (int i = 0; i < n; i++) t[i] = x[i] * x[i];\nfor (int i = 0; i < n; i++) y[i] = t[i] / 3;"
    write({"a.c": f"void k(int n, float *restrict x, float *restrict y) {{\nfloat t[64]; {comment}\n{loops}\n}}\n"})
    assert fuselens("fix", "a.c", *flags).returncode == 0
    fixed = (tmp_path / "a.c").read_text()
    assert (fixed.count("for ("), "t[64]" in fixed) == (1, stays)
