"""Listings as books print them. Those in `listings/` are written for these tests, each in one book's style."""

import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

from fuselens import ir
from fuselens.analysis.postfix import postfix_words
from fuselens.frontend.pseudocode import TOKEN_TYPES, folds, semantic_tokens
from fuselens.render.verdicts import verdicts_json
from fuselens.render.view import ViewRequest, all_views
from tests.support.analyse import EXAMPLES, Source, example
from tests.support.interpreter import assert_same_results, lowered, run
from tests.support.listings import printed_program
from tests.support.seeds import samples, seeds

VERDICTS = {
    "algorithm2e": "parallel reduction",
    "algorithmic": "parallel reduction carried",
    "algpseudocode": "parallel parallel",
    "basic": "parallel parallel",
    "burden": "",
    "cambridge": "parallel carried",
    "clrs2": "parallel carried",
    "clrs3": "parallel parallel carried",
    "clrs4": "parallel parallel reduction carried carried",
    "dasgupta": "unknown carried unknown",
    "erickson": "carried parallel carried",
    "golub": "reduction parallel parallel parallel",
    "goodrich": "carried parallel",
    "ib": "parallel reduction carried",
    "kleinberg": "parallel carried parallel",
    "levitin": "parallel parallel reduction reduction unknown",
    "matlab": "parallel reduction",
    "rosen": "parallel reduction",
    "saad": "carried parallel parallel",
    "wikipedia": "reduction parallel reduction",
}
TWO_LOOPS = "for i = 1 to n\n  a[i] = x[i]\nfor i = 1 to n\n  b[i] = a[i]\n"


def listing(name):
    return (Path(__file__).parent / "listings" / f"{name}.pseudo").read_text(encoding="utf-8")


def opened(text):
    source = Source(text, "case.pseudo")
    assert not source.outline.notes, text
    return source


def verdicts(source):
    return [verdict["verdict"] for subject in source.starts for _, verdict in verdicts_json(subject)]


def words(text):
    return postfix_words(opened(text).subject())


def results(text):
    return {symbol.name for symbol in lowered(text).symbols if symbol.storage is ir.Storage.GLOBAL}


@pytest.mark.parametrize("name", VERDICTS)
def test_a_listing_gets_its_verdicts_and_a_fix_in_its_own_style(name):
    source = opened(listing(name))
    assert verdicts(source) == VERDICTS[name].split()
    assert not any(source.findings("uninitialised-read", each.name) for each in source.revision.functions)
    opened(all_views()["postfix"].data(source.subject(), ViewRequest())["text"])
    tokens = semantic_tokens(source.text)
    assert all(one.end <= other.start for (one, _), (other, _) in pairwise(tokens))
    assert not any("\n" in source.text[slice(*span)] for span, _ in tokens)
    if name != "dasgupta":
        assert assert_same_results(source.text, source.after(source.offers()[0]).text)


