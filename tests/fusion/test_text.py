"""How fused code reads."""

import pytest

from tests.fusion.cases import assert_fuses_to, fused, source
from tests.support.analyse import SAFE, Source, built_with, example


def test_comments_and_spelling_survive():
    assert_fuses_to(
        """
        // first
        for (int i=0; i<N; ++i) { /* squares */
          a[i] = i*i; // one
        } // done
        /* second */
        for (int j = 0; j < N; j++ /* each */)
          b[j] = a[j]; // two
        """,
        """
        // first
        for (int i=0; i<N; ++i) {
          /* squares */
          a[i] = i*i; // one
          // done
          /* second */
          /* each */
          b[i] = a[i]; // two
        }
        """,
    )


def test_a_shift_folds_into_subscripts_and_is_bracketed_elsewhere():
    assert_fuses_to(
        """
        for (int i = 0; i < n; i++) a[i] = i;
        for (int i = 0; i < n - 1; i++) b[i] = a[i + 1] * TWICE(i) - i;
        """,
        """
        if (n > 0)
          a[0] = 0;
        for (int i = 1; i < n; i++) {
          a[i] = i;
          b[i - 1] = a[i] * TWICE((i - 1)) - (i - 1);
        }
        """,
        above="#define TWICE(x) 2 * x",
    )


def test_an_index_that_is_read_later_keeps_its_final_value():
    text = fused(
        """
        int i, j;
        for (i = 0; i < n; i++) a[i] = 1;
        for (j = 0; j < n; j++) b[j] = a[j];
        total = i + j;
        """
    )
    assert text.endswith("}\nj = i;\ntotal = i + j;")


def test_a_much_longer_loop_gets_a_remainder():
    assert_fuses_to(
        """
        int i;
        for (i = 1; i <= 23; i++) a[i] = 1;
        for (i = 1; i <= 46; i++) b[i] = 2;
        """,
        """
        int i;
        for (i = 1; i <= 23; i++) {
          a[i] = 1;
          b[i] = 2;
        }
        for (; i <= 46; i++)
          b[i] = 2;
        """,
    )


def test_opposite_directions_keep_an_index_each():
    assert_fuses_to(
        """
        for (int i = 0; i < n; i++) a[i] = 1;
        for (int i = n - 1; i >= 0; i--) b[i] = a[n - 1 - i];
        """,
        """
        for (int i = 0, j = n - 1; i < n; i++, j--) {
          a[i] = 1;
          b[j] = a[n - 1 - j];
        }
        """,
    )


def test_declarations_that_clash_get_a_block():
    text = fused(
        """
        for (int i = 0; i < n; i++) { int t = a[i]; b[i] = t; }
        for (int i = 0; i < n; i++) { int t = b[i]; c[i] = t; }
        """
    )
    assert "  {\n    int t = a[i]; b[i] = t;\n  }\n  int t = b[i]; c[i] = t;" in text


def test_a_boundary_statement_joins_the_first_iterations():
    text = fused(
        """
        for (int i = 1; i < n; i++) a[i] = c[i];
        a[0] = a[1];
        for (int i = 1; i < n; i++) b[i] = a[i - 1];
        """
    )
    assert text.index("a[1] = c[1]") < text.index("a[0] = a[1]") < text.index("for (")
    assert text.count("for (") == 1


def test_nests_fuse_level_by_level():
    assert_fuses_to(
        """
        int i, j;
        for (i = 0; i < n; i++)
          for (j = 0; j < m; j++)
            A[i][j] = i;
        for (i = 0; i < n; i++)
          for (j = 0; j < m; j++)
            B[i][j] = A[i][j];
        """,
        """
        int i, j;
        for (i = 0; i < n; i++) {
          for (j = 0; j < m; j++) {
            A[i][j] = i;
            B[i][j] = A[i][j];
          }
        }
        """,
    )


