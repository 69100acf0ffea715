import re

import pytest

from fuselens.render.annotations import critical_path, exclusion, operator
from fuselens.render.lines import numbered
from tests.support.analyse import Source, example
from tests.support.views import hover, subject_of, view


def kernel(body):
    return f"#include <stdlib.h>\nvoid report(void);\nint kernel(int x, int y, int *restrict a) {{\n{body}\n}}"


def titles(lenses, text):
    return [numbered(lens.title, 1) for lens in lenses(subject_of(text))]


def highlighted(text, at, past=0):
    subject = subject_of(text)
    return [
        subject.function.text_of(span) for span in exclusion.highlights(subject, subject.function.text.index(at) + past)
    ]


def test_a_hover_gives_dependences_rows_and_the_contour():
    shown = hover(operator, example("retime.pseudo"), "c[i] =")
    assert "- This reads what operator 1 wrote to `a` 2 iterations before" in shown
    assert "Depends on operators 1, 2 (its row of the dependence matrix S)" in shown
    assert "through others, on operators 1–4 (the same for matrix S_T)" in shown
    assert "In the cycle 3 → 4 → 1 → 3 (a contour)" in shown
    assert "Operators are the statements, counted from the top" in shown


def test_a_hover_gives_branch_sets_and_closures():
    shown = hover(operator, example("closure.pseudo"), "1.2")
    assert "operators 2, 4, 6–8 (the set M(1.1))  \nBranch 2 leads to operators 3, 5–8 (the set M(1.2))" in shown
    assert "operators 6–8 (inner closure, minimal vertex 6)" in shown
    shown = hover(operator, example("closure.pseudo"), "4 = ")
    assert "operator 2; operator 1 under 1.1 (the same for matrix S_T)" in shown
    assert "Never in the same pass as operators 3, 5 (its row of the exclusion matrix L)" in shown
    assert "2.1 means branch 1 of operator 2" in shown


def test_a_hover_in_c_leads_with_the_answer_and_names_lines():
    text = kernel("if (x) goto in;\nif (y) {\na[0] = 1;\nin: a[1] = 2;\n} else\na[2] = 3;\nreturn a[1];")
    assert hover(operator, text, "if (y").startswith(
        "Runs lines 4–5 or line 7, never both. The branches meet again on line 8.  \n"
        "A run can also reach line 5 without passing this test."
    )
    shown = hover(operator, text, "a[2]")
    assert shown.startswith("Depends on line 3  \n") and shown.count("S_T") == 1
    assert "Never in the same pass as lines 2, 4–5" in shown and "- Line 3 decides whether this runs." in shown
    assert "perator" not in shown


def test_a_hover_gives_the_bit_width():
    assert "`y` needs 9 bits (0 to 510)" in hover(operator, kernel("y = (x & 255) + (y & 255);"), "y = ")


def test_a_link_leads_to_its_operator():
    subject = subject_of(kernel("x = 1;\ny = x;"))
    text = subject.function.text
    assert f"[2](offset:{text.index('x = 1')})" in numbered(operator.hover(subject, text.index("y = x")).markdown, 1)


def test_the_users_text_stays_text():
    text = 'void kernel(char **p, char *q) {\np["`](http://a) <b>"[0]][0] = 1;\n*q = 2;\n}'
    shown = hover(operator, text, "*q = 2")
    assert "http://a" in shown and "http://a" not in re.sub(r"(`+).*?\1", "", shown)


def test_a_hover_fits_the_screen_among_500_statements():
    body = "".join(f"if (a[{n % 7}] > {n}) {{ a[{n % 11}] += x; }} else {{ x = a[{n % 13}]; }}\n" for n in range(170))
    for at in ("if (a[0] > 0)", "if (a[0] > 84)", "if (a[1] > 169)"):
        assert sum(-(-len(line) // 100) for line in hover(operator, kernel(body), at).split("\n")) <= 12


LOOP = "for (int i = 0; i < y; i++) a[i] = 0;"


@pytest.mark.parametrize(
    ("body", "title", "by_default"),
    [
        ("if (x)\na[0] = 1;\nelse {\na[1] = 2;\na[2] = 3; }\nreturn 0;", "line 3 or lines 5–6, never both", False),
        ("if (x) a[0] = 1; else a[1] = 2;", "one side of this branch or the other, never both", False),
        ("if (x)\na[0] = 1;\nelse if (y)\na[1] = 2;\nelse a[2] = 3;", "line 3 or lines 4–6, never both", False),
        ("switch (x) {\ncase 1: y = 1;\ncase 2: y++; break;\ndefault: y = 7; }", "line 3 or line 5, never both", False),
        (
            "switch (x) {\ncase 1: y = 1; break;\ncase 2: y++; break;\ndefault: return 7; }\na[0] = y;",
            "only one of 3 branches in lines 3–5",
            False,
        ),
        ("if (x) {\na[0] = 1; return 0; }\na[1] = 2;", "line 3 or line 4, never both", True),
        (
            "switch (x) {\ncase 1: y = 1; break;\ndefault: report(); return 1; }\na[0] = y;",
            "lines 3, 5 or line 4, never both",
            False,
        ),
        (f"if (x)\n{LOOP}\nelse\n{LOOP}", "line 3 or line 5, never both", True),
        ("int b[2]; if (x)\na[0] = 1;\nelse\nb[0] = 1;", "line 3 or line 5, never both", True),
        ("if (x) a[0] = 1; a[1] = 2;", "", False),
        ("if (!a) return -1; a[1] = 2;", "", False),
        ("if (!a) { report(); exit(1); } a[1] = 2;", "", False),
        ("while (x--) { if (a[x]) continue; y++; }", "", False),
    ],
)
def test_a_branch_has_a_lens_only_where_it_tells_something(body, title, by_default):
    expected = [f"Runs {title}"] * bool(title)
    assert titles(exclusion.all_lenses, kernel(body)) == expected
    assert titles(exclusion.lenses, kernel(body)) == expected * by_default


def test_in_c_only_the_three_weightiest_branches_of_a_function_have_one():
    body = "".join(f"if (x) {{ {LOOP * size} }}\nelse {LOOP}\n" for size in (1, 2, 1, 4, 3))
    assert titles(exclusion.lenses, kernel(body)) == [f"Runs line {n} or line {n + 1}, never both" for n in (4, 8, 10)]


def test_a_graphs_lens_names_operators():
    assert titles(exclusion.lenses, example("closure.pseudo")) == ["Runs operators 2, 4 or operators 3, 5, never both"]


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
    text = example("closure.pseudo")
    plan, (title,) = view("tasks", text), titles(critical_path.lenses, text)
    assert title.startswith(f"Critical path: {plan['critical_path_length']} time units · width: {plan['width']} task")


def test_a_large_functions_lens_only_opens_the_view():
    (lens,) = critical_path.all_lenses(subject_of(kernel("x += y;\n" * 100)))
    assert (lens.title, lens.view) == ("Show which of the 100 statements can run at once", "tasks")


def test_c_has_that_lens_only_on_request():
    text = kernel("x++; y++; return x + y;")
    assert titles(critical_path.lenses, text) == []
    assert titles(critical_path.all_lenses, text) == ["Critical path: 2 time units · width: 2 tasks at once"]
