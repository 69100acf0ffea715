"""Broken and outsized input."""

import random
import re
from itertools import pairwise

import pytest

from fuselens import ir
from fuselens.frontend.pseudocode import document_symbols, semantic_tokens
from fuselens.limits import LimitExceeded
from fuselens.render.view import ViewRequest, all_views
from fuselens.rules.rule import all_rules
from tests.support.analyse import Source, example
from tests.support.pseudocode_programs import random_program
from tests.support.seeds import samples

DOTS = "expected `to` or `downto`: dots only count up by one, from 0, 1 or 2"
SOUND = "for k = 1, n\n  z[k] = k\nend for\n"


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("x = a +", "+", "expected an expression, found the end of the line"),
        ("x = a + * b", "*", "expected an expression, found `*`"),
        ("x = (1 + 2  # open", "2", "expected `)`, found the end of the line"),
        ("x = f(a b)", "b", "expected `)` or `,`, found `b`"),
        ("x = a[1)", ")", "expected `]` or `,`, found `)`"),
        ("x = 2 y", "y", "expected an operator or the end of the line, found `y`"),
        ("x = \x01", "\x01", "expected an expression, found the character U+0001"),
        ("x y", "y", "expected `=` or `->`, found `y`"),
        ("F(M1) →", "→", "expected a name, found the end of the line"),
        ("for i = 1 n\n  a[i] = 0\nend for", "n", "expected `,` or `to`, found `n`"),
        ("for i = n, …, 1\nend for", ", …,", DOTS),
        ("for i = 1, 3, ..., n\nend for", ", 3, ...,", DOTS),
        ("for i = 1, n\n  a[i] = 0", "for i = 1, n", "expected `end for` to close this block"),
        ("if x then\ngoto L\nL:", "if x then", "expected `end if` to close this block"),
        ("while a\n  while b\n    x = 1\nend while", "while b", "expected `end while` to close this block"),
        ("repeat\n  x = 1", "repeat", "expected `until` to close this block"),
        ("while x\n  x = 0\nend if", "end if", "expected `end while`, found `end if`"),
        ("end while", "end while", "expected a statement, found `end while` with no such block open"),
        ("if a\nelse\nelse # again\nend if", "else # again", "expected `end if`, found `else`"),
        ("break", "break", "expected a loop around `break`"),
        ("goto far", "goto far", "expected a label `far:` for this jump"),
        ("x = y = 0", "=", "expected one `=` in an assignment: to compare, write `==` or use parentheses"),
        ("x = 0 < i <= n", "<=", "expected `and` between two comparisons"),
        ("a[1, 2] = 0\nx = a[1] + 1", "a", "expected 2 subscripts on `a`, as elsewhere in the program"),
    ],
)
def test_an_error_says_what_was_expected_and_leaves_the_rest(text, at, message):
    source = Source(f"{SOUND}{text}\n{SOUND}", "case.pseudo")
    notes = [(note.code, source.text[slice(*note.span)], note.message) for note in source.outline.notes]
    assert notes == [("syntax-error", at, message)]
    function = source.subject().function
    first, *_, last = function.body.statements
    assert [function.text_of(loop.span) for loop in (first, last) if isinstance(loop, ir.For)] == [SOUND.strip()] * 2
    assert not function.editable


def test_errors_in_a_graph_cost_only_their_lines():
    source = Source(f"graph g\n  1 -> 2\n  2 ->\n  two\n  weight 2\n  2 -> 3\nend graph\n{SOUND}", "case.pseudo")
    assert [note.message for note in source.outline.notes] == [
        "expected a number, found the end of the line",
        "expected an arc such as `1 -> 2`, `weight` or `end graph`, found `two`",
        "expected `=`, found the end of the line",
    ]
    assert len(source.subject("g").function.graph.arcs) == 2
    assert source.subject("program").function.editable


def test_loops_beside_an_error_still_get_their_findings():
    source = Source(f"x = (\n{SOUND}for k = 1, n\n  y[k] = z[k]\nend for\n", "case.pseudo")
    assert len(source.findings("fusable-loops")) == 1
    assert not source.offers()


def test_a_broken_line_may_use_what_it_names():
    function = Source("t = 1\nu = 2\nx = t +\noutput u", "case.pseudo").subject().function
    assert [symbol.name for symbol in function.symbols if symbol.obscured] == ["t"]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("while x\n" * 65 + "end\n" * 65, "loops are nested more than 64 deep"),
        ("if x\n" * 2001 + "end\n" * 2001, "blocks are nested more than 2,000 deep"),
        ("x = (\n" * 101, "more than 100 syntax errors"),
        ("if x\n" * 5000, "more than 100 syntax errors"),
        ("postfix\n" + "@wrong " * 101 + "\nend postfix", "more than 100 commands are wrong"),
        ("#" * 8_000_001, "more than 8,000,000 characters"),
        (f"x = {'y' * 2_000_000}", "more than 2,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, limit):
    with pytest.raises(LimitExceeded, match=limit):
        Source(text, "case.pseudo")


def damaged(seed):
    """A program, graph or postfix block after a few slips of the hand."""
    rng = random.Random(seed)
    text = example("closure.pseudo") if seed % 10 == 0 else random_program(seed)
    if seed % 10 in (1, 2):
        text = all_views()["postfix"].data(Source(text, "case.pseudo").subject(), ViewRequest())["text"]
    pieces = re.findall(r"\w+|\W", text)
    strays = [*"()[],;:=#\\\"'…→⌊.\n\r\0\f\udc80\u200b𝑥", "end", "else", " if ", "graph\n", "postfix\n", "@for", "/9"]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(pieces) + 1)
        pieces[at : at + rng.choice([0, 0, 1, 1, 2, 8, 500])] = rng.choices(pieces + strays * 3, k=rng.randint(0, 2))
    return "".join(pieces)


@pytest.mark.parametrize("part", range(4))
def test_damaged_text_is_read_and_analysed(part):
    for seed in range(part, samples(160), 4):
        text = damaged(seed)
        source = Source(text, "case.pseudo")
        assert all(0 <= note.span.start < note.span.end <= len(text) for note in source.outline.notes), seed
        assert all(note.message.startswith("expected ") for note in source.outline.notes), seed
        assert all(a.end <= b.start for (a, _), (b, _) in pairwise(semantic_tokens(text))), seed
        assert all(symbol.name and symbol.span.covers(symbol.name_span) for symbol in document_symbols(text)), seed
        for subject, start in source.starts.items():
            function = subject.function
            whole = ir.Span(0, len(function.text))
            assert all(whole.covers(node.span) for node in ir.walk(function.body)), seed
            if function.editable:
                assert not any(whole.shifted(start).covers(note.span) for note in source.outline.notes), seed
            findings = [finding for rule in all_rules() if rule.check for finding in rule.check(subject)]
            assert all(whole.covers(finding.span) for finding in findings), seed
