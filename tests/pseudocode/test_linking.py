"""No fix breaks what the programs of one file do for one another."""

import pytest

from tests.support.analyse import Source

TWO_LOOPS = "for i = 1, n\na[i] = c[i]\nend for\nfor i = 1, n\nb[i] = f(i + 1) + c[i]\nend for\noutput a, b\n"


def function(name, body):
    return f"function {name}\n{body}\nend function\n"


def offered(text, action):
    source = Source(text, "case.pseudo")
    assert not source.outline.notes
    return [unit.name for _, unit in source.outline.units if source.offers(action, function=unit.name)]


@pytest.mark.parametrize(
    "text",
    [
        function("swap(x, y)", "t = x\nx = y\ny = t"),
        function("divide(a, b, r)", "r = a mod b\nreturn a div b"),
        function("f(x)", "return x + eps") + "eps = 1\noutput f(2)",
        function("f(x)", "return x + eps") + "eps = 1\ny = f(2)\neps = 2\noutput y + f(2)",
        function("g(x)", "return a[x]") + function("f(x)", "return g(x)") + "a[1] = 1\noutput f(1)",
        function("reset", "output 0\ncount = 0") + "count = 5\nreset()\noutput count",
        function("next", "count = count + 1\nreturn 0") + "count = 0\nx = next()\noutput count",
        function("split(v)", "v[1] = 0\nreturn 1") + "p = split(a)\noutput a",
        function("log(x)", "output x\nreturn 1") + "p = log(2)\noutput 0",
        "s = 1\noutput 0\n" + function("f(x)", "return x") + "output s",
    ],
)
def test_what_another_program_may_see_is_not_dead(text):
    assert offered(text, "remove-dead") == []


@pytest.mark.parametrize(
    "text",
    [
        function("f(x)", "return x + eps") + "eps = 1\noutput 2",
        function("f(eps)", "return eps") + "eps = 1\noutput f(2)",
        function("f(x)", "t = x * x\nreturn t") + "t = 1\nt = 2\noutput f(t)",
        function("f(x)", "x = x + 1\nreturn x") + "y = f(1)\noutput 2",
    ],
)
def test_what_no_other_program_can_see_is_dead(text):
    assert offered(text, "remove-dead") == ["program"]


@pytest.mark.parametrize(("array", "fused"), [("a", []), ("d", ["program"])])
def test_loops_fuse_unless_a_callee_reads_what_they_write(array, fused):
    assert offered(function("f(k)", f"return {array}[k]") + TWO_LOOPS, "fuse") == fused


def test_a_call_that_stands_alone_is_not_taken_for_a_library_function():
    assert offered("for i = 1, n\nlog(a[i])\nend for\nfor i = 1, n\nlog(-a[i])\nend for", "fuse") == []


@pytest.mark.parametrize("change", ["bump(k)", "..."])
def test_a_value_is_not_known_after_it_may_have_changed(change):
    loops = "for i = 1, n\na[i] = c[i]\nend for\nfor i = 1, n\nb[i] = a[i + k]\nend for"
    assert offered(f"k = 0\n{loops}", "fuse") == ["program"]
    assert offered(f"k = 0\n{change}\n{loops}", "fuse") == []


def test_a_key_changes_with_what_the_others_do():
    keys = [
        Source(function("f(k)", f"return {name}[k]") + TWO_LOOPS, "a.pseudo").outline.units[1][1].key for name in "ade"
    ]
    assert keys[0] != keys[1] == keys[2]
