import pytest

from fuselens.analysis.refusal import Refused
from fuselens.limits import LimitExceeded
from fuselens.render import pictures
from tests.support.analyse import example
from tests.support.views import view

CLOSURE = example("closure.pseudo")


def graph_block(*lines):
    return "\n".join(["graph g", *lines, "end graph"])


def test_the_sets_of_the_closure_example():
    graph = view("graph", CLOSURE)
    assert graph["exclusive"] == [[2, 3], [2, 5], [3, 4], [4, 5]]
    (branch,) = graph["branches"]
    assert branch["sets"] == {"1.1": [2, 4, 6, 7, 8], "1.2": [3, 5, 6, 7, 8]}
    assert (branch["inner_closure"], branch["minimal_inner"], branch["outer_closures"]) == ([6, 7, 8], 6, {})


def test_the_matrices_of_the_closure_example():
    assert view("matrix", CLOSURE, kind="S")["rows"][1] == ["1.1", 0, 0, 0, 0, 0, 0, 0]
    assert view("matrix", CLOSURE, kind="SR")["rows"][3] == [0, 1, 0, 0, 0, 0, 0, 0, 3]
    assert [row[0] for row in view("matrix", CLOSURE, kind="ST")["rows"]] == [0, "1.1", "1.2", "1.1", "1.2", 1, 1, 1]
    assert view("matrix", CLOSURE, "csv", kind="L").splitlines()[:3:2] == ["L,1,2,3,4,5,6,7,8", "2,0,0,1,0,1,0,0,0"]


def test_an_outer_closure_counts_only_beside_an_inner_one():
    arcs = ["1.1 -> 2", "1.2 -> 3", "2 -> 4", "9 -> 4"]
    assert view("graph", graph_block(*arcs))["exclusive"] == [[2, 3], [3, 4]]
    graph = view("graph", graph_block(*arcs, "3 -> 5", "4 -> 5"))
    assert graph["exclusive"] == [[2, 3]]
    assert graph["branches"][0]["outer_closures"] == {"1.1": [4, 5], "1.2": [5]}
    assert graph["branches"][0]["closed"] == [4, 5]


def test_l_is_refused_for_a_graph_with_a_contour():
    text = graph_block("1.1 -> 2", "1.2 -> 3", "3 -> 1")
    with pytest.raises(Refused, match="without contours, and this one has 1 → 3 → 1"):
        view("matrix", text, kind="L")
    assert "without contours" in view("graph", text, "text")


def test_labels_join_by_and_along_a_path_and_by_or_across_paths():
    text = graph_block("1.1 -> 2", "1.3 -> 4", "2.2 -> 4", "1.2 -> 3")
    assert view("matrix", text, kind="ST")["rows"][3][0] == "(1.1 and 2.2) or 1.3"
    assert "[1]  (1.1 and 2.2) or 1.3" in view("matrix", text, "text", kind="ST")


def diamonds(count, ways):
    """Each test has `ways` branches, and two of them lead to the next: 2 ** count paths."""
    lines = []
    for n in range(1, 3 * count, 3):
        lines += [f"{n}.1 -> {n + 1}", f"{n}.2 -> {n + 2}", f"{n + 1} -> {n + 3}", f"{n + 2} -> {n + 3}"]
        lines += [f"{n}.{way} -> 999" for way in range(3, ways + 1)]
    return view("matrix", graph_block(*lines), kind="ST")["rows"][3 * count][0]


def test_labels_stay_short_however_many_paths_there_are():
    assert diamonds(40, ways=2) == 1
    label = diamonds(16, ways=3)
    assert label.startswith("(1.1 and 4.1 and ") and label.endswith(" and …) or …") and len(label) < 150


def test_a_label_that_takes_too_long_still_shows_the_path():
    """The diagram of this "or" of pairs doubles with each pair."""
    pairs = (f"1 -> {n}\n{n}.1 -> {n + 30}\n{n + 30}.1 -> 99" for n in range(2, 30))
    row = view("matrix", graph_block(*pairs), kind="ST")["rows"][-1]
    assert row[0] == "…" and all(row[:-1])


def test_exclusion_holds_within_one_iteration():
    body = "for (int i = 0; i < n; i++) { if (a[i]) { a[0] = 1; continue; } a[1] = 2; } if (n) return; a[2] = 3;"
    assert view("graph", f"void kernel(int n, int *a) {{ {body} }}")["exclusive"] == [[2, 4], [3, 4], [6, 7]]


def test_the_subtasks_of_the_closure_example():
    plan = view("tasks", CLOSURE, workers=2)
    assert plan["levels"] == [[1], [2, 3], [4, 5], [6], [7, 8]]
    assert (plan["critical_path"], plan["critical_path_length"], plan["width"]) == ([1, 2, 4, 6, 7], 7, 2)
    assert (plan["serial_time"], plan["makespan"], plan["speedup_bound"]) == (8, 7, pytest.approx(8 / 7))
    assert [share["busy"] for share in plan["shares"]] == [7, 1]


def test_a_value_crosses_once_with_its_own_width():
    body = "int s = a + b; r[0] = s / 3; r[1] = s / 5; r[2] = s / 7; r[3] = s / 9;"
    plan = view("tasks", f"void kernel(unsigned char a, unsigned char b, int *r) {{ {body} }}", workers=2)
    assert (plan["crossing_bits"], plan["width"]) == (9, 4)


def test_the_flow_graph_merges_and_labels_its_edges():
    flow = view("flow", "repeat\n if x > 0\n  x = x - 1\n end if\nuntil x < 3\n")
    kinds = {node["id"]: node["kind"] for node in flow["nodes"]}
    assert list(kinds.values()) == ["start", "merge", "branch", "data", "merge", "branch", "stop"]
    labelled = {(edge["from"], edge["to"], edge["label"]) for edge in flow["edges"] if edge["label"]}
    assert labelled == {(3, 4, "yes"), (3, 5, "no"), (6, 2, "no"), (6, 7, "yes")}


@pytest.mark.parametrize("name", ["graph", "matrix", "flow", "tasks"])
@pytest.mark.parametrize(
    "text", ["void kernel(void) {}", "void kernel(void) { for (;;); l: goto l; }", example("structure_gotos.c")]
)
def test_every_form_of_every_view(name, text):
    assert view(name, text, "text").strip()
    assert "<svg" in pictures.draw(name, view(name, text, offset=0), "svg")


def test_a_view_says_which_operator_is_at_the_cursor_or_near_it():
    text = "x = 1\nfor i = 1, n\n  a[i] = x\nend for\n"
    found = [view("graph", text, offset=text.index(at)) for at in ("= 1", "for", "end")]
    assert [(graph["current"], graph["near"]) for graph in found] == [(1, 1), (None, 2), (None, 2)]


def test_a_view_past_its_limit_says_so():
    with pytest.raises(LimitExceeded, match="2,000 operators"):
        view("matrix", graph_block(*map(str, range(2001))))
    with pytest.raises(LimitExceeded, match="weight is limited"):
        view("tasks", graph_block("1 -> 2", "weight 1 = 1e308", "weight 2 = 1e308"))
