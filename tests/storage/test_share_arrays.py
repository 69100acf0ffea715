"""Sharing the storage of arrays."""

import os
import re
import subprocess
from dataclasses import replace

import pytest

from fuselens import ir
from fuselens.analysis.storage.savings import lost_by_fusing
from fuselens.transform.offer import Safety
from tests.stack.cases import reported
from tests.support.analyse import Source, built_with, example
from tests.support.lifetime_programs import LARGE, PRELUDE, SIZES, results_of
from tests.support.native import assert_same_behaviour

QUICK = (Safety.QUICK_FIX,)


def life(name, size="N"):
    fill, use = f"{name}[i] = in[i] + {len(name)} * n;", f"emit({name}[{size} - 1 - i]);"
    return f"for (int i = 0; i < {size}; i++) {fill}\nfor (int i = 0; i < {size}; i++) {use}\n"


def kernel(body, outside=""):
    return Source(f"{PRELUDE}{outside}void kernel(int n) {{\n{body}}}\n", flags=LARGE)


TWO = "unsigned a[N], bb[N];\n"
FILL_A = "for (int i = 0; i < N; i++) a[i] = in[i];\n"
HALVES = "for (int i = 0; i < N / 2; i++) { x[i] = in[i]; y[i] = n; }\n"
HALVES += "for (int i = 0; i < N / 2; i++) emit(x[i] * y[i >> 1]);\n"


def repeated(body):
    return f"for (int r = 0; r < 3; r++) {{\n{body}}}\n"


