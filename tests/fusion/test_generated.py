"""Fusion on seeded random programs, against the compiler with its sanitizers."""

import re

import pytest

from tests.support.analyse import SAFE, Source
from tests.support.fusion_programs import PRELUDE, awkward_sequence, extreme_sequence, results_of, uniform_sequence
from tests.support.seeds import batches, name_of

pytestmark = pytest.mark.generated
BATCH = 40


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
@pytest.mark.parametrize("seeds", batches(12, BATCH), ids=name_of)
def test_uniform_sequences_become_one_loop(seeds, depth):
    cases = []
    for seed in seeds:
        kernel = uniform_sequence(seed, depth)
        fused = kernel_of(Source(PRELUDE + kernel).settled("fuse", SAFE))
        assert len(re.findall(r"(?m)^  for \(", fused)) == 1, f"{kernel}\n{fused}"
        assert depth == 2 or fused.count("for (") == 1, f"{kernel}\n{fused}"
        cases.append([kernel, fused])
    assert_all_behave_alike(cases, sizes=(-3, 0, 1, 2, 3, 4, 5, 6, 8, 13))


@pytest.mark.parametrize("seeds", batches(40, BATCH), ids=name_of)
def test_no_fusion_changes_an_awkward_program(seeds):
    cases = [every_fusion(awkward_sequence(seed)) for seed in seeds]
    assert sum(len(case) > 1 for case in cases) > len(cases) / 4
    assert_all_behave_alike([case for case in cases if len(case) > 1])


@pytest.mark.parametrize("seeds", batches(30, BATCH), ids=name_of)
def test_no_fusion_overflows_at_the_ends_of_a_type(seeds):
    cases = [every_fusion(extreme_sequence(seed)) for seed in seeds]
    assert sum(len(case) > 1 for case in cases) > len(cases) / 2
    assert_all_behave_alike(cases)


def test_a_declaration_after_a_store_that_could_go_late():
    case = every_fusion(awkward_sequence(6516))
    assert len(case) > 1
    assert_all_behave_alike([case])


def test_a_bound_that_wraps_is_no_witness_for_another():
    """With `u` at its greatest, `u + 2` is 1, and none of the loops runs."""
    loops = "for (i = 3; i < u + 3; i++) a[i] = i;\n  for (i = 3; i + 2 < u + 2; i++) b[i] = a[i - 1];"
    head = "void kernel(int n, int m, unsigned *p, unsigned *q, int *size)"
    kernel = f"{head} {{\n  long i;\n  unsigned u = n;\n  {loops}\n}}\n"
    assert_all_behave_alike([every_fusion(kernel), every_fusion(awkward_sequence(175))])


def test_a_loop_that_never_runs_stands_in_the_way_of_nothing():
    loops = "for (int i = 0; i < n; i++) s += a[i];\n  s = 1;\n  for (int j = m + 2; m > j; j++) s = b[j] = s + 1;"
    kernel = f"void kernel(int n, int m, unsigned *p, unsigned *q, int *size) {{\n  unsigned s = 5;\n  {loops}\n}}\n"
    assert_all_behave_alike([every_fusion(kernel), every_fusion(awkward_sequence(756))])


def test_code_behind_a_long_overlap_test_is_still_analysed():
    assert_all_behave_alike([every_fusion(awkward_sequence(1679))])


def test_a_bound_under_an_if_is_not_worked_out_where_that_fails():
    kernel = uniform_sequence(202, 2)
    fused = kernel_of(Source(PRELUDE + kernel).settled("fuse", SAFE))
    assert_all_behave_alike([[kernel, fused]], sizes=(-3, 0, 1, 2, 3, 4, 5, 6, 8, 13))
