"""Small cases: each is run before and after, and its text shows the shape that the array took."""

import re

import pytest

from fuselens.transform.offer import Safety
from tests.support import pipelines
from tests.support.analyse import Source, example
from tests.support.interpreter import assert_same_results
from tests.support.native import assert_same_behaviour, output_of

LOOP = "for (int i = 0; i < n; i++)"
FROM_1 = "for (int i = 1; i < n; i++)"
INNER = "for (int i = 1; i < n - 1; i++)"
COLUMNS = "for (int j = 0; j < m; j++)"
PASS = f"{LOOP} {{ t[i] = in[i] * 3; out[i] = t[i] + 1; }}"
LAG = f"{LOOP} {{ t[i] = in[i] % 7; if (i > 0) out[i] = t[i - 1] + t[i]; }}"
ROWS = (
    f"{LOOP} {{ {COLUMNS} t[i][j] = in2[i][j] * 3; if (i > 1) {COLUMNS} out2[i][j] = t[i - 2][j] + t[i][m - 1 - j]; }}"
)
FLAT = re.sub(r"t\[([^]]+)\]\[([^]]+)\]", r"t[(\1) * m + (\2)]", ROWS)
HEAP = "unsigned *t = malloc((n + 1) * sizeof *t);"
FIXED_HEAP = "unsigned *t = malloc(N * sizeof *t);"