SHARED = {
    "in a loop that overwrites both": (TWO + repeated(life("a") + life("bb")), "unsigned a[N];"),
    "between two lives of the other": (TWO + life("a") + life("bb") + life("a"), "unsigned a[N];"),
    "after a recurrence": (
        TWO + repeated("a[0] = n;\nfor (int i = 1; i < N; i++) a[i] = a[i - 1] + r;\nemit(a[N - 1]);\n" + life("bb")),
        "unsigned a[N];",
    ),
    "set on both branches": (
        TWO
        + repeated(
            "for (int i = 0; i < N; i++) if (in[i] & 1) a[i] = 1; else a[i] = r;\nemit(total(a, N));\n" + life("bb")
        ),
        "unsigned a[N];",
    ),
    "cleared by memset": (
        TWO + repeated("memset(a, 0, sizeof a);\na[in[r] % N]++;\nemit(a[n]);\n" + life("bb")),
        "unsigned a[N];",
    ),
    "linearised": (
        "unsigned a[N * M], bb[N * M];\n"
        + repeated(
            "for (int i = 0; i < N; i++) for (int j = 0; j < M; j++) a[i * M + j] = r;\n"
            "for (int i = 0; i < N; i++) for (int j = 0; j < M; j++) emit(a[i * M + j]);\n" + life("bb")
        ),
        "unsigned a[N * M];",
    ),
    "lent to functions": (
        TWO + "fill(a, N, 1); emit(total(a, N)); fill(bb, N, 2); emit(total(bb, N));\n",
        "total(a, N));\n}",
    ),
    "refilled by calls in a loop": (
        TWO + repeated("fill(a, N, r); emit(total(a, N)); fill(bb, N, r + 1); emit(total(bb, N));\n"),
        "unsigned a[N];",
    ),
    "the scratch space of calls in a loop": (
        TWO + repeated("emit(mix(a, N, r)); emit(mix(bb, N, n));\n"),
        "mix(a, N, n)",
    ),
    "zeroed and then filled in part": (
        "unsigned a[N] = {0}, bb[N] = {0};\n"
        "fill(a, N - 2, 1); emit(total(a, N));\nfill(bb, 2, n); emit(total(bb, N));\n",
        "  a[k] = 0;\nfill(a, 2, n);",
    ),
    "zeroed, and the larger used later": (
        "unsigned a[2 * N] = {0};\nunsigned bb[N] = {0};\n"
        "bb[n]++; emit(total(bb, N));\na[1]++; emit(total(a, 2 * N));\n",
        "unsigned a[2 * N];",
    ),
    "zeroed for one branch each": (
        "unsigned a[N] = {0}, bb[N] = {0};\nif (n & 1) emit(a[n]++ + a[3]);\nelse emit(bb[n]++ + bb[2]);\nemit(n);\n",
        "a[k] = 0;\n  emit(a[n]++ + a[2]);",
    ),
    "a matrix beside a vector": (
        "unsigned g[4][N / 2], bb[N];\nfill(g[1], N / 2, n); emit(g[1][n & 3] + sizeof g);\n" + life("bb"),
        "union { unsigned g[4][N / 2]; unsigned bb[N]; } scratch;",
    ),
    "a zeroed matrix beside a vector": (
        "unsigned s = n, bb[N], g[2][M] = {{0}};\n" + life("bb") + "g[n & 1][1] = s; emit(total(g[1], M));\n",
        "scratch.g[k][k2] = 0;",
    ),
    "walked by a pointer": (
        TWO + life("a") + "for (unsigned *w = bb; w < bb + N; w++) *w = n;\nemit(bb[2]);\n",
        "*w = a;",
    ),
    "side by side": ("unsigned a[N], x[N / 2], y[N / 2];\n" + life("a") + HALVES, "a[(i >> 1) + N / 2]"),
    "three side by side": (
        "unsigned a[N], x[N / 3], y[N / 3], z[N / 3];\n"
        + life("a")
        + "x[0] = 1; y[0] = 2; z[0] = 3; emit(total(x, 1) + total(y, 1) * total(z, 1));\n",
        "a[0] = 1; a[N / 3] = 2; a[2 * (N / 3)] = 3;",
    ),
    "the size of an element": (
        "unsigned a[N], x[N / 2];\n" + life("a") + "memset(x, 1, N / 2 * sizeof *x); emit(total(x, 2));\n",
        "sizeof *a",
    ),
    "the larger declared later": (
        "unsigned x[N / 2];\n" + life("x", "N / 2") + "unsigned a[N];\n" + life("a"),
        "{\nunsigned a[N];",
    ),
    "unrelated sizes": ("unsigned a[N], bb[M];\n" + life("a") + life("bb", "M"), "a[N > M ? N : M];"),
    "three unrelated sizes": (
        "unsigned a[N], bb[M], c[8];\n" + life("a") + life("bb", "M") + life("c", "8"),
        "a[N > M && N > 8 ? N : M > 8 ? M : 8];",
    ),
    "a row into a matrix": ("unsigned g[2][N], a[N];\nfill(g[1], N, n); emit(g[1][n]);\n" + life("a"), "g[0][i] ="),
    "equal variable lengths": (
        "unsigned a[n + 1], bb[n + 1];\n" + life("a", "n + 1") + life("bb", "n + 1"),
        "a[n + 1];",
    ),
    "a zero initialiser": (
        "unsigned a[N];\n" + life("a") + "unsigned h[N] = {0};\nh[n]++;\nemit(total(h, N));\n",
        "for (int k = 0; k < N; k++)\n  a[k] = 0;",
    ),
    "initialisers that nothing reads": (
        "unsigned a[N] = {0}, bb[N] = {1};\n" + life("a") + life("bb"),
        "a[N] = {0};\nfor",
    ),
    "under many conditions": (
        TWO
        + "".join(f"if (in[{at}] % 64 == {at}) emit({at}); else " for at in range(24))
        + repeated(life("a") + life("bb")),
        "unsigned a[N];",
    ),
    "static scratch space": ("static unsigned a[N], bb[N];\n" + life("a") + life("bb"), "static unsigned a[N];"),
    "an inner block": ("unsigned a[N];\n" + life("a") + "{\nunsigned int bb[N];\n" + life("bb") + "}\n", "{\nfor"),
    "a macro's argument": (TWO + life("a") + "fill(bb, N, 1); emit(AT(bb, n));\n", "emit(AT(a, n))"),
    "sizeof that stays the same": (TWO + life("a") + life("bb") + "emit(sizeof bb);\n", "emit(sizeof a)"),
    "comments": (
        "unsigned a[N], /* one */\n  bb[N]; // two\n" + life("a") + life("bb"),
        "unsigned a[N]; /* one */\n   // two\n",
    ),
    "an inactive branch that names neither": (
        TWO + life("a") + "#ifdef LOUD\nemit(0);\n#endif\n" + life("bb"),
        "a[N];",
    ),
    "parallel loops": (
        TWO + "#pragma omp parallel for\n" + life("a") + "#pragma omp parallel for\n" + life("bb"),
        "a[N];",
    ),
}


