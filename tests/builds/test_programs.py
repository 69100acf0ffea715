"""Whole programs whose results hang on their build, or on a header that only the compiler sees."""

import re
from pathlib import Path

import pytest

from fuselens.frontend.outline import BuildFlags
from tests.support.analyse import Source, built_with
from tests.support.native import output_under

FOLDER = Path(__file__).with_name("programs")
UNCOMMON = {"fwrapv", "no_strict_aliasing", "x87_excess"}
"""An unknown build is not taken to be one of theirs."""


def safe_versions(source):
    """After each safe action alone, and after all quick fixes."""
    settled = source
    for function in [subject.function.name for subject in source.starts]:
        yield from (source.after(offer, function).text for offer in source.offers(function=function))
        settled = settled.settled(function=function)
    yield settled.text


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.c")), ids=lambda path: path.stem)
def test_every_safe_action_keeps_the_results(path):
    text = path.read_text()
    flags = re.match(r"/\* flags: (.*) \*/", text)[1].split()
    known = [built_with(*flags)] if path.stem in UNCOMMON else [built_with(*flags), BuildFlags()]
    build, program = tuple(flags), lambda version: version.replace("<board.h>", f'"{FOLDER}/sdk/board.h"')
    expected = output_under(build, program(text))
    assert expected
    for version in {version for each in known for version in safe_versions(Source(text, flags=each))}:
        assert output_under(build, program(version)) == expected, version
