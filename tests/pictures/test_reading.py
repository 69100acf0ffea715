"""What a reader of a picture is told, by the path that the editor takes."""

import re
from xml.etree import ElementTree

import pygraphviz
import pytest

from fuselens.analysis.refusal import Refused
from fuselens.render.pictures.canvas import COLOURS
from fuselens.render.view import all_views
from fuselens.workspace import queries
from tests.support.analyse import Source, _run, example

WIDTH = 480
LONG = "\n".join(
    [
        "void kernel(int n, int *x, float *restrict y) {",
        *(f"  int v{k} = x[{k}];\n  while (x[n] > v{k})\n    y[n--] += v{k};" for k in range(20)),
        "}",
    ]
)


def shown(source, name, form="svg", cursor=None, kind="S", **sizes):
    offset = source.text.index(cursor) if cursor else None
    query = queries.ViewQuery(name, form, None, offset, kind, 2, sizes, source.path.name, WIDTH)
    result = _run(queries.view(source.revision, _run(queries.choose_function(source.revision, query)), query))
    return ElementTree.fromstring(result) if form == "svg" else result


def words(element):
    """What is printed, without the tooltips, which a PNG lacks."""
    return " ".join(text.text or "" for text in element.findall(".//{*}text"))


@pytest.fixture(scope="module")
def long():
    return Source(LONG)


@pytest.mark.parametrize("name", ["graph", "matrix", "storage", "flow", "tasks", "tree"])
def test_a_long_function_keeps_to_the_width_and_has_its_focus_at_the_cursor(long, name):
    root = shown(long, name, cursor="y[n--] += v15")
    assert "of kernel in case.c" in words(root)
    (focus,) = root.findall(".//*[@data-focus]")
    if name == "matrix":
        focus = root.find(".//*[@data-focus]/..")
    else:
        assert int(root.get("width")) <= WIDTH * (1.3 if name == "graph" else 1.01)
    assert int(focus.get("data-line")) in (47, 48, 49)


def test_a_flow_chart_in_one_column_has_every_edge(long):
    root = shown(long, "flow")
    arrowheads = root.findall(".//{*}polygon[@fill-opacity='1']")
    assert len(arrowheads) == 1 + 20 * 4
    assert words(root).split().count("yes") == words(root).split().count("no") == 20


def test_traffic_has_its_caveats_and_explains_each_unknown(long):
    root, text = shown(long, "traffic"), shown(long, "traffic", "text")
    assert int(root.get("width")) <= WIDTH
    for form in (words(root), text):
        assert "upper bounds" in form and "calls are not counted" in form
        assert "trips2: the most iterations of the loop on line 6: while (x[n] > v1)" in form
        assert set(re.findall(r"trips\d*", form)) == set(re.findall(r"(trips\d*):", form))


def test_an_unknown_means_one_loop_before_and_after_the_fixes():
    each = "for (int i = 0; i < n; i++)"
    source = Source(
        "int a[99], b[99], c[99];\nvoid kernel(int n, int trips) {\nint t[99];\n"
        f"{each} t[i] = a[i];\n{each} b[i] = t[i];\nwhile (c[trips]) trips++;\n}}"
    )
    data = shown(source, "traffic", "json")
    assert data["unknowns"] == [{"name": "trips2", "line": 6, "text": "while (c[trips])"}]
    assert [data[stage]["reads"] for stage in ("before", "emitted")] == ["2*n + trips2", "n + trips2"]


def test_traffic_counts_what_sharing_saves():
    lent = (
        "static void fill(int *p) { for (int i = 0; i < 64; i++) p[i] = i; }\nint g;\n"
        "void kernel(int n) { int s[64], t[64]; fill(s); for (int i = 0; i < n; i++) g += s[i];"
        " fill(t); for (int i = 0; i < n; i++) g ^= t[i]; }"
    )
    united = lent.replace("t[64];", "t[8][8];").replace("fill(t)", "fill(t[0])").replace("t[i];", "t[0][i];")
    for text, before in ((example("share_arrays.c"), 640), (lent, 512), (united, 512)):
        sizes = [before, 256, 256]
        source = Source(text)
        assert f"{sizes[0]} → {sizes[1]} bytes" in source.offers("share")[0].title
        assert [shown(source, "traffic", "json")[stage]["bytes"] for stage in ("before", "after", "emitted")] == sizes