# What stands before the function, its body, and text that the result holds.
CONTRACTED = {
    "scalar": ("", f"unsigned t[N]; {PASS}", "unsigned t = in[i] * 3;"),
    "variable_length": ("", f"unsigned t[n + 1]; {PASS}", "unsigned t = in[i] * 3;"),
    "rotation": ("", f"unsigned t[N]; {LAG}", "t_1 = t_0;"),
    "recurrence": (
        "",
        f"unsigned t[N]; t[0] = 1; {FROM_1} {{ t[i] = t[i - 1] * 3 + in[i]; out[i] = t[i]; }}",
        "t = t * 3",
    ),
    "downward": (
        "",
        "unsigned t[N]; for (int i = n - 1; i >= 0; i--) { t[i] = in[i] % 7; "
        "if (i < n - 1) out[i] = t[i + 1] ^ t[i]; }",
        "t_1 = t_0;",
    ),
    "two_a_turn": (
        "",
        f"unsigned t[2 * N]; {LOOP} {{ t[2 * i] = in[i]; t[2 * i + 1] = in[i] % 5; "
        f"out[i] = t[2 * i] * t[2 * i + 1]; }}",
        "out[i] = t_1 * t_0;",
    ),
    "long_delay": (
        "",
        f"unsigned t[N]; {LOOP} {{ t[i] = in[i] % 7; if (i >= 9) out[i] = t[i - 9] + t[i]; }}",
        "t[(i - 9) % 10]",
    ),
    "recomputed_with_its_conversion": (
        "",
        f"unsigned char t[N]; {LOOP} {{ t[i] = in[i] * 77; if (i > 0) out[i] = t[i - 1] + t[i]; }}",
        "unsigned char t_0 = in[i - 1] * 77;",
    ),
    "not_recomputed_from_a_changed_input": (
        "",
        f"unsigned t[N]; {LOOP} {{ t[i] = in[i] * 7; if (i > 0) in[i] = t[i - 1] + t[i]; }}",
        "t_1 = t_0;",
    ),
    "recomputed_past_another_first_value": (
        "",
        f"unsigned t[N]; t[0] = 5; {FROM_1} {{ t[i] = in[i] * 7; out[i] = t[i - 1] + t[i]; }}",
        "for (int i = 2; i < n; i++) { unsigned t_0 = in[i - 1] * 7;",
    ),
    "both_ends_set_first": (
        "",
        f"if (n < 1) return; float t[N];\nt[0] = 5;\nt[n - 1] = 6;\n{INNER} t[i] = in[i] * 7;\n"
        f"{INNER} out[i] = t[i - 1] + t[i + 1];\n",
        "n - 3 == 0 ? t_edge : (float)(in[n - 3] * 7);",
    ),
    "both_ends_and_a_costly_formula": (
        "",
        f"if (n < 1) return; float t[N];\nt[0] = 5;\nt[n - 1] = 6;\n{INNER} t[i] = in[i] % 7;\n"
        f"{INNER} out[i] = t[i - 1] + t[i + 1];\n",
        "t_2 = t_1;",
    ),
    "not_recomputed_for_every_tap": (
        "",
        f"double t[N]; {LOOP} {{ t[i] = in[i] * 7 + 1; if (i > 10) for (int k = 0; k < 12; k++) out[i] += t[i - k]; }}",
        "t[(i - k) % 12]",
    ),
    "forwarded": (
        "",
        f"unsigned t[N]; {LOOP} {{ kept[i] = in[i] % 7; t[i] = kept[i] % 5; "
        f"if (i > 0) out[i] = t[i - 1] + t[i] + kept[i - 1]; }}",
        "kept[i] = kept_0 = in[i] % 7;",
    ),
    "last_value": ("", f"unsigned t[N]; {PASS} if (n > 0) total += t[n - 1];", "total += t;"),
    "first_zero": (
        "",
        f"unsigned t[N] = {{0}}; {FROM_1} {{ t[i] = in[i]; out[i] = t[i - 1] + 2 * t[i]; }}",
        "t[2] = {0}",
    ),
    "unread_initialiser": ("", f"unsigned t[N] = {{4, 5}}; {PASS}", "unsigned t = in[i] * 3;"),
    "either_way_in_rounds": (
        "",
        f"unsigned t[N]; for (int r = 0; r < 2; r++) {LOOP} {{ if (in[i] & 1) t[i] = in[i]; "
        f"else t[i] = r; if (i) out[i] += t[i - 1] * t[i]; }}",
        "t_1 = t_0;",
    ),
    "members": (
        "typedef struct { unsigned re, im; } pair;",
        f"pair t[N]; {LOOP} {{ t[i].re = in[i]; t[i].im = 2; out[i] = t[i].re * t[i].im; }}",
        "t.re * t.im",
    ),
    "macro_argument": ("", f"unsigned t[N]; {LOOP} {{ t[i] = in[i]; out[i] = TWICE(t[i]); }}", "TWICE(t)"),
    "unused_subscript_variable": (
        "",
        f"unsigned t[N + 1]; {LOOP} {{ int k = i + 1; t[k] = in[i]; out[i] = t[k]; }}",
        "{ unsigned t = in[i];",
    ),
    "taken_name": ("", f"unsigned t[N], t_0 = 3; {LAG} total += t_0;", "t_1 = t_02;"),
    "static_local": ("", f"static unsigned t[N]; {LAG}", "t_1 = t_0;"),
    "static_with_an_early_return": (
        "",
        f"static unsigned t[N]; {LOOP} {{ if (in[i] == 31) return; t[i] = in[i] % 7; "
        f"if (i) out[i] = t[i - 1] + t[i]; }}",
        "t_1 = t_0;",
    ),
    "static_at_file_scope": ("static unsigned u[N][M];", ROWS.replace("t[", "u["), "static unsigned u[3][M];"),
    "array_typedef": ("typedef unsigned line[N];", f"line t; {LAG}", "unsigned t_0 = 0, t_1;"),
    "row_typedef": ("typedef unsigned strip[M];", f"strip t[N]; {ROWS}", "unsigned t[3][M];"),
    "rows_of_pointers": (
        "",
        f"unsigned *t[N][M]; {LOOP} {{ {COLUMNS} t[i][j] = &in2[i][j]; if (i) {COLUMNS} out2[i][j] = *t[i - 1][0]; }}",
        "unsigned *t[2][M];",
    ),
    "rows": ("", f"unsigned t[N][M]; {ROWS}", "unsigned t[3][M];"),
    "one_row": ("", f"unsigned t[N][M]; {ROWS.replace('i - 2', 'i')}", "unsigned t[M];"),
    "flattened_rows": (
        "",
        f"unsigned *t = malloc(sizeof *t * n * m); {FLAT} free(t);",
        "malloc(((size_t)n < 3 ? n : 3) * sizeof(*t) * m)",
    ),
    "flattened_rows_that_may_be_empty": ("", f"unsigned t[n * m + 1]; {FLAT}", "? n * m + 1 : 3 * (m > 0 ? m : 1)];"),
    "row_pointer": (
        "",
        f"unsigned (*t)[M] = calloc(n + 1, sizeof *t); {ROWS} free(t);",
        "calloc((size_t)(n + 1) < 3 ? n + 1 : 3, sizeof(*t))",
    ),
    "heap": ("", f"{HEAP} if (!t) abort(); {PASS} free(t); t = NULL;", "> PTRDIFF_MAX) abort(); for ("),
    "heap_asserted": (
        "#include <assert.h>",
        f"{HEAP} assert(t != NULL); {PASS} if (t) free(t);",
        "<= PTRDIFF_MAX); for (",
    ),
    "heap_in_a_test": (
        "",
        f"unsigned *t; if (n > 8 || !(t = malloc(4 * N))) return; {PASS} free(t);",
        "if (n > 8) return;",
    ),
    "heap_with_a_failure_label": (
        "",
        f"{FIXED_HEAP} if (!t) goto failed; {PASS} free(t); return; failed: total = 1;",
        "return; }",
    ),
    "heap_tested_where_it_may_be_null": (
        "",
        f"unsigned *t = NULL; if (n > 2) {{ t = malloc(4 * n); {PASS} }} if (t) total++; free(t);",
        "t = malloc(sizeof(*t));",
    ),
    "private_to_a_thread": ("", f"unsigned t[N];\n#pragma omp parallel for\n{PASS}", "{ unsigned t = in[i] * 3;"),
    "after_fusion": (
        "",
        f"unsigned t[N];\n{LOOP} t[i] = in[i] * 3;\n{LOOP} out[i] = t[i] + 1;\n",
        "unsigned t = in[i] * 3;",
    ),
    "zeros_where_unwritten": (
        "",
        f"unsigned t[N] = {{0}}; {LOOP} {{ if (in[i] & 1) t[i] = 1; out[i] = t[i]; }}",
        "{ unsigned t = 0; if (in[i] & 1) t = 1;",
    ),
    "sums_from_calloc": (
        "",
        f"unsigned *t = calloc(n + 1, sizeof *t); {LOOP} {COLUMNS} t[i] += in2[i][j]; {LOOP} out[i] = t[i]; free(t);",
        "unsigned t = 0;",
    ),
    "static_set_by_members": (
        "typedef struct { unsigned re, im; } wave;",
        f"static wave t[N]; {LOOP} {{ t[i].re = in[i]; t[i].im = 2; }} "
        f"{LOOP} {{ wave copy = t[i]; out[i] = copy.re * t[i].im; }}",
        "wave copy = t;",
    ),
    "rows_by_an_index_macro": (
        "#define AT(i, j) ((i) * M + (j))\nstatic unsigned flat[N * M];",
        f"{LOOP} {{ for (int j = 0; j < M; j++) flat[AT(i, j)] = in2[i][j] * 3; "
        "if (i) for (int j = 0; j < M; j++) out2[i][j] = flat[AT(i - 1, j)] + flat[AT(i, M - 1 - j)]; }",
        "static unsigned flat[2 * M];",
    ),
    "rows_by_a_variable": (
        "",
        f"int cells = n * m + 1; unsigned *t = malloc(cells * sizeof *t); {LOOP} {{ "
        f"{COLUMNS} {{ int at = i * m + j; t[at] = in2[i][j] * 3; }} "
        f"if (i) {COLUMNS} {{ int at = i * m + j; out2[i][j] = t[at - m] + t[i * m + m - 1 - j]; }} }} free(t);",
        "t[((i - 1) % 2) * m + j]",
    ),
    "chained_start": (
        "",
        f"unsigned t[N + 2]; t[0] = t[1] = 1; {LOOP} t[i + 2] = in[i] + 3 * t[i + 1] + t[i]; "
        f"{LOOP} out[i] = t[i + 2] * t[i];",
        "t_2 = t_1;",
    ),
    "unreached_handler": (
        "",
        f"{FIXED_HEAP} if (!t) goto fail; {PASS} free(t); return; fail: total++; if (n) out[0] = 0;",
        "return; }",
    ),
    "sums_from_memset": (
        "#include <string.h>",
        f"{HEAP} memset(t, 0, n * sizeof *t); {LOOP} {COLUMNS} t[i] += in2[i][j]; {LOOP} out[i] = t[i]; free(t);",
        "unsigned t = 0;",
    ),
    "first_zero_from_memset": (
        "#include <string.h>",
        f"unsigned t[n + 1]; memset(t, 0, sizeof t); {FROM_1} {{ t[i] = in[i]; out[i] = t[i - 1] + 2 * t[i]; }}",
        "{ unsigned t[2] = {0}; for",
    ),
    "static_from_memset": (
        "#include <string.h>",
        f"static unsigned t[N]; memset(t, 0, sizeof t); {FROM_1} {{ t[i] = t[i - 1] + in[i]; out[i] = t[i]; }}",
        "unsigned t = 0;",
    ),
}

