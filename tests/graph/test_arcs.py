import pytest

from tests.support.analyse import Source, example
from tests.support.views import view


def graph_of(body, parameters="int n, int x, int y"):
    return view("graph", f"int a[99], b[99], g; void use(int *);\nint kernel({parameters}) {{\n{body}\n}}")


def arcs(graph, *kinds):
    found = (arc for arc in graph["arcs"] if not kinds or arc["kind"] in kinds)
    return {(arc["from"], arc["to"], arc["label"] or arc["variable"], *(arc["distance"] or ())) for arc in found}


def test_retime_has_one_contour():
    graph = view("graph", example("retime.pseudo"))
    assert arcs(graph) == {(1, 3, "a", 2), (2, 3, "b", 2), (3, 4, "c", 0), (4, 1, "d", 1), (4, 2, "d", 1)}
    assert (graph["contours"], graph["cycles"]) == ([[1, 2, 3, 4]], [[1, 3, 4]])


def test_a_chain_orders_only_what_shares_a_cell_or_a_channel():
    graph = view("graph", example("chain.pseudo"))
    assert {arc[:2] for arc in arcs(graph, "flow")} == {(1, 3), (2, 3), (3, 4), (3, 6), (5, 6), (6, 7)}
    assert arcs(graph, "anti", "output") == {(1, 3, "M1"), (2, 5, "M2"), (3, 5, "M2")}
    assert {arc[:2] for arc in arcs(view("graph", "input v -> p\ninput v -> q"))} == {(1, 2)}


def test_what_is_an_operator():
    graph = graph_of("""
        int i, t = 1; static int calls = 0; ;
        for (i = 0; i < n; i++) { next: if ((x > 0)) continue; }
        for (i = 1; i < n; i *= 2) t++;
        do x--; while (x);
        switch (y) { case 1: break; }
        return t;""")
    assert [(operator["text"], operator["logical"]) for operator in graph["operators"]] == [
        *[("int i, t = 1", False), ("if ((x > 0))", True), ("continue", False)],
        *[("i = 1", False), ("i < n", True), ("i *= 2", False), ("t++", False)],
        *[("x--", False), ("while (x)", True), ("switch (y)", True), ("break", False), ("return t", False)],
    ]


def test_an_overwritten_value_gives_no_flow_arc():
    graph = graph_of("x = 1; y = x; x = 2; if (n) x = 3; return x;")
    assert arcs(graph, "flow") == {(1, 2, "x"), (3, 6, "x"), (5, 6, "x")}
    assert arcs(graph, "anti") == {(2, 3, "x")}
    assert arcs(graph, "output") == {(1, 3, "x"), (3, 5, "x")}


@pytest.mark.parametrize(
    ("loop", "contours"),
    [
        ("x = a[i]; b[i] = x;", []),
        ("g = a[i]; b[i] = g;", []),
        ("int t; if (a[i]) t = 1; if (a[i]) b[i] = t;", []),
        ("a[i] = a[i] + 1;", []),
        ("b[i] = x; x = a[i];", [[1, 2]]),
        ("x += a[i];", [[1]]),
        ("static int t; t++;", [[1]]),
        ("a[i + 1] = a[i];", [[1]]),
        ("if (a[i]) break; b[i] = 0;", [[1]]),
        ("if (a[i]) { a[0] = 1; return 0; }", [[1]]),
    ],
)
def test_contours_of_a_loop(loop, contours):
    assert graph_of(f"for (int i = 0; i < n; i++) {{ {loop} }}")["contours"] == contours


def test_a_scalar_has_a_distance_for_each_loop():
    nest = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {{ {} }}"
    assert arcs(graph_of(nest.format("x += j;")), "flow") == {(1, 1, "x", 0, 1), (1, 1, "x", "<", "*")}
    assert (2, 2, "x", 0, "<") in arcs(graph_of(nest.format("if (y) x++;")), "flow")


def test_what_a_header_reads_is_read_inside_its_loop():
    graph = graph_of("int i; n = x; g = y; for (i = g; i < n; i++) { a[i] = 0; b[i] = 0; } n = 0; return i;")
    assert {arc[:2] for arc in arcs(graph, "flow")} == {(q, p) for q in (1, 2) for p in (3, 4, 6)}
    assert {(3, 5, "n"), (4, 5, "n")} <= arcs(graph, "anti")
    assert arcs(graph_of("b[0] = x; for (int i = 0; i < b[0]; i++) a[i] = 0;")) == {(1, 2, "b")}


def test_reading_an_index_after_its_loop_is_not_reading_the_bound():
    graph = graph_of("int i; for (i = 0; i < n; i++) a[i] = 0; n = 0; return i + n;")
    assert arcs(graph) == {(1, 2, "n"), (2, 3, "n")}


def test_control_arcs_carry_their_branch():
    graph = graph_of("switch (n) { case 1: a[0] = 0; case 2: a[1] = 0; break; default: return 0; } a[2] = 0;")
    assert arcs(graph) == {(1, 2, "1.1"), (1, 5, "1.3"), *((1, p, f"1.{n}") for p in (3, 4, 6) for n in (1, 2))}
    assert arcs(graph_of("if (x) for (int i = 0; i < n; i++) a[i] = 0;")) == {(1, 2, "1.1")}
    assert arcs(graph_of("for (;;) { if (x) y = 1; n = 0; }"), "control") == {(1, 2, "1.1")}


def test_the_sides_of_a_branch_share_no_arc():
    assert arcs(graph_of("if (x) a[n] = 1; else y = a[n];"), "flow", "anti") == set()


def test_an_arc_keeps_its_assumption():
    (arc,) = graph_of("p[0] = 1; return q[1];", "int *p, int *q")["arcs"]
    assert (arc["kind"], arc["assumption"], arc["exact"]) == ("flow", "`p` and `q` do not overlap", False)


def test_a_call_reaches_a_scalar_whose_address_it_gets():
    graph = graph_of("x = 1; int *p = &x; use(p); return x;")
    assert {arc[:2] for arc in arcs(graph, "flow")} == {(1, 3), (2, 3), (1, 4), (3, 4)}


def test_a_cycle_of_gotos_is_a_contour():
    graph = graph_of("top: y = a[x]; a[x + 1] = y; x++; if (x < n) goto top;")
    assert (2, 1, "a") in arcs(graph, "flow")
    assert graph["contours"] == [[1, 2, 3, 4]]


def test_the_contour_rule_gives_a_shortest_cycle():
    (finding,) = Source(example("retime.pseudo"), "case.pseudo").findings("contour")
    assert finding.message == "Dependence cycle 1 → 3 → 4 → 1 through `a`, `c`, `d`; the contour holds operators 1–4"
    assert finding.related[0].message == "1 → 3: flow on `a`, distance 2"


def test_in_a_graph_it_marks_the_arc_that_leads_back():
    source = Source("graph g\n 1 -> 2\n 2.1 -> 3\n 3 -> 1\nend graph", "case.pseudo")
    (finding,) = source.findings("contour")
    assert source.subject().function.text_of(finding.span) == "3 -> 1"
