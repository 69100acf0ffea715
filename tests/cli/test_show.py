import json

from tests.support.analyse import EXAMPLES

SOURCE = """\
int main(void) { for (;;) for (;;); }
int twice(int x) { return 2 * x; }
void clear(int n, int *a) {
  for (int i = 0; i < n; i++) a[i] = 0;
}
"""


def test_it_picks_a_function_with_loops_and_names_it(fuselens, write):
    write({"a.c": SOURCE})
    result = fuselens("show", "graph", "a.c", "--format", "json")
    assert result.stderr == "Showing clear; choose another with --function.\n"
    shown = json.loads(result.stdout)
    assert (shown["function"], {operator["line"] for operator in shown["operators"]}) == ("clear", {4})
    assert "2 * x" in fuselens("show", "graph", "a.c", "--function", "twice").stdout


def test_options_reach_the_view(fuselens):
    rows = json.loads(fuselens("show", "matrix", EXAMPLES / "closure.pseudo", "--kind=l", "--format=json").stdout)[
        "rows"
    ]
    pairs = [(p, q) for p, row in enumerate(rows, 1) for q, entry in enumerate(row, 1) if entry and p < q]
    assert pairs == [(2, 3), (2, 5), (3, 4), (4, 5)]
    traffic = json.loads(fuselens("show", "traffic", EXAMPLES / "fuse_five.c", "--set", "n=6", "--format=json").stdout)
    assert (traffic["before"]["reads"], traffic["before"]["writes"]) == (39, 30)


def test_what_cannot_be_shown_is_a_failure_with_its_cause(fuselens, write):
    write({"a.c": SOURCE, "empty.c": "int x;"})
    for arguments, cause in [
        ("graph empty.c", "holds no function"),
        ("graph .", "takes one file"),
        ("graph a.c --format csv", "has no csv format; choose from text, json"),
    ]:
        result = fuselens("show", *arguments.split())
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr
