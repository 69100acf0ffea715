"""`fix` removes a function's dead stores together."""

from itertools import combinations

import pytest

from fuselens.analysis.rounding import pairs
from fuselens.analysis.rounding.courses import products
from fuselens.analysis.rounding.likeness import lookalikes
from fuselens.workspace.fixing import fix_all
from tests.support import lifetime_programs
from tests.support.analyse import Source, _run
from tests.support.seeds import seeds


class Document:
    """Stands in for the workspace's, and counts the rounds."""

    def __init__(self, text):
        self.source, self.rounds = Source(text), 0

    @property
    def revision(self):
        return self.source.revision

    def revise(self, text, *_):
        old, self.rounds = self.revision, self.rounds + 1
        self.source.revision = type(old)(text, old.configuration, {}, old._read, old.memo)


def test_one_round_removes_all_but_the_silenced():
    lines = [f"t = x + {at};\nu = t * 2;\nt = x * {at};\ns += t;\n" for at in range(30)]
    lines[7] = "t = x - 7; /* fuselens: ignore[dead-statement] */\n"
    document = Document(f"int kernel(int x) {{\nint t, u, s = 0;\n{''.join(lines)}return s;\n}}\n")
    fixed = _run(fix_all(document, ["dead-statement"]))
    kept = [line if at == 7 else f"t = x * {at};\ns += t;\n" for at, line in enumerate(lines)]
    assert fixed.text == f"int kernel(int x) {{\nint t, s = 0;\n{''.join(kept)}return s;\n}}\n"
    assert (document.rounds, len(fixed.titles), fixed.problems) == (1, 29, {})


SILENCED = "u = t * 2; // fuselens: ignore[dead-statement]\n"
LEFT = {
    "a silenced reader, and what it reads": (f"t = x + 1;\n{SILENCED}t = x + 5;\n", f"t = x + 1;\n{SILENCED}"),
    "no array that only they named": ("int w[4] = {0};\nw[1] = x;\nt = w[x];\nu = x * 3;\n", ""),
    "no emptied block": ("if (x) {\nint p = x + 1, i;\n{ t = p + 1; }\nfor (i = 0; i < 4; i++) u = i + x;\n}\n", ""),
}


@pytest.mark.parametrize(("body", "left"), LEFT.values(), ids=LEFT)
def test_what_is_left(body, left):
    fixed = _run(fix_all(Document(f"int kernel(int x) {{\nint t, u;\n{body}return x;\n}}\n"), ["dead-statement"]))
    assert fixed.text == f"int kernel(int x) {{\n{left and 'int t, u;' + chr(10)}{left}return x;\n}}\n"


@pytest.mark.parametrize("value", ["x[#] * g", "x[#] * x[# + 1] + g", "g * #.5f + x[0]", "x[n + #] * # + g"])
def test_products_that_plainly_differ_are_not_compared(value, monkeypatch):
    asked, may_be_equal = [], pairs.may_be_equal
    monkeypatch.setattr(pairs, "may_be_equal", lambda *arguments: asked.append(0) or may_be_equal(*arguments))
    stores = "".join(f"t[#] = {value};\n".replace("#", str(at)) for at in range(1, 41))
    text = f"float kernel(float *x, float g, int n) {{\nfloat t[64];\n{stores}return x[99] * x[98] + g;\n}}\n"
    assert "t[" not in _run(fix_all(Document(text), ["dead-statement"])).text
    assert len(asked) <= 80


def test_the_index_of_products_misses_no_equal_pair():
    factors = ["x[0]", "x[1]", "x[n]", "y[1]", "-x[1]", "2", "2.0f", "0.1", "0.1f", "0", "K", "half", "g", "copy"]
    factors += ["far", "w[0]", "w[1]", "(g + 1)", "m[1][n]", "m[1][2]"]
    sums = "".join(f"s += {factor} * g; s += x[1] * {factor};\n" for factor in factors)
    subject = Source(f"""#define K 2
float kernel(float *x, float *y, float m[][4], float g, int n) {{
const float half = 0.5f;
float s = 0, copy = x[1], far = copy, w[2];
w[0] = 2; w[1] = y[1];
{sums}s += x[1] / 2; s += x[1] + x[1];
return s;
}}""").subject()
    found, span = products(subject), subject.function.body.span
    alike = lookalikes(subject, found, span)
    places = combinations(range(len(found)), 2)
    equal = [(one, other) for one, other in places if pairs.may_be_equal(subject, found[one], found[other], span)]
    assert len(equal) > 20 and all(other in alike[one] for one, other in equal)


@pytest.mark.generated
def test_removing_together_keeps_behaviour():
    texts, joined = [], 0
    for seed in seeds(12):
        document = Document(lifetime_programs.random_program(seed))
        texts.append(document.source.text)
        fixed = _run(fix_all(document, ["dead-statement"]))
        assert not fixed.problems
        texts.append(fixed.text)
        joined += len(fixed.titles) > document.rounds
    results = lifetime_programs.results_of(texts)
    assert results[::2] == results[1::2]
    assert joined >= 2
