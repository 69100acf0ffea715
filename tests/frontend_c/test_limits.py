import pytest

from fuselens.frontend.c import bounds
from fuselens.limits import LimitExceeded
from tests.support.c_reading import lower, read

DOUBLING = "#define M0 x x\n" + "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(40))
CHAIN = "".join(f"#define C{level} C{level + 1}\n" for level in range(1000))

PAST = {
    "parentheses": ("", "(" * 5000 + "1" + ")" * 5000 + ";", "nested brackets"),
    "blocks": ("", "{" * 5000 + "}" * 5000, "nested brackets"),
    "sum": ("", "x" + " + x" * 5000 + ";", "nested statements and operators"),
    "signs": ("", "!" * 20_000 + "x;", "nested statements and operators"),
    "branches": ("", "if (x) x++; else " * 3000 + ";", "nested statements and operators"),
    "pragmas": ("", "\n#pragma omp simd" * 3000 + "\n;", "nested statements and operators"),
    "pointers": ("", "int " + "*" * 20_000 + "p;", "nested statements and operators"),
    "length": ("", "x++;" * 90_000, "tokens in a function"),
    "doubling": (DOUBLING, "M40;", "tokens of macro expansion"),
    "chain": (CHAIN, "C0;", "nested macro calls"),
    "arguments": ("#define F(a) a\n", "F(" * 300 + "x" + ")" * 300 + ";", "nested macro calls"),
}


@pytest.mark.parametrize("name", PAST)
def test_a_function_past_a_limit_costs_only_itself(name):
    before, body, limit = PAST[name]
    (_, first), (_, second) = read(f"{before}void f(int x) {{ {body} }}\nvoid g(void) {{}}").units
    with pytest.raises(LimitExceeded, match=limit):
        first.lower()
    assert second.lower().editable


def test_a_condition_past_a_limit_leaves_nothing_to_trust():
    with pytest.raises(LimitExceeded, match="macro expansion"):
        read(f"{DOUBLING}#if M40\n#endif")


def test_a_declaration_past_a_limit_gives_a_note():
    outline = read(f"{DOUBLING}int M40;\nvoid g(void) {{}}")
    assert ["macro expansion" in note.message for note in outline.notes] == [True]
    assert outline.units[0][1].lower().editable


def test_a_header_that_includes_itself(tmp_path):
    (tmp_path / "self.h").write_text('#include "self.h"\n#include "self.h"\n')
    outline = read('#include "self.h"\nvoid g(void) {}', path=tmp_path / "main.c")
    assert "nested includes" in outline.notes[0].message and len(outline.units) == 1


def test_a_file_with_too_many_declarations():
    with pytest.raises(LimitExceeded, match="100,000 declarations"):
        read("int x;" * 200_000)


@pytest.mark.parametrize("text", ['#include "slow.h"', "int x;", ""])
def test_a_reading_that_runs_out_of_time_gives_no_outline(tmp_path, monkeypatch, text):
    (tmp_path / "slow.h").write_text("/**/" * 1000)
    unit = read("void f(void) {" + "/**/" * 1000 + "}").units[0][1]
    monkeypatch.setattr(bounds, "READING", bounds.READING._replace(most=0))
    with pytest.raises(LimitExceeded, match="seconds of processor time"):
        read(text, path=tmp_path / "main.c")
    assert unit.lower().editable


def test_a_search_that_stops_early_says_so(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/far.h").touch()
    assert not read('#include "far.h"', path=tmp_path / "main.c").notes
    monkeypatch.setattr(bounds, "SEARCH", bounds.SEARCH._replace(most=30))
    (note,) = read('#include "far.h"', path=tmp_path / "main.c").notes
    assert "limit of 30 folder entries" in note.message


def test_what_real_code_has_is_within_the_limits():
    cases = "".join(f"case {value}: " for value in range(3000))
    body = f"switch (x) {{ {cases} break; }} x{' + x' * 900}; {'if (x) x++; else ' * 400};"
    table = "const int table[] = {\n" + "1, 2, 3, 4, 5, 6, 7, 8,\n" * 46_000 + "};\n"
    assert lower(f"{table}void f(int x) {{ {body} table[0]; }}").editable