@pytest.mark.parametrize(("body", "expected"), SHARED.values(), ids=SHARED)
def test_shares(body, expected):
    source = kernel(body)
    assert len(source.findings("shareable-storage")) == 1
    shared = source.settled("share")
    assert expected in shared.text
    assert sum(not ir.is_scalar(one.type) for one in shared.subject().function.symbols if one.automatic) <= 1


def test_shared_arrays_stay_right_at_other_sizes_and_save_what_was_claimed():
    versions = {name: (source := kernel(body), source.settled("share")) for name, (body, _) in SHARED.items()}
    for sizes in SIZES:
        results = results_of([source.text for pair in versions.values() for source in pair], sizes)
        assert dict(zip(SHARED, results[::2], strict=True)) == dict(zip(SHARED, results[1::2], strict=True))

    claims, text = {}, PRELUDE.replace("static ", "__attribute__((noipa)) ").replace("in[64]", "in[4096]")
    for at, (old, new) in enumerate(versions.values()):
        figures = re.search(r"([\d,]+) → ([\d,]+) bytes", old.findings("shareable-storage")[0].message)
        if figures and "static" not in old.subject().function.text:
            claims[at] = int(figures[1].replace(",", "")) - int(figures[2].replace(",", ""))
            for name, version in ((f"old{at}", old), (f"new{at}", new)):
                text += version.subject().function.text.replace("kernel", name) + "\n"
    frames = reported(["gcc", "-O1", *(f"-D{size}" for size in LARGE.defines)], text)
    assert len(claims) > 25
    assert {at: frames[f"old{at}"] - frames[f"new{at}"] for at in claims} == pytest.approx(claims, abs=32)


