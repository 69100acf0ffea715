"""A loop of many branches gets the verdict that a look at each pair of accesses gives, from far fewer questions."""

import random
from math import inf

import pytest

from fuselens.analysis import carriers
from fuselens.analysis.polyhedral import hulls
from fuselens.analysis.verdicts import verdicts
from tests.support.analyse import Source
from tests.support.seeds import seeds


def loop(form, branches, restrict="restrict"):
    """Each branch is a value to test, a comparison with a number, and a statement."""
    if form == "switch":
        cases = "".join(f"case {at}: {{ {body} }} break;\n" for at, (*_, body) in enumerate(branches))
        text = f"switch ({branches[0][0]}) {{\n{cases}}}"
    else:
        text = form.join(f"if ({value} {test}) {{ {body} }}\n" for value, test, body in branches)
    head = f"int kernel(int n, int m, int *{restrict} a, int *{restrict} b, int *{restrict} c)"
    return f"{head} {{\nint s = 0;\nfor (int i = 0; i < n; i++) {{\n{text}\n}}\nreturn s;\n}}"


def verdict_of(text):
    subject = Source(text).subject()
    subject.facts.clear()
    found = verdicts(subject)[0]
    conditions = {one.text for one in found.assumptions}
    if "rows fit in the stride `m`" in conditions:
        conditions.discard("`m` is not 0")  # That follows, and a hull spares the pairs that would add it.
    return found.kind, found.reason, conditions


@pytest.mark.parametrize("form", ["", "else ", "switch"])
@pytest.mark.parametrize(
    ("value", "body", "restrict"),
    [
        ("b[i]", "a[i] += #;", ""),
        ("b[i]", "s += b[i] * #;", "restrict"),
        ("b[i]", "a[100 * i + #] = 1;", "restrict"),
        ("m", "a[i + #] = b[i];", "restrict"),
        ("m", "a[c[i] + #] = b[i];", "restrict"),
    ],
)
def test_eight_times_the_branches_ask_at_most_twelve_times_the_questions(form, value, body, restrict, monkeypatch):
    asked, carried = [], carriers.carried
    monkeypatch.setattr(carriers, "carried", lambda *arguments: asked.append(0) or carried(*arguments))
    monkeypatch.setattr(carriers, "_MOST_PAIRS", 20)
    counts, kinds = [], set()
    for count in (7, 56):
        asked.clear()
        branches = [(value, f"== {at}", body.replace("#", str(at))) for at in range(count)]
        kinds.add(verdict_of(loop(form, branches, restrict))[0])
        counts.append(len(asked))
    assert len(kinds) == 1
    assert counts[1] <= 12 * counts[0]


def random_loop(seed):
    pick = random.Random(seed).choice
    value, stride = pick(["m", "m", "i", "i % 4", "b[i]"]), pick(["i", "i", "4 * i", "m * i"])

    def cell(at):
        return pick([f"{stride} + {at}"] * 5 + [stride, str(at)])

    def body(at):
        own = cell(at)
        forms = [f"a[{own}] = b[i];", f"a[{own}]++;"] * 4 + [f"a[{own}] = a[{cell(at)}];", "s += a[i];"]
        return pick([*forms, f"for (int j = 0; j < 2; j++) a[{own} + j] = 1;"])

    tests = (pick([f"== {at}"] * 4 + [f"== {at - 1}", f"< {at}", f"> {8 - at}", "!= 2"]) for at in range(5))
    branches = [(value, test, body(at)) for at, test in enumerate(tests)][: pick([2, 3, 4, 5])]
    return loop(pick(["", "else ", "else ", "switch"]), branches, pick(["restrict", "restrict", ""]))


@pytest.mark.generated
def test_hulls_change_no_verdict(monkeypatch):
    kinds = set()
    for text in map(random_loop, seeds(40)):
        monkeypatch.setattr(hulls, "_FEW_PAIRS", inf)
        expected = verdict_of(text)
        monkeypatch.setattr(hulls, "_FEW_PAIRS", 0)
        assert verdict_of(text) == expected, text
        kinds.add(expected[0])
    assert len(kinds) >= 3