@pytest.mark.parametrize(
    ("printed", "plain"),
    [
        ("x = 1 // one\ny = x ▷ two\n/* three\n four */\nz = y {five}", "x = 1\ny = x\nz = y"),
        ("% MATLAB\nx = y % the start\nz = x % 2", "x = y\nz = x mod 2"),
        ("x = y % z // a remainder", "x = y mod z"),
        ('print "// ▷ %", x  // both', 'output "// ▷ %", x'),
        ("print = 1\nnext = print // two names\nprint next", "print = 1\nnext = print\noutput next"),
        ("print(x) // a call", "print(x)"),
        ("b(1, 2) = f(3)\ny = b(1, 2)", "b[1, 2] = f(3)\ny = b[1, 2]"),
        ("for each i in 1..n\n  a[i] = 0", "for i = 1, n\na[i] = 0\nend"),
        ("for all i ∈ {1, …, n} do\n  a[i] = 0\nend for", "for i = 1, n\na[i] = 0\nend"),
        ("for i = 1:2:f(n)\n  a(i) = 0;\nend", "for i = 1, f(n), 2\na[i] = 0\nend"),
        ("for i = 1 to n\nfor j = 1 to n\ns += 1\nnext\nNext i", "for i = 1, n\nfor j = 1, n\ns += 1\nend\nend"),
        ("if a\n  if b\n    x = 1\nelse\n  x = 2", "if a\nif b\nx = 1\nend\nelse\nx = 2\nend"),
        ("if a\n  if b\n    x = 1\n  else x = 2\n       y = 3", "if a\nif b\nx = 1\nelse\nx = 2\ny = 3\nend\nend"),
        ("while a\nif b then x = 1\ny = 2\nend while", "while a\nif b\nx = 1\nend\ny = 2\nend"),
        ("repeat\n  if a\n    x = 1\nuntil b\ny = 2", "repeat\nif a\nx = 1\nend\nuntil b\ny = 2"),
        ("while a\n  x = 1\n// remark\n  y = 2\nL:\n  z = 3", "while a\nx = 1\ny = 2\nL:\nz = 3\nend"),
        ("while a  // sloppy\nx = 1\n      y = 2\n  end\n    z = 3", "while a\nx = 1\ny = 2\nend\nz = 3"),
        ("8: while a\n9:   x = 1\n10:   y = 2\n11: z = 3", "while a\nx = 1\ny = 2\nend\nz = 3"),
        ("8  while a\n9   x = 1\n10  y = 2\n11 z = 3", "while a\nx = 1\ny = 2\nend\nz = 3"),
        ("x = a +\n    b\nset y to 2x\ny++", "x = a + b\ny = 2 * x\ny += 1"),
        ("x = max{a, b}  // larger", "x = max(a, b)"),
        ("swap a[i] and a[j]\nx ↔ y", "swap(a[i], a[j])\nswap(x, y)"),
        ("Algorithm 1 Sum\nEnsure: y = 1\nx = 2\nOutput: x", "x = 2\noutput x"),
        ("SORT(a, n)\n// flush\nwhile n\n  n = n - 1", "procedure SORT(a, n)\nwhile n\nn = n - 1\nend\nend"),
        ("s = 0 // sum\nf(s) // once\nx = y // add to it\nz = true // flag", "s = 0\nf(s)\nx = y\nz = true"),
        ("procedure p(a) // sorts\nwhile a\n  x = 1\nend while // outer", "procedure p(a)\nwhile a\nx = 1\nend\nend"),
        ("x = n % size\nif x % 2 = 0 then print x", "x = n mod size\nif x mod 2 = 0\noutput x\nend"),
        ("rem ⇐ 3\nrem++\nREM -- a remark\nvar x <- rem", "rem = 3\nrem += 1\nx = rem"),
        ("Input: n\nMethod:\n  s = 0\n  print s", "s = 0\noutput s"),
        ("Input: n\nswap a and b\nOutput: the two", "swap(a, b)"),
        ("x = 1\nresult: y = 2x", "x = 1\nresult: y = 2 * x"),
        ("print a\n\nSort(a)\nOutput: a", "output a\nSort(a)\noutput a"),
        ("if a then return\nprint a", "if a\nreturn\nend\noutput a"),
        ("procedure p(a)\n  while a\n    x = 1\n  y = 2\nend", "procedure p(a)\nwhile a\nx = 1\nend\ny = 2\nend"),
        ("begin\n  while a\n    x = 1\n  y = 2\nend", "while a\nx = 1\nend\ny = 2"),
        ("8. while a\n9. \tx = 1\n10. \ty = 2\n11. z = 3", "while a\nx = 1\ny = 2\nend\nz = 3"),
        ("init(a)\nwhile n\n  n = n - 1", "init(a)\nwhile n\nn = n - 1\nend"),
    ],
)
def test_a_printed_form_means_the_same_as_the_plain_one(printed, plain):
    assert words(printed) == words(plain)