def test_a_picture_says_which_sizes_it_was_given_and_what_was_not_understood():
    assert "With n = 6." in words(shown(Source(example("fuse_five.c")), "traffic", n=6))
    source = Source('void kernel(int *p) {\n  p[0] = 1;\n  __asm__("nop");\n}')
    assert "Code on line 3 is not understood" in words(shown(source, "graph"))
    drawn = pygraphviz.AGraph(string=shown(source, "flow", "dot")).draw(format="svg", prog="dot")
    assert "Code on line 3 is not understood" in words(ElementTree.fromstring(drawn))


def test_a_pinned_variable_lives_from_its_declaration_to_the_end_of_its_block():
    body = "g = n;\ng += 2;\n{\nint pinned = 1;\nkeep(&pinned);\n}\nint grid[n];\ngrid[0] = g;\ng = grid[0];"
    source = Source(f"int g; void keep(int *);\nvoid kernel(int n) {{\n{body}\n}}")
    assert shown(source, "storage", "json")["scopes"][0]["live"] == [[6, 8]]
    said = words(shown(source, "storage"))
    assert "Not shared, because its address is taken" in said and "at run time are guessed" in said


@pytest.mark.parametrize(
    ("text", "file", "notice"),
    [
        ("void kernel(int *a) {\n  a[0] = 1;\n  a[1] = a[0] +;\n}", "case.c", "has a syntax error near line 3"),
        ("void kernel(int *a) {\n  if (a[0]) {\n  a[1] = 1;\n}", "case.c", "has a syntax error"),
        ("x = 1\ny = x +\noutput y\n", "case.pseudo", "syntax error on line [23]"),
    ],
)
def test_a_syntax_error_gives_a_notice_in_every_view(text, file, notice):
    source = Source(text, file)
    for name in all_views():
        with pytest.raises(Refused, match=notice):
            shown(source, name, "json")


def test_a_syntax_error_leaves_other_functions_their_views():
    c = Source("void f(int *a) { a[0] = ; }\nvoid g(int *a) { a[0] = 1; }")
    pseudocode = Source(
        "procedure f(a)\n  a[0] = * 1\nend procedure\nprocedure g(a)\n  a[0] = 1\nend procedure", "a.pseudo"
    )
    assert all("1 statement" in words(shown(source, "graph", cursor="a[0] = 1")) for source in (c, pseudocode))


@pytest.mark.parametrize("name", ["graph", "matrix", "tasks"])
def test_each_operator_of_a_graph_block_points_at_its_own_number(name):
    text = "# 𝒙\ngraph g\n  1.1 -> 2, 3\n  1.2 -> 4\nend graph\n"
    items = shown(Source(text, "case.pseudo"), name).findall(".//*[@data-column]")
    pointed = {text.splitlines()[int(item.get("data-line")) - 1][int(item.get("data-column")) - 1] for item in items}
    assert pointed == set("1234")


def test_a_column_counts_from_the_start_of_the_line_and_not_of_the_function():
    text = "int g; void kernel(void) { g = 1; g = 2; }"
    operators = shown(Source(text), "graph", "json")["operators"]
    assert [text[one["column"] - 1 :][:5] for one in operators] == ["g = 1", "g = 2"]


def test_no_entry_of_a_matrix_is_cut():
    arcs = "".join(f"  {k}.1 -> {k + 1}\n  {k}.2 -> {k + 10}\n" for k in range(1, 7))
    source = Source(f"graph g\n{arcs}end graph\n", "case.pseudo")
    labels = {entry for row in shown(source, "matrix", "json", kind="ST")["rows"] for entry in row}
    said = words(shown(source, "matrix", kind="ST"))
    assert "1.1 and 2.1 and 3.1 and 4.1 and 5.1 and 6.2" in labels
    assert [label for label in labels if label and str(label) not in said] == [] and "…" not in said


@pytest.mark.parametrize("name", ["graph", "matrix"])
def test_the_cause_of_a_possible_dependence_is_printed(name):
    assert "unless x and y do not overlap" in words(shown(Source("void f(int *x, int *y) { *x = 1; *y = 2; }"), name))


def test_a_picture_has_its_colours_without_its_style_sheet(long):
    coloured = shown(long, "flow").findall(".//*[@class]")
    assert coloured[0].get("class") == "paper"
    assert all(one.get("color") == COLOURS[one.get("class")][0] for one in coloured)