LEFT_ALONE = {
    "read_afterwards": f"unsigned t[N]; {PASS} {LOOP} total += t[n - 1 - i];",
    "first_read_last": f"unsigned t[N]; {PASS} if (n) total += t[0];",
    "growing_distance": f"unsigned t[N]; {LOOP} {{ t[i] = in[i]; out[i] = t[i / 2]; }}",
    "distance_by_a_macro": f"unsigned t[N]; {LOOP} {{ t[i] = in[i]; if (i >= M) out[i] = t[i - M]; }}",
    "indirect": f"unsigned t[N] = {{0}}; {LOOP} {{ t[i] = in[i]; out[i] = t[in[i] % N]; }}",
    "zeros_between_writes": f"unsigned t[2 * N] = {{0}}; {LOOP} {{ t[2 * i] = in[i]; out[i] = t[i]; }}",
    "sums_over_rounds": (
        f"unsigned t[N] = {{0}}; for (int r = 0; r < 2; r++) {LOOP} {{ t[i] += in[i]; out[i] = t[i]; }}"
    ),
    "sums_over_pairs": f"unsigned t[N] = {{0}}; {LOOP} {{ t[in[i] % N] += 1; out[i] = t[in[i] % N]; }}",
    "member_from_the_last_call": (
        f"struct pair {{ unsigned re, im; }}; static struct pair t[N]; "
        f"{LOOP} {{ t[i].re = in[i]; if (m) t[i].im = m; out[i] = t[i].re * t[i].im; }}"
    ),
    "write_under_a_directive": (
        f"unsigned t[N]; {LOOP} {{\n#ifndef FAST\nt[i] = in[i]; out[i] = t[i];\n#endif\n"
        "t[i] = 2 * in[i]; kept[i] = t[i]; }"
    ),
    "two_stores_to_one_cell": f"unsigned t[N + 1]; {LOOP} {{ t[i] = t[i + 1] = in[i]; out[i] = t[i]; }}",
    "cleared_in_part": (f"static unsigned t[N]; memset(t, 0, sizeof *t); {LOOP} {{ t[i] += in[i]; out[i] = t[i]; }}"),
    "cleared_afterwards": f"unsigned t[N]; {PASS} memset(t, 0, sizeof t);",
    "filled_with_ones": f"unsigned t[N]; memset(t, 1, sizeof t); {LOOP} {{ t[i] += in[i]; out[i] = t[i]; }}",
    "type_name_is_hidden": f"size_t t[N]; {LOOP} {{ unsigned size_t = in[i]; t[i] = size_t; out[i] = t[i]; }}",
    "name_is_declared_again": f"unsigned t[N]; {LOOP} {{ t[i] = in[i]; out[i] = t[i]; unsigned t = 2; total += t; }}",
    "initialiser_is_read": f"unsigned t[N] = {{7}}; {FROM_1} {{ t[i] = in[i]; out[i] = t[i - 1]; }}",
    "kept_from_the_last_call": f"static unsigned t[N]; {LOOP} {{ out[i] = t[i]; t[i] = in[i]; }}",
    "kept_from_the_last_round": (
        f"unsigned t[N]; for (int r = 0; r < 2; r++) {LOOP} {{ if (!r) t[i] = in[i]; out[i] += t[i]; }}"
    ),
    "static_with_a_skipped_write": (
        f"static unsigned t[N]; {LOOP} {{ if (in[i] & 1) continue; t[i] = i; if (i) out[i] = t[i - 1]; }}"
    ),
    "recursive": f"static unsigned t[N]; {LOOP} {{ t[i] = in[i]; if (m) kernel(n, m - 1); out[i] = t[i]; }}",
    "escapes": f"unsigned t[N]; {PASS} inspect(t, n);",
    "address_of_an_element": f"unsigned t[N]; {LOOP} {{ t[i] = in[i]; inspect(&t[i], 1); out[i] = t[i]; }}",
    "measured": f"unsigned t[N]; {PASS} total = sizeof t;",
    "volatile": f"volatile unsigned t[N]; {PASS}",
    "effect_in_a_subscript": f"unsigned t[N]; int k = 0; {LOOP} {{ t[k] = in[i]; out[i] = t[k++]; }}",
    "comment_in_a_subscript": f"unsigned t[N]; {PASS.replace('= t[i]', '= t[i /* same */]')}",
    "inactive_use": f"unsigned t[N]; {PASS}\n#ifdef DEBUG\ntotal = t[0];\n#endif\n",
    "jump_back": (
        f"unsigned t[N]; int r = 0; again: {LOOP} {{ if (!r) t[i] = in[i]; out[i] += t[i]; }} if (!r++) goto again;"
    ),
    "moved_pointer": f"{HEAP} {PASS} t++; free(t - 1);",
    "column_in_the_next_row": f"unsigned t[N * M]; {FLAT.replace('(m - 1 - j)', '(j * j)')}",
    "rows_shared_by_threads": f"unsigned t[N][M];\n#pragma omp parallel for\n{ROWS.replace('i - 2', 'i')}",
    "read_from_another_thread": (
        "unsigned t[N];\n#pragma omp parallel\n{ int first = 2 * m++; "
        "for (int i = first; i < n; i++) { t[i] = in[i]; out[i] = t[i - 1]; } }"
    ),
    "named_by_a_pragma": f"unsigned t[N];\n#pragma omp parallel for shared(t)\n{PASS}",
    "already_a_ring": f"unsigned t[3]; {LOOP} {{ t[i % 3] = in[i]; if (i > 1) out[i] = t[(i - 2) % 3] + t[i % 3]; }}",
}