@pytest.mark.parametrize(
    ("text", "postfix"),
    [
        ("SORT(a, n)\n  x = 1", "SORT a n @call/3 x 1 ="),
        ("Require:\nEnsure: y = x", "Require @label Ensure y x = @caption"),
        ("x = y % rows", "x y rows % ="),
        ("if a\n  x = 1\ny = 2\n    end", "a x 1 = y 2 = @block/2 @if"),
        ("1: rem + 1 -> x\n2: step1: goto step1", "rem 1 + x @store step1 @label step1 @goto"),
        ("2: x = 1\n1: y = 2", "2 x 1 = @caption 1 y 2 = @caption"),
    ],
)
def test_what_the_grammar_accepts_is_never_read_as_a_listing(text, postfix):
    assert " ".join(words(text)) == postfix


def test_numbers_alone_change_no_verdict():
    plain = "s = 0\nfor i = 1, n\na[i] = a[i - 1]\nend for\nfor i = 1, n\ns = s + a[i]\nend for"
    numbered = "\n".join(f"{at}: {line}" for at, line in enumerate(plain.split("\n"), 1))
    assert verdicts(opened(numbered)) == verdicts(opened(plain)) == ["carried", "reduction"]


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("x = n // 2", "//", "`div` to divide"),
        ("k = 3\nx = a[n // half]", "//", "`div` to divide"),
        ("width = 3\nif n // width > 1\n  x = 1", "//", "`div` to divide"),
        ("x = n // half", "//", "`div` to divide"),
        ("x = |y| // gcd(a, b)", "//", "`div` to divide"),
        ("for i = 1 to n // size do\n  x = 1\nend", "//", "`div` to divide"),
        ("% MATLAB\nx = y % size", "%", "`mod` for a remainder"),
        ("s = s + x   % accumulate\nprint s", "%", "`mod` for a remainder"),
        ("x = y -- note\nprint x", "--", "`#` before a comment"),
        ("y = 1\n{b(i) = 0}", "{", "a statement with no braces"),
        ("x = a ÷ 2x", "2x", "`*` and parentheses"),
        ("x = e^-2x", "2x", "`*` and parentheses"),
        ("x = a(i)(j)", "(j)", "`*` before a factor"),
        ("x = 0x10", "0x10", "a plain decimal number"),
        ("x = 1.0f", "1.0f", "a plain decimal number"),
        ("for each i in [0..n)\n  x = 1", "[0..n)", "`for i = 0 to n - 1`"),
        ("Init(a)\nx = 1\n\nSort(a)\nprint x", "Sort(a)", "`procedure` before a heading, or `call`"),
        ("function f(a)\n  while a\n    if b\n      x = 1\n    y = 2\n  end\nend", "y = 2", "`end if` above this line"),
        ("1. while a\n2.     while b\n3. \tx = 1", "x = 1", "only tabs or only spaces"),
        ("x = A.length\nread A\nprint A.length", "A", "a variable such as `n`"),
        ("A[A.length + 1] = 1", "A[A.length + 1]", "a variable such as `n`"),
        ("% MATLAB\nx = y % k", "%", "`mod` for a remainder"),
        ("for i = 1 to n\na[i] = 0", "for i = 1 to n", "an indented line below this one, or `end for`"),
        ("while a\n    x = 1\n  y = 2", "y = 2", "this line to be indented like the others"),
        ("while a\n\tx = 1\nwhile b\n  y = 2", "y = 2", "only tabs or only spaces"),
        ("for i = 1 to n\n  x = 1\nnext j", "next j", "`next i`"),
        ("1. x = 1\n2. go to step 7", "go to step 7", "a label `7:`"),
        ("f(x) = x^2", "f(x)", "`function` to define a function"),
        ("A.length = A.length - 1", "A.length", "a variable such as `n`"),
        ("b[1] = 0\nb = a", "b", "a subscript on `b`"),
        ("y(1:k) = 0", ":", "one element, such as `a[i]`: for a slice, write a loop"),
        ("k = x.key", ".key", "an array such as `key[x]`"),
        ("for i in range(n):\n  x = 1", "range", "`for i = 0 to n - 1`"),
        ("for (i = 0; i < n; i++)\n  x = 1", "for (i = 0; i < n;", "a loop such as `for i = 1 to n`"),
        ("for i = 1 to n in parallel do\n  x = 1", "in parallel", "a plain `for`"),
        ("a, b = b, a", ",", "one variable in each assignment"),
        ("while queue is not empty\n  x = 1", "while", "a test such as `x < n`"),
        ("sort the edges by weight", "sort the", "a statement: write a step in words as a call"),
        ("\\State x = 1", "\\State", "the listing as it is printed"),
    ],
)
def test_an_error_says_what_to_write(text, at, message):
    source = Source(text, "case.pseudo")
    (note,) = source.outline.notes
    assert text[slice(*note.span)] == at
    assert note.message.startswith(f"expected {message}")
    assert not source.subject().function.editable


