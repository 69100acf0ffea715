"""`fix` removes a function's dead stores together."""

import pytest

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