def unit(name, body, before=""):
    return f"{pipelines.PRELUDE}{before}\nvoid {name}(int n, int m) {{ {body} }}\n"


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", CONTRACTED)
def test_takes_this_shape(name):
    before, body, expected = CONTRACTED[name]
    assert expected in squeezed(Source(unit(name, body, before)).settled("contract").text)


def test_every_shape_keeps_behaviour():
    before = {name: unit(name, body, head) for name, (head, body, _) in CONTRACTED.items()}
    after = {name: Source(text).settled("contract").text for name, text in before.items()}
    old, new = (output_of(pipelines.program(units), "-fopenmp").splitlines() for units in (before, after))
    assert dict(zip(before, new, strict=True)) == dict(zip(before, old, strict=True))


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_is_not_offered(name):
    source = Source(unit("kernel", LEFT_ALONE[name]))
    assert source.subject().function.editable
    assert not source.offers("contract") and not source.findings("contractible-array")


def test_a_macro_in_the_length_of_a_row_is_not_written_out():
    fixed = Source(unit("kernel", ROWS, "#define PADDED (M + 2)\nstatic unsigned t[N][PADDED];")).settled("contract")
    assert "PADDED];" in fixed.text


def test_the_programs_own_allocator_is_still_called():
    own = "static void *malloc(size_t bytes) { total += bytes; return kept; }"
    assert not Source(unit("kernel", f"{HEAP} {PASS}", own)).offers("contract")


