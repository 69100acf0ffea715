"""An arc without a witness looks different from one with, and says what it hangs on."""

from xml.etree import ElementTree

from fuselens.render.annotations import operator
from fuselens.render.pictures import draw
from tests.support.views import hover, view

TEXT = """\
void kernel(int n, int *restrict a, int *restrict k, float *x, float *y) {
  int t = 0;
  for (int i = 0; i < n; i++) {
    a[i + 2] = a[i] + 1;
    y[i] = x[i];
    k[k[i]] = 0;
    if (i == 0) t = t + 1;
  }
}
"""
OVERLAP = "unless `x` and `y` do not overlap"


def loops_on(number):
    return [arc for arc in view("graph", TEXT)["arcs"] if arc["from"] == arc["to"] == number]


def tips(root):
    return [title.text for title in root.findall(".//{*}title")]


def test_a_certain_arc_has_its_witness():
    (arc,) = loops_on(2)
    assert (arc["exact"], arc["condition"]) == (True, None)
    assert (arc["witness"]["source"]["indices"], arc["witness"]["sink"]["indices"]) == ({"i": 0}, {"i": 2})


def test_a_possible_arc_has_its_condition():
    assert {(arc["exact"], arc["condition"]) for arc in loops_on(3)} == {(False, OVERLAP)}
    assert all("holds `k[i]`" in arc["condition"] for arc in loops_on(4) if any(arc["distance"]))


def test_a_scalar_that_one_iteration_sets_has_no_certain_cycle():
    assert {arc["exact"] for arc in loops_on(6)} == {False}


def test_hovers():
    certain, possible = (hover(operator.ANNOTATOR, TEXT, at) for at in ("a[i + 2]", "y[i]"))
    assert "to `a` 2 iterations before: with `n` = 3, `i` = 0 writes `a[2]` and `i` = 2 reads it." in certain
    assert "perhaps" not in certain and "may" not in certain
    assert f"This may read what it wrote in an earlier iteration, {OVERLAP}" in possible
    assert possible.startswith("May depend on line")


def test_matrices():
    direct, paths = (view("matrix", TEXT, kind=kind) for kind in ("S", "ST"))
    assert {"row": 3, "column": 3, "condition": OVERLAP} in direct["possible"]
    assert {one["row"] for one in paths["possible"]} == {3, 4, 6}
    assert f"3 → 3: {OVERLAP}" in view("matrix", TEXT, "text", kind="S")
    root = ElementTree.fromstring(draw("matrix", direct, "svg"))
    assert sum(text.text == "1?" for text in root.findall(".//{*}text")) == len(direct["possible"])
    assert "row 3, column 3: 1 (possible: unless x and y do not overlap)" in tips(root)


def test_the_picture_of_the_graph():
    graph = view("graph", TEXT)
    certain, possible = (
        next(line for line in draw("graph", graph, "dot").splitlines() if f'"{number}" -> "{number}"' in line)
        for number in (2, 3)
    )
    assert "dashed" not in certain and "?" not in certain
    assert "dashed" in possible and '?"' in possible and "unless x and y do not overlap" in possible
    assert any(tip.startswith("possible flow y") for tip in tips(ElementTree.fromstring(draw("graph", graph, "svg"))))


def test_the_picture_of_iterations():
    each = "for (int i = 0; i < n; i++)"
    text = f"void kernel(int n, int *restrict a, int *restrict k) {{\n{each} a[i] = i;\n{each} k[i] = a[k[i]];\n}}"
    root = ElementTree.fromstring(draw("iterations", view("iterations", text), "svg"))
    assert any(tip.startswith("possible flow dependence on a: the subscripts") for tip in tips(root))