def test_programs_end_where_their_headings_say():
    text = "MERGE-SORT(A, p)\n  x = PICK-ONE(A)\n\nPICK-ONE(A)\n  A[1] = 0\n  return 1\n\nMERGE-SORT(B, 1)\n"
    source = opened(f"{text}\nAlgorithm 2\nInput: k\nk = k + 1\n")
    assert [unit.name for _, unit in source.outline.units] == ["MERGE-SORT", "PICK-ONE", "program", "Algorithm 2"]
    assert [unit.links.actors for _, unit in source.outline.units[:3]] == [("PICK-ONE",), (), ("MERGE-SORT",)]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Input: a and b\nOutput: q\na = a - b\nq = a\nr = q\nprint r", "a q"),
        ("function [y, z] = f(x)\ny = x\nt = y\nz = t + y\nend", "y z"),
        ("s = x\nt = s\nprint t\nOutput: the sum s", "s"),
        ("k = n + 1\nlet C[0..k] be a new array\nC[0] = 1\nprint C[0]", "k C"),
        ("//Output: the array S\nS[1] = 1\nT[1] = 1\nprint T[1]", "S"),
        ("Output: Sum, and each x_i\nsum = 1\nx[1] = 1\nt = 1\nprint t", "sum x"),
        ("read A\nprint A[1] + A.length", "A"),
        ("B[1] = 1\nprint B[1] + B.length", "B"),
        ("Output: the place i\nfor i = 1 to n\n  if i > x break\nprint 0", "i"),
    ],
)
def test_fixes_keep_what_the_prose_names(text, kept):
    assert results(text) == set(kept.split())


@pytest.mark.parametrize(("first", "fuses"), [("", True), ("x(3) = 0\n", False), ("grow(x)\n", False)])
def test_the_length_of_what_never_changes_bounds_a_loop(first, fuses):
    loops = "for i = 1:length(x)\n  a(i) = x(i)\nend\nfor i = 1:length(x)\n  b(i) = a(i + 1)\nend\n"
    source = opened(first + loops)
    assert bool(source.offers("fuse")) == fuses
    assert_same_results(source.text, source.settled("fuse").text)


def test_a_loop_over_a_collection_stays_whole():
    source = opened("s = 0\nfor each x in A\n  t = x\n  s = s + x\nfor each x in A\n  d[x] = s\nreturn s\n")
    assert verdicts(source) == ["reduction", "unknown"]
    assert {offer.name for offer in source.offers()} == {"remove-dead", "split"}
    assert_same_results(source.text, source.after(source.offers("split")[0]).text)
    assert "t = x" not in source.settled().text
    assert not any("macro" in refusal for refusal in source.refusals(None))


