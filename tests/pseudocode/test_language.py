"""What the front end makes of sound programs."""

import pickle
import re

import pytest

from fuselens import ir
from fuselens.analysis.postfix import postfix_words
from fuselens.frontend.pseudocode import TOKEN_TYPES, document_symbols, semantic_tokens
from tests.support.analyse import EXAMPLES, Source, example
from tests.support.interpreter import assert_same_results, lowered, run

PLAUSIBLE_NAMES = "step to by do then from in down go end input output graph postfix weight mod div function format"
PLAUSIBLE_NAMES += " σ x₁ x' 和 𝑥"


def words(text):
    source = Source(text, "case.pseudo")
    assert not source.outline.notes
    return postfix_words(source.subject())


def names(text, keep):
    return {symbol.name for symbol in lowered(text).symbols if keep(symbol)}


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("x := a − b · c; y ← a × 2 ÷ 3", "x = a - b * c\ny = a * 2 / 3"),
        ("F(a) → M; G(M) –> M", "F(a) -> M\nG(M) -> M"),
        ("x = a ≤ b ∧ ¬ c ≠ d ∨ a ≥ 0", "x = ((a <= b) and (not (c != d))) or (a >= 0)"),
        ("IF a = b THEN x = TRUE ELSE x = False ENDIF", "if a == b\nx = 1\nelse\nx = 0\nend if"),
        ("if a\nx = 1\nelseif b\nx = 2\nend", "if a\nx = 1\nelse\nif b\nx = 2\nend if\nend if"),
        ("L: if x > 0 go to L", "L:\nif x > 0\ngoto L\nend if"),
        ("for i from 1 to n by 2 do a[i][0] = i end", "for i = 1, n, 2\na[i, 0] = i\nend for"),
        ("x = ⌊n / 2⌋ + -y^2", "x = floor(n / 2) + (-(pow(y, 2)))"),
        ("x = 1 + \\\n  2", "x = 1 + 2"),
        ("x\u00a0=\u20091", "x = 1"),
    ],
)
def test_spellings_mean_the_same(written, plain):
    assert words(written) == words(plain)


@pytest.mark.parametrize("name", PLAUSIBLE_NAMES.split())
def test_plausible_names_are_free(name):
    assert run(f"{name} = 2\ny = {name} + 1").scalars == {name: 2, "y": 3}
    assert run(f"{name}[1] = 2\ny = {name}[1]").scalars == {"y": 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s = 0\nfor i = 1, n\ns += i\nend for", 10),
        ("s = 0\nfor i = n downto 1 step 2\ns = 10 * s + i\nend for", 42),
        ("s = 0\nfor i = n, 1, -1\ns = 10 * s + i\nend for", 4321),
        ("for i = 1, n\nend for\ns = i", 5),
        ("s = 0\nfor i = 1, n\nn = 2\ns += 1\nend for", 2),
        ("s = 0\nrepeat\ns += 1\nif s < 3 continue\nuntil s >= 2", 2),
        ("s = 0\nwhile true\ns += 1\nif s = 3 break\nend while", 3),
        ("s = 1\ngoto in\nwhile s < 9\ns *= 5\nin: s += 1\nend while", 11),
        ("s = 7 / 2", 3.5),
        ("s = (-7 div 2) * 10 + -7 mod 3", -38),
        ("s = 2^3^2 - max(1, n)", 508),
    ],
)
def test_meaning(text, expected):
    assert run(text, n=4).scalars["s"] == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a[1] = x + y + z", "a[1] = x + (y + z) + 1e-15"),
        ("for i = 1, n\na[i] = a[i - 1]\nend for", "for i = n, 1, -1\na[i] = a[i - 1]\nend for"),
        ("s = a[1] + a[2]", "t = a[1] + a[2]"),
        ("output 1\noutput 2", "output 2\noutput 1"),
        ("input x, y\noutput x", "input y\noutput y + 1"),
        ("a[1] = 1", "L: goto L"),
    ],
)
def test_the_interpreter_tells_programs_apart(before, after):
    with pytest.raises(AssertionError, match="seed"):
        assert_same_results(before, after)


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("for i = 1, n\nk = 2 * i + m\na[k] = x * i\nend for", "i n k m"),
        ("c = 0\ns = 0\nc = c + 1\ns = s + a[c]", "c"),
        ("h = n / 2\nk = n div 2\nr = ⌊x⌋", "n k r"),
        ("a[p[1]] = 0", "p"),
        ("i = 0\nwhile i < n and x < eps\ni += 1\nend while", "i n"),
        ("i = 0\nL: i += 1\nif i < n goto L", "i n"),
        ("for x = a, b, 0.5\nend for", ""),
        ("k = 1\nk /= 2", ""),
    ],
)
def test_whole_numbers(text, whole):
    assert names(text, lambda symbol: ir.element_type(symbol.type) == ir.WHOLE_NUMBER) == set(whole.split())


@pytest.mark.parametrize(
    ("text", "results", "free"),
    [
        ("s = 0\nfor i = 1, n\nt = x[i]\na[i] = t\ns = s + t\nend for", "s x a", "n"),
        ("a[1] = k\nb[1] = a[1]\ns = b[1]\noutput b, s", "b", "k"),
        ("a[1] = a[1] + 1\noutput a[1]", "a", ""),
        ("F(M1) -> M2\noutput M3 -> y", "", ""),
        ("procedure p(a, n)\nt = n\nreturn a[t]\nend procedure", "a", "n"),
    ],
)
def test_results_and_free_inputs(text, results, free):
    assert names(text, lambda symbol: symbol.storage is ir.Storage.GLOBAL) == set(results.split())
    assert {symbol.name for symbol in lowered(text).parameters} == set(free.split())


