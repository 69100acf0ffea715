"""Every step and plan on seeded random nests and chains, against the compiler with its sanitizers."""

import re

import pytest

from tests.support import chain_programs, nest_programs, pipelines, window_programs
from tests.support.analyse import STEPS, Source, built_with
from tests.support.native import FMA, X87, output_under
from tests.support.seeds import batches, name_of

pytestmark = pytest.mark.generated


def with_small_tiles(text):
    """A tile's size is meant to be tuned."""
    return re.sub(r"\b(TILE\w* = )\d+", r"\g<1>3", text)


def versions_of(programs, kernel, actions):
    """The original, and the result of each safe action."""
    source = Source(programs.PRELUDE + kernel)
    texts = [source.after(offer).text for name in actions for offer in source.offers(name)]
    texts += [*map(with_small_tiles, texts)]
    return list(dict.fromkeys([kernel, *(text[text.index("void kernel") :] for text in texts)]))


def assert_all_agree(programs, kernels, actions):
    cases = [case for kernel in kernels if len(case := versions_of(programs, kernel, actions)) > 1]
    assert len(cases) > len(kernels) / 3
    results = iter(programs.results_of([kernel for case in cases for kernel in case]))
    for original, *versions in cases:
        expected = next(results)
        for version in versions:
            assert next(results) == expected, f"{original}\n{version}"
            assert version.count("kept") >= original.count("kept"), f"a comment is lost:\n{original}\n{version}"


@pytest.mark.parametrize("seeds", batches(12, 12), ids=name_of)
def test_no_reordering_changes_a_nest(seeds):
    assert_all_agree(nest_programs, [*map(nest_programs.nest, seeds)], (*STEPS, "optimise"))


@pytest.mark.parametrize("seeds", batches(12, 12), ids=name_of)
def test_no_reordering_changes_a_window_at_its_edges(seeds):
    assert_all_agree(window_programs, [*map(window_programs.window, seeds)], (*STEPS, "optimise"))


@pytest.mark.parametrize("seeds", batches(12, 12), ids=name_of)
def test_no_strips_change_a_chain(seeds):
    assert_all_agree(chain_programs, [*map(chain_programs.chain, seeds)], ("interleave", "optimise"))


@pytest.mark.parametrize("build", [FMA, X87], ids=["fma", "x87"])
@pytest.mark.parametrize("seeds", batches(12, 12), ids=name_of)
def test_strips_keep_every_bit_of_floats(seeds, build):
    before, after = dict(pipelines.kernel(seed, floats=True) for seed in seeds), {}
    for name, text in before.items():
        source = Source(text, flags=built_with(*build))
        after[name] = next((source.after(offer).text for offer in source.offers("interleave")), text)
    old, new = (output_under(build, pipelines.program(side, floats=True)).splitlines() for side in (before, after))
    for name, expected, found in zip(before, old, new, strict=True):
        assert found == expected, before[name] + after[name]
    assert after != before