def test_a_loop_that_cannot_join_moves_out_of_the_way():
    text = fused(
        """
        for (int i = 0; i < n; i++) a[i] = i;
        for (int i = 0; i < m; i++) b[i] = i;
        for (int i = 0; i < n; i++) c[i] = a[i] + b[m - 1];
        """
    )
    assert text.startswith("for (int i = 0; i < m; i++) b[i] = i;\nfor (int i = 0; i < n; i++) {\n  a[i] = i;\n  c[i]")


def test_a_sequence_is_cut_where_a_reduction_must_finish():
    before = source(
        """
        int s = 0;
        for (int i = 0; i < n; i++) a[i] = i;
        for (int i = 0; i < n; i++) s += a[i];
        for (int i = 0; i < n; i++) b[i] = a[i] / s;
        for (int i = 0; i < n; i++) c[i] = b[i];
        """
    )
    assert [finding.message[:18] for finding in before.findings("fusable-loops")] == ["These 2 loops fuse"] * 2
    (blocked,) = before.findings("fusion-blocked")
    assert "`s`" in blocked.message


def test_splitting_a_reused_scalar_unblocks_a_fusion():
    text = fused(
        """
        int s = 0;
        for (int i = 0; i < n; i++) s += a[i];
        b[0] = s;
        s = 1;
        for (int i = 0; i < n; i++) s *= a[i];
        b[1] = s;
        """
    )
    assert "s += a[i];\n  s2 *= a[i];" in text
    assert text.count("for (") == 1


def test_counted_while_loops_fuse():
    text = fused(
        """
        int i = 0;
        while (i < n) { a[i] = i; i++; }
        i = 0;
        while (i < n) { b[i] = a[i]; i++; }
        """
    )
    assert text.endswith("for (i = 0; i < n; i++) {\n  a[i] = i;\n  b[i] = a[i];\n}")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_and_tabs_are_the_users(newline):
    clean = example("fuse_five.c")

    def saved(text):
        return "\ufeff" + text.replace("  ", "\t").replace("\n", newline)

    assert Source(saved(clean)).settled("fuse").text == saved(Source(clean).settled("fuse").text)


def test_pseudocode_is_fused_in_pseudocode():
    text = "for i = 1, n\n  a[i] = c[i]\nend for\nfor j = 1, n - 1\n  b[j] = a[j+1]  # ahead\nend for\n"
    assert Source(text, "case.pseudo").settled("fuse", SAFE).text == (
        "if n > 0\n  a[1] = c[1]\nend if\nfor i = 2, n\n  a[i] = c[i]\n  b[i - 1] = a[i]  # ahead\nend for\n"
    )


def test_an_index_inside_a_macro_is_never_rewritten():
    text = fused(
        "for (int i = 0; i < n; i++) AT_I = 1;\nfor (int j = 0; j < n; j++) b[j] = AT_J;",
        above="#define AT_I a[i]\n#define AT_J a[j]",
    )
    assert text == "for (int i = 0, j = 0; i < n; i++, j++) {\n  AT_I = 1;\n  b[j] = AT_J;\n}"


def test_a_long_filter_reuses_its_window():
    before = source(
        """
        int t[N];
        for (int i = 0; i < n; i++) t[i] = a[i] * a[i];
        for (int i = 31; i < n; i++)
          for (int k = 0; k < 32; k++) b[i] += c[k] * t[i - k];
        """
    )
    assert before.offers("fuse")[0].kind == "quickfix.fuselens.fuse"


def test_long_float_filters_that_would_lose_their_vectors_fuse_only_on_request():
    def five_taps(array):
        return " + ".join(f"0.2f * {array}[i + {tap}]" for tap in range(5))

    body = f"""
        for (int i = 0; i < n; i++) t[i] = {five_taps("x")};
        for (int i = 0; i < n - 4; i++) y[i] = {five_taps("t")};
        """
    offers = Source(source(body, above="float x[N], t[N], y[N];").text, flags=built_with("-O3")).offers("fuse")
    assert [offer.kind for offer in offers] == ["refactor.rewrite.fuselens.fuse"]