KEPT = {
    "an attribute that is empty in this build": (
        "#define ALIGNED\nunsigned a[N];\nunsigned bb[N] ALIGNED;\n" + life("a") + life("bb"),
        "holds a macro that is empty",
    ),
    "an initialiser that a macro writes": (
        "#define START {0}\nunsigned a[N], bb[N] = START;\n" + life("a") + "emit(bb[n]++); emit(total(bb, N));\n",
        "",
    ),
    "live together": (TWO + FILL_A + life("bb") + "emit(a[0]);\n", ""),
    "one element survives": (
        TWO + FILL_A + life("bb") + "for (int i = 1; i < N; i++) a[i] = 1;\nemit(total(a, N));\n",
        "",
    ),
    "carried round a loop": (TWO + FILL_A + repeated("emit(a[r]);\na[r] = 1;\n" + life("bb")), ""),
    "a jump skips the overwrite": (
        TWO + FILL_A + life("bb") + "if (n) goto use;\n" + FILL_A + "use: emit(a[1]);\n",
        "",
    ),
    "a call refills only a part": (
        TWO + FILL_A + repeated("fill(a, N - 1, r); emit(total(a, N));\n" + life("bb")),
        "",
    ),
    "a call may not refill": (TWO + FILL_A + repeated("if (r) fill(a, N, r); emit(total(a, N));\n" + life("bb")), ""),
    "a call reads before it refills": (TWO + FILL_A + repeated("emit(shift(a, N));\n" + life("bb")), ""),
    "a read beside the call that refills": (TWO + FILL_A + life("bb") + "emit(mix(a, N, 1) + a[n]);\n", ""),
    "a jump repeats the first use of a zeroed array": (
        "unsigned a[N], bb[N] = {0};\nagain: ;\n" + life("a") + "emit(bb[n & 1]++);\nif (n-- > 0) goto again;\n",
        "",
    ),
    "a loop repeats the first use of a zeroed array": (
        "unsigned a[N], bb[N] = {0};\n" + life("a") + repeated(life("a") + "emit(bb[n]++);\n"),
        "",
    ),
    "a matrix of pointers beside a vector": (
        "const unsigned *g[4][N / 2], *bb[N];\ng[n & 1][1] = in; emit(*g[n & 1][1]);\nbb[n] = in; emit(*bb[n]);\n",
        "",
    ),
    "other types": ("unsigned a[N]; int bb[N];\n" + life("a") + life("bb"), ""),
    "a typedef that may change": ("unsigned a[N]; word bb[N];\n" + life("a") + life("bb"), ""),
    "separate blocks": ("{ unsigned a[N];\n" + life("a") + "}\n{ unsigned bb[N];\n" + life("bb") + "}\n", ""),
    "an inner declaration captures": (
        TWO + life("a") + "{ int a = n;\nbb[0] = a; emit(bb[0]); }\n" + "emit(sizeof a + W);\n",
        "",
    ),
    "sizeof would change": ("unsigned a[N], bb[N / 2];\n" + life("a") + life("bb", "N / 2") + "emit(sizeof bb);\n", ""),
    "a length changes": (
        "unsigned a[n + 1];\n" + life("a", "n + 1") + "n += 5;\nunsigned bb[n + 1];\n" + life("bb", "n + 1"),
        "",
    ),
    "both given to one call": (TWO + life("a") + life("bb") + "emit(same(a, bb));\n", ""),
    "a constant in a variable length": (
        "unsigned a[n + 1];\n" + life("a", "n + 1") + "{ unsigned bb[12];\n" + life("bb", "12") + "}\n",
        "",
    ),
    "a typedef supplies a dimension": ("row bb;\n" + life("bb", "N / 2") + "unsigned a[N];\n" + life("a"), ""),
    "threads in another configuration": (
        "unsigned a[N];\n"
        + life("a")
        + "#ifdef _OPENMP\n#pragma omp parallel\n#endif\n{ unsigned bb[N];\n"
        + life("bb")
        + "}\n",
        "",
    ),
    "escapes": (TWO + life("a") + "keep(a);\n" + life("bb") + "emit(*kept);\n", "escapes"),
    "given to an unknown function": (TWO + life("a") + "elsewhere(a);\n" + life("bb"), "escapes"),
    "compared": (TWO + "unsigned *p = a;\n" + life("a") + life("bb") + "emit(p == bb);\n", "compared"),
    "restrict": (TWO + "unsigned *restrict p = a; *p = 1; emit(*p);\n" + life("bb"), "restrict"),
    "volatile": ("volatile unsigned a[N], bb[N];\n" + life("a") + life("bb"), "volatile"),
    "aligned": ("unsigned a[N]; _Alignas(64) unsigned bb[N];\n" + life("a") + life("bb"), "attribute"),
    "setjmp": (TWO + "if (setjmp(back)) return;\n" + life("a") + life("bb"), "setjmp"),
    "initialisers": ("unsigned a[N] = {1};\nemit(a[n]);\nunsigned bb[N] = {2};\nemit(bb[n]);\n", "initialiser"),
    "static and carried": ("static unsigned a[N], bb[N];\nemit(a[0]++);\n" + life("bb"), "between calls"),
    "an inactive use": (TWO + life("a") + life("bb") + "#ifdef LOUD\nemit(a[0]);\n#endif\n", "inactive"),
    "a conditional overwrite": (
        TWO + FILL_A + life("bb") + "#ifndef LAZY\n" + FILL_A + "#endif\nemit(a[0]);\n",
        "directive",
    ),
    "an inactive jump": (TWO + "again: ;\n" + life("a") + life("bb") + "#if 0\ngoto again;\n#endif\n", "preprocessor"),
    "hidden in macros": (TWO + life("a") + life("bb") + "emit(sizeof(BOTH));\n", "macro"),
    "a pragma names it": (TWO + "#pragma HLS array_partition variable=bb\n" + life("a") + life("bb"), "bb"),
    "a task": (TWO + "#pragma omp task\n{\n" + life("a") + "}\n" + life("bb"), "threads"),
    "sections": (
        TWO
        + "#pragma omp parallel sections\n{\n#pragma omp section\n{"
        + life("a")
        + "}\n#pragma omp section\n{"
        + life("bb")
        + "}\n}\n",
        "",
    ),
}
OUTSIDE = """#include <setjmp.h>
jmp_buf back;
typedef unsigned word, row[N / 2];
void elsewhere(unsigned *);
#define BOTH (a[0] + bb[0])
#define W (0 * sizeof a)
"""