@pytest.mark.parametrize(
    ("mark", "first", "step"),
    [("{}: ", 1, 1), ("{:>2}: ", 3, 1), ("{:<4}", 4, 1), ("{}. ", 4, 1), ("Step {}: ", 4, 1), ("{}\t", 10, 10)],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_fix_renumbers_the_lines_and_the_jumps(mark, first, step, newline):
    def numbered(lines):
        lines = lines.format(*range(first, first + 9 * step, step)).splitlines()
        return "".join(mark.format(first + at * step) + line + newline for at, line in enumerate(lines))

    before = numbered(TWO_LOOPS + "n = n - 1\nif n > 5 go to step {4}\nif n > 0 goto {6}")
    after = numbered(
        "for i = 1 to n\n  a[i] = x[i]\n  b[i] = a[i]\nn = n - 1\nif n > 5 go to step {3}\nif n > 0 goto {5}"
    )
    source = opened(before)
    fixed = source.after(source.offers("fuse")[0]).text
    assert [line.expandtabs().split() for line in fixed.split(newline)] == [
        line.split() for line in after.split(newline)
    ]
    assert words(fixed) == words(after)


def test_new_code_has_the_capitals_of_the_listing():
    source = opened("FOR i = 1 TO n\n  a[i] = i\nNEXT i\nFOR i = 1 TO n\n  b[i] = a[i + 1]\nNEXT i\n")
    assert source.settled("fuse").text.startswith("IF n > 0\n  a[1] = 1\nEND IF\nFOR i = 2 TO n\n")


def test_a_fix_keeps_the_end_of_a_block_that_it_empties():
    source = opened("while x > 9\n  x = x - 1\n  if x > 3\n    t = 1\n  else\n    x = x - 2\nprint x\n")
    assert run(source.settled().text, x=12).events == [("", 9)]


def test_the_docs_show_the_example_and_its_fixes():
    page = (EXAMPLES.parent / "docs" / "pseudocode.md").read_text(encoding="utf-8")
    before, after = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert before == example("listing.pseudo")
    assert opened(before).settled().text.endswith(f"the sum s\n{after}")


def test_colours_and_folds():
    text = (
        "Algorithm 1 Sum\nInput: A\n1: for each x in A // all\n2:   if x > 0\n3:     print x\n4:   else\n5:     y = 1\n"
    )
    tokens = [(text[start:end], kind) for (start, end), kind in semantic_tokens(text)]
    by_kind = {kind: [word for word, each in tokens if each == kind] for kind in TOKEN_TYPES}
    assert by_kind["keyword"] == ["Algorithm 1", "Input:", "for each", "in", "if", "print", "else"]
    assert (by_kind["comment"], by_kind["function"]) == (["A", "// all"], ["Sum"])
    assert by_kind["label"] == ["1:", "2:", "3:", "4:", "5:"]
    assert [tuple(map(ir.Lines(text).number, span)) for span in folds(text)] == [(0, 6), (2, 6), (3, 4), (5, 6)]


@pytest.mark.generated
def test_generated_programs_mean_the_same_as_listings_and_so_do_their_fixes():
    fixed = 0
    for seed in seeds(8):
        if pair := printed_program(seed):
            plain, text = pair
            assert_same_results(plain, text)
            source = opened(text)
            for offer in random.Random(seed).sample(every := source.offers(), min(1, len(every))):
                after = source.after(offer).text
                assert_same_results(plain, after)
                assert set(re.findall(r"note\d+", text)) <= set(re.findall(r"note\d+", after)), after
                fixed += 1
    assert fixed


def test_a_damaged_listing_is_read():
    strays = [*"()[]{},;:=#%|\\\"'.▷\n\r\t", "//", "/*", "end", "else", " do ", "\n7 ", "\n  ", "graph\n", "next"]
    for seed in range(samples(30)):
        rng = random.Random(seed)
        pieces = re.findall(r"\w+|\W", listing(rng.choice(list(VERDICTS))))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(pieces) + 1)
            pieces[at : at + rng.choice([0, 1, 1, 2, 8, 500])] = rng.choices(pieces + strays * 3, k=rng.randint(0, 2))
        text = "".join(pieces)
        source = Source(text, "case.pseudo")
        assert all(0 <= note.span.start < note.span.end <= len(text) for note in source.outline.notes), text
        assert all(one.end <= other.start for (one, _), (other, _) in pairwise(semantic_tokens(text))), text
        for subject, start in source.starts.items():
            whole = ir.Span(0, len(subject.function.text))
            assert all(whole.covers(node.span) for node in ir.walk(subject.function.body)), text
            has_error = any(whole.shifted(start).covers(note.span) for note in source.outline.notes)
            assert subject.function.editable != has_error or subject.function.graph, text