def test_five_loops_end_with_no_local_array():
    source = Source(example("fuse_five.c"))
    best = source.offers()[0]
    assert (best.name, best.safety) == ("contract", Safety.QUICK_FIX)
    figures = "about 7*n → 0 array reads, about 5*n → 2*n array writes, about 768 → 16 bytes"
    assert best.title == f"Fuse 5 loops and contract a2, a3, a4 ({figures})"
    for fixed in (source.settled(), source.settled("fuse").settled()):
        assert not re.search(r"a[234]\w*\[", fixed.subject().function.text)
        assert_same_behaviour(source.text, fixed.text)


def test_a_sliding_window_needs_three_cells():
    source = Source(example("traps/sliding_window.c")).settled("fuse")
    assert [finding.message for finding in source.findings("contractible-array")] == [
        "`sq` can shrink to 3 cells: 64 → 12 bytes"
    ]
    assert_same_behaviour(source.text, source.settled().text)


def test_a_strided_producer_keeps_its_buffer():
    fused = Source(example("traps/strided_producer.c")).settled("fuse", (Safety.QUICK_FIX, Safety.REFACTORING))
    assert "int buf[32] = {0};" in fused.settled().text


def test_the_passes_of_a_stencil_stay_separate_loops_over_a_row():
    nest = "for (int i = 0; i < n; i++)\n for (int j = {}; j < m; j++)\n {};\n"
    body = nest.format(0, "t[i][j] = in2[i][j] * 3") + nest.format(1, "out2[i][j] = t[i][j - 1] + t[i][j]")
    fixed = Source(unit("kernel", "unsigned t[N][M];\n" + body)).settled().subject().function.text
    assert "unsigned t[M];" in fixed and fixed.count("for (") == 3