@pytest.mark.parametrize(("body", "cause"), KEPT.values(), ids=KEPT)
def test_keeps_apart(body, cause):
    source = kernel(body, OUTSIDE)
    assert source.subject().function.editable
    assert not source.findings("shareable-storage")
    assert not [offer for offer in source.offers("share") if "storage" in offer.title]
    assert cause in " ".join(source.refusals("share"))


def test_a_measured_array_does_not_move_into_one_that_grows():
    body = "unsigned a[N], c[N + 12 - M], bb[N];\n" + life("a") + life("c", "4") + life("bb") + "emit(sizeof bb);\n"
    source = kernel(body)
    assert len(set(results_of([source.text, source.settled("share").text], SIZES[2]))) == 1


def test_a_union_does_not_repeat_the_comments_in_a_length():
    matrix = "for (int i = 0; i < 4; i++) fill(m[i], M, n);\nemit(m[n & 3][n]);\n"
    fixed = kernel("unsigned m[4][M // spare\n + 0], a[N];\n" + matrix + life("a")).settled("share").text
    assert "union { unsigned m[4][M + 0]; unsigned a[N]; }" in fixed and fixed.count("spare") == 1


def test_a_length_does_not_move_above_its_macro():
    later = "#define LATER 40\nunsigned bb[LATER];\n" + life("bb", "LATER")
    fixed = kernel("unsigned a[8];\n" + life("a", "8") + later).settled("share").text
    assert fixed.index("#define LATER") < fixed.index("[LATER")


def test_another_branch_does_not_vouch_for_a_length():
    branch = "if (n > 11) { unsigned c[n - 11];\n" + life("c", "n - 11") + "}\n"
    source = kernel("unsigned a[n + 1], bb[8];\n" + life("a", "n + 1") + branch + life("bb", "8"))
    assert "bb[8]" in source.settled("share").text


def test_arrays_of_separate_blocks_count_once_in_the_saving():
    inner = "{ unsigned bb[N];\n" + life("bb") + "}\n"
    (finding,) = kernel("unsigned a[N];\n" + life("a") + inner * 3).findings("shareable-storage")
    assert finding.message.endswith("1,024 → 512 bytes")


QUIET = {
    "128 bytes": ("unsigned a[32], bb[32];\n" + life("a", "32") + life("bb", "32"), "256 → 128 bytes"),
    "a small part of the frame": (
        "unsigned big[20 * N], a[N], bb[N];\nfill(big, N, 1);\n" + life("a") + life("bb") + "emit(big[n]);\n",
        "1,024 → 512 bytes",
    ),
    "an array that the compiler drops": (
        TWO + life("a") + "for (int i = 0; i < N; i++) { bb[i] = in[i & 7] * n; emit(bb[i]); }\n",
        "would not shrink",
    ),
    "an array that is only cleared": (
        TWO + life("a") + "memset(bb, 0, sizeof bb);\nemit(bb[n]);\n",
        "would not shrink",
    ),
    "another block's array takes the room": (
        "unsigned a[N];\n" + life("a") + "{ unsigned bb[N];\n" + life("bb") + "}\n{ int c[N];\n" + life("c") + "}\n",
        "would not shrink",
    ),
}