@pytest.mark.parametrize(
    ("rest", "symbols"),
    [
        ("", 2),
        ("output i", 1),
        ("for i = i, 2\nend for", 1),
        ("for i = 1, 2\nfor i = 1, 2\nend for\nend for", 1),
        ("goto L\nfor i = 1, 2\nL:\nend for", 1),
    ],
)
def test_a_loop_owns_its_index_unless_that_would_show(rest, symbols):
    function = lowered(f"for i = 1, n\na[i] = 0\nend for\nfor i = 1, n\nb[i] = 0\nend for\n{rest}")
    assert [symbol.name for symbol in function.symbols].count("i") == symbols


def test_calls_are_pure_unless_they_stand_alone():
    function = lowered("x = f(1) + total(a)\na[1] = x\nswap(x, y)\nz = 1")
    attributes = {s.name: set(s.attributes) for s in function.symbols if s.storage is ir.Storage.FUNCTION}
    assert attributes == {"f": {"const"}, "total": {"pure"}, "swap": {"weak"}}
    assert {symbol.name for symbol in function.symbols if symbol.obscured} == {"x", "y"}


def test_a_label_is_a_caption_unless_a_jump_names_it():
    function = lowered("S1: x = 1\nS2: x = 2\ngoto S2")
    assert [function.text_of(each.span) for each in function.body.statements] == [
        "S1: x = 1",
        "S2:",
        "x = 2",
        "goto S2",
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff", "# 𝑥 \udce9 \f \u2028 é\n"])
def test_saved_forms_give_the_same_program_and_true_spans(newline, start):
    plain = example("retime.pseudo")
    text = (start + plain.replace("c[i]\n", "c[i]  # δ 🙂\n").replace("  ", "\t")).replace("\n", newline)
    assert words(text) == words(plain)
    function = lowered(text)
    assert [function.text_of(name.span) for name in ir.find(ir.Name, function.body)][-4:] == list("dici")
    assert [function.text_of(comment) for comment in function.comments] == ["# δ 🙂"]


def test_a_file_is_cut_into_units_that_do_not_depend_on_their_place():
    text = "x = 1\n\ngraph g\n1.2 -> 3, 4\nweight 7 = 2.5\nend graph\n  y = 2  # last\nfunction g\nend function"
    units = Source(text, "case.pseudo").outline.units
    assert [unit.name for _, unit in units] == ["program", "g", "program_2", "g_2"]
    assert units[2][1].text == "  y = 2  # last\n"
    assert all(text.startswith(unit.text, start) for start, unit in units)
    moved = Source(f"# above\n{text}", "case.pseudo").outline.units
    assert [unit.key for _, unit in moved] == [unit.key for _, unit in units]
    graph = pickle.loads(pickle.dumps(units[1][1])).lower().graph
    assert [(arc.source, arc.branch, arc.target) for arc in graph.arcs] == [(1, 2, 3), (1, 2, 4)]
    assert (list(graph.mentions), graph.weights) == ([1, 3, 4, 7], {7: 2.5})


def test_a_numbered_name_avoids_a_written_one():
    units = Source("".join(f"graph {name}\nend graph\n" for name in ("g", "g_2", "g", "g_3")), "a.pseudo").outline.units
    assert [unit.name for _, unit in units] == ["g", "g_2", "g_3", "g_3_2"]


@pytest.mark.parametrize("text", ["", "\n", "# only a comment", "\ufeff"])
def test_an_empty_file_has_nothing(text):
    outline = Source(text, "case.pseudo").outline
    assert (outline.units, outline.notes, document_symbols(text)) == ([], [], [])


def test_semantic_tokens():
    text = "For step ← 1 to 𝑛 # é\n  S1: output[step] = f(2)\nend for\noutput step → y\nx = ("
    tokens = [(text[start:end], kind) for (start, end), kind in semantic_tokens(text)]
    by_kind = {kind: [word for word, each in tokens if each == kind] for kind in TOKEN_TYPES}
    assert by_kind == {
        "keyword": ["For", "to", "end", "for", "output"],
        "variable": ["step", "𝑛", "output", "step", "step", "x"],
        "operator": ["←", "=", "→", "="],
        "number": ["1", "2"],
        "comment": ["# é"],
        "label": ["S1"],
        "function": ["f"],
        "parameter": ["y"],
        "string": [],
    }


def test_every_word_has_a_colour():
    text = (
        "procedure f(a)\nreturn true\nend procedure\ngraph g\nweight 1 = 2\nend graph\npostfix p\nx @neg\nend postfix"
    )
    assert " ".join(text[start:end] for (start, end), _ in semantic_tokens(text)) == re.sub(r"[()\n]+", " ", text)


def test_document_symbols_survive_a_syntax_error():
    program, graph = document_symbols(example("retime.pseudo") + "x = (\n" + example("closure.pseudo"))
    assert (program.name, program.kind, graph.name, graph.kind) == ("program", "Function", "closure", "Struct")
    (loop,) = program.children
    assert (loop.name, [label.name for label in loop.children]) == ("for i = 1, n", ["S1", "S2", "S3", "S4"])


def test_the_examples_in_the_docs_are_sound():
    page = (EXAMPLES.parent / "docs" / "pseudocode.md").read_text(encoding="utf-8")
    outline = Source("".join(re.findall(r"```pseudocode\n(.*?)```", page, re.DOTALL)), "case.pseudo").outline
    assert not outline.notes
    assert [unit.name for _, unit in outline.units] == ["program", "horner", "program_2", "closure", "negate"]