def test_line_ends_tabs_and_comments_survive():
    lines = [
        "",
        "unsigned t[N]; // größe",
        "t[0] = 2;",
        FROM_1 + " {",
        "\t/* third */",
        "\tt[i] = in[i] % 7;",
        "\tout[i] = t[i - 1] + t[i];",
        "}",
        "",
    ]
    text = unit("kernel", "\n\t".join(lines)).replace("\n", "\r\n")
    fixed = Source(text).settled("contract").text
    assert "; // größe\r\n" in fixed and "\r\n\t\tt_1 = t_0;\r\n\t\t/* third */\r\n\t\tt_0 = in[i] % 7;\r\n" in fixed
    assert fixed.count("\n") == fixed.count("\r\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "for i = 1, n\n  t[i] = 2 * a[i]\nend for\nfor i = 1, n\n  b[i] = t[i] + 1\nend for\noutput b\n",
            "b[i] = t + 1",
        ),
        ("t[0] = 1\nfor i = 1, n\n  t[i] = a[i]\n  b[i] = t[i-1] + t[i]\nend for\noutput b\n", "b[i] = t_1 + t_0"),
        (
            "for i = -12, n\n  t[i] = a[i]\n  if i > -3 then\n    b[i] = t[i-9] + t[i]\n  end if\nend for\noutput b\n",
            "t[(i-9) mod 10]",
        ),
    ],
)
def test_pseudocode(text, expected):
    fixed = Source(text, "case.pseudo").settled("contract").text
    assert expected in fixed
    assert_same_results(text, fixed)


@pytest.mark.parametrize("ending", ["", "output b, t\n"])
def test_a_result_of_pseudocode_stays(ending):
    assert not Source(f"for i = 1, n\n  t[i] = a[i]\n  b[i] = t[i]\nend for\n{ending}", "case.pseudo").offers(
        "contract"
    )


def test_pseudocode_keeps_an_array_whose_first_contents_are_read():
    text = "for i = 1, n\n  t[i] = a[i]\n  b[i] = t[i-1]\nend for\noutput b\n"
    assert not Source(text, "case.pseudo").offers("contract")