@pytest.mark.parametrize(("body", "figures"), QUIET.values(), ids=QUIET)
def test_a_saving_that_does_not_matter_is_a_quiet_refactoring(body, figures):
    source = kernel(body)
    (offer,) = [offer for offer in source.offers("share") if "storage" in offer.title]
    assert (offer.safety, source.findings("shareable-storage")) == (Safety.REFACTORING, [])
    assert figures in offer.title


def test_an_optimising_build_overlaps_exclusive_branches_by_itself():
    text = kernel(TWO + "if (n & 1) {\n" + life("a") + "} else {\n" + life("bb") + "}\n").text
    assert Source(text, flags=LARGE).findings("shareable-storage")[0].message.endswith("512 bytes below -O2")
    assert not Source(text, flags=replace(built_with("-O2"), defines=LARGE.defines)).findings("shareable-storage")


def test_small_arrays_are_only_a_refactoring():
    source = kernel("unsigned a[3], bb[3];\n" + life("a", "3") + life("bb", "3"))
    assert not source.findings("shareable-storage")
    assert [offer.safety for offer in source.offers("share")] == [Safety.REFACTORING]


def test_the_example_needs_one_array_of_stack(tmp_path):
    fixed = Source(example("share_arrays.c").replace("define N 64", "define N 4096")).settled()
    (tmp_path / "fixed.c").write_text(fixed.text)
    subprocess.run([os.environ.get("CC", "cc"), "-O1", "-fstack-usage", "-c", "fixed.c"], cwd=tmp_path, check=True)
    assert int(re.search(r"kernel\s+(\d+)", (tmp_path / "fixed.su").read_text())[1]) < 17_000


@pytest.mark.parametrize("name", ["exclusive_buffers.c", "branch_buffers.c"])
def test_small_arrays_of_exclusive_branches_share_quietly(name):
    source = Source(example(f"traps/{name}"))
    (offer,) = [offer for offer in source.offers("share") if "storage" in offer.title]
    assert offer.safety is Safety.REFACTORING and not source.findings("shareable-storage")
    assert_same_behaviour(source.text, source.after(offer).text)


def test_fusing_the_middle_loops_loses_an_array():
    subject = Source(example("share_arrays.c")).subject()
    loops = [statement for statement in subject.function.body.statements if isinstance(statement, ir.For)]
    assert [lost_by_fusing(subject, loops[at : at + 2]) for at in range(3)] == [0, 256, 0]


def test_line_ends_and_comments_in_any_script_survive():
    clean = kernel("unsigned a[N]; // первый\nunsigned bb[N]; // 第二\n" + life("a") + life("bb"))
    saved = clean.changed("\ufeff" + clean.text.replace("\n", "\r\n"))
    assert saved.settled("share").text == "\ufeff" + clean.settled("share").text.replace("\n", "\r\n")
    assert "// первый\n// 第二\n" in clean.settled("share").text


PSEUDOCODE = """\
for i = 1, n
  t[i] = x[i] * 2
end for
for i = 1, n
  output t[n + 1 - i]
end for
for i = 1, n
  u[i] = x[i] + 1
end for
for i = {}, n
  output u[i]
end for
"""


def test_pseudocode_arrays_share_only_where_no_initial_element_is_read():
    assert "u[" not in Source(PSEUDOCODE.format(1), "case.pseudo").settled("share").text
    assert not Source(PSEUDOCODE.format(0), "case.pseudo").offers("share", QUICK)
