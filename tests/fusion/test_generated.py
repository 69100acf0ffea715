"""Fusion on seeded random programs, against the compiler with its sanitizers."""

import os
import re

import pytest

from tests.support.analyse import SAFE, Source
from tests.support.fusion_programs import PRELUDE, awkward_sequence, extreme_sequence, results_of, uniform_sequence
from tests.support.native import samples

BATCH = 40
FIRST_SEED = int(os.environ.get("FUSELENS_SEED", 0))


def batches(default):
    end = FIRST_SEED + samples(default)
    return [range(start, min(start + BATCH, end)) for start in range(FIRST_SEED, end, BATCH)]


def kernel_of(source):
    return source.text[source.text.index("void kernel") :]


def assert_all_behave_alike(cases, **options):
    """Each case is an original kernel and its rewritten versions."""
    results = iter(results_of([kernel for case in cases for kernel in case], **options))
    for original, *versions in cases:
        expected = next(results)
        for version in versions:
            assert next(results) == expected, f"{original}\n{version}"
            assert version.count("kept") >= original.count("kept"), f"a comment is lost:\n{original}\n{version}"


def every_fusion(kernel):
    """The original, each safe fusion alone, and all of them in turn."""
    source = Source(PRELUDE + kernel)
    versions = [source.after(offer) for offer in source.offers("fuse")]
    versions += [versions[0].settled("fuse", SAFE)] if versions else []
    return list(dict.fromkeys([kernel, *map(kernel_of, versions)]))


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("seeds", batches(20), ids=str)
def test_uniform_sequences_become_one_loop(seeds, depth):
    cases = []
    for seed in seeds:
        kernel = uniform_sequence(seed, depth)
        fused = kernel_of(Source(PRELUDE + kernel).settled("fuse", SAFE))
        assert len(re.findall(r"(?m)^  for \(", fused)) == 1, f"{kernel}\n{fused}"
        assert depth == 2 or fused.count("for (") == 1, f"{kernel}\n{fused}"
        cases.append([kernel, fused])
    assert_all_behave_alike(cases, sizes=(-3, 0, 1, 2, 3, 4, 5, 6, 8, 13))


@pytest.mark.parametrize("seeds", batches(120), ids=str)
def test_no_fusion_changes_an_awkward_program(seeds):
    cases = [every_fusion(awkward_sequence(seed)) for seed in seeds]
    assert sum(len(case) > 1 for case in cases) > len(cases) / 4
    assert_all_behave_alike([case for case in cases if len(case) > 1])


@pytest.mark.parametrize("seeds", batches(30), ids=str)
def test_no_fusion_overflows_at_the_ends_of_a_type(seeds):
    cases = [every_fusion(extreme_sequence(seed)) for seed in seeds]
    assert sum(len(case) > 1 for case in cases) > len(cases) / 2
    assert_all_behave_alike(cases)


def test_a_declaration_after_a_store_that_could_go_late():
    case = every_fusion(awkward_sequence(6516))
    assert len(case) > 1
    assert_all_behave_alike([case])
