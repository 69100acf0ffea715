import pytest

from fuselens.render.annotations import critical_path, exclusion, operator
from tests.support.analyse import Source, example
from tests.support.views import hover, subject_of, view


def kernel(body):
    return f"#include <stdlib.h>\nvoid report(void);\nint kernel(int x, int y, int *restrict a) {{\n{body}\n}}"


def titles(annotator, text):
    return [lens.title for lens in annotator.lenses(subject_of(text))]


def highlighted(text, at, past=0):
    subject = subject_of(text)
    return [
        subject.function.text_of(span) for span in exclusion.highlights(subject, subject.function.text.index(at) + past)
    ]


def test_a_hover_gives_dependences_rows_and_the_contour():
    shown = hover(operator, example("retime.pseudo"), "c[i] =")
    assert "- 1 `S1: a[i] = 2 * d[i-1]`: flow on `a`, distance 2" in shown
    assert "Row of **S**: 1, 2  \nRow of **S_T**: 1–4  \nOn a contour: 3 → 4 → 1 → 3" in shown


def test_a_hover_gives_branch_sets_and_closures():
    shown = hover(operator, example("closure.pseudo"), "1.2")
    assert "M(1.1): 2, 4, 6–8  \nBranch set M(1.2): 3, 5–8  \nInner closure: 6–8; minimal vertex 6" in shown
    assert "2 always; 1 under 1.1  \nRow of **L**, incompatible with: 3, 5" in hover(
        operator, example("closure.pseudo"), "4 = "
    )
    jumped_into = kernel("if (x) goto in;\nif (y) { a[0] = 1; in: a[1] = 2; } else a[2] = 3;")
    assert "Outer closure of 3.1: 5; minimal vertex 5" in hover(operator, jumped_into, "if (y")


def test_a_hover_gives_the_bit_width():
    assert "`y`: 9 bits (0 to 510)" in hover(operator, kernel("y = (x & 255) + (y & 255);"), "y = ")


def test_a_link_leads_to_its_operator():
    subject = subject_of(kernel("x = 1;\ny = x;"))
    text = subject.function.text
    assert f"[1](offset:{text.index('x = 1')})" in operator.hover(subject, text.index("y = x")).markdown


def test_the_users_text_stays_text():
    shown = hover(operator, kernel('x = *"`](http://a) <b>"; y = x;'), "y = x")
    assert '- 1 `x = *"\'](http://a) <b>"`: flow on `x`' in shown


def test_a_hover_stays_short_among_500_statements():
    body = "".join(f"if (a[{n % 7}] > {n}) {{ a[{n % 11}] += x; }} else {{ x = a[{n % 13}]; }}\n" for n in range(170))
    for at in ("if (a[0] > 0)", "if (a[0] > 84)", "if (a[1] > 169)"):
        shown = hover(operator, kernel(body), at)
        assert len(shown) < 2000 and shown.count("\n") < 32


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (x) a[0] = 1; else { a[1] = 2; a[2] = 3; } return 0;", ["{2} or {3, 4}"]),
        ("if (x) a[0] = 1; else if (y) a[1] = 2; else a[2] = 3;", ["{2} or {3–5}"]),
        ("switch (x) { case 1: y = 1; case 2: y++; break; default: y = 7; }", ["{2} or {3, 4} or {5}"]),
        ("if (x) { a[0] = 1; return 0; } a[1] = 2;", ["{2, 3} or {4}"]),
        ("if (x) a[0] = 1; a[1] = 2;", []),
        ("if (!a) return -1; a[1] = 2;", []),
        ("if (!a) { report(); exit(1); } a[1] = 2;", []),
        ("while (x--) { if (a[x]) continue; y++; }", []),
    ],
)
def test_a_branch_has_a_lens_only_where_it_keeps_work_apart(body, expected):
    assert titles(exclusion, kernel(body)) == [f"incompatible: {sets}" for sets in expected]


def test_in_c_only_the_three_weightiest_branches_of_a_function_have_one():
    body = "".join(f"if (x) {{ {'y++; ' * size} }} else y--;\n" for size in (1, 2, 1, 4, 3))
    assert titles(exclusion, kernel(body)) == [
        f"incompatible: {sets}" for sets in ("{5, 6} or {7}", "{12–15} or {16}", "{18–20} or {21}")
    ]


def test_the_rule_names_the_incompatible_sets():
    (finding,) = Source(example("closure.pseudo"), "case.pseudo").findings("exclusive-statements")
    assert finding.message == "Operator 1 chooses between incompatible operators: {2, 4} or {3, 5}"


def test_highlights_leave_the_names_of_c_to_its_own_server():
    text = kernel("if (x) a[0] = y; else a[1] = 2;")
    assert highlighted(text, "a[0]") == highlighted(text, "= y") == ["a[1] = 2;"]
    assert highlighted(text, "if") == ["a[0] = y;", "a[1] = 2;"]
    assert highlighted(text, "= y", past=2) == []
    assert highlighted(example("closure.pseudo"), "4 -> 6") == ["3", "3", "5", "5"]


def test_a_functions_lens_agrees_with_its_view():
    text = example("fuse_five.c")
    plan = view("tasks", text)
    assert titles(critical_path, text) == [f"critical path {plan['critical_path_length']} · width {plan['width']}"]


def test_a_large_functions_lens_only_opens_the_view():
    (lens,) = critical_path.lenses(subject_of(kernel("x += y;\n" * 100)))
    assert (lens.title, lens.view) == ("critical path and width of 100 operators…", "tasks")


@pytest.mark.parametrize(
    ("body", "expected"),
    [("return x;", []), ("x++; y = x; return y;", []), ("x++; y++; return x + y;", ["critical path 2 · width 2"])],
)
def test_c_without_a_loop_has_that_lens_only_where_work_can_overlap(body, expected):
    assert titles(critical_path, kernel(body)) == expected
