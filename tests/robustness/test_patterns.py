"""Before Python 3.11.5, a possessive group keeps what its last, failed try has passed. An atomic one does not."""

import re
from pathlib import Path

import fuselens
from fuselens.frontend.c import lexing


def test_no_group_is_possessive():
    possessive = re.compile(r"^[^#\n]*?\brf?[\"'].*(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+", re.MULTILINE)
    sources = Path(fuselens.__file__).parent.rglob("*.py")
    assert not [path.name for path in sources if possessive.search(path.read_text(encoding="utf-8"))]


def test_a_number_ends_before_a_quote_that_separates_no_digits():
    assert [token.text for token in lexing.tokens_of_line("1'+'")] == ["1", "'+'"]
